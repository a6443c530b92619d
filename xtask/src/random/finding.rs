//! The outcomes of checking one build of a shader. The tally groups them by [`Finding::kind`].

use hlslc::diff::{Report, Verdict};

use super::interface::Section;

/// What became of one build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    Same,
    /// hlslc gives an error with this code, such as for a limit of the profile.
    Refused(u16, String),
    /// All that the shader writes is ill-conditioned.
    Incomparable,
    /// An effect differs with preshaders, but not once they compute sines and cosines as the shader
    /// does.
    PreshaderSines,
    /// The two builds compute other values.
    Different(String),
    /// Threads race in the second shader where they do not in the first.
    Race(String),
    /// hlslc gives an internal error, or a binary cannot be read.
    Crashed(String),
    /// Both compilers refuse the shader. The text is FXC's error.
    BothRefuse(String),
    OnlyWeRefuse(u16, String),
    OnlyFxcRefuses(u16, String),
    /// The interfaces differ, first in this section.
    OtherInterface(Section, String),
    /// A difference whose cause is shown to be in FXC.
    InFxc(Cause, String),
}

/// The evidence that a difference is a fault or a limit of FXC's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// With this switch FXC agrees with hlslc, and so contradicts itself.
    Switch(&'static str),
    /// FXC's code for shader model 5 computes what ours does, and its code for the profile does
    /// not.
    Model,
    /// FXC's code computes what ours does once the shader says the same more plainly.
    Restated,
    /// DXC, Microsoft's other compiler, compiles the shader for model 6, and its code computes what
    /// ours does.
    Dxc,
    /// FXC crashes, hangs, reports an internal error, or writes code or reflection that is not
    /// valid.
    Breaks,
    /// All else agrees, and FXC's code breaks a rule of the specification that hlslc's keeps.
    Invalid,
    /// FXC runs out of instructions or registers, cannot unroll a loop or cannot index an array,
    /// where hlslc can.
    Limit,
}

impl Finding {
    /// Whether hlslc did wrong. Without FXC to ask, an error is no fault unless its code is
    /// `denied`.
    pub fn is_fault(&self, denied: &[u16]) -> bool {
        match self {
            Self::Same
            | Self::Incomparable
            | Self::PreshaderSines
            | Self::BothRefuse(_)
            | Self::InFxc(..) => false,
            Self::Refused(code, _) => denied.contains(code),
            _ => true,
        }
    }

    /// What was seen. The first line stands on its own.
    pub fn detail(&self) -> &str {
        match self {
            Self::Same | Self::Incomparable | Self::PreshaderSines => "",
            Self::Different(what)
            | Self::Race(what)
            | Self::Crashed(what)
            | Self::BothRefuse(what) => what,
            Self::Refused(_, what)
            | Self::OnlyWeRefuse(_, what)
            | Self::OnlyFxcRefuses(_, what) => what,
            Self::OtherInterface(_, what) | Self::InFxc(_, what) => what,
        }
    }

    /// The kind of finding, as the tally names it. A shader keeps its kind while it is cut down.
    pub fn kind(&self) -> String {
        match self {
            Self::Same => "same".to_owned(),
            Self::Refused(code, _) => format!("refused with X{code}"),
            Self::Incomparable => "ill-conditioned".to_owned(),
            Self::PreshaderSines => "same but for a preshader's exact sines".to_owned(),
            Self::Different(_) => "other values".to_owned(),
            Self::Race(_) => "a race".to_owned(),
            Self::Crashed(_) => "failed".to_owned(),
            Self::BothRefuse(_) => "refused by both".to_owned(),
            Self::OnlyWeRefuse(code, _) => format!("only hlslc refuses, with X{code}"),
            Self::OnlyFxcRefuses(code, _) => format!("only FXC refuses, with X{code}"),
            Self::OtherInterface(section, _) => format!("other {}", section.name()),
            Self::InFxc(Cause::Invalid, _) => "FXC's code is not valid".to_owned(),
            Self::InFxc(Cause::Switch(name), _) => format!("FXC agrees only with {name}"),
            Self::InFxc(Cause::Model, _) => "FXC agrees only in model 5".to_owned(),
            Self::InFxc(Cause::Restated, _) => "FXC agrees only when restated".to_owned(),
            Self::InFxc(Cause::Dxc, _) => "DXC agrees where FXC does not".to_owned(),
            Self::InFxc(Cause::Breaks, _) => "FXC breaks down".to_owned(),
            Self::InFxc(Cause::Limit, _) => "FXC meets a limit".to_owned(),
        }
    }

    /// `how` is the interpreter's account of a difference.
    pub fn difference(how: String) -> Self {
        if how.contains(" race for ") {
            Self::Race(how)
        } else {
            Self::Different(how)
        }
    }

    /// The finding for a report of `hlslc diff`.
    pub fn of(report: &Report) -> Self {
        match report.verdict() {
            Verdict::Same => Self::Same,
            Verdict::Different => {
                let parts = report
                    .parts
                    .iter()
                    .filter(|part| part.verdict == Verdict::Different);
                Self::difference(
                    parts
                        .map(|part| format!("{} {}\n", part.name, part.detail))
                        .collect(),
                )
            }
            Verdict::Incomparable if report.to_string().contains("is undefined") => {
                Self::Incomparable
            }
            Verdict::Incomparable => Self::Crashed(report.to_string()),
        }
    }
}

impl From<hlslc::Error> for Finding {
    fn from(error: hlslc::Error) -> Self {
        let mut diagnostics = error.diagnostics.iter();
        match diagnostics.find(|diagnostic| diagnostic.severity == hlslc::Severity::Error) {
            Some(first) if !first.message.contains("internal error") => {
                Self::Refused(first.code, first.to_string())
            }
            _ => Self::Crashed(error.to_string()),
        }
    }
}

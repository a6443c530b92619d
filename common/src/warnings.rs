//! Which warnings are given: FXC's pragmas by number, and DXC's switches and pragmas by name.

use std::collections::BTreeMap;

use crate::{Diag, Name};

/// What a pragma or a switch has made of a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningLevel {
    Default,
    Off,
    Once,
    Error,
}

/// The name that stands for every warning, as in `-Wno-everything`.
pub const EVERY_WARNING: &str = "everything";

/// A `#pragma dxc diagnostic`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum WarningPragma {
    /// Sets the level of the warnings with a name, such as `conversion`.
    Set(Name, WarningLevel),
    Push,
    Pop,
}

impl Diag {
    /// What follows `-W` in the switches for this warning, if DXC has a name for it.
    pub fn warning_name(self) -> Option<&'static str> {
        Some(match self {
            Self::ImplicitTruncation => "conversion",
            Self::CommaDropsValue => "comma-in-init",
            Self::IgnoredAttribute => "unknown-attributes",
            Self::LoopVariableRedeclared => "for-redefinition",
            Self::MacroRedefined => "macro-redefined",
            Self::MissingReturn => "return-type",
            Self::EffectSyntaxIgnored => "effects-syntax",
            Self::UnknownPragma => "ignored-pragmas",
            Self::ErrorDirective => "#warnings",
            Self::Vulkan => "vk-ignored-features",
            _ => return None,
        })
    }

    /// Whether DXC gives no such warning. Then neither do we, lest `-WX` stop a build that DXC
    /// finishes.
    pub(crate) fn is_warning_of_fxc_alone(self) -> bool {
        matches!(
            self,
            Self::BiasClamped
                | Self::ConstUniformInitialiser
                | Self::ConstantBeyondInt
                | Self::ConstantBeyondUint
                | Self::FloatDivisionByZero
                | Self::GradientForcesUnroll
                | Self::GradientInVaryingLoop
                | Self::InfiniteLoop
                | Self::LoopNeverRepeats
                | Self::NeedlessClassification
                | Self::NegatedUnsigned
                | Self::OutputPartlyInitialised
                | Self::PrecisionLoss
                | Self::SemanticOverridden
                | Self::SignMismatch
                | Self::SquareRootOfNegative
        )
    }
}

/// The levels that hold at one point of a source.
#[derive(Clone, Debug, Default)]
pub(crate) struct WarningLevels {
    by_code: BTreeMap<u16, WarningLevel>,
    /// From switches and then from pragmas. The last one that names a warning decides.
    by_name: Vec<(Name, WarningLevel)>,
    /// How many of `by_name` come from switches.
    switches: usize,
    /// The length of `by_name` at each `push` that is still open.
    pushed: Vec<usize>,
}

impl WarningLevels {
    pub fn of_switches(switches: &[(Name, WarningLevel)]) -> Self {
        Self {
            by_name: switches.into(),
            switches: switches.len(),
            ..Self::default()
        }
    }

    pub fn by_code(&self, code: u16) -> WarningLevel {
        *self.by_code.get(&code).unwrap_or(&WarningLevel::Default)
    }

    pub fn by_name(&self, name: Option<&str>) -> WarningLevel {
        let mut settings = self.by_name.iter().rev();
        let found = settings.find(|(known, _)| known == EVERY_WARNING || Some(&**known) == name);
        found.map_or(WarningLevel::Default, |&(_, level)| level)
    }

    pub fn set(&mut self, code: u16, level: WarningLevel) {
        self.by_code.insert(code, level);
    }

    pub fn obey(&mut self, pragma: &WarningPragma) {
        match pragma {
            WarningPragma::Set(name, level) => self.by_name.push((name.clone(), *level)),
            WarningPragma::Push => self.pushed.push(self.by_name.len()),
            WarningPragma::Pop => {
                if let Some(length) = self.pushed.pop() {
                    self.by_name.truncate(length);
                }
            }
        }
    }

    pub fn forget_pragmas(&mut self) {
        self.by_code.clear();
        self.by_name.truncate(self.switches);
        self.pushed.clear();
    }
}

//! Compares hlslc with FXC on one shader: the verdict, the interface and the values.
//!
//! A difference is hlslc's fault unless FXC itself shows otherwise, in one of the ways that [`Cause`] lists.

use super::build::{Build, O3, OD, STRICT};
use super::finding::{Cause, Finding};
use super::fxc::{Answer, Fxc};
use super::interface;
use super::judge::compare_binaries;

/// FXC's errors for code that is too large for the profile, or for a loop whose end it cannot find.
const LIMITS: [u16; 6] = [3511, 4505, 4507, 5589, 5608, 5609];
/// FXC's error for its own code, when Direct3D's validator refuses it.
const INVALID_CODE: u16 = 8000;

pub fn compare(fxc: &mut Fxc, text: &str, build: &Build) -> anyhow::Result<Finding> {
    let answer = fxc.compile(text, build)?;
    let ours = match (build.compile(text), &answer) {
        (Ok(ours), _) => ours,
        (Err(Finding::Refused(code, why)), Answer::Binary(_)) => return Ok(Finding::OnlyWeRefuse(code, why)),
        (Err(Finding::Refused(..)), Answer::Refusal(_, why)) => return Ok(Finding::BothRefuse(why.clone())),
        (Err(Finding::Refused(_, why)), Answer::None) => return Ok(Finding::InFxc(Cause::Breaks, why)),
        (Err(finding), _) => return Ok(finding),
    };
    let mut inquiry = Inquiry { fxc, text, build, ours: &ours };
    match answer {
        Answer::Binary(theirs) => inquiry.both_accept(&theirs),
        Answer::Refusal(code, why) => inquiry.only_we_accept(code, why),
        Answer::None => Ok(Finding::InFxc(Cause::Breaks, "it crashes or hangs".to_owned())),
    }
}

/// A shader that hlslc has compiled, and FXC to question about it.
struct Inquiry<'a> {
    fxc: &'a mut Fxc,
    text: &'a str,
    build: &'a Build,
    ours: &'a [u8],
}

impl Inquiry<'_> {
    fn both_accept(&mut self, theirs: &[u8]) -> anyhow::Result<Finding> {
        let values = compare_binaries(theirs, self.ours);
        // Wrong code may read other resources than right code, so it excuses the interface too.
        if let Finding::Different(how) = &values
            && let Some(cause) = self.contradiction()?
        {
            return Ok(Finding::InFxc(cause, how.clone()));
        }
        Ok(interface::compare(theirs, self.ours).unwrap_or(values))
    }

    fn only_we_accept(&mut self, code: u16, why: String) -> anyhow::Result<Finding> {
        Ok(if code == INVALID_CODE || why.contains("internal error") {
            Finding::InFxc(Cause::Breaks, why)
        } else if LIMITS.contains(&code) {
            Finding::InFxc(Cause::Limit, why)
        } else {
            // A later model allows more, so that it accepts the shader shows nothing.
            match self.contradiction()? {
                Some(cause @ Cause::Switch(_)) => Finding::InFxc(cause, why),
                _ => Finding::OnlyFxcRefuses(code, why),
            }
        })
    }

    /// Looks for another way to run FXC that should not change the result, and that gives hlslc's.
    fn contradiction(&mut self) -> anyhow::Result<Option<Cause>> {
        let switches = [OD, O3, STRICT].map(|switch| (Cause::Switch(switch.0), self.build.optimised(switch)));
        let target = self.build.target();
        let modern = Build { profile: format!("{}_5_0", target.kind.prefix()), ..self.build.optimised(OD) };
        let is_legacy = target.is_d3d9() || target.is_level9();
        for (cause, build) in switches.into_iter().chain(is_legacy.then_some((Cause::Model, modern))) {
            if build != *self.build
                && let Answer::Binary(theirs) = self.fxc.compile(self.text, &build)?
                && compare_binaries(&theirs, self.ours) == Finding::Same
            {
                return Ok(Some(cause));
            }
        }
        Ok(None)
    }
}

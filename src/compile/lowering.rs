//! Lowering under a workbench.
//!
//! To save time, lowering folds and inlines as it goes. That is the work of passes, but is done
//! where no pass can be checked or skipped. *Plain* lowering leaves it all to the passes, so a
//! workbench can use that in its place, or compare the two.

use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_lower::Settings;
use hlslc_vsir::Program;

use super::Job;

impl Job<'_> {
    /// Calls `lower` with the settings that the workbench asks for, if there is one.
    pub fn lower_with(
        &self,
        diagnostics: &mut Diagnostics,
        lower: impl Fn(Settings, &mut Diagnostics) -> Result<Program, Reported>,
    ) -> Result<Program, Reported> {
        let usual = Settings::new(self.profile, self.flags);
        let plain = Settings {
            inlines_calls: false,
            folds: false,
            ..usual
        };
        let Some(workbench) = &self.options.workbench else {
            return lower(usual, diagnostics);
        };
        if workbench.lowers_plainly() {
            return lower(plain, diagnostics);
        }
        let program = lower(usual, diagnostics)?;
        if let Some(check) = workbench.lowering_check {
            // The diagnostics of a second lowering would only repeat those of the first.
            let reference = lower(plain, &mut diagnostics.fork()).ok();
            if let Err(objection) = check(reference.as_ref(), &program) {
                let message = format!(
                    "internal error: in the folding and inlining of lowering: {objection}; \
                     --plain-lowering leaves them to the passes"
                );
                return Err(diagnostics.error(Span::default(), Diag::Internal, message));
            }
        }
        Ok(program)
    }
}

//! Lowering under a workbench.
//!
//! To save time, lowering folds and inlines as it goes. That is the work of passes, but is done
//! where no pass can be checked or skipped. *Plain* lowering leaves it all to the passes, so a
//! workbench can use that in its place, or compare the two.

use hlslc_common::{Diag, Diagnostics, Flags, Reported, Span};
use hlslc_hir::Module;
use hlslc_lower::{Declarations, Settings};
use hlslc_vsir::Program;

use super::Job;

impl Job<'_> {
    /// What the writer needs to know of the declarations in `module`. Before shader model 6 only
    /// attributes and options can ask for any.
    pub fn declarations(&self, module: &Module) -> Declarations {
        let Some(spirv) = &self.options.target.spirv else {
            return Declarations::None;
        };
        let is_asked_for =
            spirv.layout.is_some() || spirv.reflect || module.vulkan_attributes.len() != 0;
        if spirv.preserve_bindings {
            Declarations::All
        } else if self.profile.at_least(6, 0) || is_asked_for {
            Declarations::Used
        } else {
            Declarations::None
        }
    }

    /// Whether the code is DXBC for a debugger to step through. The older targets have too few
    /// registers for that, and the newer ones describe values that are in none.
    fn keeps_variables(&self) -> bool {
        let profile = self.profile;
        self.flags.contains(Flags::SKIP_OPTIMISATION)
            && self.options.target.spirv.is_none()
            && profile.at_least(4, 0)
            && !profile.at_least(6, 0)
            && !profile.is_level9()
    }

    /// Calls `lower` with the settings that the workbench asks for, if there is one.
    pub fn lower_with(
        &self,
        declarations: Declarations,
        diagnostics: &mut Diagnostics,
        lower: impl Fn(Settings, &mut Diagnostics) -> Result<Program, Reported>,
    ) -> Result<Program, Reported> {
        let lower = |mut settings: Settings, diagnostics: &mut Diagnostics| {
            let keeps_variables = self.keeps_variables();
            // Lowering then describes the variables, whether or not a writer is to.
            let added = match keeps_variables {
                true => Flags::DEBUG - self.flags,
                false => Flags::empty(),
            };
            settings.flags |= added;
            let mut program = lower(settings, diagnostics)?;
            program.flags -= added;
            for (_, function) in program.functions.iter_mut() {
                function.keeps_variables = keeps_variables;
            }
            if self.flags.contains(Flags::DEBUG) {
                self.complete_debug_data(&mut program);
            }
            Ok(program)
        };
        let usual = Settings {
            declarations,
            ..Settings::new(self.profile, self.flags)
        };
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

//! The calls that lead to an error of a pass or of a writer.
//!
//! Only debug data knows through which calls code was inlined, and most compiles should not pay for
//! that. Debug data never changes the code, so a compile that fails without it is made again with
//! it, and meets the same errors.

use hlslc_common::{Diagnostics, InlinedAt};
use hlslc_hir::Module;
use hlslc_vsir::Program;

use super::Job;
use crate::{Flags, Severity};

/// Tells `diagnostics` of the calls that have been inlined. Each unit of a library numbers its own,
/// so none of those are told.
pub(super) fn record(program: &Program, diagnostics: &mut Diagnostics) {
    if let Some(debug) = program.debug.as_ref().filter(|_| !program.is_library()) {
        let calls = (0..).map_while(|index| debug.call(InlinedAt::of_index(index)));
        let named = calls.map(|call| (call.span, debug.functions[call.callee].name.clone()));
        diagnostics.set_inlined_calls(named.collect());
    }
}

impl Job<'_> {
    /// Adds notes to the errors with which this job has failed after lowering.
    #[cold]
    pub(super) fn trace_calls(&self, module: &Module, diagnostics: &mut Diagnostics) {
        if self.flags.contains(Flags::DEBUG) {
            return diagnostics.note_inlined_calls();
        }
        let mut items = diagnostics.items().iter();
        let has_position = items.any(|it| it.severity == Severity::Error && it.line != 0);
        // A workbench would see each pass twice.
        if !has_position || module.functions.len() < 2 || self.options.workbench.is_some() {
            return;
        }
        let flags = self.flags | Flags::DEBUG;
        let again = Self { flags, ..*self };
        let mut traced = diagnostics.fork();
        if let Ok(program) = again.lower(module, &mut traced)
            && again.finish(program, &mut traced).is_err()
        {
            traced.note_inlined_calls();
            diagnostics.adopt_notes(traced);
        }
    }
}

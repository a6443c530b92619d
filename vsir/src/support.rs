//! Reports the operations and types that a target does not have.

use std::fmt::Display;

use hlslc_common::{Diag, Diagnostics, Reported};

use crate::{Function, Inst, Op, Program, Targets, TypeSet};

impl Program {
    /// Fails if the code has an operation that none of `targets` has, or a value whose type is not
    /// among `types`. `target_name` is for the message.
    ///
    /// Whatever assumes that values are 32 bits wide calls this first.
    pub fn require_support(
        &self,
        targets: Targets,
        types: TypeSet,
        target_name: &dyn Display,
        diagnostics: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let is_supported =
            |inst: &Inst| types.contains(inst.ty) && inst.op.targets().intersects(targets);
        let mut result = Ok(());
        for (_, function) in self.functions.iter() {
            // The arena is quicker to search than the blocks, and holds all that they do.
            if function.insts.iter().all(|(_, inst)| is_supported(inst)) {
                continue;
            }
            for inst in live_instructions(function).filter(|inst| !is_supported(inst)) {
                let message = if types.contains(inst.ty) {
                    let operation = match inst.op {
                        Op::Texture(mode) => mode.into(),
                        op => op.name(),
                    };
                    format!("{target_name} cannot express the operation '{operation}'")
                } else {
                    format!("{target_name} cannot express values of type {}", inst.ty)
                };
                result = Err(diagnostics.error(inst.span, Diag::CannotExpress, message));
            }
        }
        result
    }
}

/// The instructions in blocks, then the parameters and leaves that they read.
fn live_instructions(function: &Function) -> impl Iterator<Item = &Inst> {
    let read = function.uses().map(|value| value.inst());
    function.placed().chain(read).map(|id| &function[id])
}

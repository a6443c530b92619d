//! Stores that stand after a jump in a loop's body.
//!
//! FXC starts a variable at zero if a loop carries it before it has a value. It decides that from
//! the stores in the source, even those that cannot run. Lowering skips these, so the pass
//! `zero-undefined` would never learn of them.

use hlslc_hir::{Block, Module, Statement, StatementKind, Storage};

use super::Lowerer;
use crate::Result;
use crate::place::Root;

impl Lowerer<'_> {
    /// Gives zero to the undefined lanes of the locals that dead code in a loop's `body` assigns.
    pub(super) fn zero_what_dead_code_carries(&mut self, body: Block) -> Result {
        let mut dead = Vec::new();
        find_dead_code(self.module, body, &mut dead);
        for statements in dead {
            let footprint = self.footprints.of_statements(statements);
            for id in footprint.assigned_outer_variables() {
                // One that the body declares has no place yet.
                if self.module[id].storage != Storage::Local || self.scopes.get(id).is_none() {
                    continue;
                }
                let place = self.variable(id)?;
                if !matches!(place.root, Root::Slots(_)) {
                    continue;
                }
                let mut lanes = self.storage().load(&place)?;
                for lane in &mut lanes {
                    let ty = self.code.function().ty(*lane);
                    if self.code.is_undefined(*lane) && ty != hlslc_vsir::Type::Handle {
                        *lane = self.code.constant(ty, 0);
                    }
                }
                self.storage().store(&place, &lanes)?;
            }
        }
        Ok(())
    }
}

/// Adds what follows a jump in `block` and in the arms of its `if`s.
fn find_dead_code<'a>(module: &'a Module, block: Block, found: &mut Vec<&'a [Statement]>) {
    let statements = &module[block];
    for (position, statement) in statements.iter().enumerate() {
        match statement.kind {
            StatementKind::If { accept, reject, .. } => {
                find_dead_code(module, accept, found);
                find_dead_code(module, reject, found);
            }
            StatementKind::Break | StatementKind::Continue | StatementKind::Return(_) => {
                let rest = &statements[position + 1..];
                return found.extend((!rest.is_empty()).then_some(rest));
            }
            _ => {}
        }
    }
}

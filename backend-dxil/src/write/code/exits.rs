//! Keeps wave operations inside their loops.
//!
//! In `if (c) { sum = WaveActiveSum(x); break; }` the sum is over the lanes that leave in one
//! iteration. But its block cannot reach the loop's header, so it is not in the natural loop, and a
//! driver may run it once for all lanes after the loop. As in DXC's code, such a `break` becomes a
//! branch on a global that is always zero, whose other edge continues the loop.

use hlslc_vsir::{BlockId, Effect, Function, JumpKind, Terminator};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::Emitter;
use crate::llvm::{Global, Linkage, Operation, Predicate, Value};
use crate::write::graph::Graph;

/// Drivers know the global by this name.
const CONDITION: &str = "dx.break.cond";

/// The blocks whose `break` needs an edge back, each with the header of its loop.
pub(super) fn guarded_breaks(function: &Function) -> FxHashMap<BlockId, BlockId> {
    let has_wave = |id: BlockId| {
        function[id]
            .insts
            .iter()
            .any(|&it| function[it].op.effect() == Effect::Wave)
    };
    let mut guarded = FxHashMap::default();
    for (_, block) in function.blocks.iter() {
        let Terminator::Loop { header, merge, .. } = block.terminator else {
            continue;
        };
        let body = || (header.index()..merge.index()).map(BlockId::new);
        if !body().any(has_wave) {
            continue;
        }
        // By block of the body, whether it can reach the header. Inner loops need further rounds.
        let mut continues = vec![false; body().len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (position, id) in body().enumerate().rev() {
                let goes_on = |next: &BlockId| {
                    *next == header
                        || next
                            .index()
                            .checked_sub(header.index())
                            .and_then(|it| continues.get(it))
                            == Some(&true)
                };
                if !continues[position] && function[id].terminator.successors().iter().any(goes_on)
                {
                    continues[position] = true;
                    has_changed = true;
                }
            }
        }
        let leaving = || body().filter(|id| !continues[id.index() - header.index()]);
        if continues[0] && leaving().any(has_wave) {
            let breaks = |id: &BlockId| matches!(function[*id].terminator, Terminator::Jump { kind: JumpKind::Break, target, .. } if target == merge);
            guarded.extend(leaving().filter(breaks).map(|id| (id, header)));
        }
    }
    guarded
}

impl Emitter<'_, '_> {
    /// True, in a way that a driver does not fold before it has found the loops.
    pub(super) fn opaque_truth(&mut self) -> Value {
        let b = &mut *self.b;
        let known = b
            .module
            .globals
            .iter()
            .find(|(_, it)| it.name == CONDITION)
            .map(|(id, _)| id);
        let global = known.unwrap_or_else(|| {
            let ty = b.module.array_type(b.types.i32, 1);
            let global = Global {
                name: CONDITION.into(),
                ty,
                pointer: b.module.pointer_type(ty, 0),
                is_constant: true,
                linkage: Linkage::Internal,
                initialiser: Some(b.module.zero(ty)),
                alignment: 0,
            };
            b.module.globals.alloc(global)
        });
        let zero = b.word(0);
        let pointer = b.module.pointer_type(b.types.i32, 0);
        let first = Operation::ElementPointer { is_in_bounds: true };
        self.in_node(Graph::ENTRY, |this| {
            let b = &mut *this.b;
            // This is no constant, since vkd3d reads such a constant only among a function's own.
            let address = b.emit_once(first, pointer, smallvec![Value::Global(global), zero, zero]);
            let word = b.emit_once(
                Operation::Load { alignment: 0 },
                b.types.i32,
                smallvec![address],
            );
            b.emit_once(
                Operation::Compare {
                    predicate: Predicate::Eq,
                    flags: 0,
                },
                b.types.i1,
                smallvec![word, zero],
            )
        })
    }
}

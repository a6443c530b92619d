//! Operations across a wave.
//!
//! A wave is [`WAVE_SIZE`] consecutive threads of a group, or the quad of a pixel shader. Any other
//! invocation is alone in its wave. The active invocations are those that have come to the same
//! instruction in the same trip of each loop.

use hlslc_common::arithmetic::{Alu, TRUE, Widths};
use hlslc_vsir::{Function, InstId, Kind, Type, WaveOp};

use super::machine::Machine;
use super::thread::Thread;

const WAVE_SIZE: u32 = 32;

impl Machine<'_> {
    /// Runs the instruction `id`, whose operation is `op`, in the threads that are `waiting` at it.
    pub fn across_waves(
        &mut self,
        op: WaveOp,
        function: &Function,
        id: InstId,
        waiting: &mut [&mut Thread],
    ) {
        let ty = function[id].ty;
        let wave_of = |thread: &Thread| thread.identity.index / WAVE_SIZE;
        for wave in waiting.chunk_by_mut(|a, b| wave_of(a) == wave_of(b)) {
            let mut operands = Vec::new();
            for thread in wave.iter_mut().filter(|thread| !thread.is_discarded) {
                operands.push(match function.args(id).first() {
                    Some(&arg) => self.read(thread, function, arg, 0),
                    None => 0,
                });
            }
            let mut position = 0;
            for thread in wave {
                let mut result = self.garbage_of_any_width(ty);
                if !thread.is_discarded {
                    result = evaluate(op, ty, &operands, position);
                    position += 1;
                }
                self.finish(thread, function, id, [result, 0, 0, 0]);
            }
        }
    }
}

/// The result for the active invocation at `position`, given the operand of each.
fn evaluate(op: WaveOp, ty: Type, operands: &[u64], position: usize) -> u64 {
    let boolean = |holds: bool| if holds { TRUE.into() } else { 0 };
    let add = match ty.kind() {
        Kind::Float => Alu::FAdd,
        _ => Alu::IAdd,
    };
    let widths = Widths::uniform(ty.width());
    let sum = |terms: &[u64]| {
        let terms = terms.iter().copied();
        let total = terms.reduce(|sum, term| add.evaluate_at(widths, &[sum, term, 0, 0]));
        total.unwrap_or(0)
    };
    match op {
        WaveOp::IsFirstLane => boolean(position == 0),
        WaveOp::ReadFirstLane => operands[0],
        WaveOp::AnyTrue => boolean(operands.iter().any(|&bits| bits != 0)),
        WaveOp::AllTrue => boolean(operands.iter().all(|&bits| bits != 0)),
        WaveOp::Sum => sum(operands),
        WaveOp::PrefixSum => sum(&operands[..position]),
    }
}

//! The bump state of `ps_1_x`. The reader of bytecode leaves it in a constant buffer, with two rows
//! for each texture stage: the matrix, then the luminance's scale and offset.

use hlslc_common::fixed_function::{BUMP_REGISTER, Bump, Quantity};
use hlslc_common::reflection::RegisterClass;
use hlslc_vsir::{Builder, Inst, Op, Program, ResourceId, Value};

use super::{Lanes, Numbers};
use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::replace_functions;

/// Replaces the reads of that buffer. Returns whether there are any.
pub(super) fn build_in(program: &mut Program, stages: &[Bump], numbers: &Numbers) -> bool {
    let buffer = program.resources.iter().find(|(_, it)| {
        it.class == RegisterClass::ConstantBuffer
            && (it.register, it.space) == (Some(BUMP_REGISTER), 0)
    });
    let Some((buffer, _)) = buffer.filter(|_| program.profile.is_early_pixel()) else {
        return false;
    };
    let mut reads = BumpReads {
        buffer,
        stages,
        numbers,
    };
    replace_functions(program, |_, function| {
        Some(rebuild(function, Folding::Exact, &mut reads))
    })
}

struct BumpReads<'a> {
    buffer: ResourceId,
    stages: &'a [Bump],
    numbers: &'a Numbers,
}

impl Rewrite<'_> for BumpReads<'_> {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, _: &[Value]) -> Option<Lanes> {
        let Op::Uniform { resource, row } = inst.op else {
            return None;
        };
        if resource != self.buffer {
            return None;
        }
        let stage = (row / 2) as u8;
        let state = self.stages.get(usize::from(stage)).copied();
        let state = state.unwrap_or_default();
        let numbers = self.numbers;
        if row % 2 == 0 {
            return Some(numbers.vector(b, Quantity::BumpMatrix(stage), state.matrix));
        }
        let scale = numbers.scalar(b, Quantity::LuminanceScale(stage), state.luminance_scale);
        let offset = numbers.scalar(b, Quantity::LuminanceOffset(stage), state.luminance_offset);
        let zero = b.float(0.0);
        Some([scale, offset, zero, zero])
    }
}

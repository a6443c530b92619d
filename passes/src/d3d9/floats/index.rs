//! Computed indices into constants: through `a0` in a vertex shader, and by a chain of `cmp`s in a pixel shader.

use hlslc_common::ShaderKind;
use hlslc_common::abilities::Can;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Function, InstId, Op, Program, Type, Value};
use rustc_hash::FxHashMap;

use super::{Emitter, Lowering, Test};
use crate::analysis::Ranges;

/// No pixel shader has the registers or the slots for a longer chain.
const LONGEST_CHAIN: usize = 8192;

/// How far each computed index of a pixel shader can reach. As in FXC, the rows after that take no registers.
pub(super) fn greatest_indices(program: &Program, function: &Function) -> FxHashMap<InstId, u32> {
    let (mut greatest, mut ranges) = (FxHashMap::default(), None);
    for (block, contents) in function.blocks.iter().filter(|_| program.profile.kind == ShaderKind::Pixel) {
        for &id in &contents.insts {
            if let (Op::Uniform { .. } | Op::Table { .. }, &[index, ..]) = (function[id].op, function.args(id))
                && index.is_some()
            {
                let range = ranges.get_or_insert_with(|| Ranges::new(program, function)).within(index, block);
                greatest.insert(id, range.high.max(0) as u32);
            }
        }
    }
    greatest
}

impl Lowering<'_> {
    /// Reads a row of uniforms or of a table.
    pub(super) fn constants(&mut self, e: &mut Emitter<'_>, op: Op, args: &[Value]) -> [Value; 4] {
        let (Op::Uniform { row, .. } | Op::Table { row, .. }) = op else { return [Value::NONE; 4] };
        let (index, offset) = match (args[0].is_some(), e.number(args[0])) {
            (false, _) => (Value::NONE, 0.0),
            (true, Some(known)) => (Value::NONE, known),
            (true, None) => {
                let sum = e.operands(args[0], Alu::FAdd).and_then(|[rest, offset]| Some((rest, e.number(offset)?)));
                let is_inside = |offset: f32| {
                    offset > 0.0 && offset.fract() == 0.0 && row.saturating_add(offset as u32) < self.end(op)
                };
                sum.filter(|&(_, offset)| is_inside(offset) && !e.is_pixel).unwrap_or((args[0], 0.0))
            }
        };
        let row = row.wrapping_add(offset as i32 as u32);
        if index.is_none() {
            return self.row(e, op, row, Value::NONE);
        }
        let scaled = e.operands(index, Alu::FMul).and_then(|[element, stride]| Some((element, e.number(stride)?)));
        let (element, stride) =
            scaled.filter(|&(_, stride)| stride >= 1.0 && stride.fract() == 0.0).unwrap_or((index, 1.0));
        // An index is never negative, so rounding it down will do for truncating it.
        let unrounded = self.truncated.get(&element).copied().filter(|_| offset == 0.0);
        let element = unrounded.map_or(element, |value| e.floor(value));
        if e.is_pixel {
            return self.chain(e, op, row, element, stride as usize);
        }
        let (rounding, index) = match (self.abilities.can(Can::MODEL_2_ARITHMETIC), unrounded) {
            (true, _) => (LegacyOp::Address, e.scale(element, stride)),
            (false, Some(value)) if stride == 1.0 => (LegacyOp::AddressFloor, value),
            (false, _) => (LegacyOp::AddressFloor, e.scale(element, stride)),
        };
        let address = e.b.emit(Op::Legacy(rounding), Type::Int, 1, &[index])[0];
        self.row(e, op, row, address)
    }

    /// The row after the array that `op` reads from.
    fn end(&self, op: Op) -> u32 {
        match op {
            Op::Table { variable, .. } => self.program.variables[variable].rows,
            Op::Uniform { resource, row } => super::super::bind::array_rows(&self.program.resources[resource], row).end,
            _ => 0,
        }
    }

    fn row(&self, e: &mut Emitter<'_>, op: Op, row: u32, index: Value) -> [Value; 4] {
        match op {
            Op::Table { variable, .. } if index.is_none() => {
                let words = self.program.variables[variable].initial.get(row as usize).copied().unwrap_or_default();
                words.map(|bits| e.b.constant(Type::Float, bits))
            }
            Op::Table { variable, .. } => e.b.emit(Op::Table { variable, row }, Type::Float, 4, &[index]),
            Op::Uniform { resource, .. } => {
                e.b.emit(Op::Uniform { resource, row }, Type::Float, 4, &[index, Value::NONE])
            }
            _ => [Value::NONE; 4],
        }
    }

    /// Takes each later element as long as the index reaches it.
    fn chain(&self, e: &mut Emitter<'_>, op: Op, first: u32, element: Value, stride: usize) -> [Value; 4] {
        let mut lanes = self.row(e, op, first, Value::NONE);
        let reach = self.greatest_indices.get(&self.current).map_or(u32::MAX, |&index| first.saturating_add(index + 1));
        for (position, row) in (first..self.end(op).min(reach)).step_by(stride).enumerate().skip(1).take(LONGEST_CHAIN)
        {
            let (here, position) = (self.row(e, op, row, Value::NONE), e.b.float(position as f32));
            let reaches = e.indicator(Test::AtLeast, element, position);
            lanes = std::array::from_fn(|lane| e.select(reaches, here[lane], lanes[lane]));
        }
        lanes
    }
}

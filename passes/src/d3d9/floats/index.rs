//! Computed indices into constants: through `a0` in a vertex shader, and by a chain of `cmp`s in a
//! pixel shader, which has no address register.
//!
//! Throughout, `array` is the [`Op::Uniform`] or [`Op::Table`] that the source reads.

use hlslc_common::abilities::Can;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Op, Type, Value};

use super::logic::Test;
use super::{Emitter, Lowering, NO_RESULTS, Reach};
use crate::d3d9::uniforms::array_rows;

/// No pixel shader has the registers or the slots for a longer chain.
const LONGEST_CHAIN: usize = 8192;

/// The row `first + element * stride`.
#[derive(Clone, Copy)]
struct Address {
    first: u32,
    element: Value,
    /// A whole number, at least 1.
    stride: f32,
}

impl Lowering<'_> {
    /// Reads the row `row + index`. The index may be absent.
    pub(super) fn read_constants(
        &self,
        out: &mut Emitter<'_>,
        array: Op,
        row: u32,
        index: Value,
    ) -> [Value; 4] {
        if index.is_none() {
            return self.read_row(out, array, row, Value::NONE);
        }
        if let Some(known) = out.number(index) {
            return self.read_row(
                out,
                array,
                row.wrapping_add_signed(known as i32),
                Value::NONE,
            );
        }
        let address = self.split_index(out, array, row, index);
        if let Some(lanes) = self.choose_between_two(out, array, address) {
            lanes
        } else if out.is_pixel {
            self.chain(out, array, address)
        } else {
            self.read_through_a0(out, array, address)
        }
    }

    fn split_index(&self, out: &Emitter<'_>, array: Op, row: u32, mut index: Value) -> Address {
        // A constant term is free in a vertex shader's operand, as long as the row stays inside the
        // array, whose registers are known to be there.
        let mut first = row;
        if !out.is_pixel
            && let Some([rest, offset]) = out.operands(index, Alu::FAdd)
            && let Some(offset) = positive_whole(out, offset)
            && row.saturating_add(offset as u32) < self.end_of(array)
        {
            first += offset as u32;
            index = rest;
        }
        if let Some([element, stride]) = out.operands(index, Alu::FMul)
            && let Some(stride) = positive_whole(out, stride)
        {
            return Address {
                first,
                element,
                stride,
            };
        }
        Address {
            first,
            element: index,
            stride: 1.0,
        }
    }

    /// An index that is one of two numbers needs only one select of the two rows.
    fn choose_between_two(
        &self,
        out: &mut Emitter<'_>,
        array: Op,
        address: Address,
    ) -> Option<[Value; 4]> {
        let [test, at_least, less] = out.operands(address.element, Alu::Cmp)?;
        let row_of = |position: Value| {
            let first = f64::from(address.first);
            let row = first + f64::from(out.number(position)? * address.stride);
            (first..self.end_of(array).into())
                .contains(&row)
                .then_some(row as u32)
        };
        let rows = [row_of(at_least)?, row_of(less)?];
        let [at_least, less] = rows.map(|row| self.read_row(out, array, row, Value::NONE));
        Some(std::array::from_fn(|lane| {
            out.cmp(test, at_least[lane], less[lane])
        }))
    }

    fn read_through_a0(&self, out: &mut Emitter<'_>, array: Op, address: Address) -> [Value; 4] {
        // `mova` rounds to the nearest. `vs_1_1` has only `mov`, which rounds down.
        let load = if self.abilities.can(Can::MODEL_2_ARITHMETIC) {
            LegacyOp::Address
        } else {
            LegacyOp::AddressFloor
        };
        let index = match self.floors.get(&address.element) {
            Some(&unrounded) if load == LegacyOp::AddressFloor && address.stride == 1.0 => {
                unrounded
            }
            _ => out.scale(address.element, address.stride),
        };
        let [a0, ..] = out.builder.emit(Op::Legacy(load), Type::Int, 1, &[index]);
        self.read_row(out, array, address.first, a0)
    }

    /// The row after the last of `array`.
    fn end_of(&self, array: Op) -> u32 {
        match array {
            Op::Table { variable, .. } => self.program.variables[variable].rows,
            Op::Uniform { resource, row } => array_rows(&self.program.resources[resource], row).end,
            _ => 0,
        }
    }

    fn read_row(&self, out: &mut Emitter<'_>, array: Op, row: u32, index: Value) -> [Value; 4] {
        let builder = &mut *out.builder;
        match array {
            Op::Table { variable, .. } if index.is_none() => {
                let rows = &self.program.variables[variable].initial;
                let words = rows.get(row as usize).copied().unwrap_or_default();
                words.map(|bits| builder.constant(Type::Float, bits))
            }
            Op::Table { variable, .. } => {
                builder.emit(Op::Table { variable, row }, Type::Float, 4, &[index])
            }
            Op::Uniform { resource, .. } => builder.emit(
                Op::Uniform { resource, row },
                Type::Float,
                4,
                &[index, Value::NONE],
            ),
            _ => NO_RESULTS,
        }
    }

    /// Selects among the elements that the index can reach. As in FXC, an index outside the array
    /// gives zeros.
    fn chain(&self, out: &mut Emitter<'_>, array: Op, address: Address) -> [Value; 4] {
        let reach = *self.reaches.get(&self.current).unwrap_or(&Reach::UNKNOWN);
        let last = address.first.saturating_add(reach.greatest);
        let end = self.end_of(array);
        let rows =
            (address.first..end.min(last.saturating_add(1))).step_by(address.stride as usize);
        // If the index surely names an element, the first needs no test, and each later one only
        // that the index reaches it.
        let is_inside = reach.is_proven && last < end;
        let mut lanes = [out.float(0.0); 4];
        for (position, row) in rows.take(LONGEST_CHAIN).enumerate() {
            let here = self.read_row(out, array, row, Value::NONE);
            let number = out.float(position as f32);
            let is_chosen = match (is_inside, position) {
                (true, 0) => out.float(1.0),
                (true, _) => out.indicator(Test::AtLeast, address.element, number),
                (false, _) => out.indicator(Test::Equal, address.element, number),
            };
            lanes = std::array::from_fn(|lane| out.select(is_chosen, here[lane], lanes[lane]));
        }
        lanes
    }
}

fn positive_whole(out: &Emitter<'_>, value: Value) -> Option<f32> {
    out.number(value)
        .filter(|&number| number >= 1.0 && number.fract() == 0.0)
}

//! Computed indices into constants: through `a0` in a vertex shader, and by a chain of `cmp`s in a pixel shader.

use hlslc_common::abilities::Can;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Op, Type, Value};

use super::{Emitter, Lowering, Reach, Test};

/// No pixel shader has the registers or the slots for a longer chain.
const LONGEST_CHAIN: usize = 8192;

impl Lowering<'_> {
    /// Reads a row of uniforms or of a table.
    pub(super) fn constants(&mut self, e: &mut Emitter<'_>, op: Op, args: &[Value]) -> [Value; 4] {
        let (Op::Uniform { row, .. } | Op::Table { row, .. }) = op else {
            return [Value::NONE; 4];
        };
        let (index, offset) = match (args[0].is_some(), e.number(args[0])) {
            (false, _) => (Value::NONE, 0.0),
            (true, Some(known)) => (Value::NONE, known),
            (true, None) => {
                let sum = e
                    .operands(args[0], Alu::FAdd)
                    .and_then(|[rest, offset]| Some((rest, e.number(offset)?)));
                let is_inside = |offset: f32| {
                    offset > 0.0
                        && offset.fract() == 0.0
                        && row.saturating_add(offset as u32) < self.end(op)
                };
                sum.filter(|&(_, offset)| is_inside(offset) && !e.is_pixel)
                    .unwrap_or((args[0], 0.0))
            }
        };
        let row = row.wrapping_add(offset as i32 as u32);
        if index.is_none() {
            return self.row(e, op, row, Value::NONE);
        }
        let scaled = e
            .operands(index, Alu::FMul)
            .and_then(|[element, stride]| Some((element, e.number(stride)?)));
        let (element, stride) = scaled
            .filter(|&(_, stride)| stride >= 1.0 && stride.fract() == 0.0)
            .unwrap_or((index, 1.0));
        let unrounded = self.floors.get(&element).copied();
        // An index that is one of two numbers needs no chain.
        if let Some([test, at_least, less]) = e.operands(element, Alu::Cmp)
            && let (Some(at_least), Some(less)) = (e.number(at_least), e.number(less))
            && let rows =
                [at_least, less].map(|position| f64::from(row) + f64::from(position * stride))
            && rows
                .iter()
                .all(|&it| f64::from(row) <= it && it < f64::from(self.end(op)))
        {
            let [at_least, less] = rows.map(|row| self.row(e, op, row as u32, Value::NONE));
            return std::array::from_fn(|lane| e.cmp(test, at_least[lane], less[lane]));
        }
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
            Op::Uniform { resource, row } => {
                super::super::bind::array_rows(&self.program.resources[resource], row).end
            }
            _ => 0,
        }
    }

    fn row(&self, e: &mut Emitter<'_>, op: Op, row: u32, index: Value) -> [Value; 4] {
        match op {
            Op::Table { variable, .. } if index.is_none() => {
                let words = self.program.variables[variable]
                    .initial
                    .get(row as usize)
                    .copied()
                    .unwrap_or_default();
                words.map(|bits| e.b.constant(Type::Float, bits))
            }
            Op::Table { variable, .. } => {
                e.b.emit(Op::Table { variable, row }, Type::Float, 4, &[index])
            }
            Op::Uniform { resource, .. } => e.b.emit(
                Op::Uniform { resource, row },
                Type::Float,
                4,
                &[index, Value::NONE],
            ),
            _ => [Value::NONE; 4],
        }
    }

    /// Selects among the elements that the index can reach. As in FXC, an index outside the array gives zeros.
    fn chain(
        &self,
        e: &mut Emitter<'_>,
        op: Op,
        first: u32,
        element: Value,
        stride: usize,
    ) -> [Value; 4] {
        let reach = self
            .reaches
            .get(&self.current)
            .copied()
            .unwrap_or(Reach::UNKNOWN);
        let last = first.saturating_add(reach.greatest);
        let rows = (first..self.end(op).min(last.saturating_add(1)))
            .step_by(stride)
            .take(LONGEST_CHAIN);
        // If the index surely names an element, the first needs no test, and each later one only that it is reached.
        let is_inside = reach.is_proven && last < self.end(op);
        let test = if is_inside {
            Test::AtLeast
        } else {
            Test::Equal
        };
        let mut lanes = [e.b.float(0.0); 4];
        for (position, row) in rows.enumerate() {
            let here = self.row(e, op, row, Value::NONE);
            let number = e.b.float(position as f32);
            let is_chosen = if is_inside && position == 0 {
                e.b.float(1.0)
            } else {
                e.indicator(test, element, number)
            };
            lanes = std::array::from_fn(|lane| e.select(is_chosen, here[lane], lanes[lane]));
        }
        lanes
    }
}

//! Finds the shifts and masks that extract or insert a field of bits.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstId, Op, Value};

use super::combine::Combiner;

impl Combiner<'_> {
    /// `(x >> k) & mask`
    pub(super) fn extract_field(&mut self, id: InstId, shifted: Value, mask: Value) -> Option<()> {
        let width = field_width(
            self.function
                .constant(mask)
                .filter(|_| self.machine.has_bit_fields)?,
        )?;
        let (source, offset) = self.sole(shifted, Alu::UShr).or_else(|| {
            self.sole(shifted, Alu::IShr)
                .filter(|shift| (shift.1 & 31) + width <= 32)
        })?;
        let args = [self.int(width), self.int(offset & 31), source];
        self.set(id, Alu::UBitExtract, &args)
    }

    /// `(x & mask) << k`
    pub(super) fn shift_field(&mut self, id: InstId, masked: Value, count: Value) -> Option<()> {
        let offset = self
            .function
            .constant(count)
            .filter(|_| self.machine.has_bit_fields)?
            & 31;
        let (source, mask) = self.sole(masked, Alu::And)?;
        let args = [
            self.int(field_width(mask)?),
            self.int(offset),
            source,
            self.int(0),
        ];
        self.set(id, Alu::BitInsert, &args)
    }

    /// A field joined, by `or` or addition, to a value that has no bits there.
    pub(super) fn insert_field(&mut self, id: InstId, a: Value, b: Value) -> Option<()> {
        if !self.machine.has_bit_fields || a.has_modifiers() || b.has_modifiers() {
            return None;
        }
        let (width, offset, source, base, mask) =
            [(a, b), (b, a)].into_iter().find_map(|(field, base)| {
                let (width, offset, source) = self.field(field)?;
                let mask = ((1u32 << width) - 1) << offset;
                (possible_bits(self.function, base, 4) & mask == 0)
                    .then_some((width, offset, source, base, mask))
            })?;
        let base = self
            .sole(base, Alu::And)
            .filter(|masked| masked.1 == !mask)
            .map_or(base, |masked| masked.0);
        let args = [self.int(width), self.int(offset), source, base];
        self.set(id, Alu::BitInsert, &args)
    }

    /// The width, offset and source of a value that is one field of bits and has no other use.
    fn field(&self, value: Value) -> Option<(u32, u32, Value)> {
        if let Some((source, mask)) = self.sole(value, Alu::And) {
            return Some((field_width(mask)?, 0, source));
        }
        if let Some((source, offset)) = self.sole(value, Alu::Shl).filter(|shift| shift.1 & 31 != 0)
        {
            return Some((32 - (offset & 31), offset & 31, source));
        }
        let (op, width, offset) = self.local(value).filter(|_| self.uses.of(value) == 1)?;
        let (args, bits) = (self.function.args(value.inst()), |value| {
            self.function.constant(value)
        });
        (op == Alu::BitInsert && bits(args[3]) == Some(0))
            .then(|| Some((bits(width)? & 31, bits(offset)? & 31, args[2])))?
    }
}

/// The number of bits in a mask of the lowest ones.
fn field_width(mask: u32) -> Option<u32> {
    (mask != 0 && mask.checked_add(1)?.is_power_of_two()).then(|| mask.count_ones())
}

/// The bits that may be set in `value`.
fn possible_bits(function: &Function, value: Value, depth: u32) -> u32 {
    let args = function.args(value.inst());
    let of = |position: usize| {
        if depth == 0 || args[position].has_modifiers() {
            u32::MAX
        } else {
            possible_bits(function, args[position], depth - 1)
        }
    };
    let literal = |position: usize| function.constant(args[position]);
    let known = match function.op(value) {
        Op::Const(bits) => Some(bits.word()),
        Op::Alu(Alu::And) => Some(of(0) & of(1)),
        Op::Alu(Alu::Or | Alu::Xor) => Some(of(0) | of(1)),
        Op::Alu(op @ (Alu::Shl | Alu::UShr)) => {
            literal(1).map(|count| op.evaluate(&[of(0), count]))
        }
        Op::Alu(Alu::UBitExtract) => literal(0).map(|width| (1 << (width & 31)) - 1),
        Op::Alu(Alu::BitInsert) => literal(0)
            .zip(literal(1))
            .map(|(width, at)| Alu::BitInsert.evaluate(&[width, at, of(2), of(3)])),
        Op::Alu(Alu::F32ToF16) => Some(0xffff),
        _ => None,
    };
    known.unwrap_or(u32::MAX)
}

//! The patterns of shifts and masks that extract or insert a field of bits.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstId, Op, Value};

use super::combine::{Combiner, Selected};

/// The machine takes shift counts, widths and offsets modulo 32.
const COUNT_MASK: u32 = u32::BITS - 1;
/// How many operations back the bits of a value are followed.
const DEEPEST_SEARCH: u32 = 4;

/// The lowest `width` bits of `source`, shifted left by `offset`.
#[derive(Clone, Copy)]
struct Field {
    source: Value,
    width: u32,
    offset: u32,
}

impl Field {
    fn mask(self) -> u32 {
        ((1 << self.width) - 1) << self.offset
    }
}

impl Combiner<'_> {
    pub(super) fn match_bit_field(&mut self, id: InstId) -> Option<Selected> {
        let &[a, b] = self.function.args(id) else {
            return None;
        };
        match self.function[id].op {
            Op::Alu(Alu::And) => self.extract(a, b),
            Op::Alu(Alu::Shl) => self.insert_into_zero(a, b),
            Op::Alu(Alu::Or | Alu::IAdd) if !a.has_modifiers() && !b.has_modifiers() => {
                self.insert(a, b).or_else(|| self.insert(b, a))
            }
            _ => None,
        }
    }

    /// `(x >> k) & mask`
    fn extract(&mut self, shifted: Value, mask: Value) -> Option<Selected> {
        let width = low_mask_width(self.function.constant(mask)?)?;
        // A signed shift serves as well, if the mask takes none of the copies of the sign.
        let signed = || {
            let shift = self.with_constant(shifted, Alu::IShr);
            shift.filter(|(_, count)| (count & COUNT_MASK) + width <= u32::BITS)
        };
        let (source, count) = self.with_constant(shifted, Alu::UShr).or_else(signed)?;
        let args = [self.int(width), self.int(count & COUNT_MASK), source];
        Some(Selected::new(Alu::UBitExtract, &args))
    }

    /// `(x & mask) << k`
    fn insert_into_zero(&mut self, masked: Value, count: Value) -> Option<Selected> {
        let offset = self.function.constant(count)? & COUNT_MASK;
        let (source, mask) = self.with_constant(masked, Alu::And)?;
        let width = low_mask_width(mask)?;
        let args = [self.int(width), self.int(offset), source, self.int(0)];
        Some(Selected::new(Alu::BitInsert, &args))
    }

    /// A field joined to a `base` that has no bits there. Nothing can carry, so a sum is an `or`.
    fn insert(&mut self, field: Value, mut base: Value) -> Option<Selected> {
        let field = self.as_field(field)?;
        if possible_bits(self.function, base, DEEPEST_SEARCH) & field.mask() != 0 {
            return None;
        }
        // The insertion clears the field's place itself.
        if let Some((unmasked, mask)) = self.with_constant(base, Alu::And)
            && mask == !field.mask()
        {
            base = unmasked;
        }
        let args = [
            self.int(field.width),
            self.int(field.offset),
            field.source,
            base,
        ];
        Some(Selected::new(Alu::BitInsert, &args))
    }

    /// Sees a value that has no other use as one field.
    fn as_field(&self, value: Value) -> Option<Field> {
        if self.uses.of(value) != 1 {
            return None;
        }
        let count = |value| Some(self.function.constant(value)? & COUNT_MASK);
        let (source, width, offset) =
            match (self.local_op(value)?, self.function.args(value.inst())) {
                (Alu::And, &[source, mask]) => {
                    (source, low_mask_width(self.function.constant(mask)?)?, 0)
                }
                (Alu::Shl, &[source, shift]) => {
                    let offset = count(shift).filter(|&offset| offset != 0)?;
                    (source, u32::BITS - offset, offset)
                }
                (Alu::BitInsert, &[width, offset, source, base])
                    if self.function.constant(base) == Some(0) =>
                {
                    (source, count(width)?, count(offset)?)
                }
                _ => return None,
            };
        Some(Field {
            source,
            width,
            offset,
        })
    }

    /// If `value` is `op` of an operand and a constant, and has no other use, gives those two.
    fn with_constant(&self, value: Value, op: Alu) -> Option<(Value, u32)> {
        if self.local_op(value)? != op || self.uses.of(value) != 1 || value.has_modifiers() {
            return None;
        }
        let args = self.function.args(value.inst());
        Some((args[0], self.function.constant(args[1])?))
    }
}

/// The number of bits in `mask`, if it is some of the lowest ones but not all 32.
fn low_mask_width(mask: u32) -> Option<u32> {
    let is_low_mask = mask != 0 && mask.checked_add(1)?.is_power_of_two();
    is_low_mask.then_some(mask.count_ones())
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
        Op::Alu(Alu::UBitExtract) => literal(0).map(|width| (1 << (width & COUNT_MASK)) - 1),
        Op::Alu(Alu::BitInsert) => literal(0)
            .zip(literal(1))
            .map(|(width, offset)| Alu::BitInsert.evaluate(&[width, offset, of(2), of(3)])),
        Op::Alu(Alu::F32ToF16) => Some(u16::MAX.into()),
        _ => None,
    };
    known.unwrap_or(u32::MAX)
}

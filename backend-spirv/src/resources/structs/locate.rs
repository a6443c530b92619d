//! Finds the member of a buffer that an address means.
//!
//! Lowering writes a computed index `i` into an array as `stride(i, s)`, an operation that the
//! optimiser does not look into. So an address is a sum of such terms and a constant, and the
//! constant alone is the address that the access has when every computed index is 0. That names the
//! member. Each term then belongs to the one dimension on the way there that has its stride, since
//! the strides of nested dimensions fall strictly.

use hlslc_common::arithmetic::Alu;
use hlslc_common::declaration::Field;
use hlslc_common::reflection::TypeClass;
use hlslc_vsir::{Function, Op, Value};
use smallvec::SmallVec;

use super::layout::{Form, Rules};

/// An address in bytes, taken apart.
#[derive(Clone, Default)]
pub struct Address {
    pub fixed: u32,
    /// Each computed index, with its stride.
    pub terms: SmallVec<[(Value, u32); 2]>,
}

impl Address {
    /// Adds `value` times `unit`. Gives nothing if `value` is not a sum of terms and constants.
    pub fn add(&mut self, function: &Function, value: Value, unit: u32) -> Option<()> {
        if value.is_none() {
            return Some(());
        }
        if let Some(constant) = function.constant(value) {
            self.fixed = self.fixed.wrapping_add(constant.wrapping_mul(unit));
            return Some(());
        }
        /// More than any type has dimensions. It bounds the search in a program from other sources.
        const MOST_TERMS: usize = 64;
        let mut sums: SmallVec<[Value; 4]> = smallvec::smallvec![value];
        for _ in 0..4 * MOST_TERMS {
            let Some(value) = sums.pop() else {
                return Some(());
            };
            match (function.op(value), function.args(value.inst())) {
                (Op::Const(bits), _) => {
                    self.fixed = self.fixed.wrapping_add(bits.word().wrapping_mul(unit));
                }
                (Op::Alu(Alu::IAdd), parts) => sums.extend_from_slice(parts),
                (Op::Alu(Alu::Stride), &[index, stride]) => {
                    let stride = function.constant(stride)?.wrapping_mul(unit);
                    self.terms.push((index, stride));
                }
                _ => return None,
            }
        }
        None
    }
}

/// One index of an access chain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Step {
    /// Its value if no computed index bears on it.
    pub index: u32,
    /// The distance between the neighbours that it chooses among; 0 if there are none, as for a
    /// member of a struct.
    pub stride: u32,
}

impl Step {
    fn among(count: u32, stride: u32, index: u32) -> Self {
        let stride = if count > 1 { stride } else { 0 };
        Self { index, stride }
    }
}

/// The way to one number.
#[derive(Clone)]
pub struct Location<'f> {
    /// The scalar, vector or matrix that holds it, or an array of those.
    pub field: &'f Field,
    pub steps: SmallVec<[Step; 6]>,
    /// How many of the steps lead to the whole vector or matrix.
    pub depth: usize,
    /// The byte of the number that the address is at.
    pub byte: u32,
}

/// The number at `offset` among `fields`; `None` for padding.
pub fn locate<'f>(fields: &'f [Field], offset: u32, rules: Rules) -> Option<Location<'f>> {
    let mut steps = SmallVec::new();
    let (field, offset) = descend(fields, offset, &mut steps)?;
    let depth = steps.len();

    let bytes = field.base.bytes();
    let (count, length) = field.vectors();
    let (vector, offset) = split(offset, count, field.matrix_stride)?;
    let vector = Step::among(count, field.matrix_stride, vector);
    let component = Step::among(length, bytes, offset / bytes);
    let inner = match rules.form(field) {
        Form::Matrix if field.class == TypeClass::ColumnMajor => [component, vector],
        _ => [vector, component],
    };
    steps.extend(inner.into_iter().filter(|step| step.stride != 0));
    Some(Location {
        field,
        steps,
        depth,
        byte: offset % bytes,
    })
}

/// Which of `count` neighbours `offset` is in, and where in that one.
fn split(offset: u32, count: u32, stride: u32) -> Option<(u32, u32)> {
    let index = offset.checked_div(stride).unwrap_or(0);
    (index < count).then(|| (index, offset - index * stride))
}

/// Adds the steps to the vector or matrix that has a number at `offset`, and gives the offset in it.
fn descend<'f>(
    fields: &'f [Field],
    offset: u32,
    steps: &mut SmallVec<[Step; 6]>,
) -> Option<(&'f Field, u32)> {
    let depth = steps.len();
    // With `packoffset` a member may lie in the gaps of another, so a miss is not the end.
    (0..).zip(fields).find_map(|(index, field)| {
        let mut offset = offset
            .checked_sub(field.offset)
            .filter(|&it| it < field.size)?;
        steps.truncate(depth);
        steps.push(Step { index, stride: 0 });
        for &(length, stride) in &field.dimensions {
            let index;
            (index, offset) = split(offset, length, stride)?;
            steps.push(Step::among(length, stride, index));
        }
        if field.class == TypeClass::Struct {
            return descend(&field.fields, offset, steps);
        }
        let (count, length) = field.vectors();
        let (_, in_vector) = split(offset, count, field.matrix_stride)?;
        (in_vector < length * field.base.bytes()).then_some((field, offset))
    })
}

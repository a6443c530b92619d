//! Bit fields. HIR has only the integer fields that hold them, their *units*, so reading one is
//! shifts and masks, and storing to one stores to its unit.

use hlslc_common::{Diag, Span};
use hlslc_hir::{BinaryOp, ExprId, Scalar, Type, TypeId};

use super::{access, assign, cast_target, convert, operator, store};
use crate::check::{Builder, INVALID, Number};

/// The steps of the budget for one component of a list.
const STEPS_PER_COMPONENT: usize = 64;

/// Where a bit field lies, and its type.
#[derive(Clone, Copy, Debug)]
pub struct BitField {
    /// The position of its unit among the fields of the struct.
    pub unit: u32,
    pub offset: u8,
    pub width: u8,
    pub ty: TypeId,
}

impl BitField {
    /// The integer type in which the bits of a field of the type `ty` are held and computed.
    pub fn unit_type(ty: TypeId) -> TypeId {
        match ty.underlying() {
            TypeId::BOOL => TypeId::UINT,
            integer => integer,
        }
    }

    /// The bits of a unit of the type `ty`.
    pub fn capacity(ty: TypeId) -> u8 {
        scalar(ty).width().bits() as u8
    }

    fn mask(self) -> u64 {
        u64::MAX >> (u64::BITS - u32::from(self.width)) << self.offset
    }
}

fn scalar(ty: TypeId) -> Scalar {
    ty.numeric().map_or(Scalar::Uint, |ty| ty.scalar)
}

/// `value op bits`, in the type of `value`.
fn apply(builder: &mut Builder, value: ExprId, op: BinaryOp, bits: u64) -> ExprId {
    let span = builder.span(value);
    let scalar = scalar(builder.ty(value));
    let operand = builder.number(Number::wrapped(bits, scalar), scalar, span);
    operator::binary(builder, op, value, operand, span)
}

/// The value of `field` in the struct `base`. It can be stored to.
pub fn read(builder: &mut Builder, base: ExprId, field: BitField, span: Span) -> ExprId {
    let unit = access::field(builder, base, field.unit, span);
    let value = extract(builder, unit, field);
    if value != INVALID && !builder.is_constant(value) {
        builder.bit_fields.insert(value, (unit, field));
    }
    value
}

fn extract(builder: &mut Builder, unit: ExprId, field: BitField) -> ExprId {
    let ty = BitField::unit_type(field.ty);
    let bits = convert::unchecked(builder, unit, ty);
    let value = if scalar(ty).is_unsigned() {
        let shifted = apply(builder, bits, BinaryOp::ShiftRight, field.offset.into());
        apply(
            builder,
            shifted,
            BinaryOp::BitAnd,
            field.mask() >> field.offset,
        )
    } else {
        // The field goes to the top first, so that the shift down copies its sign.
        let unused = BitField::capacity(ty) - field.width;
        let shifted = apply(
            builder,
            bits,
            BinaryOp::ShiftLeft,
            (unused - field.offset).into(),
        );
        apply(builder, shifted, BinaryOp::ShiftRight, unused.into())
    };
    convert::unchecked(builder, value, field.ty)
}

/// The value of `unit` with `value` in the bits of `field`.
pub(super) fn insert(
    builder: &mut Builder,
    unit: ExprId,
    field: BitField,
    value: ExprId,
) -> ExprId {
    let value = convert::unchecked(builder, value, field.ty);
    let value = convert::unchecked(builder, value, builder.ty(unit));
    let shifted = apply(builder, value, BinaryOp::ShiftLeft, field.offset.into());
    let new = apply(builder, shifted, BinaryOp::BitAnd, field.mask());
    let kept = apply(builder, unit, BinaryOp::BitAnd, !field.mask());
    operator::binary(builder, BinaryOp::BitOr, kept, new, builder.span(unit))
}

/// For each component of a type: its own type, and the bit fields that it holds.
type Components = Vec<(TypeId, Vec<BitField>)>;

fn components(builder: &Builder, ty: TypeId, found: &mut Components) {
    let types = builder.types();
    match builder.module.ty(ty) {
        _ if types.budget().is_exhausted() => {}
        Type::Array { element, length } if types.has_bit_fields(ty) => {
            (0..length).for_each(|_| components(builder, element, found));
        }
        Type::Struct(id) if types.has_bit_fields(ty) => {
            for (unit, field) in (0..).zip(&builder.module[id].fields) {
                match types.bit_fields(id, unit) {
                    [] => components(builder, field.ty, found),
                    held => found.push((field.ty, held.to_vec())),
                }
                types.budget().spend(STEPS_PER_COMPONENT);
            }
        }
        _ => {
            let plain = types.component_types([ty]);
            types.budget().spend(STEPS_PER_COMPONENT * plain.len());
            found.extend(plain.into_iter().map(|ty| (ty, Vec::new())));
        }
    }
}

/// Rewrites an initialiser list, in which each bit field is an item, so that each unit is one. The
/// list fills one or more values of the type `element`.
pub fn pack_list(
    builder: &mut Builder,
    items: &[ExprId],
    element: TypeId,
    span: Span,
) -> Vec<ExprId> {
    let mut layout = Components::new();
    components(builder, element, &mut layout);
    let Some(values) = flatten(builder, items) else {
        return vec![INVALID];
    };
    let mut values = values.into_iter().peekable();
    let mut packed = Vec::new();
    for (ty, fields) in layout.iter().cycle() {
        let Some(&first) = values.peek() else {
            break;
        };
        if fields.is_empty() {
            packed.extend(values.next());
            continue;
        }
        let mut unit =
            builder.constant(*ty, &[Number::wrapped(0, scalar(*ty))], builder.span(first));
        for &field in fields {
            let Some(value) = values
                .next()
                .filter(|&value| builder.numeric(value).is_some())
            else {
                let message = "the initialiser does not have a number for each bit field";
                return vec![builder.invalid(span, Diag::InvalidConversion, message)];
            };
            unit = insert(builder, unit, field, value);
        }
        packed.push(unit);
    }
    packed
}

/// The components and bit fields of `items`, one by one. `None` comes after an error.
fn flatten(builder: &mut Builder, items: &[ExprId]) -> Option<Vec<ExprId>> {
    let mut values = Vec::new();
    for &item in items {
        let mut layout = Components::new();
        components(builder, builder.ty(item), &mut layout);
        if item == INVALID || builder.types().budget().is_exhausted() {
            return None;
        }
        let is_repeated = layout.len() > 1 || layout.iter().any(|(_, fields)| fields.len() > 1);
        let span = builder.span(item);
        let mut whole = item;
        let mut saving = None;
        if is_repeated && !store::is_pure(builder, item) {
            if builder.function().is_none() {
                let message = "outside a function, this value cannot be split among bit fields";
                builder.error(span, Diag::Unsupported, message);
                return None;
            }
            whole = builder.temporary(builder.ty(item), span);
            saving = Some(assign::simple(builder, whole, item, span));
        }
        let first = values.len();
        for (index, (_, fields)) in (0..).zip(&layout) {
            let component = cast_target::component(builder, whole, index);
            if fields.is_empty() {
                values.push(component);
            }
            values.extend(
                fields
                    .iter()
                    .map(|&field| extract(builder, component, field)),
            );
        }
        if let Some(saving) = saving {
            values[first] = builder.then(saving, values[first], span);
        }
    }
    Some(values)
}

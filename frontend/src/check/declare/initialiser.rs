//! The initial values of variables, parameters and annotations.

use hlslc_common::{Diag, Span};
use hlslc_hir::{ExprId, ExprKind, Modifiers, Scalar, StateBlockId, Storage, Type, TypeId};

use super::DeclaredType;
use crate::check::constants::Numbers;
use crate::check::expr::{bit_field, convert};
use crate::check::{Builder, INVALID, types};

/// What follows a declarator.
pub enum Initialiser {
    None,
    /// `= value`
    Expr(ExprId),
    /// `= { a, { b, c } }`, with the inner lists flattened.
    List(Vec<ExprId>),
    /// `{ Filter = LINEAR; }`
    States(StateBlockId),
    /// `{ { Filter = LINEAR; }, { Filter = POINT; } }`, with a block for each object.
    StatesList(Vec<StateBlockId>),
}

impl Initialiser {
    #[inline]
    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }
}

/// The type of a declaration, with the length that its initialiser implies, and its value.
pub struct Initialised {
    pub ty: TypeId,
    pub value: Option<ExprId>,
}

pub fn check(
    builder: &mut Builder,
    declared: DeclaredType,
    mut initialiser: Initialiser,
    span: Span,
) -> Initialised {
    if let Initialiser::List(items) = &mut initialiser
        && builder.is_dxc()
    {
        let element = declared.known_part();
        let mut types = items.iter().map(|&item| builder.ty(item)).chain([element]);
        if types.any(|ty| builder.types().has_bit_fields(ty)) {
            *items = bit_field::pack_list(builder, items, element, span);
        }
    }
    if let Initialiser::List(items) = &mut initialiser
        && !builder.is_dxc()
    {
        for item in items {
            *item = convert::patch_as_array(builder, *item);
        }
    }
    let ty = match declared {
        DeclaredType::Complete(ty) => ty,
        DeclaredType::ArrayOf(element) => implied_array(builder, element, &initialiser, span),
    };
    let value = match initialiser {
        _ if ty == TypeId::ERROR => Some(INVALID),
        Initialiser::None => None,
        Initialiser::Expr(value) if declared.lacks_length() => {
            Some(convert::implicit(builder, value, ty))
        }
        Initialiser::Expr(value) => Some(single_value(builder, value, ty)),
        Initialiser::List(mut items) => list_value(builder, &mut items, ty, span),
        Initialiser::States(block) if builder.module.innermost(ty).0 == ty => {
            kept_states(builder, &[block], ty, span)
        }
        Initialiser::States(block) => states_for_each(builder, &[block], ty, span),
        Initialiser::StatesList(blocks) => states_for_each(builder, &blocks, ty, span),
    };
    Initialised { ty, value }
}

/// The array of `element` that has as many components as `initialiser`.
fn implied_array(
    builder: &mut Builder,
    element: TypeId,
    initialiser: &Initialiser,
    span: Span,
) -> TypeId {
    let given = match *initialiser {
        _ if element == TypeId::ERROR => return TypeId::ERROR,
        Initialiser::Expr(INVALID) => return TypeId::ERROR,
        Initialiser::List(ref items) if items.contains(&INVALID) => return TypeId::ERROR,
        // One range of descriptors takes the length of another, even if that is unbounded.
        Initialiser::Expr(value)
            if builder.types().is_descriptor(element)
                && builder.types().has_descriptor_array(builder.ty(value)) =>
        {
            let Type::Array { length, .. } = builder.module.ty(builder.ty(value)) else {
                list_mismatch(builder, element, span);
                return TypeId::ERROR;
            };
            return types::build::array(builder, element, length, span);
        }
        Initialiser::None => None,
        Initialiser::Expr(value) => Some(builder.components(value).into()),
        Initialiser::List(ref items) => Some(convert::total_components(builder, items)),
        Initialiser::States(_) => Some(1),
        Initialiser::StatesList(ref blocks) => Some(blocks.len() as u64),
    };
    let size = u64::from(builder.module.components(element));
    let (kind, message) = match given {
        _ if size == 0 || given == Some(0) => (
            Diag::ArrayLengthOutOfRange,
            "an array needs at least one element",
        ),
        None => (
            Diag::UnsizedArray,
            "an array needs either a length or an initial value",
        ),
        Some(given) if given % size != 0 => (
            Diag::PartialElement,
            "the initialiser does not fill a whole number of elements",
        ),
        Some(given) => {
            let length = (given / size).try_into().unwrap_or(u32::MAX);
            return types::build::array(builder, element, length, span);
        }
    };
    builder.error(span, kind, message);
    TypeId::ERROR
}

/// Whether the value that is being read is computed by the shader, and not stored with it.
#[inline]
fn runs_in_shader(builder: &Builder) -> bool {
    matches!(
        builder.initialising(),
        Some(Storage::Local | Storage::Static)
    )
}

fn single_value(builder: &mut Builder, value: ExprId, ty: TypeId) -> ExprId {
    if runs_in_shader(builder) {
        convert::check_stored_sign(builder, value, ty);
    }
    let value = convert::implicit(builder, value, ty);
    let ExprKind::Variable(id) = builder.kind(value) else {
        return value;
    };
    // The name of a constant array, struct or string stands for its value here.
    if let Some(constant) = builder.constant_run(value) {
        let kind = ExprKind::Constant(constant);
        return builder.leaf(kind, builder.ty(value), builder.span(value));
    }
    let variable = &builder.module[id];
    let is_fixed = variable
        .modifiers
        .contains(Modifiers::STATIC | Modifiers::CONST);
    match variable.initialiser {
        Some(string) if is_fixed && builder.module.string(string).is_some() => string,
        _ => value,
    }
}

fn list_value(
    builder: &mut Builder,
    items: &mut [ExprId],
    ty: TypeId,
    span: Span,
) -> Option<ExprId> {
    if items.contains(&INVALID) {
        return Some(INVALID);
    }
    if builder.types().is_interface(ty) {
        // An instance counts as one component, whatever fields it has.
        let interface = builder.module.innermost(ty).0;
        for item in items.iter_mut() {
            if let Type::Struct(_) = builder.module.ty(builder.ty(*item)) {
                *item = convert::implicit(builder, *item, interface);
            }
        }
    }
    if convert::total_components(builder, items) != builder.module.components(ty).into()
        || (builder.types().has_descriptor_array(ty) && !builder.is_dxc())
    {
        return Some(list_mismatch(builder, ty, span));
    }
    if builder.types().has_objects(ty) && !builder.is_dxc() && runs_in_shader(builder) {
        take_numbers_for_null(builder, items, ty);
    }
    if let Some(value) = convert::list(builder, items, ty, span) {
        return Some(value);
    }
    // Outside a function FXC drops a list that has numbers for objects, or objects for numbers.
    if builder.function().is_none()
        && !builder.is_dxc()
        && items.iter().all(|&item| is_literal(builder, item))
    {
        return None;
    }
    Some(list_mismatch(builder, ty, span))
}

/// A constant in the position of an object, as in `Material m = { 0, 1.0 };`, leaves it unset.
fn take_numbers_for_null(builder: &mut Builder, items: &mut [ExprId], ty: TypeId) {
    let targets = builder.types().component_types([ty]);
    let mut position = 0;
    for item in items {
        let count = builder.components(*item) as usize;
        if builder.integer_value(*item).is_some()
            && matches!(builder.module.ty(targets[position]), Type::Object(_))
        {
            *item = builder.leaf(ExprKind::Null, targets[position], builder.span(*item));
        }
        position += count;
    }
}

#[cold]
fn list_mismatch(builder: &mut Builder, ty: TypeId, span: Span) -> ExprId {
    let name = builder.types().name(ty);
    let message = format!("the initialiser does not have the components of '{name}'");
    builder.invalid(span, Diag::InvalidConversion, message)
}

/// The value of `blocks`, which must have one block for each component of `ty`. A range of
/// descriptors takes one in all, which is dropped.
fn states_for_each(
    builder: &mut Builder,
    blocks: &[StateBlockId],
    ty: TypeId,
    span: Span,
) -> Option<ExprId> {
    if builder.types().has_descriptor_array(ty) {
        if blocks.len() == 1 {
            return None;
        }
    } else if blocks.len() == builder.module.components(ty) as usize {
        return kept_states(builder, blocks, ty, span);
    }
    Some(list_mismatch(builder, ty, span))
}

/// FXC reads states on any variable, and keeps them only on global objects.
fn kept_states(
    builder: &mut Builder,
    blocks: &[StateBlockId],
    ty: TypeId,
    span: Span,
) -> Option<ExprId> {
    let element = builder.module.innermost(ty).0;
    if builder.function().is_some() || !matches!(builder.module.ty(element), Type::Object(_)) {
        return None;
    }
    let states: Vec<ExprId> = blocks
        .iter()
        .map(|&block| builder.leaf(ExprKind::States(block), element, span))
        .collect();
    if ty == element {
        return Some(states[0]);
    }
    let operands = builder.operands(&states);
    Some(builder.node(ExprKind::Construct(operands), ty, span, &states))
}

/// `value` as the default value of a uniform. There a `double` gets all the digits of its exact
/// value, which code does not.
pub fn as_default_value(builder: &mut Builder, value: ExprId) -> ExprId {
    let ty = builder.ty(value);
    match builder.values(value) {
        Some(values) if builder.types().scalars(ty).contains(&Scalar::Double) => {
            let values = Numbers::from_slice(values);
            builder.constant(ty, &values, builder.span(value))
        }
        _ => value,
    }
}

/// Whether the value needs no shader to compute it.
pub fn is_literal(builder: &Builder, expr: ExprId) -> bool {
    use ExprKind::*;
    match builder.kind(expr) {
        Constant(_) | String(_) | Null | Invalid => true,
        Compile(_) | Asm(_) | States(_) | EffectCall { .. } => true,
        Construct(parts) => {
            let mut parts = builder.module[parts].iter();
            parts.all(|&part| is_literal(builder, part))
        }
        Convert(operand) => is_literal(builder, operand),
        _ => false,
    }
}

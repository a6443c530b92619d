//! What both families of formats ask about the types and expressions of an effect's source.

use hlslc_common::{Diag, Name, Reported, Span};
use hlslc_hir::{self as hir, BinaryOp, ExprId, ExprKind, Module, Storage, Type, TypeId, Variable};

use super::{Builder, MOST_COMPONENTS};
use crate::number::{Number, Scalar};

/// A global that the application can set, or an element of one.
pub(super) struct Reference<'a> {
    pub variable: &'a Variable,
    pub index: Option<ExprId>,
}

/// The type that the formats store for `scalar`, if they can.
pub(super) fn stored_scalar(scalar: hir::Scalar) -> Option<Scalar> {
    match scalar {
        hir::Scalar::Float | hir::Scalar::Half => Some(Scalar::Float),
        hir::Scalar::Int => Some(Scalar::Int),
        hir::Scalar::Uint => Some(Scalar::Uint),
        hir::Scalar::Bool => Some(Scalar::Bool),
        _ => None,
    }
}

/// The text of a semantic, which is empty if there is none.
pub(super) fn semantic_text(semantic: Option<&hir::Semantic>) -> Name {
    semantic.map(|it| it.text.clone()).unwrap_or_default()
}

/// The type under all array dimensions.
pub(super) fn innermost_type(module: &Module, ty: TypeId) -> Type {
    let (element, _) = module.innermost(ty);
    module.ty(element)
}

/// The type under all array dimensions, and the number of elements: 0 if there is no array.
pub(super) fn element_type(module: &Module, ty: TypeId) -> (TypeId, u32) {
    let (element, count) = module.innermost(ty);
    (element, if element == ty { 0 } else { count })
}

/// `id` without the conversions between types of object around it.
pub(super) fn unconverted(module: &Module, mut id: ExprId) -> ExprId {
    while let ExprKind::Convert(inner) = module[id].kind
        && module[id].ty.numeric().is_none()
    {
        id = inner;
    }
    id
}

/// Whether `id` is `NULL`, in any letter case.
pub(super) fn is_null(module: &Module, id: ExprId) -> bool {
    match module[unconverted(module, id)].kind {
        ExprKind::Unresolved(name) => module[name].eq_ignore_ascii_case("NULL"),
        kind => kind == ExprKind::Null,
    }
}

/// The initial value of each of `count` objects, if `initialiser` gives it one.
pub(super) fn initial_objects(
    module: &Module,
    initialiser: Option<ExprId>,
    count: u32,
) -> impl Iterator<Item = Option<ExprId>> + use<> {
    let given = objects(module, initialiser);
    (0..count as usize).map(move |element| given.get(element).copied())
}

/// The objects of an initialiser, in order.
pub(super) fn objects(module: &Module, initialiser: Option<ExprId>) -> Vec<ExprId> {
    let Some(id) = initialiser.map(|id| unconverted(module, id)) else {
        return Vec::new();
    };
    match module[id].kind {
        ExprKind::Construct(parts) => module[parts]
            .iter()
            .flat_map(|&part| objects(module, Some(part)))
            .collect(),
        _ => vec![id],
    }
}

/// The uniform, or the element of a uniform array, that `id` names.
pub(super) fn reference(module: &Module, id: ExprId) -> Option<Reference<'_>> {
    let (base, index) = match module[unconverted(module, id)].kind {
        ExprKind::Index { base, index }
            if matches!(module.ty(module[base].ty), Type::Array { .. }) =>
        {
            (base, Some(index))
        }
        _ => (unconverted(module, id), None),
    };
    match module[base].kind {
        ExprKind::Variable(id) if module[id].storage == Storage::Uniform => Some(Reference {
            variable: &module[id],
            index,
        }),
        _ => None,
    }
}

/// The numbers of `id`, if it is a constant.
pub(super) fn numbers(module: &Module, id: ExprId) -> Option<Vec<Number>> {
    let mut components = module.constant(id)?.iter();
    let mut numbers = Vec::with_capacity(components.len());
    module.for_each_leaf(module[id].ty, &mut |leaf| {
        let Some(numeric) = leaf.numeric() else {
            return;
        };
        for &bits in components.by_ref().take(numeric.components() as usize) {
            numbers.push(stored_number(numeric.scalar, bits));
        }
    });
    Some(numbers)
}

/// One component of a constant, as the formats store it. A double becomes a float.
fn stored_number(scalar: hir::Scalar, bits: u64) -> Number {
    match scalar {
        hir::Scalar::Bool => Number::new(Scalar::Bool, (bits != 0).into()),
        hir::Scalar::Double => Number::new(Scalar::Float, (f64::from_bits(bits) as f32).to_bits()),
        _ if scalar.is_float() => Number::new(Scalar::Float, bits as u32),
        _ if scalar.is_unsigned() => Number::new(Scalar::Uint, bits as u32),
        _ => Number::int(bits as u32),
    }
}

/// The words of a default value, if it is a constant.
pub(super) fn default_words(module: &Module, initialiser: Option<ExprId>) -> Option<Vec<u32>> {
    let numbers = numbers(module, initialiser?)?;
    Some(numbers.iter().map(|number| number.bits).collect())
}

/// The first name in `id` that is not declared.
pub(super) fn first_unresolved(module: &Module, id: ExprId) -> Option<(&str, Span)> {
    let among = |ids: &[ExprId]| ids.iter().find_map(|&id| first_unresolved(module, id));
    match module[id].kind {
        ExprKind::Unresolved(name) => Some((&module[name], module[id].span)),
        ExprKind::Convert(base) | ExprKind::Unary(_, base) => among(&[base]),
        ExprKind::Field { base, .. } | ExprKind::Swizzle { base, .. } => among(&[base]),
        ExprKind::Binary(_, a, b)
        | ExprKind::Comma(a, b)
        | ExprKind::Index { base: a, index: b } => among(&[a, b]),
        ExprKind::Select {
            condition,
            accept,
            reject,
        }
        | ExprKind::Conditional {
            condition,
            accept,
            reject,
        } => among(&[condition, accept, reject]),
        ExprKind::Construct(parts)
        | ExprKind::Intrinsic(_, parts)
        | ExprKind::Call {
            arguments: parts, ..
        } => among(&module[parts]),
        _ => None,
    }
}

/// The value of names such as `RED | GREEN`, with any whole numbers among them.
fn combine_names(
    module: &Module,
    id: ExprId,
    value_of: &dyn Fn(&str) -> Option<u32>,
) -> Option<u32> {
    let part = |id| combine_names(module, id, value_of);
    match module[id].kind {
        ExprKind::Unresolved(name) => value_of(&module[name]),
        ExprKind::Convert(inner) => part(inner),
        ExprKind::Binary(BinaryOp::BitOr, a, b) => Some(part(a)? | part(b)?),
        _ => Some(numbers(module, id)?.first()?.bits_as(Scalar::Uint)),
    }
}

impl Builder<'_> {
    /// The value of `id` if it uses the names that `state` has for its values, as in
    /// `CullMode = None`. `value_of` looks such a name up. Any other undeclared name is an error.
    pub(super) fn named_value(
        &mut self,
        id: ExprId,
        state: &str,
        value_of: &dyn Fn(&str) -> Option<u32>,
    ) -> Result<Option<u32>, Reported> {
        let Some((name, span)) = first_unresolved(self.module, id) else {
            return Ok(None);
        };
        if let Some(value) = combine_names(self.module, id, value_of) {
            return Ok(Some(value));
        }
        if value_of(name).is_some() {
            let message =
                format!("'{name}' is not a variable: it can stand only alone or beside a '|'");
            return Err(self
                .diagnostics
                .error(span, Diag::MisplacedStateValue, message));
        }
        Err(self.unknown_name(name, span, state))
    }

    /// Fails if `id`, the value of a `state` that names no values, uses an undeclared name.
    pub(super) fn check_declared(&mut self, id: ExprId, state: &str) -> Result<(), Reported> {
        match first_unresolved(self.module, id) {
            Some((name, span)) => Err(self.unknown_name(name, span, state)),
            None => Ok(()),
        }
    }

    fn unknown_name(&mut self, name: &str, span: Span, state: &str) -> Reported {
        let message =
            format!("'{name}' is not declared, and is not a value of the state '{state}'");
        self.error(span, message)
    }

    /// The element that a reference names, if its index is a constant.
    pub(super) fn constant_index(
        &mut self,
        array: &Variable,
        index: ExprId,
    ) -> Result<Option<u32>, Reported> {
        let Some(&[element]) = self.module.constant(index) else {
            return Ok(None);
        };
        let (_, length) = self.module.innermost(array.ty);
        if element >= length.into() {
            let message = format!(
                "'{}' has {length} elements, so it has no element {}",
                array.name, element as i32
            );
            return Err(self.diagnostics.error(
                self.module[index].span,
                Diag::IndexOutOfBounds,
                message,
            ));
        }
        Ok(Some(element as u32))
    }

    /// The text of `id` if it is a string. A loader reads no further than the first NUL.
    pub(super) fn text(&self, id: ExprId) -> Option<String> {
        let whole = self.module.string(id)?;
        whole.split('\0').next().map(str::to_owned)
    }

    /// The checks that every variable of an effect has to pass.
    pub(super) fn check_variable(&mut self, variable: &Variable) -> Result<(), Reported> {
        let Variable { name, span, .. } = variable;
        if name.contains("::") {
            let message =
                format!("'{name}' is in a namespace, which an effect's variables cannot be");
            return Err(self.error(*span, message));
        }
        if self.module.components(variable.ty) > MOST_COMPONENTS {
            let message = format!(
                "'{name}' has more than the {MOST_COMPONENTS} components that an effect's \
             variable may have"
            );
            return Err(self.diagnostics.error(*span, Diag::LimitExceeded, message));
        }
        Ok(())
    }

    /// The type that `scalar` is stored as.
    pub(super) fn scalar(&mut self, scalar: hir::Scalar, span: Span) -> Result<Scalar, Reported> {
        let message = || format!("an effect cannot have a variable of type {}", scalar.name());
        stored_scalar(scalar).ok_or_else(|| self.error(span, message()))
    }
}

//! What both families of formats ask about the expressions of an effect.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Reported, Span};
use hlslc_hir::{self as hir, BinaryOp, ExprId, ExprKind, Module, Storage, Type, TypeId, Variable};
use hlslc_vsir::ElementId;

use super::{Builder, MOST_COMPONENTS};
use crate::expression::{Code, Purpose, Results, select};
use crate::fx4::Scalar;

/// A global that the application can set, or an element of one.
pub(super) struct Reference<'a> {
    pub variable: &'a Variable,
    pub index: Option<ExprId>,
}

/// The kind of number that the formats store for `scalar`, if they can.
fn stored_scalar(scalar: hir::Scalar) -> Option<Scalar> {
    match scalar {
        hir::Scalar::Float | hir::Scalar::Half => Some(Scalar::Float),
        hir::Scalar::Int => Some(Scalar::Int),
        hir::Scalar::Uint => Some(Scalar::Uint),
        hir::Scalar::Bool => Some(Scalar::Bool),
        _ => None,
    }
}

/// A number as another kind. True is 1.
pub(super) fn convert((from, bits): (Scalar, u32), to: Scalar) -> u32 {
    match (from, to) {
        (Scalar::Float, Scalar::Bool) => (f32::from_bits(bits) != 0.0).into(),
        (_, Scalar::Bool) => (bits != 0).into(),
        (Scalar::Float, Scalar::Float) => bits,
        (Scalar::Float, _) => f32::from_bits(bits) as i64 as u32,
        (Scalar::Int, Scalar::Float) => Alu::IToF.evaluate(&[bits]),
        (_, Scalar::Float) => Alu::UToF.evaluate(&[bits]),
        _ => bits,
    }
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

pub(super) fn is_null(module: &Module, id: ExprId) -> bool {
    match module[unconverted(module, id)].kind {
        ExprKind::Unresolved(name) => module[name].eq_ignore_ascii_case("NULL"),
        kind => kind == ExprKind::Null,
    }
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

/// The numbers of a constant, each with its kind. True is 1, and a double becomes a float.
pub(super) fn numbers(module: &Module, id: ExprId) -> Option<Vec<(Scalar, u32)>> {
    let mut components = module.constant(id)?.iter();
    let mut numbers = Vec::with_capacity(components.len());
    module.for_each_leaf(module[id].ty, &mut |leaf| {
        let Some(hir::Numeric {
            scalar,
            rows,
            columns,
            ..
        }) = leaf.numeric()
        else {
            return;
        };
        numbers.extend(
            components
                .by_ref()
                .take(usize::from(rows * columns))
                .map(|&bits| match scalar {
                    hir::Scalar::Bool => (Scalar::Bool, (bits != 0).into()),
                    hir::Scalar::Double => (Scalar::Float, (f64::from_bits(bits) as f32).to_bits()),
                    _ if scalar.is_float() => (Scalar::Float, bits as u32),
                    _ => (
                        if scalar.is_unsigned() {
                            Scalar::Uint
                        } else {
                            Scalar::Int
                        },
                        bits as u32,
                    ),
                }),
        );
    });
    Some(numbers)
}

/// The words of a default value, if it is a constant.
pub(super) fn default_words(module: &Module, initialiser: Option<ExprId>) -> Option<Vec<u32>> {
    Some(
        numbers(module, initialiser?)?
            .into_iter()
            .map(|(_, bits)| bits)
            .collect(),
    )
}

/// The first name in `id` that is not declared.
fn first_unresolved(module: &Module, id: ExprId) -> Option<(&str, Span)> {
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
        _ => Some(convert(*numbers(module, id)?.first()?, Scalar::Uint)),
    }
}

impl Builder<'_> {
    /// The value of `id` if it is made of the names that `state` gives its values, and `None` if it has no such name.
    pub(super) fn named_value(
        &mut self,
        id: ExprId,
        state: &str,
        value_of: &dyn Fn(&str) -> Option<u32>,
    ) -> Result<Option<u32>, Reported> {
        let Some((name, span)) = first_unresolved(self.module, id) else {
            return Ok(None);
        };
        match combine_names(self.module, id, value_of) {
            Some(value) => Ok(Some(value)),
            None if value_of(name).is_some() => Err(self.diagnostics.error(
                span,
                Diag::MisplacedStateValue,
                format!("'{name}' is not a variable: it can stand only alone or beside a '|'"),
            )),
            None => Err(self.error(
                span,
                format!("'{name}' is not declared, and is not a value of the state '{state}'"),
            )),
        }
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
        let length = self.module.innermost(array.ty).1;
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

    /// The code that computes `id`. A typed state says which kind of number it has `wanted`, and how many. Otherwise
    /// each vector, and each column of a matrix, goes to a register of its own.
    pub(super) fn code(
        &mut self,
        id: ExprId,
        wanted: Option<(Scalar, u32)>,
    ) -> Result<Code, Reported> {
        let (module, expression) = (self.module, self.module[id]);
        if let Some((name, span)) = first_unresolved(module, id) {
            return Err(self.diagnostics.error(
                span,
                Diag::Undeclared,
                format!("'{name}' is not declared"),
            ));
        }
        let (mut offsets, mut next) = (Vec::new(), 0);
        module.for_each_leaf(expression.ty, &mut |leaf| {
            let Some(numeric) = leaf.numeric() else {
                return;
            };
            let columns = u32::from(numeric.columns);
            let step = if numeric.is_matrix() { 4 } else { 1 };
            offsets
                .extend((0..numeric.components()).map(|k| next + k % columns * step + k / columns));
            next += (columns * step).next_multiple_of(4);
        });
        let place = |element: ElementId, lane: u32| {
            let component = element.index() as u32 * 4 + lane;
            match wanted {
                Some((_, count)) if offsets.len() == 1 => 0..count,
                Some((_, count)) => component..count.min(component + 1),
                None => offsets
                    .get(component as usize)
                    .map_or(0..0, |&offset| offset..offset + 1),
            }
        };
        let from = expression
            .ty
            .numeric()
            .and_then(|numeric| stored_scalar(numeric.scalar));
        let results = Results {
            place: &place,
            conversion: from.zip(wanted.map(|(scalar, _)| scalar)),
        };
        let program = self.host.expression(id, self.diagnostics)?;
        select(
            &program,
            if wanted.is_some() {
                Purpose::TypedState
            } else {
                Purpose::State
            },
            &results,
            self.diagnostics,
        )
    }

    /// The text of `id` if it is a string, as far as a loader would read it.
    pub(super) fn text(&self, id: ExprId) -> Option<String> {
        self.module
            .string(id)?
            .split('\0')
            .next()
            .map(str::to_owned)
    }

    /// The checks that every variable of an effect has to pass.
    pub(super) fn check_variable(
        &mut self,
        name: &str,
        ty: TypeId,
        span: Span,
    ) -> Result<(), Reported> {
        if name.contains("::") {
            return Err(self.error(
                span,
                format!("'{name}' is in a namespace, which an effect's variables cannot be"),
            ));
        }
        if self.module.components(ty) > MOST_COMPONENTS {
            let message = format!(
                "'{name}' has more than the {MOST_COMPONENTS} components that an effect's variable may have"
            );
            return Err(self.error(span, message));
        }
        Ok(())
    }

    /// The kind of number that `scalar` is stored as.
    pub(super) fn scalar(&mut self, scalar: hir::Scalar, span: Span) -> Result<Scalar, Reported> {
        let message = || format!("an effect cannot have a variable of type {}", scalar.name());
        stored_scalar(scalar).ok_or_else(|| self.error(span, message()))
    }
}

//! Which types convert to which, and the nodes that do it: casts, constructors and initialiser lists.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Severity, Span};
use hlslc_hir::{EffectObject, ExprId, ExprKind, Numeric, Object, Scalar, Type, TypeId, View};

use super::constant::Sources;
use super::{Arguments, Checker, INVALID, Model, concrete};

/// How a value of one type can become another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Conversion {
    Implicit,
    /// Implicit, with a warning: components are lost.
    Truncating,
    CastOnly,
    Impossible,
}

impl Conversion {
    pub fn is_implicit(self) -> bool {
        self <= Self::Truncating
    }
}

/// Whether the components lie in one row or one column.
pub(super) fn is_linear(numeric: Numeric) -> bool {
    numeric.rows == 1 || numeric.columns == 1
}

#[inline]
fn numeric_conversion(from: Numeric, to: Numeric) -> Conversion {
    let (given, wanted) = (from.components(), to.components());
    let fits = match (from.is_matrix(), to.is_matrix()) {
        _ if given == 1 || wanted == 1 => true,
        (true, true) => to.rows <= from.rows && to.columns <= from.columns,
        _ => given == wanted || (wanted < given && is_linear(from) && is_linear(to)),
    };
    match fits {
        true if wanted < given => Conversion::Truncating,
        true => Conversion::Implicit,

        false => Conversion::Impossible,
    }
}

/// The bits of precision by which FXC ranks a type.
fn width(scalar: Scalar) -> u8 {
    match scalar {
        Scalar::Bool => 1,
        Scalar::Min10Float => 10,
        Scalar::Min12Int => 12,
        Scalar::Min16Float | Scalar::Min16Int | Scalar::Min16Uint => 16,
        Scalar::Half => 24,
        Scalar::Double => 64,
        _ => 32,
    }
}

fn is_shader(object: EffectObject) -> bool {
    use EffectObject::*;
    matches!(
        object,
        VertexShader
            | PixelShader
            | GeometryShader
            | HullShader
            | DomainShader
            | ComputeShader
            | VertexFragment
            | PixelFragment
    )
}

fn object_converts(from: Object, to: Object) -> bool {
    match (from, to) {
        (
            Object::Sampler {
                shape: Shape::None,
                comparison: false,
            },
            Object::Sampler {
                comparison: false, ..
            },
        ) => true,
        (Object::Effect(EffectObject::StateBlock), Object::Sampler { .. }) => true,
        (Object::View(from), Object::View(to)) => {
            View {
                samples: to.samples,
                ..from
            } == to
        }
        (Object::Effect(from), Object::Effect(to)) => is_shader(from) && is_shader(to),
        _ => false,
    }
}

impl Checker<'_> {
    #[inline]
    pub(super) fn conversion(&self, from: TypeId, to: TypeId) -> Conversion {
        match (from.numeric(), to.numeric()) {
            _ if from == to => Conversion::Implicit,
            (Some(from), Some(to)) => numeric_conversion(from, to),
            _ => self.compound_conversion(from, to),
        }
    }

    fn compound_conversion(&self, from: TypeId, to: TypeId) -> Conversion {
        let implicit_if = |holds| {
            if holds {
                Conversion::Implicit
            } else {
                Conversion::Impossible
            }
        };
        match (self.module.ty(from), self.module.ty(to)) {
            _ if self.same_type(from, to) => Conversion::Implicit,
            (Type::Error, _) | (_, Type::Error) => Conversion::Implicit,
            (Type::Void, _) | (_, Type::Void) => Conversion::Impossible,
            (Type::Null, Type::Object(_) | Type::String | Type::Interface(_)) => {
                Conversion::Implicit
            }
            (Type::Object(from), Type::Object(to)) => implicit_if(object_converts(from, to)),
            (
                Type::Array { element, length },
                Type::Object(
                    Object::InputPatch {
                        element: point,
                        length: points,
                    }
                    | Object::OutputPatch {
                        element: point,
                        length: points,
                    },
                ),
            ) => implicit_if(length == points && self.same_type(element, point)),
            (Type::Struct(class) | Type::Interface(class), Type::Interface(ancestor)) => {
                implicit_if(self.module.derives_from(class, ancestor))
            }
            // An array of resources is a range of descriptors, and its length is only a promise.
            (
                Type::Array { element: given, .. },
                Type::Array {
                    element: wanted, ..
                },
            ) if self.is_descriptor(from) => {
                let is_innermost = matches!(self.module.ty(given), Type::Object(_));
                implicit_if(
                    given == wanted
                        || (is_innermost && self.conversion(given, wanted) == Conversion::Implicit),
                )
            }
            _ => self.flat_conversion(from, to),
        }
    }

    /// Between types of which at least one is an array or struct, taken as lists of components.
    fn flat_conversion(&self, from: TypeId, to: TypeId) -> Conversion {
        let is_compound = |ty| matches!(self.module.ty(ty), Type::Array { .. } | Type::Struct(_));
        let is_grid = |ty: TypeId| ty.numeric().is_some_and(|numeric| !is_linear(numeric));
        let (given, wanted) = (self.module.components(from), self.module.components(to));
        if from.numeric().is_some() && given == 1 && !self.has_objects(to) {
            return Conversion::CastOnly;
        }
        if given < wanted || (given != wanted && wanted != 1 && (is_grid(from) || is_grid(to))) {
            return Conversion::Impossible;
        }
        let (sources, targets) = (self.component_types(&[from]), self.component_types(&[to]));
        if is_compound(from) && is_compound(to) && sources == targets {
            Conversion::Implicit
        } else if self.components_convert(&sources, &targets) {
            Conversion::CastOnly
        } else {
            Conversion::Impossible
        }
    }

    pub(super) fn component_types(&self, types: &[TypeId]) -> Vec<TypeId> {
        let mut components = Vec::new();
        for &ty in types {
            self.spend(self.weight(ty) as usize);
            self.module
                .for_each_leaf(ty, &mut |leaf| match leaf.numeric() {
                    Some(numeric) => components.extend(std::iter::repeat_n(
                        TypeId::scalar(numeric.scalar),
                        numeric.components() as usize,
                    )),
                    None => components.push(leaf),
                });
        }
        components
    }

    fn components_convert(&self, sources: &[TypeId], targets: &[TypeId]) -> bool {
        sources.iter().zip(targets).all(|(&from, &to)| {
            match (self.module.ty(from), self.module.ty(to)) {
                (Type::Numeric(_), Type::Numeric(_))
                | (Type::Null, Type::Object(_) | Type::String | Type::Interface(_)) => true,
                (Type::Object(source), Type::Object(target)) => {
                    from == to || object_converts(source, target)
                }
                _ => from == to,
            }
        })
    }

    /// Converts implicitly, with FXC's warnings and errors.
    #[inline]
    pub fn coerce(&mut self, expr: ExprId, to: TypeId) -> ExprId {
        if self.ty(expr) == to {
            expr
        } else {
            self.coerce_other(expr, to)
        }
    }

    fn coerce_other(&mut self, expr: ExprId, to: TypeId) -> ExprId {
        let (from, span) = (self.ty(expr), self.span(expr));
        match self.conversion(from, to) {
            Conversion::Implicit => {}
            Conversion::Truncating => self.warn_truncation(from, to, span),
            _ => return self.cannot_convert(from, to, span),
        }
        self.warn_precision(from, to, span);
        self.convert(expr, to)
    }

    #[inline]
    pub(super) fn warn_precision(&mut self, from: TypeId, to: TypeId, span: Span) {
        if let (Some(source), Some(target)) = (from.numeric(), to.numeric())
            && (source.scalar == Scalar::Double || target.scalar.is_minimum_precision())
            && target.scalar != Scalar::Bool
            && width(target.scalar) < width(source.scalar)
            && !source.scalar.is_literal()
        {
            let message = format!(
                "the conversion from '{}' to '{}' may lose precision",
                self.type_name(from),
                self.type_name(to)
            );
            self.diagnostics.warning(span, Diag::PrecisionLoss, message);
        }
    }

    /// Direct3D 9 holds integers in floats, so a negative constant that is stored to a `uint` cannot wrap round.
    #[inline]
    pub(super) fn check_stored_sign(&mut self, value: ExprId, to: TypeId) {
        if self.options.model == Model::Direct3d9
            && to.numeric().is_some_and(|to| to.scalar.is_unsigned())
            && self
                .values(value)
                .is_some_and(|values| values.iter().any(|&value| value < 0.0))
        {
            self.note(
                Severity::Error,
                self.span(value),
                Diag::UnsignedNotInProfile,
                "before shader model 4 a 'uint' cannot be negative",
            );
        }
    }

    #[cold]
    pub(super) fn warn_truncation(&mut self, from: TypeId, to: TypeId, span: Span) {
        let message = format!(
            "'{}' is implicitly truncated to '{}'",
            self.type_name(from),
            self.type_name(to)
        );
        self.diagnostics
            .warning(span, Diag::ImplicitTruncation, message);
    }

    #[cold]
    pub(super) fn cannot_convert(&mut self, from: TypeId, to: TypeId, span: Span) -> ExprId {
        let how = if self.conversion(from, to) == Conversion::CastOnly {
            " without a cast"
        } else {
            ""
        };
        self.error(
            span,
            Diag::InvalidConversion,
            format!(
                "cannot convert from '{}' to '{}'{how}",
                self.type_name(from),
                self.type_name(to)
            ),
        )
    }

    /// `(to) expr`
    pub fn cast(&mut self, expr: ExprId, to: TypeId, span: Span) -> ExprId {
        match self.conversion(self.ty(expr), to) {
            Conversion::Impossible => self.cannot_convert(self.ty(expr), to, span),
            _ => self.convert(expr, to),
        }
    }

    /// Converts where that is known to be possible.
    pub(super) fn convert(&mut self, expr: ExprId, to: TypeId) -> ExprId {
        let (from, span) = (self.ty(expr), self.span(expr));
        if from == TypeId::ERROR || to == TypeId::ERROR {
            return INVALID;
        }
        if self.same_type(from, to) {
            return expr;
        }
        if to
            .numeric()
            .is_some_and(|to| to.rows > 1 && to.columns == 1)
        {
            self.check_column(from, to, span);
        }
        match (self.module[expr].kind, self.module.ty(to)) {
            (ExprKind::Constant(run), _) if concrete(from) == to => {
                return self.leaf(ExprKind::Constant(run), to, span);
            }
            (
                kind @ (ExprKind::States(_)
                | ExprKind::Compile(_)
                | ExprKind::Asm(_)
                | ExprKind::Null
                | ExprKind::EffectCall { .. }),
                Type::Object(_),
            ) => {
                return self.node(kind, to, span, &[expr]);
            }
            (_, Type::Numeric(_) | Type::Array { .. } | Type::Struct(_)) => {
                if let Some(folded) = self.fold_conversion(expr, to) {
                    return folded;
                }
            }
            _ => {}
        }
        self.node(ExprKind::Convert(expr), to, span, &[expr])
    }

    /// Only a matrix can be truncated to a column.
    fn check_column(&mut self, from: TypeId, to: TypeId, span: Span) {
        if !from.numeric().is_some_and(Numeric::is_matrix)
            && self.module.components(from) > self.module.components(to)
        {
            let message = format!(
                "'{}' cannot be truncated to the column '{}'",
                self.type_name(from),
                self.type_name(to)
            );
            self.note(Severity::Error, span, Diag::InvalidConversion, message);
        }
    }

    fn fold_conversion(&mut self, expr: ExprId, to: TypeId) -> Option<ExprId> {
        let (given, span) = (self.constant_run(expr)?.range(), self.span(expr));
        let count = self.module.components(to) as usize;
        let sources: Sources = match (self.numeric(expr), to.numeric()) {
            (Some(source), _) if given.len() == 1 => {
                Sources::from_elem((given.start, source.scalar), count)
            }
            (Some(source), Some(target)) => (0..count as u8)
                .map(|index| {
                    (
                        given.start + usize::from(kept_component(source, target, index)),
                        source.scalar,
                    )
                })
                .collect(),
            _ => return self.fold_list(&[expr], to, span),
        };
        Some(self.converted_constant(to, &sources, span))
    }

    /// `float3(a, b)`
    pub fn construct(&mut self, ty: TypeId, mut arguments: Arguments, span: Span) -> ExprId {
        if ty == TypeId::ERROR || arguments.contains(&INVALID) {
            return INVALID;
        }
        let Some(target) = ty.numeric() else {
            return self.error(
                span,
                Diag::NonNumericType,
                format!(
                    "'{}' has no constructor: only numeric types do",
                    self.type_name(ty)
                ),
            );
        };
        let mut given = 0u64;
        for &argument in &arguments {
            let from = self.ty(argument);
            if from.numeric().is_none() && (self.has_objects(from) || from == TypeId::VOID) {
                return self.cannot_convert(
                    from,
                    TypeId::scalar(target.scalar),
                    self.span(argument),
                );
            }
            given += u64::from(self.module.components(from));
        }
        if given != target.components().into() {
            let message = format!(
                "'{}' has {} components, but is given {given}",
                self.type_name(ty),
                target.components()
            );
            return self.error(span, Diag::ConstructorArgumentCount, message);
        }
        self.gather(&mut arguments, ty, span)
    }

    /// The value of a list that has as many components as `ty`, or `None` if they do not convert.
    pub(super) fn list(&mut self, items: &mut [ExprId], ty: TypeId, span: Span) -> Option<ExprId> {
        let types = || items.iter().map(|&item| self.ty(item));
        if types().any(|ty| ty == TypeId::VOID) {
            return None;
        }
        if self.has_objects(ty) || types().any(|ty| self.has_objects(ty)) {
            let sources = self.component_types(&types().collect::<Vec<_>>());
            if !self.components_convert(&sources, &self.component_types(&[ty])) {
                return None;
            }
        }
        Some(self.gather(items, ty, span))
    }

    pub(super) fn total_components(&self, items: &[ExprId]) -> u64 {
        items
            .iter()
            .map(|&item| u64::from(self.module.components(self.ty(item))))
            .sum()
    }

    fn gather(&mut self, parts: &mut [ExprId], ty: TypeId, span: Span) -> ExprId {
        if let Some(folded) = self.fold_list(parts, ty, span) {
            return folded;
        }
        if let Some(target) = ty.numeric() {
            for part in parts.iter_mut() {
                let from = self.ty(*part);
                let to = match from.numeric() {
                    Some(_) => from.with_scalar(target.scalar),
                    None => {
                        let length = self.module.components(from);
                        self.module.intern(Type::Array {
                            element: TypeId::scalar(target.scalar),
                            length,
                        })
                    }
                };
                *part = self.convert(*part, to);
            }
        }
        let operands = self.operands(parts);
        self.node(ExprKind::Construct(operands), ty, span, parts)
    }
}

/// Which component of `source` a conversion to `target` puts at `index`.
pub(super) fn kept_component(source: Numeric, target: Numeric, index: u8) -> u8 {
    let corner = source.is_matrix()
        && target.is_matrix()
        && target.rows <= source.rows
        && target.columns <= source.columns;
    if corner {
        index / target.columns * source.columns + index % target.columns
    } else {
        index
    }
}

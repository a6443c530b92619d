//! Variables, and their parts: fields, swizzles, elements and texels.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, HlslVersion, Span};
use hlslc_hir::{
    Access, ExprId, ExprKind, Form, Numeric, Object, Scalar, Storage, Type, TypeId, VariableId,
    View,
};

use super::{choice, convert};
use crate::check::constants::{Component, Components};
use crate::check::types::scalar_or_vector;
use crate::check::{Builder, INVALID, Model, Number, builtin};

/// One to four components of a scalar, a vector or a matrix. A matrix counts them row by row.
#[derive(Clone, Copy)]
pub struct Swizzle {
    components: [u8; 4],
    count: u8,
}

impl Swizzle {
    /// `count` components in a row, from `first`.
    pub fn run(first: u8, count: u8) -> Self {
        Self {
            components: [0, 1, 2, 3].map(|index| first + index.min(count - 1)),
            count,
        }
    }

    pub fn one(component: u8) -> Self {
        Self::run(component, 1)
    }

    /// The first `count` of `components`.
    pub fn new(components: [u8; 4], count: u8) -> Self {
        Self { components, count }
    }

    /// Reads a swizzle such as `xy`, `_12` or `_m00_m11` on a value of the type `of`.
    #[inline]
    fn parse(text: &[u8], of: Numeric) -> Option<Self> {
        let mut swizzle = Self::new([0; 4], 0);
        if of.is_matrix() {
            // Rows and columns count from 0 after `_m`, and from 1 after `_`.
            let (prefix, first_digit): (&[u8], u8) = match text {
                [b'_', b'm', ..] => (b"_m", b'0'),
                _ => (b"_", b'1'),
            };
            for part in text.chunks(prefix.len() + 2) {
                let &[row, column] = part.strip_prefix(prefix)? else {
                    return None;
                };
                let row = row.checked_sub(first_digit).filter(|&row| row < of.rows)?;
                let column = column
                    .checked_sub(first_digit)
                    .filter(|&at| at < of.columns)?;
                swizzle.push(row * of.columns + column)?;
            }
        } else {
            // The two sets of letters do not mix.
            let letters = if text[0] >= b'w' { b"xyzw" } else { b"rgba" };
            let letters = &letters[..usize::from(of.columns)];
            for letter in text {
                swizzle.push(letters.iter().position(|known| known == letter)? as u8)?;
            }
        }
        Some(swizzle)
    }

    /// `None` if there are four already.
    #[inline]
    fn push(&mut self, component: u8) -> Option<()> {
        *self.components.get_mut(usize::from(self.count))? = component;
        self.count += 1;
        Some(())
    }
}

/// The value of a variable. A `const` scalar, vector or matrix with a known value is that value.
#[inline]
pub fn variable(builder: &mut Builder, id: VariableId, span: Span) -> ExprId {
    let variable = &builder.module[id];
    let ty = variable.ty;
    if ty == TypeId::ERROR {
        return INVALID;
    }
    if builder.initialising() == Some(Storage::Static)
        && !builder.is_dxc()
        && matches!(variable.storage, Storage::Local | Storage::Parameter)
    {
        let message = "the value of a static variable cannot depend on a local one";
        return builder.invalid(span, Diag::StaticDependsOnLocal, message);
    }
    let kind = match builder.constant_variable(id) {
        Some(value) if ty.numeric().is_some() => ExprKind::Constant(value),
        _ => ExprKind::Variable(id),
    };
    builder.leaf(kind, ty, span)
}

/// The object of the current function, if that is a method and not static.
pub fn this(builder: &mut Builder, span: Span) -> Option<ExprId> {
    let this = builder.module[builder.function()?].this?;
    Some(variable(builder, this, span))
}

/// The field of the struct `base` that has the position `field`.
pub fn field(builder: &mut Builder, base: ExprId, field: u32, span: Span) -> ExprId {
    let Type::Struct(id) = builder.module.ty(builder.ty(base)) else {
        return INVALID;
    };
    let declared = &builder.module[id].fields[field as usize];
    let ty = declared.ty;
    match builder.constant_run(base) {
        Some(whole) => {
            let part = whole.part(declared.first_component, builder.module.components(ty));
            builder.leaf(ExprKind::Constant(part), ty, span)
        }
        None => builder.node(ExprKind::Field { base, field }, ty, span, &[base]),
    }
}

/// `base.name` where that is no field: a swizzle, or `Length`.
pub fn builtin_member(builder: &mut Builder, base: ExprId, name: &str, span: Span) -> ExprId {
    let ty = builder.ty(base);
    match builder.module.ty(ty) {
        Type::Error => return INVALID,
        Type::Numeric(numeric) if ty.enumeration().is_none() => {
            if let Some(components) = Swizzle::parse(name.as_bytes(), numeric) {
                return swizzle(builder, base, components, span);
            }
        }
        Type::Object(Object::View(view))
            if name == "Length" && is_indexable(view) && !builder.options.dialect.is_dxc() =>
        {
            return builtin::view_length(builder, base, view, span);
        }
        _ if name == "Length"
            && (!builder.options.dialect.at_least(HlslVersion::V2017)
                || builder.module.patch_points(ty).is_some()) =>
        {
            if let Some((_, length)) = elements(builder, ty) {
                return builder.number(Number::Unsigned(length.into()), Scalar::Uint, span);
            }
        }
        _ => {}
    }
    let message = format!("'{}' has no part called '{name}'", builder.types().name(ty));
    builder.error(span, Diag::UnknownMember, message);
    crate::check::advice::members(builder, ty, name);
    INVALID
}

/// Some components of `base`, as a scalar or a vector.
pub fn swizzle(builder: &mut Builder, base: ExprId, swizzle: Swizzle, span: Span) -> ExprId {
    let Swizzle { components, count } = swizzle;
    let base = choice::with_type(builder, base);
    let Some(Numeric { scalar, .. }) = builder.numeric(base) else {
        return INVALID;
    };
    let ty = scalar_or_vector(scalar, count.into());
    if let Some(constant) = builder.constant_run(base) {
        let sources: Components = components[..count.into()]
            .iter()
            .map(|&index| Component::of(constant, index.into(), scalar))
            .collect();
        return builder.converted_constant(ty, &sources, span);
    }
    let kind = ExprKind::Swizzle {
        base,
        components,
        count,
    };
    builder.node(kind, ty, span, &[base])
}

/// The type and the number of what an index into `ty` chooses among, unless `ty` is a resource.
#[inline]
fn elements(builder: &Builder, ty: TypeId) -> Option<(TypeId, u32)> {
    match builder.module.ty(ty) {
        Type::Array { element, length } => Some((element, length)),
        Type::Numeric(matrix) if matrix.is_matrix() => {
            let row = TypeId::vector(matrix.scalar, matrix.columns);
            Some((row, matrix.rows.into()))
        }
        Type::Numeric(vector) if vector.form == Form::Vector => {
            Some((TypeId::scalar(vector.scalar), vector.columns.into()))
        }
        _ => builder.module.patch_points(ty),
    }
}

/// The type to which an index or a `switch` selector of the type `scalar` is converted.
pub fn index_type(builder: &Builder, scalar: Scalar) -> TypeId {
    // Direct3D 9 has no unsigned arithmetic.
    let floats_are_unsigned = builder.options.model != Model::Direct3d9;
    if scalar.is_unsigned() || (scalar.is_float() && floats_are_unsigned) {
        TypeId::UINT
    } else {
        TypeId::INT
    }
}

/// `base[index]`
pub fn index(builder: &mut Builder, base: ExprId, index: ExprId, span: Span) -> ExprId {
    if base == INVALID || index == INVALID {
        return INVALID;
    }
    let base = choice::with_type(builder, base);
    let Some((ty, length)) = elements(builder, builder.ty(base)) else {
        return match builder.module.ty(builder.ty(base)) {
            Type::Object(Object::View(view)) if is_indexable(view) => {
                view_element(builder, base, view, index, None, span)
            }
            _ => {
                let message = format!("'{}' cannot be indexed", builder.type_name_of(base));
                builder.invalid(span, Diag::NotIndexable, message)
            }
        };
    };
    let is_scoped = builder.types().is_scoped(builder.ty(index));
    let takes_vector = builder.is_dxc() && builder.numeric(base).is_some();
    let Some(given) = builder.numeric(index).filter(|ty| {
        (ty.form == Form::Scalar || (takes_vector && ty.components() == 1)) && !is_scoped
    }) else {
        let message = "an index must be a scalar";
        return builder.invalid(builder.span(index), Diag::InvalidIndex, message);
    };
    let index = convert::unchecked(builder, index, index_type(builder, given.scalar));
    match (builder.integer_value(index), builder.constant_run(base)) {
        (Some(at), Some(whole)) if (0..length.into()).contains(&at) => {
            let size = builder.module.components(ty);
            let part = whole.part(at as u32 * size, size);
            return builder.leaf(ExprKind::Constant(part), ty, span);
        }
        (Some(at), _) if builder.is_dxc() && builder.numeric(base).is_some() => {
            if let Some(message) = outside(at, length) {
                builder.error(span, Diag::IndexOutOfBounds, message);
            }
        }
        // An index that is out of range is left to lowering, which knows whether the code is dead.
        (Some(_), _) => {}
        (None, _) => {
            if let ExprKind::Variable(id) = builder.kind(root(builder, base)) {
                builder.module[id].dynamically_indexed = true;
            }
        }
    }
    builder.node(ExprKind::Index { base, index }, ty, span, &[base, index])
}

/// The message for the index `at`, if it is not one of `length`, where 0 stands for any number.
fn outside(at: i64, length: u32) -> Option<String> {
    (length > 0 && !(0..length.into()).contains(&at))
        .then(|| format!("the index {at} is outside the {length} elements"))
}

/// Refuses `element` if its index is a constant outside its array. DXC does that only for an
/// element that is used whole, so `a[2].x` compiles where `a[2]` does not.
pub fn check_whole_element(builder: &mut Builder, element: ExprId) {
    if let ExprKind::Index { base, index } = builder.kind(element)
        && let Type::Array { length, .. } = builder.module.ty(builder.ty(base))
        && let Some(message) = builder
            .integer_value(index)
            .and_then(|at| outside(at, length))
    {
        builder.defer_error(builder.span(element), Diag::IndexOutOfBounds, message);
    }
}

/// The type of `base`, if `base.name` starts `mips[level][coordinates]` or
/// `sample[index][coordinates]`.
pub fn view_with_levels(builder: &Builder, base: ExprId, name: &str) -> Option<View> {
    let Type::Object(Object::View(view)) = builder.module.ty(builder.ty(base)) else {
        return None;
    };
    let is_texture = !matches!(view.shape, Shape::Buffer | Shape::Structured);
    let member = if view.shape.is_multisampled() {
        "sample"
    } else {
        "mips"
    };
    let has_member = is_indexable(view)
        && is_texture
        && (view.access == Access::Read || view.shape.is_multisampled());
    (has_member && name == member).then_some(view)
}

/// An element of the texture or buffer `base`, whose type is `view`. `level` may be a sample.
pub fn view_element(
    builder: &mut Builder,
    base: ExprId,
    view: View,
    index: ExprId,
    level: Option<ExprId>,
    span: Span,
) -> ExprId {
    let coordinates = as_coordinates(builder, index, view.shape.coordinates());
    let level = level.map(|level| as_coordinates(builder, level, 1));
    if coordinates == INVALID || level == Some(INVALID) {
        return INVALID;
    }
    let kind = ExprKind::Element {
        view: base,
        coordinates,
        level,
    };
    let operands = [base, coordinates, level.unwrap_or(base)];
    builder.node(kind, view.element, span, &operands)
}

/// Converts `index`, which must have exactly `count` components, to `uint`s.
fn as_coordinates(builder: &mut Builder, index: ExprId, count: usize) -> ExprId {
    let wanted = scalar_or_vector(Scalar::Uint, count);
    if index == INVALID || builder.ty(index).with_scalar(Scalar::Uint) == wanted {
        return convert::unchecked(builder, index, wanted);
    }
    let message = format!("this index must have {count} components");
    builder.invalid(builder.span(index), Diag::InvalidIndex, message)
}

/// What is left of an expression without its fields, indices and swizzles.
#[inline]
pub fn root(builder: &Builder, mut expr: ExprId) -> ExprId {
    while let ExprKind::Field { base, .. }
    | ExprKind::Index { base, .. }
    | ExprKind::Swizzle { base, .. } = builder.module[expr].kind
    {
        expr = base;
    }
    expr
}

fn is_indexable(view: View) -> bool {
    let has_texels_or_elements = !matches!(
        view.shape,
        Shape::None
            | Shape::Raw
            | Shape::Cube
            | Shape::CubeArray
            | Shape::Subpass
            | Shape::SubpassMs
            | Shape::AccelerationStructure
    );
    has_texels_or_elements
        && !matches!(view.access, Access::Append | Access::Consume)
        && !view.access.is_feedback()
}

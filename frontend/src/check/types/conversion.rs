//! Which types convert to which, and the type in which two scalars meet.

use hlslc_common::Dialect;
use hlslc_common::HlslVersion;
use hlslc_common::reflection::Shape;
use hlslc_hir::{EffectObject, Numeric, Object, Scalar, Type, TypeId, View};

use super::Types;
use crate::check::declare::UNNAMED;
use crate::check::heaps;

/// How a value of one type can become another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    Implicit,
    /// Implicit, but with a warning, because components are lost.
    Truncating,
    CastOnly,
    Impossible,
}

impl Conversion {
    pub fn is_implicit(self) -> bool {
        matches!(self, Self::Implicit | Self::Truncating)
    }

    fn implicit_if(condition: bool) -> Self {
        if condition {
            Self::Implicit
        } else {
            Self::Impossible
        }
    }
}

/// Whether the components lie in one row or one column.
#[inline]
pub fn is_linear(numeric: Numeric) -> bool {
    numeric.rows == 1 || numeric.columns == 1
}

/// Which component of `source` a conversion to `target` puts at `index`.
pub fn kept_component(source: Numeric, target: Numeric, index: u8) -> u8 {
    let keeps_top_left_corner = source.is_matrix()
        && target.is_matrix()
        && target.rows <= source.rows
        && target.columns <= source.columns;
    if source.components() == 1 {
        0
    } else if keeps_top_left_corner {
        index / target.columns * source.columns + index % target.columns
    } else {
        index
    }
}

/// The scalar type to which an operator converts two operands: C's usual arithmetic conversions.
#[inline]
pub fn common_scalar(dialect: Dialect, left: Scalar, right: Scalar) -> Scalar {
    use Scalar::*;
    match (left, right) {
        _ if left == right => left,
        _ if dialect.is_dxc() => super::numbers::common_scalar(left, right),
        (Bool, LiteralInt) | (LiteralInt, Bool) => LiteralInt,
        (Bool, Half) | (Half, Bool) => Float,
        (Bool | LiteralInt, other) | (other, Bool | LiteralInt) => other,
        (LiteralFloat, other) | (other, LiteralFloat) if other.is_float() => other,
        (Double, _) | (_, Double) => Double,
        (LiteralFloat | Float | Half, _) | (_, LiteralFloat | Float | Half) => Float,
        (Min16Float, _) | (_, Min16Float) => Min16Float,
        (Min10Float, _) | (_, Min10Float) => Min10Float,
        (Uint, _) | (_, Uint) | (Int, Min16Uint) | (Min16Uint, Int) => Uint,
        (Int, _) | (_, Int) => Int,
        (Min16Uint, _) | (_, Min16Uint) => Min16Uint,
        _ => Min16Int,
    }
}

#[inline]
fn numeric_conversion(from: Numeric, to: Numeric) -> Conversion {
    let given = from.components();
    let wanted = to.components();
    let fits = if given == 1 || wanted == 1 {
        true
    } else if from.is_matrix() && to.is_matrix() {
        to.rows <= from.rows && to.columns <= from.columns
    } else {
        given == wanted || (wanted < given && is_linear(from) && is_linear(to))
    };
    if fits && wanted < given {
        Conversion::Truncating
    } else {
        Conversion::implicit_if(fits)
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

fn object_converts(dialect: Dialect, from: Object, to: Object) -> bool {
    const PLAIN_SAMPLER: Object = Object::Sampler {
        shape: Shape::None,
        comparison: false,
    };
    match (from, to) {
        (PLAIN_SAMPLER, Object::Sampler { comparison, .. }) => !comparison,
        (Object::Effect(EffectObject::StateBlock), Object::Sampler { .. }) => true,
        (Object::View(from), Object::View(to @ View { samples, .. })) if !dialect.is_dxc() => {
            View { samples, ..from } == to
        }
        (Object::Effect(from), Object::Effect(to)) => is_shader(from) && is_shader(to),
        _ => false,
    }
}

impl Types<'_> {
    #[inline]
    pub fn conversion(self, from: TypeId, to: TypeId) -> Conversion {
        match (from.numeric(), to.numeric()) {
            _ if from == to => Conversion::Implicit,
            (Some(given), Some(wanted)) if to.enumeration().is_some() || self.is_scoped(from) => {
                match numeric_conversion(given, wanted) {
                    Conversion::Impossible => Conversion::Impossible,
                    _ => Conversion::CastOnly,
                }
            }
            (Some(from), Some(to)) => numeric_conversion(from, to),
            _ => self.other_conversion(from, to),
        }
    }

    fn other_conversion(self, from: TypeId, to: TypeId) -> Conversion {
        match (self.module.ty(from), self.module.ty(to)) {
            _ if self.same(from, to) => Conversion::Implicit,
            (Type::Error, _) | (_, Type::Error) => Conversion::Implicit,
            (Type::Void, _) | (_, Type::Void) => Conversion::Impossible,
            (Type::Struct(derived), Type::Struct(base))
                if self.table.dialect.is_dxc() && self.module.derives_from(derived, base) =>
            {
                Conversion::Implicit
            }
            (Type::Null, Type::Object(_) | Type::String | Type::Interface(_)) => {
                Conversion::Implicit
            }
            (Type::Object(Object::Descriptor(heap)), to) => {
                Conversion::implicit_if(heaps::holds(heap, to))
            }
            (Type::Object(from), Type::Object(to)) => {
                Conversion::implicit_if(object_converts(self.table.dialect, from, to))
            }
            (Type::Array { element, length }, _)
                if let Some((point, points)) = self.module.patch_points(to)
                    && !self.table.dialect.is_dxc() =>
            {
                Conversion::implicit_if(length == points && self.same(element, point))
            }
            _ if let Some((point, points)) = self.module.patch_points(from)
                && !self.table.dialect.is_dxc() =>
            {
                self.patch_conversion(point, points, to)
            }
            (Type::Struct(class) | Type::Interface(class), Type::Interface(ancestor)) => {
                Conversion::implicit_if(self.module.derives_from(class, ancestor))
            }
            // A range of descriptors converts to any length.
            (Type::Array { element: given, .. }, Type::Array { element, .. })
                if self.is_descriptor(from) =>
            {
                let converts = matches!(self.module.ty(given), Type::Object(_))
                    && self.conversion(given, element) == Conversion::Implicit;
                Conversion::implicit_if(given == element || converts)
            }
            _ => self.flat_conversion(from, to),
        }
    }

    /// FXC converts a patch as it does the array of its control points.
    fn patch_conversion(self, point: TypeId, points: u32, to: TypeId) -> Conversion {
        const MOST_POINTS: u32 = 32;
        if points > MOST_POINTS {
            return Conversion::Impossible;
        }
        let sources = self.component_types(std::iter::repeat_n(point, points as usize));
        let targets = self.component_types([to]);
        if sources == targets && to.numeric().is_none() {
            Conversion::Implicit
        } else if sources.len() >= targets.len() && self.components_convert(&sources, &targets) {
            Conversion::CastOnly
        } else {
            Conversion::Impossible
        }
    }

    /// The conversion that takes both types as plain lists of components.
    fn flat_conversion(self, from: TypeId, to: TypeId) -> Conversion {
        let is_aggregate = |ty| matches!(self.module.ty(ty), Type::Array { .. } | Type::Struct(_));
        let is_grid = |ty: TypeId| ty.numeric().is_some_and(|numeric| !is_linear(numeric));
        let given = self.module.components(from);
        let wanted = self.module.components(to);
        if from.numeric().is_some() && given == 1 && !self.has_objects(to) {
            return Conversion::CastOnly;
        }
        // In FXC a matrix of several rows and columns takes part whole, or gives its first component.
        let splits_grid = !self.table.dialect.is_dxc()
            && given != wanted
            && wanted != 1
            && (is_grid(from) || is_grid(to));
        if given < wanted || splits_grid {
            return Conversion::Impossible;
        }
        let sources = self.component_types([from]);
        let targets = self.component_types([to]);
        // HLSL 2021 wants a cast to or from a struct that has a name.
        let is_struct = |ty| matches!(self.module.ty(ty), Type::Struct(_));
        let is_strict = self.table.dialect.at_least(HlslVersion::V2021)
            && (is_struct(from) || is_struct(to))
            && !self.is_unnamed(from)
            && !self.is_unnamed(to);
        if is_aggregate(from) && is_aggregate(to) && sources == targets && !is_strict {
            Conversion::Implicit
        } else if self.components_convert(&sources, &targets) {
            Conversion::CastOnly
        } else {
            Conversion::Impossible
        }
    }

    /// Whether `ty` is a struct without a name.
    pub fn is_unnamed(self, ty: TypeId) -> bool {
        matches!(self.module.ty(ty), Type::Struct(id) if self.module[id].name.ends_with(UNNAMED))
    }

    /// Whether each of `sources` converts to its counterpart. Both are [`Self::component_types`].
    pub fn components_convert(self, sources: &[TypeId], targets: &[TypeId]) -> bool {
        let converts = |from, to| match (self.module.ty(from), self.module.ty(to)) {
            _ if from == to => true,
            (Type::Numeric(_), Type::Numeric(_))
            | (Type::Null, Type::Object(_) | Type::String | Type::Interface(_)) => true,
            (Type::Object(from), Type::Object(to)) => object_converts(self.table.dialect, from, to),
            _ => false,
        };
        let mut pairs = sources.iter().zip(targets);
        pairs.all(|(&from, &to)| converts(from, to))
    }
}

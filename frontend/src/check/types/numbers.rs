//! The numeric types of DXC's dialect: which names exist, and the type in which two scalars meet.

use hlslc_common::HlslVersion;
use hlslc_common::arithmetic::Width;
use hlslc_hir::{Scalar, TypeId};

use crate::check::CheckOptions;
use crate::words::{self, Meaning};

/// What a [`Meaning::Type`] names. With 16-bit types, `half` and the `min*` types are those.
#[inline]
pub fn plain_type(options: CheckOptions, ty: TypeId) -> TypeId {
    use Scalar::*;
    if !options.has_16_bit_types() {
        return ty;
    }
    match ty.numeric().map(|numeric| numeric.scalar) {
        Some(Half | Min16Float | Min10Float) => ty.with_scalar(Float16),
        Some(Min16Int | Min12Int) => ty.with_scalar(Int16),
        Some(Min16Uint) => ty.with_scalar(Uint16),
        _ => ty,
    }
}

/// What the options lack for a [`Meaning::SizedType`] to be a type. Its name is then free for the
/// source to use.
pub fn lacking(options: CheckOptions, ty: TypeId) -> Option<&'static str> {
    let scalar = ty.numeric()?.scalar;
    let is_in_every_version =
        scalar.is_packed() || matches!(scalar, Scalar::Int64 | Scalar::Uint64);
    if !options.dialect.is_dxc() {
        Some("shader model 6")
    } else if scalar.width() == Width::W16 && !options.has_16_bit_types() {
        Some("-enable-16bit-types")
    } else if !is_in_every_version && !options.dialect.at_least(HlslVersion::V2018) {
        Some("HLSL 2018")
    } else {
        None
    }
}

/// The message for the unknown name `text`, if other options would make it a type.
#[cold]
pub fn missing_type(options: CheckOptions, text: &str) -> Option<String> {
    let Meaning::SizedType(ty) = words::classify(text).meaning else {
        return None;
    };
    Some(format!("the type '{text}' needs {}", lacking(options, ty)?))
}

/// The bits of precision by which DXC ranks a type.
pub fn rank(scalar: Scalar) -> u32 {
    match scalar {
        Scalar::Bool => 1,
        Scalar::Min10Float => 10,
        Scalar::Min12Int => 12,
        _ if scalar.is_minimum_precision() => Width::W16.bits(),
        _ => scalar.width().bits(),
    }
}

/// DXC's usual arithmetic conversions. Unlike C's, they promote no narrow integer to `int`, and an
/// unsigned operand makes the result unsigned even if it is the narrower one.
pub(super) fn common_scalar(left: Scalar, right: Scalar) -> Scalar {
    use Scalar::*;
    let is_weak = |scalar| matches!(scalar, Bool | LiteralInt);
    let unpacked = |scalar: Scalar| if scalar.is_packed() { Uint } else { scalar };
    match (left, right) {
        _ if left == right => left,
        _ if is_weak(left) && is_weak(right) => Int,
        (LiteralInt, other) | (other, LiteralInt) => unpacked(other),
        (LiteralFloat, other) | (other, LiteralFloat) if other.is_float() => other,
        (LiteralFloat, _) | (_, LiteralFloat) => Float,
        (Bool, other) | (other, Bool) => unpacked(other),
        (Double, _) | (_, Double) => Double,
        (Float | Half, _) | (_, Float | Half) => Float,
        (Float16, _) | (_, Float16) => Float16,
        (Min16Float, _) | (_, Min16Float) => Min16Float,
        (Min10Float, _) | (_, Min10Float) => Min10Float,
        _ => common_integer(left, right),
    }
}

fn common_integer(left: Scalar, right: Scalar) -> Scalar {
    let wider = std::cmp::max_by_key(left, right, |&scalar| rank(scalar));
    match (left.is_unsigned() || right.is_unsigned(), wider) {
        (false, _) => wider,
        (true, _) if wider.is_minimum_precision() => Scalar::Min16Uint,
        (true, _) => Scalar::unsigned(wider.width()),
    }
}

/// The first of `int`, `uint` and `int64_t` that holds all `values`.
pub fn narrowest_integer(values: impl Iterator<Item = i64>) -> Scalar {
    let (least, greatest) = values.fold((0, 0), |(least, greatest), value| {
        (value.min(least), value.max(greatest))
    });
    if i32::try_from(least).and(i32::try_from(greatest)).is_ok() {
        Scalar::Int
    } else if u32::try_from(least).and(u32::try_from(greatest)).is_ok() {
        Scalar::Uint
    } else {
        Scalar::Int64
    }
}

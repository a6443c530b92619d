//! The wave and quad functions of shader model 6, and its other functions of fixed types: packed
//! arithmetic and `Barrier`.

use hlslc_common::Diag;
use hlslc_hir::{Access, BarrierScopes, Intrinsic, MemoryKinds, Object, Scalar, Type, TypeId};

use super::{Call, Parameter};
use crate::check::Model;
use crate::check::types::concrete;

const MASK: TypeId = TypeId::vector(Scalar::Uint, 4);

/// The scalar types that the value of a wave function may have.
#[derive(Clone, Copy)]
enum Takes {
    Any,
    /// A `bool` becomes a float.
    Numbers,
    /// Anything else becomes an `int`.
    Integers,
    /// Nothing is converted.
    Unsigned,
}

impl Takes {
    fn choose(self, given: Scalar) -> Option<Scalar> {
        match (self, given) {
            (Self::Unsigned, Scalar::LiteralInt) => Some(Scalar::Uint),
            (Self::Unsigned, _) => given.is_unsigned().then_some(given),
            (Self::Integers, _) if given.is_float() || given == Scalar::Bool => Some(Scalar::Int),
            (Self::Numbers, Scalar::Bool) => Some(Scalar::Float),
            _ => Some(given),
        }
    }
}

/// Converts the arguments, and gives the type of the result if they fit.
pub fn bind(call: &mut Call, intrinsic: Intrinsic) -> Option<TypeId> {
    use Intrinsic::*;
    let condition = Parameter::Scalar(Scalar::Bool);
    let word = Parameter::UINT;
    let mask = Parameter::In(MASK);
    match intrinsic {
        WaveIsFirstLane | IsHelperLane => call.bind_all(&[], TypeId::BOOL),
        WaveGetLaneIndex | WaveGetLaneCount => call.bind_all(&[], TypeId::UINT),
        WaveActiveAnyTrue | WaveActiveAllTrue | QuadAny | QuadAll => {
            call.bind_all(&[condition], TypeId::BOOL)
        }
        WaveActiveBallot => call.bind_all(&[condition], MASK),
        WaveActiveCountBits | WavePrefixCountBits => call.bind_all(&[condition], TypeId::UINT),
        WaveMultiPrefixCountBits => call.bind_all(&[condition, mask], TypeId::UINT),
        WaveActiveAllEqual => Some(bind_value(call, Takes::Any, None)?.with_scalar(Scalar::Bool)),
        WaveMatch => bind_value(call, Takes::Numbers, None).and(Some(MASK)),
        WaveReadLaneFirst => bind_value(call, Takes::Any, None),
        WaveReadLaneAt => bind_value(call, Takes::Any, Some(word)),
        QuadReadLaneAt => bind_value(call, Takes::Numbers, Some(word)),
        WaveActiveSum
        | WaveActiveProduct
        | WaveActiveMin
        | WaveActiveMax
        | WavePrefixSum
        | WavePrefixProduct
        | QuadReadAcrossX
        | QuadReadAcrossY
        | QuadReadAcrossDiagonal => bind_value(call, Takes::Numbers, None),
        WaveActiveBitAnd | WaveActiveBitOr | WaveActiveBitXor => {
            bind_value(call, Takes::Unsigned, None)
        }
        WaveMultiPrefixSum | WaveMultiPrefixProduct => bind_value(call, Takes::Numbers, Some(mask)),
        WaveMultiPrefixBitAnd | WaveMultiPrefixBitOr | WaveMultiPrefixBitXor => {
            bind_value(call, Takes::Integers, Some(mask))
        }
        Dot4AddU8Packed => call.bind_all(&[word; 3], TypeId::UINT),
        Dot4AddI8Packed => {
            let sum = Parameter::Scalar(Scalar::Int);
            call.bind_all(&[word, word, sum], TypeId::INT)
        }
        Dot2Add => {
            let halves = Parameter::In(TypeId::vector(narrow(call, Scalar::Float16)?, 2));
            let sum = Parameter::Scalar(Scalar::Float);
            call.bind_all(&[halves, halves, sum], TypeId::FLOAT)
        }
        UnpackS8S16 => bind_unpack(
            call,
            narrow(call, Scalar::Int16).unwrap_or(Scalar::Min16Int),
        ),
        UnpackU8U16 => bind_unpack(
            call,
            narrow(call, Scalar::Uint16).unwrap_or(Scalar::Min16Uint),
        ),
        UnpackS8S32 => bind_unpack(call, Scalar::Int),
        UnpackU8U32 => bind_unpack(call, Scalar::Uint),
        PackS8 | PackU8 | PackClampS8 | PackClampU8 => bind_pack(call, intrinsic),
        Barrier => bind_barrier(call),
        _ => None,
    }
}

/// A value of any shape and perhaps a second argument. Gives the type of the value.
fn bind_value(call: &mut Call, takes: Takes, second: Option<Parameter>) -> Option<TypeId> {
    let given = call.numeric(0)?;
    let ty = concrete(given.id().with_scalar(takes.choose(given.scalar)?));
    match second {
        Some(second) => call.bind_all(&[Parameter::In(ty), second], ty),
        None => call.bind_all(&[Parameter::In(ty)], ty),
    }
}

/// `scalar`, which is of 16 bits, if the source has such types.
fn narrow(call: &Call, scalar: Scalar) -> Option<Scalar> {
    call.builder.options.has_16_bit_types().then_some(scalar)
}

fn bind_unpack(call: &mut Call, scalar: Scalar) -> Option<TypeId> {
    call.bind_all(&[Parameter::UINT], TypeId::vector(scalar, 4))
}

fn bind_pack(call: &mut Call, intrinsic: Intrinsic) -> Option<TypeId> {
    use Intrinsic::{PackClampS8, PackClampU8, PackS8};
    let clamps = matches!(intrinsic, PackClampS8 | PackClampU8);
    let scalar = match call.numeric(0)?.scalar {
        given @ (Scalar::Int | Scalar::Int16) => given,
        Scalar::LiteralInt => Scalar::Int,
        _ if clamps => return None,
        given @ (Scalar::Uint | Scalar::Uint16) => given,
        _ => Scalar::Int,
    };
    let result = match intrinsic {
        PackS8 | PackClampS8 => Scalar::Int8x4Packed,
        _ => Scalar::Uint8x4Packed,
    };
    let bytes = Parameter::In(TypeId::vector(scalar, 4));
    call.bind_all(&[bytes], TypeId::scalar(result))
}

/// Kinds of memory or one UAV, then the scopes.
fn bind_barrier(call: &mut Call) -> Option<TypeId> {
    let &mut [memory, _] = call.arguments else {
        return None;
    };
    let first = match call.builder.module.ty(call.builder.ty(memory)) {
        Type::Object(Object::View(view)) if view.access != Access::Read => 1,
        _ => 0,
    };
    let flags = &[Parameter::UINT; 2][first..];
    call.bind(first, flags, flags.len()).then_some(())?;

    let value_of = |position: usize| call.builder.integer_value(call.arguments[position]);
    let has_unknown_bits = |position, known: u32| {
        value_of(position).is_some_and(|value| value & !i64::from(known) != 0)
    };
    let names_records = value_of(0).is_some_and(|value| {
        let kinds = MemoryKinds::from_bits_retain(value as u32);
        kinds != MemoryKinds::ALL_MEMORY && kinds.intersects(MemoryKinds::NODE_RECORDS)
    });
    let fault = if has_unknown_bits(0, MemoryKinds::all().bits()) {
        "the first argument of 'Barrier' must combine flags such as UAV_MEMORY"
    } else if has_unknown_bits(1, BarrierScopes::all().bits()) {
        "the second argument of 'Barrier' must combine GROUP_SYNC, GROUP_SCOPE and DEVICE_SCOPE"
    } else if names_records {
        "only a node shader has records to wait for"
    } else if call.builder.options.model < Model::Six(8) {
        let message = "'Barrier' needs shader model 6.8";
        call.builder
            .defer_error(call.span, Diag::BarrierNotInProfile, message);
        return Some(TypeId::VOID);
    } else {
        return Some(TypeId::VOID);
    };
    call.builder
        .error(call.span, Diag::BarrierNotInProfile, fault);
    Some(TypeId::VOID)
}

//! The built-in functions that need a rule of their own, because their parameters differ in type or
//! the shape of the result is not theirs.

use hlslc_common::Diag;
use hlslc_common::reflection::Shape;
use hlslc_hir::{Form, Intrinsic, Numeric, Object, Scalar, Type, TypeId};

use super::generic::{Scalars, Shapes, common_shape_and_scalar, common_type, unify};
use super::{Call, Parameter, atomics};
use crate::check::expr::store;
use crate::check::types::{concrete, scalar_or_vector};

/// Converts the arguments, and gives the type of the result if they fit.
pub fn bind(call: &mut Call, intrinsic: Intrinsic) -> Option<TypeId> {
    use Intrinsic::*;
    if intrinsic.is_of_stage() {
        return super::stages::bind(call, intrinsic);
    }
    if let Some(family) = TextureFamily::of(intrinsic) {
        return bind_texture_function(call, intrinsic, family);
    }
    if let Some(interlocked) = Interlocked::of(atomics::on_integers(intrinsic).unwrap_or(intrinsic))
    {
        return bind_interlocked_function(call, intrinsic, interlocked);
    }
    if let Some(parameters) = tessellation_parameters(intrinsic) {
        return call.bind_all(&parameters, TypeId::VOID);
    }
    match (intrinsic, call.arguments.len()) {
        (
            Abort
            | AllMemoryBarrier
            | AllMemoryBarrierWithGroupSync
            | DeviceMemoryBarrier
            | DeviceMemoryBarrierWithGroupSync
            | GroupMemoryBarrier
            | GroupMemoryBarrierWithGroupSync
            | SourceMark,
            0,
        ) => Some(TypeId::VOID),
        (GetRenderTargetSampleCount, 0) if call.builder.is_dxc() => Some(TypeId::UINT),
        (GetRenderTargetSampleCount, 0) => Some(TypeId::vector(Scalar::Uint, 1)),
        (GetRenderTargetSamplePosition, 1) => {
            call.bind_all(&[Parameter::ints(1)], TypeId::vector(Scalar::Float, 2))
        }
        (CheckAccessFullyMapped, 1) => {
            let status =
                Scalars::Uint.choose(call.builder.options.dialect, call.numeric(0)?.scalar)?;
            call.bind_all(&[Parameter::Scalar(status)], TypeId::BOOL)
        }
        (Msad4, 3) => {
            let parameters = [Parameter::UINT, Parameter::uints(2), Parameter::uints(4)];
            call.bind_all(&parameters, TypeId::vector(Scalar::Uint, 4))
        }
        (Printf | Errorf, count @ 1..) => {
            let has_format = call.builder.ty(call.arguments[0]) == TypeId::STRING;
            let has_numbers = (1..count).all(|index| call.numeric(index).is_some());
            (has_format && has_numbers).then_some(TypeId::VOID)
        }
        (EvaluateAttributeAtSample | GetAttributeAtVertex, 2) => {
            bind_evaluation(call, Parameter::UINT)
        }
        (EvaluateAttributeSnapped, 2) => bind_evaluation(call, Parameter::ints(2)),
        (ProcessIsolineTessFactors, 4) => {
            let input = Parameter::floats(1);
            let output = Parameter::Out(TypeId::FLOAT);
            call.bind_all(&[input, input, output, output], TypeId::VOID)
        }
        (AddUint64, 2) => bind_add_uint64(call),
        (Transpose, 1) => bind_transpose(call),
        (Determinant, 1) => bind_determinant(call),
        (Lit, 3) => bind_lit(call),
        (Refract, 3) => bind_refract(call),
        (Frexp, 2) if call.builder.options.dialect.is_dxc() => {
            bind_float_outputs(call, Scalars::Only(Scalar::Float))
        }
        (Modf | Frexp, 2) => bind_float_outputs(call, Scalars::Float),
        (SinCos, 3) => bind_float_outputs(call, Scalars::Float).and(Some(TypeId::VOID)),
        (Select, 3) => bind_select(call),
        (AsUint, 3) => bind_double_split(call),
        _ => super::waves::bind(call, intrinsic),
    }
}

fn bind_evaluation(call: &mut Call, position: Parameter) -> Option<TypeId> {
    let ty = concrete(call.numeric(0)?.id());
    call.bind_all(&[Parameter::In(ty), position], ty)
}

fn bind_add_uint64(call: &mut Call) -> Option<TypeId> {
    let ty = unify(call, Shapes::Vector, Scalars::Only(Scalar::Uint))?;
    if !matches!(ty.columns, 2 | 4) {
        let message = "'AddUint64' takes two or four components";
        call.builder
            .defer_error(call.span, Diag::AddUint64Components, message);
    }
    Some(ty.id())
}

fn bind_transpose(call: &mut Call) -> Option<TypeId> {
    let mut matrix = unify(call, Shapes::Matrix, Scalars::Unchanged)?;
    std::mem::swap(&mut matrix.rows, &mut matrix.columns);
    Some(matrix.id())
}

/// A matrix that is not square is truncated.
fn bind_determinant(call: &mut Call) -> Option<TypeId> {
    let matrix = common_type(call.builder, call.arguments, Shapes::Matrix, Scalars::Float)?;
    let size = matrix.rows.min(matrix.columns);
    let square = Numeric {
        rows: size,
        columns: size,
        ..matrix
    };
    call.bind_all(&[Parameter::In(square.id())], TypeId::scalar(matrix.scalar))
}

fn bind_lit(call: &mut Call) -> Option<TypeId> {
    let common = common_type(call.builder, call.arguments, Shapes::Any, Scalars::Float)?;
    if common.form != Form::Scalar {
        return None;
    }
    let result = TypeId::vector(common.scalar, 4);
    call.bind_all(&[Parameter::In(common.id()); 3], result)
}

/// The ratio takes part in choosing the scalar type, but not the length.
fn bind_refract(call: &mut Call) -> Option<TypeId> {
    let common = |inputs| common_type(call.builder, inputs, Shapes::Vector, Scalars::Float);
    let scalar = common(call.arguments)?.scalar;
    let ty = common(&call.arguments[..2])?.id().with_scalar(scalar);
    let ratio = match call.builder.is_dxc() {
        true => Parameter::Scalar(scalar),
        false => Parameter::In(TypeId::scalar(scalar)),
    };
    call.bind_all(&[Parameter::In(ty), Parameter::In(ty), ratio], ty)
}

/// The condition takes part in choosing the shape, but not the scalar type.
fn bind_select(call: &mut Call) -> Option<TypeId> {
    let builder = &*call.builder;
    let first = builder.ty(call.arguments[1]);
    if let Type::Object(Object::Sampler { .. }) = builder.module.ty(first) {
        let are_alike = first == builder.ty(call.arguments[2]);
        let mut condition = Call::new(call.builder, &mut call.arguments[..1], call.span);
        let bound = condition.bind_all(&[Parameter::Scalar(Scalar::Bool)], first);
        return bound.filter(|_| are_alike);
    }
    let common = |inputs| common_shape_and_scalar(builder, inputs);
    let scalar = common(&call.arguments[1..])?.scalar;
    let ty = common(call.arguments)?.id().with_scalar(scalar);
    call.bind_all(
        &[ty.with_scalar(Scalar::Bool), ty, ty].map(Parameter::In),
        ty,
    )
}

/// One input and one or two outputs. The outputs take part in choosing the shape, and in DXC's
/// dialect the scalar type too.
fn bind_float_outputs(call: &mut Call, scalars: Scalars) -> Option<TypeId> {
    let common = |inputs| common_type(call.builder, inputs, Shapes::Any, scalars);
    let deciding = if call.builder.options.dialect.is_dxc() {
        call.arguments.len()
    } else {
        1
    };
    let scalar = common(&call.arguments[..deciding])?.scalar;
    let ty = concrete(common(call.arguments)?.id().with_scalar(scalar));
    let parameters = [Parameter::In(ty), Parameter::Out(ty), Parameter::Out(ty)];
    call.bind_all(&parameters[..call.arguments.len()], ty)
}

/// `asuint(value, low, high)`
fn bind_double_split(call: &mut Call) -> Option<TypeId> {
    let doubles = Scalars::Only(Scalar::Double);
    let ty = common_type(call.builder, call.arguments, Shapes::Any, doubles)?.id();
    let word = Parameter::Out(ty.with_scalar(Scalar::Uint));
    call.bind_all(&[Parameter::In(ty), word, word], TypeId::VOID)
}

/// For a function on the factors of a quad or a triangle: the raw edge factors and the inside
/// scale, then the rounded edge factors, and the inside ones both rounded and not.
fn tessellation_parameters(intrinsic: Intrinsic) -> Option<[Parameter; 5]> {
    use Intrinsic::*;
    let (edges, scales, insides) = match intrinsic {
        Process2DQuadTessFactorsAvg | Process2DQuadTessFactorsMax | Process2DQuadTessFactorsMin => {
            (4, 2, 2)
        }
        ProcessQuadTessFactorsAvg | ProcessQuadTessFactorsMax | ProcessQuadTessFactorsMin => {
            (4, 1, 2)
        }
        ProcessTriTessFactorsAvg | ProcessTriTessFactorsMax | ProcessTriTessFactorsMin => (3, 1, 1),
        _ => return None,
    };
    let output = |count| Parameter::Out(scalar_or_vector(Scalar::Float, count));
    Some([
        Parameter::floats(edges),
        Parameter::floats(scales),
        output(edges),
        output(insides),
        output(insides),
    ])
}

/// Direct3D 9's texture functions for one shape, such as `tex2D` and `tex2Dlod`.
#[derive(Clone, Copy)]
struct TextureFamily {
    shape: Shape,
    plain: Intrinsic,
    with_gradients: Intrinsic,
}

impl TextureFamily {
    fn of(intrinsic: Intrinsic) -> Option<Self> {
        use Intrinsic::*;
        let (shape, plain, with_gradients) = match intrinsic {
            Tex1D | Tex1DBias | Tex1DGrad | Tex1DLod | Tex1DProj => {
                (Shape::Texture1D, Tex1D, Tex1DGrad)
            }
            Tex2D | Tex2DBias | Tex2DGrad | Tex2DLod | Tex2DProj => {
                (Shape::Texture2D, Tex2D, Tex2DGrad)
            }
            Tex3D | Tex3DBias | Tex3DGrad | Tex3DLod | Tex3DProj => {
                (Shape::Texture3D, Tex3D, Tex3DGrad)
            }
            TexCube | TexCubeBias | TexCubeGrad | TexCubeLod | TexCubeProj => {
                (Shape::Cube, TexCube, TexCubeGrad)
            }
            _ => return None,
        };
        Some(Self {
            shape,
            plain,
            with_gradients,
        })
    }
}

/// `tex2D` with four arguments is `tex2Dgrad`, and so for the other shapes.
pub fn with_gradients(intrinsic: Intrinsic, arguments: usize) -> Intrinsic {
    match TextureFamily::of(intrinsic) {
        Some(family) if intrinsic == family.plain && arguments == 4 => family.with_gradients,
        _ => intrinsic,
    }
}

fn bind_texture_function(
    call: &mut Call,
    intrinsic: Intrinsic,
    family: TextureFamily,
) -> Option<TypeId> {
    let sampler = Parameter::Sampler(family.shape);
    let coordinates = Parameter::floats(family.shape.dimensions());
    let parameters: &[Parameter] = if intrinsic == family.plain {
        &[sampler, coordinates]
    } else if intrinsic == family.with_gradients {
        &[sampler, coordinates, coordinates, coordinates]
    } else {
        // The last coordinate is the bias, the level or the divisor.
        &[sampler, Parameter::floats(4)]
    };
    let result = call.bind_all(parameters, TypeId::vector(Scalar::Float, 4))?;
    if !call.builder.options.has_direct3d9_features() {
        let name = intrinsic.name();
        let message = format!("'{name}' is of Direct3D 9, and needs /Gec at this profile");
        call.builder
            .defer_error(call.span, Diag::LegacyFeature, message);
    }
    Some(result)
}

/// Whether an `Interlocked` call has an output for the word's old value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OldValue {
    Absent,
    Optional,
    Required,
}

/// What an `Interlocked` function or method takes after its target or address.
#[derive(Clone, Copy)]
pub struct Interlocked {
    pub intrinsic: Intrinsic,
    operands: usize,
    old_value: OldValue,
}

impl Interlocked {
    pub fn of(intrinsic: Intrinsic) -> Option<Self> {
        use Intrinsic::*;
        let (operands, old_value) = match intrinsic {
            InterlockedAdd | InterlockedAnd | InterlockedMax | InterlockedMin | InterlockedOr
            | InterlockedXor => (1, OldValue::Optional),
            InterlockedExchange => (1, OldValue::Required),
            InterlockedCompareExchange => (2, OldValue::Required),
            InterlockedCompareStore => (2, OldValue::Absent),
            _ => return None,
        };
        Some(Self {
            intrinsic,
            operands,
            old_value,
        })
    }

    /// Whether the result depends on the operands being signed.
    pub fn has_sign(self) -> bool {
        matches!(
            self.intrinsic,
            Intrinsic::InterlockedMax | Intrinsic::InterlockedMin
        )
    }

    /// Converts the arguments after the first by FXC's rules, if they fit.
    pub fn bind_operands(self, call: &mut Call) -> Option<()> {
        use Intrinsic::{AsUint, InterlockedExchange, InterlockedMax, InterlockedMin};
        // A float that is exchanged for an integer keeps its bits.
        if self.intrinsic == InterlockedExchange
            && call.arguments.len() == 3
            && call.numeric(1)?.scalar.is_float()
            && !call.numeric(2)?.scalar.is_float()
        {
            let value = call.arguments[1];
            let span = call.builder.span(value);
            call.arguments[1] = super::intrinsic(call.builder, AsUint, &mut [value], span);
        }
        // The operand gives the type, and the target has no say.
        let given = call.numeric(1)?.scalar;
        let scalar = match self.intrinsic {
            InterlockedExchange if given.is_float() => Scalar::Float,
            InterlockedMax | InterlockedMin if given.is_float() => Scalar::Int,
            _ if given.is_unsigned() || given.is_float() => Scalar::Uint,
            _ => Scalar::Int,
        };
        self.bind_as(call, scalar)
    }

    /// Converts the arguments after the first to `scalar`, if they fit.
    pub fn bind_as(self, call: &mut Call, scalar: Scalar) -> Option<()> {
        let mut parameters = [Parameter::Scalar(scalar); 3];
        parameters[self.operands] = Parameter::Out(TypeId::scalar(scalar));
        let (required, allowed) = match self.old_value {
            OldValue::Absent => (self.operands, self.operands),
            OldValue::Optional => (self.operands, self.operands + 1),
            OldValue::Required => (self.operands + 1, self.operands + 1),
        };
        call.bind(1, &parameters[..allowed], required).then_some(())
    }
}

fn bind_interlocked_function(
    call: &mut Call,
    intrinsic: Intrinsic,
    interlocked: Interlocked,
) -> Option<TypeId> {
    if call.numeric(0)?.form != Form::Scalar {
        return None;
    }
    if call.builder.options.dialect.is_dxc() {
        atomics::bind_function(call, intrinsic, interlocked)?;
    } else {
        interlocked.bind_operands(call)?;
    }
    call.arguments[0] = match store::interlocked_target(call.builder, call.arguments[0]) {
        Some(target) => target,
        None => {
            let message = "only groupshared memory or an element of a UAV can be interlocked";
            call.builder
                .invalid(call.span, Diag::InvalidInterlockedTarget, message)
        }
    };
    Some(TypeId::VOID)
}

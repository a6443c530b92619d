//! Reads through a sampler: the methods of textures, and Direct3D 9's `tex` functions.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Width;
use hlslc_common::reflection::Shape;
use hlslc_hir::{Intrinsic, Method, Scalar};
use hlslc_vsir::{self as vsir, TextureOp, TextureOperands, Value};
use smallvec::smallvec;

use super::{Outcome, Receiver};
use crate::emit::Emitter;
use crate::place::{Place, Root};
use crate::storage::texels;
use crate::types::{lane_type, padded, word_type};
use crate::uniforms::Uniforms;
use crate::{Lanes, Result};

/// The sampler that a call's `inputs` start with.
fn sampler(code: &Emitter<'_>, inputs: &[Lanes]) -> Result<Value> {
    let handle = inputs[0][0];
    if code.is_undefined(handle) && !code.cx.rules.allows_undefined_values() {
        let message = "this sampler has not been given a value";
        return code.fail(Diag::UnsetSampler, message);
    }
    Ok(handle)
}

fn texture_op(method: Method) -> TextureOp {
    match method {
        Method::SampleBias => TextureOp::SampleBias,
        Method::SampleLevel => TextureOp::SampleLevel,
        Method::SampleGrad => TextureOp::SampleGrad,
        Method::SampleCmp => TextureOp::SampleCompare,
        Method::SampleCmpLevelZero => TextureOp::SampleCompareLevelZero,
        Method::SampleCmpLevel => TextureOp::SampleCompareLevel,
        Method::SampleCmpBias => TextureOp::SampleCompareBias,
        Method::SampleCmpGrad => TextureOp::SampleCompareGrad,
        Method::GatherRaw => TextureOp::GatherRaw,
        Method::Gather { channel } | Method::GatherCmp { channel } => match channel {
            None | Some(0) => TextureOp::GatherRed,
            Some(1) => TextureOp::GatherGreen,
            Some(2) => TextureOp::GatherBlue,
            Some(_) => TextureOp::GatherAlpha,
        },
        Method::CalculateLevelOfDetail => TextureOp::LodClamped,
        Method::CalculateLevelOfDetailUnclamped => TextureOp::LodUnclamped,
        _ => TextureOp::Sample,
    }
}

/// The arguments of a method that have not been taken yet. The last ones may be left out.
struct Remaining<'i>(std::slice::Iter<'i, Lanes>);

impl Remaining<'_> {
    fn vector(&mut self) -> [Value; 3] {
        padded(self.0.next().map_or(&[], |lanes| lanes))
    }

    fn scalar(&mut self) -> Value {
        self.vector()[0]
    }
}

impl Receiver {
    /// Calls a method whose `inputs` start with a sampler and coordinates.
    pub(super) fn sample(
        self,
        code: &mut Emitter<'_>,
        method: Method,
        inputs: &[Lanes],
    ) -> Result<Outcome> {
        let mut operands = TextureOperands {
            resource: self.handle,
            sampler: sampler(code, inputs)?,
            coordinates: padded(&inputs[1]),
            ..TextureOperands::default()
        };
        let mut remaining = Remaining(inputs[2..].iter());
        let op = texture_op(method);
        let compares = op != op.without_comparison()
            || matches!(
                method,
                Method::SampleCmpLevelZero | Method::GatherCmp { .. }
            );
        if compares {
            operands.compare = remaining.scalar();
        }
        match op.without_comparison() {
            TextureOp::SampleBias | TextureOp::SampleLevel => operands.level = remaining.scalar(),
            TextureOp::SampleGrad => {
                operands.ddx = remaining.vector();
                operands.ddy = remaining.vector();
            }
            _ => {}
        }
        if !matches!(self.view.shape, Shape::Cube | Shape::CubeArray) {
            operands.offset = remaining.vector();
        }
        let scalar = code.cx.types.texel_scalar(self.view.element);
        if scalar.width() == Width::W64 && op != TextureOp::GatherRaw {
            let message = "a texture of 64-bit numbers can only be loaded, or gathered raw";
            return code.fail(Diag::DoublesNotAllowed, message);
        }
        if op == TextureOp::GatherRaw {
            let texels = code.texture(op, lane_type(scalar), &operands);
            return Ok(Outcome {
                lanes: texels[..].into(),
                access: texels[0],
            });
        }
        if op.gathered().is_some() {
            return Ok(gather(code, op, scalar, operands, remaining));
        }
        operands.clamp = remaining.scalar();
        let gives_one_float = op.lanes() == 1;
        let ty = if gives_one_float {
            vsir::Type::Float
        } else {
            word_type(scalar)
        };
        let channels = code.with_precision(scalar, |code| code.texture(op, ty, &operands));
        let access = channels[0];
        if gives_one_float {
            let lanes = smallvec![access];
            return Ok(Outcome { lanes, access });
        }
        let mut lanes = Lanes::new();
        let whole_texel = Place::new(Root::Values(0), self.view.element);
        texels::unpack(code, &whole_texel, channels, &mut lanes)?;
        Ok(Outcome { lanes, access })
    }
}

fn gather(
    code: &mut Emitter<'_>,
    op: TextureOp,
    scalar: Scalar,
    mut operands: TextureOperands,
    mut offsets: Remaining<'_>,
) -> Outcome {
    let corners = code.with_precision(scalar, |code| {
        let mut corners = code.texture(op, word_type(scalar), &operands);
        // With four offsets, each corner comes from a gather of its own.
        for (corner, value) in corners.iter_mut().enumerate().skip(1) {
            operands.offset = offsets.vector();
            if operands.offset[0].is_some() {
                *value = code.texture(op, word_type(scalar), &operands)[corner];
            }
        }
        corners
    });
    let decode = |&word| code.decode_words(&[word], scalar);
    Outcome {
        lanes: corners.iter().map(decode).collect(),
        access: corners[0],
    }
}

/// `tex2D` or one of its kin.
#[derive(Clone, Copy)]
pub(crate) struct TexFunction {
    shape: Shape,
    op: TextureOp,
}

impl TexFunction {
    pub fn of(intrinsic: Intrinsic) -> Option<Self> {
        use Intrinsic::*;
        let shape = match intrinsic {
            Tex1D | Tex1DBias | Tex1DGrad | Tex1DLod | Tex1DProj => Shape::Texture1D,
            Tex2D | Tex2DBias | Tex2DGrad | Tex2DLod | Tex2DProj => Shape::Texture2D,
            Tex3D | Tex3DBias | Tex3DGrad | Tex3DLod | Tex3DProj => Shape::Texture3D,
            TexCube | TexCubeBias | TexCubeGrad | TexCubeLod | TexCubeProj => Shape::Cube,
            _ => return None,
        };
        let op = match intrinsic {
            Tex1DBias | Tex2DBias | Tex3DBias | TexCubeBias => TextureOp::SampleBias,
            Tex1DGrad | Tex2DGrad | Tex3DGrad | TexCubeGrad => TextureOp::SampleGrad,
            Tex1DLod | Tex2DLod | Tex3DLod | TexCubeLod => TextureOp::SampleLevel,
            Tex1DProj | Tex2DProj | Tex3DProj | TexCubeProj => TextureOp::SampleProjected,
            _ => TextureOp::Sample,
        };
        Some(Self { shape, op })
    }

    /// `inputs` are the sampler, the coordinates, and any gradients.
    pub fn call(
        self,
        code: &mut Emitter<'_>,
        uniforms: &mut Uniforms<'_>,
        inputs: &[Lanes],
    ) -> Result<Lanes> {
        let Self { shape, op } = self;
        let mut operands = TextureOperands {
            resource: code.handle(uniforms.placeholder_texture(shape)),
            sampler: sampler(code, inputs)?,
            coordinates: padded(&inputs[1][..shape.dimensions()]),
            ..TextureOperands::default()
        };
        match op {
            TextureOp::Sample => {}
            TextureOp::SampleGrad => {
                operands.ddx = padded(&inputs[2]);
                operands.ddy = padded(&inputs[3]);
            }
            // The bias, the level or the divisor is in `w`.
            _ => operands.level = inputs[1][3],
        }
        Ok(code.texture(op, vsir::Type::Float, &operands)[..].into())
    }
}

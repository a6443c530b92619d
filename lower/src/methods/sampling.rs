//! Reads through a sampler: the methods of textures, and Direct3D 9's `tex` functions.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_hir::{Intrinsic, Method, Scalar, View};
use hlslc_vsir::{self as vsir, TextureOp, TextureOperands, Value};
use smallvec::smallvec;

use super::Outcome;
use crate::buffers::stored_type;
use crate::lanes::padded;
use crate::place::{Place, Root};
use crate::{Lanes, Lowerer, Result};

const GATHERS: [TextureOp; 4] = [
    TextureOp::GatherRed,
    TextureOp::GatherGreen,
    TextureOp::GatherBlue,
    TextureOp::GatherAlpha,
];

fn legacy_function(intrinsic: Intrinsic) -> Option<(Shape, TextureOp)> {
    use Intrinsic::*;
    use TextureOp::*;
    const FUNCTIONS: [(Shape, [Intrinsic; 5]); 4] = [
        (
            Shape::Texture1D,
            [Tex1D, Tex1DBias, Tex1DGrad, Tex1DLod, Tex1DProj],
        ),
        (
            Shape::Texture2D,
            [Tex2D, Tex2DBias, Tex2DGrad, Tex2DLod, Tex2DProj],
        ),
        (
            Shape::Texture3D,
            [Tex3D, Tex3DBias, Tex3DGrad, Tex3DLod, Tex3DProj],
        ),
        (
            Shape::Cube,
            [TexCube, TexCubeBias, TexCubeGrad, TexCubeLod, TexCubeProj],
        ),
    ];
    FUNCTIONS.iter().find_map(|(shape, forms)| {
        let form = forms.iter().position(|&form| form == intrinsic)?;
        Some((
            *shape,
            [Sample, SampleBias, SampleGrad, SampleLevel, SampleProjected][form],
        ))
    })
}

impl Lowerer<'_> {
    /// The sampler among a call's inputs.
    fn sampler(&mut self, inputs: &[Lanes]) -> Result<Value> {
        match self.b.function().op(inputs[0][0]) {
            vsir::Op::Undef => self.fail(
                Diag::UnsetSampler,
                "this sampler has not been given a value",
            ),
            _ => Ok(inputs[0][0]),
        }
    }

    /// `inputs` start with the sampler and the coordinates.
    pub(super) fn sample_method(
        &mut self,
        method: Method,
        view: View,
        resource: Value,
        inputs: &[Lanes],
    ) -> Result<Outcome> {
        let mut access = TextureOperands {
            resource,
            sampler: self.sampler(inputs)?,
            coordinates: padded(&inputs[1]),
            ..TextureOperands::default()
        };
        let mut rest = inputs[2..].iter();
        let mut next = || -> [Value; 3] { padded(rest.next().map_or(&[], |lanes| lanes)) };
        let op = match method {
            Method::SampleBias => TextureOp::SampleBias,
            Method::SampleLevel => TextureOp::SampleLevel,
            Method::SampleGrad => TextureOp::SampleGrad,
            Method::SampleCmp => TextureOp::SampleCompare,
            Method::SampleCmpLevelZero => TextureOp::SampleCompareLevelZero,
            Method::Gather { channel } | Method::GatherCmp { channel } => {
                GATHERS[usize::from(channel.unwrap_or(0))]
            }
            Method::CalculateLevelOfDetail => TextureOp::LodClamped,
            Method::CalculateLevelOfDetailUnclamped => TextureOp::LodUnclamped,
            _ => TextureOp::Sample,
        };
        match method {
            Method::SampleBias | Method::SampleLevel => access.level = next()[0],
            Method::SampleGrad => (access.ddx, access.ddy) = (next(), next()),
            Method::SampleCmp | Method::SampleCmpLevelZero | Method::GatherCmp { .. } => {
                access.compare = next()[0]
            }
            _ => {}
        }
        if !matches!(view.shape, Shape::Cube | Shape::CubeArray) {
            access.offset = next();
        }
        let scalar = self.texel_scalar(view.element);
        if scalar == Scalar::Double {
            return self.fail(
                Diag::DoublesNotAllowed,
                "a texture of doubles can only be loaded",
            );
        }
        let read = |this: &mut Self, ty, access: &TextureOperands| {
            this.computing_in(scalar, |this| this.b.texture(op, ty, access))
        };
        if op.gathered().is_some() {
            let mut texels = read(self, stored_type(scalar), &access);
            // With four offsets, each corner comes from a gather of its own.
            for (corner, offset) in (1..4)
                .map(|corner| (corner, next()))
                .filter(|(_, offset)| offset[0].is_some())
            {
                texels[corner] = read(
                    self,
                    stored_type(scalar),
                    &TextureOperands { offset, ..access },
                )[corner];
            }
            let lanes = texels.iter().map(|&bits| self.typed(bits, scalar));
            return Ok((lanes.collect(), texels[0]));
        }
        access.clamp = next()[0];
        if access.compare.is_some() || matches!(op, TextureOp::LodClamped | TextureOp::LodUnclamped)
        {
            let value = read(self, vsir::Type::Float, &access)[0];
            return Ok((smallvec![value], value));
        }
        let (texel, mut lanes) = (read(self, stored_type(scalar), &access), Lanes::new());
        self.unpack_texel(
            &Place::new(Root::Values(0), view.element),
            texel,
            &mut lanes,
        )?;
        Ok((lanes, texel[0]))
    }

    /// Lowers `intrinsic` if it is a `tex` function.
    pub(crate) fn legacy_sample(
        &mut self,
        intrinsic: Intrinsic,
        inputs: &[Lanes],
    ) -> Result<Option<[Value; 4]>> {
        let Some((shape, mut op)) = legacy_function(intrinsic) else {
            return Ok(None);
        };
        let (resource, sampler) = (self.legacy_texture(shape), self.sampler(inputs)?);
        let mut coordinates = Lanes::from_slice(&inputs[1][..shape.dimensions()]);
        let mut access = TextureOperands {
            resource,
            sampler,
            ..TextureOperands::default()
        };
        match op {
            TextureOp::Sample => {}
            TextureOp::SampleGrad => {
                [access.ddx, access.ddy] = [2, 3].map(|at| padded(&inputs[at]));
            }
            TextureOp::SampleProjected if !self.profile.is_d3d9() => {
                coordinates
                    .iter_mut()
                    .for_each(|lane| *lane = self.b.alu(Alu::FDiv, &[*lane, inputs[1][3]]));
                op = TextureOp::Sample;
            }
            _ => access.level = inputs[1][3],
        }
        // Shader model 4 sees Direct3D 9's one-dimensional texture as a row of a two-dimensional one.
        if shape == Shape::Texture1D && !self.profile.is_d3d9() {
            coordinates.push(self.b.float(0.5));
            if op == TextureOp::SampleGrad {
                (access.ddx[1], access.ddy[1]) = (self.b.float(0.0), self.b.float(0.0));
            }
        }
        access.coordinates = padded(&coordinates);
        Ok(Some(self.b.texture(op, vsir::Type::Float, &access)))
    }
}

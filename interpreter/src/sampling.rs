//! The texture instructions, and what the pixels of a quad compute together.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{ResourceFlags, Shape};

use super::environment::TexelAddress;
use super::machine::{Machine, Operands};
use super::memory::texel_address;
use super::texture::Filter;
use hlslc_vsir::{Derivative, Inst, Op, TextureOp, TextureOperands, Type, Value};

/// Direct3D's standard pattern for four samples, from the pixel's centre.
pub(super) fn sample_position(sample: u32) -> [f32; 2] {
    let sixteenths = [[-2.0, -6.0], [6.0, -2.0], [-6.0, 2.0], [2.0, 6.0]];
    sixteenths
        .get(sample as usize)
        .map_or([0.0; 2], |position| position.map(|along: f32| along / 16.0))
}

/// The coordinates of a sample, after any projection.
fn coordinates(op: TextureOp, args: &[u32]) -> [f32; 4] {
    let divisor = if op == TextureOp::SampleProjected {
        f32::from_bits(args[TextureOperands::LEVEL])
    } else {
        1.0
    };
    std::array::from_fn(|axis| f32::from_bits(args[TextureOperands::COORDINATES + axis]) / divisor)
}

impl Machine<'_> {
    /// Runs an instruction that looks across the quad, for `pixel`. A pixel that is elsewhere has no operands.
    pub fn across_quad(
        &mut self,
        inst: &Inst,
        values: &[Value],
        quad: &[Option<Operands>],
        pixel: usize,
    ) -> [u32; 4] {
        let garbage = [self.garbage(Type::Float); 4];
        let at = |pixel: usize| quad.get(pixel).and_then(Option::as_deref);
        match (inst.op, at(pixel), at(0), at(1), at(2)) {
            (Op::Derivative(derivative), ..) => {
                let (from, to) = match derivative {
                    Derivative::X | Derivative::CoarseX => (0, 1),
                    Derivative::Y | Derivative::CoarseY => (0, 2),
                    Derivative::FineX => (pixel & 2, pixel | 1),
                    Derivative::FineY => (pixel & 1, pixel | 2),
                };
                let (Some(from), Some(to)) = (at(from), at(to)) else {
                    return garbage;
                };
                let change = |lane: usize| {
                    Some(Alu::FAdd.evaluate(&[*to.get(lane)?, Alu::FNeg.evaluate(&from[lane..])]))
                };
                std::array::from_fn(|lane| change(lane).unwrap_or(0))
            }
            (Op::Texture(op), Some(own), Some(corner), Some(right), Some(below)) => {
                let origin = coordinates(op, corner);
                let gradients = [right, below]
                    .map(|to| std::array::from_fn(|axis| coordinates(op, to)[axis] - origin[axis]));
                self.texture(op, values, own, gradients)
            }
            _ => garbage,
        }
    }

    pub fn texture(
        &mut self,
        op: TextureOp,
        values: &[Value],
        args: &[u32],
        gradients: [[f32; 3]; 2],
    ) -> [u32; 4] {
        let Some(view) = self.view(args[usize::from(values[0].is_none())]) else {
            return [self.garbage(Type::Float); 4];
        };
        let environment = self.environment;
        let shape = match view.resource.shape {
            Shape::None if values[TextureOperands::COORDINATES + 2].is_some() => Shape::Texture3D,
            Shape::None => Shape::Texture2D,
            shape => shape,
        };
        // Until a pass finds the texture behind a Direct3D 9 sampler, a nameless one stands in for it.
        let is_stand_in =
            view.resource.flags.contains(ResourceFlags::COMBINED) && view.resource.name.is_empty();
        let view = self.view(args[1]).filter(|_| is_stand_in).unwrap_or(view);
        let float = |position: usize| f32::from_bits(args[position]);
        let offset: [i32; 3] =
            std::array::from_fn(|axis| args[TextureOperands::OFFSET + axis] as i32);
        if matches!(op, TextureOp::Fetch | TextureOp::FetchSample) {
            let mut address = texel_address(
                shape,
                &args[TextureOperands::COORDINATES..],
                args[TextureOperands::LEVEL],
            );
            for (along, offset) in address
                .position
                .iter_mut()
                .zip(offset)
                .take(shape.dimensions())
            {
                *along = along.wrapping_add_signed(offset);
            }
            return environment.texel(view, address);
        }

        let fetch = |address: TexelAddress| {
            let texel = environment.texel(view, address);
            let passes = |bits: u32| {
                f32::from(float(TextureOperands::COMPARE) <= f32::from_bits(bits)).to_bits()
            };
            if values[TextureOperands::COMPARE].is_some() {
                texel.map(passes)
            } else {
                texel
            }
        };
        let mut extent = environment.extent(view);
        if matches!(shape, Shape::Cube | Shape::CubeArray) {
            // A sampler's view does not know that the texture is square.
            extent.size[1] = extent.size[0];
        }
        let filter = Filter {
            shape,
            extent,
            offset,
            fetch,
        };
        let mut position = coordinates(op, args);
        let shift = self
            .view(args[1])
            .map_or(0.0, |sampler| environment.sampler_shift(sampler));
        let gradients = match op {
            TextureOp::SampleGrad => [TextureOperands::DDX, TextureOperands::DDY]
                .map(|first| std::array::from_fn(|axis| float(first + axis))),
            _ => gradients,
        };
        let computed = filter.level_of_detail(&position, gradients);
        let scale = if filter.is_cube() {
            position[..3]
                .iter()
                .fold(0.0, |most, along| along.abs().max(most))
        } else {
            1.0
        };
        position[..shape.dimensions()]
            .iter_mut()
            .for_each(|along| *along += shift * scale);
        if let Some(component) = op.gathered() {
            return filter.gather(&position, component);
        }
        let level = match op {
            TextureOp::LodUnclamped => return [computed.to_bits(); 4],
            TextureOp::LodClamped => return [filter.clamp_level(computed).to_bits(); 4],
            TextureOp::SampleLevel => float(TextureOperands::LEVEL),
            TextureOp::SampleCompareLevelZero => 0.0,
            TextureOp::SampleBias => computed + float(TextureOperands::LEVEL),
            _ => computed,
        };
        let lanes = filter
            .sample(&position, level.max(float(TextureOperands::CLAMP)))
            .map(f32::to_bits);
        if values[TextureOperands::COMPARE].is_some() {
            [lanes[0]; 4]
        } else {
            lanes
        }
    }
}

//! The texture instructions, and what the pixels of a quad compute together.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_vsir::{Derivative, Inst, Op, TextureOp, TextureOperands, Type, Value};

use super::environment::{TexelAddress, View};
use super::execute::Operands;
use super::machine::Machine;
use super::memory::texel_address;
use super::texture::Filter;

/// How the coordinates change from one pixel to the next, along x and along y.
type Gradients = [[f32; 3]; 2];

pub(super) const NO_GRADIENTS: Gradients = [[0.0; 3]; 2];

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

/// The texel offset of a sample or a fetch. Only its low six bits count.
fn offset(args: &[u32]) -> [i32; 3] {
    const UNUSED_BITS: u32 = u32::BITS - 6;
    let wrapped = |bits: u32| (bits << UNUSED_BITS).cast_signed() >> UNUSED_BITS;
    std::array::from_fn(|axis| wrapped(args[TextureOperands::OFFSET + axis]))
}

/// The pixels of a quad, in reading order, whose difference is the derivative at `pixel`.
fn neighbours(derivative: Derivative, pixel: usize) -> [usize; 2] {
    match derivative {
        Derivative::X | Derivative::CoarseX => [0, 1],
        Derivative::Y | Derivative::CoarseY => [0, 2],
        Derivative::FineX => [pixel & 2, pixel | 1],
        Derivative::FineY => [pixel & 1, pixel | 2],
    }
}

impl<'a> Machine<'a> {
    /// Runs an instruction that looks across the quad, for `pixel`. A pixel that has taken another
    /// path has no operands, and what needs them is garbage.
    pub fn across_quad(
        &mut self,
        inst: &Inst,
        values: &[Value],
        quad: &[Option<Operands>],
        pixel: usize,
    ) -> [u32; 4] {
        let operands_at = |pixel: usize| quad.get(pixel).and_then(Option::as_deref);
        if let Op::Derivative(derivative) = inst.op
            && let [Some(from), Some(to)] = neighbours(derivative, pixel).map(operands_at)
        {
            let mut changes = [0; 4];
            for (change, (&from, &to)) in changes.iter_mut().zip(from.iter().zip(to)) {
                *change = Alu::FAdd.evaluate(&[to, Alu::FNeg.evaluate(&[from])]);
            }
            return changes;
        }
        if let Op::Texture(op) = inst.op
            && let [Some(own), Some(corner), Some(right), Some(below)] =
                [pixel, 0, 1, 2].map(operands_at)
        {
            let origin = coordinates(op, corner);
            let gradient =
                |to| std::array::from_fn(|axis| coordinates(op, to)[axis] - origin[axis]);
            return self.texture(op, values, own, [gradient(right), gradient(below)]);
        }
        [self.garbage(Type::Float); 4]
    }

    /// Runs a texture instruction. `args` are the words of the operands `values`, and `gradients`
    /// those that the quad gives.
    pub fn texture(
        &self,
        op: TextureOp,
        values: &[Value],
        args: &[u32],
        gradients: Gradients,
    ) -> [u32; 4] {
        let Some((view, mut shape)) = self.texture_of(values, args) else {
            return [self.garbage(Type::Float); 4];
        };
        if op.is_fetch() {
            return self.fetch(view, shape, args);
        }
        // Direct3D 9 has no textures of one dimension: `tex1D` reads a flat one along its diagonal.
        let profile = self.program.profile;
        let is_direct3d9 = profile.is_d3d9() && !profile.is_level9();
        let is_diagonal = self.settings.traces_resources
            && is_direct3d9
            && (shape == Shape::Texture1D || values[TextureOperands::COORDINATES + 1].is_none());
        // Shader model 4 reads the middle of a single row instead.
        let is_row = shape == Shape::Texture1D
            && !is_direct3d9
            && values[0].is_some()
            && self
                .view(args[0])
                .is_some_and(|named| named.resource.is_placeholder());
        if is_diagonal || is_row {
            shape = Shape::Texture2D;
        }
        let float = |position: usize| f32::from_bits(args[position]);
        let compares = values[TextureOperands::COMPARE].is_some();
        let passes = |bits| f32::from(float(TextureOperands::COMPARE) <= f32::from_bits(bits));
        let fetch = |address: TexelAddress| {
            let texel = self.environment.texel(view, address);
            if compares {
                texel.map(|bits| passes(bits).to_bits())
            } else {
                texel
            }
        };
        let mut filter = Filter {
            shape,
            extent: self.environment.extent(view),
            offset: offset(args),
            fetch,
        };
        if filter.is_cube() {
            // A sampler's view does not know that the texture is square.
            filter.extent.size[1] = filter.extent.size[0];
        }

        let op = op.without_comparison();
        let mut gradients = match op {
            TextureOp::SampleGrad => [TextureOperands::DDX, TextureOperands::DDY]
                .map(|first| std::array::from_fn(|axis| float(first + axis))),
            _ => gradients,
        };
        let mut position = coordinates(op, args);
        if is_diagonal {
            position[1] = position[0];
            gradients = gradients.map(|[x, _, z]| [x, x, z]);
        } else if is_row {
            position[1] = 0.5;
            gradients = gradients.map(|[x, _, z]| [x, 0.0, z]);
        }
        let computed = filter.level_of_detail(&position, gradients);
        let position = self.shifted_by_sampler(position, shape, args[1]);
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
        let level = level.max(float(TextureOperands::CLAMP));
        let lanes = filter.sample(&position, level).map(f32::to_bits);
        if compares { [lanes[0]; 4] } else { lanes }
    }

    /// The view whose texels an instruction reads, and the shape that it reads them in.
    fn texture_of(&self, values: &[Value], args: &[u32]) -> Option<(View<'a>, Shape)> {
        // Direct3D 9 names only a sampler, with no texture or with a placeholder for one.
        let sampler = self.view(args[1]);
        let named = if values[0].is_some() {
            self.view(args[0])?
        } else {
            sampler?
        };
        let shape = match named.resource.shape {
            Shape::None if values[TextureOperands::COORDINATES + 2].is_some() => Shape::Texture3D,
            Shape::None => Shape::Texture2D,
            shape => shape,
        };
        match sampler {
            Some(sampler) if named.resource.is_placeholder() => Some((sampler, shape)),
            _ => Some((named, shape)),
        }
    }

    /// Reads one texel at integer coordinates.
    fn fetch(&self, view: View<'_>, shape: Shape, args: &[u32]) -> [u32; 4] {
        let coordinates = &args[TextureOperands::COORDINATES..];
        let mut address = texel_address(shape, coordinates, args[TextureOperands::LEVEL]);
        let position = &mut address.position[..shape.dimensions()];
        for (along, offset) in position.iter_mut().zip(offset(args)) {
            *along = along.wrapping_add_signed(offset);
        }
        self.environment.texel(view, address)
    }

    /// Applies [`Environment::sampler_shift`](super::Environment::sampler_shift).
    fn shifted_by_sampler(&self, mut position: [f32; 4], shape: Shape, sampler: u32) -> [f32; 4] {
        let sampler = self.view(sampler);
        let mut shift = sampler.map_or(0.0, |sampler| self.environment.sampler_shift(sampler));
        if matches!(shape, Shape::Cube | Shape::CubeArray) {
            // The length of a direction must make no difference.
            let magnitudes = position[..3].iter().map(|along| along.abs());
            shift *= magnitudes.fold(0.0, f32::max);
        }
        for along in &mut position[..shape.dimensions()] {
            *along += shift;
        }
        position
    }
}

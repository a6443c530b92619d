//! Samples, gathers, and the loads and stores of texels.

use std::ops::RangeInclusive;

use hlslc_common::reflection::Shape;
use hlslc_vsir::{InstId, TextureOp, TextureOperands, Value};
use smallvec::{SmallVec, smallvec};
use spirv::{Capability, ImageOperands, Op};

use super::Handle;
use crate::encoder::Id;
use crate::encoder::Scalar::{self, Bool, Float, Sint, Uint};
use crate::writer::Writer;

/// The texel offsets of all but gathers, in Direct3D and on every Vulkan device.
const SMALL_OFFSETS: RangeInclusive<i32> = -8..=7;

/// Where the handle and the coordinates end among the operands of an access to a typed UAV.
const ADDRESS_END: usize = 4;

/// The operands of an image instruction. The optional ones must be added in the order of their
/// bits.
struct Operands {
    words: SmallVec<[u32; 12]>,
    mask_position: Option<usize>,
}

impl Operands {
    fn new(image: Id, coordinates: Id) -> Self {
        Self {
            words: smallvec![image, coordinates],
            mask_position: None,
        }
    }

    fn add(&mut self, which: ImageOperands, ids: &[Id]) {
        let position = *self.mask_position.get_or_insert_with(|| {
            self.words.push(0);
            self.words.len() - 1
        });
        self.words[position] |= which.bits();
        self.words.extend_from_slice(ids);
    }
}

/// The form of an image instruction that also gives a residency code.
fn sparse(op: Op) -> Op {
    match op {
        Op::ImageSampleImplicitLod => Op::ImageSparseSampleImplicitLod,
        Op::ImageSampleExplicitLod => Op::ImageSparseSampleExplicitLod,
        Op::ImageSampleDrefImplicitLod => Op::ImageSparseSampleDrefImplicitLod,
        Op::ImageSampleDrefExplicitLod => Op::ImageSparseSampleDrefExplicitLod,
        Op::ImageGather => Op::ImageSparseGather,
        Op::ImageDrefGather => Op::ImageSparseDrefGather,
        Op::ImageFetch => Op::ImageSparseFetch,
        _ => Op::ImageSparseRead,
    }
}

impl Writer<'_> {
    pub fn texture(&mut self, id: InstId, op: TextureOp, args: &[Value]) {
        if op == TextureOp::SampleProjected {
            return self.refuse("SPIR-V has no instruction for this 'texture sample_projected'");
        }
        let access = TextureOperands::from_args(args);
        let is_paired = self.options.opengl.is_some() && !op.is_fetch();
        let texture = if is_paired {
            self.pair(access.resource, access.sampler)
        } else {
            self.handle(access.resource)
        };
        let Some(texture) = texture else {
            return;
        };
        if !texture.is_image() {
            return self.refuse(format!("'{}' has no texels", texture.resource.name));
        }
        let combined =
            if is_paired || (!op.is_fetch() && self.is_own_sampler(&texture, access.sampler)) {
                self.load_pair(&texture)
            } else {
                let image = self.load_object(&texture);
                if op.is_fetch() {
                    return self.fetch(id, &texture, image, &access);
                }
                let Some(sampler) = self.handle(access.sampler) else {
                    return;
                };
                self.combine(&texture, image, &sampler)
            };
        if matches!(op, TextureOp::LodClamped | TextureOp::LodUnclamped) {
            let dimensions = texture.image_shape().dimensions();
            return self.level_of_detail(id, op, combined, &access.coordinates[..dimensions]);
        }
        self.sample(id, op, &texture, combined, &access);
    }

    /// Makes one sampled image of `image`, which was loaded from `texture`, and a sampler.
    fn combine(&mut self, texture: &Handle, image: Id, sampler: &Handle) -> Id {
        let ty = self.out.shared_type(Op::TypeSampledImage, &[texture.ty.id]);
        let state = self.load_object(sampler);
        let combined = self.out.typed(Op::SampledImage, ty, &[image, state]);
        let least_uniform = if texture.non_uniform {
            texture
        } else {
            sampler
        };
        self.mark_non_uniform(least_uniform, combined)
    }

    fn level_of_detail(&mut self, id: InstId, op: TextureOp, combined: Id, coordinates: &[Value]) {
        if !self.has_derivatives() {
            return self.refuse("this stage has no derivatives to choose a level");
        }
        self.out.capability(Capability::ImageQuery);
        let coordinates = self.vector(coordinates, Float);
        let pair = self.out.vector(Float, 2);
        let both = self
            .out
            .typed(Op::ImageQueryLod, pair, &[combined, coordinates]);
        // The clamped level comes first.
        let position = usize::from(op == TextureOp::LodUnclamped);
        let level = self.out.extract(Float, both, 2, position);
        self.set_lanes(id, Float, |_, _| Some(level));
    }

    fn fetch(&mut self, id: InstId, texture: &Handle, image: Id, access: &TextureOperands) {
        let shape = texture.image_shape();
        if shape.is_subpass() {
            return self.load_subpass(id, texture, image, access.level);
        }
        let mut coordinates = self.vector(&access.coordinates[..shape.coordinates()], Uint);
        // GLSL has no offset for the samples of a texture.
        let adds_offset = self.options.for_source && shape.is_multisampled();
        if adds_offset && access.offset.iter().any(|it| it.is_some()) {
            let ty = self.out.vector(Uint, shape.coordinates());
            let offset = self.vector(&access.offset[..shape.coordinates()], Uint);
            coordinates = self.out.typed(Op::IAdd, ty, &[coordinates, offset]);
        }
        let mut operands = Operands::new(image, coordinates);
        if shape != Shape::Buffer && !shape.is_multisampled() {
            operands.add(ImageOperands::LOD, &[self.value_as(access.level, Uint)]);
        }
        if !adds_offset {
            self.add_offset(&mut operands, TextureOp::Fetch, shape, access);
        }
        if shape.is_multisampled() {
            operands.add(ImageOperands::SAMPLE, &[self.value_as(access.level, Uint)]);
        }
        self.read_image(id, Op::ImageFetch, texture, 4, &operands.words);
    }

    fn load_subpass(&mut self, id: InstId, input: &Handle, image: Id, sample: Value) {
        if self.kind() != hlslc_common::ShaderKind::Pixel {
            return self.refuse("only a pixel shader can read a subpass input");
        }
        let mut operands = Operands::new(image, self.out.constant_vector(Sint, &[0, 0]));
        if input.ty.shape.is_multisampled() {
            operands.add(ImageOperands::SAMPLE, &[self.value_as(sample, Uint)]);
        }
        self.read_image(id, Op::ImageRead, input, 4, &operands.words);
    }

    fn sample(
        &mut self,
        id: InstId,
        op: TextureOp,
        texture: &Handle,
        combined: Id,
        access: &TextureOperands,
    ) {
        let shape = texture.image_shape();
        let compares = access.compare.is_some();
        if compares && shape == Shape::Texture1D && self.options.for_source {
            self.refuse("SPIRV-Cross cannot write a comparison with a Texture1D");
        }
        let gathered = op.gathered();
        let coordinates = self.vector(&access.coordinates[..shape.coordinates()], Float);
        let mut operands = Operands::new(combined, coordinates);
        if compares {
            operands.words.push(self.value_as(access.compare, Float));
        } else if let Some(component) = gathered {
            operands.words.push(self.out.uint(component as u32));
        }
        // Derivatives choose a level. FXC's profiles read the first in a stage that has none.
        let is_implicit = op.needs_derivatives() && self.has_derivatives();
        if op.needs_derivatives() && !is_implicit && self.program.profile.at_least(6, 0) {
            return self
                .refuse("this stage has no derivatives to choose a level: use 'SampleLevel'");
        }
        let op = op.without_comparison();
        match op {
            TextureOp::SampleBias if is_implicit => {
                operands.add(ImageOperands::BIAS, &[self.value_as(access.level, Float)])
            }
            TextureOp::SampleLevel => {
                operands.add(ImageOperands::LOD, &[self.value_as(access.level, Float)])
            }
            TextureOp::SampleGrad => {
                let gradients = [access.ddx, access.ddy]
                    .map(|slopes| self.vector(&slopes[..shape.dimensions()], Float));
                operands.add(ImageOperands::GRAD, &gradients);
            }
            _ if is_implicit || gathered.is_some() => {}
            _ => operands.add(ImageOperands::LOD, &[self.out.float(0.0)]),
        }
        self.add_offset(&mut operands, op, shape, access);
        let clamps = access.clamp.is_some() && self.function.constant(access.clamp) != Some(0);
        if clamps && (is_implicit || op == TextureOp::SampleGrad) {
            self.out.capability(Capability::MinLod);
            operands.add(
                ImageOperands::MIN_LOD,
                &[self.value_as(access.clamp, Float)],
            );
        }
        let code = match gathered {
            Some(_) if compares => Op::ImageDrefGather,
            Some(_) => Op::ImageGather,
            None if compares && is_implicit => Op::ImageSampleDrefImplicitLod,
            None if compares => Op::ImageSampleDrefExplicitLod,
            None if is_implicit => Op::ImageSampleImplicitLod,
            None => Op::ImageSampleExplicitLod,
        };
        let components = if compares && gathered.is_none() { 1 } else { 4 };
        self.read_image(id, code, texture, components, &operands.words);
    }

    fn add_offset(
        &mut self,
        operands: &mut Operands,
        op: TextureOp,
        shape: Shape,
        access: &TextureOperands,
    ) {
        if matches!(shape, Shape::Buffer | Shape::Cube | Shape::CubeArray) {
            return;
        }
        let offset = &access.offset[..shape.dimensions()];
        let constants = offset.iter().map(|&value| self.constant_or_zero(value));
        let fixed: Option<SmallVec<[u32; 3]>> = constants.collect();
        let is_small = |texels: &u32| SMALL_OFFSETS.contains(&texels.cast_signed());
        if op.gathered().is_none() && !fixed.as_ref().is_some_and(|it| it.iter().all(is_small)) {
            let message = "a texel offset must be a literal from -8 to 7, except in a gather";
            return self.refuse(message);
        }
        match fixed {
            Some(fixed) if fixed.iter().all(|&texels| texels == 0) => {}
            Some(fixed) => {
                let offset = self.out.constant_vector(Sint, &fixed);
                operands.add(ImageOperands::CONST_OFFSET, &[offset]);
            }
            None => {
                self.out.capability(Capability::ImageGatherExtended);
                operands.add(ImageOperands::OFFSET, &[self.vector(offset, Sint)]);
            }
        }
    }

    /// Defines the lanes of `id` as the result of an image instruction, which has `components`.
    fn read_image(
        &mut self,
        id: InstId,
        op: Op,
        texture: &Handle,
        components: usize,
        operands: &[u32],
    ) {
        let scalar = texture.ty.scalar;
        let ty = self.out.vector(scalar, components);
        let needs_status = self.survey.sparse_reads.contains(&id);
        let texel = if needs_status && texture.resource.shape != Shape::Buffer {
            self.sparse_read(id, op, ty, operands)
        } else {
            self.out.typed(op, ty, operands)
        };
        if let Scalar::Sint64 | Scalar::Uint64 = scalar {
            return self.set_from_wide_texel(id, texel, scalar);
        }
        self.set_lanes(id, scalar, |this, lane| {
            Some(this.out.extract(scalar, texel, components, lane))
        });
    }

    /// Reads a texel of type `ty`, and notes whether it was mapped.
    fn sparse_read(&mut self, id: InstId, op: Op, ty: Id, operands: &[u32]) -> Id {
        self.out.capability(Capability::SparseResidency);
        let code_type = self.out.scalar(Uint);
        let pair = self.out.shared_type(Op::TypeStruct, &[code_type, ty]);
        let both = self.out.typed(sparse(op), pair, operands);
        let code = self.out.extract(Uint, both, 2, 0);
        let is_mapped = self.out.op(Op::ImageSparseTexelsResident, Bool, &[code]);
        self.values.residency.insert(id, is_mapped);
        self.out.typed(Op::CompositeExtract, ty, &[both, 1])
    }

    /// A status is all ones where the read was mapped. Vulkan cannot ask that of a buffer, which
    /// counts as mapped.
    pub fn residency_status(&mut self, id: InstId, of: Value) {
        let is_mapped = match self.values.residency.get(&of.inst()) {
            Some(&is_mapped) => is_mapped,
            None => self.out.constant(Bool, 1),
        };
        self.set(id, is_mapped, Bool);
    }

    /// The coordinates of a typed UAV's texel, which follow the handle among `args`.
    pub(super) fn texel_address(&mut self, uav: &Handle, args: &[Value]) -> Id {
        self.vector(
            &args[1..][..uav.resource.shape.coordinates().clamp(1, 3)],
            Uint,
        )
    }

    pub fn load_texel(&mut self, id: InstId, args: &[Value]) {
        let Some(uav) = self.handle(args[0]) else {
            return;
        };
        let mut operands = Operands::new(self.load_object(&uav), self.texel_address(&uav, args));
        self.add_sample(&mut operands, &args[ADDRESS_END..]);
        self.read_image(id, Op::ImageRead, &uav, 4, &operands.words);
    }

    pub fn store_texel(&mut self, args: &[Value]) {
        let Some(uav) = self.handle(args[0]) else {
            return;
        };
        let (address, channels) = args.split_at(args.len() - 4);
        let mut operands = Operands::new(self.load_object(&uav), self.texel_address(&uav, args));
        operands.words.push(self.texel(channels, uav.ty.scalar));
        self.add_sample(&mut operands, &address[ADDRESS_END..]);
        self.write_unless_discarded(Op::ImageWrite, &operands.words);
    }

    /// `sample` is empty unless the UAV is multisampled.
    fn add_sample(&mut self, operands: &mut Operands, sample: &[Value]) {
        if let &[sample] = sample {
            operands.add(ImageOperands::SAMPLE, &[self.value_as(sample, Uint)]);
        }
    }
}

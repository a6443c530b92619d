//! Samples, gathers, texel loads and stores, and the queries of textures.

use hlslc_common::ShaderKind;
use hlslc_common::reflection::{RegisterClass, Shape};
use hlslc_vsir::{InstId, TextureOp, TextureOperands, Type, Value};
use smallvec::{SmallVec, smallvec};
use spirv::{Capability, Decoration, GlslStd450Op, ImageOperands, Op, StorageClass};

use crate::Parameter;
use crate::descriptors::Handle;
use crate::encoder::Id;
use crate::encoder::Scalar::{Bool, Float, Sint, Uint};
use crate::writer::Writer;

/// Direct3D takes this many low bits of a texel offset, as a signed number.
const OFFSET_BITS: u32 = 6;

/// Direct3D's standard sample positions, in sixteenths of a pixel. Those for `n` samples start at `n`.
#[rustfmt::skip]
const SAMPLE_POSITIONS: [[i8; 2]; 32] = [
    [0, 0],
    [0, 0],
    [4, 4], [-4, -4],
    [-2, -6], [6, -2], [-6, 2], [2, 6],
    [1, -3], [-1, 3], [5, 1], [-3, -5], [-5, 5], [-7, -1], [3, 7], [7, -7],
    [1, 1], [-1, -3], [-3, 2], [4, -1], [-5, -2], [2, 5], [5, 3], [3, -5],
    [-2, 6], [0, -7], [-4, -6], [-6, 4], [-8, 0], [7, -4], [6, 7], [-7, -8],
];

/// The operands of an image instruction. The optional ones must be added in the order of their bits.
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

/// A Direct3D 9 sampler that says nothing of its shape is flat.
fn shape_of(handle: &Handle) -> Shape {
    if handle.shape == Shape::None {
        Shape::Texture2D
    } else {
        handle.shape
    }
}

impl Writer<'_> {
    pub fn texture(&mut self, id: InstId, op: TextureOp, args: &[Value]) {
        let access = TextureOperands::from_args(args);
        let Some(texture) = self.handle(access.resource) else {
            return;
        };
        if !texture.is_image() {
            return self.refuse(format!("'{}' has no texels", texture.resource.name));
        }
        let image = self.object(&texture);
        if matches!(op, TextureOp::Fetch | TextureOp::FetchSample) {
            return self.fetch(id, &texture, image, &access);
        }
        let Some(sampler) = self.handle(access.sampler) else {
            return;
        };
        let (ty, state) = (
            self.out.shared_type(Op::TypeSampledImage, &[texture.ty]),
            self.object(&sampler),
        );
        let combined = self.out.typed(Op::SampledImage, ty, &[image, state]);
        self.mark(
            if texture.non_uniform {
                &texture
            } else {
                &sampler
            },
            combined,
        );
        if matches!(op, TextureOp::LodClamped | TextureOp::LodUnclamped) {
            self.out.capability(Capability::ImageQuery);
            let coordinates = self.vector(
                &access.coordinates[..shape_of(&texture).dimensions()],
                Float,
            );
            let pair = self.out.vector(Float, 2);
            let both = self
                .out
                .typed(Op::ImageQueryLod, pair, &[combined, coordinates]);
            let level =
                self.out
                    .extract(Float, both, 2, usize::from(op == TextureOp::LodUnclamped));
            return self.set_lanes(id, Float, |_, _| Some(level));
        }
        self.sample(id, op, &texture, combined, &access);
    }

    fn fetch(&mut self, id: InstId, texture: &Handle, image: Id, access: &TextureOperands) {
        let shape = shape_of(texture);
        let mut operands = Operands::new(
            image,
            self.vector(&access.coordinates[..shape.coordinates()], Uint),
        );
        if shape != Shape::Buffer && !shape.is_multisampled() {
            operands.add(ImageOperands::LOD, &[self.value_as(access.level, Uint)]);
        }
        self.add_offset(&mut operands, TextureOp::Fetch, shape, access);
        if shape.is_multisampled() {
            operands.add(ImageOperands::SAMPLE, &[self.value_as(access.level, Uint)]);
        }
        self.read_image(id, Op::ImageFetch, texture, 4, &operands.words);
    }

    fn sample(
        &mut self,
        id: InstId,
        op: TextureOp,
        texture: &Handle,
        combined: Id,
        access: &TextureOperands,
    ) {
        let (shape, compares, gathered) =
            (shape_of(texture), access.compare.is_some(), op.gathered());
        let divisor =
            (op == TextureOp::SampleProjected).then(|| self.value_as(access.level, Float));
        let mut coordinate = |&value| {
            let value = self.value_as(value, Float);
            divisor.map_or(value, |divisor| {
                self.out.op(Op::FDiv, Float, &[value, divisor])
            })
        };
        let coordinates: SmallVec<[Id; 4]> = access.coordinates[..shape.coordinates()]
            .iter()
            .map(&mut coordinate)
            .collect();
        let mut operands = Operands::new(combined, self.out.construct(Float, &coordinates));
        if compares {
            operands.words.push(self.value_as(access.compare, Float));
        } else if let Some(component) = gathered {
            operands.words.push(self.out.uint(component as u32));
        }
        let is_implicit = op.needs_derivatives() && self.program.profile.kind == ShaderKind::Pixel;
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
        let (code, components) = match (gathered.is_some(), compares, is_implicit) {
            (true, true, _) => (Op::ImageDrefGather, 4),
            (true, false, _) => (Op::ImageGather, 4),
            (false, true, true) => (Op::ImageSampleDrefImplicitLod, 1),
            (false, true, false) => (Op::ImageSampleDrefExplicitLod, 1),
            (false, false, true) => (Op::ImageSampleImplicitLod, 4),
            (false, false, false) => (Op::ImageSampleExplicitLod, 4),
        };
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
        let constant = |&value: &Value| {
            if value.is_none() {
                Some(0)
            } else {
                self.function.constant(value)
            }
        };
        let fixed: Option<SmallVec<[u32; 3]>> = offset.iter().map(constant).collect();
        let is_small = |fixed: &SmallVec<[u32; 3]>| {
            fixed
                .iter()
                .all(|texels| (-8..=7).contains(&texels.cast_signed()))
        };
        // Vulkan allows no more than Direct3D does.
        if op.gathered().is_none() && !fixed.as_ref().is_some_and(is_small) {
            return self
                .refuse("a texel offset must be a literal from -8 to 7, except in a gather");
        }
        match fixed {
            Some(fixed) if fixed.iter().all(|&texels| texels == 0) => {}
            Some(mut fixed) => {
                let unused = u32::BITS - OFFSET_BITS;
                for texels in &mut fixed {
                    *texels = ((*texels << unused).cast_signed() >> unused).cast_unsigned();
                }
                operands.add(
                    ImageOperands::CONST_OFFSET,
                    &[self.out.constant_vector(Sint, &fixed)],
                );
            }
            None => {
                self.out.capability(Capability::ImageGatherExtended);
                let (start, width) = (self.out.uint(0), self.out.uint(OFFSET_BITS));
                let mut wrap = |&value| {
                    let value = self.value_as(value, Sint);
                    self.out
                        .op(Op::BitFieldSExtract, Sint, &[value, start, width])
                };
                let wrapped: SmallVec<[Id; 3]> = offset.iter().map(&mut wrap).collect();
                operands.add(ImageOperands::OFFSET, &[self.out.construct(Sint, &wrapped)]);
            }
        }
    }

    fn read_image(
        &mut self,
        id: InstId,
        op: Op,
        texture: &Handle,
        components: usize,
        operands: &[u32],
    ) {
        let (scalar, ty) = (texture.scalar, self.out.vector(texture.scalar, components));
        let texel =
            if self.survey.sparse_reads.contains(&id) && texture.resource.shape != Shape::Buffer {
                self.out.capability(Capability::SparseResidency);
                let code = self.out.scalar(Uint);
                let pair = self.out.shared_type(Op::TypeStruct, &[code, ty]);
                let both = self.out.typed(sparse(op), pair, operands);
                let code = self.out.extract(Uint, both, 2, 0);
                let is_mapped = self.out.op(Op::ImageSparseTexelsResident, Bool, &[code]);
                self.residency.insert(id, is_mapped);
                self.out.typed(Op::CompositeExtract, ty, &[both, 1])
            } else {
                self.out.typed(op, ty, operands)
            };
        self.set_lanes(id, scalar, |this, lane| {
            Some(this.out.extract(scalar, texel, components, lane))
        });
    }

    /// A status is all ones where the read was mapped. Vulkan cannot ask that of a buffer, which counts as mapped.
    pub fn residency_status(&mut self, id: InstId, of: Value) {
        let is_mapped = match self.residency.get(&of.inst()) {
            Some(&is_mapped) => is_mapped,
            None => self.out.constant(Bool, 1),
        };
        self.set(id, is_mapped, Bool);
    }

    /// The coordinates of a typed UAV's texel, which follow the handle among `args`.
    pub fn texel_address(&mut self, uav: &Handle, args: &[Value]) -> Id {
        self.vector(
            &args[1..][..uav.resource.shape.coordinates().clamp(1, 3)],
            Uint,
        )
    }

    pub fn load_texel(&mut self, id: InstId, args: &[Value]) {
        let Some(uav) = self.handle(args[0]) else {
            return;
        };
        let operands = [self.object(&uav), self.texel_address(&uav, args)];
        self.read_image(id, Op::ImageRead, &uav, 4, &operands);
    }

    pub fn store_texel(&mut self, args: &[Value]) {
        let Some(uav) = self.handle(args[0]) else {
            return;
        };
        let operands = [
            self.object(&uav),
            self.texel_address(&uav, args),
            self.vector(&args[4..8], uav.scalar),
        ];
        self.write_unless_discarded(Op::ImageWrite, &operands);
    }

    /// Defines the lanes of a query, which may be wanted as floats.
    fn set_counts(&mut self, id: InstId, mut count: impl FnMut(&mut Self, usize) -> Option<Id>) {
        let scalar = if self.function[id].ty == Type::Float {
            Float
        } else {
            Uint
        };
        self.set_lanes(id, scalar, |this, lane| {
            let count = count(this, lane)?;
            Some(if scalar == Float {
                this.out.op(Op::ConvertUToF, Float, &[count])
            } else {
                count
            })
        });
    }

    pub fn texture_size(&mut self, id: InstId, args: &[Value]) {
        let Some(texture) = self.handle(args[0]) else {
            return;
        };
        self.out.capability(Capability::ImageQuery);
        let (image, shape) = (self.object(&texture), shape_of(&texture));
        let components =
            shape.coordinates() - usize::from(matches!(shape, Shape::Cube | Shape::CubeArray));
        let (ty, level) = (
            self.out.vector(Uint, components),
            self.value_as(args[1], Uint),
        );
        let is_first = args[1].is_none() || self.function.constant(args[1]) == Some(0);
        let has_levels = texture.resource.class == RegisterClass::View
            && shape != Shape::Buffer
            && !shape.is_multisampled();
        let (size, levels) = if has_levels {
            (
                self.out.typed(Op::ImageQuerySizeLod, ty, &[image, level]),
                self.out.op(Op::ImageQueryLevels, Uint, &[image]),
            )
        } else {
            (
                self.out.typed(Op::ImageQuerySize, ty, &[image]),
                self.out.uint(1),
            )
        };
        let exists = (!is_first).then(|| self.out.op(Op::ULessThan, Bool, &[level, levels]));
        self.set_counts(id, |this, lane| {
            if lane == 3 {
                return Some(levels);
            }
            let (extent, zero) = (
                (lane < components).then(|| this.out.extract(Uint, size, components, lane))?,
                this.out.uint(0),
            );
            Some(exists.map_or(extent, |exists| this.out.select(Uint, exists, extent, zero)))
        });
    }

    fn samples(&mut self, texture: Value) -> Id {
        if texture.is_some() {
            let Some(texture) = self
                .handle(texture)
                .filter(|texture| texture.shape.is_multisampled())
            else {
                return self.out.uint(1);
            };
            self.out.capability(Capability::ImageQuery);
            let image = self.object(&texture);
            return self.out.op(Op::ImageQuerySamples, Uint, &[image]);
        }
        *self
            .descriptors
            .sample_count
            .get_or_insert_with(|| match self.options.sample_count {
                Some(Parameter::Value(count)) => self.out.uint(count),
                chosen => {
                    let number = if let Some(Parameter::Specialisation(number)) = chosen {
                        number
                    } else {
                        0
                    };
                    let ty = self.out.scalar(Uint);
                    let constant = self.out.global(Op::SpecConstant, ty, &[1]);
                    self.out.decorate(constant, Decoration::SpecId, &[number]);
                    self.out.name(constant, "sample_count");
                    constant
                }
            })
    }

    pub fn sample_count(&mut self, id: InstId, texture: Value) {
        let count = self.samples(texture);
        self.set_counts(id, |_, _| Some(count));
    }

    pub fn sample_position(&mut self, id: InstId, args: &[Value]) {
        let (count, sample) = (self.samples(args[0]), self.value_as(args[1], Uint));
        let out = &mut self.out;
        let ty = out.vector(Float, 2);
        let table = *self.descriptors.sample_positions.get_or_insert_with(|| {
            let rows = SAMPLE_POSITIONS.map(|row| {
                out.constant_vector(Float, &row.map(|at| (f32::from(at) / 16.0).to_bits()))
            });
            let array = out.array(ty, rows.len() as u32);
            let initial = out.global(Op::ConstantComposite, array, &rows);
            out.variable(StorageClass::Private, array, Some(initial))
        });
        let (exists, zero) = (out.op(Op::ULessThan, Bool, &[sample, count]), out.uint(0));
        let row = out.op(Op::IAdd, Uint, &[count, sample]);
        let operands = [
            out.select(Uint, exists, row, zero),
            out.uint(SAMPLE_POSITIONS.len() as u32 - 1),
        ];
        let row = out.glsl(GlslStd450Op::UMin, Uint, &operands);
        let position = out.load(StorageClass::Private, ty, &[table, row]);
        self.split(id, position, Float, 2);
    }
}

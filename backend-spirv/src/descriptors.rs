//! Declares a variable for each resource when code first uses it, and finds the element that a handle means.

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape, TexelType};
use hlslc_vsir::{InstFlags, ResourceId, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use spirv::{Capability, Decoration, Dim, ImageFormat, Op, StorageClass};

use crate::bindings::{self, Placement};
use crate::encoder::{Id, Scalar};
use crate::writer::Writer;
use crate::{Descriptor, DescriptorType, Register, Usage, Vulkan};

/// The rows of the largest constant buffer.
pub const MOST_ROWS: u32 = 4096;

#[derive(Default)]
pub struct Descriptors {
    /// By resource, register, and whether it is the counter.
    declared: FxHashMap<(ResourceId, u32, bool), Declared>,
    pub push_constants: Option<Id>,
    pub sample_count: Option<Id>,
    pub sample_positions: Option<Id>,
}

#[derive(Clone, Copy)]
struct Declared {
    variable: Id,
    class: StorageClass,
    /// The type of one element.
    ty: Id,
    scalar: Scalar,
    shape: Shape,
    /// Nothing for shared memory.
    kind: Option<DescriptorType>,
    /// If the variable is an array: the register of its first element.
    array_from: Option<u32>,
}

/// One resource, or one element of an array of them.
pub struct Handle<'a> {
    pub resource: &'a Resource,
    pub class: StorageClass,
    pub ty: Id,
    /// The type of a texel's components.
    pub scalar: Scalar,
    /// The shape that the module declares.
    pub shape: Shape,
    /// The variable, and the element's index if it is an array.
    pub path: SmallVec<[Id; 4]>,
    pub non_uniform: bool,
}

impl Handle<'_> {
    pub fn is_image(&self) -> bool {
        self.class == StorageClass::UniformConstant
    }
}

impl<'a> Writer<'a> {
    pub fn handle(&mut self, value: Value) -> Option<Handle<'a>> {
        self.handle_or_counter(value, false)
    }

    pub fn handle_or_counter(&mut self, value: Value, counter: bool) -> Option<Handle<'a>> {
        let Some(
            inst @ &hlslc_vsir::Inst {
                op: hlslc_vsir::Op::Resource(resource),
                ..
            },
        ) = self.function.insts.get(value.inst())
        else {
            self.refuse("SPIR-V needs to know which resource this is");
            return None;
        };
        let index = self
            .function
            .args(value.inst())
            .first()
            .copied()
            .unwrap_or_default();
        self.element(resource, index, inst.flags, counter)
    }

    pub fn element(
        &mut self,
        id: ResourceId,
        index: Value,
        flags: InstFlags,
        counter: bool,
    ) -> Option<Handle<'a>> {
        let resource = &self.program.resources[id];
        let fixed = if index.is_none() {
            Some(0)
        } else {
            self.function.constant(index)
        };
        // Before shader model 5.1 an array is only a run of registers, as it is in bytecode.
        let is_range = self.program.profile.at_least(5, 1) || fixed.is_none();
        let first = resource.register.unwrap_or(0).wrapping_add(if is_range {
            0
        } else {
            fixed.unwrap_or(0)
        });
        let declared = match self.descriptors.declared.get(&(id, first, counter)) {
            Some(&declared) => declared,
            None => {
                let declared = self.declare(
                    id,
                    first,
                    if is_range { resource.count } else { 1 },
                    counter,
                )?;
                *self
                    .descriptors
                    .declared
                    .entry((id, first, counter))
                    .or_insert(declared)
            }
        };
        let Declared {
            variable,
            class,
            ty,
            scalar,
            shape,
            kind,
            array_from,
        } = declared;
        let mut handle = Handle {
            resource,
            class,
            ty,
            scalar,
            shape,
            path: smallvec![variable],
            non_uniform: false,
        };
        if let (Some(from), Some(kind)) = (array_from, kind) {
            let element = match fixed {
                Some(fixed) => {
                    self.out
                        .uint((first - from).wrapping_add(if is_range { fixed } else { 0 }))
                }
                None => {
                    handle.non_uniform = flags.contains(InstFlags::NON_UNIFORM);
                    self.allow_indexing(kind, handle.non_uniform);
                    let index = self.value_as(index, Scalar::Uint);
                    self.out.offset(Some(index), first - from)
                }
            };
            handle.path.push(element);
        }
        Some(handle)
    }

    /// Marks what was made from a handle whose index may differ between invocations.
    pub fn mark(&mut self, handle: &Handle, id: Id) -> Id {
        if handle.non_uniform {
            self.out.decorate(id, Decoration::NonUniform, &[]);
        }
        id
    }

    /// A pointer to a part of type `ty` within a handle's resource.
    pub fn reach(&mut self, handle: &Handle, ty: Id, indices: &[Id]) -> Id {
        let mut path = handle.path.clone();
        path.extend_from_slice(indices);
        let pointer = self.out.access(handle.class, ty, &path);
        self.mark(handle, pointer)
    }

    /// Loads an image or sampler.
    pub fn object(&mut self, handle: &Handle) -> Id {
        let pointer = self.reach(handle, handle.ty, &[]);
        let object = self.out.typed(Op::Load, handle.ty, &[pointer]);
        self.mark(handle, object)
    }

    fn descriptor_indexing(&mut self, capability: Capability) {
        self.out.extension(
            capability,
            "SPV_EXT_descriptor_indexing",
            Some(Vulkan::V1_2),
        );
    }

    fn allow_indexing(&mut self, kind: DescriptorType, non_uniform: bool) {
        use Capability::*;
        let (dynamic, divergent) = match kind {
            DescriptorType::Sampler | DescriptorType::SampledImage => (
                SampledImageArrayDynamicIndexing,
                SampledImageArrayNonUniformIndexing,
            ),
            DescriptorType::StorageImage => (
                StorageImageArrayDynamicIndexing,
                StorageImageArrayNonUniformIndexing,
            ),
            DescriptorType::UniformBuffer => (
                UniformBufferArrayDynamicIndexing,
                UniformBufferArrayNonUniformIndexing,
            ),
            DescriptorType::StorageBuffer => (
                StorageBufferArrayDynamicIndexing,
                StorageBufferArrayNonUniformIndexing,
            ),
            DescriptorType::UniformTexelBuffer => (
                UniformTexelBufferArrayDynamicIndexing,
                UniformTexelBufferArrayNonUniformIndexing,
            ),
            DescriptorType::StorageTexelBuffer => (
                StorageTexelBufferArrayDynamicIndexing,
                StorageTexelBufferArrayNonUniformIndexing,
            ),
        };
        if matches!(
            kind,
            DescriptorType::UniformTexelBuffer | DescriptorType::StorageTexelBuffer
        ) {
            self.descriptor_indexing(dynamic);
        }
        self.out.capability(dynamic);
        if non_uniform {
            self.descriptor_indexing(ShaderNonUniform);
            self.descriptor_indexing(divergent);
        }
    }

    fn descriptor_type(&self, resource: &Resource, counter: bool) -> Option<DescriptorType> {
        let is_words = counter || matches!(resource.shape, Shape::Raw | Shape::Structured);
        Some(match (resource.class, resource.shape) {
            (RegisterClass::Sampler, _) => DescriptorType::Sampler,
            (RegisterClass::ConstantBuffer, _) => DescriptorType::UniformBuffer,
            (RegisterClass::View, _) if is_words && !self.options.texel_buffer_views => {
                DescriptorType::StorageBuffer
            }
            (RegisterClass::Unordered, _) if is_words && !self.options.texel_buffer_uavs => {
                DescriptorType::StorageBuffer
            }
            (RegisterClass::View, shape)
                if is_words || matches!(shape, Shape::Buffer | Shape::Constants) =>
            {
                DescriptorType::UniformTexelBuffer
            }
            (RegisterClass::Unordered, shape) if is_words || shape == Shape::Buffer => {
                DescriptorType::StorageTexelBuffer
            }
            (RegisterClass::View, _) => DescriptorType::SampledImage,
            (RegisterClass::Unordered, _) => DescriptorType::StorageImage,
            _ => return None,
        })
    }

    #[cold]
    fn declare(
        &mut self,
        id: ResourceId,
        index: u32,
        count: u32,
        counter: bool,
    ) -> Option<Declared> {
        let resource = &self.program.resources[id];
        if resource.class == RegisterClass::Shared {
            let (word, class) = (self.out.scalar(Scalar::Uint), StorageClass::Workgroup);
            let ty = self.out.array(word, resource.size.div_ceil(4).max(1));
            let variable = self.out.variable(class, ty, None);
            self.out.name(variable, &resource.name);
            return Some(Declared {
                variable,
                class,
                ty,
                scalar: Scalar::Uint,
                shape: resource.shape,
                kind: None,
                array_from: None,
            });
        }
        let (Some(kind), Some(_)) = (self.descriptor_type(resource, counter), resource.register)
        else {
            self.refuse(format!(
                "'{}' has no register that SPIR-V can bind",
                resource.name
            ));
            return None;
        };
        let register = Register {
            bank: resource.class,
            space: resource.space,
            index,
        };
        let Placement { slot, first, count } =
            self.placement(id, register, count, kind, counter)?;

        let shape = match resource.shape {
            _ if counter => Shape::Raw,
            Shape::Texture2DMs if self.options.single_sampled.contains(&register) => {
                Shape::Texture2D
            }
            Shape::Texture2DMsArray if self.options.single_sampled.contains(&register) => {
                Shape::Texture2DArray
            }
            shape => shape,
        };
        let (class, ty, scalar) = self.descriptor_element(id, kind, shape);
        let whole = match count {
            0 => {
                self.descriptor_indexing(Capability::RuntimeDescriptorArray);
                self.out.distinct_type(Op::TypeRuntimeArray, &[ty])
            }
            1 => ty,
            _ => self.out.array(ty, count),
        };
        let variable = self.out.variable(class, whole, None);
        self.out
            .decorate(variable, Decoration::DescriptorSet, &[slot.set]);
        self.out
            .decorate(variable, Decoration::Binding, &[slot.binding]);
        if kind != DescriptorType::StorageBuffer && self.is_coherent(resource) {
            self.out.decorate(variable, Decoration::Coherent, &[]);
        }
        let mut name = resource.name.clone();
        if name.is_empty() {
            name = bindings::spell(register).replace(", ", "_").into();
        }
        if counter {
            name = format!("{name}_counter").into();
        }
        self.out.name(variable, &name);
        let descriptor = Descriptor {
            name: name.into(),
            register: first,
            counter,
            count,
            ty: kind,
            slot,
        };
        self.report_clash(resource, &descriptor);
        self.interface.descriptors.push(descriptor);
        Some(Declared {
            variable,
            class,
            ty,
            scalar,
            shape,
            kind: Some(kind),
            array_from: (count != 1).then_some(first.index),
        })
    }

    fn placement(
        &mut self,
        id: ResourceId,
        register: Register,
        count: u32,
        kind: DescriptorType,
        counter: bool,
    ) -> Option<Placement> {
        let resource = &self.program.resources[id];
        let usage = match kind {
            _ if counter => Usage::Counter,
            DescriptorType::Sampler
            | DescriptorType::SampledImage
            | DescriptorType::StorageImage => Usage::Texture,
            _ => Usage::Buffer,
        };
        let Some(mut placement) = bindings::place(self.options, register, count, usage) else {
            let what = if counter { "the counter of " } else { "" };
            self.refuse(format!(
                "there is no binding for {what}'{}' ({})",
                resource.name,
                bindings::spell(register)
            ));
            return None;
        };
        if self.options.bindings.is_none() && !self.options.shifts.is_empty() {
            // Bytecode does not say who chose a register, and Direct3D 9's constants have fixed buffers.
            let may_move = self.is_from_source() && !self.program.profile.is_d3d9();
            if counter
                || (may_move && bindings::gives_way(self.options, self.program, id, placement.slot))
            {
                placement.slot = bindings::free_slot(
                    self.options,
                    self.program,
                    &self.interface.descriptors,
                    register.space,
                );
            }
        }
        Some(placement)
    }

    /// Reports a descriptor that has the slot of an earlier one. Under the default bindings that is an error. Where the
    /// caller chose the slots it may be meant, as for a texture and a sampler that make one combined descriptor.
    fn report_clash(&mut self, resource: &Resource, new: &Descriptor) {
        let has_map = self.options.bindings.is_some();
        // One row of a map may hold several resources, and rows of one type may be views of one array of descriptors.
        let is_alias =
            |other: &Descriptor| has_map && (other.ty == new.ty || other.register == new.register);
        let mut earlier = self.interface.descriptors.iter();
        let Some(other) = earlier.find(|other| other.slot == new.slot && !is_alias(other)) else {
            return;
        };
        let [first, second] =
            [other, new].map(|it| format!("'{}' ({})", it.name, bindings::spell(it.register)));
        let clash = format!(
            "{first} and {second} both have binding {} of set {}",
            new.slot.binding, new.slot.set
        );
        if has_map || !self.options.shifts.is_empty() {
            self.warnings.push((resource.span, clash));
        } else {
            self.span = resource.span;
            self.refuse(format!(
                "{clash}, their default binding; give shifts or a map"
            ));
        }
    }

    fn is_coherent(&self, resource: &Resource) -> bool {
        let asks = resource
            .flags
            .intersects(ResourceFlags::GLOBALLY_COHERENT | ResourceFlags::RASTERIZER_ORDERED);
        resource.class == RegisterClass::Unordered && (asks || self.survey.shares_uavs)
    }

    fn descriptor_element(
        &mut self,
        id: ResourceId,
        kind: DescriptorType,
        shape: Shape,
    ) -> (StorageClass, Id, Scalar) {
        let resource = &self.program.resources[id];
        match kind {
            DescriptorType::Sampler => (
                StorageClass::UniformConstant,
                self.out.shared_type(Op::TypeSampler, &[]),
                Scalar::Float,
            ),
            DescriptorType::UniformBuffer => {
                let row = self.out.vector(Scalar::Float, 4);
                let block = self
                    .out
                    .block(Decoration::Block, row, 16, Some(rows(resource)), 0);
                (StorageClass::Uniform, block, Scalar::Float)
            }
            DescriptorType::StorageBuffer => {
                let (class, decoration) = match self.options.vulkan {
                    Vulkan::V1_0 => (StorageClass::Uniform, Decoration::BufferBlock),
                    _ => (StorageClass::StorageBuffer, Decoration::Block),
                };
                let word = self.out.scalar(Scalar::Uint);
                let block = self.out.block(decoration, word, 4, None, 0);
                if resource.class == RegisterClass::View {
                    self.out
                        .decorate_member(block, Decoration::NonWritable, &[]);
                } else if self.is_coherent(resource) {
                    self.out.decorate_member(block, Decoration::Coherent, &[]);
                }
                (class, block, Scalar::Uint)
            }
            _ => {
                let (ty, scalar) = self.image_type(id, shape);
                (StorageClass::UniformConstant, ty, scalar)
            }
        }
    }

    fn image_type(&mut self, id: ResourceId, shape: Shape) -> (Id, Scalar) {
        let (resource, used) = (
            &self.program.resources[id],
            self.survey.resources[id.index()],
        );
        let is_storage = resource.class == RegisterClass::Unordered;
        let is_words = matches!(shape, Shape::Raw | Shape::Structured | Shape::Constants);
        let (scalar, word_format) = match resource.texel {
            TexelType::Sint if !is_words => (Scalar::Sint, ImageFormat::R32i),
            TexelType::None | TexelType::Unorm | TexelType::Snorm | TexelType::Float
                if !is_words =>
            {
                (Scalar::Float, ImageFormat::R32f)
            }
            _ => (Scalar::Uint, ImageFormat::R32ui),
        };
        let has_format =
            is_words || used.atomics || (used.texel_loads && self.options.read_uavs_as_r32);
        let format = if is_storage && has_format {
            word_format
        } else {
            ImageFormat::Unknown
        };
        if is_storage && !has_format {
            self.out
                .capability(Capability::StorageImageWriteWithoutFormat);
            if used.texel_loads {
                self.out
                    .capability(Capability::StorageImageReadWithoutFormat);
            }
        }
        let (dimension, capabilities) = match shape {
            Shape::Texture1D | Shape::Texture1DArray => (
                Dim::Dim1D,
                Some([Capability::Sampled1D, Capability::Image1D]),
            ),
            Shape::Texture3D => (Dim::Dim3D, None),
            Shape::Cube => (Dim::DimCube, None),
            Shape::CubeArray => (
                Dim::DimCube,
                Some([Capability::SampledCubeArray, Capability::ImageCubeArray]),
            ),
            _ if shape.dimensions() == 1 => (
                Dim::DimBuffer,
                Some([Capability::SampledBuffer, Capability::ImageBuffer]),
            ),
            _ => (Dim::Dim2D, None),
        };
        if let Some(capabilities) = capabilities {
            self.out.capability(capabilities[usize::from(is_storage)]);
        }
        let (arrayed, multisampled, usage) = (
            shape.is_array(),
            shape.is_multisampled(),
            1 + u32::from(is_storage),
        );
        let operands = [
            self.out.scalar(scalar),
            dimension as u32,
            0,
            arrayed.into(),
            multisampled.into(),
            usage,
            format as u32,
        ];
        (self.out.shared_type(Op::TypeImage, &operands), scalar)
    }
}

/// The rows that a constant buffer is declared with.
pub fn rows(resource: &Resource) -> u32 {
    if resource.size == 0 {
        MOST_ROWS
    } else {
        resource.size.div_ceil(16)
    }
}

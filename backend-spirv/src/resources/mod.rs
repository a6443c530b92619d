//! Resources. This file finds the variable, and the element of it, that a handle means.
//!
//! A resource is declared when code first uses it, so a module has only the descriptors that it
//! needs. Before shader model 5.1 an array is only a run of registers, as it is in bytecode, and
//! each element with a constant index is declared by itself.

mod attributes;
mod bindings;
mod buffers;
mod declare;
mod numbering;
mod opengl;
mod queries;
mod specialised;
mod structs;
mod textures;
mod types;
mod uniforms;
mod widths;

use hlslc_common::arithmetic::Width;
use hlslc_common::reflection::{Resource, ResourceFlags, Shape};
use hlslc_vsir::{InstFlags, InstId, ResourceId, Value};
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use spirv::{Capability, Decoration, Op, StorageClass};

use crate::encoder::{Id, Path, Scalar};
use crate::writer::Writer;
use crate::{DescriptorType, Offsets, Vulkan};

/// What has been declared for resources so far.
#[derive(Default)]
pub struct Descriptors {
    declared: FxHashMap<Key, Declared>,
    /// The variable, and the byte offset of its first word.
    push_constants: Option<(Id, u32)>,
    /// In OpenGL: the texture unit of each pair's variable.
    units: FxHashMap<Id, crate::Slot>,
    /// The constants of specialised buffers, by their ids in the pipeline.
    specialised_words: FxHashMap<u32, Id>,
    /// By variable: the position of its descriptor in the interface.
    positions: FxHashMap<Id, usize>,
    /// How many of the interface's descriptors belong to earlier units of a library.
    of_earlier_units: usize,
    /// By the variable of a buffer of words and a width: its alias, and the type of that.
    aliases: FxHashMap<(Id, Width), (Id, ResourceType)>,
    /// The source's block of push constants that the present entry point reads.
    pushed_struct: Option<ResourceId>,
    specialisation_constants: FxHashMap<ResourceId, Id>,
    /// Those that `[[vk::binding]]` has given to a declared resource.
    bound_slots: rustc_hash::FxHashSet<crate::Slot>,
    /// The bindings of shader model 6, once the first is needed.
    numbering: Option<numbering::Numbering>,
    structs: structs::Structs,
    /// The render target's sample count.
    sample_count: Option<Id>,
    /// The table of the standard sample positions.
    sample_positions: Option<Id>,
}

/// A UAV may need two descriptors, and in OpenGL a texture needs one for each of its samplers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Aspect {
    Contents,
    Counter,
    SampledBy(opengl::Sampler),
}

/// What one variable is declared for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    resource: ResourceId,
    first_register: u32,
    aspect: Aspect,
}

/// The type of one resource, or of one element of an array of them.
#[derive(Clone, Copy)]
struct ResourceType {
    class: StorageClass,
    id: Id,
    /// The type of a texel's components, or of a buffer's words.
    scalar: Scalar,
    /// The shape that the module declares, which may not be the resource's own.
    shape: Shape,
}

#[derive(Clone, Copy)]
struct Declared {
    variable: Id,
    ty: ResourceType,
    /// Present if the variable is an array of descriptors.
    array: Option<DescriptorArray>,
    offsets: Offsets,
}

impl Declared {
    /// A variable that is no array of descriptors.
    fn single(variable: Id, ty: ResourceType) -> Self {
        Self {
            variable,
            ty,
            array: None,
            offsets: Offsets::default(),
        }
    }
}

#[derive(Clone, Copy)]
struct DescriptorArray {
    kind: DescriptorType,
    /// A caller's map may start the array before the resource.
    first_register: u32,
}

/// One resource, or one element of an array of them.
struct Handle<'a> {
    id: ResourceId,
    resource: &'a Resource,
    ty: ResourceType,
    /// The variable, and the element's index if it is an array.
    path: Path,
    /// That index may differ between invocations.
    non_uniform: bool,
    /// For a counter: its byte offset in its buffer.
    counter_offset: u32,
}

impl Handle<'_> {
    fn is_image(&self) -> bool {
        self.ty.class == StorageClass::UniformConstant
    }

    /// The shape of an image. A Direct3D 9 sampler that says nothing of its shape is flat.
    fn image_shape(&self) -> Shape {
        match self.ty.shape {
            Shape::None => Shape::Texture2D,
            shape => shape,
        }
    }
}

impl<'a> Writer<'a> {
    /// What the handle `value` means. Like all methods here, it gives `None` after an error.
    fn handle(&mut self, value: Value) -> Option<Handle<'a>> {
        self.aspect_of(value, Aspect::Contents)
    }

    fn aspect_of(&mut self, value: Value, aspect: Aspect) -> Option<Handle<'a>> {
        let op = value.is_some().then(|| self.function.op(value));
        let Some(hlslc_vsir::Op::Resource(resource)) = op else {
            self.refuse("SPIR-V needs to know which resource this is");
            return None;
        };
        let index = self.function.args(value.inst()).first();
        self.element(
            value.inst(),
            resource,
            index.copied().unwrap_or_default(),
            aspect,
        )
    }

    /// The element `index` of the resource `id`, which the instruction `user` names.
    fn element(
        &mut self,
        user: InstId,
        id: ResourceId,
        index: Value,
        aspect: Aspect,
    ) -> Option<Handle<'a>> {
        let resource = &self.program.resources[id];
        let mut first_register = resource.register.unwrap_or(0);
        let mut count = resource.count;
        let mut fixed_index = self.constant_or_zero(index);
        if let Some(fixed) = &mut fixed_index
            && self.splits(resource)
        {
            first_register = first_register.wrapping_add(std::mem::take(fixed));
            count = 1;
        } else if self.options.flatten_resource_arrays && self.splits(resource) {
            let name = &resource.name;
            self.refuse(format!(
                "'{name}' is flattened, so its index must be a constant"
            ));
        }
        let declared = self.declared(
            Key {
                resource: id,
                first_register,
                aspect,
            },
            count,
        )?;
        let mut handle = Handle {
            id,
            resource,
            ty: declared.ty,
            path: smallvec![declared.variable],
            non_uniform: false,
            counter_offset: declared.offsets.counter,
        };
        let Some(array) = declared.array else {
            return Some(handle);
        };
        let skipped = (first_register - array.first_register)
            .wrapping_add(declared.offsets.element)
            .wrapping_add(fixed_index.unwrap_or(0));
        let mut computed = match declared.offsets.pushed_element {
            Some(offset) => Some(self.pushed_number(offset)?),
            None => None,
        };
        if fixed_index.is_none() {
            handle.non_uniform = self.function[user].flags.contains(InstFlags::NON_UNIFORM);
            let index = self.value_as(index, Scalar::Uint);
            computed = Some(computed.map_or(index, |start| {
                self.out.op(Op::IAdd, Scalar::Uint, &[start, index])
            }));
        }
        if computed.is_some() {
            self.allow_indexing(array.kind, &handle);
        }
        handle.path.push(self.out.offset(computed, skipped));
        Some(handle)
    }

    fn declared(&mut self, key: Key, count: u32) -> Option<Declared> {
        if let Some(&known) = self.descriptors.declared.get(&key) {
            return Some(known);
        }
        self.declare_counter_first(key, count);
        let position = self.interface.descriptors.len();
        let declared = self.declare(key, count)?;
        if position < self.interface.descriptors.len() {
            let positions = &mut self.descriptors.positions;
            positions.insert(declared.variable, position);
        }
        self.descriptors.declared.insert(key, declared);
        Some(declared)
    }

    /// Marks what was made from a handle whose index may differ between invocations.
    fn mark_non_uniform(&mut self, handle: &Handle, id: Id) -> Id {
        if handle.non_uniform {
            self.out.decorate(id, Decoration::NonUniform, &[]);
        }
        id
    }

    /// A pointer to a part of type `ty` within a handle's resource.
    fn pointer_into(&mut self, handle: &Handle, ty: Id, indices: &[Id]) -> Id {
        let mut path = handle.path.clone();
        path.extend_from_slice(indices);
        let pointer = self.out.access(handle.ty.class, ty, &path);
        self.mark_non_uniform(handle, pointer)
    }

    /// Loads an image or sampler.
    fn load_object(&mut self, handle: &Handle) -> Id {
        if self.is_pair(handle) {
            let pair = self.load_pair(handle);
            return self.out.typed(Op::Image, handle.ty.id, &[pair]);
        }
        let pointer = self.pointer_into(handle, handle.ty.id, &[]);
        let object = self.out.typed(Op::Load, handle.ty.id, &[pointer]);
        self.mark_non_uniform(handle, object)
    }

    /// Forgets the resources that the `next` unit of a library does not share with the present one.
    pub fn forget_own_resources(&mut self, next: &hlslc_vsir::Program) {
        let present = &self.program.resources;
        let is_shared = |id: ResourceId| {
            let old = &present[id];
            let is_same = |new: &Resource| {
                (&old.name, old.class, old.span) == (&new.name, new.class, new.span)
            };
            // The uses of a heap or of shared memory decide their types.
            let is_declared = old.declaration.is_some() && !old.flags.contains(ResourceFlags::HEAP);
            is_declared && next.resources.get(id).is_some_and(is_same)
        };
        self.descriptors
            .declared
            .retain(|key, _| is_shared(key.resource));
        self.descriptors.structs.retain(is_shared);
        self.descriptors.of_earlier_units = self.interface.descriptors.len();
    }

    pub fn acceleration_structure(&mut self, value: Value) -> Id {
        let handle = self.handle(value);
        handle.map_or(0, |handle| self.load_object(&handle))
    }

    fn descriptor_indexing(&mut self, capability: Capability) {
        self.out.extension(
            capability,
            "SPV_EXT_descriptor_indexing",
            Some(Vulkan::V1_2),
        );
    }

    /// Asks for the capabilities that a computed index into an array of `kind` needs.
    fn allow_indexing(&mut self, kind: DescriptorType, handle: &Handle) {
        use Capability::*;
        let (dynamic, divergent) = match kind {
            DescriptorType::AtomicCounter => return,
            DescriptorType::AccelerationStructure => {
                if handle.non_uniform {
                    self.descriptor_indexing(ShaderNonUniform);
                }
                return;
            }
            DescriptorType::InputAttachment => (
                InputAttachmentArrayDynamicIndexing,
                InputAttachmentArrayNonUniformIndexing,
            ),
            DescriptorType::Sampler
            | DescriptorType::SampledImage
            | DescriptorType::CombinedImageSampler => (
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
            DescriptorType::UniformTexelBuffer
                | DescriptorType::StorageTexelBuffer
                | DescriptorType::InputAttachment
        ) {
            self.descriptor_indexing(dynamic);
        }
        self.out.capability(dynamic);
        if handle.non_uniform {
            self.descriptor_indexing(ShaderNonUniform);
            self.descriptor_indexing(divergent);
        }
    }
}

//! Declares the variable of a resource, and gives it its descriptor.

use hlslc_common::reflection::{BaseType, RegisterClass, Resource, Shape};
use hlslc_vsir::ResourceId;
use spirv::{Capability, Decoration, Op, StorageClass};

use super::attributes::attributes;
use super::bindings::{self, Placement};
use super::structs::is_addressed;
use super::types::{WORD_BYTES, shared_words};
use super::{Aspect, Declared, DescriptorArray, Key, ResourceType};
use crate::encoder::Scalar;
use crate::writer::{Problem, Writer};
use crate::{Descriptor, DescriptorType, Register, Usage};

impl Writer<'_> {
    /// Declares a variable for `count` registers, or with 0 for any number.
    #[cold]
    pub(super) fn declare(&mut self, key: Key, count: u32) -> Option<Declared> {
        let resource = &self.program.resources[key.resource];
        if resource.class == RegisterClass::Shared {
            return Some(self.declare_shared(key.resource));
        }
        if let Some(kind) = attributes(resource).inline_buffer {
            return self.declare_inline(key.resource, kind);
        }
        let contents = self
            .contents(key.resource)
            .filter(|_| key.aspect == Aspect::Contents);
        if let Some(contents) = contents.as_ref().filter(|_| is_addressed(resource)) {
            // Each access makes its own pointer, in place of a variable.
            return Some(Declared::single(
                0,
                self.struct_type(key.resource, contents),
            ));
        }
        let kind = match self.descriptor_type(resource, key.aspect) {
            Some(DescriptorType::UniformTexelBuffer) if contents.is_some() => {
                Some(DescriptorType::StorageBuffer)
            }
            kind => kind,
        };
        let is_heap = resource
            .flags
            .contains(hlslc_common::reflection::ResourceFlags::HEAP);
        let needs_no_register = is_heap || self.follows_dxc();
        let Some(kind) = kind.filter(|_| resource.register.is_some() || needs_no_register) else {
            let name = &resource.name;
            self.refuse(format!("'{name}' has no register that SPIR-V can bind"));
            return None;
        };
        let register = Register {
            bank: resource.class,
            space: resource.space,
            index: key.first_register,
        };
        if let Some(opengl) = &self.options.opengl {
            return self.declare_for_opengl(opengl, key, register, count, kind);
        }
        let placement = self.placement(key, register, count, kind)?;
        let Placement { slot, first, .. } = placement;

        let is_plain_counter = self.follows_dxc()
            && self.options.bindings.is_none()
            && (key.aspect, kind) == (Aspect::Counter, DescriptorType::StorageBuffer);
        let ty = match &contents {
            Some(contents) => self.struct_type(key.resource, contents),
            None if is_plain_counter => self.counter_type(),
            None => self.resource_type(key.resource, kind, self.declared_shape(key, register)),
        };
        let element = match kind {
            DescriptorType::CombinedImageSampler => {
                self.out.shared_type(Op::TypeSampledImage, &[ty.id])
            }
            _ => ty.id,
        };
        let is_array =
            self.follows_dxc() && !resource.dimensions.is_empty() && !self.splits(resource);
        let length = placement.length().or(is_array.then_some(1));
        let whole = match length {
            Some(0) => {
                self.descriptor_indexing(Capability::RuntimeDescriptorArray);
                self.out.distinct_type(Op::TypeRuntimeArray, &[element])
            }
            None => element,
            Some(length) => self.out.array(element, length),
        };
        let variable = self.out.variable(ty.class, whole, None);
        self.out
            .decorate(variable, Decoration::DescriptorSet, &[slot.set]);
        self.out
            .decorate(variable, Decoration::Binding, &[slot.binding]);
        // A storage buffer says this on its member.
        if kind != DescriptorType::StorageBuffer && self.is_coherent(resource) {
            self.out.decorate(variable, Decoration::Coherent, &[]);
        }
        self.decorate_declared(key, variable);
        let name = match self.follows_dxc() {
            true => self.name_as_dxc(key),
            false => descriptor_name(resource, register, key.aspect),
        };
        let descriptor = Descriptor {
            name,
            register: first,
            counter: key.aspect == Aspect::Counter,
            count: length.unwrap_or(1),
            ty: kind,
            slot,
        };
        self.out.name(variable, &descriptor.name);
        // The descriptors of a heap share their binding, whatever their types. So may two that
        // the source binds, and as in DXC any at shader model 6.
        let is_bound = attributes(resource).binding.is_some();
        let may_share =
            needs_no_register || (is_bound && !self.descriptors.bound_slots.insert(slot));
        if !placement.offsets.need_array() && !may_share {
            self.report_clash(resource, &descriptor);
        }
        self.interface.descriptors.push(descriptor);
        let array = length.and(Some(DescriptorArray {
            kind,
            first_register: first.index,
        }));
        Some(Declared {
            variable,
            ty,
            array,
            offsets: placement.offsets,
        })
    }

    /// The name that DXC gives the variable for `key`.
    fn name_as_dxc(&self, key: Key) -> String {
        let resource = &self.program.resources[key.resource];
        let prefix = if key.aspect == Aspect::Counter {
            "counter.var."
        } else {
            ""
        };
        let mut name = format!("{prefix}{}", resource.name);
        if self.splits(resource) && !resource.dimensions.is_empty() {
            let element = key
                .first_register
                .wrapping_sub(resource.register.unwrap_or(0));
            name += &format!("[{element}]");
        }
        name
    }

    /// The shape that the variable for `key` has, which starts at `register`.
    pub(super) fn declared_shape(&self, key: Key, register: Register) -> Shape {
        let is_single_sampled = self.options.single_sampled.contains(&register);
        match self.program.resources[key.resource].shape {
            _ if key.aspect == Aspect::Counter => Shape::Raw,
            Shape::Texture2DMs if is_single_sampled => Shape::Texture2D,
            Shape::Texture2DMsArray if is_single_sampled => Shape::Texture2DArray,
            shape => shape,
        }
    }

    /// Shared memory is an array of numbers of one width, and has no descriptor.
    fn declare_shared(&mut self, id: ResourceId) -> Declared {
        let resource = &self.program.resources[id];
        // An integer of 16 or 64 bits needs a feature that the shader may not otherwise ask for.
        let scalar = match resource.scalar {
            BaseType::FLOAT16 => Scalar::Half,
            BaseType::DOUBLE if !self.survey.resources[id.index()].atomics => Scalar::Double,
            BaseType::INT16 | BaseType::UINT16 => Scalar::Uint16,
            BaseType::INT64 | BaseType::UINT64 | BaseType::DOUBLE => Scalar::Uint64,
            _ => Scalar::Uint,
        };
        let word = self.out.scalar(scalar);
        let ty = ResourceType {
            class: StorageClass::Workgroup,
            id: self.out.array(word, shared_words(resource)),
            scalar,
            shape: resource.shape,
        };
        let variable = self.out.variable(ty.class, ty.id, None);
        self.out.name(variable, &resource.name);
        Declared::single(variable, ty)
    }

    fn placement(
        &mut self,
        key: Key,
        register: Register,
        count: u32,
        kind: DescriptorType,
    ) -> Option<Placement> {
        use DescriptorType::{SampledImage, Sampler, StorageImage};
        let options = self.options;
        let program = self.program;
        let is_counter = key.aspect == Aspect::Counter;
        let usage = match kind {
            _ if is_counter => Usage::Counter,
            Sampler
            | SampledImage
            | StorageImage
            | DescriptorType::CombinedImageSampler
            | DescriptorType::InputAttachment => Usage::Texture,
            _ => Usage::Buffer,
        };
        if let Some(chosen) = self.chosen_placement(key, register, count) {
            return Some(chosen);
        }
        if self.follows_dxc() && options.bindings.is_none() {
            let resource = &program.resources[key.resource];
            self.span = resource.span;
            self.refuse(format!(
                "'{}' has no register that -fvk-bind-register binds",
                resource.name
            ));
            return None;
        }
        let mut placement = self.mapped(key, register, count, usage)?;
        if options.bindings.is_none() && !options.shifts.is_empty() {
            // Bytecode does not say who chose a register, and Direct3D 9's constants have fixed
            // buffers.
            let may_move = self.is_from_source() && !program.profile.is_d3d9();
            let must_move =
                may_move && bindings::gives_way(options, program, key.resource, placement.slot);
            if is_counter || must_move {
                let declared = &self.interface.descriptors;
                placement.slot = bindings::free_slot(options, program, declared, register.space);
            }
        }
        Some(placement)
    }

    /// The descriptor that the options give to `count` registers from `register` on.
    pub(super) fn mapped(
        &mut self,
        key: Key,
        register: Register,
        count: u32,
        usage: Usage,
    ) -> Option<Placement> {
        let name = &self.program.resources[key.resource].name;
        let Some(placement) = bindings::place(self.options, register, count, usage) else {
            let is_counter = usage == Usage::Counter;
            let what = if is_counter { "the counter of " } else { "" };
            let register = bindings::spell(register);
            self.refuse(format!(
                "there is no binding for {what}'{name}' ({register})"
            ));
            return None;
        };
        if !placement.offsets.counter.is_multiple_of(WORD_BYTES) {
            self.refuse(format!("the counter of '{name}' must be at a whole word"));
        }
        Some(placement)
    }

    /// Reports a descriptor that has the slot of an earlier one. Under the default bindings that is
    /// an error. Where the caller chose the slots it may be meant, as for a texture and a sampler
    /// that make one combined descriptor.
    fn report_clash(&mut self, resource: &Resource, new: &Descriptor) {
        let has_map = self.options.bindings.is_some();
        // One row of a map may hold several resources, and rows of one type may be views of one
        // array of descriptors.
        let is_alias =
            |other: &Descriptor| has_map && (other.ty == new.ty || other.register == new.register);
        // Each shader of a library has variables of its own, and may have a local root signature.
        let mut earlier = self.interface.descriptors[self.descriptors.of_earlier_units..].iter();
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
            self.warnings.push(Problem {
                span: resource.span,
                message: clash,
            });
        } else {
            self.span = resource.span;
            self.refuse(format!(
                "{clash}, their default binding; give shifts or a map"
            ));
        }
    }
}

/// Bytecode without reflection has no names, so the register then serves as one.
pub(super) fn descriptor_name(resource: &Resource, register: Register, aspect: Aspect) -> String {
    let mut name = String::from(resource.name.as_str());
    if name.is_empty() {
        name = bindings::spell(register).replace(", ", "_");
    }
    if aspect == Aspect::Counter {
        name.push_str("_counter");
    }
    name
}

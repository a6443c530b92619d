//! Resources in OpenGL, which has no descriptor sets and no samplers apart from textures.
//!
//! Each pair of a texture and a sampler is one variable on a texture unit. The interface lists it
//! as two descriptors with one slot, since a host binds both objects to the unit. Each kind of
//! binding point is numbered by itself, so by default a binding is just the register's number.

use std::ops::Range;

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_vsir::{ResourceId, Value};
use spirv::{Capability, Decoration, MemorySemantics, Op, Scope, StorageClass};

use super::attributes::attributes;
use super::bindings::{self, Placement};
use super::declare::descriptor_name;
use super::{Aspect, Declared, DescriptorArray, Handle, Key, ResourceType};
use crate::encoder::{Id, Scalar};
use crate::writer::Writer;
use crate::{Descriptor, DescriptorType, Offsets, OpenGl, Register, Slot, Usage};

/// The sampler of a pair.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Sampler {
    resource: ResourceId,
    register: Register,
}

/// The kinds of binding point.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Point {
    Texture,
    Image,
    UniformBuffer,
    StorageBuffer,
    AtomicCounter,
}

impl Point {
    fn of(ty: DescriptorType) -> Self {
        use DescriptorType::*;
        match ty {
            StorageImage | StorageTexelBuffer => Self::Image,
            UniformBuffer => Self::UniformBuffer,
            StorageBuffer => Self::StorageBuffer,
            AtomicCounter => Self::AtomicCounter,
            _ => Self::Texture,
        }
    }
}

fn span(first: u32, count: u32) -> Range<u32> {
    first..first.saturating_add(count.max(1))
}

fn overlap(a: &Range<u32>, b: &Range<u32>) -> bool {
    a.start < b.end && b.start < a.end
}

impl<'a> Writer<'a> {
    /// The pair of the handles `texture` and `sampler`.
    pub(super) fn pair(&mut self, texture: Value, sampler: Value) -> Option<Handle<'a>> {
        let op = sampler.is_some().then(|| self.function.op(sampler));
        let Some(hlslc_vsir::Op::Resource(resource)) = op else {
            self.refuse("OpenGL needs to know which sampler this is");
            return None;
        };
        let state = &self.program.resources[resource];
        let index = self.function.args(sampler.inst()).first();
        let Some(index) = self.constant_or_zero(index.copied().unwrap_or_default()) else {
            let name = &state.name;
            self.refuse(format!("in OpenGL the index of '{name}' must be a literal"));
            return None;
        };
        let register = Register {
            bank: state.class,
            space: state.space,
            index: state.register.unwrap_or(0).wrapping_add(index),
        };
        self.aspect_of(texture, Aspect::SampledBy(Sampler { resource, register }))
    }

    /// Loads the texture and the sampler of a pair as one sampled image.
    pub(super) fn load_pair(&mut self, pair: &Handle) -> Id {
        let ty = self.out.shared_type(Op::TypeSampledImage, &[pair.ty.id]);
        let pointer = self.pointer_into(pair, ty, &[]);
        let loaded = self.out.typed(Op::Load, ty, &[pointer]);
        self.mark_non_uniform(pair, loaded)
    }

    /// Whether the variable of `handle` is a pair.
    pub(super) fn is_pair(&self, handle: &Handle) -> bool {
        (self.options.opengl.is_some() || super::attributes::is_combined(handle.resource))
            && handle.resource.class == RegisterClass::View
            && handle.is_image()
    }

    /// Adds `step`, which is 1 or -1, to an atomic counter. Returns its old value.
    pub(super) fn step_atomic_counter(&mut self, counter: &Handle, step: i32) -> Id {
        let op = if step < 0 {
            Op::AtomicIDecrement
        } else {
            Op::AtomicIIncrement
        };
        let operands = [
            self.pointer_into(counter, counter.ty.id, &[]),
            self.out.uint(Scope::Device as u32),
            self.out.uint(MemorySemantics::empty().bits()),
        ];
        self.update_unless_discarded(op, Scalar::Uint, &operands)
    }

    /// Declares a variable for `count` registers from `register` on.
    pub(super) fn declare_for_opengl(
        &mut self,
        opengl: &OpenGl,
        key: Key,
        register: Register,
        count: u32,
        kind: DescriptorType,
    ) -> Option<Declared> {
        let resource = &self.program.resources[key.resource];
        let is_counter = key.aspect == Aspect::Counter;
        let kind = match kind {
            _ if is_counter && opengl.atomic_counters => DescriptorType::AtomicCounter,
            _ if is_counter => DescriptorType::StorageBuffer,
            kind => kind,
        };
        let sampler = match key.aspect {
            Aspect::SampledBy(sampler) => Some(sampler),
            _ => None,
        };
        let unit = listed_unit(opengl, register, sampler);
        if let Some(shared) = self.pair_to_share(key, unit) {
            // Its first sampler joins a texture that has only been loaded from so far.
            if let Some(sampler) = sampler {
                self.list_sampler(sampler, self.descriptors.units[&shared.variable]);
            }
            return Some(shared);
        }
        let placement = match unit {
            Some(slot) => Placement {
                slot,
                first: register,
                count,
                offsets: Offsets::default(),
            },
            None => self.opengl_placement(key, register, count, kind)?,
        };
        if placement.count == 0 || placement.slot.set != 0 || placement.offsets.need_array() {
            self.refuse(format!(
                "OpenGL has no descriptor sets, offsets or unbounded arrays, which '{}' needs",
                resource.name
            ));
            return None;
        }

        let ty = self.opengl_type(key, kind, register, sampler);
        let mut whole = ty.id;
        if Point::of(kind) == Point::Texture {
            whole = self.out.shared_type(Op::TypeSampledImage, &[whole]);
        }
        if placement.count != 1 {
            whole = self.out.array(whole, placement.count);
        }
        let variable = self.out.variable(ty.class, whole, None);
        let binding = placement.slot.binding;
        self.out.decorate(variable, Decoration::Binding, &[binding]);
        if kind == DescriptorType::AtomicCounter {
            let offset = placement.offsets.counter;
            self.out.decorate(variable, Decoration::Offset, &[offset]);
        } else if Point::of(kind) == Point::Image && self.is_coherent(resource) {
            self.out.decorate(variable, Decoration::Coherent, &[]);
        }
        self.list_variable(variable, key, kind, &placement, sampler);
        Some(Declared {
            variable,
            ty,
            array: (placement.count != 1).then_some(DescriptorArray {
                kind,
                first_register: placement.first.index,
            }),
            offsets: placement.offsets,
        })
    }

    fn compares(&self, sampler: Sampler) -> bool {
        let flags = self.program.resources[sampler.resource].flags;
        flags.contains(ResourceFlags::COMPARISON)
    }

    /// A variable of the same texture that will do for `key` too, which saves a texture unit. Loads
    /// ignore the sampler, so they can share a pair unless it compares.
    fn pair_to_share(&self, key: Key, unit: Option<Slot>) -> Option<Declared> {
        if unit.is_some() {
            return None;
        }
        let is_plain = |aspect| match aspect {
            Aspect::Contents => true,
            Aspect::SampledBy(sampler) => !self.compares(sampler),
            _ => false,
        };
        let siblings = || {
            self.descriptors.declared.iter().filter(|(other, _)| {
                (other.resource, other.first_register) == (key.resource, key.first_register)
                    && is_plain(other.aspect)
            })
        };
        let has_sampler = siblings().any(|(other, _)| other.aspect != Aspect::Contents);
        if !is_plain(key.aspect) || (has_sampler && key.aspect != Aspect::Contents) {
            return None;
        }
        // The order of the map must not reach the output.
        let variables = siblings().map(|(_, declared)| *declared);
        variables.min_by_key(|declared| declared.variable)
    }

    fn opengl_type(
        &mut self,
        key: Key,
        kind: DescriptorType,
        register: Register,
        sampler: Option<Sampler>,
    ) -> ResourceType {
        if kind == DescriptorType::AtomicCounter {
            self.out.capability(Capability::AtomicStorage);
            return ResourceType {
                class: StorageClass::AtomicCounter,
                id: self.out.scalar(Scalar::Uint),
                scalar: Scalar::Uint,
                shape: Shape::Raw,
            };
        }
        if key.aspect == Aspect::Contents
            && let Some(contents) = self.contents(key.resource)
        {
            return self.struct_type(key.resource, &contents);
        }
        let shape = self.declared_shape(key, register);
        if sampler.is_some_and(|it| self.compares(it)) {
            self.depth_image_type(key.resource, shape)
        } else {
            self.resource_type(key.resource, kind, shape)
        }
    }

    /// Names a variable, and adds it to the interface. The first pair of a texture has the
    /// texture's name, and later ones their sampler's too.
    fn list_variable(
        &mut self,
        variable: Id,
        key: Key,
        ty: DescriptorType,
        placement: &Placement,
        sampler: Option<Sampler>,
    ) {
        let resource = &self.program.resources[key.resource];
        let register = Register {
            index: key.first_register,
            ..placement.first
        };
        let mut name = descriptor_name(resource, register, key.aspect);
        if Point::of(ty) == Point::Texture {
            let mut earlier = self.descriptors.declared.keys();
            if earlier
                .any(|it| (it.resource, it.first_register) == (key.resource, key.first_register))
            {
                let suffix = sampler.map_or("loaded".into(), |it| self.sampler_name(it));
                name = format!("{name}_{suffix}");
            }
            self.descriptors.units.insert(variable, placement.slot);
        }
        self.out.name(variable, &name);
        self.interface.descriptors.push(Descriptor {
            name,
            register: placement.first,
            counter: key.aspect == Aspect::Counter,
            count: placement.count,
            ty,
            slot: placement.slot,
        });
        if let Some(sampler) = sampler {
            self.list_sampler(sampler, placement.slot);
        }
    }

    fn sampler_name(&self, sampler: Sampler) -> String {
        let state = &self.program.resources[sampler.resource];
        descriptor_name(state, sampler.register, Aspect::Contents)
    }

    fn list_sampler(&mut self, sampler: Sampler, slot: Slot) {
        self.interface.descriptors.push(Descriptor {
            name: self.sampler_name(sampler),
            register: sampler.register,
            counter: false,
            count: 1,
            ty: DescriptorType::Sampler,
            slot,
        });
    }

    fn opengl_placement(
        &mut self,
        key: Key,
        register: Register,
        count: u32,
        kind: DescriptorType,
    ) -> Option<Placement> {
        if self.options.bindings.is_none() {
            let binding = self.default_binding(key, register, count, Point::of(kind));
            return Some(Placement {
                slot: Slot { set: 0, binding },
                first: register,
                count,
                offsets: Offsets::default(),
            });
        }
        let usage = match kind {
            _ if key.aspect == Aspect::Counter => Usage::Counter,
            DescriptorType::SampledImage | DescriptorType::StorageImage => Usage::Texture,
            _ => Usage::Buffer,
        };
        self.mapped(key, register, count, usage)
    }

    /// The binding that the source states, or the register's number with its shift, if that is
    /// free. Else the lowest free binding.
    fn default_binding(&self, key: Key, register: Register, count: u32, point: Point) -> u32 {
        let listed = self.interface.descriptors.iter();
        let mut taken: Vec<Range<u32>> = listed
            .filter(|it| Point::of(it.ty) == point)
            .map(|it| span(it.slot.binding, it.count))
            .collect();
        let mut own_claim = None;
        for (id, resource) in self.program.resources.iter() {
            match self.claim(resource, point) {
                Some(claim) if id == key.resource && key.aspect != Aspect::Counter => {
                    own_claim = Some(claim);
                }
                claim => taken.extend(claim),
            }
        }
        let stated = attributes(&self.program.resources[key.resource]).binding;
        let wanted = span(stated.unwrap_or_else(|| self.shifted(register)), count);
        if !taken.iter().any(|run| overlap(run, &wanted)) {
            return wanted.start;
        }
        taken.extend(own_claim);
        taken.sort_unstable_by_key(|run| run.start);
        let mut binding = 0;
        for run in taken {
            if overlap(&run, &span(binding, count)) {
                binding = run.end;
            }
        }
        binding
    }

    fn shifted(&self, register: Register) -> u32 {
        if self.options.shifts.is_empty() {
            return register.index;
        }
        let shift = bindings::shift(self.options, register);
        register.index.saturating_add(shift)
    }

    /// The bindings of the kind `point` that are kept for `resource`. Only those of space 0 keep
    /// any, and where views and UAVs are both storage buffers, the UAVs do.
    fn claim(&self, resource: &Resource, point: Point) -> Option<Range<u32>> {
        let kind = self.descriptor_type(resource, Aspect::Contents)?;
        let gives_way = resource.space != 0
            || resource.class == RegisterClass::Sampler
            || (resource.class == RegisterClass::View && point == Point::StorageBuffer);
        let register = resource.register.map(|index| Register {
            bank: resource.class,
            space: resource.space,
            index,
        });
        let stated = attributes(resource).binding;
        let first = stated.or(register.map(|it| self.shifted(it)))?;
        (Point::of(kind) == point && !gives_way).then(|| span(first, resource.count))
    }
}

/// The unit that the caller gives a pair. A load may use that of any pair of its texture.
fn listed_unit(opengl: &OpenGl, texture: Register, sampler: Option<Sampler>) -> Option<Slot> {
    let sampler = sampler.map(|it| it.register);
    let mut units = opengl.units.iter().filter(|it| it.texture == texture);
    let exact = units.clone().find(|it| it.sampler == sampler);
    let unit = exact.or_else(|| units.find(|_| sampler.is_none()));
    unit.map(|it| it.slot)
}

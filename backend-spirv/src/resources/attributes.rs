//! What follows from a resource's declaration: constants that have no descriptor, bindings that the
//! source chooses, combined image samplers, input attachments, formats, and reflection.

use hlslc_common::arithmetic::Width;
use hlslc_common::reflection::{
    BaseType, RegisterClass, Resource, ResourceFlags, Shape, TexelType,
};
use hlslc_common::vulkan::{Attributes, InlineBuffer};
use hlslc_vsir::{InstId, ResourceId, Value};
use spirv::{Capability, Decoration, ImageFormat, Op};

use super::bindings::Placement;
use super::numbering::{Numbering, always_has_counter};
use super::structs::{self, template_name};
use super::{Aspect, Declared, Handle, Key};
use crate::encoder::{Id, Scalar};
use crate::writer::Writer;
use crate::{Offsets, Register, Slot};

/// The `[[vk::...]]` attributes of a resource.
pub(super) fn attributes(resource: &Resource) -> &Attributes {
    let declaration = resource.declaration.as_ref();
    declaration.map_or(&Attributes::NONE, |it| &it.attributes)
}

/// Where a translation has the descriptor heaps: after the default bindings of the counters.
const FIRST_HEAP_BINDING: u32 = 640;

/// Whether the variable of a resource holds a texture with its sampler.
pub(super) fn is_combined(resource: &Resource) -> bool {
    resource.class == RegisterClass::View && attributes(resource).combined_image_sampler
}

impl Writer<'_> {
    /// Whether bindings, names and formats are DXC's.
    pub(super) fn follows_dxc(&self) -> bool {
        self.is_model_6()
    }

    /// Whether each element of an array of resources is declared by itself.
    pub(super) fn splits(&self, resource: &Resource) -> bool {
        !self.program.profile.at_least(5, 1)
            || (self.options.flatten_resource_arrays && resource.count != 0)
    }

    /// The descriptor for `key`, where that does not follow from its register alone.
    fn chosen_slot(&mut self, key: Key) -> Option<Slot> {
        let program = self.program;
        let options = self.options;
        let resource = &program.resources[key.resource];
        let is_counter = key.aspect == Aspect::Counter;
        if self.follows_dxc() {
            let numbering = &mut self.descriptors.numbering;
            let numbering = numbering.get_or_insert_with(|| Numbering::new(self.units, options));
            return match is_counter {
                true => numbering.counter(key.resource, resource, options),
                false => numbering.slot(key.resource, resource, options),
            };
        }
        if resource.flags.contains(ResourceFlags::HEAP) {
            let (chosen, number) = match resource.class {
                _ if is_counter => (options.counter_heap, 2),
                RegisterClass::Sampler => (options.sampler_heap, 1),
                _ => (options.resource_heap, 0),
            };
            let binding = FIRST_HEAP_BINDING + number;
            return Some(chosen.unwrap_or(Slot { set: 0, binding }));
        }
        let given = attributes(resource);
        let set = match given.binding {
            Some(_) => given.set.unwrap_or(options.default_set),
            None => resource.space,
        };
        if is_counter {
            return given.counter_binding.map(|binding| Slot { set, binding });
        }
        let globals = options
            .globals
            .filter(|_| resource.name == Resource::GLOBALS);
        globals.or(given.binding.map(|binding| Slot { set, binding }))
    }

    /// The place of `count` registers from `first` on, if the source or DXC's rules choose it. A
    /// caller's map comes before both.
    pub(super) fn chosen_placement(
        &mut self,
        key: Key,
        first: Register,
        count: u32,
    ) -> Option<Placement> {
        let resource = &self.program.resources[key.resource];
        // A heap has no registers for a map to name.
        if self.options.bindings.is_some() && !resource.flags.contains(ResourceFlags::HEAP) {
            return None;
        }
        let mut slot = self.chosen_slot(key)?;
        let element = key
            .first_register
            .wrapping_sub(resource.register.unwrap_or(0));
        slot.binding = slot.binding.saturating_add(element);
        Some(Placement {
            slot,
            first,
            count,
            offsets: Offsets::default(),
        })
    }

    /// Whether `sampler` is the one that makes a combined descriptor with `texture`.
    pub(super) fn is_own_sampler(&mut self, texture: &Handle, sampler: Value) -> bool {
        if !is_combined(texture.resource) {
            return false;
        }
        let hlslc_vsir::Op::Resource(sampler) = self.function.op(sampler) else {
            return false;
        };
        let [of_texture, of_sampler] = [texture.id, sampler].map(|resource| {
            let declared = &self.program.resources[resource];
            let key = Key {
                resource,
                first_register: declared.register.unwrap_or(0),
                aspect: Aspect::Contents,
            };
            let by_register = Slot {
                set: declared.space,
                binding: key.first_register,
            };
            self.chosen_slot(key).unwrap_or(by_register)
        });
        of_texture == of_sampler
            && attributes(&self.program.resources[sampler]).combined_image_sampler
    }

    /// Records that the present entry point reads `id`, which is a block of push constants.
    pub(super) fn use_push_constants(&mut self, id: ResourceId) {
        let earlier = self.descriptors.pushed_struct.replace(id);
        if earlier.is_some_and(|other| other != id) || !self.options.push_constants.is_empty() {
            let resource = &self.program.resources[id];
            self.span = resource.span;
            let name = &resource.name;
            self.refuse(format!(
                "'{name}' is a second block of push constants; a shader can have one"
            ));
        }
    }

    /// Declares push constants or a shader record.
    pub(super) fn declare_inline(
        &mut self,
        id: ResourceId,
        kind: InlineBuffer,
    ) -> Option<Declared> {
        let resource = &self.program.resources[id];
        let contents = self.contents(id)?;
        // The stage asks for the capability of a shader record, which differs between extensions.
        if kind != InlineBuffer::PushConstant && !self.program.profile.at_least(6, 3) {
            self.refuse("a shader record needs a ray tracing shader");
        }
        let ty = self.struct_type(id, &contents);
        let variable = self.out.variable(ty.class, ty.id, None);
        self.out.name(variable, &resource.name);
        Some(Declared::single(variable, ty))
    }

    /// Defines the lanes of `id` as the words of the specialisation constant `number`, whose default
    /// is the one member of `buffer`.
    pub(super) fn specialisation_constant(&mut self, id: InstId, buffer: ResourceId, number: u32) {
        let resource = &self.program.resources[buffer];
        let Some(constant) = resource.constants.first() else {
            return self.refuse(format!("'{}' has no value", resource.name));
        };
        let scalar = match constant.ty.base {
            BaseType::BOOL => Scalar::Bool,
            base => structs::scalar(base),
        };
        let out = &mut self.out;
        let known = self.descriptors.specialisation_constants.entry(buffer);
        let value = *known.or_insert_with(|| {
            let given = constant.default.iter().flatten().rev();
            let bits = given.fold(0u64, |bits, &byte| bits << u8::BITS | u64::from(byte));
            let value = out.specialisable(scalar, bits);
            out.decorate(value, Decoration::SpecId, &[number]);
            out.name(value, &resource.name);
            value
        });
        let (wanted, words) = match scalar.width() {
            Width::W32 => (scalar, 1),
            Width::W16 => (Scalar::Uint, 1),
            Width::W64 => (Scalar::Uint, 2),
        };
        self.set_lanes(id, wanted, |this, lane| {
            (lane < words).then(|| match scalar.width() {
                Width::W32 => value,
                Width::W64 => this.half_of(value, scalar, lane),
                Width::W16 => {
                    let bits = this.out.cast(value, scalar, Scalar::Uint16);
                    this.out.op(Op::UConvert, Scalar::Uint, &[bits])
                }
            })
        });
    }

    /// The format of an image, if its attribute or DXC's rules give it one.
    pub(super) fn declared_format(&mut self, resource: &Resource) -> Option<ImageFormat> {
        use ImageFormat::*;
        let format = match attributes(resource).image_format {
            Some(format) => ImageFormat::from_u32(format as u32)?,
            None if !self.follows_dxc() || self.options.unknown_image_format => return None,
            None if resource.class != RegisterClass::Unordered => return None,
            None => {
                let [one, two, four] = match resource.scalar {
                    BaseType::FLOAT => [R32f, Rg32f, Rgba32f],
                    BaseType::INT => [R32i, Rg32i, Rgba32i],
                    BaseType::UINT => [R32ui, Rg32ui, Rgba32ui],
                    BaseType::FLOAT16 | BaseType::MIN16_FLOAT | BaseType::MIN10_FLOAT => {
                        [R16f, Rg16f, Rgba16f]
                    }
                    BaseType::INT16 | BaseType::MIN16_INT | BaseType::MIN12_INT => {
                        [R16i, Rg16i, Rgba16i]
                    }
                    BaseType::UINT16 | BaseType::MIN16_UINT => [R16ui, Rg16ui, Rgba16ui],
                    BaseType::INT64 => [R64i, Unknown, Unknown],
                    BaseType::UINT64 => [R64ui, Unknown, Unknown],
                    _ => return None,
                };
                match resource.components {
                    1 => one,
                    2 => two,
                    4 => four,
                    _ => Unknown,
                }
            }
        };
        match format {
            Unknown => return None,
            Rgba32f | Rgba16f | R32f | Rgba8 | Rgba8Snorm => {}
            Rgba32i | Rgba16i | Rgba8i | R32i | Rgba32ui | Rgba16ui | Rgba8ui | R32ui => {}
            R64i | R64ui => self.out.extension(
                Capability::Int64ImageEXT,
                "SPV_EXT_shader_image_int64",
                None,
            ),
            _ => self.out.capability(Capability::StorageImageExtendedFormats),
        }
        Some(format)
    }

    /// With `-fspv-reflect` a buffer names its counter, which has to be declared before it.
    pub(super) fn declare_counter_first(&mut self, key: Key, count: u32) {
        let resource = &self.program.resources[key.resource];
        let has_counter =
            always_has_counter(resource) || self.survey.resources[key.resource.index()].counter;
        if self.options.reflect && has_counter && key.aspect == Aspect::Contents {
            let aspect = Aspect::Counter;
            self.declared(Key { aspect, ..key }, count);
        }
    }

    /// Adds what the attributes and `-fspv-reflect` say of a descriptor's variable.
    pub(super) fn decorate_declared(&mut self, key: Key, variable: Id) {
        let resource = &self.program.resources[key.resource];
        if let Some(index) = attributes(resource).input_attachment_index {
            self.out
                .decorate(variable, Decoration::InputAttachmentIndex, &[index]);
        }
        if !self.options.reflect {
            return;
        }
        if key.aspect != Aspect::Contents {
            return;
        }
        let aspect = Aspect::Counter;
        if let Some(counter) = self.descriptors.declared.get(&Key { aspect, ..key }) {
            self.out.link_counter(variable, counter.variable);
        }
        if resource.class != RegisterClass::Sampler {
            self.out
                .extension(Capability::Shader, "SPV_GOOGLE_user_type", None);
            self.out
                .decorate_with_text(variable, Decoration::UserTypeGOOGLE, &user_type(resource));
        }
    }

    /// Completes the descriptors, once the code of an entry point is written.
    pub fn finish_resources(&mut self) {
        self.descriptors.pushed_struct = None;
        if self.options.preserve_bindings {
            self.declare_unused();
        }
        let mut used = self.out.extensions().iter();
        if let Some(name) = used.find(|name| !self.options.allows_extension(name)) {
            self.span = Default::default();
            self.refuse(format!(
                "the shader needs the extension {name}, which -fspv-extension does not allow"
            ));
        }
    }

    fn declare_unused(&mut self) {
        for (id, resource) in self.program.resources.iter() {
            let is_hidden = resource
                .flags
                .intersects(ResourceFlags::HEAP | ResourceFlags::ADDRESSED);
            let has_descriptor = resource
                .declaration
                .as_ref()
                .is_some_and(|it| !it.lacks_descriptor());
            if is_hidden || !has_descriptor {
                continue;
            }
            let first = resource.register.unwrap_or(0);
            let (variables, count) = match self.splits(resource) {
                true => (resource.count, 1),
                false => (1, resource.count),
            };
            let has_counter = always_has_counter(resource);
            let aspects = [Aspect::Contents, Aspect::Counter];
            for element in 0..variables {
                for &aspect in &aspects[..1 + usize::from(has_counter)] {
                    let key = Key {
                        resource: id,
                        first_register: first.wrapping_add(element),
                        aspect,
                    };
                    self.declared(key, count);
                }
            }
        }
    }
}

/// The type of a resource as `UserTypeGOOGLE` spells it, such as `rwtexture2d:<float4>`.
fn user_type(resource: &Resource) -> String {
    let declaration = resource.declaration.as_ref();
    let element = declaration.map_or("", |it| &it.type_name);
    let has = |flag| resource.flags.contains(flag);
    let access = match resource.class {
        RegisterClass::Unordered if has(ResourceFlags::RASTERIZER_ORDERED) => "rasterizerordered",
        RegisterClass::Unordered => "rw",
        _ => "",
    };
    let ty = match resource.shape {
        Shape::Constants if element.is_empty() && resource.class == RegisterClass::View => {
            "tbuffer".into()
        }
        Shape::Constants if element.is_empty() => "cbuffer".into(),
        Shape::Constants | Shape::Structured => {
            format!("{}:<{element}>", template_name(resource).to_lowercase())
        }
        Shape::Raw => format!("{access}byteaddressbuffer"),
        Shape::AccelerationStructure => "raytracingaccelerationstructure".into(),
        shape => {
            let shape = match shape {
                Shape::Cube => "texturecube",
                Shape::CubeArray => "texturecubearray",
                Shape::Subpass => "subpassinput",
                Shape::SubpassMs => "subpassinputms",
                other => other.into(),
            };
            let norm = match resource.texel {
                TexelType::Unorm => "unorm ",
                TexelType::Snorm => "snorm ",
                _ => "",
            };
            match resource.samples {
                0 => format!("{access}{shape}:<{norm}{element}>"),
                samples => format!("{access}{shape}:<{norm}{element},{samples}>"),
            }
        }
    };
    match has(ResourceFlags::GLOBALLY_COHERENT) {
        true => format!("globallycoherent {ty}"),
        false => ty,
    }
}

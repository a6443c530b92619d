//! Buffers that are declared as structs, with the names and types of their members.
//!
//! VSIR addresses every buffer by Direct3D's offsets. Here such an offset serves only to name a
//! member, whose real offset follows from the layout that the caller chose.
//!
//! | Module | Its part |
//! |---|---|
//! | this one | Which buffers are structs, and their blocks |
//! | `layout` | The types of members, and their offsets |
//! | `locate` | The member at an address |
//! | `access` | Access chains, loads and stores |

mod access;
mod layout;
mod locate;

use std::borrow::Cow;
use std::rc::Rc;

use hlslc_common::Flags;
use hlslc_common::declaration::Field;
use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_common::vulkan::InlineBuffer;
use hlslc_vsir::{Op, ResourceId};
use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, StorageClass};

pub(super) use self::layout::scalar;
use self::layout::{LaidTypes, Layout, Rules};
use super::ResourceType;
use super::attributes::attributes;
use super::types::{ROW_BYTES, WORD_BYTES};
use crate::encoder::Scalar;
use crate::writer::Writer;
use crate::{BufferLayout, Vulkan};

/// The most members that SPIR-V lets a struct have.
const MOST_MEMBERS: usize = 16383;

/// What has been declared for buffers that are structs.
#[derive(Default)]
pub(super) struct Structs {
    types: LaidTypes,
    /// The members of the buffers that have no declaration, where their reflection serves.
    reflected: FxHashMap<ResourceId, Option<Rc<[Field]>>>,
    /// The real stride of each structured buffer.
    strides: FxHashMap<ResourceId, u32>,
    last_read: Option<access::Read>,
}

impl Structs {
    /// Keeps what is known of some buffers, for the next unit of a library.
    pub(super) fn retain(&mut self, keeps: impl Fn(ResourceId) -> bool) {
        self.reflected.retain(|&id, _| keeps(id));
        self.strides.retain(|&id, _| keeps(id));
        self.last_read = None;
    }
}

/// The members of a buffer that is a struct.
#[derive(Clone)]
pub(super) struct Contents<'a> {
    declared: &'a [Field],
    reflected: Option<Rc<[Field]>>,
    rules: Rules,
}

impl Contents<'_> {
    fn fields(&self) -> &[Field] {
        self.reflected.as_deref().unwrap_or(self.declared)
    }
}

/// Whether `test` holds for any of `fields`, or for one inside them.
fn any_field(fields: &[Field], test: fn(&Field) -> bool) -> bool {
    fields
        .iter()
        .any(|it| test(it) || any_field(&it.fields, test))
}

fn inline_buffer(resource: &Resource) -> Option<InlineBuffer> {
    attributes(resource).inline_buffer
}

/// Whether a resource stands for the device's memory. Its block holds one element.
pub(super) fn is_addressed(resource: &Resource) -> bool {
    resource.flags.contains(ResourceFlags::ADDRESSED)
}

impl<'a> Writer<'a> {
    /// The members of a resource, if it is a buffer that is declared as a struct.
    #[inline]
    pub(super) fn contents(&mut self, id: ResourceId) -> Option<Contents<'a>> {
        let resource = &self.program.resources[id];
        if resource.declaration.is_none() && self.options.layout.is_none() {
            return None;
        }
        self.find_contents(id)
    }

    fn find_contents(&mut self, id: ResourceId) -> Option<Contents<'a>> {
        let resource = &self.program.resources[id];
        let is_in_texels = match resource.class {
            RegisterClass::View => self.options.texel_buffer_views,
            RegisterClass::Unordered => self.options.texel_buffer_uavs,
            _ => false,
        };
        if is_in_texels && !is_addressed(resource) {
            return None;
        }
        let mut rules = Rules {
            layout: BufferLayout::DirectX,
            // Direct3D packs all constants by rows, but Vulkan only those in a uniform buffer.
            is_uniform: resource.shape == Shape::Constants,
            keeps_offsets: true,
        };
        let declared = resource.declaration.as_ref().map(|it| &it.contents[..]);
        let Some(declared) = declared.filter(|fields| !fields.is_empty()) else {
            return Some(Contents {
                declared: &[],
                reflected: Some(self.reflected_fields(id, rules)?),
                rules,
            });
        };

        let is_inline = inline_buffer(resource).is_some();
        if self.follows_dxc() {
            rules.layout = self.options.layout.unwrap_or(BufferLayout::Relaxed);
            rules.keeps_offsets = false;
        } else {
            // Only a struct can have a member elsewhere than Direct3D has it.
            let moves = |it: &Field| {
                it.requested_offset
                    .is_some_and(|offset| offset != it.offset)
            };
            let has_moved_field = any_field(declared, moves);
            let default = (is_inline || has_moved_field).then_some(BufferLayout::DirectX);
            rules.layout = self.options.layout.or(default)?;
            rules.keeps_offsets = rules.layout == BufferLayout::DirectX && !has_moved_field;
        }
        if rules.layout != BufferLayout::DirectX || (is_inline && self.follows_dxc()) {
            rules.is_uniform = resource.class == RegisterClass::ConstantBuffer && !is_inline;
        }
        Some(Contents {
            declared,
            reflected: None,
            rules,
        })
    }

    /// The members that reflection gives a constant buffer, if they cover all that the code reads.
    fn reflected_fields(&mut self, id: ResourceId, rules: Rules) -> Option<Rc<[Field]>> {
        let program = self.program;
        let resource = &program.resources[id];
        if self.options.layout.is_none() || resource.class != RegisterClass::ConstantBuffer {
            return None;
        }
        let known = self.descriptors.structs.reflected.entry(id);
        let find = || {
            let fields = resource.constants.iter().map(Field::of_constant);
            let mut fields: Vec<Field> = fields.collect::<Option<_>>()?;
            fields.sort_by_key(|field| field.offset);
            let overlaps = |pair: &[Field]| pair[1].offset - pair[0].offset < pair[0].size;
            if fields.is_empty() || fields.windows(2).any(overlaps) {
                return None;
            }
            for function in program.roots().map(|root| &program.functions[root]) {
                for value in function.uses() {
                    let Op::Uniform { resource, row } = function.op(value) else {
                        continue;
                    };
                    if resource != id {
                        continue;
                    }
                    let start = row.checked_mul(ROW_BYTES)?;
                    let offset = start + WORD_BYTES * value.lane() as u32;
                    let found = locate::locate(&fields, offset, rules)?;
                    let is_indexable = found.steps.iter().any(|step| step.stride >= ROW_BYTES);
                    if function.args(value.inst())[0].is_some() && !is_indexable {
                        return None;
                    }
                }
            }
            Some(fields.into())
        };
        known.or_insert_with(find).clone()
    }

    /// The storage class of a storage buffer, and the decoration of its block.
    pub(super) fn storage_buffer_class(&self) -> (StorageClass, Decoration) {
        match self.options.vulkan {
            Vulkan::V1_0 => (StorageClass::Uniform, Decoration::BufferBlock),
            _ => (StorageClass::StorageBuffer, Decoration::Block),
        }
    }

    /// Declares the block of a buffer that is a struct.
    pub(super) fn struct_type(&mut self, id: ResourceId, contents: &Contents) -> ResourceType {
        let resource = &self.program.resources[id];
        let fields = contents.fields();
        if fields.len() > MOST_MEMBERS || any_field(fields, |it| it.fields.len() > MOST_MEMBERS) {
            let name = &resource.name;
            self.refuse(format!(
                "a struct in '{name}' has more than {MOST_MEMBERS} members"
            ));
        }
        let (class, decoration) = match inline_buffer(resource) {
            _ if is_addressed(resource) => (StorageClass::PhysicalStorageBuffer, Decoration::Block),
            Some(InlineBuffer::PushConstant) => (StorageClass::PushConstant, Decoration::Block),
            Some(_) => (StorageClass::ShaderRecordBufferKHR, Decoration::Block),
            None if resource.class == RegisterClass::ConstantBuffer => {
                (StorageClass::Uniform, Decoration::Block)
            }
            None => self.storage_buffer_class(),
        };
        let structs = &mut self.descriptors.structs;
        let mut layout = Layout {
            out: &mut self.out,
            known: &mut structs.types,
            rules: contents.rules,
            has_narrow_numbers: false,
            in_padding: None,
        };
        let members = if resource.shape == Shape::Structured && !is_addressed(resource) {
            let (elements, stride) = layout.elements(&fields[0]);
            structs.strides.insert(id, stride);
            vec![elements]
        } else if resource.name == Resource::GLOBALS {
            layout.global_members(fields)
        } else {
            layout.members(fields).0
        };
        let block = layout.declare_struct(&block_name(resource), &members);
        let in_padding = layout.in_padding;
        if layout.has_narrow_numbers {
            let capability = match class {
                StorageClass::PushConstant => Capability::StoragePushConstant16,
                StorageClass::Uniform if decoration == Decoration::Block => {
                    Capability::UniformAndStorageBuffer16BitAccess
                }
                _ => Capability::StorageBuffer16BitAccess,
            };
            self.out
                .extension(capability, "SPV_KHR_16bit_storage", Some(Vulkan::V1_1));
        }
        // SPIRV-Cross takes such a struct, and so do drivers if the user asks for no validation.
        if let Some(member) = in_padding
            && !contents.rules.keeps_offsets
            && !self.options.for_source
            && !self.program.flags.contains(Flags::SKIP_VALIDATION)
        {
            self.refuse(format!(
                "'{member}' lies in the last row of the matrix before it, which Vulkan does not allow"
            ));
        }

        self.out.decorate(block, decoration, &[]);
        for member in 0..members.len() as u32 {
            if resource.class == RegisterClass::View {
                self.out
                    .decorate_field(block, member, Decoration::NonWritable, &[]);
            } else if self.is_coherent(resource) {
                self.out
                    .decorate_field(block, member, Decoration::Coherent, &[]);
            }
        }
        ResourceType {
            class,
            id: block,
            scalar: Scalar::Uint,
            shape: resource.shape,
        }
    }

    /// Declares the block of a counter as DXC does: a struct of one integer.
    pub(super) fn counter_type(&mut self) -> ResourceType {
        let (class, decoration) = self.storage_buffer_class();
        let word = self.out.scalar(Scalar::Uint);
        let id = self.out.distinct_type(spirv::Op::TypeStruct, &[word]);
        self.out.name(id, "type.ACSBuffer.counter");
        self.out.name_member(id, 0, "counter");
        self.out.decorate(id, decoration, &[]);
        self.out.decorate_field(id, 0, Decoration::Offset, &[0]);
        ResourceType {
            class,
            id,
            scalar: Scalar::Uint,
            shape: Shape::Constants,
        }
    }

    /// The distance between the elements of a structured buffer that has been declared as a struct.
    pub(super) fn real_stride(&self, id: ResourceId) -> Option<u32> {
        self.descriptors.structs.strides.get(&id).copied()
    }
}

/// The template that declares a buffer, as in `RWStructuredBuffer`.
pub(super) fn template_name(resource: &Resource) -> &'static str {
    let has = |flag| resource.flags.contains(flag);
    match (resource.shape, resource.class) {
        (Shape::Constants, RegisterClass::View) => "TextureBuffer",
        (Shape::Constants, _) => "ConstantBuffer",
        (_, RegisterClass::View) => "StructuredBuffer",
        _ if has(ResourceFlags::APPEND) => "AppendStructuredBuffer",
        _ if has(ResourceFlags::CONSUME) => "ConsumeStructuredBuffer",
        _ if has(ResourceFlags::RASTERIZER_ORDERED) => "RasterizerOrderedStructuredBuffer",
        _ => "RWStructuredBuffer",
    }
}

/// The name that DXC gives a block, by which engines find it: `type.Settings` for a `cbuffer`, and
/// `type.ConstantBuffer.Light` for a template.
fn block_name(resource: &Resource) -> String {
    let element = resource.declaration.as_ref().map(|it| &it.type_name);
    let name = match element.filter(|name| !name.is_empty()) {
        None => Cow::from(resource.name.as_str()),
        Some(element) => {
            let template = match inline_buffer(resource) {
                Some(InlineBuffer::PushConstant) => "PushConstant",
                Some(InlineBuffer::ShaderRecordExt) => "ShaderRecordBufferKHR",
                Some(InlineBuffer::ShaderRecordNv) => "ShaderRecordBufferNV",
                None => template_name(resource),
            };
            format!("{template}.{element}").into()
        }
    };
    format!("type.{name}")
}

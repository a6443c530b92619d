//! Writes an RDEF chunk, with its records in FXC's order.

use hlslc_common::Profile;
use hlslc_common::reflection::{
    Constant, RegisterClass, Resource, ResourceFlags, Shape, TypeClass, TypeInfo,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    BUFFER_WORDS, BindingCodes, HEADER_WORDS, Layout, MEMBER_WORDS, NO_OBJECTS, PROGRAM_TYPES,
    buffer_name, buffer_type, variable_flags,
};
use crate::bytes::{ChunkWriter, pair};

type Resources<'a> = SmallVec<[&'a Resource; 16]>;

/// The count of an unbounded range of constant or texture buffers. That of other resources is 0.
const UNBOUNDED_BUFFERS: u32 = u32::MAX;

/// Appends the data of an RDEF chunk.
///
/// `resources` come in the order of their declarations, which the definitions of `cbuffer`s and
/// `tbuffer`s keep. Shared memory is left out, and so are those without a register, but for an
/// element of a bound array of structured buffers, which then describes it. `flags` are the
/// `D3DCOMPILE_*` ones.
pub fn write<'a>(
    profile: Profile,
    flags: u32,
    creator: &str,
    resources: impl IntoIterator<Item = &'a Resource>,
    out: &mut Vec<u8>,
) {
    let layout = Layout::of(profile);
    let is_listed = |resource: &&Resource| {
        let lists_interfaces =
            resource.name == Resource::INTERFACES && !resource.constants.is_empty();
        resource.class <= RegisterClass::ConstantBuffer
            && (resource.register.is_some() || lists_interfaces)
    };
    let (listed, unlisted): (Resources<'_>, Resources<'_>) =
        resources.into_iter().partition(is_listed);
    let bindings = order_bindings(&listed, layout);
    let buffers = order_buffers(listed, &bindings, &unlisted);

    let constants: usize = buffers.iter().map(|buffer| buffer.constants.len()).sum();
    // A constant has a name, and so has its type.
    let likely_strings = bindings.len() + 2 * constants;
    let mut writer = Writer {
        out: ChunkWriter::new(out),
        layout,
        strings: FxHashMap::with_capacity_and_hasher(likely_strings, Default::default()),
        types: FxHashMap::default(),
    };
    writer.out.reserve(HEADER_WORDS);
    if layout.has_classes() {
        writer.model_5_header(interface_slots(&buffers));
    }
    let binding_table = writer.bindings(&bindings);
    let buffer_table = if buffers.is_empty() {
        0
    } else {
        writer.buffers(&buffers)
    };
    let creator = writer.out.string(creator);
    writer.out.align();

    let program_type = PROGRAM_TYPES
        .iter()
        .find(|(kind, _)| *kind == profile.kind)
        .map_or(0, |row| row.1);
    let target = program_type << 16 | u32::from(profile.major) << 8 | u32::from(profile.minor);
    let header = [
        buffers.len() as u32,
        buffer_table,
        bindings.len() as u32,
        binding_table,
        target,
        flags,
        creator,
    ];
    writer.out.fill(0, &header);
}

/// By class of register, and then by range or by register.
fn order_bindings<'a>(listed: &[&'a Resource], layout: Layout) -> Resources<'a> {
    let mut bindings = Resources::from_slice(listed);
    bindings.retain(|resource| resource.register.is_some());
    bindings.sort_by_key(|resource| {
        let range = layout.has_ranges().then_some(resource.range_id);
        (resource.class, range, resource.register)
    });
    bindings
}

/// The buffers of constants come first, and then the structured ones in the order of their
/// bindings.
fn order_buffers<'a>(
    listed: Resources<'a>,
    bindings: &[&'a Resource],
    unlisted: &[&'a Resource],
) -> Resources<'a> {
    let mut buffers = listed;
    buffers.retain(|resource| resource.shape == Shape::Constants);
    // `$Globals`, `$Params` and the list of interfaces precede the buffers of the source. What only
    // a hull shader's patch function reads follows all that its entry point reads.
    buffers.sort_by_key(|buffer| {
        let is_patch_only = buffer.flags.contains(ResourceFlags::PATCH_ONLY);
        (is_patch_only, !buffer.name.starts_with('$'))
    });
    for &binding in bindings {
        if binding.shape != Shape::Structured {
            continue;
        }
        let is_element = |other: &&Resource| {
            let rest = other.name.strip_prefix(&*binding.name);
            !binding.dimensions.is_empty() && rest.is_some_and(|rest| rest.starts_with('['))
        };
        buffers.push(unlisted.iter().copied().find(is_element).unwrap_or(binding));
    }
    buffers
}

fn interface_slots(buffers: &[&Resource]) -> u32 {
    let variables = buffers
        .iter()
        .filter(|buffer| buffer.name == Resource::INTERFACES)
        .flat_map(|buffer| &buffer.constants);
    variables.map(|variable| variable.size).sum()
}

/// Equal strings, and equal types, are written once.
struct Writer<'a, 'out> {
    out: ChunkWriter<'out>,
    layout: Layout,
    strings: FxHashMap<&'a str, u32>,
    types: FxHashMap<&'a TypeInfo, u32>,
}

impl<'a> Writer<'a, '_> {
    fn string(&mut self, text: &'a str) -> u32 {
        *self
            .strings
            .entry(text)
            .or_insert_with(|| self.out.string(text))
    }

    /// A mark of the version, the size in bytes of each kind of record, and the interface slots.
    fn model_5_header(&mut self, interface_slots: u32) {
        const MARK_5_0: u32 = u32::from_le_bytes(*b"RD11");
        const MARK_5_1: u32 = 0x2544_1313;
        const OWN_WORDS: usize = 8;
        let Layout {
            binding,
            variable,
            ty,
        } = self.layout;
        let mark = if self.layout.has_ranges() {
            MARK_5_1
        } else {
            MARK_5_0
        };
        let sizes = [
            HEADER_WORDS + OWN_WORDS,
            BUFFER_WORDS,
            binding,
            variable,
            ty,
            MEMBER_WORDS,
        ];
        self.out.words(&[mark]);
        self.out.words(&sizes.map(|words| words as u32 * 4));
        self.out.words(&[interface_slots]);
    }

    fn bindings(&mut self, resources: &[&'a Resource]) -> u32 {
        const USER_PACKED: u32 = 1;
        let size = self.layout.binding;
        let table = self.out.reserve(resources.len() * size);
        for (position, resource) in resources.iter().enumerate() {
            let mut codes = BindingCodes::of(resource);
            // In shader model 5.1 FXC says this only of a `cbuffer` or a `tbuffer`.
            if self.layout.has_ranges()
                && (resource.shape != Shape::Constants
                    || resource.flags.contains(ResourceFlags::TEMPLATED))
            {
                codes.flags &= !USER_PACKED;
            }
            let record = [
                self.string(&resource.name),
                codes.input_type,
                codes.return_type,
                codes.dimension,
                codes.samples,
                resource.register.unwrap_or(0),
                if resource.count == 0 && resource.shape == Shape::Constants {
                    UNBOUNDED_BUFFERS
                } else {
                    resource.count
                },
                codes.flags,
                resource.space,
                resource.range_id,
            ];
            self.out
                .fill(table + (position * size * 4) as u32, &record[..size]);
        }
        table
    }

    fn buffers(&mut self, buffers: &[&'a Resource]) -> u32 {
        let table = self.out.reserve(buffers.len() * BUFFER_WORDS);
        for (position, buffer) in buffers.iter().enumerate() {
            let record = [
                match buffer_name(buffer) {
                    name if name == buffer.name => self.string(&buffer.name),
                    name => self.out.string(&name),
                },
                buffer.constants.len() as u32,
                self.variables(&buffer.constants),
                match buffer.shape {
                    Shape::Structured => buffer.stride,
                    // A slot counts as a byte.
                    _ if buffer.name == Resource::INTERFACES => {
                        interface_slots(&[buffer]).next_multiple_of(16)
                    }
                    _ => buffer.size,
                },
                0,
                buffer_type(buffer).unwrap_or(0),
            ];
            self.out
                .fill(table + (position * BUFFER_WORDS * 4) as u32, &record);
        }
        table
    }

    fn variables(&mut self, constants: &'a [Constant]) -> u32 {
        let size = self.layout.variable;
        let table = self.out.reserve(constants.len() * size);
        for (position, constant) in constants.iter().enumerate() {
            let (first_texture, textures) = constant.textures.unwrap_or((NO_OBJECTS, 0));
            let (first_sampler, samplers) = constant.samplers.unwrap_or((NO_OBJECTS, 0));
            let record = [
                self.string(&constant.name),
                constant.offset,
                constant.size,
                variable_flags(constant),
                self.ty(&constant.ty),
                constant
                    .default
                    .as_ref()
                    .map_or(0, |value| self.out.bytes(value)),
                first_texture,
                textures,
                first_sampler,
                samplers,
            ];
            self.out
                .fill(table + (position * size * 4) as u32, &record[..size]);
        }
        table
    }

    fn ty(&mut self, ty: &'a TypeInfo) -> u32 {
        if let Some(&at) = self.types.get(ty) {
            return at;
        }
        let mut name = 0;
        let mut supertypes = [0; 4];
        if self.layout.has_classes() {
            name = self.string(&ty.name);
            supertypes = self.supertypes(ty);
        }
        let mut members = Vec::with_capacity(ty.members.len() * MEMBER_WORDS);
        for member in &ty.members {
            members.extend([
                self.string(&member.name),
                self.ty(&member.ty),
                member.offset,
            ]);
        }
        let record = [
            pair(ty.class as u16, ty.base.0),
            pair(ty.rows, ty.columns),
            pair(ty.elements as u16, ty.members.len() as u16),
            if members.is_empty() {
                0
            } else {
                self.out.words(&members)
            },
            supertypes[0],
            supertypes[1],
            supertypes[2],
            supertypes[3],
            name,
        ];
        let at = self.out.words(&record[..self.layout.ty]);
        self.types.insert(ty, at);
        at
    }

    /// The words of a type for its subtype, its base class, and the number and table of its
    /// interfaces.
    fn supertypes(&mut self, ty: &'a TypeInfo) -> [u32; 4] {
        let mut base = 0;
        let mut interfaces = Vec::new();
        for supertype in &ty.supertypes {
            let at = self.ty(supertype);
            if supertype.class == TypeClass::InterfaceClass {
                interfaces.push(at)
            } else {
                base = at
            }
        }
        match interfaces[..] {
            [] => [0, base, 0, 0],
            [subtype, ..] if ty.class == TypeClass::InterfacePointer => [subtype, 0, 0, 0],
            _ => [
                0,
                base,
                interfaces.len() as u32,
                self.out.words(&interfaces),
            ],
        }
    }
}

//! Writes an RDEF chunk, with its records in FXC's order.

use hlslc_common::Profile;
use hlslc_common::reflection::{
    Constant, RegisterClass, Resource, ResourceFlags, Shape, TypeClass, TypeInfo,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{BindingCodes, Layout, PROGRAM_TYPES, buffer_name, buffer_type, variable_flags};
use crate::bytes::{ChunkWriter, pair};

const BUFFER_WORDS: usize = 6;
/// The count of an unbounded range of constant or texture buffers. That of other resources is 0.
const UNBOUNDED_BUFFERS: u32 = u32::MAX;

/// Appends the data of an RDEF chunk.
///
/// `resources` come in the order of their declarations, which the definitions of `cbuffer`s and `tbuffer`s keep.
/// Shared memory is left out, and so are those without a register, but for an element of a bound array of structured
/// buffers, which then describes it. `flags` are the `D3DCOMPILE_*` ones.
pub fn write<'a>(
    profile: Profile,
    flags: u32,
    creator: &str,
    resources: impl IntoIterator<Item = &'a Resource>,
    out: &mut Vec<u8>,
) {
    let listed = |resource: &&Resource| {
        let lists_interfaces =
            resource.name == Resource::INTERFACES && !resource.constants.is_empty();
        resource.class <= RegisterClass::ConstantBuffer
            && (resource.register.is_some() || lists_interfaces)
    };
    let (mut bindings, unlisted): (SmallVec<[&Resource; 16]>, SmallVec<[&Resource; 16]>) =
        resources.into_iter().partition(listed);
    let mut buffers = bindings.clone();
    buffers.retain(|resource| resource.shape == Shape::Constants);
    // The list of interfaces follows `$Globals` and `$Params`.
    buffers.sort_by_key(|buffer| {
        (
            buffer.flags.contains(ResourceFlags::PATCH_ONLY),
            !buffer.name.starts_with('$'),
        )
    });
    bindings.retain(|resource| resource.register.is_some());
    let has_ranges = profile.at_least(5, 1);
    bindings.sort_by_key(|resource| {
        (
            resource.class,
            has_ranges.then_some(resource.range_id),
            resource.register,
        )
    });
    for &array in bindings
        .iter()
        .filter(|resource| resource.shape == Shape::Structured)
    {
        let is_element = |it: &&Resource| {
            it.name
                .strip_prefix(&*array.name)
                .is_some_and(|rest| rest.starts_with('['))
        };
        let element = if array.dimensions.is_empty() {
            None
        } else {
            unlisted.iter().copied().find(is_element)
        };
        buffers.push(element.unwrap_or(array));
    }

    let layout = Layout::of(profile);
    let names = bindings.len()
        + buffers
            .iter()
            .map(|buffer| buffer.constants.len() * 2)
            .sum::<usize>();
    let mut writer = Writer {
        out: ChunkWriter::new(out),
        layout,
        strings: FxHashMap::with_capacity_and_hasher(names, Default::default()),
        types: FxHashMap::default(),
    };
    writer.out.reserve(7);
    if profile.major >= 5 {
        let magic = if has_ranges {
            0x2544_1313
        } else {
            u32::from_le_bytes(*b"RD11")
        };
        let [binding, variable, ty] =
            [layout.binding, layout.variable, layout.ty].map(|words| words as u32 * 4);
        writer.out.words(&[
            magic,
            60,
            BUFFER_WORDS as u32 * 4,
            binding,
            variable,
            ty,
            12,
            interface_slots(&buffers),
        ]);
    }
    let binding_table = writer.bindings(&bindings, has_ranges);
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

fn interface_slots(buffers: &[&Resource]) -> u32 {
    let variables = buffers
        .iter()
        .filter(|buffer| buffer.name == Resource::INTERFACES)
        .flat_map(|buffer| &buffer.constants);
    variables.map(|variable| variable.size).sum()
}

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

    fn bindings(&mut self, resources: &[&'a Resource], has_ranges: bool) -> u32 {
        const USER_PACKED: u32 = 1;
        let size = self.layout.binding;
        let table = self.out.reserve(resources.len() * size);
        for (position, resource) in resources.iter().enumerate() {
            let mut codes = BindingCodes::of(resource);
            // In shader model 5.1 FXC says this only of a `cbuffer` or a `tbuffer`.
            if has_ranges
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
            let (first_texture, textures) = constant.textures.unwrap_or((u32::MAX, 0));
            let (first_sampler, samplers) = constant.samplers.unwrap_or((u32::MAX, 0));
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
        let name = if self.layout.ty > 4 {
            self.string(&ty.name)
        } else {
            0
        };
        let supertypes = if self.layout.ty > 4 {
            self.supertypes(ty)
        } else {
            [0; 4]
        };
        let mut members = Vec::with_capacity(ty.members.len() * 3);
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

    /// The words of a type for its subtype, its base class, and the number and table of its interfaces.
    fn supertypes(&mut self, ty: &'a TypeInfo) -> [u32; 4] {
        let (mut base, mut interfaces) = (0, Vec::new());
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

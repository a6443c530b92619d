//! Reads an RDEF chunk.

use hlslc_common::reflection::{
    BaseType, Constant, Member, RegisterClass, Resource, ResourceFlags, Shape, TexelType,
    TypeClass, TypeInfo,
};
use hlslc_common::{Name, Profile};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    DIMENSIONS, FIRST_ELEMENT, INPUT_FLAGS, INPUT_TYPES, Layout, PROGRAM_TYPES, Reflection,
    TEMPLATE_PREFIX, buffer_type,
};
use crate::{Chunk, Damage};

/// Records can be shared, so a small chunk could describe a tree of any size. This many bytes of model are allowed.
const BUDGET: usize = 1 << 27;
const DEEPEST_TYPE: usize = 128;

/// Reads an RDEF chunk.
pub fn read(chunk: Chunk<'_>) -> Result<Reflection, Damage> {
    let [
        buffer_count,
        buffer_table,
        binding_count,
        binding_table,
        target,
        flags,
        creator,
    ] = chunk.words(0)?;
    let kind = PROGRAM_TYPES.iter().find(|row| row.1 == target >> 16);
    let kind = kind
        .ok_or_else(|| chunk.damage(16, "unknown kind of shader"))?
        .0;
    let profile = Profile::new(kind, (target >> 8) as u8, target as u8);
    let mut reader = Reader {
        chunk,
        layout: Layout::of(profile),
        budget: BUDGET,
        type_records: Vec::with_capacity(64),
    };

    let records = chunk.records(binding_table, binding_count, reader.layout.binding * 4)?;
    let mut resources = Vec::with_capacity(binding_count as usize);
    for at in records {
        resources.push(reader.binding(at)?);
    }
    let bindings = resources.len();

    // Two buffers may have one name; then the first definition belongs to the first binding.
    let mut undefined = FxHashMap::<_, SmallVec<[usize; 2]>>::default();
    for (position, resource) in resources.iter().enumerate().rev() {
        if let Some(kind) = buffer_type(resource) {
            undefined
                .entry((resource.name.clone(), kind))
                .or_default()
                .push(position);
        }
    }
    let mut buffers = Vec::new();
    for at in chunk.records(buffer_table, buffer_count, 24)? {
        let [name, count, table, size, _flags, kind] = chunk.words(at)?;
        let name = reader.string(name)?;
        let templated = name
            .strip_prefix(TEMPLATE_PREFIX)
            .filter(|_| kind == 1)
            .map(Name::new);
        let flags = if templated.is_some() {
            ResourceFlags::TEMPLATED
        } else {
            ResourceFlags::empty()
        };
        let name = templated.unwrap_or(name);
        let mut bound = undefined
            .get_mut(&(name.clone(), kind))
            .and_then(SmallVec::pop);
        if bound.is_none() && name.ends_with(FIRST_ELEMENT) {
            let array = name.trim_end_matches(FIRST_ELEMENT);
            bound = undefined
                .get_mut(&(array.into(), kind))
                .and_then(SmallVec::pop);
            if let Some(resource) = bound.map(|position| &mut resources[position]) {
                // The name tells how many dimensions there are, and nothing tells their lengths.
                resource.dimensions = vec![1; (name.len() - array.len()) / FIRST_ELEMENT.len()];
                resource.dimensions[0] = resource.count;
            }
        }
        // Shader model 4 may describe an array by a later element. The definition keeps that name, and the array gets
        // a copy.
        let array = name.split_once('[').filter(|_| bound.is_none());
        let array = array.and_then(|(array, _)| undefined.get_mut(&(array.into(), kind))?.pop());
        let position = bound.unwrap_or_else(|| {
            let bank = if kind & 1 == 0 {
                RegisterClass::ConstantBuffer
            } else {
                RegisterClass::View
            };
            let (shape, stride) = if kind == 3 {
                (Shape::Structured, size)
            } else {
                (Shape::Constants, 0)
            };
            resources.push(Resource {
                name,
                class: bank,
                shape,
                stride,
                count: 1,
                ..Resource::default()
            });
            resources.len() - 1
        });
        let records = chunk.records(table, count, reader.layout.variable * 4)?;
        let resource = &mut resources[position];
        resource.constants = Vec::with_capacity(count as usize);
        for at in records {
            resource.constants.push(reader.variable(at)?);
        }
        resource.flags |= flags;
        if resource.shape == Shape::Constants {
            resource.size = size;
        }
        if let Some(array) = array {
            resources[array].constants = resources[position].constants.clone();
        }
        buffers.push(position);
    }
    Ok(Reflection {
        profile,
        flags,
        creator: chunk.string(creator)?,
        resources,
        bindings,
        buffers,
        type_records: reader.type_records,
    })
}

struct Reader<'a> {
    chunk: Chunk<'a>,
    layout: Layout,
    budget: usize,
    type_records: Vec<u32>,
}

impl Reader<'_> {
    fn spend(&mut self, at: usize, bytes: usize) -> Result<(), Damage> {
        self.budget = self
            .budget
            .checked_sub(bytes)
            .ok_or_else(|| self.chunk.damage(at, "it describes too much"))?;
        Ok(())
    }

    fn string(&mut self, at: u32) -> Result<Name, Damage> {
        let name = self.chunk.string(at)?;
        self.spend(at as usize, name.len() + size_of::<Constant>())?;
        Ok(name)
    }

    fn binding(&mut self, at: usize) -> Result<Resource, Damage> {
        let [
            name,
            input_type,
            return_type,
            dimension,
            samples,
            register,
            count,
            bits,
        ] = self.chunk.words(at)?;
        let [space, range_id] = if self.layout.binding > 8 {
            self.chunk.words(at + 32)?
        } else {
            [0, 0]
        };
        let name = self.string(name)?;
        let bad = || self.chunk.damage(at, "a binding has an unknown type");
        let &(bank, shape, kind) = INPUT_TYPES.get(input_type as usize).ok_or_else(bad)?;
        let flags = INPUT_FLAGS
            .iter()
            .filter(|(_, bit)| bits & bit != 0)
            .fold(kind, |flags, row| flags | row.0);
        let register = Some(register);
        let mut resource = Resource {
            name,
            class: bank,
            shape,
            flags,
            count,
            space,
            register,
            range_id,
            ..Resource::default()
        };
        if shape == Shape::Structured {
            resource.stride = samples;
        } else if shape == Shape::None && bank != RegisterClass::Sampler {
            resource.shape = *DIMENSIONS.get(dimension as usize).ok_or_else(bad)?;
            resource.texel = u8::try_from(return_type)
                .ok()
                .and_then(TexelType::from_repr)
                .ok_or_else(bad)?;
            resource.components = (bits >> 2 & 3) as u8 + 1;
            resource.samples = if resource.shape.is_multisampled() {
                samples
            } else {
                0
            };
        }
        Ok(resource)
    }

    fn variable(&mut self, at: usize) -> Result<Constant, Damage> {
        let [name, offset, size, flags, ty, default] = self.chunk.words(at)?;
        let objects = if self.layout.variable > 6 {
            self.chunk.words(at + 24)?
        } else {
            [u32::MAX, 0, u32::MAX, 0]
        };
        let range =
            |first: u32, count: u32| (first != u32::MAX || count != 0).then_some((first, count));
        let default = (default != 0)
            .then(|| self.chunk.bytes(default as usize, size as usize))
            .transpose()?;
        self.spend(at, default.map_or(0, <[u8]>::len))?;
        Ok(Constant {
            name: self.string(name)?,
            offset,
            size,
            ty: self.ty(ty as usize, 0)?,
            default: default.map(<[u8]>::to_vec),
            used: flags & 2 != 0,
            user_packed: flags & 1 != 0,
            is_parameter: flags & 8 != 0,
            textures: range(objects[0], objects[1]),
            samplers: range(objects[2], objects[3]),
        })
    }

    fn ty(&mut self, at: usize, depth: usize) -> Result<TypeInfo, Damage> {
        if depth > DEEPEST_TYPE {
            return Err(self.chunk.damage(at, "types nest too deeply"));
        }
        self.type_records.push(at as u32);
        let [kind, size, counts, table] = self.chunk.words(at)?;
        let class = TypeClass::from_repr(kind as u16)
            .ok_or_else(|| self.chunk.damage(at, "unknown class of type"))?;
        let [subtype, base, interface_count, interface_table, name] = if self.layout.ty > 4 {
            self.chunk.words(at + 16)?
        } else {
            [0; 5]
        };
        self.spend(at, size_of::<TypeInfo>())?;
        let direct = if class == TypeClass::InterfacePointer {
            subtype
        } else {
            base
        };
        let mut supertypes = Vec::from_iter(
            (direct != 0)
                .then(|| self.ty(direct as usize, depth + 1))
                .transpose()?,
        );
        for at in self.chunk.records(interface_table, interface_count, 4)? {
            supertypes.push(self.ty(self.chunk.word(at)? as usize, depth + 1)?);
        }
        let mut members = Vec::new();
        for at in self.chunk.records(table, counts >> 16, 12)? {
            let [name, ty, offset] = self.chunk.words(at)?;
            members.push(Member {
                name: self.string(name)?,
                offset,
                ty: self.ty(ty as usize, depth + 1)?,
            });
        }
        Ok(TypeInfo {
            name: if name == 0 {
                Name::default()
            } else {
                self.string(name)?
            },
            class,
            base: BaseType((kind >> 16) as u16),
            rows: size as u16,
            columns: (size >> 16) as u16,
            elements: counts & 0xffff,
            members,
            supertypes,
        })
    }
}

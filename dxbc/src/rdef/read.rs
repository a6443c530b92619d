//! Reads an RDEF chunk.

use hlslc_common::reflection::{
    BaseType, Constant, Member, RegisterClass, Resource, ResourceFlags, Shape, TexelType,
    TypeClass, TypeInfo,
};
use hlslc_common::{Name, Profile};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    BUFFER_WORDS, COMPONENTS_MASK, COMPONENTS_SHIFT, DIMENSIONS, FIRST_ELEMENT, INPUT_FLAGS,
    INPUT_TYPES, Layout, MEMBER_WORDS, NO_OBJECTS, PROGRAM_TYPES, Reflection, TEMPLATE_PREFIX,
    buffer_kind, buffer_type, variable_flag,
};
use crate::bytes::halves;
use crate::{Chunk, Damage};

/// Records can be shared, so a small chunk could describe a tree of any size. This many bytes of
/// model are allowed.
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
    let (version, program_type) = halves(target);
    let Some(&(kind, _)) = PROGRAM_TYPES
        .iter()
        .find(|row| row.1 == program_type.into())
    else {
        return Err(chunk.damage(16, "unknown kind of shader"));
    };
    let [minor, major] = version.to_le_bytes();
    let profile = Profile::new(kind, major, minor);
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

    let mut undefined = Undefined::new(&resources);
    let mut buffers = Vec::new();
    for at in chunk.records(buffer_table, buffer_count, BUFFER_WORDS * 4)? {
        buffers.push(reader.buffer(at, &mut resources, &mut undefined)?);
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

/// The bindings that still lack their buffer definition, by name and `D3D_CBUFFER_TYPE`.
struct Undefined(FxHashMap<(Name, u32), SmallVec<[usize; 2]>>);

impl Undefined {
    fn new(resources: &[Resource]) -> Self {
        let mut positions = FxHashMap::<_, SmallVec<_>>::default();
        for (position, resource) in resources.iter().enumerate().rev() {
            if let Some(kind) = buffer_type(resource) {
                let key = (resource.name.clone(), kind);
                positions.entry(key).or_default().push(position);
            }
        }
        Self(positions)
    }

    /// Two buffers may have one name. Then the first definition belongs to the first binding.
    fn take(&mut self, name: Name, kind: u32) -> Option<usize> {
        self.0.get_mut(&(name, kind))?.pop()
    }

    /// The binding that the definition called `name` describes. A range of structured buffers is
    /// described by its first element.
    fn take_for(&mut self, name: &Name, kind: u32, resources: &mut [Resource]) -> Option<usize> {
        if let Some(position) = self.take(name.clone(), kind) {
            return Some(position);
        }
        let array = name.trim_end_matches(FIRST_ELEMENT);
        let position = self.take(array.into(), kind)?;
        // The name tells how many dimensions there are, and nothing tells their lengths.
        let resource = &mut resources[position];
        resource.dimensions = vec![1; (name.len() - array.len()) / FIRST_ELEMENT.len()];
        resource.dimensions[0] = resource.count;
        Some(position)
    }
}

/// The resource for a buffer definition that has no binding.
fn unbound_buffer(name: Name, kind: u32, size: u32) -> Resource {
    let mut resource = Resource {
        name,
        class: RegisterClass::ConstantBuffer,
        shape: Shape::Constants,
        count: 1,
        ..Resource::default()
    };
    if kind == buffer_kind::TEXTURE || kind == buffer_kind::STRUCTURED {
        resource.class = RegisterClass::View;
    }
    if kind == buffer_kind::STRUCTURED {
        resource.shape = Shape::Structured;
        resource.stride = size;
    }
    resource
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

    /// Reads a buffer definition into its resource, and returns the position of that.
    fn buffer(
        &mut self,
        at: usize,
        resources: &mut Vec<Resource>,
        undefined: &mut Undefined,
    ) -> Result<usize, Damage> {
        let [name, count, table, size, _flags, kind] = self.chunk.words(at)?;
        let mut name = self.string(name)?;
        let mut flags = ResourceFlags::empty();
        if kind == buffer_kind::TEXTURE
            && let Some(plain) = name.strip_prefix(TEMPLATE_PREFIX)
        {
            name = Name::new(plain);
            flags = ResourceFlags::TEMPLATED;
        }
        let records = self.chunk.records(table, count, self.layout.variable * 4)?;
        let mut constants = Vec::with_capacity(count as usize);
        for at in records {
            constants.push(self.variable(at)?);
        }

        let position = undefined
            .take_for(&name, kind, resources)
            .unwrap_or_else(|| {
                // Shader model 4 may describe an array by a later element. The definition keeps
                // that name, and the array gets a copy.
                if let Some((array, _)) = name.split_once('[')
                    && let Some(array) = undefined.take(array.into(), kind)
                {
                    resources[array].constants = constants.clone();
                }
                resources.push(unbound_buffer(name, kind, size));
                resources.len() - 1
            });
        let resource = &mut resources[position];
        resource.constants = constants;
        resource.flags |= flags;
        if resource.shape == Shape::Constants {
            resource.size = size;
        }
        Ok(position)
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
        let [space, range_id] = if self.layout.has_ranges() {
            self.chunk.words(at + Layout::MODEL_4.binding * 4)?
        } else {
            [0, 0]
        };
        let name = self.string(name)?;
        let bad = || self.chunk.damage(at, "a binding has an unknown type");
        let &(bank, shape, kind) = INPUT_TYPES.get(input_type as usize).ok_or_else(bad)?;
        let mut flags = kind;
        for (flag, bit) in INPUT_FLAGS {
            flags.set(flag, bits & bit != 0);
        }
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
            resource.components = (bits >> COMPONENTS_SHIFT & COMPONENTS_MASK) as u8 + 1;
            resource.samples = if resource.shape.is_multisampled() {
                samples
            } else {
                0
            };
        }
        Ok(resource)
    }

    fn variable(&mut self, at: usize) -> Result<Constant, Damage> {
        let [name, offset, size, flags, ty, default_at] = self.chunk.words(at)?;
        let [first_texture, textures, first_sampler, samplers] = if self.layout.has_classes() {
            self.chunk.words(at + Layout::MODEL_4.variable * 4)?
        } else {
            [NO_OBJECTS, 0, NO_OBJECTS, 0]
        };
        let range =
            |first: u32, count: u32| (first != NO_OBJECTS || count != 0).then_some((first, count));
        let mut default = None;
        if default_at != 0 {
            let bytes = self.chunk.bytes(default_at as usize, size as usize)?;
            self.spend(at, bytes.len())?;
            default = Some(bytes.to_vec());
        }
        Ok(Constant {
            name: self.string(name)?,
            offset,
            size,
            ty: self.ty(ty as usize, 0)?,
            default,
            used: flags & variable_flag::USED != 0,
            user_packed: flags & variable_flag::USER_PACKED != 0,
            is_parameter: flags & variable_flag::INTERFACE_PARAMETER != 0,
            textures: range(first_texture, textures),
            samplers: range(first_sampler, samplers),
        })
    }

    fn ty(&mut self, at: usize, depth: usize) -> Result<TypeInfo, Damage> {
        if depth > DEEPEST_TYPE {
            return Err(self.chunk.damage(at, "types nest too deeply"));
        }
        self.type_records.push(at as u32);
        let [kind, size, counts, member_table] = self.chunk.words(at)?;
        let (class, base) = halves(kind);
        let (rows, columns) = halves(size);
        let (elements, member_count) = halves(counts);
        let Some(class) = TypeClass::from_repr(class) else {
            return Err(self.chunk.damage(at, "unknown class of type"));
        };
        let [subtype, base_class, interface_count, interface_table, name] =
            if self.layout.has_classes() {
                self.chunk.words(at + Layout::MODEL_4.ty * 4)?
            } else {
                [0; 5]
            };
        self.spend(at, size_of::<TypeInfo>())?;

        let mut supertypes = Vec::new();
        let direct = match class {
            TypeClass::InterfacePointer => subtype,
            _ => base_class,
        };
        if direct != 0 {
            supertypes.push(self.ty(direct as usize, depth + 1)?);
        }
        for at in self.chunk.records(interface_table, interface_count, 4)? {
            supertypes.push(self.ty(self.chunk.word(at)? as usize, depth + 1)?);
        }
        let mut members = Vec::new();
        for at in self
            .chunk
            .records(member_table, member_count.into(), MEMBER_WORDS * 4)?
        {
            let [name, ty, offset] = self.chunk.words(at)?;
            members.push(Member {
                name: self.string(name)?,
                offset,
                ty: self.ty(ty as usize, depth + 1)?,
            });
        }
        let name = match name {
            0 => Name::default(),
            at => self.string(at)?,
        };
        Ok(TypeInfo {
            name,
            class,
            base: BaseType(base),
            rows,
            columns,
            elements: elements.into(),
            members,
            supertypes,
            bit_fields: Vec::new(),
        })
    }
}

//! The IFCE chunk: the classes that an application can bind to a shader's interface slots.

use hlslc_common::Name;

use crate::bytes::{ChunkWriter, halves, pair};
use crate::{Chunk, Damage};

/// A class that implements an interface of the shader. Its position in the list is its id.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClassType {
    pub name: Name,
    /// The rows that an instance takes in a constant buffer.
    pub stride: u16,
    pub textures: u16,
    pub samplers: u16,
}

/// A variable of a class type.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClassInstance {
    pub name: Name,
    pub type_id: u16,
    /// 1 unless it is an array.
    pub count: u16,
    /// Its constant buffer and its first row there, if the code reads its numbers.
    pub constants: Option<(u16, u16)>,
    pub first_texture: Option<u16>,
    pub first_sampler: Option<u16>,
}

/// The slots of one interface variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SlotRange {
    pub count: u32,
    /// Each class that can be bound here: its id and its function table.
    pub tables: Vec<(u16, u32)>,
}

/// All that an IFCE chunk holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Classes {
    pub types: Vec<ClassType>,
    pub instances: Vec<ClassInstance>,
    pub slots: Vec<SlotRange>,
}

// The sizes of the header and the records, in words.
const HEADER_WORDS: usize = 9;
const TYPE_WORDS: usize = 3;
const INSTANCE_WORDS: usize = 4;
const RANGE_WORDS: usize = 4;

/// Stands for a register that an instance does not have.
const NO_REGISTER: u16 = u16::MAX;

impl Classes {
    /// Reads an IFCE chunk.
    pub fn read(chunk: Chunk<'_>) -> Result<Self, Damage> {
        const MOST_RANGES: u32 = 253;
        const MOST_CLASSES: u32 = 1 << 12;
        let [instance_count, type_count, range_count, _slot_count] = chunk.words(0)?;
        let [instance_table, type_table, range_table] = chunk.words(16)?;
        if range_count > MOST_RANGES || type_count.max(instance_count) > MOST_CLASSES {
            return Err(chunk.damage(0, "too many classes or slots"));
        }
        let mut classes = Self::default();
        for at in chunk.records(type_table, type_count, TYPE_WORDS * 4)? {
            classes.types.push(ClassType::read(chunk, at)?);
        }
        for at in chunk.records(instance_table, instance_count, INSTANCE_WORDS * 4)? {
            classes.instances.push(ClassInstance::read(chunk, at)?);
        }
        for at in chunk.records(range_table, range_count, RANGE_WORDS * 4)? {
            classes.slots.push(SlotRange::read(chunk, at)?);
        }
        Ok(classes)
    }

    /// Appends the data of an IFCE chunk.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut out = ChunkWriter::new(out);
        out.reserve(HEADER_WORDS);
        let range_table = out.reserve(self.slots.len() * RANGE_WORDS);
        let type_table = out.reserve(self.types.len() * TYPE_WORDS);
        let instance_table = out.reserve(self.instances.len() * INSTANCE_WORDS);
        let records = |table: u32, words: usize| (table..).step_by(words * 4);
        for (range, at) in self.slots.iter().zip(records(range_table, RANGE_WORDS)) {
            range.write(&mut out, at);
        }
        for (instance, at) in self
            .instances
            .iter()
            .zip(records(instance_table, INSTANCE_WORDS))
        {
            instance.write(&mut out, at);
        }
        for (ty, at) in self.types.iter().zip(records(type_table, TYPE_WORDS)) {
            ty.write(&mut out, at);
        }
        let header = [
            self.instances.len() as u32,
            self.types.len() as u32,
            self.slots.len() as u32,
            self.slots.iter().map(|range| range.count).sum(),
            instance_table,
            type_table,
            range_table,
        ];
        out.fill(0, &header);
    }
}

impl ClassType {
    fn read(chunk: Chunk<'_>, at: usize) -> Result<Self, Damage> {
        let [name, id_and_stride, objects] = chunk.words(at)?;
        let (_id, stride) = halves(id_and_stride);
        let (textures, samplers) = halves(objects);
        Ok(Self {
            name: chunk.string(name)?,
            stride,
            textures,
            samplers,
        })
    }

    fn write(&self, out: &mut ChunkWriter<'_>, at: u32) {
        let name = out.string(&self.name);
        out.align();
        let objects = pair(self.textures, self.samplers);
        out.fill(at, &[name, pair(0, self.stride), objects]);
    }
}

impl ClassInstance {
    fn read(chunk: Chunk<'_>, at: usize) -> Result<Self, Damage> {
        let [name, type_and_count, constants, objects] = chunk.words(at)?;
        let (type_id, count) = halves(type_and_count);
        let (buffer, row) = halves(constants);
        let (texture, sampler) = halves(objects);
        let register = |number: u16| (number != NO_REGISTER).then_some(number);
        Ok(Self {
            name: chunk.string(name)?,
            type_id,
            count,
            constants: register(buffer).map(|buffer| (buffer, row)),
            first_texture: register(texture),
            first_sampler: register(sampler),
        })
    }

    fn write(&self, out: &mut ChunkWriter<'_>, at: u32) {
        let name = out.string(&self.name);
        out.align();
        let (buffer, row) = self.constants.unwrap_or((NO_REGISTER, NO_REGISTER));
        let texture = self.first_texture.unwrap_or(NO_REGISTER);
        let sampler = self.first_sampler.unwrap_or(NO_REGISTER);
        let type_and_count = pair(self.type_id, self.count);
        out.fill(
            at,
            &[
                name,
                type_and_count,
                pair(buffer, row),
                pair(texture, sampler),
            ],
        );
    }
}

impl SlotRange {
    fn read(chunk: Chunk<'_>, at: usize) -> Result<Self, Damage> {
        let [count, class_count, id_list, table_list] = chunk.words(at)?;
        let id_bytes = chunk.bytes(id_list as usize, (class_count as usize).saturating_mul(2))?;
        let (ids, _) = id_bytes.as_chunks::<2>();
        let mut tables = Vec::with_capacity(ids.len());
        for (&id, at) in ids.iter().zip(chunk.records(table_list, class_count, 4)?) {
            tables.push((u16::from_le_bytes(id), chunk.word(at)?));
        }
        Ok(Self { count, tables })
    }

    fn write(&self, out: &mut ChunkWriter<'_>, at: u32) {
        let (ids, tables): (Vec<u16>, Vec<u32>) = self.tables.iter().copied().unzip();
        let id_bytes: Vec<u8> = ids.into_iter().flat_map(u16::to_le_bytes).collect();
        let id_list = out.bytes(&id_bytes);
        let table_list = out.words(&tables);
        out.fill(at, &[self.count, tables.len() as u32, id_list, table_list]);
    }
}

//! The IFCE chunk: the classes that an application can bind to a shader's interface slots.

use hlslc_common::Name;

use crate::bytes::{ChunkWriter, pair};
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

fn halves(word: u32) -> (u16, u16) {
    (word as u16, (word >> 16) as u16)
}

impl Classes {
    /// Reads an IFCE chunk.
    pub fn read(chunk: Chunk<'_>) -> Result<Self, Damage> {
        const MOST_RANGES: u32 = 253;
        const MOST_CLASSES: u32 = 1 << 12;
        let [
            instances,
            types,
            ranges,
            _slots,
            instance_table,
            type_table,
            range_table,
        ] = chunk.words(0)?;
        if ranges > MOST_RANGES || types.max(instances) > MOST_CLASSES {
            return Err(chunk.damage(0, "too many classes or slots"));
        }
        let mut classes = Self::default();
        for at in chunk.records(type_table, types, 12)? {
            let [name, stride, objects] = chunk.words(at)?;
            let (textures, samplers) = halves(objects);
            classes.types.push(ClassType {
                name: chunk.string(name)?,
                stride: halves(stride).1,
                textures,
                samplers,
            });
        }
        for at in chunk.records(instance_table, instances, 16)? {
            let [name, ty, place, objects] = chunk.words(at)?;
            let ((type_id, count), (buffer, offset)) = (halves(ty), halves(place));
            let register = |number: u16| (number != u16::MAX).then_some(number);
            let (first_texture, first_sampler) =
                (register(halves(objects).0), register(halves(objects).1));
            let name = chunk.string(name)?;
            classes.instances.push(ClassInstance {
                name,
                type_id,
                count,
                constants: register(buffer).map(|buffer| (buffer, offset)),
                first_texture,
                first_sampler,
            });
        }
        for at in chunk.records(range_table, ranges, 16)? {
            let [count, choices, ids, tables] = chunk.words(at)?;
            let ids = chunk
                .bytes(ids as usize, (choices as usize).saturating_mul(2))?
                .as_chunks::<2>()
                .0;
            let tables = ids.iter().zip(chunk.records(tables, choices, 4)?);
            let tables = tables.map(|(&id, at)| Ok((u16::from_le_bytes(id), chunk.word(at)?)));
            classes.slots.push(SlotRange {
                count,
                tables: tables.collect::<Result<_, _>>()?,
            });
        }
        Ok(classes)
    }

    /// Appends the data of an IFCE chunk.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut out = ChunkWriter::new(out);
        out.reserve(9);
        let range_table = out.reserve(self.slots.len() * 4);
        let type_table = out.reserve(self.types.len() * 3);
        let instance_table = out.reserve(self.instances.len() * 4);
        for (range, at) in self.slots.iter().zip((range_table..).step_by(16)) {
            let ids = out.bytes(
                &range
                    .tables
                    .iter()
                    .flat_map(|(id, _)| id.to_le_bytes())
                    .collect::<Vec<_>>(),
            );
            let tables = out.words(
                &range
                    .tables
                    .iter()
                    .map(|&(_, table)| table)
                    .collect::<Vec<_>>(),
            );
            out.fill(at, &[range.count, range.tables.len() as u32, ids, tables]);
        }
        for (instance, at) in self.instances.iter().zip((instance_table..).step_by(16)) {
            let record = [
                out.string(&instance.name),
                pair(instance.type_id, instance.count),
                instance
                    .constants
                    .map_or(u32::MAX, |(buffer, offset)| pair(buffer, offset)),
                pair(
                    instance.first_texture.unwrap_or(u16::MAX),
                    instance.first_sampler.unwrap_or(u16::MAX),
                ),
            ];
            out.align();
            out.fill(at, &record);
        }
        for (ty, at) in self.types.iter().zip((type_table..).step_by(12)) {
            let record = [
                out.string(&ty.name),
                pair(0, ty.stride),
                pair(ty.textures, ty.samplers),
            ];
            out.align();
            out.fill(at, &record);
        }
        let [instances, types, ranges] =
            [self.instances.len(), self.types.len(), self.slots.len()].map(|n| n as u32);
        let slots = self.slots.iter().map(|range| range.count).sum();
        out.fill(
            0,
            &[
                instances,
                types,
                ranges,
                slots,
                instance_table,
                type_table,
                range_table,
            ],
        );
    }
}

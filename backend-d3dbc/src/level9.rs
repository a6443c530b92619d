//! The `Aon9` chunk: Direct3D 9 code, and how the runtime feeds it from the bindings of shader
//! model 4.

use crate::decode::{bytes_at, halves_at, word_at};
use crate::{Damage, Shader, Version};

/// How the runtime turns a component of a constant buffer into a float.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub(crate) enum Conversion {
    #[default]
    Float,
    Bool,
    Int,
    Uint,
}

/// Rows of a constant buffer that are copied to `c` registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RowMapping {
    pub buffer: u16,
    pub first_row: u16,
    pub rows: u16,
    /// From [`CLIP_PLANES`] on, a user clip plane.
    pub target: u16,
    pub conversions: [Conversion; 4],
}

/// The target that stands for the first user clip plane.
pub(crate) const CLIP_PLANES: u16 = 0x1000;

/// A component of a constant buffer that is copied to a `b` or `i` register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ScalarMapping {
    pub buffer: u16,
    pub row: u16,
    pub component: u16,
    pub target: u16,
}

/// A texture and a sampler that make one Direct3D 9 sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SamplerMapping {
    pub texture: u8,
    pub sampler: u8,
    pub target: u8,
}

/// Everything in the chunk but the code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mappings {
    pub rows: Vec<RowMapping>,
    pub loops: Vec<ScalarMapping>,
    pub booleans: Vec<ScalarMapping>,
    pub samplers: Vec<SamplerMapping>,
    /// The `c` register in which the runtime puts the half-pixel offset.
    pub position_offset: Option<u16>,
}

/// The Direct3D 9 half of a `level_9` shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Level9 {
    pub shader: Shader,
    pub(crate) mappings: Mappings,
}

const HEADER_SIZE: usize = 36;
/// The offset in the header of the code's offset.
const CODE: usize = 12;

/// A table of mappings.
#[derive(Clone, Copy)]
struct Table {
    /// The offset in the header of its count and its own offset.
    header: usize,
    record_size: usize,
}

const ROWS: Table = Table {
    header: 16,
    record_size: 12,
};
const LOOPS: Table = Table {
    header: 20,
    record_size: 8,
};
const BOOLEANS: Table = Table {
    header: 24,
    record_size: 8,
};
const SAMPLERS: Table = Table {
    header: 28,
    record_size: 4,
};
const RUNTIME: Table = Table {
    header: 32,
    record_size: 4,
};

impl Level9 {
    /// The chunk's data, without its tag and length.
    pub fn encode(&self) -> Vec<u8> {
        let Mappings {
            rows,
            loops,
            booleans,
            samplers,
            position_offset,
        } = &self.mappings;
        let mut tables = Vec::new();
        // Appends a table, and gives its word of the header.
        let mut table = |count: usize, halves: &mut dyn Iterator<Item = u16>| {
            let offset = HEADER_SIZE + tables.len();
            tables.extend(halves.flat_map(u16::to_le_bytes));
            (offset << 16 | count) as u32
        };
        let pair = |low: u8, high: u8| u16::from_le_bytes([low, high]);
        let scalar = |it: &ScalarMapping| [it.buffer, it.row, it.component, it.target];
        let row = |it: &RowMapping| {
            let [x, y, z, w] = it.conversions.map(|conversion| conversion as u8);
            [
                it.buffer,
                it.first_row,
                it.rows,
                it.target,
                pair(x, y),
                pair(z, w),
            ]
        };
        let sampler = |it: &SamplerMapping| [pair(it.texture, it.sampler), it.target.into()];
        let samplers = table(samplers.len(), &mut samplers.iter().flat_map(sampler));
        let rows = table(rows.len(), &mut rows.iter().flat_map(row));
        let booleans = table(booleans.len(), &mut booleans.iter().flat_map(scalar));
        let loops = table(loops.len(), &mut loops.iter().flat_map(scalar));
        let runtime = table(
            position_offset.iter().len(),
            &mut position_offset.iter().flat_map(|&target| [0, target]),
        );

        let code = self.shader.encode();
        let start = (HEADER_SIZE + tables.len()) as u32;
        let size = code.len() as u32;
        let version = Version {
            minor: 0,
            ..self.shader.version
        }
        .token();
        let header = [
            start + size,
            version,
            size,
            start,
            rows,
            loops,
            booleans,
            samplers,
            runtime,
        ];
        header
            .into_iter()
            .flat_map(u32::to_le_bytes)
            .chain(tables)
            .chain(code)
            .collect()
    }

    /// Reads the chunk's data. Offsets in errors count from its start.
    pub fn decode(data: &[u8]) -> Result<Self, Damage> {
        let start = word_at(data, CODE)? as usize;
        let shader = Shader::decode(data.get(start..).unwrap_or_default());
        let shader = shader.map_err(|error| Damage {
            offset: error.offset.saturating_add(start),
            ..error
        })?;
        let scalar = |offset| {
            let [buffer, row, component, target] = halves_at(data, offset)?;
            Ok(ScalarMapping {
                buffer,
                row,
                component: component & 3,
                target,
            })
        };
        let mappings = Mappings {
            rows: ROWS.read(data, |offset| {
                let [buffer, first_row, rows, target] = halves_at(data, offset)?;
                let [Some(x), Some(y), Some(z), Some(w)] =
                    bytes_at(data, offset + 8)?.map(Conversion::from_repr)
                else {
                    return Err(Damage::new(offset + 8, "unknown data conversion"));
                };
                Ok(RowMapping {
                    buffer,
                    first_row,
                    rows,
                    target,
                    conversions: [x, y, z, w],
                })
            })?,
            loops: LOOPS.read(data, scalar)?,
            booleans: BOOLEANS.read(data, scalar)?,
            samplers: SAMPLERS.read(data, |offset| {
                bytes_at(data, offset).map(|[texture, sampler, target]| SamplerMapping {
                    texture,
                    sampler,
                    target,
                })
            })?,
            position_offset: RUNTIME
                .read(data, |offset| {
                    halves_at(data, offset).map(|[_, target]| target)
                })?
                .pop(),
        };
        Ok(Self { shader, mappings })
    }
}

impl Table {
    /// `record` reads the record at an offset.
    fn read<T>(
        self,
        data: &[u8],
        record: impl Fn(usize) -> Result<T, Damage>,
    ) -> Result<Vec<T>, Damage> {
        let [count, first] = halves_at(data, self.header)?.map(usize::from);
        (0..count)
            .map(|index| record(first + index * self.record_size))
            .collect()
    }
}

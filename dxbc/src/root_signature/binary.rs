//! The RTS0 chunk.

use super::{
    DescriptorKind, Parameter, ParameterKind, Range, RootSignature, StaticSampler, Version,
};
use crate::bytes::ChunkWriter;
use crate::{Chunk, Container, ContainerWriter, Damage, Tag};

const TABLE: u32 = 0;
const CONSTANTS: u32 = 1;
/// `D3D12_ROOT_PARAMETER_TYPE` of each kind of root descriptor.
const DESCRIPTORS: [(DescriptorKind, u32); 3] = [
    (DescriptorKind::Cbv, 2),
    (DescriptorKind::Srv, 3),
    (DescriptorKind::Uav, 4),
];
const HEADER_WORDS: usize = 6;
const PARAMETER_WORDS: usize = 3;
const SAMPLER_WORDS: usize = 13;

impl RootSignature {
    /// Reads the root signature in a container, which may be a shader's.
    pub fn from_container(bytes: &[u8]) -> Result<Self, Damage> {
        let chunk = Container::parse(bytes)?.find(Tag::RTS0);
        Self::read(chunk.ok_or_else(|| Damage::new(0, "the container holds no root signature"))?)
    }

    /// A container that holds the root signature alone.
    pub fn to_container(&self) -> Vec<u8> {
        let mut container = ContainerWriter::new(1);
        container.add_with(Tag::RTS0, |out| self.write(out));
        container.finish()
    }

    /// Reads an RTS0 chunk, without validating what it says.
    pub fn read(chunk: Chunk<'_>) -> Result<Self, Damage> {
        let [
            version,
            parameter_count,
            parameter_table,
            sampler_count,
            sampler_table,
            flags,
        ] = chunk.words(0)?;
        let version = [Version::V1_0, Version::V1_1]
            .into_iter()
            .find(|&known| known as u32 == version);
        let version = version.ok_or_else(|| chunk.damage(0, "the version is not 1.0 or 1.1"))?;
        let mut reader = Reader {
            chunk,
            version,
            ranges_left: chunk.data.len(),
        };
        let mut parameters = Vec::new();
        for at in chunk.records(parameter_table, parameter_count, PARAMETER_WORDS * 4)? {
            parameters.push(reader.parameter(at)?);
        }
        let mut static_samplers = Vec::new();
        for at in chunk.records(sampler_table, sampler_count, SAMPLER_WORDS * 4)? {
            static_samplers.push(StaticSampler::from_words(chunk.words(at)?));
        }
        Ok(Self {
            version,
            flags,
            parameters,
            static_samplers,
        })
    }

    /// Appends the data of an RTS0 chunk. Version 1.0 has no room for the flags of descriptors and
    /// ranges.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut out = ChunkWriter::new(out);
        out.reserve(HEADER_WORDS);
        let parameter_table = out.reserve(self.parameters.len() * PARAMETER_WORDS);
        let records = (parameter_table..).step_by(PARAMETER_WORDS * 4);
        for (parameter, at) in self.parameters.iter().zip(records) {
            let body = out.position();
            parameter.kind.write(self.version, &mut out);
            out.fill(at, &[parameter.kind.number(), parameter.visibility, body]);
        }
        let sampler_table = out.position();
        for sampler in &self.static_samplers {
            out.words(&sampler.to_words());
        }
        let header = [
            self.version as u32,
            self.parameters.len() as u32,
            parameter_table,
            self.static_samplers.len() as u32,
            sampler_table,
            self.flags,
        ];
        out.fill(0, &header);
    }
}

impl ParameterKind {
    /// Its `D3D12_ROOT_PARAMETER_TYPE`. A sampler in the root has none, and fails validation.
    fn number(&self) -> u32 {
        match self {
            Self::Table(_) => TABLE,
            Self::Constants { .. } => CONSTANTS,
            Self::Descriptor { kind, .. } => {
                let row = DESCRIPTORS.iter().find(|(known, _)| known == kind);
                row.map_or(u32::MAX, |&(_, number)| number)
            }
        }
    }

    fn write(&self, version: Version, out: &mut ChunkWriter<'_>) {
        let has_flags = version == Version::V1_1;
        match *self {
            Self::Table(ref ranges) => {
                // The ranges follow these two words.
                out.words(&[ranges.len() as u32, out.position() + 8]);
                for range in ranges {
                    out.words(&[range.kind as u32, range.count, range.register, range.space]);
                    if has_flags {
                        out.words(&[range.flags]);
                    }
                    out.words(&[range.offset]);
                }
            }
            Self::Constants {
                register,
                space,
                count,
            } => {
                out.words(&[register, space, count]);
            }
            Self::Descriptor {
                register,
                space,
                flags,
                ..
            } => {
                out.words(&[register, space]);
                if has_flags {
                    out.words(&[flags]);
                }
            }
        }
    }
}

struct Reader<'a> {
    chunk: Chunk<'a>,
    version: Version,
    /// Tables can share their ranges, so a small chunk could describe very many.
    ranges_left: usize,
}

impl Reader<'_> {
    fn parameter(&mut self, at: usize) -> Result<Parameter, Damage> {
        let [number, visibility, body] = self.chunk.words(at)?;
        let body = body as usize;
        let kind = match number {
            TABLE => {
                let [count, table] = self.chunk.words(body)?;
                let left = self.ranges_left.checked_sub(count as usize);
                self.ranges_left =
                    left.ok_or_else(|| self.chunk.damage(body, "too many descriptor ranges"))?;
                let range_words = match self.version {
                    Version::V1_0 => 5,
                    Version::V1_1 => 6,
                };
                let records = self.chunk.records(table, count, range_words * 4)?;
                ParameterKind::Table(records.map(|at| self.range(at)).collect::<Result<_, _>>()?)
            }
            CONSTANTS => {
                let [register, space, count] = self.chunk.words(body)?;
                ParameterKind::Constants {
                    register,
                    space,
                    count,
                }
            }
            _ => {
                let kind = DESCRIPTORS.iter().find(|row| row.1 == number);
                let kind = kind
                    .ok_or_else(|| self.chunk.damage(at, "unknown type of root parameter"))?
                    .0;
                let [register, space] = self.chunk.words(body)?;
                let flags = if self.version == Version::V1_0 {
                    0
                } else {
                    self.chunk.word(body + 8)?
                };
                ParameterKind::Descriptor {
                    kind,
                    register,
                    space,
                    flags,
                }
            }
        };
        Ok(Parameter { kind, visibility })
    }

    fn range(&self, at: usize) -> Result<Range, Damage> {
        let [kind, count, register, space, last] = self.chunk.words(at)?;
        let kind = DescriptorKind::ALL.get(kind as usize);
        let kind =
            *kind.ok_or_else(|| self.chunk.damage(at, "unknown type of descriptor range"))?;
        let [flags, offset] = if self.version == Version::V1_0 {
            [0, last]
        } else {
            self.chunk.words(at + 16)?
        };
        Ok(Range {
            kind,
            count,
            register,
            space,
            flags,
            offset,
        })
    }
}

impl StaticSampler {
    /// The words of `D3D12_STATIC_SAMPLER_DESC`, which a binary holds too.
    pub fn to_words(&self) -> [u32; SAMPLER_WORDS] {
        let [u, v, w] = self.address;
        [
            self.filter,
            u,
            v,
            w,
            self.mip_lod_bias.to_bits(),
            self.max_anisotropy,
            self.comparison,
            self.border_colour,
            self.min_lod.to_bits(),
            self.max_lod.to_bits(),
            self.register,
            self.space,
            self.visibility,
        ]
    }

    /// The sampler that [`Self::to_words`] gave `words` for.
    pub fn from_words(words: [u32; SAMPLER_WORDS]) -> Self {
        let [
            filter,
            u,
            v,
            w,
            bias,
            max_anisotropy,
            comparison,
            border_colour,
            min,
            max,
            register,
            space,
            visibility,
        ] = words;
        let [mip_lod_bias, min_lod, max_lod] = [bias, min, max].map(f32::from_bits);
        Self {
            filter,
            address: [u, v, w],
            mip_lod_bias,
            max_anisotropy,
            comparison,
            border_colour,
            min_lod,
            max_lod,
            register,
            space,
            visibility,
        }
    }
}

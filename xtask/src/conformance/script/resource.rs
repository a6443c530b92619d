//! The sections that describe resources, samplers and vertex elements.

use anyhow::{Context, Result, bail, ensure};

use super::command::Comparison;
use super::words::Words;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    View,
    Unordered,
    Constants,
    Target,
    Depth,
    Vertices,
}

/// Where a resource is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub role: Role,
    pub slot: u32,
}

impl Place {
    pub const FIRST_TARGET: Self = Self {
        role: Role::Target,
        slot: 0,
    };

    pub(super) fn parse(words: &mut Words) -> Option<Self> {
        use Role::*;
        let role = words.one_of(&[
            ("srv", View),
            ("uav", Unordered),
            ("cb", Constants),
            ("cbv", Constants),
            ("rtv", Target),
            ("dsv", Depth),
            ("vb", Vertices),
        ])?;
        Some(Self {
            role,
            slot: if role == Depth {
                0
            } else {
                words.optional_unsigned().unwrap_or(0)
            },
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Float,
    Sint,
    Uint,
    Depth,
}

/// A texel of 32-bit components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    pub scalar: Scalar,
    pub components: u32,
}

impl Format {
    pub const WORD: Self = Self {
        scalar: Scalar::Uint,
        components: 1,
    };
    const DEPTH: Self = Self {
        scalar: Scalar::Depth,
        components: 1,
    };

    pub fn bytes(self) -> u32 {
        4 * self.components
    }

    pub fn parse(name: &str) -> Result<Self> {
        let (channels, scalar) = name.split_once('-').unwrap_or((name, ""));
        let components = ["r32", "r32g32", "r32g32b32", "r32g32b32a32"]
            .iter()
            .position(|known| *known == channels);
        let (components, scalar) = match (components, scalar) {
            (Some(0), "float-shadow") => return Ok(Self::DEPTH),
            (None, "float") if channels == "d32" => return Ok(Self::DEPTH),
            (Some(last), "float") => (last, Scalar::Float),
            (Some(last), "sint") => (last, Scalar::Sint),
            (Some(last), "uint" | "typeless") => (last, Scalar::Uint),
            _ => bail!("unknown format '{name}'"),
        };
        Ok(Self {
            scalar,
            components: components as u32 + 1,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Buffer,
    /// A UAV whose probes read its hidden counter.
    Counter,
    Line,
    LineArray,
    Plane,
    PlaneArray,
    Volume,
    Cube,
    CubeArray,
}

#[derive(Clone, Debug)]
pub struct Resource {
    pub layout: Layout,
    pub format: Format,
    /// The bytes of a structured element.
    pub stride: Option<u32>,
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
    pub data: Vec<u8>,
}

impl Resource {
    /// One texel of four floats.
    pub fn new(layout: Layout) -> Self {
        let format = Format {
            scalar: Scalar::Float,
            components: 4,
        };
        Self {
            layout,
            format,
            stride: None,
            extent: [1; 3],
            layers: 1,
            levels: 1,
            samples: 1,
            data: Vec::new(),
        }
    }

    pub fn buffer(data: Vec<u8>) -> Self {
        Self {
            data,
            ..Self::new(Layout::Buffer)
        }
    }

    pub fn is_buffer(&self) -> bool {
        matches!(self.layout, Layout::Buffer | Layout::Counter)
    }

    /// The distance between the things that a probe counts.
    pub fn element_bytes(&self) -> u32 {
        self.stride.unwrap_or(self.format.bytes())
    }

    pub(super) fn parse<'a>(role: Role, lines: impl Iterator<Item = Words<'a>>) -> Result<Self> {
        let is_buffer = matches!(role, Role::Vertices | Role::Constants);
        let mut resource = Self::new(if is_buffer {
            Layout::Buffer
        } else {
            Layout::Plane
        });
        for mut words in lines {
            if words.eat("format") {
                resource.format = Format::parse(words.word()?)?;
            } else if words.eat("stride") {
                (resource.stride, resource.format) = (Some(words.unsigned()?), Format::WORD);
            } else if words.eat("levels") {
                resource.levels = words.unsigned()?;
            } else if words.eat("size") {
                resource.set_size(words.group().context("a size goes in parentheses")?)?;
            } else {
                resource
                    .data
                    .extend(words.all(datum)?.iter().flat_map(|word| word.to_le_bytes()));
            }
        }
        if role == Role::Depth {
            resource.format = Format::DEPTH;
        }
        Ok(resource)
    }

    fn set_size(&mut self, mut words: Words) -> Result<()> {
        let shape = words.word()?;
        let numbers = words.all(Words::unsigned)?;
        ensure!(!numbers.contains(&0), "a size is zero");
        (self.layout, self.extent, self.layers, self.samples) = match (shape, numbers.as_slice()) {
            ("buffer" | "raw_buffer", &[width]) => (Layout::Buffer, [width, 1, 1], 1, 1),
            ("counter_buffer", &[width]) => (Layout::Counter, [width, 1, 1], 1, 1),
            ("1d", &[width]) => (Layout::Line, [width, 1, 1], 1, 1),
            ("1darray", &[width, layers]) => (Layout::LineArray, [width, 1, 1], layers, 1),
            ("2d", &[width, height]) => (Layout::Plane, [width, height, 1], 1, 1),
            ("2darray", &[width, height, layers]) => {
                (Layout::PlaneArray, [width, height, 1], layers, 1)
            }
            ("2dms", &[samples, width, height]) => (Layout::Plane, [width, height, 1], 1, samples),
            ("2dmsarray", &[samples, width, height, layers]) => {
                (Layout::PlaneArray, [width, height, 1], layers, samples)
            }
            ("3d", &[width, height, depth]) => (Layout::Volume, [width, height, depth], 1, 1),
            ("cube", &[side]) => (Layout::Cube, [side, side, 1], 6, 1),
            ("cubearray", &[side, cubes]) => (Layout::CubeArray, [side, side, 1], 6 * cubes, 1),
            _ => bail!("unknown size '{shape}' with {} numbers", numbers.len()),
        };
        if matches!(shape, "raw_buffer" | "counter_buffer") {
            self.format = Format::WORD;
        }
        Ok(())
    }
}

fn datum(words: &mut Words) -> Result<u32> {
    words
        .optional_unsigned()
        .map_or_else(|| words.float().map(f32::to_bits), Ok)
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Address {
    #[default]
    Clamp,
    Wrap,
    Mirror,
    MirrorOnce,
    Border,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sampler {
    /// For minifying, magnifying and between levels.
    pub linear: [bool; 3],
    pub address: [Address; 3],
    pub comparison: Option<Comparison>,
}

impl Sampler {
    pub(super) fn parse<'a>(lines: impl Iterator<Item = Words<'a>>) -> Result<Self> {
        use Address::*;
        let modes = [
            ("clamp", Clamp),
            ("wrap", Wrap),
            ("mirror", Mirror),
            ("mirror_once", MirrorOnce),
            ("border", Border),
        ];
        let mut sampler = Self::default();
        for mut words in lines {
            if words.eat("filter") {
                for linear in &mut sampler.linear {
                    *linear = words
                        .one_of(&[("point", false), ("linear", true)])
                        .context("unknown filter")?;
                }
            } else if words.eat("address") {
                for address in &mut sampler.address {
                    *address = words.one_of(&modes).context("unknown address mode")?;
                }
            } else if words.eat("comparison") {
                sampler.comparison = Some(Comparison::parse(&mut words)?);
            } else {
                bail!("unknown sampler state '{}'", words.rest());
            }
        }
        Ok(sampler)
    }
}

#[derive(Clone, Debug)]
pub struct InputElement {
    pub slot: u32,
    pub format: Format,
    pub semantic: String,
    pub index: u32,
}

impl InputElement {
    pub(super) fn parse(mut words: Words) -> Result<Self> {
        let (slot, format) = (words.unsigned()?, Format::parse(words.word()?)?);
        Ok(Self {
            slot,
            format,
            semantic: words.word()?.to_owned(),
            index: words.optional_unsigned().unwrap_or(0),
        })
    }
}

//! The sections that describe resources, samplers and vertex elements.

use anyhow::{Context, Result, bail, ensure};

use super::command::Comparison;
use super::words::Words;

/// How the pipeline uses a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Role {
    /// A shader resource view, `srv`.
    View,
    /// An unordered access view, `uav`.
    Unordered,
    /// A constant buffer, `cb`.
    Constants,
    /// A render target, `rtv`.
    Target,
    /// The depth buffer, `dsv`.
    Depth,
    /// A vertex buffer, `vb`.
    Vertices,
}

/// Where a resource is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BindPoint {
    pub role: Role,
    pub slot: u32,
}

impl BindPoint {
    pub const FIRST_TARGET: Self = Self::new(Role::Target, 0);
    pub const DEPTH: Self = Self::new(Role::Depth, 0);
    /// The constant buffer that `uniform` commands write to.
    pub const UNIFORMS: Self = Self::new(Role::Constants, 0);

    pub const fn new(role: Role, slot: u32) -> Self {
        Self { role, slot }
    }

    /// Whether this is a render target or the depth buffer.
    pub fn is_attachment(self) -> bool {
        matches!(self.role, Role::Target | Role::Depth)
    }

    /// Takes a bind point such as `uav 2`, if one comes next.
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
        if role == Depth {
            return Some(Self::DEPTH);
        }
        Some(Self::new(role, words.optional_unsigned().unwrap_or(0)))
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
    pub const WORD: Self = Self::new(Scalar::Uint, 1);
    const DEPTH: Self = Self::new(Scalar::Depth, 1);

    pub const fn new(scalar: Scalar, components: u32) -> Self {
        Self { scalar, components }
    }

    pub fn bytes(self) -> u32 {
        4 * self.components
    }

    pub fn parse(name: &str) -> Result<Self> {
        let (channels, scalar) = name.split_once('-').unwrap_or((name, ""));
        let components = match channels {
            "r32" => Some(1),
            "r32g32" => Some(2),
            "r32g32b32" => Some(3),
            "r32g32b32a32" => Some(4),
            _ => None,
        };
        match (components, scalar) {
            (Some(1), "float-shadow") => Ok(Self::DEPTH),
            (None, "float") if channels == "d32" => Ok(Self::DEPTH),
            (Some(components), "float") => Ok(Self::new(Scalar::Float, components)),
            (Some(components), "sint") => Ok(Self::new(Scalar::Sint, components)),
            (Some(components), "uint" | "typeless") => Ok(Self::new(Scalar::Uint, components)),
            _ => bail!("unknown format '{name}'"),
        }
    }
}

/// The dimension of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Buffer,
    /// A UAV whose probes read its hidden counter.
    Counter,
    Texture1d,
    Texture1dArray,
    Texture2d,
    Texture2dArray,
    Texture3d,
    Cube,
    CubeArray,
}

/// A buffer or a texture as the file describes it, with its first contents.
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
        Self {
            layout,
            format: Format::new(Scalar::Float, 4),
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

    /// The size of one element or texel. The positions of a probe count in these.
    pub fn element_bytes(&self) -> u32 {
        self.stride.unwrap_or(self.format.bytes())
    }

    pub(super) fn parse<'a>(role: Role, lines: impl Iterator<Item = Words<'a>>) -> Result<Self> {
        let is_buffer = matches!(role, Role::Vertices | Role::Constants);
        let mut resource = Self::new(if is_buffer {
            Layout::Buffer
        } else {
            Layout::Texture2d
        });
        for mut words in lines {
            if words.eat("format") {
                resource.format = Format::parse(words.word()?)?;
            } else if words.eat("stride") {
                resource.stride = Some(words.unsigned()?);
                resource.format = Format::WORD;
            } else if words.eat("levels") {
                resource.levels = words.unsigned()?;
            } else if words.eat("size") {
                resource.set_size(words.group().context("a size goes in parentheses")?)?;
            } else {
                for word in words.all(data_word)? {
                    resource.data.extend(word.to_le_bytes());
                }
            }
        }
        if role == Role::Depth {
            resource.format = Format::DEPTH;
        }
        Ok(resource)
    }

    /// Reads the inside of `size (2d, 4, 4)`.
    fn set_size(&mut self, mut words: Words) -> Result<()> {
        let shape = words.word()?;
        let numbers = words.all(Words::unsigned)?;
        ensure!(!numbers.contains(&0), "a size is zero");
        (self.layout, self.extent, self.layers, self.samples) = match (shape, numbers.as_slice()) {
            ("buffer" | "raw_buffer", &[width]) => (Layout::Buffer, [width, 1, 1], 1, 1),
            ("counter_buffer", &[width]) => (Layout::Counter, [width, 1, 1], 1, 1),
            ("1d", &[width]) => (Layout::Texture1d, [width, 1, 1], 1, 1),
            ("1darray", &[width, layers]) => (Layout::Texture1dArray, [width, 1, 1], layers, 1),
            ("2d", &[width, height]) => (Layout::Texture2d, [width, height, 1], 1, 1),
            ("2darray", &[width, height, layers]) => {
                (Layout::Texture2dArray, [width, height, 1], layers, 1)
            }
            ("2dms", &[samples, width, height]) => {
                (Layout::Texture2d, [width, height, 1], 1, samples)
            }
            ("2dmsarray", &[samples, width, height, layers]) => {
                (Layout::Texture2dArray, [width, height, 1], layers, samples)
            }
            ("3d", &[width, height, depth]) => (Layout::Texture3d, [width, height, depth], 1, 1),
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

/// Takes an integer or a float, as its bits.
fn data_word(words: &mut Words) -> Result<u32> {
    match words.optional_unsigned() {
        Some(integer) => Ok(integer),
        None => Ok(words.float()?.to_bits()),
    }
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
    /// Whether the filter is linear: for minification, for magnification and between mip levels.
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

/// One line of `[input layout]`.
#[derive(Clone, Debug)]
pub struct InputElement {
    pub slot: u32,
    pub format: Format,
    pub semantic: String,
    pub index: u32,
}

impl InputElement {
    pub(super) fn parse(mut words: Words) -> Result<Self> {
        let slot = words.unsigned()?;
        let format = Format::parse(words.word()?)?;
        Ok(Self {
            slot,
            format,
            semantic: words.word()?.to_owned(),
            index: words.optional_unsigned().unwrap_or(0),
        })
    }
}

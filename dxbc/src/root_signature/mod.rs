//! Root signatures of versions 1.0 and 1.1: their text, their RTS0 chunk, and Direct3D 12's rules
//! for them.
//!
//! Fields hold Direct3D 12's own numbers. [`RootSignature::parse`] gives only valid signatures; one
//! that was read or put together by hand is checked with [`RootSignature::validate`].

mod binary;
mod names;
mod parse;
mod rules;

use hlslc_common::Diag;

pub use rules::Binding;

/// As a [`Range::count`]: all registers from the first on.
pub const UNBOUNDED: u32 = u32::MAX;
/// As a [`Range::offset`]: directly after the range before.
pub const APPEND: u32 = u32::MAX;

/// Why a root signature is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub kind: Diag,
    pub message: String,
}

/// `D3D_ROOT_SIGNATURE_VERSION`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    /// Descriptors and ranges have no flags.
    V1_0 = 1,
    #[default]
    V1_1 = 2,
}

/// The layout of what a pipeline binds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RootSignature {
    pub version: Version,
    /// `D3D12_ROOT_SIGNATURE_FLAGS`.
    pub flags: u32,
    pub parameters: Vec<Parameter>,
    pub static_samplers: Vec<StaticSampler>,
}

/// `D3D12_ROOT_PARAMETER1`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub kind: ParameterKind,
    /// `D3D12_SHADER_VISIBILITY`.
    pub visibility: u32,
}

/// What a root parameter holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Table(Vec<Range>),
    /// `count` words, which the shader sees as a constant buffer.
    Constants {
        register: u32,
        space: u32,
        count: u32,
    },
    /// A descriptor in the root itself, which cannot be a sampler. `flags` are
    /// `D3D12_ROOT_DESCRIPTOR_FLAGS`.
    Descriptor {
        kind: DescriptorKind,
        register: u32,
        space: u32,
        flags: u32,
    },
}

/// `D3D12_DESCRIPTOR_RANGE_TYPE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DescriptorKind {
    Srv,
    Uav,
    Cbv,
    Sampler,
}

impl DescriptorKind {
    /// In the order of their numbers.
    pub const ALL: [Self; 4] = [Self::Srv, Self::Uav, Self::Cbv, Self::Sampler];

    fn letter(self) -> char {
        ['t', 'u', 'b', 's'][self as usize]
    }
}

/// `D3D12_DESCRIPTOR_RANGE1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub kind: DescriptorKind,
    pub count: u32,
    pub register: u32,
    pub space: u32,
    /// `D3D12_DESCRIPTOR_RANGE_FLAGS`.
    pub flags: u32,
    /// In descriptors, from the start of the table.
    pub offset: u32,
}

/// `D3D12_STATIC_SAMPLER_DESC`. The default has the values that the text may leave out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StaticSampler {
    pub filter: u32,
    /// For u, v and w.
    pub address: [u32; 3],
    pub mip_lod_bias: f32,
    pub max_anisotropy: u32,
    pub comparison: u32,
    pub border_colour: u32,
    pub min_lod: f32,
    pub max_lod: f32,
    pub register: u32,
    pub space: u32,
    pub visibility: u32,
}

impl Default for StaticSampler {
    fn default() -> Self {
        const ANISOTROPIC: u32 = 0x55;
        const WRAP: u32 = 1;
        const LESS_EQUAL: u32 = 4;
        const OPAQUE_WHITE: u32 = 2;
        Self {
            filter: ANISOTROPIC,
            address: [WRAP; 3],
            mip_lod_bias: 0.0,
            max_anisotropy: 16,
            comparison: LESS_EQUAL,
            border_colour: OPAQUE_WHITE,
            min_lod: 0.0,
            max_lod: f32::MAX,
            register: 0,
            space: 0,
            visibility: names::VISIBLE_TO_ALL,
        }
    }
}

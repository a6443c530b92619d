//! Effects and texture shaders: `fx_2_0`, `fx_4_0`, `fx_4_1`, `fx_5_0` and `tx_1_0`.
//!
//! Each family of formats has a model ([`fx2::Effect`], [`fx4::Effect`], [`expression::Code`]) with
//! a writer, a reader and a listing. [`build()`] makes an effect's model from a checked module, and
//! leaves the compiling of its shaders to the caller. Readers take any bytes: damage gives an error
//! with its offset, never a panic.
//!
//! A *loader* is the library that an application reads effects with: D3DX, FX11 or MojoShader. It
//! runs an effect's [`expression`]s on the CPU, and sets the states of a pass on the device.

mod build;
mod bytes;
pub mod expression;
pub mod fx2;
pub mod fx4;
mod number;
mod shader;
mod text;

pub use build::{Host, ShaderJob, build};
use hlslc_dxbc::{Container, Damage, Tag};
pub use shader::{attach_preshader, preshader, texture_shader};
pub use text::ListShader;

/// An effect of any version.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Direct3d9(fx2::Effect),
    Direct3d10(fx4::Effect),
}

impl Effect {
    /// Whether `bytes` start as an effect does.
    pub fn is_effect(bytes: &[u8]) -> bool {
        let starts_with = |tag: u32| bytes.starts_with(&tag.to_le_bytes());
        if starts_with(fx2::TAG) || starts_with(fx4::Version::Fx50 as u32) {
            return true;
        }
        Container::parse_unchecked(bytes).is_ok_and(|container| container.find(Tag::FX10).is_some())
    }

    /// Reads a binary.
    pub fn read(bytes: &[u8]) -> Result<Self, Damage> {
        if bytes.starts_with(&fx2::TAG.to_le_bytes()) {
            fx2::Effect::read(bytes).map(Self::Direct3d9)
        } else {
            fx4::Effect::read(bytes).map(Self::Direct3d10)
        }
    }

    /// The binary.
    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Direct3d9(effect) => effect.to_bytes(),
            Self::Direct3d10(effect) => effect.to_bytes(),
        }
    }

    /// The listing.
    pub fn list(&self, list_shader: ListShader<'_>) -> Result<String, Damage> {
        match self {
            Self::Direct3d9(effect) => effect.list(list_shader),
            Self::Direct3d10(effect) => effect.list(list_shader),
        }
    }
}

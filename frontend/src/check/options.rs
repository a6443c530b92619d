//! The one value through which the rules of the language see the profile and the switches.

use hlslc_common::{Dialect, Flags, HlslVersion, Profile, ShaderKind};

use super::types::Majority;

/// What checking takes from the profile and the switches. Jobs with equal options can share a
/// module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CheckOptions {
    pub(crate) model: Model,
    pub(crate) dialect: Dialect,
    pub(crate) is_effect: bool,
    /// Whether the output is SPIR-V, for which alone the `vk` namespace exists.
    pub(crate) is_for_spirv: bool,
    flags: Flags,
}

/// The shader models that the language tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Model {
    /// Models 1 to 3.
    Direct3d9,
    Four,
    Five,
    FiveOne,
    /// Model 6, with its minor version.
    Six(u8),
}

impl CheckOptions {
    /// The options for a job.
    pub fn new(profile: Profile, flags: Flags) -> Self {
        let model = match (profile.major, profile.minor) {
            (..4, _) => Model::Direct3d9,
            (4, _) => Model::Four,
            (5, 0) => Model::Five,
            (5, _) => Model::FiveOne,
            (_, minor) => Model::Six(minor),
        };
        let relevant = Flags::ROW_MAJOR
            | Flags::COLUMN_MAJOR
            | Flags::STRICT
            | Flags::WRITABLE_UNIFORMS
            | Flags::BACKWARDS_COMPATIBLE
            | Flags::ROW_MAJOR_RAW_BUFFERS
            | Flags::NATIVE_16_BIT_TYPES;
        Self {
            model,
            dialect: Dialect::new(profile, HlslVersion::default()),
            is_for_spirv: false,
            is_effect: profile.kind == ShaderKind::Effect,
            flags: flags & relevant,
        }
    }

    /// Sets the version of the language, which counts only in DXC's dialect.
    #[must_use]
    pub fn version(mut self, version: HlslVersion) -> Self {
        if let Dialect::Dxc(own) = &mut self.dialect {
            *own = version;
        }
        self
    }

    /// Says that the output is SPIR-V.
    #[must_use]
    pub fn for_spirv(mut self) -> Self {
        self.is_for_spirv = true;
        self
    }

    /// What `/Zpr` or `/Zpc` asks for. With both, rows win.
    pub(crate) fn majority(self) -> Option<Majority> {
        if self.flags.contains(Flags::ROW_MAJOR) {
            Some(Majority::Row)
        } else if self.flags.contains(Flags::COLUMN_MAJOR) {
            Some(Majority::Column)
        } else {
            None
        }
    }

    /// `-enable-16bit-types`
    #[inline]
    pub(crate) fn has_16_bit_types(self) -> bool {
        self.flags.contains(Flags::NATIVE_16_BIT_TYPES) && self.dialect.is_dxc()
    }

    /// `-fspv-use-legacy-buffer-matrix-order`
    pub(crate) fn has_row_major_raw_buffers(self) -> bool {
        self.flags.contains(Flags::ROW_MAJOR_RAW_BUFFERS)
    }

    /// `/Ges`
    pub(crate) fn is_strict(self) -> bool {
        self.flags.contains(Flags::STRICT)
    }

    /// `/Gec`
    pub(crate) fn is_backwards_compatible(self) -> bool {
        self.flags.contains(Flags::BACKWARDS_COMPATIBLE)
    }

    /// Whether a shader may assign to a global uniform.
    pub(crate) fn has_writable_uniforms(self) -> bool {
        self.is_backwards_compatible() || self.flags.contains(Flags::WRITABLE_UNIFORMS)
    }

    /// Whether `tex2D` and `#pragma def` may be used.
    pub(crate) fn has_direct3d9_features(self) -> bool {
        self.model == Model::Direct3d9 || self.is_backwards_compatible()
    }
}

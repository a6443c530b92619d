//! The one value through which the rules of the language see the profile and the switches.

use hlslc_common::{Flags, Profile, ShaderKind};

use super::types::Majority;

/// What checking takes from the profile and the switches. Jobs with equal options can share a
/// module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CheckOptions {
    pub(crate) model: Model,
    pub(crate) is_effect: bool,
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
}

impl CheckOptions {
    /// The options for a job.
    pub fn new(profile: Profile, flags: Flags) -> Self {
        let model = match (profile.major, profile.minor) {
            (..4, _) => Model::Direct3d9,
            (4, _) => Model::Four,
            (5, 0) => Model::Five,
            _ => Model::FiveOne,
        };
        let relevant =
            Flags::ROW_MAJOR | Flags::COLUMN_MAJOR | Flags::STRICT | Flags::BACKWARDS_COMPATIBLE;
        Self {
            model,
            is_effect: profile.kind == ShaderKind::Effect,
            flags: flags & relevant,
        }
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

    /// `/Ges`
    pub(crate) fn is_strict(self) -> bool {
        self.flags.contains(Flags::STRICT)
    }

    /// `/Gec`
    pub(crate) fn is_backwards_compatible(self) -> bool {
        self.flags.contains(Flags::BACKWARDS_COMPATIBLE)
    }

    /// Whether `tex2D` and `#pragma def` may be used.
    pub(crate) fn has_direct3d9_features(self) -> bool {
        self.model == Model::Direct3d9 || self.is_backwards_compatible()
    }
}

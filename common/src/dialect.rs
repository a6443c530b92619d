//! The two dialects of HLSL. The profile chooses: FXC's up to shader model 5.1, and DXC's after.

use crate::Profile;

/// An edition of the language at shader model 6, as `-HV` names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum HlslVersion {
    V2016 = 2016,
    /// Adds enumerations.
    V2017 = 2017,
    /// Adds 16-bit types.
    V2018 = 2018,
    /// Adds templates, operator overloading and bit fields, and makes logic short-circuit.
    #[default]
    V2021 = 2021,
    /// The draft after 2021. Its literals have C's types.
    V202x = 2029,
}

impl HlslVersion {
    /// The version with this year, if there is one.
    pub fn of_year(year: u16) -> Option<Self> {
        [Self::V2016, Self::V2017, Self::V2018, Self::V2021]
            .into_iter()
            .find(|version| version.year() == year)
    }

    /// The version that `-HV` calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "202x" => Some(Self::V202x),
            year => Self::of_year(year.parse().ok()?),
        }
    }

    /// The value of `__HLSL_VERSION`.
    pub fn year(self) -> u16 {
        self as u16
    }
}

/// Whose rules a source is read by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    #[default]
    Fxc,
    Dxc(HlslVersion),
}

impl Dialect {
    /// The dialect of `profile`. FXC's has no versions.
    pub fn new(profile: Profile, version: HlslVersion) -> Self {
        if profile.at_least(6, 0) {
            Self::Dxc(version)
        } else {
            Self::Fxc
        }
    }

    /// Whether this is DXC's dialect, in any version.
    pub fn is_dxc(self) -> bool {
        self != Self::Fxc
    }

    /// Whether this is DXC's dialect, in `version` or a later one.
    pub fn at_least(self, version: HlslVersion) -> bool {
        matches!(self, Self::Dxc(own) if own >= version)
    }
}

//! Target profiles: the names that `/T` takes.

use std::fmt;

/// What a profile compiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShaderKind {
    Vertex,
    Pixel,
    Geometry,
    Hull,
    Domain,
    Compute,
    Effect,
    Texture,
    Library,
    RootSignature,
    Mesh,
    Amplification,
}

/// In the order of [`ShaderKind`].
const PREFIXES: [(&str, ShaderKind); 12] = [
    ("vs", ShaderKind::Vertex),
    ("ps", ShaderKind::Pixel),
    ("gs", ShaderKind::Geometry),
    ("hs", ShaderKind::Hull),
    ("ds", ShaderKind::Domain),
    ("cs", ShaderKind::Compute),
    ("fx", ShaderKind::Effect),
    ("tx", ShaderKind::Texture),
    ("lib", ShaderKind::Library),
    ("rootsig", ShaderKind::RootSignature),
    ("ms", ShaderKind::Mesh),
    ("as", ShaderKind::Amplification),
];

impl ShaderKind {
    /// The first part of a profile's name, such as `ps`.
    pub fn prefix(self) -> &'static str {
        PREFIXES[self as usize].0
    }
}

/// What a profile's name says beyond its version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Variant {
    Plain,
    /// `_2_a`
    A,
    /// `_2_b`
    B,
    /// `_2_sw` and `_3_sw`
    Software,
    /// `_4_0_level_9_N`
    Level9(u8),
}

/// A target, such as `ps_5_0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Profile {
    pub kind: ShaderKind,
    pub major: u8,
    pub minor: u8,
    pub variant: Variant,
}

impl Profile {
    /// A profile with no variant.
    pub const fn new(kind: ShaderKind, major: u8, minor: u8) -> Self {
        Self {
            kind,
            major,
            minor,
            variant: Variant::Plain,
        }
    }

    /// Reads a profile that FXC or DXC knows. Those before shader model 4 may be spelt with dots, as in
    /// `ps.2.a`.
    pub fn parse(name: &str) -> Option<Self> {
        let (prefix, version) = name.split_once(['_', '.'])?;
        let kind = PREFIXES.iter().find(|(known, _)| *known == prefix)?.1;
        let [major @ b'1'..=b'6', b'_' | b'.', rest @ ..] = version.as_bytes() else {
            return None;
        };
        let (minor, variant) = match rest {
            [minor @ b'0'..=b'9'] => (minor - b'0', Variant::Plain),
            b"a" => (0, Variant::A),
            b"b" => (0, Variant::B),
            b"sw" => (0, Variant::Software),
            _ => match rest.strip_prefix(b"0_level_9_")? {
                [level @ (b'0' | b'1' | b'3')] => (0, Variant::Level9(level - b'0')),
                _ => return None,
            },
        };
        let profile = Self {
            kind,
            major: major - b'0',
            minor,
            variant,
        };
        let is_spelt_rightly = profile.is_d3d9() || !name.contains('.');
        (profile.exists() && is_spelt_rightly).then_some(profile)
    }

    /// Whether FXC or DXC has such a profile.
    #[doc(hidden)]
    pub fn exists(self) -> bool {
        use ShaderKind::*;
        use Variant::*;
        match (self.major, self.minor, self.variant) {
            (6, 5..=9, Plain) if matches!(self.kind, Mesh | Amplification) => true,
            _ if matches!(self.kind, Mesh | Amplification) => false,
            (6, 0, Plain) if self.kind == Library => false,
            (6, 0..=9, Plain) => !matches!(self.kind, Effect | Texture | RootSignature),
            (1, 0, Plain) => matches!(self.kind, Vertex | Pixel | RootSignature | Texture),
            (1, 1, Plain) => matches!(self.kind, Vertex | Pixel | RootSignature),
            (1, 2..=4, Plain) | (2, _, B) => self.kind == Pixel,
            (2, 0, Plain) => matches!(self.kind, Vertex | Pixel | Effect),
            (2, _, A) | (2..=3, 0, Software) | (3, 0, Plain) => matches!(self.kind, Vertex | Pixel),
            (4, 0, Level9(0 | 1 | 3)) => matches!(self.kind, Vertex | Pixel | Library),
            (4, 0..=1, Plain) => !matches!(self.kind, Hull | Domain | Texture | RootSignature),
            (5, 0, Plain) => !matches!(self.kind, Texture | RootSignature),
            (5, 1, Plain) => !matches!(self.kind, Effect | Library | Texture | RootSignature),
            _ => false,
        }
    }

    /// Whether the version is `major.minor` or later.
    pub fn at_least(self, major: u8, minor: u8) -> bool {
        (self.major, self.minor) >= (major, minor)
    }

    /// Whether this is a Direct3D 9 shader, effect or texture shader. `level_9` profiles are not.
    pub fn is_d3d9(self) -> bool {
        self.major < 4 && self.kind != ShaderKind::RootSignature
    }

    /// Whether this is one of `ps_1_0` to `ps_1_4`.
    #[doc(hidden)]
    pub fn is_early_pixel(self) -> bool {
        self.kind == ShaderKind::Pixel && self.major == 1
    }

    /// Whether the output holds Direct3D 9 code beside its shader model 4 code.
    pub fn is_level9(self) -> bool {
        matches!(self.variant, Variant::Level9(_))
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The Direct3D 9 half of a `level_9` shader is compiled as model 2, under the same name.
        let major = if self.is_level9() { 4 } else { self.major };
        write!(out, "{}_{major}_", self.kind.prefix())?;
        match self.variant {
            Variant::Plain => write!(out, "{}", self.minor),
            Variant::A => out.write_str("a"),
            Variant::B => out.write_str("b"),
            Variant::Software => out.write_str("sw"),
            Variant::Level9(level) => write!(out, "0_level_9_{level}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Profile;

    #[test]
    fn names_survive_a_round_trip() {
        for name in [
            "vs_1_1",
            "ps_2_b",
            "vs_3_sw",
            "ps_4_0_level_9_3",
            "hs_5_1",
            "ms_6_5",
            "lib_6_8",
            "fx_4_1",
            "tx_1_0",
            "rootsig_1_1",
        ] {
            assert_eq!(Profile::parse(name).unwrap().to_string(), name);
        }
        assert_eq!(Profile::parse("ps.2.a"), Profile::parse("ps_2_a"));
    }

    #[test]
    fn unknown_names_are_refused() {
        for name in [
            "",
            "ps",
            "ps_7_0",
            "ms_6_4",
            "lib_6_0",
            "vs_2_b",
            "hs_4_0",
            "gs_4_0_level_9_1",
            "ps.5.0",
            "ps_5_0x",
        ] {
            assert_eq!(Profile::parse(name), None, "{name}");
        }
    }
}

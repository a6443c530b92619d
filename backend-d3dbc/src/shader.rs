//! A shader as its tokens describe it: a version, comment blocks and instructions.

use std::fmt;

use hlslc_common::{Profile, ShaderKind, Variant};

use crate::debug_table::DebugTable;
use crate::instruction::{File, Instruction};
use crate::opcode::{Form, Opcode};

/// The first token of a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub is_pixel: bool,
    pub major: u8,
    /// In shader model 2, 1 stands for the `_2_x` profiles. 255 stands for the `_sw` ones.
    pub minor: u8,
}

impl Version {
    /// The minor number of the `_sw` profiles.
    pub(crate) const SOFTWARE: u8 = 255;

    /// The version of the code that `profile` produces.
    pub fn of(profile: Profile) -> Self {
        let (major, minor) = match profile.variant {
            Variant::Plain if profile.major == 1 => (1, profile.minor.max(1)),
            Variant::A | Variant::B | Variant::Level9(3) => (2, 1),
            Variant::Level9(_) => (2, 0),
            Variant::Software => (profile.major, Self::SOFTWARE),
            _ => (profile.major, 0),
        };
        Self {
            is_pixel: profile.kind == ShaderKind::Pixel,
            major,
            minor,
        }
    }

    /// The most able profile that produces this version.
    pub fn profile(self) -> Profile {
        let kind = if self.is_pixel {
            ShaderKind::Pixel
        } else {
            ShaderKind::Vertex
        };
        let (minor, variant) = match (self.major, self.minor) {
            (_, Self::SOFTWARE) => (0, Variant::Software),
            (2, 1) => (0, Variant::A),
            (_, minor) => (minor, Variant::Plain),
        };
        let mut profile = Profile::new(kind, self.major, minor);
        profile.variant = variant;
        profile
    }

    /// The version as a token.
    pub fn token(self) -> u32 {
        u32::from_le_bytes([self.minor, self.major, 0xfe | u8::from(self.is_pixel), 0xff])
    }

    pub(crate) fn from_token(token: u32) -> Option<Self> {
        let [minor, major, kind @ (0xfe | 0xff), 0xff] = token.to_le_bytes() else {
            return None;
        };
        let is_pixel = kind == 0xff;
        let known = matches!(
            (major, minor, is_pixel),
            (1 | 2, 0 | 1, _) | (1, 2..=4, true) | (3, 0, _) | (2 | 3, Self::SOFTWARE, _)
        );
        known.then_some(Self {
            is_pixel,
            major,
            minor,
        })
    }

    pub(crate) fn at_least(self, major: u8, minor: u8) -> bool {
        (self.major, self.minor) >= (major, minor)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}_{}_",
            if self.is_pixel { "ps" } else { "vs" },
            self.major
        )?;
        match (self.major, self.minor) {
            (_, Self::SOFTWARE) => out.write_str("sw"),
            (2, 1) => out.write_str("x"),
            (_, minor) => write!(out, "{minor}"),
        }
    }
}

/// A block that the hardware skips, such as the constant table (`CTAB`) or a preshader (`PRES`).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub tag: [u8; 4],
    /// What follows the tag. It is padded to whole tokens when written.
    pub data: Vec<u8>,
}

impl Comment {
    /// The most bytes that the length field of a block can describe.
    pub const CAPACITY: usize = (0x7fff - 1) * 4;
}

/// A whole shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shader {
    pub version: Version,
    /// They are written in this order, before the code.
    pub comments: Vec<Comment>,
    pub(crate) instructions: Vec<Instruction>,
    /// It becomes the first comment, once the offsets of the instructions are known.
    pub(crate) debug: Option<Box<DebugTable>>,
}

impl Shader {
    /// The data of the first comment block with this tag.
    pub fn comment(&self, tag: &[u8; 4]) -> Option<&[u8]> {
        self.comments
            .iter()
            .find(|comment| comment.tag == *tag)
            .map(|comment| comment.data.as_slice())
    }

    /// The number of `r` registers that the code needs.
    pub fn temporaries(&self) -> u32 {
        let written = self.instructions.iter().filter_map(|it| it.destination);
        let temporaries = written.filter(|it| it.register.file == File::Temp);
        let highest = temporaries.map(|it| u32::from(it.register.number)).max();
        highest.map_or(0, |number| number + 1)
    }

    /// The texture slots and the arithmetic slots that the code takes.
    pub fn slots(&self) -> (u32, u32) {
        let mut texture = 0;
        let mut arithmetic = 0;
        for instruction in &self.instructions {
            // The second of a pair shares the slot of the first.
            if instruction.coissue {
                continue;
            }
            let slots = instruction.opcode.slots(self.version);
            let reads = match instruction.opcode {
                Opcode::TexLdd => 1,
                opcode if opcode.row().form == Form::Texture => slots,
                _ => 0,
            };
            texture += reads;
            arithmetic += slots - reads;
        }
        (texture, arithmetic)
    }
}

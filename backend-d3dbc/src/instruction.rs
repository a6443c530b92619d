//! One instruction as its tokens describe it: registers, operands and modifiers, and how they are
//! spelt.

use smallvec::SmallVec;

use crate::opcode::Opcode;
use crate::{Version, token};

/// A register file, with its number in the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::FromRepr)]
#[repr(u8)]
pub(crate) enum File {
    Temp,
    Input,
    Constant,
    /// `t` in a pixel shader, and `a0` in a vertex shader.
    Texture,
    /// `oPos`, `oFog` and `oPts`.
    Rasteriser,
    /// `oD`
    Attribute,
    /// `oT` before shader model 3, then `o`.
    Output,
    Integer,
    Colour,
    Depth,
    Sampler,
    Boolean = 14,
    LoopCounter,
    /// `vPos` and `vFace`.
    Miscellaneous = 17,
    Label,
    Predicate,
}

impl File {
    pub const ADDRESS: Self = Self::Texture;
}

/// Constants past this number are encoded in the three further constant files, which start at
/// [`SECOND_CONSTANTS`].
pub(crate) const REGISTERS_IN_FILE: u16 = 2048;
pub(crate) const SECOND_CONSTANTS: u16 = 11;

/// A register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Register {
    pub file: File,
    pub number: u16,
    /// What is added to the number at run time.
    pub index: Option<Index>,
}

impl Register {
    /// `vPos`
    pub const PIXEL_POSITION: Self = Self::new(File::Miscellaneous, 0);
    /// `vFace`
    pub const FACE: Self = Self::new(File::Miscellaneous, 1);

    /// A number that is too large for the format becomes one that the limits refuse.
    pub fn numbered(file: File, number: u32) -> Self {
        Self::new(file, u16::try_from(number).unwrap_or(u16::MAX))
    }

    pub const fn new(file: File, number: u16) -> Self {
        Self {
            file,
            number,
            index: None,
        }
    }
}

/// A register that addresses another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Index {
    /// A component of `a0`. Only code that has not been validated names several; the first counts.
    Address(Swizzle),
    LoopCounter,
}

/// For each of the four *places* of a source, the component of the register that it gives. The
/// format has two bits for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Swizzle(pub u8);

impl Swizzle {
    pub const IDENTITY: Self = Self::new([0, 1, 2, 3]);

    pub const fn new([x, y, z, w]: [u8; 4]) -> Self {
        Self(x | y << 2 | z << 4 | w << 6)
    }

    pub const fn replicate(component: u8) -> Self {
        Self::new([component; 4])
    }

    pub fn get(self, place: usize) -> u8 {
        self.0 >> (2 * place) & 3
    }

    pub fn is_replicate(self) -> bool {
        self == Self::replicate(self.get(0))
    }
}

/// What is done to a source as it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub(crate) enum Modifier {
    None,
    Negate,
    Bias,
    NegateBias,
    /// `_bx2`: twice the source, less 1.
    Sign,
    NegateSign,
    Complement,
    Double,
    NegateDouble,
    DivideByZ,
    DivideByW,
    Abs,
    NegateAbs,
    Not,
}

impl Modifier {
    /// What stands before and after the register's name, by modifier.
    pub const SPELLINGS: [(&str, &str); 14] = [
        ("", ""),
        ("-", ""),
        ("", "_bias"),
        ("-", "_bias"),
        ("", "_bx2"),
        ("-", "_bx2"),
        ("1-", ""),
        ("", "_x2"),
        ("-", "_x2"),
        ("", "_dz"),
        ("", "_dw"),
        ("", "_abs"),
        ("-", "_abs"),
        ("!", ""),
    ];

    /// The modifier that gives the opposite sign, if there is one.
    pub fn negated(self) -> Option<Self> {
        use Modifier::*;
        Some(match self {
            None => Negate,
            Negate => None,
            Bias => NegateBias,
            NegateBias => Bias,
            Sign => NegateSign,
            NegateSign => Sign,
            Double => NegateDouble,
            NegateDouble => Double,
            Abs => NegateAbs,
            NegateAbs => Abs,
            Complement | DivideByZ | DivideByW | Not => return Option::None,
        })
    }
}

/// A source operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    pub register: Register,
    pub swizzle: Swizzle,
    pub modifier: Modifier,
    /// Feature level 9's minimum precision: 0 for none.
    pub precision: u8,
}

impl From<Register> for Source {
    fn from(register: Register) -> Self {
        Self {
            register,
            swizzle: Swizzle::IDENTITY,
            modifier: Modifier::None,
            precision: 0,
        }
    }
}

// Write masks.
pub(crate) const MASK_X: u8 = 0b0001;
pub(crate) const MASK_XY: u8 = 0b0011;
pub(crate) const MASK_XYZ: u8 = 0b0111;
pub(crate) const MASK_W: u8 = 0b1000;
pub(crate) const MASK_XYZW: u8 = 0b1111;

/// A destination operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Destination {
    pub register: Register,
    pub mask: u8,
    pub saturate: bool,
    pub partial_precision: bool,
    pub centroid: bool,
    /// The power of two that scales the result.
    pub shift: i8,
    /// Feature level 9's minimum precision: 0 for none.
    pub precision: u8,
}

impl Destination {
    pub fn new(register: Register, mask: u8) -> Self {
        Self {
            register,
            mask,
            saturate: false,
            partial_precision: false,
            centroid: false,
            shift: 0,
            precision: 0,
        }
    }
}

/// The places whose bits are set in a write mask.
pub(crate) fn places(mask: u8) -> impl Iterator<Item = usize> + Clone {
    (0..4).filter(move |place| mask >> place & 1 != 0)
}

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Instruction {
    pub opcode: Opcode,
    /// A comparison, or the kind of a `texld`.
    pub control: u8,
    /// It runs together with the instruction before it.
    pub coissue: bool,
    pub predicate: Option<Source>,
    pub destination: Option<Destination>,
    pub sources: SmallVec<[Source; 4]>,
    /// The values of a definition, or the usage token of a declaration.
    pub literal: [u32; 4],
    /// Where it came from: a byte offset in a binary, or a line of text.
    pub position: u32,
}

impl Instruction {
    pub fn new(opcode: Opcode, destination: Option<Destination>, sources: &[Source]) -> Self {
        let sources = SmallVec::from_slice(sources);
        Self {
            opcode,
            control: 0,
            coissue: false,
            predicate: None,
            destination,
            sources,
            literal: [0; 4],
            position: 0,
        }
    }

    /// A `def` or `defi`.
    pub fn define(opcode: Opcode, register: Register, literal: [u32; 4]) -> Self {
        Self {
            literal,
            ..Self::new(opcode, Some(Destination::new(register, MASK_XYZW)), &[])
        }
    }

    /// A declaration of an input or output.
    pub fn declare(destination: Destination, usage: u32, index: u32) -> Self {
        Self::declaration(
            destination,
            token::USAGE.put(usage) | token::USAGE_INDEX.put(index),
        )
    }

    fn declaration(destination: Destination, fields: u32) -> Self {
        Self {
            literal: [token::IS_OPERAND.put(true) | fields, 0, 0, 0],
            ..Self::new(Opcode::Dcl, Some(destination), &[])
        }
    }

    /// A declaration of a sampler; `kind` is an index into [`TEXTURE_KINDS`].
    pub fn declare_sampler(number: u16, kind: u32) -> Self {
        let sampler = Destination::new(Register::new(File::Sampler, number), MASK_XYZW);
        Self::declaration(sampler, token::TEXTURE_KIND.put(kind))
    }

    /// The usage and usage index of a declaration.
    pub fn usage(&self) -> (usize, u32) {
        let fields = self.literal[0];
        (
            token::USAGE.get(fields) as usize,
            token::USAGE_INDEX.get(fields),
        )
    }

    /// The index into [`TEXTURE_KINDS`] of a sampler's declaration.
    pub fn texture_kind(&self) -> usize {
        token::TEXTURE_KIND.get(self.literal[0]) as usize
    }
}

/// `D3DSAMPLER_TEXTURE_TYPE`, as `dcl` spells it.
pub(crate) const TEXTURE_KINDS: [&str; 5] = ["unknown", "1d", "2d", "cube", "volume"];

/// How a register is spelt: a whole name, or a prefix that its number follows.
pub(crate) fn register_name(file: File, number: u16, version: Version) -> (&'static str, bool) {
    let prefix = match (file, number) {
        (File::Rasteriser, 0) => return ("oPos", false),
        (File::Rasteriser, 1) => return ("oFog", false),
        (File::Rasteriser, _) => return ("oPts", false),
        (File::Miscellaneous, 0) => return ("vPos", false),
        (File::Miscellaneous, _) => return ("vFace", false),
        (File::Depth, _) => return ("oDepth", false),
        (File::LoopCounter, _) => return ("aL", false),
        (File::Temp, _) => "r",
        (File::Input, _) => "v",
        (File::Constant, _) => "c",
        (File::Texture, _) if version.is_pixel => "t",
        (File::Texture, _) => "a",
        (File::Attribute, _) => "oD",
        (File::Output, _) if version.major < 3 => "oT",
        (File::Output, _) => "o",
        (File::Integer, _) => "i",
        (File::Colour, _) => "oC",
        (File::Sampler, _) => "s",
        (File::Boolean, _) => "b",
        (File::Label, _) => "l",
        (File::Predicate, _) => "p",
    };
    (prefix, true)
}

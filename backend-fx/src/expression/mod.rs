//! The code that an effect's loader runs on the CPU: preshaders, the expressions of states, and
//! texture shaders.
//!
//! The machine has files of four-lane registers and no control flow. An instruction works on one to
//! four neighbouring lanes.
//!
//! There are two dialects. In the *untyped* one, Direct3D 9's, every number is a double, and true
//! is 1. In the *typed* one, that of later effects, a lane is 32 bits, which each operation takes
//! as a float or an integer.

mod binary;
mod list;
mod run;
mod select;

use hlslc_backend_d3dbc::ConstantTable;
pub use run::Written;
pub(crate) use select::{Conversion, Results, select};
use smallvec::SmallVec;
use strum::{FromRepr, IntoStaticStr};

/// What a piece of code is for. The number is its version token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr)]
#[repr(u32)]
pub enum Purpose {
    /// A state of an `fx_2_0` effect.
    State = 0x4658_0200,
    /// The constants of a shader in an `fx_2_0` effect.
    Preshader = 0x4658_0201,
    /// A state of a later effect.
    TypedState = 0x4658_0400,
    /// `tx_1_0`
    Texture = 0x5458_0100,
}

impl Purpose {
    /// Whether the code is in the typed dialect.
    fn is_typed(self) -> bool {
        self == Self::TypedState
    }
}

/// A piece of code, with the table of the parameters that it reads.
#[derive(Clone, Debug, PartialEq)]
pub struct Code {
    pub purpose: Purpose,
    /// Every parameter is in the `c` registers, whatever its type.
    pub inputs: ConstantTable,
    /// The bits of doubles or, in [`Purpose::TypedState`], words.
    literals: Vec<u64>,
    instructions: Vec<Instruction>,
}

/// A file of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr)]
#[repr(u32)]
pub enum File {
    Literal = 1,
    Parameter,
    /// A texture shader's position and texel size.
    Varying,
    /// The result, or a shader's `c` registers.
    Output,
    /// A shader's `b` registers.
    BoolOutput,
    /// A shader's `i` registers.
    IntOutput,
    Temp,
}

/// A lane of a file, counted from the file's start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Lane {
    file: File,
    offset: u32,
}

impl Lane {
    /// The number of its register.
    fn register(self) -> u32 {
        self.offset / 4
    }

    /// Its position within its register.
    fn component(self) -> u32 {
        self.offset % 4
    }

    /// The number of its register, if that is a temporary one.
    fn temp(self) -> Option<usize> {
        (self.file == File::Temp).then_some(self.register() as usize)
    }
}

/// The first lane that an instruction reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Operand {
    lane: Lane,
    /// Holds a number of whole registers to add.
    index: Option<Lane>,
}

impl Operand {
    fn new(file: File, offset: u32) -> Self {
        Self {
            lane: Lane { file, offset },
            index: None,
        }
    }

    fn advanced(mut self, lanes: u32) -> Self {
        self.lane.offset += lanes;
        self
    }

    /// The lane of its index, if it has one, and then its own.
    fn lanes(self) -> impl Iterator<Item = Lane> {
        self.index.into_iter().chain([self.lane])
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Instruction {
    op: Op,
    /// The lanes of each source, from 1 to 4.
    width: u32,
    /// The first source is one lane, used for all.
    broadcasts: bool,
    sources: SmallVec<[Operand; 3]>,
    target: Operand,
}

impl Instruction {
    fn source_width(&self, position: usize) -> u32 {
        if position == 0 && self.broadcasts {
            1
        } else {
            self.width
        }
    }

    fn target_width(&self) -> u32 {
        if self.op.reduces() { 1 } else { self.width }
    }
}

/// An operation. In opcodes below `0x400`, the first hexadecimal digit is the number of sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u32)]
enum Op {
    Mov = 0x100,
    Neg,
    Rcp = 0x103,
    Frc,
    Exp,
    Log,
    Rsq,
    Sin,
    Cos,
    Asin,
    Acos,
    Atan,
    Sqrt = 0x112,
    INeg = 0x120,
    Not,
    IToF = 0x130,
    UToF,
    FToI,
    FToU,
    FToB = 0x137,
    Round,
    Floor,
    Ceil,
    Min = 0x200,
    Max,
    Lt,
    Ge,
    Add,
    Mul,
    Atan2,
    Div = 0x208,
    BILt = 0x210,
    BIGe,
    BIEq,
    BINe,
    BUGe,
    BULt,
    IAdd,
    IMul = 0x219,
    UDiv,
    UMod,
    IMin = 0x21d,
    IMax,
    UMin,
    UMax,
    And = 0x230,
    Or,
    Xor = 0x233,
    IShl,
    IShr,
    UShr,
    /// The second source where the first is not negative, else the third.
    Cmp = 0x300,
    /// The second source where the first is not zero, else the third.
    Movc,
    Dot = 0x500,
    Noise = 0x502,
    /// A dot product whose sources are single lanes.
    #[strum(serialize = "d3ds_dotswiz")]
    DotOfLanes = 0x70e,
    #[strum(serialize = "d3ds_noiseswiz")]
    NoiseOfLanes = 0x711,
}

impl Op {
    /// Whether the result is one lane, however wide the sources are.
    fn reduces(self) -> bool {
        matches!(
            self,
            Self::Dot | Self::Noise | Self::DotOfLanes | Self::NoiseOfLanes
        )
    }

    fn takes(self, sources: usize) -> bool {
        match self {
            Self::Dot => sources == 2,
            Self::Noise => sources == 1,
            Self::DotOfLanes => matches!(sources, 4 | 6 | 8),
            Self::NoiseOfLanes => matches!(sources, 2..=4),
            _ => sources == self as usize >> 8,
        }
    }
}

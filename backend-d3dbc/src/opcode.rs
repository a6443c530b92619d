//! The opcode table: each instruction's number, name, operands, cost and the versions that have it.

use crate::Version;

/// What follows an instruction token before its sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// A destination.
    Arithmetic,
    /// A destination; listings count the instruction as a texture read.
    Texture,
    /// No destination.
    Flow,
    /// A usage token and a destination.
    Declaration,
    /// A destination and this many literal words.
    Definition(usize),
}

/// One row of the table.
pub(crate) struct Row {
    pub name: &'static str,
    pub form: Form,
    sources: usize,
    slots: u32,
    /// The first and last vertex shader version with the instruction, as in 0x21 for `vs_2_x`.
    vertex: (u8, u8),
    pixel: (u8, u8),
}

// The first and last versions of each row.
const NEVER: (u8, u8) = (1, 0);
const ALL: (u8, u8) = (0x10, 0x3f);
const SM1: (u8, u8) = (0x10, 0x14);
const EARLY: (u8, u8) = (0x10, 0x13);
const MIDDLE: (u8, u8) = (0x12, 0x13);
const ONLY_1_3: (u8, u8) = (0x13, 0x13);
const ONLY_1_4: (u8, u8) = (0x14, 0x14);
const FROM_1_2: (u8, u8) = (0x12, 0x3f);
const FROM_2: (u8, u8) = (0x20, 0x3f);
const FROM_2_X: (u8, u8) = (0x21, 0x3f);
const FROM_3: (u8, u8) = (0x30, 0x3f);

macro_rules! opcodes {
    ($($opcode:ident $number:literal $name:literal $form:expr, $sources:literal $slots:literal $vertex:ident $pixel:ident;)*) => {
        /// An instruction of the format.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
        #[repr(u16)]
        pub(crate) enum Opcode { $($opcode = $number,)* }

        impl Opcode {
            pub const ALL: &[Self] = &[$(Self::$opcode,)*];

            pub fn row(self) -> &'static Row {
                use Form::*;
                match self {
                    $(Self::$opcode => &Row {
                        name: $name, form: $form, sources: $sources, slots: $slots, vertex: $vertex, pixel: $pixel,
                    },)*
                }
            }
        }
    };
}

// Each row gives the variant, its number, its mnemonic, its form, its sources, its slots, and the
// versions of vertex and of pixel shaders that have it.
opcodes! {
    Nop 0 "nop" Flow, 0 0 ALL ALL;
    Mov 1 "mov" Arithmetic, 1 1 ALL ALL;
    Add 2 "add" Arithmetic, 2 1 ALL ALL;
    Sub 3 "sub" Arithmetic, 2 1 ALL ALL;
    Mad 4 "mad" Arithmetic, 3 1 ALL ALL;
    Mul 5 "mul" Arithmetic, 2 1 ALL ALL;
    Rcp 6 "rcp" Arithmetic, 1 1 ALL FROM_2;
    Rsq 7 "rsq" Arithmetic, 1 1 ALL FROM_2;
    Dp3 8 "dp3" Arithmetic, 2 1 ALL ALL;
    Dp4 9 "dp4" Arithmetic, 2 1 ALL FROM_1_2;
    Min 10 "min" Arithmetic, 2 1 ALL FROM_2;
    Max 11 "max" Arithmetic, 2 1 ALL FROM_2;
    Slt 12 "slt" Arithmetic, 2 1 ALL NEVER;
    Sge 13 "sge" Arithmetic, 2 1 ALL NEVER;
    Exp 14 "exp" Arithmetic, 1 1 ALL FROM_2;
    Log 15 "log" Arithmetic, 1 1 ALL FROM_2;
    Lit 16 "lit" Arithmetic, 1 1 ALL NEVER;
    Dst 17 "dst" Arithmetic, 2 1 ALL NEVER;
    Lrp 18 "lrp" Arithmetic, 3 1 FROM_2 ALL;
    Frc 19 "frc" Arithmetic, 1 1 ALL FROM_2;
    M4x4 20 "m4x4" Arithmetic, 2 4 ALL FROM_2;
    M4x3 21 "m4x3" Arithmetic, 2 3 ALL FROM_2;
    M3x4 22 "m3x4" Arithmetic, 2 4 ALL FROM_2;
    M3x3 23 "m3x3" Arithmetic, 2 3 ALL FROM_2;
    M3x2 24 "m3x2" Arithmetic, 2 2 ALL FROM_2;
    Call 25 "call" Flow, 1 2 FROM_2 FROM_2_X;
    CallNz 26 "callnz" Flow, 2 3 FROM_2 FROM_2_X;
    Loop 27 "loop" Flow, 2 3 FROM_2 FROM_3;
    Ret 28 "ret" Flow, 0 1 FROM_2 FROM_2_X;
    EndLoop 29 "endloop" Flow, 0 2 FROM_2 FROM_3;
    Label 30 "label" Flow, 1 0 FROM_2 FROM_2_X;
    Dcl 31 "dcl" Declaration, 0 0 ALL FROM_2;
    Pow 32 "pow" Arithmetic, 2 3 FROM_2 FROM_2;
    Crs 33 "crs" Arithmetic, 2 2 FROM_2 FROM_2;
    Sgn 34 "sgn" Arithmetic, 3 3 FROM_2 NEVER;
    Abs 35 "abs" Arithmetic, 1 1 FROM_2 FROM_2;
    Nrm 36 "nrm" Arithmetic, 1 3 FROM_2 FROM_2;
    SinCos 37 "sincos" Arithmetic, 1 8 FROM_2 FROM_2;
    Rep 38 "rep" Flow, 1 3 FROM_2 FROM_2_X;
    EndRep 39 "endrep" Flow, 0 2 FROM_2 FROM_2_X;
    If 40 "if" Flow, 1 3 FROM_2 FROM_2_X;
    IfCompare 41 "if" Flow, 2 3 FROM_2_X FROM_2_X;
    Else 42 "else" Flow, 0 1 FROM_2 FROM_2_X;
    EndIf 43 "endif" Flow, 0 1 FROM_2 FROM_2_X;
    Break 44 "break" Flow, 0 1 FROM_2_X FROM_2_X;
    BreakCompare 45 "break" Flow, 2 3 FROM_2_X FROM_2_X;
    MovA 46 "mova" Arithmetic, 1 1 FROM_2 NEVER;
    DefB 47 "defb" Definition(1), 0 0 FROM_2 FROM_2_X;
    DefI 48 "defi" Definition(4), 0 0 FROM_2 FROM_2_X;
    TexCoord 64 "texcoord" Texture, 0 1 NEVER SM1;
    TexKill 65 "texkill" Arithmetic, 0 1 NEVER ALL;
    Tex 66 "tex" Texture, 0 1 NEVER ALL;
    TexBem 67 "texbem" Texture, 1 1 NEVER EARLY;
    TexBemL 68 "texbeml" Texture, 1 1 NEVER EARLY;
    TexReg2Ar 69 "texreg2ar" Texture, 1 1 NEVER EARLY;
    TexReg2Gb 70 "texreg2gb" Texture, 1 1 NEVER EARLY;
    TexM3x2Pad 71 "texm3x2pad" Texture, 1 1 NEVER EARLY;
    TexM3x2Tex 72 "texm3x2tex" Texture, 1 1 NEVER EARLY;
    TexM3x3Pad 73 "texm3x3pad" Texture, 1 1 NEVER EARLY;
    TexM3x3Tex 74 "texm3x3tex" Texture, 1 1 NEVER EARLY;
    TexM3x3Spec 76 "texm3x3spec" Texture, 2 1 NEVER EARLY;
    TexM3x3VSpec 77 "texm3x3vspec" Texture, 1 1 NEVER EARLY;
    ExpP 78 "expp" Arithmetic, 1 1 ALL NEVER;
    LogP 79 "logp" Arithmetic, 1 1 ALL NEVER;
    Cnd 80 "cnd" Arithmetic, 3 1 NEVER SM1;
    Def 81 "def" Definition(4), 0 0 ALL ALL;
    TexReg2Rgb 82 "texreg2rgb" Texture, 1 1 NEVER MIDDLE;
    TexDp3Tex 83 "texdp3tex" Texture, 1 1 NEVER MIDDLE;
    TexM3x2Depth 84 "texm3x2depth" Texture, 1 1 NEVER ONLY_1_3;
    TexDp3 85 "texdp3" Texture, 1 1 NEVER MIDDLE;
    TexM3x3 86 "texm3x3" Texture, 1 1 NEVER MIDDLE;
    TexDepth 87 "texdepth" Arithmetic, 0 1 NEVER ONLY_1_4;
    Cmp 88 "cmp" Arithmetic, 3 1 NEVER FROM_1_2;
    Bem 89 "bem" Arithmetic, 2 2 NEVER ONLY_1_4;
    Dp2Add 90 "dp2add" Arithmetic, 3 2 NEVER FROM_2;
    Dsx 91 "dsx" Arithmetic, 1 2 NEVER FROM_2_X;
    Dsy 92 "dsy" Arithmetic, 1 2 NEVER FROM_2_X;
    TexLdd 93 "texldd" Texture, 4 3 NEVER FROM_2_X;
    SetP 94 "setp" Arithmetic, 2 1 FROM_2_X FROM_2_X;
    TexLdl 95 "texldl" Texture, 2 2 FROM_3 FROM_3;
    BreakP 96 "breakp" Flow, 1 3 FROM_2_X FROM_2_X;
    Phase 0xfffd "phase" Flow, 0 0 NEVER ONLY_1_4;
}

impl Opcode {
    /// The mnemonic without its suffixes.
    pub fn name(self, version: Version) -> &'static str {
        match self {
            Self::Tex if version.at_least(1, 4) => "texld",
            Self::TexCoord if version.at_least(1, 4) => "texcrd",
            _ => self.row().name,
        }
    }

    /// The number of source operands.
    pub fn sources(self, version: Version) -> usize {
        match self {
            Self::Tex if version.major >= 2 => 2,
            Self::Tex | Self::TexCoord if version.at_least(1, 4) => 1,
            Self::SinCos if version.major < 3 => 3,
            _ => self.row().sources,
        }
    }

    /// The instruction slots that FXC counts.
    pub fn slots(self, version: Version) -> u32 {
        match (self, version.major, version.is_pixel) {
            (Self::Exp | Self::Log, 1, false) => 10,
            (Self::Frc, 1, false) => 3,
            (_, 1, true) => self.row().slots.min(1),
            _ => self.row().slots,
        }
    }

    /// Whether `version` has the instruction.
    pub fn exists_in(self, version: Version) -> bool {
        let (first, last) = if version.is_pixel {
            self.row().pixel
        } else {
            self.row().vertex
        };
        (first..=last).contains(&(version.major << 4 | version.minor.min(15)))
    }

    /// Whether the control bits hold a [`Comparison`].
    pub fn compares(self) -> bool {
        matches!(self, Self::IfCompare | Self::BreakCompare | Self::SetP)
    }

    /// Whether a destination follows the instruction token.
    pub fn has_destination(self) -> bool {
        self.row().form != Form::Flow
    }

    /// The columns and rows of a matrix instruction, which reads one register for each row.
    pub fn matrix(self) -> Option<(usize, usize)> {
        match self {
            Self::M4x4 => Some((4, 4)),
            Self::M4x3 => Some((4, 3)),
            Self::M3x4 => Some((3, 4)),
            Self::M3x3 => Some((3, 3)),
            Self::M3x2 => Some((3, 2)),
            _ => None,
        }
    }
}

/// The control bits of `if`, `break` and `setp`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr, strum::EnumString, strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub(crate) enum Comparison {
    Gt = 1,
    Eq,
    Ge,
    Lt,
    Ne,
    Le,
}

/// The control bits of `texldp`.
pub(crate) const PROJECT: u8 = 1;
/// The control bits of `texldb`.
pub(crate) const BIAS: u8 = 2;

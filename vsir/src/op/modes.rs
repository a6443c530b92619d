//! The modes of operations: what the word after the name says.
//!
//! Each enum lists its variants (`VariantArray`), and converts to and from its word in VSIR text.

use hlslc_common::arithmetic::{Alu, Width, Widths};
use strum::{EnumString, IntoStaticStr, VariantArray};

/// The direction and quality of a derivative. `X` and `Y` leave the quality open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Derivative {
    X,
    Y,
    CoarseX,
    CoarseY,
    FineX,
    FineY,
}

/// Where [`Op::Interpolate`](super::Op::Interpolate) evaluates an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum InterpolateAt {
    Centroid,
    Sample,
    Snapped,
    /// Not interpolated: as one of the vertices of the primitive has it.
    Vertex,
}

/// What [`Op::Atomic`](super::Op::Atomic) does to the word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum AtomicOp {
    Add,
    And,
    Or,
    Xor,
    IMin,
    IMax,
    UMin,
    UMax,
    Exchange,
    CompareExchange,
}

impl AtomicOp {
    /// What a word that held `old` holds afterwards.
    pub fn evaluate(self, old: u32, value: u32, compare: u32) -> u32 {
        self.evaluate_at(Width::W32, [old, value, compare].map(u64::from)) as u32
    }

    /// The same for an integer of any width.
    pub fn evaluate_at(self, width: Width, [old, value, compare]: [u64; 3]) -> u64 {
        let op = match self {
            Self::Add => Alu::IAdd,
            Self::And => Alu::And,
            Self::Or => Alu::Or,
            Self::Xor => Alu::Xor,
            Self::IMin => Alu::IMin,
            Self::IMax => Alu::IMax,
            Self::UMin => Alu::UMin,
            Self::UMax => Alu::UMax,
            Self::Exchange => return value,
            Self::CompareExchange => return if old == compare { value } else { old },
        };
        op.evaluate_at(Widths::uniform(width), &[old, value, 0, 0])
    }
}

bitflags::bitflags! {
    /// What a barrier waits for, with the bits of DXBC's `sync`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Barrier: u8 {
        const THREADS = 1;
        const SHARED_MEMORY = 2;
        const UAV_IN_GROUP = 4;
        const UAV_GLOBAL = 8;
    }
}

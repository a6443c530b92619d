//! The operations across the invocations of a wave, or of a quad.

use hlslc_common::arithmetic::Alu;
use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::Kind;

/// What [`Op::Wave`](super::Op::Wave) computes from the invocations of a wave that are active:
/// those that have come to it by the same path, in the same iteration of every loop. HLSL calls
/// them lanes, and so do the names here.
///
/// Helper pixels are active in the quad operations, and in the others only if the program's
/// attributes include them. A *mask* is four words with a bit for each invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum WaveOp {
    /// The size of the wave, active or not.
    LaneCount,
    LaneIndex,
    /// Whether this pixel only fills its quad, or has been discarded.
    IsHelperLane,
    /// Whether this invocation is the first.
    IsFirstLane,
    /// The operand of the first.
    ReadFirstLane,
    /// The operand of the invocation with an index, which may vary. It is undefined if that
    /// invocation is not active.
    ReadLaneAt,
    AnyTrue,
    AllTrue,
    AllEqual,
    /// The mask of those whose condition holds.
    Ballot,
    /// The mask of those whose operand equals this one's.
    Match,
    /// How many conditions hold.
    CountBits,
    /// The sum of the operands of all.
    Sum,
    Product,
    /// Of floats or of signed integers, as is `Max`.
    Min,
    Max,
    #[strum(serialize = "umin")]
    UMin,
    #[strum(serialize = "umax")]
    UMax,
    And,
    Or,
    Xor,
    /// Each `Prefix` operation takes the operands of those before this one.
    PrefixCountBits,
    PrefixSum,
    PrefixProduct,
    /// Each `MultiPrefix` operation takes those before this one that are in its mask. The masks must
    /// partition the active invocations.
    MultiPrefixCountBits,
    MultiPrefixSum,
    MultiPrefixProduct,
    MultiPrefixAnd,
    MultiPrefixOr,
    MultiPrefixXor,
    /// The operand of the quad's invocation with an index, in reading order.
    QuadReadLaneAt,
    QuadReadAcrossX,
    QuadReadAcrossY,
    QuadReadAcrossDiagonal,
    QuadAny,
    QuadAll,
}

impl WaveOp {
    /// Whether it looks only at the invocation's quad.
    pub const fn is_in_quad(self) -> bool {
        matches!(
            self,
            Self::QuadReadLaneAt
                | Self::QuadReadAcrossX
                | Self::QuadReadAcrossY
                | Self::QuadReadAcrossDiagonal
                | Self::QuadAny
                | Self::QuadAll
        )
    }

    /// Whether it takes only the invocations before this one.
    pub const fn is_prefix(self) -> bool {
        self.is_multi_prefix()
            || matches!(
                self,
                Self::PrefixCountBits | Self::PrefixSum | Self::PrefixProduct
            )
    }

    /// Whether a mask follows its first operand.
    pub const fn is_multi_prefix(self) -> bool {
        matches!(
            self,
            Self::MultiPrefixCountBits
                | Self::MultiPrefixSum
                | Self::MultiPrefixProduct
                | Self::MultiPrefixAnd
                | Self::MultiPrefixOr
                | Self::MultiPrefixXor
        )
    }

    /// The arithmetic with which a reduction or a scan combines operands of `kind`.
    pub fn combiner(self, kind: Kind) -> Option<Alu> {
        let choose = |float, integer| if kind == Kind::Float { float } else { integer };
        Some(match self {
            Self::Sum | Self::PrefixSum | Self::MultiPrefixSum => choose(Alu::FAdd, Alu::IAdd),
            Self::Product | Self::PrefixProduct | Self::MultiPrefixProduct => {
                choose(Alu::FMul, Alu::IMul)
            }
            Self::Min => choose(Alu::FMin, Alu::IMin),
            Self::Max => choose(Alu::FMax, Alu::IMax),
            Self::UMin => Alu::UMin,
            Self::UMax => Alu::UMax,
            Self::And | Self::MultiPrefixAnd => Alu::And,
            Self::Or | Self::MultiPrefixOr => Alu::Or,
            Self::Xor | Self::MultiPrefixXor => Alu::Xor,
            _ => return None,
        })
    }

    /// The bits in which the index of the neighbour that it reads differs from this invocation's.
    pub const fn neighbour(self) -> Option<u32> {
        match self {
            Self::QuadReadAcrossX => Some(1),
            Self::QuadReadAcrossY => Some(2),
            Self::QuadReadAcrossDiagonal => Some(3),
            _ => None,
        }
    }
}

//! The rows of the opcode table that only Direct3D 9's legal stage has.

use hlslc_common::arithmetic::{self, Alu};
use smallvec::{SmallVec, smallvec};

use crate::{Effect, Group};

/// A Direct3D 9 operation that is not lanewise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum LegacyOp {
    /// `[a0, a1, b0, b1, c]`
    Dot2Add,
    /// `[x, y, z]`: three lanes.
    Normalise,
    /// `[x, y?, z?, w?]`: discards the pixel if any is negative.
    Kill,
}

impl LegacyOp {
    /// The name in VSIR text.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(crate) const fn effect(self) -> Effect {
        if matches!(self, Self::Kill) { Effect::Writes } else { Effect::Pure }
    }

    pub(crate) const fn is_operand(self) -> bool {
        false
    }

    pub(crate) fn groups(self) -> SmallVec<[Group; 6]> {
        match self {
            Self::Dot2Add => smallvec![Group::run(0, 2), Group::run(2, 2), Group::run(4, 1)],
            Self::Normalise => smallvec![Group::run(0, 3)],
            Self::Kill => smallvec![Group::run(0, 4)],
        }
    }

    pub(crate) fn evaluate(self, args: &[u32]) -> Option<[u32; 4]> {
        match self {
            Self::Dot2Add => Some([Alu::FAdd.evaluate(&[arithmetic::dot(&args[..2], &args[2..4]), args[4]]), 0, 0, 0]),
            Self::Normalise => {
                let scale = Alu::Rsq.evaluate(&[arithmetic::dot(args, args)]);
                Some(std::array::from_fn(|lane| args.get(lane).map_or(0, |&x| Alu::FMul.evaluate(&[x, scale]))))
            }
            Self::Kill => None,
        }
    }
}

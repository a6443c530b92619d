//! The operations that read textures, and their operands.

use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::{Op, Traits, Value};

/// A read of a read-only texture or typed buffer. Each variant says what
/// [`TextureOperands::level`] means for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum TextureOp {
    Sample,
    /// The level is the bias.
    SampleBias,
    SampleLevel,
    SampleGrad,
    /// The level is the divisor of the coordinates. Only before shader model 4.
    SampleProjected,
    SampleCompare,
    SampleCompareLevelZero,
    /// Shader model 6 has this and the next two, which take their level as the plain samples do.
    SampleCompareLevel,
    SampleCompareBias,
    SampleCompareGrad,
    /// A gather compares if [`TextureOperands::compare`] is there. Its offsets need not be
    /// constants.
    GatherRed,
    GatherGreen,
    GatherBlue,
    GatherAlpha,
    /// The unconverted bits of four texels, as integers of their width.
    GatherRaw,
    /// The level is absent for a buffer. Coordinates are integers, and there is no sampler.
    Fetch,
    /// The level is the sample index.
    FetchSample,
    LodClamped,
    LodUnclamped,
}

impl TextureOp {
    /// Whether the operation takes derivatives of its coordinates.
    pub const fn needs_derivatives(self) -> bool {
        Op::Texture(self).has(Traits::DERIVES)
    }

    /// Whether the operation reads one texel at integer coordinates.
    pub const fn is_fetch(self) -> bool {
        matches!(self, Self::Fetch | Self::FetchSample)
    }

    /// The sample that takes its level in the same way and compares nothing. Any other operation
    /// gives itself.
    pub const fn without_comparison(self) -> Self {
        match self {
            Self::SampleCompare => Self::Sample,
            Self::SampleCompareLevel => Self::SampleLevel,
            Self::SampleCompareBias => Self::SampleBias,
            Self::SampleCompareGrad => Self::SampleGrad,
            other => other,
        }
    }

    /// The number of results.
    pub const fn lanes(self) -> usize {
        match self {
            Self::SampleCompare | Self::SampleCompareLevelZero => 1,
            Self::SampleCompareLevel | Self::SampleCompareBias | Self::SampleCompareGrad => 1,
            Self::LodClamped | Self::LodUnclamped => 1,
            _ => 4,
        }
    }

    /// The component that a gather reads.
    pub const fn gathered(self) -> Option<usize> {
        match self {
            Self::GatherRed | Self::GatherRaw => Some(0),
            Self::GatherGreen => Some(1),
            Self::GatherBlue => Some(2),
            Self::GatherAlpha => Some(3),
            _ => None,
        }
    }
}

/// The operands of [`Op::Texture`], in order. Those that do not apply are [`Value::NONE`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextureOperands {
    /// Absent before shader model 4, where the sampler is the texture too.
    pub resource: Value,
    pub sampler: Value,
    /// The layer comes last.
    pub coordinates: [Value; 4],
    /// Integers, in texels.
    pub offset: [Value; 3],
    pub level: Value,
    pub compare: Value,
    /// The lowest level of detail.
    pub clamp: Value,
    pub ddx: [Value; 3],
    pub ddy: [Value; 3],
}

impl TextureOperands {
    // The position of each field's first lane among the operands.
    pub const COORDINATES: usize = 2;
    pub const OFFSET: usize = 6;
    pub const LEVEL: usize = 9;
    pub const COMPARE: usize = 10;
    pub const CLAMP: usize = 11;
    pub const DDX: usize = 12;
    pub const DDY: usize = 15;
    /// The number of operands.
    pub const LEN: usize = 18;

    /// Names the operands of a texture instruction.
    pub fn from_args(args: &[Value]) -> Self {
        Self {
            resource: args[0],
            sampler: args[1],
            coordinates: std::array::from_fn(|i| args[Self::COORDINATES + i]),
            offset: std::array::from_fn(|i| args[Self::OFFSET + i]),
            level: args[Self::LEVEL],
            compare: args[Self::COMPARE],
            clamp: args[Self::CLAMP],
            ddx: std::array::from_fn(|i| args[Self::DDX + i]),
            ddy: std::array::from_fn(|i| args[Self::DDY + i]),
        }
    }

    /// The operands in order.
    pub fn to_args(&self) -> [Value; Self::LEN] {
        let mut args = [Value::NONE; Self::LEN];
        args[..Self::COORDINATES].copy_from_slice(&[self.resource, self.sampler]);
        args[Self::COORDINATES..Self::OFFSET].copy_from_slice(&self.coordinates);
        args[Self::OFFSET..Self::LEVEL].copy_from_slice(&self.offset);
        args[Self::LEVEL..Self::DDX].copy_from_slice(&[self.level, self.compare, self.clamp]);
        args[Self::DDX..Self::DDY].copy_from_slice(&self.ddx);
        args[Self::DDY..].copy_from_slice(&self.ddy);
        args
    }
}

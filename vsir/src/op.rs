//! The opcode table: each operation's operands, name, effect and, for arithmetic, value.

use hlslc_common::arithmetic::{self, Alu, Class};
use hlslc_common::double::DoubleOp;
use strum::{EnumString, IntoStaticStr};

use crate::legacy::LegacyOp;
use crate::{ElementId, MessageId, ResourceId, Value, VariableId};

/// What an instruction does. The brackets list its operands; those marked `?` may be [`Value::NONE`].
///
/// Memory is untyped: a load gives its bits the instruction's type (never `Bool`, except from a variable of booleans
/// or a Direct3D 9 boolean uniform), and a store takes integers or floats. Reads out of bounds give zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Op {
    /// `[]`
    Const(u32),
    /// `[]`: what an uninitialised variable holds.
    Undef,
    /// `[]`: a block's parameter, always one lane.
    Param,

    /// Lanewise. With `n` lanes, operand `k` of lane `i` is at `k * n + i`.
    Alu(Alu),
    /// `[a0..an, b0..bn]`, two to four of each. From the legal stage on it may have several lanes, all equal.
    Dot,
    /// `[words]`, as [`DoubleOp::operands`] says.
    Double(DoubleOp),
    /// `[angle]`: the sine, then the cosine. Not in the generic stage.
    SinCos,
    /// `[a, b]`: the unsigned quotient, then the remainder. Not in the generic stage.
    DivRem,
    /// `[value]`, lanewise.
    Derivative(Derivative),
    /// What only Direct3D 9 has.
    Legacy(LegacyOp),

    /// `[vertex?]`: the lanes of an element. A hull shader's patch phases may also read the output control points, and
    /// its join phases the patch constants. Integer for `bool` elements too.
    Input(ElementId),
    /// `[a?, b?]`: an input evaluated elsewhere in the pixel, at a sample index or at two integer offsets.
    Interpolate(ElementId, InterpolateAt),
    /// `[index]`: the lanes of element `first + index`. The `count` elements from `first` on have the same components
    /// of consecutive registers. Only DXBC's passes make it.
    IndexedInput { first: ElementId, count: u8 },
    /// `[index, a?, b?]`: as [`Op::Interpolate`], of the element that [`Op::IndexedInput`] would read.
    IndexedInterpolate {
        first: ElementId,
        count: u8,
        at: InterpolateAt,
    },
    /// `[x?, y?, z?, w?]`: writes lanes of an element.
    Output(ElementId),
    /// `[index?, array_index?]`: four lanes, from sixteen-byte row `row + index` of a resource of constants.
    Uniform { resource: ResourceId, row: u32 },
    /// `[index?]`: row `row + index` of a variable that is never stored to.
    Table { variable: VariableId, row: u32 },
    /// `[index?]`: row `row + index` of a variable.
    Load { variable: VariableId, row: u32 },
    /// `[index?, x?, y?, z?, w?]`: writes lanes of row `row + index`.
    Store { variable: VariableId, row: u32 },

    /// `[array_index?]`: a handle. The index counts from the start of the array.
    Resource(ResourceId),
    /// The operands of an [`TextureOperands`]; four lanes, or one for a comparison or a level of detail.
    Texture(TextureOp),
    /// `[resource, level?]`: width, then the other coordinates' extents (zero where there are none), then the number
    /// of levels in lane 3. As integers or floats.
    Size,
    /// `[resource]`: the elements of a typed or structured buffer, or the bytes of a raw one.
    BufferSize,
    /// `[resource?]`, as an integer or a float. With no resource, of the render target.
    SampleCount,
    /// `[resource?, sample]`: two floats.
    SamplePosition,
    /// `[any lane of a texture operation or load]`: that instruction's status for tiled resources. The operand alone
    /// says whose status it is. The machines make both in one step, so [`crate::Builder`] and the allocator put it
    /// directly behind that instruction.
    Residency,
    /// `[status]`: a boolean.
    IsMapped,
    /// `[resource, element?, byte_offset]`: consecutive words of a structured or (with no element) raw resource.
    /// `writable` is set for a UAV or shared memory.
    LoadBuffer { writable: bool },
    /// `[resource, element?, byte_offset, x, y?, z?, w?]`: consecutive words.
    StoreBuffer,
    /// `[resource, c0, c1?, c2?]`: four lanes of a typed UAV.
    LoadTexel,
    /// `[resource, c0, c1?, c2?, x, y, z, w]`
    StoreTexel,
    /// `[resource, a0, a1?, a2?, value, compare?]`: gives the old value. The address is a byte offset (raw), an element
    /// and a byte offset (structured), or coordinates (typed).
    Atomic(AtomicOp),
    /// `[resource]`: gives the hidden counter before it is increased.
    IncrementCounter,
    /// `[resource]`: gives the hidden counter after it is decreased.
    DecrementCounter,

    /// `[]`
    Barrier(Barrier),
    /// `[condition]`. The pixel goes on as a helper.
    Discard,
    /// `[]`: adds a vertex to a stream. Outputs are undefined afterwards.
    Emit(u8),
    /// `[]`: ends a stream's strip.
    Cut(u8),
    /// `[a0?, a1?, b0?, b1?, ..]`: sends a message to a debugging device. Each of its [`Message::MOST_VALUES`] values
    /// has two lanes, and only a double has the second.
    ///
    /// [`Message::MOST_VALUES`]: crate::Message::MOST_VALUES
    Message(MessageId),
    /// `[]`: asks a debugging device to stop the draw or dispatch. Control goes on.
    Abort,
}

/// The direction and quality of a derivative. `X` and `Y` leave the quality open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Derivative {
    X,
    Y,
    CoarseX,
    CoarseY,
    FineX,
    FineY,
}

/// Where [`Op::Interpolate`] evaluates an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum InterpolateAt {
    Centroid,
    Sample,
    Snapped,
}

/// A read of a read-only texture or typed buffer. Each variant says what [`TextureOperands::level`] means for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum TextureOp {
    Sample,
    /// The bias.
    SampleBias,
    /// The level.
    SampleLevel,
    SampleGrad,
    /// The divisor of the coordinates. Only before shader model 4.
    SampleProjected,
    SampleCompare,
    SampleCompareLevelZero,
    /// A gather compares if [`TextureOperands::compare`] is there. Its offsets need not be constants.
    GatherRed,
    GatherGreen,
    GatherBlue,
    GatherAlpha,
    /// The level of a texture; absent for a buffer. Coordinates are integers, and there is no sampler.
    Fetch,
    /// The sample index.
    FetchSample,
    LodClamped,
    LodUnclamped,
}

impl TextureOp {
    /// Whether the operation takes derivatives of its coordinates.
    pub const fn needs_derivatives(self) -> bool {
        use TextureOp::*;
        matches!(
            self,
            Sample | SampleBias | SampleProjected | SampleCompare | LodClamped | LodUnclamped
        )
    }

    /// The component that a gather reads.
    pub const fn gathered(self) -> Option<usize> {
        match self {
            Self::GatherRed => Some(0),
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
    /// The position of the first coordinate among the operands; the other constants do the same for their fields.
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

/// What [`Op::Atomic`] does to the word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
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

/// What limits the moving, merging and removing of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// The result depends on the operands alone.
    Pure,
    /// Pure, but it looks at neighbouring pixels, so it must not move into divergent control flow.
    Convergent,
    /// It reads what the shader can write. It may be removed, but not moved past a write.
    Reads,
    /// It changes something.
    Writes,
}

impl Op {
    /// The name in VSIR text, without any payload.
    pub fn name(self) -> &'static str {
        match self {
            Op::Alu(op) => op.info().name,
            Op::Legacy(op) => op.name(),
            other => other.into(),
        }
    }

    #[inline]
    pub const fn effect(self) -> Effect {
        use Op::*;
        match self {
            Derivative(_) | Interpolate(..) | IndexedInterpolate { .. } => Effect::Convergent,
            Texture(op) if op.needs_derivatives() => Effect::Convergent,
            Load { .. } | LoadBuffer { writable: true } | LoadTexel => Effect::Reads,
            Output(_) | Store { .. } | StoreBuffer | StoreTexel | Atomic(_) => Effect::Writes,
            IncrementCounter | DecrementCounter | Barrier(_) | Discard | Emit(_) | Cut(_) => {
                Effect::Writes
            }
            Message(_) | Abort => Effect::Writes,
            Legacy(op) => op.effect(),
            _ => Effect::Pure,
        }
    }

    /// Whether each result lane has operands of its own.
    #[inline]
    pub const fn is_lanewise(self) -> bool {
        matches!(self, Op::Alu(_) | Op::Derivative(_))
    }

    /// Whether the register machines have this as an operand of other instructions, and not as an instruction.
    #[inline]
    pub const fn is_machine_operand(self) -> bool {
        match self {
            Op::Const(_)
            | Op::Undef
            | Op::Input(_)
            | Op::Uniform { .. }
            | Op::Table { .. }
            | Op::Resource(_) => true,
            Op::IndexedInput { .. } => true,
            Op::Legacy(op) => op.is_machine_operand(),
            _ => false,
        }
    }

    /// How modifiers act on the operand at `position`, in an instruction with `lanes` lanes: see [`Value::modify`].
    #[inline]
    pub const fn operand_class(self, position: usize, lanes: usize) -> Class {
        match self {
            Op::Alu(op) => op.info().operands[position / lanes],
            Op::Discard => Class::Bool,
            _ => Class::Float,
        }
    }

    /// Computes an arithmetic instruction with `lanes` lanes from its operands' bits, modifiers already applied.
    /// Gives `None` for other operations.
    pub fn evaluate(self, lanes: usize, args: &[u32]) -> Option<[u32; 4]> {
        let mut results = [0; 4];
        match self {
            Op::Const(bits) => results[0] = bits,
            Op::Alu(op) => {
                for (lane, result) in results.iter_mut().enumerate().take(lanes) {
                    let operands: [u32; 4] =
                        std::array::from_fn(|k| args.get(k * lanes + lane).copied().unwrap_or(0));
                    *result = op.evaluate(&operands);
                }
            }
            Op::Dot => {
                results = [arithmetic::dot(&args[..args.len() / 2], &args[args.len() / 2..]); 4]
            }
            Op::Double(op) => results[..2].copy_from_slice(&op.evaluate(args)),
            Op::SinCos => results = [Alu::Sin.evaluate(args), Alu::Cos.evaluate(args), 0, 0],
            Op::DivRem => results = [Alu::UDiv.evaluate(args), Alu::URem.evaluate(args), 0, 0],
            Op::Legacy(op) => return op.evaluate(args),
            _ => return None,
        }
        Some(results)
    }
}

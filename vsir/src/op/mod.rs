//! The operations, and the table that describes them.
//!
//! [`Op`] is an operation with its immediate data. Its row, [`OpInfo`], is in `table.rs`; the
//! printer, the parser, the verifier and the passes ask the row. To add an operation, add a variant
//! and a row, and give it a meaning in the interpreter and in the writers that its row names.

mod double;
mod feedback;
mod groups;
mod info;
pub mod legacy;
mod modes;
mod spirv;
mod stages;
mod table;
#[cfg(test)]
mod tests;
mod texture;
mod wave;

use std::ops::Range;

use hlslc_common::arithmetic::{self, Alu, OperandType};
use strum::VariantArray;

pub use self::double::DoubleOp;
pub use self::feedback::FeedbackOp;
pub use self::groups::OperandGroup;
pub use self::info::{Effect, OpInfo, Operand, Operands, Results, Role, Targets, Traits};
use self::legacy::LegacyOp;
pub use self::modes::{AtomicOp, Barrier, Derivative, InterpolateAt};
pub use self::spirv::SpirvOp;
pub use self::stages::{Invocation, MeshOp, RayOp, RayValue};
pub use self::texture::{TextureOp, TextureOperands};
pub use self::wave::WaveOp;
use crate::{Bits, ElementId, MessageId, RecordId, ResourceId, VariableId};

/// What an instruction does. The operands of each are listed in its row: see [`Self::info`].
///
/// Memory is untyped: a load gives its bits the instruction's type (never `Bool`, except from a
/// variable of booleans or a Direct3D 9 boolean uniform), and a store takes integers or floats.
/// Reads out of bounds give zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(Bits),
    /// What an uninitialised variable holds.
    Undef,
    /// A block's parameter.
    Param,

    /// Lanewise arithmetic.
    Alu(Alu),
    /// The dot product. From the legal stage on it may have several lanes, all equal.
    Dot,
    /// DXBC's arithmetic on doubles that are split into words. Only `split-doubles` makes it.
    Double(DoubleOp),
    /// SPIR-V's own arithmetic. Only the passes of `spirv-legalise` make it.
    Spirv(SpirvOp),
    /// The sine, then the cosine.
    SinCos,
    /// The unsigned quotient, then the remainder.
    DivRem,
    Derivative(Derivative),
    /// An operation across the active invocations of a wave.
    Wave(WaveOp),
    /// What only Direct3D 9 has.
    Legacy(LegacyOp),

    /// The lanes of an element; integers for a `bool` one. A hull shader's patch phases may also
    /// read the output control points, and its join phases the patch constants.
    Input(ElementId),
    /// An input evaluated elsewhere in the pixel, at a sample index or at two integer offsets; or
    /// its value at a vertex of the primitive.
    Interpolate(ElementId, InterpolateAt),
    /// The lanes of element `first + index`. The `count` elements from `first` on have the same
    /// components of consecutive registers.
    IndexedInput {
        first: ElementId,
        count: u8,
    },
    /// [`Op::Interpolate`] of the element that [`Op::IndexedInput`] would read.
    IndexedInterpolate {
        first: ElementId,
        count: u8,
        at: InterpolateAt,
    },
    /// Writes the lanes of an element that are present.
    Output(ElementId),
    /// The sixteen-byte row `row + index` of a resource of constants.
    Uniform {
        resource: ResourceId,
        row: u32,
    },
    /// Row `row + index` of a variable that is never stored to.
    Table {
        variable: VariableId,
        row: u32,
    },
    /// Row `row + index` of a variable.
    Load {
        variable: VariableId,
        row: u32,
    },
    /// Writes the lanes of row `row + index` that are present.
    Store {
        variable: VariableId,
        row: u32,
    },

    /// A handle. The index counts from the start of an array of resources.
    Resource(ResourceId),
    /// Four lanes, or one for a comparison or a level of detail. See [`TextureOperands`].
    Texture(TextureOp),
    /// The width, then the extents of the other coordinates (zero where there are none), then the
    /// number of levels in lane 3.
    Size,
    /// The elements of a typed or structured buffer, or the bytes of a raw one. A second lane is
    /// the stride that a structured buffer has in the target's layout.
    BufferSize,
    /// The samples of a texel or, with no resource, of a pixel in the render target.
    SampleCount,
    /// Where a sample lies in a texel or, with no resource, in a pixel.
    SamplePosition,
    /// The status, for tiled resources, of the read whose result is the operand. The operand alone
    /// says whose status it is, so it must not pass through a copy or a block parameter.
    Residency,
    /// Whether a status says that all was mapped.
    IsMapped,
    /// Consecutive numbers, of the width of the result, in a structured or, with no element, a raw
    /// resource. `writable` is set for a UAV or shared memory.
    LoadBuffer {
        writable: bool,
    },
    /// Writes consecutive numbers of one width, and leaves the bytes around them alone.
    StoreBuffer,
    /// A texel of a typed UAV.
    LoadTexel,
    StoreTexel,
    /// One sample of a texel of a multisampled UAV.
    LoadTexelSample,
    StoreTexelSample,
    /// Records in a feedback texture what a sample of another texture would read.
    Feedback(FeedbackOp),
    /// Gives the old value. The address is a byte offset (raw), an element and a byte offset
    /// (structured), or coordinates (typed).
    Atomic(AtomicOp),
    /// Gives a UAV's hidden counter before it is increased.
    IncrementCounter,
    /// Gives a UAV's hidden counter after it is decreased.
    DecrementCounter,

    /// A component of a record. An index that is present takes the place of the one that
    /// `component` has in that array, counting the arrays around it from the outermost.
    LoadRecord {
        record: RecordId,
        component: u32,
    },
    StoreRecord {
        record: RecordId,
        component: u32,
    },
    /// Gives the old value.
    AtomicRecord {
        op: AtomicOp,
        record: RecordId,
        component: u32,
    },
    /// Hands a record to other shaders, or to a function of another library.
    Invoke(Invocation, RecordId),
    Mesh(MeshOp),
    /// Writes the lanes of an element that are present, for one of a mesh's vertices or primitives.
    MeshOutput(ElementId),
    /// The handle of a new ray query, which has these flags.
    NewQuery(u32),
    Ray(RayOp),
    /// What the ray tracing pipeline tells its shaders.
    RayValue(RayValue),
    /// What a query knows of the hit that it offers.
    Candidate(RayValue),
    /// What it knows of its ray, and of the nearest hit that has been accepted.
    Committed(RayValue),

    Barrier(Barrier),
    /// Discards the pixel if a condition holds. The pixel goes on as a helper.
    Discard,
    /// Adds a vertex to a stream. Outputs are undefined afterwards.
    Emit(u8),
    /// Ends a stream's strip.
    Cut(u8),
    /// Sends a message to a debugging device. Only a double has the second word of a value.
    Message(MessageId),
    /// The same at shader model 6, where each value is a vector of any type.
    Print(MessageId),
    /// Asks a debugging device to stop the draw or dispatch. Control goes on.
    Abort,
    /// Does nothing, but its operand has a register up to here. The allocator removes it.
    Keep,
    /// The low and the high word of the clock of a scope, which has SPIR-V's number.
    Clock,
}

/// A declaration of the program that an operation names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    Element(ElementId),
    Resource(ResourceId),
    Variable(VariableId),
    Message(MessageId),
    Record(RecordId),
}

impl Op {
    /// The name in VSIR text.
    pub fn name(self) -> &'static str {
        match self {
            Op::Alu(op) => op.info().name,
            other => other.info().name,
        }
    }

    /// The word that follows the name, such as `sample_level` after `texture`.
    pub fn mode(self) -> Option<&'static str> {
        Some(match self {
            Op::Double(mode) => mode.into(),
            Op::Derivative(mode) => mode.into(),
            Op::Wave(mode) => mode.into(),
            Op::Feedback(mode) => mode.into(),
            Op::Spirv(mode) => mode.into(),
            Op::Texture(mode) => mode.into(),
            Op::Atomic(mode) => mode.into(),
            Op::Interpolate(_, at) | Op::IndexedInterpolate { at, .. } => at.into(),
            Op::AtomicRecord { op, .. } => op.into(),
            Op::Invoke(mode, _) => mode.into(),
            Op::Mesh(mode) => mode.into(),
            Op::Ray(mode) => mode.into(),
            Op::RayValue(mode) | Op::Candidate(mode) | Op::Committed(mode) => mode.into(),
            Op::LoadBuffer { writable: true } => "writable",
            _ => return None,
        })
    }

    /// The declaration that the operation names.
    #[inline]
    pub fn symbol(self) -> Option<Symbol> {
        Some(match self {
            Op::Input(element)
            | Op::Interpolate(element, _)
            | Op::IndexedInput { first: element, .. }
            | Op::IndexedInterpolate { first: element, .. }
            | Op::MeshOutput(element)
            | Op::Output(element) => Symbol::Element(element),
            Op::Resource(resource) | Op::Uniform { resource, .. } => Symbol::Resource(resource),
            Op::Table { variable, .. } | Op::Load { variable, .. } | Op::Store { variable, .. } => {
                Symbol::Variable(variable)
            }
            Op::Message(message) | Op::Print(message) => Symbol::Message(message),
            Op::LoadRecord { record, .. }
            | Op::StoreRecord { record, .. }
            | Op::AtomicRecord { record, .. }
            | Op::Invoke(_, record) => Symbol::Record(record),
            _ => return None,
        })
    }

    /// The row of its [`Self::symbol`] that the operation's index counts from.
    #[inline]
    pub fn row(mut self) -> Option<u32> {
        self.row_mut().copied()
    }

    #[inline]
    pub fn row_mut(&mut self) -> Option<&mut u32> {
        match self {
            Op::Uniform { row, .. }
            | Op::Table { row, .. }
            | Op::Load { row, .. }
            | Op::Store { row, .. } => Some(row),
            _ => None,
        }
    }

    /// Every operation that its name and mode describe in full. The others hold a declaration, a
    /// number or flags.
    pub fn self_contained() -> impl Iterator<Item = Self> {
        fn modes<T: VariantArray + Copy>(op: fn(T) -> Op) -> impl Iterator<Item = Op> {
            T::VARIANTS.iter().copied().map(op)
        }
        const PLAIN: &[Op] = &[
            Op::Undef,
            Op::Dot,
            Op::SinCos,
            Op::DivRem,
            Op::Size,
            Op::BufferSize,
            Op::SampleCount,
            Op::SamplePosition,
            Op::Residency,
            Op::IsMapped,
            Op::LoadBuffer { writable: false },
            Op::LoadBuffer { writable: true },
            Op::StoreBuffer,
            Op::LoadTexel,
            Op::StoreTexel,
            Op::LoadTexelSample,
            Op::StoreTexelSample,
            Op::IncrementCounter,
            Op::DecrementCounter,
            Op::Discard,
            Op::Abort,
            Op::Keep,
            Op::Clock,
        ];
        (Alu::ALL.iter().copied().map(Op::Alu))
            .chain(PLAIN.iter().copied())
            .chain(modes(Op::Texture))
            .chain(modes(Op::Atomic))
            .chain(modes(Op::Derivative))
            .chain(modes(Op::Wave))
            .chain(modes(Op::Feedback))
            .chain(modes(Op::Mesh))
            .chain(modes(Op::Ray))
            .chain(modes(Op::RayValue))
            .chain(modes(Op::Candidate))
            .chain(modes(Op::Committed))
            .chain(modes(Op::Double))
            .chain(modes(Op::Spirv))
            .chain(modes(Op::Legacy))
    }

    /// The operation among [`Self::self_contained`] with this name and mode.
    pub fn named(name: &str, mode: Option<&str>) -> Option<Self> {
        Self::self_contained().find(|op| op.name() == name && op.mode() == mode)
    }

    /// Whether the operation has all of `traits`.
    #[inline]
    pub const fn has(self, traits: Traits) -> bool {
        self.traits().contains(traits)
    }

    /// Whether each result lane has operands of its own: see [`Operands::Lanewise`].
    #[inline]
    pub const fn is_lanewise(self) -> bool {
        matches!(self, Op::Alu(_) | Op::Derivative(_))
    }

    /// Whether the operation has [`Traits::MACHINE_OPERAND`].
    #[inline]
    pub const fn is_machine_operand(self) -> bool {
        self.has(Traits::MACHINE_OPERAND)
    }

    /// The positions of the operand lanes that have `role`, which stand together. The range is
    /// empty if there are none.
    pub fn positions(self, role: Role) -> Range<usize> {
        let mut found = 0..0;
        let mut start = 0;
        for operand in self.info().operands.fixed() {
            if operand.role == role {
                found.start = if found.is_empty() { start } else { found.start };
                found.end = start + operand.lanes;
            }
            start += operand.lanes;
        }
        found
    }

    /// How modifiers act on the operand at `position`, in an instruction with `lanes` lanes: see
    /// [`Value::modify`](crate::Value::modify).
    #[inline]
    pub const fn operand_type(self, position: usize, lanes: usize) -> OperandType {
        match self {
            Op::Alu(op) => op.info().operands[position / lanes],
            Op::Discard => OperandType::Bool,
            _ => OperandType::Float,
        }
    }

    /// Computes an arithmetic instruction with `lanes` lanes, whose operands and results are 32
    /// bits wide. Modifiers have been applied to `args`. Gives `None` for other operations.
    pub fn evaluate(self, lanes: usize, args: &[u32]) -> Option<[u32; 4]> {
        let mut results = [0; 4];
        match self {
            Op::Const(bits) => results[0] = bits.word(),
            Op::Alu(op) => {
                for (lane, result) in results.iter_mut().enumerate().take(lanes) {
                    *result = op.evaluate(&operands_of_lane(args, lanes, lane));
                }
            }
            Op::Dot => {
                let (left, right) = args.split_at(args.len() / 2);
                results.fill(arithmetic::dot(left, right));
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

/// The operands of one lane of a lanewise instruction with `lanes` lanes, padded with defaults.
#[inline]
pub fn operands_of_lane<T: Copy + Default>(args: &[T], lanes: usize, lane: usize) -> [T; 4] {
    std::array::from_fn(|operand| {
        args.get(operand * lanes + lane)
            .copied()
            .unwrap_or_default()
    })
}

//! The columns of the operation table.

use crate::TypeSet;

/// One row of the table: all that code which is not particular to an operation needs to know.
#[derive(Clone, Copy, Debug)]
pub struct OpInfo {
    /// The name in VSIR text. Arithmetic has its names in a table of its own: ask [`Op::name`].
    ///
    /// [`Op::name`]: crate::Op::name
    pub name: &'static str,
    pub operands: Operands,
    pub results: Results,
    pub effect: Effect,
    pub traits: Traits,
    pub targets: Targets,
}

/// How an instruction's list of values divides into operands.
#[derive(Clone, Copy, Debug)]
pub enum Operands {
    /// These, one after another, with [`Value::NONE`](crate::Value::NONE) for absent lanes.
    Fixed(&'static [Operand]),
    /// Each operand has a lane for each result lane. With `n` lanes, operand `k` of lane `i` is at
    /// `k * n + i`. The arithmetic table gives their types.
    Lanewise,
    /// Two vectors of floats, of two to four lanes each.
    TwoVectors,
}

impl Operands {
    /// The operands of [`Self::Fixed`]; none for the other forms.
    #[inline]
    pub const fn fixed(self) -> &'static [Operand] {
        match self {
            Self::Fixed(operands) => operands,
            Self::Lanewise | Self::TwoVectors => &[],
        }
    }
}

/// Lanes that belong together, such as coordinates.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub name: &'static str,
    pub role: Role,
    pub types: TypeSet,
    pub lanes: usize,
    /// How many of the first lanes must be present.
    pub required: usize,
    /// VSIR text writes `name=` before it.
    pub is_labelled: bool,
}

/// What an operand is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A handle of the resource that is read, written or asked about, or of a sampler.
    Handle,
    /// An index into a register file or an array of resources.
    Index,
    /// A position within a resource.
    Address,
    /// What is computed with or written.
    Data,
    /// Names an instruction. Its value is not read.
    Instruction,
}

/// The result lanes of an operation.
#[derive(Clone, Copy, Debug)]
pub struct Results {
    pub types: TypeSet,
    pub least_lanes: usize,
    pub most_lanes: usize,
}

/// What limits the moving, merging and removing of an instruction.
///
/// Those from [`Self::Reads`] on keep their order among each other within a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// The result depends on the operands alone.
    Pure,
    /// Pure, but it looks at neighbouring pixels, so it must not move into divergent control flow.
    Convergent,
    /// It reads what the shader can write. It may be removed, but not moved past a write.
    Reads,
    /// The result depends on which invocations of the wave are active. It may be removed if nothing
    /// reads it. But it never stands for an equal instruction, never moves into or out of a
    /// construct, and never runs where it would not have.
    Wave,
    /// It changes something.
    Writes,
}

impl Effect {
    /// Whether the instruction may run on paths that would have branched around it.
    #[inline]
    pub const fn can_speculate(self) -> bool {
        matches!(self, Self::Pure | Self::Convergent | Self::Reads)
    }
}

bitflags::bitflags! {
    /// The yes-or-no properties of an operation.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// The register machines have it as an operand of other instructions, not as an
        /// instruction.
        const MACHINE_OPERAND = 1 << 0;
        /// It means the same everywhere if its operands are absent or constant, and is then a leaf.
        const LEAF = 1 << 1;
        /// The generic stage does not have it.
        const LEGAL_ONLY = 1 << 2;
        /// Each result lane has a destination register of its own.
        const SEPARATE_DESTINATIONS = 1 << 3;
        /// Invocations may get different results from the same operands and the same memory.
        const DIVERGENT = 1 << 4;
        /// It reads the contents of the writable resource that its handle names.
        const READS_RESOURCE = 1 << 5;
        /// It writes the contents of the resource that its handle names.
        const WRITES_RESOURCE = 1 << 6;
        /// It reads or writes a variable.
        const ACCESSES_VARIABLE = 1 << 7;
        /// [`Op::Residency`](crate::Op::Residency) may ask for its status.
        const HAS_STATUS = 1 << 8;
        /// It takes the differences between the pixels of a quad.
        const DERIVES = 1 << 9;
        /// Its operand has the type of its result.
        const KEEPS_TYPE = 1 << 10;
        /// It has a meaning only where the source asks for it, so it never runs on other paths.
        const GUARDED = 1 << 15;
    }
}

bitflags::bitflags! {
    /// The targets that have an operation in some profile, or whose passes replace it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Targets: u8 {
        /// Shader models 1 to 3.
        const DIRECT3D_9 = 1 << 0;
        /// Shader models 4 to 5.1.
        const DXBC = 1 << 1;
        const SPIRV = 1 << 2;
        /// The code that an effect runs on the CPU.
        const PRESHADER = 1 << 3;
    }
}

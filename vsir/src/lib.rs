//! VSIR: the one SSA form between every source and every target.
//!
//! # Values
//! An instruction has up to four results, its *lanes*, all of one [`Type`]. A [`Value`] is one lane
//! of one instruction. An operand names a source for each lane, so swizzles and constructors are
//! not instructions. An absent operand is [`Value::NONE`]. True is all ones.
//!
//! An integer or a float is 16, 32 or 64 bits wide, and is one value whatever its width. Lanewise
//! arithmetic works at every width. Uniforms and textures give 32-bit *words*, which `pack` joins
//! into wider values and `low_half` and `high_half` take apart. Before shader model 6 all other
//! memory moves words too. From then on buffers, shared memory and atomics move lanes of any one
//! width, and variables, inputs and outputs may have lanes of 16 bits.
//!
//! Each operation has one row in a table, [`OpInfo`], which gives its name, operands, types and
//! [`Effect`], and the targets that have it.
//!
//! Constants, and inputs, uniforms and resources at fixed places, are *leaves*
//! ([`Function::is_leaf`]): they stand in no block and are visible everywhere. The arena may hold
//! instructions that nothing refers to; only the blocks say what runs.
//!
//! # Control flow
//! A block has parameters in place of phis, and ends in a [`Terminator`]. An `if`, loop, switch or
//! call opens a *construct*, and names the *merge block* where control goes on afterwards. So the
//! blocks form both a CFG ([`Cfg`]) and a tree ([`Function::steps`]). Blocks stand in the arena in
//! source order, the entry first. A jump leaves the innermost `if`, breaks from the innermost loop
//! or switch, or continues the innermost loop. Invocations that part in a construct reconverge at
//! its merge block.
//!
//! **A value made inside a construct is visible only inside it**, and leaves as a jump's argument.
//! Code is made with a [`Builder`], which keeps all these rules.
//!
//! # Libraries
//! A library has no code of its own. Each of its entry points and exported functions is a *unit*
//! ([`Program::units`]): a whole program, which passes see alone and a writer links to the others.
//! What a unit shares with other shaders, beyond its signatures, is in [`Record`]s.
//!
//! # Debug data
//! It lies beside the code and never changes it. [`debug`] has its contract.
//!
//! # Stages
//! - [`Stage::Generic`]: types are checked, arithmetic is one lane wide, and operands have no
//!   modifiers.
//! - [`Stage::Legal`]: every operation is one of the register machine's, and every value is 32 bits
//!   wide. Types are no longer checked, and a condition is true if any bit is set. Lanewise
//!   operations may have several lanes, operands may have modifiers, and results may saturate.
//! - [`Stage::Allocated`]: each instruction in a block is one machine instruction, except the
//!   *machine operands* ([`Op::is_machine_operand`]), which give no code where they stand.
//!   - Each result lane that is needed has an [`Allocation`], and all those of an instruction share
//!     one register. Lane `n` of a lanewise operation or a load may land in any component: a writer
//!     arranges swizzles to suit. The two words of a double are in `xy` or `zw`.
//!   - The values of each group in [`Function::operand_groups`] make one operand of the machine
//!     instruction. They are all constants, or in one temporary register, or lanes of one row
//!     ([`Function::are_in_one_row`]), and they share their modifiers. A lane that is absent or
//!     [`Op::Undef`] may read anything. The indices of machine operands are in temporary registers.
//!   - A jump's arguments are already in the registers of the parameters, so writers ignore both.
//!   - An [`Op::Residency`] stands directly behind the instruction that its operand names.
//!   - There is no [`Op::Output`]: results are allocated to outputs. There are no calls.

mod block;
mod builder;
mod cfg;
pub mod debug;
mod fold;
mod formula;
mod function;
pub mod linkage;
pub mod op;
mod program;
pub mod ps1;
mod record;
mod steps;
mod support;
pub mod text;
mod types;
mod value;
pub mod verify;

pub use block::{Block, BlockId, Case, Hint, JumpKind, Terminator};
pub use builder::{Builder, DebugMark, Slot};
pub use cfg::Cfg;
pub use function::{Allocation, DeferredWarning, Function, IndexCheck, Inst, InstFlags};
pub use op::{
    AtomicOp, Barrier, Derivative, DoubleOp, Effect, FeedbackOp, InterpolateAt, Op, OpInfo,
    OperandGroup, Role, SpirvOp, Symbol, Targets, TextureOp, TextureOperands, Traits, WaveOp,
    legacy,
};
pub use op::{Invocation, MeshOp, RayOp, RayValue};
pub use program::{
    ElementId, FunctionId, Message, MessageId, PatchPhase, Program, ResourceId, Stage, Variable,
    VariableId,
};
pub use record::{Record, RecordId, RecordRole};
pub use steps::Step;
pub use types::{Bits, Kind, Type, TypeSet};
pub use value::{InstId, Value, Values};

//! VSIR: the one SSA form between every source and every target.
//!
//! # Values
//! A [`Value`] is one 32-bit lane of one instruction. An instruction has up to four result lanes, and an operand names
//! a source for each lane, so swizzles and constructors are not instructions. A double is two integer lanes, the low
//! one first. True is all ones. [`Op`] gives each instruction's operands; an absent one is [`Value::NONE`].
//!
//! Constants, and inputs, uniforms and resources at fixed places, are *leaves* ([`Function::is_leaf`]): they stand in
//! no block and are visible everywhere. The arena may hold instructions that nothing refers to; only the blocks say
//! what runs.
//!
//! # Control flow
//! A block has parameters in place of phis, and a [`Terminator`]. An `if`, loop, switch or call names the block where control
//! goes on afterwards, so the blocks form both a CFG ([`Cfg`]) and a tree ([`Function::steps`]). Blocks stand in the
//! arena in source order, the entry first. A jump leaves the innermost `if`, breaks from the innermost loop or switch,
//! or continues the innermost loop. **A value made inside a construct is visible only inside it**, and leaves as a jump's
//! argument. Code is made with a [`Builder`], which keeps all these rules.
//!
//! # Stages
//! - [`Stage::Generic`]: types are checked, arithmetic is one lane wide, and operands have no modifiers.
//! - [`Stage::Legal`]: every operation is one of the target's. Types are no longer checked, and a condition is true if
//!   any bit is set. Lanewise operations may have several lanes, operands may have modifiers, results may saturate.
//! - [`Stage::Allocated`]: each instruction in a block is one machine instruction, except those that the machine has as
//!   operands ([`Op::is_machine_operand`]), which give no code where they stand.
//!   - Each result lane that is needed has an [`Allocation`], and all those of an instruction share one register. Lane `n` of
//!     a lanewise operation or a load may land in any component: a writer arranges swizzles to suit. The two lanes of
//!     a double are in `xy` or `zw`.
//!   - The values of each group in [`Function::operand_groups`] make one machine operand: they are all constants, or in
//!     one temporary register, or lanes of one place ([`Function::are_in_one_row`]), and share their modifiers. A lane that
//!     is absent or [`Op::Undef`] may read anything. Indices of operands are in temporary registers.
//!   - A jump's arguments are already in the homes of the parameters, so writers ignore both.
//!   - An [`Op::Residency`] stands directly behind the instruction that its operand names.
//!   - There is no [`Op::Output`]: instructions write to output homes. There are no calls.

mod builder;
mod cfg;
mod fold;
mod formula;
mod function;
mod groups;
pub mod legacy;
pub mod linkage;
mod op;
mod program;
mod steps;
pub mod text;
mod value;
pub mod verify;

pub use builder::{Builder, Slot};
pub use cfg::Cfg;
pub use function::{
    Allocation, Block, BlockId, Case, DeferredWarning, Function, Hint, IndexCheck, Inst, InstFlags,
    JumpKind, Terminator, Values,
};
pub use groups::OperandGroup;
pub use op::{
    AtomicOp, Barrier, Derivative, Effect, InterpolateAt, Op, TextureOp, TextureOperands,
};
pub use program::{
    ElementId, FunctionId, Message, MessageId, PatchPhase, Program, ResourceId, Stage, Variable,
    VariableId,
};
pub use steps::Step;
pub use value::{InstId, Type, Value};

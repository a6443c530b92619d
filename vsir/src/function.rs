//! Functions, blocks and instructions.

use std::ops::{Index, IndexMut, Range};

use hlslc_common::id_arena::Arena;
use hlslc_common::signature::Precision;
use hlslc_common::{Name, Span};
use smallvec::SmallVec;

use crate::{ElementId, FunctionId, InstId, Op, Type, Value};

hlslc_common::arena_id! {
    /// A block of a function.
    pub struct BlockId;
}

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

bitflags::bitflags! {
    /// The yes-or-no properties of an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct InstFlags: u8 {
        /// No rewrite may change how the result is rounded.
        const PRECISE = 1;
        /// The result is clamped between 0 and 1. Not in the generic stage.
        const SATURATE = 2;
        /// On a resource or uniform: the array index may differ between invocations.
        const NON_UNIFORM = 4;
        /// On an undefined value: a pass made it for paths that do not read it, so a use is no fault of the source.
        const UNREAD = 8;
        /// It is neither folded nor merged with an equal one, since FXC keeps it and binds the resources behind it. It
        /// marks the test of an integer that the source computes a second time, as in `flags & 4`, and at `/Od` a
        /// product with zero.
        const DISTINCT = 16;
    }
}

/// An instruction. Its operands are in its function: see [`Function::args`].
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    /// The type of every result lane.
    pub ty: Type,
    pub flags: InstFlags,
    pub precision: Precision,
    pub span: Span,
    lanes: u8,
    arg_count: u8,
    first_arg: u32,
}

impl Inst {
    /// An instruction with `lanes` results, to give to [`Function::add`].
    #[inline]
    pub fn new(op: Op, ty: Type, lanes: usize, span: Span) -> Self {
        let (flags, precision) = (InstFlags::empty(), Precision::Full);
        Self {
            op,
            ty,
            flags,
            precision,
            span,
            lanes: lanes as u8,
            arg_count: 0,
            first_arg: 0,
        }
    }

    /// The number of results, from 0 to 4.
    #[inline]
    pub fn lanes(&self) -> usize {
        self.lanes.into()
    }

    #[inline]
    pub fn set_lanes(&mut self, lanes: usize) {
        self.lanes = lanes as u8;
    }
}

/// The source's attribute on a construct.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Hint {
    #[default]
    None,
    /// `[branch]`, `[loop]`, `[fastopt]`, `[forcecase]` or `[call]`: keep the control flow.
    Keep,
    /// `[flatten]`
    Flatten,
    /// `[unroll]`, with the most iterations if it gives them.
    Unroll(Option<u32>),
    /// On a loop, from a pass: its first test surely ends it the second time, so it is unrolled.
    SingleTrip,
    /// `[branch]` on a switch: make it a chain of `if`s.
    IfChain,
}

/// Where a jump goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JumpKind {
    /// From the end of an arm to the merge block of the innermost construct, which is an `if`.
    Merge,
    /// To the merge block of the innermost loop or switch.
    Break,
    /// To the header of the innermost loop.
    Continue,
}

/// One arm of a switch. Control never falls from one into the next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    pub labels: SmallVec<[u32; 2]>,
    /// Exactly one case of a switch is the default.
    pub is_default: bool,
    pub block: BlockId,
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    /// Both arms are always there, if only as a block with a jump.
    If {
        condition: Value,
        then: BlockId,
        otherwise: BlockId,
        merge: BlockId,
        hint: Hint,
    },
    /// Enters `header` with `args`. The loop runs until a jump breaks from it.
    Loop {
        header: BlockId,
        args: Values,
        merge: BlockId,
        hint: Hint,
    },
    Switch {
        selector: Value,
        cases: Vec<Case>,
        merge: BlockId,
        hint: Hint,
    },
    /// The parameters of `merge` receive the results.
    Call {
        function: FunctionId,
        args: Values,
        merge: BlockId,
    },
    Jump {
        kind: JumpKind,
        target: BlockId,
        args: Values,
    },
    Return(Values),
    /// Ends a merge block that nothing jumps to.
    #[default]
    Unreachable,
}

impl Terminator {
    /// The values that the end reads.
    #[inline]
    pub fn args(&self) -> &[Value] {
        match self {
            Terminator::If {
                condition: value, ..
            }
            | Terminator::Switch {
                selector: value, ..
            } => std::slice::from_ref(value),
            Terminator::Loop { args, .. }
            | Terminator::Call { args, .. }
            | Terminator::Jump { args, .. }
            | Terminator::Return(args) => args,
            Terminator::Unreachable => &[],
        }
    }

    #[inline]
    pub fn args_mut(&mut self) -> &mut [Value] {
        match self {
            Terminator::If {
                condition: value, ..
            }
            | Terminator::Switch {
                selector: value, ..
            } => std::slice::from_mut(value),
            Terminator::Loop { args, .. }
            | Terminator::Call { args, .. }
            | Terminator::Jump { args, .. }
            | Terminator::Return(args) => args,
            Terminator::Unreachable => &mut [],
        }
    }

    /// The block whose parameters receive [`Self::args`].
    #[inline]
    pub fn receiver(&self) -> Option<BlockId> {
        match *self {
            Terminator::Loop { header: block, .. } | Terminator::Jump { target: block, .. } => {
                Some(block)
            }
            _ => None,
        }
    }

    /// The block that follows the construct that this end opens.
    #[inline]
    pub fn merge(&self) -> Option<BlockId> {
        match *self {
            Terminator::If { merge, .. }
            | Terminator::Loop { merge, .. }
            | Terminator::Switch { merge, .. }
            | Terminator::Call { merge, .. } => Some(merge),
            _ => None,
        }
    }

    /// The blocks that may run next.
    pub fn successors(&self) -> SmallVec<[BlockId; 2]> {
        match *self {
            Terminator::If {
                then, otherwise, ..
            } => [then, otherwise].into(),
            Terminator::Switch { ref cases, .. } => cases.iter().map(|case| case.block).collect(),
            Terminator::Loop { header: next, .. }
            | Terminator::Call { merge: next, .. }
            | Terminator::Jump { target: next, .. } => {
                smallvec::smallvec![next]
            }
            Terminator::Return(_) | Terminator::Unreachable => SmallVec::new(),
        }
    }
}

/// A basic block.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// [`Op::Param`] instructions. The entry block's are the function's parameters.
    pub params: Vec<InstId>,
    pub insts: Vec<InstId>,
    pub terminator: Terminator,
    /// Where the end stands in the source.
    pub span: Span,
}

/// Where a lane lives in an allocated function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Allocation {
    /// Nothing reads the lane, or its instruction is an operand to the machine.
    #[default]
    None,
    Temp {
        register: u32,
        component: u8,
    },
    /// A lane of an output element. Nothing reads it.
    Output {
        element: ElementId,
        lane: u8,
    },
}

/// Something that folding noticed and that deserves a warning, though the instruction may be gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeferredWarning {
    FloatDivisionByZero(Span),
}

/// An index that the source applies to an array, vector or matrix. Addresses no longer show it, so it is kept beside
/// the code, to be reported if it proves to be out of bounds. It keeps nothing alive, and is not part of VSIR's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexCheck {
    /// The block that applies the index.
    pub block: BlockId,
    /// It may have been removed from its block since.
    pub index: Value,
    pub length: u32,
    pub span: Span,
}

/// A function.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: Name,
    pub results: Vec<Type>,
    pub insts: Arena<Inst, InstId>,
    pub blocks: Arena<Block, BlockId>,
    /// By [`Value::index`]; empty before the allocated stage.
    pub allocations: Vec<Allocation>,
    /// The number of temporary registers in the allocated stage.
    pub temps: u32,
    pub deferred_warnings: Vec<DeferredWarning>,
    /// In the order of their blocks.
    pub index_checks: Vec<IndexCheck>,
    /// Building the function again would fold nothing more. Adding or changing operands clears it.
    pub is_simplified: bool,
    operands: Vec<Value>,
}

impl Function {
    /// The block that runs first.
    pub const ENTRY: BlockId = BlockId::new(0);

    /// A function with no blocks, and room for about `instructions` instructions.
    pub fn with_capacity(name: Name, instructions: usize) -> Self {
        let (insts, operands) = (
            Arena::with_capacity(instructions),
            Vec::with_capacity(2 * instructions),
        );
        Self {
            name,
            insts,
            operands,
            ..Self::default()
        }
    }

    /// Adds an instruction to the arena, but to no block.
    #[inline]
    pub fn add(&mut self, inst: Inst, args: &[Value]) -> InstId {
        self.is_simplified = false;
        let first_arg = self.operands.len() as u32;
        self.operands.extend_from_slice(args);
        self.insts.alloc(Inst {
            first_arg,
            arg_count: args.len() as u8,
            ..inst
        })
    }

    /// An instruction's operands.
    #[inline]
    pub fn args(&self, id: InstId) -> &[Value] {
        let inst = &self.insts[id];
        &self.operands[inst.first_arg as usize..][..inst.arg_count.into()]
    }

    #[inline]
    pub fn args_mut(&mut self, id: InstId) -> &mut [Value] {
        self.is_simplified = false;
        let inst = &self.insts[id];
        &mut self.operands[inst.first_arg as usize..][..inst.arg_count.into()]
    }

    /// Changes an instruction's operation and operands, keeping its results.
    pub fn rewrite(&mut self, id: InstId, op: Op, args: &[Value]) {
        self.is_simplified = false;
        let inst = &mut self.insts[id];
        (inst.op, inst.first_arg, inst.arg_count) =
            (op, self.operands.len() as u32, args.len() as u8);
        self.operands.extend_from_slice(args);
    }

    /// The type of a value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.insts[value.inst()].ty
    }

    /// The operation that makes a value.
    #[inline]
    pub fn op(&self, value: Value) -> Op {
        self.insts[value.inst()].op
    }

    /// The bits of a value that is present and a constant. Constants never have modifiers.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u32> {
        match self.insts.get(value.inst())?.op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Whether an instruction stands in no block, because it means the same everywhere: it is a constant, or an
    /// operand to the machine whose indices are absent or constants.
    #[inline]
    pub fn is_leaf(&self, id: InstId) -> bool {
        self.would_be_leaf(self[id].op, self.args(id))
    }

    #[inline]
    pub(crate) fn would_be_leaf(&self, op: Op, args: &[Value]) -> bool {
        op.is_machine_operand()
            && !matches!(op, Op::Legacy(_))
            && args
                .iter()
                .all(|&arg| arg.is_none() || self.constant(arg).is_some())
    }

    /// Where a value lives in the allocated stage.
    #[inline]
    pub fn allocation(&self, value: Value) -> Allocation {
        self.allocations
            .get(value.index())
            .copied()
            .unwrap_or_default()
    }

    /// The instructions of all blocks, in order.
    pub fn placed(&self) -> impl DoubleEndedIterator<Item = InstId> + '_ {
        self.blocks
            .iter()
            .flat_map(|(_, block)| block.insts.iter().copied())
    }

    /// Every value that an instruction in a block, or a block's end, reads. This is how to find the leaves in use.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        let by_ends = self
            .blocks
            .iter()
            .flat_map(|(_, block)| block.terminator.args());
        self.placed()
            .flat_map(|id| self.args(id))
            .chain(by_ends)
            .copied()
            .filter(|value| value.is_some())
    }

    /// The arms of the `if` that ends `head`, if one only breaks and the other jumps too, as in
    /// `if (c) { ...; continue; } else break;`.
    pub fn conditional_break(&self, head: BlockId) -> Option<[BlockId; 2]> {
        let Terminator::If {
            then,
            otherwise,
            merge,
            ..
        } = self[head].terminator
        else {
            return None;
        };
        let only_breaks = |arm: BlockId| {
            self[arm].insts.is_empty()
                && matches!(
                    self[arm].terminator,
                    Terminator::Jump {
                        kind: JumpKind::Break,
                        ..
                    }
                )
        };
        let ends_arm = |last: BlockId| {
            matches!(
                self[last].terminator,
                Terminator::Jump {
                    kind: JumpKind::Merge,
                    ..
                }
            )
        };
        let is_rejoined = [otherwise, merge]
            .into_iter()
            .any(|next| ends_arm(BlockId::new(next.index() - 1)));
        [[then, otherwise], [otherwise, then]]
            .into_iter()
            .find(|&[exit, _]| !is_rejoined && only_breaks(exit))
    }

    /// The checks of the blocks whose indices are in `blocks`.
    pub fn index_checks_in(&self, blocks: Range<usize>) -> &[IndexCheck] {
        let first_from = |block: usize| {
            self.index_checks
                .partition_point(|check| check.block.index() < block)
        };
        &self.index_checks[first_from(blocks.start)..first_from(blocks.end.max(blocks.start))]
    }

    /// The size of a side table that [`Value::index`] addresses.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.insts.len() * 4
    }
}

macro_rules! index_by {
    ($id:ty => $item:ty, $field:ident) => {
        impl Index<$id> for Function {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$field[id]
            }
        }

        impl IndexMut<$id> for Function {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id]
            }
        }
    };
}

index_by!(InstId => Inst, insts);
index_by!(BlockId => Block, blocks);

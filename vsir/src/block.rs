//! Blocks and their terminators.

use hlslc_common::Span;
use smallvec::SmallVec;

use crate::debug::Binding;
use crate::{FunctionId, InstId, Value, Values};

hlslc_common::arena_id! {
    /// A block of a function.
    pub struct BlockId;
}

/// What the source's attribute, or a pass, asks for a construct.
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
    /// From a pass: the loop's body cannot run a second time, so the loop is to be unrolled.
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
    /// The values that the terminator reads: a condition, a selector or arguments.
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

    /// The block that follows the construct that this terminator opens.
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

    /// The hint of an `if`, loop or switch.
    pub fn hint(&self) -> Option<Hint> {
        match *self {
            Terminator::If { hint, .. }
            | Terminator::Loop { hint, .. }
            | Terminator::Switch { hint, .. } => Some(hint),
            _ => None,
        }
    }

    /// The kind of a jump.
    #[inline]
    pub fn jump_kind(&self) -> Option<JumpKind> {
        match *self {
            Terminator::Jump { kind, .. } => Some(kind),
            _ => None,
        }
    }

    /// [`Self::args`] as a list that may grow or shrink, unless it is a condition or a selector.
    #[inline]
    pub fn passed_values_mut(&mut self) -> Option<&mut Values> {
        match self {
            Terminator::Loop { args, .. }
            | Terminator::Call { args, .. }
            | Terminator::Jump { args, .. }
            | Terminator::Return(args) => Some(args),
            Terminator::If { .. } | Terminator::Switch { .. } | Terminator::Unreachable => None,
        }
    }

    /// The keyword in VSIR text.
    pub fn name(&self) -> &'static str {
        match self {
            Terminator::If { .. } => "if",
            Terminator::Loop { .. } => "loop",
            Terminator::Switch { .. } => "switch",
            Terminator::Call { .. } => "call",
            Terminator::Jump { kind, .. } => match kind {
                JumpKind::Merge => "jump",
                JumpKind::Break => "break",
                JumpKind::Continue => "continue",
            },
            Terminator::Return(_) => "return",
            Terminator::Unreachable => "unreachable",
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
    /// [`Op::Param`](crate::Op::Param) instructions. The entry block's are the function's
    /// parameters.
    pub params: Vec<InstId>,
    pub insts: Vec<InstId>,
    pub terminator: Terminator,
    /// Where the terminator stands in the source.
    pub span: Span,
    /// Empty without debug data. [`Function::bindings_in`](crate::Function::bindings_in) places them.
    pub bindings: Vec<Binding>,
}

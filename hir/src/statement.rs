//! Statements. Braces leave no trace: the statements of a nested block join the enclosing one.

use hlslc_common::Span;

use crate::{ExprId, Run, VariableId};

/// A sequence of statements.
pub type Block = Run<Statement>;

/// One statement.
#[derive(Clone, Copy, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

/// What a statement does. Conditions are `bool` scalars.
#[derive(Clone, Copy, Debug)]
pub enum StatementKind {
    Expr(ExprId),
    /// Declares a local variable, and evaluates its [`initialiser`](crate::Variable::initialiser)
    /// if it has one.
    Declare(VariableId),
    If {
        hints: Hints,
        condition: ExprId,
        accept: Block,
        reject: Block,
    },
    /// The initialiser of a `for` precedes this statement. `continue` goes to `step`, then to the
    /// condition. `test_first` is false for `do`. `unroll_limit` is the `N` of `[unroll(N)]`.
    Loop {
        hints: Hints,
        unroll_limit: Option<u32>,
        test_first: bool,
        condition: Option<ExprId>,
        step: Option<ExprId>,
        body: Block,
    },
    /// `selector` is an `int` or `uint` scalar.
    Switch {
        hints: Hints,
        selector: ExprId,
        cases: Run<Case>,
    },
    Break,
    Continue,
    Discard,
    /// The value has the function's result type.
    Return(Option<ExprId>),
}

/// One label of a `switch`, and the statements up to the next. An empty body falls through to the
/// next label; any other keeps its final `break`.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// `None` for `default`.
    pub label: Option<u32>,
    pub body: Block,
    pub span: Span,
}

bitflags::bitflags! {
    /// The attributes of a statement.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Hints: u8 {
        const BRANCH = 1 << 0;
        const FLATTEN = 1 << 1;
        const LOOP = 1 << 2;
        const UNROLL = 1 << 3;
        const FASTOPT = 1 << 4;
        const ALLOW_UAV_CONDITION = 1 << 5;
        const FORCECASE = 1 << 6;
        const CALL = 1 << 7;
    }
}

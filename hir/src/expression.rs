//! Expressions. Operands are evaluated from left to right, and all of them: only
//! [`ExprKind::Conditional`] short-circuits.

use hlslc_common::Span;

use crate::{
    CompileId, ExprId, FunctionId, Intrinsic, Method, Run, StateBlockId, StringId, TypeId,
    VariableId,
};

/// The bits of one component of a constant. A `double` uses all 64, and any other type the low 32.
/// True is `u32::MAX`.
pub type Bits = u64;

/// A node of the tree.
#[derive(Clone, Copy, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: TypeId,
    pub span: Span,
}

/// What an expression computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExprKind {
    /// Every component of the type, which may be an array or struct.
    Constant(Run<Bits>),
    Variable(VariableId),
    /// `field` indexes [`Struct::fields`](crate::Struct::fields).
    Field {
        base: ExprId,
        field: u32,
    },
    /// An element of an array, a row of a matrix, a component of a vector, or a control point of a
    /// patch. `index` is an `int` or `uint` scalar. A constant one may be out of range: the code
    /// may be dead.
    Index {
        base: ExprId,
        index: ExprId,
    },
    /// The first `count` of `components` number the components of a scalar, vector or matrix.
    Swizzle {
        base: ExprId,
        components: [u8; 4],
        count: u8,
    },
    /// `view[coordinates]`, or with `level`, `view.mips[level][coordinates]` and
    /// `view.sample[level][coordinates]`. Both are `uint`s, and the coordinates include the layer.
    Element {
        view: ExprId,
        coordinates: ExprId,
        level: Option<ExprId>,
    },
    /// A cast. A source of one component fills the result; from matrix to matrix the top left
    /// corner is kept; otherwise the first components are. Each is converted to the scalar type of
    /// its destination. From a class to an interface the operand is the instance.
    Convert(ExprId),
    /// A constructor or initialiser list: the components of all operands, in order. For a numeric
    /// result they have its scalar type already; for an array or struct each is converted to the
    /// scalar type of its destination.
    Construct(Run<ExprId>),
    /// The operand has the type of the result.
    Unary(UnaryOp, ExprId),
    /// Both operands have one numeric type. The result has it too, or for a comparison its `bool`
    /// form.
    Binary(BinaryOp, ExprId, ExprId),
    /// `condition` is a `bool` scalar, or has a `bool` for each component. The others have the type
    /// of the result.
    Select {
        condition: ExprId,
        accept: ExprId,
        reject: ExprId,
    },
    /// HLSL 2021's `?:`, `&&` and `||`. It evaluates `condition`, a `bool` scalar, and then only the
    /// operand that it chooses. Those have the type of the result.
    Conditional {
        condition: ExprId,
        accept: ExprId,
        reject: ExprId,
    },
    /// Stores to a place and yields `value`, which has the place's type.
    Assign {
        target: ExprId,
        value: ExprId,
    },
    /// `+=`, `++` and the like. `value` has the shape of the place and the scalar type to compute
    /// in: the place's contents are converted to that and back. It yields the old contents if
    /// `postfix`, else the new.
    Update {
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
        postfix: bool,
    },
    /// Evaluates both and yields the second.
    Comma(ExprId, ExprId),
    /// There is one argument for each parameter. An input has the type of its parameter. An output
    /// is a place of any type, copied in and out as by [`Self::Convert`].
    ///
    /// The `this` of a method is copied back if it is a place and
    /// [`Function::this`](crate::Function::this) is written. Its type may derive from the method's
    /// struct, or be an interface: then see
    /// [`Module::implementation`](crate::Module::implementation).
    Call {
        function: FunctionId,
        this: Option<ExprId>,
        arguments: Run<ExprId>,
    },
    /// Outputs are places, as for a call.
    Intrinsic(Intrinsic, Run<ExprId>),
    /// A method of a built-in object. `status` is the place for a tiled resource's `uint` status.
    Method {
        method: Method,
        object: ExprId,
        arguments: Run<ExprId>,
        status: Option<ExprId>,
    },
    String(StringId),
    /// `NULL`
    Null,
    /// `compile` or `CompileShader`.
    Compile(CompileId),
    /// The text between the braces of `asm { }`, preprocessed.
    Asm(StringId),
    /// `sampler_state { }`, or the block after the name of an object.
    States(StateBlockId),
    /// A call of `ConstructGSWithSO`, `BindInterfaces` or another function that only effects know,
    /// unconverted.
    EffectCall {
        name: StringId,
        arguments: Run<ExprId>,
    },
    /// In the value of a state, a name that is not declared, such as `LINEAR`. Its type is `uint`.
    Unresolved(StringId),
    /// An expression with an error. Nothing in a checked module refers to one.
    Invalid,
}

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    /// `!`, on `bool`s.
    Not,
    /// `~`
    Complement,
}

impl UnaryOp {
    /// The operator in HLSL.
    pub const fn symbol(self) -> &'static str {
        match self {
            Self::Negate => "-",
            Self::Not => "!",
            Self::Complement => "~",
        }
    }
}

/// An operator with two operands. Arithmetic is never on `bool`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitOr,
    BitXor,
    /// `&&`, on `bool`s.
    And,
    /// `||`, on `bool`s.
    Or,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
}

impl BinaryOp {
    /// The operator in HLSL.
    pub const fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
            Self::And => "&&",
            Self::Or => "||",
            Self::Less => "<",
            Self::LessEqual => "<=",
            Self::Greater => ">",
            Self::GreaterEqual => ">=",
            Self::Equal => "==",
            Self::NotEqual => "!=",
        }
    }

    /// Whether it compares its operands.
    pub const fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual
        )
    }
}

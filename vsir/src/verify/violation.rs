//! The rules that a program can break.

use hlslc_common::Name;

use crate::{BlockId, JumpKind, Type, TypeSet};

/// A broken rule of VSIR.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    // Declarations.
    #[error("the {0} does not exist")]
    Undeclared(&'static str),
    #[error("entry function `{0}` has parameters or results")]
    EntryWithSignature(Name),
    #[error("a function calls itself")]
    Recursion,
    #[error("element `{0}` does not fit in a register")]
    ElementTooLarge(Name),
    #[error("variable `{0}` has more than four lanes")]
    VariableTooLarge(Name),
    #[error("variable `{0}` does not hold 32-bit words")]
    VariableOfOtherWidth(Name),
    #[error("variable `{0}` has initial values for only some of its rows")]
    PartlyInitialised(Name),

    // Blocks.
    #[error("the function has no blocks")]
    NoBlocks,
    #[error("blocks follow the end of the function")]
    BlocksAfterEnd,
    #[error("blocks are out of source order: b{} must come next", .0.index())]
    OutOfOrder(BlockId),
    #[error("a switch needs exactly one default")]
    NotOneDefault,
    #[error("a label is repeated")]
    RepeatedLabel,
    #[error("the jump does not go to the {}", target_of(*.0))]
    WrongTarget(JumpKind),
    #[error("an arm has parameters")]
    ArmWithParameters,
    #[error("control can reach a block that is marked unreachable")]
    ReachableUnreachable,
    #[error("the merge block's parameters are not the callee's results")]
    WrongCallResults,
    #[error("{found} values are passed, not {expected}")]
    ArgumentCount { found: usize, expected: usize },

    // Definitions and uses.
    #[error("parameters, and only they, stand in a block's head")]
    MisplacedParameter,
    #[error("the instruction stands in two places")]
    DefinedTwice,
    #[error("an operand is missing")]
    MissingOperand,
    #[error("an operand reads lane {lane} of {lanes} lanes")]
    NoSuchLane { lane: usize, lanes: usize },
    #[error("an operand is not defined above its use")]
    UsedBeforeDefinition,
    #[error("the operand from b{} does not dominate its use", .0.index())]
    NotDominated(BlockId),
    #[error("the operand from b{} is used outside its construct", .0.index())]
    UsedOutsideConstruct(BlockId),

    // Instructions.
    #[error("there are {found} operands, not {expected}")]
    OperandCount { found: usize, expected: usize },
    #[error("an operand is {found}, where {expected} is needed")]
    OperandType { found: Type, expected: TypeSet },
    #[error("the result must be {0}")]
    ResultType(TypeSet),
    #[error("the operation cannot give {0} lanes")]
    LaneCount(usize),
    #[error("`{op}` cannot make {result} of {operand}")]
    Conversion {
        op: &'static str,
        operand: Type,
        result: Type,
    },
    #[error("the constant's bits are no {0}")]
    ConstantBits(Type),
    #[error("a constant has modifiers")]
    ModifiedConstant,
    #[error("`{0}` has a type that HLSL does not allow there")]
    MalformedType(Name),
    #[error("the record has another role")]
    WrongRecordRole,
    #[error("there are more indices than arrays around the component")]
    TooManyIndices,
    #[error("the component is a {0}")]
    ComponentType(Type),
    #[error("only a mesh shader makes a mesh")]
    NotMesh,
    #[error("the ray has no such value, or not of this type")]
    NoSuchRayValue,
    #[error("an output is read")]
    OutputRead,
    #[error("an input is written")]
    InputWritten,
    #[error("the {0} has fewer lanes")]
    FewerLanes(&'static str),
    #[error("the variable has fewer rows")]
    FewerRows,
    #[error("the resource holds no constants")]
    NotConstants,
    #[error("the shader has no such stream")]
    NoSuchStream,
    #[error("the texture or sampler is missing")]
    MissingHandle,
    #[error("the level, gradient or reference value is missing")]
    MissingSamplingOperand,
    #[error("the operand is not the result of a read that has a status")]
    NoStatus,

    // Stages.
    #[error("the generic stage has no modifiers")]
    GenericModifiers,
    #[error("the generic stage has no saturating results")]
    GenericSaturation,
    #[error("the generic stage lacks this operation")]
    LegalOnly,
    #[error("arithmetic in the generic stage is one lane wide")]
    GenericVector,
    #[error("only the generic stage has values of type {0}")]
    GenericOnly(Type),

    // Registers.
    #[error("the allocated stage writes outputs through homes")]
    AllocatedOutput,
    #[error("the allocated stage has no calls")]
    AllocatedCall,
    #[error("r{0} is past the function's registers")]
    NoSuchRegister(u32),
    #[error("a register has four components")]
    NoSuchComponent,
    #[error("the lanes are in different registers")]
    ScatteredResult,
    #[error("two lanes share a component")]
    SharedComponent,
    #[error("a machine operand has a home")]
    AllocatedMachineOperand,
    #[error("a status is not directly behind its read")]
    DetachedStatus,
    #[error("an operand is in no temporary register")]
    UnallocatedOperand,
    #[error("an index is in no temporary register")]
    UnallocatedIndex,
    #[error("the lanes of one machine operand are in different places")]
    ScatteredOperand,
    #[error("the lanes of one machine operand have different modifiers")]
    MixedModifiers,
    #[error("an argument is not in its parameter's home")]
    MisplacedArgument,
}

fn target_of(kind: JumpKind) -> &'static str {
    match kind {
        JumpKind::Merge => "merge block of the `if` around it",
        JumpKind::Break => "merge block of the innermost loop or switch",
        JumpKind::Continue => "header of the innermost loop",
    }
}

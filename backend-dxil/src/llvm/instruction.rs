//! The code of a function. Enums that bitcode also has carry its numbers.

use hlslc_common::arena_id;
use hlslc_common::id_arena::Arena;
use smallvec::SmallVec;
use strum::{FromRepr, IntoStaticStr};

use super::{AttributesId, MetadataId, TypeId, Value};

arena_id! {
    /// An instruction of a function.
    pub struct InstId;
}
arena_id! {
    /// A basic block of a function.
    pub struct BlockId;
}

/// The flags of arithmetic on floats that is not `precise`.
pub const FAST_MATH: u8 = 0b1_1111;

/// On floats, `Add`, `Sub`, `Mul`, `SDiv` and `SRem` are `fadd` and its kin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum CastOp {
    Trunc,
    ZExt,
    SExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    FpTrunc,
    FpExt,
    PtrToInt,
    IntToPtr,
    Bitcast,
    AddrSpaceCast,
}

/// A comparison. Of floats, an *ordered* one is false for NaN and an *unordered* one is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum Predicate {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Uno,
    Ueq,
    #[strum(serialize = "ugt")]
    UnorderedGt,
    #[strum(serialize = "uge")]
    UnorderedGe,
    #[strum(serialize = "ult")]
    UnorderedLt,
    #[strum(serialize = "ule")]
    UnorderedLe,
    Une,
    True,
    Eq = 32,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
}

impl Predicate {
    pub fn compares_floats(self) -> bool {
        (self as u8) < Self::Eq as u8
    }
}

/// What `atomicrmw` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum AtomicOp {
    Xchg,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    Max,
    Min,
    UMax,
    UMin,
}

/// What an instruction does. Its operands are in the order of LLVM's text unless a variant says
/// otherwise. Alignments are in bytes, with 0 for none. Atomics are sequentially consistent.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// `flags` are those of fast math, or `nuw` (or `exact`) and `nsw`.
    Binary {
        op: BinaryOp,
        flags: u8,
    },
    Cast(CastOp),
    Compare {
        predicate: Predicate,
        flags: u8,
    },
    Select,
    ExtractValue(u32),
    InsertValue(u32),
    ExtractElement,
    InsertElement,
    ShuffleVector,
    /// `getelementptr`
    ElementPointer {
        is_in_bounds: bool,
    },
    /// The operand is the number of objects.
    Alloca {
        alignment: u32,
    },
    Load {
        alignment: u32,
    },
    /// The operands are the address, then the value.
    Store {
        alignment: u32,
    },
    Atomic(AtomicOp),
    /// Gives a struct of the old value and whether it was replaced.
    CompareExchange,
    /// The first operand is the function.
    Call(Option<AttributesId>),
    /// The block that each operand comes from.
    Phi(Vec<BlockId>),
    Jump(BlockId),
    /// Goes to the first block if the operand is true.
    Branch([BlockId; 2]),
    /// The first operand is the selector and the first block the default. The rest pair up.
    Switch(Vec<BlockId>),
    Return,
    Unreachable,
}

impl Operation {
    /// The blocks that may run next, if this ends a block.
    pub fn successors(&self) -> Option<&[BlockId]> {
        match self {
            Self::Jump(target) => Some(std::slice::from_ref(target)),
            Self::Branch(targets) => Some(targets),
            Self::Switch(targets) => Some(targets),
            Self::Return | Self::Unreachable => Some(&[]),
            _ => None,
        }
    }

    /// The same, to change them.
    pub fn successors_mut(&mut self) -> &mut [BlockId] {
        match self {
            Self::Jump(target) => std::slice::from_mut(target),
            Self::Branch(targets) => targets,
            Self::Switch(targets) => targets,
            _ => &mut [],
        }
    }
}

pub type Operands = SmallVec<[Value; 6]>;

#[derive(Clone, Debug)]
pub struct Instruction {
    pub operation: Operation,
    /// The type of the result, which may be void.
    pub ty: TypeId,
    pub operands: Operands,
    /// Nodes, each with its position among the module's kinds of attachments.
    pub attachments: Vec<(u32, MetadataId)>,
}

impl Instruction {
    pub fn new(operation: Operation, ty: TypeId, operands: Operands) -> Self {
        Self {
            operation,
            ty,
            operands,
            attachments: Vec::new(),
        }
    }
}

/// Its last instruction, and no other, has [`Operation::successors`].
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub insts: Vec<InstId>,
}

/// The arena may hold instructions that are in no block. The first block is the entry.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub parameters: Vec<TypeId>,
    pub insts: Arena<Instruction, InstId>,
    pub blocks: Arena<Block, BlockId>,
}

impl Body {
    /// The instructions of all blocks, in order.
    pub fn placed(&self) -> impl Iterator<Item = (InstId, &Instruction)> {
        let ids = self.blocks.iter().flat_map(|(_, block)| &block.insts);
        ids.map(|&id| (id, &self.insts[id]))
    }

    /// The blocks that may run just after `block`.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        let last = self.blocks[block].insts.last();
        last.and_then(|&id| self.insts[id].operation.successors())
            .unwrap_or_default()
    }
}

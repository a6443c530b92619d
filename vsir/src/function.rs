//! Functions and instructions.

use std::ops::{Index, IndexMut, Range};

use hlslc_common::arithmetic::{Alu, Width, Widths};
use hlslc_common::id_arena::Arena;
use hlslc_common::signature::Precision;
use hlslc_common::{Name, Span};

use crate::debug::SourceFunctionId;
use crate::{
    Bits, Block, BlockId, ElementId, InstId, JumpKind, Op, Role, Terminator, Traits, Type, Value,
};

bitflags::bitflags! {
    /// The yes-or-no properties of an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct InstFlags: u16 {
        /// No rewrite may change how the result is rounded.
        const PRECISE = 1;
        /// The result is clamped between 0 and 1. Not in the generic stage.
        const SATURATE = 2;
        /// On a resource or uniform: the array index may differ between invocations.
        const NON_UNIFORM = 4;
        /// On an undefined value: a pass made it for paths that do not read it, so a use is no
        /// fault of the source.
        const UNREAD = 8;
        /// It is neither folded nor merged with an equal instruction, because FXC keeps it and
        /// binds the resources behind it. See [`Builder::keeps_tests_apart`] and
        /// [`Builder::keeps_zero_products`]. On a copy it marks the use of a narrow variable.
        ///
        /// [`Builder::keeps_tests_apart`]: crate::Builder::keeps_tests_apart
        /// [`Builder::keeps_zero_products`]: crate::Builder::keeps_zero_products
        const DISTINCT = 16;
        /// The result is multiplied by 2 before it is clamped. Only in [`ps_1_x`](crate::ps1), like
        /// the next three.
        const SCALE_2 = 32;
        /// It is multiplied by 4, or by 8 together with the flag before.
        const SCALE_4 = 64;
        /// It is divided by that scale instead.
        const SCALE_DOWN = 128;
        /// The result is written only once the next instruction has read its operands.
        const PAIRED = 256;
    }
}

impl InstFlags {
    /// The flags that scale a result by two to the power `shift`, which is from -3 to 3.
    pub fn of_shift(shift: i8) -> Self {
        let mut flags = Self::empty();
        flags.set(Self::SCALE_2, shift.unsigned_abs() & 1 != 0);
        flags.set(Self::SCALE_4, shift.unsigned_abs() & 2 != 0);
        flags.set(Self::SCALE_DOWN, shift < 0);
        flags
    }

    /// The power of two that scales the result.
    pub fn shift(self) -> i8 {
        let magnitude =
            i8::from(self.contains(Self::SCALE_2)) + 2 * i8::from(self.contains(Self::SCALE_4));
        if self.contains(Self::SCALE_DOWN) {
            -magnitude
        } else {
            magnitude
        }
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
        Self {
            op,
            ty,
            flags: InstFlags::empty(),
            precision: Precision::Full,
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

/// Where a lane lives in an allocated function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Allocation {
    /// Nothing reads the lane, or its instruction is a machine operand.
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

/// A warning about an instruction that folding may have removed. The pass `diagnose` reports it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeferredWarning {
    FloatDivisionByZero(Span),
}

/// An index that the source applies to an array, vector or matrix. Addresses no longer show it, so
/// it is kept beside the code, to be reported if it proves to be out of bounds. It keeps nothing
/// alive, and is not part of VSIR's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexCheck {
    /// The block that applies the index.
    pub block: BlockId,
    /// Its instruction may have been removed from its block since.
    pub index: Value,
    pub length: u32,
    pub span: Span,
}

/// A function: its blocks, and the arena of instructions that they list.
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
    /// With debug data: the function of the source that this is.
    pub source: Option<SourceFunctionId>,
    /// Whether the bindings are to decide the code, as at `/Od`: see [`debug`](crate::debug).
    pub keeps_variables: bool,
    /// Whether any block may have bindings.
    pub(crate) has_bindings: bool,
    /// How many of the instructions the builder made, which it did in the order of the code.
    pub(crate) built: usize,
    /// The operands of all instructions, each instruction's in one run.
    operands: Vec<Value>,
}

impl Function {
    /// The block that runs first.
    pub const ENTRY: BlockId = BlockId::new(0);

    /// A function with no blocks, and room for about `instructions` instructions.
    pub fn with_capacity(name: Name, instructions: usize) -> Self {
        Self {
            name,
            insts: Arena::with_capacity(instructions),
            operands: Vec::with_capacity(2 * instructions),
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
        inst.op = op;
        inst.first_arg = self.operands.len() as u32;
        inst.arg_count = args.len() as u8;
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

    /// The widths of the operands and the result of an [`Op::Alu`] instruction.
    #[inline]
    pub fn widths(&self, id: InstId) -> Widths {
        let result = self[id].ty.width();
        // Only the first operand can be a condition.
        let last = self.args(id).last();
        Widths {
            operands: last.map_or(result, |&last| self.ty(last).width()),
            result,
        }
    }

    /// The width of the lanes that a load, a store or an atomic moves.
    #[inline]
    pub fn moved_width(&self, id: InstId) -> Width {
        let inst = &self[id];
        if inst.lanes() > 0 {
            return inst.ty.width();
        }
        let data = &self.args(id)[inst.op.positions(Role::Data)];
        let first = data.iter().find(|value| value.is_some());
        first.map_or(Width::W32, |&value| self.ty(value).width())
    }

    /// Whether the instruction is arithmetic whose result or operands have the type `ty`.
    #[inline]
    pub fn involves(&self, id: InstId, ty: Type) -> bool {
        let takes = |&last: &Value| self.ty(last) == ty;
        matches!(self[id].op, Op::Alu(_))
            && (self[id].ty == ty || self.args(id).last().is_some_and(takes))
    }

    /// Adds a constant, even if there is an equal one.
    #[inline]
    pub fn add_constant(&mut self, ty: Type, bits: impl Into<Bits>) -> Value {
        let constant = Inst::new(Op::Const(bits.into()), ty, 1, Span::default());
        self.add(constant, &[]).lane(0)
    }

    /// The bits of a value that is present, a constant and 32 bits wide. So code that assumes that
    /// width takes other constants for unknown values. Constants never have modifiers.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u32> {
        let inst = self.insts.get(value.inst())?;
        match inst.op {
            Op::Const(bits) if inst.ty.is_word() => Some(bits.word()),
            _ => None,
        }
    }

    /// The bits of a value that is present and a constant, of any width.
    #[inline]
    pub fn constant_bits(&self, value: Value) -> Option<u64> {
        match self.insts.get(value.inst())?.op {
            Op::Const(bits) => Some(bits.get()),
            _ => None,
        }
    }

    /// The operands of the instruction that makes `value`, if its operation is `op`.
    #[inline]
    pub fn alu_args(&self, value: Value, op: Alu) -> Option<&[Value]> {
        (self.op(value) == Op::Alu(op)).then(|| self.args(value.inst()))
    }

    /// The value whose halves `low` and `high` are, if they were taken from one.
    pub fn whole_of(&self, low: Value, high: Value) -> Option<Value> {
        let whole = self.alu_args(low, Alu::LowHalf)?;
        (self.alu_args(high, Alu::HighHalf)? == whole).then_some(whole[0])
    }

    /// Whether an instruction stands in no block, because it means the same everywhere: it is a
    /// constant, or a machine operand whose indices are absent or constants.
    #[inline]
    pub fn is_leaf(&self, id: InstId) -> bool {
        self.would_be_leaf(self[id].op, self.args(id))
    }

    #[inline]
    pub(crate) fn would_be_leaf(&self, op: Op, args: &[Value]) -> bool {
        let is_fixed = |&arg: &Value| arg.is_none() || self.constant_bits(arg).is_some();
        op.has(Traits::LEAF) && args.iter().all(is_fixed)
    }

    /// Where a value lives in the allocated stage.
    #[inline]
    pub fn allocation(&self, value: Value) -> Allocation {
        self.allocations
            .get(value.index())
            .copied()
            .unwrap_or_default()
    }

    /// The ids of all blocks, in order. They do not borrow the function.
    #[inline]
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.blocks.len()).map(BlockId::new)
    }

    /// The instructions of all blocks, in order.
    pub fn placed(&self) -> impl DoubleEndedIterator<Item = InstId> + '_ {
        self.blocks
            .iter()
            .flat_map(|(_, block)| block.insts.iter().copied())
    }

    /// Every value that an instruction in a block, or a terminator, reads. This is how to find the
    /// leaves in use.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        let by_terminators = self
            .blocks
            .iter()
            .flat_map(|(_, block)| block.terminator.args());
        self.placed()
            .flat_map(|id| self.args(id))
            .chain(by_terminators)
            .copied()
            .filter(|value| value.is_some())
    }

    /// Recognises `if (c) { ...; continue; } else break;`, with the arms in either order: an `if`
    /// with one arm that only breaks, and no arm that reaches its merge block. Gives the arm that
    /// breaks, then the other.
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
        // Blocks are in source order, so an arm's last block is just before what follows the arm.
        let last_blocks = [otherwise, merge].map(|next| &self[BlockId::new(next.index() - 1)]);
        let merges = |block: &Block| block.terminator.jump_kind() == Some(JumpKind::Merge);
        if last_blocks.into_iter().any(merges) {
            return None;
        }
        let only_breaks = |arm: &Block| {
            arm.insts.is_empty() && arm.terminator.jump_kind() == Some(JumpKind::Break)
        };
        [[then, otherwise], [otherwise, then]]
            .into_iter()
            .find(|&[exit, _]| only_breaks(&self[exit]))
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

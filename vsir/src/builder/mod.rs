//! Builds a function in SSA form from its first line to its last, folding and numbering on the way.
//!
//! Control flow is written as in the source (`begin_if`, `begin_else`, `end_if`). Mutable state
//! lives in [`Slot`]s, which become block parameters where paths meet, so no caller places phis. A
//! value that was made inside a construct must not be used after its end: pass it through a slot.
//! Code that cannot run, after a jump or under a constant condition, is dropped.
//!
//! | File | Its part |
//! |---|---|
//! | `slots.rs` | The SSA construction algorithm, and the value of each slot |
//! | `flow.rs` | Opening constructs, and jumps |
//! | `merge.rs` | Closing constructs, which is where block parameters get their arguments |
//! | `numbering.rs` | Value numbering, and adding instructions to blocks |
//! | `facts.rs` | What the open constructs say about a condition |
//! | `bindings.rs` | Debug data |

mod bindings;
mod facts;
mod flow;
mod merge;
mod numbering;
mod slots;
#[cfg(test)]
mod tests;

use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_common::signature::Precision;
use hlslc_common::{Name, Span};

use self::bindings::Bindings;
pub use self::bindings::DebugMark;
use self::flow::Construct;
use self::numbering::Numbering;
pub use self::slots::Slot;
use self::slots::Slots;
use crate::{
    Bits, Block, BlockId, Function, IndexCheck, Inst, InstFlags, InstId, Kind, Op, Terminator,
    TextureOp, TextureOperands, Type, Value,
};

/// A stretch of code whose values stop being visible at its end: an arm, a case or a loop's body.
/// Scopes are numbered as they open.
type Scope = u32;

/// The function's own scope, which never ends. Leaves belong to it.
const OUTERMOST: Scope = 0;

/// Builds one function in the generic stage.
pub struct Builder {
    /// Given to the instructions and terminators that follow.
    pub span: Span,
    /// Given to the instructions that follow.
    pub flags: InstFlags,
    /// Given to the instructions that follow, except leaves.
    pub precision: Precision,
    /// Whether constants are folded, the algebraic rules applied and values numbered. It is on at
    /// first. With it off, each instruction is emitted as it is asked for, so that a fault in
    /// folding shows in a pass, where it can be checked and bisected. Equal leaves are still
    /// shared, a constant index still moves into its row, and code under a literal condition is
    /// dropped.
    pub folds: bool,
    /// Allows rewrites that change rounding, or assume finite floats, on instructions that are not
    /// precise. It must stay off until `precise` has been propagated to the instructions that feed
    /// precise ones.
    pub relaxed: bool,
    /// Gives [`InstFlags::DISTINCT`] to the test of an integer that the source computes a second
    /// time, as in `flags & 4`. It is off at first.
    pub keeps_tests_apart: bool,
    /// Gives [`InstFlags::DISTINCT`] to a product with zero, and to each conversion of a double,
    /// as `/Od` needs. It is off at first.
    pub keeps_zero_products: bool,
    /// Inside a case with one label, decides whether the selector equals a constant. It is off at
    /// first, and must stay off until the resources have their registers.
    pub knows_cases: bool,
    /// How many more values jumps may pass. Their number can grow as the product of slots and
    /// paths. Once this is 0 the builder passes none, and what it makes must be thrown away. There
    /// is no limit at first.
    pub argument_budget: usize,
    pub(crate) function: Function,
    /// The block that code is added to; `None` while the code cannot run.
    current: Option<BlockId>,
    /// The scope that code is added to.
    scope: Scope,
    /// By instruction: the scope that it was made in.
    scopes: Vec<Scope>,
    /// By scope.
    is_open: Vec<bool>,
    /// The open constructs, outermost first.
    constructs: Vec<Construct>,
    slots: Slots,
    numbering: Numbering,
    bindings: Bindings,
    /// Building again would fold more: a loop's parameter has turned out never to change, a switch
    /// is on a constant, or an `if` is a [`Function::conditional_break`].
    can_fold_more: bool,
}

impl Builder {
    /// Starts a function, with room for about `capacity` instructions.
    pub fn new(name: Name, capacity: usize) -> Self {
        let mut function = Function::with_capacity(name, capacity);
        let entry = function.blocks.alloc(Block {
            insts: Vec::with_capacity(capacity),
            ..Block::default()
        });
        Self {
            span: Span::default(),
            flags: InstFlags::empty(),
            precision: Precision::Full,
            folds: true,
            relaxed: false,
            keeps_tests_apart: false,
            keeps_zero_products: false,
            knows_cases: false,
            argument_budget: usize::MAX,
            function,
            current: Some(entry),
            scope: OUTERMOST,
            scopes: Vec::with_capacity(capacity),
            is_open: vec![true],
            constructs: Vec::new(),
            slots: Slots::default(),
            numbering: Numbering::with_capacity(capacity),
            bindings: Bindings::default(),
            can_fold_more: false,
        }
    }

    /// Starts another function with this builder's switches and what is left of its budget.
    pub fn for_next_function(&self, name: Name, capacity: usize) -> Self {
        Self {
            folds: self.folds,
            relaxed: self.relaxed,
            keeps_tests_apart: self.keeps_tests_apart,
            keeps_zero_products: self.keeps_zero_products,
            argument_budget: self.argument_budget,
            ..Self::new(name, capacity)
        }
    }

    /// Adds a parameter to the function.
    pub fn parameter(&mut self, ty: Type) -> Value {
        self.add_param(Function::ENTRY, ty, OUTERMOST)
    }

    /// Ends the function, whose results have the types `results`. If control reaches the end,
    /// undefined values are returned.
    ///
    /// # Panics
    /// If a construct is still open.
    pub fn finish(mut self, results: Vec<Type>) -> Function {
        assert!(
            self.constructs.is_empty(),
            "a construct of {} was never ended",
            self.function.name
        );
        if self.is_reachable() {
            let values = results.iter().map(|&ty| self.undef(ty)).collect();
            self.end_block(Terminator::Return(values));
        }
        self.finish_bindings();
        self.function.results = results;
        self.function.is_simplified = self.folds && self.relaxed && !self.can_fold_more;
        self.function
    }

    /// What has been built so far, for looking at values.
    #[inline]
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Whether code that is emitted now can run.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.current.is_some()
    }

    /// Whether [`Self::argument_budget`] has run out.
    #[inline]
    pub fn is_over_budget(&self) -> bool {
        self.argument_budget == 0
    }

    /// Whether `value` may be used at this point.
    #[inline]
    pub fn is_visible(&self, value: Value) -> bool {
        self.is_open[self.scopes[value.inst().index()] as usize]
    }

    /// A constant of up to 32 bits, or a wider one whose other bits are zero.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u32) -> Value {
        self.constant_bits(ty, bits.into())
    }

    /// A constant of any width.
    pub fn constant_bits(&mut self, ty: Type, bits: u64) -> Value {
        debug_assert!(bits <= ty.width().mask(), "{bits:#x} is no {ty}");
        let constant = Inst::new(Op::Const(Bits::new(bits)), ty, 1, self.span);
        self.place(constant, &[]).lane(0)
    }

    pub fn float(&mut self, value: f32) -> Value {
        self.constant(Type::Float, value.to_bits())
    }

    pub fn int(&mut self, value: u32) -> Value {
        self.constant(Type::Int, value)
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        self.constant(Type::Bool, if value { TRUE } else { 0 })
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.undef_with(ty, InstFlags::empty())
    }

    /// An undefined value with [`InstFlags::UNREAD`].
    pub fn unread(&mut self, ty: Type) -> Value {
        self.undef_with(ty, InstFlags::UNREAD)
    }

    pub(crate) fn undef_with(&mut self, ty: Type, flags: InstFlags) -> Value {
        let mut inst = Inst::new(Op::Undef, ty, 1, self.span);
        inst.flags = flags;
        self.place(inst, &[]).lane(0)
    }

    /// One lane of arithmetic, whose type is that of [`Type::of_result`]. For a `mov` between
    /// types, use [`Self::bitcast`].
    pub fn alu(&mut self, op: Alu, args: &[Value]) -> Value {
        let last = self.function.ty(args[args.len() - 1]);
        self.fold_alu(op, Type::of_result(op, last), args)
    }

    /// One lane of arithmetic whose result has the type `ty`: a conversion, or a `pack`.
    pub fn alu_as(&mut self, op: Alu, ty: Type, args: &[Value]) -> Value {
        self.fold_alu(op, ty, args)
    }

    /// `a - b`, for floats or integers.
    pub fn subtract(&mut self, a: Value, b: Value) -> Value {
        let [negate, add] = match self.function.ty(b).kind() {
            Kind::Float => [Alu::FNeg, Alu::FAdd],
            _ => [Alu::INeg, Alu::IAdd],
        };
        let negated = self.alu(negate, &[b]);
        self.alu(add, &[a, negated])
    }

    /// The same bits as another type of the same width. A boolean gives 0 or all ones. A number of
    /// any width gives a boolean that is true if any bit is set.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        let from = self.function.ty(value);
        if from == ty {
            value
        } else if ty == Type::Bool {
            let integer = Type::new(Kind::Int, from.width());
            let args = [self.bitcast(value, integer), self.constant(integer, 0)];
            self.alu(Alu::INe, &args)
        } else {
            self.fold_alu(Alu::Mov, ty, &[value])
        }
    }

    /// The low and the high word of a 64-bit value.
    pub fn words_of(&mut self, value: Value) -> [Value; 2] {
        [Alu::LowHalf, Alu::HighHalf].map(|half| self.fold_alu(half, Type::Int, &[value]))
    }

    /// Marks `value`, and through a later pass all that feeds it, as `precise`.
    pub fn precise(&mut self, value: Value) -> Value {
        let mut copy = self.inst(Op::Alu(Alu::Mov), self.function.ty(value), 1);
        copy.flags |= InstFlags::PRECISE;
        self.place(copy, &[value]).lane(0)
    }

    /// A texture operation whose results have the type `ty`.
    pub fn texture(&mut self, op: TextureOp, ty: Type, operands: &TextureOperands) -> [Value; 4] {
        self.emit(Op::Texture(op), ty, op.lanes(), &operands.to_args())
    }

    /// An instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.emit(op, Type::Int, 0, args);
    }

    /// Notes that the code at this point needs `index` to be below `length`. It emits nothing: see
    /// [`IndexCheck`].
    pub fn check_index(&mut self, index: Value, length: u32) {
        let Some(block) = self.current else {
            return;
        };
        if self.function.constant(index).is_some_and(|at| at < length) {
            return;
        }
        let checks = &mut self.function.index_checks;
        let repeats =
            |last: &IndexCheck| last.block == block && last.index == index && last.length == length;
        if !checks.last().is_some_and(repeats) {
            checks.push(IndexCheck {
                block,
                index,
                length,
                span: self.span,
            });
        }
    }

    /// An instruction with the current span, flags and precision.
    #[inline]
    pub(crate) fn inst(&self, op: Op, ty: Type, lanes: usize) -> Inst {
        let mut inst = Inst::new(op, ty, lanes, self.span);
        inst.flags = self.flags;
        inst.precision = self.precision;
        inst
    }

    /// Adds an instruction to the arena, but to no block.
    #[inline]
    fn add_in_scope(&mut self, inst: Inst, args: &[Value], scope: Scope) -> InstId {
        self.scopes.push(scope);
        self.function.add(inst, args)
    }

    fn add_param(&mut self, block: BlockId, ty: Type, scope: Scope) -> Value {
        let id = self.add_in_scope(Inst::new(Op::Param, ty, 1, self.span), &[], scope);
        self.function[block].params.push(id);
        id.lane(0)
    }

    /// Ends the current block, if code can run here, and returns it.
    fn end_block(&mut self, terminator: Terminator) -> Option<BlockId> {
        let id = self.current.take()?;
        let block = &mut self.function[id];
        block.terminator = terminator;
        block.span = self.span;
        Some(id)
    }
}

//! Makes a function from first line to last, folding and numbering values on the way.
//!
//! Control flow is written as in the source (`begin_if`, `begin_else`, `end_if`), and mutable state lives in [`Slot`]s,
//! which become block parameters where paths meet. A value that was made inside a construct must not be used after its
//! end: pass it through a slot. Code that cannot run, after a jump or under a constant condition, is dropped.

mod facts;
mod flow;
mod slots;

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_common::double::DoubleOp;
use hlslc_common::signature::Precision;
use hlslc_common::{Name, Span};
use rustc_hash::FxBuildHasher;

pub use self::slots::Slot;
use crate::{
    Block, BlockId, Effect, Function, IndexCheck, Inst, InstFlags, InstId, Op, Terminator,
    TextureOp, TextureOperands, Type, Value,
};

/// A stretch of code whose values stop being visible at its end: an arm, a case or a loop's body.
type Scope = u32;

/// The function's own scope, which never ends. Leaves belong to it.
const OUTERMOST: Scope = 0;

/// Builds one function in the generic stage.
pub struct Builder {
    /// Given to the instructions and ends that follow.
    pub span: Span,
    /// Given to the instructions that follow.
    pub flags: InstFlags,
    /// Given to the instructions that follow, except constants.
    pub precision: Precision,
    /// Allows rewrites that change rounding, or assume finite floats, on instructions that are not precise. It must
    /// stay off until `precise` has been propagated to the instructions that feed precise ones.
    pub relaxed: bool,
    /// Gives [`InstFlags::DISTINCT`] to the tests that it describes. It is off at first.
    pub keeps_tests_apart: bool,
    /// The same for the products.
    pub keeps_zero_products: bool,
    /// How many more values may be passed along jumps, which can take the product of slots and paths. Once it is 0 the
    /// builder passes none, and what it makes must be thrown away. There is no limit at first.
    pub argument_budget: usize,
    pub(crate) function: Function,
    /// `None` while the code cannot run.
    current: Option<BlockId>,
    numbered: HashTable<(u32, InstId)>,
    /// By instruction.
    scopes: Vec<Scope>,
    /// By scope.
    open: Vec<bool>,
    scope: Scope,
    constructs: Vec<flow::Construct>,
    slots: slots::Slots,
    /// Building again would fold more: a block parameter has turned out to be needless, a switch is on a constant,
    /// or an `if` has the form of [`Function::conditional_break`].
    can_fold_more: bool,
    /// The arithmetic that was asked for last, if value numbering found it.
    pub(crate) repeated: Option<InstId>,
    /// The first instruction that no write may have followed: to a variable, and to a resource.
    unwritten_since: [InstId; 2],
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
            relaxed: false,
            keeps_tests_apart: false,
            keeps_zero_products: false,
            argument_budget: usize::MAX,
            function,
            current: Some(entry),
            numbered: HashTable::with_capacity(capacity),
            scopes: Vec::with_capacity(capacity),
            open: vec![true],
            scope: OUTERMOST,
            constructs: Vec::new(),
            slots: slots::Slots::default(),
            can_fold_more: false,
            repeated: None,
            unwritten_since: Default::default(),
        }
    }

    /// Adds a parameter to the function.
    pub fn parameter(&mut self, ty: Type) -> Value {
        self.add_param(Function::ENTRY, ty, OUTERMOST)
    }

    /// Ends the function, whose results have the types `results`. If control reaches the end, undefined values are
    /// returned.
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
        self.function.results = results;
        self.function.is_simplified = self.relaxed && !self.can_fold_more;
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
        self.open[self.scopes[value.inst().index()] as usize]
    }

    /// A constant with the given bits.
    pub fn constant(&mut self, ty: Type, bits: u32) -> Value {
        self.place(Inst::new(Op::Const(bits), ty, 1, self.span), &[])
            .lane(0)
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
        self.place(Inst::new(Op::Undef, ty, 1, self.span), &[])
            .lane(0)
    }

    /// An undefined value with [`InstFlags::UNREAD`].
    pub fn unread(&mut self, ty: Type) -> Value {
        let mut inst = Inst::new(Op::Undef, ty, 1, self.span);
        inst.flags = InstFlags::UNREAD;
        self.place(inst, &[]).lane(0)
    }

    /// One lane of arithmetic. For a `mov` between types, use [`Self::bitcast`].
    pub fn alu(&mut self, op: Alu, args: &[Value]) -> Value {
        let ty =
            Type::of(op.info().result).unwrap_or_else(|| self.function.ty(args[args.len() - 1]));
        self.fold_alu(op, ty, args)
    }

    /// `a - b`, for floats or integers.
    pub fn subtract(&mut self, a: Value, b: Value) -> Value {
        let (negate, add) = if self.function.ty(b) == Type::Float {
            (Alu::FNeg, Alu::FAdd)
        } else {
            (Alu::INeg, Alu::IAdd)
        };
        let negated = self.alu(negate, &[b]);
        self.alu(add, &[a, negated])
    }

    /// The same bits as another type. A boolean gives 0 or all ones; towards a boolean, any set bit is true.
    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self.function.ty(value) == ty {
            value
        } else if ty == Type::Bool {
            let args = [self.bitcast(value, Type::Int), self.int(0)];
            self.alu(Alu::INe, &args)
        } else {
            self.fold_alu(Alu::Mov, ty, &[value])
        }
    }

    /// Marks `value`, and through a later pass all that feeds it, as `precise`.
    pub fn precise(&mut self, value: Value) -> Value {
        let mut copy = self.inst(Op::Alu(Alu::Mov), self.function.ty(value), 1);
        copy.flags |= InstFlags::PRECISE;
        self.place(copy, &[value]).lane(0)
    }

    /// The sum of the products of one to four pairs of floats.
    pub fn dot(&mut self, left: &[Value], right: &[Value]) -> Value {
        self.fold_dot(left, right)
    }

    /// Double arithmetic. A result of one word comes first, and the second value is then meaningless.
    pub fn double(&mut self, op: DoubleOp, words: &[Value]) -> [Value; 2] {
        let (class, lanes) = op.results();
        let [low, high, ..] = self.emit(
            Op::Double(op),
            Type::of(class).unwrap_or_default(),
            lanes,
            words,
        );
        [low, high]
    }

    /// A texture operation whose results have the type `ty`.
    pub fn texture(&mut self, op: TextureOp, ty: Type, access: &TextureOperands) -> [Value; 4] {
        use TextureOp::*;
        let scalar = matches!(
            op,
            SampleCompare | SampleCompareLevelZero | LodClamped | LodUnclamped
        );
        self.emit(
            Op::Texture(op),
            ty,
            if scalar { 1 } else { 4 },
            &access.to_args(),
        )
    }

    /// Notes that the code at this point needs `index` to be below `length`. It emits nothing: see [`IndexCheck`].
    pub fn check_index(&mut self, index: Value, length: u32) {
        let may_be_outside = self.function.constant(index).is_none_or(|at| at >= length);
        let Some(block) = self.current.filter(|_| may_be_outside) else {
            return;
        };
        let checks = &mut self.function.index_checks;
        if checks
            .last()
            .is_none_or(|last| (last.block, last.index, last.length) != (block, index, length))
        {
            checks.push(IndexCheck {
                block,
                index,
                length,
                span: self.span,
            });
        }
    }

    /// An instruction with no result.
    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.emit(op, Type::Int, 0, args);
    }

    /// Any instruction with `lanes` results of type `ty`. The values past `lanes` are meaningless.
    pub fn emit(&mut self, op: Op, ty: Type, lanes: usize, args: &[Value]) -> [Value; 4] {
        self.fold(op, ty, lanes, args)
    }

    /// An instruction with the current span, flags and precision.
    #[inline]
    pub(crate) fn inst(&self, op: Op, ty: Type, lanes: usize) -> Inst {
        let mut inst = Inst::new(op, ty, lanes, self.span);
        (inst.flags, inst.precision) = (self.flags, self.precision);
        inst
    }

    /// Appends an instruction as it is, unless an equal one is visible.
    pub(crate) fn place(&mut self, mut inst: Inst, args: &[Value]) -> InstId {
        let leaf = self.function.would_be_leaf(inst.op, args);
        if leaf {
            (inst.flags, inst.precision) = (inst.flags & InstFlags::UNREAD, Precision::Full);
        } else {
            self.repeated = None;
            if self.current.is_none() || inst.flags.contains(InstFlags::DISTINCT) {
                return self.append(inst, args, false);
            }
        }
        let memory = usize::from(!matches!(inst.op, Op::Load { .. } | Op::Store { .. }));
        let oldest = match inst.op.effect() {
            Effect::Pure | Effect::Convergent => InstId::new(0),
            Effect::Reads => self.unwritten_since[memory],
            Effect::Writes => {
                self.unwritten_since[memory] = self.function.insts.next_id();
                return self.append(inst, args, false);
            }
        };
        let commutes = matches!(inst.op, Op::Alu(op) if op.info().commutes);
        let hash = match *args {
            [a, b, ..] if commutes => FxBuildHasher.hash_one((inst.op, a.min(b), a.max(b))),
            _ => FxBuildHasher.hash_one((inst.op, inst.ty, args)),
        } as u32;
        let is_swapped = |other: &[Value]| {
            commutes && [other[1], other[0]] == args[..2] && other[2..] == args[2..]
        };
        let function = &self.function;
        let is_equal = |&(other_hash, id): &(u32, InstId)| {
            let other = &function[id];
            other_hash == hash
                && (
                    other.op,
                    other.ty,
                    other.lanes(),
                    other.flags,
                    other.precision,
                ) == (inst.op, inst.ty, inst.lanes(), inst.flags, inst.precision)
                && (function.args(id) == args || is_swapped(function.args(id)))
        };
        let next = function.insts.next_id();
        let (_, known) = self
            .numbered
            .entry(spread(hash), is_equal, |entry| spread(entry.0))
            .or_insert((hash, next))
            .into_mut();
        if *known != next && *known >= oldest && self.open[self.scopes[known.index()] as usize] {
            if matches!(inst.op, Op::Alu(_)) {
                self.repeated = Some(*known);
            }
            return *known;
        }
        *known = next;
        self.append(inst, args, leaf)
    }

    /// The status of `access`. Value numbering may have found that access far back, so the status is put behind it and
    /// not here. Each access has at most one, and no later copy can part the two.
    pub(crate) fn status_of(&mut self, access: InstId) -> Value {
        let found = self.function.blocks.iter().rev().find_map(|(id, block)| {
            let position = block.insts.iter().rposition(|&inst| inst == access)?;
            Some((id, position + 1))
        });
        // Only code that cannot run is in no block.
        let Some((block, behind)) = found else {
            return self.unread(Type::Int);
        };
        if let Some(&known) = self.function[block].insts.get(behind)
            && self.function[known].op == Op::Residency
        {
            return known.lane(0);
        }
        let status = self.function.add(
            Inst::new(Op::Residency, Type::Int, 1, self.span),
            &[access.lane(0)],
        );
        self.scopes.push(self.scopes[access.index()]);
        self.function[block].insts.insert(behind, status);
        status.lane(0)
    }

    fn append(&mut self, inst: Inst, args: &[Value], leaf: bool) -> InstId {
        let id = self.function.add(inst, args);
        self.scopes.push(if leaf { OUTERMOST } else { self.scope });
        if let (Some(block), false) = (self.current, leaf) {
            self.function[block].insts.push(id);
        }
        id
    }

    fn add_param(&mut self, block: BlockId, ty: Type, scope: Scope) -> Value {
        let id = self
            .function
            .add(Inst::new(Op::Param, ty, 1, self.span), &[]);
        self.scopes.push(scope);
        self.function[block].params.push(id);
        id.lane(0)
    }

    /// Ends the current block, if code can run here, and returns it.
    fn end_block(&mut self, end: Terminator) -> Option<BlockId> {
        let block = self.current.take()?;
        (self.function[block].terminator, self.function[block].span) = (end, self.span);
        Some(block)
    }
}

/// hashbrown reads both the top and the bottom bits of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

//! What FXC knows of a value when it decides which code is dead, and so which resources are bound.
//!
//! The aim is to know neither more nor less than FXC, since either would move registers. The rules
//! were found by compiling probes with it, and `docs/optimiser.md` lists them. There are four
//! parts:
//!
//! | Part | Example |
//! |---|---|
//! | An [`Interval`] | `saturate(x)` is at most 1 |
//! | Known bits (`bits.rs`) | `i * 4` is even |
//! | The conditions of the arms around the code (`conditions.rs`) | Inside `if (x > 1)`, `x < 0` is false |
//! | Loops that constants count (`loops.rs`) | `i` stays below 9 in `for (i = 0; i < 8; i++)` |
//!
//! Values are evaluated on demand and remembered, so the cost follows the questions and not the
//! function's size. That is also why this analysis is not in the cache.
//!
//! What is known holds for every input, with FXC's two exceptions: a float is taken not to be NaN
//! unless the instruction that reads it is precise, and `abs` of an integer is never negative.

mod bits;
mod conditions;
mod loops;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, InstFlags, InstId, Op, Program, Type, Value, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::bits::KnownBits;
use self::conditions::Conditions;
use self::loops::CountedLoop;
pub use self::loops::LoopResult;
use crate::analysis::{Assume, FunctionAnalyses, Interval, Nesting, Range};
use crate::target::Target;

/// How long a chain of operands is followed at once.
const DEEPEST: u32 = 64;

/// The longest array whose contents are looked at.
const MOST_ROWS: u32 = 1024;

/// How hard FXC looks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// At `/Od` it has no range for `abs`, `sin` and `cos`, and relates no two comparisons.
    Unoptimised,
    Optimised,
}

/// What is known of one value.
#[derive(Clone, Copy)]
pub struct Known {
    pub interval: Interval,
    /// Of an integer.
    bits: KnownBits,
    /// The interval says nothing of NaN. This is whether a float can be one.
    may_be_nan: bool,
}

impl Known {
    fn any(ty: Type) -> Self {
        Self {
            interval: Interval::any(ty),
            bits: KnownBits::NONE,
            may_be_nan: ty == Type::Float,
        }
    }

    fn exactly(ty: Type, bits: u32) -> Self {
        Self {
            interval: Interval::exactly(ty, bits),
            bits: KnownBits::exactly(bits),
            may_be_nan: ty == Type::Float && f32::from_bits(bits).is_nan(),
        }
    }

    /// An integer. Each of the two may say something of the other.
    fn integer(range: Range, bits: KnownBits) -> Self {
        let bits = bits.and(KnownBits::of_range(range));
        match bits.constant().or(Interval::Int(range).bits()) {
            Some(constant) => Self::exactly(Type::Int, constant),
            None => Self {
                interval: Interval::Int(range),
                bits,
                may_be_nan: false,
            },
        }
    }

    /// What holds of both.
    fn or(self, other: Self) -> Self {
        Self {
            interval: self.interval.or(other.interval),
            bits: self.bits.or(other.bits),
            may_be_nan: self.may_be_nan || other.may_be_nan,
        }
    }

    /// Whether an integer may have this value.
    pub fn admits(self, value: u32) -> bool {
        self.interval.integers().contains(value) && self.bits.admits(value)
    }

    fn is_unbounded_float(self) -> bool {
        self.interval == Interval::any(Type::Float)
    }
}

/// Answers questions about one function in the generic stage, which has no calls.
pub struct Knowledge<'a> {
    program: &'a Program,
    function: &'a Function,
    analyses: &'a FunctionAnalyses,
    effort: Effort,
    conditions: Conditions,
    /// What holds of each value wherever it is visible.
    values: RefCell<FxHashMap<Value, Known>>,
    /// By head: the loops that have been run. `None` for one that is not counted.
    loops: RefCell<FxHashMap<BlockId, Option<Rc<CountedLoop>>>>,
    stores: OnceCell<FxHashMap<VariableId, Vec<InstId>>>,
    depth: Cell<u32>,
    /// What may still be spent on running loops.
    steps_left: Cell<usize>,
}

impl<'a> Knowledge<'a> {
    /// This only notes the conditions of the arms. All else waits for a question.
    pub fn new(
        program: &'a Program,
        function: &'a Function,
        analyses: &'a FunctionAnalyses,
        effort: Effort,
    ) -> Self {
        Self {
            program,
            function,
            analyses,
            effort,
            conditions: Conditions::new(function),
            values: RefCell::default(),
            loops: RefCell::default(),
            stores: OnceCell::new(),
            depth: Cell::new(0),
            steps_left: Cell::new(loops::MOST_STEPS),
        }
    }

    /// What holds of `value` where `block` reads it.
    pub fn at(&self, value: Value, block: BlockId) -> Known {
        self.refine(value, self.of(value), self.conditions.around(block))
    }

    /// What holds of `value` where the instruction `user` reads it.
    pub fn at_user(&self, value: Value, user: InstId) -> Known {
        self.at(value, self.block_of(user))
    }

    /// The bits of `value`, if it can have no others.
    pub fn constant(&self, value: Value) -> Option<u32> {
        let known = self.of(value);
        let keeps_nan = known.may_be_nan && self.is_precise(value.inst());
        known.interval.bits().filter(|_| !keeps_nan)
    }

    /// What holds of `value` wherever it is visible.
    pub fn of(&self, value: Value) -> Known {
        let function = self.function;
        let ty = function.ty(value);
        if let Some(bits) = function.constant(value) {
            return Known::exactly(ty, bits);
        }
        let unknown = Known::any(ty);
        let is_free = ty == Type::Float && matches!(function.op(value), Op::Input(_));
        if is_free || !ty.is_word() || matches!(function.op(value), Op::Uniform { .. }) {
            return unknown;
        }
        if let Some(&known) = self.values.borrow().get(&value) {
            return known;
        }
        if self.depth.get() == DEEPEST {
            return unknown;
        }
        // Round a loop or through an array, a value may depend on itself. It is unknown there,
        // which is true and ends the search.
        if matches!(function.op(value), Op::Param | Op::Load { .. }) {
            self.values.borrow_mut().insert(value, unknown);
        }
        self.depth.set(self.depth.get() + 1);
        let known = self.evaluate(value).unwrap_or(unknown);
        self.depth.set(self.depth.get() - 1);
        self.values.borrow_mut().insert(value, known);
        known
    }

    fn evaluate(&self, value: Value) -> Option<Known> {
        let function = self.function;
        let id = value.inst();
        let args = function.args(id);
        let block = self.block_of(id);
        match function.op(value) {
            Op::Param => self.of_param(id, block),
            Op::Table { variable, row } | Op::Load { variable, row } => {
                self.of_array(value, variable, row, block)
            }
            Op::Alu(_) if function.ty(value) == Type::Bool => {
                let truth = self.truth_at(value, block)?;
                Some(Known::exactly(Type::Bool, if truth { u32::MAX } else { 0 }))
            }
            Op::Alu(Alu::Select) => Some(match self.truth_at(args[0], block) {
                Some(true) => self.at(args[1], block),
                Some(false) => self.at(args[2], block),
                None => self.at(args[1], block).or(self.at(args[2], block)),
            }),
            Op::Alu(_) | Op::Dot | Op::Derivative(_) => self.of_arithmetic(value, block),
            // Thread numbers, and `unorm` resources.
            Op::Input(_) | Op::Texture(_) | Op::LoadTexel => Some(self.by_intervals(value, &[])),
            _ => None,
        }
    }

    fn of_arithmetic(&self, value: Value, block: BlockId) -> Option<Known> {
        use Alu::*;
        let function = self.function;
        let op = function.op(value);
        let args = function.args(value.inst());
        let is_precise = self.is_precise(value.inst());
        let mut operands = SmallVec::<[Known; 8]>::new();
        for &arg in args {
            let mut known = self.at(arg, block);
            // These make a number of NaN, and that may lie outside what the interval gives.
            let absorbs_nan = matches!(op, Op::Alu(FMin | FMax | Saturate | FToI | FToU | Mov));
            if is_precise && known.may_be_nan && absorbs_nan {
                known = Known::any(Type::Float);
            }
            // Most floats are unbounded, so this is where most searches end.
            if op == Op::Alu(FAdd) && known.is_unbounded_float() {
                return None;
            }
            operands.push(known);
        }

        let Op::Alu(op) = op else {
            return Some(self.by_intervals(value, &operands));
        };
        if !self.has_range_for(op, args, operands[0]) {
            return None;
        }
        let mut known = self.by_intervals(value, &operands);
        let [first, last] = [operands[0], operands[operands.len() - 1]];
        if function.ty(value) == Type::Int {
            let bits = KnownBits::apply(op, first.bits, last.bits);
            let has_integer_operands = function.ty(args[0]) == Type::Int;
            // Where integers are floats, they have no bits to know.
            if has_integer_operands && Target::of(self.program.profile).integers {
                known = Known::integer(known.interval.integers(), bits);
            }
        } else if op == Frac && self.is_whole(args[0]) {
            known.interval = Interval::exactly(Type::Float, 0);
        } else {
            let is_number = |it: Known| !it.may_be_nan && it.interval.is_finite();
            known.may_be_nan = match op {
                Saturate | IToF | UToF => false,
                FMin | FMax => first.may_be_nan && last.may_be_nan,
                FNeg | FAbs | Floor | Ceil | Trunc | RoundEven => first.may_be_nan,
                FAdd | FMul => !(is_number(first) && is_number(last)),
                _ => true,
            };
        }
        Some(known)
    }

    /// Leaves out the intervals that can be had, but that FXC lacks.
    fn has_range_for(&self, op: Alu, args: &[Value], first: Known) -> bool {
        let is_negation = |value| self.function.op(value) == Op::Alu(Alu::INeg);
        let is_optimised = self.effort == Effort::Optimised;
        match op {
            Alu::FAbs | Alu::Sin | Alu::Cos => is_optimised,
            Alu::IMax if args.iter().copied().any(is_negation) => is_optimised,
            Alu::IShr => first.interval.integers() != Range::ANY,
            Alu::FToI | Alu::FToU => first.interval.is_finite(),
            _ => true,
        }
    }

    fn is_whole(&self, value: Value) -> bool {
        use Alu::*;
        let op = self.function.op(value);
        matches!(op, Op::Alu(Floor | Ceil | Trunc | RoundEven | IToF | UToF))
    }

    /// What interval arithmetic gives for `value`, whose instruction has these `operands`.
    fn by_intervals(&self, value: Value, operands: &[Known]) -> Known {
        let function = self.function;
        let args = function.args(value.inst());
        let mut interval_of = |arg: Value| {
            let position = args.iter().position(|&it| it == arg);
            match position.and_then(|position| operands.get(position)) {
                Some(known) => known.interval,
                None => Interval::any(function.ty(arg)),
            }
        };
        let interval = Interval::of_result(
            self.program,
            function,
            value,
            Assume::AsFxc,
            &mut interval_of,
        );
        match function.ty(value) {
            Type::Int => Known::integer(interval.integers(), KnownBits::NONE),
            ty => Known {
                interval,
                ..Known::any(ty)
            },
        }
    }

    /// One lane of a read of an array holds what the rows in reach start with, or what any store
    /// gives that lane. A read out of bounds is undefined, and so adds nothing.
    fn of_array(&self, read: Value, id: VariableId, first: u32, block: BlockId) -> Option<Known> {
        let function = self.function;
        let variable = &self.program.variables[id];
        let ty = function.ty(read);
        if variable.rows > MOST_ROWS || variable.ty != ty || ty == Type::Handle {
            return None;
        }
        let index = function.args(read.inst())[0];
        let index = index.is_some().then(|| self.at(index, block));
        let is_in_reach = |row: u32| match index {
            Some(index) => index.admits(row.wrapping_sub(first)),
            None => row == first,
        };

        let mut contents: Option<Known> = None;
        let mut add = |known: Known| contents = Some(contents.map_or(known, |it| it.or(known)));
        for (row, words) in (0..).zip(&variable.initial) {
            if is_in_reach(row) {
                add(Known::exactly(ty, words[read.lane()]));
            }
        }
        // What an array holds that only computed indices fill is unknown.
        let stores = self.stores_to(id);
        let is_indexed = |&store: &InstId| function.args(store)[0].is_some();
        if variable.initial.is_empty() && stores.iter().all(is_indexed) {
            return None;
        }
        for &store in stores {
            let stored = function.args(store)[1 + read.lane()];
            if stored.is_none() || function.op(stored) == Op::Undef {
                continue;
            }
            let known = self.of(stored);
            if function.ty(stored) != ty || known.is_unbounded_float() {
                return None;
            }
            add(known);
        }
        contents
    }

    fn stores_to(&self, variable: VariableId) -> &[InstId] {
        let stores = self.stores.get_or_init(|| {
            let mut stores = FxHashMap::<_, Vec<_>>::default();
            for id in self.function.placed() {
                if let Op::Store { variable, .. } = self.function[id].op {
                    stores.entry(variable).or_default().push(id);
                }
            }
            stores
        });
        stores.get(&variable).map_or(&[], Vec::as_slice)
    }

    /// The operand that a minimum or a maximum always gives.
    pub fn chosen_operand(&self, id: InstId) -> Option<Value> {
        use Alu::*;
        let (Op::Alu(op), &[left, right]) = (self.function[id].op, self.function.args(id)) else {
            return None;
        };
        let block = self.block_of(id);
        let [a, b] = [left, right].map(|operand| self.at(operand, block));
        if self.is_precise(id) && (a.may_be_nan || b.may_be_nan) {
            return None;
        }
        let order = conditions::Order::of(op)?;
        let [a, b] = [a, b].map(|known| order.bounds(known.interval));
        let [lesser, greater] = if a.high <= b.low {
            [left, right]
        } else if b.high <= a.low {
            [right, left]
        } else {
            return None;
        };
        let is_minimum = matches!(op, FMin | IMin | UMin);
        Some(if is_minimum { lesser } else { greater })
    }

    fn nesting(&self) -> &'a Nesting {
        self.analyses.nesting(self.function)
    }

    /// A leaf counts as standing in the entry block.
    fn block_of(&self, id: InstId) -> BlockId {
        if self.function.blocks.len() == 1 {
            return Function::ENTRY;
        }
        self.nesting().block_of(id).unwrap_or(Function::ENTRY)
    }

    fn is_precise(&self, id: InstId) -> bool {
        self.function[id].flags.contains(InstFlags::PRECISE)
    }
}

//! What FXC knows of a value when it decides which code is dead, and so which resources are bound.
//!
//! The aim is to know neither more nor less than FXC, since either would move registers. The rules
//! were found by compiling probes with it, and `docs/optimiser.md` lists them. These are its
//! parts:
//!
//! | Part | Example |
//! |---|---|
//! | An [`Interval`] | `saturate(x)` is at most 1 |
//! | Known bits (`bits.rs`) | `i * 4` is even |
//! | The conditions of the arms around the code (`conditions.rs`) | Inside `if (x > 1)`, `x < 0` is false |
//! | Loops that constants count (`loops.rs`) | `i` stays below 9 in `for (i = 0; i < 8; i++)` |
//! | What such a loop carries (`sums.rs`) | Eight terms of `saturate(x)` come to at most 8 |
//! | What an array holds (`arrays.rs`) | `a[i]` is at most 1, if nothing greater has been stored yet |
//! | The ranges of doubles (`doubles.rs`) | `(double)saturate(x) * 2` is at most 2 |
//!
//! Values are evaluated on demand and remembered, so the cost follows the questions and not the
//! function's size. That is also why this analysis is not in the cache.
//!
//! What is known holds for every input, with FXC's two exceptions: a float is taken not to be NaN
//! unless the instruction that reads it is precise, and `abs` of an integer is never negative.

mod arrays;
mod bits;
mod conditions;
mod doubles;
mod loops;
mod sums;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, InstFlags, InstId, Op, Program, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::arrays::Accesses;
use self::bits::KnownBits;
use self::conditions::Conditions;
use self::loops::CountedLoop;
pub use self::loops::LoopResult;
use crate::analysis::{Assume, FunctionAnalyses, Interval, Nesting, Range};
use crate::target::Target;

/// How long a chain of operands is followed at once.
const DEEPEST: u32 = 64;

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

    fn is_zero(self) -> bool {
        matches!(self.interval, Interval::Float(range) if range.low == 0.0 && range.high == 0.0)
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
    /// The keys of `values` in the order in which they came, so that the latest can be forgotten.
    remembered: RefCell<Vec<Value>>,
    accesses: OnceCell<Accesses>,
    depth: Cell<u32>,
    /// What may still be spent on running loops.
    steps_left: Cell<usize>,
    /// The same for following what they carry.
    sum_steps_left: Cell<usize>,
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
            remembered: RefCell::default(),
            accesses: OnceCell::new(),
            depth: Cell::new(0),
            steps_left: Cell::new(loops::MOST_STEPS),
            sum_steps_left: Cell::new(sums::MOST_STEPS),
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
        self.remember(value, known);
        known
    }

    fn remember(&self, value: Value, known: Known) {
        self.values.borrow_mut().insert(value, known);
        self.remembered.borrow_mut().push(value);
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
            Op::Alu(Alu::FToF) if function.ty(args[0]) == Type::Double => {
                let bounds = self
                    .double_bounds(args[0])
                    .filter(|_| !self.is_precise(id))?;
                let [low, high] = [bounds.low, bounds.high]
                    .map(|end| Known::exactly(Type::Float, (end as f32).to_bits()));
                Some(Known {
                    may_be_nan: true,
                    ..low.or(high)
                })
            }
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
        } else if op == FMul && operands.iter().any(|it| it.is_zero()) && !is_precise {
            // As in the relaxed rule, the product has no sign.
            known = Known::exactly(Type::Float, 0);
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

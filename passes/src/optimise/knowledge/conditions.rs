//! What the conditions around a piece of code say of it.
//!
//! A *fact* is a condition with the truth that it has there. It comes from an `if` around the code,
//! or from another side of the same `&&` or `||`. FXC uses facts in two ways:
//!
//! - **Refinement.** `i == 3` gives `i` its value, and the unsigned `u < 4` gives `u` a range. All
//!   that is computed from them follows.
//! - **Order.** `x > 1` decides other comparisons of `x` by size, and nothing else: not `x == 0`,
//!   and not `x + 1 < 0`. FXC does this after it has flattened, so an `if` must stay a branch.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Effect, Function, Hint, InstFlags, Op, Terminator, Type, Value};
use smallvec::SmallVec;

use super::{Effort, Knowledge, Known};
use crate::analysis::{Interval, Nesting, Range};
use crate::target::Target;

/// How many facts one condition gives, and how many of the innermost are asked.
const MOST_FACTS: usize = 12;

/// How deep into nested `&&`, `||` and `!` a question goes.
const DEEPEST_LOGIC: u32 = 6;

#[derive(Clone, Copy)]
pub(super) struct Fact {
    condition: Value,
    truth: bool,
    /// The head of the `if` that gives it. `None` within one expression.
    head: Option<BlockId>,
}

type Facts = SmallVec<[Fact; 4]>;

/// The facts of each block.
pub(super) struct Conditions {
    /// One list after another, each with its innermost fact first.
    facts: Vec<Fact>,
    /// By block; empty if there is only one.
    lists: Vec<std::ops::Range<usize>>,
}

impl Conditions {
    pub fn new(function: &Function) -> Self {
        let mut facts = Vec::new();
        let mut lists = Vec::new();
        if function.blocks.len() > 1 {
            lists = vec![0..0; function.blocks.len()];
        }
        for (head, block) in function.blocks.iter() {
            let Some(merge) = block.terminator.merge() else {
                continue;
            };
            // As in FXC, an arm that jumps away says nothing of the code after its `if`.
            let outer = lists[head.index()].clone();
            lists[merge.index()] = outer.clone();
            for (position, arm) in block.terminator.successors().into_iter().enumerate() {
                lists[arm.index()] = outer.clone();
                let is_empty =
                    function[arm].insts.is_empty() && function[arm].terminator.merge().is_none();
                if let Terminator::If { condition, .. } = block.terminator
                    && !is_empty
                {
                    let start = facts.len();
                    facts.extend(split(function, condition, position == 0, Some(head)));
                    facts.extend_from_within(outer.clone());
                    facts.truncate(start + MOST_FACTS);
                    lists[arm.index()] = start..facts.len();
                }
            }
        }
        Self { facts, lists }
    }

    pub fn around(&self, block: BlockId) -> &[Fact] {
        match self.lists.get(block.index()) {
            Some(list) => &self.facts[list.clone()],
            None => &[],
        }
    }
}

/// The facts that hold if `condition` has `truth`: both sides of a true `&&` or of a false `||`.
fn split(function: &Function, condition: Value, truth: bool, head: Option<BlockId>) -> Facts {
    let mut facts = Facts::new();
    let mut work = SmallVec::<[(Value, bool); 4]>::from_slice(&[(condition, truth)]);
    for _ in 0..2 * MOST_FACTS {
        let Some((condition, truth)) = work.pop() else {
            break;
        };
        match (
            function.op(condition),
            function.args(condition.inst()),
            truth,
        ) {
            (Op::Alu(Alu::Not), &[inverse], _) => work.push((inverse, !truth)),
            (Op::Alu(Alu::And), &[a, b], true) | (Op::Alu(Alu::Or), &[a, b], false) => {
                work.extend([(a, truth), (b, truth)]);
            }
            _ => facts.push(Fact {
                condition,
                truth,
                head,
            }),
        }
    }
    facts
}

/// How numbers are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Float,
    Signed,
    Unsigned,
}

/// The closed interval of a number under some [`Order`]. An `f64` holds every such number.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub low: f64,
    pub high: f64,
}

impl Order {
    pub fn of(op: Alu) -> Option<Self> {
        use Alu::*;
        match op {
            FLt | FGe | FEq | FNe | FMin | FMax => Some(Self::Float),
            ILt | IGe | IEq | INe | IMin | IMax => Some(Self::Signed),
            ULt | UGe | UMin | UMax => Some(Self::Unsigned),
            _ => None,
        }
    }

    pub fn bounds(self, interval: Interval) -> Bounds {
        let range = match (interval, self) {
            (Interval::Float(range), _) => {
                return Bounds {
                    low: range.low.into(),
                    high: range.high.into(),
                };
            }
            (Interval::Opaque(_), _) => {
                return Bounds {
                    low: f64::NEG_INFINITY,
                    high: f64::INFINITY,
                };
            }
            (Interval::Int(range), Self::Unsigned) => range.unsigned(),
            (Interval::Int(range), _) => range,
        };
        Bounds {
            low: range.low as f64,
            high: range.high as f64,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    Less,
    AtMost,
    Equal,
    Unequal,
}

/// The claim that `left` is in a relation to `right`.
#[derive(Clone, Copy)]
struct Comparison {
    left: Value,
    relation: Relation,
    right: Value,
    order: Order,
}

impl Comparison {
    /// What it means, but for NaN, that `condition` has `truth`.
    fn of(function: &Function, condition: Value, truth: bool) -> Option<Self> {
        use Alu::*;
        let inst = &function[condition.inst()];
        let (Op::Alu(op), &[left, right]) = (inst.op, function.args(condition.inst())) else {
            return None;
        };
        let ty = function.ty(left);
        if inst.flags.contains(InstFlags::DISTINCT) || !(ty.is_word() || ty == Type::Double) {
            return None;
        }
        let (left, relation, right) = match (op, truth) {
            (FLt | ILt | ULt, true) | (FGe | IGe | UGe, false) => (left, Relation::Less, right),
            (FLt | ILt | ULt, false) | (FGe | IGe | UGe, true) => (right, Relation::AtMost, left),
            (FEq | IEq, true) | (FNe | INe, false) => (left, Relation::Equal, right),
            (FEq | IEq, false) | (FNe | INe, true) => (left, Relation::Unequal, right),
            _ => return None,
        };
        Some(Self {
            left,
            relation,
            right,
            order: Order::of(op)?,
        })
    }

    fn is_by_size(self) -> bool {
        matches!(self.relation, Relation::Less | Relation::AtMost)
    }

    /// Its truth for all numbers in these bounds, if that is the same.
    fn truth_for(self, left: Bounds, right: Bounds) -> Option<bool> {
        let are_apart = left.high < right.low || left.low > right.high;
        let are_equal = left.low == right.high && left.high == right.low;
        let (holds, fails) = match self.relation {
            Relation::Less => (left.high < right.low, left.low >= right.high),
            Relation::AtMost => (left.high <= right.low, left.low > right.high),
            Relation::Equal => (are_equal, are_apart),
            Relation::Unequal => (are_apart, are_equal),
        };
        (holds || fails).then_some(holds)
    }

    /// Its truth, if `given` holds and compares the same two values by size.
    fn truth_given(self, given: Self) -> Option<bool> {
        let is_strict = |it: Self| it.relation == Relation::Less;
        if [self.left, self.right] == [given.left, given.right] {
            (is_strict(given) || !is_strict(self)).then_some(true)
        } else if [self.left, self.right] == [given.right, given.left] {
            (is_strict(given) || is_strict(self)).then_some(false)
        } else {
            None
        }
    }
}

impl Knowledge<'_> {
    /// The truth of `condition` where `block` reads it, if that is known.
    pub fn truth_at(&self, condition: Value, block: BlockId) -> Option<bool> {
        self.truth(condition, self.conditions.around(block), 0)
    }

    /// Whether any condition around `block` may say something of it.
    pub fn has_facts(&self, block: BlockId) -> bool {
        !self.conditions.around(block).is_empty()
    }

    /// The values to which the conditions around `block` give a constant, each with that constant.
    pub fn equalities(&self, block: BlockId) -> impl Iterator<Item = (Value, Value)> {
        let facts = self.conditions.around(block).iter();
        facts.filter_map(|&fact| {
            let given = self.refining(fact)?;
            (given.relation == Relation::Equal).then_some((given.left, given.right))
        })
    }

    fn truth(&self, condition: Value, facts: &[Fact], depth: u32) -> Option<bool> {
        let function = self.function;
        if let Some(fact) = facts.iter().find(|fact| fact.condition == condition) {
            return Some(fact.truth);
        }
        match (function.op(condition), function.args(condition.inst())) {
            (Op::Alu(Alu::Not | Alu::And | Alu::Or), _) if depth == DEEPEST_LOGIC => None,
            (Op::Alu(Alu::Not), &[inverse]) => Some(!self.truth(inverse, facts, depth + 1)?),
            (Op::Alu(Alu::And), _) => self.truth_of_all(condition, true, facts, depth + 1),
            (Op::Alu(Alu::Or), _) => self.truth_of_all(condition, false, facts, depth + 1),
            (Op::Alu(_), _) => self.truth_of_comparison(condition, facts),
            _ => self.of(condition).interval.truth(),
        }
    }

    /// For a `condition` that has `truth` only if all of its sides have some truth. One side fails
    /// if the others, taken as facts, show that it does: they cannot all hold at once.
    fn truth_of_all(
        &self,
        condition: Value,
        truth: bool,
        facts: &[Fact],
        depth: u32,
    ) -> Option<bool> {
        let sides = split(self.function, condition, truth, None);
        for (position, side) in sides.iter().enumerate() {
            let mut given = Facts::new();
            if self.effort == Effort::Optimised && depth <= 2 {
                given.extend_from_slice(&sides[..position]);
                given.extend_from_slice(&sides[position + 1..]);
            }
            given.extend_from_slice(facts);
            if self.truth(side.condition, &given, depth + 1) == Some(!side.truth) {
                return Some(!truth);
            }
        }
        // If every side holds, each is replaced where it stands, and the whole then folds.
        None
    }

    fn truth_of_comparison(&self, condition: Value, facts: &[Fact]) -> Option<bool> {
        let asked = Comparison::of(self.function, condition, true)?;
        if self.function.ty(asked.left) == Type::Double {
            let [left, right] = [asked.left, asked.right].map(|it| self.double_bounds(it));
            let truth = asked.truth_for(left?, right?);
            return truth.filter(|_| !self.is_precise(condition.inst()));
        }
        let [left, right] = [asked.left, asked.right].map(|it| self.refine(it, self.of(it), facts));
        let truth = self
            .truth_by_values(asked, left, right)
            .or_else(|| self.truth_by_order(asked, [left, right], facts))?;
        // With a NaN, every comparison but `!=` is false.
        let is_true_for_nan = asked.relation == Relation::Unequal;
        let minds_nan = self.is_precise(condition.inst()) && (left.may_be_nan || right.may_be_nan);
        (!minds_nan || truth == is_true_for_nan).then_some(truth)
    }

    fn truth_by_values(&self, asked: Comparison, left: Known, right: Known) -> Option<bool> {
        if asked.order != Order::Float && !asked.is_by_size() && left.bits.contradicts(right.bits) {
            return Some(asked.relation == Relation::Unequal);
        }
        let [left, right] = [left, right].map(|known| asked.order.bounds(known.interval));
        asked.truth_for(left, right)
    }

    fn truth_by_order(&self, asked: Comparison, known: [Known; 2], facts: &[Fact]) -> Option<bool> {
        if !asked.is_by_size() || self.effort == Effort::Unoptimised {
            return None;
        }
        let given: SmallVec<[Comparison; 4]> = facts
            .iter()
            .filter_map(|&fact| self.ordering(fact, asked))
            .collect();
        if given.is_empty() {
            return None;
        }
        if let Some(truth) = given.iter().find_map(|&given| asked.truth_given(given)) {
            return Some(truth);
        }
        let [left, right] = known.map(|known| asked.order.bounds(known.interval));
        let left = self.narrow_scaled(asked.left, left, &given);
        let right = self.narrow_scaled(asked.right, right, &given);
        asked.truth_for(left, right)
    }

    /// [`Self::narrow`], also through a constant factor, which FXC moves to the other side.
    fn narrow_scaled(&self, value: Value, bounds: Bounds, given: &[Comparison]) -> Bounds {
        let mut bounds = self.narrow(value, bounds, given, 1);
        if let Some(&[factor, scale]) = self.function.alu_args(value, Alu::FMul)
            && let Some(scale) = self.function.constant(scale).map(f32::from_bits)
            && scale.is_normal()
        {
            let inner = Order::Float.bounds(self.of(factor).interval);
            let inner = self.narrow(factor, inner, given, 1);
            let [a, b] = [inner.low, inner.high].map(|end| f64::from(end as f32 * scale));
            bounds.low = bounds.low.max(a.min(b));
            bounds.high = bounds.high.min(a.max(b));
        }
        bounds
    }

    /// The bounds of `value`, given that comparisons by size hold. Those of the other side of a
    /// comparison are narrowed too, `further` times. FXC makes nothing of a comparison being strict.
    fn narrow(
        &self,
        value: Value,
        mut bounds: Bounds,
        given: &[Comparison],
        further: u32,
    ) -> Bounds {
        for comparison in given {
            let bounds_of = |other: Value| {
                let bounds = comparison.order.bounds(self.of(other).interval);
                match further.checked_sub(1) {
                    Some(further) => self.narrow(other, bounds, given, further),
                    None => bounds,
                }
            };
            if comparison.left == value {
                bounds.high = bounds.high.min(bounds_of(comparison.right).high);
            } else if comparison.right == value {
                bounds.low = bounds.low.max(bounds_of(comparison.left).low);
            }
        }
        bounds
    }

    /// `known`, which holds of `value` everywhere, with what `facts` add to it.
    pub(super) fn refine(&self, value: Value, mut known: Known, facts: &[Fact]) -> Known {
        for &fact in facts {
            // This test spares most facts a closer look.
            if !self.function.args(fact.condition.inst()).contains(&value) {
                continue;
            }
            let Some(given) = self.refining(fact).filter(|given| given.left == value) else {
                continue;
            };
            let limit = self.of(given.right);
            if given.relation == Relation::Equal {
                return limit;
            }
            let range = known.interval.integers().unsigned();
            let strictness = i64::from(given.relation == Relation::Less);
            let high = limit.interval.integers().unsigned().high - strictness;
            known = Known::integer(Range::new(range.low, range.high.min(high)), known.bits);
        }
        known
    }

    /// A fact that refines its left side: an equality with a constant, or an unsigned upper limit.
    fn refining(&self, fact: Fact) -> Option<Comparison> {
        let given = self.meaning(fact)?;
        let is_equality =
            given.relation == Relation::Equal && self.function.constant(given.right).is_some();
        let refines = match given.order {
            _ if !Target::of(self.program.profile).integers => false,
            Order::Unsigned => self.of(given.right).interval.integers().is_natural(),
            Order::Signed => is_equality && self.function.ty(given.left) == Type::Int,
            Order::Float => is_equality && fact.head.is_some_and(|head| self.stays_a_branch(head)),
        };
        refines.then_some(given)
    }

    /// A fact that may decide `asked` by order.
    fn ordering(&self, fact: Fact, asked: Comparison) -> Option<Comparison> {
        let given = self.meaning(fact)?;
        let is_used = given.is_by_size()
            && given.order == asked.order
            && match fact.head {
                None => true,
                // Where integers are floats, an `if` orders just those, whether it stays or not.
                Some(_) if !Target::of(self.program.profile).integers => {
                    given.order != Order::Float
                }
                Some(head) => self.stays_a_branch(head),
            };
        is_used.then_some(given)
    }

    /// A precise comparison of floats says nothing, since it may have met a NaN.
    fn meaning(&self, fact: Fact) -> Option<Comparison> {
        let given = Comparison::of(self.function, fact.condition, fact.truth)?;
        let may_mislead = given.order == Order::Float && self.is_precise(fact.condition.inst());
        (!may_mislead && self.function.ty(given.left).is_word()).then_some(given)
    }

    /// Whether FXC keeps the `if` that `head` opens. Without an attribute it flattens arithmetic.
    fn stays_a_branch(&self, head: BlockId) -> bool {
        let function = self.function;
        let is_heavy = |block: BlockId| {
            let mut ops = function[block].insts.iter().map(|&id| function[id].op);
            matches!(function[block].terminator, Terminator::Loop { .. })
                || ops.any(|op| match op {
                    Op::Texture(_) | Op::LoadBuffer { .. } | Op::LoadTexel => true,
                    Op::Discard | Op::Store { .. } => false,
                    _ => op.effect() == Effect::Writes,
                })
        };
        match function[head].terminator.hint().unwrap_or_default() {
            Hint::Keep => true,
            Hint::Flatten => false,
            _ => Nesting::blocks_inside(function, head)
                .take(MOST_BLOCKS_SEARCHED)
                .any(is_heavy),
        }
    }
}

/// How far into an `if` [`Knowledge::stays_a_branch`] looks.
const MOST_BLOCKS_SEARCHED: usize = 256;

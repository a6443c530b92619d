//! Matches the algebraic rules against an instruction, and builds their results.
//!
//! A rule is written once for all widths. That works because no rule sees an instruction that
//! changes width. So all numbers in a rule have one width, but for the two sides of a comparison,
//! which may have another.

use hlslc_common::arithmetic::{Alu, OperandType, Width, WidthRule, Widths};
use smallvec::SmallVec;

use super::rules::rules_for;
use crate::{Builder, InstFlags, Kind, Op, Type, Value};

/// A name in a rule: `a`, `b` and `c` stand for any value, `k` and `l` for constants.
#[derive(Clone, Copy)]
pub(super) enum Name {
    A,
    B,
    C,
    K,
    L,
}

pub(super) const NAMES: usize = 5;

/// The value of each [`Name`].
type Bindings = [Value; NAMES];

/// One side of a rule.
pub(super) enum Pattern {
    Any(Name),
    Constant(Name),
    /// A constant of any type with these bits, cut to its width.
    Bits(u64),
    /// A float constant. It matches both zeroes.
    Float(f64),
    Undefined,
    Apply(Alu, &'static [Pattern]),
}

/// A Bloom filter of the operations that patterns tell apart: a set in which some share a bit.
pub(super) type OpFilter = u64;

const CONSTANT: OpFilter = 1;
const UNDEFINED: OpFilter = 2;

const fn filter_of(op: Op) -> OpFilter {
    match op {
        Op::Const(_) => CONSTANT,
        Op::Undef => UNDEFINED,
        Op::Alu(op) => 4 << (op as u32 % (OpFilter::BITS - 2)),
        _ => 0,
    }
}

/// The operations that must be among some operands for them to match `patterns`.
pub(super) const fn ops_needed(patterns: &[Pattern]) -> OpFilter {
    let [first, rest @ ..] = patterns else {
        return 0;
    };
    let needed = match *first {
        Pattern::Any(_) => 0,
        Pattern::Constant(_) | Pattern::Bits(_) | Pattern::Float(_) => CONSTANT,
        Pattern::Undefined => UNDEFINED,
        Pattern::Apply(op, _) => filter_of(Op::Alu(op)),
    };
    needed | ops_needed(rest)
}

/// What a rule's guard is shown.
#[derive(Clone, Copy)]
pub(super) struct Matched {
    /// The type of the instruction's result.
    pub ty: Type,
    /// The width of its operands, and so of the constants.
    pub width: Width,
    pub k: u64,
    pub l: u64,
}

/// What a rule does to the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fidelity {
    /// It has the same value for every input, so `precise` allows the rule.
    Exact,
    /// It has the same value for finite inputs, but for the sign of a zero.
    Finite,
    /// It may be rounded differently, or be another for infinities and NaN.
    Relaxed,
}

pub(super) struct Rule {
    pub operands: &'static [Pattern],
    /// Most rules are passed over by this alone.
    pub needs: OpFilter,
    pub result: Pattern,
    pub fidelity: Fidelity,
    pub guard: Option<fn(Matched) -> bool>,
}

#[inline]
fn changes_width(op: Alu, widths: impl FnOnce() -> Widths) -> bool {
    op.info().widths != WidthRule::Uniform && !WidthRule::Uniform.allows(widths())
}

impl Builder {
    /// The result of the first rule that matches.
    pub(super) fn apply_rules(
        &mut self,
        op: Alu,
        ty: Type,
        widths: Widths,
        args: &[Value],
    ) -> Option<Value> {
        if changes_width(op, || widths) {
            return None;
        }
        let is_relaxed = self.is_relaxed();
        let is_allowed = |fidelity| match fidelity {
            Fidelity::Exact => true,
            Fidelity::Finite => is_relaxed,
            // A 16-bit float has no digits or range to spare, and a double is chosen for its digits.
            Fidelity::Relaxed => is_relaxed && widths.operands == Width::W32,
        };
        let present = args
            .iter()
            .fold(0, |ops, &arg| ops | filter_of(self.function.op(arg)));
        for rule in rules_for(op) {
            if rule.needs & !present != 0 || !is_allowed(rule.fidelity) {
                continue;
            }
            let mut bindings = [Value::NONE; NAMES];
            if !self.match_operands(op, rule.operands, args, &mut bindings) {
                continue;
            }
            let bits = |name| self.function.constant_bits(bindings[name as usize]);
            let matched = || Matched {
                ty,
                width: widths.operands,
                k: bits(Name::K).unwrap_or(0),
                l: bits(Name::L).unwrap_or(0),
            };
            if rule.guard.is_none_or(|guard| guard(matched())) {
                return Some(self.build(&rule.result, ty, &bindings));
            }
        }
        None
    }

    /// Matches the operands in order and, if `op` commutes, with the first two swapped.
    #[inline]
    fn match_operands(
        &self,
        op: Alu,
        patterns: &[Pattern],
        args: &[Value],
        bindings: &mut Bindings,
    ) -> bool {
        let before = *bindings;
        let mut in_order = patterns.iter().zip(args);
        if in_order.all(|(pattern, &arg)| self.matches(pattern, arg, bindings)) {
            return true;
        }
        *bindings = before;
        // Constants stand on the right, in rules and instructions alike.
        if !op.info().commutes || ops_needed(&patterns[1..2]) == CONSTANT {
            return false;
        }
        let mut swapped = patterns.iter().zip([1, 0, 2]);
        swapped.all(|(pattern, position)| self.matches(pattern, args[position], bindings))
    }

    #[inline]
    fn matches(&self, pattern: &Pattern, value: Value, bindings: &mut Bindings) -> bool {
        let inst = &self.function[value.inst()];
        match (pattern, inst.op) {
            (&Pattern::Any(name), _) | (&Pattern::Constant(name), Op::Const(_)) => {
                let earlier = std::mem::replace(&mut bindings[name as usize], value);
                earlier.is_none() || earlier == value
            }
            (&Pattern::Bits(wanted), Op::Const(bits)) => {
                bits.get() == wanted & inst.ty.width().mask()
            }
            (&Pattern::Float(wanted), Op::Const(bits)) => {
                inst.ty.kind() == Kind::Float && inst.ty.width().to_float(bits.get()) == wanted
            }
            (Pattern::Undefined, Op::Undef) => true,
            (&Pattern::Apply(wanted, operands), Op::Alu(op)) if op == wanted => {
                self.match_nested(op, operands, value, bindings)
            }
            _ => false,
        }
    }

    /// Kept out of line, which ends the recursion of the two functions that are inlined.
    #[inline(never)]
    fn match_nested(
        &self,
        op: Alu,
        operands: &[Pattern],
        value: Value,
        bindings: &mut Bindings,
    ) -> bool {
        let id = value.inst();
        // The result gets the current flags, so it would take the mark from a precise operand.
        let would_lose_precise = self.function[id].flags.contains(InstFlags::PRECISE)
            && !self.flags.contains(InstFlags::PRECISE);
        !would_lose_precise
            && !changes_width(op, || self.function.widths(id))
            && self.match_operands(op, operands, self.function.args(id), bindings)
    }

    /// Builds a result of the type `ty`. A binding of another type lends its bits.
    fn build(&mut self, pattern: &Pattern, ty: Type, bindings: &Bindings) -> Value {
        let width = ty.width();
        let value = match *pattern {
            Pattern::Any(name) | Pattern::Constant(name) => bindings[name as usize],
            Pattern::Bits(bits) => self.constant_bits(ty, bits & width.mask()),
            Pattern::Float(value) => self.constant_bits(ty, width.float_bits(value)),
            Pattern::Undefined => self.undef(ty),
            Pattern::Apply(op, operands) => {
                let info = op.info();
                // A boolean says nothing of the width of what is compared, so in a result the first
                // operand of a comparison is always a name.
                let operand_width = match (info.result, &operands[0]) {
                    (OperandType::Bool, &(Pattern::Any(name) | Pattern::Constant(name))) => {
                        self.function.ty(bindings[name as usize]).width()
                    }
                    _ => width,
                };
                let mut args = SmallVec::<[Value; 4]>::new();
                for (operand, &wanted) in operands.iter().zip(info.operands) {
                    let operand_ty = Type::of_width(wanted, operand_width).unwrap_or(ty);
                    args.push(self.build(operand, operand_ty, bindings));
                }
                let result_ty = Type::of_width(info.result, width).unwrap_or(ty);
                self.fold_alu(op, result_ty, &args)
            }
        };
        self.bitcast(value, ty)
    }
}

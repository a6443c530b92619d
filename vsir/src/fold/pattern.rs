//! Matches the algebraic rules against an instruction, and builds their results.

use hlslc_common::arithmetic::Alu;
use smallvec::SmallVec;

use super::rules::rules_for;
use crate::{Builder, InstFlags, Op, Type, Value};

/// One side of a rule.
pub(super) enum Pattern {
    /// Any value; the number names it.
    Any(usize),
    /// Any constant.
    Constant(usize),
    /// A constant with these bits, of whichever type.
    Bits(u32),
    /// A float constant. It matches both zeroes.
    Float(f32),
    Undefined,
    Apply(Alu, &'static [Pattern]),
}

/// What a rule asks of the instruction's type and of the bits of the constants `k` and `l`.
pub(super) type Guard = fn(Type, u32, u32) -> bool;

pub(super) struct Rule {
    pub operands: &'static [Pattern],
    pub result: Pattern,
    /// The result has the same bits for every input, so `precise` allows the rule.
    pub exact: bool,
    pub guard: Option<Guard>,
}

/// The values of `a`, `b`, `c`, `k` and `l`.
type Bindings = [Value; 5];

impl Builder {
    /// The result of the first rule that matches.
    pub(super) fn apply_rules(&mut self, op: Alu, ty: Type, args: &[Value]) -> Option<Value> {
        let relaxed = self.is_relaxed();
        let (rule, bindings) = rules_for(op).iter().filter(|rule| rule.exact || relaxed).find_map(|rule| {
            let mut bindings = [Value::NONE; 5];
            let bits = |value| self.function.constant(value).unwrap_or(0);
            let holds = self.match_operands(op, rule.operands, args, &mut bindings)
                && rule.guard.is_none_or(|guard| guard(ty, bits(bindings[3]), bits(bindings[4])));
            holds.then_some((rule, bindings))
        })?;
        Some(self.build(&rule.result, ty, &bindings))
    }

    #[inline]
    fn match_operands(&self, op: Alu, patterns: &[Pattern], args: &[Value], bindings: &mut Bindings) -> bool {
        let before = *bindings;
        if patterns.iter().zip(args).all(|(pattern, &arg)| self.matches(pattern, arg, bindings)) {
            return true;
        }
        *bindings = before;
        // Constants stand on the right, in rules and instructions alike.
        op.info().commutes
            && !matches!(patterns[1], Pattern::Constant(_) | Pattern::Bits(_) | Pattern::Float(_))
            && patterns.iter().zip([1, 0, 2]).all(|(pattern, position)| self.matches(pattern, args[position], bindings))
    }

    #[inline]
    fn matches(&self, pattern: &Pattern, value: Value, bindings: &mut Bindings) -> bool {
        let inst = &self.function[value.inst()];
        match (pattern, inst.op) {
            (&Pattern::Any(name), _) | (&Pattern::Constant(name), Op::Const(_)) => {
                let earlier = std::mem::replace(&mut bindings[name], value);
                earlier.is_none() || earlier == value
            }
            (&Pattern::Bits(wanted), Op::Const(bits)) => bits == wanted,
            (&Pattern::Float(wanted), Op::Const(bits)) => inst.ty == Type::Float && f32::from_bits(bits) == wanted,
            (Pattern::Undefined, Op::Undef) => true,
            (&Pattern::Apply(wanted, operands), Op::Alu(op)) if op == wanted => {
                (self.flags.contains(InstFlags::PRECISE) || !inst.flags.contains(InstFlags::PRECISE))
                    && self.match_nested(op, operands, value, bindings)
            }
            _ => false,
        }
    }

    #[inline(never)]
    fn match_nested(&self, op: Alu, operands: &[Pattern], value: Value, bindings: &mut Bindings) -> bool {
        self.match_operands(op, operands, self.function.args(value.inst()), bindings)
    }

    /// Builds a result. A binding of another type than `ty` lends its bits.
    fn build(&mut self, pattern: &Pattern, ty: Type, bindings: &Bindings) -> Value {
        let value = match *pattern {
            Pattern::Any(name) | Pattern::Constant(name) => bindings[name],
            Pattern::Bits(bits) => self.constant(ty, bits),
            Pattern::Float(value) => self.float(value),
            Pattern::Undefined => self.undef(ty),
            Pattern::Apply(op, operands) => {
                let typed = operands.iter().zip(op.info().operands);
                let args: SmallVec<[Value; 4]> = typed
                    .map(|(operand, &class)| self.build(operand, Type::of(class).unwrap_or(ty), bindings))
                    .collect();
                self.alu(op, &args)
            }
        };
        self.bitcast(value, ty)
    }
}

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

/// A set of the kinds of instruction that patterns tell apart. Kinds may share a bit.
pub(super) type Kinds = u64;

const fn kind_of(op: Op) -> Kinds {
    match op {
        Op::Const(_) => 1,
        Op::Undef => 2,
        Op::Alu(op) => 4 << (op as u32 % (Kinds::BITS - 2)),
        _ => 0,
    }
}

/// The kinds that must be among some operands for them to match `patterns`.
pub(super) const fn kinds_needed(patterns: &[Pattern]) -> Kinds {
    let [first, rest @ ..] = patterns else {
        return 0;
    };
    kinds_needed(rest)
        | match *first {
            Pattern::Any(_) => 0,
            Pattern::Constant(_) | Pattern::Bits(_) | Pattern::Float(_) => kind_of(Op::Const(0)),
            Pattern::Undefined => kind_of(Op::Undef),
            Pattern::Apply(op, _) => kind_of(Op::Alu(op)),
        }
}

/// What a rule asks of the instruction's type and of the bits of the constants `k` and `l`.
pub(super) type Guard = fn(Type, u32, u32) -> bool;

pub(super) struct Rule {
    pub operands: &'static [Pattern],
    /// Most rules are passed over by this alone.
    pub needs: Kinds,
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
        let present = args
            .iter()
            .fold(0, |kinds, &arg| kinds | kind_of(self.function.op(arg)));
        let mut candidates = rules_for(op)
            .iter()
            .filter(|rule| rule.needs & !present == 0 && (rule.exact || relaxed));
        let (rule, bindings) = candidates.find_map(|rule| {
            let mut bindings = [Value::NONE; 5];
            let bits = |value| self.function.constant(value).unwrap_or(0);
            let holds = self.match_operands(op, rule.operands, args, &mut bindings)
                && rule
                    .guard
                    .is_none_or(|guard| guard(ty, bits(bindings[3]), bits(bindings[4])));
            holds.then_some((rule, bindings))
        })?;
        Some(self.build(&rule.result, ty, &bindings))
    }

    #[inline]
    fn match_operands(
        &self,
        op: Alu,
        patterns: &[Pattern],
        args: &[Value],
        bindings: &mut Bindings,
    ) -> bool {
        let before = *bindings;
        if patterns
            .iter()
            .zip(args)
            .all(|(pattern, &arg)| self.matches(pattern, arg, bindings))
        {
            return true;
        }
        *bindings = before;
        // Constants stand on the right, in rules and instructions alike.
        op.info().commutes
            && !matches!(
                patterns[1],
                Pattern::Constant(_) | Pattern::Bits(_) | Pattern::Float(_)
            )
            && patterns
                .iter()
                .zip([1, 0, 2])
                .all(|(pattern, position)| self.matches(pattern, args[position], bindings))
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
            (&Pattern::Float(wanted), Op::Const(bits)) => {
                inst.ty == Type::Float && f32::from_bits(bits) == wanted
            }
            (Pattern::Undefined, Op::Undef) => true,
            (&Pattern::Apply(wanted, operands), Op::Alu(op)) if op == wanted => {
                (self.flags.contains(InstFlags::PRECISE)
                    || !inst.flags.contains(InstFlags::PRECISE))
                    && self.match_nested(op, operands, value, bindings)
            }
            _ => false,
        }
    }

    #[inline(never)]
    fn match_nested(
        &self,
        op: Alu,
        operands: &[Pattern],
        value: Value,
        bindings: &mut Bindings,
    ) -> bool {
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
                    .map(|(operand, &class)| {
                        self.build(operand, Type::of(class).unwrap_or(ty), bindings)
                    })
                    .collect();
                self.alu(op, &args)
            }
        };
        self.bitcast(value, ty)
    }
}

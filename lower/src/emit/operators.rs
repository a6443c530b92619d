//! Unary and binary operators, component by component.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_hir::{BinaryOp, Scalar, UnaryOp};
use hlslc_vsir::{Builder, Op, Type, Value, formula};

use super::Emitter;
use crate::types::by_kind;
use crate::{Lanes, Result};

const MINUS_ONE: u32 = -1i32 as u32;

impl Emitter<'_> {
    /// Applies an operator to a value whose components have the type `scalar`.
    pub fn unary(&mut self, op: UnaryOp, scalar: Scalar, lanes: &[Value]) -> Lanes {
        let alu = match op {
            UnaryOp::Negate if self.is_int_in_float(scalar) => {
                return lanes.iter().map(|&x| self.negate_as_float(x)).collect();
            }
            UnaryOp::Not if self.relaxed && !self.cx.rules.computes_as_dxc() => {
                return lanes.iter().map(|&x| self.relaxed_not(x)).collect();
            }
            UnaryOp::Negate if scalar == Scalar::Bool => Alu::Mov,
            UnaryOp::Negate => by_kind(scalar, Alu::FNeg, Alu::INeg, Alu::INeg),
            UnaryOp::Not | UnaryOp::Complement => Alu::Not,
        };
        self.with_precision(scalar, |code| {
            lanes.iter().map(|&x| code.alu(alu, &[x])).collect()
        })
    }

    /// FXC takes `!(a < b)` for `a >= b`, although they differ for NaN. It does not for doubles.
    fn relaxed_not(&mut self, condition: Value) -> Value {
        let function = self.function();
        let inverse = match function.op(condition) {
            Op::Alu(Alu::FLt) => Some(Alu::FGe),
            Op::Alu(Alu::FGe) => Some(Alu::FLt),
            _ => None,
        };
        match (inverse, function.args(condition.inst())) {
            (Some(inverse), &[a, b]) if function.ty(a) != Type::Double => {
                self.alu(inverse, &[a, b])
            }
            _ => self.alu(Alu::Not, &[condition]),
        }
    }

    /// Whether `scalar` is a signed integer that the target holds in a float.
    fn is_int_in_float(&self, scalar: Scalar) -> bool {
        self.cx.rules.numbers_are_floats() && scalar.is_integer() && !scalar.is_unsigned()
    }

    /// FXC folds the negation of such an integer as that of the float, so it rounds and saturates.
    fn negate_as_float(&mut self, value: Value) -> Value {
        match self.function().constant(value) {
            Some(bits) => {
                let negated = -(bits.cast_signed() as f32);
                self.int((negated as i32).cast_unsigned())
            }
            None => self.alu(Alu::INeg, &[value]),
        }
    }

    /// Applies an operator to two values whose components have the type `scalar`.
    pub fn binary(
        &mut self,
        op: BinaryOp,
        scalar: Scalar,
        left: &[Value],
        right: &[Value],
    ) -> Result<Lanes> {
        self.check_operands(op, scalar)?;
        if scalar == Scalar::Double && op == BinaryOp::Subtract {
            // The negations stay together, so that they can become one modifier.
            let negated = self.unary(UnaryOp::Negate, scalar, right);
            return self.binary(BinaryOp::Add, scalar, left, &negated);
        }
        let may_compare_flag = matches!(op, BinaryOp::Equal | BinaryOp::NotEqual)
            && self.cx.rules.numbers_are_floats();
        let may_negate = op == BinaryOp::Divide && self.is_int_in_float(scalar);
        let has_remainder =
            op == BinaryOp::Remainder && scalar.is_float() && self.cx.rules.computes_as_dxc();
        Ok(self.with_precision(scalar, |code| {
            let mut results = Lanes::new();
            for (&x, &y) in left.iter().zip(right) {
                results.push(if may_compare_flag {
                    let spelt_x = code.spell_compared_flag(x, y);
                    let spelt_y = code.spell_compared_flag(y, x);
                    binary_lane(code, op, scalar, spelt_x, spelt_y)
                } else if may_negate && code.function().constant(y) == Some(MINUS_ONE) {
                    code.negate_as_float(x)
                } else if has_remainder {
                    code.alu(Alu::FRem, &[x, y])
                } else {
                    binary_lane(code, op, scalar, x, y)
                });
            }
            results
        }))
    }

    fn check_operands(&self, op: BinaryOp, scalar: Scalar) -> Result {
        use BinaryOp::{Add, Divide, Multiply, Remainder, Subtract};
        match (scalar, op) {
            (Scalar::Double, Add | Subtract | Multiply | Divide) => Ok(()),
            (Scalar::Double, _) if !op.is_comparison() => self.refuse_doubles(op.symbol()),
            (Scalar::Min16Int | Scalar::Min12Int, Divide | Remainder)
                if !self.cx.rules.numbers_are_floats() =>
            {
                self.fail(
                    Diag::MinimumPrecisionDivision,
                    "signed minimum-precision integers cannot be divided: cast them to int",
                )
            }
            _ => Ok(()),
        }
    }

    /// Fails because the operator or function called `name` was given doubles.
    pub fn refuse_doubles<T>(&self, name: &str) -> Result<T> {
        let message = format!("'{name}' does not take doubles: cast them to float");
        self.fail(Diag::DoublesNotAllowed, message)
    }

    /// If `value` is a `bool` uniform and `other` a literal, spells the test of the uniform so that
    /// no pass takes it for one that a `b` register can do. See
    /// [`Rules::compares_flag_as_float`](crate::rules::Rules::compares_flag_as_float).
    fn spell_compared_flag(&mut self, value: Value, other: Value) -> Value {
        let function = self.function();
        let literal = function.constant(other);
        if !literal.is_some_and(|bits| self.cx.rules.compares_flag_as_float(bits)) {
            return value;
        }
        match (function.op(value), function.args(value.inst())) {
            (Op::Alu(Alu::FNe), &[flag, zero])
                if matches!(function.op(flag), Op::Uniform { .. })
                    && function.constant(zero) == Some(0) =>
            {
                formula!(self, (Not (FGe zero (FAbs flag))))
            }
            // The flag has been converted to a number.
            (Op::Alu(Alu::Select), &[test, one, zero])
                if function.op(test) == Op::Alu(Alu::FNe) =>
            {
                let test = self.spell_compared_flag(test, other);
                self.alu(Alu::Select, &[test, one, zero])
            }
            _ => value,
        }
    }
}

fn binary_lane(b: &mut Builder, op: BinaryOp, scalar: Scalar, x: Value, y: Value) -> Value {
    use BinaryOp::*;
    if scalar == Scalar::Bool && op.is_comparison() {
        return compare_booleans(b, op, x, y);
    }
    let alu = match op {
        Subtract => return b.subtract(x, y),
        Remainder if scalar.is_float() => return float_remainder(b, x, y),
        Add => by_kind(scalar, Alu::FAdd, Alu::IAdd, Alu::IAdd),
        Multiply => by_kind(scalar, Alu::FMul, Alu::IMul, Alu::IMul),
        Divide => by_kind(scalar, Alu::FDiv, Alu::IDiv, Alu::UDiv),
        Remainder if scalar.is_unsigned() => Alu::URem,
        Remainder => Alu::IRem,
        ShiftLeft => Alu::Shl,
        ShiftRight if scalar.is_unsigned() => Alu::UShr,
        ShiftRight => Alu::IShr,
        BitAnd | And => Alu::And,
        BitOr | Or => Alu::Or,
        BitXor => Alu::Xor,
        Less | Greater => by_kind(scalar, Alu::FLt, Alu::ILt, Alu::ULt),
        LessEqual | GreaterEqual => by_kind(scalar, Alu::FGe, Alu::IGe, Alu::UGe),
        Equal => by_kind(scalar, Alu::FEq, Alu::IEq, Alu::IEq),
        NotEqual => by_kind(scalar, Alu::FNe, Alu::INe, Alu::INe),
    };
    // VSIR has only `<` and `>=`.
    match op {
        Greater | LessEqual => b.alu(alu, &[y, x]),
        _ => b.alu(alu, &[x, y]),
    }
}

/// False is less than true.
fn compare_booleans(b: &mut Builder, op: BinaryOp, x: Value, y: Value) -> Value {
    match op {
        BinaryOp::NotEqual => formula!(b, (Xor x y)),
        BinaryOp::Equal => formula!(b, (Xor (Not x) y)),
        BinaryOp::Less => formula!(b, (And (Not x) y)),
        BinaryOp::Greater => formula!(b, (And (Not y) x)),
        BinaryOp::GreaterEqual => formula!(b, (Or (Not y) x)),
        _ => formula!(b, (Or (Not x) y)),
    }
}

/// `x % y`, which has the sign of `x`. It rounds differently from `fmod`.
fn float_remainder(b: &mut Builder, x: Value, y: Value) -> Value {
    let product = formula!(b, (FMul x y));
    let zero = b.float(0.0);
    let one = b.float(1.0);
    // With the sign of `x` on the divisor, the quotient is never negative.
    let divisor = formula!(b, (Select (FGe product zero) y (FNeg y)));
    formula!(b, (FMul (Frac (FMul (FDiv one divisor) x)) divisor))
}

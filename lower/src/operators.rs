//! Unary and binary operators, component by component.

use hlslc_common::Diag;
use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_hir::{BinaryOp, Scalar, UnaryOp};
use hlslc_vsir::{Builder, Op, Type, Value};

use super::convert::by_kind;
use super::{Lanes, Lowerer, Result};

impl Lowerer<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, scalar: Scalar, lanes: &[Value]) -> Lanes {
        if op == UnaryOp::Negate && self.holds_in_floats(scalar) {
            return lanes
                .iter()
                .map(|&lane| self.negate_as_float(lane))
                .collect();
        }
        if op == UnaryOp::Not && self.b.relaxed {
            return lanes.iter().map(|&lane| self.inverse(lane)).collect();
        }
        let op = match op {
            UnaryOp::Negate if scalar == Scalar::Bool => Alu::Mov,
            UnaryOp::Negate => by_kind(scalar, Alu::FNeg, Alu::INeg, Alu::INeg),
            UnaryOp::Not | UnaryOp::Complement => Alu::Not,
        };
        self.computing_in(scalar, |this| {
            lanes.iter().map(|&lane| this.b.alu(op, &[lane])).collect()
        })
    }

    /// FXC takes `!(a < b)` for `a >= b`, which differs for NaN, unless the result is precise or the
    /// operands are doubles.
    fn inverse(&mut self, condition: Value) -> Value {
        let function = self.b.function();
        match (function.op(condition), function.args(condition.inst())) {
            (_, &[a, _]) if a.is_some() && function.ty(a) == Type::Double => {
                self.b.alu(Alu::Not, &[condition])
            }
            (Op::Alu(Alu::FLt), &[a, b]) => self.b.alu(Alu::FGe, &[a, b]),
            (Op::Alu(Alu::FGe), &[a, b]) => self.b.alu(Alu::FLt, &[a, b]),
            _ => self.b.alu(Alu::Not, &[condition]),
        }
    }

    /// Whether `scalar` is a signed integer of Direct3D 9, which never wraps round.
    fn holds_in_floats(&self, scalar: Scalar) -> bool {
        self.profile.is_d3d9() && scalar.is_integer() && !scalar.is_unsigned()
    }

    /// FXC folds the negation of such an integer as the float that it will be.
    fn negate_as_float(&mut self, value: Value) -> Value {
        match self.b.function().constant(value) {
            Some(bits) => self.b.int(-(bits as i32 as f32) as i32 as u32),
            None => self.b.alu(Alu::INeg, &[value]),
        }
    }

    /// Applies an operator to two values whose components have the type `scalar`.
    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        scalar: Scalar,
        left: &[Value],
        right: &[Value],
    ) -> Result<Lanes> {
        if scalar == Scalar::Double {
            return self.double_binary(op, left, right);
        }
        let divides = matches!(op, BinaryOp::Divide | BinaryOp::Remainder);
        if divides
            && matches!(scalar, Scalar::Min16Int | Scalar::Min12Int)
            && !self.profile.is_d3d9()
        {
            return self.fail(
                Diag::MinimumPrecisionDivision,
                "signed minimum-precision integers cannot be divided: cast them to int",
            );
        }
        let is_legacy_equality =
            matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) && self.profile.is_d3d9();
        let may_negate = op == BinaryOp::Divide && self.holds_in_floats(scalar);
        Ok(self.computing_in(scalar, |this| {
            let lane = |(&x, &y): (&Value, &Value)| match this.b.function().constant(y) {
                Some(u32::MAX) if may_negate => this.negate_as_float(x),
                _ if is_legacy_equality => {
                    let (x, y) = (this.compared_flag(x, y), this.compared_flag(y, x));
                    binary_lane(&mut this.b, op, scalar, x, y)
                }
                _ => binary_lane(&mut this.b, op, scalar, x, y),
            };
            left.iter().zip(right).map(lane).collect()
        }))
    }

    /// FXC keeps a `bool` uniform in a `c` register for `flag == true`, and in `vs_2_0` for `flag == false` too. This
    /// spells the test of such a flag so that no pass takes it for a test of a `b` register.
    fn compared_flag(&mut self, value: Value, other: Value) -> Value {
        let function = self.b.function();
        if function
            .constant(other)
            .is_none_or(|bits| bits == 0 && Abilities::of(self.profile).flow != Flow::Static)
        {
            return value;
        }
        match (function.op(value), function.args(value.inst())) {
            (Op::Alu(Alu::FNe), &[flag, zero])
                if matches!(function.op(flag), Op::Uniform { .. })
                    && function.constant(zero) == Some(0) =>
            {
                let args = [zero, self.b.alu(Alu::FAbs, &[flag])];
                let is_clear = self.b.alu(Alu::FGe, &args);
                self.b.alu(Alu::Not, &[is_clear])
            }
            (Op::Alu(Alu::Select), &[test, set, clear])
                if function.op(test) == Op::Alu(Alu::FNe) =>
            {
                let test = self.compared_flag(test, other);
                self.b.alu(Alu::Select, &[test, set, clear])
            }
            _ => value,
        }
    }

    fn double_binary(&mut self, op: BinaryOp, left: &[Value], right: &[Value]) -> Result<Lanes> {
        use BinaryOp::*;
        if !op.is_comparison() && !matches!(op, Add | Subtract | Multiply | Divide) {
            let symbol = op.symbol();
            return self.fail(
                Diag::DoublesNotAllowed,
                format!("'{symbol}' does not take doubles: cast them to float"),
            );
        }
        if op == Subtract {
            let negated = self.unary(UnaryOp::Negate, Scalar::Double, right);
            return self.double_binary(Add, left, &negated);
        }
        let lane = |(&x, &y)| binary_lane(&mut self.b, op, Scalar::Double, x, y);
        Ok(left.iter().zip(right).map(lane).collect())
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
        Remainder => by_kind(scalar, Alu::IRem, Alu::IRem, Alu::URem),
        ShiftLeft => Alu::Shl,
        ShiftRight => by_kind(scalar, Alu::IShr, Alu::IShr, Alu::UShr),
        BitAnd | And => Alu::And,
        BitOr | Or => Alu::Or,
        BitXor => Alu::Xor,
        Less | Greater => by_kind(scalar, Alu::FLt, Alu::ILt, Alu::ULt),
        LessEqual | GreaterEqual => by_kind(scalar, Alu::FGe, Alu::IGe, Alu::UGe),
        Equal => by_kind(scalar, Alu::FEq, Alu::IEq, Alu::IEq),
        NotEqual => by_kind(scalar, Alu::FNe, Alu::INe, Alu::INe),
    };
    b.alu(
        alu,
        &if matches!(op, Greater | LessEqual) {
            [y, x]
        } else {
            [x, y]
        },
    )
}

/// False is less than true.
fn compare_booleans(b: &mut Builder, op: BinaryOp, x: Value, y: Value) -> Value {
    let (x, y) = if matches!(op, BinaryOp::Greater | BinaryOp::GreaterEqual) {
        (y, x)
    } else {
        (x, y)
    };
    let (x, combine) = match op {
        BinaryOp::NotEqual => (x, Alu::Xor),
        BinaryOp::Equal => (b.alu(Alu::Not, &[x]), Alu::Xor),
        BinaryOp::Less | BinaryOp::Greater => (b.alu(Alu::Not, &[x]), Alu::And),
        _ => (b.alu(Alu::Not, &[x]), Alu::Or),
    };
    b.alu(combine, &[x, y])
}

/// `x % y`, which has the sign of `x`. It rounds differently from `fmod`.
fn float_remainder(b: &mut Builder, x: Value, y: Value) -> Value {
    let (product, zero, one) = (b.alu(Alu::FMul, &[x, y]), b.float(0.0), b.float(1.0));
    let args = [b.alu(Alu::FGe, &[product, zero]), y, b.alu(Alu::FNeg, &[y])];
    let divisor = b.alu(Alu::Select, &args);
    let inverse = b.alu(Alu::FDiv, &[one, divisor]);
    let quotient = b.alu(Alu::FMul, &[inverse, x]);
    let fraction = b.alu(Alu::Frac, &[quotient]);
    b.alu(Alu::FMul, &[fraction, divisor])
}

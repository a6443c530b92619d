//! The expansion of each arithmetic operation.

use hlslc_common::abilities::Can;
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::ComponentType;
use hlslc_common::{Diag, Span};
use hlslc_vsir::{Inst, Type, Value};

use super::logic::Test;
use super::rounding::Signedness;
use super::{Emitter, Lowering};
use crate::d3d9::uniforms::{is_boolean, is_whole};

impl Lowering<'_> {
    /// Gives `None` if the profile cannot express `op`.
    pub(super) fn arithmetic(
        &mut self,
        out: &mut Emitter<'_>,
        op: Alu,
        inst: &Inst,
        args: &[Value],
    ) -> Option<Value> {
        use Alu::*;
        let signedness = match op {
            ULt | UGe | UMin | UMax | UDiv | URem => Signedness::Unsigned,
            _ => Signedness::Signed,
        };
        // For a unary operation, `b` is `a`.
        let mut first_two = [args[0], *args.get(1).unwrap_or(&args[0])];
        if signedness == Signedness::Unsigned {
            first_two = first_two.map(|arg| as_unsigned(out, arg));
        }
        let [a, b] = first_two;
        if let Some(result) = without_infinity(out, op, a, b) {
            return Some(result);
        }
        let is_logic = inst.ty == Type::Bool;
        Some(match op {
            FAdd if self.takes_shortcuts => out.blend(a, b).unwrap_or_else(|| out.add(a, b)),
            FAdd | FNeg | FAbs | Saturate | FMul | FMad | FMin | FMax | Rcp | Rsq | Exp2 | Log2
            | Frac => out.builder.alu(op, args),
            FDiv => out.divide(a, b),
            Sqrt => {
                let inverse = out.unary(Rsq, a);
                out.unary(Rcp, inverse)
            }
            Sin | Cos
                if self.prefers_polynomial || !self.abilities.can(Can::MODEL_2_ARITHMETIC) =>
            {
                out.polynomial(op, a)
            }
            Sin | Cos => out.after_range_reduction(op, a),

            Floor => self.floor(out, a),
            Ceil => out.ceiling(a),
            // As in FXC, halves go upwards.
            RoundEven => {
                let shifted = out.offset(a, 0.5);
                out.floor(shifted)
            }
            FToI | FToU | Trunc if is_whole(self.program, out.function(), a) => a,
            FToI | FToU | Trunc if self.face_type(a).is_some() => a,
            FToI | Trunc if self.floors.contains_key(&a) => a,
            FToI | Trunc => self.truncate(out, a, Signedness::Signed),
            FToU => {
                self.require_non_negative(out, a, inst.span);
                self.truncate(out, a, Signedness::Unsigned)
            }

            Mov | IToF | UToF => a,
            INeg => out.negate(a),
            IAdd => out.add(a, b),
            IMul => out.multiply(a, b),
            IMin | UMin => out.builder.alu(FMin, &[a, b]),
            IMax | UMax => out.builder.alu(FMax, &[a, b]),
            IDiv | UDiv => self.quotient(out, a, b, signedness),
            IRem | URem => {
                let quotient = self.quotient(out, a, b, signedness);
                let whole = out.multiply(quotient, b);
                out.subtract(a, whole)
            }

            FLt | ILt | ULt => out.indicator(Test::Less, a, b),
            FGe | IGe | UGe => out.indicator(Test::AtLeast, a, b),
            FEq | IEq => self.equality(out, Test::Equal, a, b),
            FNe | INe => self.equality(out, Test::Unequal, a, b),
            Select => self.select(out, a, b, args[2]),
            And if is_logic => out.and(a, b),
            Or if is_logic && self.takes_shortcuts => {
                out.either_unequal(a, b).unwrap_or_else(|| out.or(a, b))
            }
            Or if is_logic => out.or(a, b),
            Xor if is_logic => out.indicator(Test::Unequal, a, b),
            Not if is_logic => out.not(a),
            _ => return None,
        })
    }

    /// `test` is [`Test::Equal`] or [`Test::Unequal`].
    fn equality(&self, out: &mut Emitter<'_>, test: Test, a: Value, b: Value) -> Value {
        if out.number(b) == Some(0.0) {
            // A `bool` uniform is 0 or 1 already. `select-legacy-flow` relies on this to find it.
            if is_boolean(self.program, out.function(), a) {
                return if test == Test::Unequal { a } else { out.not(a) };
            }
            // A `bool` or `uint` has no negative values, so to those the back face is false.
            if self.face_type(a) == Some(ComponentType::Uint) {
                let order = if test == Test::Unequal {
                    Test::Less
                } else {
                    Test::AtLeast
                };
                return out.indicator(order, b, a);
            }
        }
        out.indicator(test, a, b)
    }

    fn select(&self, out: &mut Emitter<'_>, condition: Value, yes: Value, no: Value) -> Value {
        // Both halves of a level 9 shader keep model 4's `lit`, which differs from the instruction.
        let has_lit = !out.is_pixel && !self.program.profile.is_level9();
        if has_lit
            && self.takes_shortcuts
            && out.number(no) == Some(0.0)
            && let Some(lit) = out.highlight(condition, yes)
        {
            return lit;
        }
        out.select(condition, yes, no)
    }

    /// If `value` is `VFACE`, which is 1 or -1: the type that the source gives it.
    fn face_type(&self, value: Value) -> Option<ComponentType> {
        let face = self.faces.iter().find(|face| face.sign == value)?;
        Some(self.program.elements[face.element].component_type)
    }

    /// An unsigned value has no bits to wrap around in, so it must be known not to be negative.
    fn require_non_negative(&mut self, out: &Emitter<'_>, value: Value, span: Span) {
        let profile = self.program.profile;
        let is_safe = out.is_non_negative(value) || self.safe_conversions.contains(&self.current);
        if !is_safe && !profile.is_level9() {
            let message =
                format!("{profile} can convert to uint only what is known not to be negative");
            self.diagnostics
                .error(span, Diag::UnsignedNotInProfile, message);
        }
    }
}

/// An integer constant has become the float of its bits read as signed. This reads them as
/// unsigned.
fn as_unsigned(out: &mut Emitter<'_>, value: Value) -> Value {
    match out.number(value) {
        Some(number) if number < 0.0 => out.float(number as i32 as u32 as f32),
        _ => value,
    }
}

/// No register can hold an infinite constant. Like FXC, this removes one where the result follows
/// from taking the other operand to be finite.
fn without_infinity(out: &mut Emitter<'_>, op: Alu, a: Value, b: Value) -> Option<Value> {
    match op {
        // This is `pow(0, x)`.
        Alu::Exp2 => {
            let [_, logarithm] = out.operands(a, Alu::FMul)?;
            (out.number(logarithm)? == f32::NEG_INFINITY).then(|| out.float(0.0))
        }
        Alu::FMin if out.number(b)? == f32::INFINITY => Some(a),
        Alu::FMax if out.number(b)? == f32::NEG_INFINITY => Some(a),
        Alu::FLt | Alu::FGe => {
            let [left, right] = [a, b].map(|side| out.number(side).unwrap_or(0.0));
            let holds = (left < right) == (op == Alu::FLt);
            (left.is_infinite() || right.is_infinite()).then(|| out.float(f32::from(holds)))
        }
        // This is `isinf` at level 9.
        Alu::FEq if out.number(b)? == f32::INFINITY && out.is_non_negative(a) => {
            let reciprocal = out.unary(Alu::Rcp, a);
            let zero = out.float(0.0);
            Some(out.indicator(Test::Equal, reciprocal, zero))
        }
        _ => None,
    }
}

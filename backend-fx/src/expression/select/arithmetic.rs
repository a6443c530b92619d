//! VSIR's arithmetic in the two dialects.
//!
//! Instructions and literals are stored in the order in which they are asked for, so that order
//! shows in the binary.

use hlslc_common::Diag;
use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_vsir::Type;

use super::{Selector, Unsupported};
use crate::expression::run::INTEGER_OPERATIONS;
use crate::expression::{Op, Operand, Purpose};

impl Selector<'_> {
    fn subtract(&mut self, a: Operand, b: Operand) -> Operand {
        let negated = self.emit(Op::Neg, &[b]);
        self.emit(Op::Add, &[a, negated])
    }

    fn floor(&mut self, x: Operand) -> Operand {
        let fraction = self.emit(Op::Frc, &[x]);
        self.subtract(x, fraction)
    }

    fn ceil(&mut self, x: Operand) -> Operand {
        let negated = self.emit(Op::Neg, &[x]);
        let rest = self.emit(Op::Frc, &[negated]);
        self.emit(Op::Add, &[x, rest])
    }

    fn truncate(&mut self, x: Operand) -> Operand {
        let down = self.floor(x);
        let up = self.ceil(x);
        self.emit(Op::Cmp, &[x, down, up])
    }

    /// 1 if the two are equal, else 0.
    fn equal(&mut self, a: Operand, b: Operand) -> Operand {
        let sides = [self.emit(Op::Ge, &[a, b]), self.emit(Op::Ge, &[b, a])];
        self.emit(Op::Mul, &sides)
    }

    fn unequal(&mut self, a: Operand, b: Operand) -> Operand {
        let equal = self.equal(a, b);
        self.complement(equal)
    }

    /// 1 for 0, and 0 for 1.
    fn complement(&mut self, truth: Operand) -> Operand {
        let half = self.float(0.5);
        self.emit(Op::Lt, &[truth, half])
    }

    /// The quotient of two whole numbers. The dividend moves half a unit away from zero, so that a
    /// reciprocal that is rounded down cannot make an exact quotient too small.
    fn quotient(&mut self, a: Operand, b: Operand) -> Operand {
        let nudges = [a, self.float(0.5), self.float(-0.5)];
        let nudge = self.emit(Op::Cmp, &nudges);
        let factors = [self.emit(Op::Add, &[a, nudge]), self.emit(Op::Rcp, &[b])];
        let exact = self.emit(Op::Mul, &factors);
        self.truncate(exact)
    }

    /// The base of `exp` and `log` is e in MojoShader, and 2 in Direct3D. Scaling by the loader's
    /// own logarithm of 2 gives base 2 in both.
    fn logarithm_of_two(&mut self) -> Operand {
        let two = self.float(2.0);
        self.emit(Op::Log, &[two])
    }

    /// Direct3D 9's dialect, where integers and truth are numbers like any other.
    pub(super) fn untyped(
        &mut self,
        alu: Alu,
        ty: Type,
        operands: &[Operand],
    ) -> Result<Operand, Unsupported> {
        use Alu::*;
        let a = operands[0];
        let b = operands.get(1).copied().unwrap_or(a);
        Ok(match alu {
            IToF | UToF => a,
            FToI | FToU | Trunc => self.truncate(a),
            Floor => self.floor(a),
            Ceil => self.ceil(a),
            RoundEven => {
                let half = self.float(0.5);
                let raised = self.emit(Op::Add, &[a, half]);
                self.floor(raised)
            }
            FDiv => {
                let reciprocal = self.emit(Op::Rcp, &[b]);
                self.emit(Op::Mul, &[reciprocal, a])
            }
            Sqrt => {
                let reciprocal = self.emit(Op::Rsq, &[a]);
                self.emit(Op::Rcp, &[reciprocal])
            }
            Exp2 if self.code.purpose == Purpose::Preshader => {
                let scale = self.logarithm_of_two();
                let scaled = self.emit(Op::Mul, &[scale, a]);
                self.emit(Op::Exp, &[scaled])
            }
            Log2 if self.code.purpose == Purpose::Preshader => {
                let scale = self.logarithm_of_two();
                let factors = [self.emit(Op::Rcp, &[scale]), self.emit(Op::Log, &[a])];
                self.emit(Op::Mul, &factors)
            }
            IDiv | UDiv => self.quotient(a, b),
            IRem | URem => {
                let quotient = self.quotient(a, b);
                let whole = self.emit(Op::Mul, &[quotient, b]);
                self.subtract(a, whole)
            }
            Select => {
                let negated = self.emit(Op::Neg, &[a]);
                self.emit(Op::Cmp, &[negated, operands[2], b])
            }
            FEq | IEq => self.equal(a, b),
            FNe | INe => self.unequal(a, b),
            Xor if ty == Type::Bool => self.unequal(a, b),
            And if ty == Type::Bool => self.emit(Op::Min, operands),
            Or if ty == Type::Bool => self.emit(Op::Max, operands),
            Not if ty == Type::Bool => self.complement(a),
            And | Or | Xor | Not | Shl | IShr | UShr => {
                return Err(Unsupported {
                    kind: Diag::OperationNotInProfile,
                    what: "a bitwise operation",
                });
            }
            FLt | ILt | ULt => self.emit(Op::Lt, operands),
            FGe | IGe | UGe => self.emit(Op::Ge, operands),
            INeg => self.on_floats(FNeg, operands)?,
            IAdd => self.on_floats(FAdd, operands)?,
            IMul => self.on_floats(FMul, operands)?,
            IMad => self.on_floats(FMad, operands)?,
            IMin | UMin => self.on_floats(FMin, operands)?,
            IMax | UMax => self.on_floats(FMax, operands)?,
            _ => self.on_floats(alu, operands)?,
        })
    }

    /// The dialect of later effects.
    pub(super) fn typed(&mut self, alu: Alu, operands: &[Operand]) -> Result<Operand, Unsupported> {
        use Alu::*;
        if let Some(&(op, _)) = INTEGER_OPERATIONS.iter().find(|&&(_, known)| known == alu) {
            return Ok(self.emit(op, operands));
        }
        let a = operands[0];
        let b = operands.get(1).copied().unwrap_or(a);
        Ok(match alu {
            Select => self.emit(Op::Movc, operands),
            FDiv => self.emit(Op::Div, operands),
            Sqrt => self.emit(Op::Sqrt, operands),
            Floor => self.emit(Op::Floor, operands),
            Ceil => self.emit(Op::Ceil, operands),
            RoundEven => self.emit(Op::Round, operands),
            Trunc => {
                let zero = self.literal(0);
                let choice = [
                    self.emit(Op::Lt, &[a, zero]),
                    self.emit(Op::Ceil, &[a]),
                    self.emit(Op::Floor, &[a]),
                ];
                self.emit(Op::Movc, &choice)
            }
            FEq | FNe | FLt | FGe => {
                let choice = [
                    self.untyped(alu, Type::Bool, operands)?,
                    self.literal(TRUE.into()),
                    self.literal(0),
                ];
                self.emit(Op::Movc, &choice)
            }
            IMad => {
                let product = self.emit(Op::IMul, &[a, b]);
                self.emit(Op::IAdd, &[product, operands[2]])
            }
            IDiv => {
                let magnitude = self.of_magnitudes(Op::UDiv, a, b);
                let sign = self.emit(Op::Xor, &[a, b]);
                self.with_sign_of(sign, magnitude)
            }
            IRem => {
                let magnitude = self.of_magnitudes(Op::UMod, a, b);
                self.with_sign_of(a, magnitude)
            }
            _ => self.on_floats(alu, operands)?,
        })
    }

    /// Applies `op` to the magnitudes of two integers.
    fn of_magnitudes(&mut self, op: Op, a: Operand, b: Operand) -> Operand {
        let magnitudes = [a, b].map(|integer| {
            let negated = self.emit(Op::INeg, &[integer]);
            self.emit(Op::IMax, &[negated, integer])
        });
        self.emit(op, &magnitudes)
    }

    fn with_sign_of(&mut self, sign: Operand, magnitude: Operand) -> Operand {
        let zero = self.literal(0);
        let is_negative = self.emit(Op::BILt, &[sign, zero]);
        let negated = self.emit(Op::INeg, &[magnitude]);
        self.emit(Op::Movc, &[is_negative, negated, magnitude])
    }

    /// The operations on floats that both dialects share.
    fn on_floats(&mut self, alu: Alu, operands: &[Operand]) -> Result<Operand, Unsupported> {
        let a = operands[0];
        let (op, sources): (Op, &[Operand]) = match alu {
            Alu::Mov => return Ok(a),
            Alu::FNeg => (Op::Neg, operands),
            Alu::FAdd => (Op::Add, operands),
            Alu::FMul => (Op::Mul, operands),
            Alu::FMin => (Op::Min, operands),
            Alu::FMax => (Op::Max, operands),
            Alu::Rcp => (Op::Rcp, operands),
            Alu::Rsq => (Op::Rsq, operands),
            Alu::Exp2 => (Op::Exp, operands),
            Alu::Log2 => (Op::Log, operands),
            Alu::Sin => (Op::Sin, operands),
            Alu::Cos => (Op::Cos, operands),
            Alu::Frac => (Op::Frc, operands),
            Alu::Slt => (Op::Lt, operands),
            Alu::Sge => (Op::Ge, operands),
            Alu::FAbs => (Op::Max, &[self.emit(Op::Neg, &[a]), a]),
            Alu::FMad => (Op::Add, &[self.emit(Op::Mul, &operands[..2]), operands[2]]),
            Alu::Saturate => {
                let zero = self.float(0.0);
                (Op::Min, &[self.float(1.0), self.emit(Op::Max, &[zero, a])])
            }
            Alu::Pow => {
                let logarithm = self.emit(Op::Log, &[a]);
                (Op::Exp, &[self.emit(Op::Mul, &[logarithm, operands[1]])])
            }
            _ => return Err(Unsupported::new(alu.info().name)),
        };
        Ok(self.emit(op, sources))
    }
}

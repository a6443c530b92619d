//! VSIR's arithmetic in the two dialects.

use hlslc_common::Diag;
use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_vsir::Type;

use super::{Refusal, Selector};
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
        let (down, up) = (self.floor(x), self.ceil(x));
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

    fn complement(&mut self, truth: Operand) -> Operand {
        let half = self.float(0.5);
        self.emit(Op::Lt, &[truth, half])
    }

    /// The quotient of two whole numbers. Half a step more keeps the rounding of the reciprocal from mattering.
    fn quotient(&mut self, a: Operand, b: Operand) -> Operand {
        let nudges = [a, self.float(0.5), self.float(-0.5)];
        let nudge = self.emit(Op::Cmp, &nudges);
        let factors = [self.emit(Op::Add, &[a, nudge]), self.emit(Op::Rcp, &[b])];
        let exact = self.emit(Op::Mul, &factors);
        self.truncate(exact)
    }

    /// Direct3D 9's dialect, where integers and truth are numbers like any other.
    pub(super) fn untyped(
        &mut self,
        alu: Alu,
        ty: Type,
        operands: &[Operand],
    ) -> Result<Operand, Refusal> {
        use Alu::*;
        let [a, b] = [0, 1].map(|position| *operands.get(position).unwrap_or(&operands[0]));
        Ok(match alu {
            IToF | UToF => a,
            FToI | FToU | Trunc => self.truncate(a),
            Floor => self.floor(a),
            Ceil => self.ceil(a),
            RoundEven => {
                let raised = [a, self.float(0.5)];
                let raised = self.emit(Op::Add, &raised);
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
            // MojoShader's base is e, and Direct3D's is 2. The loader's own logarithm of 2 makes both right.
            Exp2 | Log2 if self.code.purpose == Purpose::Preshader => {
                let two = self.float(2.0);
                let scale = self.emit(Op::Log, &[two]);
                if alu == Exp2 {
                    let scaled = self.emit(Op::Mul, &[scale, a]);
                    self.emit(Op::Exp, &[scaled])
                } else {
                    let factors = [self.emit(Op::Rcp, &[scale]), self.emit(Op::Log, &[a])];
                    self.emit(Op::Mul, &factors)
                }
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
                return Err((Diag::OperationNotInProfile, "a bitwise operation"));
            }
            FLt | ILt | ULt => self.emit(Op::Lt, operands),
            FGe | IGe | UGe => self.emit(Op::Ge, operands),
            INeg => self.arithmetic(FNeg, operands)?,
            IAdd => self.arithmetic(FAdd, operands)?,
            IMul => self.arithmetic(FMul, operands)?,
            IMad => self.arithmetic(FMad, operands)?,
            IMin | UMin => self.arithmetic(FMin, operands)?,
            IMax | UMax => self.arithmetic(FMax, operands)?,
            _ => self.arithmetic(alu, operands)?,
        })
    }

    /// The dialect of later effects.
    pub(super) fn typed(&mut self, alu: Alu, operands: &[Operand]) -> Result<Operand, Refusal> {
        use Alu::*;
        if let Some(&(op, _)) = INTEGER_OPERATIONS.iter().find(|row| row.1 == alu) {
            return Ok(self.emit(op, operands));
        }
        let [a, b] = [0, 1].map(|position| *operands.get(position).unwrap_or(&operands[0]));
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
            IDiv | IRem => {
                let magnitudes = [a, b].map(|x| {
                    let negated = self.emit(Op::INeg, &[x]);
                    self.emit(Op::IMax, &[negated, x])
                });
                let magnitude =
                    self.emit(if alu == IDiv { Op::UDiv } else { Op::UMod }, &magnitudes);
                let sign = [
                    if alu == IDiv {
                        self.emit(Op::Xor, &[a, b])
                    } else {
                        a
                    },
                    self.literal(0),
                ];
                let choice = [
                    self.emit(Op::BILt, &sign),
                    self.emit(Op::INeg, &[magnitude]),
                    magnitude,
                ];
                self.emit(Op::Movc, &choice)
            }
            _ => self.arithmetic(alu, operands)?,
        })
    }

    /// The operations on floats that both dialects share.
    fn arithmetic(&mut self, alu: Alu, operands: &[Operand]) -> Result<Operand, Refusal> {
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
            _ => return Err((Diag::CannotExpress, alu.info().name)),
        };
        Ok(self.emit(op, sources))
    }
}

//! Arithmetic that takes or gives a double.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Inst, Value};
use smallvec::SmallVec;
use spirv::{GlslStd450Op as Glsl, Op};

use crate::encoder::Id;
use crate::encoder::Scalar::{Double, Uint};
use crate::writer::{Writer, scalar_of};

/// The words of the double that was last taken apart. Its two halves are mostly read together.
#[derive(Clone, Copy, Default)]
pub(crate) struct Unpacked {
    block: Id,
    double: Id,
    words: Id,
}

impl Writer<'_> {
    pub fn double_arithmetic(&mut self, op: Alu, inst: &Inst, args: &[Value]) -> Id {
        let operands: SmallVec<[Id; 3]> = args.iter().map(|&arg| self.value(arg)).collect();
        let first = operands[0];
        let ty = scalar_of(inst.ty);
        let out = &mut self.out;
        let result = match op {
            Alu::Mov => first,
            Alu::Select => out.op(Op::Select, ty, &operands),
            Alu::FAdd => out.op(Op::FAdd, ty, &operands),
            Alu::FMul => out.op(Op::FMul, ty, &operands),
            Alu::FDiv => out.op(Op::FDiv, ty, &operands),
            Alu::FNeg => out.op(Op::FNegate, ty, &operands),
            Alu::Fma => out.glsl(Glsl::Fma, ty, &operands),
            Alu::FMin => out.glsl(Glsl::NMin, ty, &operands),
            Alu::FMax => out.glsl(Glsl::NMax, ty, &operands),
            Alu::FAbs => out.glsl(Glsl::FAbs, ty, &operands),
            Alu::Rcp => {
                let one = out.double(1.0);
                out.op(Op::FDiv, ty, &[one, first])
            }
            Alu::Saturate => {
                let operands = [first, out.double(0.0), out.double(1.0)];
                out.glsl(Glsl::NClamp, ty, &operands)
            }
            Alu::FEq => out.op(Op::FOrdEqual, ty, &operands),
            Alu::FNe => out.op(Op::FUnordNotEqual, ty, &operands),
            Alu::FLt => out.op(Op::FOrdLessThan, ty, &operands),
            Alu::FGe => out.op(Op::FOrdGreaterThanEqual, ty, &operands),
            Alu::FToF => out.op(Op::FConvert, ty, &operands),
            Alu::IToF => out.op(Op::ConvertSToF, ty, &operands),
            Alu::UToF => out.op(Op::ConvertUToF, ty, &operands),
            Alu::FToI | Alu::FToU => out.truncate(first, Double, op == Alu::FToI),
            Alu::Pack => {
                let words = self.vector(args, Uint);
                self.out.glsl(Glsl::PackDouble2x32, ty, &[words])
            }
            Alu::LowHalf | Alu::HighHalf => {
                let words = self.unpack(first);
                let word = self
                    .out
                    .extract(Uint, words, 2, usize::from(op == Alu::HighHalf));
                self.out.cast(word, Uint, ty)
            }
            _ => {
                let name = op.info().name;
                self.refuse(format!("'{name}' of doubles is not supported in SPIR-V"));
                first
            }
        };
        if matches!(op, Alu::FAdd | Alu::FMul | Alu::FDiv | Alu::Fma) {
            self.round_as_written(inst, result);
        }
        result
    }

    /// The two words of a double, as a vector.
    fn unpack(&mut self, double: Id) -> Id {
        let block = self.out.label;
        if self.unpacked.block != block || self.unpacked.double != double {
            let pair = self.out.vector(Uint, 2);
            let words = self.out.glsl_typed(Glsl::UnpackDouble2x32, pair, &[double]);
            self.unpacked = Unpacked {
                block,
                double,
                words,
            };
        }
        self.unpacked.words
    }
}

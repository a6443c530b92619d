//! Double-precision arithmetic. Each operation joins its operands' words and splits its result.

use hlslc_common::double::DoubleOp;
use hlslc_vsir::{InstId, Value};
use smallvec::SmallVec;
use spirv::{GlslStd450Op as Glsl, Op};

use crate::encoder::Id;
use crate::encoder::Scalar::{Bool, Double, Float, Uint};
use crate::writer::Writer;

impl Writer<'_> {
    pub fn double(&mut self, id: InstId, op: DoubleOp, words: &[Value]) {
        let mut join = |words: &[Value]| match words {
            &[single] => self.value(single),
            pair => {
                let pair = self.vector(pair, Uint);
                self.out.glsl(Glsl::PackDouble2x32, Double, &[pair])
            }
        };
        let operands: SmallVec<[Id; 3]> = words.chunks(2).map(&mut join).collect();
        let out = &mut self.out;
        let (result, scalar) = match op {
            DoubleOp::Add => (out.op(Op::FAdd, Double, &operands), Double),
            DoubleOp::Mul => (out.op(Op::FMul, Double, &operands), Double),
            DoubleOp::Div => (out.op(Op::FDiv, Double, &operands), Double),
            DoubleOp::Neg => (out.op(Op::FNegate, Double, &operands), Double),
            DoubleOp::Fma => (out.glsl(Glsl::Fma, Double, &operands), Double),
            DoubleOp::Min => (out.glsl(Glsl::NMin, Double, &operands), Double),
            DoubleOp::Max => (out.glsl(Glsl::NMax, Double, &operands), Double),
            DoubleOp::Abs => (out.glsl(Glsl::FAbs, Double, &operands), Double),
            DoubleOp::Rcp => {
                let one = out.double(1.0);
                (out.op(Op::FDiv, Double, &[one, operands[0]]), Double)
            }
            DoubleOp::Saturate => {
                let operands = [operands[0], out.double(0.0), out.double(1.0)];
                (out.glsl(Glsl::NClamp, Double, &operands), Double)
            }
            DoubleOp::Eq => (out.op(Op::FOrdEqual, Bool, &operands), Bool),
            DoubleOp::Ne => (out.op(Op::FUnordNotEqual, Bool, &operands), Bool),
            DoubleOp::Lt => (out.op(Op::FOrdLessThan, Bool, &operands), Bool),
            DoubleOp::Ge => (out.op(Op::FOrdGreaterThanEqual, Bool, &operands), Bool),
            DoubleOp::FromFloat => (out.op(Op::FConvert, Double, &operands), Double),
            DoubleOp::FromInt => (out.op(Op::ConvertSToF, Double, &operands), Double),
            DoubleOp::FromUint => (out.op(Op::ConvertUToF, Double, &operands), Double),
            DoubleOp::ToFloat => (out.op(Op::FConvert, Float, &operands), Float),
            DoubleOp::ToInt | DoubleOp::ToUint => (
                out.truncate(operands[0], Double, op == DoubleOp::ToInt),
                Uint,
            ),
        };
        if scalar != Double {
            return self.set(id, result, scalar);
        }
        if matches!(
            op,
            DoubleOp::Add | DoubleOp::Mul | DoubleOp::Div | DoubleOp::Fma
        ) {
            self.round_as_written(&self.function[id], result);
        }
        let pair = self.out.vector(Uint, 2);
        let halves = self.out.glsl_typed(Glsl::UnpackDouble2x32, pair, &[result]);
        self.split(id, halves, Uint, 2);
    }
}

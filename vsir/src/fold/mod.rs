//! The rewrites that the builder tries on each instruction before it emits it.

use hlslc_common::arithmetic::Alu;
use hlslc_common::double::DoubleOp;
use smallvec::SmallVec;

use crate::{Builder, InstFlags, Note, Op, Type, Value};

impl Builder {
    pub(crate) fn fold(&mut self, mut op: Op, ty: Type, lanes: usize, args: &[Value]) -> [Value; 4] {
        match &mut op {
            Op::Alu(op) if lanes == 1 => return [self.fold_alu(*op, ty, args); 4],
            Op::Dot => return [self.fold_dot(&args[..args.len() / 2], &args[args.len() / 2..]); 4],
            Op::Const(bits) => return [self.constant(ty, *bits); 4],
            Op::Undef => return [self.undef(ty); 4],
            Op::Double(op) => {
                if let Some(words) = self.fold_double(*op, ty, args) {
                    return [words[0], words[1], Value::NONE, Value::NONE];
                }
            }
            Op::Derivative(_) if self.function.constant(args[0]).is_some() => return [self.float(0.0); 4],
            Op::Discard if self.function.constant(args[0]) == Some(0) => return [Value::NONE; 4],
            Op::Uniform { row, .. } | Op::Table { row, .. } | Op::Load { row, .. } | Op::Store { row, .. }
                if args[0].is_some() =>
            {
                let (index, offset) = self.split_offset(args[0]);
                *row = row.wrapping_add(offset);
                let mut args: SmallVec<[Value; 5]> = args.into();
                args[0] = index;
                return self.place(self.inst(op, ty, lanes), &args).lanes();
            }
            _ => {}
        }
        self.place(self.inst(op, ty, lanes), args).lanes()
    }

    /// Splits an index into a dynamic part, which may be absent, and a constant.
    fn split_offset(&self, index: Value) -> (Value, u32) {
        self.function.constant(index).map_or((index, 0), |offset| (Value::NONE, offset))
    }

    fn fold_double(&mut self, op: DoubleOp, ty: Type, args: &[Value]) -> Option<[Value; 2]> {
        let words: SmallVec<[u32; 6]> = args.iter().map(|&arg| self.function.constant(arg)).collect::<Option<_>>()?;
        Some(op.evaluate(&words).map(|bits| self.constant(ty, bits)))
    }

    pub(crate) fn fold_alu(&mut self, op: Alu, ty: Type, args: &[Value]) -> Value {
        let mut bits = [0; 4];
        let constant = args
            .iter()
            .zip(&mut bits)
            .all(|(&arg, bits)| self.function.constant(arg).map(|found| *bits = found).is_some());
        if op == Alu::FDiv && self.is_reachable() && self.function.constant(args[1]).is_some_and(|bits| bits << 1 == 0)
        {
            self.function.notes.push(Note::FloatDivisionByZero(self.span));
        }
        // An integer division by zero stays, to be reported if it survives optimisation.
        let divides_by_zero = matches!(op, Alu::IDiv | Alu::IRem | Alu::UDiv | Alu::URem) && bits[1] == 0;
        if constant && !divides_by_zero {
            return self.constant(ty, op.evaluate(&bits));
        }
        if op == Alu::Mov && self.function.ty(args[0]) == ty && !self.flags.contains(InstFlags::PRECISE) {
            return args[0];
        }
        self.place(self.inst(Op::Alu(op), ty, 1), args).lane(0)
    }

    pub(crate) fn fold_dot(&mut self, left: &[Value], right: &[Value]) -> Value {
        if left.len() == 1 {
            return self.alu(Alu::FMul, &[left[0], right[0]]);
        }
        let args: SmallVec<[Value; 8]> = left.iter().chain(right).copied().collect();
        self.place(self.inst(Op::Dot, Type::Float, 1), &args).lane(0)
    }
}

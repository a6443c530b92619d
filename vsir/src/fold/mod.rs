//! The rewrites that the builder tries on each instruction before it emits it.

mod pattern;
mod rules;
#[cfg(test)]
mod tests;

use hlslc_common::arithmetic::Alu;
use hlslc_common::double::DoubleOp;
use smallvec::SmallVec;

use crate::{Builder, DeferredWarning, InstFlags, Op, Type, Value};

impl Builder {
    pub(crate) fn fold(
        &mut self,
        mut op: Op,
        ty: Type,
        lanes: usize,
        args: &[Value],
    ) -> [Value; 4] {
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
            Op::Residency => return [self.status_of(args[0].inst()); 4],
            Op::Derivative(_) if self.is_same_everywhere(args[0]) => return [self.float(0.0); 4],
            Op::Discard if self.function.constant(args[0]) == Some(0) => return [Value::NONE; 4],
            Op::Uniform { row, .. }
            | Op::Table { row, .. }
            | Op::Load { row, .. }
            | Op::Store { row, .. }
                if args[0].is_some() =>
            {
                let mut args: SmallVec<[Value; 5]> = args.into();
                if let Some(offset) = self.function.constant(args[0]) {
                    (*row, args[0]) = (row.wrapping_add(offset), Value::NONE);
                }
                return self.place(self.inst(op, ty, lanes), &args).lanes();
            }
            _ => {}
        }
        self.place(self.inst(op, ty, lanes), args).lanes()
    }

    fn is_same_everywhere(&self, value: Value) -> bool {
        matches!(self.function.op(value), Op::Const(_) | Op::Uniform { .. })
            && self.function.is_leaf(value.inst())
    }

    fn fold_double(&mut self, op: DoubleOp, ty: Type, args: &[Value]) -> Option<[Value; 2]> {
        // A double holds every float, so widening and narrowing again changes nothing.
        if op == DoubleOp::ToFloat
            && self.function.op(args[0]) == Op::Double(DoubleOp::FromFloat)
            && args == [0, 1].map(|half| args[0].inst().lane(half))
        {
            return Some([self.function.args(args[0].inst())[0]; 2]);
        }
        let words: SmallVec<[u32; 6]> = args
            .iter()
            .map(|&arg| self.function.constant(arg))
            .collect::<Option<_>>()?;
        Some(op.evaluate(&words).map(|bits| self.constant(ty, bits)))
    }

    /// Whether the instruction being emitted may be rounded differently.
    fn is_relaxed(&self) -> bool {
        self.relaxed && !self.flags.contains(InstFlags::PRECISE)
    }

    pub(crate) fn fold_alu(&mut self, op: Alu, ty: Type, operands: &[Value]) -> Value {
        let (mut args, mut bits) = ([Value::NONE; 4], [0; 4]);
        let (mut constants, mut may_match) = (0u8, false);
        for (position, &arg) in operands.iter().enumerate() {
            let arg = if op == Alu::Select && position == 0 {
                self.given(arg)
            } else {
                arg
            };
            args[position] = arg;
            match self.function.op(arg) {
                Op::Const(found) => {
                    (bits[position], constants, may_match) =
                        (found, constants | 1 << position, true)
                }
                Op::Alu(_) | Op::Undef => may_match = true,
                _ => {}
            }
        }
        let by_zero = constants & 2 != 0
            && if op == Alu::FDiv {
                bits[1] << 1 == 0
            } else {
                bits[1] == 0
            };
        if by_zero && op == Alu::FDiv && self.is_reachable() {
            self.function
                .deferred_warnings
                .push(DeferredWarning::FloatDivisionByZero(self.span));
        }
        // An integer division by zero stays, to be reported if it survives optimisation.
        let is_kept = by_zero && matches!(op, Alu::IDiv | Alu::IRem | Alu::UDiv | Alu::URem);
        if constants == (1 << operands.len()) - 1 && !is_kept {
            return self.constant(ty, op.evaluate(&bits));
        }
        if op == Alu::Mov {
            return self.fold_copy(ty, args[0]);
        }
        if op == Alu::INe
            && constants == 2
            && bits[1] == 0
            && let Some(condition) = self.behind_mask(args[0])
        {
            return condition;
        }
        if op.info().commutes && constants & 3 == 1 {
            args.swap(0, 1);
        }
        may_match |= args[0] == args[1] || (op == Alu::Select && args[1] == args[2]);
        let args = &args[..operands.len()];
        let is_zero_product = op == Alu::FMul && self.function.constant(args[1]) == Some(0);
        let stays = is_zero_product
            && (self.keeps_zero_products || self.flags.contains(InstFlags::DISTINCT));
        if may_match
            && !stays
            && let Some(value) = self.apply_rules(op, ty, args)
        {
            return value;
        }
        let mut inst = self.inst(Op::Alu(op), ty, 1);
        let tests_again = op == Alu::INe
            && constants == 2
            && bits[1] == 0
            && self.repeated == Some(args[0].inst());
        if stays || (tests_again && self.keeps_tests_apart) {
            inst.flags |= InstFlags::DISTINCT;
        }
        self.place(inst, args).lane(0)
    }

    /// The boolean whose bits `mask` holds.
    fn behind_mask(&self, mask: Value) -> Option<Value> {
        let source = *self.function.args(mask.inst()).first()?;
        (self.function.op(mask) == Op::Alu(Alu::Mov) && self.function.ty(source) == Type::Bool)
            .then_some(source)
    }

    fn fold_copy(&mut self, ty: Type, mut source: Value) -> Value {
        let inner = &self.function[source.inst()];
        if inner.op == Op::Undef {
            return if inner.flags.contains(InstFlags::UNREAD) {
                self.unread(ty)
            } else {
                self.undef(ty)
            };
        }
        if inner.op == Op::Alu(Alu::Mov) && !inner.flags.contains(InstFlags::PRECISE) {
            source = self.function.args(source.inst())[0];
        }
        let marks_precise = self.flags.contains(InstFlags::PRECISE) && !self.relaxed;
        if self.function.ty(source) == ty && !marks_precise {
            return source;
        }
        self.place(self.inst(Op::Alu(Alu::Mov), ty, 1), &[source])
            .lane(0)
    }

    /// Whether `vector` is some `v * rsq(dot(v, v))`.
    fn is_normalised(&self, vector: &[Value]) -> bool {
        let operands = |value: Value, op| {
            (self.function.op(value) == op).then(|| self.function.args(value.inst()))
        };
        let holds = || {
            let scale = operands(vector[0], Op::Alu(Alu::FMul))?[1];
            let square = operands(operands(scale, Op::Alu(Alu::Rsq))?[0], Op::Dot)?;
            let (left, right) = square.split_at(square.len() / 2);
            let is_scaled = |(&lane, &raw): (&Value, &Value)| {
                operands(lane, Op::Alu(Alu::FMul)) == Some(&[raw, scale])
            };
            Some(
                left == right
                    && left.len() == vector.len()
                    && vector.iter().zip(left).all(is_scaled),
            )
        };
        holds() == Some(true)
    }

    pub(crate) fn fold_dot(&mut self, left: &[Value], right: &[Value]) -> Value {
        if left == right && self.is_relaxed() && self.is_normalised(left) {
            return self.float(1.0);
        }
        let bits = |value| self.function.constant(value);
        let is_zero = |value| self.is_relaxed() && bits(value).is_some_and(|bits| bits << 1 == 0);
        let pairs = left.iter().copied().zip(right.iter().copied());
        let pairs: SmallVec<[_; 4]> = pairs.filter(|&(a, b)| !is_zero(a) && !is_zero(b)).collect();
        let args: SmallVec<[Value; 8]> = pairs
            .iter()
            .map(|pair| pair.0)
            .chain(pairs.iter().map(|pair| pair.1))
            .collect();
        match *pairs {
            [] => self.float(0.0),
            [(a, b)] => self.alu(Alu::FMul, &[a, b]),
            _ => match args
                .iter()
                .map(|&arg| bits(arg))
                .collect::<Option<SmallVec<[u32; 8]>>>()
            {
                Some(bits) => self.constant(
                    Type::Float,
                    Op::Dot.evaluate(1, &bits).unwrap_or_default()[0],
                ),
                None => self
                    .place(self.inst(Op::Dot, Type::Float, 1), &args)
                    .lane(0),
            },
        }
    }
}

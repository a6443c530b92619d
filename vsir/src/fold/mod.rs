//! The rewrites that the builder tries on each instruction before it emits it.
//!
//! Constants are folded first. Then come the few rewrites that are code, in this file, and then the
//! algebraic rules, which are a table in `rules.rs`.

mod pattern;
mod rules;
#[cfg(test)]
mod tests;

use hlslc_common::arithmetic::{self, Alu, Width, Widths};
use smallvec::SmallVec;

use crate::{Builder, DeferredWarning, InstFlags, Op, Type, Value};

/// The operands of one lane of arithmetic, padded to four.
struct Operands {
    values: [Value; 4],
    /// Zero for those that are not constants.
    bits: [u64; 4],
    /// A bit for each operand that is a constant, the first in bit 0.
    constants: u8,
    /// Whether any is a constant, undefined or arithmetic. No rule tells other values apart.
    may_match: bool,
}

impl Operands {
    #[inline]
    fn is_constant(&self, position: usize) -> bool {
        self.constants >> position & 1 != 0
    }

    /// Whether the second operand is a constant with no bits but those in `ignored`.
    #[inline]
    fn second_is_zero(&self, ignored: u64) -> bool {
        self.is_constant(1) && self.bits[1] & !ignored == 0
    }
}

impl Builder {
    /// Any instruction with `lanes` results of type `ty`. The values past `lanes` are meaningless.
    pub fn emit(&mut self, mut op: Op, ty: Type, lanes: usize, args: &[Value]) -> [Value; 4] {
        let value = match op {
            Op::Alu(op) if lanes == 1 => self.fold_alu(op, ty, args),
            Op::Dot => {
                let (left, right) = args.split_at(args.len() / 2);
                self.dot(left, right)
            }
            Op::Const(bits) => self.constant_bits(ty, bits.get()),
            Op::Undef => self.undef(ty),
            Op::Residency => self.status_of(args[0].inst()),
            Op::Derivative(_) if self.folds && self.is_same_in_every_pixel(args[0]) => {
                self.float(0.0)
            }
            Op::Discard if self.folds && self.function.constant(args[0]) == Some(0) => Value::NONE,
            _ => {
                // A constant index moves into the row, where passes look for it.
                if let Some(row) = op.row_mut()
                    && let Some(index) = self.function.constant(args[0])
                {
                    *row = row.wrapping_add(index);
                    let mut args: SmallVec<[Value; 5]> = args.into();
                    args[0] = Value::NONE;
                    return self.place(self.inst(op, ty, lanes), &args).lanes();
                }
                return self.place(self.inst(op, ty, lanes), args).lanes();
            }
        };
        [value; 4]
    }

    fn is_same_in_every_pixel(&self, value: Value) -> bool {
        matches!(self.function.op(value), Op::Const(_) | Op::Uniform { .. })
            && self.function.is_leaf(value.inst())
    }

    /// Whether the instruction being emitted may be rounded differently.
    fn is_relaxed(&self) -> bool {
        self.relaxed && !self.flags.contains(InstFlags::PRECISE)
    }

    /// Whether a product with zero, or a conversion of a double, must stay.
    fn keeps_needless(&self) -> bool {
        self.keeps_zero_products || self.flags.contains(InstFlags::DISTINCT)
    }

    /// Emits one lane of arithmetic as it is, with `flags` added to the current ones.
    #[inline]
    fn place_alu(&mut self, op: Alu, ty: Type, args: &[Value], flags: InstFlags) -> Value {
        let mut inst = self.inst(Op::Alu(op), ty, 1);
        inst.flags |= flags;
        self.place(inst, args).lane(0)
    }

    pub(crate) fn fold_alu(&mut self, op: Alu, ty: Type, args: &[Value]) -> Value {
        if !self.folds {
            return self.place_alu(op, ty, args, InstFlags::empty());
        }
        let arity = args.len();
        let mut operands = self.inspect(op, args);
        let widths = Widths {
            operands: self.function.ty(args[arity - 1]).width(),
            result: ty.width(),
        };

        // FXC does not warn of a division of doubles.
        if op == Alu::FDiv
            && ty != Type::Double
            && operands.second_is_zero(widths.operands.sign_bit())
            && self.is_reachable()
        {
            let warning = DeferredWarning::FloatDivisionByZero(self.span);
            self.function.deferred_warnings.push(warning);
        }
        // An integer division by zero stays, to be reported if it survives optimisation.
        let divides_by_zero = op.is_integer_division() && operands.second_is_zero(0);
        if operands.constants == (1 << arity) - 1 && !divides_by_zero {
            return self.constant_bits(ty, op.evaluate_at(widths, &operands.bits));
        }

        let tests_for_zero = op == Alu::INe && operands.second_is_zero(0);
        let rewritten = match op {
            Alu::Mov if self.flags.contains(InstFlags::DISTINCT) => Some(self.marked_copy(args[0])),
            Alu::Mov => Some(self.fold_copy(ty, args[0])),
            Alu::INe if tests_for_zero => self.boolean_behind(args[0]),
            Alu::FToF | Alu::FToI | Alu::FToU if self.function.ty(args[0]) == Type::Double => {
                self.fold_narrowing(op, ty, args[0])
            }
            Alu::Pack => self.fold_pack(ty, args[0], args[1]),
            Alu::LowHalf => self.fold_half(ty, args[0], 0),
            Alu::HighHalf => self.fold_half(ty, args[0], 1),
            _ => None,
        };
        if let Some(value) = rewritten {
            return value;
        }

        // A constant goes to the right, so that rules and passes need look only there.
        if op.info().commutes && operands.is_constant(0) && !operands.is_constant(1) {
            operands.values.swap(0, 1);
        }
        let [first, second, third, _] = operands.values;
        let args = &operands.values[..arity];

        let is_kept_product = op == Alu::FMul
            && self.keeps_needless()
            && self.function.constant_bits(second) == Some(0);
        if is_kept_product {
            return self.place_alu(op, ty, args, InstFlags::DISTINCT);
        }
        let repeats_operand = first == second || (op == Alu::Select && second == third);
        if (operands.may_match || repeats_operand)
            && let Some(value) = self.apply_rules(op, ty, widths, args)
        {
            return value;
        }
        let mut flags = InstFlags::empty();
        if tests_for_zero && self.keeps_tests_apart && self.was_just_repeated(first) {
            flags = InstFlags::DISTINCT;
        }
        self.place_alu(op, ty, args, flags)
    }

    /// Looks at each operand once. A select's condition becomes a constant if it is decided here.
    #[inline]
    fn inspect(&mut self, op: Alu, args: &[Value]) -> Operands {
        let mut operands = Operands {
            values: [Value::NONE; 4],
            bits: [0; 4],
            constants: 0,
            may_match: false,
        };
        for (position, &arg) in args.iter().enumerate() {
            let is_condition = op == Alu::Select && position == 0;
            let arg = if is_condition { self.given(arg) } else { arg };
            operands.values[position] = arg;
            match self.function.op(arg) {
                Op::Const(bits) => {
                    operands.bits[position] = bits.get();
                    operands.constants |= 1 << position;
                    operands.may_match = true;
                }
                Op::Alu(_) | Op::Undef => operands.may_match = true,
                _ => {}
            }
        }
        operands
    }

    /// The boolean whose bits the integer `mask` holds.
    fn boolean_behind(&self, mask: Value) -> Option<Value> {
        let source = self.function.alu_args(mask, Alu::Mov)?[0];
        (self.function.ty(source) == Type::Bool).then_some(source)
    }

    /// An undefined `ty` if `value` is undefined, which is as much the source's fault as `value`.
    fn undefined_like(&mut self, value: Value, ty: Type) -> Option<Value> {
        let inst = self.function[value.inst()];
        (inst.op == Op::Undef).then(|| self.undef_with(ty, inst.flags))
    }

    /// A copy of `value` that stays while it is in use, unless `value` is a constant or undefined.
    pub fn marked_copy(&mut self, value: Value) -> Value {
        if matches!(self.function.op(value), Op::Const(_) | Op::Undef) {
            return value;
        }
        let ty = self.function.ty(value);
        self.place_alu(Alu::Mov, ty, &[value], InstFlags::DISTINCT)
    }

    fn fold_copy(&mut self, ty: Type, mut source: Value) -> Value {
        if let Some(undefined) = self.undefined_like(source, ty) {
            return undefined;
        }
        // A precise copy carries the source's mark until `propagate-precise` has spread it. Only
        // after that is the builder relaxed.
        let inner = &self.function[source.inst()];
        if inner.op == Op::Alu(Alu::Mov) && !inner.flags.contains(InstFlags::PRECISE) {
            source = self.function.args(source.inst())[0];
        }
        let carries_mark = self.flags.contains(InstFlags::PRECISE) && !self.relaxed;
        if self.function.ty(source) == ty && !carries_mark {
            return source;
        }
        self.place_alu(Alu::Mov, ty, &[source], InstFlags::empty())
    }

    /// A conversion `op` of a double. A double holds every narrower number, so converting one to a
    /// double and back changes nothing.
    ///
    /// FXC keeps the two conversions where they are precise, and with `/Od`. That shows, since the
    /// shader then asks the device for doubles.
    fn fold_narrowing(&mut self, op: Alu, ty: Type, double: Value) -> Option<Value> {
        if self.keeps_needless() {
            return Some(self.place_alu(op, ty, &[double], InstFlags::DISTINCT));
        }
        if !self.is_relaxed() || ty.width() == Width::W64 {
            return None;
        }
        let widening = match op {
            Alu::FToI => Alu::IToF,
            Alu::FToU => Alu::UToF,
            _ => Alu::FToF,
        };
        let negated = self.function.alu_args(double, Alu::FNeg);
        let negated = negated.filter(|_| op == Alu::FToF).map(|args| args[0]);
        let narrow = self
            .function
            .alu_args(negated.unwrap_or(double), widening)?[0];
        if self.function.ty(narrow) != ty {
            return None;
        }
        Some(match negated {
            Some(_) => self.alu(Alu::FNeg, &[narrow]),
            None => narrow,
        })
    }

    fn fold_pack(&mut self, ty: Type, low: Value, high: Value) -> Option<Value> {
        if let Some(whole) = self.function.whole_of(low, high) {
            return Some(self.bitcast(whole, ty));
        }
        if self.function.op(high) != Op::Undef {
            return None;
        }
        self.undefined_like(low, ty)
    }

    /// The half of `whole` that is at `position` among the operands of a `pack`.
    fn fold_half(&mut self, ty: Type, whole: Value, position: usize) -> Option<Value> {
        match self.function.alu_args(whole, Alu::Pack) {
            Some(halves) => Some(halves[position]),
            None => self.undefined_like(whole, ty),
        }
    }

    /// The sum of the products of one to four pairs of 32-bit floats.
    pub fn dot(&mut self, left: &[Value], right: &[Value]) -> Value {
        let is_relaxed = self.folds && self.is_relaxed();
        if is_relaxed && left == right && self.is_normalised(left) == Some(true) {
            return self.float(1.0);
        }
        let is_zero = |value| self.function.constant(value).map(f32::from_bits) == Some(0.0);
        let mut args = SmallVec::<[Value; 8]>::new();
        let mut right_args = SmallVec::<[Value; 4]>::new();
        for (&a, &b) in left.iter().zip(right) {
            if !(is_relaxed && (is_zero(a) || is_zero(b))) {
                args.push(a);
                right_args.push(b);
            }
        }
        args.extend_from_slice(&right_args);
        match args.len() {
            0 => return self.float(0.0),
            2 => return self.alu(Alu::FMul, &args),
            _ => {}
        }
        let bits: Option<SmallVec<[u32; 8]>> = args
            .iter()
            .map(|&arg| self.function.constant(arg))
            .collect();
        match bits {
            Some(bits) if self.folds => {
                let (left, right) = bits.split_at(bits.len() / 2);
                self.constant(Type::Float, arithmetic::dot(left, right))
            }
            _ => self
                .place(self.inst(Op::Dot, Type::Float, 1), &args)
                .lane(0),
        }
    }

    /// `Some(true)` if `vector` is some `v * rsq(dot(v, v))`.
    fn is_normalised(&self, vector: &[Value]) -> Option<bool> {
        let function = &self.function;
        let scale = function.alu_args(vector[0], Alu::FMul)?[1];
        let square = function.alu_args(scale, Alu::Rsq)?[0];
        if function.op(square) != Op::Dot {
            return None;
        }
        let factors = function.args(square.inst());
        let (left, right) = factors.split_at(factors.len() / 2);
        let is_scaled = |(&lane, &raw)| function.alu_args(lane, Alu::FMul) == Some(&[raw, scale]);
        Some(left == right && left.len() == vector.len() && vector.iter().zip(left).all(is_scaled))
    }
}

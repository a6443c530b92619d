//! The builder, with the shorthands that expansions are written in.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Function, Value};

use crate::d3d9::operands::{number, operands};

/// Emits float arithmetic for one kind of machine.
pub(super) struct Emitter<'a> {
    pub builder: &'a mut Builder,
    /// A pixel shader selects with `cmp`. A vertex shader has only `slt` and `sge`.
    pub is_pixel: bool,
    /// A magnitude is a free modifier.
    pub has_abs: bool,
}

impl Emitter<'_> {
    pub fn function(&self) -> &Function {
        self.builder.function()
    }

    /// Gives `None` unless `value` is present and a constant.
    pub fn number(&self, value: Value) -> Option<f32> {
        number(self.function(), value)
    }

    /// The operands of `value` if `op` makes it.
    pub fn operands<const N: usize>(&self, value: Value, op: Alu) -> Option<[Value; N]> {
        operands(self.function(), value, op)
    }

    /// The operand of `value` if the unary operation `op` makes it.
    pub fn operand(&self, value: Value, op: Alu) -> Option<Value> {
        self.operands(value, op).map(|[operand]| operand)
    }

    pub fn float(&mut self, number: f32) -> Value {
        self.builder.float(number)
    }

    pub fn unary(&mut self, op: Alu, a: Value) -> Value {
        self.builder.alu(op, &[a])
    }

    pub fn negate(&mut self, a: Value) -> Value {
        self.unary(Alu::FNeg, a)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.builder.alu(Alu::FAdd, &[a, b])
    }

    pub fn subtract(&mut self, a: Value, b: Value) -> Value {
        self.builder.subtract(a, b)
    }

    pub fn multiply(&mut self, a: Value, b: Value) -> Value {
        self.builder.alu(Alu::FMul, &[a, b])
    }

    /// `a + constant`
    pub fn offset(&mut self, a: Value, constant: f32) -> Value {
        let constant = self.float(constant);
        self.add(a, constant)
    }

    /// `a * constant`
    pub fn scale(&mut self, a: Value, constant: f32) -> Value {
        let constant = self.float(constant);
        self.multiply(a, constant)
    }

    pub fn divide(&mut self, a: Value, b: Value) -> Value {
        let reciprocal = self.unary(Alu::Rcp, b);
        self.multiply(a, reciprocal)
    }
}

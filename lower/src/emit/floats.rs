//! Writes formulas once for floats of every width.

use std::ops::{Deref, DerefMut};

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Type, Value};

/// A builder whose float constants, the `[x]` of [`hlslc_vsir::formula`], have a given width.
pub(crate) struct Floats<'b> {
    builder: &'b mut Builder,
    ty: Type,
}

impl<'b> Floats<'b> {
    /// For formulas on floats of the type of `model`.
    #[inline]
    pub fn like(builder: &'b mut Builder, model: Value) -> Self {
        let ty = builder.function().ty(model);
        Self { builder, ty }
    }

    #[inline]
    pub fn float(&mut self, value: f32) -> Value {
        let bits = self.ty.width().float_bits(value.into());
        self.builder.constant_bits(self.ty, bits)
    }

    /// The value of a constant.
    pub fn value_of(&self, constant: Value) -> Option<f64> {
        let bits = self.function().constant_bits(constant)?;
        Some(self.ty.width().to_float(bits))
    }

    /// The sum of the products of one to four pairs. Only 32 bits have an operation for that.
    pub fn dot(&mut self, left: &[Value], right: &[Value]) -> Value {
        if self.ty == Type::Float {
            return self.builder.dot(left, right);
        }
        let mut sum = self.alu(Alu::FMul, &[left[0], right[0]]);
        for (&a, &b) in left.iter().zip(right).skip(1) {
            sum = self.alu(Alu::FMad, &[a, b, sum]);
        }
        sum
    }

    /// What `apply` makes of `value`, for an operation that takes only 32 bits.
    pub fn in_32_bits(
        &mut self,
        value: Value,
        apply: impl FnOnce(&mut Builder, Value) -> Value,
    ) -> Value {
        if self.ty == Type::Float {
            return apply(self.builder, value);
        }
        let widened = self.alu_as(Alu::FToF, Type::Float, &[value]);
        let result = apply(self.builder, widened);
        self.builder.alu_as(Alu::FToF, self.ty, &[result])
    }
}

impl Deref for Floats<'_> {
    type Target = Builder;

    #[inline]
    fn deref(&self) -> &Builder {
        self.builder
    }
}

impl DerefMut for Floats<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Builder {
        self.builder
    }
}

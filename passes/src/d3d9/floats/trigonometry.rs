//! Sines and cosines. `sincos` takes one angle between -π and π, and costs eight slots. A
//! polynomial costs about as many for four angles, and is all that `vs_1_1` has.

use std::f32::consts::{PI, TAU};

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, Op, Value};

use super::Emitter;

/// A polynomial for `cos(x)` in `x²` between -π and π, highest power first. It is FXC's, so that
/// results agree.
const COSINE: [f32; 6] = [
    -2.523985e-7,
    2.47609e-5,
    -0.0013888397,
    0.04166664,
    -0.5,
    1.0,
];

/// Whether one expression takes the sine or the cosine of two or more angles.
pub(super) fn has_vector_angles(function: &Function) -> bool {
    /// How far apart the lanes of one expression are looked for.
    const WINDOW: usize = 4;
    let mut earlier = Vec::new();
    for inst in function.placed().map(|id| &function[id]) {
        if let Op::Alu(Alu::Sin | Alu::Cos) = inst.op {
            let site = (inst.op, inst.span);
            if earlier
                .iter()
                .rev()
                .take(WINDOW)
                .any(|&other| other == site)
            {
                return true;
            }
            earlier.push(site);
        }
    }
    false
}

impl Emitter<'_> {
    /// The angle between -π and π that equals `angle` plus `phase - 0.5` turns.
    fn reduce_range(&mut self, angle: Value, phase: f32) -> Value {
        let turns = self.scale(angle, 1.0 / TAU);
        let shifted = self.offset(turns, phase);
        let fraction = self.unary(Alu::Frac, shifted);
        let scaled = self.scale(fraction, TAU);
        self.offset(scaled, -PI)
    }

    /// The sine or cosine `op`, for `sincos`.
    pub(super) fn after_range_reduction(&mut self, op: Alu, angle: Value) -> Value {
        let reduced = self.reduce_range(angle, 0.5);
        self.unary(op, reduced)
    }

    /// The sine or cosine `op`, by Horner's rule.
    pub(super) fn polynomial(&mut self, op: Alu, angle: Value) -> Value {
        // A sine is the cosine of a quarter turn less.
        let reduced = self.reduce_range(angle, if op == Alu::Sin { 0.25 } else { 0.5 });
        let square = self.multiply(reduced, reduced);
        let mut sum = self.float(COSINE[0]);
        for &coefficient in &COSINE[1..] {
            let product = self.multiply(square, sum);
            sum = self.offset(product, coefficient);
        }
        sum
    }
}

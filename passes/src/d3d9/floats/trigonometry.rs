//! Sines and cosines: `sincos` takes angles between -π and π only, and costs eight slots for each.

use std::f32::consts::{PI, TAU};

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, Op, Value};

use super::Emitter;

/// A polynomial for `cos(x)` in `x²` between -π and π, highest power first. It is FXC's, so that results agree.
const COSINE: [f32; 6] = [
    -2.523985e-7,
    2.47609e-5,
    -0.0013888397,
    0.04166664,
    -0.5,
    1.0,
];

/// Whether one expression takes the sine or cosine of two or more angles, which one polynomial does at once.
pub(super) fn has_many_angles(function: &Function) -> bool {
    let angles = function
        .placed()
        .map(|id| &function[id])
        .filter(|inst| matches!(inst.op, Op::Alu(Alu::Sin | Alu::Cos)));
    let sites: Vec<_> = angles.map(|inst| (inst.op, inst.span)).collect();
    sites
        .windows(5)
        .chain((sites.len() < 5).then_some(&sites[..]))
        .any(|near| {
            near.iter()
                .any(|site| near.iter().filter(|&it| it == site).count() >= 2)
        })
}

impl Emitter<'_> {
    /// `angle` plus `phase` turns less a half, between -π and π.
    fn reduced(&mut self, angle: Value, phase: f32) -> Value {
        let turns = self.scale(angle, 1.0 / TAU);
        let shifted = self.offset(turns, phase);
        let fraction = self.unary(Alu::Frac, shifted);
        let scaled = self.scale(fraction, TAU);
        self.offset(scaled, -PI)
    }

    /// The function, of an equal angle between -π and π.
    pub(super) fn in_range(&mut self, op: Alu, angle: Value) -> Value {
        let reduced = self.reduced(angle, 0.5);
        self.unary(op, reduced)
    }

    pub(super) fn polynomial(&mut self, op: Alu, angle: Value) -> Value {
        let centred = self.reduced(angle, if op == Alu::Sin { 0.25 } else { 0.5 });
        let square = self.multiply(centred, centred);
        let highest = self.b.float(COSINE[0]);
        COSINE[1..].iter().fold(highest, |sum, &coefficient| {
            let product = self.multiply(square, sum);
            self.offset(product, coefficient)
        })
    }
}

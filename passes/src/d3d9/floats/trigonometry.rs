//! Sines and cosines: `sincos` takes angles between -π and π only, and costs eight slots for each.

use std::f32::consts::{PI, TAU};

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, Op, Value};

use super::Emitter;

/// Chebyshev's polynomial for `cos(2πt)` in `t²`, highest power first. For `|t| <= 1/2` it is within 2e-6.
const COSINE: [f32; 6] = [-21.06543, 58.78694, -85.27084, 64.92859, -19.738978, 0.9999992];

/// Whether one expression takes the sine or cosine of three or more angles, which one polynomial does at once.
pub(super) fn has_many_angles(function: &Function) -> bool {
    let angles =
        function.placed().map(|id| &function[id]).filter(|inst| matches!(inst.op, Op::Alu(Alu::Sin | Alu::Cos)));
    let sites: Vec<_> = angles.map(|inst| (inst.op, inst.span)).collect();
    sites
        .windows(5)
        .chain((sites.len() < 5).then_some(&sites[..]))
        .any(|near| near.iter().any(|site| near.iter().filter(|&it| it == site).count() >= 3))
}

impl Emitter<'_> {
    /// The fraction of `angle` in turns, plus `phase`.
    fn turns(&mut self, angle: Value, phase: f32) -> Value {
        let turns = self.scale(angle, 1.0 / TAU);
        let shifted = self.offset(turns, phase);
        self.unary(Alu::Frac, shifted)
    }

    /// The function, of an equal angle between -π and π.
    pub(super) fn in_range(&mut self, op: Alu, angle: Value) -> Value {
        let turns = self.turns(angle, 0.5);
        let scaled = self.scale(turns, TAU);
        let reduced = self.offset(scaled, -PI);
        self.unary(op, reduced)
    }

    pub(super) fn polynomial(&mut self, op: Alu, angle: Value) -> Value {
        let turns = self.turns(angle, if op == Alu::Sin { 0.25 } else { 0.5 });
        let centred = self.offset(turns, -0.5);
        let square = self.multiply(centred, centred);
        let highest = self.b.float(COSINE[0]);
        COSINE[1..].iter().fold(highest, |sum, &coefficient| {
            let product = self.multiply(square, sum);
            self.offset(product, coefficient)
        })
    }
}

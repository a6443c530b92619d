//! Conversions between types, by the rules of [`hlslc_hir::ExprKind::Convert`].

use hlslc_common::arithmetic::Alu;
use hlslc_hir::{Numeric, Scalar, TypeId};
use hlslc_vsir::{self as vsir, Op, Value};

use super::Emitter;
use crate::types::{Scalars, by_kind, lane_type, leaf_lanes};
use crate::{Lanes, Result};

impl Emitter<'_> {
    /// A cast between any two types.
    pub fn convert(&mut self, lanes: Lanes, from: TypeId, to: TypeId) -> Result<Lanes> {
        if from == to {
            return Ok(lanes);
        }
        if let (Some(from), Some(to)) = (from.numeric(), to.numeric()) {
            return Ok(self.convert_numeric(&lanes, from, to));
        }
        let mut scalars = Scalars::new();
        self.cx.types.push_scalars(from, &mut scalars);
        self.fill_from(&lanes, &scalars, to)
    }

    fn convert_numeric(&mut self, lanes: &[Value], from: Numeric, to: Numeric) -> Lanes {
        let count = to.components() as usize;
        if from.components() == 1 {
            return Lanes::from_elem(self.convert_scalar(lanes[0], from.scalar, to.scalar), count);
        }
        let keeps_corner = from.is_matrix()
            && to.is_matrix()
            && from.rows >= to.rows
            && from.columns >= to.columns;
        let columns = usize::from(to.columns);
        let mut out = Lanes::new();
        for index in 0..count {
            let source = if keeps_corner {
                index / columns * usize::from(from.columns) + index % columns
            } else {
                index
            };
            out.push(match lanes.get(source) {
                Some(&lane) => self.convert_scalar(lane, from.scalar, to.scalar),
                // An `out` argument may be wider than its parameter, and then gets zeros.
                None => self.constant(lane_type(to.scalar), 0),
            });
        }
        out
    }

    /// Fills a value of type `to` from the first of `lanes`, or from the only one. `scalars` has
    /// their types.
    pub fn fill_from(
        &mut self,
        lanes: &[Value],
        scalars: &[Option<Scalar>],
        to: TypeId,
    ) -> Result<Lanes> {
        let mut out = Lanes::with_capacity(self.spend_on(to)?);
        self.cx.types.for_each_leaf(to, &mut |leaf| {
            let wanted = leaf.numeric().map(|numeric| numeric.scalar);
            for _ in 0..leaf_lanes(leaf).0 {
                let source = if scalars.len() > 1 { out.len() } else { 0 };
                out.push(match (scalars.get(source), wanted) {
                    (Some(&Some(from)), Some(to)) => self.convert_scalar(lanes[source], from, to),
                    (Some(None), None) => lanes[source],
                    // The source has run out, or has an object for a number or the reverse.
                    (_, Some(to)) => self.constant(lane_type(to), 0),
                    (_, None) => self.undef(vsir::Type::Handle),
                });
            }
        });
        Ok(out)
    }

    /// Converts each of `lanes`.
    pub fn convert_each(&mut self, lanes: &[Value], from: Scalar, to: Scalar) -> Lanes {
        let convert = |&lane| self.convert_scalar(lane, from, to);
        lanes.iter().map(convert).collect()
    }

    /// Marks a value of a narrow type that is widened here, if FXC may hold it in a narrow register.
    /// The pass `note-narrow-variables` reads the marks.
    fn mark_narrow(&mut self, value: Value, scalar: Scalar) -> Value {
        let source = self.function().op(value);
        let may_be_merged = matches!(source, Op::Param | Op::Alu(Alu::Select));
        if self.cx.rules.asks_for_narrow_variables() && (may_be_merged || self.cx.is_unoptimised())
        {
            self.with_precision(scalar, |code| code.marked_copy(value))
        } else {
            value
        }
    }

    pub fn convert_scalar(&mut self, mut value: Value, from: Scalar, to: Scalar) -> Value {
        if from.is_minimum_precision() && !to.is_minimum_precision() {
            value = self.mark_narrow(value, from);
        }
        let ty = lane_type(to);
        if lane_type(from) == ty {
            return value;
        }
        // A copy of an uninitialised variable is no error, but arithmetic on one would be.
        if self.is_undefined(value) {
            return self.undef(ty);
        }
        self.with_precision(to, |code| match (from, to) {
            (Scalar::Bool, _) => {
                let one = code.constant_bits(ty, by_kind(to, ty.width().float_bits(1.0), 1, 1));
                let zero = code.constant(ty, 0);
                code.alu(Alu::Select, &[value, one, zero])
            }
            (_, Scalar::Bool) => {
                let zero = code.constant(lane_type(from), 0);
                code.alu(by_kind(from, Alu::FNe, Alu::INe, Alu::INe), &[value, zero])
            }
            _ if to.is_float() => {
                code.alu_as(by_kind(from, Alu::FToF, Alu::IToF, Alu::UToF), ty, &[value])
            }
            _ if from.is_unsigned() => code.alu_as(Alu::UToU, ty, &[value]),
            _ if from.is_integer() => code.alu_as(Alu::IToI, ty, &[value]),
            _ if to.is_unsigned() => code.alu_as(Alu::FToU, ty, &[value]),
            _ => code.alu_as(Alu::FToI, ty, &[value]),
        })
    }
}

//! Conversions between types.

use hlslc_common::arithmetic::Alu;
use hlslc_hir::{Numeric, Scalar, TypeId};
use hlslc_vsir::{self as vsir, Value};
use smallvec::SmallVec;

use super::lanes::{for_each_leaf, lane_type};
use super::{Lanes, Lowerer, Result};

/// The scalar type of each component of a value; `None` for an object.
pub(super) type Kinds = SmallVec<[Option<Scalar>; 16]>;

impl Lowerer<'_> {
    /// A cast, by the rules of [`hlslc_hir::ExprKind::Convert`].
    pub(super) fn convert(&mut self, lanes: Lanes, from: TypeId, to: TypeId) -> Result<Lanes> {
        match (from.numeric(), to.numeric()) {
            _ if from == to => Ok(lanes),
            (Some(from), Some(to)) => Ok(self.convert_numeric(&lanes, from, to)),
            _ => {
                let mut kinds = Kinds::new();
                self.kinds(from, &mut kinds);
                self.convert_components(&lanes, &kinds, to)
            }
        }
    }

    fn convert_numeric(&mut self, lanes: &[Value], from: Numeric, to: Numeric) -> Lanes {
        let mut out = Lanes::new();
        let (from_columns, to_columns) = (usize::from(from.columns), usize::from(to.columns));
        let corner = from.is_matrix()
            && to.is_matrix()
            && from.rows >= to.rows
            && from.columns >= to.columns;
        for index in 0..to.components() as usize {
            if from.components() == 1 && index > 0 {
                out.push(out[0]);
                continue;
            }
            let source = if corner {
                index / to_columns * from_columns + index % to_columns
            } else {
                index
            };
            // An `out` argument may be wider than its parameter, and then gets zeros.
            out.push(match lanes.get(source) {
                Some(&component) => self.convert_scalar(component, from.scalar, to.scalar),
                None => self.b.constant(lane_type(to.scalar), 0),
            });
        }
        out
    }

    /// Appends the kinds of the components of `ty`.
    pub(super) fn kinds(&self, ty: TypeId, kinds: &mut Kinds) {
        for_each_leaf(self.module, ty, &mut |leaf| match leaf.numeric() {
            Some(numeric) => kinds.extend(std::iter::repeat_n(
                Some(numeric.scalar),
                numeric.components() as usize,
            )),
            None => kinds.push(None),
        });
    }

    /// Fills a value of type `to` from the first components of another, or from its only one.
    pub(super) fn convert_components(
        &mut self,
        lanes: &[Value],
        kinds: &[Option<Scalar>],
        to: TypeId,
    ) -> Result<Lanes> {
        let mut out = Lanes::with_capacity(self.reserve(to)?);
        let mut position = 0;
        for_each_leaf(self.module, to, &mut |leaf| {
            let scalar = leaf.numeric().map(|numeric| numeric.scalar);
            for _ in 0..leaf.numeric().map_or(1, Numeric::components) {
                out.push(match (kinds.get(position).copied(), scalar) {
                    (Some(Some(from)), Some(to)) => self.convert_scalar(lanes[position], from, to),
                    (Some(None), None) => lanes[position],
                    (_, Some(to)) => self.b.constant(lane_type(to), 0),
                    (_, None) => self.b.undef(vsir::Type::Handle),
                });
                if kinds.len() > 1 {
                    position += 1;
                }
            }
        });
        Ok(out)
    }

    /// Converts every component of `lanes`.
    pub(super) fn convert_all(&mut self, lanes: &[Value], from: Scalar, to: Scalar) -> Lanes {
        let convert = |&lane| self.convert_scalar(lane, from, to);
        lanes.iter().map(convert).collect()
    }

    /// Converts one component.
    fn convert_scalar(&mut self, value: Value, from: Scalar, to: Scalar) -> Value {
        let ty = lane_type(to);
        if lane_type(from) == ty {
            return value;
        }
        if self.b.function().op(value) == vsir::Op::Undef {
            return self.b.undef(ty);
        }
        self.computing_in(to, |Self { b, .. }| match (from, to) {
            (Scalar::Bool, _) => {
                let one = by_kind(to, ty.width().float_bits(1.0), 1, 1);
                let args = [value, b.constant_bits(ty, one), b.constant(ty, 0)];
                b.alu(Alu::Select, &args)
            }
            (_, Scalar::Bool) => {
                let zero = b.constant(lane_type(from), 0);
                b.alu(by_kind(from, Alu::FNe, Alu::INe, Alu::INe), &[value, zero])
            }
            _ if to.is_float() => {
                b.alu_as(by_kind(from, Alu::FToF, Alu::IToF, Alu::UToF), ty, &[value])
            }
            _ => b.alu_as(by_kind(to, Alu::FToF, Alu::FToI, Alu::FToU), ty, &[value]),
        })
    }
}

/// Chooses by whether a scalar type is floating, signed or unsigned.
pub(super) fn by_kind<T>(scalar: Scalar, float: T, signed: T, unsigned: T) -> T {
    if scalar.is_float() {
        float
    } else if scalar.is_unsigned() {
        unsigned
    } else {
        signed
    }
}

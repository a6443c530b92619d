//! Conversions between types.

use hlslc_common::arithmetic::Alu;
use hlslc_common::double::DoubleOp;
use hlslc_hir::{Numeric, Scalar, TypeId};
use hlslc_vsir::{self as vsir, Value};
use smallvec::SmallVec;

use super::lanes::{for_each_leaf, lane_type, width};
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
        let (mut out, size) = (Lanes::new(), width(from.scalar));
        let (from_columns, to_columns) = (usize::from(from.columns), usize::from(to.columns));
        let corner = from.is_matrix()
            && to.is_matrix()
            && from.rows >= to.rows
            && from.columns >= to.columns;
        for index in 0..to.components() as usize {
            if from.components() == 1 && index > 0 {
                (0..width(to.scalar)).for_each(|half| out.push(out[half]));
                continue;
            }
            let source = if corner {
                index / to_columns * from_columns + index % to_columns
            } else {
                index
            };
            // An `out` argument may be wider than its parameter, and then gets zeros.
            match lanes.get(source * size..(source + 1) * size) {
                Some(component) => self.convert_scalar(component, from.scalar, to.scalar, &mut out),
                None => (0..width(to.scalar))
                    .for_each(|_| out.push(self.b.constant(lane_type(to.scalar), 0))),
            }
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
        let (mut position, mut lane) = (0, 0);
        for_each_leaf(self.module, to, &mut |leaf| {
            let scalar = leaf.numeric().map(|numeric| numeric.scalar);
            for _ in 0..leaf.numeric().map_or(1, Numeric::components) {
                let kind = kinds.get(position).copied();
                let size = kind.flatten().map_or(1, width);
                match (kind, scalar) {
                    (Some(Some(from)), Some(to)) => {
                        self.convert_scalar(&lanes[lane..lane + size], from, to, &mut out)
                    }
                    (Some(None), None) => out.push(lanes[lane]),
                    (_, Some(to)) => {
                        (0..width(to)).for_each(|_| out.push(self.b.constant(lane_type(to), 0)))
                    }
                    (_, None) => out.push(self.b.undef(vsir::Type::Handle)),
                }
                if kinds.len() > 1 {
                    (position, lane) = (position + 1, lane + size);
                }
            }
        });
        Ok(out)
    }

    /// Converts every component of `lanes`.
    pub(super) fn convert_all(&mut self, lanes: &[Value], from: Scalar, to: Scalar) -> Lanes {
        let mut out = Lanes::new();
        lanes
            .chunks(width(from))
            .for_each(|component| self.convert_scalar(component, from, to, &mut out));
        out
    }

    /// Appends one converted component.
    fn convert_scalar(&mut self, component: &[Value], from: Scalar, to: Scalar, out: &mut Lanes) {
        if lane_type(from) == lane_type(to) && width(from) == width(to) {
            return out.extend_from_slice(component);
        }
        let value = component[0];
        if self.b.function().op(value) == vsir::Op::Undef {
            return (0..width(to)).for_each(|_| out.push(self.b.undef(lane_type(to))));
        }
        self.computing_in(to, |Self { b, .. }| match (from, to) {
            (Scalar::Bool, _) => {
                let one: &[u32] = match to {
                    Scalar::Double => &hlslc_common::double::split(1.0),
                    _ if to.is_float() => &[1f32.to_bits()],
                    _ => &[1],
                };
                for &bits in one {
                    let args = [
                        value,
                        b.constant(lane_type(to), bits),
                        b.constant(lane_type(to), 0),
                    ];
                    out.push(b.alu(Alu::Select, &args));
                }
            }
            (Scalar::Double, Scalar::Bool) => {
                let zero = b.int(0);
                out.push(b.double(DoubleOp::Ne, &[value, component[1], zero, zero])[0]);
            }
            (_, Scalar::Bool) => {
                let zero = b.constant(lane_type(from), 0);
                out.push(b.alu(
                    if from.is_float() { Alu::FNe } else { Alu::INe },
                    &[value, zero],
                ));
            }
            (Scalar::Double, _) => {
                let op = by_kind(to, DoubleOp::ToFloat, DoubleOp::ToInt, DoubleOp::ToUint);
                out.push(b.double(op, component)[0]);
            }
            (_, Scalar::Double) => {
                let op = by_kind(
                    from,
                    DoubleOp::FromFloat,
                    DoubleOp::FromInt,
                    DoubleOp::FromUint,
                );
                out.extend(b.double(op, component));
            }
            _ if to.is_float() => out.push(b.alu(
                if from.is_unsigned() {
                    Alu::UToF
                } else {
                    Alu::IToF
                },
                component,
            )),
            _ => out.push(b.alu(
                if to.is_unsigned() {
                    Alu::FToU
                } else {
                    Alu::FToI
                },
                component,
            )),
        });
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

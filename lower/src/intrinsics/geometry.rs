//! The functions of whole vectors and matrices.

use hlslc_hir::{BinaryOp, Intrinsic, Scalar, TypeId};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Builder, Op, Type, Value};
use smallvec::smallvec;

use super::components::power;
use super::formula;
use crate::lanes::scalar_of;
use crate::{Lanes, Lowerer, Result};

/// A little over 255, so that truncation gives back the byte that a colour was made from.
const BYTE_SCALE: f32 = 255.0 + 1.0 / 512.0;

/// The functions of float vectors; `None` for any other.
pub(super) fn function(b: &mut Builder, intrinsic: Intrinsic, inputs: &[Lanes]) -> Option<Lanes> {
    let first = &inputs.first()?[..];
    Some(match intrinsic {
        Intrinsic::Length => smallvec![length(b, first)],
        Intrinsic::Distance => {
            let difference: Lanes = first
                .iter()
                .zip(&inputs[1])
                .map(|(&x, &y)| b.subtract(x, y))
                .collect();
            smallvec![length(b, &difference)]
        }
        Intrinsic::Normalize => {
            let square = b.dot(first, first);
            first
                .iter()
                .map(|&x| formula!(b, (FMul x (Rsq square))))
                .collect()
        }
        Intrinsic::Cross => cross(b, first, &inputs[1]),
        Intrinsic::Determinant => smallvec![determinant(b, first)],
        Intrinsic::FaceForward => {
            let facing = b.dot(&inputs[1], &inputs[2]);
            first
                .iter()
                .map(|&x| formula!(b, (Select (FGe facing [0.0]) (FNeg x) x)))
                .collect()
        }
        Intrinsic::Reflect => {
            let along = b.dot(first, &inputs[1]);
            let twice = formula!(b, (FNeg (FAdd along along)));
            first
                .iter()
                .zip(&inputs[1])
                .map(|(&ray, &normal)| formula!(b, (FAdd (FMul normal twice) ray)))
                .collect()
        }
        Intrinsic::Refract => refract(b, first, &inputs[1], inputs[2][0]),
        Intrinsic::Lit => {
            let (diffuse, half) = (first[0], inputs[1][0]);
            let facing = formula!(b, (And (FGe diffuse [0.0]) (FGe half [0.0])));
            lighting(b, inputs, facing)
        }
        Intrinsic::ColorToUbyte4 => [2, 1, 0, 3]
            .map(|at| first[at])
            .into_iter()
            .map(|x| formula!(b, (FToI (FMul x [BYTE_SCALE]))))
            .collect(),
        _ => return None,
    })
}

/// `lit` before shader model 4, where a product of zero gives no highlight.
pub(super) fn legacy_lighting(b: &mut Builder, inputs: &[Lanes]) -> Lanes {
    let (diffuse, half) = (inputs[0][0], inputs[1][0]);
    let facing = formula!(b, (And (FLt [0.0] diffuse) (FLt [0.0] half)));
    lighting(b, inputs, facing)
}

/// The result of `lit`, which has a highlight if `facing` holds.
fn lighting(b: &mut Builder, inputs: &[Lanes], facing: Value) -> Lanes {
    let (diffuse, one) = (inputs[0][0], b.float(1.0));
    let shine = power(b, inputs[1][0], inputs[2][0], 1);
    smallvec![
        one,
        formula!(b, (FMax diffuse [0.0])),
        formula!(b, (Select facing shine [0.0])),
        one
    ]
}

/// `D3DCOLORtoUBYTE4` before shader model 4, where FXC takes the scaled colour to be whole and does not truncate it.
pub(super) fn whole_bytes(b: &mut Builder, colour: &[Value]) -> Lanes {
    let byte = |at: usize| {
        let (x, op) = (colour[at], Op::Legacy(LegacyOp::Address));
        let scaled = formula!(b, (FMul x [BYTE_SCALE]));
        b.emit(op, Type::Int, 1, &[scaled])[0]
    };
    [2, 1, 0, 3].into_iter().map(byte).collect()
}

fn length(b: &mut Builder, vector: &[Value]) -> Value {
    if let [x] = *vector {
        return formula!(b, (FAbs x));
    }
    let square = b.dot(vector, vector);
    formula!(b, (Sqrt square))
}

/// The determinant of the rows `[p, q]` and `[r, s]`.
fn minor(b: &mut Builder, [p, q, r, s]: [Value; 4]) -> Value {
    formula!(b, (FAdd (FMul p s) (FNeg (FMul q r))))
}

fn cross(b: &mut Builder, left: &[Value], right: &[Value]) -> Lanes {
    [(1, 2), (2, 0), (0, 1)]
        .into_iter()
        .map(|(i, j)| minor(b, [left[i], left[j], right[i], right[j]]))
        .collect()
}

/// Expands along the first column, or along the first row if the rows are what registers hold.
fn determinant(b: &mut Builder, matrix: &[Value]) -> Value {
    let size = matrix.len().isqrt();
    let (between, within) = if size > 1 && matrix[0].inst() == matrix[1].inst() {
        (size, 1)
    } else {
        (1, size)
    };
    let column = |at: usize| -> Lanes {
        matrix
            .iter()
            .copied()
            .skip(at * between)
            .step_by(within)
            .take(size)
            .collect()
    };
    let cofactors: Lanes = match *matrix {
        [only] => return only,
        [p, q, r, s] => return minor(b, [p, q, r, s]),
        _ if size == 3 => cross(b, &column(1), &column(2)),
        _ => (0..size)
            .map(|row| {
                let [second, third, fourth] = [1, 2, 3].map(|at| {
                    let mut rest = column(at);
                    rest.remove(row);
                    rest
                });
                let normal = if row % 2 == 0 {
                    cross(b, &third, &fourth)
                } else {
                    cross(b, &fourth, &third)
                };
                b.dot(&normal, &second)
            })
            .collect(),
    };
    b.dot(&cofactors, &column(0))
}

fn refract(b: &mut Builder, ray: &[Value], normal: &[Value], ratio: Value) -> Lanes {
    let along = b.dot(ray, normal);
    let sine_squared = formula!(b, (FAdd (FNeg (FMul along along)) [1.0]));
    let cosine_squared = formula!(b, (FAdd (FNeg (FMul (FMul ratio ratio) sine_squared)) [1.0]));
    let bend = formula!(b, (FAdd (FMul ratio along) (Sqrt cosine_squared)));
    let passes = formula!(b, (FGe cosine_squared [0.0]));
    let component = |(&ray, &normal)| formula!(b, (Select passes (FAdd (FMul ratio ray) (FNeg (FMul bend normal))) [0.0]));
    ray.iter().zip(normal).map(component).collect()
}

pub(super) fn transposed(matrix: &[Value], ty: TypeId) -> Lanes {
    let columns = ty.numeric().map_or(1, |numeric| numeric.columns.into());
    (0..columns)
        .flat_map(|column| matrix.iter().skip(column).step_by(columns).copied())
        .collect()
}

impl Lowerer<'_> {
    /// `mul` of a matrix and a vector or another matrix.
    pub(super) fn product(
        &mut self,
        inputs: &[Lanes],
        [left, right]: [TypeId; 2],
    ) -> Result<Lanes> {
        let scalar = scalar_of(left);
        let inner = left.numeric().map_or(1, |numeric| numeric.columns.into());
        let is_matrix = right.numeric().is_some_and(|numeric| numeric.is_matrix());
        let columns = if is_matrix {
            transposed(&inputs[1], right)
        } else {
            inputs[1].clone()
        };
        let mut lanes = Lanes::new();
        for row in inputs[0].chunks(inner) {
            for column in columns.chunks(inner) {
                lanes.extend_from_slice(&self.inner_product(scalar, row, column)?);
            }
        }
        Ok(lanes)
    }

    pub(super) fn inner_product(
        &mut self,
        scalar: Scalar,
        left: &[Value],
        right: &[Value],
    ) -> Result<Lanes> {
        if scalar.is_float() && scalar != Scalar::Double {
            return Ok(smallvec![self.b.dot(left, right)]);
        }
        let products = self.binary(BinaryOp::Multiply, scalar, left, right)?;
        let (first, rest) = products.split_at(1);
        rest.chunks(1).try_fold(first.into(), |sum: Lanes, next| {
            self.binary(BinaryOp::Add, scalar, &sum, next)
        })
    }

    /// `dst`: 1, the product of the second components, the third of one vector and the fourth of the other.
    pub(super) fn distance_vector(&mut self, scalar: Scalar, inputs: &[Lanes]) -> Result<Lanes> {
        let component = |input: usize, at: usize| &inputs[input][at..=at];
        let one = self.b.float(1.0);
        let mut lanes = self.convert_all(&[one], Scalar::Float, scalar);
        lanes.extend(self.binary(BinaryOp::Multiply, scalar, component(0, 1), component(1, 1))?);
        lanes.extend(component(0, 2).iter().chain(component(1, 3)).copied());
        Ok(lanes)
    }
}

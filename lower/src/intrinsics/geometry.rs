//! The functions of whole vectors and matrices.

use hlslc_hir::{BinaryOp, Intrinsic, Scalar, TypeId};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Builder, Op, Type, Value, formula};
use smallvec::smallvec;

use super::Application;
use super::components::power;
use crate::emit::{Emitter, Floats};
use crate::{Lanes, Result};

/// The functions of float vectors. Any other gives `None`.
pub(super) fn of_float_vectors(
    code: &mut Emitter<'_>,
    intrinsic: Intrinsic,
    inputs: &[Lanes],
) -> Option<Lanes> {
    let first = inputs.first()?;
    match intrinsic {
        Intrinsic::Lit => return Some(lighting(code, first[0], inputs[1][0], inputs[2][0])),
        Intrinsic::ColorToUbyte4 => return Some(colour_bytes(code, first)),
        _ => {}
    }
    let code = &mut Floats::like(code, *first.first()?);
    Some(match intrinsic {
        Intrinsic::Length => smallvec![length(code, first)],
        Intrinsic::Distance => {
            let pairs = first.iter().zip(&inputs[1]);
            let difference: Lanes = pairs.map(|(&x, &y)| code.subtract(x, y)).collect();
            smallvec![length(code, &difference)]
        }
        Intrinsic::Normalize => {
            let square = code.dot(first, first);
            let scale = |&x| formula!(code, (FMul x (Rsq square)));
            first.iter().map(scale).collect()
        }
        Intrinsic::Cross => cross(code, first, &inputs[1]),
        Intrinsic::Determinant => smallvec![determinant(code, first)],
        Intrinsic::FaceForward => {
            let facing = code.dot(&inputs[1], &inputs[2]);
            let turn = |&x| formula!(code, (Select (FGe facing [0.0]) (FNeg x) x));
            first.iter().map(turn).collect()
        }
        Intrinsic::Reflect => reflect(code, first, &inputs[1]),
        Intrinsic::Refract => refract(code, first, &inputs[1], inputs[2][0]),
        _ => return None,
    })
}

/// `lit`, given the cosines towards the light and towards the half vector.
fn lighting(code: &mut Emitter<'_>, diffuse: Value, half: Value, exponent: Value) -> Lanes {
    let has_instruction = code.cx.rules.has_lit_instruction();
    let code = &mut Floats::like(code, diffuse);
    let has_highlight = if has_instruction {
        formula!(code, (And (FLt [0.0] diffuse) (FLt [0.0] half)))
    } else {
        formula!(code, (And (FGe diffuse [0.0]) (FGe half [0.0])))
    };
    let one = code.float(1.0);
    let highlight = power(code, half, exponent, 1);
    let lit = formula!(code, (FMax diffuse [0.0]));
    let specular = formula!(code, (Select has_highlight highlight [0.0]));
    smallvec![one, lit, specular, one]
}

/// `D3DCOLORtoUBYTE4`, which also swaps red and blue.
fn colour_bytes(code: &mut Emitter<'_>, colour: &[Value]) -> Lanes {
    /// A little over 255, so that truncation gives back the byte that a channel was made from.
    const SCALE: f32 = 255.0 + 1.0 / 512.0;
    let mut bytes = Lanes::new();
    for channel in [2, 1, 0, 3].map(|at| colour[at]) {
        let scale = Floats::like(code, channel).float(SCALE);
        let scaled = formula!(code, (FMul channel scale));
        bytes.push(if code.cx.rules.takes_colour_bytes_as_whole() {
            code.emit_scalar(Op::Legacy(LegacyOp::Address), Type::Int, &[scaled])
        } else {
            formula!(code, (FToI scaled))
        });
    }
    bytes
}

fn length(b: &mut Floats<'_>, vector: &[Value]) -> Value {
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
    let component = |(i, j): (usize, usize)| minor(b, [left[i], left[j], right[i], right[j]]);
    [(1, 2), (2, 0), (0, 1)]
        .into_iter()
        .map(component)
        .collect()
}

/// Laplace expansion along the first column.
fn determinant(b: &mut Floats<'_>, matrix: &[Value]) -> Value {
    match *matrix {
        [only] => return only,
        [p, q, r, s] => return minor(b, [p, q, r, s]),
        _ => {}
    }
    let size = matrix.len().isqrt();
    // The transpose has the same determinant. So where registers hold the rows, those serve as
    // columns, and the products need no gathering.
    let has_rows_in_registers = matrix[0].inst() == matrix[1].inst();
    let column = |at: usize| -> Lanes {
        if has_rows_in_registers {
            matrix[at * size..][..size].into()
        } else {
            matrix[at..].iter().step_by(size).copied().collect()
        }
    };
    if size == 3 {
        let cofactors = cross(b, &column(1), &column(2));
        return b.dot(&cofactors, &column(0));
    }
    let mut cofactors = Lanes::new();
    for row in 0..size {
        let [second, third, fourth] = [1, 2, 3].map(|at| {
            let mut rest = column(at);
            rest.remove(row);
            rest
        });
        // The minor is a triple product, and swapping two of its vectors changes the sign.
        let normal = if row % 2 == 0 {
            cross(b, &third, &fourth)
        } else {
            cross(b, &fourth, &third)
        };
        cofactors.push(b.dot(&normal, &second));
    }
    b.dot(&cofactors, &column(0))
}

fn reflect(b: &mut Floats<'_>, ray: &[Value], normal: &[Value]) -> Lanes {
    let along = b.dot(ray, normal);
    let scale = formula!(b, (FNeg (FAdd along along)));
    let component = |(&ray, &normal)| formula!(b, (FAdd (FMul normal scale) ray));
    ray.iter().zip(normal).map(component).collect()
}

/// Snell's law. A ray that is totally reflected gives zero.
fn refract(b: &mut Floats<'_>, ray: &[Value], normal: &[Value], ratio: Value) -> Lanes {
    let along = b.dot(ray, normal);
    let sine_squared = formula!(b, (FAdd (FNeg (FMul along along)) [1.0]));
    let cosine_squared = formula!(b, (FAdd (FNeg (FMul (FMul ratio ratio) sine_squared)) [1.0]));
    let bend = formula!(b, (FAdd (FMul ratio along) (Sqrt cosine_squared)));
    let passes = formula!(b, (FGe cosine_squared [0.0]));
    let component = |(&ray, &normal)| {
        let bent = formula!(b, (FAdd (FMul ratio ray) (FNeg (FMul bend normal))));
        formula!(b, (Select passes bent [0.0]))
    };
    ray.iter().zip(normal).map(component).collect()
}

fn columns_of(ty: TypeId) -> usize {
    ty.numeric().map_or(1, |numeric| numeric.columns.into())
}

pub(super) fn transposed(matrix: &[Value], ty: TypeId) -> Lanes {
    let columns = columns_of(ty);
    let column = |at: usize| matrix[at..].iter().step_by(columns).copied();
    (0..columns).flat_map(column).collect()
}

/// `mul` where at least one side is a matrix. A vector is a row on the left, and a column on the
/// right.
pub(super) fn matrix_product(code: &mut Emitter<'_>, call: Application<'_>) -> Result<Lanes> {
    let [left, right] = call.types;
    let length = columns_of(left);
    let columns = match right.numeric() {
        Some(numeric) if numeric.is_matrix() => transposed(&call.inputs[1], right),
        _ => call.inputs[1].clone(),
    };
    let mut lanes = Lanes::new();
    for row in call.inputs[0].chunks(length) {
        for column in columns.chunks(length) {
            lanes.push(inner_product(code, call.scalar(), row, column)?);
        }
    }
    Ok(lanes)
}

pub(super) fn inner_product(
    code: &mut Emitter<'_>,
    scalar: Scalar,
    left: &[Value],
    right: &[Value],
) -> Result<Value> {
    if scalar.is_float() && scalar != Scalar::Double {
        return Ok(Floats::like(code, left[0]).dot(left, right));
    }
    let products = code.binary(BinaryOp::Multiply, scalar, left, right)?;
    let mut sum = products[0];
    for &product in &products[1..] {
        sum = code.binary(BinaryOp::Add, scalar, &[sum], &[product])?[0];
    }
    Ok(sum)
}

/// `dst(a, b)`, which is `(1, a.y * b.y, a.z, b.w)`.
pub(super) fn distance_vector(code: &mut Emitter<'_>, call: Application<'_>) -> Result<Lanes> {
    let a = &call.inputs[0];
    let b = &call.inputs[1];
    let one = code.float(1.0);
    let one = code.convert_scalar(one, Scalar::Float, call.scalar());
    let product = code.binary(BinaryOp::Multiply, call.scalar(), &[a[1]], &[b[1]])?[0];
    Ok(smallvec![one, product, a[2], b[3]])
}

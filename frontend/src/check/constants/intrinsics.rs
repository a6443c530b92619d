//! The values of built-in functions on constants.

use hlslc_common::Dialect;
use hlslc_common::arithmetic::{Alu, NAN, Width, Widths};
use hlslc_hir::{BinaryOp, Intrinsic, Numeric, Scalar, UnaryOp};
use smallvec::{SmallVec, smallvec};

use super::{Number, Numbers, folding_type};

type Floats = SmallVec<[f64; 16]>;

/// What `D3DCOLORtoUBYTE4` multiplies by, according to its documentation.
const UBYTE_SCALE: f64 = 255.001953;

/// The components of the result, or `None` if the call is left to the shader.
///
/// `inputs` are the first three arguments, with an empty slice for each that the function lacks.
/// `first` is the type of the first.
pub fn evaluate(
    dialect: Dialect,
    intrinsic: Intrinsic,
    inputs: [&[Number]; 3],
    mut first: Numeric,
) -> Option<Numbers> {
    use Intrinsic::*;
    if !matches!(intrinsic, AsFloat | AsInt | AsUint) {
        first.scalar = folding_type(dialect, first.scalar);
    }
    // FXC gives these other values than the instructions do, and DXC does not.
    match intrinsic {
        Round if dialect.is_dxc() => {
            let rounded = |value: &Number| Number::Float(value.to_f64().round_ties_even());
            return Some(inputs[0].iter().map(rounded).collect());
        }
        Normalize if dialect.is_dxc() && inputs[0].iter().all(|value| value.is_zero()) => {
            return Some(smallvec![Number::Float(f64::NAN); inputs[0].len()]);
        }
        _ => {}
    }
    if let Some(result) = linear_algebra(intrinsic, inputs, first) {
        return Some(result);
    }
    if let Some(result) = geometry(intrinsic, inputs, first) {
        return Some(result.into_iter().map(Number::Float).collect());
    }
    let mut result = Numbers::new();
    for (index, &a) in inputs[0].iter().enumerate() {
        let operands = inputs.map(|input| input.get(index).copied().unwrap_or(a));
        result.push(component(intrinsic, operands, first.scalar)?);
    }
    Some(result)
}

/// One component of a function that works component by component. `scalar` is its inputs' type.
fn component(intrinsic: Intrinsic, [a, b, c]: [Number; 3], scalar: Scalar) -> Option<Number> {
    use Intrinsic::*;
    let width = scalar.width();
    let bits = a.to_bits(scalar);
    let word = bits as u32;
    let at_width = |op: Alu, result: Width| {
        let widths = Widths {
            operands: width,
            result,
        };
        op.evaluate_at(widths, &[bits, 0, 0, 0])
    };
    let unsigned = |word: u32| Number::Unsigned(word.into());
    Some(match intrinsic {
        Abs if scalar.is_float() => Number::Float(a.to_f64().abs()),
        Abs if a.is_negative() => a.unary(UnaryOp::Negate, scalar),
        Abs => a,
        AsDouble => {
            let value = f64::from_bits(b.to_bits(scalar) << u32::BITS | u64::from(word));
            if value.is_nan() {
                return None;
            }
            Number::Float(value)
        }
        // Folding would lose the payload of a NaN.
        AsFloat if f32::from_bits(word).is_nan() && word != NAN => return None,
        AsFloat => Number::Float(f32::from_bits(word).into()),
        AsInt => Number::wrapped(word.into(), Scalar::Int),
        AsUint | AsUint16 => unsigned(word),
        AsFloat16 if width.to_float(bits).is_nan() => return None,
        AsFloat16 => Number::Float(width.to_float(bits)),
        AsInt16 => Number::wrapped(bits, Scalar::Int16),
        And => a.binary(BinaryOp::And, b, scalar),
        Or => a.binary(BinaryOp::Or, b, scalar),
        Clamp => a.max(b).min(c),
        CountBits => unsigned(bits.count_ones()),
        F16ToF32 => Number::Float(f32::from_bits(Alu::F16ToF32.evaluate(&[word])).into()),
        F32ToF16 => unsigned(Alu::F32ToF16.evaluate(&[word])),
        FirstBitHigh => {
            // In a negative number it finds the highest bit that is clear.
            let searched = if a.is_negative() {
                !bits & width.mask()
            } else {
                bits
            };
            unsigned(searched.checked_ilog2().unwrap_or(u32::MAX))
        }
        FirstBitLow => Number::Unsigned(at_width(Alu::FirstBitLow, Width::W32)),
        IsFinite => Number::Bool(a.rounded_to_float().to_f64().is_finite()),
        IsInf => Number::Bool(a.rounded_to_float().to_f64().is_infinite()),
        IsNan => Number::Bool(a.is_nan()),
        IsNormal => Number::Bool(width.is_normal(bits)),
        Mad => multiply_add(a, b, c, scalar),
        Max => a.max(b),
        Min => a.min(b),
        ReverseBits => Number::wrapped(at_width(Alu::ReverseBits, width), scalar),
        Sign if a.is_negative() => Number::Signed(-1),
        Sign => Number::Signed((a.to_f64() > 0.0).into()),
        _ => Number::Float(float_component(intrinsic, [a, b, c].map(Number::to_f64))?),
    })
}

fn multiply_add(a: Number, b: Number, c: Number, scalar: Scalar) -> Number {
    let product = a.binary(BinaryOp::Multiply, b, scalar);
    product.binary(BinaryOp::Add, c, scalar)
}

/// [`component`] for the functions from floats to floats.
fn float_component(intrinsic: Intrinsic, [a, b, c]: [f64; 3]) -> Option<f64> {
    use Intrinsic::*;
    Some(match intrinsic {
        Acos => libm::acos(a),
        Asin => libm::asin(a),
        Atan => libm::atan(a),
        Atan2 => libm::atan2(a, b),
        Ceil => a.ceil(),
        Cos => libm::cos(a),
        Cosh => libm::cosh(a),
        Ddx | DdxCoarse | DdxFine | Ddy | DdyCoarse | DdyFine | Fwidth => 0.0,
        Degrees => a.to_degrees(),
        Exp => libm::exp(a),
        Exp2 => libm::exp2(a),
        Floor => a.floor(),
        Fma => libm::fma(a, b, c),
        Fmod => libm::fmod(a, b),
        Frac => a - a.floor(),
        Ldexp => a * libm::exp2(b),
        Lerp => a + c * (b - a),
        Log => libm::log(a),
        Log10 => libm::log10(a),
        Log2 => libm::log2(a),
        Pow => libm::pow(a, b),
        Radians => a.to_radians(),
        Rcp => 1.0 / a,
        // FXC rounds a constant's half upwards, though the instruction rounds it to even.
        Round => (a + 0.5).floor(),
        Rsqrt => 1.0 / a.sqrt(),
        Saturate => saturate(a),
        Sin => libm::sin(a),
        Sinh => libm::sinh(a),
        SmoothStep => {
            let t = saturate((c - a) / (b - a));
            t * t * (3.0 - 2.0 * t)
        }
        Sqrt => a.sqrt(),
        Step => (b >= a).into(),
        Tan => libm::tan(a),
        Tanh => libm::tanh(a),
        Trunc => a.trunc(),
        _ => return None,
    })
}

/// NaN gives 0.
fn saturate(value: f64) -> f64 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

/// The functions that mix components, and that take or give other types than floats.
fn linear_algebra(
    intrinsic: Intrinsic,
    [a, b, _]: [&[Number]; 3],
    first: Numeric,
) -> Option<Numbers> {
    use Intrinsic::*;
    let scalar = first.scalar;
    let rows = usize::from(first.rows);
    let columns = usize::from(first.columns);
    Some(match intrinsic {
        All => smallvec![Number::Bool(!a.iter().any(|value| value.is_zero()))],
        Any => smallvec![Number::Bool(!a.iter().all(|value| value.is_zero()))],
        ColorToUbyte4 => [a[2], a[1], a[0], a[3]]
            .iter()
            .map(|value| Number::Float(value.to_f64() * UBYTE_SCALE))
            .map(|value| value.convert(Scalar::Float, Scalar::Int))
            .collect(),
        Dot => matrix_product(a, b, columns, scalar),
        Dst => {
            let product = a[1].binary(BinaryOp::Multiply, b[1], scalar);
            smallvec![Number::whole(1, scalar), product, a[2], b[3]]
        }
        Mul => matrix_product(a, b, columns, scalar),
        Transpose => (0..a.len())
            .map(|index| a[index % rows * columns + index / rows])
            .collect(),
        _ => return None,
    })
}

/// The product of a matrix of `inner` columns and one of `inner` rows. All go row by row.
fn matrix_product(left: &[Number], right: &[Number], inner: usize, scalar: Scalar) -> Numbers {
    let columns = right.len() / inner;
    let mut product = Numbers::new();
    for row in left.chunks(inner) {
        for column in 0..columns {
            let mut sum = Number::whole(0, scalar);
            for (index, &factor) in row.iter().enumerate() {
                sum = multiply_add(factor, right[index * columns + column], sum, scalar);
            }
            product.push(sum);
        }
    }
    product
}

/// The functions that mix components, from floats to floats.
fn geometry(intrinsic: Intrinsic, inputs: [&[Number]; 3], first: Numeric) -> Option<Floats> {
    use Intrinsic::*;
    let floats = |input: &[Number]| input.iter().map(|value| value.to_f64()).collect();
    let [a, b, c]: [Floats; 3] = inputs.map(floats);
    let weighted_sum = |weight_of_a: f64, weight_of_b: f64| -> Floats {
        let pairs = a.iter().zip(&b);
        pairs
            .map(|(a, b)| a * weight_of_a + b * weight_of_b)
            .collect()
    };
    Some(match intrinsic {
        Cross => smallvec![
            a[1] * b[2] - a[2] * b[1],
            a[2] * b[0] - a[0] * b[2],
            a[0] * b[1] - a[1] * b[0],
        ],
        Determinant => smallvec![determinant(&a, first.rows.into())],
        Distance => smallvec![length(&weighted_sum(1.0, -1.0))],
        FaceForward if dot(&b, &c) < 0.0 => a.clone(),
        FaceForward => a.iter().map(|value| -value).collect(),
        Length => smallvec![length(&a)],
        Lit => {
            let is_lit = !(a[0] < 0.0 || b[0] < 0.0);
            let specular = if is_lit { libm::pow(b[0], c[0]) } else { 0.0 };
            smallvec![1.0, a[0].max(0.0), specular, 1.0]
        }
        Normalize if length(&a) == 0.0 => smallvec![0.0; a.len()],
        Normalize => a.iter().map(|value| value / length(&a)).collect(),
        Reflect => weighted_sum(1.0, -2.0 * dot(&a, &b)),
        Refract => {
            let ratio = c[0];
            let cosine = dot(&a, &b);
            let discriminant = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
            if discriminant < 0.0 {
                // Total internal reflection.
                smallvec![0.0; a.len()]
            } else {
                weighted_sum(ratio, -(ratio * cosine + discriminant.sqrt()))
            }
        }
        _ => return None,
    })
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    let pairs = left.iter().zip(right);
    pairs.fold(0.0, |sum, (left, right)| sum + left * right)
}

fn length(vector: &[f64]) -> f64 {
    dot(vector, vector).sqrt()
}

/// Laplace expansion along the first row.
fn determinant(matrix: &[f64], size: usize) -> f64 {
    if size == 1 {
        return matrix[0];
    }
    let term = |column: usize| {
        let minor: Floats = (size..size * size)
            .filter(|index| index % size != column)
            .map(|index| matrix[index])
            .collect();
        let sign = if column.is_multiple_of(2) { 1.0 } else { -1.0 };
        matrix[column] * determinant(&minor, size - 1) * sign
    };
    (0..size).map(term).sum()
}

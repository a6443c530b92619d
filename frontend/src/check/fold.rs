//! The values of built-in functions on constants.

use hlslc_common::arithmetic::{Alu, NAN};
use hlslc_common::{Diag, Severity, Span};
use hlslc_hir::{BinaryOp, ExprId, Intrinsic, Numeric, Scalar, Storage, TypeId, UnaryOp};
use smallvec::{SmallVec, smallvec};

use super::Checker;
use super::constant::{Values, binary, bits, cast, from_word, unary, word};

fn saturate(value: f64) -> f64 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

/// One component of a function that works component by component. `scalar` is the type of its inputs.
fn component(intrinsic: Intrinsic, [a, b, c]: [f64; 3], scalar: Scalar) -> Option<f64> {
    use Intrinsic::*;
    let raw = || bits(a, scalar) as u32;
    let integer = |op: Alu| f64::from(op.evaluate(&[word(a)]));
    Some(match intrinsic {
        Abs if a < 0.0 => unary(UnaryOp::Negate, a, scalar),
        Abs => a.abs(),
        Acos => libm::acos(a),
        Asin => libm::asin(a),
        // Only the usual NaN would survive as an `f64`.
        AsFloat => Some(f32::from_bits(raw()))
            .filter(|value| !value.is_nan() || value.to_bits() == NAN)?
            .into(),
        AsDouble => {
            Some(hlslc_common::double::join([word(a), word(b)])).filter(|value| !value.is_nan())?
        }
        AsInt => from_word(raw(), Scalar::Int),
        AsUint => raw().into(),
        Atan => libm::atan(a),
        Atan2 => libm::atan2(a, b),
        Ceil => a.ceil(),
        Clamp => a.max(b).min(c),
        Cos => libm::cos(a),
        Cosh => libm::cosh(a),
        CountBits => integer(Alu::CountBits),
        Ddx | DdxCoarse | DdxFine | Ddy | DdyCoarse | DdyFine | Fwidth => 0.0,
        Degrees => a.to_degrees(),
        Exp => libm::exp(a),
        Exp2 => libm::exp2(a),
        F16ToF32 => f32::from_bits(Alu::F16ToF32.evaluate(&[word(a)])).into(),
        F32ToF16 => Alu::F32ToF16.evaluate(&[raw()]).into(),
        FirstBitHigh => word(if a < 0.0 { -a - 1.0 } else { a })
            .checked_ilog2()
            .unwrap_or(u32::MAX)
            .into(),
        FirstBitLow => integer(Alu::FirstBitLow),
        Floor => a.floor(),
        Fma => libm::fma(a, b, c),
        Fmod => libm::fmod(a, b),
        Frac => a - a.floor(),
        IsFinite => (a as f32).is_finite().into(),
        IsInf => (a as f32).is_infinite().into(),
        IsNan => a.is_nan().into(),
        Ldexp => a * libm::exp2(b),
        Lerp => a + c * (b - a),
        Log => libm::log(a),
        Log10 => libm::log10(a),
        Log2 => libm::log2(a),
        Mad => binary(
            BinaryOp::Add,
            binary(BinaryOp::Multiply, a, b, scalar),
            c,
            scalar,
        ),
        Max => a.max(b),
        Min => a.min(b),
        Pow => libm::pow(a, b),
        Radians => a.to_radians(),
        Rcp => 1.0 / a,
        ReverseBits => integer(Alu::ReverseBits),
        // FXC rounds a constant's half upwards, though the instruction rounds it to even.
        Round => (a + 0.5).floor(),
        Rsqrt => 1.0 / a.sqrt(),
        Saturate => saturate(a),
        Sign => f64::from(a > 0.0) - f64::from(a < 0.0),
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

fn dot(
    left: impl IntoIterator<Item = f64>,
    right: impl IntoIterator<Item = f64>,
    scalar: Scalar,
) -> f64 {
    let products = left
        .into_iter()
        .zip(right)
        .map(|(left, right)| binary(BinaryOp::Multiply, left, right, scalar));
    products.fold(0.0, |sum, product| {
        binary(BinaryOp::Add, sum, product, scalar)
    })
}

fn determinant(matrix: &[f64], size: usize) -> f64 {
    if size == 1 {
        return matrix[0];
    }
    let term = |column: usize| {
        let minor: Values = (size..size * size)
            .filter(|index| index % size != column)
            .map(|index| matrix[index])
            .collect();
        matrix[column] * determinant(&minor, size - 1) * [1.0, -1.0][column % 2]
    };
    (0..size).map(term).sum()
}

/// A function that mixes components. `first` is the type of its first input.
fn whole(intrinsic: Intrinsic, [a, b, c]: [&[f64]; 3], first: Numeric) -> Option<Values> {
    use Intrinsic::*;
    let inner = |left: &[f64], right: &[f64]| {
        dot(left.iter().copied(), right.iter().copied(), first.scalar)
    };
    let mix = |left: f64, right: f64| {
        a.iter()
            .zip(b)
            .map(|(a, b)| a * left + b * right)
            .collect::<Values>()
    };
    let (rows, columns) = (usize::from(first.rows), usize::from(first.columns));
    Some(match intrinsic {
        All => smallvec![a.iter().all(|&value| value != 0.0).into()],
        Any => smallvec![a.iter().any(|&value| value != 0.0).into()],
        ColorToUbyte4 => [2, 1, 0, 3]
            .map(|index| cast(a[index] * 255.001953, Scalar::Float, Scalar::Int))[..]
            .into(),
        Cross => [(1, 2), (2, 0), (0, 1)].map(|(i, j)| a[i] * b[j] - a[j] * b[i])[..].into(),
        Determinant => smallvec![determinant(a, rows)],
        Distance => smallvec![inner(&mix(1.0, -1.0), &mix(1.0, -1.0)).sqrt()],
        Dot => smallvec![inner(a, b)],
        Dst => smallvec![
            1.0,
            binary(BinaryOp::Multiply, a[1], b[1], first.scalar),
            a[2],
            b[3]
        ],
        FaceForward => a
            .iter()
            .map(|&value| if inner(b, c) < 0.0 { value } else { -value })
            .collect(),
        Length => smallvec![inner(a, a).sqrt()],
        Lit => smallvec![
            1.0,
            a[0].max(0.0),
            if a[0] < 0.0 || b[0] < 0.0 {
                0.0
            } else {
                libm::pow(b[0], c[0])
            },
            1.0
        ],
        Mul => {
            let width = b.len() / columns;
            let cell = |index: usize| {
                dot(
                    a[index / width * columns..][..columns].iter().copied(),
                    b[index % width..].iter().copied().step_by(width),
                    first.scalar,
                )
            };
            (0..rows * width).map(cell).collect()
        }
        Normalize => a
            .iter()
            .map(|&value| {
                if inner(a, a) == 0.0 {
                    0.0
                } else {
                    value / inner(a, a).sqrt()
                }
            })
            .collect(),
        Reflect => mix(1.0, -2.0 * inner(a, b)),
        Refract => match 1.0 - c[0] * c[0] * (1.0 - inner(a, b) * inner(a, b)) {
            ..0.0 => smallvec![0.0; a.len()],
            square => mix(c[0], -(c[0] * inner(a, b) + square.sqrt())),
        },
        Transpose => (0..a.len())
            .map(|index| a[index % rows * columns + index / rows])
            .collect(),
        _ => return None,
    })
}

impl Checker<'_> {
    /// `asfloat` in a default value, where no shader could compute a NaN that has a payload.
    fn float_of_bits(&mut self, argument: ExprId, ty: TypeId, span: Span) -> Option<ExprId> {
        let words = self.module.constant(argument)?.to_vec();
        let values: Values = words
            .iter()
            .map(|&word| f64::from(f32::from_bits(word as u32)))
            .collect();
        let result = self.constant(ty, &values, span);
        let run = self.constant_run(result)?;
        self.module.constants[run.range()].copy_from_slice(&words);
        Some(result)
    }

    /// The arguments have their final types.
    pub(super) fn fold_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[ExprId],
        ty: TypeId,
        span: Span,
    ) -> Option<ExprId> {
        let first = self.numeric(*arguments.first()?)?;
        if intrinsic == Intrinsic::AsFloat && self.initialising == Some(Storage::Uniform) {
            return self.float_of_bits(arguments[0], ty, span);
        }
        let given: SmallVec<[&[f64]; 4]> = arguments
            .iter()
            .map(|&argument| self.values(argument))
            .collect::<Option<_>>()?;
        let inputs = [0, 1, 2].map(|index| given.get(index).copied().unwrap_or(given[0]));
        let values = whole(intrinsic, inputs, first).or_else(|| {
            let lanes = (0..inputs[0].len())
                .map(|index| inputs.map(|input| input.get(index).copied().unwrap_or(0.0)));
            lanes
                .map(|lane| component(intrinsic, lane, first.scalar))
                .collect()
        })?;
        let (has_zero, is_new_nan) = (
            inputs[0].contains(&0.0),
            values.iter().any(|value| value.is_nan())
                && !inputs[0].iter().any(|value| value.is_nan()),
        );
        drop(given);
        match intrinsic {
            Intrinsic::Rcp | Intrinsic::Rsqrt if has_zero => self.note(
                Severity::Warning,
                span,
                Diag::FloatDivisionByZero,
                "a floating-point number is divided by zero",
            ),
            Intrinsic::Sqrt | Intrinsic::Rsqrt | Intrinsic::Acos | Intrinsic::Asin
                if is_new_nan =>
            {
                self.note(
                    Severity::Warning,
                    span,
                    Diag::SquareRootOfNegative,
                    "this takes the square root of a negative number",
                );
            }
            _ => {}
        }
        Some(self.constant(ty, &values, span))
    }
}

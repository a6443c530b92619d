//! The `Process...TessFactors` functions, which clamp and round tessellation factors as the hull
//! shader's partitioning does.

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::Partitioning;
use hlslc_hir::Intrinsic;
use hlslc_vsir::{Builder, Type, Value, formula};

use super::components::{EXPONENT_BITS, MANTISSA_BITS};
use super::reduce;
use crate::Lanes;

/// How the factors of the edges give one for the inside.
#[derive(Clone, Copy)]
enum Reduction {
    Average,
    Maximum,
    Minimum,
}

impl Reduction {
    fn of(intrinsic: Intrinsic) -> Option<Self> {
        use Intrinsic::*;
        Some(match intrinsic {
            Process2DQuadTessFactorsAvg | ProcessQuadTessFactorsAvg | ProcessTriTessFactorsAvg => {
                Self::Average
            }
            Process2DQuadTessFactorsMax | ProcessQuadTessFactorsMax | ProcessTriTessFactorsMax => {
                Self::Maximum
            }
            Process2DQuadTessFactorsMin | ProcessQuadTessFactorsMin | ProcessTriTessFactorsMin => {
                Self::Minimum
            }
            _ => return None,
        })
    }
}

pub(crate) fn processes_factors(intrinsic: Intrinsic) -> bool {
    intrinsic == Intrinsic::ProcessIsolineTessFactors || Reduction::of(intrinsic).is_some()
}

/// The value of each output argument.
#[inline(never)]
pub(crate) fn process_factors(
    b: &mut Builder,
    intrinsic: Intrinsic,
    inputs: &[Lanes],
    partitioning: Partitioning,
) -> Vec<Lanes> {
    let Some(reduction) = Reduction::of(intrinsic) else {
        // An isoline has a detail and a density, and no inside.
        let finish = |raw: &Lanes| clamp_and_round(b, raw, partitioning);
        return inputs.iter().map(finish).collect();
    };
    let edges = &inputs[0];
    let mut inside = inside_factors(b, reduction, edges, &inputs[1], partitioning);
    // A triangle has one inside factor and a quad has two, even if one scale is given.
    inside.resize(edges.len() - 2, inside[0]);
    let rounded = inside.iter().map(|&x| round(b, x, partitioning)).collect();
    vec![clamp_and_round(b, edges, partitioning), rounded, inside]
}

fn clamp_and_round(b: &mut Builder, factors: &[Value], partitioning: Partitioning) -> Lanes {
    let finish = |&factor| {
        let clamped = clamp(b, factor, partitioning);
        round(b, clamped, partitioning)
    };
    factors.iter().map(finish).collect()
}

fn clamp(b: &mut Builder, factor: Value, partitioning: Partitioning) -> Value {
    let (low, high) = match partitioning {
        Partitioning::FractionalOdd => (1.0, 63.0),
        Partitioning::FractionalEven => (2.0, 64.0),
        _ => (1.0, 64.0),
    };
    formula!(b, (FMin (FMax factor [low]) [high]))
}

fn round(b: &mut Builder, factor: Value, partitioning: Partitioning) -> Value {
    match partitioning {
        Partitioning::Integer => formula!(b, (Ceil factor)),
        Partitioning::Pow2 => {
            // Any bit of the mantissa carries into the exponent.
            let bits = b.bitcast(factor, Type::Int);
            let power = formula!(b, (And (IAdd bits {MANTISSA_BITS}) {EXPONENT_BITS}));
            b.bitcast(power, Type::Float)
        }
        _ => factor,
    }
}

/// One factor for each of `scales`. With two scales, each takes every other edge.
fn inside_factors(
    b: &mut Builder,
    reduction: Reduction,
    edges: &[Value],
    scales: &[Value],
    partitioning: Partitioning,
) -> Lanes {
    let is_odd = partitioning == Partitioning::FractionalOdd;
    let mut factors = Lanes::new();
    for (axis, &scale) in scales.iter().enumerate() {
        let own = edges.iter().skip(axis).step_by(scales.len());
        let own: Lanes = own.map(|&edge| formula!(b, (FMax edge [1.0]))).collect();
        let sum = reduce(b, Alu::FAdd, &own);
        let average = formula!(b, (FMul sum [(own.len() as f32).recip()]));
        let reduced = match reduction {
            Reduction::Average => average,
            Reduction::Maximum => reduce(b, Alu::FMax, &own),
            Reduction::Minimum => reduce(b, Alu::FMin, &own),
        };
        let scaled = formula!(b, (FMul (Saturate scale) reduced));
        let mut factor = clamp(b, scaled, partitioning);
        if is_odd {
            let outer = match reduction {
                Reduction::Maximum => reduced,
                _ => average,
            };
            factor = follow_if_small(b, factor, outer);
        }
        factors.push(factor);
    }
    if is_odd && factors.len() > 1 {
        let largest = reduce(b, Alu::FMax, &factors);
        for factor in &mut factors {
            *factor = follow_if_small(b, *factor, largest);
        }
    }
    factors
}

/// With odd partitioning an inside factor below 3 follows `outer`, so that the patch does not pop.
fn follow_if_small(b: &mut Builder, factor: Value, outer: Value) -> Value {
    formula!(b, (Select (FLt factor [3.0]) (FMin outer [3.0]) factor))
}

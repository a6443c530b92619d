//! The `Process...TessFactors` functions, which clamp and round as the hull shader's partitioning does.

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::Partitioning;
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{ExprId, Intrinsic, Scalar, TypeId};
use hlslc_vsir::{Builder, Type, Value};

use super::{formula, reduce};
use crate::{Lanes, Lowerer, Result};

pub(super) fn processes_factors(intrinsic: Intrinsic) -> bool {
    (Intrinsic::Process2DQuadTessFactorsAvg as u8..=Intrinsic::ProcessTriTessFactorsMin as u8)
        .contains(&(intrinsic as u8))
}

impl Lowerer<'_> {
    #[inline(never)]
    pub(super) fn process_factors(
        &mut self,
        intrinsic: Intrinsic,
        inputs: &[Lanes],
        places: &[ExprId],
    ) -> Result {
        self.require(
            self.profile.kind == ShaderKind::Hull,
            Diag::CannotExpress,
            intrinsic.name(),
        )?;
        let (b, partitioning) = (&mut self.b, self.program.attributes.partitioning);
        let finish = |b: &mut Builder, raw: &[Value]| -> Lanes {
            let factor = |&raw| {
                let clamped = clamp(b, raw, partitioning);
                round(b, clamped, partitioning)
            };
            raw.iter().map(factor).collect()
        };
        let results = if intrinsic == Intrinsic::ProcessIsolineTessFactors {
            vec![finish(b, &inputs[0]), finish(b, &inputs[1])]
        } else {
            let mut inside = inside_factors(b, intrinsic, &inputs[0], &inputs[1], partitioning);
            inside.resize(inputs[0].len() - 2, inside[0]);
            let rounded = inside
                .iter()
                .map(|&factor| round(b, factor, partitioning))
                .collect();
            vec![finish(b, &inputs[0]), rounded, inside]
        };
        let mut outputs = places.iter().zip(results);
        outputs.try_for_each(|(&place, lanes)| {
            self.output(
                place,
                &lanes,
                TypeId::vector(Scalar::Float, lanes.len() as u8),
            )
        })
    }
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
            let bits = b.bitcast(factor, Type::Int);
            let power = formula!(b, (And (IAdd bits {0x007f_ffff}) {0x7f80_0000}));
            b.bitcast(power, Type::Float)
        }
        _ => factor,
    }
}

/// One factor for each of `scales`, which share the edges between them.
fn inside_factors(
    b: &mut Builder,
    intrinsic: Intrinsic,
    edges: &[Value],
    scales: &[Value],
    partitioning: Partitioning,
) -> Lanes {
    let is_odd = partitioning == Partitioning::FractionalOdd;
    let mut factors = Lanes::new();
    for (axis, &scale) in scales.iter().enumerate() {
        let own: Lanes = edges
            .iter()
            .skip(axis)
            .step_by(scales.len())
            .map(|&edge| formula!(b, (FMax edge [1.0])))
            .collect();
        let (sum, share) = (reduce(b, Alu::FAdd, &own), (own.len() as f32).recip());
        let average = formula!(b, (FMul sum [share]));
        let (combined, outer) = match intrinsic.name() {
            name if name.ends_with("Min") => (reduce(b, Alu::FMin, &own), average),
            name if name.ends_with("Max") => [reduce(b, Alu::FMax, &own); 2].into(),
            _ => (average, average),
        };
        let scaled = formula!(b, (FMul (Saturate scale) combined));
        let factor = clamp(b, scaled, partitioning);
        factors.push(if is_odd {
            at_least_a_ring(b, factor, outer)
        } else {
            factor
        });
    }
    if is_odd && factors.len() > 1 {
        let largest = reduce(b, Alu::FMax, &factors);
        factors
            .iter_mut()
            .for_each(|factor| *factor = at_least_a_ring(b, *factor, largest));
    }
    factors
}

/// With odd partitioning an inside factor below 3 follows `outer`, so that the patch does not pop.
fn at_least_a_ring(b: &mut Builder, factor: Value, outer: Value) -> Value {
    formula!(b, (Select (FLt factor [3.0]) (FMin outer [3.0]) factor))
}

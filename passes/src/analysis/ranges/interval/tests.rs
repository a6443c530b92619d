//! Interval arithmetic is sound: it is checked against the operations themselves, on samples.

use hlslc_common::arithmetic::OperandType;
use hlslc_vsir::InstId;

use super::*;

const INTEGERS: [i32; 11] = [
    i32::MIN,
    -70_000,
    -33,
    -2,
    -1,
    0,
    1,
    3,
    32,
    65_536,
    i32::MAX,
];
const FLOATS: [f32; 9] = [-3e9, -2.5, -1.0, 0.0, 0.3, 1.0, 7.5, 3e9, 1e30];

/// Every interval between two samples, with the samples in it.
fn intervals(class: OperandType) -> Vec<(Interval, Vec<u32>)> {
    let ty = Type::of(class).unwrap_or(Type::Int);
    let samples: Vec<u32> = if ty == Type::Float {
        FLOATS.map(f32::to_bits).into()
    } else {
        INTEGERS.map(i32::cast_unsigned).into()
    };
    let spans = (0..samples.len())
        .flat_map(|low| (low..samples.len().min(low + 5)).map(move |high| (low, high)));
    let interval = |(low, high): (usize, usize)| {
        let hull = Interval::exactly(ty, samples[low]).or(Interval::exactly(ty, samples[high]));
        (hull, samples[low..=high].to_vec())
    };
    spans.map(interval).collect()
}

#[test]
fn every_result_is_in_the_interval_of_its_operation() {
    let args = [InstId::new(0).lane(0), InstId::new(1).lane(0)];
    for &op in Alu::ALL
        .iter()
        .filter(|op| op.arity() <= 2 && **op != Alu::Mov)
        .filter(|op| op.info().widths.allows(Widths::uniform(Width::W32)))
    {
        let ty = Type::of(op.info().result).unwrap_or(Type::Int);
        let [lefts, rights] =
            [0, op.arity() - 1].map(|position| intervals(op.info().operands[position]));
        for ((a, xs), (b, ys)) in lefts
            .iter()
            .flat_map(|left| rights.iter().map(move |right| (left, right)))
        {
            let claimed = arithmetic(op, ty, &args, &[*a, *b][..op.arity()]);
            for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                let result = op.evaluate(&[x, y]);
                let is_nan = ty == Type::Float && f32::from_bits(result).is_nan();
                let is_inside = claimed.or(Interval::exactly(ty, result)) == claimed;
                assert!(
                    is_nan || is_inside,
                    "{op:?} of {x:#x} in {a:?} and {y:#x} in {b:?} is not in {claimed:?}"
                );
            }
        }
    }
}

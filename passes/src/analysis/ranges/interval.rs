//! The interval of a value of any type, and how each instruction's follows from those of its operands.

use hlslc_common::arithmetic::{Alu, TRUE, Width, Widths};
use hlslc_common::reflection::TexelType;
use hlslc_common::signature::SystemValue;
use hlslc_vsir::{Function, Op, Program, TextureOp, Type, Value, Variable};
use smallvec::SmallVec;

use super::floats::FloatRange;
use super::integers::Range;

/// The most thread groups of a dispatch, along each axis.
const MOST_GROUPS: i64 = 65535;

/// What is taken for granted about integers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Assume {
    Nothing,
    /// What FXC assumes: a magnitude is never negative, and in Direct3D 9, where integers are floats, no sum wraps.
    AsFxc,
}

/// What a value may be. Booleans and handles count as integers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interval {
    Int(Range),
    Float(FloatRange),
    /// A number that is not 32 bits wide. It has no range: only its exact bits may be known.
    Opaque(Option<u64>),
}

impl Interval {
    /// Every value of a type.
    pub fn any(ty: Type) -> Self {
        match ty {
            Type::Float => Self::Float(FloatRange::ANY),
            Type::Bool => Self::Int(Range::BOOLEAN),
            Type::Int | Type::Handle => Self::Int(Range::ANY),
            Type::Int16 | Type::Int64 | Type::Half | Type::Double => Self::Opaque(None),
        }
    }

    /// One value of any width.
    pub fn constant(ty: Type, bits: u64) -> Self {
        if ty.is_word() {
            Self::exactly(ty, bits as u32)
        } else {
            Self::Opaque(Some(bits))
        }
    }

    /// One value of 32 bits.
    pub fn exactly(ty: Type, bits: u32) -> Self {
        match ty {
            Type::Float => Self::Float(FloatRange::between(
                f32::from_bits(bits),
                f32::from_bits(bits),
            )),
            _ => Self::Int(Range::exactly(bits)),
        }
    }

    pub(crate) fn from_truth(truth: Option<bool>) -> Self {
        truth.map_or(Self::any(Type::Bool), |truth| {
            Self::exactly(Type::Bool, if truth { TRUE } else { 0 })
        })
    }

    /// The bits of the only value, if there is only one.
    pub fn constant_bits(self) -> Option<u64> {
        match self {
            Self::Opaque(bits) => bits,
            _ => self.bits().map(u64::from),
        }
    }

    /// The bits of the only value, if there is only one and it is 32 bits wide.
    pub fn bits(self) -> Option<u32> {
        match self {
            Self::Int(Range { low, high }) => (low == high).then_some(low as u32),
            Self::Float(FloatRange { low, high }) => {
                (low.to_bits() == high.to_bits()).then_some(low.to_bits())
            }
            Self::Opaque(_) => None,
        }
    }

    /// Whether a condition holds, if that is known.
    pub fn truth(self) -> Option<bool> {
        self.bits().map(|bits| bits != 0)
    }

    /// The least interval that holds both.
    pub fn or(self, other: Self) -> Self {
        match self {
            Self::Int(range) => Self::Int(range.or(other.integers())),
            Self::Float(range) => Self::Float(range.or(other.floats())),
            Self::Opaque(bits) => Self::Opaque(bits.filter(|_| self == other)),
        }
    }

    /// The range of an integer. The bits of a float could be any integer.
    pub fn integers(self) -> Range {
        if let Self::Int(range) = self {
            range
        } else {
            Range::ANY
        }
    }

    fn floats(self) -> FloatRange {
        if let Self::Float(range) = self {
            range
        } else {
            FloatRange::ANY
        }
    }

    /// The interval of `value`, given a way to find those of its instruction's operands.
    pub(crate) fn of_result(
        program: &Program,
        function: &Function,
        value: Value,
        assume: Assume,
        operand: &mut dyn FnMut(Value) -> Self,
    ) -> Self {
        let inst = &function[value.inst()];
        let args = function.args(value.inst());
        let found = match inst.op {
            Op::Const(bits) => Some(Self::constant(inst.ty, bits.get())),
            Op::Alu(Alu::Select) => Some(match operand(args[0]).truth() {
                Some(truth) => operand(args[if truth { 1 } else { 2 }]),
                None => operand(args[1]).or(operand(args[2])),
            }),
            Op::Alu(op) if function.widths(value.inst()) != Widths::uniform(Width::W32) => {
                let mut operands = [Some(0); 4];
                for (bits, &arg) in operands.iter_mut().zip(args) {
                    *bits = operand(arg).constant_bits();
                }
                let [Some(a), Some(b), Some(c), Some(d)] = operands else {
                    return Self::any(inst.ty);
                };
                let result = op.evaluate_at(function.widths(value.inst()), &[a, b, c, d]);
                Some(Self::constant(inst.ty, result))
            }
            Op::Alu(_) | Op::Dot | Op::Double(_) => {
                let operands: SmallVec<[Self; 8]> = args.iter().map(|&arg| operand(arg)).collect();
                let bits: Option<SmallVec<[u32; 8]>> =
                    operands.iter().map(|operand| operand.bits()).collect();
                match (
                    bits.and_then(|bits| inst.op.evaluate(inst.lanes(), &bits)),
                    inst.op,
                ) {
                    (Some(results), _) => Some(Self::exactly(inst.ty, results[value.lane()])),
                    (None, Op::Alu(op))
                        if assume == Assume::AsFxc
                            && let Some(range) =
                                without_wrapping(program, function, op, args, &operands) =>
                    {
                        Some(Self::Int(range))
                    }
                    (None, Op::Alu(op)) => Some(arithmetic(op, inst.ty, args, &operands)),
                    (None, Op::Dot) => Some(Self::Float(dot(args, &operands))),
                    (None, _) => None,
                }
            }
            Op::Derivative(_) => {
                let range = operand(args[0]).floats();
                Some(Self::Float(FloatRange::between(
                    range.low - range.high,
                    range.high - range.low,
                )))
            }
            Op::Table { variable, row } => {
                let index = if args[0].is_some() {
                    operand(args[0]).integers()
                } else {
                    Range::exactly(0)
                };
                table(
                    &program.variables[variable],
                    inst.ty,
                    row,
                    index,
                    value.lane(),
                )
            }
            Op::Input(element) if inst.ty == Type::Int => thread_number(
                program,
                program.elements[element].system_value,
                value.lane(),
            )
            .map(Self::Int),
            Op::Size | Op::SampleCount if inst.ty == Type::Int => {
                Some(Self::Int(Range::new(0, Range::ANY.high)))
            }
            Op::Texture(TextureOp::LodClamped | TextureOp::LodUnclamped) => None,
            Op::Texture(_) | Op::LoadTexel if inst.ty == Type::Float => {
                texel(program, function, args[0]).map(Self::Float)
            }
            _ => None,
        };
        found.unwrap_or(Self::any(inst.ty))
    }
}

/// One lane of arithmetic, some of whose operands are not known exactly.
fn arithmetic(op: Alu, ty: Type, args: &[Value], operands: &[Interval]) -> Interval {
    use Alu::*;
    let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
    let convert = |low: u32, high: u32| {
        Interval::exactly(ty, op.evaluate(&[low])).or(Interval::exactly(ty, op.evaluate(&[high])))
    };
    match op {
        Mov if ty == Type::Int => Interval::Int(a.integers()),
        And | Or if ty == Type::Bool => Interval::from_truth(
            [a, b]
                .into_iter()
                .find_map(|side| side.truth().filter(|&truth| truth == (op == Or))),
        ),
        _ if ty == Type::Bool => Interval::from_truth(compare(op, a, b)),
        IToF => convert(a.integers().low as u32, a.integers().high as u32),
        UToF => convert(
            a.integers().unsigned().low as u32,
            a.integers().unsigned().high as u32,
        ),
        // Past this the results would no longer be in order as signed numbers.
        FToU if a.floats().high >= i32::MAX as f32 => Interval::any(ty),
        FToI | FToU => convert(a.floats().low.to_bits(), a.floats().high.to_bits()),
        F32ToF16 => Interval::Int(Range::new(0, u16::MAX.into())),
        FMul | FMad => {
            let addend = operands.get(2).map(|addend| addend.floats());
            let product = product([args[0], args[1]], [a, b]);
            Interval::Float(
                addend.map_or(product, |addend| FloatRange::apply(FAdd, product, addend)),
            )
        }
        _ if ty == Type::Float => Interval::Float(FloatRange::apply(op, a.floats(), b.floats())),
        _ => Interval::Int(Range::apply(op, a.integers(), b.integers())),
    }
}

/// The results to which [`Assume::AsFxc`] makes a difference.
fn without_wrapping(
    program: &Program,
    function: &Function,
    op: Alu,
    args: &[Value],
    of: &[Interval],
) -> Option<Range> {
    let has_floats_only = program.profile.is_d3d9() || program.profile.is_level9();
    let is_negation =
        |a: Value, b: Value| function.op(a) == Op::Alu(Alu::INeg) && function.args(a.inst()) == [b];
    let a = of[0].integers();
    let (low, high) = match op {
        Alu::IMax if is_negation(args[0], args[1]) || is_negation(args[1], args[0]) => {
            (0, a.high.max(-a.low))
        }
        Alu::INeg if has_floats_only => (-a.high, -a.low),
        Alu::IAdd if has_floats_only => {
            (a.low + of[1].integers().low, a.high + of[1].integers().high)
        }
        _ => return None,
    };
    let clamp = |bound: i64| bound.clamp(Range::ANY.low, Range::ANY.high);
    Some(Range::new(clamp(low), clamp(high)))
}

fn product(factors: [Value; 2], [a, b]: [Interval; 2]) -> FloatRange {
    if factors[0] == factors[1] {
        a.floats().squared()
    } else {
        FloatRange::apply(Alu::FMul, a.floats(), b.floats())
    }
}

fn dot(args: &[Value], operands: &[Interval]) -> FloatRange {
    let half = args.len() / 2;
    let products = (0..half).map(|at| {
        product(
            [args[at], args[half + at]],
            [operands[at], operands[half + at]],
        )
    });
    products
        .reduce(|sum, term| FloatRange::apply(Alu::FAdd, sum, term))
        .unwrap_or(FloatRange::ANY)
}

/// The result of a comparison, if it is the same for all values of the operands.
fn compare(op: Alu, a: Interval, b: Interval) -> Option<bool> {
    use Alu::*;
    // An `f64` holds every 32-bit integer and float.
    let bounds = |interval: Interval| match interval {
        Interval::Float(range) => (f64::from(range.low), f64::from(range.high)),
        Interval::Int(range) if matches!(op, ULt | UGe) => {
            (range.unsigned().low as f64, range.unsigned().high as f64)
        }
        Interval::Int(range) => (range.low as f64, range.high as f64),
        Interval::Opaque(_) => (f64::NEG_INFINITY, f64::INFINITY),
    };
    let ((a_low, a_high), (b_low, b_high)) = (bounds(a), bounds(b));
    let is_below = if a_high < b_low {
        Some(true)
    } else {
        (a_low >= b_high).then_some(false)
    };
    let are_apart = a_high < b_low || a_low > b_high;
    match op {
        FLt | ILt | ULt => is_below,
        FGe | IGe | UGe => is_below.map(|is_below| !is_below),
        FEq | IEq => are_apart.then_some(false),
        FNe | INe => are_apart.then_some(true),
        _ => None,
    }
}

/// One lane of the rows of a table that `index` can reach from `first`.
fn table(table: &Variable, ty: Type, first: u32, index: Range, lane: usize) -> Option<Interval> {
    let (low, high) = (i64::from(first) + index.low, i64::from(first) + index.high);
    let rows = low.max(0) as usize..(high + 1).clamp(0, table.initial.len() as i64) as usize;
    let is_inside = rows.len() as i64 == high + 1 - low;
    let words = table.initial.get(rows)?.iter().map(|row| row[lane]);
    // A read out of bounds gives zero.
    words
        .chain((!is_inside).then_some(0))
        .map(|bits| Interval::exactly(ty, bits))
        .reduce(Interval::or)
}

fn thread_number(program: &Program, kind: SystemValue, lane: usize) -> Option<Range> {
    let size = program.attributes.thread_group.map(i64::from);
    let count = match kind {
        SystemValue::GroupThreadId => size[lane.min(2)],
        SystemValue::GroupIndex => size
            .iter()
            .fold(1, |all: i64, &side| all.saturating_mul(side)),
        SystemValue::GroupId => MOST_GROUPS,
        SystemValue::DispatchThreadId => MOST_GROUPS * size[lane.min(2)],
        _ => return None,
    };
    Some(Range::new(0, count - 1))
}

/// What a resource that is declared `unorm` or `snorm` holds.
fn texel(program: &Program, function: &Function, handle: Value) -> Option<FloatRange> {
    let Op::Resource(resource) = handle.is_some().then(|| function.op(handle))? else {
        return None;
    };
    match program.resources[resource].texel {
        TexelType::Unorm => Some(FloatRange::UNIT),
        TexelType::Snorm => Some(FloatRange::SIGNED_UNIT),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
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
}

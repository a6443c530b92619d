//! The interval of a value of any type, and how each instruction's follows from those of its
//! operands.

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
    /// What FXC assumes: a magnitude is never negative, and in Direct3D 9, where integers are
    /// floats, no sum wraps.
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

    /// Whether it is a range of floats that holds no infinity.
    pub fn is_finite(self) -> bool {
        matches!(self, Self::Float(range) if range.low.is_finite() && range.high.is_finite())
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
                Some(true) => operand(args[1]),
                Some(false) => operand(args[2]),
                None => operand(args[1]).or(operand(args[2])),
            }),
            Op::Alu(op) if function.widths(value.inst()) != Widths::uniform(Width::W32) => {
                of_other_widths(function, op, value, operand)
            }
            Op::Alu(_) | Op::Dot | Op::Double(_) => {
                let operands: SmallVec<[Self; 8]> = args.iter().map(|&arg| operand(arg)).collect();
                of_words(program, function, value, assume, &operands)
            }
            // A derivative is the difference of two values of its operand.
            Op::Derivative(_) => {
                let FloatRange { low, high } = operand(args[0]).floats();
                Some(Self::Float(FloatRange::between(low - high, high - low)))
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
            Op::Input(element) if inst.ty == Type::Int => {
                let system_value = program.elements[element].system_value;
                thread_number(program, system_value, value.lane()).map(Self::Int)
            }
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

/// Arithmetic that is not all 32 bits wide is known only if all its operands are constants.
fn of_other_widths(
    function: &Function,
    op: Alu,
    value: Value,
    operand: &mut dyn FnMut(Value) -> Interval,
) -> Option<Interval> {
    let mut operands = [Some(0); 4];
    for (bits, &arg) in operands.iter_mut().zip(function.args(value.inst())) {
        *bits = operand(arg).constant_bits();
    }
    let [a, b, c, d] = operands;
    let result = op.evaluate_at(function.widths(value.inst()), &[a?, b?, c?, d?]);
    Some(Interval::constant(function.ty(value), result))
}

/// Arithmetic on 32 bits. Constants are computed as the shader would, which is exact.
fn of_words(
    program: &Program,
    function: &Function,
    value: Value,
    assume: Assume,
    operands: &[Interval],
) -> Option<Interval> {
    let inst = &function[value.inst()];
    let args = function.args(value.inst());
    let constants: Option<SmallVec<[u32; 8]>> = operands.iter().map(|it| it.bits()).collect();
    if let Some(results) = constants.and_then(|bits| inst.op.evaluate(inst.lanes(), &bits)) {
        return Some(Interval::exactly(inst.ty, results[value.lane()]));
    }
    match inst.op {
        Op::Alu(op)
            if assume == Assume::AsFxc
                && let Some(range) = without_wrapping(program, function, op, args, operands) =>
        {
            Some(Interval::Int(range))
        }
        Op::Alu(op @ (Alu::Floor | Alu::FToI))
            if assume == Assume::AsFxc && program.profile.is_d3d9() =>
        {
            Some(rounded_by_fraction(op, inst.ty, args, operands[0].floats()))
        }
        Op::Alu(op) => Some(arithmetic(op, inst.ty, args, operands)),
        Op::Dot => Some(Interval::Float(dot(args, operands))),
        _ => None,
    }
}

/// Direct3D 9 rounds down by subtracting the fraction, and FXC does not see that the upper bound
/// moves: for it `floor(frac(x) * 4)` may exceed 3. Of a conversion it sees that, unless the bound
/// is just below a whole number.
fn rounded_by_fraction(op: Alu, ty: Type, args: &[Value], operand: FloatRange) -> Interval {
    let rounded = |range| arithmetic(op, ty, args, &[Interval::Float(range)]);
    let FloatRange { low, high } = operand;
    match op {
        Alu::Floor => rounded(operand).or(Interval::Float(FloatRange::between(high, high))),
        _ => rounded(FloatRange::between(
            low,
            high.max(high * (1.0 + 2.0 * f32::EPSILON)),
        )),
    }
}

/// One lane of arithmetic, some of whose operands are not known exactly.
fn arithmetic(op: Alu, ty: Type, args: &[Value], operands: &[Interval]) -> Interval {
    use Alu::*;
    let a = operands[0];
    let b = operands.get(1).copied().unwrap_or(a);
    // A conversion never reverses an order, so the bounds convert to the bounds.
    let convert = |low: u32, high: u32| {
        Interval::exactly(ty, op.evaluate(&[low])).or(Interval::exactly(ty, op.evaluate(&[high])))
    };
    match op {
        Mov if ty == Type::Int => Interval::Int(a.integers()),
        And | Or if ty == Type::Bool => {
            // One true side decides an `or`, and one false side an `and`.
            let deciding = Some(op == Or);
            let is_decided = a.truth() == deciding || b.truth() == deciding;
            Interval::from_truth(deciding.filter(|_| is_decided))
        }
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
    operands: &[Interval],
) -> Option<Range> {
    let has_floats_only = program.profile.is_d3d9() || program.profile.is_level9();
    let is_negation =
        |a: Value, b: Value| function.op(a) == Op::Alu(Alu::INeg) && function.args(a.inst()) == [b];
    let a = operands[0].integers();
    let (low, high) = match op {
        // This is how `abs` is lowered.
        Alu::IMax if is_negation(args[0], args[1]) || is_negation(args[1], args[0]) => {
            (0, a.high.max(-a.low))
        }
        Alu::INeg if has_floats_only => (-a.high, -a.low),
        Alu::IAdd if has_floats_only => {
            let b = operands[1].integers();
            (a.low + b.low, a.high + b.high)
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
    let (a_low, a_high) = bounds(a);
    let (b_low, b_high) = bounds(b);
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
    let low = i64::from(first) + index.low;
    let high = i64::from(first) + index.high;
    let rows = low.max(0) as usize..(high + 1).clamp(0, table.initial.len() as i64) as usize;
    let is_inside = rows.len() as i64 == high + 1 - low;
    let words = table.initial.get(rows)?.iter().map(|row| row[lane]);
    // A read out of bounds gives zero.
    words
        .chain((!is_inside).then_some(0))
        .map(|bits| Interval::exactly(ty, bits))
        .reduce(Interval::or)
}

/// The range of a system value that numbers the threads or groups of a dispatch.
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
    if handle.is_none() {
        return None;
    }
    let Op::Resource(resource) = function.op(handle) else {
        return None;
    };
    match program.resources[resource].texel {
        TexelType::Unorm => Some(FloatRange::UNIT),
        TexelType::Snorm => Some(FloatRange::SIGNED_UNIT),
        _ => None,
    }
}

#[cfg(test)]
mod tests;

//! Expands the arithmetic that no one SPIR-V instruction computes as Direct3D does.
//!
//! Afterwards each [`Alu`] operation that is left is one instruction, and the [`SpirvOp`]s only get
//! operands for which they are defined, or their result is not selected.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Flags, Profile};
use hlslc_vsir::{Function, InstFlags, InstId, Op, Program, SpirvOp, Type, Value, formula};

use super::bits;
use super::editor::Editor;
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(in crate::vulkan) const PASS: Pass = Pass::new(
    "expand-arithmetic",
    "Gives shifts, divisions, conversions and the like Direct3D's results in SPIR-V.",
    run,
)
.required()
.preserves(Preserved::CFG);

/// The bits of a bit field's offset or length that Direct3D uses.
const COUNT_MASK: u32 = u32::BITS - 1;

/// The operands of one lane of arithmetic. Those that it does not take are absent.
type Operands = [Value; 4];

/// Emits the code for one operation, and returns its result.
type Expansion = fn(&mut Editor<'_>, Operands) -> Value;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Program { flags, profile, .. } = *program;
    let mut count = 0;
    for (_, function) in program.functions.iter_mut() {
        if function
            .placed()
            .all(|id| expansion(function, id, flags, profile).is_none())
        {
            continue;
        }
        Editor::new(function).run(|editor, id| {
            let Some(expand) = expansion(editor.function, id, flags, profile) else {
                return editor.keep(id);
            };
            let mut operands = [Value::NONE; 4];
            let args = editor.function.args(id);
            operands[..args.len()].copy_from_slice(args);
            let result = expand(editor, operands);
            editor.replace(id.lane(0), result);
            count += 1;
        });
    }
    context.count("operations-expanded", count);
    Ok(count != 0)
}

/// How to expand the instruction `id`, if it needs that.
#[inline]
fn expansion(function: &Function, id: InstId, flags: Flags, profile: Profile) -> Option<Expansion> {
    let inst = &function[id];
    let takes_word = || function.ty(function.args(id)[0]).is_word();
    let Op::Alu(op) = inst.op else {
        return None;
    };
    let is_precise = inst.flags.contains(InstFlags::PRECISE) || flags.contains(Flags::IEEE_STRICT);
    Some(match op {
        // SPIR-V's multiply-add may be fused.
        Alu::FMad if is_precise => |e, [a, b, c, _]| formula!(e, (FAdd (FMul a b) c)),
        // A driver may take any value for equal to itself, but it heeds the test for NaN. FXC makes
        // that same assumption, so only shader model 6 has the promise.
        Alu::FNe if profile.at_least(6, 0) && function.args(id)[0] == function.args(id)[1] => {
            |e, [a, ..]| e.spirv(SpirvOp::IsNan, &[a])
        }
        Alu::IMad => |e, [a, b, c, _]| formula!(e, (IAdd (IMul a b) c)),
        Alu::Shl => |e, [a, count, ..]| shift(e, SpirvOp::Shl, a, count),
        Alu::IShr => |e, [a, count, ..]| shift(e, SpirvOp::IShr, a, count),
        Alu::UShr => |e, [a, count, ..]| shift(e, SpirvOp::UShr, a, count),
        Alu::UDiv => |e, [a, b, ..]| divide(e, SpirvOp::UDiv, a, b),
        Alu::URem => |e, [a, b, ..]| divide(e, SpirvOp::UMod, a, b),
        Alu::IDiv => |e, [a, b, ..]| {
            let sign = formula!(e, (Xor a b));
            divide_signed(e, SpirvOp::UDiv, [a, b], sign)
        },
        Alu::IRem => |e, [a, b, ..]| divide_signed(e, SpirvOp::UMod, [a, b], a),
        Alu::FirstBitHigh => |e, [a, ..]| bits::first_high(e, a),
        Alu::FirstBitSigned => |e, [a, ..]| bits::first_signed(e, a),
        Alu::FirstBitLow if !takes_word() => |e, [a, ..]| bits::first_low(e, a),
        Alu::CountBits if !takes_word() => |e, [a, ..]| bits::count(e, a),
        Alu::ReverseBits if !takes_word() => |e, [a, ..]| bits::reverse(e, a),
        Alu::UBitExtract => |e, operands| extract(e, SpirvOp::UExtract, operands),
        Alu::IBitExtract => |e, operands| extract(e, SpirvOp::SExtract, operands),
        Alu::BitInsert => insert,
        Alu::Msad => masked_differences,
        Alu::FToI => match inst.ty {
            Type::Int16 => |e, [a, ..]| to_signed(e, a, Type::Int16),
            Type::Int64 => |e, [a, ..]| to_signed(e, a, Type::Int64),
            _ => |e, [a, ..]| to_signed(e, a, Type::Int),
        },
        Alu::FToU => match inst.ty {
            Type::Int16 => |e, [a, ..]| to_unsigned(e, a, Type::Int16),
            Type::Int64 => |e, [a, ..]| to_unsigned(e, a, Type::Int64),
            _ => |e, [a, ..]| to_unsigned(e, a, Type::Int),
        },
        Alu::F32ToF16 => |e, [a, ..]| to_half(e, a),
        Alu::Cmp => |e, [c, a, b, _]| formula!(e, (Select (FGe c [0.0]) a b)),
        Alu::Cnd => |e, [c, a, b, _]| formula!(e, (Select (FLt [0.5] c) a b)),
        Alu::Slt => |e, [a, b, ..]| formula!(e, (Select (FLt a b) [1.0] [0.0])),
        Alu::Sge => |e, [a, b, ..]| formula!(e, (Select (FGe a b) [1.0] [0.0])),
        Alu::Lrp if is_precise => |e, [weight, to, from, _]| {
            let distance = e.spirv(SpirvOp::FSub, &[to, from]);
            formula!(e, (FAdd (FMul weight distance) from))
        },
        Alu::Lrp => |e, [weight, to, from, _]| {
            let distance = e.spirv(SpirvOp::FSub, &[to, from]);
            formula!(e, (FMad weight distance from))
        },
        Alu::Pow => power,
        _ => return None,
    })
}

fn shift(e: &mut Editor<'_>, op: SpirvOp, value: Value, count: Value) -> Value {
    let mask = u64::from(e.function.ty(value).width().bits() - 1);
    let count = match e.function.constant_bits(count) {
        Some(bits) => e.constant_like(count, bits & mask),
        None => {
            let mask = e.constant_like(count, mask);
            formula!(e, (And count mask))
        }
    };
    e.spirv(op, &[value, count])
}

/// A quotient or a remainder, which is all ones if the divisor is zero.
fn divide(e: &mut Editor<'_>, op: SpirvOp, dividend: Value, divisor: Value) -> Value {
    if e.function.constant_bits(divisor).is_some_and(|it| it != 0) {
        return e.spirv(op, &[dividend, divisor]);
    }
    // Dividing by zero is undefined behaviour in SPIR-V, even if the result is not used.
    let zero = e.constant_like(divisor, 0);
    let ones = e.constant_like(divisor, u64::MAX);
    let by_zero = formula!(e, (IEq divisor zero));
    let safe_divisor = formula!(e, (Select by_zero ones divisor));
    let result = e.spirv(op, &[dividend, safe_divisor]);
    formula!(e, (Select by_zero ones result))
}

/// Divides the magnitudes, and negates the result where `sign` is negative.
fn divide_signed(e: &mut Editor<'_>, op: SpirvOp, operands: [Value; 2], sign: Value) -> Value {
    let width = e.function.ty(sign).width();
    let [dividend, divisor] = operands.map(|operand| match e.function.constant_bits(operand) {
        Some(bits) => e.constant_like(operand, width.to_signed(bits).unsigned_abs()),
        None => e.spirv(SpirvOp::SAbs, &[operand]),
    });
    let magnitude = divide(e, op, dividend, divisor);
    let zero = e.constant_like(sign, 0);
    formula!(e, (Select (ILt sign zero) (INeg magnitude) magnitude))
}

/// The offset and the length of a bit field, which is cut off at the top of the word.
fn bit_field(e: &mut Editor<'_>, length: Value, offset: Value) -> [Value; 2] {
    if let (Some(length), Some(offset)) = (e.function.constant(length), e.function.constant(offset))
    {
        let offset = offset & COUNT_MASK;
        let length = (length & COUNT_MASK).min(u32::BITS - offset);
        return [e.int(offset), e.int(length)];
    }
    let length = formula!(e, (And length {COUNT_MASK}));
    let offset = formula!(e, (And offset {COUNT_MASK}));
    let word_length = e.int(u32::BITS);
    let room = e.spirv(SpirvOp::ISub, &[word_length, offset]);
    [offset, formula!(e, (UMin length room))]
}

fn extract(e: &mut Editor<'_>, op: SpirvOp, [length, offset, value, _]: Operands) -> Value {
    let [offset, length] = bit_field(e, length, offset);
    e.spirv(op, &[value, offset, length])
}

fn insert(e: &mut Editor<'_>, [length, offset, bits, base]: Operands) -> Value {
    let [offset, length] = bit_field(e, length, offset);
    e.spirv(SpirvOp::Insert, &[base, bits, offset, length])
}

/// `msad`: adds up the differences between the bytes, but for those that are zero in the reference.
fn masked_differences(e: &mut Editor<'_>, [reference, source, mut sum, _]: Operands) -> Value {
    let length = e.int(u8::BITS);
    for byte in 0..4 {
        let offset = e.int(byte * u8::BITS);
        let wanted = e.spirv(SpirvOp::UExtract, &[reference, offset, length]);
        let found = e.spirv(SpirvOp::UExtract, &[source, offset, length]);
        let difference = e.spirv(SpirvOp::ISub, &[wanted, found]);
        let distance = e.spirv(SpirvOp::SAbs, &[difference]);
        sum = formula!(e, (IAdd sum (Select (IEq wanted {0}) {0} distance)));
    }
    sum
}

/// A type of integer that floats are converted to.
struct IntegerRange {
    conversion: SpirvOp,
    ty: Type,
    least: f64,
    greatest: u64,
}

/// Converts a float, clamped to the range. NaN gives the least value.
fn clamp_to_integer(e: &mut Editor<'_>, mut value: Value, range: IntegerRange) -> Value {
    // A half cannot hold the bounds.
    if e.function.ty(value) == Type::Half {
        value = e.alu_as(Alu::FToF, Type::Float, &[value]);
    }
    let width = e.function.ty(value).width();
    // Unlike the greatest value, a float holds the one after it exactly.
    let end = (u128::from(range.greatest) + 1) as f64;
    let [least, end] = [range.least, end].map(|it| e.constant_like(value, width.float_bits(it)));
    let raised = formula!(e, (FMax value least));
    let is_too_large = formula!(e, (FGe value end));
    let in_range = formula!(e, (Select is_too_large least raised));
    let converted = e.emit(Op::Spirv(range.conversion), range.ty, 1, &[in_range]);
    let converted = converted.lane(0);
    let greatest = e.constant_like(converted, range.greatest);
    formula!(e, (Select is_too_large greatest converted))
}

fn to_unsigned(e: &mut Editor<'_>, value: Value, ty: Type) -> Value {
    let range = IntegerRange {
        conversion: SpirvOp::FToU,
        ty,
        least: 0.0,
        greatest: ty.width().mask(),
    };
    clamp_to_integer(e, value, range)
}

fn to_signed(e: &mut Editor<'_>, value: Value, ty: Type) -> Value {
    let sign_bit = ty.width().sign_bit();
    let range = IntegerRange {
        conversion: SpirvOp::FToS,
        ty,
        least: -(sign_bit as f64),
        greatest: sign_bit - 1,
    };
    let clamped = clamp_to_integer(e, value, range);
    let is_nan = e.spirv(SpirvOp::IsNan, &[value]);
    let zero = e.zero(ty);
    formula!(e, (Select is_nan zero clamped))
}

/// Direct3D rounds towards zero, and Vulkan leaves the rounding open. So the value is first cut to
/// one that a half holds exactly.
fn to_half(e: &mut Editor<'_>, value: Value) -> Value {
    /// The subnormal halves are the multiples of the reciprocal of this.
    const SUBNORMAL_SCALE: f32 = 16_777_216.0;
    const LEAST_NORMAL: f32 = 1.0 / 16384.0;
    const GREATEST: f32 = 65504.0;
    /// The bits of a float's significand that a half lacks.
    const LOST_BITS: u32 = 0x1fff;

    let steps = formula!(e, (Trunc (FMul value [SUBNORMAL_SCALE])));
    let subnormal = formula!(e, (FMul steps [1.0 / SUBNORMAL_SCALE]));

    let bits = e.bitcast(value, Type::Int);
    let cut = formula!(e, (And bits {!LOST_BITS}));
    let operands = [
        e.bitcast(cut, Type::Float),
        e.float(-GREATEST),
        e.float(GREATEST),
    ];
    let normal = e.spirv(SpirvOp::FClamp, &operands);

    let magnitude = formula!(e, (FAbs value));
    let finite = formula!(e, (Select (FLt magnitude [LEAST_NORMAL]) subnormal normal));
    let exact = formula!(e, (Select (FGe [f32::MAX] magnitude) finite value));
    e.spirv(SpirvOp::PackHalf, &[exact])
}

/// Direct3D 9 raises the magnitude of the base, and any zeroth power is 1.
fn power(e: &mut Editor<'_>, [base, exponent, ..]: Operands) -> Value {
    let magnitude = formula!(e, (FAbs base));
    let power = e.spirv(SpirvOp::Pow, &[magnitude, exponent]);
    formula!(e, (Select (FEq exponent [0.0]) [1.0] power))
}

//! Expands the arithmetic that no one SPIR-V instruction computes as Direct3D does.
//!
//! Afterwards each [`Alu`] operation that is left is one instruction, and the [`SpirvOp`]s only get
//! operands for which they are defined, or their result is not selected.

use hlslc_common::Flags;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Bits, Inst, InstFlags, Op, Program, SpirvOp, Type, Value, formula};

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

/// The bits of a shift's count, or of a bit field's offset or length, that Direct3D uses.
const COUNT_MASK: u32 = u32::BITS - 1;

/// The operands of one lane of arithmetic. Those that it does not take are absent.
type Operands = [Value; 4];

/// Emits the code for one operation, and returns its result.
type Expansion = fn(&mut Editor<'_>, Operands) -> Value;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let flags = program.flags;
    let mut count = 0;
    for (_, function) in program.functions.iter_mut() {
        if function
            .placed()
            .all(|id| expansion(&function[id], flags).is_none())
        {
            continue;
        }
        Editor::new(function).run(|editor, id| {
            let Some(expand) = expansion(&editor.function[id], flags) else {
                return editor.keep(id);
            };
            let mut operands = [Value::NONE; 4];
            let args = editor.function.args(id);
            operands[..args.len()].copy_from_slice(args);
            // No expansion is for the widths that the writer refuses. It will report them.
            let is_supported = |ty| matches!(ty, Type::Int | Type::Float);
            let operand_type = editor.function.ty(operands[0]);
            let converts = matches!(editor.function[id].op, Op::Alu(Alu::FToI | Alu::FToU));
            let takes_operand =
                is_supported(operand_type) || (converts && operand_type == Type::Double);
            if !takes_operand || !is_supported(editor.function[id].ty) {
                return editor.keep(id);
            }
            let result = expand(editor, operands);
            editor.replace(id.lane(0), result);
            count += 1;
        });
    }
    context.count("operations-expanded", count);
    Ok(count != 0)
}

/// How to expand `inst`, if it needs that.
#[inline]
fn expansion(inst: &Inst, flags: Flags) -> Option<Expansion> {
    let Op::Alu(op) = inst.op else {
        return None;
    };
    let is_precise = inst.flags.contains(InstFlags::PRECISE) || flags.contains(Flags::IEEE_STRICT);
    Some(match op {
        // SPIR-V's multiply-add may be fused.
        Alu::FMad if is_precise => |e, [a, b, c, _]| formula!(e, (FAdd (FMul a b) c)),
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
        Alu::FirstBitHigh => |e, [a, ..]| first_bit(e, SpirvOp::FindUMsb, a),
        Alu::FirstBitSigned => |e, [a, ..]| first_bit(e, SpirvOp::FindSMsb, a),
        Alu::UBitExtract => |e, operands| extract(e, SpirvOp::UExtract, operands),
        Alu::IBitExtract => |e, operands| extract(e, SpirvOp::SExtract, operands),
        Alu::BitInsert => insert,
        Alu::Msad => masked_differences,
        Alu::FToI => |e, [a, ..]| to_signed(e, a),
        Alu::FToU => |e, [a, ..]| clamp_to_integer(e, a, &UNSIGNED),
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
    let count = match e.function.constant(count) {
        Some(count) => e.int(count & COUNT_MASK),
        None => formula!(e, (And count {COUNT_MASK})),
    };
    e.spirv(op, &[value, count])
}

/// A quotient or a remainder, which is all ones if the divisor is zero.
fn divide(e: &mut Editor<'_>, op: SpirvOp, dividend: Value, divisor: Value) -> Value {
    if e.function.constant(divisor).is_some_and(|it| it != 0) {
        return e.spirv(op, &[dividend, divisor]);
    }
    // Dividing by zero is undefined behaviour in SPIR-V, even if the result is not used.
    let by_zero = formula!(e, (IEq divisor {0}));
    let safe_divisor = formula!(e, (Select by_zero {u32::MAX} divisor));
    let result = e.spirv(op, &[dividend, safe_divisor]);
    formula!(e, (Select by_zero {u32::MAX} result))
}

/// Divides the magnitudes, and negates the result where `sign` is negative.
fn divide_signed(e: &mut Editor<'_>, op: SpirvOp, operands: [Value; 2], sign: Value) -> Value {
    let [dividend, divisor] = operands.map(|operand| match e.function.constant(operand) {
        Some(bits) => e.int(bits.cast_signed().unsigned_abs()),
        None => e.spirv(SpirvOp::SAbs, &[operand]),
    });
    let magnitude = divide(e, op, dividend, divisor);
    formula!(e, (Select (ILt sign {0}) (INeg magnitude) magnitude))
}

/// Direct3D counts from the highest bit, and SPIR-V from the lowest.
fn first_bit(e: &mut Editor<'_>, find: SpirvOp, value: Value) -> Value {
    let found = e.spirv(find, &[value]);
    let from_top = formula!(e, (Xor found {COUNT_MASK}));
    // Where no bit was found, `found` is all ones, and the result must be too.
    let sign_position = e.int(u32::BITS - 1);
    let none = e.spirv(SpirvOp::IShr, &[found, sign_position]);
    formula!(e, (Or from_top none))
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
    least: f64,
    /// One more than the greatest value. Unlike that, a float holds it exactly.
    end: f64,
    greatest: u32,
}

const SIGNED: IntegerRange = IntegerRange {
    conversion: SpirvOp::FToS,
    least: i32::MIN as f64,
    end: i32::MAX as f64 + 1.0,
    greatest: i32::MAX as u32,
};

const UNSIGNED: IntegerRange = IntegerRange {
    conversion: SpirvOp::FToU,
    least: 0.0,
    end: u32::MAX as f64 + 1.0,
    greatest: u32::MAX,
};

/// Converts a float or a double, clamped to the range. NaN gives the least value.
fn clamp_to_integer(e: &mut Editor<'_>, value: Value, range: &IntegerRange) -> Value {
    let ty = e.function.ty(value);
    let [least, end] = [range.least, range.end].map(|bound| {
        let bits = Bits::new(ty.width().float_bits(bound));
        e.function.add_constant(ty, bits)
    });
    let raised = formula!(e, (FMax value least));
    let is_too_large = formula!(e, (FGe value end));
    let in_range = formula!(e, (Select is_too_large least raised));
    let converted = e.spirv(range.conversion, &[in_range]);
    formula!(e, (Select is_too_large {range.greatest} converted))
}

fn to_signed(e: &mut Editor<'_>, value: Value) -> Value {
    let clamped = clamp_to_integer(e, value, &SIGNED);
    let is_nan = e.spirv(SpirvOp::IsNan, &[value]);
    formula!(e, (Select is_nan {0} clamped))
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

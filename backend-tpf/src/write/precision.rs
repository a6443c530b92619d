//! The precision with which each temporary register is written and read, and the number that it gets for that.
//!
//! A register of minimum precision holds a number, not bits: hardware converts it on every read and write. Masks,
//! recast values and anything that goes to untyped memory must therefore be at full precision, which is always allowed.

use hlslc_common::arithmetic::{Alu, OperandType};
use hlslc_common::reflection::TexelType;
use hlslc_common::signature::Precision;
use hlslc_vsir::{
    Allocation, Function, Inst, InstFlags, InstId, Op, Program, TextureOp, Type, Value,
};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

/// Hardware may flush 16-bit floats below this to zero.
const SMALLEST_NORMAL_HALF: f32 = 1.0 / 16384.0;

pub(super) fn is_minimum(precision: Precision) -> bool {
    !matches!(precision, Precision::Full | Precision::Partial)
}

/// What a register of a minimum precision holds.
fn class_of(precision: Precision) -> OperandType {
    if matches!(precision, Precision::Min16Float | Precision::Min10Float) {
        OperandType::Float
    } else {
        OperandType::Int
    }
}

/// What `op` takes and gives, if it can have narrow operands. `Any` is for an operation that only moves numbers, and a
/// result of `Bool` is one that needs all its bits.
fn narrow_classes(op: Op) -> Option<[OperandType; 2]> {
    use Alu::*;
    Some(match op {
        Op::Alu(F32ToF16) => [OperandType::Float, OperandType::Bool],
        Op::Alu(
            IMulHigh | UMulHigh | Shl | IShr | UShr | F16ToF32 | Msad | ReverseBits | CountBits,
        )
        | Op::Alu(
            FirstBitHigh | FirstBitSigned | FirstBitLow | UBitExtract | IBitExtract | BitInsert,
        ) => [OperandType::Int, OperandType::Bool],
        Op::Alu(Mov | Select) | Op::Param => [OperandType::Any; 2],
        Op::Alu(And | Or | Xor | Not) => [OperandType::Int; 2],
        Op::Alu(op) => [op.info().operands[0], op.info().result],
        Op::LoadBuffer { .. } => [OperandType::Int, OperandType::Bool],
        Op::DivRem => [OperandType::Int; 2],
        Op::Texture(TextureOp::Fetch | TextureOp::FetchSample) | Op::LoadTexel => {
            [OperandType::Int, OperandType::Any]
        }
        Op::Texture(TextureOp::SampleCompare | TextureOp::SampleCompareLevelZero) => {
            [OperandType::Float, OperandType::Bool]
        }
        Op::Texture(_) => [OperandType::Float, OperandType::Any],
        Op::Dot | Op::SinCos | Op::Derivative(_) => [OperandType::Float; 2],
        _ => return None,
    })
}

/// Whether `op` can read a register of `precision`.
pub(super) fn can_read(op: Op, precision: Precision) -> bool {
    let fits =
        |[takes, _]: [OperandType; 2]| takes == OperandType::Any || takes == class_of(precision);
    !is_minimum(precision)
        || matches!(op, Op::Interpolate(..) | Op::IndexedInterpolate { .. })
        || narrow_classes(op).is_some_and(fits)
}

/// Whether `op` can write a register of `precision`, given that its result is that kind of number.
fn can_write(op: Op, precision: Precision) -> bool {
    let fits =
        |[_, gives]: [OperandType; 2]| gives == OperandType::Any || gives == class_of(precision);
    !is_minimum(precision) || narrow_classes(op).is_some_and(fits)
}

fn stated(inst: &Inst) -> Precision {
    let is_kept = is_minimum(inst.precision)
        && Type::of(class_of(inst.precision)) == Some(inst.ty)
        && can_write(inst.op, inst.precision);
    if is_kept {
        inst.precision
    } else {
        Precision::Full
    }
}

/// What a store to a typed UAV converts to the view's format.
fn texel_class(program: &Program, function: &Function, store: InstId) -> Option<OperandType> {
    let Op::Resource(view) = function.op(function.args(store)[0]) else {
        return None;
    };
    match program.resources[view].texel {
        TexelType::Float | TexelType::Unorm | TexelType::Snorm => Some(OperandType::Float),
        TexelType::Sint | TexelType::Uint => Some(OperandType::Int),
        _ => None,
    }
}

/// Whether the source has a result, an array or a literal of minimum precision. The shader then asks for the feature,
/// as FXC's does, even if no register stays narrow. A cast alone makes none of these.
pub(super) fn is_asked_for(program: &Program, function: &Function) -> bool {
    let asks = |id: InstId| {
        let inst = &function[id];
        match inst.op {
            Op::Table { variable, .. } | Op::Load { variable, .. } => {
                is_minimum(program.variables[variable].precision)
            }
            _ if !is_minimum(inst.precision) => false,
            Op::Alu(Alu::Shl | Alu::IShr | Alu::UShr) | Op::Double(_) | Op::LoadBuffer { .. } => {
                true
            }
            Op::Alu(Alu::Mov) => inst.flags.contains(InstFlags::SATURATE),
            Op::Alu(_) if inst.ty == Type::Bool => function
                .args(id)
                .iter()
                .any(|&arg| function.constant(arg).is_some()),
            _ => stated(inst) != Precision::Full,
        }
    };
    function.placed().any(asks)
}

/// The temporary registers of one function.
///
/// Allocation knows nothing of precision, and the components of one register must not differ in it (section 7.20.3.7
/// of the specification). So an allocated register becomes one register for each precision that it holds. That is sound
/// because values which have to share a register, being one operand or one block parameter, also share a precision.
pub(super) struct Temporaries {
    /// By value; empty if all is at full precision.
    precisions: Vec<Precision>,
    /// By allocated register and precision.
    numbers: FxHashMap<(u32, Precision), u32>,
    pub count: u32,
}

impl Temporaries {
    pub fn new(program: &Program, function: &Function) -> Self {
        let mut numbers = FxHashMap::default();
        if !function
            .insts
            .iter()
            .any(|(_, inst)| is_minimum(inst.precision))
        {
            return Self {
                precisions: Vec::new(),
                numbers,
                count: function.temps,
            };
        }
        let precisions = choose(program, function);
        for (_, block) in function.blocks.iter() {
            for value in block
                .params
                .iter()
                .chain(&block.insts)
                .flat_map(|id| id.lanes())
            {
                if let Allocation::Temp { register, .. } = function.allocation(value) {
                    let next = numbers.len() as u32;
                    numbers
                        .entry((register, precisions[value.index()]))
                        .or_insert(next);
                }
            }
        }
        Self {
            precisions,
            count: numbers.len() as u32,
            numbers,
        }
    }

    /// Whether any register may be narrow.
    pub fn has_minimum(&self) -> bool {
        !self.precisions.is_empty()
    }

    /// The lanes of one instruction have the same, unless it [`loads_constants`].
    pub fn precision(&self, value: Value) -> Precision {
        self.precisions
            .get(value.index())
            .copied()
            .unwrap_or_default()
    }

    /// The register that holds those values of an allocated one that have `precision`.
    pub fn number(&self, register: u32, precision: Precision) -> u32 {
        self.numbers
            .get(&(register, precision))
            .copied()
            .unwrap_or(register)
    }
}

/// Whether an instruction only puts constants into registers. Allocation makes one such of unrelated constants.
pub(super) fn loads_constants(function: &Function, id: InstId) -> bool {
    function[id].op == Op::Alu(Alu::Mov)
        && !function[id].flags.contains(InstFlags::SATURATE)
        && function
            .args(id)
            .iter()
            .all(|&arg| function.constant(arg).is_some())
}

/// The precision of each value.
///
/// A register must be read at the precision it was written with. Values that meet in one result, one operand or one
/// block parameter therefore form a class. A class is narrow if all its members that compute agree on that, its
/// constants lose nothing by it, and all its readers can take it. Otherwise it gets full precision, which is always
/// allowed.
fn choose(program: &Program, function: &Function) -> Vec<Precision> {
    let in_temporary = |value: &Value| {
        value.is_some() && matches!(function.allocation(*value), Allocation::Temp { .. })
    };
    let (constant_loads, computations): (Vec<_>, Vec<_>) = function
        .placed()
        .partition(|&id| loads_constants(function, id));
    let mut classes = UnionFind::<usize>::new(function.value_count());
    let mut reads = Vec::new();
    for &id in &computations {
        for lane in id.lanes() {
            classes.union(id.lane(0).index(), lane.index());
        }
        for group in function.operand_groups(id) {
            let mut lanes = group
                .values(function.args(id))
                .into_iter()
                .filter(in_temporary);
            let Some(first) = lanes.next() else { continue };
            for lane in lanes {
                classes.union(first.index(), lane.index());
            }
            reads.push((id, group, first));
        }
    }
    for (_, block) in function.blocks.iter() {
        let params = block
            .terminator
            .receiver()
            .map_or(&[][..], |receiver| &function[receiver].params);
        for (param, arg) in params
            .iter()
            .zip(block.terminator.args())
            .filter(|(_, arg)| in_temporary(arg))
        {
            classes.union(param.lane(0).index(), arg.index());
        }
    }
    let class = classes.into_labeling();

    // By class. Parameters and constants compute nothing, and have no say.
    let mut chosen: Vec<Option<Precision>> = vec![None; class.len()];
    for id in computations {
        let own = stated(&function[id]);
        let shared = &mut chosen[class[id.lane(0).index()]];
        *shared = Some(if shared.is_none_or(|others| others == own) {
            own
        } else {
            Precision::Full
        });
    }
    let mut chosen: Vec<Precision> = chosen.into_iter().map(Option::unwrap_or_default).collect();

    for (lane, &constant) in constant_loads
        .into_iter()
        .flat_map(|id| id.lanes().into_iter().zip(function.args(id)))
    {
        let precision = &mut chosen[class[lane.index()]];
        if function
            .constant(constant)
            .is_some_and(|bits| !holds_exactly(*precision, bits))
        {
            *precision = Precision::Full;
        }
    }
    for (id, group, value) in reads {
        let reader = &function[id];
        let precision = &mut chosen[class[value.index()]];
        // A copy converts the number, which is not what a change of type means.
        let recasts =
            matches!(reader.op, Op::Alu(Alu::Mov | Alu::Select)) && function.ty(value) != reader.ty;
        let is_texel = reader.op == Op::StoreTexel && group.positions().len() == 4;
        let fits = can_read(reader.op, *precision)
            || is_texel && texel_class(program, function, id) == Some(class_of(*precision));
        if recasts || !fits {
            *precision = Precision::Full;
        }
    }
    class.iter().map(|&class| chosen[class]).collect()
}

/// Whether a register of `precision` is sure to hold a constant as it is (section 7.20.2 of the specification).
fn holds_exactly(precision: Precision, bits: u32) -> bool {
    let float = f32::from_bits(bits);
    match precision {
        Precision::Min16Float => {
            Alu::F16ToF32.evaluate(&[Alu::F32ToF16.evaluate(&[bits])]) == bits
                && (float == 0.0 || float.abs() >= SMALLEST_NORMAL_HALF)
        }
        Precision::Min10Float => float.abs() < 2.0 && (float * 256.0).fract() == 0.0,
        Precision::Min16Int => i16::try_from(bits.cast_signed()).is_ok(),
        Precision::Min16Uint => u16::try_from(bits).is_ok(),
        _ => true,
    }
}

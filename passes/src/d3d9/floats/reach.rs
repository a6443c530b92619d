//! How far computed indices into constants can reach. As in FXC, the rows of a uniform past that
//! take no registers.
//!
//! Three things bound an index: the range of its value, the shortest array that a loop's counter
//! indexes and, in a pixel shader, the length of the array that it selects from. FXC does not use
//! the last in a vertex shader, where an unbounded index keeps the whole variable.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Resource;
use hlslc_vsir::{BlockId, Function, InstId, Op, Program, Value, Values};

use crate::analysis::{FunctionAnalyses, Interval, Ranges};
use crate::d3d9::KEEPS_CODE;
use crate::d3d9::loops::counters_bounded_by_arrays;
use crate::d3d9::operands::operands;
use crate::{Context, Outcome, Pass};

pub(in crate::d3d9) const TRIM: Pass = Pass::new(
    "trim-indexed-uniforms",
    "Leaves each uniform that a vertex shader indexes as many registers as the indices can reach.",
    trim,
)
.required()
.implied_before("lower-to-floats")
.preserves(KEEPS_CODE);

/// How many operations deep an index is taken apart.
const DEEPEST: u32 = 4;

/// What is known of a computed index.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// In rows.
    pub greatest: u32,
    /// Whether it lies from 0 to `greatest` whatever the inputs, and not only where they make
    /// sense.
    pub is_proven: bool,
}

impl Reach {
    pub const UNKNOWN: Self = Self {
        greatest: u32::MAX,
        is_proven: false,
    };
}

/// A pixel shader needs no trimming: it reads only the rows that it selects among.
fn trim(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let (Some(entry), ShaderKind::Vertex) = (program.entry, program.profile.kind) else {
        return Ok(false);
    };
    if program.profile.is_level9() {
        return Ok(false);
    }
    let function = &program.functions[entry];
    let reaches = find_reaches(program, function, context.analyses.of(entry));
    if reaches.is_empty() {
        return Ok(false);
    }
    // By resource: the row after the last that an index can reach.
    let mut ends = vec![None; program.resources.len()];
    for (id, reach) in reaches {
        if let Op::Uniform { resource, row } = function[id].op {
            let end = row.saturating_add(reach.greatest).saturating_add(1);
            ends[resource.index()] = ends[resource.index()].max(Some(end));
        }
    }
    let mut changed = false;
    for ((_, resource), end) in program.resources.iter_mut().zip(ends) {
        if let Some(end) = end
            && end < resource.count
        {
            resource.count = end;
            changed = true;
        }
    }
    Ok(changed)
}

/// The reach of each read of a uniform or table that has a computed index.
pub(super) fn find_reaches(
    program: &Program,
    function: &Function,
    analyses: &FunctionAnalyses,
) -> Vec<(InstId, Reach)> {
    let trusts_types = program.profile.kind == ShaderKind::Pixel && !program.profile.is_level9();
    let mut reaches = Vec::new();
    let mut counters = None;
    for (block, contents) in function.blocks.iter() {
        for &id in &contents.insts {
            let op = function[id].op;
            if !matches!(op, Op::Uniform { .. } | Op::Table { .. })
                || function.args(id)[0].is_none()
            {
                continue;
            }
            let index = function.args(id)[0];
            let ranges = analyses.ranges_with_floats(program, function);
            let by_type = match op {
                Op::Uniform { resource, row } if trusts_types => {
                    greatest_by_type(function, &program.resources[resource], row, index)
                }
                _ => None,
            };
            let counters = counters
                .get_or_insert_with(|| counters_bounded_by_arrays(program, function, analyses));
            let by_value = greatest_by_value(function, &ranges, counters, index, block, DEEPEST);
            let greatest = by_value.clamp(0, by_type.unwrap_or(u32::MAX).into());
            let range = ranges.within(index, block);
            let reach = Reach {
                greatest: greatest as u32,
                is_proven: range.low >= 0 && range.high <= greatest,
            };
            reaches.push((id, reach));
        }
    }
    reaches
}

/// The upper bound of `value` in `block` as FXC finds it, which is not always that of its range.
/// `counters` has further bounds of some values.
fn greatest_by_value(
    function: &Function,
    ranges: &Ranges<'_>,
    counters: &[(Value, i64)],
    value: Value,
    block: BlockId,
    depth: u32,
) -> i64 {
    let greatest =
        |operand| greatest_by_value(function, ranges, counters, operand, block, depth - 1);
    let positive_constant = |operand| {
        let number = i64::from(function.constant(operand)? as i32);
        (number > 0).then_some(number)
    };
    let by_parts = match (function.op(value), function.args(value.inst())) {
        _ if depth == 0 => None,
        // FXC takes remainders of floats, and so allows for the divisor itself.
        (Op::Alu(Alu::IRem | Alu::URem), &[_, divisor]) => positive_constant(divisor),
        // Integers are floats here, so neither a product nor a sum wraps.
        (Op::Alu(Alu::IMul), &[element, stride]) => {
            positive_constant(stride).map(|stride| greatest(element).saturating_mul(stride))
        }
        (Op::Alu(Alu::IAdd), &[a, b]) => {
            let [a, b] = [a, b].map(greatest);
            let is_unbounded = a.max(b) >= i32::MAX.into();
            Some(if is_unbounded { a.max(b) } else { a + b })
        }
        // The range of a conversion may allow for one more. For an index that is rounded down, FXC does not.
        (Op::Alu(Alu::FToI), &[float]) => match ranges.interval_within(float, block) {
            Interval::Float(range)
                if range.low >= 0.0 || function.op(float) == Op::Alu(Alu::Floor) =>
            {
                Some((range.high as i32).into())
            }
            _ => None,
        },
        _ => None,
    };
    let found = by_parts.unwrap_or_else(|| ranges.within(value, block).high);
    let as_counter = counters.iter().find(|&&(counter, _)| counter == value);
    as_counter.map_or(found, |&(_, greatest)| greatest.min(found))
}

/// The upper bound of `index` if each subscript in the source stays inside its array.
///
/// Lowering makes a term `element * stride` for each array that is indexed, and adds them up. So a
/// term can only step through an array whose stride divides its own.
fn greatest_by_type(
    function: &Function,
    resource: &Resource,
    row: u32,
    index: Value,
) -> Option<u32> {
    // From the outermost to the innermost.
    let arrays = resource.arrays_around(row);
    let mut outermost_indexed = arrays.len();
    let mut terms = Values::from_slice(&[index]);
    for _ in 0..1 << DEEPEST {
        let Some(term) = terms.pop() else { break };
        if let Some(parts) = operands::<2>(function, term, Alu::IAdd) {
            terms.extend(parts);
            continue;
        }
        let indexed = match function.op(term) {
            // Folding may have made these of the steps through several arrays.
            Op::Const(_) | Op::Param | Op::Alu(Alu::Select | Alu::And | Alu::INeg | Alu::Shl)
                if arrays.len() > 1 =>
            {
                0
            }
            _ => {
                let stride = constant_factor(function, term);
                arrays
                    .iter()
                    .position(|array| stride.is_multiple_of(array.stride))?
            }
        };
        outermost_indexed = outermost_indexed.min(indexed);
    }
    if !terms.is_empty() {
        return None;
    }
    let mut greatest = 0u32;
    for array in &arrays[outermost_indexed..] {
        greatest = greatest.saturating_add(array.later_elements.saturating_mul(array.stride));
    }
    Some(greatest)
}

/// The magnitude of the constant that `term` is a product with, or 1.
fn constant_factor(function: &Function, term: Value) -> u32 {
    let factor = operands(function, term, Alu::IMul).and_then(|[_, it]| function.constant(it));
    factor.map_or(1, |bits| (bits as i32).unsigned_abs())
}

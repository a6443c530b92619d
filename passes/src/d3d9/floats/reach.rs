//! How far computed indices into constants can reach. As in FXC, the rows of a uniform past that take no registers.
//!
//! Two things bound an index: the range of its value and, in a pixel shader, the length of the array that it selects
//! from. FXC does not use the second in a vertex shader, where an unbounded index keeps the whole variable.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Resource;
use hlslc_vsir::{BlockId, Function, InstId, Op, Program, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::Ranges;
use crate::d3d9::operands::operands;

/// How many operations deep an index is taken apart.
const DEEPEST: u32 = 4;

/// What is known of a computed index.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// In rows.
    pub greatest: u32,
    /// Whether it lies from 0 to `greatest` whatever the inputs, and not only where they make sense.
    pub is_proven: bool,
}

impl Reach {
    pub const UNKNOWN: Self = Self {
        greatest: u32::MAX,
        is_proven: false,
    };
}

/// The reach of each read of a uniform or table that has a computed index.
pub(super) fn reaches(program: &Program, function: &Function) -> FxHashMap<InstId, Reach> {
    let mut reaches = FxHashMap::default();
    let mut ranges = None;
    for (block, contents) in function.blocks.iter() {
        for &id in &contents.insts {
            let (op @ (Op::Uniform { .. } | Op::Table { .. }), &[index, ..]) =
                (function[id].op, function.args(id))
            else {
                continue;
            };
            if index.is_none() {
                continue;
            }
            let ranges = ranges.get_or_insert_with(|| Ranges::with_floats(program, function));
            let by_value = greatest_value(function, ranges, index, block, DEEPEST);
            let by_type = match op {
                Op::Uniform { resource, row } if selects_by_type(program) => {
                    greatest_by_type(function, &program.resources[resource], row, index)
                }
                _ => None,
            };
            let greatest = by_value.clamp(0, by_type.unwrap_or(u32::MAX).into());
            let range = ranges.within(index, block);
            reaches.insert(
                id,
                Reach {
                    greatest: greatest as u32,
                    is_proven: range.low >= 0 && range.high <= greatest,
                },
            );
        }
    }
    reaches
}

fn selects_by_type(program: &Program) -> bool {
    program.profile.kind == ShaderKind::Pixel && !program.profile.is_level9()
}

/// Leaves each uniform that a vertex shader indexes as many registers as the indices can reach.
pub(super) fn trim_indexed_uniforms(
    program: &mut Program,
    function: &Function,
    reaches: &FxHashMap<InstId, Reach>,
) {
    if program.profile.kind != ShaderKind::Vertex
        || program.profile.is_level9()
        || reaches.is_empty()
    {
        return;
    }
    let mut ends = vec![None; program.resources.len()];
    for id in function.placed() {
        if let (Op::Uniform { resource, row }, Some(reach)) = (function[id].op, reaches.get(&id)) {
            let end = row.saturating_add(reach.greatest).saturating_add(1);
            ends[resource.index()] = ends[resource.index()].max(Some(end));
        }
    }
    for ((_, resource), end) in program.resources.iter_mut().zip(ends) {
        resource.count = resource.count.min(end.unwrap_or(u32::MAX));
    }
}

fn greatest_value(
    function: &Function,
    ranges: &Ranges<'_>,
    value: Value,
    block: BlockId,
    depth: u32,
) -> i64 {
    let of = |operand| greatest_value(function, ranges, operand, block, depth - 1);
    let positive = |operand| {
        function
            .constant(operand)
            .map(|bits| i64::from(bits as i32))
            .filter(|&it| it > 0)
    };
    let by_parts = match (function.op(value), function.args(value.inst())) {
        _ if depth == 0 => None,
        // FXC takes remainders of floats, and so allows for the divisor itself.
        (Op::Alu(Alu::IRem | Alu::URem), &[_, divisor]) => positive(divisor),
        // Integers are floats here, so neither of these wraps.
        (Op::Alu(Alu::IMul), &[element, stride]) => {
            positive(stride).map(|stride| of(element).saturating_mul(stride))
        }
        (Op::Alu(Alu::IAdd), &[a, b]) => {
            let [a, b] = [of(a), of(b)];
            Some(if a.max(b) >= i32::MAX.into() {
                a.max(b)
            } else {
                a + b
            })
        }
        _ => None,
    };
    by_parts.unwrap_or_else(|| ranges.within(value, block).high)
}

/// Lowering makes an index of `element * stride` for each array that is indexed, and adds them up. So a term can only
/// step through an array whose stride divides its own.
fn greatest_by_type(
    function: &Function,
    resource: &Resource,
    row: u32,
    index: Value,
) -> Option<u32> {
    let mut terms: SmallVec<[Value; 4]> = smallvec::smallvec![index];
    let arrays = resource.arrays_around(row);
    let mut outermost = arrays.len();
    for _ in 0..1 << DEEPEST {
        let Some(term) = terms.pop() else { break };
        if let Some(parts) = operands::<2>(function, term, Alu::IAdd) {
            terms.extend(parts);
            continue;
        }
        let stride =
            operands(function, term, Alu::IMul).and_then(|[_, stride]| function.constant(stride));
        let position = match function.op(term) {
            // Folding may have made these of the steps through several arrays.
            Op::Const(_) | Op::Param | Op::Alu(Alu::Select | Alu::And | Alu::INeg | Alu::Shl)
                if arrays.len() > 1 =>
            {
                0
            }
            _ => {
                let stride = stride.map_or(1, |bits| (bits as i32).unsigned_abs());
                arrays
                    .iter()
                    .position(|array| stride.is_multiple_of(array.stride))?
            }
        };
        outermost = outermost.min(position);
    }
    let rows = arrays[outermost..]
        .iter()
        .map(|array| array.later_elements.saturating_mul(array.stride));
    terms.is_empty().then(|| rows.fold(0, u32::saturating_add))
}

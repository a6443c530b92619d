//! Lets instructions write what would otherwise be copied: outputs, and lanes that an operand repeats.

use hlslc_common::abilities::{Abilities, Can};
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::SystemValue;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Allocation, Function, InstId, Op, Program, Value};
use smallvec::SmallVec;

use crate::analysis::Uses;
use crate::d3d9::operands::{fixed_results, takes_no_swizzle};
use crate::machine::{block_ids, is_temporary};

/// Gives the instruction of `value` one more lane, which holds the same.
fn repeat(abilities: &Abilities, function: &mut Function, value: Value) -> Option<Value> {
    let (id, op, lanes) = (
        value.inst(),
        function.op(value),
        function[value.inst()].lanes(),
    );
    if lanes == 4 || fixed_results(abilities, op).is_some() {
        return None;
    }
    if op.is_lanewise() {
        let operands = function.args(id).chunks(lanes);
        // A longer vector of literals might not fit the register that its instruction's literals share.
        let is_literals = |it: &[Value]| {
            function.constant(it[0]).is_some() && it.iter().any(|&lane| lane != it[0])
        };
        if !abilities.can(Can::SWIZZLE) && operands.clone().any(is_literals) {
            return None;
        }
        let args: SmallVec<[Value; 12]> = operands
            .flat_map(|it| it.iter().chain([&it[value.lane()]]))
            .copied()
            .collect();
        function.rewrite(id, op, &args);
    } else if !matches!(op, Op::Dot | Op::Legacy(LegacyOp::Dot2Add)) {
        return None;
    }
    function[id].set_lanes(lanes + 1);
    Some(id.lane(lanes))
}

/// Where an operand that takes no swizzle repeats a lane, has that computed twice.
pub(super) fn widen_repeated(program: &Program, abilities: &Abilities, function: &mut Function) {
    let users: Vec<InstId> = function
        .placed()
        .filter(|&id| takes_no_swizzle(program, abilities, function[id].op))
        .collect();
    for user in users {
        for group in function.operand_groups(user) {
            let values = group.values(function.args(user));
            for (lane, position) in group.positions().enumerate() {
                if is_temporary(function, values[lane])
                    && values[..lane].contains(&values[lane])
                    && let Some(twin) = repeat(abilities, function, values[lane])
                {
                    function.args_mut(user)[position] = twin;
                }
            }
        }
    }
}

/// The validator does not let `rsq` write the depth, and wants a swizzle on each operand, which `vFace` cannot have.
fn may_write_depth(program: &Program, function: &Function, id: InstId) -> bool {
    let is_face = |arg: &Value| matches!(function.op(*arg), Op::Input(element) if program.elements[element].system_value == SystemValue::LegacyFace);
    function[id].op != Op::Alu(Alu::Rsq)
        && !function
            .args(id)
            .iter()
            .filter(|arg| arg.is_some())
            .any(is_face)
}

/// Takes out of each output operation the lanes whose instructions can write them, and returns their homes.
pub(super) fn write_directly(
    program: &Program,
    abilities: &Abilities,
    function: &mut Function,
) -> Vec<(Value, Allocation)> {
    let mut homes = Vec::new();
    if !abilities.can(Can::WRITE_OUTPUTS) {
        return homes;
    }
    let uses = Uses::new(function);
    // By instruction and by element: where it stands, and where it was last written.
    let (mut times, mut last_written, mut now) = (
        vec![0; function.insts.len()],
        vec![0; program.elements.len()],
        0,
    );
    for block in block_ids(function) {
        let start = now;
        for position in 0..function[block].insts.len() {
            let output = function[block].insts[position];
            now += 1;
            times[output.index()] = now;
            let Op::Output(element) = function[output].op else {
                continue;
            };
            let earliest = std::mem::replace(&mut last_written[element.index()], now).max(start);
            for lane in 0..4 {
                let values: SmallVec<[Value; 4]> = function.args(output).into();
                if !is_temporary(function, values[lane]) {
                    continue;
                }
                let maker = values[lane].inst();
                let own: SmallVec<[usize; 4]> = (0..4)
                    .filter(|&it| values[it].is_some() && values[it].inst() == maker)
                    .collect();
                let is_all =
                    own.len() as u32 == maker.lanes().iter().map(|&value| uses.of(value)).sum();

                let is_able = match function[maker].op {
                    _ if program.elements[element].system_value == SystemValue::Depth
                        && !may_write_depth(program, function, maker) =>
                    {
                        false
                    }
                    Op::Texture(_) => {
                        own.len() == 4 && (0..4).all(|it| values[it] == maker.lane(it))
                    }
                    Op::Legacy(LegacyOp::Normalise) => {
                        abilities.is_pixel
                            && own.len() == 3
                            && own.iter().all(|&it| values[it].lane() == it)
                    }
                    Op::Alu(Alu::Pow | Alu::Lrp) => abilities.is_pixel,
                    op => fixed_results(abilities, op).is_none(),
                };
                let fits = function[maker].lanes() + own.len() - uses.lanes(maker).count() <= 4;
                if !(times[maker.index()] > earliest && is_all && is_able && fits) {
                    continue;
                }
                for &lane in &own {
                    let is_repeated = values[..lane].contains(&values[lane]);
                    let value = is_repeated
                        .then(|| repeat(abilities, function, values[lane]))
                        .flatten();
                    homes.push((
                        value.unwrap_or(values[lane]),
                        Allocation::Output {
                            element,
                            lane: lane as u8,
                        },
                    ));
                    function.args_mut(output)[lane] = Value::NONE;
                }
            }
        }
    }
    homes
}

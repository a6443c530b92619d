//! Lets instructions write outputs themselves, where an output is all that their results are for.

use hlslc_common::id_arena::Arena;
use hlslc_common::signature::Element;
use hlslc_vsir::{Allocation, Effect, ElementId, Function, InstId, Op, Value};
use smallvec::SmallVec;

use crate::analysis::Uses;
use crate::machine::block_ids;

/// Whether two elements are parts of one register that one instruction may write. As in FXC, different system
/// values never are: translators such as vkd3d refuse that.
pub(super) fn share_register(
    elements: &Arena<Element, ElementId>,
    a: ElementId,
    b: ElementId,
) -> bool {
    let key = |id| {
        let element: &Element = &elements[id];
        Some((
            element.register?,
            element.port,
            element.stream,
            element.precision,
            element.system_value,
        ))
    };
    a == b
        || (key(a).is_some()
            && key(a) == key(b)
            && elements[a].first_component != elements[b].first_component)
}

/// A lane that an output operation writes.
#[derive(Clone, Copy)]
struct Write {
    value: Value,
    output: InstId,
    element: ElementId,
    lane: usize,
}

/// Takes such lanes out of their output operations, and returns their homes.
pub(super) fn write_directly(
    function: &mut Function,
    elements: &Arena<Element, ElementId>,
) -> Vec<(Value, Allocation)> {
    let uses = Uses::new(function);
    let mut homes = Vec::new();
    let mut writes: Vec<Write> = Vec::new();
    for block in block_ids(function) {
        // Going backwards, `writes` holds those that could happen as early as here.
        writes.clear();
        for position in (0..function[block].insts.len()).rev() {
            let id = function[block].insts[position];
            match function[id].op {
                Op::Emit(_) => writes.clear(),
                Op::Output(element) => {
                    writes.retain(|write| {
                        !share_register(elements, write.element, element)
                            || write.output != id && write.element != element
                    });
                    let lanes = function
                        .args(id)
                        .iter()
                        .enumerate()
                        .filter(|(_, value)| value.is_some());
                    writes.extend(lanes.map(|(lane, &value)| Write {
                        value,
                        output: id,
                        element,
                        lane,
                    }));
                }
                Op::Double(_) | Op::Residency => {}
                op if op.is_machine_operand() || op.effect() == Effect::Writes => {}
                _ => {
                    let own: SmallVec<[Write; 4]> = writes
                        .iter()
                        .copied()
                        .filter(|write| write.value.inst() == id)
                        .collect();
                    let is_all = !own.is_empty()
                        && own.len() as u32 == id.lanes().iter().map(|&lane| uses.of(lane)).sum();
                    if is_all
                        && own
                            .iter()
                            .all(|write| share_register(elements, write.element, own[0].element))
                    {
                        take_over(function, id, &own, &mut homes);
                    }
                }
            }
        }
    }
    homes
}

fn take_over(
    function: &mut Function,
    id: InstId,
    writes: &[Write],
    homes: &mut Vec<(Value, Allocation)>,
) {
    let is_lanewise = function[id].op.is_lanewise();
    let can_repeat = is_lanewise || function[id].op == Op::Dot;
    let repeats = (1..writes.len()).any(|later| {
        writes[..later]
            .iter()
            .any(|earlier| earlier.value == writes[later].value)
    });
    if writes.len() > 4 || (repeats && !can_repeat) {
        return;
    }
    if repeats && is_lanewise {
        // One lane for each write.
        let by_operand = function.args(id).chunks(function[id].lanes());
        let args: SmallVec<[Value; 16]> = by_operand
            .flat_map(|lanes| writes.iter().map(|write| lanes[write.value.lane()]))
            .collect();
        function.rewrite(id, function[id].op, &args);
    }
    if repeats {
        function[id].set_lanes(writes.len());
    }
    for (lane, write) in writes.iter().enumerate() {
        let value = if repeats { id.lane(lane) } else { write.value };
        homes.push((
            value,
            Allocation::Output {
                element: write.element,
                lane: write.lane as u8,
            },
        ));
        function.args_mut(write.output)[write.lane] = Value::NONE;
    }
}

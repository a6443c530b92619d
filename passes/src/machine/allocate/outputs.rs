//! Lets an instruction write an output register itself, where that is all that its results are for.
//!
//! This moves the write up, from the `output` operation to the instruction. Outputs cannot be read,
//! so only two things can tell the difference: another write of the same output, and an `emit`.

use hlslc_common::id_arena::Arena;
use hlslc_common::signature::Element;
use hlslc_vsir::{Allocation, Effect, ElementId, Function, InstId, Op, Value};
use smallvec::SmallVec;

use crate::analysis::Uses;
use crate::machine::COMPONENTS;

pub(super) type Elements = Arena<Element, ElementId>;

/// Whether one instruction may write both elements. As in FXC, it never writes two different system
/// values: translators such as vkd3d refuse that.
pub(super) fn share_register(elements: &Elements, a: ElementId, b: ElementId) -> bool {
    if a == b {
        return true;
    }
    let (a, b) = (&elements[a], &elements[b]);
    a.register.is_some()
        && a.register == b.register
        && a.port == b.port
        && a.stream == b.stream
        && a.precision == b.precision
        && a.system_value == b.system_value
        && a.first_component != b.first_component
}

/// A lane that its own instruction writes to an output.
pub(super) struct DirectWrite {
    pub value: Value,
    pub output: Allocation,
}

/// One lane of an `output` operation.
#[derive(Clone, Copy)]
struct OutputLane {
    value: Value,
    operation: InstId,
    element: ElementId,
    lane: usize,
}

/// Takes each lane that can be written directly out of its `output` operation. Nothing reads the
/// lane then, so it gets no virtual register.
pub(super) fn write_directly(
    function: &mut Function,
    elements: &Elements,
    uses: &Uses,
) -> Vec<DirectWrite> {
    let mut direct = Vec::new();
    // The sweep goes backwards. These are the later writes that could move up as far as here.
    let mut movable: Vec<OutputLane> = Vec::new();
    for block in function.block_ids() {
        movable.clear();
        for position in (0..function[block].insts.len()).rev() {
            let id = function[block].insts[position];
            match function[id].op {
                Op::Emit(_) => movable.clear(),
                Op::Output(element) => {
                    movable.retain(|later| later.element != element);
                    for (lane, &value) in function.args(id).iter().enumerate() {
                        if value.is_some() {
                            movable.push(OutputLane {
                                value,
                                operation: id,
                                element,
                                lane,
                            });
                        }
                    }
                }
                op if can_write_outputs(op) => {
                    let own = movable.iter().filter(|write| write.value.inst() == id);
                    let own: SmallVec<[OutputLane; COMPONENTS]> = own.copied().collect();
                    if are_all_uses(&own, id, uses) && are_one_register(&own, elements) {
                        redirect(function, id, &own, &mut direct);
                    }
                }
                _ => {}
            }
        }
    }
    direct
}

/// A double, a status and the result of an atomic can only go to a temporary.
fn can_write_outputs(op: Op) -> bool {
    !matches!(op, Op::Double(_) | Op::Residency)
        && !op.is_machine_operand()
        && op.effect() != Effect::Writes
}

fn are_all_uses(writes: &[OutputLane], id: InstId, uses: &Uses) -> bool {
    let use_count = || id.lanes().iter().map(|&lane| uses.of(lane)).sum::<u32>();
    !writes.is_empty() && writes.len() as u32 == use_count()
}

fn are_one_register(writes: &[OutputLane], elements: &Elements) -> bool {
    let is_beside_first =
        |write: &OutputLane| share_register(elements, write.element, writes[0].element);
    writes.len() <= COMPONENTS && writes.iter().all(is_beside_first)
}

/// Makes the instruction `id` do `writes`, if it can.
fn redirect(
    function: &mut Function,
    id: InstId,
    writes: &[OutputLane],
    direct: &mut Vec<DirectWrite>,
) {
    let is_repeated = |later: usize| {
        let mut earlier = writes[..later].iter();
        earlier.any(|earlier| earlier.value == writes[later].value)
    };
    let has_repeats = (1..writes.len()).any(is_repeated);
    if has_repeats && !widen(function, id, writes) {
        return;
    }
    for (position, write) in writes.iter().enumerate() {
        let value = if has_repeats {
            id.lane(position)
        } else {
            write.value
        };
        let output = Allocation::Output {
            element: write.element,
            lane: write.lane as u8,
        };
        direct.push(DirectWrite { value, output });
        function.args_mut(write.operation)[write.lane] = Value::NONE;
    }
}

/// A lane has one destination. So for `o = x.xxx` the instruction must compute one lane for each
/// write. Returns whether it can.
fn widen(function: &mut Function, id: InstId, writes: &[OutputLane]) -> bool {
    let op = function[id].op;
    if op.is_lanewise() {
        let mut args = SmallVec::<[Value; 16]>::new();
        for operand in function.args(id).chunks(function[id].lanes()) {
            args.extend(writes.iter().map(|write| operand[write.value.lane()]));
        }
        function.rewrite(id, op, &args);
        function.rebind(
            |_, value| match writes.iter().position(|it| it.value == value) {
                Some(lane) => id.lane(lane),
                None if value.inst() == id => Value::NONE,
                None => value,
            },
        );
    } else if op != Op::Dot {
        // Of the other operations, only a dot product gives the same in every lane.
        return false;
    }
    function[id].set_lanes(writes.len());
    true
}

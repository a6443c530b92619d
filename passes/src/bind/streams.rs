//! A geometry shader's stream has outputs only if the code appends to it, and a topology only if
//! the code appends to it or cuts it.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Element, Port, Topology};
use hlslc_vsir::{ElementId, Op, Program};

use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "drop-idle-streams",
    "Drops the outputs of the streams that a geometry shader never appends to.",
    run,
)
.required()
.implied_before("bind-resources")
.preserves(Preserved::CFG);

/// A flag for every number that a stream could have.
type Streams = [bool; 1 << u8::BITS];

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    if program.profile.kind != ShaderKind::Geometry {
        return Ok(false);
    }
    let mut is_written: Streams = [false; _];
    let mut is_cut: Streams = [false; _];
    for (_, function) in program.functions.iter() {
        for id in function.placed() {
            match function[id].op {
                Op::Emit(stream) => is_written[usize::from(stream)] = true,
                Op::Output(id) => is_written[usize::from(program.elements[id].stream)] = true,
                Op::Cut(stream) => is_cut[usize::from(stream)] = true,
                _ => {}
            }
        }
    }

    let mut changed = false;
    for (stream, topology) in program.attributes.topologies.iter_mut().enumerate() {
        if !is_written[stream] && !is_cut[stream] && *topology != Topology::None {
            *topology = Topology::None;
            changed = true;
        }
    }
    let dropped = retain_elements(program, |element| {
        element.port != Port::Output || is_written[usize::from(element.stream)]
    });
    context.count("outputs-dropped", dropped);
    Ok(changed || dropped > 0)
}

/// Drops the elements that are not to be kept, which no code may name, and returns their number.
fn retain_elements(program: &mut Program, is_kept: impl Fn(&Element) -> bool) -> usize {
    // By old id. An instruction that names a dropped element is in no block, so any id will do.
    let mut new_ids = vec![ElementId::default(); program.elements.len()];
    for (id, element) in std::mem::take(&mut program.elements) {
        if is_kept(&element) {
            new_ids[id.index()] = program.elements.alloc(element);
        }
    }
    for (_, function) in program.functions.iter_mut() {
        for (_, inst) in function.insts.iter_mut() {
            if let Op::Input(id) | Op::Output(id) = &mut inst.op {
                *id = new_ids[id.index()];
            }
        }
    }
    new_ids.len() - program.elements.len()
}

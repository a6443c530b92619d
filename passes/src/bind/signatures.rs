//! Checks the inputs and outputs against what the optimised code does with them, and drops those of idle streams.

use hlslc_common::id_arena::Arena;
use hlslc_common::signature::{Element, Port, SystemValue, Topology};
use hlslc_common::{Diag, Diagnostics, Profile, Reported, ShaderKind};
use hlslc_vsir::{ElementId, Op, Program};

/// Refuses a shader that reads an input which its profile lacks, or that asks for both kinds of coverage.
pub(super) fn check_inputs(
    program: &Program,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let inputs = || {
        program
            .elements
            .iter()
            .filter(|(_, element)| element.port == Port::Input)
    };
    let input = |value| inputs().find(|(_, element)| element.system_value == value);
    if let (Some(_), Some((_, inner))) = (
        input(SystemValue::Coverage),
        input(SystemValue::InnerCoverage),
    ) {
        return Err(diagnostics.error(
            inner.span,
            Diag::ConflictingCoverage,
            "a shader takes SV_Coverage or SV_InnerCoverage, not both",
        ));
    }
    for (id, element) in inputs().filter(|(_, element)| is_lacking(element, program.profile)) {
        let mut functions = program.roots().map(|root| &program.functions[root]);
        if functions.any(|function| {
            function
                .uses()
                .any(|value| function.op(value) == Op::Input(id))
        }) {
            let message = format!(
                "{} has no input '{}' here",
                program.profile, element.semantic
            );
            return Err(diagnostics.error(element.span, Diag::InvalidSemantic, message));
        }
    }
    Ok(())
}

/// Whether the pipeline gives an input no value.
fn is_lacking(input: &Element, profile: Profile) -> bool {
    use SystemValue::*;
    match input.system_value {
        Coverage | InnerCoverage | GeometryInstanceId => profile.major < 5,
        Position | ClipDistance | CullDistance | RenderTargetArrayIndex | ViewportArrayIndex => {
            profile.kind == ShaderKind::Hull && input.register.is_none()
        }
        _ => false,
    }
}

/// Refuses a shader that leaves undefined an output which the pipeline itself reads.
pub(super) fn check_outputs(
    program: &Program,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    if program.profile.kind == ShaderKind::Geometry {
        return Ok(());
    }
    for function in program.roots().map(|id| &program.functions[id]) {
        for id in function.placed() {
            let Op::Output(element) = function[id].op else {
                continue;
            };
            let element = &program.elements[element];
            let is_undefined = function
                .args(id)
                .iter()
                .any(|&lane| lane.is_some() && function.op(lane) == Op::Undef);
            if is_undefined
                && !matches!(
                    element.system_value,
                    SystemValue::None | SystemValue::Target
                )
            {
                let message = format!(
                    "the pipeline reads '{}', so all of '{}' has to be written",
                    element.semantic, element.name
                );
                return Err(diagnostics.error(
                    element.span,
                    Diag::SystemValuePartlyWritten,
                    message,
                ));
            }
        }
    }
    Ok(())
}

/// A geometry shader's stream has outputs only if the code appends to it, and a topology only if it appends or cuts.
pub(super) fn drop_idle_streams(program: &mut Program) {
    if program.profile.kind != ShaderKind::Geometry {
        return;
    }
    let mut is_written = [false; 1 << u8::BITS];
    let mut is_cut = [false; 1 << u8::BITS];
    for (_, function) in program.functions.iter() {
        for id in function.placed() {
            match function[id].op {
                Op::Emit(stream) => is_written[usize::from(stream)] = true,
                Op::Output(element) => {
                    is_written[usize::from(program.elements[element].stream)] = true
                }
                Op::Cut(stream) => is_cut[usize::from(stream)] = true,
                _ => {}
            }
        }
    }
    for (stream, topology) in program.attributes.topologies.iter_mut().enumerate() {
        if !is_written[stream] && !is_cut[stream] {
            *topology = Topology::None;
        }
    }
    // By old id. An instruction that names a dropped element is in no block, so any id will do for it.
    let mut new_ids = Vec::with_capacity(program.elements.len());
    for (_, element) in std::mem::replace(&mut program.elements, Arena::new()) {
        let is_kept = element.port != Port::Output || is_written[usize::from(element.stream)];
        new_ids.push(if is_kept {
            program.elements.alloc(element)
        } else {
            ElementId::default()
        });
    }
    for (_, inst) in program
        .functions
        .iter_mut()
        .flat_map(|(_, function)| function.insts.iter_mut())
    {
        if let Op::Input(id) | Op::Output(id) = &mut inst.op {
            *id = new_ids[id.index()];
        }
    }
}

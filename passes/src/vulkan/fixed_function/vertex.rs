//! The part of the stage before the rasteriser: clip planes, the size of points, and the source of fog.

use hlslc_common::arithmetic::Alu;
use hlslc_common::fixed_function::{FixedFunction, FogSource, Quantity};
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::{Builder, ElementId, Program, Value};

use super::{Lanes, Numbers, add_epilogue, element, find, find_varying, fog_element, write};
use crate::Outcome;

/// The clip and cull distances that every Vulkan device with any has room for.
const MOST_DISTANCES: usize = 8;

struct ClipPlane {
    number: u8,
    equation: [f32; 4],
}

pub(super) fn emulate(
    program: &mut Program,
    state: &FixedFunction,
    numbers: &Numbers,
    diagnostics: &mut Diagnostics,
) -> Outcome {
    let mut planes = Vec::new();
    for (number, equation) in (0..).zip(state.clip_planes) {
        planes.extend(equation.map(|equation| ClipPlane { number, equation }));
    }
    let sizes_points = state.point_size.is_some() || state.point_size_range.is_some();
    if planes.is_empty() && !sizes_points && state.fog.is_none() {
        return Ok(false);
    }
    let output = |meaning| find(program, Port::Output, |it| it.system_value == meaning);
    let position = output(SystemValue::Position);
    let own_size = output(SystemValue::PointSize);
    let specular = find_varying(program, Port::Output, "color", 1);

    let distance_outputs = add_distances(program, &planes, diagnostics)?;
    let mut size_output = own_size.filter(|_| sizes_points);
    if sizes_points && own_size.is_none() {
        let size = element(Port::Output, "PSIZE", SystemValue::PointSize, 1);
        size_output = Some(program.elements.alloc(size));
    }
    let fog_output = fog_output(program, state);

    let epilogue = |b: &mut Builder, [position, written_size, specular]: [Lanes; 3]| {
        for (&output, planes) in distance_outputs.iter().zip(planes.chunks(4)) {
            let mut distances = Vec::new();
            for plane in planes {
                let equation = numbers.vector(b, Quantity::ClipPlane(plane.number), plane.equation);
                distances.push(b.dot(&position, &equation));
            }
            write(b, output, &distances);
        }
        if let Some(output) = size_output {
            let size = point_size(b, state, numbers, own_size.map(|_| written_size[0]));
            write(b, output, &[size]);
        }
        if let Some(output) = fog_output {
            let source = match state.fog_source {
                FogSource::FogOrSpecular => specular[3],
                FogSource::Z => position[2],
                FogSource::W => position[3],
                _ => b.float(0.0),
            };
            write(b, output, &[source]);
        }
    };
    add_epilogue(program, [position, own_size, specular], epilogue);
    Ok(true)
}

/// Adds an output for every four planes, after the shader's own clip and cull distances.
fn add_distances(
    program: &mut Program,
    planes: &[ClipPlane],
    diagnostics: &mut Diagnostics,
) -> Result<Vec<ElementId>, Reported> {
    use SystemValue::{ClipDistance, CullDistance};
    let mut needed = planes.len();
    let mut index = 0;
    for (_, own) in program.elements.iter() {
        if own.port == Port::Output && matches!(own.system_value, ClipDistance | CullDistance) {
            needed += usize::from(own.lanes);
            index = own.index.saturating_add(1).max(index);
        }
    }
    if needed > MOST_DISTANCES {
        let message = format!(
            "with the clip planes there are {needed} clip and cull distances, but at most \
             {MOST_DISTANCES} fit"
        );
        return Err(diagnostics.error(Span::default(), Diag::InvalidOption, message));
    }
    let mut outputs = Vec::new();
    for planes in planes.chunks(4) {
        let output = element(Port::Output, "SV_ClipDistance", ClipDistance, planes.len());
        outputs.push(program.elements.alloc(Element { index, ..output }));
        index = index.saturating_add(1);
    }
    Ok(outputs)
}

/// The output that the epilogue has to write fog to. There is none if the shader's own will do.
fn fog_output(program: &mut Program, state: &FixedFunction) -> Option<ElementId> {
    let takes_own = matches!(state.fog_source, FogSource::Fog | FogSource::FogOrSpecular);
    let has_own = find_varying(program, Port::Output, "fog", 0).is_some();
    if state.fog.is_none() || (takes_own && has_own) {
        return None;
    }
    Some(fog_element(program, Port::Output))
}

/// The size that the shader has written, or else that of the state, within the state's range.
fn point_size(
    b: &mut Builder,
    state: &FixedFunction,
    numbers: &Numbers,
    written: Option<Value>,
) -> Value {
    let default = state.point_size.unwrap_or(1.0);
    let size = written.unwrap_or_else(|| numbers.scalar(b, Quantity::PointSize, default));
    let Some((least, greatest)) = state.point_size_range else {
        return size;
    };
    let least = numbers.scalar(b, Quantity::LeastPointSize, least);
    let greatest = numbers.scalar(b, Quantity::GreatestPointSize, greatest);
    let raised = b.alu(Alu::FMax, &[size, least]);
    b.alu(Alu::FMin, &[raised, greatest])
}

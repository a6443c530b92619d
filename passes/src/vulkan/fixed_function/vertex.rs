//! The vertex shader's part: clip planes, the size of points, and the source of fog.

use hlslc_common::arithmetic::Alu;
use hlslc_common::fixed_function::{FixedFunction, FogSource, Quantity};
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_common::{Diag, Diagnostics, Span};
use hlslc_vsir::{Program, Value};

use super::{Numbers, add_element, add_epilogue, find, fog_element, is_varying, write};
use crate::Outcome;

/// The clip and cull distances that every Vulkan device with any has room for.
const MOST_DISTANCES: usize = 8;

pub(super) fn emulate(
    program: &mut Program,
    state: &FixedFunction,
    numbers: &Numbers,
    diagnostics: &mut Diagnostics,
) -> Outcome {
    let planes: Vec<_> = (0..)
        .zip(state.clip_planes)
        .filter_map(|(number, plane)| Some((number, plane?)))
        .collect();
    let sizes_points = state.point_size.is_some() || state.point_size_range.is_some();
    if planes.is_empty() && !sizes_points && state.fog.is_none() {
        return Ok(false);
    }
    let position = find(program, Port::Output, |it| {
        it.system_value == SystemValue::Position
    });
    let own_size = find(program, Port::Output, |it| {
        it.system_value == SystemValue::PointSize
    });
    let own_fog = find(program, Port::Output, |it| {
        is_varying(it, "fog") && it.index == 0
    });
    let specular = find(program, Port::Output, |it| {
        is_varying(it, "color") && it.index == 1
    });

    let is_distance = |it: &&Element| {
        matches!(
            it.system_value,
            SystemValue::ClipDistance | SystemValue::CullDistance
        )
    };
    let own_distances: Vec<_> = program
        .elements
        .iter()
        .map(|(_, element)| element)
        .filter(is_distance)
        .collect();
    let needed = planes.len()
        + own_distances
            .iter()
            .map(|it| usize::from(it.lanes))
            .sum::<usize>();
    if needed > MOST_DISTANCES {
        let message = format!(
            "with the clip planes there are {needed} clip and cull distances, but at most {MOST_DISTANCES} fit"
        );
        return Err(diagnostics.error(Span::default(), Diag::InvalidOption, message));
    }
    let first_free = own_distances
        .iter()
        .map(|it| it.index.saturating_add(1))
        .max()
        .unwrap_or(0);
    let distances: Vec<_> = (0..)
        .zip(planes.chunks(4))
        .map(|(number, planes)| {
            let (index, meaning) = (first_free.saturating_add(number), SystemValue::ClipDistance);
            (
                add_element(
                    program,
                    Port::Output,
                    "SV_ClipDistance",
                    index,
                    meaning,
                    planes.len(),
                ),
                planes,
            )
        })
        .collect();
    let mut add_size = || add_element(program, Port::Output, "PSIZE", 0, SystemValue::PointSize, 1);
    let size = sizes_points.then(|| own_size.unwrap_or_else(&mut add_size));
    let keeps_fog =
        own_fog.is_some() && matches!(state.fog_source, FogSource::Fog | FogSource::FogOrSpecular);
    let fog = (state.fog.is_some() && !keeps_fog).then(|| fog_element(program, Port::Output));

    add_epilogue(
        program,
        [position, own_size, specular],
        |b, [position, written_size, specular]| {
            for &(element, planes) in &distances {
                let mut distance = |&(number, plane): &(u8, [f32; 4])| {
                    let plane = numbers.vector(b, Quantity::ClipPlane(number), plane);
                    b.dot(&position, &plane)
                };
                let lanes: Vec<Value> = planes.iter().map(&mut distance).collect();
                write(b, element, &lanes);
            }
            if let Some(element) = size {
                let mut size = match own_size {
                    Some(_) => written_size[0],
                    None => numbers.scalar(b, Quantity::PointSize, state.point_size.unwrap_or(1.0)),
                };
                if let Some((least, greatest)) = state.point_size_range {
                    let least = numbers.scalar(b, Quantity::LeastPointSize, least);
                    let greatest = numbers.scalar(b, Quantity::GreatestPointSize, greatest);
                    size = b.alu(Alu::FMax, &[size, least]);
                    size = b.alu(Alu::FMin, &[size, greatest]);
                }
                write(b, element, &[size]);
            }
            if let Some(element) = fog {
                let source = match state.fog_source {
                    FogSource::FogOrSpecular => specular[3],
                    FogSource::Z => position[2],
                    FogSource::W => position[3],
                    _ => b.float(0.0),
                };
                write(b, element, &[source]);
            }
        },
    );
    Ok(true)
}

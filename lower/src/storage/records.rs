//! Reads and writes places in records, one component at a time.

use hlslc_vsir::{Op, Record, Value};

use crate::emit::Emitter;
use crate::place::{Place, RecordPart, Step};
use crate::types::lane_type;
use crate::{Lanes, Result};

type Indices = [Value; Record::MOST_INDICES];

/// Whether an instruction can take the computed index at `position` in the path of `place`.
pub(super) fn can_index(place: &Place, position: usize) -> bool {
    let outer_arrays = place.path[..position]
        .iter()
        .filter(|step| !step.is_field());
    outer_arrays.count() < Record::MOST_INDICES
}

fn indices_of(place: &Place) -> Indices {
    let mut indices = [Value::NONE; Record::MOST_INDICES];
    let elements = place.path.iter().filter(|step| !step.is_field());
    for (index, step) in indices.iter_mut().zip(elements) {
        if let Step::Computed(value) = *step {
            *index = value;
        }
    }
    indices
}

/// The component of the record for each lane of `place`.
fn components(code: &Emitter<'_>, part: RecordPart, place: &Place) -> Vec<u32> {
    let lanes = code.cx.types.lanes_of(place);
    lanes
        .map(|lane| part.first_component + lane as u32)
        .collect()
}

/// The component and the indices of a scalar, unless an index is of a kind that no operand takes.
pub(crate) fn address(
    code: &Emitter<'_>,
    part: RecordPart,
    place: &Place,
) -> Option<(u32, Indices)> {
    let is_direct = |(position, step): (usize, &Step)| {
        !matches!(step, Step::Computed(_)) || can_index(place, position)
    };
    let is_possible = place.selectors().is_empty() && place.path.iter().enumerate().all(is_direct);
    let first = components(code, part, place).first().copied();
    Some((first.filter(|_| is_possible)?, indices_of(place)))
}

pub(super) fn load(
    code: &mut Emitter<'_>,
    part: RecordPart,
    place: &Place,
    out: &mut Lanes,
) -> Result {
    let indices = indices_of(place);
    let components = components(code, part, place);
    let mut types = Vec::new();
    match place.ty.numeric() {
        Some(numeric) => types.resize(components.len(), lane_type(numeric.scalar)),
        None => code.push_lane_types(place.ty, &mut types)?,
    }
    let record = part.record;
    for (component, ty) in components.into_iter().zip(types) {
        out.push(code.emit_scalar(Op::LoadRecord { record, component }, ty, &indices));
    }
    Ok(())
}

/// What is undefined is not stored, so a record keeps what the source never sets.
pub(super) fn store(code: &mut Emitter<'_>, part: RecordPart, place: &Place, lanes: &[Value]) {
    let [a, b, c, d] = indices_of(place);
    let record = part.record;
    for (component, &value) in components(code, part, place).into_iter().zip(lanes) {
        if !code.is_undefined(value) {
            code.effect(Op::StoreRecord { record, component }, &[a, b, c, d, value]);
        }
    }
}

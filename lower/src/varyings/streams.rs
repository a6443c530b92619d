//! Checks the places of a geometry shader's outputs. All its streams share the output registers.

use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_common::{Diag, ShaderKind};

use super::packing::MOST_DISTANCE_REGISTERS;
use crate::Result;
use crate::context::Context;

fn is_distance(element: &Element) -> bool {
    matches!(
        element.system_value,
        SystemValue::ClipDistance | SystemValue::CullDistance
    )
}

/// Checks `new`, which has been packed, against the `earlier` elements.
pub(super) fn check_output<'e>(
    cx: &Context<'_>,
    new: &Element,
    earlier: impl Iterator<Item = &'e Element>,
) -> Result {
    let is_output = cx.rules.stage() == ShaderKind::Geometry && new.port == Port::Output;
    if !is_output || new.system_value == SystemValue::None {
        return Ok(());
    }
    let name = &new.semantic;
    if new.system_value == SystemValue::PrimitiveId && new.first_component != 0 {
        let message = format!("'{name}' has to come before SV_IsFrontFace");
        return cx.fail(new.span, Diag::InvalidTypeForUse, message);
    }
    let mut distance_registers = vec![new.register];
    for old in earlier.filter(|old| old.port == Port::Output) {
        let is_same_value = old.system_value == new.system_value && old.index == new.index;
        let is_same_place =
            old.register == new.register && old.first_component == new.first_component;
        if is_same_value && !is_same_place {
            let message = format!("'{name}' has to have the same place in all streams");
            return cx.fail(new.span, Diag::ConflictingOutputs, message);
        }
        if is_distance(old) && !distance_registers.contains(&old.register) {
            distance_registers.push(old.register);
        }
    }
    if is_distance(new) && distance_registers.len() > MOST_DISTANCE_REGISTERS {
        let message = "the clip and cull distances of all streams take at most two registers";
        return cx.fail(new.span, Diag::InvalidSignature, message);
    }
    Ok(())
}

//! Refuses a shader that leaves undefined an output which the pipeline itself reads.

use hlslc_common::signature::SystemValue;
use hlslc_common::{Diagnostics, Reported, ShaderKind};
use hlslc_vsir::{Op, Program};

pub(super) fn check(program: &Program, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    if program.profile.kind == ShaderKind::Geometry {
        return Ok(());
    }
    for function in program.roots().map(|id| &program.functions[id]) {
        for id in function.placed() {
            let Op::Output(element) = function[id].op else { continue };
            let element = &program.elements[element];
            let is_undefined = function.args(id).iter().any(|&lane| lane.is_some() && function.op(lane) == Op::Undef);
            if is_undefined && !matches!(element.system_value, SystemValue::None | SystemValue::Target) {
                let message = format!(
                    "the pipeline reads '{}', so all of '{}' has to be written",
                    element.semantic, element.name
                );
                return Err(diagnostics.error(element.span, 4580, message));
            }
        }
    }
    Ok(())
}

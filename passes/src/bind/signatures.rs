//! Checks the inputs and outputs against what the optimised code does with them.

use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_common::{Diag, Diagnostics, Profile, Reported, ShaderKind};
use hlslc_vsir::{ElementId, Function, Op, Program, Value};

use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "check-signatures",
    "Reports a read of an input that the profile lacks, and a system value that is left undefined.",
    run,
)
.required()
.implied_before("bind-resources");

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    check_coverage(program, context.diagnostics)?;
    check_inputs(program, context.diagnostics)?;
    if program.profile.kind != ShaderKind::Geometry {
        for root in program.roots() {
            check_outputs(program, &program.functions[root], context.diagnostics)?;
        }
    }
    Ok(false)
}

fn inputs(program: &Program) -> impl Iterator<Item = (ElementId, &Element)> {
    let elements = program.elements.iter();
    elements.filter(|(_, element)| element.port == Port::Input)
}

fn check_coverage(program: &Program, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let find = |value| inputs(program).find(|(_, input)| input.system_value == value);
    if find(SystemValue::Coverage).is_some()
        && let Some((_, inner)) = find(SystemValue::InnerCoverage)
    {
        let message = "a shader takes SV_Coverage or SV_InnerCoverage, not both";
        return Err(diagnostics.error(inner.span, Diag::ConflictingCoverage, message));
    }
    Ok(())
}

/// An input that the profile lacks may be declared, as long as it is not read.
fn check_inputs(program: &Program, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let profile = program.profile;
    for (id, input) in inputs(program).filter(|(_, input)| is_lacking(input, profile)) {
        let reads_it =
            |function: &Function| function.uses().any(|it| function.op(it) == Op::Input(id));
        if program
            .roots()
            .any(|root| reads_it(&program.functions[root]))
        {
            let message = format!("{profile} has no input '{}' here", input.semantic);
            return Err(diagnostics.error(input.span, Diag::InvalidSemantic, message));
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

/// Refuses a function that leaves undefined an output which the pipeline itself reads.
fn check_outputs(
    program: &Program,
    function: &Function,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let is_undefined = |&lane: &Value| lane.is_some() && function.op(lane) == Op::Undef;
    for id in function.placed() {
        let Op::Output(element) = function[id].op else {
            continue;
        };
        let output = &program.elements[element];
        let may_be_undefined =
            matches!(output.system_value, SystemValue::None | SystemValue::Target);
        if !may_be_undefined && function.args(id).iter().any(is_undefined) {
            let Element { semantic, name, .. } = output;
            let message =
                format!("the pipeline reads '{semantic}', so all of '{name}' has to be written");
            return Err(diagnostics.error(output.span, Diag::SystemValuePartlyWritten, message));
        }
    }
    Ok(())
}

//! Checks the inputs and outputs against what the optimised code does with them.

use hlslc_common::signature::{Element, Interpolation, Port, SystemValue};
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
    for root in program.roots() {
        check_outputs(program, &program.functions[root], context.diagnostics)?;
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

/// An input that the pipeline cannot give may be declared, as long as it is not read.
fn check_inputs(program: &Program, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let profile = program.profile;
    for (id, input) in
        inputs(program).filter(|(_, it)| is_lacking(it, profile) || is_flat_position(it))
    {
        let reads_it =
            |function: &Function| function.uses().any(|it| function.op(it) == Op::Input(id));
        if program
            .roots()
            .any(|root| reads_it(&program.functions[root]))
        {
            if is_flat_position(input) {
                let message = format!("'{}' has to be interpolated", input.semantic);
                return Err(diagnostics.error(
                    input.span,
                    Diag::InterpolationNotInProfile,
                    message,
                ));
            }
            let message = format!("{profile} has no input '{}' here", input.semantic);
            return Err(diagnostics.error(input.span, Diag::InvalidSemantic, message));
        }
    }
    Ok(())
}

fn is_flat_position(input: &Element) -> bool {
    input.system_value == SystemValue::Position && input.interpolation == Interpolation::Constant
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

/// The error for leaving `output` undefined, if FXC has one.
fn undefined_output_kind(output: &Element, stage: ShaderKind) -> Option<Diag> {
    use SystemValue::*;
    let is_control_point = stage == ShaderKind::Hull && output.port == Port::Output;
    match output.system_value {
        _ if stage == ShaderKind::Geometry => Some(Diag::Uninitialised),
        Position if is_control_point => Some(Diag::PositionNotFloat4),
        None | Target | DepthGreaterEqual | DepthLessEqual => Option::None,
        _ if is_control_point => Option::None,
        _ => Some(Diag::SystemValuePartlyWritten),
    }
}

/// Refuses a function in which no path defines some lane of an output that the pipeline reads.
fn check_outputs(
    program: &Program,
    function: &Function,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let is_undefined = |value: Value| value.is_some() && function.op(value) == Op::Undef;
    for id in function.placed() {
        let op @ Op::Output(element) = function[id].op else {
            continue;
        };
        let output = &program.elements[element];
        let Some(kind) = undefined_output_kind(output, program.profile.kind) else {
            continue;
        };
        for (lane, &value) in function.args(id).iter().enumerate() {
            let mut writes = function.placed().filter(|&other| function[other].op == op);
            if is_undefined(value) && writes.all(|it| is_undefined(function.args(it)[lane])) {
                let Element { semantic, name, .. } = output;
                let message = format!(
                    "the pipeline reads '{semantic}', so all of '{name}' has to be written"
                );
                return Err(diagnostics.error(output.span, kind, message));
            }
        }
    }
    Ok(())
}

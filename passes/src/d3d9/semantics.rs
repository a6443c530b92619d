//! Checks the semantics of inputs and outputs against the profile, and gives each its register.

use hlslc_common::abilities::{USAGES, level9_varying, usage_of};
use hlslc_common::signature::{ComponentType, Element, Interpolation, Port, SystemValue};
use hlslc_common::{Diag, Diagnostics, Profile, ShaderKind};
use hlslc_vsir::{Op, Program};

use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "bind-legacy-semantics",
    "Checks Direct3D 9's semantics, and gives inputs and outputs their registers.",
    run,
)
.required();

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    for function in program.functions.iter().map(|(_, function)| function) {
        function.uses().for_each(|value| {
            if let Op::Input(element) = function.op(value) {
                program.elements[element].used |= 1 << value.lane();
            }
        });
    }
    if program.profile.is_level9() {
        bind_level9(program, context.diagnostics);
    } else {
        bind(program, context.diagnostics);
    }
    context.diagnostics.check()?;
    check_main_outputs(program, context.diagnostics);
    context.diagnostics.check().map(|()| true)
}

/// Registers follow those of the signature, without the position's.
fn bind_level9(program: &mut Program, diagnostics: &mut Diagnostics) {
    let profile = program.profile;
    let varyings = if profile.kind == ShaderKind::Pixel {
        Port::Input
    } else {
        Port::Output
    };
    let position = program
        .elements
        .iter()
        .find(|(_, it)| it.port == varyings && it.system_value == SystemValue::Position);
    let position = position.and_then(|(_, element)| element.register);
    for (_, element) in program
        .elements
        .iter_mut()
        .filter(|(_, it)| it.port == Port::Output || it.used != 0)
    {
        let limit = match (element.port, element.system_value) {
            (
                Port::Output,
                SystemValue::Position | SystemValue::ClipDistance | SystemValue::Depth,
            ) => continue,
            (_, SystemValue::Target) if element.lanes != 4 => {
                diagnostics.error(
                    element.span,
                    Diag::OutputNotFourComponents,
                    format!("'{}' must have four components", element.semantic),
                );
                continue;
            }
            (_, SystemValue::Target) => 4,
            (Port::Input, SystemValue::None)
                if element.interpolation == Interpolation::Constant =>
            {
                diagnostics.error(
                    element.span,
                    Diag::InterpolationNotInProfile,
                    format!("{profile} interpolates every input"),
                );
                continue;
            }
            (Port::Input, SystemValue::None)
                if matches!(
                    element.interpolation,
                    Interpolation::NoPerspective | Interpolation::NoPerspectiveCentroid
                ) =>
            {
                diagnostics.error(
                    element.span,
                    Diag::InterpolationNotInProfile,
                    format!("{profile} interpolates every input in perspective"),
                );
                continue;
            }
            (port, SystemValue::None) if port == varyings => {
                element.register = element
                    .register
                    .map(|register| level9_varying(register, position));
                8
            }
            (_, SystemValue::None) => 16,
            _ => {
                diagnostics.error(
                    element.span,
                    if element.system_value == SystemValue::InstanceId {
                        Diag::MisplacedSystemValue
                    } else {
                        Diag::InvalidSemantic
                    },
                    format!(
                        "{profile} cannot use the semantic '{}' here",
                        element.semantic
                    ),
                );
                continue;
            }
        };
        if let Some(register) = element.register.filter(|&register| register >= limit) {
            let message = format!(
                "'{}' needs {} registers of its kind, but {profile} has {limit}",
                element.semantic,
                register + 1
            );
            diagnostics.error(element.span, Diag::TooManyInputs, message);
        }
    }
}

/// An integer may count as not interpolated without the source asking for that.
fn has_usual_interpolation(element: &Element) -> bool {
    match element.interpolation {
        Interpolation::NoPerspective | Interpolation::NoPerspectiveCentroid => false,
        Interpolation::Constant => element.component_type != ComponentType::Float,
        _ => true,
    }
}

/// The indices that a semantic may have, if the profile has it at all.
fn indices(
    profile: Profile,
    element: &Element,
    usage: Option<&str>,
) -> Option<std::ops::Range<u32>> {
    let (is_pixel, is_input) = (
        profile.kind == ShaderKind::Pixel,
        element.port == Port::Input,
    );
    let coordinates = match (profile.major, profile.minor) {
        (1, 4) => 6,
        (1, _) if is_pixel => 4,
        _ => 8,
    };
    let is_special = matches!(
        element.system_value,
        SystemValue::LegacyPosition | SystemValue::LegacyFace
    );
    if is_special && !element.semantic.eq_ignore_ascii_case("position") {
        return (profile.major == 3).then_some(0..1);
    }
    let names_pixel_output = ["sv_target", "sv_depth"]
        .iter()
        .any(|name| element.semantic.eq_ignore_ascii_case(name));
    if names_pixel_output && (is_input || !is_pixel) {
        return None;
    }
    Some(match (is_pixel, is_input, profile.major, usage?) {
        (true, true, 3, "position") => 1..16,
        (false, true, ..) | (true, true, 3, _) | (false, false, 3, _) => 0..16,
        (true, true, _, "color") | (false, false, _, "color") => 0..2,
        (true, true, _, "texcoord") | (false, false, _, "texcoord") => 0..coordinates,
        (true, false, 1, "color")
        | (false, false, _, "position" | "fog" | "psize")
        | (true, false, 2.., "depth") => 0..1,
        (true, false, _, "color") => 0..4,
        _ => return None,
    })
}

fn bind(program: &mut Program, diagnostics: &mut Diagnostics) {
    let profile = program.profile;
    let is_pixel = profile.kind == ShaderKind::Pixel;
    // The usage and index in each register, for inputs and for outputs.
    let mut taken: [Vec<(Option<&str>, u32)>; 2] = Default::default();
    for (_, element) in program
        .elements
        .iter_mut()
        .filter(|(_, it)| it.port == Port::Output || it.used != 0)
    {
        let (is_input, usage) = (
            element.port == Port::Input,
            usage_of(&element.semantic).map(|usage| USAGES[usage]),
        );
        let (name, index, span) = (element.semantic.clone(), element.index, element.span);
        let direction = if is_input { "input" } else { "output" };
        let problem = match (indices(profile, element, usage), is_input, usage) {
            (None, ..) => Some((
                Diag::InvalidSemantic,
                format!("{profile} has no {direction} semantic '{name}'"),
            )),
            (Some(range), ..) if !range.contains(&index) => Some((
                Diag::InvalidSemantic,
                format!(
                    "the index of the {direction} '{name}{index}' must be from {} to {}",
                    range.start,
                    range.end - 1
                ),
            )),
            (_, true, _)
                if element.system_value == SystemValue::LegacyPosition && element.used > 3 =>
            {
                Some((
                    Diag::PixelPositionComponents,
                    format!("{profile} has only x and y of the pixel's position"),
                ))
            }
            (_, true, _) if is_pixel && profile.major == 2 && !has_usual_interpolation(element) => {
                Some((
                    Diag::InterpolationNotInProfile,
                    format!("{profile} interpolates every input, and in perspective"),
                ))
            }
            (_, false, Some("color")) if is_pixel && element.lanes != 4 => Some((
                Diag::OutputNotFourComponents,
                format!("'{name}{index}' must have four components"),
            )),
            (_, false, Some("depth")) if is_pixel && element.lanes != 1 => {
                Some((Diag::DepthNotScalar, format!("'{name}' must be a scalar")))
            }
            (_, false, Some("psize" | "fog"))
                if element.lanes != 1 && (profile.major < 3 || usage == Some("psize")) =>
            {
                Some((Diag::OutputNotScalar, format!("'{name}' must be a scalar")))
            }
            (_, false, _) if taken[1].contains(&(usage, index)) => Some((
                if profile.major == 3 && !is_pixel {
                    Diag::RepeatedOutputIn30
                } else {
                    Diag::RepeatedOutput
                },
                format!("two outputs have the semantic '{name}{index}'"),
            )),
            _ => None,
        };
        if let Some((code, message)) = problem {
            diagnostics.error(span, code, message);
            return;
        }
        if matches!(
            element.system_value,
            SystemValue::LegacyPosition | SystemValue::LegacyFace
        ) {
            continue;
        }
        let registers = &mut taken[usize::from(!is_input)];
        let position = registers
            .iter()
            .position(|&it| it == (usage, index))
            .unwrap_or_else(|| {
                registers.push((usage, index));
                registers.len() - 1
            });
        let limit = match (is_pixel, is_input, profile.major) {
            (false, true, _) => 16,
            (true, true, 3) => 10,
            (false, false, 3) => 12,
            _ => {
                element.register = Some(index);
                continue;
            }
        };
        element.register = Some(position as u32);
        if position == limit {
            diagnostics.error(
                span,
                Diag::TooManyInputs,
                format!(
                    "the shader needs more than the {limit} {direction} registers of {profile}"
                ),
            );
        }
    }
}

/// A vertex shader must write its position, and a pixel shader its colours from the first on.
fn check_main_outputs(program: &Program, diagnostics: &mut Diagnostics) {
    let is_pixel = program.profile.kind == ShaderKind::Pixel;
    let (code, semantic) = if is_pixel {
        (Diag::MissingColourOutput, "COLOR")
    } else {
        (Diag::MissingPositionOutput, "POSITION")
    };
    let usage = usage_of(semantic);
    let is_main =
        |it: &&Element| it.port == Port::Output && it.lanes == 4 && usage_of(&it.semantic) == usage;
    let outputs = || {
        program
            .elements
            .iter()
            .map(|(_, element)| element)
            .filter(is_main)
    };
    let has = |index: u32| outputs().any(|element| element.index == index);
    if !has(0) {
        diagnostics.error(
            Default::default(),
            code,
            format!("the shader must write all four components of {semantic}0"),
        );
    } else if let Some(element) =
        outputs().find(|it| is_pixel && program.profile.major < 3 && !has(it.index.max(1) - 1))
    {
        diagnostics.error(
            element.span,
            Diag::GapInOutputs,
            format!(
                "{semantic}{} is written, but not the one before it",
                element.index
            ),
        );
    }
}

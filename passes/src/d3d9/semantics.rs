//! Checks the semantics of inputs and outputs against the profile, and gives each its register.

use std::ops::Range;

use hlslc_common::abilities::{USAGES, level9_varying, usage_of};
use hlslc_common::signature::{ComponentType, Element, Interpolation, Port, SystemValue};
use hlslc_common::{Diag, Diagnostics, Profile, Reported, ShaderKind, Span};
use hlslc_vsir::{Op, Program};

use super::KEEPS_CODE;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "bind-legacy-semantics",
    "Checks Direct3D 9's semantics, and gives inputs and outputs their registers.",
    run,
)
.required()
.preserves(KEEPS_CODE);

const VERTEX_INPUTS: u32 = 16;
const RENDER_TARGETS: u32 = 4;
/// The colours that a vertex shader passes on before model 3.
const COLOURS: u32 = 2;
/// The sets of texture coordinates in model 2.
const COORDINATE_SETS: u32 = 8;
const COORDINATE_SETS_OF_PS_1_4: u32 = 6;
const COORDINATE_SETS_OF_PS_1_1: u32 = 4;
const INPUTS_OF_PS_3_0: u32 = 10;
const OUTPUTS_OF_VS_3_0: u32 = 12;
/// A declaration has four bits for the index of its semantic.
const USAGE_INDICES: u32 = 16;

/// Why a profile cannot have an element.
struct Problem {
    kind: Diag,
    message: String,
}

fn problem<T>(kind: Diag, message: String) -> Result<T, Problem> {
    Err(Problem { kind, message })
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    mark_used_inputs(program);
    if program.profile.is_level9() {
        bind_level9(program, context.diagnostics);
    } else {
        bind(program, context.diagnostics)?;
    }
    context.diagnostics.check()?;
    check_main_outputs(program, context.diagnostics)?;
    Ok(true)
}

fn mark_used_inputs(program: &mut Program) {
    for (_, function) in program.functions.iter() {
        // Internal iteration is much faster over this chain of nested iterators.
        function.uses().for_each(|value| {
            if let Op::Input(element) = function.op(value) {
                program.elements[element].used |= 1 << value.lane();
            }
        });
    }
}

/// The outputs, and the inputs that are read.
fn live_elements(program: &mut Program) -> impl Iterator<Item = &mut Element> {
    let elements = program.elements.iter_mut().map(|(_, element)| element);
    elements.filter(|element| element.port == Port::Output || element.used != 0)
}

/// Registers follow those of the model 4 signature. Between the stages, the position has none.
fn bind_level9(program: &mut Program, diagnostics: &mut Diagnostics) {
    let profile = program.profile;
    let varyings = match profile.kind {
        ShaderKind::Pixel => Port::Input,
        _ => Port::Output,
    };
    let mut elements = program.elements.iter().map(|(_, element)| element);
    let position = elements
        .find(|element| element.port == varyings && element.system_value == SystemValue::Position)
        .and_then(|element| element.register);
    for element in live_elements(program) {
        if element.port == varyings && element.system_value == SystemValue::None {
            element.register = element.register.map(|own| level9_varying(own, position));
        }
        if let Err(Problem { kind, message }) = check_level9(profile, element, varyings) {
            diagnostics.error(element.span, kind, message);
        }
    }
}

/// `varyings` is the port that faces the other stage.
fn check_level9(profile: Profile, element: &Element, varyings: Port) -> Result<(), Problem> {
    use SystemValue::{ClipDistance, Depth, InstanceId, Position, Target};
    let name = &element.semantic;
    let limit = match (element.port, element.system_value) {
        (Port::Output, Position | ClipDistance | Depth) => return Ok(()),
        (_, Target) if element.lanes != 4 => {
            return problem(
                Diag::OutputNotFourComponents,
                format!("'{name}' must have four components"),
            );
        }
        (_, Target) => RENDER_TARGETS,
        (Port::Input, SystemValue::None) if element.interpolation == Interpolation::Constant => {
            return problem(
                Diag::InterpolationNotInProfile,
                format!("{profile} interpolates every input"),
            );
        }
        (Port::Input, SystemValue::None) if lacks_perspective(element) => {
            let message = format!("{profile} interpolates every input in perspective");
            return problem(Diag::InterpolationNotInProfile, message);
        }
        (port, SystemValue::None) if port == varyings => COORDINATE_SETS,
        (_, SystemValue::None) => VERTEX_INPUTS,
        (_, other) => {
            let kind = match other {
                InstanceId => Diag::MisplacedSystemValue,
                _ => Diag::InvalidSemantic,
            };
            return problem(
                kind,
                format!("{profile} cannot use the semantic '{name}' here"),
            );
        }
    };
    match element.register {
        Some(register) if register >= limit => {
            let needed = register + 1;
            let message =
                format!("'{name}' needs {needed} registers of its kind, but {profile} has {limit}");
            problem(Diag::TooManyInputs, message)
        }
        _ => Ok(()),
    }
}

fn lacks_perspective(element: &Element) -> bool {
    matches!(
        element.interpolation,
        Interpolation::NoPerspective | Interpolation::NoPerspectiveCentroid
    )
}

/// An integer may count as not interpolated without the source asking for that.
fn has_usual_interpolation(element: &Element) -> bool {
    let is_flat_float = element.interpolation == Interpolation::Constant
        && element.component_type == ComponentType::Float;
    !is_flat_float && !lacks_perspective(element)
}

/// `VPOS` and `VFACE` have registers of their own.
fn has_special_register(element: &Element) -> bool {
    matches!(
        element.system_value,
        SystemValue::LegacyPosition | SystemValue::LegacyFace
    )
}

/// The four ends of the two stages.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    VertexInput,
    VertexOutput,
    PixelInput,
    PixelOutput,
}

impl End {
    fn of(profile: Profile, element: &Element) -> Self {
        match (profile.kind, element.port) {
            (ShaderKind::Pixel, Port::Input) => Self::PixelInput,
            (ShaderKind::Pixel, _) => Self::PixelOutput,
            (_, Port::Input) => Self::VertexInput,
            _ => Self::VertexOutput,
        }
    }

    fn is_input(self) -> bool {
        matches!(self, Self::VertexInput | Self::PixelInput)
    }

    fn direction(self) -> &'static str {
        if self.is_input() { "input" } else { "output" }
    }

    /// The number of registers, if declarations give them their meanings. Elsewhere the index of a
    /// semantic is its register.
    fn declared_registers(self, profile: Profile) -> Option<u32> {
        match (self, profile.major) {
            (Self::VertexInput, _) => Some(VERTEX_INPUTS),
            (Self::PixelInput, 3) => Some(INPUTS_OF_PS_3_0),
            (Self::VertexOutput, 3) => Some(OUTPUTS_OF_VS_3_0),
            _ => None,
        }
    }
}

/// A semantic as Direct3D 9 knows it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Semantic {
    /// One of [`USAGES`].
    usage: Option<&'static str>,
    index: u32,
}

fn bind(program: &mut Program, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let profile = program.profile;
    // The different semantics so far. Inputs with one semantic share a register.
    let mut inputs: Vec<Semantic> = Vec::new();
    let mut outputs: Vec<Semantic> = Vec::new();
    for element in live_elements(program) {
        let end = End::of(profile, element);
        let semantic = Semantic {
            usage: usage_of(&element.semantic).map(|usage| USAGES[usage]),
            index: element.index,
        };
        let earlier = if end.is_input() {
            &mut inputs
        } else {
            &mut outputs
        };
        if let Err(Problem { kind, message }) = check(profile, element, semantic, earlier) {
            return Err(diagnostics.error(element.span, kind, message));
        }
        if has_special_register(element) {
            continue;
        }
        if !earlier.contains(&semantic) {
            earlier.push(semantic);
        }
        let Some(limit) = end.declared_registers(profile) else {
            element.register = Some(element.index);
            continue;
        };
        let position = earlier.iter().position(|&other| other == semantic);
        element.register = position.map(|position| position as u32);
        if element.register == Some(limit) {
            let direction = end.direction();
            let message = format!(
                "the shader needs more than the {limit} {direction} registers of {profile}"
            );
            diagnostics.error(element.span, Diag::TooManyInputs, message);
        }
    }
    Ok(())
}

/// `earlier` holds the semantics of the elements before this one at its end of the stage.
fn check(
    profile: Profile,
    element: &Element,
    semantic: Semantic,
    earlier: &[Semantic],
) -> Result<(), Problem> {
    const XY: u8 = 0b11;
    let end = End::of(profile, element);
    let direction = end.direction();
    let name = &element.semantic;
    let index = element.index;
    let Some(indices) = allowed_indices(profile, element, semantic.usage) else {
        return problem(
            Diag::InvalidSemantic,
            format!("{profile} has no {direction} semantic '{name}'"),
        );
    };
    if !indices.contains(&index) {
        let first = indices.start;
        let last = indices.end - 1;
        let message =
            format!("the index of the {direction} '{name}{index}' must be from {first} to {last}");
        return problem(Diag::InvalidSemantic, message);
    }

    if end.is_input() {
        if element.system_value == SystemValue::LegacyPosition && element.used > XY {
            let message = format!("{profile} has only x and y of the pixel's position");
            return problem(Diag::PixelPositionComponents, message);
        }
        if end == End::PixelInput && profile.major == 2 && !has_usual_interpolation(element) {
            let message = format!("{profile} interpolates every input, and in perspective");
            return problem(Diag::InterpolationNotInProfile, message);
        }
        if (end, profile.major, semantic.usage) == (End::PixelInput, 2, Some("color"))
            && element.interpolation == Interpolation::LinearCentroid
        {
            let message = format!("{profile} cannot read the colour '{name}' at the centroid");
            return problem(Diag::ColourAtCentroid, message);
        }
        return Ok(());
    }

    let must_be_scalar = |kind| problem(kind, format!("'{name}' must be a scalar"));
    match (end, semantic.usage) {
        (End::PixelOutput, Some("color")) if element.lanes != 4 => problem(
            Diag::OutputNotFourComponents,
            format!("'{name}{index}' must have four components"),
        ),
        (End::PixelOutput, Some("depth")) if element.lanes != 1 => {
            must_be_scalar(Diag::DepthNotScalar)
        }
        (_, Some("psize")) if element.lanes != 1 => must_be_scalar(Diag::OutputNotScalar),
        (_, Some("fog")) if element.lanes != 1 && profile.major < 3 => {
            must_be_scalar(Diag::OutputNotScalar)
        }
        _ if earlier.contains(&semantic) => {
            let kind = match (end, profile.major) {
                (End::VertexOutput, 3) => Diag::RepeatedOutputIn30,
                _ => Diag::RepeatedOutput,
            };
            problem(
                kind,
                format!("two outputs have the semantic '{name}{index}'"),
            )
        }
        _ => Ok(()),
    }
}

/// The indices that a semantic may have, if the profile has it at all.
fn allowed_indices(profile: Profile, element: &Element, usage: Option<&str>) -> Option<Range<u32>> {
    use End::{PixelInput, PixelOutput, VertexInput, VertexOutput};
    let end = End::of(profile, element);
    let is_named = |name| element.semantic.eq_ignore_ascii_case(name);
    if has_special_register(element) && !is_named("position") {
        return (profile.major == 3).then_some(0..1);
    }
    if end != PixelOutput && (is_named("sv_target") || is_named("sv_depth")) {
        return None;
    }
    let coordinate_sets = match (end, profile.major, profile.minor) {
        (PixelInput, 1, 4) => COORDINATE_SETS_OF_PS_1_4,
        (PixelInput, 1, _) => COORDINATE_SETS_OF_PS_1_1,
        _ => COORDINATE_SETS,
    };
    Some(match (end, profile.major, usage?) {
        // The rasteriser takes `POSITION0`, and does not pass it on.
        (PixelInput, 3, "position") => 1..USAGE_INDICES,
        (VertexInput, ..) | (PixelInput | VertexOutput, 3, _) => 0..USAGE_INDICES,
        (PixelInput | VertexOutput, _, "color") => 0..COLOURS,
        (PixelInput | VertexOutput, _, "texcoord") => 0..coordinate_sets,
        (VertexOutput, _, "position" | "fog" | "psize") => 0..1,
        (PixelOutput, 1, "color") | (PixelOutput, 2.., "depth") => 0..1,
        (PixelOutput, _, "color") => 0..RENDER_TARGETS,
        _ => return None,
    })
}

/// A vertex shader must write its position, and a pixel shader its colours from the first on.
fn check_main_outputs(program: &Program, diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let is_pixel = program.profile.kind == ShaderKind::Pixel;
    let (kind, semantic) = if is_pixel {
        (Diag::MissingColourOutput, "COLOR")
    } else {
        (Diag::MissingPositionOutput, "POSITION")
    };
    let usage = usage_of(semantic);
    let outputs = || {
        let elements = program.elements.iter().map(|(_, element)| element);
        elements.filter(|it| {
            it.port == Port::Output && it.lanes == 4 && usage_of(&it.semantic) == usage
        })
    };
    let is_written = |index: u32| outputs().any(|element| element.index == index);
    if !is_written(0) {
        let message = format!("the shader must write all four components of {semantic}0");
        return Err(diagnostics.error(Span::default(), kind, message));
    }
    if is_pixel
        && let Some(element) = outputs().find(|it| it.index > 0 && !is_written(it.index - 1))
    {
        let message = format!(
            "{semantic}{} is written, but not the one before it",
            element.index
        );
        return Err(diagnostics.error(element.span, Diag::GapInOutputs, message));
    }
    Ok(())
}

//! Checks that the stages of each pass fit together: what one reads, the one before it writes in the same register.

use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_common::{Diag, Diagnostics, Reported, ShaderKind, Span};
use hlslc_dxbc::{Container, signature};
use rustc_hash::FxHashMap;

use crate::fx4::states::{
    DOMAIN_SHADER, GEOMETRY_SHADER, HULL_SHADER, PIXEL_SHADER, VERTEX_SHADER,
};
use crate::fx4::{Contents, Effect, Object, Pass, Shader, Source};

const STAGES: [(u32, ShaderKind); 5] = [
    (VERTEX_SHADER, ShaderKind::Vertex),
    (HULL_SHADER, ShaderKind::Hull),
    (DOMAIN_SHADER, ShaderKind::Domain),
    (GEOMETRY_SHADER, ShaderKind::Geometry),
    (PIXEL_SHADER, ShaderKind::Pixel),
];

/// Reports each pass whose stages cannot fit, whichever elements its arrays of shaders give.
pub(super) fn check(
    effect: &Effect,
    pass_spans: &[Span],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let passes = effect
        .groups
        .iter()
        .flat_map(|group| &group.techniques)
        .flat_map(|technique| &technique.passes);
    let mut known = FxHashMap::default();
    for (pass, &span) in passes.zip(pass_spans) {
        let sets = |operation| pass.states.iter().any(|state| state.operation == operation);
        if sets(HULL_SHADER) != sets(DOMAIN_SHADER) {
            diagnostics.error(
                span,
                Diag::Effect,
                "a pass that sets a hull or a domain shader must set both",
            );
        }
        let stages = STAGES
            .iter()
            .map(|&(operation, kind)| (kind, candidates(effect, pass, operation)));
        let stages: Vec<_> = stages
            .filter(|(_, shaders)| shaders.iter().any(|shader| shader.code.is_some()))
            .collect();
        for [(from, writers), (to, readers)] in stages.array_windows() {
            let pairs = writers
                .iter()
                .flat_map(|writer| readers.iter().map(|reader| (writer.code, reader.code)));
            let mut problems = pairs.map(|(writer, reader)| {
                let find = || {
                    unmatched_input(
                        (&effect.shaders[writer?], *from),
                        (&effect.shaders[reader?], *to),
                    )
                };
                known.entry((writer, reader)).or_insert_with(find).clone()
            });
            // A geometry stage that only streams out a vertex shader holds that shader itself.
            let streams = *to == ShaderKind::Geometry
                && readers.iter().any(|reader| !reader.streams.is_empty());
            if let Some(Some(semantic)) = problems.next().filter(|_| !streams)
                && problems.all(|problem| problem.is_some())
            {
                let (from, to) = (from.prefix(), to.prefix());
                diagnostics.error(
                    span,
                    Diag::Effect,
                    format!(
                        "the {to} input {semantic} has no {from} output in its register and type"
                    ),
                );
            }
        }
    }
    diagnostics.check()
}

/// The shaders that a pass may set for a stage.
fn candidates<'a>(effect: &'a Effect, pass: &'a Pass, operation: u32) -> &'a [Shader] {
    let variable = |name: &str| match effect
        .local
        .objects
        .iter()
        .find(|object| object.declaration.name == name)
    {
        Some(Object {
            contents: Contents::Shaders(shaders),
            ..
        }) => &shaders[..],
        _ => &[],
    };
    match pass
        .states
        .iter()
        .find(|state| state.operation == operation)
        .map(|state| &state.source)
    {
        Some(Source::Shader(shader)) => std::slice::from_ref(shader),
        Some(Source::Element { array, index }) => variable(array)
            .get(*index as usize..=*index as usize)
            .unwrap_or_default(),
        Some(
            Source::Variable(array)
            | Source::ElementByVariable { array, .. }
            | Source::ElementByExpression { array, .. },
        ) => variable(array),
        _ => &[],
    }
}

/// The first input of `reader` that `writer` does not supply.
fn unmatched_input(writer: (&[u8], ShaderKind), reader: (&[u8], ShaderKind)) -> Option<String> {
    let read = |(bytes, kind), port| {
        signature::read(&Container::parse_unchecked(bytes).ok()?, port, kind).ok()?
    };
    let (outputs, inputs) = (read(writer, Port::Output)?, read(reader, Port::Input)?);
    let is_generated = |input: &Element| {
        input.register.is_none()
            || !matches!(
                input.system_value,
                SystemValue::None | SystemValue::Position
            )
    };
    let supplies = |output: &Element, input: &Element| {
        output.semantic.eq_ignore_ascii_case(&input.semantic)
            && (output.index, output.register, output.component_type)
                == (input.index, input.register, input.component_type)
            && signature::mask(input) & !signature::mask(output) == 0
    };
    let unmatched = inputs.iter().find(|input| {
        !is_generated(input) && !outputs.iter().any(|output| supplies(output, input))
    });
    unmatched.map(|input| format!("{}{}", input.semantic, input.index))
}

//! Checks that the stages of each pass fit together: what one reads, the one before it writes in
//! the same register.

use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_common::{Diag, Diagnostics, Reported, ShaderKind, Span};
use hlslc_dxbc::{Container, signature};
use rustc_hash::FxHashMap;

use crate::fx4::states::{
    DOMAIN_SHADER, GEOMETRY_SHADER, HULL_SHADER, PIXEL_SHADER, VERTEX_SHADER,
};
use crate::fx4::{Contents, Effect, Pass, Shader, Source};

/// The state that sets each stage, in the order of the pipeline.
const STAGES: [(u32, ShaderKind); 5] = [
    (VERTEX_SHADER, ShaderKind::Vertex),
    (HULL_SHADER, ShaderKind::Hull),
    (DOMAIN_SHADER, ShaderKind::Domain),
    (GEOMETRY_SHADER, ShaderKind::Geometry),
    (PIXEL_SHADER, ShaderKind::Pixel),
];

/// A stage of one pass.
struct Stage<'a> {
    kind: ShaderKind,
    /// The shaders that the pass may set: one, or the elements of an array.
    candidates: &'a [Shader],
}

struct Checker<'a> {
    effect: &'a Effect,
    /// What [`unmatched_input`] has given, by the numbers of the writer and the reader.
    known: FxHashMap<(usize, usize), Option<String>>,
}

/// Reports each pass whose stages cannot fit, whichever elements its arrays of shaders give.
pub(super) fn check(
    effect: &Effect,
    pass_spans: &[Span],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let mut checker = Checker {
        effect,
        known: FxHashMap::default(),
    };
    for (pass, &span) in effect.passes().zip(pass_spans) {
        let sets = |operation| pass.states.iter().any(|state| state.operation == operation);
        if sets(HULL_SHADER) != sets(DOMAIN_SHADER) {
            let message = "a pass that sets a hull or a domain shader must set both";
            diagnostics.error(span, Diag::Effect, message);
        }
        for [writer, reader] in stages(effect, pass).array_windows() {
            if let Some(semantic) = checker.certain_mismatch(writer, reader) {
                let message = format!(
                    "the {} input {semantic} has no {} output in its register and type",
                    reader.kind.prefix(),
                    writer.kind.prefix()
                );
                diagnostics.error(span, Diag::Effect, message);
            }
        }
    }
    diagnostics.check()
}

impl Checker<'_> {
    /// An input that is not supplied, if no pair of candidates fits.
    fn certain_mismatch(&mut self, writer: &Stage, reader: &Stage) -> Option<String> {
        // A geometry stage that only streams out a vertex shader holds that shader itself.
        let has_streams = |shader: &Shader| !shader.streams.is_empty();
        if reader.kind == ShaderKind::Geometry && reader.candidates.iter().any(has_streams) {
            return None;
        }
        let shaders = &self.effect.shaders;
        let mut first = None;
        for written in writer.candidates {
            for read in reader.candidates {
                let pair = (written.code?, read.code?);
                let unmatched = self.known.entry(pair).or_insert_with_key(|&(from, to)| {
                    let outputs = elements(&shaders[from], writer.kind, Port::Output)?;
                    let inputs = elements(&shaders[to], reader.kind, Port::Input)?;
                    unmatched_input(&outputs, &inputs)
                });
                let semantic = unmatched.as_ref()?;
                first.get_or_insert_with(|| semantic.clone());
            }
        }
        first
    }
}

/// The stages for which `pass` may set a shader other than `NULL`.
fn stages<'a>(effect: &'a Effect, pass: &'a Pass) -> Vec<Stage<'a>> {
    let mut stages = Vec::new();
    for (operation, kind) in STAGES {
        let candidates = candidates(effect, pass, operation);
        if candidates.iter().any(|shader| shader.code.is_some()) {
            stages.push(Stage { kind, candidates });
        }
    }
    stages
}

/// The shaders that a pass may set with the state `operation`.
fn candidates<'a>(effect: &'a Effect, pass: &'a Pass, operation: u32) -> &'a [Shader] {
    let Some(state) = pass.states.iter().find(|it| it.operation == operation) else {
        return &[];
    };
    match &state.source {
        Source::Shader(shader) => std::slice::from_ref(shader),
        Source::Element { array, index } => {
            let element = shaders_of(effect, array).get(*index as usize);
            element.map_or(&[], std::slice::from_ref)
        }
        Source::Variable(array)
        | Source::ElementByVariable { array, .. }
        | Source::ElementByExpression { array, .. } => shaders_of(effect, array),
        Source::Constant(_) | Source::Expression(_) => &[],
    }
}

/// The elements of the shader variable called `name`.
fn shaders_of<'a>(effect: &'a Effect, name: &str) -> &'a [Shader] {
    let objects = &effect.local.objects;
    let variable = objects.iter().find(|it| it.declaration.name == name);
    match variable.map(|it| &it.contents) {
        Some(Contents::Shaders(shaders)) => shaders,
        _ => &[],
    }
}

fn elements(bytecode: &[u8], kind: ShaderKind, port: Port) -> Option<Vec<Element>> {
    let container = Container::parse_unchecked(bytecode).ok()?;
    signature::read(&container, port, kind).ok()?
}

/// The semantic of the first of `inputs` that none of `outputs` supplies.
fn unmatched_input(outputs: &[Element], inputs: &[Element]) -> Option<String> {
    let is_generated = |input: &Element| {
        input.register.is_none()
            || !matches!(
                input.system_value,
                SystemValue::None | SystemValue::Position
            )
    };
    let supplies = |output: &Element, input: &Element| {
        output.semantic.eq_ignore_ascii_case(&input.semantic)
            && output.index == input.index
            && output.register == input.register
            && output.component_type == input.component_type
            && signature::mask(input) & !signature::mask(output) == 0
    };
    let unmatched = inputs.iter().find(|input| {
        !is_generated(input) && !outputs.iter().any(|output| supplies(output, input))
    });
    unmatched.map(|input| format!("{}{}", input.semantic, input.index))
}

//! Builds Direct3D 9's render state into a shader of any model.
//!
//! Most of the work needs the final value of an output, so it is an epilogue: the shader's returns
//! are merged into one, and the new code goes before that. In a geometry shader it goes before
//! each vertex is emitted.

mod bump;
mod numbers;
mod pixel;
mod vertex;

use std::borrow::Cow;

use hlslc_common::fixed_function::FixedFunction;
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_common::{Diag, Reported, ShaderKind, Span};
use hlslc_vsir::{Builder, ElementId, Inst, Op, Program, Slot, Type, Value};

use self::numbers::Numbers;
use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::{Context, Outcome, Parameter, ParameterKind, Pass};

pub(super) const PASS: Pass = Pass::new(
    "fixed-function",
    "Emulates the alpha test, fog, clip planes, point size, point sprites and \
     flat shading, where they are asked for.",
    run,
)
.required()
.changes_results()
.parameters(&[ALPHA_TEST, ALPHA_REFERENCE]);

const ALPHA_TEST: Parameter = Parameter::new(
    "alpha-test",
    ParameterKind::Text,
    "The alpha test's function, such as `greater-equal`, in place of the options' test.",
);
const ALPHA_REFERENCE: Parameter = Parameter::new(
    "alpha-reference",
    ParameterKind::Numbers,
    "What `alpha-test` compares with; 0 by default.",
);

type Lanes = [Value; 4];

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(state) = &render_state(context)? else {
        return Ok(false);
    };
    let numbers = Numbers::new(program, &state.uniforms, context.diagnostics)?;
    let mut changed = match program.profile.kind {
        ShaderKind::Vertex | ShaderKind::Domain | ShaderKind::Geometry => {
            vertex::emulate(program, state, &numbers, context.diagnostics)?
        }
        ShaderKind::Pixel => pixel::emulate(program, state, &numbers),
        _ => false,
    };
    if let Some(stages) = &state.bump {
        changed |= bump::build_in(program, stages, &numbers);
    }
    Ok(changed || !state.uniforms.is_empty())
}

/// The state that the options give, with the changes that the pipeline's text asks for.
fn render_state<'a>(context: &mut Context<'a>) -> Result<Option<Cow<'a, FixedFunction>>, Reported> {
    let Some(name) = context.arguments.text(ALPHA_TEST.name) else {
        return Ok(context.fixed_function.map(Cow::Borrowed));
    };
    let reference = context.arguments.numbers(ALPHA_REFERENCE.name);
    let (Ok(function), &[reference]) = (name.parse(), reference.unwrap_or(&[0.0])) else {
        let message = "an alpha test takes a function such as 'greater-equal', and one reference";
        return Err(context
            .diagnostics
            .error(Span::default(), Diag::InvalidOption, message));
    };
    let mut state = context.fixed_function.cloned().unwrap_or_default();
    state.alpha_test = Some((function, reference as f32));
    Ok(Some(Cow::Owned(state)))
}

fn find(program: &Program, port: Port, wanted: impl Fn(&Element) -> bool) -> Option<ElementId> {
    let mut elements = program.elements.iter();
    let (id, _) = elements.find(|(_, element)| element.port == port && wanted(element))?;
    Some(id)
}

fn find_varying(program: &Program, port: Port, semantic: &str, index: u32) -> Option<ElementId> {
    find(program, port, |it| {
        is_varying(it, semantic) && it.index == index
    })
}

fn is_varying(element: &Element, semantic: &str) -> bool {
    element.system_value == SystemValue::None && element.semantic.eq_ignore_ascii_case(semantic)
}

/// Finds the one lane that carries fog from stage to stage, or adds it.
fn fog_element(program: &mut Program, port: Port) -> ElementId {
    find_varying(program, port, "fog", 0).unwrap_or_else(|| {
        program
            .elements
            .alloc(element(port, "FOG", SystemValue::None, 1))
    })
}

/// An element whose semantic has the number 0.
fn element(port: Port, semantic: &str, system_value: SystemValue, lanes: usize) -> Element {
    Element {
        port,
        semantic: semantic.into(),
        system_value,
        lanes: lanes as u8,
        ..Element::default()
    }
}

/// Writes the first lanes of an output.
fn write(b: &mut Builder, element: ElementId, values: &[Value]) {
    let mut lanes = [Value::NONE; 4];
    lanes[..values.len()].copy_from_slice(values);
    b.effect(Op::Output(element), &lanes);
}

/// Runs `code` after the entry point, with what that has left in each of the `watched` outputs:
/// floats, and zero where it wrote nothing.
fn add_epilogue<const N: usize>(
    program: &mut Program,
    watched: [Option<ElementId>; N],
    code: impl FnMut(&mut Builder, [Lanes; N]),
) {
    if let Some(entry) = program.entry {
        let mut epilogue = Epilogue {
            watched,
            slots: None,
            emits: program.profile.kind == ShaderKind::Geometry,
            code,
        };
        program.functions[entry] =
            rebuild(&program.functions[entry], Folding::Exact, &mut epilogue);
    }
}

struct Epilogue<const N: usize, F> {
    watched: [Option<ElementId>; N],
    /// The first of four slots for each watched output.
    slots: Option<Slot>,
    /// Whether the outputs are final at each `emit`, and not at the end.
    emits: bool,
    code: F,
}

impl<const N: usize, F: FnMut(&mut Builder, [Lanes; N])> Rewrite<'_> for Epilogue<N, F> {
    fn begin(&mut self, b: &mut Builder) {
        self.slots = Some(b.next_slot());
        for _ in 0..4 * N {
            let slot = b.new_slot(Type::Float);
            let zero = b.float(0.0);
            b.set(slot, zero);
        }
    }

    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<Lanes> {
        if inst.op == Op::Emit(0) {
            self.end(b);
        }
        let Op::Output(element) = inst.op else {
            return None;
        };
        let position = self.watched.iter().position(|&it| it == Some(element))?;
        let first = self.slots?.offset(4 * position);
        for (lane, &value) in args.iter().enumerate().filter(|(_, value)| value.is_some()) {
            let value = b.bitcast(value, Type::Float);
            b.set(first.offset(lane), value);
        }
        // The write itself stays.
        None
    }

    fn merges_returns(&self) -> bool {
        !self.emits
    }

    fn end(&mut self, b: &mut Builder) {
        let Some(slots) = self.slots else { return };
        let outputs = std::array::from_fn(|output| {
            std::array::from_fn(|lane| b.get(slots.offset(4 * output + lane)))
        });
        (self.code)(b, outputs);
    }
}

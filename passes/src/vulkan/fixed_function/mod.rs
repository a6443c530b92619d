//! Builds Direct3D 9's render state into a vertex or pixel shader of any model.
//!
//! Most of the work needs the final value of an output, so it is an epilogue, behind the shader's one return.

mod numbers;
mod pixel;
mod vertex;

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_vsir::{Builder, ElementId, Inst, Op, Program, Slot, Type, Value};

use self::numbers::Numbers;
use crate::optimise::rebuild::{Rewrite, rebuild};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "fixed-function",
    "Emulates the alpha test, fog, clip planes, point size, point sprites and flat shading, where they are asked for.",
    run,
)
.required();

type Lanes = [Value; 4];

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(state) = context.fixed_function else {
        return Ok(false);
    };
    let numbers = Numbers::new(program, &state.uniforms, context.diagnostics)?;
    let changed = match program.profile.kind {
        ShaderKind::Vertex => vertex::emulate(program, state, &numbers, context.diagnostics)?,
        ShaderKind::Pixel => pixel::emulate(program, state, &numbers),
        _ => false,
    };
    Ok(changed || !state.uniforms.is_empty())
}

fn find(program: &Program, port: Port, wanted: impl Fn(&Element) -> bool) -> Option<ElementId> {
    program
        .elements
        .iter()
        .find(|(_, element)| element.port == port && wanted(element))
        .map(|(id, _)| id)
}

fn is_varying(element: &Element, semantic: &str) -> bool {
    element.system_value == SystemValue::None && element.semantic.eq_ignore_ascii_case(semantic)
}

/// Finds the one lane that carries fog from stage to stage, or adds it.
fn fog_element(program: &mut Program, port: Port) -> ElementId {
    let known = find(program, port, |element| {
        is_varying(element, "fog") && element.index == 0
    });
    known.unwrap_or_else(|| add_element(program, port, "FOG", 0, SystemValue::None, 1))
}

fn add_element(
    program: &mut Program,
    port: Port,
    semantic: &str,
    index: u32,
    system_value: SystemValue,
    lanes: usize,
) -> ElementId {
    let (semantic, lanes) = (semantic.into(), lanes as u8);
    program.elements.alloc(Element {
        port,
        semantic,
        index,
        system_value,
        lanes,
        ..Element::default()
    })
}

/// Writes the first lanes of an output.
fn write(b: &mut Builder, element: ElementId, values: &[Value]) {
    let mut lanes = [Value::NONE; 4];
    lanes[..values.len()].copy_from_slice(values);
    b.effect(Op::Output(element), &lanes);
}

/// Runs `code` after the entry point, with what that has left in each of the `watched` outputs: floats, and zero where
/// it wrote nothing.
fn add_epilogue<const N: usize>(
    program: &mut Program,
    watched: [Option<ElementId>; N],
    code: impl FnMut(&mut Builder, [Lanes; N]),
) {
    if let Some(entry) = program.entry {
        let mut epilogue = Epilogue {
            watched,
            slots: None,
            code,
        };
        program.functions[entry] = rebuild(&program.functions[entry], false, &mut epilogue);
    }
}

struct Epilogue<const N: usize, F> {
    watched: [Option<ElementId>; N],
    /// The first of four slots for each watched output.
    slots: Option<Slot>,
    code: F,
}

impl<const N: usize, F: FnMut(&mut Builder, [Lanes; N])> Rewrite<'_> for Epilogue<N, F> {
    fn begin(&mut self, b: &mut Builder) {
        self.slots = Some(b.next_slot());
        for _ in 0..4 * N {
            let (slot, zero) = (b.new_slot(Type::Float), b.float(0.0));
            b.set(slot, zero);
        }
    }

    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<Lanes> {
        let Op::Output(element) = inst.op else {
            return None;
        };
        let first = self
            .slots?
            .offset(4 * self.watched.iter().position(|&it| it == Some(element))?);
        for (lane, &value) in args.iter().enumerate().filter(|(_, value)| value.is_some()) {
            let value = b.bitcast(value, Type::Float);
            b.set(first.offset(lane), value);
        }
        None
    }

    fn merges_returns(&self) -> bool {
        true
    }

    fn end(&mut self, b: &mut Builder) {
        let Some(slots) = self.slots else { return };
        let outputs = std::array::from_fn(|output| {
            std::array::from_fn(|lane| b.get(slots.offset(4 * output + lane)))
        });
        (self.code)(b, outputs);
    }
}

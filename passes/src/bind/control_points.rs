//! Drops a hull shader's control point phase if it only copies each point, since the hardware does
//! that unaided.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_vsir::{ElementId, Function, InstId, Op, Program, Value};

use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "pass-control-points",
    "Drops a hull shader's control point phase if it only copies each point.",
    run,
)
.required()
.implied_before("bind-resources")
.preserves(Preserved::CFG);

/// An output that holds just what an input does.
#[derive(Clone, Copy)]
struct Pair {
    input: ElementId,
    output: ElementId,
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let attributes = &program.attributes;
    let keeps_count = attributes.input_vertices == attributes.output_vertices;
    let is_candidate = program.profile.kind == ShaderKind::Hull && keeps_count;
    let Some(entry) = program.entry.filter(|_| is_candidate) else {
        return Ok(false);
    };
    let Some(pairs) = find_copies(program, &program.functions[entry]) else {
        return Ok(false);
    };
    program.entry = None;
    program.functions[entry][Function::ENTRY].insts.clear();
    // The patch phases now find the output control points among the inputs.
    for (_, function) in program.functions.iter_mut() {
        for (_, inst) in function.insts.iter_mut() {
            if let Some(pair) = pairs.iter().find(|pair| inst.op == Op::Input(pair.output)) {
                inst.op = Op::Input(pair.input);
            }
        }
    }
    context.count("phases-dropped", 1);
    Ok(true)
}

/// Pairs the inputs with the outputs in order, if `function` does nothing but copy each.
fn find_copies(program: &Program, function: &Function) -> Option<Vec<Pair>> {
    let in_registers = |port| {
        let elements = program.elements.iter();
        let of_port = elements.filter(move |(_, it)| it.port == port && it.register.is_some());
        of_port.map(|(id, _)| id)
    };
    let count = in_registers(Port::Output).count();
    let is_code = |&id: &InstId| !function[id].op.is_machine_operand();
    if count == 0
        || in_registers(Port::Input).count() != count
        || function.blocks.len() != 1
        || function.placed().filter(is_code).count() != count
    {
        return None;
    }
    let pairs = in_registers(Port::Input).zip(in_registers(Port::Output));
    let pairs: Vec<Pair> = pairs
        .map(|(input, output)| Pair { input, output })
        .collect();
    let is_copied = |&pair: &Pair| {
        has_same_layout(
            &program.elements[pair.input],
            &program.elements[pair.output],
        ) && copies(program, function, pair)
    };
    pairs.iter().all(is_copied).then_some(pairs)
}

fn has_same_layout(a: &Element, b: &Element) -> bool {
    a.register == b.register
        && a.first_component == b.first_component
        && a.lanes == b.lanes
        && a.component_type == b.component_type
        && a.precision == b.precision
}

/// Whether `function` writes this invocation's own point of the input to the output.
fn copies(program: &Program, function: &Function, pair: Pair) -> bool {
    let is_own_point = |vertex: Value| match function.op(vertex) {
        Op::Input(id) => program.elements[id].system_value == SystemValue::OutputControlPointId,
        _ => false,
    };
    let is_same_lane = |(lane, &value): (usize, &Value)| {
        value.is_some()
            && function.op(value) == Op::Input(pair.input)
            && value.lane() == lane
            && is_own_point(function.args(value.inst())[0])
    };
    let lanes = usize::from(program.elements[pair.output].lanes);
    function.placed().any(|id| {
        function[id].op == Op::Output(pair.output)
            && (function.args(id)[..lanes].iter().enumerate()).all(is_same_lane)
    })
}

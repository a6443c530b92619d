//! Drops a hull shader's control point phase if it only copies each point, since the hardware does that unaided.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_vsir::{ElementId, Function, Op, Program, Value};

pub(super) fn pass_through(program: &mut Program) {
    let (attributes, is_hull) = (
        &program.attributes,
        program.profile.kind == ShaderKind::Hull,
    );
    let Some(entry) = program
        .entry
        .filter(|_| is_hull && attributes.input_vertices == attributes.output_vertices)
    else {
        return;
    };
    let of_port = |port| {
        program
            .elements
            .iter()
            .filter(move |(_, element)| element.port == port && element.register.is_some())
    };
    let pairs: Vec<_> = of_port(Port::Output).zip(of_port(Port::Input)).collect();
    let function = &program.functions[entry];
    let is_copy = !pairs.is_empty()
        && of_port(Port::Output).count() == of_port(Port::Input).count()
        && function.blocks.len() == 1
        && function
            .placed()
            .filter(|&id| !function[id].op.is_machine_operand())
            .count()
            == pairs.len()
        && pairs.iter().all(|&((output, a), (input, b))| {
            is_alike(a, b) && copies(program, function, input, output)
        });
    if !is_copy {
        return;
    }
    let sources: Vec<_> = pairs
        .iter()
        .map(|&((output, _), (input, _))| (Op::Input(output), Op::Input(input)))
        .collect();
    program.entry = None;
    program.functions[entry][Function::ENTRY].insts.clear();
    for (_, inst) in program
        .functions
        .iter_mut()
        .flat_map(|(_, function)| function.insts.iter_mut())
    {
        inst.op = sources
            .iter()
            .find(|source| source.0 == inst.op)
            .map_or(inst.op, |source| source.1);
    }
}

fn is_alike(a: &Element, b: &Element) -> bool {
    let key = |it: &Element| {
        (
            it.register,
            it.first_component,
            it.lanes,
            it.component_type,
            it.precision,
        )
    };
    key(a) == key(b)
}

/// Whether `function` writes this invocation's own `input` to `output`.
fn copies(program: &Program, function: &Function, input: ElementId, output: ElementId) -> bool {
    let is_own = |vertex: Value| matches!(function.op(vertex), Op::Input(id) if program.elements[id].system_value == SystemValue::OutputControlPointId);
    let is_lane = |(lane, &value): (usize, &Value)| {
        value.is_some()
            && function.op(value) == Op::Input(input)
            && value.lane() == lane
            && is_own(function.args(value.inst())[0])
    };
    let lanes = usize::from(program.elements[output].lanes);
    function.placed().any(|id| {
        function[id].op == Op::Output(output)
            && function.args(id)[..lanes].iter().enumerate().all(is_lane)
    })
}

//! Moves arithmetic on uniforms out of a shader.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Bank, BaseType, Constant, Resource, Shape, TypeClass, TypeInfo};
use hlslc_common::signature::{Element, Port};
use hlslc_common::{Name, Span};
use hlslc_vsir::{Builder, Function, Inst, InstId, Op, Program, ResourceId, Type, Value, Values};
use rustc_hash::FxHashMap;

use super::layout::{Layout, Place};
use super::survey::Survey;
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("extract-preshader", "Moves an effect shader's arithmetic on uniforms into a program for the CPU.", run);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry.filter(|_| program.preshader.as_ref().is_some_and(|empty| empty.entry.is_none()))
    else {
        return Ok(false);
    };
    let function = &program.functions[entry];
    let survey = Survey::of(function);
    let layout = Layout::of(function, &survey);
    if layout.registers.is_empty() {
        return Ok(false);
    }
    let preshader = build_preshader(program, function, &layout.registers);

    let moved = |value: Value| survey.moves(value).then(|| layout.place(value));
    let mut reads = Vec::new();
    for &id in &survey.kept {
        let args = function.args(id).iter().enumerate();
        reads.extend(
            args.filter_map(|(k, &arg)| Some((id, k, layout.place_in_side(function, id, k).or_else(|| moved(arg))?))),
        );
    }
    let mut reads_by_ends = Vec::new();
    for (id, block) in function.blocks.iter() {
        reads_by_ends.extend(block.end.args().iter().enumerate().filter_map(|(k, &arg)| Some((id, k, moved(arg)?))));
    }

    let resources: Vec<_> =
        preshader.elements.iter().map(|(_, output)| program.resources.alloc(register(&output.name))).collect();
    let function = &mut program.functions[entry];
    let mut results = Results::new(function, &resources);
    for (id, position, place) in reads {
        function.args_mut(id)[position] = results.read(function, place, function.args(id)[position]);
    }
    for (id, position, place) in reads_by_ends {
        function[id].end.args_mut()[position] = results.read(function, place, function[id].end.args()[position]);
    }
    function[Function::ENTRY].insts.splice(0..0, results.tests);
    remove_dead_code(function);
    function.settled = false;
    program.preshader = Some(Box::new(preshader));
    Ok(true)
}

fn register(name: &Name) -> Resource {
    let ty = TypeInfo { class: TypeClass::Vector, base: BaseType::FLOAT, rows: 1, columns: 4, ..TypeInfo::default() };
    let constants = vec![Constant { name: name.clone(), size: 16, ty, ..Constant::default() }];
    let (name, bank, shape) = (name.clone(), Bank::LegacyFloat, Shape::Constants);
    Resource { name, bank, shape, size: 16, count: 1, constants, ..Resource::default() }
}

/// The shader's reads of the new registers.
struct Results {
    registers: Vec<InstId>,
    /// Truth arrives as 1 or 0. These turn it into booleans again.
    tests: Vec<InstId>,
    tested: FxHashMap<Value, Value>,
}

impl Results {
    fn new(function: &mut Function, resources: &[ResourceId]) -> Self {
        let read = |&resource| Inst::new(Op::Uniform { resource, row: 0 }, Type::Float, 4, Span::default());
        let registers = resources.iter().map(read).map(|inst| function.add(inst, &[Value::NONE; 2])).collect();
        Self { registers, tests: Vec::new(), tested: FxHashMap::default() }
    }

    /// What replaces `original`, which is now at `place`.
    fn read(&mut self, function: &mut Function, place: Place, original: Value) -> Value {
        let (value, Inst { ty, span, .. }) =
            (self.registers[place.register].lane(place.lane), function[original.inst()]);
        if ty != Type::Bool {
            return value;
        }
        *self.tested.entry(value).or_insert_with(|| {
            let zero = function.add(Inst::new(Op::Const(0), Type::Float, 1, span), &[]).lane(0);
            self.tests.push_mut(function.add(Inst::new(Op::Alu(Alu::FLt), Type::Bool, 1, span), &[zero, value])).lane(0)
        })
    }
}

/// A program with an output for each of `registers`, which hold values of `source`.
fn build_preshader(shader: &Program, source: &Function, registers: &[Values]) -> Program {
    let mut is_needed = vec![false; source.insts.len()];
    let mut waiting: Vec<Value> = registers.iter().flatten().copied().collect();
    while let Some(value) = waiting.pop() {
        if value.is_some() && !std::mem::replace(&mut is_needed[value.inst().index()], true) {
            waiting.extend(source.args(value.inst()));
        }
    }

    let mut program = Program::new(shader.profile, shader.flags);
    let (mut b, mut resources) = (Builder::new("preshader".into(), 64), FxHashMap::default());
    let mut copies = vec![[Value::NONE; 4]; source.insts.len()];
    let copy = |copies: &[[Value; 4]], value: Value| {
        if value.is_some() { copies[value.inst().index()][value.lane()] } else { value }
    };
    let leaves = source.insts.iter().map(|(id, _)| id).filter(|&id| is_needed[id.index()] && source.is_leaf(id));
    for id in leaves.chain(source.placed().filter(|id| is_needed[id.index()])) {
        let (mut inst, args) = (source[id], source.args(id).iter().map(|&arg| copy(&copies, arg)));
        if let Op::Uniform { resource, .. } = &mut inst.op {
            *resource = *resources
                .entry(*resource)
                .or_insert_with(|| program.resources.alloc(shader.resources[*resource].clone()));
        }
        b.span = inst.span;
        copies[id.index()] = b.emit(inst.op, inst.ty, inst.lanes(), &args.collect::<Values>());
    }
    for (number, values) in registers.iter().enumerate() {
        let mut lanes = [Value::NONE; 4];
        for (lane, value) in lanes.iter_mut().zip(values.iter().map(|&value| copy(&copies, value))) {
            *lane = match b.function().ty(value) {
                Type::Bool => {
                    let choice = [value, b.float(1.0), b.float(0.0)];
                    b.alu(Alu::Select, &choice)
                }
                _ => value,
            };
        }
        let name = Name::from(format!("$Pres{number}"));
        let output = Element {
            port: Port::Output,
            semantic: name.clone(),
            name,
            lanes: values.len() as u8,
            ..Element::default()
        };
        b.effect(Op::Output(program.elements.alloc(output)), &lanes);
    }
    program.entry = Some(program.functions.alloc(b.finish(Vec::new())));
    program
}

//! Moves arithmetic on uniforms out of a shader.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{BaseType, Constant, RegisterClass, Resource, Shape, TypeInfo};
use hlslc_common::{Name, Span};
use hlslc_vsir::{Bits, Function, Inst, InstId, Op, Program, ResourceId, Type, Value};
use rustc_hash::FxHashMap;

use super::copy::preshader_for;
use super::layout::{Layout, Place};
use super::survey::Survey;
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "extract-preshader",
    "Moves an effect shader's arithmetic on uniforms into a program for the CPU.",
    run,
);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let is_wanted = program
        .preshader
        .as_ref()
        .is_some_and(|preshader| preshader.entry.is_none());
    let Some(entry) = program.entry.filter(|_| is_wanted) else {
        return Ok(false);
    };
    let divisions = Survey::of(program, &program.functions[entry]).divisions_by_uniforms();
    split_divisions(&mut program.functions[entry], &divisions);
    let function = &program.functions[entry];
    let survey = Survey::of(program, function);
    let layout = Layout::of(function, &survey);
    if layout.registers.is_empty() {
        return Ok(false);
    }
    let preshader = preshader_for(program, function, &layout.registers);

    let moved = |value: Value| survey.moves(value).then(|| layout.place(value));
    let mut reads = Vec::new();
    for &id in &survey.kept {
        let args = function.args(id).iter().enumerate();
        reads.extend(args.filter_map(|(k, &arg)| {
            Some((
                id,
                k,
                layout
                    .place_in_side(function, id, k)
                    .or_else(|| moved(arg))?,
            ))
        }));
    }
    let mut reads_by_ends = Vec::new();
    for (id, block) in function.blocks.iter() {
        reads_by_ends.extend(
            block
                .terminator
                .args()
                .iter()
                .enumerate()
                .filter_map(|(k, &arg)| Some((id, k, moved(arg)?))),
        );
    }

    let registers = preshader.elements.iter().zip(&layout.registers);
    let registers = registers.map(|((_, output), values)| {
        register(&output.name, values.iter().map(|&value| function.ty(value)))
    });
    let resources: Vec<_> = registers
        .map(|register| program.resources.alloc(register))
        .collect();
    let function = &mut program.functions[entry];
    let mut results = Results::new(function, &resources);
    for (id, position, place) in reads {
        function.args_mut(id)[position] =
            results.read(function, place, function.args(id)[position]);
    }
    for (id, position, place) in reads_by_ends {
        function[id].terminator.args_mut()[position] =
            results.read(function, place, function[id].terminator.args()[position]);
    }
    function[Function::ENTRY]
        .insts
        .splice(0..0, results.conversions);
    remove_dead_code(function);
    function.is_simplified = false;
    program.preshader = Some(Box::new(preshader));
    Ok(true)
}

/// Makes each division a product, as the profile would. The reciprocals all move, so it is enough that each comes before
/// its first use.
fn split_divisions(function: &mut Function, divisions: &[InstId]) {
    let (mut reciprocals, mut before) = (FxHashMap::default(), FxHashMap::default());
    for &id in divisions {
        let (dividend, divisor) = (function.args(id)[0], function.args(id)[1]);
        let reciprocal = *reciprocals.entry(divisor).or_insert_with(|| {
            *before.entry(id).or_insert(function.add(
                Inst::new(Op::Alu(Alu::Rcp), Type::Float, 1, function[id].span),
                &[divisor],
            ))
        });
        function.rewrite(id, Op::Alu(Alu::FMul), &[dividend, reciprocal.lane(0)]);
    }
    for (_, block) in function.blocks.iter_mut().filter(|_| !before.is_empty()) {
        block.insts = block
            .insts
            .iter()
            .flat_map(|id| before.get(id).into_iter().chain([id]))
            .copied()
            .collect();
    }
}

/// Each lane is declared with its type, so that later passes know which floats are whole, and which are 1 or 0.
fn register(name: &Name, lanes: impl Iterator<Item = Type>) -> Resource {
    let constants = (0..).step_by(4).zip(lanes).map(|(offset, ty)| {
        let base = match ty {
            Type::Bool => BaseType::BOOL,
            Type::Int => BaseType::INT,
            _ => BaseType::FLOAT,
        };
        let ty = TypeInfo {
            base,
            rows: 1,
            columns: 1,
            ..TypeInfo::default()
        };
        Constant {
            name: name.clone(),
            offset,
            size: 4,
            ty,
            ..Constant::default()
        }
    });
    let (constants, bank, shape) = (
        constants.collect(),
        RegisterClass::LegacyFloat,
        Shape::Constants,
    );
    Resource {
        name: name.clone(),
        class: bank,
        shape,
        size: 16,
        count: 1,
        constants,
        ..Resource::default()
    }
}

/// The shader's reads of the new registers.
struct Results {
    registers: Vec<InstId>,
    /// Everything arrives as a float. These give integers and booleans their types again, which costs no code.
    conversions: Vec<InstId>,
    converted: FxHashMap<Value, Value>,
}

impl Results {
    fn new(function: &mut Function, resources: &[ResourceId]) -> Self {
        let read = |&resource| {
            Inst::new(
                Op::Uniform { resource, row: 0 },
                Type::Float,
                4,
                Span::default(),
            )
        };
        let registers = resources
            .iter()
            .map(read)
            .map(|inst| function.add(inst, &[Value::NONE; 2]))
            .collect();
        Self {
            registers,
            conversions: Vec::new(),
            converted: FxHashMap::default(),
        }
    }

    /// What replaces `original`, which is now at `place`.
    fn read(&mut self, function: &mut Function, place: Place, original: Value) -> Value {
        let (value, Inst { ty, span, .. }) = (
            self.registers[place.register].lane(place.lane),
            function[original.inst()],
        );
        if ty == Type::Float {
            return value;
        }
        *self.converted.entry(value).or_insert_with(|| {
            let conversion = if ty == Type::Bool {
                let zero = function
                    .add(Inst::new(Op::Const(Bits::ZERO), Type::Float, 1, span), &[])
                    .lane(0);
                function.add(Inst::new(Op::Alu(Alu::FNe), ty, 1, span), &[value, zero])
            } else {
                function.add(Inst::new(Op::Alu(Alu::FToI), ty, 1, span), &[value])
            };
            self.conversions.push(conversion);
            conversion.lane(0)
        })
    }
}

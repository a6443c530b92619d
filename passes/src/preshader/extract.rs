//! Moves arithmetic on uniforms out of a shader.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{BaseType, Constant, RegisterClass, Resource, Shape, TypeInfo};
use hlslc_common::{Name, Span};
use hlslc_vsir::{Bits, BlockId, Function, Inst, InstId, Op, Program, ResourceId, Type, Value};
use rustc_hash::FxHashMap;

use super::copy::preshader_for;
use super::layout::{Lane, Layout};
use super::survey::Survey;
use crate::analysis::Preserved;
use crate::optimise::{ROW_BYTES, WORD_BYTES, remove_dead_code};
use crate::{Context, Outcome, Parameter, ParameterKind, Pass};

pub(super) const PASS: Pass = Pass::new(
    "extract-preshader",
    "Moves an effect shader's arithmetic on uniforms into a program for the CPU.",
    run,
)
.parameters(&[ALWAYS])
.preserves(Preserved::CFG);

const ALWAYS: Parameter = Parameter::new(
    "always",
    ParameterKind::Switch,
    "Does so for a shader that no effect holds too, such as one from VSIR text.",
);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let is_wanted = match &program.preshader {
        Some(preshader) => preshader.entry.is_none(),
        None => context.arguments.is_on(ALWAYS.name),
    };
    let (Some(entry), true) = (program.entry, is_wanted) else {
        return Ok(false);
    };
    let divisions = Survey::of(program, &program.functions[entry]).divisions_by_uniforms();
    split_divisions(&mut program.functions[entry], &divisions);
    let function = &program.functions[entry];
    let survey = Survey::of(program, function);
    let layout = Layout::of(function, &survey);
    if layout.registers.is_empty() {
        return Ok(!divisions.is_empty());
    }
    context.count("registers", layout.registers.len());
    let preshader = preshader_for(program, function, &layout.registers);
    let reads = find_reads(function, &survey, &layout);

    let mut resources = Vec::new();
    for ((_, output), values) in preshader.elements.iter().zip(&layout.registers) {
        let types = values.iter().map(|&value| function.ty(value));
        resources.push(program.resources.alloc(register(&output.name, types)));
    }
    read_registers(&mut program.functions[entry], &resources, &reads);
    program.preshader = Some(Box::new(preshader));
    Ok(true)
}

/// What has operands.
#[derive(Clone, Copy)]
enum Reader {
    Inst(InstId),
    Terminator(BlockId),
}

impl Reader {
    fn args(self, function: &mut Function) -> &mut [Value] {
        match self {
            Self::Inst(id) => function.args_mut(id),
            Self::Terminator(block) => function[block].terminator.args_mut(),
        }
    }
}

/// An operand that is to read one of the new registers.
struct Read {
    reader: Reader,
    position: usize,
    lane: Lane,
}

fn find_reads(function: &Function, survey: &Survey<'_>, layout: &Layout) -> Vec<Read> {
    let moved = |value: Value| survey.moves(value).then(|| layout.lane_of(value));
    let mut reads = Vec::new();
    for &id in &survey.kept {
        for (position, &arg) in function.args(id).iter().enumerate() {
            if let Some(lane) = layout
                .lane_in_side(function, id, position)
                .or_else(|| moved(arg))
            {
                reads.push(Read {
                    reader: Reader::Inst(id),
                    position,
                    lane,
                });
            }
        }
    }
    for (id, block) in function.blocks.iter() {
        for (position, &arg) in block.terminator.args().iter().enumerate() {
            if let Some(lane) = moved(arg) {
                reads.push(Read {
                    reader: Reader::Terminator(id),
                    position,
                    lane,
                });
            }
        }
    }
    reads
}

/// Redirects `reads` to the new registers, and removes what has moved.
fn read_registers(function: &mut Function, resources: &[ResourceId], reads: &[Read]) {
    let mut results = Results::new(function, resources);
    for read in reads {
        let original = read.reader.args(function)[read.position];
        let replacement = results.read(function, read.lane, original);
        read.reader.args(function)[read.position] = replacement;
    }
    function[Function::ENTRY]
        .insts
        .splice(0..0, results.conversions);
    remove_dead_code(function);
    function.is_simplified = false;
}

/// Makes each division a product with a reciprocal, as the profile would, so that the reciprocal
/// can move. They all do move, so it is enough that each comes before its first use.
fn split_divisions(function: &mut Function, divisions: &[InstId]) {
    let mut by_divisor = FxHashMap::default();
    let mut by_first_use = FxHashMap::default();
    for &id in divisions {
        let &[dividend, divisor] = function.args(id) else {
            continue;
        };
        let reciprocal = *by_divisor.entry(divisor).or_insert_with(|| {
            let inst = Inst::new(Op::Alu(Alu::Rcp), Type::Float, 1, function[id].span);
            let reciprocal = function.add(inst, &[divisor]);
            by_first_use.insert(id, reciprocal);
            reciprocal
        });
        function.rewrite(id, Op::Alu(Alu::FMul), &[dividend, reciprocal.lane(0)]);
    }
    if by_first_use.is_empty() {
        return;
    }
    for (_, block) in function.blocks.iter_mut() {
        for id in std::mem::take(&mut block.insts) {
            block.insts.extend(by_first_use.get(&id));
            block.insts.push(id);
        }
    }
}

/// The uniform for one of the new registers. Each lane is declared with its type, so that later
/// passes know which floats are whole, and which are 1 or 0.
fn register(name: &Name, lanes: impl Iterator<Item = Type>) -> Resource {
    let constants = (0..)
        .step_by(WORD_BYTES as usize)
        .zip(lanes)
        .map(|(offset, ty)| {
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
                size: WORD_BYTES,
                ty,
                ..Constant::default()
            }
        });
    Resource {
        name: name.clone(),
        class: RegisterClass::LegacyFloat,
        shape: Shape::Constants,
        size: ROW_BYTES,
        count: 1,
        constants: constants.collect(),
        ..Resource::default()
    }
}

/// The shader's reads of the new registers.
struct Results {
    registers: Vec<InstId>,
    /// Everything arrives as a float. These give integers and booleans their types again, which
    /// costs no code.
    conversions: Vec<InstId>,
    converted: FxHashMap<Value, Value>,
}

impl Results {
    fn new(function: &mut Function, resources: &[ResourceId]) -> Self {
        let mut registers = Vec::new();
        for &resource in resources {
            let read = Inst::new(
                Op::Uniform { resource, row: 0 },
                Type::Float,
                4,
                Span::default(),
            );
            registers.push(function.add(read, &[Value::NONE; 2]));
        }
        Self {
            registers,
            conversions: Vec::new(),
            converted: FxHashMap::default(),
        }
    }

    /// What replaces `original`, which is now in `lane`.
    fn read(&mut self, function: &mut Function, lane: Lane, original: Value) -> Value {
        let value = self.registers[lane.register].lane(lane.component);
        let Inst { ty, span, .. } = function[original.inst()];
        if ty == Type::Float {
            return value;
        }
        *self.converted.entry(value).or_insert_with(|| {
            let conversion = if ty == Type::Bool {
                let zero = function.add_constant(Type::Float, Bits::ZERO);
                function.add(Inst::new(Op::Alu(Alu::FNe), ty, 1, span), &[value, zero])
            } else {
                function.add(Inst::new(Op::Alu(Alu::FToI), ty, 1, span), &[value])
            };
            self.conversions.push(conversion);
            conversion.lane(0)
        })
    }
}

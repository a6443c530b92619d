//! The passes that only the Direct3D 9 half of a `level_9` shader needs. They run on a copy of the
//! program whose resources and signatures already have their shader model 4 registers.

use std::collections::BTreeSet;

use hlslc_common::abilities::{CLIP_PLANE, POSITION_OFFSET};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Constant, RegisterClass, Resource, Shape};
use hlslc_common::signature::SystemValue;
use hlslc_common::{Diag, Name, ShaderKind};
use hlslc_vsir::{
    Builder, ElementId, Function, Inst, InstId, Op, Program, ResourceId, Type, Value,
};

use super::KEEPS_CODE;
use super::uniforms::array_rows;
use crate::optimise::ROW_BYTES;
use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::{Context, Outcome, Pass};

pub(super) const ADAPT: Pass = Pass::new(
    "adapt-level9",
    "Moves the position by the runtime's half pixel, and leaves clip planes to the runtime.",
    adapt,
)
.required()
.changes_results();

pub(super) const MAP: Pass = Pass::new(
    "map-level9-constants",
    "Makes a uniform of each run of constant buffer rows that is read.",
    map_constants,
)
.required()
.preserves(KEEPS_CODE);

/// Gives `copy`, a `level_9` program as it was lowered, the registers that its shader model 4 half
/// has chosen.
pub fn adopt_bindings(copy: &mut Program, finished: &Program) {
    copy.resources.clone_from(&finished.resources);
    copy.elements.clone_from(&finished.elements);
}

/// A row of a constant buffer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    buffer: ResourceId,
    number: u32,
}

/// A uniform of `count` `c` registers.
fn new_uniform(name: Name, count: u32) -> Resource {
    Resource {
        name,
        class: RegisterClass::LegacyFloat,
        shape: Shape::Constants,
        size: count * ROW_BYTES,
        count,
        ..Resource::default()
    }
}

/// Adds a uniform that the runtime copies from `count` rows of a buffer. The writer finds the rows
/// in its constant, and the buffer among its other registers.
fn add_mapped(program: &mut Program, name: Name, first: Row, count: u32) -> ResourceId {
    let buffer = &program.resources[first.buffer];
    let uniform = Resource {
        constants: vec![Constant {
            offset: first.number * ROW_BYTES,
            size: count * ROW_BYTES,
            ..Constant::default()
        }],
        other_registers: vec![(RegisterClass::ConstantBuffer, buffer.register.unwrap_or(0))],
        span: buffer.span,
        ..new_uniform(name, count)
    };
    program.resources.alloc(uniform)
}

fn adapt(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    // From here on the program is one for Direct3D 9.
    program.profile.major = 2;
    let (Some(entry), ShaderKind::Vertex) = (program.entry, program.profile.kind) else {
        return Ok(true);
    };
    let offset = program
        .resources
        .alloc(new_uniform(Name::new_static(POSITION_OFFSET), 1));
    let mut adapter = Adapter {
        program,
        offset,
        distances: Vec::new(),
    };
    let function = rebuild(&program.functions[entry], Folding::Relaxed, &mut adapter);
    let mut distances = adapter.distances;
    distances.sort_by_key(|distance| (distance.element, distance.lane));
    for distance in distances {
        let Some(plane) = distance.plane else {
            let span = program.elements[distance.element].span;
            let message =
                "level 9 has no clip distances; name uniforms in the attribute clipplanes";
            return Err(context
                .diagnostics
                .error(span, Diag::InvalidSemantic, message));
        };
        add_mapped(program, Name::new_static(CLIP_PLANE), plane, 1);
    }
    program.functions[entry] = function;
    Ok(true)
}

/// One lane of an `SV_ClipDistance` output.
struct ClipDistance {
    element: ElementId,
    lane: usize,
    /// The plane that it is measured from, if it is such a distance.
    plane: Option<Row>,
}

struct Adapter<'a> {
    program: &'a Program,
    /// The uniform that holds the half pixel.
    offset: ResourceId,
    distances: Vec<ClipDistance>,
}

impl Rewrite<'_> for Adapter<'_> {
    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let Op::Output(element) = inst.op else {
            return None;
        };
        match (self.program.elements[element].system_value, args) {
            (SystemValue::Position, &[x, y, z, w]) if args.iter().all(|arg| arg.is_some()) => {
                let read = Op::Uniform {
                    resource: self.offset,
                    row: 0,
                };
                let offset = builder.emit(read, Type::Float, 4, &[Value::NONE; 2]);
                // The offset applies after the division by `w`.
                let [x, y] = [(x, offset[0]), (y, offset[1])].map(|(coordinate, offset)| {
                    let shift = builder.alu(Alu::FMul, &[w, offset]);
                    builder.alu(Alu::FAdd, &[shift, coordinate])
                });
                builder.effect(inst.op, &[x, y, z, w]);
            }
            (SystemValue::ClipDistance, _) => {
                for (lane, &distance) in args.iter().enumerate() {
                    if distance.is_some() {
                        let plane = plane_of(builder.function(), distance);
                        self.distances.push(ClipDistance {
                            element,
                            lane,
                            plane,
                        });
                    }
                }
            }
            _ => return None,
        }
        Some([Value::NONE; 4])
    }
}

/// The attribute `clipplanes` is lowered to dot products of the position with uniform rows.
fn plane_of(function: &Function, distance: Value) -> Option<Row> {
    if function.op(distance) != Op::Dot {
        return None;
    }
    let mut operands = function.args(distance.inst()).iter().rev();
    operands.find_map(|&operand| match function.op(operand) {
        Op::Uniform { resource, row } if function.is_leaf(operand.inst()) => Some(Row {
            buffer: resource,
            number: row,
        }),
        _ => None,
    })
}

/// The rows of one buffer from `first` up to, but not including, `end`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    first: Row,
    end: Row,
}

fn map_constants(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let function = &program.functions[entry];
    let mut reads = BTreeSet::new();
    for value in function.uses() {
        if let Op::Uniform { resource, row } = function.op(value)
            && program.resources[resource].class == RegisterClass::ConstantBuffer
        {
            reads.insert((
                Row {
                    buffer: resource,
                    number: row,
                },
                value.inst(),
            ));
        }
    }
    let runs = find_runs(program, function, &reads);
    for &Run { first, end } in &runs {
        let name = program.resources[first.buffer].name.clone();
        let resource = add_mapped(program, name, first, end.number - first.number);
        for &(read, id) in reads.range((first, InstId::new(0))..(end, InstId::new(0))) {
            let row = read.number - first.number;
            program.functions[entry][id].op = Op::Uniform { resource, row };
        }
    }
    Ok(!runs.is_empty())
}

/// The rows that `reads` can reach, in order, with those that touch joined.
fn find_runs(program: &Program, function: &Function, reads: &BTreeSet<(Row, InstId)>) -> Vec<Run> {
    let mut runs = Vec::new();
    for &(read, id) in reads {
        let mut run = Run {
            first: read,
            end: read,
        };
        run.end.number += 1;
        if !function.is_leaf(id) {
            let array = array_rows(&program.resources[read.buffer], read.number);
            run.first.number = run.first.number.min(array.start);
            run.end.number = run.end.number.max(array.end);
        }
        runs.push(run);
    }
    runs.sort_unstable();
    runs.dedup_by(|next, run| {
        let touches = next.first <= run.end;
        if touches {
            run.end = run.end.max(next.end);
        }
        touches
    });
    runs
}

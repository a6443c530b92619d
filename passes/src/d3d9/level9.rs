//! The passes that only the Direct3D 9 half of a `level_9` shader needs. They run on a copy of the program whose
//! resources and signatures already have their shader model 4 registers.

use std::collections::BTreeSet;

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Constant, RegisterClass, Resource, Shape};
use hlslc_common::signature::SystemValue;
use hlslc_common::{Diag, Name, ShaderKind};
use hlslc_vsir::{Builder, ElementId, Inst, InstId, Op, Program, ResourceId, Type, Value};

use super::bind::array_rows;
use crate::optimise::rebuild::{Rewrite, rebuild};
use crate::{Context, Outcome, Pass};

pub(super) const ADAPT: Pass = Pass::new(
    "adapt-level9",
    "Moves the position by the runtime's half pixel, and leaves clip planes to the runtime.",
    adapt,
)
.required();

pub(super) const MAP: Pass = Pass::new(
    "map-level9-constants",
    "Makes a uniform of each run of constant buffer rows that is read.",
    map_constants,
)
.required();

/// The writer knows these resources by their names.
const POSITION_OFFSET: Name = Name::new_static(hlslc_common::abilities::POSITION_OFFSET);
const CLIP_PLANE: Name = Name::new_static(hlslc_common::abilities::CLIP_PLANE);

fn rows(name: Name, count: u32) -> Resource {
    Resource {
        name,
        class: RegisterClass::LegacyFloat,
        shape: Shape::Constants,
        size: count * 16,
        count,
        ..Resource::default()
    }
}

/// A uniform that the runtime copies from `count` rows of a buffer.
fn mapped(name: Name, buffer: &Resource, first: u32, count: u32) -> Resource {
    let constants = vec![Constant {
        offset: first * 16,
        size: count * 16,
        ..Constant::default()
    }];
    let other_registers = vec![(RegisterClass::ConstantBuffer, buffer.register.unwrap_or(0))];
    Resource {
        constants,
        other_registers,
        span: buffer.span,
        ..rows(name, count)
    }
}

fn adapt(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    program.profile.major = 2;
    let Some(entry) = program
        .entry
        .filter(|_| program.profile.kind == ShaderKind::Vertex)
    else {
        return Ok(true);
    };
    let offset = program.resources.alloc(rows(POSITION_OFFSET, 1));
    let mut adapter = Adapter {
        program,
        offset,
        planes: Vec::new(),
    };
    let function = rebuild(&program.functions[entry], true, &mut adapter);
    let mut planes = adapter.planes;
    planes.sort_by_key(|&(element, lane, _)| (element, lane));
    for (element, _, plane) in planes {
        let Some((buffer, row)) = plane else {
            let message =
                "level 9 has no clip distances; name uniforms in the attribute clipplanes";
            return Err(context.diagnostics.error(
                program.elements[element].span,
                Diag::InvalidSemantic,
                message,
            ));
        };
        let plane = mapped(CLIP_PLANE, &program.resources[buffer], row, 1);
        program.resources.alloc(plane);
    }
    program.functions[entry] = function;
    Ok(true)
}

/// A row of a constant buffer.
type Row = (ResourceId, u32);

struct Adapter<'a> {
    program: &'a Program,
    offset: ResourceId,
    /// Each lane of a clip distance, with the plane that it is measured from.
    planes: Vec<(ElementId, usize, Option<Row>)>,
}

impl Rewrite<'_> for Adapter<'_> {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let Op::Output(element) = inst.op else {
            return None;
        };
        match (self.program.elements[element].system_value, args) {
            (SystemValue::Position, &[x, y, z, w]) if args.iter().all(|arg| arg.is_some()) => {
                let offset = b.emit(
                    Op::Uniform {
                        resource: self.offset,
                        row: 0,
                    },
                    Type::Float,
                    4,
                    &[Value::NONE; 2],
                );
                let [x, y] = [(x, offset[0]), (y, offset[1])].map(|(coordinate, offset)| {
                    let shift = b.alu(Alu::FMul, &[w, offset]);
                    b.alu(Alu::FAdd, &[shift, coordinate])
                });
                b.effect(inst.op, &[x, y, z, w]);
            }
            (SystemValue::ClipDistance, _) => {
                let function = b.function();
                for (lane, distance) in args
                    .iter()
                    .enumerate()
                    .filter(|(_, distance)| distance.is_some())
                {
                    let operands = function
                        .args(distance.inst())
                        .iter()
                        .rev()
                        .filter(|arg| arg.is_some());
                    let plane = operands
                        .filter(|arg| function.is_leaf(arg.inst()))
                        .find_map(|&arg| match function.op(arg) {
                            Op::Uniform { resource, row } => Some((resource, row)),
                            _ => None,
                        });
                    self.planes.push((
                        element,
                        lane,
                        plane.filter(|_| function.op(*distance) == Op::Dot),
                    ));
                }
            }
            _ => return None,
        }
        Some([Value::NONE; 4])
    }
}

fn map_constants(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let (function, resources) = (&mut program.functions[entry], &mut program.resources);
    let in_buffer = |id: InstId| match function[id].op {
        Op::Uniform { resource, row }
            if resources[resource].class == RegisterClass::ConstantBuffer =>
        {
            Some((resource, row, id))
        }
        _ => None,
    };
    let reads: BTreeSet<_> = function
        .uses()
        .filter_map(|value| in_buffer(value.inst()))
        .collect();
    let extent = |&(buffer, row, id): &(ResourceId, u32, InstId)| {
        let rows = if function.is_leaf(id) {
            row..row + 1
        } else {
            array_rows(&resources[buffer], row)
        };
        (buffer, rows.start.min(row), rows.end.max(row + 1))
    };
    let mut runs: Vec<(ResourceId, u32, u32)> = reads.iter().map(extent).collect();
    runs.sort_unstable();
    runs.dedup_by(|next, run| {
        let joins = next.0 == run.0 && next.1 <= run.2;
        run.2 = if joins { run.2.max(next.2) } else { run.2 };
        joins
    });
    for &(buffer, first, end) in &runs {
        let run = mapped(
            resources[buffer].name.clone(),
            &resources[buffer],
            first,
            end - first,
        );
        let resource = resources.alloc(run);
        for &(_, row, id) in
            reads.range((buffer, first, InstId::new(0))..(buffer, end, InstId::new(0)))
        {
            function[id].op = Op::Uniform {
                resource,
                row: row - first,
            };
        }
    }
    Ok(!runs.is_empty())
}

/// Gives `copy`, a `level_9` program as it was lowered, the registers that its shader model 4 half has chosen.
pub fn adopt_bindings(copy: &mut Program, finished: &Program) {
    copy.resources.clone_from(&finished.resources);
    copy.elements.clone_from(&finished.elements);
}

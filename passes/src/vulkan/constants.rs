//! Puts Direct3D 9's `c`, `i` and `b` registers into constant buffers 0, 1 and 2, one row of sixteen bytes a register.

use hlslc_common::reflection::{Constant, RegisterClass, Resource, Shape};
use hlslc_vsir::{Builder, Inst, Op, Program, ResourceId, Type, Value};

use crate::optimise::rebuild::{Rewrite, rebuild};
use crate::optimise::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "constants-to-buffers",
    "Puts the `c`, `i` and `b` registers into constant buffers 0, 1 and 2.",
    run,
)
.required();

const ROW: u32 = 16;

/// Each bank, its buffer's name, and the registers that a computed index may reach on any device.
const BANKS: [(RegisterClass, &str, u32); 3] = [
    (RegisterClass::LegacyFloat, "float_constants", 256),
    (RegisterClass::LegacyInt, "int_constants", 16),
    (RegisterClass::LegacyBool, "bool_constants", 16),
];

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    if !program.profile.is_d3d9() {
        return Ok(false);
    }
    let mut mover = Mover {
        places: vec![None; program.resources.len()],
    };
    for (register, (bank, name, reach)) in (0..).zip(BANKS) {
        let Some(rows) = rows_read(program, bank, reach) else {
            continue;
        };
        let (buffer, mut constants) = (program.resources.next_id(), Vec::new());
        for (id, resource) in program
            .resources
            .iter()
            .filter(|(_, resource)| resource.class == bank)
        {
            let Some(first) = resource.register else {
                continue;
            };
            mover.places[id.index()] = Some((buffer, first));
            let (offset, size) = (
                first.saturating_mul(ROW),
                resource.count.saturating_mul(ROW),
            );
            constants.extend(resource.constants.first().map(|it| Constant {
                offset,
                size,
                ..it.clone()
            }));
        }
        constants.sort_by_key(|constant| constant.offset);
        program.resources.alloc(Resource {
            name: name.into(),
            class: RegisterClass::ConstantBuffer,
            shape: Shape::Constants,
            size: rows.saturating_mul(ROW),
            count: 1,
            register: Some(register),
            constants,
            ..Resource::default()
        });
    }
    let moves_any = mover.places.iter().any(Option::is_some);
    Ok(moves_any
        && replace_functions(program, |_, function| {
            Some(rebuild(function, false, &mut mover))
        }))
}

/// How many registers of a bank the code may read, if it reads any. An index need not stay inside its own array.
fn rows_read(program: &Program, bank: RegisterClass, reach: u32) -> Option<u32> {
    let functions = program.roots().map(|id| &program.functions[id]);
    let ends = functions.flat_map(|function| {
        function.uses().filter_map(move |value| {
            let Op::Uniform { resource, row } = function.op(value) else {
                return None;
            };
            let resource = &program.resources[resource];
            let first = resource.register.filter(|_| resource.class == bank)?;
            Some(match function.args(value.inst())[0].is_some() {
                true => first.saturating_add(resource.count).max(reach),
                false => first.saturating_add(row).saturating_add(1),
            })
        })
    });
    ends.max()
}

struct Mover {
    /// By resource: its buffer, and its first row there.
    places: Vec<Option<(ResourceId, u32)>>,
}

impl Rewrite<'_> for Mover {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let Op::Uniform { resource, row } = inst.op else {
            return None;
        };
        let (buffer, first) = self.places[resource.index()]?;
        let read = Op::Uniform {
            resource: buffer,
            row: first.wrapping_add(row),
        };
        Some(match inst.ty {
            Type::Bool => {
                let word = b.emit(read, Type::Int, 4, args)[0];
                [b.bitcast(word, Type::Bool); 4]
            }
            ty => b.emit(read, ty, 4, args),
        })
    }
}

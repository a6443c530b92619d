//! Puts Direct3D 9's `c`, `i` and `b` registers into constant buffers 0, 1 and 2, one row of
//! sixteen bytes a register.

use hlslc_common::reflection::{Constant, RegisterClass, Resource, Shape};
use hlslc_vsir::{Builder, Inst, Op, Program, ResourceId, Type, Value};

use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::{ROW_BYTES, replace_functions};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "constants-to-buffers",
    "Puts the `c`, `i` and `b` registers into constant buffers 0, 1 and 2.",
    run,
)
.required();

/// One of the three classes of register, and the buffer that holds it.
struct Bank {
    class: RegisterClass,
    buffer_name: &'static str,
    buffer_register: u32,
    /// The registers that every device has, and so those that a computed index may reach.
    registers: u32,
}

const BANKS: [Bank; 3] = [
    Bank {
        class: RegisterClass::LegacyFloat,
        buffer_name: "float_constants",
        buffer_register: 0,
        registers: 256,
    },
    Bank {
        class: RegisterClass::LegacyInt,
        buffer_name: "int_constants",
        buffer_register: 1,
        registers: 16,
    },
    Bank {
        class: RegisterClass::LegacyBool,
        buffer_name: "bool_constants",
        buffer_register: 2,
        registers: 16,
    },
];

/// Where a resource's registers have gone.
#[derive(Clone, Copy)]
struct Destination {
    buffer: ResourceId,
    first_row: u32,
}

struct Mover {
    /// By resource.
    destinations: Vec<Option<Destination>>,
}

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    if !program.profile.is_d3d9() {
        return Ok(false);
    }
    let mut mover = Mover {
        destinations: vec![None; program.resources.len()],
    };
    let mut changed = false;
    for bank in &BANKS {
        if let Some(rows) = rows_read(program, bank) {
            mover.add_buffer(program, bank, rows);
            changed = true;
        }
    }
    if changed {
        replace_functions(program, |_, function| {
            Some(rebuild(function, Folding::Exact, &mut mover))
        });
    }
    Ok(changed)
}

/// How many registers of a bank the code may read, if it reads any.
fn rows_read(program: &Program, bank: &Bank) -> Option<u32> {
    let mut rows = None;
    for function in program.roots().map(|id| &program.functions[id]) {
        for value in function.uses() {
            if let Op::Uniform { resource, row } = function.op(value)
                && let resource = &program.resources[resource]
                && resource.class == bank.class
                && let Some(first) = resource.register
            {
                let end = if function.args(value.inst())[0].is_some() {
                    // An index need not stay inside its own array.
                    first.saturating_add(resource.count).max(bank.registers)
                } else {
                    first.saturating_add(row).saturating_add(1)
                };
                rows = rows.max(Some(end));
            }
        }
    }
    rows
}

impl Mover {
    /// Adds the buffer of a bank, with a constant for each of the bank's resources. Those stay in
    /// the program, unused.
    fn add_buffer(&mut self, program: &mut Program, bank: &Bank, rows: u32) {
        let buffer = program.resources.next_id();
        let mut constants = Vec::new();
        for (id, resource) in program.resources.iter() {
            let Some(first_row) = resource.register.filter(|_| resource.class == bank.class) else {
                continue;
            };
            self.destinations[id.index()] = Some(Destination { buffer, first_row });
            if let Some(constant) = resource.constants.first() {
                constants.push(Constant {
                    offset: first_row.saturating_mul(ROW_BYTES),
                    size: resource.count.saturating_mul(ROW_BYTES),
                    ..constant.clone()
                });
            }
        }
        constants.sort_by_key(|constant| constant.offset);
        program.resources.alloc(Resource {
            name: bank.buffer_name.into(),
            class: RegisterClass::ConstantBuffer,
            shape: Shape::Constants,
            size: rows.saturating_mul(ROW_BYTES),
            count: 1,
            register: Some(bank.buffer_register),
            constants,
            ..Resource::default()
        });
    }
}

impl Rewrite<'_> for Mover {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let Op::Uniform { resource, row } = inst.op else {
            return None;
        };
        let Destination { buffer, first_row } = self.destinations[resource.index()]?;
        let read = Op::Uniform {
            resource: buffer,
            row: first_row.wrapping_add(row),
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

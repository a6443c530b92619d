//! Temporary registers: values within a block, and the rows of a variable between blocks.

use hlslc_common::Name;
use hlslc_vsir::{Inst, Op, Type, Value, Variable, VariableId};

use super::Reader;

#[derive(Clone, Copy, Default)]
struct Lane {
    /// What the current block has written or read; absent if the variable must be asked.
    value: Value,
    is_dirty: bool,
}

/// Registers of four lanes each.
#[derive(Default)]
pub(super) struct Registers {
    /// Row `4 * n + c` holds component `c` of register `n`. Code with one block seldom needs it.
    variable: Option<VariableId>,
    lanes: Vec<Lane>,
    /// The lanes whose value is known.
    known: Vec<u32>,
    /// The number of `r` registers. Those after them hold a geometry shader's outputs.
    pub temps: u32,
}

impl Registers {
    /// Declares the `r` registers, and `more` after them. No code may have been read.
    pub fn declare(&mut self, temps: u32, more: u32) {
        self.temps = temps;
        self.lanes = vec![Lane::default(); 4 * (temps + more) as usize];
        self.known.reserve(self.lanes.len());
    }

    #[inline]
    pub fn set(&mut self, register: u32, component: usize, value: Value) {
        let row = 4 * register + component as u32;
        let lane = &mut self.lanes[row as usize];
        if lane.value.is_none() {
            self.known.push(row);
        }
        *lane = Lane {
            value,
            is_dirty: true,
        };
    }

    /// Drops what the block wrote, where nothing can read it.
    pub fn forget(&mut self) {
        for row in self.known.drain(..) {
            self.lanes[row as usize] = Lane::default();
        }
    }
}

impl Reader<'_> {
    /// A component of a register, as a number of the type `wanted` if there is one.
    #[inline(always)]
    pub(super) fn temporary(
        &mut self,
        register: u32,
        component: usize,
        wanted: Option<Type>,
    ) -> Value {
        let row = 4 * register + component as u32;
        let mut value = self.registers.lanes[row as usize].value;
        if value.is_none() {
            value = self.load(row, wanted.unwrap_or(Type::Int));
        } else if let Some(ty) = wanted {
            value = self.out.recast(value, ty);
        }
        // The next read most likely wants the same type.
        self.registers.lanes[row as usize].value = value;
        value
    }

    #[inline(never)]
    fn load(&mut self, row: u32, ty: Type) -> Value {
        self.registers.known.push(row);
        let variable = self.register_file();
        let load = Inst::new(Op::Load { variable, row }, ty, 1, self.out.span);
        self.out.place_exactly(load, &[Value::NONE]).lane(0)
    }

    /// Stores what the block wrote. Every change of control flow must follow a call of this.
    pub(super) fn flush(&mut self) {
        for position in 0..self.registers.known.len() {
            let row = self.registers.known[position];
            let Lane {
                mut value,
                is_dirty,
            } = std::mem::take(&mut self.registers.lanes[row as usize]);
            if is_dirty {
                if self.out.function.ty(value) == Type::Bool {
                    value = self.out.recast(value, Type::Int);
                }
                let variable = self.register_file();
                let store = Inst::new(Op::Store { variable, row }, Type::Int, 0, self.out.span);
                let args = [Value::NONE, value, Value::NONE, Value::NONE, Value::NONE];
                self.out.place_exactly(store, &args);
            }
        }
        self.registers.known.clear();
    }

    fn register_file(&mut self) -> VariableId {
        *self.registers.variable.get_or_insert_with(|| {
            let name = Name::new_static("r");
            let rows = self.registers.lanes.len() as u32;
            self.interface.program.variables.alloc(Variable {
                name,
                rows,
                lanes: 1,
                ..Variable::default()
            })
        })
    }
}

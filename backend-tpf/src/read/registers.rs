//! Temporary registers, as SSA values within a block and as the builder's slots between blocks.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, InstFlags, Op, Slot, Type, Value};

#[derive(Clone, Copy)]
struct Lane {
    slot: Slot,
    /// What the current block has written or read; absent if the slot must be asked.
    value: Value,
    is_dirty: bool,
}

/// Registers of four lanes each.
#[derive(Default)]
pub(super) struct Registers {
    lanes: Vec<Lane>,
    /// The lanes whose value is known.
    known: Vec<usize>,
    /// The number of `r` registers. Those after them hold a geometry shader's outputs.
    pub temps: u32,
}

impl Registers {
    /// Declares the `r` registers.
    pub fn declare(&mut self, builder: &mut Builder, temps: u32) {
        self.temps = temps;
        self.reserve(builder, temps);
    }

    /// Makes sure that there are `count` registers. No construct may be open.
    pub fn reserve(&mut self, builder: &mut Builder, count: u32) {
        let lanes = self.lanes.len().max(count as usize * 4);
        self.lanes.resize_with(lanes, || Lane {
            slot: builder.new_slot(Type::Int),
            value: Value::NONE,
            is_dirty: false,
        });
    }

    pub fn get(&mut self, builder: &mut Builder, register: u32, component: u8) -> Value {
        let index = register as usize * 4 + usize::from(component);
        let lane = &mut self.lanes[index];
        if lane.value.is_none() {
            lane.value = builder.get(lane.slot);
            self.known.push(index);
        }
        lane.value
    }

    pub fn set(&mut self, register: u32, component: u8, value: Value) {
        let index = register as usize * 4 + usize::from(component);
        let lane = &mut self.lanes[index];
        if lane.value.is_none() {
            self.known.push(index);
        }
        (lane.value, lane.is_dirty) = (value, true);
    }

    /// Moves what the block wrote into the slots. Every change of control flow must follow a call of this.
    pub fn flush(&mut self, builder: &mut Builder) {
        for index in self.known.drain(..) {
            let lane = &mut self.lanes[index];
            if lane.is_dirty {
                let bits = recast(builder, lane.value, Type::Int);
                builder.set(lane.slot, bits);
            }
            (lane.value, lane.is_dirty) = (Value::NONE, false);
        }
    }
}

/// The value that `value` is a recast of, or else `value`.
pub(super) fn original(builder: &Builder, value: Value) -> Value {
    let function = builder.function();
    let inst = &function[value.inst()];
    let is_recast = inst.op == Op::Alu(Alu::Mov) && !inst.flags.contains(InstFlags::PRECISE);
    if is_recast { function.args(value.inst())[0] } else { value }
}

/// The bits of `value` as a `ty`. Towards a boolean, any set bit is true.
pub(super) fn recast(builder: &mut Builder, value: Value, ty: Type) -> Value {
    if builder.function().ty(value) == ty {
        return value;
    }
    if builder.function().op(value) == Op::Undef {
        return builder.undef(ty);
    }
    let outer = (std::mem::take(&mut builder.flags), std::mem::take(&mut builder.precision));
    let value = builder.bitcast(original(builder, value), ty);
    (builder.flags, builder.precision) = outer;
    value
}

//! Variables, shared memory, and raw and structured buffers.
//!
//! Each lane of a variable is an array of its own, so all lanes of a row share one index. Shared
//! memory is one array for each resource.

use hlslc_common::arithmetic::{Alu, Width};
use hlslc_common::reflection::{RegisterClass, Resource, Shape};
use hlslc_vsir::{
    self as vsir, AtomicOp, Barrier, Function, InstId, Kind, Op, ResourceId, VariableId,
};
use smallvec::smallvec;

use super::{Arg, Emitter, Lanes, args};
use crate::llvm::{self, BinaryOp, ConstantKind, Global, Linkage, Operation, Type, TypeId, Value};
use crate::operations::Opcode;
use crate::operations::meaning::BARRIER_MODES;

/// The type of the numbers in shared memory: floats if the code moves nothing else.
fn shared_type(function: &Function, resource: ResourceId, width: Width) -> vsir::Type {
    let float = vsir::Type::new(Kind::Float, width);
    let moves_other = |id: InstId| {
        let args = function.args(id);
        let is_other = match function[id].op {
            Op::LoadBuffer { .. } => function[id].ty != float,
            Op::StoreBuffer => args[3..]
                .iter()
                .any(|&it| it.is_some() && function.ty(it) != float),
            op => matches!(op, Op::Atomic(_)),
        };
        is_other && function.op(args[0]) == Op::Resource(resource)
    };
    if function.placed().any(moves_other) {
        vsir::Type::new(Kind::Int, width)
    } else {
        float
    }
}

impl Emitter<'_, '_> {
    /// The address of an element of an array, unless a fixed index lies outside it. The validator
    /// refuses that, and in VSIR it reads zero and writes nothing.
    fn element_of(&mut self, array: Value, index: Value) -> Option<Value> {
        let Type::Array { length, .. } = self.b.module[self.b.pointee(array).0] else {
            return None;
        };
        let is_inside = self.b.module.number(index).is_none_or(|it| it < length);
        is_inside.then(|| self.b.element_pointer(array, &[index]))
    }

    fn load_element(&mut self, array: Value, index: Value, ty: TypeId) -> Value {
        let Some(pointer) = self.element_of(array, index) else {
            return self.b.number(ty, 0);
        };
        let value = self.b.load(pointer);
        self.b.reinterpret(value, ty)
    }

    fn store_element(&mut self, array: Value, index: Value, value: vsir::Value) {
        if let Some(pointer) = self.element_of(array, index) {
            let value = self.value_as(value, self.b.pointee(pointer).0);
            self.b.store(pointer, value);
        }
    }

    fn lane_array(&mut self, id: VariableId, lane: usize) -> Value {
        if let Some(&known) = self.variables.get(&(id, lane)) {
            return known;
        }
        let variable = &self.cx.program.variables[id];
        let element = match variable.ty {
            vsir::Type::Bool => self.b.types.i32,
            ty => self.b.types.of(ty),
        };
        let ty = self.b.module.array_type(element, variable.rows);
        let alignment = self.b.alignment(element);
        let array = if variable.initial.is_empty() {
            self.b.allocate(ty, alignment)
        } else {
            let rows = (0..variable.rows as usize)
                .map(|row| variable.initial.get(row).map_or(0, |it| it[lane]));
            let members = rows
                .map(|bits| self.b.number(element, bits.into()))
                .collect();
            let is_stored = |inst: InstId| matches!(self.function[inst].op, Op::Store { variable, .. } if variable == id);
            let global = Global {
                name: format!("{}.{}", variable.name, self.b.module.globals.len()).into(),
                ty,
                pointer: self.b.module.pointer_type(ty, 0),
                is_constant: !self.function.placed().any(is_stored),
                linkage: Linkage::Internal,
                initialiser: Some(self.b.module.constant(ty, ConstantKind::Aggregate(members))),
                alignment,
            };
            Value::Global(self.b.module.globals.alloc(global))
        };
        self.variables.insert((id, lane), array);
        array
    }

    pub(super) fn load_variable(&mut self, variable: VariableId, row: u32, id: InstId) -> Lanes {
        let inst = self.function[id];
        let index = self.indexed(row, self.function.args(id)[0]);
        // A lane that is not read must not leave a global behind, which the validator would refuse.
        let read_lanes = self.read_lanes[id.index()];
        let lanes = (0..inst.lanes()).map(|lane| {
            let ty = self.b.types.of(inst.ty);
            if read_lanes >> lane & 1 == 0 {
                return self.b.number(ty, 0);
            }
            let array = self.lane_array(variable, lane);
            self.load_element(array, index, ty)
        });
        lanes.collect()
    }

    pub(super) fn store_variable(
        &mut self,
        variable: VariableId,
        row: u32,
        args: &[vsir::Value],
    ) -> Lanes {
        let index = self.indexed(row, args[0]);
        for (lane, &value) in args[1..].iter().enumerate().filter(|(_, it)| it.is_some()) {
            if matches!(self.function.op(value), Op::Resource(_)) {
                return self.refuse("resources in an array of the shader's own");
            }
            let array = self.lane_array(variable, lane);
            self.store_element(array, index, value);
        }
        Lanes::new()
    }

    /// `bytes` divided by `unit`, where the division can be done on the constants in it.
    fn exact_quotient(&mut self, bytes: vsir::Value, unit: u32, depth: u32) -> Option<Value> {
        let function = self.function;
        let divided = |constant: u32| {
            constant
                .is_multiple_of(unit)
                .then_some((constant.cast_signed() / unit.cast_signed()).cast_unsigned())
        };
        if let Some(constant) = function.constant(bytes) {
            return Some(self.b.word(divided(constant)?));
        }
        let depth = depth.checked_sub(1)?;
        let mut product = |value, factor: u32| {
            let factor = divided(factor)?;
            let value = self.value(value);
            Some(self.b.scale(value, factor))
        };
        let [left, right] = match (function.op(bytes), function.args(bytes.inst())) {
            (Op::Alu(Alu::IMul), &[value, factor]) => {
                return product(value, function.constant(factor)?);
            }
            (Op::Alu(Alu::Shl), &[value, count]) => {
                return product(value, 1u32.wrapping_shl(function.constant(count)?));
            }
            (Op::Alu(Alu::IMad), &[value, factor, addend]) => [
                product(value, function.constant(factor)?)?,
                self.exact_quotient(addend, unit, depth)?,
            ],
            (Op::Alu(Alu::IAdd), &[left, right]) => [
                self.exact_quotient(left, unit, depth)?,
                self.exact_quotient(right, unit, depth)?,
            ],
            _ => return None,
        };
        Some(self.b.add(left, right))
    }

    /// An access to shared memory at an `element`, which may be absent, and a byte offset.
    fn shared(
        &mut self,
        id: InstId,
        resource: ResourceId,
        element: vsir::Value,
        offset: vsir::Value,
    ) -> Lanes {
        const DEEPEST_SUM: u32 = 4;
        let inst = self.function[id];
        let args = self.function.args(id);
        let description = &self.cx.program.resources[resource];
        let width = self.function.moved_width(id);
        let unit = width.bytes();
        if unit != description.scalar.bytes() {
            return self.refuse("shared memory that holds numbers of several widths");
        }
        let (function, types) = (self.function, self.b.types);
        let array = self
            .cx
            .resources
            .shared_array(self.b, resource, description, || {
                types.of(shared_type(function, resource, width))
            });
        let start = self.indexed(0, element);
        let start = self.b.scale(start, description.stride / unit);
        let offset = self
            .exact_quotient(offset, unit, DEEPEST_SUM)
            .unwrap_or_else(|| {
                let bytes = self.value(offset);
                self.b
                    .with_constant(BinaryOp::LShr, bytes, unit.ilog2().into())
            });
        let index_of = |this: &mut Self, lane: usize| match this.b.module.number(offset) {
            Some(fixed) => this
                .b
                .offset(start, (fixed as u32).wrapping_add(lane as u32)),
            None => {
                let first = this.b.add(start, offset);
                this.b.offset(first, lane as u32)
            }
        };
        let ty = self.b.types.of(inst.ty);
        match inst.op {
            Op::Atomic(op) => {
                let index = index_of(self, 0);
                let pointer = self.element_of(array, index);
                pointer
                    .map(|it| self.atomic_at(op, it, args[4], args[5], ty))
                    .unwrap_or_default()
            }
            Op::StoreBuffer => {
                for (lane, &value) in args[3..].iter().enumerate().filter(|(_, it)| it.is_some()) {
                    let index = index_of(self, lane);
                    self.store_element(array, index, value);
                }
                Lanes::new()
            }
            _ => {
                let lanes = (0..inst.lanes()).map(|lane| {
                    let index = index_of(self, lane);
                    self.load_element(array, index, ty)
                });
                lanes.collect()
            }
        }
    }

    /// An atomic on an integer in shared memory. Gives the old value as a `ty`, if that is as wide.
    pub(super) fn atomic_at(
        &mut self,
        op: AtomicOp,
        pointer: Value,
        value: vsir::Value,
        compare: vsir::Value,
        ty: TypeId,
    ) -> Lanes {
        let (integer, _) = self.b.pointee(pointer);
        let value = self.value_as(value, integer);
        let op = match op {
            AtomicOp::Add => Some(llvm::AtomicOp::Add),
            AtomicOp::And => Some(llvm::AtomicOp::And),
            AtomicOp::Or => Some(llvm::AtomicOp::Or),
            AtomicOp::Xor => Some(llvm::AtomicOp::Xor),
            AtomicOp::IMin => Some(llvm::AtomicOp::Min),
            AtomicOp::IMax => Some(llvm::AtomicOp::Max),
            AtomicOp::UMin => Some(llvm::AtomicOp::UMin),
            AtomicOp::UMax => Some(llvm::AtomicOp::UMax),
            AtomicOp::Exchange => Some(llvm::AtomicOp::Xchg),
            AtomicOp::CompareExchange => None,
        };
        let old = match op {
            Some(op) => self
                .b
                .emit(Operation::Atomic(op), integer, smallvec![pointer, value]),
            None => {
                let fields = vec![integer, self.b.types.i1];
                let pair = self.b.module.intern_type(Type::Struct {
                    name: None,
                    fields,
                    is_packed: false,
                });
                let operands = smallvec![pointer, self.value_as(compare, integer), value];
                let pair = self.b.emit(Operation::CompareExchange, pair, operands);
                self.b.extract(pair, 0)
            }
        };
        smallvec![self.b.reinterpret(old, ty)]
    }

    /// Any operation on a buffer, on shared memory, or an atomic on a texture.
    pub(super) fn buffer(&mut self, id: InstId) -> Lanes {
        let inst = self.function[id];
        let args = self.function.args(id);
        let Some((resource_id, resource)) = self.resource_of(args[0]) else {
            return Lanes::new();
        };
        let ty = self.b.types.of(inst.ty);
        if resource.class == RegisterClass::Shared {
            let is_offset_first =
                matches!(inst.op, Op::Atomic(_)) && resource.shape != Shape::Structured;
            let (element, offset) = if is_offset_first {
                (vsir::Value::NONE, args[1])
            } else {
                (args[1], args[2])
            };
            return self.shared(id, resource_id, element, offset);
        }
        let result = match inst.op {
            Op::IncrementCounter => {
                self.call_plain(Opcode::BufferUpdateCounter, &args![args[0], 1])
            }
            Op::DecrementCounter => {
                self.call_plain(Opcode::BufferUpdateCounter, &args![args[0], u32::MAX])
            }
            Op::BufferSize => {
                let sizes = self.call_plain(Opcode::GetDimensions, &args![args[0], Arg::UNDEF]);
                let size = self.b.extract(sizes, 0);
                self.count_as(size, ty)
            }
            Op::Atomic(op) => {
                let integer = self.integer_like(self.ty(args[4]));
                let address = &args[1..4];
                let old = match op {
                    AtomicOp::CompareExchange => self.call(
                        Opcode::AtomicCompareExchange,
                        integer,
                        &args![args[0], ..address, args[5], args[4]],
                    ),
                    // DXIL numbers the others as VSIR does.
                    _ => self.call(
                        Opcode::AtomicBinOp,
                        integer,
                        &args![args[0], op as u32, ..address, args[4]],
                    ),
                };
                self.b.reinterpret(old, ty)
            }
            _ => return self.transfer(id, resource),
        };
        smallvec![result]
    }

    /// A load from a raw or structured buffer, or a store.
    fn transfer(&mut self, id: InstId, resource: &Resource) -> Lanes {
        let inst = self.function[id];
        let args = self.function.args(id);
        let place = match resource.shape {
            Shape::Structured => [args[0], args[1], args[2]],
            _ => [args[0], args[2], vsir::Value::NONE],
        };
        let values = &args[3..];
        let (ty, count) = match inst.op {
            Op::StoreBuffer => (
                self.ty(values[0]),
                values.iter().take_while(|it| it.is_some()).count(),
            ),
            _ => (self.b.types.of(inst.ty), inst.lanes()),
        };
        let profile = self.cx.program.profile;
        if self.b.bits(ty) == u64::BITS && !profile.at_least(6, 3) {
            return self.refuse("an access of 64 bits to a buffer");
        }
        let mask = (1 << count) - 1;
        let alignment = self
            .b
            .alignment(ty)
            .min(if resource.shape == Shape::Structured {
                u32::MAX
            } else {
                4
            });
        let whole = match (inst.op, profile.at_least(6, 2)) {
            (Op::StoreBuffer, true) => {
                return smallvec![self.call(
                    Opcode::RawBufferStore,
                    ty,
                    &args![..place, ..values, mask, alignment]
                )];
            }
            (Op::StoreBuffer, false) => {
                return smallvec![self.call(
                    Opcode::BufferStore,
                    ty,
                    &args![..place, ..values, mask]
                )];
            }
            (_, true) => self.call(Opcode::RawBufferLoad, ty, &args![..place, mask, alignment]),
            (_, false) => self.call(Opcode::BufferLoad, ty, &args![..place]),
        };
        self.results.insert(id, whole);
        self.fields(whole, count)
    }

    pub(super) fn barrier(&mut self, barrier: Barrier) -> Lanes {
        let mut barrier = barrier;
        // The validator refuses both scopes at once, and a wait that orders no memory.
        if barrier.contains(Barrier::UAV_GLOBAL) {
            barrier.remove(Barrier::UAV_IN_GROUP);
        } else if barrier == Barrier::THREADS {
            barrier |= Barrier::SHARED_MEMORY;
        }
        let modes = BARRIER_MODES
            .iter()
            .filter(|(flag, _)| barrier.contains(*flag));
        let mode: u32 = modes.map(|(_, bit)| bit).sum();
        smallvec![self.call_plain(Opcode::Barrier, &args![mode])]
    }
}

//! Records: payloads, the attributes of hits, and the parameters of the functions of a library.
//!
//! A record is memory of its declared type. In a library that type is DXC's, so that the linker
//! matches the two compilers' functions. Other shaders may hold no vector and no array of arrays,
//! so there each field is one array of scalars or of structs.

use hlslc_common::data_type::{DataScalar, DataStep, DataType, FieldAccess};
use hlslc_common::reflection::TypeClass;
use hlslc_vsir::{self as vsir, InstId, Invocation, Op, Record, RecordId, RecordRole};
use smallvec::smallvec;

use super::{Emitter, Lanes, args};
use crate::llvm::{Global, Linkage, Operands, Operation, TypeId, Value};
use crate::operations::Opcode;
use crate::write::builder::Sign;
use crate::write::record_types::{Form, Passing, Prototype, memory_type};
use crate::write::resources::shared_global;

/// Where a record is.
#[derive(Clone)]
pub(in crate::write) enum RecordMemory {
    /// The address of the whole.
    Whole(Value),
    /// The parameters of a function, each on its own.
    Fields(Vec<FieldMemory>),
}

#[derive(Clone)]
pub(in crate::write) enum FieldMemory {
    Address(Value),
    /// The components of a scalar or a vector that is passed by value. Lowering writes them just
    /// before the call or the return, and reads them just after the call or the entry.
    Values(Lanes),
}

fn sign_of(scalar: DataScalar) -> Sign {
    if scalar.is_signed() {
        Sign::Signed
    } else {
        Sign::Unsigned
    }
}

impl<'c> Emitter<'_, 'c> {
    fn form(&self) -> Form {
        if self.cx.resources.are_symbols {
            Form::Declared
        } else {
            Form::Flat
        }
    }

    fn allocate(&mut self, ty: &DataType) -> Value {
        let llvm_type = memory_type(self.b, ty, self.form());
        self.b.allocate(llvm_type, ty.packed_alignment())
    }

    /// The components of a scalar or a vector.
    fn scattered(&mut self, whole: Value, ty: &DataType) -> Lanes {
        let Some(scalar) = self.b.module[self.b.type_of(whole)].member(0) else {
            return smallvec![whole];
        };
        let lanes = (0..ty.columns).map(|lane| {
            let operands = smallvec![whole, self.b.word(lane.into())];
            self.b.emit(Operation::ExtractElement, scalar, operands)
        });
        lanes.collect()
    }

    /// A field as the value of type `ty` that is passed.
    fn gathered(&mut self, field: &FieldMemory, ty: TypeId) -> Value {
        match field {
            &FieldMemory::Address(pointer) if self.b.type_of(pointer) == ty => pointer,
            &FieldMemory::Address(pointer) => self.b.load(pointer),
            FieldMemory::Values(lanes) if self.b.module[ty].member(0).is_none() => lanes[0],
            FieldMemory::Values(lanes) => {
                (0..)
                    .zip(lanes)
                    .fold(self.b.undef(ty), |vector, (lane, &value)| {
                        let operands = smallvec![vector, value, self.b.word(lane)];
                        self.b.emit(Operation::InsertElement, ty, operands)
                    })
            }
        }
    }

    /// The fields of a record of parameters or arguments.
    fn function_fields(&mut self, record: &Record) -> Vec<FieldMemory> {
        let prototype = Prototype::new(self.b, &record.ty);
        let fields = record.ty.fields.iter().enumerate().map(|(index, field)| {
            let position = prototype
                .parameters
                .iter()
                .position(|&(own, _)| own == index);
            let incoming = position
                .filter(|_| record.role == RecordRole::Parameters)
                .map(|it| Value::Argument(it as u32));
            match (Passing::of(field), incoming) {
                (Passing::Address, Some(pointer)) => FieldMemory::Address(pointer),
                (Passing::Components, Some(value)) => {
                    FieldMemory::Values(self.scattered(value, &field.ty))
                }
                (Passing::Components, None) => {
                    let ty = crate::write::record_types::value_scalar(self.b, field.ty.scalar);
                    FieldMemory::Values(smallvec![self.b.number(ty, 0); field.ty.columns.into()])
                }
                (_, value) => {
                    let pointer = self.allocate(&field.ty);
                    value
                        .into_iter()
                        .for_each(|value| self.b.store(pointer, value));
                    FieldMemory::Address(pointer)
                }
            }
        });
        fields.collect()
    }

    /// The global of a static variable, which the first unit that uses it declares.
    fn static_global(&mut self, record: &Record) -> Value {
        let mut globals = self.b.module.globals.iter();
        if let Some((known, _)) = globals.find(|(_, it)| it.name == record.name) {
            return Value::Global(known);
        }
        let ty = memory_type(self.b, &record.ty, self.form());
        let global = Global {
            name: record.name.clone(),
            ty,
            pointer: self.b.module.pointer_type(ty, 0),
            is_constant: false,
            linkage: Linkage::Internal,
            initialiser: Some(self.b.module.zero(ty)),
            alignment: record.ty.packed_alignment(),
        };
        Value::Global(self.b.module.globals.alloc(global))
    }

    fn record_memory(&mut self, id: RecordId) -> RecordMemory {
        if let Some(known) = self.cx.records.get(&id) {
            return known.clone();
        }
        let record = &self.cx.program.records[id];
        let memory = self.in_node(crate::write::graph::Graph::ENTRY, |this| {
            match record.role {
                RecordRole::Parameters | RecordRole::Arguments => {
                    RecordMemory::Fields(this.function_fields(record))
                }
                RecordRole::IncomingRayPayload | RecordRole::IncomingCallableData => {
                    RecordMemory::Whole(Value::Argument(0))
                }
                RecordRole::IncomingHitAttributes => RecordMemory::Whole(Value::Argument(1)),
                RecordRole::IncomingMeshPayload => {
                    let ty = memory_type(this.b, &record.ty, this.form());
                    let pointer = this.b.module.pointer_type(ty, 0);
                    RecordMemory::Whole(this.call(Opcode::GetMeshPayload, pointer, &[]))
                }
                RecordRole::SharedMeshPayload => {
                    let ty = memory_type(this.b, &record.ty, this.form());
                    RecordMemory::Whole(shared_global(
                        this.b,
                        &record.name,
                        ty,
                        record.ty.packed_alignment(),
                    ))
                }
                RecordRole::Static => RecordMemory::Whole(this.static_global(record)),
                _ => RecordMemory::Whole(this.allocate(&record.ty)),
            }
        });
        self.cx.records.insert(id, memory.clone());
        memory
    }

    /// The address of a component of the value of type `ty` at `base`. `indices` are those of the
    /// instruction, one for each array on the way.
    fn component_address(
        &mut self,
        base: Value,
        ty: &DataType,
        component: u32,
        indices: &[vsir::Value],
        passing: Passing,
    ) -> Option<Value> {
        let path = ty.locate(component)?;
        let is_flat = self.form() == Form::Flat;
        let mut indices = indices.iter();
        let mut steps: Vec<Value> = Vec::new();
        let mut is_in_array = false;
        // In the flat form, all the indices between two fields make one.
        let mut enter = |this: &mut Self, steps: &mut Vec<Value>, index: Value, length: u32| {
            let index = match steps.pop_if(|_| is_flat && is_in_array && length != 0) {
                Some(outer) => {
                    let start = this.b.scale(outer, length);
                    this.b.add(start, index)
                }
                None => index,
            };
            is_in_array = length != 0;
            steps.push(index);
        };
        for step in &path.steps {
            let (index, length) = match *step {
                DataStep::Field(field) => (self.b.word(field), 0),
                DataStep::Element { index, length } => match indices.next() {
                    Some(&computed) if computed.is_some() => (self.value(computed), length),
                    _ => (self.b.word(index), length),
                },
            };
            enter(self, &mut steps, index, length);
        }
        let leaf = path.leaf;
        let [rows, columns, row, column] =
            [leaf.rows, leaf.columns, path.row, path.column].map(u32::from);
        // A matrix has the type of its rows whatever its majority, and is filled in memory's order.
        // One that is passed by value is in no memory, and goes row by row.
        let position = if leaf.class == TypeClass::ColumnMajor && passing != Passing::Whole {
            column * rows + row
        } else {
            row * columns + column
        };
        if leaf.is_matrix() && !is_flat {
            steps.extend([0, position / columns, position % columns].map(|it| self.b.word(it)));
        } else if leaf.class != TypeClass::Scalar {
            let position = self.b.word(position);
            enter(self, &mut steps, position, rows * columns);
        }
        Some(self.b.element_pointer(base, &steps))
    }

    pub(super) fn access_record(&mut self, id: InstId) -> Lanes {
        let inst = self.function[id];
        let (Op::LoadRecord {
            record,
            mut component,
        }
        | Op::StoreRecord {
            record,
            mut component,
        }
        | Op::AtomicRecord {
            record,
            mut component,
            ..
        }) = inst.op
        else {
            return Lanes::new();
        };
        let (indices, data) = self.function.args(id).split_at(Record::MOST_INDICES);
        let result_type = self.b.types.of(inst.ty);
        let mut ty = &self.cx.program.records[record].ty;
        let Some(path) = ty.locate(component) else {
            return Lanes::new();
        };
        let sign = sign_of(path.leaf.scalar);
        let mut passing = Passing::Address;
        let base = match (self.record_memory(record), path.steps.first()) {
            (RecordMemory::Whole(base), _) => base,
            (RecordMemory::Fields(mut fields), Some(&DataStep::Field(field))) => {
                let field = field as usize;
                component -= ty.fields[..field]
                    .iter()
                    .map(|it| it.ty.components())
                    .sum::<u32>();
                passing = Passing::of(&ty.fields[field]);
                ty = &ty.fields[field].ty;
                match (&mut fields[field], data.first()) {
                    (FieldMemory::Address(base), _) => *base,
                    (FieldMemory::Values(lanes), None) => {
                        return smallvec![self.b.resize(
                            lanes[component as usize],
                            result_type,
                            sign
                        )];
                    }
                    (FieldMemory::Values(lanes), Some(&value)) => {
                        let value = self.value(value);
                        let lane = &mut lanes[component as usize];
                        *lane = self.b.resize(value, self.b.type_of(*lane), sign);
                        self.cx.records.insert(record, RecordMemory::Fields(fields));
                        return Lanes::new();
                    }
                }
            }
            _ => return Lanes::new(),
        };
        let Some(pointer) = self.component_address(base, ty, component, indices, passing) else {
            return Lanes::new();
        };
        match inst.op {
            Op::AtomicRecord { op, .. } => {
                self.atomic_at(op, pointer, data[0], data[1], result_type)
            }
            Op::StoreRecord { .. } => {
                let value = self.value(data[0]);
                let value = self.b.resize(value, self.b.pointee(pointer).0, sign);
                self.b.store(pointer, value);
                Lanes::new()
            }
            _ => {
                let value = self.b.load(pointer);
                smallvec![self.b.resize(value, result_type, sign)]
            }
        }
    }

    pub(super) fn invoke(
        &mut self,
        invocation: Invocation,
        record: RecordId,
        args: &[vsir::Value],
    ) -> Lanes {
        let opcode = match invocation {
            Invocation::TraceRay if self.resource_of(args[0]).is_none() => return Lanes::new(),
            Invocation::TraceRay => Opcode::TraceRay,
            Invocation::CallShader => Opcode::CallShader,
            Invocation::ReportHit => Opcode::ReportHit,
            Invocation::DispatchMesh => Opcode::DispatchMesh,
            Invocation::Function => return self.call_import(record),
        };
        let RecordMemory::Whole(pointer) = self.record_memory(record) else {
            return Lanes::new();
        };
        smallvec![self.call(opcode, self.b.type_of(pointer), &args![..args, pointer])]
    }

    fn call_import(&mut self, id: RecordId) -> Lanes {
        let record = &self.cx.program.records[id];
        let RecordMemory::Fields(mut fields) = self.record_memory(id) else {
            return Lanes::new();
        };
        let prototype = Prototype::new(self.b, &record.ty);
        let mut operands: Operands =
            smallvec![Value::Function(self.b.import(&record.ty.name, &prototype))];
        for &(field, ty) in &prototype.parameters {
            operands.push(self.gathered(&fields[field], ty));
        }
        let result = self
            .b
            .emit(Operation::Call(None), prototype.result_type, operands);
        if let Some(field) = prototype.result {
            match fields[field] {
                FieldMemory::Address(pointer) => self.b.store(pointer, result),
                FieldMemory::Values(_) => {
                    fields[field] =
                        FieldMemory::Values(self.scattered(result, &record.ty.fields[field].ty))
                }
            }
        }
        self.cx.records.insert(id, RecordMemory::Fields(fields));
        Lanes::new()
    }

    /// The operand of `ret`, if the function is an exported one that gives a value.
    pub(super) fn returned_value(&mut self) -> Option<Value> {
        let mut records = self.cx.program.records.iter();
        let (id, record) = records.find(|(_, it)| it.role == RecordRole::Parameters)?;
        let prototype = Prototype::new(self.b, &record.ty);
        let field = prototype.result?;
        debug_assert!(record.ty.fields[field].access.contains(FieldAccess::RESULT));
        match self.record_memory(id) {
            RecordMemory::Fields(fields) => {
                Some(self.gathered(&fields[field], prototype.result_type))
            }
            RecordMemory::Whole(_) => None,
        }
    }
}

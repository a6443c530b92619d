//! The functions that a library exports, and its calls of those that it imports.
//!
//! VSIR passes values between libraries in a record, with a field for each parameter and one for the
//! result. A parameter that is an address has what it points to as its field.

use hlslc_common::data_type::{DataField, DataType, FieldAccess};
use hlslc_common::reflection::TypeClass;
use hlslc_vsir::{Invocation, Op, Record, RecordId, RecordRole};

use super::memory::Access;
use super::pointers::{Pointer, components};
use super::{Lanes, Reader, WRONG_TYPE};
use crate::interface::unmangled;
use crate::llvm::{FunctionId, Type, TypeId, Value};
use crate::read::Result;

/// The record of one function.
#[derive(Clone)]
pub(super) struct Prototype {
    pub record: RecordId,
    /// The first component of each parameter, and then that of the result.
    pub starts: Vec<u32>,
}

impl Prototype {
    fn result(&self) -> u32 {
        self.starts[self.starts.len() - 1]
    }
}

impl Reader<'_, '_> {
    fn prototype(&mut self, id: FunctionId, role: RecordRole) -> Result<Prototype> {
        if let Some(known) = self.unit.prototypes.get(&(id, role)) {
            return Ok(known.clone());
        }
        let module = self.module;
        let function = &module.functions[id];
        let Type::Function { result, parameters } = &module[function.ty] else {
            return Err(WRONG_TYPE);
        };
        let mut passed: Vec<_> = (0..)
            .zip(parameters)
            .map(|(position, &ty)| {
                let name = format!("parameter{position}");
                match module[ty] {
                    Type::Pointer { to, .. } => (name, to, FieldAccess::IN | FieldAccess::OUT),
                    _ => (name, ty, FieldAccess::IN),
                }
            })
            .collect();
        if module[*result] != Type::Void {
            let access = FieldAccess::OUT | FieldAccess::RESULT;
            passed.push(("result".into(), *result, access));
        }

        let mut starts = vec![0];
        let mut fields = Vec::new();
        for (name, ty, access) in passed {
            let count = components(module, ty, None)?;
            self.spend(count)?;
            starts.push(starts[fields.len()] + count);
            fields.push(DataField {
                name: name.into(),
                ty: self.data_type(ty)?,
                access,
            });
        }
        starts.truncate(parameters.len() + 1);
        let record = self.unit.program.records.alloc(Record {
            name: unmangled(&function.name).into(),
            role,
            ty: DataType {
                name: function.name.clone(),
                class: TypeClass::Struct,
                fields,
                ..DataType::default()
            },
            ..Record::default()
        });
        let prototype = Prototype { record, starts };
        self.unit.prototypes.insert((id, role), prototype.clone());
        Ok(prototype)
    }

    /// The value of type `ty` that starts at `first` in a record.
    fn load_field(&mut self, record: RecordId, first: u32, ty: TypeId) -> Result<Lanes> {
        let mut lanes = Lanes::new();
        for (component, ty) in (first..).zip(self.lane_types(ty)?) {
            let stored = self.component_type(record, component)?;
            let value = self.emit(Op::LoadRecord { record, component }, stored, 1, &[])[0];
            lanes.push(self.resize(value, ty, super::Sign::Unsigned)?);
        }
        Ok(lanes)
    }

    fn store_field(&mut self, record: RecordId, first: u32, value: Value) -> Result {
        for (component, lane) in (first..).zip(self.lanes(value)?) {
            let stored = self.component_type(record, component)?;
            let lane = self.resize(lane, stored, super::Sign::Unsigned)?;
            self.store_component(record, component, lane);
        }
        Ok(())
    }

    fn store_component(&mut self, record: RecordId, component: u32, value: hlslc_vsir::Value) {
        let mut args = [hlslc_vsir::Value::NONE; Record::MOST_INDICES + 1];
        args[Record::MOST_INDICES] = value;
        self.effect(Op::StoreRecord { record, component }, &args);
    }

    /// Copies the `count` components at `pointer` into a record, from its component `first` on.
    pub(super) fn copy_in(
        &mut self,
        pointer: &Pointer,
        count: u32,
        record: RecordId,
        first: u32,
    ) -> Result {
        for (lane, component) in (0..count).zip(first..) {
            let ty = self.component_type(record, component)?;
            let value = self.access(pointer, lane, Access::Load(ty))?[0];
            self.store_component(record, component, value);
            self.check_budget()?;
        }
        Ok(())
    }

    /// The reverse of [`Self::copy_in`].
    pub(super) fn copy_out(
        &mut self,
        pointer: &Pointer,
        count: u32,
        record: RecordId,
        first: u32,
    ) -> Result {
        for (lane, component) in (0..count).zip(first..) {
            let ty = self.component_type(record, component)?;
            let value = self.emit(Op::LoadRecord { record, component }, ty, 1, &[])[0];
            self.access(pointer, lane, Access::Store(value))?;
            self.check_budget()?;
        }
        Ok(())
    }

    /// Starts an exported function: reads the parameters that come by value.
    pub(super) fn receive_parameters(&mut self, id: FunctionId) -> Result {
        let own = self.prototype(id, RecordRole::Parameters)?;
        for (&ty, &first) in self.body.parameters.iter().zip(&own.starts) {
            let lanes = match self.module[ty] {
                Type::Pointer { .. } => Lanes::new(),
                _ => self.load_field(own.record, first, ty)?,
            };
            self.arguments.push(lanes);
        }
        self.exported = Some(own);
        Ok(())
    }

    pub(super) fn give_result(&mut self, value: Value) -> Result {
        let own = self.exported.as_ref().ok_or(WRONG_TYPE)?;
        self.store_field(own.record, own.result(), value)
    }

    /// Calls a function that another library defines. It gives a value of type `result`.
    pub(super) fn call_import(
        &mut self,
        id: FunctionId,
        args: &[Value],
        result: TypeId,
    ) -> Result<Lanes> {
        let prototype = self.prototype(id, RecordRole::Arguments)?;
        let record = prototype.record;
        let mut addresses = Vec::new();
        for (&arg, &first) in args.iter().zip(&prototype.starts) {
            if let Ok(ty) = self.pointee(arg) {
                let pointer = self.pointer(arg)?;
                let count = components(self.module, ty, None)?;
                self.copy_in(&pointer, count, record, first)?;
                addresses.push((pointer, count, first));
            } else {
                self.store_field(record, first, arg)?;
            }
        }
        self.effect(Op::Invoke(Invocation::Function, record), &[]);
        for (pointer, count, first) in addresses {
            self.copy_out(&pointer, count, record, first)?;
        }
        self.load_field(record, prototype.result(), result)
    }
}

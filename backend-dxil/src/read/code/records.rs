//! Memory that other shaders or functions see too: payloads, parameters and static variables.

use hlslc_common::data_type::{DataField, DataScalar, DataType};
use hlslc_common::reflection::TypeClass;
use hlslc_vsir::{self as vsir, Kind, Op, Record, RecordId, RecordRole, Type};

use super::memory::Access;
use super::pointers::{Pointer, Root, components};
use super::{Lanes, Reader, WRONG_TYPE};
use crate::interface::Stage;
use crate::llvm::{self, ConstantKind, GlobalId, TypeId, Value};
use crate::read::{Fault, Result};

const NONE: vsir::Value = vsir::Value::NONE;

impl Reader<'_, '_> {
    /// If `pointer` leads into a record: that, and the component at which its root starts.
    pub(super) fn record_at(&mut self, pointer: &Pointer) -> Result<Option<(RecordId, u32)>> {
        let record = match (pointer.root, &self.exported) {
            (Root::Parameter(position), Some(own)) => {
                let first = own.starts.get(position as usize).ok_or(WRONG_TYPE)?;
                return Ok(Some((own.record, *first)));
            }
            (Root::Global(id), Some(_))
                if !self.module.globals[id].is_constant && !self.module.is_shared(id) =>
            {
                self.static_record(id)?
            }
            (root, _) => match self.role_of(root)? {
                Some(role) => self.record(role, pointer.root_type)?,
                None => return Ok(None),
            },
        };
        Ok(Some((record, 0)))
    }

    /// A global that keeps its value from one call of an exported function to the next.
    fn static_record(&mut self, id: GlobalId) -> Result<RecordId> {
        if let Some(&known) = self.unit.statics.get(&id) {
            return Ok(known);
        }
        let global = &self.module.globals[id];
        let is_zero = |value| match value {
            Value::Constant(id) => matches!(
                self.module[id].kind,
                ConstantKind::Null | ConstantKind::Undef | ConstantKind::Number(0)
            ),
            _ => false,
        };
        if !global.initialiser.is_none_or(is_zero) {
            return Err(Fault::unsupported(
                "an exported function whose static variable does not start as zero",
            ));
        }
        self.spend(components(self.module, global.ty, None)?)?;
        let field = DataField {
            name: "value".into(),
            ty: self.data_type(global.ty)?,
            ..DataField::default()
        };
        let record = self.unit.program.records.alloc(Record {
            name: global.name.clone(),
            role: RecordRole::Static,
            ty: DataType {
                name: global.name.clone(),
                class: TypeClass::Struct,
                fields: vec![field],
                ..DataType::default()
            },
            ..Record::default()
        });
        self.unit.statics.insert(id, record);
        Ok(record)
    }

    /// What a root is to other shaders, if it is a record.
    fn role_of(&self, root: Root) -> Result<Option<RecordRole>> {
        Ok(Some(match (root, self.unit.entry.stage) {
            (Root::Global(id), _) if Some(id) == self.shared_payload => {
                RecordRole::SharedMeshPayload
            }
            (Root::Global(_) | Root::Allocation(_), _) => return Ok(None),
            (Root::MeshPayload, _) => RecordRole::IncomingMeshPayload,
            (Root::Parameter(0), Stage::AnyHit | Stage::ClosestHit | Stage::Miss) => {
                RecordRole::IncomingRayPayload
            }
            (Root::Parameter(1), Stage::AnyHit | Stage::ClosestHit) => {
                RecordRole::IncomingHitAttributes
            }
            (Root::Parameter(0), Stage::Callable) => RecordRole::IncomingCallableData,
            (Root::Parameter(_), _) => {
                return Err(Fault::Invalid("the entry point has a parameter too many"));
            }
        }))
    }

    pub(super) fn record(&mut self, role: RecordRole, ty: TypeId) -> Result<RecordId> {
        if let Some(&known) = self.unit.records.get(&(role, ty)) {
            return Ok(known);
        }
        // This bounds the type's size, and so the work below.
        components(self.module, ty, None)?;
        let data = self.data_type(ty)?;
        let id = self.unit.program.records.alloc(Record {
            name: data.name.clone(),
            role,
            ty: data,
            ..Record::default()
        });
        self.unit.records.insert((role, ty), id);
        Ok(id)
    }

    pub(super) fn data_type(&self, ty: TypeId) -> Result<DataType> {
        match &self.module[ty] {
            &llvm::Type::Array { length, element } => {
                let mut data = self.data_type(element)?;
                data.dimensions.insert(0, length as u32);
                Ok(data)
            }
            &llvm::Type::Vector {
                length: length @ 1..=4,
                element,
            } => Ok(DataType {
                class: TypeClass::Vector,
                columns: length as u8,
                ..self.data_type(element)?
            }),
            llvm::Type::Struct { name, fields, .. } => {
                let field = |(position, &ty): (usize, &TypeId)| {
                    Ok(DataField {
                        name: format!("field{position}").into(),
                        ty: self.data_type(ty)?,
                        ..DataField::default()
                    })
                };
                Ok(DataType {
                    name: source_name(name.as_deref().unwrap_or_default()).into(),
                    class: TypeClass::Struct,
                    fields: fields
                        .iter()
                        .enumerate()
                        .map(field)
                        .collect::<Result<_>>()?,
                    ..DataType::default()
                })
            }
            _ => Ok(DataType {
                scalar: match self.scalar_type(ty)? {
                    Type::Half => DataScalar::Float16,
                    Type::Float => DataScalar::Float,
                    Type::Double => DataScalar::Double,
                    Type::Int16 => DataScalar::Uint16,
                    Type::Int64 => DataScalar::Uint64,
                    _ => DataScalar::Uint,
                },
                rows: 1,
                columns: 1,
                ..DataType::default()
            }),
        }
    }

    /// The type of a record's component, which a cast of its address may hide.
    pub(super) fn component_type(&self, record: RecordId, component: u32) -> Result<Type> {
        let path = self.unit.program.records[record].ty.locate(component);
        Ok(path
            .ok_or(Fault::Invalid("an address is outside its record"))?
            .leaf
            .scalar
            .into())
    }

    pub(super) fn access_record(
        &mut self,
        record: RecordId,
        pointer: &Pointer,
        access: Access,
    ) -> Result<Lanes> {
        let steps = pointer.steps.iter().filter(|step| !step.is_in_vector);
        let mut args: Lanes = steps.map(|step| step.index).collect();
        let computed = |args: &[vsir::Value]| args.iter().filter(|it| it.is_some()).count();
        args.resize(Record::MOST_INDICES, NONE);
        if computed(&args)
            != pointer
                .steps
                .iter()
                .filter(|step| step.index.is_some())
                .count()
        {
            return Err(Fault::unsupported(
                "a computed index into a vector of a payload",
            ));
        }
        let component = pointer.component;
        let ty = self.component_type(record, component)?;
        let (op, wanted, data) = match access {
            Access::Load(wanted) => (
                Op::LoadRecord { record, component },
                Some(wanted),
                [NONE; 2],
            ),
            Access::Store(value) => (Op::StoreRecord { record, component }, None, [value, NONE]),
            Access::Atomic(op, data) => (
                Op::AtomicRecord {
                    op,
                    record,
                    component,
                },
                Some(Type::new(Kind::Int, ty.width())),
                data,
            ),
        };
        for value in data.into_iter().filter(|it| it.is_some()) {
            args.push(self.reinterpret(value, ty)?);
        }
        let old = self.emit(op, ty, wanted.iter().len(), &args);
        old.into_iter()
            .zip(wanted)
            .map(|(value, ty)| self.reinterpret(value, ty))
            .collect()
    }
}

/// The name of a struct without what compilers add: `Payload` of `hostlayout.struct.Payload.0`.
fn source_name(name: &str) -> &str {
    let is_added = |part: &str| {
        ["hostlayout", "struct", "class"].contains(&part) || part.starts_with(char::is_numeric)
    };
    name.split('.').find(|it| !is_added(it)).unwrap_or(name)
}

//! The program's records: payloads, attributes, and the parameters of functions between libraries.

use hlslc_common::data_type::{DataField, DataType, FieldAccess};
use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::TypeClass;
use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{Function, Modifiers, Type, TypeId, Variable, VariableId};
use hlslc_vsir::{Record, RecordId, RecordRole};

use crate::Result;
use crate::context::Context;
use crate::data_type::data_type;
use crate::layout::{self, Packing};
use crate::place::{Place, RecordPart, Root};

/// The bytes that an amplification shader may give to its mesh shaders.
const LARGEST_MESH_PAYLOAD: u32 = 16384;

/// Where the parameters and the result of a function are in its record.
pub(crate) struct Passed {
    pub record: RecordId,
    pub parameters: Vec<Place>,
    pub result: Option<Place>,
}

/// Where a static variable that outlives a call is, and the word that says it has been initialised.
pub(crate) struct SharedStatic {
    pub value: Root,
    pub is_set: Root,
}

pub(crate) struct Records<'a> {
    cx: &'a Context<'a>,
    records: Arena<Record, RecordId>,
}

impl<'a> Records<'a> {
    pub fn new(cx: &'a Context<'a>) -> Self {
        let records = Arena::new();
        Self { cx, records }
    }

    pub fn into_arena(self) -> Arena<Record, RecordId> {
        self.records
    }

    /// Adds `record`, unless there is one like it.
    fn intern(&mut self, record: Record) -> RecordId {
        let is_like =
            |it: &Record| (it.role, &it.name, &it.ty) == (record.role, &record.name, &record.ty);
        let known = self
            .records
            .iter()
            .find(|(_, it)| is_like(it))
            .map(|(id, _)| id);
        known.unwrap_or_else(|| self.records.alloc(record))
    }

    fn type_of(&self, ty: TypeId, name: &str, span: Span) -> Result<DataType> {
        self.cx.spend_on(ty, span)?;
        data_type(self.cx.module, ty).map_or_else(
            || {
                let message = format!(
                    "'{name}' holds an object, which cannot pass between shaders or libraries"
                );
                self.cx.fail(span, Diag::NonNumericType, message)
            },
            Ok,
        )
    }

    /// The record for a struct of type `ty`. All values that share the three arguments share it.
    pub fn of_type(
        &mut self,
        name: Name,
        ty: TypeId,
        role: RecordRole,
        span: Span,
    ) -> Result<RecordPart> {
        use RecordRole::{IncomingMeshPayload, MeshPayload, SharedMeshPayload};
        let cx = self.cx;
        if !matches!(cx.module.ty(ty), Type::Struct(_)) {
            let message = format!("'{name}' has to be a struct");
            return cx.fail(span, Diag::InvalidTypeForUse, message);
        }
        let is_of_mesh = matches!(role, MeshPayload | SharedMeshPayload | IncomingMeshPayload);
        if is_of_mesh && layout::size(cx.module, ty, Packing::Tight) > LARGEST_MESH_PAYLOAD {
            let message = format!("the payload of a mesh has at most {LARGEST_MESH_PAYLOAD} bytes");
            return cx.fail(span, Diag::LimitExceeded, message);
        }
        let ty = self.type_of(ty, &name, span)?;
        Ok(RecordPart {
            record: self.intern(Record {
                name,
                role,
                ty,
                span,
            }),
            first_component: 0,
            is_writable: role.is_writable(),
        })
    }

    pub fn of_variable(&mut self, variable: &Variable, role: RecordRole) -> Result<Root> {
        let part = self.of_type(variable.name.clone(), variable.ty, role, variable.span)?;
        Ok(Root::Record(part))
    }

    pub fn of_static(&mut self, id: VariableId) -> Result<SharedStatic> {
        let Variable { name, ty, span, .. } = &self.cx.module[id];
        let mut fields = Vec::new();
        for (name, ty) in [("is_set".into(), TypeId::UINT), (name.clone(), *ty)] {
            let ty = self.type_of(ty, &name, *span)?;
            fields.push(DataField {
                name,
                ty,
                access: FieldAccess::empty(),
            });
        }
        // Functions and namespaces may have statics of one name.
        let name: Name = format!("static.{name}.{}", id.index()).into();
        let record = self.intern(Record {
            name: name.clone(),
            role: RecordRole::Static,
            ty: DataType {
                name,
                class: TypeClass::Struct,
                fields,
                ..DataType::default()
            },
            span: *span,
        });
        let [is_set, value] = [0, 1].map(|first_component| {
            Root::Record(RecordPart {
                record,
                first_component,
                is_writable: true,
            })
        });
        Ok(SharedStatic { value, is_set })
    }

    /// The record for calls of `function` between libraries, as its `role` sees them.
    pub fn of_function(&mut self, function: &Function, role: RecordRole) -> Result<Passed> {
        let module = self.cx.module;
        let mut values = Vec::new();
        for &id in &function.parameters {
            let parameter = &module[id];
            let mut access = FieldAccess::empty();
            access.set(FieldAccess::IN, parameter.modifiers.contains(Modifiers::IN));
            access.set(
                FieldAccess::OUT,
                parameter.modifiers.contains(Modifiers::OUT),
            );
            values.push((parameter.name.clone(), parameter.ty, access, parameter.span));
        }
        if function.result != TypeId::VOID {
            values.push((
                Name::default(),
                function.result,
                FieldAccess::RESULT,
                function.span,
            ));
        }
        let mut fields = Vec::new();
        for (name, ty, access, span) in values.iter().cloned() {
            let shown = if name.is_empty() {
                &function.name
            } else {
                &name
            };
            let ty = self.type_of(ty, shown, span)?;
            fields.push(DataField { name, ty, access });
        }
        let record = self.intern(Record {
            name: function.name.clone(),
            role,
            ty: DataType {
                name: crate::mangle::symbol(module, function, &function.name),
                class: TypeClass::Struct,
                fields,
                ..DataType::default()
            },
            span: function.span,
        });

        let mut first_component = 0;
        let mut parameters = Vec::new();
        for (_, ty, access, _) in values {
            let part = RecordPart {
                record,
                first_component,
                is_writable: role == RecordRole::Arguments || access != FieldAccess::IN,
            };
            parameters.push(Place::new(Root::Record(part), ty));
            first_component += module.components(ty);
        }
        let result = (function.result != TypeId::VOID)
            .then(|| parameters.pop())
            .flatten();
        Ok(Passed {
            record,
            parameters,
            result,
        })
    }
}

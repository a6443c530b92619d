//! Records: the variables of payloads and attributes, and the parameters of exported functions.

use hlslc_common::data_type::{DataScalar, DataStep, DataType};
use hlslc_vsir::{AtomicOp, InstId, Record, RecordId, RecordRole, Value};
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use spirv::{Decoration, Op, Scope, StorageClass};

use super::Vendor;
use crate::data::{self, Vectors};
use crate::encoder::{Id, Path, Scalar};
use crate::writer::Writer;

/// How a record holds a `bool`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Booleans {
    Plain,
    /// As inputs and outputs must.
    AsWords,
}

impl Booleans {
    fn scalar(self, scalar: DataScalar) -> Scalar {
        match (self, scalar) {
            (Self::AsWords, DataScalar::Bool) => Scalar::Uint,
            _ => data::scalar_of(scalar),
        }
    }
}

/// The variables that hold a record.
#[derive(Clone)]
pub(super) enum Variables {
    Whole(Id),
    /// One for each field.
    Fields(Vec<Id>),
}

#[derive(Clone)]
pub(super) struct Declared {
    pub variables: Variables,
    pub class: StorageClass,
    pub booleans: Booleans,
    /// The number by which NVIDIA's ray tracing instructions name it.
    pub location: u32,
}

/// What has been declared for records.
#[derive(Default)]
pub struct Records {
    /// For the present entry point.
    pub(super) own: FxHashMap<RecordId, Declared>,
    /// Those that all entry points of a library share, and their types.
    shared: Vec<(DataType, Declared)>,
    types: FxHashMap<(DataType, Booleans), Id>,
}

impl Records {
    pub fn begin_entry_point(&mut self) {
        self.own.clear();
    }
}

impl Writer<'_> {
    pub(super) fn data_type(&mut self, ty: &DataType, booleans: Booleans) -> Id {
        if !ty.is_struct() {
            return self.out.numeric_type(ty, booleans.scalar(ty.scalar));
        }
        let element = DataType {
            dimensions: Vec::new(),
            ..ty.clone()
        };
        let key = (element, booleans);
        let id = match self.records.types.get(&key) {
            Some(&known) => known,
            None => {
                let fields = ty.fields.iter();
                let members: Vec<_> = fields.map(|it| self.data_type(&it.ty, booleans)).collect();
                let id = self.out.distinct_type(Op::TypeStruct, &members);
                self.out.name(id, &ty.name);
                for (position, field) in (0..).zip(&ty.fields) {
                    self.out.name_member(id, position, &field.name);
                }
                self.records.types.insert(key, id);
                id
            }
        };
        self.out.arrays(id, &ty.dimensions)
    }

    /// The variables of a record, which are declared at its first use.
    pub(super) fn record(&mut self, id: RecordId) -> Declared {
        if let Some(known) = self.records.own.get(&id) {
            return known.clone();
        }
        let declared = self.declare_record(id);
        self.records.own.insert(id, declared.clone());
        declared
    }

    fn declare_record(&mut self, id: RecordId) -> Declared {
        use RecordRole::*;
        use StorageClass as Class;
        let record = &self.program.records[id];
        let is_nvidia = self.mesh_vendor() == Vendor::Nvidia;
        let class = match record.role {
            RayPayload => return self.declare_outgoing(record, Class::RayPayloadKHR),
            CallableData => return self.declare_outgoing(record, Class::CallableDataKHR),
            Static => return self.declare_static(record),
            IncomingRayPayload => Class::IncomingRayPayloadKHR,
            IncomingCallableData => Class::IncomingCallableDataKHR,
            HitAttributes | IncomingHitAttributes => Class::HitAttributeKHR,
            IncomingMeshPayload if is_nvidia => return self.declare_per_task(record, Class::Input),
            // `DispatchMesh` copies these to outputs.
            SharedMeshPayload if is_nvidia => Class::Workgroup,
            // Another entry point of the source hands it over.
            SharedMeshPayload if !self.is_handed_over(id) => Class::Workgroup,
            MeshPayload if is_nvidia => Class::Private,
            MeshPayload | SharedMeshPayload | IncomingMeshPayload => Class::TaskPayloadWorkgroupEXT,
            Arguments | Parameters => {
                let name = &record.name;
                self.refuse(format!("'{name}' is declared but never defined"));
                Class::Private
            }
        };
        let is_single = matches!(
            class,
            Class::HitAttributeKHR | Class::TaskPayloadWorkgroupEXT
        );
        if is_single && self.records.own.values().any(|other| other.class == class) {
            self.refuse("in Vulkan a shader hands over attributes or a payload of only one type");
        }
        let booleans = match class {
            Class::Workgroup | Class::Private => Booleans::AsWords,
            _ => Booleans::Plain,
        };
        self.declare_whole(record, class, booleans)
    }

    fn is_handed_over(&self, record: RecordId) -> bool {
        let function = self.function;
        let mut ops = function.placed().map(|id| function[id].op);
        ops.any(|op| matches!(op, hlslc_vsir::Op::Invoke(_, other) if other == record))
    }

    fn declare_whole(
        &mut self,
        record: &Record,
        class: StorageClass,
        booleans: Booleans,
    ) -> Declared {
        let ty = self.data_type(&record.ty, booleans);
        let variable = self.out.variable(class, ty, None);
        self.out.name(variable, &record.name);
        Declared {
            variables: Variables::Whole(variable),
            class,
            booleans,
            location: 0,
        }
    }

    fn declare_static(&mut self, record: &Record) -> Declared {
        let class = StorageClass::Private;
        let mut shared = self.records.shared.iter();
        if let Some((_, known)) = shared.find(|(ty, it)| it.class == class && *ty == record.ty) {
            return known.clone();
        }
        let ty = self.data_type(&record.ty, Booleans::Plain);
        let zero = self.out.global(Op::ConstantNull, ty, &[]);
        let variable = self.out.variable(class, ty, Some(zero));
        self.out.name(variable, &record.name);
        let declared = Declared {
            variables: Variables::Whole(variable),
            class,
            booleans: Booleans::Plain,
            location: 0,
        };
        self.records
            .shared
            .push((record.ty.clone(), declared.clone()));
        declared
    }

    /// As in DXC, a module has one variable for each type that it sends.
    fn declare_outgoing(&mut self, record: &Record, class: StorageClass) -> Declared {
        let shared = self.records.shared.iter();
        let mut of_class = shared.filter(|(_, other)| other.class == class);
        let location = of_class.clone().count() as u32;
        if let Some((_, known)) = of_class.find(|(ty, _)| *ty == record.ty) {
            return known.clone();
        }
        let declared = Declared {
            location,
            ..self.declare_whole(record, class, Booleans::Plain)
        };
        if let Variables::Whole(variable) = declared.variables {
            self.out
                .decorate(variable, Decoration::Location, &[location]);
        }
        let entry = (record.ty.clone(), declared.clone());
        self.records.shared.push(entry);
        declared
    }

    /// A pointer to a component, and the type that it has there.
    fn component_pointer(
        &mut self,
        id: RecordId,
        component: u32,
        indices: &[Value],
    ) -> Option<(Id, Scalar)> {
        let declared = self.record(id);
        let found = self.program.records[id].ty.locate(component)?;
        let (mut path, steps): (Path, _) = match (&declared.variables, &found.steps[..]) {
            (Variables::Whole(variable), steps) => (smallvec![*variable], steps),
            (Variables::Fields(fields), [DataStep::Field(field), steps @ ..]) => {
                (smallvec![fields[*field as usize]], steps)
            }
            _ => return None,
        };
        let mut indices = indices.iter().copied();
        for &step in steps {
            path.push(match step {
                DataStep::Field(field) => self.out.uint(field),
                DataStep::Element { index, length } => match indices.next() {
                    Some(computed) if computed.is_some() => self.vertex_index(computed, length),
                    _ => self.out.uint(index),
                },
            });
        }
        let vectors = Vectors::of(found.leaf);
        let (vector, position) = vectors.locate(found.row, found.column);
        let position = (vectors.components > 1).then_some(position as u32);
        for index in vector.into_iter().chain(position) {
            path.push(self.out.uint(index));
        }
        let scalar = declared.booleans.scalar(found.leaf.scalar);
        let ty = self.out.scalar(scalar);
        Some((self.out.access(declared.class, ty, &path), scalar))
    }

    pub fn load_record(&mut self, id: InstId, record: RecordId, component: u32, args: &[Value]) {
        if let Some((pointer, scalar)) = self.component_pointer(record, component, args) {
            let loaded = self.out.op(Op::Load, scalar, &[pointer]);
            self.set(id, loaded, scalar);
        }
    }

    pub fn store_record(&mut self, record: RecordId, component: u32, args: &[Value]) {
        let (indices, value) = args.split_at(Record::MOST_INDICES);
        if let Some((pointer, scalar)) = self.component_pointer(record, component, indices) {
            let value = self.value_as(value[0], scalar);
            self.out.effect(Op::Store, &[pointer, value]);
        }
    }

    pub fn atomic_record(&mut self, id: InstId, op: AtomicOp, record: RecordId, component: u32) {
        let (indices, values) = self.function.args(id).split_at(Record::MOST_INDICES);
        if !self.function.ty(values[0]).is_word() {
            self.out.capability(spirv::Capability::Int64Atomics);
        }
        if let Some(target) = self.component_pointer(record, component, indices) {
            self.atomic_at(id, op, target, Scope::Workgroup, values);
        }
    }
}

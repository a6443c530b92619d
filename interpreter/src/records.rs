//! Records, meshes, and inputs and outputs that are not 32 bits wide.
//!
//! The environment and the outcome deal in words. So a narrower or wider number comes from a word,
//! and is reported as one.

use hlslc_common::Name;
use hlslc_common::arithmetic::{TRUE, Width};
use hlslc_common::data_type::DataStep;
use hlslc_common::signature::{ComponentType, Element, Port};
use hlslc_vsir::{
    ElementId, Function, InstId, Kind, MeshOp, Op, Record, RecordId, RecordRole, Type,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::environment::InputSite;
use super::machine::Machine;
use super::outcome::{Location, Written};
use super::stages::semantic_of;
use super::thread::Thread;

/// The components of records that have been stored to.
pub(super) type Contents = FxHashMap<(RecordId, u32), u64>;

/// The operands of an instruction at their own widths, with zero for those that are absent.
pub(super) type WholeOperands = SmallVec<[u64; 16]>;

/// A mesh's vertices are reported as one stream, and its primitives as another.
const VERTICES: u8 = 0;
const PRIMITIVES: u8 = 1;

/// The value of type `ty` that a word of the environment stands for.
pub(super) fn widened(word: u32, ty: Type) -> u64 {
    match (ty.kind(), ty.width()) {
        (Kind::Bool, _) => u64::from(TRUE * (word & 1)),
        (_, Width::W32) => word.into(),
        (Kind::Float, width) => width.float_bits(f32::from_bits(word).into()),
        (_, width) => u64::from(word) & width.mask(),
    }
}

/// The word by which a value of type `ty` is reported.
pub(super) fn narrowed(bits: u64, ty: Type) -> u32 {
    match (ty.kind(), ty.width()) {
        (_, Width::W32) => bits as u32,
        (Kind::Float, width) => (width.to_float(bits) as f32).to_bits(),
        _ => (bits ^ bits >> u32::BITS) as u32,
    }
}

pub(super) fn written(bits: u64, ty: Type) -> Written {
    Written {
        bits: narrowed(bits, ty),
        is_float: Some(ty.kind() == Kind::Float),
        initial: None,
    }
}

impl Machine<'_> {
    pub fn all_operands(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
    ) -> WholeOperands {
        let args = function.args(id).iter();
        args.map(|&arg| {
            if arg.is_some() {
                self.read(thread, function, arg, 0)
            } else {
                0
            }
        })
        .collect()
    }

    /// A value that comes from outside the shader, and that `name` and `index` tell from others.
    pub fn given(&self, name: Name, index: u32, ty: Type) -> u64 {
        let element = Element {
            semantic: name,
            index,
            component_type: match ty.kind() {
                Kind::Float => ComponentType::Float,
                _ => ComponentType::Uint,
            },
            lanes: 1,
            ..Element::default()
        };
        widened(
            self.environment.input(&element, 0, InputSite::default()),
            ty,
        )
    }

    /// The type of each component of a record.
    pub fn component_types(&self, id: RecordId) -> Vec<Type> {
        let ty = &self.program.records[id].ty;
        let paths = (0..ty.components()).filter_map(|component| ty.locate(component));
        paths.map(|path| path.leaf.scalar.into()).collect()
    }

    pub fn contents<'t>(&'t mut self, thread: &'t mut Thread, id: RecordId) -> &'t mut Contents {
        match self.program.records[id].role {
            RecordRole::SharedMeshPayload => &mut self.shared_records,
            _ => &mut thread.records,
        }
    }

    pub fn component(
        &mut self,
        thread: &mut Thread,
        id: RecordId,
        component: u32,
        ty: Type,
    ) -> u64 {
        if let Some(&stored) = self.contents(thread, id).get(&(id, component)) {
            return stored;
        }
        let Record { name, role, .. } = &self.program.records[id];
        if role.is_incoming() {
            self.given(name.clone(), component, ty)
        } else {
            self.garbage_of_any_width(ty)
        }
    }

    /// The component that an access names, unless one of its indices is out of bounds.
    fn indexed_component(
        &self,
        function: &Function,
        id: InstId,
        record: RecordId,
        component: u32,
        args: &[u64],
    ) -> Option<u32> {
        let mut ty = &self.program.records[record].ty;
        let mut indices = function
            .args(id)
            .iter()
            .zip(args)
            .take(Record::MOST_INDICES);
        let mut stride = ty.components();
        let mut found = component;
        for step in ty.locate(component)?.steps {
            match step {
                DataStep::Field(field) => {
                    ty = &ty.fields[field as usize].ty;
                    stride = ty.components();
                }
                DataStep::Element { index, length } => {
                    stride /= length;
                    if let Some((_, &computed)) =
                        indices.next().filter(|(value, _)| value.is_some())
                    {
                        let computed = u32::try_from(computed).ok().filter(|&it| it < length)?;
                        found = found - index * stride + computed * stride;
                    }
                }
            }
        }
        Some(found)
    }

    /// Runs a load, a store or an atomic on a record.
    pub fn access_record(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        record: RecordId,
        component: u32,
    ) -> u64 {
        let inst = &function[id];
        let args = self.all_operands(thread, function, id);
        let Some(component) = self.indexed_component(function, id, record, component, &args) else {
            return self.garbage_of_any_width(inst.ty);
        };
        let old = self.component(thread, record, component, inst.ty);
        let new = match (inst.op, &args[Record::MOST_INDICES..]) {
            (Op::StoreRecord { .. }, &[value]) => value,
            (Op::AtomicRecord { op, .. }, &[value, compare]) => {
                op.evaluate_at(inst.ty.width(), [old, value, compare])
            }
            _ => return old,
        };
        self.contents(thread, record)
            .insert((record, component), new);
        old
    }

    /// Reports what the other side finds in the records that it gave to a thread that has ended.
    pub fn hand_back_records(&mut self, thread: &mut Thread) {
        for (id, record) in self.program.records.iter() {
            if !record.role.is_incoming() || !record.role.is_writable() {
                continue;
            }
            for (component, ty) in (0..).zip(self.component_types(id)) {
                let bits = self.component(thread, id, component, ty);
                let record = record.name.clone();
                self.outcome
                    .written
                    .insert(Location::Component { record, component }, written(bits, ty));
            }
        }
    }

    /// Runs an [`Op::Output`] of an element whose lanes are not words.
    pub fn output_at_width(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        element: ElementId,
    ) {
        let args = self.all_operands(thread, function, id);
        for (lane, (&value, bits)) in (0..).zip(function.args(id).iter().zip(args)) {
            if value.is_some() {
                thread
                    .outputs
                    .insert((element, lane), narrowed(bits, function.ty(value)));
            }
        }
    }

    /// Runs an instruction that makes a part of a mesh.
    pub fn write_mesh(&mut self, thread: &mut Thread, function: &Function, id: InstId) {
        let args = self.all_operands(thread, function, id);
        let (stream, semantic, index) = match function[id].op {
            Op::MeshOutput(element) => {
                let element = &self.program.elements[element];
                let stream = if element.port == Port::Output {
                    VERTICES
                } else {
                    PRIMITIVES
                };
                (stream, semantic_of(element), element.index)
            }
            Op::Mesh(MeshOp::Indices) => (PRIMITIVES, Name::new_static("indices"), 0),
            _ => {
                for (stream, count) in [VERTICES, PRIMITIVES].into_iter().zip(args) {
                    self.outcome
                        .written
                        .insert(Location::VertexCount { stream }, written(count, Type::Int));
                }
                return;
            }
        };
        for (lane, (&value, &bits)) in (0..).zip(function.args(id).iter().zip(&args).skip(1)) {
            if value.is_some() {
                let location = Location::Output {
                    stream,
                    vertex: args[0] as u32,
                    semantic: semantic.clone(),
                    index,
                    lane,
                };
                self.outcome
                    .written
                    .insert(location, written(bits, function.ty(value)));
            }
        }
    }
}

//! What is settled about globals only at the end of the source: their order, and some errors.
//!
//! The order of uniforms and buffers decides their offsets and registers. FXC walks the tree of
//! namespaces, so all that a namespace holds stands where the namespace was first opened. With
//! `namespace A { float p; } float x; namespace A { float y; }` the order is `p`, `y`, `x`. Only
//! the resources of model 5.1 keep the order of the source.

use std::collections::BTreeSet;

use hlslc_common::{Diag, Span};
use hlslc_hir::{BufferId, Module, Scalar, Storage, StructId, Type, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::scopes::NamespaceId;
use crate::check::{Builder, Model};

#[derive(Clone, Copy)]
enum Item {
    Uniform(VariableId),
    Buffer(BufferId),
    Namespace(NamespaceId),
}

/// An error that FXC finds only in a source that has no others.
struct LateError {
    span: Span,
    kind: Diag,
    message: String,
}

#[derive(Default)]
pub struct Globals {
    /// What the global namespace declares, in source order.
    outermost: Vec<Item>,
    /// The same for each namespace that has been opened.
    contents: FxHashMap<NamespaceId, Vec<Item>>,
    /// The static members that have no definition yet.
    undefined_members: BTreeSet<VariableId>,
    late_errors: Vec<LateError>,
    /// The structs that have a `ConstantBuffer<T>` or a `TextureBuffer<T>` as a field.
    pub(super) buffer_owners: FxHashSet<StructId>,
}

impl Globals {
    fn add(&mut self, namespace: NamespaceId, item: Item) {
        match namespace {
            NamespaceId::GLOBAL => self.outermost.push(item),
            _ => self.contents.entry(namespace).or_default().push(item),
        }
    }

    /// Records that `inner` is opened inside `outer`. Only the first time counts.
    pub(super) fn open_namespace(&mut self, outer: NamespaceId, inner: NamespaceId) {
        if !self.contents.contains_key(&inner) {
            self.add(outer, Item::Namespace(inner));
            self.contents.insert(inner, Vec::new());
        }
    }

    pub(super) fn add_uniform(&mut self, namespace: NamespaceId, id: VariableId) {
        self.add(namespace, Item::Uniform(id));
    }

    pub(super) fn add_buffer(&mut self, namespace: NamespaceId, id: BufferId) {
        self.add(namespace, Item::Buffer(id));
    }

    /// Records a static member that has to be defined outside its struct.
    pub(super) fn await_definition(&mut self, member: VariableId) {
        self.undefined_members.insert(member);
    }

    /// Records the definition of a static member, and says whether it was awaited.
    pub(super) fn define(&mut self, member: VariableId) -> bool {
        self.undefined_members.remove(&member)
    }

    /// Applies the rules on the type of a shader's global that FXC leaves until the end.
    pub(super) fn check_late(&mut self, builder: &Builder, id: VariableId) {
        if builder.is_dxc() {
            return;
        }
        let variable = &builder.module[id];
        let name = &variable.name;
        let types = builder.types();
        let is_half = variable
            .ty
            .numeric()
            .is_some_and(|ty| ty.scalar == Scalar::Half);
        let (kind, message) = if is_half && !builder.options.is_backwards_compatible() {
            let message =
                format!("the global '{name}' cannot be 'half': with /Gec it is taken as 'float'");
            (Diag::HalfGlobal, message)
        } else if types.has_stream(variable.ty) {
            let message = format!("the stream '{name}' must be a parameter, not a global");
            (Diag::InvalidGeometryShader, message)
        } else if variable.storage == Storage::Uniform
            && builder.options.model < Model::Five
            && types.has_objects(variable.ty)
            && matches!(types.innermost(variable.ty), Type::Struct(_))
        {
            let message = format!("'{name}' is a struct with objects, which needs shader model 5");
            (Diag::ObjectInStruct, message)
        } else {
            return;
        };
        self.late_errors.push(LateError {
            span: variable.span,
            kind,
            message,
        });
    }

    /// Reports the errors that have waited, and puts the module's globals in order.
    pub fn finish(self, builder: &mut Builder) {
        // DXC keeps the order of the source, and needs no definition of a static member.
        if builder.is_dxc() {
            return refuse_buffers_in_uniforms(builder, self.buffer_owners);
        }
        self.reorder(&mut builder.module);
        for id in self.undefined_members {
            let member = &builder.module[id];
            let message = format!("'{}' is declared but never defined", member.name);
            builder
                .report
                .error(member.span, Diag::UndefinedMember, message);
        }
        for error in self.late_errors {
            builder.error(error.span, error.kind, error.message);
        }
    }

    /// Puts the uniforms and buffers in the order of the tree. Other globals keep their positions.
    fn reorder(&self, module: &mut Module) {
        if self.contents.is_empty() {
            return;
        }
        let mut uniforms = Vec::new();
        let mut buffers = Vec::new();
        let mut stack: Vec<Item> = self.outermost.iter().rev().copied().collect();
        while let Some(item) = stack.pop() {
            match item {
                Item::Uniform(id) => uniforms.push(id),
                Item::Buffer(id) => buffers.push(id),
                Item::Namespace(inner) => stack.extend(self.contents[&inner].iter().rev()),
            }
        }

        let moved: FxHashSet<VariableId> = uniforms.iter().copied().collect();
        let positions = module.globals.iter_mut().filter(|id| moved.contains(id));
        for (position, id) in positions.zip(uniforms) {
            *position = id;
        }
        // A buffer's position is its id, so each is allocated again, and its members are told.
        let declared = std::mem::take(&mut module.buffers);
        for old in buffers {
            let new = module.buffers.alloc(declared[old].clone());
            for &member in &declared[old].members {
                module[member].buffer = Some(new);
            }
        }
    }
}

/// A field that is a buffer is only a copy of its struct, which serves in a local but would put a
/// uniform's numbers in the wrong buffer. `owners` have such fields.
fn refuse_buffers_in_uniforms(builder: &mut Builder, mut owners: FxHashSet<StructId>) {
    if owners.is_empty() {
        return;
    }
    let module = &builder.module;
    let is_among = |owners: &FxHashSet<StructId>, ty| matches!(module.ty(module.innermost(ty).0), Type::Struct(id) if module.lineage(id).any(|id| owners.contains(&id)));
    for (id, declared) in module.structs.iter() {
        if declared.fields.iter().any(|it| is_among(&owners, it.ty)) {
            owners.insert(id);
        }
    }
    for variable in module.globals.iter().map(|&id| &module[id]) {
        if variable.storage == Storage::Uniform && is_among(&owners, variable.ty) {
            let message = format!(
                "'{}' holds a buffer of constants, which is not supported in a uniform",
                variable.name
            );
            builder
                .report
                .error(variable.span, Diag::Unsupported, message);
        }
    }
}

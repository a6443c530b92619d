//! Mod/ref analysis on HIR: a *footprint* is what some code may read and write.
//!
//! A call uses footprints to decide whether an argument's place can move during the call, whether
//! the callee can reach an argument under another name, and which components of an output it may
//! change. The analysis is flow-insensitive, and always errs towards more reads and writes.
//! Footprints are made on demand, so a shader with no such call pays nothing.

mod collect;
mod extent;

use std::rc::Rc;

use hlslc_hir::{
    Access, ExprId, ExprKind, FunctionId, Module, Object, Statement, Storage, Type, TypeId,
    VariableId,
};
use rustc_hash::{FxHashMap, FxHashSet};

use self::collect::Collector;

/// Storage that the analysis tells apart from other storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Location {
    Variable(VariableId),
    /// The contents of every UAV of this type. A handle is a value, so which UAV is not known.
    Uav(TypeId),
}

impl Location {
    /// The location that a place is a part of. A temporary has none, nor has a read-only view.
    pub fn of(module: &Module, mut place: ExprId) -> Option<Self> {
        loop {
            place = match module[place].kind {
                ExprKind::Variable(id) => return Some(Self::Variable(id)),
                ExprKind::Element { view, .. } => return Self::of_view(module, view),
                ExprKind::Field { base, .. }
                | ExprKind::Index { base, .. }
                | ExprKind::Swizzle { base, .. }
                | ExprKind::Convert(base) => base,
                _ => return None,
            };
        }
    }

    fn of_view(module: &Module, view: ExprId) -> Option<Self> {
        let ty = module[view].ty;
        match module.ty(ty) {
            Type::Object(Object::View(view)) if view.access != Access::Read => Some(Self::Uav(ty)),
            _ => None,
        }
    }

    fn is_shared_by_threads(self, module: &Module) -> bool {
        match self {
            Self::Variable(id) => module[id].storage == Storage::GroupShared,
            Self::Uav(_) => true,
        }
    }

    fn outlives_call(self, module: &Module) -> bool {
        match self {
            Self::Variable(id) => {
                !matches!(module[id].storage, Storage::Local | Storage::Parameter)
            }
            Self::Uav(_) => true,
        }
    }
}

#[derive(Default)]
pub(crate) struct Footprint {
    /// What the code reads or writes.
    touched: FxHashSet<Location>,
    written: FxHashSet<Location>,
    /// The local variables that the code itself declares, in no order.
    declared: Vec<VariableId>,
    /// The variables that it stores to other than through a swizzle, in no order.
    assigned: Vec<VariableId>,
    /// For each parameter that is written: which of its components may change.
    written_components: FxHashMap<VariableId, Vec<bool>>,
    /// The code waits for other threads, whose writes then show.
    pub has_barrier: bool,
    has_waves: bool,
    evaluates_inputs: bool,
    /// The code makes a call that was not followed, and so may touch anything.
    is_opaque: bool,
}

impl Footprint {
    pub fn touches(&self, location: Location) -> bool {
        self.is_opaque || self.touched.contains(&location)
    }

    pub fn writes(&self, location: Location) -> bool {
        self.is_opaque || self.written.contains(&location)
    }

    /// The variables that the code is known to read or write, in no order.
    pub fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.touched.iter().filter_map(|&location| match location {
            Location::Variable(id) => Some(id),
            Location::Uav(_) => None,
        })
    }

    /// The variables from before the code in which it overwrites a whole vector.
    pub fn assigned_outer_variables(&self) -> impl Iterator<Item = VariableId> {
        let assigned = self.assigned.iter().copied();
        assigned.filter(|id| !self.declared.contains(id))
    }

    pub fn touches_shared_memory(&self, module: &Module) -> bool {
        self.is_opaque
            || self
                .touched
                .iter()
                .any(|it| it.is_shared_by_threads(module))
    }

    pub fn evaluates_inputs(&self) -> bool {
        self.is_opaque || self.evaluates_inputs
    }

    /// Whether it matters which invocations run the code together.
    pub fn has_waves(&self) -> bool {
        self.is_opaque || self.has_waves
    }

    pub fn has_side_effects(&self) -> bool {
        self.is_opaque || !self.written.is_empty()
    }

    /// Whether running this code can change what `reader` computes.
    pub fn affects(&self, reader: &Self) -> bool {
        reader.touched.iter().any(|&location| self.writes(location))
    }

    /// For each component of a parameter, whether it may change. `None` if none does.
    pub fn changes_to(&self, parameter: VariableId) -> Option<&[bool]> {
        self.written_components.get(&parameter).map(Vec::as_slice)
    }

    /// Adds what a callee does to storage that its caller can see.
    fn add_callee(&mut self, callee: &Self, module: &Module) {
        let is_visible = |location: &&Location| location.outlives_call(module);
        self.touched
            .extend(callee.touched.iter().filter(is_visible));
        self.written
            .extend(callee.written.iter().filter(is_visible));
        self.has_barrier |= callee.has_barrier;
        self.has_waves |= callee.has_waves;
        self.evaluates_inputs |= callee.evaluates_inputs;
        self.is_opaque |= callee.is_opaque;
    }
}

/// A call in the source.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub function: FunctionId,
    pub this: Option<ExprId>,
    pub arguments: &'a [ExprId],
}

/// Makes footprints, and keeps those of functions.
pub(crate) struct Footprints<'a> {
    module: &'a Module,
    /// An entry is `None` while its function is being analysed.
    functions: FxHashMap<FunctionId, Option<Rc<Footprint>>>,
}

impl<'a> Footprints<'a> {
    pub fn new(module: &'a Module) -> Self {
        Self {
            module,
            functions: FxHashMap::default(),
        }
    }

    /// What a function and its callees do. `None` if it has no body, like an interface's method.
    pub fn of_function(&mut self, id: FunctionId) -> Option<Rc<Footprint>> {
        Collector::new(self).callee(id)
    }

    pub fn of_statements(&mut self, statements: &'a [Statement]) -> Footprint {
        let mut collector = Collector::new(self);
        collector.statements(statements);
        collector.finish()
    }

    /// What computing a value does.
    pub fn of_value(&mut self, expr: ExprId) -> Footprint {
        let mut collector = Collector::new(self);
        collector.read(expr);
        collector.finish()
    }

    /// What finding a place does, short of reading or writing it: its indices and handles.
    pub fn of_address(&mut self, place: ExprId) -> Footprint {
        let mut collector = Collector::new(self);
        collector.address(place);
        collector.finish()
    }

    /// What a call does, with all its arguments but the one at `position`. A method's object is the
    /// first.
    pub fn of_call_without(&mut self, call: Call<'_>, position: usize) -> Footprint {
        let mut collector = Collector::new(self);
        collector.call(call, Some(position));
        collector.finish()
    }
}

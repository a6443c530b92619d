//! The order of uniforms and buffers, which decides their offsets and registers.
//!
//! FXC walks the tree of namespaces, so all that a namespace holds stands where the namespace was first opened. With
//! `namespace A { float p; } float x; namespace A { float y; }` the order is `p`, `y`, `x`. Only the resources
//! of model 5.1 keep the order of the source.

use hlslc_hir::{BufferId, Module, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::symbols::Symbol;

#[derive(Clone, Copy)]
enum Item {
    Uniform(VariableId),
    Buffer(BufferId),
    /// Its position in [`Namespaces::contents`].
    Namespace(usize),
}

/// What each namespace declares, in source order. The global one is number 0.
pub struct Namespaces {
    contents: Vec<Vec<Item>>,
    /// By the enclosing namespace and the name.
    numbers: FxHashMap<(usize, Symbol), usize>,
    /// Those that are open, without the global one.
    open: Vec<usize>,
}

impl Namespaces {
    pub fn new() -> Self {
        Self {
            contents: vec![Vec::new()],
            numbers: FxHashMap::default(),
            open: Vec::new(),
        }
    }

    fn current(&self) -> usize {
        self.open.last().copied().unwrap_or(0)
    }

    fn add(&mut self, item: Item) {
        let current = self.current();
        self.contents[current].push(item);
    }

    pub fn open(&mut self, name: Symbol) {
        let next = self.contents.len();
        let number = *self.numbers.entry((self.current(), name)).or_insert(next);
        if number == next {
            self.contents.push(Vec::new());
            self.add(Item::Namespace(number));
        }
        self.open.push(number);
    }

    pub fn close(&mut self) {
        self.open.pop();
    }

    pub fn add_uniform(&mut self, id: VariableId) {
        self.add(Item::Uniform(id));
    }

    pub fn add_buffer(&mut self, id: BufferId) {
        self.add(Item::Buffer(id));
    }

    /// Puts the uniforms and buffers that were added in the order of the tree. Other globals keep their places.
    pub fn reorder(&self, module: &mut Module) {
        if self.numbers.is_empty() {
            return;
        }
        let (mut uniforms, mut buffers) = (Vec::new(), Vec::new());
        self.walk(0, &mut uniforms, &mut buffers);

        let moved: FxHashSet<VariableId> = uniforms.iter().copied().collect();
        let places = module.globals.iter_mut().filter(|id| moved.contains(id));
        for (place, id) in places.zip(uniforms) {
            *place = id;
        }
        // A buffer's position is its id, so the buffers are allocated again and their members told.
        let declared = std::mem::take(&mut module.buffers);
        for old in buffers {
            let new = module.buffers.alloc(declared[old].clone());
            for &member in &declared[old].members {
                module[member].buffer = Some(new);
            }
        }
    }

    fn walk(&self, namespace: usize, uniforms: &mut Vec<VariableId>, buffers: &mut Vec<BufferId>) {
        for &item in &self.contents[namespace] {
            match item {
                Item::Uniform(id) => uniforms.push(id),
                Item::Buffer(id) => buffers.push(id),
                Item::Namespace(inner) => self.walk(inner, uniforms, buffers),
            }
        }
    }
}

//! The place that each variable of the source names.
//!
//! HIR has resolved names already, and no function is open twice, so this is an array by variable.
//! A global keeps its binding for good. That of a local or a parameter ends with its function, or
//! with the call that was inlined.

use hlslc_hir::{Module, TypeId, VariableId};

use crate::place::{Place, Root};

#[derive(Clone, Copy)]
enum Entry {
    Own(Root, TypeId),
    /// By its position among the aliases, since a whole place is large.
    Alias(u32),
}

pub(super) enum Binding<'s> {
    /// The variable is all of a root. The type may be a class where the declaration has an
    /// interface.
    Own(Root, TypeId),
    /// It is another name for a place.
    Alias(&'s Place),
}

/// The bindings that existed at some time.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    locals: usize,
    aliases: usize,
}

pub(super) struct Scopes {
    /// By HIR variable.
    entries: Vec<Option<Entry>>,
    /// The locals and parameters that are bound, in the order in which that happened.
    locals: Vec<VariableId>,
    aliases: Vec<Place>,
}

impl Scopes {
    pub fn new(module: &Module) -> Self {
        Self {
            entries: vec![None; module.variables.len()],
            locals: Vec::new(),
            aliases: Vec::new(),
        }
    }

    #[inline]
    pub fn get(&self, id: VariableId) -> Option<Binding<'_>> {
        Some(match self.entries[id.index()]? {
            Entry::Own(root, ty) => Binding::Own(root, ty),
            Entry::Alias(position) => Binding::Alias(&self.aliases[position as usize]),
        })
    }

    /// `root` has to mean the same in every function.
    pub fn bind_global(&mut self, id: VariableId, root: Root, ty: TypeId) {
        self.entries[id.index()] = Some(Entry::Own(root, ty));
    }

    pub fn bind_local(&mut self, id: VariableId, root: Root, ty: TypeId) {
        self.entries[id.index()] = Some(Entry::Own(root, ty));
        self.locals.push(id);
    }

    pub fn bind_alias(&mut self, id: VariableId, place: Place) {
        self.entries[id.index()] = Some(Entry::Alias(self.aliases.len() as u32));
        self.aliases.push(place);
        self.locals.push(id);
    }

    pub fn mark(&self) -> Mark {
        Mark {
            locals: self.locals.len(),
            aliases: self.aliases.len(),
        }
    }

    /// Forgets the locals that were bound after `mark`. The default mark forgets all.
    pub fn unbind_since(&mut self, mark: Mark) {
        for id in self.locals.drain(mark.locals..) {
            self.entries[id.index()] = None;
        }
        self.aliases.truncate(mark.aliases);
    }
}

//! Looks names up.
//!
//! A plain name is looked for in the open blocks, then among the arguments of the templates that
//! are being instantiated, then in the struct whose member is being checked and those around it,
//! and then in each namespace from the current one outwards.
//!
//! A qualified name such as `Fog::Layer::get` is a path: namespaces, types, and a name. It is
//! followed from each of those scopes in turn, or from the global namespace if it starts with `::`.

use hlslc_hir::{StructId, TypeId};
use smallvec::{SmallVec, smallvec};

use super::{Binding, Entry, MemberName, NamespaceId, Path, Scopes};
use crate::symbols::Symbol;
use crate::token::Token;

/// All that a name refers to. There can be several only through `using namespace`.
pub type Found = SmallVec<[Binding; 2]>;

type Namespaces = SmallVec<[NamespaceId; 4]>;

impl Scopes<'_> {
    /// What a declaration has made of `name`.
    #[inline(always)]
    pub fn lookup(&self, name: Token) -> Option<Binding> {
        let entry = self.entry(name.symbol);
        let is_local = entry.is_some_and(|entry| entry.depth > self.context.floor);
        if is_local || (self.has_only_stack && !self.is_qualified(name)) {
            entry.map(|entry| entry.binding)
        } else {
            self.lookup_outside_blocks(name)
        }
    }

    #[inline(never)]
    fn lookup_outside_blocks(&self, name: Token) -> Option<Binding> {
        if self.has_one_namespace(name) {
            return self.plain_lookup(name.symbol);
        }
        self.lookup_all(name).first().copied()
    }

    /// Whether the global namespace is the only one that may have `name`, as it is in most methods.
    #[inline]
    fn has_one_namespace(&self, name: Token) -> bool {
        self.context.namespace == NamespaceId::GLOBAL
            && self.directives.is_empty()
            && self.block_directives.is_empty()
            && !self.is_qualified(name)
    }

    fn plain_lookup(&self, name: Symbol) -> Option<Binding> {
        self.inside_namespace(name)
            .or_else(|| self.namespace_member(NamespaceId::GLOBAL, name))
    }

    /// All that `name` refers to in the nearest scope that has it.
    #[inline(never)]
    pub fn lookup_all(&self, name: Token) -> Found {
        if self.has_one_namespace(name) {
            return self.plain_lookup(name.symbol).into_iter().collect();
        }
        // FXC takes a member whose very name is qualified.
        if self.is_qualified(name)
            && let Some(owner) = self.context.owner
            && let Some(member) = self.member(owner, name.symbol)
        {
            return smallvec![member];
        }
        self.resolve(&self.path(name))
    }

    /// What the `::a::b` after a type refers to.
    pub fn lookup_in(&self, ty: TypeId, name: Token) -> Option<Binding> {
        self.follow_type(ty, &self.path(name)[1..])
    }

    /// What `name` refers to in the namespaces that declare the struct `id` and its bases. A call
    /// looks there for each of its arguments.
    pub fn lookup_beside(&self, id: StructId, name: Token) -> impl Iterator<Item = Binding> {
        std::iter::successors(Some(id), |id| self.structs[id.index()].base)
            .map(|id| self.structs[id.index()].namespace)
            .filter_map(move |namespace| self.namespace_member(namespace, name.symbol))
    }

    /// The type that the first `count` qualifiers of `name` lead to. If `name` starts with `::`
    /// and follows a type, that is `start`.
    pub fn qualifier(&self, start: Option<TypeId>, name: Token, count: usize) -> Option<TypeId> {
        let path = self.path(name);
        match start {
            Some(ty) if count == 1 => Some(ty),
            Some(ty) => self.follow_type(ty, &path[1..count])?.ty(),
            None => self.resolve(&path[..count]).first()?.ty(),
        }
    }

    /// The namespace that `name` names.
    pub fn namespace_named(&self, name: Token) -> Option<NamespaceId> {
        self.namespace_at(&self.path(name))
    }

    pub(super) fn namespace_at(&self, path: &[Symbol]) -> Option<NamespaceId> {
        let descend = |start: Namespaces, path: &[Symbol]| {
            let step = |from: Namespaces, &name| Some(smallvec![self.inner(from, name)?]);
            path.iter().try_fold(start, step)?.first().copied()
        };
        match self.without_root(path) {
            Some(path) => descend(smallvec![NamespaceId::GLOBAL], path),
            None => (self.enclosing()).find_map(|level| descend(self.searched_at(level), path)),
        }
    }

    fn resolve(&self, path: &[Symbol]) -> Found {
        if let Some(path) = self.without_root(path) {
            return self.follow(smallvec![NamespaceId::GLOBAL], path);
        }
        match path {
            [name] if let Some(binding) = self.inside_namespace(*name) => {
                return smallvec![binding];
            }
            [first, rest @ ..]
                if self.dialect.is_dxc()
                    && let Some(ty) = self.inside_namespace(*first).and_then(Binding::ty) =>
            {
                return self.follow_type(ty, rest).into_iter().collect();
            }
            _ => {}
        }
        for level in self.enclosing() {
            let found = self.follow(self.searched_at(level), path);
            if !found.is_empty() {
                return found;
            }
            self.budget.spend(path.len());
        }
        Found::new()
    }

    /// The rest of a path that starts with `::`.
    fn without_root<'p>(&self, path: &'p [Symbol]) -> Option<&'p [Symbol]> {
        let (&first, rest) = path.split_first()?;
        self.symbols.text(first).is_empty().then_some(rest)
    }

    /// What `name` refers to in the scopes that lie inside the current namespace.
    fn inside_namespace(&self, name: Symbol) -> Option<Binding> {
        let entry = self.entry(name);
        let in_blocks = |above: u32| Some(entry.filter(|entry| entry.depth > above)?.binding);
        let mut owners =
            std::iter::successors(self.context.owner, |id| self.structs[id.index()].outer);
        in_blocks(self.context.floor)
            .or_else(|| self.template_argument(name))
            .or_else(|| owners.find_map(|owner| self.member(owner, name)))
            .or_else(|| in_blocks(self.context.hidden))
    }

    fn template_argument(&self, name: Symbol) -> Option<Binding> {
        let mut next = self.context.arguments;
        while let Some(id) = next {
            let scope = &self.arguments[id.0 as usize];
            self.budget.spend(scope.names.len());
            if let Some(&(_, binding)) = scope.names.iter().find(|(own, _)| *own == name) {
                return Some(binding);
            }
            next = scope.outer;
        }
        None
    }

    /// The current namespace, and those around it.
    fn enclosing(&self) -> impl Iterator<Item = NamespaceId> {
        self.ancestors(self.context.namespace)
            .take_while(|_| !self.budget.is_exhausted())
    }

    fn ancestors(&self, id: NamespaceId) -> impl Iterator<Item = NamespaceId> {
        std::iter::successors(Some(id), |&id| Some(self.get(id)?.parent))
    }

    /// The namespace `level`, and those inside it that an open block has a `using namespace` for.
    fn searched_at(&self, level: NamespaceId) -> Namespaces {
        let mut searched = smallvec![level];
        for &(depth, used) in &self.block_directives {
            let mut around = self.ancestors(used).inspect(|_| self.budget.spend(1));
            if depth > self.context.hidden && around.any(|id| id == level) {
                searched.push(used);
            }
        }
        searched
    }

    /// Adds the namespaces that the `using namespace` of any of `namespaces` lead to.
    #[inline]
    fn with_used(&self, mut namespaces: Namespaces) -> Namespaces {
        let mut next = 0;
        while !self.directives.is_empty() && next < namespaces.len() {
            for used in self.directives.get(&namespaces[next]).into_iter().flatten() {
                self.budget.spend(namespaces.len());
                if !self.budget.is_exhausted() && !namespaces.contains(used) {
                    namespaces.push(*used);
                }
            }
            next += 1;
        }
        namespaces
    }

    fn inner(&self, outer: Namespaces, name: Symbol) -> Option<NamespaceId> {
        let inner = |id| self.inner_namespaces.get(&(id, name)).copied();
        self.with_used(outer).into_iter().find_map(inner)
    }

    fn members(&self, namespaces: Namespaces, name: Symbol) -> Found {
        let member = |id| self.namespace_member(id, name);
        let searched = self.with_used(namespaces);
        searched.into_iter().filter_map(member).collect()
    }

    /// Follows a path from the namespaces `start`.
    fn follow(&self, mut start: Namespaces, mut path: &[Symbol]) -> Found {
        let is_qualified = path.len() > 1;
        while let [first, rest @ ..] = path {
            if rest.is_empty() {
                // After a qualifier, a namespace's own member hides those of the ones that it uses.
                return match self.namespace_member(start[0], *first) {
                    Some(own) if is_qualified => smallvec![own],
                    _ => self.members(start, *first),
                };
            }
            // In FXC a name can be both a namespace and a struct.
            match (self.inner(start.clone(), *first), rest) {
                (Some(inner), &[last]) if self.members(smallvec![inner], last).is_empty() => {}
                (Some(inner), _) => {
                    start = smallvec![inner];
                    path = rest;
                    continue;
                }
                (None, _) => {}
            }
            let ty = self
                .members(start, *first)
                .into_iter()
                .find_map(Binding::ty);
            return (ty.and_then(|ty| self.follow_type(ty, rest)).into_iter()).collect();
        }
        Found::new()
    }

    /// Follows a path from a struct or an enumeration.
    fn follow_type(&self, mut ty: TypeId, path: &[Symbol]) -> Option<Binding> {
        let member = |ty, name| match self.struct_of(ty) {
            Some(id) => self.member(id, name),
            None => self.enumerators.get(&(ty, name)).copied(),
        };
        let (&last, qualifiers) = path.split_last()?;
        for &name in qualifiers {
            ty = member(ty, name)?.ty()?;
        }
        member(ty, last)
    }

    /// The struct and the member that `name` names, if its qualifiers lead to a struct. That need
    /// not have such a member.
    #[inline]
    pub fn member_name(&self, name: Token) -> Option<MemberName> {
        if !self.is_qualified(name) {
            return None;
        }
        let (qualifiers, member) = self.split(name);
        let owner = self.struct_named_by(*self.resolve(&qualifiers).first()?)?;
        Some(MemberName { owner, member })
    }

    /// The member of `owner`, or else of its nearest base that has one of this name.
    #[inline]
    pub fn member(&self, mut owner: StructId, name: Symbol) -> Option<Binding> {
        loop {
            if let Some(found) = self.own_member(owner, name) {
                return Some(found);
            }
            owner = self.structs[owner.index()].base?;
        }
    }

    /// The member that `owner` itself declares.
    #[inline]
    pub fn own_member(&self, owner: StructId, name: Symbol) -> Option<Binding> {
        self.struct_members.get(&(owner, name)).copied()
    }

    /// The struct, class or interface that `binding` names, directly or as a typedef.
    pub fn struct_named_by(&self, binding: Binding) -> Option<StructId> {
        self.struct_of(binding.ty()?)
    }

    /// The struct, class or interface that `ty` is.
    pub fn struct_of(&self, ty: TypeId) -> Option<StructId> {
        let found = self.structs.binary_search_by_key(&ty, |scope| scope.ty);
        found.ok().map(StructId::new)
    }

    /// The segments of a name.
    pub fn path(&self, name: Token) -> Path {
        if !self.is_qualified(name) {
            return smallvec![name.symbol];
        }
        self.budget.spend(self.text(name).len());
        self.symbols.segments(name.symbol).collect()
    }

    /// The qualifiers of a name, and its last segment.
    pub(super) fn split(&self, name: Token) -> (Path, Symbol) {
        let mut path = self.path(name);
        let last = path.pop().unwrap_or(name.symbol);
        (path, last)
    }

    pub(super) fn namespace_member(&self, namespace: NamespaceId, name: Symbol) -> Option<Binding> {
        if namespace != NamespaceId::GLOBAL {
            return self.namespace_members.get(&(namespace, name)).copied();
        }
        // A global lies under the entries of the blocks that shadow it.
        let mut entry = self.entry(name)?;
        while entry.depth > 0 {
            entry = self.entries.get(entry.shadowed as usize)?;
        }
        Some(entry.binding)
    }

    #[inline]
    pub(super) fn entry(&self, symbol: Symbol) -> Option<&Entry> {
        self.entries.get(self.innermost[symbol.index()] as usize)
    }
}

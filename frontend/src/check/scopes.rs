//! What each name refers to.
//!
//! There are three kinds of scope:
//! - *Blocks* nest, with the global namespace as the outermost. Their names are on one stack, and
//!   an array gives the innermost entry for each symbol, so the usual lookup takes no hashing.
//! - *Namespaces* form a tree, and can be opened again.
//! - *Structs* hold their members, and lead on to their bases.
//!
//! A plain name is looked for in the open blocks, then in the struct whose member is being checked,
//! then in each namespace from the current one outwards. A qualified name such as `Fog::Layer::get`
//! is a path: namespaces, perhaps a struct, and a name. It is followed from each of those
//! namespaces in turn, or from the global one if it starts with `::`.

use hlslc_common::Name;
use hlslc_hir::{FunctionId, StructId, TypeId, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Budget;
use super::types::TypeSpec;
use crate::symbols::{Symbol, Symbols};
use crate::token::Token;
use crate::words::Meaning;

/// What a name refers to.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    Variable(VariableId),
    /// The last overload that has been declared.
    Function(FunctionId),
    Type(TypeSpec),
    /// A field, by its position in its struct.
    Field(u32),
    /// A technique or a group of them, which only takes up its name.
    Technique,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NamespaceId(u32);

impl NamespaceId {
    pub const GLOBAL: Self = Self(0);
}

/// A namespace other than the global one.
struct Namespace {
    parent: NamespaceId,
    name: Symbol,
}

struct StructScope {
    ty: TypeId,
    base: Option<StructId>,
    /// The namespace that declares the struct.
    namespace: NamespaceId,
}

/// A name that a block or the global namespace declares.
struct Entry {
    binding: Binding,
    symbol: Symbol,
    /// The position of the entry that this one shadows, or [`NO_ENTRY`].
    shadowed: u32,
    /// How many blocks were open.
    depth: u32,
}

/// A position past the end of [`Scopes::entries`].
const NO_ENTRY: u32 = u32::MAX;

/// The namespace and the struct in which names are being declared and looked up.
#[derive(Clone, Copy)]
pub struct Context {
    pub namespace: NamespaceId,
    /// The struct whose members are in scope.
    pub owner: Option<StructId>,
}

/// A qualified name whose last qualifier is a struct, as in `Light::shade`.
#[derive(Clone, Copy)]
pub struct MemberName {
    pub owner: StructId,
    pub member: Symbol,
}

type Path = SmallVec<[Symbol; 4]>;

pub struct Scopes<'a> {
    symbols: &'a Symbols,
    budget: &'a Budget,
    context: Context,
    /// How many blocks are open. It is 0 outside functions.
    depth: u32,
    entries: Vec<Entry>,
    /// By symbol: the position of its innermost entry.
    innermost: Vec<u32>,
    /// By id, from 1.
    namespaces: Vec<Namespace>,
    inner_namespaces: FxHashMap<(NamespaceId, Symbol), NamespaceId>,
    namespace_members: FxHashMap<(NamespaceId, Symbol), Binding>,
    /// By struct. A struct's type is interned when it is declared, so this is sorted by type too.
    structs: Vec<StructScope>,
    struct_members: FxHashMap<(StructId, Symbol), Binding>,
}

impl<'a> Scopes<'a> {
    pub(super) fn new(symbols: &'a Symbols, tokens: usize, budget: &'a Budget) -> Self {
        Self {
            symbols,
            budget,
            context: Context {
                namespace: NamespaceId::GLOBAL,
                owner: None,
            },
            depth: 0,
            entries: Vec::with_capacity(symbols.len() / 2),
            innermost: vec![NO_ENTRY; symbols.len()],
            namespaces: Vec::new(),
            inner_namespaces: FxHashMap::default(),
            namespace_members: FxHashMap::default(),
            structs: Vec::new(),
            struct_members: FxHashMap::with_capacity_and_hasher(tokens / 32, Default::default()),
        }
    }

    #[inline]
    pub fn text(&self, name: Token) -> &'a str {
        self.symbols.text(name.symbol)
    }

    /// What `name` means where no declaration hides it.
    #[inline]
    pub fn meaning(&self, name: Token) -> Meaning {
        self.symbols.meaning(name.symbol)
    }

    #[inline]
    pub fn is_qualified(&self, name: Token) -> bool {
        matches!(self.meaning(name), Meaning::Qualified)
    }

    // Entering and leaving scopes.

    #[inline]
    pub fn open_block(&mut self) {
        self.depth += 1;
    }

    pub fn close_block(&mut self) {
        self.depth -= 1;
        while let Some(entry) = self.entries.pop_if(|entry| entry.depth > self.depth) {
            self.innermost[entry.symbol.index()] = entry.shadowed;
        }
    }

    #[inline]
    pub fn context(&self) -> Context {
        self.context
    }

    /// Moves into `context`, and gives the one to come back to.
    #[inline]
    pub fn enter(&mut self, context: Context) -> Context {
        std::mem::replace(&mut self.context, context)
    }

    /// The context in which the members of `owner` are declared and defined.
    pub fn inside_struct(&self, owner: StructId) -> Context {
        Context {
            namespace: self.structs[owner.index()].namespace,
            owner: Some(owner),
        }
    }

    /// The namespace `name` inside the current one. It is made if it is new.
    pub fn namespace(&mut self, name: Token) -> NamespaceId {
        let path: Path = self.symbols.segments(name.symbol).collect();
        self.make_namespaces(&path)
    }

    /// The namespace to which a declaration of `name` belongs: the current one, or the one inside
    /// it that the qualifiers name.
    #[inline]
    pub fn namespace_of(&mut self, name: Token) -> NamespaceId {
        if self.is_qualified(name) {
            let (qualifiers, _) = self.split(name);
            self.make_namespaces(&qualifiers)
        } else {
            self.context.namespace
        }
    }

    fn make_namespaces(&mut self, path: &[Symbol]) -> NamespaceId {
        let mut parent = self.context.namespace;
        for &name in path {
            let known = self.inner_namespaces.entry((parent, name));
            parent = *known.or_insert_with(|| {
                self.namespaces.push(Namespace { parent, name });
                NamespaceId(self.namespaces.len() as u32)
            });
        }
        parent
    }

    /// Gives the struct that the module has just been given its scope. `ty` is its type.
    pub fn add_struct(&mut self, ty: TypeId) {
        debug_assert!(self.structs.last().is_none_or(|last| last.ty < ty));
        self.structs.push(StructScope {
            ty,
            base: None,
            namespace: self.context.namespace,
        });
    }

    pub fn set_base(&mut self, id: StructId, base: StructId) {
        self.structs[id.index()].base = Some(base);
    }

    // Declaring names.

    /// Whether a declaration of `name` goes on the stack of entries, and not into a namespace.
    #[inline]
    fn is_on_stack(&self, name: Token) -> bool {
        self.depth > 0
            || (self.context.namespace == NamespaceId::GLOBAL && !self.is_qualified(name))
    }

    /// What a new declaration of `name` would collide with.
    #[inline]
    pub fn declared_here(&self, name: Token) -> Option<Binding> {
        if !self.is_on_stack(name) {
            return self.declared_in_namespace(name);
        }
        match (self.entry(name.symbol), self.meaning(name)) {
            (Some(entry), _) if entry.depth == self.depth => Some(entry.binding),
            // The names of the numeric types are typedefs of the global namespace.
            (_, Meaning::Type(ty)) if self.depth == 0 => Some(Binding::Type(TypeSpec::plain(ty))),
            _ => None,
        }
    }

    fn declared_in_namespace(&self, name: Token) -> Option<Binding> {
        let (qualifiers, last) = self.split(name);
        let namespace = self.descend(self.context.namespace, &qualifiers)?;
        self.namespace_member(namespace, last)
    }

    /// Makes `name` refer to `binding` in the current scope, whatever it referred to before.
    #[inline]
    pub fn bind(&mut self, name: Token, binding: Binding) {
        if !self.is_on_stack(name) {
            return self.bind_in_namespace(name, binding);
        }
        let innermost = &mut self.innermost[name.symbol.index()];
        let shadowed = std::mem::replace(innermost, self.entries.len() as u32);
        self.entries.push(Entry {
            binding,
            symbol: name.symbol,
            shadowed,
            depth: self.depth,
        });
    }

    fn bind_in_namespace(&mut self, name: Token, binding: Binding) {
        let (qualifiers, last) = self.split(name);
        let namespace = self.make_namespaces(&qualifiers);
        self.namespace_members.insert((namespace, last), binding);
    }

    /// Makes `name` a member of `owner`, and gives the member that it replaces.
    pub fn bind_member(
        &mut self,
        owner: StructId,
        name: Symbol,
        binding: Binding,
    ) -> Option<Binding> {
        self.struct_members.insert((owner, name), binding)
    }

    /// The name by which reflection knows something that is declared here as `name`, such as
    /// `Fog::colour`.
    #[inline]
    pub fn full_name(&self, name: &str) -> Name {
        if self.context.namespace == NamespaceId::GLOBAL || self.depth > 0 {
            name.into()
        } else {
            self.name_in_namespace(name)
        }
    }

    fn name_in_namespace(&self, name: &str) -> Name {
        let mut segments = SmallVec::<[&str; 4]>::from_slice(&[name]);
        let mut id = self.context.namespace;
        while let Some(namespace) = self.get(id) {
            segments.push(self.symbols.text(namespace.name));
            id = namespace.parent;
        }
        segments.reverse();
        let full_name = segments.join("::");
        self.budget.spend(full_name.len());
        full_name.into()
    }

    // Looking names up.

    /// What a declaration has made of `name`.
    #[inline(always)]
    pub fn lookup(&self, name: Token) -> Option<Binding> {
        let entry = self.entry(name.symbol);
        let is_local = entry.is_some_and(|entry| entry.depth > 0);
        let is_only_global = || {
            self.context.owner.is_none()
                && self.context.namespace == NamespaceId::GLOBAL
                && !self.is_qualified(name)
        };
        if is_local || is_only_global() {
            entry.map(|entry| entry.binding)
        } else {
            self.lookup_outside_blocks(name)
        }
    }

    #[inline(never)]
    fn lookup_outside_blocks(&self, name: Token) -> Option<Binding> {
        if let Some(owner) = self.context.owner
            && let Some(member) = self.member(owner, name.symbol)
        {
            return Some(member);
        }
        let (qualifiers, last) = self.split(name);
        self.resolve(&qualifiers, last)
    }

    /// Follows a path from each enclosing namespace, from the inside out.
    fn resolve(&self, qualifiers: &[Symbol], last: Symbol) -> Option<Binding> {
        if let [first, rest @ ..] = qualifiers
            && self.symbols.text(*first).is_empty()
        {
            // The name starts with `::`.
            return self.follow(NamespaceId::GLOBAL, rest, last);
        }
        let mut namespace = self.context.namespace;
        while !self.budget.is_exhausted() {
            if let Some(found) = self.follow(namespace, qualifiers, last) {
                return Some(found);
            }
            namespace = self.get(namespace)?.parent;
            self.budget.spend(qualifiers.len() + 1);
        }
        None
    }

    /// Follows a path from the namespace `start`.
    fn follow(&self, start: NamespaceId, qualifiers: &[Symbol], last: Symbol) -> Option<Binding> {
        let Some((&innermost, outer)) = qualifiers.split_last() else {
            return self.namespace_member(start, last);
        };
        let parent = self.descend(start, outer)?;
        // Structs do not nest, so only the last qualifier can be one. It may be a namespace too.
        if let Some(namespace) = self.descend(parent, &[innermost])
            && let Some(found) = self.namespace_member(namespace, last)
        {
            return Some(found);
        }
        let owner = self.struct_named_by(self.namespace_member(parent, innermost)?)?;
        self.member(owner, last)
    }

    /// The struct and the member that `name` names, if its qualifiers lead to a struct. That need
    /// not have such a member.
    #[inline]
    pub fn member_name(&self, name: Token) -> Option<MemberName> {
        if !self.is_qualified(name) {
            return None;
        }
        let (qualifiers, member) = self.split(name);
        let (&innermost, outer) = qualifiers.split_last()?;
        let owner = self.struct_named_by(self.resolve(outer, innermost)?)?;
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
        let Binding::Type(spec) = binding else {
            return None;
        };
        let found = self
            .structs
            .binary_search_by_key(&spec.ty, |scope| scope.ty);
        found.ok().map(StructId::new)
    }

    /// The qualifiers of a name, and its last segment.
    fn split(&self, name: Token) -> (Path, Symbol) {
        if !self.is_qualified(name) {
            return (Path::new(), name.symbol);
        }
        self.budget.spend(self.text(name).len());
        let mut path: Path = self.symbols.segments(name.symbol).collect();
        let last = path.pop().unwrap_or(name.symbol);
        (path, last)
    }

    /// `None` for the global namespace.
    fn get(&self, id: NamespaceId) -> Option<&Namespace> {
        Some(&self.namespaces[id.0.checked_sub(1)? as usize])
    }

    fn descend(&self, mut namespace: NamespaceId, path: &[Symbol]) -> Option<NamespaceId> {
        for &name in path {
            namespace = *self.inner_namespaces.get(&(namespace, name))?;
        }
        Some(namespace)
    }

    fn namespace_member(&self, namespace: NamespaceId, name: Symbol) -> Option<Binding> {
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
    fn entry(&self, symbol: Symbol) -> Option<&Entry> {
        self.entries.get(self.innermost[symbol.index()] as usize)
    }
}

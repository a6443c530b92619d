//! What each name refers to.
//!
//! There are three kinds of scope:
//! - *Blocks* nest, with the global namespace as the outermost. Their names are on one stack, and
//!   an array gives the innermost entry for each symbol, so the usual lookup takes no hashing.
//! - *Namespaces* form a tree, and can be opened again.
//! - *Structs* hold their members, and lead on to their bases.
//!
//! In DXC's dialect a struct can declare types too, an enumeration is a scope, and the arguments
//! of a template are one while its tokens are read.

mod lookup;

use hlslc_common::{Dialect, Name, Span};
use hlslc_hir::{ExprId, FunctionId, StructId, TypeId, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Budget;
use super::expr::bit_field::BitField;
use super::types::TypeSpec;
use crate::symbols::{Symbol, Symbols};
use crate::token::{Kind, Token};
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
    BitField(BitField),
    /// An enumerator, or a value that is the argument of a template.
    Constant(ExprId),
    /// One of a struct, an alias or a variable. That of a function is among its overloads.
    Template(TemplateId),
}

impl Binding {
    pub fn ty(self) -> Option<TypeId> {
        match self {
            Self::Type(spec) => Some(spec.ty),
            _ => None,
        }
    }

    pub fn function(self) -> Option<FunctionId> {
        match self {
            Self::Function(last) => Some(last),
            _ => None,
        }
    }
}

/// The number that the parser has given to a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TemplateId(pub u32);

/// A scope in which the parameters of a template stand for arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArgumentsId(u32);

struct ArgumentScope {
    /// That of the instance around a member template.
    outer: Option<ArgumentsId>,
    names: Vec<(Symbol, Binding)>,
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
    /// The struct that declares it, in DXC's dialect.
    outer: Option<StructId>,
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
    pub arguments: Option<ArgumentsId>,
    /// How many of the open blocks lie outside that struct and those arguments.
    pub floor: u32,
    /// How many of the open blocks are out of sight, since they lie around the use of a template.
    pub hidden: u32,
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
    dialect: Dialect,
    context: Context,
    /// Whether a name without qualifiers can only be on the stack of entries.
    has_only_stack: bool,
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
    enumerators: FxHashMap<(TypeId, Symbol), Binding>,
    arguments: Vec<ArgumentScope>,
    /// The namespaces that each has a `using namespace` for.
    directives: FxHashMap<NamespaceId, Vec<NamespaceId>>,
    /// The same for the open blocks, with the depth of each.
    block_directives: Vec<(u32, NamespaceId)>,
}

impl<'a> Scopes<'a> {
    pub(super) fn new(
        symbols: &'a Symbols,
        tokens: usize,
        dialect: Dialect,
        budget: &'a Budget,
    ) -> Self {
        Self {
            symbols,
            budget,
            dialect,
            context: Context {
                namespace: NamespaceId::GLOBAL,
                owner: None,
                arguments: None,
                floor: 0,
                hidden: 0,
            },
            has_only_stack: true,
            depth: 0,
            entries: Vec::with_capacity(symbols.len() / 2),
            innermost: vec![NO_ENTRY; symbols.len()],
            namespaces: Vec::new(),
            inner_namespaces: FxHashMap::default(),
            namespace_members: FxHashMap::default(),
            structs: Vec::new(),
            struct_members: FxHashMap::with_capacity_and_hasher(tokens / 32, Default::default()),
            enumerators: FxHashMap::default(),
            arguments: Vec::new(),
            directives: FxHashMap::default(),
            block_directives: Vec::new(),
        }
    }

    #[inline]
    pub fn text(&self, name: Token) -> &'a str {
        if name.kind.is_word() {
            self.symbols.text(name.symbol)
        } else {
            ""
        }
    }

    /// A token for a name that the source has somewhere.
    pub fn token(&self, text: &str, span: Span) -> Token {
        Token {
            kind: Kind::Identifier,
            after_space: true,
            no_expand: false,
            symbol: self.symbols.get(text).unwrap_or_default(),
            span,
        }
    }

    /// Each name without qualifiers that is in scope, with what it refers to.
    pub fn visible(&self) -> impl Iterator<Item = (&'a str, Binding)> {
        (0..self.innermost.len() as u32).filter_map(|number| {
            let text = self.symbols.text(Symbol(number));
            let name = Some(self.token(text, Span::default())).filter(|&it| !self.is_qualified(it));
            Some((text, self.lookup(name?)?))
        })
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
        while self
            .block_directives
            .pop_if(|(depth, _)| *depth > self.depth)
            .is_some()
        {
            self.enter(self.context);
        }
    }

    #[inline]
    pub fn context(&self) -> Context {
        self.context
    }

    /// Moves into `context`, and gives the one to come back to.
    #[inline]
    pub fn enter(&mut self, context: Context) -> Context {
        self.has_only_stack = context.namespace == NamespaceId::GLOBAL
            && context.owner.is_none()
            && context.arguments.is_none()
            && context.hidden == 0
            && self.directives.is_empty()
            && self.block_directives.is_empty();
        std::mem::replace(&mut self.context, context)
    }

    /// `context`, with all the blocks that are open now out of sight.
    pub fn apart(&self, context: Context) -> Context {
        Context {
            floor: self.depth,
            hidden: self.depth,
            ..context
        }
    }

    /// Obeys a `using namespace`.
    pub fn use_namespace(&mut self, used: NamespaceId) {
        if self.depth > self.context.floor {
            self.block_directives.push((self.depth, used));
        } else {
            self.directives
                .entry(self.context.namespace)
                .or_default()
                .push(used);
        }
        self.has_only_stack = false;
    }

    /// Makes an empty scope for the arguments of a template that `context` declares.
    pub fn open_arguments(&mut self, context: Context) -> ArgumentsId {
        self.arguments.push(ArgumentScope {
            outer: context.arguments,
            names: Vec::new(),
        });
        ArgumentsId(self.arguments.len() as u32 - 1)
    }

    pub fn bind_argument(&mut self, scope: ArgumentsId, name: Token, binding: Binding) {
        self.arguments[scope.0 as usize]
            .names
            .push((name.symbol, binding));
    }

    pub fn bind_enumerator(&mut self, enumeration: TypeId, name: Token, binding: Binding) {
        self.enumerators.insert((enumeration, name.symbol), binding);
    }

    /// The context in which the members of `owner` are declared and defined.
    pub fn inside_struct(&self, owner: StructId) -> Context {
        Context {
            namespace: self.structs[owner.index()].namespace,
            owner: Some(owner),
            // In FXC the variables of a function hide the members of a struct inside it.
            floor: if self.dialect.is_dxc() { self.depth } else { 0 },
            ..self.context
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

    /// The same in DXC, where a qualifier names a namespace that exists, however that is found.
    pub fn namespace_of_definition(&mut self, name: Token) -> NamespaceId {
        let (qualifiers, _) = self.split(name);
        self.namespace_at(&qualifiers)
            .unwrap_or(self.context.namespace)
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
            outer: self.context.owner.filter(|_| self.dialect.is_dxc()),
        });
    }

    pub fn set_base(&mut self, id: StructId, base: StructId) {
        self.structs[id.index()].base = Some(base);
    }

    // Declaring names.

    /// The struct of which whatever is declared here is a member, in DXC's dialect.
    #[inline]
    pub fn struct_of_declarations(&self) -> Option<StructId> {
        self.context
            .owner
            .filter(|_| self.dialect.is_dxc() && self.depth == self.context.floor)
    }

    /// Whether a declaration of `name` goes on the stack of entries, and not into a namespace.
    #[inline]
    fn is_on_stack(&self, name: Token) -> bool {
        self.depth > 0
            || (self.context.namespace == NamespaceId::GLOBAL && !self.is_qualified(name))
    }

    /// What a new declaration of `name` would collide with.
    #[inline]
    pub fn declared_here(&self, name: Token) -> Option<Binding> {
        if let Some(owner) = self.struct_of_declarations() {
            return self.own_member(owner, name.symbol);
        }
        if !self.is_on_stack(name) {
            return self.declared_in_namespace(name);
        }
        match (self.entry(name.symbol), self.meaning(name)) {
            (Some(entry), _) if entry.depth == self.depth => Some(entry.binding),
            // The names of the numeric types are typedefs of the global namespace.
            (_, Meaning::Type(ty)) if self.depth == 0 => Some(Binding::Type(TypeSpec::plain(ty))),
            // In DXC so are these.
            _ if self.depth == 0
                && self.dialect.is_dxc()
                && matches!(self.text(name), "vector" | "matrix" | "string") =>
            {
                Some(Binding::Type(TypeSpec::plain(TypeId::VOID)))
            }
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
        if let Some(owner) = self.struct_of_declarations() {
            self.bind_member(owner, name.symbol, binding);
            return;
        }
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

    /// The same for a member of the current namespace, even inside a block.
    pub fn name_in_namespace(&self, name: &str) -> Name {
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
}

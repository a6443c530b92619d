//! What names refer to.
//!
//! A plain name is found through an array by its symbol. Only names in namespaces are looked up as text.

use hlslc_common::{Diag, Name};
use hlslc_hir::{FunctionId, StructId, Type, VariableId};
use rustc_hash::FxHashMap;

use super::{Checker, TypeSpec};
use crate::symbols::Symbol;
use crate::token::Token;
use crate::words::Meaning;

#[derive(Clone, Copy, Debug)]
pub enum Binding {
    Variable(VariableId),
    /// The last overload.
    Function(FunctionId),
    Type(TypeSpec),
    /// A field of the struct whose method is being read.
    Field(u32),
    /// A technique or a group of them, which only takes up its name.
    Technique,
}

struct Entry {
    binding: Binding,
    symbol: Symbol,
    /// The entry that this one hides.
    hidden: u32,
    depth: u32,
}

const NONE: u32 = u32::MAX;

pub(super) struct Scopes {
    /// By symbol: its innermost entry.
    innermost: Vec<u32>,
    entries: Vec<Entry>,
    /// 0 outside functions.
    depth: u32,
    /// As in `Outer::Inner::`, or empty.
    namespace: String,
    /// What namespaces declare, by full name.
    qualified: FxHashMap<Name, Binding>,
    /// The struct whose members are in scope.
    pub owner: Option<StructId>,
}

impl Scopes {
    pub fn new(symbols: usize) -> Self {
        Self {
            innermost: vec![NONE; symbols],
            entries: Vec::with_capacity(symbols / 2),
            depth: 0,
            namespace: String::new(),
            qualified: FxHashMap::default(),
            owner: None,
        }
    }

    #[inline]
    fn entry(&self, symbol: Symbol) -> Option<&Entry> {
        self.entries.get(self.innermost[symbol.index()] as usize)
    }
}

impl<'a> Checker<'a> {
    #[inline]
    pub fn text(&self, token: Token) -> &'a str {
        self.symbols.text(token.symbol)
    }

    #[inline]
    pub fn open_scope(&mut self) {
        self.scopes.depth += 1;
    }

    pub fn close_scope(&mut self) {
        let scopes = &mut self.scopes;
        scopes.depth -= 1;
        while let Some(entry) = scopes.entries.pop_if(|entry| entry.depth > scopes.depth) {
            scopes.innermost[entry.symbol.index()] = entry.hidden;
        }
    }

    /// Enters a namespace, and gives what [`Self::close_namespace`] needs.
    pub fn open_namespace(&mut self, name: Token) -> usize {
        self.namespaces.open(name.symbol);
        let outer = self.scopes.namespace.len();
        self.scopes
            .namespace
            .extend([self.symbols.text(name.symbol), "::"]);
        outer
    }

    pub fn close_namespace(&mut self, outer: usize) {
        self.namespaces.close();
        self.scopes.namespace.truncate(outer);
    }

    /// The body of `Outer::name` sees what `Outer` declares. It gives what [`Self::restore_namespace`] needs.
    pub fn enter_namespace_of(&mut self, name: Token, function: FunctionId) -> Option<String> {
        let (outer, _) = self
            .is_qualified(name)
            .then(|| self.module[function].name.rsplit_once("::"))??;
        self.spend(outer.len());
        Some(std::mem::replace(
            &mut self.scopes.namespace,
            [outer, "::"].concat(),
        ))
    }

    pub fn restore_namespace(&mut self, outer: Option<String>) {
        if let Some(outer) = outer {
            self.scopes.namespace = outer;
        }
    }

    /// Brings the members of `owner` into scope, and gives the struct whose members were.
    pub fn set_owner(&mut self, owner: Option<StructId>) -> Option<StructId> {
        std::mem::replace(&mut self.scopes.owner, owner)
    }

    /// The name with the namespaces in which it is being declared.
    #[inline]
    pub fn full_name(&self, name: Token) -> Name {
        if self.scopes.namespace.is_empty() || self.scopes.depth > 0 {
            return self.text(name).into();
        }
        self.spend(self.scopes.namespace.len());
        [&self.scopes.namespace, self.text(name)].concat().into()
    }

    /// What reflection calls a struct that is being declared with no name, as in `Fog::Layer::<unnamed>`.
    pub(super) fn unnamed_struct(&self) -> Name {
        let scope = match self.scopes.owner.filter(|_| self.in_members()) {
            Some(owner) => [&self.module[owner].name, "::"],
            None if self.scopes.depth == 0 => [&self.scopes.namespace, ""],
            None => ["", ""],
        };
        self.spend(scope[0].len());
        scope.into_iter().chain(["<unnamed>"]).collect()
    }

    #[inline]
    fn declares_by_text(&self, name: Token) -> bool {
        self.scopes.depth == 0 && (!self.scopes.namespace.is_empty() || self.is_qualified(name))
    }

    #[inline]
    pub fn is_qualified(&self, name: Token) -> bool {
        matches!(self.symbols.meaning(name.symbol), Meaning::Qualified)
    }

    /// What the innermost scope itself declares as `name`.
    #[inline]
    pub fn declared_here(&self, name: Token) -> Option<Binding> {
        if self.declares_by_text(name) {
            return self.scopes.qualified.get(&self.full_name(name)).copied();
        }
        match (
            self.scopes.entry(name.symbol),
            self.symbols.meaning(name.symbol),
        ) {
            (Some(entry), _) if entry.depth == self.scopes.depth => Some(entry.binding),
            (_, Meaning::Type(ty)) if self.scopes.depth == 0 => {
                Some(Binding::Type(TypeSpec::plain(ty)))
            }
            _ => None,
        }
    }

    #[inline]
    pub fn bind(&mut self, name: Token, binding: Binding) {
        if self.declares_by_text(name) {
            self.scopes.qualified.insert(self.full_name(name), binding);
            return;
        }
        let scopes = &mut self.scopes;
        let hidden = std::mem::replace(
            &mut scopes.innermost[name.symbol.index()],
            scopes.entries.len() as u32,
        );
        scopes.entries.push(Entry {
            binding,
            symbol: name.symbol,
            hidden,
            depth: scopes.depth,
        });
    }

    /// Binds `name`, and reports it if the scope has it already.
    pub fn declare(&mut self, name: Token, binding: Binding) {
        if self.declared_here(name).is_some() {
            self.redefinition(name);
        }
        self.bind(name, binding);
    }

    #[cold]
    pub fn redefinition(&mut self, name: Token) {
        self.error(
            name.span,
            Diag::Redefinition,
            format!("'{}' is already defined", self.text(name)),
        );
    }

    /// What a declaration has made of `name`.
    #[inline(always)]
    pub fn lookup(&self, name: Token) -> Option<Binding> {
        match self.scopes.entry(name.symbol) {
            Some(entry) if entry.depth > 0 => Some(entry.binding),
            global
                if self.scopes.owner.is_none()
                    && self.scopes.namespace.is_empty()
                    && !self.is_qualified(name) =>
            {
                global.map(|entry| entry.binding)
            }
            global => self.lookup_enclosed(name, global),
        }
    }

    #[inline(never)]
    fn lookup_enclosed(&self, name: Token, global: Option<&Entry>) -> Option<Binding> {
        self.scopes
            .owner
            .and_then(|owner| self.member(owner, name.symbol))
            .or_else(
                || match self.scopes.namespace.is_empty() && !self.is_qualified(name) {
                    true => global.map(|entry| entry.binding),
                    false => self.lookup_text(self.text(name)),
                },
            )
    }

    /// Looks in each enclosing namespace, from the inside out.
    #[inline(never)]
    pub fn lookup_text(&self, name: &str) -> Option<Binding> {
        let (mut namespace, name) = name
            .strip_prefix("::")
            .map_or((&*self.scopes.namespace, name), |name| ("", name));
        while let Some(trimmed) = namespace.strip_suffix("::") {
            self.spend(namespace.len() + name.len());
            if let Some(found) = self.global(&[namespace, name].concat()) {
                return Some(found);
            }
            namespace = &namespace[..trimmed.rfind("::").map_or(0, |at| at + 2)];
        }
        self.global(name)
    }

    fn global(&self, full_name: &str) -> Option<Binding> {
        let Some((outer, last)) = full_name.rsplit_once("::") else {
            return self.plain_global(full_name);
        };
        let in_namespace = |name: &str| self.scopes.qualified.get(name).copied();
        in_namespace(full_name).or_else(|| {
            let owner =
                self.struct_of(in_namespace(outer).or_else(|| self.plain_global(outer))?)?;
            self.member(owner, self.symbols.get(last)?)
        })
    }

    fn plain_global(&self, name: &str) -> Option<Binding> {
        let innermost = self.scopes.entry(self.symbols.get(name)?);
        let mut entries = std::iter::successors(innermost, |entry| {
            self.scopes.entries.get(entry.hidden as usize)
        });
        entries
            .find(|entry| entry.depth == 0)
            .map(|entry| entry.binding)
    }

    /// The struct, class or interface that a binding names.
    pub fn struct_of(&self, binding: Binding) -> Option<StructId> {
        let Binding::Type(spec) = binding else {
            return None;
        };
        match self.module.ty(spec.ty) {
            Type::Struct(id) | Type::Interface(id) => Some(id),
            _ => None,
        }
    }

    /// The member of a struct or of its bases.
    #[inline]
    pub fn member(&self, owner: StructId, name: Symbol) -> Option<Binding> {
        self.members
            .get(&(owner, name))
            .copied()
            .or_else(|| self.member(self.module[owner].base?, name))
    }

    /// For `Owner::member` where `Owner` is a struct: that struct, and the member's name if the source has it.
    pub fn split_member(&self, name: Token) -> Option<(StructId, Option<Symbol>)> {
        let (outer, last) = self
            .is_qualified(name)
            .then(|| self.text(name).rsplit_once("::"))??;
        Some((
            self.struct_of(self.lookup_text(outer)?)?,
            self.symbols.get(last),
        ))
    }
}

//! The functions that no name refers to directly: instances of templates, and the placeholders by
//! which a template, a `using` or a prototype in a block joins a list of overloads.

use hlslc_common::Name;
use hlslc_hir::{FunctionId, Modifiers, StructId, TypeId};

use super::{Declarator, Functions, Header};
use crate::check::types::TypeSpec;
use crate::check::{Binding, Overload, names};
use crate::token::Token;

impl Functions<'_, '_> {
    /// Adds an instance of a template, without its body. Like a static function, it is never
    /// exported.
    pub fn add_instance(&mut self, header: Header, name: Name) -> FunctionId {
        self.check_header(&header);
        let id = self.allocate(header, name, None);
        self.builder.module[id].modifiers |= Modifiers::STATIC;
        id
    }

    /// Declares a function of the current namespace inside a block. Outside that, its name is known
    /// only once it is declared again.
    pub fn declare_locally(&mut self, header: Header) {
        let name = header.declarator.name;
        self.check_header(&header);
        let last = self.scopes.lookup(name).and_then(Binding::function);
        let id = match last.and_then(|last| self.prototype(last, header.parameters)) {
            Some(known) => known,
            None => {
                let full_name = self.scopes.name_in_namespace(self.scopes.text(name));
                let id = self.allocate(header, full_name, None);
                self.overloads.undefined_locals.push(id);
                id
            }
        };
        self.add_overload(name, None, Overload::Function(id));
    }

    /// The function that a block has declared, and that `header` declares again in its namespace.
    pub(super) fn local_prototype(&mut self, header: &Header) -> Option<FunctionId> {
        if self.overloads.undefined_locals.is_empty() || header.inside.is_some() {
            return None;
        }
        let name = self
            .scopes
            .full_name(self.scopes.text(header.declarator.name));
        self.builder
            .types()
            .budget()
            .spend(self.overloads.undefined_locals.len());
        let is_same = |&id: &FunctionId| {
            self.builder.module[id].name == name && self.prototype(id, header.parameters).is_some()
        };
        let position = self.overloads.undefined_locals.iter().position(is_same)?;
        let id = self.overloads.undefined_locals.remove(position);
        self.add_overload(header.declarator.name, None, Overload::Function(id));
        Some(id)
    }

    /// Adds `overload` to those that `name` has in the current scope, which is `owner` if that is a
    /// struct.
    pub fn add_overload(&mut self, name: Token, owner: Option<StructId>, overload: Overload) {
        let last = match self.scopes.declared_here(name) {
            Some(Binding::Function(last)) => Some(last),
            Some(earlier) if !names::may_hide(self.builder, earlier) => {
                return names::redefinition(self.builder, self.scopes, name);
            }
            _ => None,
        };
        let header = Header {
            declarator: Declarator {
                modifiers: Modifiers::STATIC,
                ..Declarator::new(name, TypeSpec::plain(TypeId::VOID))
            },
            parameters: &[],
            attributes: Vec::new(),
            inside: owner,
            has_body: false,
        };
        // No entry point can have this name.
        let full_name = format!("<{}>", self.scopes.text(name));
        let placeholder = self.allocate(header, full_name.into(), last);
        self.overloads.stand_for(placeholder, overload);
        self.bind(name, owner, placeholder);
    }
}

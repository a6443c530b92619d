//! The functions that no name refers to directly: instances of templates, and the placeholders by
//! which a template or a `using` joins a list of overloads.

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

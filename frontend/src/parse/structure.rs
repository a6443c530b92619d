//! The bodies of structs, classes and interfaces.

use hlslc_common::Diag;
use hlslc_hir::{Modifiers, StructId, StructKind, TypeId};

use super::declaration::Subject;
use super::function::MethodBody;
use super::{Parsed, Parser};
use crate::check::{Binding, Site};
use crate::token::{Kind, Token};

impl Parser<'_> {
    /// A struct, class or interface: its definition, or its name after the keyword.
    pub(super) fn structure(&mut self) -> Parsed<TypeId> {
        let keyword = self.take();
        let name = (self.kind() == Kind::Identifier).then(|| self.take());
        if let Some(name) = name.filter(|_| !matches!(self.kind(), Kind::OpenBrace | Kind::Colon)) {
            return self.known_structure(name);
        }
        if name.is_some() && self.checker.in_members() {
            return Err(self.checker.diagnostics.error(
                keyword.span,
                Diag::Syntax,
                "a struct inside another cannot have a name",
            ));
        }
        let kind = match keyword.kind {
            Kind::Struct => StructKind::Struct,
            Kind::Class => StructKind::Class,
            _ => StructKind::Interface,
        };
        let (id, ty) = self
            .checker
            .begin_struct(name, kind, name.unwrap_or(keyword).span);
        let mut separator = Kind::Colon;
        while self.eat(std::mem::replace(&mut separator, Kind::Comma)) {
            if self.kind() != Kind::Identifier {
                return Err(self.missing(Kind::Identifier));
            }
            let span = self.span();
            let base = self.base_type()?;
            if base.alias.is_some() {
                self.checker.error(
                    span,
                    Diag::InvalidBase,
                    "a base cannot be named through a typedef",
                );
            }
            self.checker.add_base(id, base.ty, span);
        }
        self.expect(Kind::OpenBrace)?;
        let outer = self.checker.set_owner(Some(id));
        let result = self.members(id);
        self.checker.set_owner(outer);
        result?;
        if name.is_none() && self.kind() == Kind::Semicolon {
            return Err(self.missing(Kind::Identifier));
        }
        Ok(ty)
    }

    fn known_structure(&mut self, name: Token) -> Parsed<TypeId> {
        let Some(spec) = self.checker.type_named(name) else {
            return Err(self.missing(Kind::OpenBrace));
        };
        let declared = self
            .checker
            .struct_of(Binding::Type(spec))
            .map(|id| self.checker.module[id].name.rsplit("::").next());
        if declared != Some(self.text(name).rsplit("::").next()) {
            self.checker.error(
                name.span,
                Diag::Redefinition,
                format!("'{}' is already a type of another kind", self.text(name)),
            );
        }
        Ok(spec.ty)
    }

    /// The bodies of methods are read last, since they can name any member.
    fn members(&mut self, id: StructId) -> Parsed {
        let mut bodies: Vec<MethodBody> = Vec::new();
        self.items(Kind::CloseBrace, |parser| parser.member(id, &mut bodies))?;
        self.checker.end_struct(id);
        let end = self.at;
        for body in bodies {
            self.seek(body.start);
            self.body(body.function, &body.parameters)?;
        }
        self.seek(end);
        Ok(())
    }

    fn member(&mut self, id: StructId, bodies: &mut Vec<MethodBody>) -> Parsed {
        let attributes = self.attributes()?;
        self.templated_buffer = None;
        let spec = self.type_spec()?;
        if self.ahead(1) == Kind::OpenParen {
            bodies.extend(self.function(spec, attributes, Some(id))?);
            return Ok(());
        }
        if spec.modifiers.contains(Modifiers::STATIC) {
            return self.variables(spec, Site::Member(id));
        }
        loop {
            let declarator = self.declarator(spec, Subject::Other)?;
            if self.eat(Kind::Assign) {
                self.checker.error(
                    declarator.name.span,
                    Diag::MisplacedInitialiser,
                    "a field cannot have a default value",
                );
                self.value()?;
            }
            self.checker.add_field(id, declarator);
            if !self.eat(Kind::Comma) {
                return self.expect(Kind::Semicolon).map(drop);
            }
        }
    }
}

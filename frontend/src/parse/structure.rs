//! The definitions of structs, classes and interfaces.

use hlslc_common::Diag;
use hlslc_hir::{Modifiers, StructId, StructKind, TypeId};

use super::declaration::Subject;
use super::function::PendingBody;
use super::{Parsed, Parser};
use crate::check::declare::Site;
use crate::check::types::TypeSpec;
use crate::token::{Kind, Token};

impl Parser<'_> {
    /// A struct, class or interface: its definition, or its name after the keyword.
    pub(super) fn structure(&mut self) -> Parsed<TypeId> {
        let keyword = self.take();
        self.struct_attributes()?;
        if self.kind() != Kind::Identifier {
            let ty = self.struct_definition(keyword, None)?;
            // A struct without a name is of use only to the variables that follow.
            if self.kind() == Kind::Semicolon {
                return Err(self.missing(Kind::Identifier));
            }
            return Ok(ty);
        }
        let name = self.take();
        if !matches!(self.kind(), Kind::OpenBrace | Kind::Colon) {
            let known = self.checker.structs().referred_to(name);
            return known.ok_or_else(|| self.missing(Kind::OpenBrace));
        }
        if self.checker.structs().open().is_some() {
            let message = "a struct inside another cannot have a name";
            return Err(self.error(keyword.span, Diag::Syntax, message));
        }
        self.struct_definition(keyword, Some(name))
    }

    fn struct_definition(&mut self, keyword: Token, name: Option<Token>) -> Parsed<TypeId> {
        let kind = match keyword.kind {
            Kind::Struct => StructKind::Struct,
            Kind::Class => StructKind::Class,
            _ => StructKind::Interface,
        };
        let span = name.unwrap_or(keyword).span;
        let id = self.checker.structs().begin(name, kind, span);
        if self.eat(Kind::Colon) {
            self.base(id)?;
            while self.eat(Kind::Comma) {
                self.base(id)?;
            }
        }
        self.expect(Kind::OpenBrace)?;
        let scopes = &mut self.checker.scopes;
        let outer = scopes.enter(scopes.inside_struct(id));
        let result = self.members(id);
        self.checker.scopes.enter(outer);
        result?;
        Ok(self.builder().module.struct_type(id))
    }

    fn base(&mut self, id: StructId) -> Parsed {
        if self.kind() != Kind::Identifier {
            return Err(self.missing(Kind::Identifier));
        }
        let span = self.span();
        let base = self.base_type()?;
        self.checker.structs().add_base(id, base, span);
        Ok(())
    }

    /// The members up to the closing brace. The bodies of methods are read last, since they can
    /// name any member.
    fn members(&mut self, id: StructId) -> Parsed {
        let mut bodies = Vec::new();
        self.items(Kind::CloseBrace, |parser| parser.member(id, &mut bodies))?;
        self.checker.structs().end(id);
        let end = self.at;
        for body in &bodies {
            self.body(body)?;
        }
        self.seek(end);
        Ok(())
    }

    fn member(&mut self, id: StructId, bodies: &mut Vec<PendingBody>) -> Parsed {
        let attributes = self.attributes()?;
        self.templated_buffer = None;
        let spec = self.type_spec()?;
        if self.ahead(1) == Kind::OpenParen {
            if let Some(body) = self.header(spec, attributes, Some(id))? {
                self.skip_braces()?;
                bodies.push(body);
            }
            Ok(())
        } else if spec.modifiers.contains(Modifiers::STATIC) {
            self.variables(spec, Site::Member(id))
        } else {
            self.up_to_semicolon(|parser| parser.field(id, spec))
        }
    }

    fn field(&mut self, id: StructId, spec: TypeSpec) -> Parsed {
        let declarator = self.declarator(spec, Subject::Other)?;
        if self.kind() == Kind::Assign {
            let message = "a field cannot have a default value";
            self.error(declarator.name.span, Diag::MisplacedInitialiser, message);
            self.initialiser()?;
        }
        self.checker.structs().add_field(id, declarator);
        Ok(())
    }
}

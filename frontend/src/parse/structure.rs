//! The definitions of structs, classes and interfaces.

use hlslc_common::{Diag, HlslVersion};
use hlslc_hir::{Modifiers, StructId, StructKind, TypeId};

use super::declaration::Subject;
use super::function::PendingBody;
use super::{Parsed, Parser};
use crate::check::Binding;
use crate::check::declare::Site;
use crate::check::types::TypeSpec;
use crate::token::{Kind, Token};

fn struct_kind(keyword: Token) -> StructKind {
    match keyword.kind {
        Kind::Struct => StructKind::Struct,
        Kind::Class => StructKind::Class,
        _ => StructKind::Interface,
    }
}

impl Parser<'_> {
    /// A struct, class or interface: its definition, or its name after the keyword.
    pub(super) fn structure(&mut self) -> Parsed<TypeId> {
        let keyword = self.take();
        self.struct_attributes()?;

        if self.at_template_name() && !matches!(self.ahead(1), Kind::OpenBrace | Kind::Colon) {
            return Ok(self.base_type()?.ty);
        }
        if !self.at_name() {
            let ty = self.struct_definition(keyword, None)?;
            // A struct without a name is of use only to the variables that follow.
            if self.kind() == Kind::Semicolon && !self.is_dxc() {
                return Err(self.missing(Kind::Identifier));
            }
            return Ok(ty);
        }
        let name = self.identifier()?;
        if !matches!(self.kind(), Kind::OpenBrace | Kind::Colon) {
            let is_new = match self.kind() {
                _ if !self.is_dxc() => false,
                Kind::Semicolon => self.checker.scopes.declared_here(name).is_none(),
                _ => self.type_named(name).is_none(),
            };
            if is_new {
                let id = self
                    .checker
                    .structs()
                    .begin(Some(name), struct_kind(keyword), name.span);
                return Ok(self.builder().module.struct_type(id));
            }
            let known = self.checker.structs().referred_to(name);
            return known.ok_or_else(|| self.missing(Kind::OpenBrace));
        }
        if self.checker.structs().open().is_some() && !self.is_dxc() {
            let message = "before shader model 6, a struct inside another cannot have a name";
            return Err(self.error(keyword.span, Diag::Syntax, message));
        }
        self.struct_definition(keyword, Some(name))
    }

    fn struct_definition(&mut self, keyword: Token, name: Option<Token>) -> Parsed<TypeId> {
        let span = name.unwrap_or(keyword).span;
        let id = self
            .checker
            .structs()
            .begin(name, struct_kind(keyword), span);
        self.struct_body(id)?;
        Ok(self.builder().module.struct_type(id))
    }

    /// The bases and the members of `id`.
    pub(super) fn struct_body(&mut self, id: StructId) -> Parsed {
        self.checker.structs().begin_definition(id);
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
        result
    }

    fn base(&mut self, id: StructId) -> Parsed {
        if self.kind() != Kind::Identifier {
            return Err(self.missing(Kind::Identifier));
        }
        let span = self.span();
        let base = self.base_type()?;
        self.complete(base.ty);
        self.checker.structs().add_base(id, base, span);
        Ok(())
    }

    /// The members up to the closing brace. The bodies of methods are read last, since they can
    /// name any member, even of a struct around this one.
    fn members(&mut self, id: StructId) -> Parsed {
        let mut bodies = Vec::new();
        let outer = self.inner_bodies.replace(Vec::new());
        let result = self.items(Kind::CloseBrace, |parser| parser.member(id, &mut bodies));
        bodies.extend(
            std::mem::replace(&mut self.inner_bodies, outer)
                .into_iter()
                .flatten(),
        );
        result?;
        self.checker.structs().end(id);
        if self.is_dxc()
            && let Some(outer) = &mut self.inner_bodies
        {
            outer.append(&mut bodies);
        }
        let end = self.at;
        for body in &bodies {
            self.body(body)?;
        }
        self.seek(end);
        Ok(())
    }

    fn member(&mut self, id: StructId, bodies: &mut Vec<PendingBody>) -> Parsed {
        if let Some(result) = self.dxc_declaration() {
            return result;
        }
        match self.kind() {
            Kind::Semicolon if self.is_dxc() => return self.expect(Kind::Semicolon),
            Kind::Typedef if self.is_dxc() => return self.typedef(),
            Kind::Operator => return self.conversion_operator(),
            _ => {}
        }
        let attributes = self.attributes()?;
        self.templated_buffer = None;
        let spec = self.type_spec()?;
        if self.is_dxc() && self.kind() == Kind::Semicolon {
            self.anonymous_member(id, spec);
            return self.expect(Kind::Semicolon);
        }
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

    /// `operator float() { ... }`. DXC takes one, and never calls it: a cast converts the fields.
    fn conversion_operator(&mut self) -> Parsed {
        self.require_version(HlslVersion::V2021)?;
        self.take();
        self.type_spec()?;
        self.expect(Kind::OpenParen)?;
        self.eat(Kind::Void);
        self.expect(Kind::CloseParen)?;

        if self.eat(Kind::Semicolon) {
            Ok(())
        } else {
            self.skip_braces()
        }
    }

    /// A type that no name follows. A struct that has none itself gives its fields to `id`.
    fn anonymous_member(&mut self, id: StructId, spec: TypeSpec) {
        let span = self.span();
        if let Some(inner) = self.checker.scopes.struct_of(spec.ty)
            && spec.alias.is_none()
        {
            self.checker.structs().add_anonymous(id, inner, span);
        }
    }

    /// Whether the colon that comes next is that of a bit field, and not of a semantic.
    pub(super) fn at_bit_width(&self) -> bool {
        let next = self.tokens[(self.at + 1).min(self.tokens.len() - 1)];
        self.kind() == Kind::Colon
            && match next.kind {
                Kind::Identifier if self.is_dxc() => {
                    matches!(
                        self.checker.scopes.lookup(next),
                        Some(Binding::Constant(_) | Binding::Template(_))
                    ) || matches!(self.checker.scopes.lookup(next), Some(Binding::Variable(id)) if self.checker.builder.constant_variable(id).is_some())
                }
                kind => matches!(
                    kind,
                    Kind::Integer | Kind::OpenParen | Kind::Sizeof | Kind::Minus | Kind::Plus
                ),
            }
    }

    fn field(&mut self, id: StructId, spec: TypeSpec) -> Parsed {
        if spec.buffer.is_some() && self.is_dxc() {
            self.checker.variables().note_buffer_field(id);
        }
        let mut declarator = self.declarator(spec, Subject::Field)?;
        if self.kind() == Kind::Colon {
            if !self.options().dialect.at_least(HlslVersion::V2021) {
                let message = "syntax error: a bit field needs shader model 6 and HLSL 2021";
                return Err(self.error(self.span(), Diag::Syntax, message));
            }
            self.take();
            let width = self.assignment()?;
            self.decorations(&mut declarator, Subject::Field)?;
            self.checker.structs().add_bit_field(id, declarator, width);
            return Ok(());
        }
        if self.kind() == Kind::Assign {
            let message = "a field cannot have a default value";
            self.error(declarator.name.span, Diag::MisplacedInitialiser, message);
            self.initialiser()?;
        }
        self.checker.structs().add_field(id, declarator);
        Ok(())
    }
}

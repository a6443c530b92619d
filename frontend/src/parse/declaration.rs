//! Declarations: variables with their semantics and registers, typedefs, buffers and namespaces.

use hlslc_common::{Profile, Span};
use hlslc_hir::{Buffer, BufferId, BufferKind, ExprId, Modifiers, Register, Semantic, StatementKind, Storage, Type};

use super::{Parsed, Parser};
use crate::check::{Declarator, INVALID, Initialiser, Model, Site, TypeSpec};
use crate::token::{Kind, Token};
use crate::words::Meaning;

impl Parser<'_> {
    /// Global declarations up to `close`.
    pub(super) fn declarations(&mut self, buffer: Option<BufferId>, close: Kind) -> Parsed {
        self.items(close, |parser| parser.nested(|parser| parser.declaration(buffer)))
    }

    fn declaration(&mut self, buffer: Option<BufferId>) -> Parsed {
        match self.kind() {
            Kind::Semicolon => return self.expect(Kind::Semicolon).map(drop),
            Kind::Typedef => return self.typedef(),
            Kind::Namespace => return self.namespace(buffer),
            Kind::Technique | Kind::Technique10 | Kind::Technique11 => return self.technique(None),
            Kind::FxGroup => return self.group(),
            Kind::Cbuffer | Kind::Tbuffer => return self.buffer(Modifiers::empty()),
            Kind::Modifier | Kind::Identifier if matches!(self.ahead(1), Kind::Cbuffer | Kind::Tbuffer) => {
                let token = self.peek();
                if let Meaning::Modifier(modifier) = self.checker.symbols.meaning(token.symbol)
                    && self.checker.type_named(token).is_none()
                {
                    self.take();
                    return self.buffer(modifier);
                }
            }
            _ => {}
        }
        let attributes = self.attributes()?;
        self.templated_buffer = None;
        let spec = self.type_spec()?;
        if self.ahead(1) == Kind::OpenParen {
            return self.function(spec, attributes, None).map(drop);
        }
        self.variables(spec, Site::Global(buffer))
    }

    fn namespace(&mut self, buffer: Option<BufferId>) -> Parsed {
        self.take();
        let name = self.expect(Kind::Identifier)?;
        self.expect(Kind::OpenBrace)?;
        let outer = self.checker.open_namespace(self.text(name));
        let result = self.declarations(buffer, Kind::CloseBrace);
        self.checker.close_namespace(outer);
        result
    }

    fn buffer(&mut self, modifiers: Modifiers) -> Parsed {
        let kind = if self.take().kind == Kind::Cbuffer { BufferKind::Constant } else { BufferKind::Texture };
        let mut declarator = Declarator::new(self.expect(Kind::Identifier)?, hlslc_hir::TypeId::VOID, modifiers);
        self.decorations(&mut declarator, false)?;
        self.expect(Kind::OpenBrace)?;
        let id = self.new_buffer(kind, false, &mut declarator);
        self.declarations(Some(id), Kind::CloseBrace)
    }

    /// The buffer takes the declarator's registers and annotations.
    fn new_buffer(&mut self, kind: BufferKind, templated: bool, declarator: &mut Declarator) -> BufferId {
        let name = if templated { self.checker.full_name(declarator.name) } else { self.text(declarator.name).into() };
        self.checker.module.buffers.alloc(Buffer {
            name,
            kind,
            templated,
            modifiers: declarator.modifiers,
            registers: std::mem::take(&mut declarator.registers),
            members: Vec::new(),
            annotations: std::mem::take(&mut declarator.annotations),
            span: declarator.name.span,
        })
    }

    pub(super) fn typedef(&mut self) -> Parsed {
        self.take();
        let spec = self.type_spec()?;
        loop {
            let mut declarator = Declarator::new(self.expect(Kind::Identifier)?, spec.ty, spec.modifiers);
            (declarator.ty, declarator.implicit_length) = self.dimensions(spec.ty)?;
            self.checker.typedef(spec, &declarator);
            if !self.eat(Kind::Comma) {
                return self.expect(Kind::Semicolon).map(drop);
            }
        }
    }

    /// The names that follow a type, up to the semicolon.
    pub(super) fn variables(&mut self, mut spec: TypeSpec, declared_at: Site) -> Parsed {
        let templated = self.templated_buffer.take();
        if templated.is_some() && !matches!(declared_at, Site::Global(_)) {
            spec.modifiers |= Modifiers::CONST;
        }
        if self.kind() == Kind::Semicolon
            && matches!(self.checker.module.ty(spec.ty), Type::Struct(_) | Type::Interface(_))
        {
            self.take();
            return Ok(());
        }
        loop {
            let mut declarator = self.declarator(spec, matches!(declared_at, Site::Global(Some(_))))?;
            let site = match (templated, declared_at) {
                (Some(kind), Site::Global(_)) => Site::Global(Some(self.new_buffer(kind, true, &mut declarator))),
                _ => declared_at,
            };
            let (implicit_length, span) = (declarator.implicit_length, declarator.name.span);
            let is_array = implicit_length || matches!(self.checker.module.ty(declarator.ty), Type::Array { .. });
            let id = self.checker.begin_variable(declarator, site);
            let initialiser = match self.kind() {
                Kind::OpenBrace => self.state_blocks(is_array)?,
                _ => self.initialiser()?,
            };
            self.checker.finish_variable(id, implicit_length, initialiser, site);
            if self.checker.module[id].storage == Storage::Local {
                self.push(StatementKind::Declare(id), span);
            }
            if !self.eat(Kind::Comma) {
                return self.expect(Kind::Semicolon).map(drop);
            }
        }
    }

    /// A name with its dimensions, semantic, registers and annotations.
    #[inline]
    pub(super) fn declarator(&mut self, spec: TypeSpec, in_buffer: bool) -> Parsed<Declarator> {
        if self.kind() == Kind::Identifier && self.is_buffer_keyword(self.peek()) {
            return Err(self.missing(Kind::Identifier));
        }
        let mut declarator = Declarator::new(self.expect(Kind::Identifier)?, spec.ty, spec.modifiers);
        (declarator.ty, declarator.implicit_length) = self.dimensions(spec.ty)?;
        if matches!(self.kind(), Kind::Colon | Kind::Less) {
            self.decorations(&mut declarator, in_buffer)?;
        }
        Ok(declarator)
    }

    pub(super) fn decorations(&mut self, declarator: &mut Declarator, in_buffer: bool) -> Parsed {
        while self.eat(Kind::Colon) {
            let token = self.peek();
            match token.kind {
                Kind::Register => self.register(&mut declarator.registers)?,
                Kind::PackOffset => {
                    declarator.pack_offset = Some(self.pack_offset()?);
                    if !in_buffer {
                        self.checker.error(
                            token.span,
                            3091,
                            "only a member of a constant buffer can have a packoffset",
                        );
                    }
                }
                Kind::Identifier => {
                    self.take();
                    declarator.semantic = Some(Semantic { text: self.text(token).into(), span: token.span });
                }
                _ => return Err(self.unexpected("a semantic")),
            }
        }
        declarator.annotations = self.annotations()?;
        Ok(())
    }

    /// `register([profile,] t0[[offset]] [, space1])`
    fn register(&mut self, registers: &mut Vec<Register>) -> Parsed {
        let span = self.take().span;
        self.expect(Kind::OpenParen)?;
        let mut name = self.expect(Kind::Identifier)?;
        let mut profile = None;
        if self.kind() == Kind::Comma && (is_target(self.text(name)) || self.space_at(self.at + 1).is_none()) {
            if !is_target(self.text(name)) {
                self.checker.error(
                    name.span,
                    3089,
                    format!("'{}' is not a profile or a shader stage", self.text(name)),
                );
            }
            self.take();
            profile = Some(self.text(name).into());
            name = self.expect(Kind::Identifier)?;
        }
        let text = self.text(name);
        let digits = &text[1..][..text[1..].bytes().take_while(u8::is_ascii_digit).count()];
        if self.checker.options.model == Model::FiveOne
            && profile.is_none()
            && (digits.is_empty() || digits.len() + 1 < text.len())
        {
            self.checker.error(name.span, 3591, format!("'{text}' is not a register"));
        }
        let mut index = digits.parse().unwrap_or(u32::MAX);
        if self.eat(Kind::OpenBracket) {
            let offset = self.expression()?;
            index = index.saturating_add(self.checker.integer_value(offset).unwrap_or(0) as u32);
            self.expect(Kind::CloseBracket)?;
        }
        let mut space = None;
        if self.eat(Kind::Comma) {
            space = Some(self.space_at(self.at).ok_or_else(|| self.unexpected("a register space"))?);
            self.take();
        }
        self.expect(Kind::CloseParen)?;
        let new = Register { profile, class: text.as_bytes()[0].to_ascii_lowercase(), index, space, span };
        if new.profile.is_some()
            && registers.iter().any(|old| old.profile == new.profile && old.class == new.class && old.index != index)
        {
            self.checker.error(span, 3115, "two registers of one kind are given for one profile");
        }
        registers.push(new);
        Ok(())
    }

    /// The number of the `spaceN` at `at`.
    fn space_at(&self, at: usize) -> Option<u32> {
        let token = Some(self.tokens[at]).filter(|token| token.kind == Kind::Identifier)?;
        let (word, number) = self.text(token).split_at_checked("space".len())?;
        word.eq_ignore_ascii_case("space").then(|| number.parse().ok())?
    }

    /// `packoffset(c2.y)`, in components.
    fn pack_offset(&mut self) -> Parsed<u32> {
        self.take();
        self.expect(Kind::OpenParen)?;
        let name = self.expect(Kind::Identifier)?;
        let row = self
            .text(name)
            .strip_prefix(['c', 'C'])
            .and_then(|digits| if digits.is_empty() { Some(0) } else { digits.parse::<u32>().ok() });
        let row = row.unwrap_or_else(|| self.bad_offset(name, 3541));
        let mut component = 0;
        if self.eat(Kind::Dot) {
            let letter = self.expect(Kind::Identifier)?;
            let known = ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|&known| known == self.text(letter));
            component = known.map_or_else(|| self.bad_offset(letter, 3530), |index| index as u32 % 4);
        }
        self.expect(Kind::CloseParen)?;
        Ok(row.saturating_mul(4).saturating_add(component))
    }

    fn bad_offset(&mut self, token: Token, code: u16) -> u32 {
        if self.checker.options.model != Model::Direct3d9 {
            self.checker.error(token.span, code, format!("'{}' does not belong in a packoffset", self.text(token)));
        }
        0
    }

    /// `= value`, if that follows.
    #[inline]
    pub(super) fn initialiser(&mut self) -> Parsed<Initialiser> {
        if self.eat(Kind::Assign) { self.value() } else { Ok(Initialiser::None) }
    }

    pub(super) fn value(&mut self) -> Parsed<Initialiser> {
        if self.kind() != Kind::OpenBrace {
            return self.assignment().map(Initialiser::Expr);
        }
        let mut items = Vec::new();
        self.list(&mut items)?;
        Ok(Initialiser::List(items))
    }

    /// `{ a, { b, c }, }`, flattened.
    pub(super) fn list(&mut self, items: &mut Vec<ExprId>) -> Parsed {
        self.expect(Kind::OpenBrace)?;
        loop {
            if self.kind() == Kind::OpenBrace {
                self.nested(|parser| parser.list(items))?;
            } else {
                items.push(self.assignment()?);
            }
            if !self.eat(Kind::Comma) || self.kind() == Kind::CloseBrace {
                return self.expect(Kind::CloseBrace).map(drop);
            }
        }
    }

    /// Reports `expr` unless it was reported before.
    pub(super) fn refuse(&mut self, expr: ExprId, span: Span, code: u16, message: &str) {
        if expr != INVALID {
            self.checker.error(span, code, message);
        }
    }
}

/// Whether `register` can be limited to `name`.
fn is_target(name: &str) -> bool {
    matches!(name, "vs" | "ps" | "gs" | "hs" | "ds" | "cs") || Profile::parse(name).is_some()
}

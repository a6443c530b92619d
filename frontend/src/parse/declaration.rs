//! Declarations: variables with their semantics and registers, typedefs, buffers and namespaces.

use hlslc_common::{Diag, Span};
use hlslc_hir::{
    Buffer, BufferId, BufferKind, ExprId, Modifiers, Semantic, StatementKind, Storage, Type,
};

use super::{Parsed, Parser};
use crate::check::{Declarator, INVALID, Initialiser, Site, TypeSpec};
use crate::token::Kind;
use crate::words::Meaning;

/// What a declarator declares, as far as its `register` and `packoffset` care.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    /// A `cbuffer` or `tbuffer`.
    Buffer,
    BufferMember,
    Other,
}

impl Parser<'_> {
    /// Global declarations up to `close`.
    pub(super) fn declarations(&mut self, buffer: Option<BufferId>, close: Kind) -> Parsed {
        self.items(close, |parser| parser.declaration(buffer))
    }

    fn declaration(&mut self, buffer: Option<BufferId>) -> Parsed {
        match self.kind() {
            Kind::Semicolon => return self.expect(Kind::Semicolon).map(drop),
            Kind::Typedef => return self.typedef(),
            Kind::Namespace => return self.namespace(buffer),
            Kind::Technique | Kind::Technique10 | Kind::Technique11 => return self.technique(None),
            Kind::FxGroup => return self.group(),
            Kind::Cbuffer | Kind::Tbuffer => return self.buffer(Modifiers::empty()),
            Kind::Modifier | Kind::Identifier
                if matches!(self.ahead(1), Kind::Cbuffer | Kind::Tbuffer) && self.at_modifier() =>
            {
                let token = self.take();
                return match self.checker.symbols.meaning(token.symbol) {
                    Meaning::Modifier(modifier @ (Modifiers::SHARED | Modifiers::SINGLE)) => {
                        self.buffer(modifier)
                    }
                    _ => Err(self.checker.diagnostics.error(
                        token.span,
                        Diag::ConflictingModifiers,
                        format!("a buffer cannot be '{}'", self.text(token)),
                    )),
                };
            }
            _ => {}
        }
        let attributes = self.attributes()?;
        self.templated_buffer = None;
        let spec = self.type_spec()?;
        if self.ahead(1) == Kind::OpenParen || !attributes.is_empty() {
            return self.function(spec, attributes, None).map(drop);
        }
        self.variables(spec, Site::Global(buffer))
    }

    fn namespace(&mut self, buffer: Option<BufferId>) -> Parsed {
        self.take();
        let name = self.expect(Kind::Identifier)?;
        self.expect(Kind::OpenBrace)?;
        let outer = self.checker.open_namespace(name);
        let result = self.declarations(buffer, Kind::CloseBrace);
        self.checker.close_namespace(outer);
        result
    }

    fn buffer(&mut self, modifiers: Modifiers) -> Parsed {
        let kind = if self.take().kind == Kind::Cbuffer {
            BufferKind::Constant
        } else {
            BufferKind::Texture
        };
        let mut declarator = Declarator::new(
            self.expect(Kind::Identifier)?,
            hlslc_hir::TypeId::VOID,
            modifiers,
        );
        self.decorations(&mut declarator, Subject::Buffer)?;
        self.expect(Kind::OpenBrace)?;
        let id = self.new_buffer(kind, false, &mut declarator);
        self.declarations(Some(id), Kind::CloseBrace)
    }

    /// The buffer takes the declarator's registers and annotations.
    fn new_buffer(
        &mut self,
        kind: BufferKind,
        templated: bool,
        declarator: &mut Declarator,
    ) -> BufferId {
        let name = self.checker.full_name(declarator.name);
        let id = self.checker.module.buffers.alloc(Buffer {
            name,
            kind,
            templated,
            modifiers: declarator.modifiers,
            registers: std::mem::take(&mut declarator.registers),
            members: Vec::new(),
            annotations: std::mem::take(&mut declarator.annotations),
            span: declarator.name.span,
        });
        self.checker.namespaces.add_buffer(id);
        id
    }

    pub(super) fn typedef(&mut self) -> Parsed {
        self.take();
        let spec = self.type_spec()?;
        loop {
            let mut declarator =
                Declarator::new(self.expect(Kind::Identifier)?, spec.ty, spec.modifiers);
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
            && spec.modifiers.is_empty()
            && matches!(
                self.checker.module.ty(spec.ty),
                Type::Struct(_) | Type::Interface(_)
            )
        {
            self.take();
            return Ok(());
        }
        loop {
            let subject = if let Site::Global(Some(_)) = declared_at {
                Subject::BufferMember
            } else {
                Subject::Other
            };
            let mut declarator = self.nested(|parser| parser.declarator(spec, subject))?;
            let site = match (templated, declared_at) {
                (Some(kind), Site::Global(_)) => {
                    Site::Global(Some(self.new_buffer(kind, true, &mut declarator)))
                }
                _ => declared_at,
            };
            let (implicit_length, span) = (declarator.implicit_length, declarator.name.span);
            let id = self.checker.begin_variable(declarator, site);
            let outer = self
                .checker
                .initialising
                .replace(self.checker.module[id].storage);
            let initialiser = if self.kind() == Kind::OpenBrace {
                self.state_blocks()
            } else {
                self.initialiser()
            };
            let result = initialiser.map(|value| {
                self.checker
                    .finish_variable(id, implicit_length, value, site)
            });
            self.checker.initialising = outer;
            result?;
            if self.checker.module[id].storage == Storage::Local {
                self.push(StatementKind::Declare(id), span);
            }
            if !self.eat(Kind::Comma) {
                return self.expect(Kind::Semicolon).map(drop);
            }
        }
    }

    /// The type for the name that comes next: a matrix that has no majority yet takes the one in force there.
    #[inline]
    fn at_name(&mut self, spec: TypeSpec) -> TypeSpec {
        self.obey_pragmas();
        spec.or_majority(self.checker.majority)
    }

    /// A name with its dimensions, semantic, registers and annotations.
    #[inline]
    pub(super) fn declarator(&mut self, spec: TypeSpec, subject: Subject) -> Parsed<Declarator> {
        if self.kind() == Kind::Identifier && self.is_buffer_keyword(self.peek()) {
            return Err(self.missing(Kind::Identifier));
        }
        let spec = self.at_name(spec);
        let mut declarator =
            Declarator::new(self.expect(Kind::Identifier)?, spec.ty, spec.modifiers);
        (declarator.ty, declarator.implicit_length) = self.dimensions(spec.ty)?;
        declarator.type_alias = spec.alias;
        if matches!(self.kind(), Kind::Colon | Kind::Less) {
            self.decorations(&mut declarator, subject)?;
        }
        Ok(declarator)
    }

    pub(super) fn decorations(&mut self, declarator: &mut Declarator, subject: Subject) -> Parsed {
        while self.eat(Kind::Colon) {
            let token = self.peek();
            match token.kind {
                Kind::Register => self.register(&mut declarator.registers, subject)?,
                Kind::PackOffset => {
                    declarator.pack_offset = Some(self.pack_offset()?);
                    if subject != Subject::BufferMember {
                        self.checker.error(
                            token.span,
                            Diag::MisplacedPackoffset,
                            "only a member of a constant buffer can have a packoffset",
                        );
                    }
                }
                Kind::Identifier => {
                    self.take();
                    declarator.semantic = Some(Semantic {
                        text: self.text(token).into(),
                        span: token.span,
                    });
                }
                _ => return Err(self.unexpected("a semantic")),
            }
        }
        declarator.annotations = self.annotations()?;
        Ok(())
    }

    /// `= value`, if that follows.
    #[inline]
    pub(super) fn initialiser(&mut self) -> Parsed<Initialiser> {
        if self.eat(Kind::Assign) {
            self.value()
        } else {
            Ok(Initialiser::None)
        }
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
    pub(super) fn refuse(&mut self, expr: ExprId, span: Span, code: Diag, message: &str) {
        if expr != INVALID {
            self.checker.error(span, code, message);
        }
    }
}

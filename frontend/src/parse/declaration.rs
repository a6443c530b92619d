//! Declarations: variables with their semantics and registers, typedefs, buffers and namespaces.

use hlslc_common::Diag;
use hlslc_common::reflection::Shape;
use hlslc_hir::{
    BufferId, BufferKind, ExprId, Modifiers, Object, Semantic, StatementKind, Storage, Type,
    TypeId, VariableId, View,
};

use super::{Parsed, Parser};
use crate::check::declare::{self, Declarator, Initialiser, Site, Unfinished};
use crate::check::predefined::Predefined;
use crate::check::types::TypeSpec;
use crate::token::Kind;
use crate::words::Meaning;

/// What a declarator declares, as far as its `register` and `packoffset` care.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    /// A `cbuffer` or `tbuffer`.
    Buffer,
    BufferMember,
    Field,
    Parameter,
    Other,
}

impl Parser<'_> {
    /// Global declarations up to `close`. `buffer` is the one whose braces enclose them.
    pub(super) fn declarations(&mut self, buffer: Option<BufferId>, close: Kind) -> Parsed {
        self.items(close, |parser| parser.declaration(buffer))
    }

    pub(super) fn declaration(&mut self, buffer: Option<BufferId>) -> Parsed {
        if self.at_double_brackets() {
            self.leading_vulkan()?;
        }
        if let Some(result) = self.dxc_declaration() {
            return result;
        }
        match self.kind() {
            Kind::Semicolon => self.expect(Kind::Semicolon),
            Kind::Typedef => self.typedef(),
            Kind::Namespace => self.namespace(buffer),
            Kind::Technique | Kind::Technique10 | Kind::Technique11 => self.technique(None),
            Kind::FxGroup if !self.is_dxc() => self.group(),
            Kind::Cbuffer | Kind::Tbuffer => self.buffer(Modifiers::empty()),
            _ if matches!(self.ahead(1), Kind::Cbuffer | Kind::Tbuffer) && self.at_modifier() => {
                self.buffer_with_modifier()
            }
            _ if let Some(Predefined::Subobject(kind)) = self.at_predefined()
                && self.options().dialect.is_dxc() =>
            {
                self.subobject(kind)
            }
            _ => self.function_or_variables(buffer),
        }
    }

    fn function_or_variables(&mut self, buffer: Option<BufferId>) -> Parsed {
        let attributes = self.attributes()?;
        self.templated_buffer = None;
        let spec = self.type_spec()?;
        if self.at_function_name() || !(attributes.is_empty() || self.is_dxc()) {
            self.function(spec, attributes)
        } else {
            self.variables(spec, Site::Global(buffer))
        }
    }

    fn namespace(&mut self, buffer: Option<BufferId>) -> Parsed {
        self.take();
        let name = self.identifier()?;
        self.expect(Kind::OpenBrace)?;
        if self.is_dxc() && self.checker.scopes.is_qualified(name) {
            self.error(
                name.span,
                Diag::Syntax,
                "each namespace must be opened by itself",
            );
        }
        let outer = self.checker.variables().open_namespace(name);
        let result = self.declarations(buffer, Kind::CloseBrace);
        self.checker.scopes.enter(outer);
        result
    }

    /// An effect's `shared cbuffer` or `single cbuffer`.
    fn buffer_with_modifier(&mut self) -> Parsed {
        let word = self.take();
        if let Meaning::Modifier(modifier @ (Modifiers::SHARED | Modifiers::SINGLE)) =
            self.meaning(word)
            && !(modifier == Modifiers::SINGLE && self.is_dxc())
        {
            return self.buffer(modifier);
        }
        let message = format!("a buffer cannot be '{}'", self.text(word));
        Err(self.error(word.span, Diag::ConflictingModifiers, message))
    }

    fn buffer(&mut self, modifiers: Modifiers) -> Parsed {
        let kind = match self.take().kind {
            Kind::Cbuffer => BufferKind::Constant,
            _ => BufferKind::Texture,
        };
        let mut declarator = Declarator::new(self.identifier()?, TypeSpec::plain(TypeId::VOID));
        declarator.modifiers = modifiers;
        declarator.vulkan = self.take_vulkan()?;
        self.decorations(&mut declarator, Subject::Buffer)?;
        self.expect(Kind::OpenBrace)?;
        let id = self.checker.variables().buffer(kind, &mut declarator);
        self.declarations(Some(id), Kind::CloseBrace)
    }

    pub(super) fn typedef(&mut self) -> Parsed {
        self.take();
        let spec = self.type_spec()?;
        self.up_to_semicolon(|parser| {
            let mut declarator = Declarator::new(parser.identifier()?, spec);
            declarator.ty = parser.dimensions(spec.ty)?;
            parser.checker.variables().typedef(spec, &declarator);
            Ok(())
        })
    }

    /// One or more of what `parse` reads, with commas between them and a semicolon after them.
    #[inline]
    pub(super) fn up_to_semicolon(&mut self, mut parse: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        loop {
            parse(self)?;
            if !self.eat(Kind::Comma) {
                return self.expect(Kind::Semicolon);
            }
        }
    }

    /// The variables that follow a type, up to the semicolon.
    pub(super) fn variables(&mut self, mut spec: TypeSpec, site: Site) -> Parsed {
        let mut templated_buffer = self.templated_buffer.take();
        let is_uniform = matches!(site, Site::Global(_))
            && !(self.options().dialect.is_dxc() && spec.modifiers.contains(Modifiers::STATIC));
        if templated_buffer.is_some() && !is_uniform {
            // A local `ConstantBuffer<T>` is only a `T`, which FXC does not let code assign.
            if !self.options().dialect.is_dxc() {
                spec.modifiers |= Modifiers::CONST;
            }
            templated_buffer = None;
        }
        let is_struct = |ty| matches!(ty, Type::Struct(_) | Type::Interface(_));
        if self.kind() == Kind::Semicolon
            && (self.is_dxc()
                || (spec.modifiers.is_empty() && is_struct(self.builder().module.ty(spec.ty))))
        {
            // `struct S { ... };` declares only the type.
            if self.is_dxc()
                && !matches!(site, Site::Member(_))
                && self.builder().types().is_unnamed(spec.ty)
            {
                let message = "a struct without a name has to declare something";
                self.error(self.span(), Diag::Syntax, message);
            }
            return self.expect(Kind::Semicolon);
        }
        self.up_to_semicolon(|parser| parser.variable(spec, site, templated_buffer))
    }

    fn variable(
        &mut self,
        spec: TypeSpec,
        mut site: Site,
        templated_buffer: Option<BufferKind>,
    ) -> Parsed {
        let subject = match site {
            Site::Global(Some(_)) => Subject::BufferMember,
            _ => Subject::Other,
        };
        let mut declarator = self.nested(|parser| parser.declarator(spec, subject))?;
        let span = declarator.name.span;
        let templated_buffer = templated_buffer.or_else(|| self.implied_buffer(&declarator, site));
        let mut variables = self.checker.variables();
        if let Some(kind) = templated_buffer {
            site = Site::Global(Some(variables.templated_buffer(kind, &mut declarator)));
        }
        let variable = variables.begin(declarator, site);

        let first_expr = self.builder().module.exprs.len();
        let result = self.initialise(variable);
        match (self.builder().module[variable.id].storage, site) {
            (Storage::Local, _) => self.push(StatementKind::Declare(variable.id), span),
            (Storage::Static, Site::Local | Site::Loop) if self.is_dxc() => {
                let statement = declare::initialise_once(self.builder(), variable.id, first_expr);
                self.statements.extend(statement);
            }
            _ => {}
        }
        result
    }

    /// Whether `id` is an object of effects in DXC, which does not look at its value.
    fn is_ignored_object(&self, id: VariableId) -> bool {
        let builder = &self.checker.builder;
        self.is_dxc()
            && matches!(
                builder.types().innermost(builder.module[id].ty),
                Type::Object(
                    Object::Effect(_)
                        | Object::View(View {
                            shape: Shape::None,
                            ..
                        })
                )
            )
    }

    /// Reads the initial value of `variable`, if one follows, and finishes its declaration.
    #[inline]
    pub(super) fn initialise(&mut self, variable: Unfinished) -> Parsed {
        let storage = self.checker.builder.module[variable.id].storage;
        let outer = self.builder().set_initialising(Some(storage));
        let initialiser = match self.kind() {
            Kind::OpenBrace => self.state_blocks(),
            Kind::Assign if self.is_ignored_object(variable.id) => {
                self.skip_value().map(|()| Initialiser::None)
            }
            Kind::Assign if self.at_new_query(variable.id) => {
                self.new_query(variable.id).map(|()| Initialiser::None)
            }
            Kind::Assign if self.ahead(1) == Kind::StateBlock && self.is_dxc() => {
                self.state_blocks()
            }
            _ => self.initialiser(),
        };
        let result = initialiser.map(|value| self.checker.variables().finish(variable, value));
        self.builder().set_initialising(outer);
        result
    }

    /// A name with its dimensions, semantic, registers and annotations.
    #[inline]
    pub(super) fn declarator(&mut self, spec: TypeSpec, subject: Subject) -> Parsed<Declarator> {
        if self.at_buffer_keyword() {
            return Err(self.missing(Kind::Identifier));
        }
        // After a struct without its semicolon, the next declaration's type would be taken as a name.
        if self.ahead(1) == Kind::Identifier
            && self.at > 0
            && self.tokens[self.at - 1].kind == Kind::CloseBrace
        {
            let brace = self.tokens[self.at - 1].span;
            return Err(self.error(
                brace,
                hlslc_common::Diag::Syntax,
                "syntax error: expected ';' after this '}'",
            ));
        }
        // A matrix that has no majority yet takes the one in force at the name.
        self.obey_pragmas();
        let spec = spec.or_majority(self.default_majority);
        let mut declarator = if self.is_dxc() {
            self.dxc_declarator(spec, subject)?
        } else {
            Declarator::new(self.identifier()?, spec)
        };
        self.trailing_vulkan(&mut declarator)?;
        declarator.ty = self.dimensions(spec.ty)?;
        self.trailing_vulkan(&mut declarator)?;
        if matches!(self.kind(), Kind::Colon | Kind::Less)
            && !(subject == Subject::Field && self.at_bit_width())
        {
            self.decorations(&mut declarator, subject)?;
        }
        Ok(declarator)
    }

    /// The name of a declarator in DXC. A parameter or a bit field may have none.
    fn dxc_declarator(&mut self, spec: TypeSpec, subject: Subject) -> Parsed<Declarator> {
        self.complete(spec.ty);
        let is_unnamed = match subject {
            Subject::Parameter => !self.kind().is_word(),
            Subject::Field => self.kind() == Kind::Colon,
            _ => false,
        };
        let (name, qualifier) = if is_unnamed {
            (self.peek(), None)
        } else {
            self.declared_name()?
        };
        Ok(Declarator {
            qualifier,
            ..Declarator::new(name, spec)
        })
    }

    /// Any number of `: semantic`, `: register(...)` and `: packoffset(...)`, then annotations.
    pub(super) fn decorations(&mut self, declarator: &mut Declarator, subject: Subject) -> Parsed {
        while self.eat(Kind::Colon) {
            let token = self.peek();
            match token.kind {
                Kind::Register => self.register(&mut declarator.registers, subject)?,
                Kind::PackOffset => {
                    declarator.pack_offset = Some(self.pack_offset()?);
                    if subject != Subject::BufferMember {
                        let message = "only a member of a constant buffer can have a packoffset";
                        self.error(token.span, Diag::MisplacedPackoffset, message);
                    }
                }
                Kind::Identifier if self.at_payload_qualifier() => {
                    declarator.access |= self.payload_qualifier()?;
                }
                _ if self.at_name() && !self.at_reserved_name() => {
                    self.take();
                    // The last of several counts, but in DXC only on a field.
                    if declarator.semantic.is_none() || subject == Subject::Field || !self.is_dxc()
                    {
                        declarator.semantic = Some(Semantic {
                            text: self.text(token).into(),
                            span: token.span,
                        });
                    }
                }
                _ => return Err(self.unexpected("a semantic")),
            }
        }
        if subject != Subject::Buffer || !self.is_dxc() {
            declarator.annotations = self.annotations()?;
        }
        Ok(())
    }

    /// `= value` or `= { ... }`, if that follows.
    #[inline]
    pub(super) fn initialiser(&mut self) -> Parsed<Initialiser> {
        Ok(if !self.eat(Kind::Assign) {
            Initialiser::None
        } else if self.kind() == Kind::OpenBrace {
            Initialiser::List(self.list()?)
        } else {
            Initialiser::Expr(self.assignment()?)
        })
    }

    /// `{ a, { b, c }, }`, flattened.
    pub(super) fn list(&mut self) -> Parsed<Vec<ExprId>> {
        let mut items = Vec::new();
        self.append_list(&mut items)?;
        Ok(items)
    }

    fn append_list(&mut self, items: &mut Vec<ExprId>) -> Parsed {
        self.expect(Kind::OpenBrace)?;
        if self.is_dxc() && self.eat(Kind::CloseBrace) {
            return Ok(());
        }
        loop {
            if self.kind() == Kind::OpenBrace {
                self.nested(|parser| parser.append_list(items))?;
            } else {
                items.push(self.assignment()?);
            }
            if !self.eat(Kind::Comma) || self.kind() == Kind::CloseBrace {
                return self.expect(Kind::CloseBrace);
            }
        }
    }
}

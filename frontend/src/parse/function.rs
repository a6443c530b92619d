//! Functions and methods, and attributes.

use hlslc_common::{Diag, Name};
use hlslc_hir::{Attribute, FunctionId, Statement, StatementKind, StructId, TypeId};
use smallvec::SmallVec;

use super::declaration::Subject;
use super::{Parsed, Parser};
use crate::check::declare::{Declarator, DeclaredType, Header, Initialiser, Parameter};
use crate::check::expr::convert;
use crate::check::types::TypeSpec;
use crate::check::{Arguments, INVALID, statement};
use crate::token::{Kind, Token};

type Parameters = SmallVec<[Parameter; 8]>;

/// All that is needed to read the body of a function, at once or later.
pub(super) struct PendingBody {
    pub function: FunctionId,
    name: Token,
    pub parameters: Parameters,
    /// The position of the opening brace.
    pub start: usize,
}

impl PendingBody {
    pub fn new(function: FunctionId, signature: Signature, start: usize) -> Self {
        Self {
            function,
            name: signature.declarator.name,
            parameters: signature.parameters,
            start,
        }
    }
}

/// The name, result and parameters of a function that is not declared yet.
pub(super) struct Signature {
    pub declarator: Declarator,
    pub parameters: Parameters,
}

impl Parser<'_> {
    /// Any number of `[name(arguments)]`. Those in double brackets among them are left waiting.
    #[inline]
    pub(super) fn attributes(&mut self) -> Parsed<Vec<Attribute>> {
        let mut attributes = Vec::new();
        while self.kind() == Kind::OpenBracket {
            self.double_brackets()?;
            if self.eat(Kind::OpenBracket) {
                attributes.push(self.attribute()?);
            }
        }
        Ok(attributes)
    }

    fn attribute(&mut self) -> Parsed<Attribute> {
        let name = self.identifier()?;
        let mut arguments = Arguments::new();
        // In FXC, empty parentheses are a syntax error.
        if self.kind() == Kind::OpenParen && (self.ahead(1) != Kind::CloseParen || self.is_dxc()) {
            self.arguments(&mut arguments)?;
        }
        for argument in &mut arguments {
            *argument = statement::attribute_argument(self.builder(), *argument);
        }
        self.expect(Kind::CloseBracket)?;
        // DXC takes any letter case, and FXC knows these two in other spellings.
        let text = match self.text(name) {
            "MaxVertexCount" => "maxvertexcount",
            text if text.eq_ignore_ascii_case("rootsignature") => "rootsignature",
            text => text,
        };
        let text: Name = if self.options().dialect.is_dxc() {
            text.to_ascii_lowercase().into()
        } else {
            text.into()
        };
        if text == "shader"
            && let [stage] = arguments[..]
            && self.builder().module.string(stage) == Some("node")
        {
            self.refuse_work_graph(name.span);
        }
        Ok(Attribute {
            name: text,
            arguments: arguments.into_vec(),
            span: name.span,
        })
    }

    /// A function outside any struct, after the type of its result.
    pub(super) fn function(&mut self, result: TypeSpec, attributes: Vec<Attribute>) -> Parsed {
        match self.header(result, attributes, None)? {
            Some(body) => self.body(&body),
            None => Ok(()),
        }
    }

    /// Declares a function, whose name comes next. `inside` is the struct whose braces enclose it.
    /// It stops before the body if there is one, and otherwise takes the semicolon.
    pub(super) fn header(
        &mut self,
        result: TypeSpec,
        attributes: Vec<Attribute>,
        inside: Option<StructId>,
    ) -> Parsed<Option<PendingBody>> {
        let Signature {
            declarator,
            parameters,
        } = self.signature(result)?;
        let name = declarator.name;
        let is_deferred = self.kind() == Kind::OpenBrace && self.defers_bodies();
        let has_body = self.kind() == Kind::OpenBrace && !is_deferred;
        let function = self.checker.functions().declare(Header {
            declarator,
            parameters: &parameters,
            attributes,
            inside,
            has_body,
        });
        let body = PendingBody {
            function,
            name,
            parameters,
            start: self.at,
        };
        if is_deferred {
            self.defer_body(body)?;
            return Ok(None);
        }
        if !has_body {
            self.expect(Kind::Semicolon)?;
            return Ok(None);
        }
        Ok(Some(body))
    }

    /// What follows the type of a function's `result`, up to the body or the semicolon.
    pub(super) fn signature(&mut self, result: TypeSpec) -> Parsed<Signature> {
        let (name, qualifier) = if self.is_dxc() {
            self.declared_name()?
        } else {
            (self.identifier()?, None)
        };
        self.signature_after_name(result, name, qualifier)
    }

    /// `qualifier` is the struct of a method that is defined outside it.
    pub(super) fn signature_after_name(
        &mut self,
        result: TypeSpec,
        name: Token,
        qualifier: Option<StructId>,
    ) -> Parsed<Signature> {
        if self.templated_buffer.take().is_some() && !self.is_dxc() {
            let message = "a function cannot give a buffer: let it give the struct";
            self.error(name.span, Diag::BufferResult, message);
        }
        let mut declarator = Declarator {
            qualifier,
            ..Declarator::new(name, result)
        };
        let scopes = &mut self.checker.scopes;
        let inner = qualifier.map_or(scopes.context(), |owner| scopes.inside_struct(owner));
        let outer = scopes.enter(inner);
        let parameters = self.parameters();
        self.checker.scopes.enter(outer);
        let parameters = parameters?;
        if self.is_dxc() {
            self.check_operator(name, inner.owner, Some(parameters.len()));
            if self.kind() == Kind::OpenBracket {
                declarator.ty = DeclaredType::Complete(self.dimensions(result.ty)?.known_part());
            }
        }
        self.decorations(&mut declarator, Subject::Other)?;
        Ok(Signature {
            declarator,
            parameters,
        })
    }

    fn parameters(&mut self) -> Parsed<Parameters> {
        self.expect(Kind::OpenParen)?;
        if self.kind() == Kind::Void && self.ahead(1) == Kind::CloseParen {
            self.take();
        }
        let mut parameters = Parameters::new();
        while !self.eat(Kind::CloseParen) {
            let previous = parameters.last().copied();
            if previous.is_some() {
                self.expect(Kind::Comma)?;
            }
            let spec = self.type_spec()?;
            let mut declarator = self.declarator(spec, Subject::Parameter)?;
            if let DeclaredType::ArrayOf(element) = declarator.ty
                && spec.buffer.is_some()
                && self.is_dxc()
            {
                let unbounded = crate::check::types::build::array(
                    self.builder(),
                    element,
                    0,
                    declarator.name.span,
                );
                declarator.ty = DeclaredType::Complete(unbounded);
            }
            let default = self.default_argument(declarator.ty.known_part())?;
            parameters.push(
                self.checker
                    .functions()
                    .parameter(declarator, default, previous),
            );
        }
        self.templated_buffer = None;
        Ok(parameters)
    }

    /// The `= value` of a parameter of the type `ty`, if that follows.
    fn default_argument(&mut self, ty: TypeId) -> Parsed<Initialiser> {
        if !self.is_dxc() || !self.eat(Kind::Assign) {
            return self.initialiser();
        }
        if self.checker.scopes.context().arguments.is_none() {
            return self.assignment().map(Initialiser::Expr);
        }
        // In an instance of a template, an error counts only for a call that needs the value.
        let start = self.cursor();
        let value = self.attempt(|parser| {
            let value = parser.assignment()?;
            Ok(convert::implicit(parser.builder(), value, ty))
        });
        if value.is_none() {
            self.go_to(start);
            self.skip_value()?;
        }
        Ok(Initialiser::Expr(value.unwrap_or(INVALID)))
    }

    /// Goes to the body of a function and reads it. This may happen inside another body.
    pub(super) fn body(&mut self, pending: &PendingBody) -> Parsed {
        let function = pending.function;
        self.seek(pending.start);
        self.complete(self.checker.builder.module[function].result);
        let outer_targets = std::mem::take(&mut self.jump_targets);
        let mut functions = self.checker.functions();
        let interrupted = functions.enter_body(function, pending.name, &pending.parameters);
        let body = self.block(Self::body_statements);
        self.checker.functions().leave_body(interrupted);
        self.jump_targets = outer_targets;
        let end = self.tokens[self.at.saturating_sub(1)].span;
        self.checker.functions().set_body(function, body?, end);
        Ok(())
    }

    /// The prototype of a global function, inside the body of another.
    pub(super) fn local_prototype(&mut self, result: TypeSpec) -> Parsed {
        let Signature {
            declarator,
            parameters,
        } = self.signature(result)?;
        if self.kind() == Kind::OpenBrace {
            let message = "syntax error: a function cannot be defined inside another; is a '}' missing before it?";
            return Err(self.error(declarator.name.span, Diag::Syntax, message));
        }
        self.checker.functions().declare_locally(Header {
            declarator,
            parameters: &parameters,
            attributes: Vec::new(),
            inside: None,
            has_body: false,
        });
        self.expect(Kind::Semicolon)
    }

    /// The statements in the braces of a body, after declarations of the checker's temporaries.
    fn body_statements(&mut self) -> Parsed {
        let start = self.statements.len();
        self.expect(Kind::OpenBrace)?;
        self.items(Kind::CloseBrace, Self::statement)?;
        let builder = &self.checker.builder;
        if !builder.temporaries().is_empty() {
            let declarations = builder.temporaries().iter().map(|&id| Statement {
                kind: StatementKind::Declare(id),
                span: builder.module[id].span,
            });
            self.statements.splice(start..start, declarations);
        }
        Ok(())
    }
}

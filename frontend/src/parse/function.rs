//! Functions and methods, and attributes.

use hlslc_common::{Diag, Name};
use hlslc_hir::{Attribute, FunctionId, Statement, StatementKind, StructId};
use smallvec::SmallVec;

use super::declaration::Subject;
use super::{Parsed, Parser};
use crate::check::declare::{Declarator, Header, Parameter};
use crate::check::types::TypeSpec;
use crate::check::{Arguments, statement};
use crate::token::{Kind, Token};

type Parameters = SmallVec<[Parameter; 8]>;

/// All that is needed to read the body of a function, at once or later.
pub(super) struct PendingBody {
    function: FunctionId,
    name: Token,
    parameters: Parameters,
    /// The position of the opening brace.
    start: usize,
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
        // Empty parentheses are a syntax error.
        if self.kind() == Kind::OpenParen && self.ahead(1) != Kind::CloseParen {
            self.arguments(&mut arguments)?;
        }
        for argument in &mut arguments {
            *argument = statement::attribute_argument(self.builder(), *argument);
        }
        self.expect(Kind::CloseBracket)?;
        // FXC knows these two in other spellings too.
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
        let name = self.identifier()?;
        if self.templated_buffer.take().is_some() {
            let message = "a function cannot give a buffer: let it give the struct";
            self.error(name.span, Diag::BufferResult, message);
        }
        let mut declarator = Declarator::new(name, result);
        let parameters = self.parameters()?;
        self.decorations(&mut declarator, Subject::Other)?;
        let has_body = self.kind() == Kind::OpenBrace;
        let function = self.checker.functions().declare(Header {
            declarator,
            parameters: &parameters,
            attributes,
            inside,
            has_body,
        });
        if !has_body {
            self.expect(Kind::Semicolon)?;
            return Ok(None);
        }
        Ok(Some(PendingBody {
            function,
            name,
            parameters,
            start: self.at,
        }))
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
            let declarator = self.declarator(spec, Subject::Other)?;
            let default = self.initialiser()?;
            parameters.push(
                self.checker
                    .functions()
                    .parameter(declarator, default, previous),
            );
        }
        self.templated_buffer = None;
        Ok(parameters)
    }

    /// Goes to the body of a function and reads it. This may happen inside another body.
    pub(super) fn body(&mut self, pending: &PendingBody) -> Parsed {
        let function = pending.function;
        self.seek(pending.start);
        let outer_targets = std::mem::take(&mut self.jump_targets);
        let mut functions = self.checker.functions();
        let interrupted = functions.enter_body(function, pending.name, &pending.parameters);
        let body = self.block(Self::body_statements);
        self.checker.functions().leave_body(interrupted);
        self.jump_targets = outer_targets;
        self.builder().module[function].body = Some(body?);
        Ok(())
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

//! Functions and methods, and attributes.

use hlslc_common::{Diag, Reported};
use hlslc_hir::{Attribute, FunctionId, Run, Statement, StatementKind, StructId};
use smallvec::SmallVec;

use super::declaration::Subject;
use super::{Parsed, Parser};
use crate::check::{Arguments, Checker, Declarator, Header, Parameter, TypeSpec};
use crate::token::Kind;

type Parameters = SmallVec<[Parameter; 8]>;

/// The body of a method, to be read once its struct is complete.
pub(super) struct MethodBody {
    pub function: FunctionId,
    pub parameters: Parameters,
    pub start: usize,
}

impl Parser<'_> {
    /// Any number of `[name(arguments)]`.
    #[inline]
    pub(super) fn attributes(&mut self) -> Parsed<Vec<Attribute>> {
        let mut attributes = Vec::new();
        while self.eat(Kind::OpenBracket) {
            attributes.push(self.attribute()?);
        }
        Ok(attributes)
    }

    fn attribute(&mut self) -> Parsed<Attribute> {
        if self.kind() == Kind::OpenBracket {
            return Err(self.double_brackets());
        }
        let name = self.expect(Kind::Identifier)?;
        let has_arguments = self.kind() == Kind::OpenParen && self.ahead(1) != Kind::CloseParen;
        let written = if has_arguments {
            self.arguments()?
        } else {
            Arguments::new()
        };
        let arguments = written
            .into_iter()
            .map(|argument| self.checker.attribute_argument(argument))
            .collect();
        self.expect(Kind::CloseBracket)?;
        let text = match self.text(name) {
            "MaxVertexCount" => "maxvertexcount",
            text if text.eq_ignore_ascii_case("rootsignature") => "rootsignature",
            text => text,
        };
        Ok(Attribute {
            name: text.into(),
            arguments,
            span: name.span,
        })
    }

    /// Reports DXC's `[[vk::binding(0)]]` and the like.
    #[cold]
    pub(super) fn double_brackets(&mut self) -> Reported {
        let message = "syntax error: attributes in double brackets, such as [[vk::binding]], are not supported";
        self.checker
            .diagnostics
            .error(self.span(), Diag::Syntax, message)
    }

    /// What follows the type of the result. In the braces of the struct `inside`, the body is left for later.
    pub(super) fn function(
        &mut self,
        result: TypeSpec,
        attributes: Vec<Attribute>,
        inside: Option<StructId>,
    ) -> Parsed<Option<MethodBody>> {
        let name = self.expect(Kind::Identifier)?;
        if self.templated_buffer.take().is_some() {
            self.checker.error(
                name.span,
                Diag::InvalidConversion,
                "a function cannot give a buffer: let it give the struct",
            );
        }
        let mut declarator = Declarator::new(name, result.ty, result.modifiers);
        let parameters = self.parameters()?;
        self.decorations(&mut declarator, Subject::Other)?;
        let has_body = self.kind() == Kind::OpenBrace;
        let function = self.checker.declare_function(Header {
            declarator,
            parameters: &parameters,
            attributes,
            inside,
            has_body,
        });
        if !has_body {
            return self.expect(Kind::Semicolon).map(|_| None);
        }
        self.checker.module[function].body = Some(Run::EMPTY);
        if inside.is_none() {
            let outer = self.checker.enter_namespace_of(name, function);
            let result = self.body(function, &parameters);
            self.checker.restore_namespace(outer);
            return result.map(|()| None);
        }
        let start = self.at;
        self.skip_braces()?;
        Ok(Some(MethodBody {
            function,
            parameters,
            start,
        }))
    }

    fn parameters(&mut self) -> Parsed<Parameters> {
        self.expect(Kind::OpenParen)?;
        let mut parameters = Parameters::new();
        if self.kind() == Kind::Void && self.ahead(1) == Kind::CloseParen {
            self.take();
        }
        while !self.eat(Kind::CloseParen) {
            if !parameters.is_empty() {
                self.expect(Kind::Comma)?;
            }
            let spec = self.type_spec()?;
            let declarator = self.declarator(spec, Subject::Other)?;
            let default = self.initialiser()?;
            parameters.push(self.checker.parameter(declarator, default, &parameters));
        }
        self.templated_buffer = None;
        Ok(parameters)
    }

    pub(super) fn body(&mut self, function: FunctionId, parameters: &[Parameter]) -> Parsed {
        // A struct with methods can be declared inside a function.
        let (outer_function, outer_jumps) =
            (self.checker.function, std::mem::take(&mut self.jumps));
        let outer_owner = self.checker.set_owner(self.checker.module[function].owner);
        self.checker.enter_function(function, parameters);
        let body = self.collect(|parser| {
            parser.expect(Kind::OpenBrace)?;
            let (start, made) = (parser.statements.len(), parser.checker.temporaries.len());
            parser.items(Kind::CloseBrace, Self::any_statement)?;
            let Checker {
                temporaries,
                module,
                ..
            } = &mut parser.checker;
            let declare = |id| Statement {
                kind: StatementKind::Declare(id),
                span: module[id].span,
            };
            parser
                .statements
                .splice(start..start, temporaries.drain(made..).map(declare));
            Ok(())
        });
        self.checker.close_scope();
        self.checker.set_owner(outer_owner);
        (self.checker.function, self.jumps) = (outer_function, outer_jumps);
        self.checker.module[function].body = Some(body?);
        Ok(())
    }
}

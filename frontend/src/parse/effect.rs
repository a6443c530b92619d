//! Effect syntax: annotations, state blocks, techniques, and the expressions that make shaders.

use hlslc_common::Diag;
use hlslc_hir::{
    Annotation, EffectObject, ExprId, ExprKind, Group, Pass, State, StateBlock, StateBlockId,
    StateValue, Technique,
};

use super::declaration::Subject;
use super::{Parsed, Parser};
use crate::check::{Binding, Initialiser};
use crate::literal;
use crate::token::{Kind, Token};

impl Parser<'_> {
    /// `< type name = value; ... >`, if that follows.
    #[inline]
    pub(super) fn annotations(&mut self) -> Parsed<Vec<Annotation>> {
        if !self.eat(Kind::Less) {
            return Ok(Vec::new());
        }
        self.checker.open_scope();
        let annotations = self.nested(Self::annotation_list);
        self.checker.close_scope();
        annotations
    }

    fn annotation_list(&mut self) -> Parsed<Vec<Annotation>> {
        let mut annotations = Vec::new();
        while !self.eat(Kind::Greater) {
            if self.kind() == Kind::Struct {
                return Err(self.unexpected("the type of an annotation"));
            }
            let spec = self.type_spec()?;
            loop {
                let declarator = self.declarator(spec, Subject::Other)?;
                let initialiser = self.initialiser()?;
                annotations.push(self.checker.annotation(declarator, initialiser));
                if !self.eat(Kind::Comma) {
                    break;
                }
            }
            self.expect(Kind::Semicolon)?;
        }
        Ok(annotations)
    }

    /// The block after a variable's name, or a list of blocks.
    pub(super) fn state_blocks(&mut self) -> Parsed<Initialiser> {
        if self.ahead(1) != Kind::OpenBrace {
            return Ok(Initialiser::States {
                blocks: vec![self.state_block()?],
                listed: false,
            });
        }
        self.take();
        let mut blocks = vec![self.state_block()?];
        while self.eat(Kind::Comma) {
            blocks.push(self.state_block()?);
        }
        self.expect(Kind::CloseBrace).map(|_| Initialiser::States {
            blocks,
            listed: true,
        })
    }

    fn state_block(&mut self) -> Parsed<StateBlockId> {
        let (span, states) = (self.span(), self.states()?);
        Ok(self
            .checker
            .module
            .state_blocks
            .alloc(StateBlock { states, span }))
    }

    fn states(&mut self) -> Parsed<Vec<State>> {
        self.expect(Kind::OpenBrace)?;
        let mut states = Vec::new();
        let outer = std::mem::replace(&mut self.checker.in_state, true);
        let result = self.items(Kind::CloseBrace, |parser| {
            if parser.kind() != Kind::Semicolon {
                states.push(parser.state()?);
            }
            parser.expect(Kind::Semicolon).map(drop)
        });
        self.checker.in_state = outer;
        result.map(|()| states)
    }

    fn state(&mut self) -> Parsed<State> {
        if !self.kind().is_word() {
            return Err(self.unexpected("the name of a state"));
        }
        let token = self.take();
        let (name, span) = (self.text(token).into(), token.span);
        if self.kind() == Kind::OpenParen {
            let arguments = self.arguments()?;
            self.checker.state_call(token, arguments.len());
            return Ok(State {
                name,
                index: None,
                value: StateValue::Call(arguments.to_vec()),
                span,
            });
        }
        let mut index = None;
        if self.eat(Kind::OpenBracket) {
            let number = self.expect(Kind::Integer)?;
            index = Some(literal::integer(self.text(number)).map_or(u32::MAX, |(value, _)| value));
            self.expect(Kind::CloseBracket)?;
        }
        self.expect(Kind::Assign)?;
        Ok(State {
            name,
            index,
            value: self.state_value()?,
            span,
        })
    }

    fn state_value(&mut self) -> Parsed<StateValue> {
        Ok(match self.kind() {
            Kind::Less => {
                self.take();
                let expr = self.angled_expression()?;
                self.expect(Kind::Greater)?;
                StateValue::Angled(expr)
            }
            Kind::OpenBrace => {
                let mut items = Vec::new();
                self.list(&mut items)?;
                StateValue::List(items)
            }
            // `VertexBlend` has values such as `2WEIGHTS`.
            Kind::Integer
                if self.ahead(1) == Kind::Identifier && !self.tokens[self.at + 1].spaced =>
            {
                let [number, word] = [self.take(), self.take()];
                let name = [self.text(number), self.text(word)].concat();
                StateValue::Expr(self.checker.unresolved_text(name, number.span))
            }
            first => {
                let expr = self.expression()?;
                let enclosed =
                    first == Kind::OpenParen && self.tokens[self.at - 1].kind == Kind::CloseParen;
                if enclosed {
                    StateValue::Parenthesised(expr)
                } else {
                    StateValue::Expr(expr)
                }
            }
        })
    }

    fn optional_name(&mut self) -> hlslc_common::Name {
        let token = self.peek();
        if self.eat(Kind::Identifier) {
            self.text(token).into()
        } else {
            Default::default()
        }
    }

    pub(super) fn technique(&mut self, group: Option<usize>) -> Parsed {
        let keyword = self.take();
        let version = match keyword.kind {
            Kind::Technique => 9,
            Kind::Technique10 => 10,
            _ => 11,
        };
        if self.kind() == Kind::Identifier {
            self.checker.declare(self.peek(), Binding::Technique);
        }
        let (name, annotations) = (self.optional_name(), self.annotations()?);
        self.expect(Kind::OpenBrace)?;
        let mut passes = Vec::new();
        self.items(Kind::CloseBrace, |parser| {
            if !parser.eat(Kind::Semicolon) {
                let span = parser.expect(Kind::Pass)?.span;
                passes.push(Pass {
                    name: parser.optional_name(),
                    annotations: parser.annotations()?,
                    states: parser.states()?,
                    span,
                });
            }
            Ok(())
        })?;
        self.checker.module.techniques.push(Technique {
            name,
            version,
            group,
            annotations,
            passes,
            span: keyword.span,
        });
        Ok(())
    }

    pub(super) fn group(&mut self) -> Parsed {
        self.take();
        let name = self.expect(Kind::Identifier)?;
        self.checker.declare(name, Binding::Technique);
        let group = Group {
            name: self.text(name).into(),
            annotations: self.annotations()?,
            span: name.span,
        };
        let index = self.checker.module.groups.len();
        self.checker.module.groups.push(group);
        self.expect(Kind::OpenBrace)?;
        self.checker.open_scope();
        let result = self.grouped_techniques(index);
        self.checker.close_scope();
        result
    }

    fn grouped_techniques(&mut self, index: usize) -> Parsed {
        loop {
            if !matches!(self.kind(), Kind::Technique10 | Kind::Technique11) {
                return Err(self.unexpected("'technique10' or 'technique11'"));
            }
            self.technique(Some(index))?;
            while self.eat(Kind::Semicolon) {}
            if self.eat(Kind::CloseBrace) {
                return Ok(());
            }
        }
    }

    /// The expressions that only effects have.
    pub(super) fn effect_primary(&mut self) -> Parsed<ExprId> {
        let token = self.peek();
        match token.kind {
            Kind::Compile => {
                self.take();
                self.compiled(token, false)
            }
            Kind::CompileShader => {
                self.take();
                self.expect(Kind::OpenParen)?;
                let shader = self.compiled(token, true)?;
                self.expect(Kind::CloseParen).map(|_| shader)
            }
            Kind::StateBlock => {
                if self.checker.options.strict() {
                    self.checker.error(
                        token.span,
                        Diag::LegacySyntaxInStrictMode,
                        "strict mode does not allow Direct3D 9's 'sampler_state'",
                    );
                }
                self.take();
                let block = self.state_block()?;
                Ok(self.checker.object_literal(
                    ExprKind::States(block),
                    EffectObject::StateBlock,
                    token.span,
                    &[],
                ))
            }
            Kind::Decl | Kind::Asm => self.assembly(),
            // Some values of states are keywords elsewhere: `linear`, `point`, `texture`.
            Kind::Modifier | Kind::ObjectType | Kind::Reserved if self.checker.in_state => {
                self.take();
                Ok(self.checker.unresolved(token))
            }
            _ => Err(self.unexpected("an expression")),
        }
    }

    /// `profile name(arguments)`, with a comma after the profile if `comma`.
    fn compiled(&mut self, keyword: Token, comma: bool) -> Parsed<ExprId> {
        let profile = self.expect(Kind::Identifier)?;
        if comma {
            self.expect(Kind::Comma)?;
        }
        let (name, arguments) = (self.expect(Kind::Identifier)?, self.arguments()?);
        Ok(self
            .checker
            .compile(self.text(profile), name, arguments, keyword.span))
    }

    /// `asm { ... }`. A vertex declaration before it, `decl { ... }`, is read and dropped.
    fn assembly(&mut self) -> Parsed<ExprId> {
        if self.eat(Kind::Decl) {
            self.skip_braces()?;
        }
        let span = self.expect(Kind::Asm)?.span;
        let (mut text, mut line, mut in_comment) = (
            String::new(),
            self.expect(Kind::OpenBrace)?.span.line,
            false,
        );
        loop {
            let token = self.take();
            let lines = token
                .span
                .line
                .wrapping_sub(std::mem::replace(&mut line, token.span.line))
                .min(64);
            text.extend(std::iter::repeat_n('\n', lines as usize));
            // A semicolon starts a comment, which may hold braces.
            in_comment = token.kind == Kind::Semicolon || (in_comment && lines == 0);
            match token.kind {
                Kind::End => return Err(self.missing(Kind::CloseBrace)),
                _ if in_comment => {}
                Kind::CloseBrace => break,
                _ => text.extend([
                    if token.spaced { " " } else { "" },
                    self.checker.symbols.spelling(token),
                ]),
            }
        }
        let is_pixel = text.trim_start().starts_with(['p', 'P']);
        let object = if is_pixel {
            EffectObject::PixelShader
        } else {
            EffectObject::VertexShader
        };
        let id = self.checker.module.strings.alloc(text);
        Ok(self
            .checker
            .object_literal(ExprKind::Asm(id), object, span, &[]))
    }
}

//! Effect syntax: annotations, state blocks, techniques, and the expressions that make shaders.

use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{
    Annotation, EffectObject, ExprId, ExprKind, Group, Pass, State, StateBlock, StateBlockId,
    StateValue, Technique,
};

use super::declaration::Subject;
use super::{Parsed, Parser};
use crate::check::declare::Initialiser;
use crate::check::names::{self, UnknownNames};
use crate::check::{Arguments, Binding, effect};
use crate::literal;
use crate::token::{Kind, Token};

/// The most line ends that are kept between two tokens of assembly. `#line` can put any number
/// there.
const MAX_ASSEMBLY_GAP: u32 = 64;

impl Parser<'_> {
    /// `< type name = value; ... >`, if that follows.
    #[inline]
    pub(super) fn annotations(&mut self) -> Parsed<Vec<Annotation>> {
        if !self.eat(Kind::Less) {
            return Ok(Vec::new());
        }
        if self.is_dxc() {
            return self.skip_effect_syntax(Kind::Greater).map(|()| Vec::new());
        }
        self.in_block(|parser| parser.nested(Self::annotation_list))
    }

    fn annotation_list(&mut self) -> Parsed<Vec<Annotation>> {
        let mut annotations = Vec::new();
        while !self.eat(Kind::Greater) {
            if self.kind() == Kind::Struct {
                return Err(self.unexpected("the type of an annotation"));
            }
            let spec = self.type_spec()?;
            self.up_to_semicolon(|parser| {
                let declarator = parser.declarator(spec, Subject::Other)?;
                let initialiser = parser.initialiser()?;
                annotations.push(
                    parser
                        .checker
                        .variables()
                        .annotation(declarator, initialiser),
                );
                Ok(())
            })?;
        }
        Ok(annotations)
    }

    /// The block of states after a variable's name, or a list of blocks.
    pub(super) fn state_blocks(&mut self) -> Parsed<Initialiser> {
        if self.is_dxc() {
            return self
                .skip_effect_syntax(Kind::CloseBrace)
                .map(|()| Initialiser::None);
        }
        if self.ahead(1) != Kind::OpenBrace {
            return Ok(Initialiser::States(self.state_block()?));
        }
        self.take();
        let mut blocks = vec![self.state_block()?];
        while self.eat(Kind::Comma) {
            blocks.push(self.state_block()?);
        }
        self.expect(Kind::CloseBrace)?;
        Ok(Initialiser::StatesList(blocks))
    }

    fn state_block(&mut self) -> Parsed<StateBlockId> {
        let span = self.span();
        let states = self.states()?;
        let blocks = &mut self.builder().module.state_blocks;
        Ok(blocks.alloc(StateBlock { states, span }))
    }

    /// States in braces.
    fn states(&mut self) -> Parsed<Vec<State>> {
        self.expect(Kind::OpenBrace)?;
        let mut states = Vec::new();
        let outer = std::mem::replace(&mut self.unknown_names, UnknownNames::Keep);
        let result = self.items(Kind::CloseBrace, |parser| {
            if parser.kind() != Kind::Semicolon {
                states.push(parser.state()?);
            }
            parser.expect(Kind::Semicolon)
        });
        self.unknown_names = outer;
        result.map(|()| states)
    }

    /// `Name[index] = value` or `Name(arguments)`.
    fn state(&mut self) -> Parsed<State> {
        if !self.kind().is_word() {
            return Err(self.unexpected("the name of a state"));
        }
        let token = self.take();
        let name = self.text(token);
        let mut index = None;
        let value = if self.kind() == Kind::OpenParen {
            let mut arguments = Arguments::new();
            self.arguments(&mut arguments)?;
            effect::check_state_call(self.builder(), name, arguments.len(), token.span);
            StateValue::Call(arguments.into_vec())
        } else {
            if self.eat(Kind::OpenBracket) {
                let digits = self.expect_token(Kind::Integer)?;
                let number = literal::integer(self.text(digits));
                index = Some(number.map_or(u32::MAX, |number| number.value));
                self.expect(Kind::CloseBracket)?;
            }
            self.expect(Kind::Assign)?;
            self.state_value()?
        };
        Ok(State {
            name: name.into(),
            index,
            value,
            span: token.span,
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
            Kind::OpenBrace => StateValue::List(self.list()?),
            // `VertexBlend` has values such as `2WEIGHTS`, which are two tokens.
            Kind::Integer
                if self.ahead(1) == Kind::Identifier && !self.tokens[self.at + 1].after_space =>
            {
                let number = self.take();
                let word = self.take();
                let name = [self.text(number), self.text(word)].concat();
                StateValue::Expr(names::unresolved(self.builder(), name, number.span))
            }
            first => {
                let expr = self.expression()?;
                let last = self.tokens[self.at - 1].kind;
                if first == Kind::OpenParen && last == Kind::CloseParen {
                    StateValue::Parenthesised(expr)
                } else {
                    StateValue::Expr(expr)
                }
            }
        })
    }

    /// Takes the name of a technique or a group, and declares it.
    fn technique_name(&mut self) -> Parsed<Name> {
        let name = self.identifier()?;
        let checker = &mut self.checker;
        names::declare(
            &mut checker.builder,
            &mut checker.scopes,
            name,
            Binding::Technique,
        );
        Ok(self.text(name).into())
    }

    /// `group` is the position of the enclosing `fxgroup` among those of the module.
    pub(super) fn technique(&mut self, group: Option<usize>) -> Parsed {
        if self.is_dxc() {
            return self.skip_effect_syntax(Kind::CloseBrace);
        }
        let keyword = self.take();
        let version = match keyword.kind {
            Kind::Technique => 9,
            Kind::Technique10 => 10,
            _ => 11,
        };
        let name = match self.kind() {
            Kind::Identifier => self.technique_name()?,
            _ => Name::default(),
        };
        let annotations = self.annotations()?;
        self.expect(Kind::OpenBrace)?;
        let mut passes = Vec::new();
        self.items(Kind::CloseBrace, |parser| {
            if !parser.eat(Kind::Semicolon) {
                passes.push(parser.pass()?);
            }
            Ok(())
        })?;
        self.builder().module.techniques.push(Technique {
            name,
            version,
            group,
            annotations,
            passes,
            span: keyword.span,
        });
        Ok(())
    }

    fn pass(&mut self) -> Parsed<Pass> {
        let span = self.expect_token(Kind::Pass)?.span;
        let mut name = Name::default();
        if self.kind() == Kind::Identifier {
            let token = self.take();
            name = self.text(token).into();
        }
        Ok(Pass {
            name,
            annotations: self.annotations()?,
            states: self.states()?,
            span,
        })
    }

    pub(super) fn group(&mut self) -> Parsed {
        self.take();
        let group = Group {
            span: self.span(),
            name: self.technique_name()?,
            annotations: self.annotations()?,
        };
        let groups = &mut self.builder().module.groups;
        let position = groups.len();
        groups.push(group);
        self.expect(Kind::OpenBrace)?;
        self.in_block(|parser| parser.techniques_of_group(position))
    }

    /// One or more techniques, and the closing brace.
    fn techniques_of_group(&mut self, group: usize) -> Parsed {
        loop {
            if !matches!(self.kind(), Kind::Technique10 | Kind::Technique11) {
                return Err(self.unexpected("'technique10' or 'technique11'"));
            }
            self.technique(Some(group))?;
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
            _ if self.is_dxc() => Err(self.unexpected("an expression")),
            // `compile ps_2_0 main()`
            Kind::Compile => {
                self.take();
                let profile = self.identifier()?;
                self.compiled_function(profile, token.span)
            }
            // `CompileShader(ps_4_0, main())`
            Kind::CompileShader => {
                self.take();
                self.expect(Kind::OpenParen)?;
                let profile = self.identifier()?;
                self.expect(Kind::Comma)?;
                let shader = self.compiled_function(profile, token.span)?;
                self.expect(Kind::CloseParen)?;
                Ok(shader)
            }
            Kind::StateBlock => self.sampler_state(),
            Kind::Decl | Kind::Asm => self.assembly(),
            // Some values of states are keywords elsewhere: `linear`, `point`, `texture`.
            Kind::Modifier | Kind::ObjectType | Kind::Reserved
                if self.unknown_names == UnknownNames::Keep =>
            {
                self.take();
                let word = self.text(token).into();
                Ok(names::unresolved(self.builder(), word, token.span))
            }
            _ => Err(self.unexpected("an expression")),
        }
    }

    /// `name(arguments)`, to be compiled for `profile`.
    fn compiled_function(&mut self, profile: Token, span: Span) -> Parsed<ExprId> {
        let profile = self.text(profile);
        let name = self.identifier()?;
        let mut arguments = Arguments::new();
        self.arguments(&mut arguments)?;
        Ok(self
            .checker
            .calls()
            .compile(profile, name, &mut arguments, span))
    }

    /// `sampler_state { ... }` or `stateblock_state { ... }`.
    fn sampler_state(&mut self) -> Parsed<ExprId> {
        let span = self.take().span;
        if self.options().is_strict() {
            let message = "strict mode does not allow Direct3D 9's 'sampler_state'";
            self.error(span, Diag::LegacySyntaxInStrictMode, message);
        }
        let kind = ExprKind::States(self.state_block()?);
        Ok(effect::object(
            self.builder(),
            kind,
            EffectObject::StateBlock,
            span,
            &[],
        ))
    }

    /// `asm { ... }`. A vertex declaration before it, `decl { ... }`, is read and dropped.
    fn assembly(&mut self) -> Parsed<ExprId> {
        if self.eat(Kind::Decl) {
            self.skip_braces()?;
        }
        let span = self.expect_token(Kind::Asm)?.span;
        let text = self.assembly_text()?;
        // The text starts with its version, such as `ps_2_0`.
        let shader = if text.trim_start().starts_with(['p', 'P']) {
            EffectObject::PixelShader
        } else {
            EffectObject::VertexShader
        };
        let builder = self.builder();
        let kind = ExprKind::Asm(builder.module.strings.alloc(text));
        Ok(effect::object(builder, kind, shader, span, &[]))
    }

    /// The tokens between two braces as text, on their own lines and without comments.
    fn assembly_text(&mut self) -> Parsed<String> {
        let mut line = self.expect_token(Kind::OpenBrace)?.span.line;
        let mut text = String::new();
        let mut in_comment = false;
        loop {
            let token = self.take();
            let line_ends = token.span.line.wrapping_sub(line).min(MAX_ASSEMBLY_GAP);
            line = token.span.line;
            text.extend(std::iter::repeat_n('\n', line_ends as usize));
            // A semicolon starts a comment, which may hold braces.
            in_comment = token.kind == Kind::Semicolon || (in_comment && line_ends == 0);
            match token.kind {
                Kind::End => return Err(self.missing(Kind::CloseBrace)),
                _ if in_comment => {}
                Kind::CloseBrace => return Ok(text),
                _ => {
                    if token.after_space {
                        text.push(' ');
                    }
                    text.push_str(self.symbols.spelling(token));
                }
            }
        }
    }
}

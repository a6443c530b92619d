//! Moves over the parts of a template's declaration without checking them, and makes patterns of
//! its types. `own` is always the list of that template's parameters, which are in no scope yet.

use hlslc_hir::Modifiers;

use super::pattern::{Head, Pattern};
use super::{Parameter, ParameterKind};
use crate::check::Binding;
use crate::check::predefined::Predefined;
use crate::parse::{Parsed, Parser};
use crate::token::{Kind, Token};
use crate::words::Meaning;

fn position_of(own: &[Parameter], word: Token) -> Option<usize> {
    let is_named = |parameter: &Parameter| {
        parameter
            .name
            .is_some_and(|name| name.symbol == word.symbol)
    };
    own.iter()
        .position(is_named)
        .filter(|_| word.kind.is_word())
}

impl Parser<'_> {
    /// Moves past the brackets of any kind that open here.
    pub(in crate::parse) fn skip_brackets(&mut self) -> Parsed {
        let mut depth = self.take().kind.nesting();
        while depth > 0 {
            if self.kind() == Kind::End {
                return Err(self.unexpected("a closing bracket"));
            }
            depth += self.take().kind.nesting();
        }
        Ok(())
    }

    pub(super) fn skip_attributes(&mut self) -> Parsed {
        while self.kind() == Kind::OpenBracket {
            self.skip_brackets()?;
        }
        Ok(())
    }

    /// Moves to the next of `ends` that is outside all brackets and template arguments. It stops
    /// at a semicolon or a closing bracket too.
    pub(super) fn skip_to(&mut self, ends: &[Kind], own: &[Parameter]) -> Parsed {
        loop {
            match self.kind() {
                Kind::End | Kind::Semicolon => return Ok(()),
                kind if ends.contains(&kind) || kind.nesting() < 0 => return Ok(()),
                kind if kind.nesting() > 0 => self.skip_brackets()?,
                _ => self.skip_word(own)?,
            }
        }
    }

    /// Moves to the end of a variable's initial value.
    pub(in crate::parse) fn skip_value(&mut self) -> Parsed {
        self.skip_to(&[Kind::Comma], &[])
    }

    /// Moves to the end of a template argument.
    pub(super) fn skip_argument(&mut self, own: &[Parameter]) -> Parsed {
        self.skip_to(&[Kind::Comma, Kind::Greater, Kind::ShiftRight], own)
    }

    /// Moves past a token, and past its template arguments if it has any.
    fn skip_word(&mut self, own: &[Parameter]) -> Parsed {
        let word = self.take();
        if self.kind() == Kind::Less && self.takes_arguments(word, own) {
            self.argument_patterns(own)?;
        }
        Ok(())
    }

    /// Whether the `<` after `word` opens template arguments.
    fn takes_arguments(&self, word: Token, own: &[Parameter]) -> bool {
        if let Some(index) = position_of(own, word) {
            return own[index].kind == ParameterKind::Template;
        }
        if !word.kind.is_word() {
            return false;
        }
        match self.checker.scopes.lookup(word) {
            Some(binding) => matches!(
                binding,
                Binding::Template(_) | Binding::Function(_) | Binding::Type(_)
            ),
            // A member of a parameter could be either, and `T::size < 4` is the likelier.
            None => !self.checker.scopes.is_qualified(word) || self.ahead(1) != Kind::Integer,
        }
    }

    /// `<a, b>`
    pub(super) fn argument_patterns(&mut self, own: &[Parameter]) -> Parsed<Vec<Pattern>> {
        self.angled_list(|parser| parser.argument_pattern(own))
    }

    fn argument_pattern(&mut self, own: &[Parameter]) -> Parsed<Pattern> {
        let mut pattern = Pattern::Opaque;
        if self.kind().is_word() {
            let is_const = self.meaning(self.peek()) == Meaning::Modifier(Modifiers::CONST);
            pattern = self.type_pattern(own)?;
            pattern = self.array_pattern(pattern, own)?;
            if is_const {
                pattern = Pattern::compound(Head::Const, vec![pattern]);
            }
        }
        let end = self.at;
        self.skip_argument(own)?;
        Ok(if self.at == end {
            pattern
        } else {
            Pattern::Opaque
        })
    }

    /// A type, with its modifiers.
    pub(super) fn type_pattern(&mut self, own: &[Parameter]) -> Parsed<Pattern> {
        use Kind::*;
        while self.at_modifier()
            || matches!(self.kind(), Typename | Struct | Class | Enum | Unsigned)
        {
            self.take();
        }
        if !self.kind().is_word() {
            return Err(self.unexpected("a type"));
        }
        let word = self.peek();
        let mut pattern = Pattern::Opaque;
        if let Some(head) = self.head(word, own) {
            self.take();
            pattern = Pattern::compound(head, self.argument_patterns(own)?);
        } else if let Some(index) = position_of(own, word) {
            self.take();
            pattern = Pattern::Parameter(index);
            if self.kind() == Less && own[index].kind == ParameterKind::Template {
                let mut parts = self.argument_patterns(own)?;
                parts.insert(0, pattern);
                pattern = Pattern::Compound(Head::AnyTemplate, parts);
            }
        } else {
            self.skip_word(own)?;
        }
        while self.at_continuation() {
            self.skip_word(own)?;
            pattern = Pattern::Opaque;
        }
        while self.kind() == Modifier {
            self.take();
        }
        Ok(pattern)
    }

    /// What `word`, the next token, makes of the arguments that follow it.
    fn head(&self, word: Token, own: &[Parameter]) -> Option<Head> {
        if self.ahead(1) != Kind::Less || position_of(own, word).is_some() {
            return None;
        }
        match (word.kind, self.meaning(word)) {
            _ if let Some(id) = self.template_named(word, self.checker.scopes.lookup(word)) => {
                Some(Head::Template(id))
            }
            (Kind::Vector, _) => Some(Head::Vector),
            (Kind::Matrix, _) => Some(Head::Matrix),
            (_, Meaning::Buffer(_)) => Some(Head::Buffer),
            (_, Meaning::Predefined(Predefined::RayQuery)) => Some(Head::RayQuery),
            (_, Meaning::Object(object)) => Some(Head::Object(object)),
            _ => None,
        }
    }

    /// `element` with the dimensions that follow.
    pub(super) fn array_pattern(&mut self, element: Pattern, own: &[Parameter]) -> Parsed<Pattern> {
        if self.kind() != Kind::OpenBracket {
            return Ok(element);
        }
        let is_one_token = self.ahead(2) == Kind::CloseBracket;
        let length = position_of(own, self.tokens[self.at + 1]).filter(|_| is_one_token);
        self.skip_brackets()?;
        let element = self.nested(|parser| parser.array_pattern(element, own))?;
        let length = length.map_or(Pattern::Opaque, Pattern::Parameter);
        Ok(Pattern::compound(Head::Array, vec![element, length]))
    }

    /// The parentheses of a function.
    pub(super) fn parameter_patterns(&mut self, own: &[Parameter]) -> Parsed<Vec<Pattern>> {
        self.expect(Kind::OpenParen)?;
        if self.kind() == Kind::Void && self.ahead(1) == Kind::CloseParen {
            self.take();
        }
        let mut patterns = Vec::new();
        while !self.eat(Kind::CloseParen) {
            if !patterns.is_empty() {
                self.expect(Kind::Comma)?;
            }
            self.skip_attributes()?;
            let element = self.type_pattern(own)?;
            if self.kind().is_word() {
                self.take();
            }
            patterns.push(self.array_pattern(element, own)?);
            self.skip_to(&[Kind::Comma], own)?;
        }
        Ok(patterns)
    }

    /// Moves past the rest of a declaration, and says whether that has a body.
    pub(super) fn skip_rest(&mut self, own: &[Parameter]) -> Parsed<bool> {
        self.skip_to(&[Kind::OpenBrace, Kind::Assign], own)?;
        if self.kind() == Kind::OpenBrace {
            self.skip_braces()?;
            return Ok(true);
        }
        self.skip_to(&[], own)?;
        self.expect(Kind::Semicolon)?;
        Ok(false)
    }

    /// Moves past a type, or a name with template arguments.
    pub(in crate::parse) fn skip_type(&mut self) -> Parsed {
        let start = self.at;
        let result = self.type_pattern(&[]);
        self.budget.spend(self.at - start);
        result.map(|_| ())
    }

    /// Whether the name of a function comes next, and not that of a variable.
    #[inline]
    pub(in crate::parse) fn at_function_name(&mut self) -> bool {
        if self.ahead(1) != Kind::Less || self.templates.is_empty() {
            return self.ahead(1) == Kind::OpenParen;
        }
        let cursor = self.cursor();
        let is_skipped = self.attempt(Self::skip_type).is_some();
        let is_function = is_skipped && self.kind() == Kind::OpenParen;
        self.go_to(cursor);
        is_function
    }
}

//! The table of macros, and `#define`.

use std::ops::Range;

use smallvec::SmallVec;

use hlslc_common::Diag;

use super::Preprocessor;
use crate::lexer::Lexer;
use crate::limits;
use crate::symbols::Symbol;
use crate::token::{Kind, Token};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum MacroKind {
    #[default]
    Undefined,
    Object,
    Function,
    Line,
    File,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Macro {
    pub kind: MacroKind,
    pub expanding: bool,
    /// FXC leaves a macro alone if its body names it.
    pub names_itself: bool,
    /// The body has `#` or `##`.
    pub has_operators: bool,
    pub parameters: u32,
    pub body_start: u32,
    pub body_end: u32,
}

impl Macro {
    pub(super) fn body(self) -> Range<usize> {
        self.body_start as usize..self.body_end as usize
    }
}

#[inline]
pub(super) fn names_macro(macros: &[Macro], token: Token) -> bool {
    token.kind.is_word()
        && macros
            .get(token.symbol.index())
            .is_some_and(|known| known.kind != MacroKind::Undefined)
}

type Parameters = SmallVec<[Symbol; 8]>;

impl Preprocessor<'_> {
    pub(super) fn macro_named(&self, symbol: Symbol) -> Macro {
        self.macros.get(symbol.index()).copied().unwrap_or_default()
    }

    /// What `defined` says: it does not count `__LINE__` and `__FILE__`.
    pub(super) fn has_definition(&self, symbol: Symbol) -> bool {
        matches!(
            self.macro_named(symbol).kind,
            MacroKind::Object | MacroKind::Function
        )
    }

    #[inline]
    pub(super) fn names_macro(&self, token: Token) -> bool {
        names_macro(&self.macros, token)
    }

    pub(super) fn set_macro(&mut self, symbol: Symbol, definition: Macro) {
        if self.macros.len() <= symbol.index() {
            self.macros.resize(symbol.index() + 32, Macro::default());
        }
        self.macros[symbol.index()] = definition;
    }

    /// Reads the name of a macro, and its parameters if it has a list of them.
    pub(super) fn macro_head(&mut self, lexer: &mut Lexer) -> Option<(Token, Option<Parameters>)> {
        let name = lexer.next(&mut self.symbols);
        if !name.kind.is_word() || self.symbols.text(name.symbol) == "defined" {
            self.unexpected(name);
            return None;
        }
        if !lexer.take_adjacent_parenthesis() {
            return Some((name, None));
        }
        let mut parameters = Parameters::new();
        loop {
            let mut token = lexer.next(&mut self.symbols);
            if token.kind.is_word() && parameters.len() < limits::MACRO_PARAMETERS {
                if parameters.contains(&token.symbol) {
                    let message =
                        format!("two parameters are called {}", self.symbols.describe(token));
                    self.diagnostics
                        .error(token.span, Diag::RepeatedMacroParameter, message);
                }
                parameters.push(token.symbol);
                token = lexer.next(&mut self.symbols);
                if token.kind == Kind::Comma {
                    continue;
                }
            }
            if token.kind == Kind::CloseParen {
                return Some((name, Some(parameters)));
            }
            self.unexpected(token);
            return None;
        }
    }

    /// Defines a macro whose body is what `lexer` has left.
    pub(super) fn define(
        &mut self,
        name: Token,
        parameters: Option<Parameters>,
        lexer: &mut Lexer,
    ) {
        let kind = if parameters.is_some() {
            MacroKind::Function
        } else {
            MacroKind::Object
        };
        let parameters = parameters.unwrap_or_default();
        let mut new = Macro {
            kind,
            parameters: parameters.len() as u32,
            body_start: self.bodies.len() as u32,
            ..Macro::default()
        };
        loop {
            let mut token = lexer.next(&mut self.symbols);
            match token.kind {
                Kind::End => break,
                Kind::Directive => token.kind = Kind::Hash,
                Kind::Hash | Kind::Paste => new.has_operators = kind == MacroKind::Function,
                word if word.is_word() => {
                    match parameters.iter().position(|&known| known == token.symbol) {
                        Some(index) => {
                            (token.kind, token.symbol) = (Kind::Parameter, Symbol(index as u32))
                        }
                        None => new.names_itself |= token.symbol == name.symbol,
                    }
                }
                _ => {}
            }
            if self.bodies.len() <= limits::TOKENS {
                self.bodies.push(token);
            }
        }
        new.body_end = self.bodies.len() as u32;
        let old = self.macro_named(name.symbol);
        let spelt = |definition: Macro| {
            self.bodies[definition.body()]
                .iter()
                .map(|token| (token.kind, token.symbol))
        };
        if self.has_definition(name.symbol)
            && (old.parameters != new.parameters || !spelt(old).eq(spelt(new)))
        {
            let message = format!("the macro {} is redefined", self.symbols.describe(name));
            self.diagnostics
                .warning(name.span, Diag::MacroRedefined, message);
        }
        self.set_macro(name.symbol, new);
    }
}

//! Reads the definition of a macro, from `#define` or from an option.

use hlslc_common::Diag;
use smallvec::SmallVec;

use super::Preprocessor;
use super::macros::MacroKind;
use crate::lexer::Lexer;
use crate::limits;
use crate::symbols::Symbol;
use crate::token::{Kind, Token};

/// What precedes the body of a macro.
pub(super) struct MacroHead {
    name: Token,
    kind: MacroKind,
    parameters: SmallVec<[Symbol; 8]>,
    is_variadic: bool,
}

impl Preprocessor<'_> {
    /// Defines each name, which may have parameters, as its text.
    pub(super) fn define_all(&mut self, macros: &[(&str, &str)]) {
        for (name, text) in macros {
            if let Some(head) = self.macro_head(&mut self.fragment(name)) {
                self.define(head, &mut self.fragment(text));
            }
        }
    }

    /// What `defined` says. FXC does not count `__LINE__` and `__FILE__`.
    pub(super) fn is_defined(&self, name: Token) -> bool {
        if self.is_c() {
            self.macros.is_named_by(name)
        } else {
            self.macros.has_body(name.symbol)
        }
    }

    /// Reads the name of a macro, and its parameters if it has any. `None` comes after an error.
    pub(super) fn macro_head(&mut self, lexer: &mut Lexer) -> Option<MacroHead> {
        let name = lexer.next(&mut self.symbols);
        if !name.kind.is_word() || self.symbols.text(name.symbol) == "defined" {
            self.unexpected(name);
            return None;
        }
        let mut head = MacroHead {
            name,
            kind: MacroKind::Object,
            parameters: SmallVec::new(),
            is_variadic: false,
        };
        if lexer.take_adjacent_parenthesis() {
            head.kind = MacroKind::Function;
            let last = self.macro_parameters(&mut head, lexer);
            if last.kind != Kind::CloseParen {
                self.unexpected(last);
                return None;
            }
        }
        Some(head)
    }

    /// Reads names with commas between them, and gives the token that follows.
    fn macro_parameters(&mut self, head: &mut MacroHead, lexer: &mut Lexer) -> Token {
        loop {
            let name = lexer.next(&mut self.symbols);
            if name.kind == Kind::Dot && self.is_c() {
                head.parameters.push(self.symbols.intern("__VA_ARGS__"));
                return self.ellipsis(head, lexer);
            }
            if !name.kind.is_word() || head.parameters.len() == limits::MACRO_PARAMETERS.max {
                return name;
            }
            if head.parameters.contains(&name.symbol) {
                let message = format!("two parameters are called {}", self.symbols.describe(name));
                self.error(name.span, Diag::RepeatedMacroParameter, message);
            }
            head.parameters.push(name.symbol);
            let separator = lexer.next(&mut self.symbols);
            match separator.kind {
                Kind::Comma => {}
                // GNU's form, in which the variable arguments have a name.
                Kind::Dot if self.is_c() => return self.ellipsis(head, lexer),
                _ => return separator,
            }
        }
    }

    /// Reads the rest of `...` after its first dot, and gives the token that follows.
    fn ellipsis(&mut self, head: &mut MacroHead, lexer: &mut Lexer) -> Token {
        head.is_variadic = true;
        for _ in 0..2 {
            let dot = lexer.next(&mut self.symbols);
            if dot.kind != Kind::Dot {
                self.unexpected(dot);
                return dot;
            }
        }
        lexer.next(&mut self.symbols)
    }

    /// Defines a macro whose body is what `lexer` has left.
    pub(super) fn define(&mut self, head: MacroHead, lexer: &mut Lexer) {
        let name = head.name;
        let mut definition = self.macros.begin(head.kind, head.parameters.len());
        definition.is_variadic = head.is_variadic;
        if lexer.in_directive {
            self.macros.place(&mut definition, name.span);
        }
        loop {
            let mut token = lexer.next(&mut self.symbols);
            match token.kind {
                Kind::End => break,
                // The value of an option can have several lines, but no directives.
                Kind::Directive => token.kind = Kind::Hash,
                Kind::Hash | Kind::Paste => {
                    definition.has_operators = head.kind == MacroKind::Function || self.is_c();
                }
                kind if kind.is_word() => {
                    match head
                        .parameters
                        .iter()
                        .position(|&known| known == token.symbol)
                    {
                        Some(index) => {
                            token.kind = Kind::Parameter;
                            token.symbol = Symbol(index as u32);
                        }
                        None => definition.names_itself |= token.symbol == name.symbol,
                    }
                }
                _ => {}
            }
            self.macros.append(&mut definition, token);
        }
        if definition.has_operators && self.is_c() && !self.check_operators(definition) {
            return;
        }
        if self.macros.conflicts(name.symbol, definition) {
            let message = format!("the macro {} is redefined", self.symbols.describe(name));
            self.diagnostics
                .warning(name.span, Diag::MacroRedefined, message);
            match self.macros.place_of(self.macros.get(name.symbol)) {
                earlier if earlier.line == 0 => self
                    .diagnostics
                    .note(earlier, "an option or the compiler defines it"),
                earlier => self
                    .diagnostics
                    .note(earlier, "the earlier definition is here"),
            }
        }
        self.macros.define(name.symbol, definition);
    }
}

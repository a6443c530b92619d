//! The macros whose value the preprocessor computes, such as `__LINE__` and `__has_include`.

use hlslc_common::Diag;

use super::macros::MacroKind;
use super::{Outcome, Preprocessor};
use crate::lexer::Lexer;
use crate::literal;
use crate::token::{Kind, Token};

/// What `__has_feature` and its kin say yes to.
const FEATURES: [&str; 3] = ["c_static_assert", "hlsl_vk_buffer_pointer", "noinline"];

impl Preprocessor<'_> {
    /// Puts the value of the built-in macro `name` in the output.
    pub(super) fn expand_builtin(
        &mut self,
        name: Token,
        kind: MacroKind,
        lexer: &mut Lexer,
    ) -> Outcome {
        let number = match kind {
            MacroKind::File => return self.push_file_name(name.span.file, name),
            MacroKind::BaseFile => return self.push_file_name(0, name),
            MacroKind::Pragma => return self.pragma_operator(name, lexer),
            MacroKind::Line => name.span.line,
            MacroKind::Counter => {
                self.counter += 1;
                self.counter - 1
            }
            MacroKind::IncludeLevel => self.open_files.len().saturating_sub(1) as u32,
            MacroKind::HasInclude => self.has_include(name, lexer)?.into(),
            MacroKind::HasFeature => {
                let operand = self.builtin_operand(name, lexer)?;
                FEATURES.contains(&&*self.join_spellings(&operand)).into()
            }
            MacroKind::Undefined | MacroKind::Object | MacroKind::Function => {
                unreachable!("the macro has a body")
            }
        };
        let token = self.new_token(Kind::Integer, &number.to_string(), name);
        self.output.push(token);
        Ok(())
    }

    fn push_file_name(&mut self, file: u16, name: Token) -> Outcome {
        let text = literal::quote(&self.diagnostics.files()[usize::from(file)]);
        self.count_macro_text(text.len(), name.span)?;
        let token = self.new_token(Kind::String, &text, name);
        self.output.push(token);
        Ok(())
    }

    /// The tokens in the parentheses that follow `name`, not expanded.
    fn builtin_operand(&mut self, name: Token, lexer: &mut Lexer) -> Outcome<Vec<Token>> {
        let first = self.arguments.len();
        if !(self.take_call_parenthesis(lexer) && self.read_arguments(name, lexer)?) {
            let message = format!(
                "{} needs an operand in parentheses",
                self.symbols.describe(name)
            );
            return Err(self.error(name.span, Diag::DirectiveSyntax, message));
        }
        Ok(self.arguments.split_off(first))
    }

    /// `__has_include("file")` or `__has_include(<file>)`
    fn has_include(&mut self, name: Token, lexer: &mut Lexer) -> Outcome<bool> {
        let mut operand = self.builtin_operand(name, lexer)?;
        if operand.first().is_some_and(|first| first.kind.is_word()) {
            operand = self.expanded(operand, name, lexer)?;
        }
        let text = self.join_spellings(&operand);
        let Some(header) = Lexer::fragment(&text).header_name() else {
            let message = "'__has_include' needs a file name in quotes or angle brackets";
            return Err(self.error(name.span, Diag::DirectiveSyntax, message));
        };
        Ok(self.open(header.kind, header.path, name.span)?.is_ok())
    }

    /// `_Pragma("text")`, which does what `#pragma text` does.
    fn pragma_operator(&mut self, name: Token, lexer: &mut Lexer) -> Outcome {
        let operand = self.builtin_operand(name, lexer)?;
        let operand = self.expanded(operand, name, lexer)?;
        if !matches!(operand[..], [only] if only.kind == Kind::String) {
            let message = "'_Pragma' needs one string";
            return Err(self.error(name.span, Diag::DirectiveSyntax, message));
        }
        let text = self.join_strings(&operand);
        self.pragma(name.span, &mut self.fragment(&text))
    }
}

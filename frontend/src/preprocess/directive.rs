//! Lines that start with `#`.

use hlslc_common::{Diag, Span};

use super::define::Macro;
use super::{Conditional, Outcome, Preprocessor};
use crate::lexer::Lexer;
use crate::token::{Kind, Token};
use crate::{IncludeKind, Source, limits, literal};

impl Preprocessor<'_> {
    /// Obeys the directive whose `#` was just read, and any that follow in text that it leaves out.
    #[inline(never)]
    pub(super) fn directive(&mut self, span: Span, lexer: &mut Lexer) -> Outcome {
        lexer.in_directive = true;
        let mut active = true;
        match lexer.raw_word() {
            "define" => {
                if let Some((name, parameters)) = self.macro_head(lexer) {
                    self.define(name, parameters, lexer);
                }
                if self.bodies.len() > limits::TOKENS {
                    return Err(self.past_limit(
                        span,
                        limits::TOKENS,
                        "tokens in macro definitions",
                    ));
                }
            }
            "undef" => {
                if let Some(name) = self.macro_name(lexer) {
                    self.set_macro(name.symbol, Macro::default());
                }
            }
            word @ ("if" | "ifdef" | "ifndef") => {
                active = match word {
                    "if" => self.condition(lexer)?,
                    _ => self
                        .macro_name(lexer)
                        .is_some_and(|name| self.has_definition(name.symbol) == (word == "ifdef")),
                };
                self.conditionals.push(Conditional {
                    taken: active,
                    in_else: false,
                    span,
                });
            }
            word @ ("elif" | "else" | "endif") => {
                active = self.next_branch(word, span, true, lexer)?
            }
            "include" => return self.include(span, lexer),
            "line" => self.line(lexer)?,
            "pragma" => self.pragma(span, lexer),
            "error" => {
                return Err(self.diagnostics.error(
                    span,
                    Diag::ErrorDirective,
                    lexer.rest_of_line(),
                ));
            }
            "" => {
                let token = lexer.next(&mut self.symbols);
                self.unexpected(token);
            }
            word => {
                self.diagnostics.error(
                    span,
                    Diag::UnknownDirective,
                    format!("there is no directive #{word}"),
                );
            }
        }
        if !active {
            self.skip_branches(lexer)?;
        }
        self.end_directive(lexer);
        Ok(())
    }

    fn end_directive(&mut self, lexer: &mut Lexer) {
        while lexer.next(&mut self.symbols).kind != Kind::End {}
        lexer.in_directive = false;
    }

    fn macro_name(&mut self, lexer: &mut Lexer) -> Option<Token> {
        let name = lexer.next(&mut self.symbols);
        if !name.kind.is_word() {
            self.unexpected(name);
            return None;
        }
        Some(name)
    }

    /// Obeys `#elif`, `#else` or `#endif`, and says whether the text after it is read. `active` says whether that before it was.
    fn next_branch(
        &mut self,
        word: &str,
        span: Span,
        active: bool,
        lexer: &mut Lexer,
    ) -> Outcome<bool> {
        let Some(&Conditional { taken, in_else, .. }) =
            self.conditionals[self.outer_conditionals..].last()
        else {
            let code = match word {
                "elif" => Diag::UnmatchedElif,
                "else" => Diag::UnmatchedElse,
                _ => Diag::UnmatchedEndif,
            };
            self.diagnostics
                .error(span, code, format!("this #{word} has no #if"));
            return Ok(true);
        };
        if word == "endif" {
            self.conditionals.pop();
            return Ok(true);
        }
        if in_else {
            self.diagnostics.error(
                span,
                if word == "elif" {
                    Diag::ElifAfterElse
                } else {
                    Diag::ElseAfterElse
                },
                format!("#{word} follows #else"),
            );
            return Ok(active);
        }
        let active = !taken && (word == "else" || self.condition(lexer)?);
        if let Some(open) = self.conditionals.last_mut() {
            open.taken |= active;
            open.in_else |= word == "else";
        }
        Ok(active)
    }

    /// Passes over text up to the directive after which reading goes on.
    fn skip_branches(&mut self, lexer: &mut Lexer) -> Outcome {
        let mut depth = 0usize;
        while let Some(span) = lexer.skip_to_directive() {
            match lexer.raw_word() {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" if depth > 0 => depth -= 1,
                word @ ("elif" | "else" | "endif")
                    if depth == 0 && self.next_branch(word, span, false, lexer)? =>
                {
                    break;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The rest of the line with its macros expanded, and its [`Kind::End`].
    fn expanded_line(&mut self, lexer: &mut Lexer) -> Outcome<Vec<Token>> {
        let written = self.output.len();
        let end = self.expand_all(lexer)?;
        let line: Vec<Token> = self.output.drain(written..).chain([end]).collect();
        self.spend_text(
            end,
            line.iter()
                .map(|&token| self.symbols.spelling(token).len())
                .sum(),
        )?;
        Ok(line)
    }

    fn include(&mut self, span: Span, lexer: &mut Lexer) -> Outcome {
        let made;
        let (open, path) = match lexer.header_name() {
            Some(name) => name,
            None => {
                let line = self.expanded_line(lexer)?;
                made = line
                    .iter()
                    .map(|&token| self.symbols.spelling(token))
                    .collect::<String>();
                Lexer::fragment(&made)
                    .header_name()
                    .ok_or_else(|| self.unexpected(line[0]))?
            }
        };
        self.end_directive(lexer);
        self.spent.includes += 1;
        if self.spent.includes > limits::INCLUDES {
            return Err(self.past_limit(span, limits::INCLUDES, "#include directives"));
        }
        if self.open_files.len() >= limits::INCLUDE_DEPTH {
            let message = format!(
                "the limit of {} nested #include directives is exceeded",
                limits::INCLUDE_DEPTH
            );
            return Err(self.diagnostics.error(span, Diag::IncludesTooDeep, message));
        }
        let kind = if open == b'<' {
            IncludeKind::System
        } else {
            IncludeKind::Local
        };
        let parents: Vec<&Source> = self.open_files.iter().map(|file| &**file).collect();
        let source = (self.includer.open(kind, path, &parents)).map_err(|reason| {
            self.diagnostics.error(
                span,
                Diag::IncludeNotFound,
                format!("cannot include '{path}': {reason}"),
            )
        })?;
        if !self.read_once.contains(source.name()) {
            let known_files = self.diagnostics.files().len();
            let file = self.diagnostics.file_id(source.name());
            self.read_file(source, file, usize::from(file) >= known_files, span)?;
        }
        Ok(())
    }

    fn line(&mut self, lexer: &mut Lexer) -> Outcome {
        let line = self.expanded_line(lexer)?;
        let Some(number) = self.small_integer(line[0]) else {
            self.unexpected(line[0]);
            return Ok(());
        };
        lexer.line = number.wrapping_sub(1);
        if line[1].kind == Kind::String {
            // Tools write Windows paths here both with and without doubled backslashes.
            let quoted = self.symbols.text(line[1].symbol);
            lexer.file = self
                .diagnostics
                .file_id(&quoted[1..quoted.len() - 1].replace("\\\\", "\\"));
        }
        Ok(())
    }

    pub(super) fn small_integer(&self, token: Token) -> Option<u32> {
        (token.kind == Kind::Integer)
            .then(|| literal::integer(self.symbols.text(token.symbol)))?
            .map(|(value, _)| value)
    }
}

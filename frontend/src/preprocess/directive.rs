//! Lines that start with `#`.

use std::io;
use std::sync::Arc;

use hlslc_common::{Diag, Span};

use super::{Outcome, Preprocessor};
use crate::lexer::Lexer;
use crate::recording::Replay;
use crate::token::{Kind, Token};
use crate::{IncludeKind, Source, limits, literal};

/// An `#if` whose `#endif` has not come yet.
pub(super) struct Conditional {
    /// One of its groups has been read, so the later ones are skipped.
    is_decided: bool,
    in_else: bool,
    pub span: Span,
}

/// What becomes of the lines that follow a directive.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Group {
    Read,
    Skipped,
}

/// A directive that ends one group of a conditional.
#[derive(Clone, Copy, PartialEq, Eq)]
enum GroupEnd {
    Elif,
    Else,
    Endif,
}

impl GroupEnd {
    fn named(word: &str) -> Option<Self> {
        match word {
            "elif" => Some(Self::Elif),
            "else" => Some(Self::Else),
            "endif" => Some(Self::Endif),
            _ => None,
        }
    }
}

impl Preprocessor<'_> {
    /// Obeys the directive whose `#` was just read at `span`, and passes over any text that it
    /// leaves out.
    #[inline(never)]
    pub(super) fn directive(&mut self, span: Span, lexer: &mut Lexer) -> Outcome {
        lexer.in_directive = true;
        let mut group = Group::Read;
        match lexer.raw_word() {
            "define" => {
                if let Some(head) = self.macro_head(lexer) {
                    self.define(head, lexer);
                }
                self.check_limit(
                    self.macros.body_tokens().len(),
                    limits::DEFINED_TOKENS,
                    span,
                )?;
            }
            "undef" => {
                if let Some(name) = self.macro_name(lexer) {
                    self.macros.undefine(name.symbol);
                }
            }
            word @ ("if" | "ifdef" | "ifndef") => {
                group = self.open_conditional(word, span, lexer)?
            }
            "include" => return self.include(span, lexer),
            "line" => self.line(lexer)?,
            "pragma" => self.pragma(span, lexer)?,
            "warning" if self.is_c() => {
                let text = lexer.rest_of_line();
                self.diagnostics.warning(span, Diag::ErrorDirective, text);
            }
            "error" => return Err(self.error(span, Diag::ErrorDirective, lexer.rest_of_line())),
            // C takes a `#` alone, and GNU's `# 12 "file"` as a `#line`.
            "" if self.is_c() => match lexer.clone().next(&mut self.symbols).kind {
                Kind::End => {}
                _ => self.line(lexer)?,
            },
            "" => {
                let token = lexer.next(&mut self.symbols);
                self.unexpected(token);
            }
            word => match GroupEnd::named(word) {
                Some(end) => group = self.next_group(end, Group::Read, span, lexer)?,
                None => {
                    let message = format!("there is no directive #{word}");
                    self.error(span, Diag::UnknownDirective, message);
                }
            },
        }
        if group == Group::Skipped {
            self.skip_groups(lexer)?;
        }
        self.end_directive(lexer);
        Ok(())
    }

    /// Drops what is left of the line.
    fn end_directive(&mut self, lexer: &mut Lexer) {
        while lexer.next(&mut self.symbols).kind != Kind::End {}
        lexer.in_directive = false;
    }

    /// `None` comes after an error.
    fn macro_name(&mut self, lexer: &mut Lexer) -> Option<Token> {
        let name = lexer.next(&mut self.symbols);
        if !name.kind.is_word() {
            self.unexpected(name);
            return None;
        }
        Some(name)
    }

    /// Obeys `#if`, `#ifdef` or `#ifndef`, whichever `word` is.
    fn open_conditional(&mut self, word: &str, span: Span, lexer: &mut Lexer) -> Outcome<Group> {
        let holds = if word == "if" {
            self.condition(lexer)?
        } else {
            let wants_definition = word == "ifdef";
            let name = self.macro_name(lexer);
            name.is_some_and(|name| self.is_defined(name) == wants_definition)
        };
        self.file.conditionals.push(Conditional {
            is_decided: false,
            in_else: false,
            span,
        });
        Ok(if holds { self.decide() } else { Group::Skipped })
    }

    /// Chooses the group that starts here, in the innermost conditional.
    fn decide(&mut self) -> Group {
        if let Some(open) = self.file.conditionals.last_mut() {
            open.is_decided = true;
        }
        Group::Read
    }

    /// Obeys `#elif`, `#else` or `#endif`. `before` is what became of the group that it ends.
    fn next_group(
        &mut self,
        end: GroupEnd,
        before: Group,
        span: Span,
        lexer: &mut Lexer,
    ) -> Outcome<Group> {
        let Some(open) = self.file.conditionals.last_mut() else {
            let (kind, message) = match end {
                GroupEnd::Elif => (Diag::UnmatchedElif, "this #elif has no #if"),
                GroupEnd::Else => (Diag::UnmatchedElse, "this #else has no #if"),
                GroupEnd::Endif => (Diag::UnmatchedEndif, "this #endif has no #if"),
            };
            self.error(span, kind, message);
            return Ok(Group::Read);
        };
        let is_read = match end {
            GroupEnd::Endif => {
                self.file.conditionals.pop();
                return Ok(Group::Read);
            }
            GroupEnd::Elif if open.in_else => {
                self.error(span, Diag::ElifAfterElse, "#elif follows #else");
                return Ok(before);
            }
            GroupEnd::Else if open.in_else => {
                self.error(span, Diag::ElseAfterElse, "#else follows #else");
                return Ok(before);
            }
            GroupEnd::Elif => !open.is_decided && self.condition(lexer)?,
            GroupEnd::Else => {
                open.in_else = true;
                !open.is_decided
            }
        };
        Ok(if is_read {
            self.decide()
        } else {
            Group::Skipped
        })
    }

    /// Passes over text up to the directive after which reading goes on.
    fn skip_groups(&mut self, lexer: &mut Lexer) -> Outcome {
        // The conditionals that have been opened inside the skipped text.
        let mut depth = 0usize;
        while let Some(span) = lexer.skip_to_directive() {
            match lexer.raw_word() {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" if depth > 0 => depth -= 1,
                _ if depth > 0 => {}
                word => {
                    if let Some(end) = GroupEnd::named(word)
                        && self.next_group(end, Group::Skipped, span, lexer)? == Group::Read
                    {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// The rest of the line with its macros expanded. The last token is a [`Kind::End`].
    fn expanded_line(&mut self, lexer: &mut Lexer) -> Outcome<Vec<Token>> {
        let start = self.output.len();
        let end = self.expand_all(lexer)?;
        let line: Vec<Token> = self.output.drain(start..).chain([end]).collect();
        self.count_macro_text(self.text_length(&line), end.span)?;
        Ok(line)
    }

    fn include(&mut self, span: Span, lexer: &mut Lexer) -> Outcome {
        if let Some(name) = lexer.header_name() {
            self.end_directive(lexer);
            return self.include_file(name.kind, name.path, span);
        }
        // Macros may expand to the name.
        let line = self.expanded_line(lexer)?;
        let text = self.join_spellings(&line);
        let Some(name) = Lexer::fragment(&text).header_name() else {
            return Err(self.unexpected(line[0]));
        };
        self.end_directive(lexer);
        self.include_file(name.kind, name.path, span)
    }

    /// Asks the includer for a file, as the file that is being read does.
    pub(super) fn open(
        &mut self,
        kind: IncludeKind,
        path: &str,
        span: Span,
    ) -> Outcome<io::Result<Arc<Source>>> {
        self.usage.includes += 1;
        self.check_limit(self.usage.includes, limits::INCLUDES, span)?;
        let parents: Vec<&Source> = self.open_files.iter().map(|file| &**file).collect();
        Ok(self.includer.open(kind, path, &parents))
    }

    fn include_file(&mut self, kind: IncludeKind, path: &str, span: Span) -> Outcome {
        if self.open_files.len() >= limits::INCLUDE_DEPTH.max {
            let message = limits::INCLUDE_DEPTH.to_string();
            return Err(self.error(span, Diag::IncludesTooDeep, message));
        }
        let source = match self.open(kind, path, span)? {
            Ok(source) => source,
            Err(reason) => {
                // An includer's further lines are advice.
                let reason = reason.to_string();
                let mut lines = reason.lines();
                let message = format!(
                    "cannot include '{path}': {}",
                    lines.next().unwrap_or_default()
                );
                let reported = self.error(span, Diag::IncludeNotFound, message);
                lines.for_each(|line| self.diagnostics.note(Span::default(), line));
                return Err(reported);
            }
        };
        if source.aliases().any(|name| self.read_once.contains(name)) {
            return Ok(());
        }
        self.count_source(&source, span)?;
        let known_files = self.diagnostics.files().len();
        let file = self.diagnostics.file_id(source.name());
        self.provenance.add_include(file, span);
        // A file that this compile has read before is mostly skipped by its include guard, so
        // recording it would not pay.
        let mut replay = None;
        if usize::from(file) >= known_files {
            replay = source.recording(self.dialect()).map(Replay::new);
        }
        self.read_file(&source, file, replay)?;
        Ok(())
    }

    /// `#line number ["file"]`
    fn line(&mut self, lexer: &mut Lexer) -> Outcome {
        let line = self.expanded_line(lexer)?;
        let Some(number) = self.integer_value(line[0]) else {
            self.unexpected(line[0]);
            return Ok(());
        };
        // The end of the directive's own line is still to be counted.
        lexer.line = number.wrapping_sub(1);
        if line[1].kind == Kind::String {
            // Tools write Windows paths here both with and without doubled backslashes.
            let quoted = self.symbols.text(line[1].symbol);
            let name = quoted[1..quoted.len() - 1].replace("\\\\", "\\");
            lexer.file = self.diagnostics.file_id(&name);
        }
        Ok(())
    }

    /// The value of `token`, if it is an integer of at most 32 bits.
    pub(super) fn integer_value(&self, token: Token) -> Option<u32> {
        if token.kind != Kind::Integer {
            return None;
        }
        Some(literal::integer(self.symbols.text(token.symbol))?.value)
    }
}

//! The preprocessor. It is C's in DXC's dialect. Elsewhere it follows FXC's, which differs: see
//! `docs/language.md`.
//!
//! Tokens come from the lexer of the current file, or from a stack of *pending* tokens, which goes
//! first. Expanding a macro pushes its body there, so the body is scanned again for more macros.
//! A [`Kind::MacroEnd`] under the body marks where the macro may be expanded again.
//!
//! A malformed directive or macro call is reported and passed over, so that there is still text to
//! print. `#error`, a missing file and a limit end the work.

mod builtin;
mod condition;
mod define;
mod directive;
mod expand;
mod macros;
mod operators;
mod output;
mod positions;
mod pragma;
mod predefined;
mod provenance;
mod qualified;
mod standard;

use std::sync::Arc;

use hlslc_common::{Diag, Diagnostics, Dialect, Name, Reported, Span};
use rustc_hash::FxHashSet;

use self::directive::Conditional;
use self::macros::Macros;
pub use self::output::Tokens;
use self::positions::Origins;
pub use self::positions::ReadFile;
pub(crate) use self::pragma::{Def, Pragma, PragmaAt};
pub use self::predefined::PreprocessOptions;
use self::provenance::Provenance;
use crate::lexer::Lexer;
use crate::limits::{self, Limit};
use crate::recording::Replay;
use crate::symbols::Symbols;
use crate::token::{Kind, Token};
use crate::{Includer, Source, literal};

/// `Err` ends preprocessing.
type Outcome<T = ()> = Result<T, Reported>;

/// A define whose value names the macro that holds the shader's root signature.
pub const ROOT_SIGNATURE_MACRO: &str = "__HLSLC_ROOT_SIGNATURE";

/// Preprocesses `main`. Each of `defines` is a name, perhaps with parameters, and its value.
///
/// The result may be `Ok` though errors were recorded. Its text can then be printed, but
/// [`check`](crate::check) fails.
pub fn preprocess(
    main: &Arc<Source>,
    defines: &[(&str, &str)],
    options: PreprocessOptions,
    includer: &mut dyn Includer,
    diagnostics: &mut Diagnostics,
) -> Outcome<Tokens> {
    let mut preprocessor = Preprocessor::new(options, includer, diagnostics);
    let end = preprocessor.run(main, defines)?;
    if preprocessor.is_c() {
        preprocessor.join_qualified_names()?;
    }
    preprocessor.check_output_size()?;
    preprocessor.output.push(end);
    let tokens = std::mem::take(&mut preprocessor.output);
    let named = defines
        .iter()
        .rfind(|(name, _)| *name == ROOT_SIGNATURE_MACRO);
    let root_signature = named
        .map(|(_, name)| preprocessor.string_of_macro(name))
        .transpose()?;
    Ok(Tokens {
        tokens,
        root_signature,
        sources: preprocessor.origins.read,
        symbols: preprocessor.symbols,
        pragmas: preprocessor.pragmas,
        provenance: preprocessor.provenance,
        files: preprocessor.diagnostics.files().to_vec(),
    })
}

/// Preprocesses `main`, and gives the string that the macro `name` then expands to. That is how a
/// root signature is compiled by itself.
pub fn preprocess_macro(
    main: &Arc<Source>,
    defines: &[(&str, &str)],
    options: PreprocessOptions,
    includer: &mut dyn Includer,
    name: &str,
    diagnostics: &mut Diagnostics,
) -> Outcome<String> {
    let mut preprocessor = Preprocessor::new(options, includer, diagnostics);
    preprocessor.run(main, defines)?;
    preprocessor.string_of_macro(name)
}

/// How much of each limit is used.
#[derive(Default)]
struct Usage {
    source_bytes: usize,
    includes: usize,
    expanded_tokens: usize,
    macro_text: usize,
    macro_depth: usize,
}

/// What belongs to the file that is being read. An `#include` sets it aside.
#[derive(Default)]
struct FileState {
    /// The innermost is last. They cannot reach into another file.
    conditionals: Vec<Conditional>,
    replay: Option<Replay>,
}

struct Preprocessor<'a> {
    options: PreprocessOptions,
    includer: &'a mut dyn Includer,
    diagnostics: &'a mut Diagnostics,
    symbols: Symbols,
    macros: Macros,
    origins: Origins,
    provenance: Provenance,
    /// Tokens to read before the lexer's, the next one last.
    pending: Vec<Token>,
    /// The arguments of the macro calls in progress, those of the innermost last.
    arguments: Vec<Token>,
    /// Its end also serves as scratch space for expanding arguments and directives.
    output: Vec<Token>,
    pragmas: Vec<PragmaAt>,
    file: FileState,
    /// From the main file to the one that is being read.
    open_files: Vec<Arc<Source>>,
    /// The files that have said `#pragma once`.
    read_once: FxHashSet<Name>,
    /// The next value of `__COUNTER__`.
    counter: u32,
    usage: Usage,
}

impl<'a> Preprocessor<'a> {
    fn new(
        options: PreprocessOptions,
        includer: &'a mut dyn Includer,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        Self {
            options,
            counter: 0,
            includer,
            diagnostics,
            symbols: Symbols::new(),
            macros: Macros::new(),
            origins: Origins::default(),
            provenance: Provenance::default(),
            pending: Vec::with_capacity(64),
            arguments: Vec::new(),
            output: Vec::with_capacity(4096),
            pragmas: Vec::new(),
            file: FileState::default(),
            open_files: Vec::new(),
            read_once: FxHashSet::default(),
            usage: Usage::default(),
        }
    }

    /// Preprocesses `main` into the output, and gives the token that ends it.
    fn run(&mut self, main: &Arc<Source>, defines: &[(&str, &str)]) -> Outcome<Token> {
        let _span = tracing::info_span!("preprocess").entered();
        self.predefine(self.options);
        self.define_all(defines);
        self.count_source(main, Span::default())?;
        let end = self.read_file(main, 0, main.recording(self.dialect()).map(Replay::new));
        if self.diagnostics.error_count() > 0 {
            self.provenance.explain(&self.symbols, self.diagnostics);
        }
        end
    }

    fn dialect(&self) -> Dialect {
        self.options.dialect()
    }

    /// Whether C's rules hold, and not FXC's.
    #[inline]
    fn is_c(&self) -> bool {
        self.dialect().is_dxc()
    }

    /// A lexer for text that holds no directives.
    fn fragment<'t>(&self, text: &'t str) -> Lexer<'t> {
        Lexer::fragment(text).in_dialect(self.dialect())
    }

    /// Counts one reading of `source` against the limit, and refuses one that cannot be read.
    fn count_source(&mut self, source: &Source, included_at: Span) -> Outcome {
        if source.lacks_utf16_mark() {
            let message = format!(
                "'{}' seems to be UTF-16 without a byte order mark; save it with one, or as UTF-8",
                source.name()
            );
            return Err(self.error(included_at, Diag::Syntax, message));
        }
        self.usage.source_bytes += source.text().len();
        self.check_limit(self.usage.source_bytes, limits::SOURCE_BYTES, included_at)
    }

    /// Preprocesses a file into the output, and gives the token that ends it. `file` is its number
    /// in spans.
    fn read_file(
        &mut self,
        source: &Arc<Source>,
        file: u16,
        replay: Option<Replay>,
    ) -> Outcome<Token> {
        let state = FileState {
            conditionals: Vec::new(),
            replay,
        };
        let outer = std::mem::replace(&mut self.file, state);
        self.open_files.push(source.clone());
        let mut lexer = Lexer::new(source.text(), file).in_dialect(self.dialect());
        lexer.first_origin = self.origins.first_of(file, source);
        let end = self.expand_all(&mut lexer)?;
        self.open_files.pop();
        let state = std::mem::replace(&mut self.file, outer);

        if let Some(span) = lexer.unclosed_comment {
            self.error(span, Diag::UnclosedComment, "this comment is never closed");
        }
        for open in state.conditionals {
            self.error(
                open.span,
                Diag::MissingEndif,
                "this conditional has no #endif",
            );
        }
        Ok(end)
    }

    /// Expands tokens into the output up to a [`Kind::End`], which it gives.
    fn expand_all(&mut self, lexer: &mut Lexer) -> Outcome<Token> {
        loop {
            if self.pending.is_empty() {
                self.copy_plain_tokens(lexer);
            }
            let token = self.next(lexer)?;
            if token.kind == Kind::End {
                return Ok(token);
            }
            if self.macros.is_named_by(token) {
                self.expand(token, lexer)?;
            } else {
                self.output.push(token);
            }
            self.check_limit(self.output.len(), limits::TOKENS, token.span)?;
        }
    }

    /// The fast path, which nearly all tokens take: it moves them from the lexer to the output, up
    /// to a macro, a directive or the end. That token is left pending.
    #[inline(never)]
    fn copy_plain_tokens(&mut self, lexer: &mut Lexer) {
        let mut copy_if_plain = |token: Token| {
            let is_plain = !matches!(token.kind, Kind::End | Kind::Directive)
                && !self.macros.is_named_by(token)
                && self.output.len() < limits::TOKENS.max;
            if is_plain {
                self.output.push(token);
            }
            is_plain
        };
        loop {
            let token = lexer.next_inlined(&mut self.symbols);
            if !copy_if_plain(token) {
                return self.pending.push(token);
            }
            if let Some(replay) = &mut self.file.replay
                && !lexer.in_directive
            {
                replay.play(lexer, &mut self.symbols, &mut copy_if_plain);
            }
        }
    }

    /// The next token, not expanded. Directives on the way are obeyed.
    #[inline]
    fn next(&mut self, lexer: &mut Lexer) -> Outcome<Token> {
        loop {
            let token = match self.pending.pop() {
                Some(token) => token,
                None => lexer.next(&mut self.symbols),
            };
            match token.kind {
                Kind::MacroEnd => self.macros.end_expansion(token.symbol),
                Kind::Directive => self.directive(token.span, lexer)?,
                _ => return Ok(token),
            }
        }
    }

    /// Macros can repeat a long token until its copies would fill the memory of whoever prints
    /// them.
    fn check_output_size(&mut self) -> Outcome {
        let upper_bound = self.symbols.longest().saturating_mul(self.output.len());
        if upper_bound <= limits::OUTPUT_BYTES.max {
            return Ok(());
        }
        let bytes = self.text_length(&self.output);
        self.check_limit(bytes, limits::OUTPUT_BYTES, Span::default())
    }

    /// The bytes in the spellings of `tokens`.
    fn text_length(&self, tokens: &[Token]) -> usize {
        let lengths = tokens
            .iter()
            .map(|&token| self.symbols.spelling(token).len());
        lengths.fold(0, usize::saturating_add)
    }

    /// The spellings of `tokens`, with nothing between them.
    fn join_spellings(&self, tokens: &[Token]) -> String {
        tokens
            .iter()
            .map(|&token| self.symbols.spelling(token))
            .collect()
    }

    /// The contents of the strings among `tokens`, with nothing between them.
    fn join_strings(&self, tokens: &[Token]) -> String {
        tokens
            .iter()
            .filter(|token| token.kind == Kind::String)
            .map(|token| literal::unquote(self.symbols.text(token.symbol)))
            .collect()
    }

    /// The string that a macro gives now. This uses up the output.
    fn string_of_macro(&mut self, name: &str) -> Outcome<String> {
        self.output.clear();
        self.expand_all(&mut Lexer::fragment(name))?;
        self.check_output_size()?;
        let expansion = &self.output;
        if expansion.is_empty() || expansion.iter().any(|token| token.kind != Kind::String) {
            let message = format!("'{name}' is not a macro that gives a string");
            return Err(self
                .diagnostics
                .error(Span::default(), Diag::EntryPointNotFound, message));
        }
        self.diagnostics.check()?;
        Ok(self.join_strings(expansion))
    }

    #[inline]
    fn check_limit(&mut self, used: usize, limit: Limit, span: Span) -> Outcome {
        if used > limit.max {
            return Err(limit.report(self.diagnostics, span));
        }
        Ok(())
    }

    /// Reports an error. Preprocessing goes on unless the caller returns the result as `Err`.
    #[cold]
    fn error(&mut self, span: Span, kind: Diag, message: impl Into<String>) -> Reported {
        self.diagnostics.error(span, kind, message)
    }

    #[cold]
    fn unexpected(&mut self, token: Token) -> Reported {
        let found = self.symbols.describe(token);
        let message = format!("this directive does not expect {found} here");
        self.error(token.span, Diag::DirectiveSyntax, message)
    }
}

//! The preprocessor. Where FXC's differs from C's, this one follows FXC: see `docs/language.md`.
//!
//! A malformed directive or macro call is reported and passed over, so that there is still text to print. `#error`, a
//! missing file and a limit end the work.

mod condition;
mod define;
mod directive;
mod expand;
mod operators;
mod output;
mod positions;
mod pragma;

use std::sync::Arc;

use hlslc_common::{Diag, Diagnostics, Name, Reported, Span};
use rustc_hash::FxHashSet;

use self::define::{Macro, MacroKind, names_macro};
pub use self::output::Tokens;
pub(crate) use self::pragma::{Def, Pragma};
use crate::lexer::Lexer;
use crate::recording::Replay;
use crate::symbols::Symbols;
use crate::token::{Kind, Token};
use crate::{Includer, Source, limits, literal};

type Outcome<T = ()> = Result<T, Reported>;

const PREDEFINED: [(&str, &str); 4] = [
    ("D3DX", ""),
    ("D3DX_VERSION", "0xa2f"),
    ("DIRECT3D", ""),
    ("HLSL_VERSION", "0x2"),
];

/// Preprocesses `main`. Each of `defines` is a name, perhaps with parameters, and its value.
///
/// The result may be `Ok` though errors were recorded: its text can be printed, but [`check`](crate::check) fails.
pub fn preprocess(
    main: &Arc<Source>,
    defines: &[(&str, &str)],
    includer: &mut dyn Includer,
    diagnostics: &mut Diagnostics,
) -> Outcome<Tokens> {
    let mut preprocessor = Preprocessor::new(includer, diagnostics);
    let end = preprocessor.run(main, defines)?;
    preprocessor.check_output_size()?;
    let Preprocessor {
        symbols,
        mut output,
        pragmas,
        diagnostics,
        ..
    } = preprocessor;
    output.push(end);
    Ok(Tokens {
        tokens: output,
        symbols,
        pragmas,
        files: diagnostics.files().to_vec(),
    })
}

/// Preprocesses `main`, and gives the string that the macro `name` then expands to: the source of a root signature.
pub fn preprocess_macro(
    main: &Arc<Source>,
    defines: &[(&str, &str)],
    includer: &mut dyn Includer,
    name: &str,
    diagnostics: &mut Diagnostics,
) -> Outcome<String> {
    let mut preprocessor = Preprocessor::new(includer, diagnostics);
    preprocessor.run(main, defines)?;
    preprocessor.output.clear();
    preprocessor.expand_all(&mut Lexer::fragment(name))?;
    preprocessor.check_output_size()?;
    let Preprocessor {
        symbols,
        output,
        diagnostics,
        ..
    } = preprocessor;
    if output.is_empty() || output.iter().any(|token| token.kind != Kind::String) {
        return Err(diagnostics.error(
            Span::default(),
            Diag::EntryPointNotFound,
            format!("'{name}' is not a macro that gives a string"),
        ));
    }
    diagnostics.check()?;
    Ok(output
        .iter()
        .map(|token| literal::unquote(symbols.text(token.symbol)))
        .collect())
}

/// An `#if` whose `#endif` has not come yet.
struct Conditional {
    taken: bool,
    in_else: bool,
    span: Span,
}

/// How much of each limit is spent.
#[derive(Default)]
struct Spent {
    source_bytes: usize,
    includes: usize,
    macro_tokens: usize,
    pasted_bytes: usize,
    macro_depth: u32,
}

struct Preprocessor<'a> {
    includer: &'a mut dyn Includer,
    diagnostics: &'a mut Diagnostics,
    symbols: Symbols,
    /// By symbol. It is only as long as the last macro needs.
    macros: Vec<Macro>,
    /// The bodies of all macros.
    bodies: Vec<Token>,
    /// Tokens to read before the lexer's, the next one last.
    pending: Vec<Token>,
    /// The arguments of the macro calls in progress.
    arguments: Vec<Token>,
    output: Vec<Token>,
    pragmas: Vec<(usize, Pragma)>,
    conditionals: Vec<Conditional>,
    /// How many of the conditionals belong to the files that include the current one.
    outer_conditionals: usize,
    open_files: Vec<Arc<Source>>,
    read_once: FxHashSet<Name>,
    /// Of the file being read.
    replay: Option<Replay>,
    spent: Spent,
}

impl<'a> Preprocessor<'a> {
    fn new(includer: &'a mut dyn Includer, diagnostics: &'a mut Diagnostics) -> Self {
        Self {
            includer,
            diagnostics,
            symbols: Symbols::new(),
            macros: Vec::new(),
            bodies: Vec::with_capacity(256),
            pending: Vec::with_capacity(64),
            arguments: Vec::new(),
            output: Vec::with_capacity(4096),
            pragmas: Vec::new(),
            conditionals: Vec::new(),
            outer_conditionals: 0,
            open_files: Vec::new(),
            read_once: FxHashSet::default(),
            replay: None,
            spent: Spent::default(),
        }
    }

    /// Gives the token that ends `main`.
    fn run(&mut self, main: &Arc<Source>, defines: &[(&str, &str)]) -> Outcome<Token> {
        let _span = tracing::info_span!("preprocess").entered();

        for (name, kind) in [("__LINE__", MacroKind::Line), ("__FILE__", MacroKind::File)] {
            let symbol = self.symbols.intern(name);
            self.set_macro(
                symbol,
                Macro {
                    kind,
                    ..Macro::default()
                },
            );
        }
        for (name, value) in PREDEFINED.iter().chain(defines) {
            let mut head = Lexer::fragment(name);
            if let Some((name, parameters)) = self.macro_head(&mut head) {
                self.define(name, parameters, &mut Lexer::fragment(value));
            }
        }
        self.read_file(main.clone(), 0, true, Span::default())
    }

    /// `is_new` says that this compile has not read the file before.
    fn read_file(
        &mut self,
        source: Arc<Source>,
        file: u16,
        is_new: bool,
        included_at: Span,
    ) -> Outcome<Token> {
        self.spent.source_bytes += source.text().len();
        if self.spent.source_bytes > limits::SOURCE_BYTES {
            return Err(self.past_limit(included_at, limits::SOURCE_BYTES, "bytes of source"));
        }
        self.open_files.push(source.clone());
        let outer = std::mem::replace(&mut self.outer_conditionals, self.conditionals.len());
        let mut lexer = Lexer::new(source.text(), file);
        let replay = is_new
            .then(|| source.recording())
            .flatten()
            .map(Replay::new);
        let outer_replay = std::mem::replace(&mut self.replay, replay);
        let end = self.expand_all(&mut lexer)?;
        self.replay = outer_replay;
        if let Some(span) = lexer.open_comment {
            self.diagnostics
                .error(span, Diag::UnclosedComment, "this comment is never closed");
        }
        for open in self.conditionals.drain(self.outer_conditionals..) {
            self.diagnostics.error(
                open.span,
                Diag::MissingEndif,
                "this conditional has no #endif",
            );
        }
        self.outer_conditionals = outer;
        self.open_files.pop();
        Ok(end)
    }

    /// Expands tokens into the output up to an [`Kind::End`], which it gives.
    fn expand_all(&mut self, lexer: &mut Lexer) -> Outcome<Token> {
        loop {
            if self.pending.is_empty() {
                self.copy_plain_tokens(lexer);
            }
            let token = self.next(lexer)?;
            if token.kind == Kind::End {
                return Ok(token);
            }
            if self.names_macro(token) {
                self.expand(token, lexer)?;
            } else {
                self.output.push(token);
            }
            if self.output.len() > limits::TOKENS {
                return Err(self.past_limit(token.span, limits::TOKENS, "tokens"));
            }
        }
    }

    /// Moves tokens from the lexer to the output, up to one that needs more, which it leaves pending.
    #[inline(never)]
    fn copy_plain_tokens(&mut self, lexer: &mut Lexer) {
        let Self {
            symbols,
            macros,
            output,
            replay,
            ..
        } = self;
        let mut accept = |token: Token| {
            let is_plain = !matches!(token.kind, Kind::End | Kind::Directive)
                && !names_macro(macros, token)
                && output.len() < limits::TOKENS;
            if is_plain {
                output.push(token);
            }
            is_plain
        };
        loop {
            let token = lexer.next_inlined(symbols);
            if !accept(token) {
                return self.pending.push(token);
            }
            if let Some(replay) = replay
                && !lexer.in_directive
            {
                replay.play(lexer, symbols, &mut accept);
            }
        }
    }

    /// The next token, not expanded. Directives on the way are obeyed.
    #[inline]
    fn next(&mut self, lexer: &mut Lexer) -> Outcome<Token> {
        loop {
            let token = self
                .pending
                .pop()
                .unwrap_or_else(|| lexer.next(&mut self.symbols));
            match token.kind {
                Kind::MacroEnd => self.macros[token.symbol.index()].expanding = false,
                Kind::Directive => self.directive(token.span, lexer)?,
                _ => return Ok(token),
            }
        }
    }

    /// Macros can repeat a long token until its copies fill the memory.
    fn check_output_size(&mut self) -> Outcome {
        let bytes = || {
            self.output
                .iter()
                .map(|&token| self.symbols.spelling(token).len() as u64)
                .sum::<u64>()
        };
        if self.symbols.longest().saturating_mul(self.output.len()) > limits::SOURCE_BYTES
            && bytes() > limits::SOURCE_BYTES as u64
        {
            return Err(self.past_limit(
                Span::default(),
                limits::SOURCE_BYTES,
                "bytes after preprocessing",
            ));
        }
        Ok(())
    }

    #[cold]
    fn past_limit(&mut self, span: Span, limit: usize, what: &str) -> Reported {
        self.diagnostics.error(
            span,
            Diag::LimitExceeded,
            format!("the limit of {limit} {what} is exceeded"),
        )
    }

    #[cold]
    fn unexpected(&mut self, token: Token) -> Reported {
        let found = self.symbols.describe(token);
        self.diagnostics.error(
            token.span,
            Diag::DirectiveSyntax,
            format!("this directive does not expect {found} here"),
        )
    }
}

//! The HLSL preprocessor, parser and checker.
//!
//! [`preprocess`] turns text into [`Tokens`], and [`check`] turns those into a
//! [`Module`](hlslc_hir::Module). Nothing here touches a file: includes come through [`Includer`].
//!
//! Both steps go on after an error, and report as many as they can. No input makes them panic, and
//! the limits in `limits.rs` bound their time, memory and stack. They may report a span, but
//! compute with none outside assembly, because the cache relies on that: see
//! `preprocess/positions.rs`.
//!
//! | Module | Its job |
//! |---|---|
//! | `lexer` | Text to tokens. `symbols` interns their spellings, and `words` knows the keywords |
//! | `preprocess` | Directives and macros. `recording` reuses the tokens of a shared file |
//! | `parse` | The grammar, and recovery from syntax errors |
//! | `check` | Names, types and constants. The parser calls it, and it builds the module |
//! | `outline` | The ends of spans, for debug data and printed diagnostics |

mod check;
mod lexer;
mod limits;
mod literal;
mod outline;
mod parse;
mod preprocess;
mod recording;
mod source;
mod symbols;
mod token;
mod words;

pub use check::CheckOptions;
pub use outline::Outline;
pub use parse::check;
pub use preprocess::{
    PreprocessOptions, ROOT_SIGNATURE_MACRO, ReadFile, Tokens, preprocess, preprocess_macro,
};
pub use source::{IncludeKind, Includer, Source};

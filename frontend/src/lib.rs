//! The HLSL preprocessor, parser and checker.
//!
//! [`preprocess`] turns text into [`Tokens`], and [`check`] turns those into a [`Module`](hlslc_hir::Module). Nothing
//! here touches a file: includes come through [`Includer`].
//!
//! Both steps go on after an error, and report as many as they can. No input makes them panic, and their limits
//! (`limits.rs`) bound their time, memory and stack.

mod check;
mod lexer;
mod limits;
mod literal;
mod parse;
mod preprocess;
mod recording;
mod source;
mod symbols;
mod token;
mod words;

pub use check::CheckOptions;
pub use parse::check;
pub use preprocess::{Tokens, preprocess, preprocess_macro};
pub use source::{IncludeKind, Includer, Source};

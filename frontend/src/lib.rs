//! The HLSL preprocessor, parser and checker.
//!
//! Text comes in and a [`Module`](hlslc_hir::Module) goes out. Nothing here touches a file: includes come through
//! [`Includer`].

mod source;

pub use source::{IncludeKind, Includer, Source};

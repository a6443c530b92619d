//! Test-case reduction: cuts a shader down for as long as it still shows a fault.
//!
//! The shader is a tree of text, a [`Node`], in which each node says what may take its place. The
//! generators of random shaders build such trees themselves, and so know each value's type.
//! [`hlsl::parse`] and [`vsir::parse`] make one from a file, by its brackets and lines alone, so
//! they also take text that the compiler refuses or crashes on. Nothing here checks that a smaller
//! shader is valid: the caller's test does.

pub mod hlsl;
mod shrink;
mod tree;
pub mod vsir;

pub use tree::{Node, Role, Wording};

/// How deep the brackets of HLSL, or the constructs of VSIR, may nest.
pub const DEEPEST_NESTING: usize = 200;

/// The text passes [`DEEPEST_NESTING`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the limit of {DEEPEST_NESTING} levels of nesting is exceeded")]
pub struct TooDeep;

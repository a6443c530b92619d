//! Passes for programs read from bytecode.

/// The passes of this folder.
pub const PASSES: &[crate::Pass] = &[];

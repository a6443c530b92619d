//! Gives resources their registers.

/// The passes of this folder.
pub const PASSES: &[crate::Pass] = &[];

//! Preshader extraction.

/// The passes of this folder.
pub const PASSES: &[crate::Pass] = &[];

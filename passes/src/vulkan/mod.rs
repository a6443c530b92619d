//! Passes for SPIR-V.

/// The passes of this folder.
pub const PASSES: &[crate::Pass] = &[];

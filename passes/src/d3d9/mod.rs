//! Legalisation for Direct3D 9.

/// The passes of this folder.
pub const PASSES: &[crate::Pass] = &[];

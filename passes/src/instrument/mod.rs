//! Passes that no default pipeline runs, because they change what a shader does, and the means of
//! changing a shader's interface that they share with passes from other crates.

mod count_blocks;
pub mod declare;
mod specialise;
pub mod uniforms;

use crate::Pass;

/// The passes of this folder.
pub const PASSES: &[Pass] = &[specialise::PASS, count_blocks::PASS];

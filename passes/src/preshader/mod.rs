//! Preshaders: the arithmetic on uniforms that an `fx_2_0` effect's loader does on the CPU, once a
//! draw.
//!
//! The caller asks for one by giving [`Program::preshader`] an empty program. The pass fills that
//! program, with one output for each new `c` register, named as the resource that stands for the
//! register.
//!
//! `survey.rs` finds the values that move, `layout.rs` gives them lanes of the new registers,
//! `copy.rs` makes the preshader, and `extract.rs` lets the shader read the registers.

mod copy;
mod extract;
mod layout;
mod survey;

use hlslc_vsir::Program;

/// The passes of this folder.
pub const PASSES: &[crate::Pass] = &[extract::PASS];

/// Asks the pipeline to take a preshader out of `program`.
pub fn request(program: &mut Program) {
    program.preshader = Some(Box::new(Program::new(program.profile, program.flags)));
}

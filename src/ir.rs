//! The compiler's own representations, for those who write passes and tools.
//!
//! Unlike the rest of this crate, these change whenever the compiler needs them to.

pub use {hlslc_common as common, hlslc_dxbc as dxbc, hlslc_hir as hir, hlslc_passes as passes, hlslc_vsir as vsir};

use crate::compile::{self, Job};
use crate::outcome::guarded;
pub use crate::outcome::on_deep_stack;
use crate::{Error, Includes, Options, Source};

/// Reads DXBC or Direct3D 9 bytecode into generic VSIR.
pub fn read(bytecode: &[u8]) -> Result<vsir::Program, Error> {
    let options = Options::for_bytecode();
    guarded(compile::BYTECODE_NAME, |diagnostics| compile::read(bytecode, &options, diagnostics)).map(|found| found.0)
}

/// Compiles a shader as far as its writer: gives the program as the last pass leaves it.
pub fn build(source: Source<'_>, options: &Options, includes: &mut dyn Includes) -> Result<vsir::Program, Error> {
    let built = guarded(source.name, |diagnostics| {
        let job = Job::new(options, diagnostics)?;
        let tokens = compile::tokens(&source.decode(), &options.defines, includes, diagnostics)?;
        let mut program = job.lower(&job.check(&tokens, diagnostics)?, diagnostics)?;
        job.run_pipeline(&mut program, diagnostics)?;
        Ok(program)
    });
    built.map(|built| built.0)
}

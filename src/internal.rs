//! What the C interfaces, the tasks and the tests of this workspace need beyond the API.
//!
//! **None of this is promised.** It names the types of internal crates, and changes or goes in any
//! release.

pub use hlslc_common::Diag;
use hlslc_passes::manager::Observer;
use hlslc_vsir::Program;

use crate::compile::{self, Job};
pub use crate::invocation::words::split_quoted;
pub use crate::invocation::{Action, Built, Encoding, Invocation};
use crate::outcome::guarded;
pub use crate::stack::on_deep_stack;
use crate::{Error, Includes, Options, Source, Workbench};

/// The DXBC validator, and the forms of instruction in a shader.
pub mod dxbc {
    pub use hlslc_backend_tpf::{Form, Rule, Violation, forms, validate};
}

/// The parts of a container that a command line can ask for.
pub mod parts {
    pub use crate::bytecode::debug::debug_name;
    pub use crate::bytecode::parts::{
        reflection, root_signature, shader_hash, verify_root_signature,
    };
}

/// The JSON of `hlslc reflect`.
#[cfg(feature = "report")]
pub mod report {
    pub use crate::report::json::shader as json;
}

pub mod vkd3d {
    pub use crate::vkd3d::*;
}

/// Calls `work` with the bytes of a file that is found as on Windows: with backslashes, and in any
/// letter case.
pub fn with_file<T>(name: &str, work: impl FnOnce(&[u8]) -> T) -> std::io::Result<T> {
    Ok(work(&crate::files::Files::default().load(name)?.bytes))
}

/// The listing of any binary: with the feature `spirv-text`, also of SPIR-V.
pub fn list(binary: &[u8]) -> Result<String, Error> {
    #[cfg(feature = "spirv-text")]
    if crate::spirv_text::is_spirv(binary) {
        return crate::spirv_text::disassemble(compile::BYTECODE_NAME, binary);
    }
    crate::disassemble(binary, Default::default())
}

/// Reads DXBC or Direct3D 9 bytecode into generic VSIR.
pub fn read(bytecode: &[u8]) -> Result<Program, Error> {
    let options = Options::for_bytecode();
    guarded(compile::BYTECODE_NAME, |diagnostics| {
        compile::read(bytecode, &options, diagnostics)
    })
    .map(|found| found.0)
}

/// Compiles a shader as far as its writer: gives the program as the last pass leaves it.
pub fn build(
    source: Source<'_>,
    options: &Options,
    includes: &mut dyn Includes,
) -> Result<Program, Error> {
    let built = guarded(source.name, |diagnostics| {
        let job = Job::new(options, diagnostics)?;
        let tokens = compile::tokens(&source.decode(), options, includes, diagnostics)?;
        let job = job.with_sources(&tokens);
        let mut program = job.lower(&job.check(&tokens, diagnostics)?, diagnostics)?;
        job.run_pipeline(&mut program, diagnostics)?;
        Ok(program)
    });
    built.map(|built| built.0)
}

/// Has `workbench` call `make` as each pipeline starts, for something to show the passes to.
pub fn observe(
    mut workbench: Workbench,
    make: impl Fn(&Program) -> Box<dyn Observer> + Send + Sync + 'static,
) -> Workbench {
    workbench.observer = Some(Box::new(make));
    workbench
}

/// Gives each UAV with one of these names that register, unless the source gives it another.
pub fn with_uav_registers(mut options: Options, registers: Vec<(String, u32)>) -> Options {
    options.uav_registers = registers;
    options
}

/// Whether the shader failed because its profile cannot express it. Microsoft's library and vkd3d
/// answer "not implemented" then.
pub fn is_inexpressible(error: &Error) -> bool {
    use Diag::{CannotExpress, OperationNotInProfile, Recursion, SharedStoreIndex};
    let mut diagnostics = error.diagnostics.iter();
    let Some(first) = diagnostics.find(|it| it.severity == crate::Severity::Error) else {
        return false;
    };
    let is = |kind: Diag| kind.code() == Some(first.code);
    // Other errors share the code of recursion.
    (is(Recursion) && first.message.contains("recursive"))
        || is(CannotExpress)
        || is(SharedStoreIndex)
        || is(OperationNotInProfile)
}

//! Conformance runs, random shaders, benchmarks and packaging.

mod agree;
mod bench;
mod conformance;
mod direct3d9;
mod dist;
mod forms;
mod gpu;
mod known;
mod offload;
mod random;
mod report;
#[cfg(test)]
mod tidy;
mod toolchain;
mod translation;
mod validator;
mod workers;
mod workspace;

use clap::Parser;

/// Development tasks for hlslc.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measures speed, and checks that batches give the same bytes however they are run.
    Bench(bench::Args),
    /// Lays out programs, libraries, headers and manuals in target/dist.
    Dist(dist::Args),
    /// Runs a folder of .shader_test files on Vulkan.
    Conformance(conformance::Args),
    /// Runs a folder of tests in the format of LLVM's offload test suite on Vulkan.
    Offload(offload::Args),
    /// Gives Direct3D 9 bytecode to MojoShader and to Microsoft's validator.
    Direct3d9(direct3d9::Args),
    /// Validates two folders of DXBC, and lists the forms of instruction that only ours has.
    Forms(forms::Args),
    /// Compiles random shaders in every way, and compares what they compute.
    Random(random::Args),
    /// Compares what two folders of binaries compute.
    Agree(agree::Args),
    /// Looks for functions that the Rust compiler gets wrong when it optimises.
    Toolchain,
    /// Times DXBC to SPIR-V in libraries with vkd3d-shader's interface.
    Translation(translation::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(&args),
        Task::Dist(args) => dist::run(&args),
        Task::Conformance(args) => conformance::run(&args),
        Task::Offload(args) => offload::run(&args),
        Task::Direct3d9(args) => direct3d9::run(&args),
        Task::Forms(args) => forms::run(&args),
        Task::Random(args) => random::run(&args),
        Task::Agree(args) => agree::run(&args),
        Task::Toolchain => toolchain::run(),
        Task::Translation(args) => translation::run(&args),
    }
}

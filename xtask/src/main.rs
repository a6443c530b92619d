//! Conformance runs, random shaders, benchmarks and packaging.

mod conformance;
mod random;
mod translation;

use clap::Parser;

/// Development tasks for hlslc.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs a folder of .shader_test files on Vulkan.
    Conformance(conformance::Args),
    /// Compiles random shaders in every way, and compares what they compute.
    Random(random::Args),
    /// Times DXBC to SPIR-V in libraries with vkd3d-shader's interface.
    Translation(translation::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Conformance(args) => conformance::run(&args),
        Task::Random(args) => random::run(&args),
        Task::Translation(args) => translation::run(&args),
    }
}

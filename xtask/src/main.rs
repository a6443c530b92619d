//! Conformance runs, random shaders, benchmarks and packaging.

mod conformance;
mod random;

use clap::Parser;

/// Development tasks for hlslc.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs a folder of .shader_test files on Vulkan.
    Conformance(conformance::Args),
    /// Compiles random shaders in every way, and compares what they compute.
    Random(random::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Conformance(args) => conformance::run(&args),
        Task::Random(args) => random::run(&args),
    }
}

//! Conformance runs, benchmarks and packaging.

mod conformance;

use clap::Parser;

/// Development tasks for hlslc.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs a folder of .shader_test files on Vulkan.
    Conformance(conformance::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Conformance(args) => conformance::run(&args),
    }
}

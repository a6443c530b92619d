//! Everything between lowering and a writer: the passes, their analyses, and the manager that runs them.
//!
//! A pass is one file with a [`Pass`] constant, listed in its folder's `PASSES`. Pipelines are text.

pub mod analysis;
pub mod bind;
mod context;
pub mod d3d9;
pub mod dxil;
pub mod instrument;
pub mod machine;
pub mod manager;
pub mod normalise;
pub mod optimise;
mod parameter;
mod pass;
pub mod preshader;
pub mod sm4;
pub mod target;
pub mod vulkan;

pub use context::{Context, Log, Remark};
pub use parameter::{Argument, Arguments, Parameter, ParameterKind};
pub use pass::{Necessity, Outcome, Pass};

/// Every built-in pass.
#[rustfmt::skip]
pub const BUILT_IN: &[&[Pass]] = &[
    optimise::PASSES,
    sm4::PASSES,
    machine::PASSES,
    bind::PASSES,

    normalise::PASSES,

    d3d9::PASSES,

    vulkan::PASSES,

    dxil::PASSES,
    preshader::PASSES,
    instrument::PASSES,
];

/// The name and text of every built-in pipeline.
#[rustfmt::skip]
pub const PIPELINES: &[&[(&str, &str)]] = &[
    optimise::PIPELINES,
    bind::PIPELINES,
    sm4::PIPELINES,

    normalise::PIPELINES,

    d3d9::PIPELINES,

    vulkan::PIPELINES,
    dxil::PIPELINES,

    // preshader
];

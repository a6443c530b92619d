//! Tests of the whole compiler, through its API and its commands.

mod allocations;
#[cfg(feature = "cli")]
mod command;
mod diff;
mod dxbc;
mod direct3d9;
mod effects;
mod interface;
mod spirv;
mod values;

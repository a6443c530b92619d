//! Tests of the whole compiler, through its API and its commands.

mod allocations;
#[cfg(feature = "batch")]
mod batch;
#[cfg(feature = "cli")]
mod command;
mod debug;
mod diff;
mod direct3d9;
mod dxbc;
mod dxil;
mod dxil_reader;
mod effects;
mod interface;
mod mistakes;
mod outside_pass;
mod pass_api;
mod spirv;
mod values;

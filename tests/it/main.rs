//! Tests of the whole compiler, through its API and its commands.

#[cfg(feature = "cli")]
mod command;
mod diff;
mod effects;
mod spirv;
mod values;

//! The SPIR-V back end of hlslc: generic VSIR in, a Vulkan module out.
//!
//! The program must have no calls, its handles must come straight from resources, and its resources must have
//! registers. Direct3D 9's constants must be in buffers and its samplers split. The code keeps Direct3D's meaning where
//! Vulkan's differs, except that reads and writes outside a bound resource are left to the device's robustness features.
//!
//! Each lane becomes a scalar: integers are unsigned, and vectors appear only where an instruction needs one.

mod arithmetic;
mod bindings;
mod buffers;
mod captures;
mod descriptors;
mod doubles;
mod encoder;
mod expansions;
mod flow;
mod interface;
mod locations;
mod options;
mod ports;
mod sample_rate;
mod stage;
mod survey;
mod textures;
mod variables;
mod writer;

pub use options::*;
pub use writer::write;

//! Draws and dispatches on a real Vulkan 1.3 device, one submission at a time.
//!
//! Every image stays in the general layout, and every submission is waited for, so the only
//! synchronisation is one full barrier around each. Objects live until [`Objects`] is dropped.
#![allow(unsafe_code)]

mod descriptor_set;
mod device;
mod memory;
mod pipeline;

pub use descriptor_set::{Bound, SetBinding};
pub use device::{Gpu, Objects};
pub use memory::Stored;
pub use pipeline::{Attribute, Draw, Pipelines, Primitives, Raster, Rect, Stage, VertexStream};

//! Puts a test's resources, draws and dispatches on the device.
#![allow(unsafe_code)]

mod abilities;
mod descriptor_set;
mod memory;
mod pipeline;

pub use crate::gpu::{Gpu, Objects};
pub use descriptor_set::{Bound, SetBinding};
pub use memory::Stored;
pub use pipeline::{Attribute, Draw, Pipelines, Primitives, Raster, Rect, Stage, VertexStream};

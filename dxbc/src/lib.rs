//! The DXBC container and the chunks in it that describe a shader: signatures, reflection,
//! statistics, feature bits and root signatures.
//!
//! Each chunk is written from, and read into, the models in `hlslc_common`. Nothing here knows an
//! IR or reads code. Readers take any bytes: damage gives a [`Damage`] with its offset in the file,
//! never a panic.

mod bytes;
mod checksum;
pub mod classes;
mod container;
pub mod debug_name;
mod features;
pub mod rdef;
pub mod root_signature;
pub mod signature;
mod statistics;

pub use bytes::Damage;
pub use container::{Chunk, Container, ContainerWriter, Strip, Tag};
pub use features::Features;
pub use statistics::Statistics;

//! The SPIR-V back end of hlslc.

mod options;

pub use options::*;

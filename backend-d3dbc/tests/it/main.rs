//! Tests of the format through the crate's public interface.

mod format;
mod validate;

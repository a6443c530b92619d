//! Writing files, so that a failure or a kill leaves each one whole or as it was.

pub mod atomic;
pub mod spool;

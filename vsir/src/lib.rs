//! The SSA intermediate representation of hlslc.

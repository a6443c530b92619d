//! Lowering from HIR.

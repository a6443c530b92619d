//! The C interfaces: the functions of Microsoft's `d3dcompiler` and `dxcompiler`, and those of
//! vkd3d-shader.
//!
//! This is the only code of the product that is `unsafe`. Each export trusts its caller for what
//! the C header promises. Where it can, a parameter's type states that promise: a reference, or one
//! of the types in [`ffi`] that safe Rust cannot make from a bad pointer. The code behind the
//! exports is then safe. An export is `unsafe` itself where the promise ties two parameters
//! together, as a pointer and its length.
//!
//! In return no panic reaches the caller, nothing is printed, the caller's floating-point state
//! plays no part, and every function may be called from any thread. The work itself is done by the
//! `hlslc` crate, on a stack of its own.

mod abi;
mod com;
mod d3dcompiler;
mod dxc;
mod ffi;
mod float_state;
mod includes;
mod shader;

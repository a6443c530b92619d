//! The C interfaces: the functions of Microsoft's `d3dcompiler`, and those of vkd3d-shader.
//!
//! This is the only code of the product that is `unsafe`. Each export trusts its caller for what the C header promises:
//! a pointer is null or valid for its stated length. In return no panic reaches the caller, nothing is printed, and
//! every function may be called from any thread. The work itself is done by the `hlslc` crate, on a stack of its own.

#![allow(
    clippy::missing_safety_doc,
    reason = "the contract of every export is that of its C header"
)]

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod d3dcompiler;
mod ffi;
mod includes;
mod shader;

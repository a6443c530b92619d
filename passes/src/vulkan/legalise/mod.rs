//! The passes that fit a program to Vulkan's rules. They run last before the SPIR-V writer.
//!
//! VSIR has Direct3D's meaning. Where SPIR-V leaves a result undefined or gives another, these
//! passes add the code that keeps Direct3D's, so that the writer can encode what it finds.

pub(super) mod arithmetic;
mod bits;
pub(super) mod centre;
mod editor;
pub(super) mod indices;
#[cfg(test)]
mod tests;
pub(super) mod textures;

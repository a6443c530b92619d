//! A real Vulkan 1.3 device, for the tasks that run shaders. It takes one submission at a time.
//!
//! Every image stays in the general layout, and every submission is waited for, so the only
//! synchronisation is one full barrier around each. Objects live until [`Objects`] is dropped.
#![allow(unsafe_code)]

mod descriptor_set;
mod device;
mod features;
mod objects;

use ash::vk;

pub use descriptor_set::{Descriptor, SetBinding};
pub use device::Gpu;
pub use objects::{Buffer, Objects};

/// The words of a SPIR-V module.
pub fn words(bytes: &[u8]) -> Vec<u32> {
    let (words, _) = bytes.as_chunks();
    words.iter().copied().map(u32::from_le_bytes).collect()
}

/// Clip space has y upwards in Direct3D and downwards in Vulkan. A negative height makes up for it.
pub fn flipped_viewport(&[left, top, width, height]: &[f32; 4]) -> vk::Viewport {
    vk::Viewport {
        x: left,
        y: top + height,
        width,
        height: -height,
        min_depth: 0.0,
        max_depth: 1.0,
    }
}

//! The descriptors of a draw or dispatch, which are all in one set.

use std::rc::Rc;

use anyhow::{Result, bail};
use ash::vk;
use hlslc::spirv::DescriptorType;

use super::memory::{Storage, Stored, vulkan_format};
use crate::conformance::script::Sampler;
use crate::gpu::{self, Descriptor, Objects};

/// One binding of the set, with what each of its elements refers to.
pub struct SetBinding {
    pub number: u32,
    pub ty: DescriptorType,
    pub elements: Vec<Bound>,
}

/// What one element of a descriptor refers to.
pub enum Bound {
    Sampler(Sampler),
    Resource(Rc<Stored>),
}

fn descriptor_type(ty: DescriptorType) -> vk::DescriptorType {
    match ty {
        DescriptorType::Sampler => vk::DescriptorType::SAMPLER,
        DescriptorType::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
        DescriptorType::StorageImage => vk::DescriptorType::STORAGE_IMAGE,
        DescriptorType::UniformTexelBuffer => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        DescriptorType::StorageTexelBuffer => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        DescriptorType::UniformBuffer => vk::DescriptorType::UNIFORM_BUFFER,
        _ => vk::DescriptorType::STORAGE_BUFFER,
    }
}

/// The bindings as the device takes them. They are valid while `scratch` lives.
pub(super) fn resolve(scratch: &Objects, bindings: &[SetBinding]) -> Result<Vec<gpu::SetBinding>> {
    let resolve = |binding: &SetBinding| {
        let elements = binding.elements.iter();
        let elements = elements.map(|bound| descriptor(scratch, binding, bound));
        Ok(gpu::SetBinding {
            number: binding.number,
            ty: descriptor_type(binding.ty),
            elements: elements.collect::<Result<_>>()?,
        })
    };
    bindings.iter().map(resolve).collect()
}

fn descriptor(scratch: &Objects, binding: &SetBinding, bound: &Bound) -> Result<Descriptor> {
    let stored = match bound {
        Bound::Sampler(sampler) => {
            let sampler = scratch.sampler(*sampler)?;
            return Ok(Descriptor::Image(vk::ImageView::null(), sampler));
        }
        Bound::Resource(stored) => stored,
    };
    Ok(match (binding.ty, stored.storage) {
        (DescriptorType::SampledImage | DescriptorType::StorageImage, Storage::Image(_, view)) => {
            Descriptor::Image(view, vk::Sampler::null())
        }
        (
            DescriptorType::UniformTexelBuffer | DescriptorType::StorageTexelBuffer,
            Storage::Buffer(buffer),
        ) => {
            let format = vulkan_format(stored.description.format);
            Descriptor::Texels(scratch.texel_view(buffer, format)?)
        }
        (
            DescriptorType::UniformBuffer | DescriptorType::StorageBuffer,
            Storage::Buffer(buffer),
        ) => Descriptor::Buffer(buffer.handle),
        (ty, _) => bail!(
            "binding {} is a {ty:?}, and the test gives a {:?}",
            binding.number,
            stored.description.layout
        ),
    })
}

//! The one descriptor set of a draw or dispatch, and its layout.

use std::rc::Rc;

use anyhow::{Result, bail};
use ash::{Device, vk};
use hlslc::spirv::DescriptorType;

use super::device::Objects;
use super::memory::{Storage, Stored};
use crate::conformance::script::Sampler;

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

/// A layout in which each of `stages` sees every binding. `objects` owns it.
pub(super) fn create_layout(
    objects: &Objects,
    bindings: &[SetBinding],
    stages: vk::ShaderStageFlags,
) -> Result<vk::DescriptorSetLayout> {
    let describe = |binding: &SetBinding| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(binding.number)
            .descriptor_type(descriptor_type(binding.ty))
            .descriptor_count(binding.elements.len() as u32)
            .stage_flags(stages)
    };
    let bindings: Vec<_> = bindings.iter().map(describe).collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: `info` and the bindings outlive the call.
    let layout = unsafe { objects.gpu.device.create_descriptor_set_layout(&info, None) }?;
    Ok(objects.own(layout, Device::destroy_descriptor_set_layout))
}

/// A set that is filled with `bindings`. It is valid while `scratch` lives.
pub(super) fn create(
    scratch: &Objects,
    layout: vk::DescriptorSetLayout,
    bindings: &[SetBinding],
) -> Result<vk::DescriptorSet> {
    let device = &scratch.gpu.device;
    let size = |ty, count: usize| vk::DescriptorPoolSize {
        ty: descriptor_type(ty),
        descriptor_count: count as u32,
    };
    let mut sizes: Vec<_> = bindings
        .iter()
        .map(|binding| size(binding.ty, binding.elements.len()))
        .collect();
    // A spare one, so that the pool of a shader with no resources is not empty.
    sizes.push(size(DescriptorType::Sampler, 1));
    // SAFETY: the layout comes from this device, and the structures outlive their calls.
    let set = unsafe {
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        let pool = device.create_descriptor_pool(&info, None)?;
        scratch.own(pool, Device::destroy_descriptor_pool);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
        device.allocate_descriptor_sets(&info.set_layouts(&[layout]))?[0]
    };
    for binding in bindings {
        for index in 0..binding.elements.len() {
            write_element(scratch, set, binding, index)?;
        }
    }
    Ok(set)
}

fn write_element(
    scratch: &Objects,
    set: vk::DescriptorSet,
    binding: &SetBinding,
    index: usize,
) -> Result<()> {
    let write = vk::WriteDescriptorSet::default()
        .dst_set(set)
        .dst_binding(binding.number)
        .dst_array_element(index as u32)
        .descriptor_type(descriptor_type(binding.ty));
    // SAFETY: no command uses the set yet, and the handles come from this device.
    let update = |write: vk::WriteDescriptorSet| unsafe {
        scratch.gpu.device.update_descriptor_sets(&[write], &[])
    };
    let image = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
    let stored = match &binding.elements[index] {
        Bound::Sampler(sampler) => {
            update(write.image_info(&[image.sampler(scratch.sampler(*sampler)?)]));
            return Ok(());
        }
        Bound::Resource(stored) => stored,
    };
    match (binding.ty, stored.storage) {
        (DescriptorType::SampledImage | DescriptorType::StorageImage, Storage::Image(_, view)) => {
            update(write.image_info(&[image.image_view(view)]));
        }
        (
            DescriptorType::UniformTexelBuffer | DescriptorType::StorageTexelBuffer,
            Storage::Buffer(buffer),
        ) => {
            let view = scratch.texel_view(buffer, stored.description.format)?;
            update(write.texel_buffer_view(&[view]));
        }
        (
            DescriptorType::UniformBuffer | DescriptorType::StorageBuffer,
            Storage::Buffer(buffer),
        ) => {
            let info = vk::DescriptorBufferInfo::default()
                .buffer(buffer.handle)
                .range(vk::WHOLE_SIZE);
            update(write.buffer_info(&[info]));
        }
        (ty, _) => bail!(
            "binding {} is a {ty:?}, and the test gives a {:?}",
            binding.number,
            stored.description.layout
        ),
    }
    Ok(())
}

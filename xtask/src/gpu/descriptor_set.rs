//! Descriptor sets and their layouts. Every stage sees every binding.

use anyhow::Result;
use ash::{Device, vk};

use super::objects::Objects;

/// One binding of a set, with what each of its elements refers to.
pub struct SetBinding {
    pub number: u32,
    pub ty: vk::DescriptorType,
    pub elements: Vec<Descriptor>,
}

#[derive(Clone, Copy)]
pub enum Descriptor {
    /// An image, a sampler or both. The other handle is null.
    Image(vk::ImageView, vk::Sampler),
    Texels(vk::BufferView),
    Buffer(vk::Buffer),
    Scene(vk::AccelerationStructureKHR),
}

// SAFETY, throughout: handles come from this device, structures outlive their calls, and no command
// uses a set while it is written.
impl Objects<'_> {
    pub fn set_layout(&self, bindings: &[SetBinding]) -> Result<vk::DescriptorSetLayout> {
        let describe = |binding: &SetBinding| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding.number)
                .descriptor_type(binding.ty)
                .descriptor_count(binding.elements.len() as u32)
                .stage_flags(vk::ShaderStageFlags::ALL)
        };
        let bindings: Vec<_> = bindings.iter().map(describe).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let layout = unsafe { self.gpu.device.create_descriptor_set_layout(&info, None) }?;
        Ok(self.own(layout, Device::destroy_descriptor_set_layout))
    }

    /// A set that is filled with `bindings`.
    pub fn set(
        &self,
        layout: vk::DescriptorSetLayout,
        bindings: &[SetBinding],
    ) -> Result<vk::DescriptorSet> {
        let device = &self.gpu.device;
        let size = |ty, count: usize| vk::DescriptorPoolSize {
            ty,
            descriptor_count: count as u32,
        };
        let mut sizes: Vec<_> = bindings
            .iter()
            .map(|binding| size(binding.ty, binding.elements.len()))
            .collect();
        // A spare one, so that the pool of a shader with no resources is not empty.
        sizes.push(size(vk::DescriptorType::SAMPLER, 1));
        let set = unsafe {
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&sizes);
            let pool = device.create_descriptor_pool(&info, None)?;
            self.own(pool, Device::destroy_descriptor_pool);
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
            device.allocate_descriptor_sets(&info.set_layouts(&[layout]))?[0]
        };
        for binding in bindings {
            for (index, &descriptor) in (0..).zip(&binding.elements) {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(binding.number)
                    .dst_array_element(index)
                    .descriptor_type(binding.ty);
                self.write_descriptor(write, descriptor);
            }
        }
        Ok(set)
    }

    fn write_descriptor(&self, write: vk::WriteDescriptorSet, descriptor: Descriptor) {
        let update = |write: vk::WriteDescriptorSet| unsafe {
            self.gpu.device.update_descriptor_sets(&[write], &[])
        };
        match descriptor {
            Descriptor::Image(image_view, sampler) => {
                update(write.image_info(&[vk::DescriptorImageInfo {
                    sampler,
                    image_view,
                    image_layout: vk::ImageLayout::GENERAL,
                }]));
            }
            Descriptor::Texels(view) => update(write.texel_buffer_view(&[view])),
            Descriptor::Buffer(buffer) => {
                let info = vk::DescriptorBufferInfo::default().buffer(buffer);
                update(write.buffer_info(&[info.range(vk::WHOLE_SIZE)]));
            }
            Descriptor::Scene(scene) => {
                let scenes = [scene];
                let mut info = vk::WriteDescriptorSetAccelerationStructureKHR::default()
                    .acceleration_structures(&scenes);
                update(write.descriptor_count(1).push_next(&mut info));
            }
        }
    }
}

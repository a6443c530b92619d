//! Makes a test's resources, and the descriptor sets that refer to them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use ash::vk;
use spirv::{Decoration, Op};

use super::textures::{Texture, create_sampler, vulkan_format};
use super::{Readback, Written, acceleration};
use crate::gpu::{Descriptor, Objects, SetBinding};
use crate::offload::pipeline::{Pipeline, Resource, ResourceKind};

#[derive(Default)]
pub(super) struct Descriptors {
    pub layouts: Vec<vk::DescriptorSetLayout>,
    pub sets: Vec<vk::DescriptorSet>,
    pub readbacks: Vec<Readback>,
}

fn descriptor_type(kind: ResourceKind) -> vk::DescriptorType {
    use vk::DescriptorType as Type;
    match kind {
        ResourceKind::Buffer => Type::UNIFORM_TEXEL_BUFFER,
        ResourceKind::RWBuffer => Type::STORAGE_TEXEL_BUFFER,
        ResourceKind::StructuredBuffer
        | ResourceKind::RWStructuredBuffer
        | ResourceKind::ByteAddressBuffer
        | ResourceKind::RWByteAddressBuffer => Type::STORAGE_BUFFER,
        ResourceKind::ConstantBuffer => Type::UNIFORM_BUFFER,
        ResourceKind::Texture2D => Type::SAMPLED_IMAGE,
        ResourceKind::RWTexture2D => Type::STORAGE_IMAGE,
        ResourceKind::SampledTexture2D => Type::COMBINED_IMAGE_SAMPLER,
        ResourceKind::Sampler => Type::SAMPLER,
        ResourceKind::AccelerationStructure => Type::ACCELERATION_STRUCTURE_KHR,
    }
}

impl Descriptors {
    pub fn create(objects: &Objects, pipeline: &Pipeline) -> Result<Self> {
        let mut descriptors = Self::default();
        for set in pipeline.descriptor_sets.iter().flatten() {
            let mut bindings = Vec::new();
            for resource in &set.resources {
                descriptors.bind(objects, pipeline, resource, &mut bindings)?;
            }
            let layout = objects.set_layout(&bindings)?;
            descriptors.layouts.push(layout);
            descriptors.sets.push(objects.set(layout, &bindings)?);
        }
        Ok(descriptors)
    }

    /// Adds the bindings of a resource and of its counter.
    fn bind(
        &mut self,
        objects: &Objects,
        pipeline: &Pipeline,
        resource: &Resource,
        bindings: &mut Vec<SetBinding>,
    ) -> Result<()> {
        let name = &resource.name;
        let slot = resource.vulkan_binding;
        let slot = slot.with_context(|| format!("'{name}' has no binding for Vulkan"))?;
        let elements = self.elements(objects, pipeline, resource)?;
        if resource.has_counter {
            // The suite's tests of its runner look for these words.
            let number = slot.counter_binding.with_context(|| {
                format!("No CounterBinding provided for resource '{name}' with a counter")
            })?;
            let index = pipeline.buffer_index(name)?;
            let mut counters = Vec::new();
            for element in 0..elements.len() {
                let counter = objects.buffer(&[], size_of::<u32>())?;
                counters.push(Descriptor::Buffer(counter.handle));
                self.readbacks
                    .push((index, element, Written::Counter(counter)));
            }
            bindings.push(SetBinding {
                number,
                ty: vk::DescriptorType::STORAGE_BUFFER,
                elements: counters,
            });
        }
        bindings.push(SetBinding {
            number: slot.binding,
            ty: descriptor_type(resource.kind),
            elements,
        });
        Ok(())
    }

    fn elements(
        &mut self,
        objects: &Objects,
        pipeline: &Pipeline,
        resource: &Resource,
    ) -> Result<Vec<Descriptor>> {
        use vk::DescriptorType as Type;
        const ROW_BYTES: usize = 16;
        let name = &resource.name;
        let ty = descriptor_type(resource.kind);
        let mut sampler = vk::Sampler::null();
        if matches!(ty, Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER) {
            let found = pipeline.samplers.iter().find(|other| other.name == *name);
            let found = found.with_context(|| format!("there is no sampler '{name}'"))?;
            sampler = create_sampler(objects, found)?;
        }
        if ty == Type::SAMPLER {
            return Ok(vec![Descriptor::Image(vk::ImageView::null(), sampler)]);
        }
        if ty == Type::ACCELERATION_STRUCTURE_KHR {
            let scenes = acceleration::build(objects, pipeline, name)?;
            return Ok(scenes.into_iter().map(Descriptor::Scene).collect());
        }

        let index = pipeline.buffer_index(name)?;
        let host = &pipeline.buffers[index];
        let mut elements = Vec::new();
        for (element, data) in host.contents.iter().enumerate() {
            let texture = |usage| {
                let texture = Texture::create(objects, host, data, usage)?;
                let descriptor = Descriptor::Image(texture.view, sampler);
                anyhow::Ok((descriptor, Written::Texture(texture)))
            };
            let (descriptor, written) = match ty {
                Type::STORAGE_IMAGE => texture(vk::ImageUsageFlags::STORAGE)?,
                Type::SAMPLED_IMAGE | Type::COMBINED_IMAGE_SAMPLER => {
                    texture(vk::ImageUsageFlags::SAMPLED)?
                }
                Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
                    let buffer = objects.buffer(data, 0)?;
                    let format = vulkan_format(host.format, host.channels)?;
                    let view = objects.texel_view(buffer, format)?;
                    (Descriptor::Texels(view), Written::Buffer(buffer))
                }
                // Direct3D binds whole rows, and DXIL reads them.
                Type::UNIFORM_BUFFER => {
                    let buffer = objects.buffer(data, data.len().next_multiple_of(ROW_BYTES))?;
                    (Descriptor::Buffer(buffer.handle), Written::Buffer(buffer))
                }
                _ => {
                    let buffer = objects.buffer(data, 0)?;
                    (Descriptor::Buffer(buffer.handle), Written::Buffer(buffer))
                }
            };
            elements.push(descriptor);
            let is_writable = matches!(
                resource.kind,
                ResourceKind::RWBuffer
                    | ResourceKind::RWStructuredBuffer
                    | ResourceKind::RWByteAddressBuffer
                    | ResourceKind::RWTexture2D
            );
            if is_writable {
                self.readbacks.push((index, element, written));
            }
        }
        Ok(elements)
    }
}

/// Fails if a valid module has a descriptor that the pipeline lacks. A driver need not notice that,
/// and may even read the right resource by chance.
pub(super) fn check_bindings(pipeline: &Pipeline, module: &[u32]) -> Result<()> {
    const HEADER_WORDS: usize = 5;
    // By variable: its set and its binding.
    let mut slots = BTreeMap::<u32, [u32; 2]>::new();
    let mut rest = &module[HEADER_WORDS..];
    while let Some(&first) = rest.first() {
        // An instruction's first word has its length in the high half and its opcode in the low.
        let (instruction, after) = rest.split_at((first >> 16) as usize);
        if let (Some(Op::Decorate), &[_, id, decoration, value]) =
            (Op::from_u32(first & 0xffff), instruction)
        {
            match Decoration::from_u32(decoration) {
                Some(Decoration::DescriptorSet) => slots.entry(id).or_default()[0] = value,
                Some(Decoration::Binding) => slots.entry(id).or_default()[1] = value,
                _ => {}
            }
        }
        rest = after;
    }
    let sets = pipeline.descriptor_sets.as_deref().unwrap_or_default();
    for [set, binding] in slots.into_values() {
        let resources = sets
            .get(set as usize)
            .into_iter()
            .flat_map(|it| &it.resources);
        let mut given = resources.filter_map(|resource| resource.vulkan_binding);
        ensure!(
            given.any(|it| it.binding == binding || it.counter_binding == Some(binding)),
            "the module uses binding {binding} of set {set}, which the pipeline lacks"
        );
    }
    Ok(())
}

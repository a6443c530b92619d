//! Pipelines, descriptor sets, draws and dispatches.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Result, bail};
use ash::{Device, vk};
use hlslc::ShaderKind;
use hlslc::spirv::DescriptorType;

use super::device::{Gpu, Objects};
use super::memory::{Storage, Stored, vulkan_format};
use crate::conformance::script::{Comparison, Format, Sampler, Topology};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Stage {
    pub kind: ShaderKind,
    pub words: Rc<[u32]>,
}

/// What one element of a descriptor refers to.
pub enum Bound {
    Sampler(Sampler),
    Resource(Rc<Stored>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub location: u32,
    pub slot: u32,
    pub offset: u32,
    pub format: Format,
}

/// The state that a graphics pipeline is made from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Raster {
    pub topology: Topology,
    pub attributes: Vec<Attribute>,
    /// Vertex buffer slots, each with its stride.
    pub strides: Vec<(u32, u32)>,
    pub targets: Vec<Option<Format>>,
    pub depth: Option<Comparison>,
    /// The bits of the least and greatest depth.
    pub depth_bounds: Option<[u32; 2]>,
    pub samples: u32,
    pub sample_mask: u32,
    pub viewports: u32,
    /// Whether a shader uses a UAV.
    pub has_side_effects: bool,
}

pub struct Draw {
    pub raster: Raster,
    pub vertex_buffers: Vec<Rc<Stored>>,
    pub targets: Vec<Option<Rc<Stored>>>,
    pub depth: Option<Rc<Stored>>,
    /// Left, top, width and height, with Direct3D's axes.
    pub viewports: Vec<[f32; 4]>,
    /// Left, top, right and bottom.
    pub scissor: [u32; 4],
    pub layers: u32,
    pub vertices: u32,
    pub instances: u32,
}

/// The bindings of descriptor set 0.
type Descriptors = [(u32, DescriptorType, Vec<Bound>)];

#[derive(Clone, Copy)]
struct Pipeline {
    handle: vk::Pipeline,
    layout: vk::PipelineLayout,
    set_layout: vk::DescriptorSetLayout,
}

/// The pipelines made so far. Making one is most of a draw's cost.
pub struct Pipelines<'a> {
    objects: Objects<'a>,
    made: HashMap<(Vec<Stage>, Option<Raster>), Pipeline>,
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

fn stage_flag(kind: ShaderKind) -> vk::ShaderStageFlags {
    match kind {
        ShaderKind::Vertex => vk::ShaderStageFlags::VERTEX,
        ShaderKind::Hull => vk::ShaderStageFlags::TESSELLATION_CONTROL,
        ShaderKind::Domain => vk::ShaderStageFlags::TESSELLATION_EVALUATION,
        ShaderKind::Geometry => vk::ShaderStageFlags::GEOMETRY,
        ShaderKind::Pixel => vk::ShaderStageFlags::FRAGMENT,
        _ => vk::ShaderStageFlags::COMPUTE,
    }
}

// SAFETY, throughout: handles come from this device, structures outlive their calls, and modules have passed
// `spirv-val`. A driver that crashes all the same takes down one worker process.
impl<'a> Pipelines<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self {
            objects: Objects::new(gpu),
            made: HashMap::new(),
        }
    }

    pub fn dispatch(
        &mut self,
        stage: Stage,
        descriptors: &Descriptors,
        [x, y, z]: [u32; 3],
    ) -> Result<()> {
        let (pipeline, scratch) = (
            self.pipeline(vec![stage], descriptors, None)?,
            Objects::new(self.objects.gpu),
        );
        let set = descriptor_set(&scratch, pipeline, descriptors)?;
        scratch.gpu.submit(|device, commands| unsafe {
            let point = vk::PipelineBindPoint::COMPUTE;
            device.cmd_bind_pipeline(commands, point, pipeline.handle);
            device.cmd_bind_descriptor_sets(commands, point, pipeline.layout, 0, &[set], &[]);
            device.cmd_dispatch(commands, x, y, z);
        })
    }

    pub fn draw(
        &mut self,
        stages: Vec<Stage>,
        descriptors: &Descriptors,
        draw: &Draw,
    ) -> Result<()> {
        let pipeline = self.pipeline(stages, descriptors, Some(draw.raster.clone()))?;
        let scratch = Objects::new(self.objects.gpu);
        let set = descriptor_set(&scratch, pipeline, descriptors)?;
        let attachment =
            |stored: &Option<Rc<Stored>>| match stored.as_ref().map(|stored| stored.storage) {
                Some(Storage::Image(_, view)) => vk::RenderingAttachmentInfo::default()
                    .image_view(view)
                    .image_layout(vk::ImageLayout::GENERAL),
                _ => vk::RenderingAttachmentInfo::default(),
            };
        let (colours, depth): (Vec<_>, _) = (
            draw.targets.iter().map(attachment).collect(),
            attachment(&draw.depth),
        );
        let [left, top, right, bottom] = draw.scissor;
        let whole = vk::Rect2D::from(vk::Extent2D {
            width: right,
            height: bottom,
        });
        let scissor = vk::Rect2D {
            offset: vk::Offset2D {
                x: left as i32,
                y: top as i32,
            },
            extent: vk::Extent2D {
                width: right - left,
                height: bottom - top,
            },
        };
        let mut rendering = vk::RenderingInfo::default()
            .render_area(whole)
            .color_attachments(&colours);
        if draw.depth.is_some() {
            rendering = rendering.depth_attachment(&depth);
        }
        let flipped = |&[x, top, width, height]: &[f32; 4]| vk::Viewport {
            x,
            y: top + height,
            width,
            height: -height,
            min_depth: 0.0,
            max_depth: 1.0,
        };
        let viewports: Vec<_> = draw.viewports.iter().map(flipped).collect();
        scratch.gpu.submit(|device, commands| unsafe {
            let point = vk::PipelineBindPoint::GRAPHICS;
            device.cmd_begin_rendering(commands, &rendering.layer_count(draw.layers));
            device.cmd_bind_pipeline(commands, point, pipeline.handle);
            device.cmd_bind_descriptor_sets(commands, point, pipeline.layout, 0, &[set], &[]);
            device.cmd_set_viewport(commands, 0, &viewports);
            device.cmd_set_scissor(commands, 0, &vec![scissor; viewports.len()]);
            for (&(slot, _), stored) in draw.raster.strides.iter().zip(&draw.vertex_buffers) {
                if let Storage::Buffer(buffer) = stored.storage {
                    device.cmd_bind_vertex_buffers(commands, slot, &[buffer.handle], &[0]);
                }
            }
            device.cmd_draw(commands, draw.vertices, draw.instances, 0, 0);
            device.cmd_end_rendering(commands);
        })
    }

    fn pipeline(
        &mut self,
        stages: Vec<Stage>,
        descriptors: &Descriptors,
        raster: Option<Raster>,
    ) -> Result<Pipeline> {
        let key = (stages, raster);
        if let Some(&pipeline) = self.made.get(&key) {
            return Ok(pipeline);
        }
        let (objects, device) = (&self.objects, &self.objects.gpu.device);
        let binding = |(number, ty, elements): &(u32, DescriptorType, Vec<Bound>)| {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(*number);
            let flags = key
                .0
                .iter()
                .fold(vk::ShaderStageFlags::empty(), |flags, stage| {
                    flags | stage_flag(stage.kind)
                });
            binding
                .descriptor_type(descriptor_type(*ty))
                .descriptor_count(elements.len() as u32)
                .stage_flags(flags)
        };
        let bindings: Vec<_> = descriptors.iter().map(binding).collect();
        let pipeline = unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let set_layout = device.create_descriptor_set_layout(&info, None)?;
            objects.own(set_layout, Device::destroy_descriptor_set_layout);
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(std::slice::from_ref(&set_layout));
            let layout = objects.own(
                device.create_pipeline_layout(&info, None)?,
                Device::destroy_pipeline_layout,
            );
            let mut stages = Vec::new();
            for stage in &key.0 {
                let module = device.create_shader_module(
                    &vk::ShaderModuleCreateInfo::default().code(&stage.words),
                    None,
                )?;
                let info = vk::PipelineShaderStageCreateInfo::default()
                    .stage(stage_flag(stage.kind))
                    .name(c"main");
                stages.push(info.module(objects.own(module, Device::destroy_shader_module)));
            }
            let handle = match &key.1 {
                Some(raster) => graphics_pipeline(device, &stages, layout, raster)?,
                None => {
                    let info = vk::ComputePipelineCreateInfo::default()
                        .stage(stages[0])
                        .layout(layout);
                    device
                        .create_compute_pipelines(<_>::default(), &[info], None)
                        .map_err(|(_, error)| error)?[0]
                }
            };
            Pipeline {
                handle: objects.own(handle, Device::destroy_pipeline),
                layout,
                set_layout,
            }
        };
        self.made.insert(key, pipeline);
        Ok(pipeline)
    }
}

fn graphics_pipeline(
    device: &Device,
    stages: &[vk::PipelineShaderStageCreateInfo],
    layout: vk::PipelineLayout,
    raster: &Raster,
) -> Result<vk::Pipeline> {
    let attribute = |attribute: &Attribute| vk::VertexInputAttributeDescription {
        location: attribute.location,
        binding: attribute.slot,
        format: vulkan_format(attribute.format),
        offset: attribute.offset,
    };
    let attributes: Vec<_> = raster.attributes.iter().map(attribute).collect();
    let buffer = |&(slot, stride)| {
        vk::VertexInputBindingDescription::default()
            .binding(slot)
            .stride(stride)
    };
    let buffers: Vec<_> = raster.strides.iter().map(buffer).collect();
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_attribute_descriptions(&attributes);
    let input = input.vertex_binding_descriptions(&buffers);
    let (topology, control_points) = match raster.topology {
        Topology::Points => (vk::PrimitiveTopology::POINT_LIST, 0),
        Topology::Lines => (vk::PrimitiveTopology::LINE_LIST, 0),
        Topology::LineStrip => (vk::PrimitiveTopology::LINE_STRIP, 0),
        Topology::Triangles => (vk::PrimitiveTopology::TRIANGLE_LIST, 0),
        Topology::TriangleStrip => (vk::PrimitiveTopology::TRIANGLE_STRIP, 0),
        Topology::Patches(points) => (vk::PrimitiveTopology::PATCH_LIST, points),
    };
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
    let tessellation =
        vk::PipelineTessellationStateCreateInfo::default().patch_control_points(control_points);
    let viewports = vk::PipelineViewportStateCreateInfo::default().viewport_count(raster.viewports);
    let viewports = viewports.scissor_count(raster.viewports);
    let rasterisation =
        vk::PipelineRasterizationStateCreateInfo::default().front_face(vk::FrontFace::CLOCKWISE);
    let rasterisation = rasterisation.line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(raster.samples))
        .sample_mask(std::slice::from_ref(&raster.sample_mask));
    let [least, greatest] = raster.depth_bounds.unwrap_or_default().map(f32::from_bits);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(raster.depth.is_some())
        .depth_write_enable(raster.depth.is_some())
        .depth_compare_op(vk::CompareOp::from_raw(
            raster.depth.map_or(0, |comparison| comparison as i32),
        ))
        .depth_bounds_test_enable(raster.depth_bounds.is_some())
        .min_depth_bounds(least)
        .max_depth_bounds(greatest);
    let unblended = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA);
    let attachments = vec![unblended; raster.targets.len()];
    // lavapipe drops a triangle that a later one hides, side effects and all, unless the targets may be read. A logical
    // operation that only copies changes no result, and rules that out.
    let blend = vk::PipelineColorBlendStateCreateInfo::default()
        .attachments(&attachments)
        .logic_op_enable(raster.has_side_effects)
        .logic_op(vk::LogicOp::COPY);
    let dynamic = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&dynamic);
    let formats: Vec<_> = raster
        .targets
        .iter()
        .map(|format| format.map(vulkan_format).unwrap_or_default())
        .collect();
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&formats)
        .depth_attachment_format(
            raster
                .depth
                .map(|_| vk::Format::D32_SFLOAT)
                .unwrap_or_default(),
        );
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .tessellation_state(&tessellation)
        .viewport_state(&viewports)
        .rasterization_state(&rasterisation)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .layout(layout)
        .push_next(&mut rendering);
    Ok(
        unsafe { device.create_graphics_pipelines(<_>::default(), &[info], None) }
            .map_err(|(_, error)| error)?[0],
    )
}

fn descriptor_set(
    scratch: &Objects,
    pipeline: Pipeline,
    descriptors: &Descriptors,
) -> Result<vk::DescriptorSet> {
    use DescriptorType::*;
    let device = &scratch.gpu.device;
    let size = |ty, count: usize| vk::DescriptorPoolSize {
        ty: descriptor_type(ty),
        descriptor_count: count as u32,
    };
    let sizes = descriptors
        .iter()
        .map(|(_, ty, elements)| size(*ty, elements.len()));
    let sizes: Vec<_> = sizes.chain([size(Sampler, 1)]).collect();
    let set = unsafe {
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        let pool = scratch.own(
            device.create_descriptor_pool(&info, None)?,
            Device::destroy_descriptor_pool,
        );
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
        device.allocate_descriptor_sets(&info.set_layouts(&[pipeline.set_layout]))?[0]
    };
    for (binding, ty, elements) in descriptors {
        for (index, element) in (0..).zip(elements) {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(*binding)
                .dst_array_element(index);
            let write = write.descriptor_type(descriptor_type(*ty));
            let update = |write: vk::WriteDescriptorSet| unsafe {
                device.update_descriptor_sets(&[write], &[])
            };
            let image = vk::DescriptorImageInfo::default().image_layout(vk::ImageLayout::GENERAL);
            let stored = match element {
                Bound::Sampler(sampler) => {
                    update(write.image_info(&[image.sampler(scratch.sampler(*sampler)?)]));
                    continue;
                }
                Bound::Resource(stored) => stored,
            };
            match (ty, stored.storage) {
                (SampledImage | StorageImage, Storage::Image(_, view)) => {
                    update(write.image_info(&[image.image_view(view)]));
                }
                (UniformTexelBuffer | StorageTexelBuffer, Storage::Buffer(buffer)) => {
                    update(write.texel_buffer_view(&[
                        scratch.texel_view(buffer, stored.description.format)?,
                    ]));
                }
                (UniformBuffer | StorageBuffer, Storage::Buffer(buffer)) => {
                    let info = vk::DescriptorBufferInfo::default()
                        .buffer(buffer.handle)
                        .range(vk::WHOLE_SIZE);
                    update(write.buffer_info(&[info]));
                }
                _ => bail!(
                    "binding {binding} is a {ty:?}, and the test gives a {:?}",
                    stored.description.layout
                ),
            }
        }
    }
    Ok(set)
}

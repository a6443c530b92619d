//! Pipelines, draws and dispatches. A pipeline is made once for the same modules and state.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use ash::{Device, vk};
use hlslc::ShaderKind;

use super::descriptor_set::{self, SetBinding};
use super::memory::{Storage, Stored, compare_op, vulkan_format};
use crate::conformance::script::{Comparison, Format, Topology};
use crate::gpu::{self, Gpu, Objects, flipped_viewport};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Stage {
    pub kind: ShaderKind,
    pub words: Rc<[u32]>,
}

/// A vertex shader's input, and where it lies in a vertex buffer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub location: u32,
    pub slot: u32,
    pub offset: u32,
    pub format: Format,
}

/// A slot for a vertex buffer, with the size of its vertices.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct VertexStream {
    pub slot: u32,
    pub stride: u32,
}

/// What a draw command asks for.
#[derive(Clone, Copy)]
pub struct Primitives {
    pub topology: Topology,
    pub vertices: u32,
    pub instances: u32,
}

/// The pixels from `left` and `top` up to, but not including, `right` and `bottom`.
#[derive(Clone, Copy)]
pub struct Rect {
    pub left: u32,
    pub top: u32,
    pub right: u32,
    pub bottom: u32,
}

impl Rect {
    pub fn of_size(width: u32, height: u32) -> Self {
        Self {
            left: 0,
            top: 0,
            right: width,
            bottom: height,
        }
    }

    fn to_vulkan(self) -> vk::Rect2D {
        let offset = vk::Offset2D {
            x: self.left as i32,
            y: self.top as i32,
        };
        let extent = vk::Extent2D {
            width: self.right - self.left,
            height: self.bottom - self.top,
        };
        vk::Rect2D { offset, extent }
    }
}

/// The state that a graphics pipeline is made from.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Raster {
    pub topology: Topology,
    pub attributes: Vec<Attribute>,
    pub streams: Vec<VertexStream>,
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
    /// One for each of the raster state's streams.
    pub vertex_buffers: Vec<Rc<Stored>>,
    pub targets: Vec<Option<Rc<Stored>>>,
    pub depth: Option<Rc<Stored>>,
    /// Left, top, width and height, with Direct3D's axes.
    pub viewports: Vec<[f32; 4]>,
    pub scissor: Rect,
    pub layers: u32,
    pub primitives: Primitives,
}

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

// SAFETY, throughout: handles come from this device, structures outlive their calls, and modules
// have passed `spirv-val`. A driver that crashes all the same takes down one worker process.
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
        descriptors: &[SetBinding],
        [x, y, z]: [u32; 3],
    ) -> Result<()> {
        let scratch = Objects::new(self.objects.gpu);
        let descriptors = descriptor_set::resolve(&scratch, descriptors)?;
        let pipeline = self.pipeline(vec![stage], &descriptors, None)?;
        let set = scratch.set(pipeline.set_layout, &descriptors)?;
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
        descriptors: &[SetBinding],
        draw: &Draw,
    ) -> Result<()> {
        let scratch = Objects::new(self.objects.gpu);
        let descriptors = descriptor_set::resolve(&scratch, descriptors)?;
        let pipeline = self.pipeline(stages, &descriptors, Some(draw.raster.clone()))?;
        let set = scratch.set(pipeline.set_layout, &descriptors)?;
        let colours: Vec<_> = draw.targets.iter().map(attachment).collect();
        let depth = attachment(&draw.depth);
        let area = Rect::of_size(draw.scissor.right, draw.scissor.bottom);
        let mut rendering = vk::RenderingInfo::default()
            .render_area(area.to_vulkan())
            .color_attachments(&colours);
        if draw.depth.is_some() {
            rendering = rendering.depth_attachment(&depth);
        }
        let viewports: Vec<_> = draw.viewports.iter().map(flipped_viewport).collect();
        let scissors = vec![draw.scissor.to_vulkan(); viewports.len()];
        let Primitives {
            vertices,
            instances,
            ..
        } = draw.primitives;
        scratch.gpu.submit(|device, commands| unsafe {
            let point = vk::PipelineBindPoint::GRAPHICS;
            device.cmd_begin_rendering(commands, &rendering.layer_count(draw.layers));
            device.cmd_bind_pipeline(commands, point, pipeline.handle);
            device.cmd_bind_descriptor_sets(commands, point, pipeline.layout, 0, &[set], &[]);
            device.cmd_set_viewport(commands, 0, &viewports);
            device.cmd_set_scissor(commands, 0, &scissors);
            for (stream, stored) in draw.raster.streams.iter().zip(&draw.vertex_buffers) {
                if let Storage::Buffer(buffer) = stored.storage {
                    device.cmd_bind_vertex_buffers(commands, stream.slot, &[buffer.handle], &[0]);
                }
            }
            device.cmd_draw(commands, vertices, instances, 0, 0);
            device.cmd_end_rendering(commands);
        })
    }

    fn pipeline(
        &mut self,
        stages: Vec<Stage>,
        descriptors: &[gpu::SetBinding],
        raster: Option<Raster>,
    ) -> Result<Pipeline> {
        let key = (stages, raster);
        if let Some(&pipeline) = self.made.get(&key) {
            return Ok(pipeline);
        }
        let (stages, raster) = &key;
        let pipeline = self.create(stages, descriptors, raster.as_ref())?;
        self.made.insert(key, pipeline);
        Ok(pipeline)
    }

    /// Makes a graphics pipeline, or without `raster` a compute pipeline.
    fn create(
        &self,
        stages: &[Stage],
        descriptors: &[gpu::SetBinding],
        raster: Option<&Raster>,
    ) -> Result<Pipeline> {
        let objects = &self.objects;
        let device = &objects.gpu.device;
        let mut stage_infos = Vec::new();
        for stage in stages {
            let info = vk::PipelineShaderStageCreateInfo::default()
                .stage(stage_flag(stage.kind))
                .module(objects.shader_module(&stage.words)?)
                .name(c"main");
            stage_infos.push(info);
        }

        let set_layout = objects.set_layout(descriptors)?;
        let info =
            vk::PipelineLayoutCreateInfo::default().set_layouts(std::slice::from_ref(&set_layout));
        let layout = unsafe { device.create_pipeline_layout(&info, None) }?;
        objects.own(layout, Device::destroy_pipeline_layout);

        let handle = match raster {
            Some(raster) => graphics_pipeline(device, &stage_infos, layout, raster)?,
            None => {
                let info = vk::ComputePipelineCreateInfo::default()
                    .stage(stage_infos[0])
                    .layout(layout);
                let made =
                    unsafe { device.create_compute_pipelines(Default::default(), &[info], None) };
                made.map_err(|(_, error)| error)?[0]
            }
        };
        objects.own(handle, Device::destroy_pipeline);
        Ok(Pipeline {
            handle,
            layout,
            set_layout,
        })
    }
}

fn attachment(target: &Option<Rc<Stored>>) -> vk::RenderingAttachmentInfo<'static> {
    let info = vk::RenderingAttachmentInfo::default();
    match target.as_ref().map(|stored| stored.storage) {
        Some(Storage::Image(_, view)) => {
            info.image_view(view).image_layout(vk::ImageLayout::GENERAL)
        }
        _ => info,
    }
}

fn depth_state(raster: &Raster) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let [least, greatest] = raster.depth_bounds.unwrap_or_default().map(f32::from_bits);
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(raster.depth.is_some())
        .depth_write_enable(raster.depth.is_some())
        .depth_compare_op(compare_op(raster.depth))
        .depth_bounds_test_enable(raster.depth_bounds.is_some())
        .min_depth_bounds(least)
        .max_depth_bounds(greatest)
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
    let buffer = |stream: &VertexStream| {
        vk::VertexInputBindingDescription::default()
            .binding(stream.slot)
            .stride(stream.stride)
    };
    let buffers: Vec<_> = raster.streams.iter().map(buffer).collect();
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_attribute_descriptions(&attributes)
        .vertex_binding_descriptions(&buffers);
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
    let viewports = vk::PipelineViewportStateCreateInfo::default()
        .viewport_count(raster.viewports)
        .scissor_count(raster.viewports);
    let rasterisation = vk::PipelineRasterizationStateCreateInfo::default()
        .front_face(vk::FrontFace::CLOCKWISE)
        .line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(raster.samples))
        .sample_mask(std::slice::from_ref(&raster.sample_mask));
    let depth = depth_state(raster);
    let unblended = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA);
    let attachments = vec![unblended; raster.targets.len()];
    // lavapipe drops a triangle that a later one hides, side effects and all, unless the targets
    // may be read. A logical operation that only copies changes no result, and rules that out.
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
    // SAFETY: the handles come from this device, and all that `info` points to is a live local.
    let made = unsafe { device.create_graphics_pipelines(Default::default(), &[info], None) };
    Ok(made.map_err(|(_, error)| error)?[0])
}

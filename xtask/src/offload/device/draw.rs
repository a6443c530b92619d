//! Draws with vertex or mesh shaders, to one render target with a depth buffer.

use anyhow::{Context, Result};
use ash::{Device, vk};

use super::textures::{Texture, describe, vulkan_format};
use super::{Program, Readback, Written};
use crate::gpu::{Objects, flipped_viewport};
use crate::offload::pipeline::{Bindings, Pipeline, Stage, Topology};

const DEPTH_FORMAT: vk::Format = vk::Format::D32_SFLOAT;

fn vertex_stride(bindings: &Bindings) -> u32 {
    let ends = bindings
        .vertex_attributes
        .iter()
        .map(|attribute| attribute.offset + attribute.channels * attribute.format.bytes() as u32);
    ends.max().unwrap_or(0)
}

fn create_pipeline(
    device: &Device,
    bindings: &Bindings,
    program: &Program,
    format: vk::Format,
    area: vk::Rect2D,
) -> Result<vk::Pipeline> {
    let mut attributes = Vec::new();
    for (location, attribute) in (0..).zip(&bindings.vertex_attributes) {
        attributes.push(vk::VertexInputAttributeDescription {
            location,
            binding: 0,
            format: vulkan_format(attribute.format, attribute.channels)?,
            offset: attribute.offset,
        });
    }
    let streams = [vk::VertexInputBindingDescription::default().stride(vertex_stride(bindings))];
    let mut input = vk::PipelineVertexInputStateCreateInfo::default();
    if !attributes.is_empty() {
        input = input
            .vertex_attribute_descriptions(&attributes)
            .vertex_binding_descriptions(&streams);
    }
    let topology = match bindings.topology {
        Topology::Triangles => vk::PrimitiveTopology::TRIANGLE_LIST,
        Topology::Points => vk::PrimitiveTopology::POINT_LIST,
        Topology::Lines => vk::PrimitiveTopology::LINE_LIST,
        Topology::Patches => vk::PrimitiveTopology::PATCH_LIST,
    };
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
    let tessellation = vk::PipelineTessellationStateCreateInfo::default()
        .patch_control_points(bindings.patch_control_points);
    let size = [0, 0, area.extent.width, area.extent.height];
    let viewports = [flipped_viewport(&size.map(|number| number as f32))];
    let scissors = [area];
    let viewports = vk::PipelineViewportStateCreateInfo::default()
        .viewports(&viewports)
        .scissors(&scissors);
    let rasterisation = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(true)
        .depth_write_enable(true)
        .depth_compare_op(vk::CompareOp::LESS_OR_EQUAL);
    let attachments = [vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
    let formats = [format];
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&formats)
        .depth_attachment_format(DEPTH_FORMAT);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&program.stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .tessellation_state(&tessellation)
        .viewport_state(&viewports)
        .rasterization_state(&rasterisation)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(program.layout)
        .push_next(&mut rendering);
    // SAFETY: the handles come from this device, and all that `info` points to is a live local.
    let made = unsafe { device.create_graphics_pipelines(Default::default(), &[info], None) };
    Ok(made.map_err(|(_, error)| error)?[0])
}

/// An attachment that starts as `value`.
fn cleared(view: vk::ImageView, value: vk::ClearValue) -> vk::RenderingAttachmentInfo<'static> {
    vk::RenderingAttachmentInfo::default()
        .image_view(view)
        .image_layout(vk::ImageLayout::GENERAL)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .clear_value(value)
}

/// Gives the render target.
pub(super) fn draw(objects: &Objects, pipeline: &Pipeline, program: &Program) -> Result<Readback> {
    let gpu = objects.gpu;
    let bindings = &pipeline.bindings;
    let index = pipeline.buffer_index(&bindings.render_target)?;
    let host = &pipeline.buffers[index];
    let target = Texture::create(objects, host, &[], vk::ImageUsageFlags::COLOR_ATTACHMENT)?;
    let extent = vk::Extent2D {
        width: host.output_props.width,
        height: host.output_props.height,
    };
    let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
    let (_, depth) = objects.create_image(
        &describe(DEPTH_FORMAT, extent.into(), usage),
        vk::ImageViewType::TYPE_2D,
        vk::ImageAspectFlags::DEPTH,
    )?;
    let depth_stencil = vk::ClearDepthStencilValue::default().depth(1.0);
    let depth = cleared(depth, vk::ClearValue { depth_stencil });
    let colours = [cleared(target.view, vk::ClearValue::default())];
    let rendering = vk::RenderingInfo::default()
        .render_area(extent.into())
        .layer_count(1)
        .color_attachments(&colours)
        .depth_attachment(&depth);

    let data: &[u8] = match &bindings.vertex_buffer {
        Some(name) => &pipeline.buffer(name)?.contents[0],
        None => &[],
    };
    let vertex_buffer = objects.buffer(data, 0)?.handle;
    let stages = || pipeline.shaders.iter().map(|shader| shader.stage);
    let vertices = if stages().any(|stage| stage == Stage::Mesh) {
        None
    } else {
        let stored = (data.len() as u32).checked_div(vertex_stride(bindings));
        let count = pipeline.dispatch_parameters.vertex_count.or(stored);
        Some(count.context("the draw has no vertices")?)
    };
    let handle = create_pipeline(&gpu.device, bindings, program, target.format, extent.into())?;
    let mesh = ash::ext::mesh_shader::Device::new(&gpu.instance, &gpu.device);
    let [x, y, z] = program.groups;
    // SAFETY: the handles come from this device, and the pipeline is of the kind that each call needs.
    let launch = |device: &Device, commands| unsafe {
        device.cmd_begin_rendering(commands, &rendering);
        if let Some(vertices) = vertices {
            device.cmd_bind_vertex_buffers(commands, 0, &[vertex_buffer], &[0]);
            device.cmd_draw(commands, vertices, 1, 0, 0);
        } else {
            mesh.cmd_draw_mesh_tasks(commands, x, y, z);
        }
        device.cmd_end_rendering(commands);
    };
    program.submit(objects, vk::PipelineBindPoint::GRAPHICS, handle, launch)?;
    Ok((index, 0, Written::Texture(target)))
}

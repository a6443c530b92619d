//! Ray tracing pipelines, with their shader groups and binding tables.

use anyhow::{Context, Result};
use ash::khr::ray_tracing_pipeline::Device as Extension;
use ash::{Device, vk};

use super::Program;
use crate::gpu::Objects;
use crate::offload::pipeline::{Pipeline, ShaderRecord, Stage};

/// The size of a group's handle, which Vulkan fixes.
const HANDLE_BYTES: usize = 32;
/// No device asks a greater alignment of a table or of its records.
const RECORD_ALIGNMENT: usize = 64;

type Group<'a> = (&'a str, vk::RayTracingShaderGroupCreateInfoKHR<'static>);

/// A group for each shader that stands alone and for each hit group, with its name.
fn groups(pipeline: &Pipeline) -> Result<Vec<Group<'_>>> {
    let empty = vk::RayTracingShaderGroupCreateInfoKHR::default()
        .general_shader(vk::SHADER_UNUSED_KHR)
        .closest_hit_shader(vk::SHADER_UNUSED_KHR)
        .any_hit_shader(vk::SHADER_UNUSED_KHR)
        .intersection_shader(vk::SHADER_UNUSED_KHR);
    let mut groups = Vec::new();
    for (index, shader) in (0..).zip(&pipeline.shaders) {
        if let Stage::RayGeneration | Stage::Miss | Stage::Callable = shader.stage {
            groups.push((shader.entry.as_str(), empty.general_shader(index)));
        }
    }
    let index_of = |name: &Option<String>| {
        let Some(name) = name else {
            return Ok(vk::SHADER_UNUSED_KHR);
        };
        let mut shaders = pipeline.shaders.iter();
        let index = shaders.position(|shader| shader.entry == *name);
        anyhow::Ok(index.with_context(|| format!("there is no shader '{name}'"))? as u32)
    };
    for group in &pipeline.hit_groups {
        let ty = match group.intersection {
            Some(_) => vk::RayTracingShaderGroupTypeKHR::PROCEDURAL_HIT_GROUP,
            None => vk::RayTracingShaderGroupTypeKHR::TRIANGLES_HIT_GROUP,
        };
        let info = empty
            .ty(ty)
            .closest_hit_shader(index_of(&group.closest_hit)?)
            .any_hit_shader(index_of(&group.any_hit)?)
            .intersection_shader(index_of(&group.intersection)?);
        groups.push((&group.name, info));
    }
    Ok(groups)
}

/// A table of records, each a group's handle and then its data.
fn table(
    objects: &Objects,
    records: &[ShaderRecord],
    names: &[&str],
    handles: &[u8],
) -> Result<vk::StridedDeviceAddressRegionKHR> {
    let sizes = records.iter().map(|record| record.local_root_data.len());
    let Some(longest) = sizes.max() else {
        return Ok(Default::default());
    };
    let stride = (HANDLE_BYTES + longest).next_multiple_of(RECORD_ALIGNMENT);
    let mut bytes = Vec::new();
    for record in records {
        let name = &record.shader_name;
        let index = names.iter().position(|other| other == name);
        let index = index.with_context(|| format!("there is no shader group '{name}'"))?;
        bytes.extend(&handles[index * HANDLE_BYTES..][..HANDLE_BYTES]);
        bytes.extend(&record.local_root_data);
        bytes.resize(bytes.len().next_multiple_of(stride), 0);
    }
    Ok(vk::StridedDeviceAddressRegionKHR {
        device_address: objects.address(objects.buffer(&bytes, 0)?),
        stride: stride as u64,
        size: bytes.len() as u64,
    })
}

pub(super) fn trace(objects: &Objects, pipeline: &Pipeline, program: &Program) -> Result<()> {
    let extension = Extension::new(&objects.gpu.instance, &objects.gpu.device);
    let (names, groups): (Vec<_>, Vec<_>) = groups(pipeline)?.into_iter().unzip();
    let config = pipeline.ray_tracing_pipeline_config.as_ref();
    let depth = config.map_or(1, |config| config.max_trace_recursion_depth);
    let info = vk::RayTracingPipelineCreateInfoKHR::default()
        .stages(&program.stages)
        .groups(&groups)
        .max_pipeline_ray_recursion_depth(depth)
        .layout(program.layout);
    // SAFETY: the handles come from this device, and all that `info` points to is a live local.
    let made = unsafe {
        extension.create_ray_tracing_pipelines(
            Default::default(),
            Default::default(),
            &[info],
            None,
        )
    };
    let handle = made.map_err(|(_, error)| error)?[0];
    let count = groups.len();
    // SAFETY: the pipeline has this many groups.
    let handles = unsafe {
        extension.get_ray_tracing_shader_group_handles(
            handle,
            0,
            count as u32,
            count * HANDLE_BYTES,
        )
    }?;

    let tables = pipeline.shader_binding_table.as_ref();
    let tables = tables.context("there is no shader binding table")?;
    let table = |records| table(objects, records, &names, &handles);
    let first = table(std::slice::from_ref(&tables.ray_gen))?;
    let miss = table(&tables.miss)?;
    let hit = table(&tables.hit_group)?;
    let callable = table(&tables.callable)?;
    let [x, y, z] = program.groups;
    // SAFETY: the tables are live buffers with the handles of the bound pipeline.
    let launch = |_: &Device, commands| unsafe {
        extension.cmd_trace_rays(commands, &first, &miss, &hit, &callable, x, y, z);
    };
    let point = vk::PipelineBindPoint::RAY_TRACING_KHR;
    program.submit(objects, point, handle, launch)
}

//! Runs a test's pipeline on the device, and brings back what it wrote.
#![allow(unsafe_code)]

mod acceleration;
mod descriptors;
mod draw;
mod rays;
mod textures;

use std::ffi::CString;

use anyhow::{Context, Result, bail, ensure};
use ash::{Device, vk};

use super::data::{Datum, Format};
use super::pipeline::{Pipeline, Shader, Stage};
use crate::gpu::{Buffer, Gpu, Objects};
use descriptors::Descriptors;
use textures::Texture;

/// Memory on the device that goes back to the host after the run.
enum Written {
    Buffer(Buffer),
    Counter(Buffer),
    Texture(Texture),
}

/// Where a [`Written`] goes: the index of the host's buffer, and the element of its array.
type Readback = (usize, usize, Written);

/// What all kinds of pipeline have in common.
struct Program<'a> {
    stages: Vec<vk::PipelineShaderStageCreateInfo<'a>>,
    layout: vk::PipelineLayout,
    sets: &'a [vk::DescriptorSet],
    push_constants: Vec<u8>,
    /// The thread groups or rays to launch.
    groups: [u32; 3],
}

impl Program<'_> {
    /// Binds the pipeline and its arguments, lets `launch` record the work, and waits for it.
    fn submit(
        &self,
        objects: &Objects,
        point: vk::PipelineBindPoint,
        pipeline: vk::Pipeline,
        launch: impl FnOnce(&Device, vk::CommandBuffer),
    ) -> Result<()> {
        objects.own(pipeline, Device::destroy_pipeline);
        // SAFETY: the handles come from this device, and the layout was made for these arguments.
        objects.gpu.submit(|device, commands| unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline);
            if !self.sets.is_empty() {
                device.cmd_bind_descriptor_sets(commands, point, self.layout, 0, self.sets, &[]);
            }
            if !self.push_constants.is_empty() {
                let all = vk::ShaderStageFlags::ALL;
                device.cmd_push_constants(commands, self.layout, all, 0, &self.push_constants);
            }
            launch(device, commands);
        })
    }

    fn dispatch(&self, objects: &Objects) -> Result<()> {
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(self.stages[0])
            .layout(self.layout);
        let device = &objects.gpu.device;
        // SAFETY: the handles come from this device, and the module has passed `spirv-val`.
        let made = unsafe { device.create_compute_pipelines(Default::default(), &[info], None) };
        let pipeline = made.map_err(|(_, error)| error)?[0];
        let [x, y, z] = self.groups;
        // SAFETY: a compute pipeline is bound.
        let launch = |device: &Device, commands| unsafe { device.cmd_dispatch(commands, x, y, z) };
        self.submit(objects, vk::PipelineBindPoint::COMPUTE, pipeline, launch)
    }
}

fn stage_flag(stage: Stage) -> vk::ShaderStageFlags {
    use vk::ShaderStageFlags as Flags;
    match stage {
        Stage::Compute => Flags::COMPUTE,
        Stage::Vertex => Flags::VERTEX,
        Stage::Hull => Flags::TESSELLATION_CONTROL,
        Stage::Domain => Flags::TESSELLATION_EVALUATION,
        Stage::Geometry => Flags::GEOMETRY,
        Stage::Pixel => Flags::FRAGMENT,
        Stage::Amplification => Flags::TASK_EXT,
        Stage::Mesh => Flags::MESH_EXT,
        Stage::RayGeneration => Flags::RAYGEN_KHR,
        Stage::Miss => Flags::MISS_KHR,
        Stage::ClosestHit => Flags::CLOSEST_HIT_KHR,
        Stage::AnyHit => Flags::ANY_HIT_KHR,
        Stage::Intersection => Flags::INTERSECTION_KHR,
        Stage::Callable => Flags::CALLABLE_KHR,
    }
}

/// A shader's entry point and specialisation constants, in the form that Vulkan points to.
struct Entry {
    name: CString,
    constants: Vec<vk::SpecializationMapEntry>,
    values: Vec<u8>,
}

impl Entry {
    /// The suite's tests of its runner look for the wording of these errors.
    fn new(shader: &Shader) -> Result<Self> {
        let mut constants: Vec<vk::SpecializationMapEntry> = Vec::new();
        let mut values = Vec::new();
        for constant in &shader.specialization_constants {
            let id = constant.id;
            ensure!(
                constants.iter().all(|other| other.constant_id != id),
                "Test configuration contains multiple entries for specialization constant ID {id}."
            );
            let value = &constant.value;
            let bytes = match (constant.r#type.encode(std::slice::from_ref(value)), value) {
                (Err(_), Datum::Text(text)) => {
                    let ty = match constant.r#type {
                        Format::Float32 => "float".to_owned(),
                        Format::Float64 => "double".to_owned(),
                        other => format!("{other:?}").to_lowercase(),
                    };
                    bail!("Invalid {ty} value for specialization constant '{text}'");
                }
                (bytes, _) => bytes?,
            };
            constants.push(vk::SpecializationMapEntry {
                constant_id: id,
                offset: values.len() as u32,
                size: bytes.len(),
            });
            values.extend(bytes);
        }
        Ok(Self {
            name: CString::new(shader.entry.as_str())?,
            constants,
            values,
        })
    }

    fn specialisation(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default()
            .map_entries(&self.constants)
            .data(&self.values)
    }
}

fn push_constants(pipeline: &Pipeline) -> Result<Vec<u8>> {
    let mut block = Vec::new();
    for value in pipeline
        .push_constants
        .iter()
        .flat_map(|stage| &stage.values)
    {
        let bytes = value.format.encode(&value.data)?;
        let end = value.offset + bytes.len();
        block.resize(block.len().max(end.next_multiple_of(4)), 0);
        block[value.offset..end].copy_from_slice(&bytes);
    }
    Ok(block)
}

fn create_layout(
    objects: &Objects,
    sets: &[vk::DescriptorSetLayout],
    push_constants: &[u8],
) -> Result<vk::PipelineLayout> {
    let ranges = [vk::PushConstantRange::default()
        .stage_flags(vk::ShaderStageFlags::ALL)
        .size(push_constants.len() as u32)];
    let mut info = vk::PipelineLayoutCreateInfo::default().set_layouts(sets);
    if !push_constants.is_empty() {
        info = info.push_constant_ranges(&ranges);
    }
    // SAFETY: the layouts come from this device, and `info` outlives the call.
    let layout = unsafe { objects.gpu.device.create_pipeline_layout(&info, None) }?;
    Ok(objects.own(layout, Device::destroy_pipeline_layout))
}

/// `modules` has one for each shader, or one library for them all.
pub fn execute(gpu: &Gpu, pipeline: &mut Pipeline, modules: &[Vec<u32>]) -> Result<()> {
    let objects = Objects::new(gpu);
    let mut descriptors = Descriptors::create(&objects, pipeline)?;
    for module in modules {
        descriptors::check_bindings(pipeline, module)?;
    }
    let entries = pipeline.shaders.iter().map(Entry::new);
    let entries = entries.collect::<Result<Vec<_>>>()?;
    let specialisations: Vec<_> = entries.iter().map(Entry::specialisation).collect();
    let mut stages = Vec::new();
    for (index, shader) in pipeline.shaders.iter().enumerate() {
        let words = modules.get(index).or(modules.first());
        let module = objects.shader_module(words.context("no module is named")?)?;
        let info = vk::PipelineShaderStageCreateInfo::default()
            .stage(stage_flag(shader.stage))
            .module(module)
            .name(&entries[index].name);
        stages.push(info.specialization_info(&specialisations[index]));
    }
    let push_constants = push_constants(pipeline)?;
    let groups = pipeline.dispatch_parameters.dispatch_group_count;
    let program = Program {
        stages,
        layout: create_layout(&objects, &descriptors.layouts, &push_constants)?,
        sets: &descriptors.sets,
        push_constants,
        groups: groups.unwrap_or([1; 3]),
    };
    let has = |stage| pipeline.shaders.iter().any(|shader| shader.stage == stage);
    if has(Stage::Compute) {
        program.dispatch(&objects)?;
    } else if has(Stage::RayGeneration) {
        rays::trace(&objects, pipeline, &program)?;
    } else {
        let target = draw::draw(&objects, pipeline, &program)?;
        descriptors.readbacks.push(target);
    }

    for (index, element, written) in descriptors.readbacks {
        let host = &mut pipeline.buffers[index];
        let bytes = match written {
            Written::Buffer(buffer) => buffer.contents().to_vec(),
            Written::Texture(texture) => texture.read(&objects)?,
            Written::Counter(counter) => {
                let values = Format::UInt32.decode(counter.contents());
                host.counters.extend(values.map(|value| value as u32));
                continue;
            }
        };
        let contents = &mut host.contents[element];
        let size = contents.len().min(bytes.len());
        contents[..size].copy_from_slice(&bytes[..size]);
    }
    Ok(())
}

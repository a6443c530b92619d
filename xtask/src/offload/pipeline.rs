//! A test's `pipeline.yaml`: shaders, buffers, descriptors, geometry and expected results.
//!
//! The fields have the names that the suite gives them. Those for Direct3D alone are left out.

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use serde::Deserialize;

use super::data::{Datum, Format};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Pipeline {
    pub shaders: Vec<Shader>,
    pub buffers: Vec<Buffer>,
    pub descriptor_sets: Option<Vec<DescriptorSet>>,
    #[serde(default)]
    pub samplers: Vec<Sampler>,
    #[serde(default)]
    pub results: Vec<Expectation>,
    #[serde(default)]
    pub bindings: Bindings,
    #[serde(default)]
    pub push_constants: Vec<PushConstants>,
    #[serde(default)]
    pub dispatch_parameters: DispatchParameters,
    #[serde(default)]
    pub acceleration_structures: AccelerationStructures,
    #[serde(default)]
    pub hit_groups: Vec<HitGroup>,
    pub ray_tracing_pipeline_config: Option<RayTracingConfig>,
    pub shader_binding_table: Option<ShaderBindingTable>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Stage {
    Compute,
    Vertex,
    Hull,
    Domain,
    Geometry,
    Pixel,
    Amplification,
    Mesh,
    RayGeneration,
    Miss,
    ClosestHit,
    AnyHit,
    Intersection,
    Callable,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Shader {
    pub stage: Stage,
    pub entry: String,
    #[serde(default)]
    pub specialization_constants: Vec<Specialisation>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Specialisation {
    #[serde(rename = "ConstantID")]
    pub id: u32,
    pub r#type: Format,
    pub value: Datum,
}

/// Memory on the host, which fills a resource before the run and takes its contents after it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Buffer {
    pub name: String,
    pub format: Format,
    #[serde(default = "number::<1>")]
    pub channels: u32,
    #[serde(default)]
    pub stride: u32,
    #[serde(default = "number::<1>")]
    array_size: u32,
    data: Option<Vec<Datum>>,
    fill_size: Option<usize>,
    fill_value: Option<Datum>,
    #[serde(default)]
    pub output_props: Extent,
    /// The bytes of each resource of the array.
    #[serde(skip)]
    pub contents: Vec<Vec<u8>>,
    /// Their counters after the run, if they have any.
    #[serde(skip)]
    pub counters: Vec<u32>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Extent {
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub mip_levels: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct DescriptorSet {
    pub resources: Vec<Resource>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Resource {
    pub name: String,
    pub kind: ResourceKind,
    #[serde(rename = "DirectXBinding")]
    pub directx_binding: Option<DirectXBinding>,
    pub vulkan_binding: Option<VulkanBinding>,
    #[serde(default)]
    pub has_counter: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum ResourceKind {
    Buffer,
    StructuredBuffer,
    ByteAddressBuffer,
    Texture2D,
    RWBuffer,
    RWStructuredBuffer,
    RWByteAddressBuffer,
    RWTexture2D,
    ConstantBuffer,
    Sampler,
    /// A texture and the sampler of the same name, in one descriptor.
    SampledTexture2D,
    AccelerationStructure,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct DirectXBinding {
    pub register: u32,
    pub space: u32,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct VulkanBinding {
    pub binding: u32,
    pub counter_binding: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Sampler {
    pub name: String,
    pub min_filter: Filter,
    pub mag_filter: Filter,
    pub address: Address,
    #[serde(rename = "MinLOD")]
    pub min_lod: f32,
    #[serde(rename = "MaxLOD")]
    pub max_lod: Option<f32>,
    #[serde(rename = "MipLODBias")]
    pub lod_bias: f32,
    pub comparison_op: Comparison,
}

/// In Vulkan's order, as are the next two.
#[derive(Clone, Copy, Default, Deserialize)]
pub enum Filter {
    Nearest,
    #[default]
    Linear,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub enum Address {
    Repeat,
    Mirror,
    #[default]
    Clamp,
    Border,
    MirrorOnce,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum Comparison {
    /// The sampler does not compare.
    #[default]
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Expectation {
    pub result: String,
    pub rule: Rule,
    pub actual: String,
    pub expected: String,
    #[serde(rename = "ULPT", default)]
    pub ulps: u64,
    #[serde(default)]
    pub epsilon: f64,
    #[serde(default)]
    pub zero_tolerance: f64,
    #[serde(default)]
    pub denorm_mode: Denormals,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub enum Rule {
    #[serde(rename = "BufferExact")]
    Exact,
    #[serde(rename = "BufferFloatULP")]
    Ulps,
    #[serde(rename = "BufferFloatEpsilon")]
    Epsilon,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum Denormals {
    /// An expected denormal may come out as a zero of the same sign.
    #[default]
    Any,
    #[serde(alias = "FTZ")]
    Preserve,
}

/// What a draw reads and writes besides descriptors.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Bindings {
    pub vertex_buffer: Option<String>,
    pub vertex_attributes: Vec<VertexAttribute>,
    pub render_target: String,
    pub topology: Topology,
    pub patch_control_points: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct VertexAttribute {
    pub format: Format,
    pub channels: u32,
    pub offset: u32,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub enum Topology {
    #[default]
    #[serde(rename = "TriangleList")]
    Triangles,
    #[serde(rename = "PointList")]
    Points,
    #[serde(rename = "LineList")]
    Lines,
    #[serde(rename = "PatchList")]
    Patches,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct PushConstants {
    pub values: Vec<PushConstant>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct PushConstant {
    pub format: Format,
    pub offset: usize,
    pub data: Vec<Datum>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct DispatchParameters {
    pub dispatch_group_count: Option<[u32; 3]>,
    pub vertex_count: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AccelerationStructures {
    #[serde(rename = "BLAS")]
    pub bottom: Vec<BottomLevel>,
    #[serde(rename = "TLAS")]
    pub top: Vec<TopLevel>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct BottomLevel {
    pub name: String,
    pub triangles: Vec<Triangles>,
    #[serde(rename = "AABBs")]
    pub boxes: Vec<Boxes>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Triangles {
    pub vertex_buffer: String,
    #[serde(default)]
    pub vertex_format: VertexFormat,
    #[serde(default = "number::<12>")]
    pub vertex_stride: u32,
    pub vertex_count: u32,
    pub index_buffer: Option<String>,
    #[serde(default)]
    pub index_format: IndexFormat,
    #[serde(default)]
    pub index_count: u32,
    pub opaque: Option<bool>,
    pub transform: Option<[f32; 12]>,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub enum VertexFormat {
    RG32Float,
    #[default]
    RGB32Float,
}

#[derive(Clone, Copy, Default, Deserialize)]
pub enum IndexFormat {
    Uint16,
    #[default]
    Uint32,
}

#[derive(Deserialize)]
pub struct Boxes {
    #[serde(rename = "AABBBuffer")]
    pub buffer: String,
    #[serde(rename = "AABBCount")]
    pub count: u32,
    #[serde(rename = "AABBStride", default = "number::<24>")]
    pub stride: u32,
    #[serde(rename = "Opaque")]
    pub opaque: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct TopLevel {
    pub name: String,
    pub instances: Instances,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Instances {
    One(Vec<Instance>),
    /// The instances of each structure of an array.
    Array(Vec<Vec<Instance>>),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Instance {
    #[serde(rename = "BLAS")]
    pub bottom: String,
    pub transform: Option<[f32; 12]>,
    #[serde(rename = "InstanceID", default)]
    pub id: u32,
    pub instance_mask: Option<u8>,
    #[serde(default)]
    pub instance_contribution_to_hit_group_index: u32,
    #[serde(default)]
    pub instance_flags: Vec<InstanceFlag>,
}

/// Each has the value of Vulkan's flag.
#[derive(Clone, Copy, Deserialize)]
pub enum InstanceFlag {
    TriangleCullDisable = 1,
    TriangleFrontCounterclockwise = 2,
    ForceOpaque = 4,
    ForceNonOpaque = 8,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct HitGroup {
    pub name: String,
    pub closest_hit: Option<String>,
    pub any_hit: Option<String>,
    pub intersection: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct RayTracingConfig {
    #[serde(default = "number::<1>")]
    pub max_trace_recursion_depth: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ShaderBindingTable {
    pub ray_gen: ShaderRecord,
    #[serde(default)]
    pub miss: Vec<ShaderRecord>,
    #[serde(default)]
    pub hit_group: Vec<ShaderRecord>,
    #[serde(default)]
    pub callable: Vec<ShaderRecord>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ShaderRecord {
    pub shader_name: String,
    #[serde(default)]
    pub local_root_data: Vec<u8>,
}

fn number<const VALUE: u32>() -> u32 {
    VALUE
}

impl Pipeline {
    pub fn parse(text: &str) -> Result<Self> {
        // LLVM's reader takes tabs and doubled commas, and a `-0` keeps its sign there.
        let text = text.replace('\t', " ").replace(",,", ",");
        let text = Regex::new(r"-0([,\s\]])")?.replace_all(&text, "-0.0$1");
        let document = serde_norway::Deserializer::from_str(&text).next();
        let mut pipeline = Self::deserialize(document.context("the pipeline is empty")?)?;
        for buffer in &mut pipeline.buffers {
            let contents = buffer.initial_contents();
            buffer.contents = contents.with_context(|| format!("buffer '{}'", buffer.name))?;
        }
        Ok(pipeline)
    }

    pub fn buffer_index(&self, name: &str) -> Result<usize> {
        let index = self.buffers.iter().position(|buffer| buffer.name == name);
        index.with_context(|| format!("there is no buffer '{name}'"))
    }

    pub fn buffer(&self, name: &str) -> Result<&Buffer> {
        Ok(&self.buffers[self.buffer_index(name)?])
    }
}

impl Buffer {
    fn initial_contents(&self) -> Result<Vec<Vec<u8>>> {
        let count = self.array_size as usize;
        ensure!(count > 0, "the array is empty");
        if let Some(size) = self.fill_size {
            let value = self.fill_value.clone().unwrap_or(Datum::Unsigned(0));
            let bytes = self.format.encode(&[value])?.into_iter().cycle();
            return Ok(vec![bytes.take(size).collect(); count]);
        }
        let data = self.data.as_ref().context("it has no data")?;
        if count == 1 {
            return Ok(vec![self.format.encode(data)?]);
        }
        ensure!(data.len() == count, "expected {count} lists of data");
        let encode = |list: &Datum| match list {
            Datum::List(list) => self.format.encode(list),
            _ => anyhow::bail!("expected a list for each element of the array"),
        };
        data.iter().map(encode).collect()
    }
}

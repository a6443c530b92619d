//! The signatures and attributes of an entry point.

use hlslc_common::Flags;
use hlslc_common::library::RayStage;
use hlslc_common::signature::{
    ComponentType, Domain, Element, InputPrimitive, MeshPrimitive, Partitioning, Port, Precision,
    StageAttributes, SystemValue, TessellatorOutput, Topology,
};
use hlslc_vsir::{ElementId, Program};

use super::{Fault, Result};
use crate::interface::{Component, EntryPoint, Semantic, ShaderFlags, SignatureElement, Stage};

const MOST_THREADS: u32 = 1024;
const MOST_CONTROL_POINTS: u32 = 32;
const MOST_VERTICES: u32 = 1024;
/// The number of the input primitive that is a patch of no points.
const PATCHES: u32 = 7;

/// By signature and by the id that code names an element with: the first of its elements in VSIR,
/// which has one for each row, and the number of rows.
pub type Ports = [Vec<(ElementId, usize)>; 3];

/// Gives `program` the elements and attributes of `entry`.
pub fn declare(entry: &EntryPoint, program: &mut Program) -> Ports {
    program.attributes = attributes(entry);
    let is_native = program.flags.contains(Flags::NATIVE_16_BIT_TYPES);
    let mut ports = Ports::default();
    let all = [Port::Input, Port::Output, Port::PatchConstant];
    for ((port, signature), firsts) in all.into_iter().zip(&entry.signatures).zip(&mut ports) {
        for whole in signature {
            firsts.push((program.elements.next_id(), whole.indices.len()));
            let (component_type, precision) = match component_type(whole.component) {
                (_, precision) if precision.is_minimum() && !is_native => {
                    (widened(whole.component), precision)
                }
                (component_type, _) => (component_type, Precision::Full),
            };
            for (row, &index) in (0..).zip(&whole.indices) {
                program.elements.alloc(Element {
                    port,
                    semantic: whole.name.clone(),
                    index,
                    system_value: system_value(whole, row, program.attributes.domain),
                    component_type,
                    precision,
                    interpolation: whole.interpolation,
                    register: whole.start.map(|(first, _)| first + row),
                    first_component: whole.start.map_or(0, |(_, column)| column),
                    lanes: whole.columns,
                    used: whole.used,
                    stream: whole.stream,
                    ..Element::default()
                });
            }
        }
    }
    ports
}

/// Refuses attributes that no device allows, which later steps rely on.
pub fn check(entry: &EntryPoint) -> Result {
    let attributes = attributes(entry);
    let threads = entry.threads.into_iter().fold(1, u32::saturating_mul);
    let is_valid = match entry.stage {
        Stage::Compute | Stage::Amplification | Stage::Mesh => {
            (1..=MOST_THREADS).contains(&threads)
        }
        Stage::Geometry => entry.instances <= MOST_CONTROL_POINTS,
        Stage::Hull => {
            attributes.domain != Domain::None && entry.output_vertices <= MOST_CONTROL_POINTS
        }
        Stage::Domain => attributes.domain != Domain::None,
        _ => true,
    };
    let fits = attributes.input_vertices <= MOST_CONTROL_POINTS
        && entry.output_vertices.max(entry.output_primitives) <= MOST_VERTICES;
    if is_valid && fits {
        Ok(())
    } else {
        Err(Fault::Invalid(
            "an attribute of the entry point is out of range",
        ))
    }
}

/// With native 16-bit types, and the precision that stands for it without them.
fn component_type(component: Component) -> (ComponentType, Precision) {
    use Component::*;
    match component {
        I16 => (ComponentType::Sint16, Precision::Min16Int),
        U16 => (ComponentType::Uint16, Precision::Min16Uint),
        F16 | SnormF16 | UnormF16 => (ComponentType::Float16, Precision::Min16Float),
        other => (widened(other), Precision::Full),
    }
}

fn widened(component: Component) -> ComponentType {
    use Component::*;
    match component {
        I16 | I32 | I64 => ComponentType::Sint,
        None | I1 | U16 | U32 | U64 | PackedS8x32 | PackedU8x32 => ComponentType::Uint,
        _ => ComponentType::Float,
    }
}

fn system_value(element: &SignatureElement, row: u32, domain: Domain) -> SystemValue {
    match (element.semantic, domain) {
        (Semantic::Arbitrary, _) => SystemValue::None,
        (Semantic::VertexID, _) => SystemValue::VertexId,
        (Semantic::InstanceID, _) => SystemValue::InstanceId,
        (Semantic::Position, _) => SystemValue::Position,
        (Semantic::RenderTargetArrayIndex, _) => SystemValue::RenderTargetArrayIndex,
        (Semantic::ViewportArrayIndex, _) => SystemValue::ViewportArrayIndex,
        (Semantic::ClipDistance, _) => SystemValue::ClipDistance,
        (Semantic::CullDistance, _) => SystemValue::CullDistance,
        (Semantic::OutputControlPointID, _) => SystemValue::OutputControlPointId,
        (Semantic::DomainLocation, _) => SystemValue::DomainLocation,
        (Semantic::PrimitiveID, _) => SystemValue::PrimitiveId,
        (Semantic::GSInstanceID, _) => SystemValue::GeometryInstanceId,
        (Semantic::SampleIndex, _) => SystemValue::SampleIndex,
        (Semantic::IsFrontFace, _) => SystemValue::IsFrontFace,
        (Semantic::Coverage, _) => SystemValue::Coverage,
        (Semantic::InnerCoverage, _) => SystemValue::InnerCoverage,
        (Semantic::Target, _) => SystemValue::Target,
        (Semantic::Depth, _) => SystemValue::Depth,
        (Semantic::DepthLessEqual, _) => SystemValue::DepthLessEqual,
        (Semantic::DepthGreaterEqual, _) => SystemValue::DepthGreaterEqual,
        (Semantic::StencilRef, _) => SystemValue::StencilRef,
        (Semantic::DispatchThreadID, _) => SystemValue::DispatchThreadId,
        (Semantic::GroupID, _) => SystemValue::GroupId,
        (Semantic::GroupIndex, _) => SystemValue::GroupIndex,
        (Semantic::GroupThreadID, _) => SystemValue::GroupThreadId,
        (Semantic::TessFactor, Domain::Quad) => SystemValue::QuadEdgeFactor,
        (Semantic::TessFactor, Domain::Triangle) => SystemValue::TriangleEdgeFactor,
        (Semantic::TessFactor, _) if row == 0 => SystemValue::LineDensityFactor,
        (Semantic::TessFactor, _) => SystemValue::LineDetailFactor,
        (Semantic::InsideTessFactor, Domain::Quad) => SystemValue::QuadInsideFactor,
        (Semantic::InsideTessFactor, _) => SystemValue::TriangleInsideFactor,
        (Semantic::ViewID, _) => SystemValue::ViewId,
        (Semantic::Barycentrics, _) => SystemValue::Barycentrics,
        (Semantic::ShadingRate, _) => SystemValue::ShadingRate,
        (Semantic::CullPrimitive, _) => SystemValue::CullPrimitive,
    }
}

/// An enum of Direct3D's by its number, or its default if there is no such number.
fn numbered<T: Default>(from_repr: fn(u8) -> Option<T>, number: u32) -> T {
    u8::try_from(number)
        .ok()
        .and_then(from_repr)
        .unwrap_or_default()
}

fn attributes(entry: &EntryPoint) -> StageAttributes {
    let mut attributes = StageAttributes {
        thread_group: entry.threads,
        early_depth_stencil: entry.flags.contains(ShaderFlags::EARLY_DEPTH_STENCIL),
        input_vertices: entry.input_vertices,
        output_vertices: entry.output_vertices,
        output_primitives: entry.output_primitives,
        domain: numbered(Domain::from_repr, entry.domain),
        partitioning: numbered(Partitioning::from_repr, entry.partitioning),
        wave_size: entry.wave_sizes,
        ray_stage: match entry.stage {
            Stage::RayGeneration => RayStage::RayGeneration,
            Stage::Intersection => RayStage::Intersection,
            Stage::AnyHit => RayStage::AnyHit,
            Stage::ClosestHit => RayStage::ClosestHit,
            Stage::Miss => RayStage::Miss,
            Stage::Callable => RayStage::Callable,
            _ => RayStage::None,
        },
        ..StageAttributes::default()
    };
    match entry.stage {
        Stage::Mesh => {
            // DXIL has no number for points, so DXC leaves the topology undefined.
            attributes.mesh_primitive = match numbered(MeshPrimitive::from_repr, entry.topology) {
                MeshPrimitive::None => MeshPrimitive::Point,
                primitive => primitive,
            };
        }
        Stage::Hull => {
            attributes.tessellator_output = numbered(TessellatorOutput::from_repr, entry.topology);
            attributes.max_tessellation_factor = Some(entry.max_tessellation_factor);
        }
        Stage::Geometry => {
            let primitive = entry.input_primitive.min(PATCHES + 1);
            attributes.input_primitive = numbered(InputPrimitive::from_repr, primitive);
            attributes.input_vertices = match attributes.input_primitive {
                InputPrimitive::None | InputPrimitive::Point => 1,
                InputPrimitive::Line => 2,
                InputPrimitive::Triangle => 3,
                InputPrimitive::LineAdjacent => 4,
                InputPrimitive::TriangleAdjacent => 6,
                InputPrimitive::Patch => entry.input_primitive - PATCHES,
            };
            attributes.instances = Some(entry.instances).filter(|&count| count > 1);
            for (stream, topology) in attributes.topologies.iter_mut().enumerate() {
                if entry.streams >> stream & 1 != 0 {
                    *topology = numbered(Topology::from_repr, entry.topology);
                }
            }
        }
        _ => {}
    }
    attributes
}

//! The parts ISG1, OSG1 and PSG1, which have a record for each row of each element.

use hlslc_common::signature::{ComponentType, Domain, Precision, SystemValue};

use super::{pad, push_string, push_words};
use crate::interface::{Component, EntryPoint, INPUTS, OUTPUTS, Semantic, ShaderFlags, Stage};

const HEADER_BYTES: u32 = 8;
const RECORD_BYTES: u32 = 32;

/// The type that a record, and PSV0, give for an element.
pub(crate) fn register_type(component: Component) -> ComponentType {
    match component {
        Component::I1 | Component::U32 => ComponentType::Uint,
        Component::I32 => ComponentType::Sint,
        Component::I16 => ComponentType::Sint16,
        Component::U16 => ComponentType::Uint16,
        Component::F16 => ComponentType::Float16,
        Component::F32 => ComponentType::Float,
        Component::I64 => ComponentType::Sint64,
        Component::U64 => ComponentType::Uint64,
        Component::F64 => ComponentType::Float64,
        _ => ComponentType::Unknown,
    }
}

pub(crate) fn minimum_precision(component: Component) -> Precision {
    match component {
        Component::F16 => Precision::Min16Float,
        Component::I16 => Precision::Min16Int,
        Component::U16 => Precision::Min16Uint,
        _ => Precision::Full,
    }
}

/// The `D3D_NAME` of the row with this semantic index.
pub(crate) fn system_value(semantic: Semantic, index: u32, domain: u32) -> u32 {
    const BARYCENTRICS: u32 = 23;
    const SHADING_RATE: u32 = 24;
    const CULL_PRIMITIVE: u32 = 25;
    let value = match (semantic, Domain::from_repr(domain as u8)) {
        (Semantic::Position, _) => SystemValue::Position,
        (Semantic::ClipDistance, _) => SystemValue::ClipDistance,
        (Semantic::CullDistance, _) => SystemValue::CullDistance,
        (Semantic::RenderTargetArrayIndex, _) => SystemValue::RenderTargetArrayIndex,
        (Semantic::ViewportArrayIndex, _) => SystemValue::ViewportArrayIndex,
        (Semantic::VertexID, _) => SystemValue::VertexId,
        (Semantic::PrimitiveID, _) => SystemValue::PrimitiveId,
        (Semantic::InstanceID, _) => SystemValue::InstanceId,
        (Semantic::IsFrontFace, _) => SystemValue::IsFrontFace,
        (Semantic::SampleIndex, _) => SystemValue::SampleIndex,
        (Semantic::Target, _) => SystemValue::Target,
        (Semantic::Depth, _) => SystemValue::Depth,
        (Semantic::Coverage, _) => SystemValue::Coverage,
        (Semantic::DepthGreaterEqual, _) => SystemValue::DepthGreaterEqual,
        (Semantic::DepthLessEqual, _) => SystemValue::DepthLessEqual,
        (Semantic::StencilRef, _) => SystemValue::StencilRef,
        (Semantic::InnerCoverage, _) => SystemValue::InnerCoverage,
        (Semantic::TessFactor, Some(Domain::Quad)) => SystemValue::QuadEdgeFactor,
        (Semantic::TessFactor, Some(Domain::Triangle)) => SystemValue::TriangleEdgeFactor,
        (Semantic::TessFactor, _) if index == 0 => SystemValue::LineDensityFactor,
        (Semantic::TessFactor, _) => SystemValue::LineDetailFactor,
        (Semantic::InsideTessFactor, Some(Domain::Quad)) => SystemValue::QuadInsideFactor,
        (Semantic::InsideTessFactor, Some(Domain::Triangle)) => SystemValue::TriangleInsideFactor,
        (Semantic::Barycentrics, _) => return BARYCENTRICS,
        (Semantic::ShadingRate, _) => return SHADING_RATE,
        (Semantic::CullPrimitive, _) => return CULL_PRIMITIVE,
        _ => SystemValue::None,
    };
    value as u32
}

/// Appends the part for one of the signatures of `entry`.
pub(crate) fn write(entry: &EntryPoint, signature: usize, out: &mut Vec<u8>) {
    let elements = &entry.signatures[signature];
    let is_input = signature == INPUTS || (signature != OUTPUTS && entry.stage == Stage::Domain);
    let count: u32 = elements.iter().map(|it| it.indices.len() as u32).sum();
    let mut strings = Vec::new();
    let mut names: Vec<u32> = Vec::new();
    let mut records = Vec::new();
    for (position, element) in elements.iter().enumerate() {
        let name = match elements[..position]
            .iter()
            .position(|it| it.name == element.name)
        {
            Some(earlier) => names[earlier],
            None => HEADER_BYTES + count * RECORD_BYTES + push_string(&mut strings, &element.name),
        };
        names.push(name);
        let column = element.start.map_or(0, |(_, column)| column);
        let mask: u8 = ((1 << element.columns) - 1) << column;
        // The second mask has what an input always reads, or what an output never writes.
        let used = element.used << column;
        let access = if is_input { used } else { !used & 0xf };
        let precision = match entry.flags.contains(ShaderFlags::NATIVE_LOW_PRECISION) {
            true => Precision::Full,
            false => minimum_precision(element.component),
        };
        for (row, &index) in (0..).zip(&element.indices) {
            records.push([
                element.stream.into(),
                name,
                index,
                system_value(element.semantic, index, entry.domain),
                register_type(element.component) as u32,
                element.start.map_or(u32::MAX, |(first, _)| first + row),
                u32::from_le_bytes([mask, access, 0, 0]),
                precision as u32,
            ]);
        }
    }
    records.sort_by_key(|&[stream, name, _, _, _, register, ..]| (stream, register, name));
    push_words(out, &[count, HEADER_BYTES]);
    push_words(out, records.as_flattened());
    pad(&mut strings);
    out.extend(strings);
}

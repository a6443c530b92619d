//! Where each input and output goes: to a built-in variable, or to a location.

use hlslc_common::ShaderKind::{self, Domain, Geometry, Hull, Pixel, Vertex};
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_vsir::{ElementId, Program};
use spirv::BuiltIn;

use crate::encoder::Scalar::{self, Bool, Float, Uint};
use crate::{Options, Varying};

/// The type of a variable, for one vertex.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// One to four components.
    Vector(usize),
    Array(u32),
}

/// A built-in variable, and the position in it of an element's first lane.
#[derive(Clone, Copy)]
pub struct Part {
    pub built_in: BuiltIn,
    pub scalar: Scalar,
    pub form: Form,
    pub first: u32,
}

/// Whether the shader writes the element.
pub fn is_output(kind: ShaderKind, element: &Element) -> bool {
    element.port == Port::Output || (element.port == Port::PatchConstant && kind == Hull)
}

/// Only the rasteriser reads Vulkan's layer and viewport index, so a hull or geometry shader needs them at a location.
pub fn is_also_varying(kind: ShaderKind, element: &Element) -> bool {
    matches!((kind, element.port), (Vertex | Domain, Port::Output))
        && matches!(
            element.system_value,
            SystemValue::RenderTargetArrayIndex | SystemValue::ViewportArrayIndex
        )
}

/// The built-in variable that holds an element, if Vulkan has one for it at that place in the pipeline.
pub fn built_in(program: &Program, element: &Element) -> Option<Part> {
    let (kind, writes) = (
        program.profile.kind,
        is_output(program.profile.kind, element),
    );
    let single = |built_in, scalar| (built_in, scalar, Form::Vector(1), 0);
    let triple = |built_in, scalar| (built_in, scalar, Form::Vector(3), 0);
    let outer = |first: u32| (BuiltIn::TessLevelOuter, Float, Form::Array(4), first);
    let is_rasterised = if writes {
        matches!(kind, Vertex | Domain | Geometry)
    } else {
        kind == Pixel
    };
    let is_vertex_data = element.port != Port::PatchConstant && (kind != Vertex || writes);
    let (built_in, scalar, form, first) = match element.system_value {
        _ if element.stream != 0 => return None,
        SystemValue::Position | SystemValue::LegacyPosition if is_vertex_data => (
            if kind == Pixel {
                BuiltIn::FragCoord
            } else {
                BuiltIn::Position
            },
            Float,
            Form::Vector(4),
            0,
        ),
        SystemValue::ClipDistance if is_vertex_data => {
            distances(program, element, BuiltIn::ClipDistance)
        }
        SystemValue::CullDistance if is_vertex_data => {
            distances(program, element, BuiltIn::CullDistance)
        }
        SystemValue::RenderTargetArrayIndex if is_rasterised => single(BuiltIn::Layer, Uint),
        SystemValue::ViewportArrayIndex if is_rasterised => single(BuiltIn::ViewportIndex, Uint),
        SystemValue::VertexId if kind == Vertex && !writes => single(BuiltIn::VertexIndex, Uint),
        SystemValue::InstanceId if kind == Vertex && !writes => {
            single(BuiltIn::InstanceIndex, Uint)
        }
        SystemValue::PrimitiveId
            if kind == Geometry || (kind != Vertex && element.port == Port::Input) =>
        {
            single(BuiltIn::PrimitiveId, Uint)
        }
        SystemValue::IsFrontFace | SystemValue::LegacyFace if kind == Pixel => {
            single(BuiltIn::FrontFacing, Bool)
        }
        SystemValue::SampleIndex if kind == Pixel => single(BuiltIn::SampleId, Uint),
        SystemValue::QuadEdgeFactor | SystemValue::TriangleEdgeFactor => outer(element.index),
        SystemValue::LineDensityFactor => outer(0),
        SystemValue::LineDetailFactor => outer(1),
        SystemValue::QuadInsideFactor | SystemValue::TriangleInsideFactor => (
            BuiltIn::TessLevelInner,
            Float,
            Form::Array(2),
            element.index,
        ),
        SystemValue::Depth | SystemValue::DepthGreaterEqual | SystemValue::DepthLessEqual => {
            single(BuiltIn::FragDepth, Float)
        }
        SystemValue::Coverage => (BuiltIn::SampleMask, Uint, Form::Array(1), 0),
        SystemValue::StencilRef => single(BuiltIn::FragStencilRefEXT, Uint),
        SystemValue::InnerCoverage => single(BuiltIn::FullyCoveredEXT, Bool),
        SystemValue::DispatchThreadId => triple(BuiltIn::GlobalInvocationId, Uint),
        SystemValue::GroupId => triple(BuiltIn::WorkgroupId, Uint),
        SystemValue::GroupThreadId => triple(BuiltIn::LocalInvocationId, Uint),
        SystemValue::GroupIndex => single(BuiltIn::LocalInvocationIndex, Uint),
        SystemValue::DomainLocation => triple(BuiltIn::TessCoord, Float),
        SystemValue::OutputControlPointId | SystemValue::GeometryInstanceId => {
            single(BuiltIn::InvocationId, Uint)
        }
        SystemValue::PointSize if writes => single(BuiltIn::PointSize, Float),
        SystemValue::PointCoordinate => (BuiltIn::PointCoord, Float, Form::Vector(2), 0),
        _ => return None,
    };
    Some(Part {
        built_in,
        scalar,
        form,
        first,
    })
}

/// All clip distances make one array, in the order of their semantics' numbers, and so do cull distances.
fn distances(
    program: &Program,
    element: &Element,
    built_in: BuiltIn,
) -> (BuiltIn, Scalar, Form, u32) {
    let lanes_below = |index: u64| {
        let alike = siblings(program, element.port)
            .filter(|it| (it.system_value, it.stream) == (element.system_value, 0));
        alike
            .filter(|other| u64::from(other.index) < index)
            .map(|other| u32::from(other.lanes))
            .sum::<u32>()
    };
    (
        built_in,
        Float,
        Form::Array(lanes_below(u64::MAX).max(1)),
        lanes_below(element.index.into()),
    )
}

fn siblings(program: &Program, port: Port) -> impl Iterator<Item = &Element> + Clone {
    (0..program.elements.len())
        .map(|index| &program.elements[ElementId::new(index)])
        .filter(move |element| element.port == port)
}

fn registers<'a>(elements: impl Iterator<Item = &'a Element>) -> u32 {
    elements
        .filter_map(|element| element.register)
        .map(|register| register.saturating_add(1))
        .max()
        .unwrap_or(0)
}

/// Where an element that is not built in goes. An output that the next stage does not read goes nowhere.
pub fn place(program: &Program, options: &Options, element: &Element) -> Option<Varying> {
    let names = |it: &&Varying| {
        it.index == element.index && it.semantic.eq_ignore_ascii_case(&element.semantic)
    };
    let chosen = match (element.port, &options.next_stage) {
        (Port::Output, Some(wanted)) if program.profile.kind != Pixel => {
            Some(wanted.iter().find(names)?)
        }
        (Port::Input, _) => options.input_locations.iter().find(names),
        _ => None,
    };
    let (location, component, components) = match chosen {
        Some(chosen) => (chosen.location, chosen.component, chosen.components),
        // Nothing says how much of a Direct3D 9 varying the other stage uses.
        None if program.profile.is_d3d9() => (location(program, element), 0, 4),
        None => (
            location(program, element),
            element.first_component,
            element.lanes,
        ),
    };
    let (semantic, component) = (element.semantic.to_string(), component.min(3));
    Some(Varying {
        semantic,
        index: element.index,
        location,
        component,
        components: components.clamp(1, 4 - component),
    })
}

fn location(program: &Program, element: &Element) -> u32 {
    let (kind, peers) = (program.profile.kind, siblings(program, element.port));
    if (kind, element.port) == (Pixel, Port::Output) {
        return element.index;
    }
    let earlier = peers
        .clone()
        .take_while(|other| !std::ptr::eq(*other, element));
    if program.profile.is_d3d9() && (kind, element.port) != (Vertex, Port::Input) {
        let unlisted = earlier
            .filter(|other| legacy_location(other).is_none() && built_in(program, other).is_none());
        return legacy_location(element)
            .unwrap_or_else(|| FIRST_UNLISTED + unlisted.count() as u32);
    }
    let Some(register) = element.register else {
        let unbound =
            earlier.filter(|other| other.register.is_none() && built_in(program, other).is_none());
        return registers(peers).saturating_add(unbound.count() as u32);
    };
    if element.port == Port::PatchConstant {
        return patch_location(register);
    }
    let skipped: u32 = (0..element.stream)
        .map(|stream| registers(peers.clone().filter(|it| it.stream == stream)))
        .sum();
    register.saturating_add(skipped)
}

/// Devices allow 120 components for each patch, which is 30 locations.
const FIRST_PATCH_LOCATION: u32 = 29;

/// Patch constants share their locations with the control point. A domain shader may declare less of either than the hull
/// shader does, so neither can follow the other: the control point counts up, and patch constants count down.
fn patch_location(register: u32) -> u32 {
    FIRST_PATCH_LOCATION
        .checked_sub(register)
        .unwrap_or(register)
}

/// Whether `element` is a patch constant whose location a part of the control point has too.
pub fn meets_control_point(program: &Program, element: &Element) -> bool {
    let Some(register) = element
        .register
        .filter(|_| element.port == Port::PatchConstant)
    else {
        return false;
    };
    let mut control_point = siblings(
        program,
        if program.profile.kind == Hull {
            Port::Output
        } else {
            Port::Input
        },
    );
    control_point.any(|other| {
        other.register == Some(patch_location(register)) && built_in(program, other).is_none()
    })
}

const FIRST_UNLISTED: u32 = 11;

/// The varyings that every Direct3D 9 profile has are at fixed locations, so shaders that use no others link unaided.
fn legacy_location(element: &Element) -> Option<u32> {
    let fixed = [("texcoord", 0, 8), ("color", 8, 2), ("fog", 10, 1)];
    let (_, first, count) = fixed
        .iter()
        .find(|(name, ..)| element.semantic.eq_ignore_ascii_case(name))?;
    (element.index < *count).then(|| first + element.index)
}

//! The location of each input and output that is not built in.

use hlslc_common::ShaderKind::{Hull, Mesh, Pixel, Vertex};
use hlslc_common::signature::{Declaration, Element, Port};
use hlslc_vsir::{ElementId, Program};

use super::built_ins::built_in;
use crate::{Options, Varying};

/// The elements of one port, in order.
pub(super) fn siblings(program: &Program, port: Port) -> impl Iterator<Item = &Element> + Clone {
    (0..program.elements.len())
        .map(|index| &program.elements[ElementId::new(index)])
        .filter(move |element| element.port == port)
}

pub fn declaration_of<'p>(program: &'p Program, element: &Element) -> Option<&'p Declaration> {
    program.declarations.get(element.declaration? as usize)
}

fn explicit_location(program: &Program, element: &Element) -> Option<u32> {
    let first = declaration_of(program, element)?.location?;
    Some(first.saturating_add(element.row))
}

/// Whether `element` has no `vk::location`, though a varying of its signature has.
pub fn lacks_explicit_location(program: &Program, element: &Element) -> bool {
    let is_placed =
        |it: &Element| explicit_location(program, it).is_some() && built_in(program, it).is_none();
    !program.declarations.is_empty()
        && !is_placed(element)
        && siblings(program, element.port).any(is_placed)
}

/// How many registers the elements take, counting from 0.
fn registers<'a>(elements: impl Iterator<Item = &'a Element>) -> u32 {
    elements
        .filter_map(|element| element.register)
        .map(|register| register.saturating_add(1))
        .max()
        .unwrap_or(0)
}

/// Where an element that is not built in goes. An output that the next stage does not read goes
/// nowhere.
pub fn place(program: &Program, options: &Options, element: &Element) -> Option<Varying> {
    let has_semantic = |it: &&Varying| {
        it.index == element.index && it.semantic.eq_ignore_ascii_case(&element.semantic)
    };
    let chosen = match (element.port, &options.next_stage) {
        (Port::Output, Some(wanted)) if program.profile.kind != Pixel => {
            Some(wanted.iter().find(has_semantic)?)
        }
        (Port::PatchConstant, Some(wanted)) if program.profile.kind == Mesh => {
            Some(wanted.iter().find(has_semantic)?)
        }
        (Port::Input, _) => options.input_locations.iter().find(has_semantic),
        _ => None,
    };
    let (location, component, components) = match chosen {
        Some(chosen) => (chosen.location, chosen.component, chosen.components),
        None if let Some(location) = explicit_location(program, element) => {
            (location, 0, element.lanes)
        }
        // Nothing says how much of a Direct3D 9 varying the other stage uses.
        None if program.profile.is_d3d9() => (location(program, element), 0, 4),
        None => (
            location(program, element),
            element.first_component,
            element.lanes,
        ),
    };
    let component = component.min(3);
    Some(Varying {
        semantic: element.semantic.to_string(),
        index: element.index,
        location,
        component,
        components: components.clamp(1, 4 - component),
        first_lane: 0,
        is_per_primitive: match (program.profile.kind, element.port) {
            (Mesh, Port::PatchConstant) => true,
            (Pixel, Port::Input) => chosen.is_some_and(|it| it.is_per_primitive),
            _ => false,
        },
    })
}

/// The location that an element has unless the caller chooses one.
fn location(program: &Program, element: &Element) -> u32 {
    let kind = program.profile.kind;
    let peers = siblings(program, element.port);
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
    match (kind, element.port) {
        // What a mesh has for each primitive follows what it has for each vertex.
        (Mesh, Port::PatchConstant) => {
            return register.saturating_add(registers(siblings(program, Port::Output)));
        }
        (_, Port::PatchConstant) => return patch_location(register),
        _ => {}
    }
    // The streams of a geometry shader follow one another.
    let skipped: u32 = (0..element.stream)
        .map(|stream| registers(peers.clone().filter(|it| it.stream == stream)))
        .sum();
    register.saturating_add(skipped)
}

/// Devices allow 120 components for each patch, which is 30 locations.
const FIRST_PATCH_LOCATION: u32 = 29;

/// Patch constants share their locations with the control point. A domain shader may declare less
/// of either than the hull shader does, so neither can follow the other: the control point counts
/// up, and patch constants count down.
fn patch_location(register: u32) -> u32 {
    FIRST_PATCH_LOCATION
        .checked_sub(register)
        .unwrap_or(register)
}

/// Whether `element` is a patch constant whose location a part of the control point has too.
pub fn meets_control_point(program: &Program, element: &Element) -> bool {
    let Some(register) = element
        .register
        .filter(|_| element.port == Port::PatchConstant && program.profile.kind != Mesh)
    else {
        return false;
    };
    let port = if program.profile.kind == Hull {
        Port::Output
    } else {
        Port::Input
    };
    let mut control_point = siblings(program, port);
    control_point.any(|other| {
        other.register == Some(patch_location(register)) && built_in(program, other).is_none()
    })
}

/// Where Direct3D 9's other varyings start: after those of [`legacy_location`].
const FIRST_UNLISTED: u32 = 11;

/// The varyings that every Direct3D 9 profile has are at fixed locations, so shaders that use no
/// others link unaided.
fn legacy_location(element: &Element) -> Option<u32> {
    let fixed = [("texcoord", 0, 8), ("color", 8, 2), ("fog", 10, 1)];
    let (_, first, count) = fixed
        .iter()
        .find(|(name, ..)| element.semantic.eq_ignore_ascii_case(name))?;
    (element.index < *count).then(|| first + element.index)
}

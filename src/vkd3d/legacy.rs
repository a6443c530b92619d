//! Signatures for Direct3D 9 shaders, whose bytecode has none.

use hlslc_common::signature::{ComponentType, Element, Port, SystemValue};
use hlslc_vsir::{ElementId, Op, Program};

use crate::ShaderKind;

// Before shader model 3 the semantic decides a varying's register. Texture coordinates come first.
const FIRST_COLOUR_REGISTER: u32 = 8;
const POSITION_REGISTER: u32 = 10;
pub(super) const FOG_REGISTER: u32 = 11;
const POINT_SIZE_REGISTER: u32 = 12;
/// The first register that no version gives to a varying.
const FIRST_SPARE_REGISTER: u32 = 13;
/// The number of `vFace`.
const FACE_REGISTER: u32 = 1;

pub(super) fn signatures(program: &Program) -> Vec<Element> {
    let mut elements = Vec::new();
    for (id, element) in program.elements.iter() {
        let element = Element {
            used: used_components(program, id),
            ..element.clone()
        };
        add(&mut elements, element);
    }
    // A vertex shader before model 3 that writes no diffuse colour gives white.
    if program.profile.kind == ShaderKind::Vertex && program.profile.major < 3 {
        add_if_missing(&mut elements, Port::Output, "COLOR", 0b1111);
    }
    elements
}

pub(super) fn add_fog(elements: &mut Vec<Element>, port: Port) {
    add_if_missing(elements, port, "FOG", 0b0001);
}

fn add_if_missing(elements: &mut Vec<Element>, port: Port, semantic: &str, used: u8) {
    let is_present = |it: &Element| it.port == port && it.semantic == semantic && it.index == 0;
    if !elements.iter().any(is_present) {
        let element = Element {
            port,
            semantic: semantic.into(),
            component_type: ComponentType::Float,
            lanes: 4,
            used,
            ..Element::default()
        };
        add(elements, element);
    }
}

/// Adds an element with a register. Shader model 3 may pack several varyings into one, but each
/// takes a whole location in SPIR-V, so the later ones move to spare registers.
fn add(elements: &mut Vec<Element>, mut element: Element) {
    let is_plain = |it: &Element| it.system_value == SystemValue::None && it.port == element.port;
    let is_taken = |register| (elements.iter()).any(|it| is_plain(it) && it.register == register);
    let mut register = element.register.or(Some(fixed_register(&element)));
    if is_plain(&element) && is_taken(register) {
        register = (FIRST_SPARE_REGISTER..).find(|&spare| !is_taken(Some(spare)));
    }
    element.register = register;
    elements.push(element);
}

fn fixed_register(element: &Element) -> u32 {
    match (element.system_value, element.semantic.as_str()) {
        (SystemValue::Position, _) => POSITION_REGISTER,
        (SystemValue::PointSize, _) => POINT_SIZE_REGISTER,
        (SystemValue::LegacyFace, _) => FACE_REGISTER,
        (SystemValue::None, "COLOR") => FIRST_COLOUR_REGISTER + element.index,
        (SystemValue::None, "FOG") => FOG_REGISTER,
        _ => element.index,
    }
}

/// The components of an element that the code reads or writes.
fn used_components(program: &Program, element: ElementId) -> u8 {
    let mut used = 0;
    for (_, function) in program.functions.iter() {
        let stores = function.placed();
        for store in stores.filter(|&inst| function[inst].op == Op::Output(element)) {
            for (lane, value) in function.args(store).iter().enumerate() {
                if value.is_some() {
                    used |= 1 << lane;
                }
            }
        }
        for value in function.uses() {
            if function.op(value) == Op::Input(element) {
                used |= 1 << value.lane();
            }
        }
    }
    used
}

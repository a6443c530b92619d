//! `hlslc reflect --json`. `docs/command.md` lists the keys.

use serde_json::{Value, json};

use super::{ALL_LANES, PORTS, bank_letter, buffer_size, components, kind, name_of, type_name};
use crate::reflection::{Constant, Element, Member, Resource, TypeInfo};
use crate::{Reflection, ShaderKind};

const VERSION: u32 = 1;

pub fn shader(shader: &Reflection) -> Value {
    let resources = shader.resources.iter();
    let buffers = resources
        .clone()
        .filter(|resource| !resource.constants.is_empty());
    let bound = resources.filter(|resource| resource.register.is_some());
    let is_compute = shader.profile.kind == ShaderKind::Compute;
    let mut all = json!({
        "version": VERSION,
        "profile": shader.profile.to_string(),
        "thread_group": is_compute.then_some(shader.thread_group),
        "buffers": buffers.map(buffer).collect::<Value>(),
        "bindings": bound.map(binding).collect::<Value>(),
    });
    for (port, key) in PORTS {
        let elements = shader
            .elements
            .iter()
            .filter(|element| element.port == port);
        all[key] = elements.map(element).collect();
    }
    all
}

fn buffer(resource: &Resource) -> Value {
    json!({
        "name": resource.name,
        "size": buffer_size(resource),
        "variables": resource.constants.iter().map(variable).collect::<Value>(),
    })
}

fn variable(constant: &Constant) -> Value {
    json!({
        "name": constant.name,
        "offset": constant.offset,
        "size": constant.size,
        "used": constant.used,
        "type": type_info(&constant.ty),
        "default": constant.default.as_deref().map(words),
    })
}

fn words(bytes: &[u8]) -> Value {
    let (words, _) = bytes.as_chunks();
    words.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

fn type_info(ty: &TypeInfo) -> Value {
    json!({
        "name": type_name(ty),
        "class": name_of(ty.class),
        "rows": ty.rows,
        "columns": ty.columns,
        "elements": ty.elements,
        "members": ty.members.iter().map(member).collect::<Value>(),
    })
}

fn member(member: &Member) -> Value {
    json!({
        "name": member.name,
        "offset": member.offset,
        "type": type_info(&member.ty),
    })
}

fn binding(resource: &Resource) -> Value {
    let flags = resource.flags.iter_names();
    json!({
        "name": resource.name,
        "kind": kind(resource),
        "bank": bank_letter(resource),
        "register": resource.register,
        "space": resource.space,
        "count": resource.count,
        "texel": name_of(resource.texel),
        "components": resource.components,
        "stride": resource.stride,
        "flags": flags.map(|(flag, _)| flag.to_lowercase()).collect::<Value>(),
    })
}

fn element(element: &Element) -> Value {
    json!({
        "semantic": element.semantic,
        "index": element.index,
        "register": element.register,
        "mask": components(element, ALL_LANES),
        "used": components(element, element.used),
        "system_value": name_of(element.system_value),
        "type": name_of(element.component_type),
        "stream": element.stream,
    })
}

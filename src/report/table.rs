//! `hlslc reflect` for people to read.

use std::fmt::{self, Display, Formatter};

use super::{ALL_LANES, PORTS, bank_letter, buffer_size, components, kind, name_of, type_name};
use crate::reflection::{Element, Resource, Shape, TypeClass, TypeInfo};
use crate::{Reflection, ShaderKind};

pub struct Table<'a>(pub &'a Reflection);

impl Display for Table<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self(shader) = self;
        writeln!(out, "{}", shader.profile)?;
        if shader.profile.kind == ShaderKind::Compute {
            writeln!(out, "thread group {:?}", shader.thread_group)?;
        }
        for resource in &shader.resources {
            if !resource.constants.is_empty() && resource.shape != Shape::None {
                buffer(out, resource)?;
            }
        }
        if shader
            .resources
            .iter()
            .any(|resource| resource.register.is_some())
        {
            writeln!(out, "\nbindings")?;
        }
        for resource in &shader.resources {
            binding(out, resource)?;
        }
        for (port, title) in PORTS {
            let elements = shader
                .elements
                .iter()
                .filter(|element| element.port == port);
            if elements.clone().next().is_some() {
                writeln!(out, "\n{}", title.replace('_', " "))?;
            }
            for each in elements {
                element(out, each)?;
            }
        }
        Ok(())
    }
}

fn buffer(out: &mut Formatter<'_>, buffer: &Resource) -> fmt::Result {
    writeln!(
        out,
        "\nbuffer {}, {} bytes",
        buffer.name,
        buffer_size(buffer)
    )?;
    for constant in &buffer.constants {
        let declared = declaration(&constant.name, &constant.ty);
        let note = if constant.used { "" } else { " (unused)" };
        writeln!(out, "  {:6}  {declared}{note}", constant.offset)?;
        members(out, &constant.ty, constant.offset, 1)?;
    }
    Ok(())
}

/// The members of a struct at `start`, which is nested `depth` deep.
fn members(out: &mut Formatter<'_>, ty: &TypeInfo, start: u32, depth: usize) -> fmt::Result {
    let indent = "  ".repeat(depth);
    for member in &ty.members {
        let offset = start.saturating_add(member.offset);
        writeln!(
            out,
            "  {offset:6}  {indent}{}",
            declaration(&member.name, &member.ty)
        )?;
        members(out, &member.ty, offset, depth + 1)?;
    }
    Ok(())
}

fn declaration(name: &str, ty: &TypeInfo) -> String {
    let mut text = format!("{} {name}", type_name(ty));
    if ty.class == TypeClass::RowMajor {
        text.insert_str(0, "row_major ");
    }
    if ty.elements != 0 {
        text += &format!("[{}]", ty.elements);
    }
    text
}

fn binding(out: &mut Formatter<'_>, resource: &Resource) -> fmt::Result {
    let Some(number) = resource.register else {
        return Ok(());
    };
    let register = format!("{}{number}", bank_letter(resource));
    write!(
        out,
        "  {register:>6}  {} ({}",
        resource.name,
        kind(resource)
    )?;
    match resource.count {
        0 => write!(out, ", unbounded")?,
        1 => {}
        count => write!(out, ", {count} registers")?,
    }
    if resource.space != 0 {
        write!(out, ", space{}", resource.space)?;
    }
    writeln!(out, ")")
}

fn element(out: &mut Formatter<'_>, element: &Element) -> fmt::Result {
    let register = match element.register {
        Some(number) => format!("{number}.{}", components(element, ALL_LANES)),
        None => "-".into(),
    };
    let ty = name_of(element.component_type);
    writeln!(
        out,
        "  {register:>7} {}{} ({ty})",
        element.semantic, element.index
    )
}

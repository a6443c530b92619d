//! `hlslc reflect`.

use std::fmt::Write;
use std::process::ExitCode;

use serde_json::{Value, json};

use crate::cli::error::{CommandError, CommandResult};
use crate::cli::invocation::{Action, Invocation, Outputs};
use crate::cli::{Context, job, render};
use crate::reflection::{
    self, BaseType, Constant, Element, Port, Resource, Shape, TypeClass, TypeInfo,
};
use crate::{FileIncludes, Reflection, ShaderKind};

const JSON_VERSION: u32 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// A binary, or a source with -T and any other FXC options
    #[arg(value_name = "INPUT", required = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

pub fn run(arguments: Arguments, context: &Context<'_>) -> CommandResult {
    let mut words = arguments.words;
    // clap leaves all that follows the first of these words to us.
    let as_json = arguments.json || words.iter().any(|word| word == "--json");
    words.retain(|word| word != "--json");
    let files = &context.files;
    let invocation = Invocation::parse(&words, files).map_err(|refusal| refusal.error)?;
    if invocation.outputs != Outputs::default()
        || invocation.wants_spirv
        || invocation.action != Action::Compile
    {
        return Err(CommandError::Usage(
            "reflect takes no option that names or selects an output",
        ));
    }
    let found = job::load(&invocation, &invocation.input, files).and_then(|input| {
        let mut includes = FileIncludes::sharing(files, &invocation.folders);
        let output = job::build(&invocation, &invocation.options()?, &input, &mut includes)?;
        Ok((
            reflection::reflect_named(&input.name, &output.bytes)?,
            output.warnings,
        ))
    });
    let diagnostics = found
        .as_ref()
        .map_or_else(|error| &error.diagnostics, |(_, warnings)| warnings);
    render::diagnostics(diagnostics, files);
    let Ok((shader, _)) = found else {
        return Ok(ExitCode::FAILURE);
    };
    let text = if as_json {
        format!("{:#}\n", to_json(&shader))
    } else {
        render::without_controls(&to_text(&shader))
    };
    render::to_stdout(text.as_bytes()).map(|()| ExitCode::SUCCESS)
}

const PORTS: [(Port, &str); 3] = [
    (Port::Input, "inputs"),
    (Port::Output, "outputs"),
    (Port::PatchConstant, "patch_constants"),
];

fn name(of: impl Into<&'static str>) -> &'static str {
    of.into()
}

/// As HLSL spells it, without any array size.
fn type_name(ty: &TypeInfo) -> String {
    let base = match ty.base {
        _ if ty.class == TypeClass::Struct && ty.name.is_empty() => return "struct".into(),
        BaseType::BOOL => "bool",
        BaseType::INT => "int",
        BaseType::UINT => "uint",
        BaseType::FLOAT => "float",
        BaseType::DOUBLE => "double",
        BaseType::SAMPLER_1D => "sampler1D",
        BaseType::SAMPLER_2D => "sampler2D",
        BaseType::SAMPLER_3D => "sampler3D",
        BaseType::SAMPLER_CUBE => "samplerCUBE",
        BaseType::SAMPLER => "sampler",
        _ => {
            return if ty.name.is_empty() {
                "object".into()
            } else {
                ty.name.clone()
            };
        }
    };
    match ty.class {
        TypeClass::Vector => format!("{base}{}", ty.columns),
        TypeClass::RowMajor | TypeClass::ColumnMajor => format!("{base}{}x{}", ty.rows, ty.columns),
        _ => base.into(),
    }
}

fn kind(resource: &Resource) -> &'static str {
    if resource.shape == Shape::None {
        "sampler"
    } else {
        name(resource.shape)
    }
}

/// The letter of `register(...)`.
fn bank(resource: &Resource) -> &'static str {
    if resource.bank == reflection::Bank::ConstantBuffer {
        "b"
    } else {
        name(resource.bank)
    }
}

fn components(element: &Element, lanes: u8) -> String {
    let mask = u32::from(lanes) << element.first_component
        & ((1 << element.lanes) - 1) << element.first_component;
    "xyzw"
        .chars()
        .enumerate()
        .filter(|(index, _)| mask >> index & 1 != 0)
        .map(|(_, letter)| letter)
        .collect()
}

fn to_json(shader: &Reflection) -> Value {
    fn ty(info: &TypeInfo) -> Value {
        let member = |member: &reflection::Member| json!({"name": member.name.as_str(), "offset": member.offset, "type": ty(&member.ty)});
        json!({
            "name": type_name(info), "class": name(info.class), "rows": info.rows, "columns": info.columns,
            "elements": info.elements, "members": info.members.iter().map(member).collect::<Value>(),
        })
    }
    let variable = |constant: &Constant| {
        let words = |bytes: &Vec<u8>| {
            bytes
                .as_chunks()
                .0
                .iter()
                .map(|word| u32::from_le_bytes(*word))
                .collect::<Value>()
        };
        json!({
            "name": constant.name.as_str(), "offset": constant.offset, "size": constant.size, "used": constant.used,
            "type": ty(&constant.ty), "default": constant.default.as_ref().map(words),
        })
    };
    let buffer = |resource: &Resource| {
        let variables: Value = resource.constants.iter().map(variable).collect();
        json!({"name": resource.name.as_str(), "size": resource.size.max(resource.stride), "variables": variables})
    };
    let binding = |resource: &Resource| {
        json!({
            "name": resource.name.as_str(), "kind": kind(resource), "bank": bank(resource), "register": resource.register,
            "space": resource.space, "count": resource.count, "texel": name(resource.texel),
            "components": resource.components, "stride": resource.stride,
            "flags": resource.flags.iter_names().map(|(flag, _)| flag.to_lowercase()).collect::<Value>(),
        })
    };
    let element = |element: &Element| {
        json!({
            "semantic": element.semantic.as_str(), "index": element.index, "register": element.register,
            "mask": components(element, 0xf), "used": components(element, element.used),
            "system_value": name(element.system_value), "type": name(element.component_type), "stream": element.stream,
        })
    };
    let mut all = json!({
        "version": JSON_VERSION,
        "profile": shader.profile.to_string(),
        "thread_group": (shader.profile.kind == ShaderKind::Compute).then_some(shader.thread_group),
        "buffers": shader.resources.iter().filter(|resource| !resource.constants.is_empty()).map(buffer).collect::<Value>(),
        "bindings": shader.resources.iter().filter(|resource| resource.register.is_some()).map(binding).collect::<Value>(),
    });
    for (port, key) in PORTS {
        all[key] = shader
            .elements
            .iter()
            .filter(|element| element.port == port)
            .map(element)
            .collect();
    }
    all
}

fn to_text(shader: &Reflection) -> String {
    fn variable(
        out: &mut String,
        depth: usize,
        name: &str,
        offset: u32,
        ty: &TypeInfo,
        note: &str,
    ) {
        let majority = if ty.class == TypeClass::RowMajor {
            "row_major "
        } else {
            ""
        };
        let array = if ty.elements == 0 {
            String::new()
        } else {
            format!("[{}]", ty.elements)
        };
        let _ = writeln!(
            out,
            "  {offset:6}  {}{majority}{} {name}{array}{note}",
            "  ".repeat(depth),
            type_name(ty)
        );
        for member in &ty.members {
            variable(
                out,
                depth + 1,
                &member.name,
                offset.saturating_add(member.offset),
                &member.ty,
                "",
            );
        }
    }
    let mut out = format!("{}\n", shader.profile);
    if shader.profile.kind == ShaderKind::Compute {
        let _ = writeln!(out, "thread group {:?}", shader.thread_group);
    }
    for buffer in shader
        .resources
        .iter()
        .filter(|resource| !resource.constants.is_empty() && resource.shape != Shape::None)
    {
        let _ = writeln!(
            out,
            "\nbuffer {}, {} bytes",
            buffer.name,
            buffer.size.max(buffer.stride)
        );
        for constant in &buffer.constants {
            variable(
                &mut out,
                0,
                &constant.name,
                constant.offset,
                &constant.ty,
                if constant.used { "" } else { " (unused)" },
            );
        }
    }
    let bindings = shader
        .resources
        .iter()
        .filter_map(|resource| Some((resource, resource.register?)));
    for (index, (resource, register)) in bindings.enumerate() {
        let space = if resource.space == 0 {
            String::new()
        } else {
            format!(", space{}", resource.space)
        };
        let count = match resource.count {
            0 => ", unbounded".into(),
            1 => String::new(),
            count => format!(", {count} registers"),
        };
        let (title, place) = (
            if index == 0 { "\nbindings\n" } else { "" },
            format!("{}{register}", bank(resource)),
        );
        let _ = writeln!(
            out,
            "{title}  {place:>6}  {} ({}{count}{space})",
            resource.name,
            kind(resource)
        );
    }
    for (port, title) in PORTS {
        for (index, element) in shader
            .elements
            .iter()
            .filter(|element| element.port == port)
            .enumerate()
        {
            if index == 0 {
                let _ = writeln!(out, "\n{}", title.replace('_', " "));
            }
            let register = element.register.map_or("-".into(), |register| {
                format!("{register}.{}", components(element, 0xf))
            });
            let _ = writeln!(
                out,
                "  {register:>7} {}{} ({})",
                element.semantic,
                element.index,
                name(element.component_type)
            );
        }
    }
    out
}

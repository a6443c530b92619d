//! `hlslc reflect`.

mod json;
mod table;

use std::process::ExitCode;
use std::sync::Arc;

use crate::cli::error::{CommandError, CommandResult};
use crate::cli::invocation::{Action, Invocation, Outputs};
use crate::cli::{Context, job, render};
use crate::files::Files;
use crate::reflection::{
    self, Bank, BaseType, Element, Port, Resource, Shape, TypeClass, TypeInfo,
};
use crate::{Error, FileIncludes, Reflection};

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
    let text = match reflect(&invocation, files) {
        Ok(shader) if as_json => format!("{:#}\n", json::shader(&shader)),
        Ok(shader) => render::without_controls(&table::Table(&shader).to_string()),
        Err(error) => {
            render::diagnostics(&error.diagnostics, files);
            return Ok(ExitCode::FAILURE);
        }
    };
    render::to_stdout(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Compiles the input if it is a source, and prints any warnings.
fn reflect(invocation: &Invocation, files: &Arc<Files>) -> Result<Reflection, Error> {
    let input = job::load(invocation, &invocation.input, files)?;
    let mut includes = FileIncludes::sharing(files, &invocation.folders);
    let output = job::build(invocation, &invocation.options()?, &input, &mut includes)?;
    render::diagnostics(&output.warnings, files);
    reflection::reflect_named(&input.name, &output.bytes)
}

/// Each signature, with its key in the JSON.
const PORTS: [(Port, &str); 3] = [
    (Port::Input, "inputs"),
    (Port::Output, "outputs"),
    (Port::PatchConstant, "patch_constants"),
];

const ALL_LANES: u8 = 0b1111;

/// The name of a variant of one of reflection's enums.
fn name_of(variant: impl Into<&'static str>) -> &'static str {
    variant.into()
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
        BaseType::FLOAT16 => "float16_t",
        BaseType::INT16 => "int16_t",
        BaseType::UINT16 => "uint16_t",
        BaseType::INT64 => "int64_t",
        BaseType::UINT64 => "uint64_t",
        BaseType::SAMPLER_1D => "sampler1D",
        BaseType::SAMPLER_2D => "sampler2D",
        BaseType::SAMPLER_3D => "sampler3D",
        BaseType::SAMPLER_CUBE => "samplerCUBE",
        BaseType::SAMPLER => "sampler",
        _ if ty.name.is_empty() => return "object".into(),
        _ => return ty.name.clone(),
    };
    match ty.class {
        TypeClass::Vector => format!("{base}{}", ty.columns),
        TypeClass::RowMajor | TypeClass::ColumnMajor => format!("{base}{}x{}", ty.rows, ty.columns),
        _ => base.into(),
    }
}

fn kind(resource: &Resource) -> &'static str {
    match resource.shape {
        Shape::None => "sampler",
        shape => name_of(shape),
    }
}

/// The letter of `register(...)`.
fn bank_letter(resource: &Resource) -> &'static str {
    match resource.bank {
        Bank::ConstantBuffer => "b",
        bank => name_of(bank),
    }
}

/// The bytes of a buffer of constants, or of one element of a structured buffer.
fn buffer_size(resource: &Resource) -> u32 {
    resource.size.max(resource.stride)
}

/// The letters of an element's components. `lanes` has a bit for each to name, the first in bit 0.
fn components(element: &Element, lanes: u8) -> String {
    let letters = "xyzw".chars().skip(element.first_component.into());
    let own = letters.zip(0..element.lanes);
    own.filter(|(_, lane)| lanes & (1 << lane) != 0)
        .map(|(letter, _)| letter)
        .collect()
}

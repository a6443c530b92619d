//! The command line of vkd3d's `vkd3d-compiler`.

use std::io::{IsTerminal, Read};
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::STDIN;
use crate::cli::claims::Claims;
use crate::cli::error::{CommandError, CommandResult, IoContext};
use crate::cli::{Context, render, write_output};
use crate::disk::atomic::Folders;
use crate::vkd3d::{Failure, Fault, Request, SourceType, TargetType, VERSION};
use crate::{FileIncludes, Flags, Output, Source};

/// A source or target type, as the command line names it.
#[derive(Clone, Copy)]
struct Named<T> {
    name: &'static str,
    value: T,
    about: &'static str,
}

const fn named<T>(name: &'static str, value: T, about: &'static str) -> Named<T> {
    Named { name, value, about }
}

const TPF: &str = "Shader model 4 or 5, in a DXBC container.";
const D3DBC: &str = "Shader model 1, 2 or 3.";
const FX: &str = "An effect without a container.";

const SOURCES: &[Named<SourceType>] = &[
    named("dxbc-tpf", SourceType::Tpf, TPF),
    named("hlsl", SourceType::Hlsl, "HLSL source."),
    named("d3dbc", SourceType::D3dbc, D3DBC),
    named(
        "dxbc-dxil",
        SourceType::Dxil,
        "Shader model 6, in a DXBC container.",
    ),
    named("fx", SourceType::Fx, FX),
    named("dxbc-fx", SourceType::Fx, "An effect in a DXBC container."),
    named("tx", SourceType::Tx, "A texture shader."),
];

const TARGETS: &[Named<TargetType>] = &[
    named("spirv-binary", TargetType::Spirv, "SPIR-V for Vulkan."),
    named("spirv-text", TargetType::SpirvText, "SPIR-V as text."),
    named("glsl", TargetType::Glsl, "GLSL for OpenGL 4.5."),
    named("msl", TargetType::Msl, "The Metal Shading Language."),
    named("d3d-asm", TargetType::Assembly, "A listing."),
    named("d3dbc", TargetType::D3dbc, D3DBC),
    named("dxbc-tpf", TargetType::Tpf, TPF),
    named("fx", TargetType::Fx, FX),
];

const FORMATTING: [&str; 6] = [
    "colour",
    "indent",
    "offsets",
    "header",
    "raw-ids",
    "signatures",
];

fn one_of<T: Copy + Send + Sync>(
    rows: &'static [Named<T>],
) -> impl TypedValueParser<Value = Named<T>> {
    PossibleValuesParser::new(rows.iter().map(|row| row.name)).map(move |name| {
        let row = rows.iter().find(|row| row.name == name);
        *row.expect("clap has checked the name")
    })
}

#[derive(clap::Args)]
#[command(infer_long_args = true)]
pub struct Arguments {
    /// The source (default: standard input)
    file: Option<String>,
    /// The source type (default: what the source looks like)
    #[arg(short = 'x', value_name = "TYPE", value_parser = one_of(SOURCES))]
    source: Option<Named<SourceType>>,
    /// The target type
    #[arg(short = 'b', value_name = "TYPE", value_parser = one_of(TARGETS))]
    target: Option<Named<TargetType>>,
    /// Where to write (default: standard output)
    #[arg(short, long, value_name = "FILE")]
    output: Option<String>,
    /// The profile of HLSL
    #[arg(short, long, value_name = "NAME")]
    profile: Option<String>,
    /// The entry point
    #[arg(short, long, value_name = "NAME", default_value = "main")]
    entry: String,
    /// Only preprocess
    #[arg(short = 'E')]
    preprocess: bool,
    /// The default order of matrices
    #[arg(long, value_name = "ORDER", value_parser = ["column", "row"])]
    matrix_storage_order: Option<String>,
    /// Allow Direct3D 9 syntax and semantics, as -Gec does
    #[arg(long)]
    semantic_compat_map: bool,
    /// The same
    #[arg(long)]
    allow_half_globals: bool,
    /// Compile a child effect
    #[arg(long)]
    child_effect: bool,
    /// Leave names out of SPIR-V
    #[arg(long)]
    strip_debug: bool,
    /// What buffer UAVs are in SPIR-V
    #[arg(long, value_name = "TYPE", value_parser = ["buffer-texture", "storage-buffer"])]
    buffer_uav: Option<String>,
    /// Where pixels are counted from; Vulkan has only the first
    #[arg(long, value_name = "ORIGIN", value_parser = ["upper-left", "lower-left"])]
    fragment_coordinate_origin: Option<String>,
    /// Of a listing: offsets and signatures, each after an optional + or -
    #[arg(
        long,
        value_name = "FLAGS",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    formatting: Vec<String>,
    /// No effect: before shader model 4 a double is always a float
    #[arg(long)]
    alias_double_as_float: bool,
    /// Keep an effect's empty buffers
    #[arg(long)]
    fx_include_empty_buffers: bool,
    /// List the source types
    #[arg(long)]
    print_source_types: bool,
    /// List the target types of the source type
    #[arg(long)]
    print_target_types: bool,
    /// Print the version
    #[arg(short = 'V', long)]
    version: bool,
}

pub fn run(arguments: &Arguments, context: &Context<'_>) -> CommandResult {
    if let Some(text) = information(arguments) {
        render::to_stdout(text.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let files = &context.files;
    let name = arguments.file.as_deref().filter(|name| *name != "-");
    let mut bytes = Vec::new();
    match name {
        Some(name) => bytes.clone_from(&files.load(name).cannot("read", name)?.bytes),
        None => {
            let read = std::io::stdin().read_to_end(&mut bytes);
            read.cannot("read", "standard input")?;
        }
    }
    let source = match arguments.source {
        Some(named) => named.value,
        None => SourceType::detect(&bytes),
    };
    let target = arguments
        .target
        .map_or(default_target(source), |named| named.value);
    use TargetType::{Assembly, Glsl, Msl, SpirvText};
    let is_text = matches!(target, Assembly | SpirvText | Glsl | Msl) || arguments.preprocess;
    if !is_text && arguments.output.is_none() && std::io::stdout().is_terminal() {
        return Err(CommandError::Usage(
            "the output is binary and this is a terminal: name a file with -o, or insist with -o -",
        ));
    }

    let request = Request::new(name.unwrap_or("<stdin>"), &bytes, source, target);
    let converted = match convert(arguments, request, &mut FileIncludes::sharing(files, &[])) {
        Ok(converted) => converted,
        Err(failure) => {
            render::diagnostics(&failure.error.diagnostics, files);
            return Ok(ExitCode::FAILURE);
        }
    };
    render::diagnostics(&converted.warnings, files);
    let output = arguments.output.as_deref().unwrap_or("-");
    let mut claims = Claims::of_options([output])?;
    claims.check_input(&files.path(name.unwrap_or(STDIN)))?;
    claims.check_inputs(files)?;
    write_output(output, &converted.bytes, Folders::MustExist)?;
    Ok(ExitCode::SUCCESS)
}

fn default_target(source: SourceType) -> TargetType {
    match source {
        SourceType::Hlsl => TargetType::Tpf,
        _ => source.targets()[0],
    }
}

/// The text of an option that only prints.
fn information(arguments: &Arguments) -> Option<String> {
    if arguments.version {
        let (major, minor) = VERSION;
        let own = env!("CARGO_PKG_VERSION");
        Some(format!(
            "vkd3d shader compiler version {major}.{minor} using hlslc {own}\n"
        ))
    } else if arguments.print_source_types {
        let rows: String = SOURCES.iter().map(table_row).collect();
        Some(format!("Supported source types:\n{rows}"))
    } else if arguments.print_target_types {
        Some(target_types(arguments.source.unwrap_or(SOURCES[0])))
    } else {
        None
    }
}

fn table_row<T>(named: &Named<T>) -> String {
    format!("  {:13} {}\n", named.name, named.about)
}

fn target_types(source: Named<SourceType>) -> String {
    let mut table = format!(
        "Supported target types for source type '{}':\n",
        source.name
    );
    let mut default = String::new();
    for target in TARGETS {
        if source.value.targets().contains(&target.value) {
            table += &table_row(target);
        }
        if target.value == default_target(source.value) {
            default = format!("The default target type is '{}'.\n", target.name);
        }
    }
    table + &default
}

fn convert<'a>(
    arguments: &'a Arguments,
    mut request: Request<'a>,
    includes: &mut FileIncludes,
) -> Result<Output, Failure> {
    if arguments.preprocess {
        let source = Source::new(request.name, request.bytes);
        return Ok(crate::preprocess(source, &[], includes)?);
    }
    request.profile = arguments.profile.as_deref();
    request.options = request.options.entry(&arguments.entry);
    if arguments.matrix_storage_order.as_deref() == Some("row") {
        request.add_flags(Flags::ROW_MAJOR);
    }
    if arguments.semantic_compat_map || arguments.allow_half_globals {
        request.add_flags(Flags::BACKWARDS_COMPATIBLE);
    }
    if arguments.child_effect {
        request.add_flags(Flags::CHILD_EFFECT);
    }
    if arguments.fx_include_empty_buffers {
        request.add_flags(Flags::EMPTY_EFFECT_BUFFERS);
    }
    request.add_flags(Flags::WRITABLE_UNIFORMS);
    let origin = arguments.fragment_coordinate_origin.as_deref();
    request.spirv.lower_left_origin = origin == Some("lower-left");
    request.spirv.strip_debug = arguments.strip_debug;
    request.spirv.texel_buffer_uavs &= arguments.buffer_uav.as_deref() != Some("storage-buffer");
    for word in &arguments.formatting {
        let is_on = !word.starts_with('-');
        match word.trim_start_matches(['+', '-']) {
            "offsets" => request.listing.byte_offsets = is_on,
            "signatures" => request.listing.instructions_only &= !is_on,
            name if FORMATTING.contains(&name) => {}
            name => {
                let known = FORMATTING.join(", ");
                let message = format!("'{name}' is not one of the formatting flags {known}");
                return Err(Failure::new(Fault::InvalidArgument, request.name, message));
            }
        }
    }
    let code = request.bytecode(includes)?;
    request.finish(code)
}

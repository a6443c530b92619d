//! The command line of vkd3d's `vkd3d-compiler`.

use std::io::{IsTerminal, Read};
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Command};

use super::{STDIN, flag, option, text, texts};
use crate::cli::atomic::Folders;
use crate::cli::claims::Claims;
use crate::cli::{Context, Ending, render, status, write_output};
use crate::vkd3d::{Failure, Fault, Request, SourceType, TargetType, VERSION};
use crate::{FileIncludes, Flags, Output, Source};

const SOURCES: [(&str, SourceType, &str); 6] = [
    (
        "dxbc-tpf",
        SourceType::Tpf,
        "Shader model 4 or 5, in a DXBC container.",
    ),
    ("hlsl", SourceType::Hlsl, "HLSL source."),
    ("d3dbc", SourceType::D3dbc, "Shader model 1, 2 or 3."),
    ("fx", SourceType::Fx, "An effect without a container."),
    ("dxbc-fx", SourceType::Fx, "An effect in a DXBC container."),
    ("tx", SourceType::Tx, "A texture shader."),
];

const TARGETS: [(&str, TargetType, &str); 5] = [
    ("spirv-binary", TargetType::Spirv, "SPIR-V for Vulkan."),
    ("d3d-asm", TargetType::Assembly, "A listing."),
    ("d3dbc", TargetType::D3dbc, "Shader model 1, 2 or 3."),
    (
        "dxbc-tpf",
        TargetType::Tpf,
        "Shader model 4 or 5, in a DXBC container.",
    ),
    ("fx", TargetType::Fx, "An effect without a container."),
];

const FORMATTING: [&str; 6] = [
    "colour",
    "indent",
    "offsets",
    "header",
    "raw-ids",
    "signatures",
];

pub fn define(command: Command) -> Command {
    let short =
        |name, letter, value, help| Arg::new(name).short(letter).value_name(value).help(help);
    command.infer_long_args(true).args([
        Arg::new("FILE").help("The source (default: standard input)"),
        short(
            "source",
            'x',
            "TYPE",
            "The source type (default: what the source looks like)",
        )
        .value_parser(PossibleValuesParser::new(SOURCES.map(|row| row.0))),
        short("target", 'b', "TYPE", "The target type")
            .value_parser(PossibleValuesParser::new(TARGETS.map(|row| row.0))),
        option(
            "output",
            "FILE",
            "Where to write (default: standard output)",
        )
        .short('o'),
        option("profile", "NAME", "The profile of HLSL").short('p'),
        option("entry", "NAME", "The entry point (default: main)").short('e'),
        flag("preprocess", "Only preprocess").long(None).short('E'),
        option(
            "matrix-storage-order",
            "ORDER",
            "The default order of matrices",
        )
        .value_parser(["column", "row"]),
        flag(
            "semantic-compat-map",
            "Allow Direct3D 9 syntax and semantics, as -Gec does",
        ),
        flag("allow-half-globals", "The same"),
        flag("child-effect", "Compile a child effect"),
        flag("strip-debug", "Leave names out of SPIR-V"),
        option("buffer-uav", "TYPE", "What buffer UAVs are in SPIR-V")
            .value_parser(["buffer-texture", "storage-buffer"]),
        option(
            "fragment-coordinate-origin",
            "ORIGIN",
            "Vulkan has only one",
        )
        .value_parser(["upper-left"]),
        option(
            "formatting",
            "FLAGS",
            "Of a listing: offsets and signatures, each after an optional + or -",
        )
        .value_delimiter(',')
        .allow_hyphen_values(true),
        flag(
            "alias-double-as-float",
            "No effect: before shader model 4 a double is always a float",
        ),
        flag(
            "fx-include-empty-buffers",
            "No effect: effects list the buffers that FXC's do",
        ),
        flag("print-source-types", "List the source types"),
        flag(
            "print-target-types",
            "List the target types of the source type",
        ),
        flag("version", "Print the version").short('V'),
    ])
}

fn chosen<T: Copy>(matches: &ArgMatches, name: &str, rows: &[(&str, T, &str)]) -> Option<T> {
    rows.iter()
        .find(|row| Some(row.0) == text(matches, name))
        .map(|row| row.1)
}

fn default_target(source: SourceType) -> TargetType {
    if source == SourceType::Hlsl {
        TargetType::Tpf
    } else {
        source.targets()[0]
    }
}

/// The text of an option that only prints.
fn information(matches: &ArgMatches) -> Option<String> {
    if matches.get_flag("version") {
        let (major, minor) = VERSION;
        return Some(format!(
            "vkd3d shader compiler version {major}.{minor} using hlslc {}\n",
            env!("CARGO_PKG_VERSION")
        ));
    }
    if matches.get_flag("print-source-types") {
        let rows: String = SOURCES
            .iter()
            .map(|(name, _, about)| format!("  {name:13} {about}\n"))
            .collect();
        return Some(format!("Supported source types:\n{rows}"));
    }
    matches.get_flag("print-target-types").then(|| {
        let source = chosen(matches, "source", &SOURCES).unwrap_or(SourceType::Tpf);
        let mut out = format!(
            "Supported target types for source type '{}':\n",
            text(matches, "source").unwrap_or(SOURCES[0].0)
        );
        let targets = || {
            TARGETS
                .iter()
                .filter(|row| source.targets().contains(&row.1))
        };
        out.extend(targets().map(|(name, _, about)| format!("  {name:13} {about}\n")));
        let default = targets().filter(|row| row.1 == default_target(source));
        out.extend(default.map(|row| format!("The default target type is '{}'.\n", row.0)));
        out
    })
}

pub fn run(matches: &ArgMatches, context: &Context<'_>) -> Ending {
    if let Some(text) = information(matches) {
        return render::to_stdout(text.as_bytes()).map(|()| ExitCode::SUCCESS);
    }
    let name = text(matches, "FILE").filter(|name| *name != "-");
    let files = &context.files;
    let mut piped = Vec::new();
    let file = name
        .map(|name| {
            files
                .load(name)
                .map_err(|error| format!("cannot read {name}: {error}"))
        })
        .transpose()?;
    if file.is_none() {
        std::io::stdin()
            .read_to_end(&mut piped)
            .map_err(|error| format!("cannot read standard input: {error}"))?;
    }
    let bytes = file.as_ref().map_or(&piped, |file| &file.bytes);
    let source = chosen(matches, "source", &SOURCES).unwrap_or_else(|| SourceType::detect(bytes));
    let target = chosen(matches, "target", &TARGETS).unwrap_or(default_target(source));
    let output = text(matches, "output").unwrap_or("-");
    let is_text = target == TargetType::Assembly || matches.get_flag("preprocess");
    if !is_text && text(matches, "output").is_none() && std::io::stdout().is_terminal() {
        return Err(
            "the output is binary and this is a terminal: name a file with -o, or insist with -o -"
                .into(),
        );
    }

    let request = Request::new(name.unwrap_or("<stdin>"), bytes, source, target);
    let result = convert(matches, request, &mut FileIncludes::sharing(files, &[]));
    let diagnostics = result.as_ref().map_or_else(
        |failure| &failure.error.diagnostics,
        |output| &output.warnings,
    );
    diagnostics
        .iter()
        .for_each(|diagnostic| render::print(&diagnostic.to_string(), diagnostic, files));
    if let Ok(converted) = &result {
        let mut claims = Claims::of_options([output])?;
        claims.check_input(&files.path(name.unwrap_or(STDIN)))?;
        claims.check_inputs(files)?;
        write_output(output, &converted.bytes, Folders::MustExist)?;
    }
    Ok(status(result.is_ok()))
}

fn convert<'a>(
    matches: &'a ArgMatches,
    mut request: Request<'a>,
    includes: &mut FileIncludes,
) -> Result<Output, Failure> {
    if matches.get_flag("preprocess") {
        return Ok(crate::preprocess(
            Source::new(request.name, request.bytes),
            &[],
            includes,
        )?);
    }
    request.profile = text(matches, "profile");
    request.options = request
        .options
        .entry(text(matches, "entry").unwrap_or("main"));
    for (wanted, flag) in [
        (
            text(matches, "matrix-storage-order") == Some("row"),
            Flags::ROW_MAJOR,
        ),
        (
            matches.get_flag("semantic-compat-map") || matches.get_flag("allow-half-globals"),
            Flags::BACKWARDS_COMPATIBLE,
        ),
        (matches.get_flag("child-effect"), Flags::CHILD_EFFECT),
    ] {
        request.add_flags(if wanted { flag } else { Flags::empty() });
    }
    request.spirv.strip_debug = matches.get_flag("strip-debug");
    request.spirv.texel_buffer_uavs = text(matches, "buffer-uav") != Some("storage-buffer");
    for word in texts(matches, "formatting") {
        match (word.trim_start_matches(['+', '-']), !word.starts_with('-')) {
            ("offsets", wanted) => request.listing.byte_offsets = wanted,
            ("signatures", wanted) => request.listing.instructions_only &= !wanted,
            (name, _) if FORMATTING.contains(&name) => {}
            (name, _) => {
                let message = format_args!(
                    "'{name}' is not one of the formatting flags {}",
                    FORMATTING.join(", ")
                );
                return Err(Failure::new(Fault::InvalidArgument, request.name, message));
            }
        }
    }
    let code = request.bytecode(includes)?;
    request.finish(code)
}

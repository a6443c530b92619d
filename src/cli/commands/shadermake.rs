//! `hlslc shadermake`: ShaderMake's own command line, so that a build need change only the program's name.

use std::path::Path;

use clap::{ArgAction, ArgGroup, ArgMatches, Command};

use super::{batch, flag, given, option, text, texts};
use crate::batch::{Dialect, shadermake};
use crate::cli::invocation::words::split_quoted;
use crate::cli::{Context, Ending};
use crate::files::{name_of, path_of};

const SWITCHES: [(&str, &str, &str); 6] = [
    ("WX", "-WX", "Fail on a warning"),
    (
        "allResourcesBound",
        "-all_resources_bound",
        "Every resource is bound",
    ),
    ("stripReflection", "-Qstrip_reflect", "Remove reflection"),
    (
        "matrixRowMajor",
        "-Zpr",
        "Matrices are row-major by default",
    ),
    ("embedPDB", "-Zi", "Keep source lines"),
    (
        "PDB",
        "-Zi",
        "The same, and for DXBC write what -Fd does, in a folder PDB",
    ),
];
const SHIFTS: [(&str, &str, &str); 4] = [
    ("sRegShift", "-fvk-s-shift", "100"),
    ("tRegShift", "-fvk-t-shift", "200"),
    ("bRegShift", "-fvk-b-shift", "300"),
    ("uRegShift", "-fvk-u-shift", "400"),
];
/// ShaderMake shifts the registers of this many spaces.
const SHIFTED_SPACES: u32 = 8;
/// These steer ShaderMake's own rebuilds and its calls to other programs.
const IGNORED_FLAGS: [&str; 6] = [
    "continue",
    "colorize",
    "verbose",
    "compactProgress",
    "useAPI",
    "slangHLSL",
];
const IGNORED_OPTIONS: [&str; 5] = [
    "compiler",
    "relaxedInclude",
    "retryCount",
    "spirvExt",
    "project",
];

pub fn define(command: Command) -> Command {
    let outputs = ["binary", "header", "binaryBlob", "headerBlob"];
    command
        .disable_help_flag(true)
        .arg(flag("help", "Print help").action(ArgAction::Help))
        .arg(
            option("platform", "NAME", "The target")
                .short('p')
                .required(true)
                .value_parser(["DXBC", "SPIRV"]),
        )
        .arg(
            option("config", "FILE", "The config")
                .short('c')
                .required(true),
        )
        .arg(
            option("out", "DIR", "The folder of the outputs")
                .short('o')
                .required(true),
        )
        .arg(flag("binary", "Write a binary for each permutation").short('b'))
        .arg(flag("header", "Write a header for each permutation").short('h'))
        .arg(flag("binaryBlob", "Write an NVSP blob for each shader").short('B'))
        .arg(flag("headerBlob", "Write that blob as a header").short('H'))
        .group(
            ArgGroup::new("outputs")
                .args(outputs)
                .multiple(true)
                .required(true),
        )
        .arg(
            option("optimization", "N", "From 0 (none) to 3")
                .short('O')
                .default_value("3")
                .value_parser(shadermake::parse_number),
        )
        .arg(
            option("include", "DIR", "Search this folder for includes")
                .short('I')
                .action(ArgAction::Append),
        )
        .arg(
            option("define", "NAME[=TEXT]", "Define a macro")
                .short('D')
                .action(ArgAction::Append),
        )
        .arg(
            option("compilerOptions", "TEXT", "FXC options")
                .short('X')
                .action(ArgAction::Append)
                .allow_hyphen_values(true),
        )
        .args(SWITCHES.map(|(name, _, help)| flag(name, help)))
        .arg(
            option(
                "sourceDir",
                "DIR",
                "Where the sources are, from the config's folder",
            )
            .default_value(""),
        )
        .arg(flag(
            "ignoreConfigDir",
            "Sources and includes start at the current folder",
        ))
        .arg(option(
            "outputExt",
            "TEXT",
            "The outputs' extension (default: .dxbc or .spirv)",
        ))
        .arg(flag(
            "flatten",
            "Leave the sources' folders out of the outputs' names",
        ))
        .arg(option("vulkanVersion", "1.N", "The Vulkan version").default_value("1.3"))
        .args(SHIFTS.map(|(name, _, amount)| {
            option(name, "N", "Add to these SPIR-V bindings")
                .default_value(amount)
                .value_parser(shadermake::parse_number)
        }))
        .arg(flag(
            "noRegShifts",
            "A SPIR-V binding is the number of its register",
        ))
        .arg(
            option(
                "vulkanMemoryLayout",
                "NAME",
                "Buffers always have Direct3D's layout",
            )
            .value_parser(["dx"]),
        )
        .arg(option("shaderModel", "X_Y", "").short('m').hide(true))
        .arg(flag("force", "").short('f').hide(true))
        .arg(flag("serial", "").hide(true))
        .args(IGNORED_FLAGS.map(|name| flag(name, "").hide(true)))
        .args(IGNORED_OPTIONS.map(|name| option(name, "TEXT", "").hide(true)))
        .args(batch::shared_arguments())
}

pub fn run(matches: &ArgMatches, context: &Context<'_>) -> Ending {
    let config = path_of(given(matches, "config"));
    let base = config
        .parent()
        .filter(|_| !matches.get_flag("ignoreConfigDir"))
        .unwrap_or(Path::new(""))
        .to_owned();
    let out = given(matches, "out");
    let out = std::path::absolute(path_of(out))
        .map_err(|error| format!("cannot write to '{out}': {error}"))?;
    let current_folder = std::env::current_dir()
        .map_err(|error| format!("cannot find the current folder: {error}"))?;
    let spirv = given(matches, "platform") == "SPIRV";

    let mut options: Vec<String> = SWITCHES
        .iter()
        .filter(|switch| matches.get_flag(switch.0))
        .map(|switch| switch.1.into())
        .collect();
    if spirv {
        options.extend([
            "-spirv".into(),
            format!("-fspv-target-env=vulkan{}", given(matches, "vulkanVersion")),
        ]);
        // Any shift turns off the default bindings, which keep the banks apart as DXC does not.
        options.extend(["-fvk-t-shift", "0", "all"].map(String::from));
        for (name, option, _) in SHIFTS
            .into_iter()
            .filter(|_| !matches.get_flag("noRegShifts"))
        {
            let amount: &u32 = matches.get_one(name).expect("a shift has a default");
            options.extend(
                (0..SHIFTED_SPACES)
                    .flat_map(|space| [option.into(), amount.to_string(), space.to_string()]),
            );
        }
    }
    options.extend(texts(matches, "compilerOptions").flat_map(split_quoted));
    let settings = shadermake::Settings {
        spirv,
        out: name_of(out),
        source_folder: given(matches, "sourceDir").into(),
        extension: text(matches, "outputExt")
            .unwrap_or(if spirv { ".spirv" } else { ".dxbc" })
            .into(),
        level: matches.get_one("optimization").copied().unwrap_or_default(),
        flatten: matches.get_flag("flatten"),
        binary: matches.get_flag("binary"),
        header: matches.get_flag("header"),
        binary_blob: matches.get_flag("binaryBlob"),
        header_blob: matches.get_flag("headerBlob"),
        defines: texts(matches, "define").map(String::from).collect(),
        include_folders: texts(matches, "include").map(String::from).collect(),
        debug_files: matches.get_flag("PDB") && !spirv,
        current_folder: name_of(current_folder),
        options,
    };
    batch::build(
        matches,
        context,
        config,
        base,
        Dialect::ShaderMake(settings),
        None,
    )
}

//! `hlslc shadermake`: ShaderMake's own command line, so that a build changes only the program's
//! name.

use std::path::PathBuf;

use clap::ArgAction;

use super::batch::{self, BatchOptions, List};
use crate::cli::Context;
use crate::cli::error::{CommandResult, IoContext};
use crate::cli::list::Dialect;
use crate::cli::list::shadermake::{Platform, Settings, parse_number};
use crate::files::{name_of, path_of};
use crate::invocation::words::split_quoted;

/// ShaderMake shifts the registers of this many spaces.
const SHIFTED_SPACES: u32 = 8;

#[derive(clap::Args)]
#[command(rename_all = "camelCase", disable_help_flag = true)]
pub struct Arguments {
    /// Print help
    #[arg(long, action = ArgAction::Help)]
    help: Option<bool>,
    /// The target
    #[arg(short, long, value_name = "NAME")]
    platform: Platform,
    /// The config
    #[arg(short, long, value_name = "FILE")]
    config: String,
    /// The folder of the outputs
    #[arg(short, long, value_name = "DIR")]
    out: String,
    #[command(flatten)]
    outputs: Outputs,
    /// The shader model of DXIL and SPIR-V. With 5_1, SPIR-V follows FXC's rules
    #[arg(short = 'm', long, value_name = "6_N", default_value = "6_5")]
    shader_model: String,
    /// The same as -HV 2021, which is the default
    #[arg(long)]
    hlsl2021: bool,
    /// From 0 (none) to 3
    #[arg(short = 'O', long, value_name = "N", default_value = "3", value_parser = parse_number)]
    optimization: u32,
    /// Search this folder for includes
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', long, value_name = "NAME[=TEXT]")]
    define: Vec<String>,
    /// More options of the compiler
    #[arg(short = 'X', long, value_name = "TEXT", allow_hyphen_values = true)]
    compiler_options: Vec<String>,
    /// Fail on a warning
    #[arg(long = "WX")]
    warnings_are_errors: bool,
    /// Every resource is bound
    #[arg(long)]
    all_resources_bound: bool,
    /// Remove reflection
    #[arg(long)]
    strip_reflection: bool,
    /// Matrices are row-major by default
    #[arg(long)]
    matrix_row_major: bool,
    /// Keep source lines
    #[arg(long = "embedPDB")]
    embed_pdb: bool,
    /// The same, and except for SPIR-V write what -Fd does, in a folder PDB
    #[arg(long = "PDB")]
    pdb: bool,
    /// Where the sources are, from the config's folder
    #[arg(long, value_name = "DIR")]
    source_dir: Option<String>,
    /// Sources and includes start at the current folder
    #[arg(long)]
    ignore_config_dir: bool,
    /// The outputs' extension (default: .dxbc, .dxil or .spirv)
    #[arg(long, value_name = "TEXT")]
    output_ext: Option<String>,
    /// Leave the sources' folders out of the outputs' names
    #[arg(long)]
    flatten: bool,
    #[command(flatten)]
    vulkan: VulkanOptions,
    #[command(flatten)]
    _ignored: IgnoredOptions,
    #[command(flatten)]
    batch: BatchOptions,
}

#[derive(clap::Args)]
#[command(rename_all = "camelCase")]
#[group(required = true, multiple = true)]
struct Outputs {
    /// Write a binary for each permutation
    #[arg(short, long)]
    binary: bool,
    /// Write a header for each permutation
    #[arg(short, long)]
    header: bool,
    /// Write an NVSP blob for each shader
    #[arg(short = 'B', long)]
    binary_blob: bool,
    /// Write that blob as a header
    #[arg(short = 'H', long)]
    header_blob: bool,
}

#[derive(clap::Args)]
#[command(rename_all = "camelCase")]
struct VulkanOptions {
    /// The Vulkan version
    #[arg(long, value_name = "1.N", default_value = "1.3")]
    vulkan_version: String,
    /// Add to the SPIR-V bindings of s registers
    #[arg(long, value_name = "N", default_value = "100", value_parser = parse_number)]
    s_reg_shift: u32,
    /// Add to those of t registers
    #[arg(long, value_name = "N", default_value = "200", value_parser = parse_number)]
    t_reg_shift: u32,
    /// Add to those of b registers
    #[arg(long, value_name = "N", default_value = "300", value_parser = parse_number)]
    b_reg_shift: u32,
    /// Add to those of u registers
    #[arg(long, value_name = "N", default_value = "400", value_parser = parse_number)]
    u_reg_shift: u32,
    /// A SPIR-V binding is the number of its register
    #[arg(long)]
    no_reg_shifts: bool,
    /// The layout of buffers
    #[arg(long, value_name = "NAME", value_parser = ["dx", "gl", "scalar"])]
    vulkan_memory_layout: Option<String>,
    /// Allow this extension, besides Khronos's and descriptor indexing
    #[arg(long, value_name = "NAME")]
    spirv_ext: Vec<String>,
}

/// These steer ShaderMake's own rebuilds, and its calls to other programs.
#[derive(clap::Args)]
#[command(rename_all = "camelCase")]
struct IgnoredOptions {
    #[arg(short, long, hide = true)]
    force: bool,
    #[arg(long, hide = true)]
    serial: bool,
    #[arg(long = "continue", hide = true)]
    keep_going: bool,
    #[arg(long, hide = true)]
    colorize: bool,
    #[arg(long, hide = true)]
    verbose: bool,
    #[arg(long, hide = true)]
    compact_progress: bool,
    #[arg(long = "useAPI", hide = true)]
    use_api: bool,
    #[arg(long = "slangHLSL", hide = true)]
    slang_hlsl: bool,
    #[arg(long, hide = true)]
    compiler: Option<String>,
    #[arg(long, hide = true)]
    relaxed_include: Option<String>,
    #[arg(long, hide = true)]
    retry_count: Option<String>,
    #[arg(long, hide = true)]
    project: Option<String>,
}

pub fn run(arguments: &Arguments, context: &Context<'_>) -> CommandResult {
    let config = path_of(&arguments.config);
    let base = match config.parent() {
        Some(folder) if !arguments.ignore_config_dir => folder.to_owned(),
        _ => PathBuf::new(),
    };
    let list = List {
        path: config,
        base,
        dialect: Dialect::ShaderMake(Box::new(arguments.settings()?)),
        pack: None,
        compression: Default::default(),
    };
    batch::build(list, &arguments.batch, context)
}

impl Arguments {
    fn settings(&self) -> CommandResult<Settings> {
        let out = std::path::absolute(path_of(&self.out)).cannot("write to", &self.out)?;
        let current_folder = std::env::current_dir().cannot("find", "the current folder")?;
        let spirv = self.platform == Platform::Spirv;
        let usual_extension = format!(".{}", self.platform.name());
        Ok(Settings {
            platform: self.platform,
            model: self.shader_model.clone(),
            spirv_extensions: self.vulkan.spirv_ext.clone(),
            out: name_of(out),
            source_folder: self.source_dir.clone().unwrap_or_default(),
            extension: self.output_ext.clone().unwrap_or(usual_extension),
            level: self.optimization,
            flatten: self.flatten,
            binary: self.outputs.binary,
            header: self.outputs.header,
            binary_blob: self.outputs.binary_blob,
            header_blob: self.outputs.header_blob,
            defines: self.define.clone(),
            include_folders: self.include.clone(),
            debug_files: self.pdb && !spirv,
            current_folder: name_of(current_folder),
            options: self.job_options(),
        })
    }

    /// The options that every job gets.
    fn job_options(&self) -> Vec<String> {
        let switches = [
            (self.warnings_are_errors, "-WX"),
            (self.all_resources_bound, "-all_resources_bound"),
            (self.strip_reflection, "-Qstrip_reflect"),
            (self.matrix_row_major, "-Zpr"),
            (self.hlsl2021, "-HV2021"),
            (self.embed_pdb || self.pdb, "-Zi"),
        ];
        let mut options = Vec::new();
        for (is_wanted, switch) in switches {
            if is_wanted {
                options.push(switch.into());
            }
        }
        if self.platform == Platform::Spirv {
            options.extend(self.vulkan.job_options());
        }
        for text in &self.compiler_options {
            options.extend(split_quoted(text));
        }
        options
    }
}

impl VulkanOptions {
    fn job_options(&self) -> Vec<String> {
        let environment = format!("-fspv-target-env=vulkan{}", self.vulkan_version);
        let mut options = vec!["-spirv".into(), environment];
        options.extend(
            self.vulkan_memory_layout
                .iter()
                .map(|name| format!("-fvk-use-{name}-layout")),
        );
        if self.no_reg_shifts {
            return options;
        }
        for (option, amount) in [
            ("-fvk-s-shift", self.s_reg_shift),
            ("-fvk-t-shift", self.t_reg_shift),
            ("-fvk-b-shift", self.b_reg_shift),
            ("-fvk-u-shift", self.u_reg_shift),
        ] {
            for space in 0..SHIFTED_SPACES {
                options.extend([option.into(), amount.to_string(), space.to_string()]);
            }
        }
        options
    }
}

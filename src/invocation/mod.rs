//! One command line of FXC or DXC, parsed.
//!
//! It is no part of the command's layer, because the DXC interface and the npm package take command
//! lines too.

#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, unused_imports, reason = "those need less than the command")
)]

mod cross;
mod debug;
mod dxc;
mod edit;
mod embedded;
mod error;
mod library;
mod outputs;
mod parse;
mod recorded;
pub mod table;
mod vulkan;
pub mod words;

use hlslc_common::{Diag, Diagnostics, Span};

pub use self::dxc::Encoding;
pub use self::embedded::Built;
pub use self::error::{OptionError, Refusal};
pub use self::outputs::Outputs;
pub use self::parse::starts_option;
pub(crate) use self::recorded::switches_of;
use crate::{Error, Flags, ListingOptions, Options, Profile, Strip, spirv};

/// The forms of `--emit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Emit {
    Hir,
    /// VSIR before any pass.
    Lowered,
    /// VSIR after the pipeline.
    Vsir,
    /// The same as Graphviz.
    Cfg,
}

/// What the main output holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Action {
    #[default]
    Compile,
    Preprocess,
    Emit(Emit),
    /// Only while the line is being parsed. It ends as a compile with one more output.
    ExtractRootSignature,
}

/// All that a command line says. Paths are names, as [`crate::files`] has them.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub input: String,
    /// `/dumpbin`
    pub input_is_binary: bool,
    pub action: Action,
    /// As typed: an unknown one is a diagnostic about the input, with FXC's code.
    pub profile: Option<String>,
    entry: Option<String>,
    pub flags: Flags,
    /// `-HV`
    version: crate::HlslVersion,
    linking: crate::Linking,
    /// `-W`
    warnings: Vec<(hlslc_common::Name, crate::WarningLevel)>,
    pub strip: Strip,
    pub defines: Vec<(String, String)>,
    /// `-fdebug-prefix-map`
    debug_prefixes: Vec<(String, String)>,
    debug_output: debug::DebugOutput,
    /// `/I`
    pub folders: Vec<String>,
    /// `-spirv`. Without it, the SPIR-V options have no effect.
    pub wants_spirv: bool,
    spirv: spirv::Options,
    /// `-glsl` and `-msl`, which imply `-spirv`.
    cross: cross::Choice,
    pub listing: ListingOptions,
    pub outputs: Outputs,
    /// `-Fi`
    preprocessed: Option<String>,
    /// `-M`
    pub lists_dependencies: bool,
    pub encoding: Encoding,
    /// `/Vn`
    pub variable: Option<String>,
    /// `/Fc` without a file.
    default_listing: bool,
    /// `-MD`
    default_depfile: bool,
    /// `-MT`
    pub depfile_target: Option<String>,
    /// `/Vi`
    pub show_includes: bool,
    pub set_private: Option<String>,
    pub set_root_signature: Option<String>,
    pub verify_root_signature: Option<String>,
    /// The response and pipeline files that its options came from, for the depfile.
    pub option_files: Vec<String>,
}

impl Invocation {
    /// The files besides the source that go into the binary, or that it is checked against.
    pub fn attachments(&self) -> impl Iterator<Item = &String> {
        [
            &self.set_private,
            &self.set_root_signature,
            &self.verify_root_signature,
        ]
        .into_iter()
        .flatten()
    }

    /// The inputs that are known without a compile.
    pub fn named_inputs(&self) -> impl Iterator<Item = &String> {
        [&self.input].into_iter().chain(self.attachments())
    }

    /// Every path that an option gives.
    pub fn option_paths_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let attachments = [
            &mut self.set_private,
            &mut self.set_root_signature,
            &mut self.verify_root_signature,
        ];
        self.folders
            .iter_mut()
            .chain(self.outputs.all_mut())
            .chain(attachments.into_iter().flatten())
    }

    pub fn entry(&self) -> &str {
        self.entry.as_deref().unwrap_or("main")
    }

    /// Whether the binary is GLSL or Metal.
    pub fn writes_source(&self) -> bool {
        self.cross.language().is_some()
    }

    /// What results and traces call it, as in `a.hlsl ps_5_0 main FOG=1 -spirv`.
    pub fn name(&self) -> String {
        let mark = if self.wants_spirv {
            crate::naming::SPIRV_MARK
        } else {
            ""
        };
        self.name_in_pack() + mark
    }

    /// What a pack calls its binary if it has no `/Fo`.
    pub fn name_in_pack(&self) -> String {
        let profile = self.profile.as_deref().unwrap_or("");
        crate::naming::describe(&self.input, profile, self.entry(), &self.defines)
    }

    /// The options of the compile.
    pub fn options(&self) -> Result<Options, Error> {
        let mut options = Options::for_bytecode()
            .entry(self.entry())
            .flags(self.flags)
            .linking(self.linking.clone())
            .hlsl_version(self.version);
        options.defines = self.defines.clone();
        options.target.debug_prefixes = self.debug_prefixes.clone();
        // Without debug data, jobs that differ only in their folders may share a result.
        if self.flags.contains(Flags::DEBUG) {
            options.target.recorded_folders = self.folders.clone();
        }
        options.target.warnings = self.warnings.clone();
        if let Some(name) = &self.profile {
            options.target.profile = Some(self.parse_profile(name)?);
        }
        // Bytecode is stripped after the compile, since `/Fd` wants it whole.
        if self.wants_spirv {
            options = options.spirv(self.spirv.clone()).strip(self.strip);
        }
        options.target.language = self.cross.language();
        Ok(options)
    }

    fn parse_profile(&self, name: &str) -> Result<Profile, Error> {
        Profile::parse(name).ok_or_else(|| {
            let mut diagnostics = Diagnostics::new(&self.input);
            let message = format!("'{name}' is not a profile");
            diagnostics.error(Span::default(), Diag::UnknownProfile, message);
            Error::new(diagnostics)
        })
    }
}

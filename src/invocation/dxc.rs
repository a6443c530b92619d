//! The general options that DXC has and FXC lacks, and what else DXC does with a command line.
//!
//! Every name of the program takes these options. Only `dxc` and the DXC interface also call
//! [`Invocation::follow_dxc`].

use std::path::Path;

use hlslc_common::EVERY_WARNING;

use super::table::{Effect, Row, bad_value, row, set_root_version};
use super::{Action, Invocation, OptionError};
use crate::{Flags, Profile, ShaderKind, WarningLevel};

/// How the DXC interface encodes its text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    /// As the system's `wchar_t`.
    Wide,
}

pub static OPTIONS: &[Row] = &[
    row(
        "Fre",
        Effect::Path(|job| &mut job.outputs.reflection),
        "DXIL: write the reflection",
    ),
    row(
        "Frs",
        Effect::Path(|job| &mut job.outputs.root_signature),
        "Write the root signature",
    ),
    row(
        "Fsh",
        Effect::Path(|job| &mut job.outputs.hash),
        "DXIL: write the shader's hash",
    ),
    row(
        "Fi",
        Effect::Path(|job| &mut job.preprocessed),
        "The file that -P writes",
    ),
    row(
        "Zs",
        Effect::Switch(keep_sources_only),
        "DXIL: give the PDB only the sources and the options",
    ),
    row(
        "Qembed_debug",
        Effect::Switch(|job| job.debug_output.embeds = Some(true)),
        "DXIL: keep the debug data in the container, beside the PDB",
    ),
    row(
        "Qpdb_in_private",
        Effect::Switch(|job| job.debug_output.pdb_is_private = true),
        "DXIL: make the PDB the container's private data",
    ),
    row("Po", Effect::Action(Action::Preprocess), "The same as -P"),
    row(
        "M",
        Effect::Switch(list_dependencies),
        "Only print the dependencies, for Make",
    ),
    row(
        "w",
        Effect::Switch(|job| job.warnings.push((EVERY_WARNING.into(), WarningLevel::Off))),
        "The same as -no-warnings",
    ),
    row(
        "encoding",
        Effect::Word("utf8|wide", set_encoding),
        "Of text from the DXC interface",
    ),
    row(
        "res-may-alias",
        Effect::Flag(Flags::RESOURCES_MAY_ALIAS),
        "The same as -res_may_alias",
    ),
    row(
        "all-resources-bound",
        Effect::Flag(Flags::ALL_RESOURCES_BOUND),
        "The same as -all_resources_bound",
    ),
    row(
        "force-rootsig-ver",
        Effect::Word("profile", set_root_version),
        "The same as -force_rootsig_ver",
    ),
];

/// Options that only steer DXC's own optimiser, debug data or messages, or that ask for what it does
/// anyway. Each has the number of words that follow it. One that ends in `=` has a joined value.
const WITHOUT_EFFECT: &[(&str, usize)] = &[
    ("Qsource_in_debug_module", 0),
    ("Qstrip_reflect_from_dxil", 0),
    ("Qunused-arguments", 0),
    ("disable-exception-handling", 0),
    ("disable-lifetime-markers", 0),
    ("disable-payload-qualifiers", 0),
    ("enable-lifetime-markers", 0),
    ("enable-payload-qualifiers", 0),
    ("fdiagnostics-show-option", 0),
    ("fdisable-loc-tracking", 0),
    ("ferror-limit=", 0),
    ("fnew-inlining-behavior", 0),
    ("fno-diagnostics-show-option", 0),
    ("fno-finite-math-only", 0),
    ("force-zero-store-lifetimes", 0),
    ("memdep-block-scan-limit", 1),
    ("no-legacy-cbuf-layout", 0),
    ("not_use_legacy_cbuf_load", 0),
    ("opt-disable", 1),
    ("opt-enable", 1),
    ("opt-select", 2),
    ("pack-prefix-stable", 0),
    ("pack_prefix_stable", 0),
    ("verbose", 0),
];

/// The other options of DXC that hlslc lacks. They are told from a slip of the keyboard.
const UNSUPPORTED: &str = "Oconfig Odump Qkeep_reflect_in_dxil ast-dump ast-dump-implicit \
    binding-table-define external external-fn fcgl fdiagnostics-format \
    fspv-max-id fspv-print-all fspv-use-descriptor-heap \
    fspv-use-emulated-heap ftime-report \
    ftime-trace ftime-trace-granularity ignore-line-directives ignore-opt-semdefs ignore-semdef \
    import-binding-table link metal  override-semdef \
    precise-output preserve-intermediate-values print-after print-after-all print-before \
    print-before-all recompile skip-serialization validator-version verify";

/// If the option `name` has no effect, how many words after it are its values.
pub(super) fn ignored_values(name: &str) -> Option<usize> {
    let is_meant = |known: &str| name == known || (known.ends_with('=') && name.starts_with(known));
    WITHOUT_EFFECT
        .iter()
        .find(|it| is_meant(it.0))
        .map(|it| it.1)
}

/// The error for a word that looks like an option, and is in no table.
pub(super) fn refuse(word: &str) -> OptionError {
    let name = word[1..].split('=').next();
    match UNSUPPORTED.split(' ').find(|&known| Some(known) == name) {
        Some(known) => OptionError::Unsupported(known),
        None => OptionError::Unknown(word.into()),
    }
}

fn keep_sources_only(job: &mut Invocation) {
    job.flags |= Flags::DEBUG;
    job.debug_output.embeds.get_or_insert(false);
    job.debug_output.contents = hlslc_backend_dxil::pdb::Contents::Sources;
}

fn list_dependencies(job: &mut Invocation) {
    job.action = Action::Preprocess;
    job.lists_dependencies = true;
}

fn set_encoding(job: &mut Invocation, name: &str) -> Result<(), OptionError> {
    let system_name = if cfg!(windows) { "utf16" } else { "utf32" };
    job.encoding = match name.to_ascii_lowercase().as_str() {
        "utf8" => Encoding::Utf8,
        wide if wide == "wide" || wide == system_name => Encoding::Wide,
        _ => return Err(bad_value(name, "utf8 or wide")),
    };
    Ok(())
}

impl Invocation {
    /// Takes DXC's defaults, and raises a shader's profile to 6.0 if it is lower. Gives the new
    /// profile if so.
    pub fn follow_dxc(&mut self) -> Option<Profile> {
        if self.action == Action::Preprocess {
            // The profile chooses the preprocessor.
            self.profile.get_or_insert_with(|| "lib_6_3".into());
            if !self.lists_dependencies {
                let usual = Path::new(&self.input).with_extension("i");
                self.outputs
                    .object
                    .get_or_insert(usual.to_string_lossy().into());
            }
        }
        let given = Profile::parse(self.profile.as_deref()?)?;
        let has_model_6 = !matches!(
            given.kind,
            ShaderKind::Effect | ShaderKind::RootSignature | ShaderKind::Texture
        );
        let raised = (has_model_6 && given.major < 6).then(|| Profile::new(given.kind, 6, 0))?;
        self.profile = Some(raised.to_string());
        Some(raised)
    }
}

//! Every option of the FXC command line: its name, its effect and its line of help.

use super::{Action, Emit, Invocation, OptionError};
use crate::compile::FORCE_ROOT_SIGNATURE_1_0;
use crate::{Flags, HlslVersion, Profile, Strip, WarningLevel};
use hlslc_common::EVERY_WARNING;

pub type Setter = fn(&mut Invocation, &str) -> Result<(), OptionError>;
pub type ListSetter = fn(&mut Invocation, &[&str]) -> Result<(), OptionError>;
pub type Field = fn(&mut Invocation) -> &mut Option<String>;

/// What an option does, and what value it takes.
pub enum Effect {
    Flag(Flags),
    /// Replaces the optimisation level.
    Level(Flags),
    Strip(Strip),
    /// Takes no value, and makes some other change.
    Switch(fn(&mut Invocation)),
    /// Takes a value that holds no path. The text names the value in the help.
    Word(&'static str, Setter),
    /// Takes a path, which goes in this field.
    Path(Field),
    /// `/Fc`, whose path may be left out.
    Listing,
    /// `/I`
    Folder,
    /// Selects an action. The next word is its output, unless that word is the only one that can be
    /// the input.
    Action(Action),
    /// Takes a value for each of these names.
    Words(&'static [&'static str], ListSetter),
    /// It is accepted, and does nothing.
    None,
    Unsupported,
}

pub struct Row {
    /// Without the first `/` or `-`.
    pub name: &'static str,
    pub effect: Effect,
    pub help: &'static str,
}

pub(super) const fn row(name: &'static str, effect: Effect, help: &'static str) -> Row {
    Row { name, effect, help }
}

/// Every option.
pub fn options() -> impl Iterator<Item = &'static Row> {
    OPTIONS
        .iter()
        .chain(super::dxc::OPTIONS)
        .chain(super::vulkan::OPTIONS)
        .chain(super::library::OPTIONS)
        .chain(super::cross::OPTIONS)
}

fn add_debug_prefix(job: &mut Invocation, value: &str) -> Result<(), OptionError> {
    let (old, new) = value.split_once('=').unwrap_or((value, ""));
    job.debug_prefixes.push((old.into(), new.into()));
    Ok(())
}

static OPTIONS: &[Row] = &[
    row(
        "T",
        Effect::Word("profile", |job, name| set(&mut job.profile, name)),
        "The target, such as ps_5_0, vs_3_0, fx_2_0 or rootsig_1_1",
    ),
    row(
        "E",
        Effect::Word("name", |job, name| set(&mut job.entry, name)),
        "The entry point (default: main)",
    ),
    row(
        "D",
        Effect::Word("name[=text]", add_define),
        "Define a macro (default text: 1)",
    ),
    row("I", Effect::Folder, "Search this folder for includes"),
    row(
        "Fo",
        Effect::Path(|job| &mut job.outputs.object),
        "Write the binary",
    ),
    row(
        "Fc",
        Effect::Listing,
        "Write the listing (default: the input's name with .cod)",
    ),
    row(
        "Fx",
        Effect::Path(|job| &mut job.outputs.hex_listing),
        "Write the listing with the binary's words",
    ),
    row(
        "Fh",
        Effect::Path(|job| &mut job.outputs.header),
        "Write the binary as a C header",
    ),
    row(
        "Vn",
        Effect::Word("name", |job, name| set(&mut job.variable, name)),
        "The header's array name",
    ),
    row(
        "Fe",
        Effect::Path(|job| &mut job.outputs.errors),
        "Also write warnings and errors to a file",
    ),
    row(
        "Fd",
        Effect::Path(|job| &mut job.outputs.debug),
        "Write the PDB; in a folder, if the name ends in a slash",
    ),
    row(
        "MD",
        Effect::Switch(|job| job.default_depfile = true),
        "Write a depfile: the first output's name plus .d",
    ),
    row(
        "MF",
        Effect::Path(|job| &mut job.outputs.depfile),
        "Write a depfile with this name",
    ),
    row(
        "MT",
        Effect::Path(|job| &mut job.depfile_target),
        "The target that the depfile names",
    ),
    row(
        "P",
        Effect::Action(Action::Preprocess),
        "Only preprocess, to this file, to /Fo or to standard output",
    ),
    row(
        "dumpbin",
        Effect::Switch(|job| job.input_is_binary = true),
        "Load a binary instead of compiling",
    ),
    row(
        "Vi",
        Effect::Switch(|job| job.show_includes = true),
        "Print each include's path, in brackets",
    ),
    row(
        "Od",
        Effect::Level(Flags::SKIP_OPTIMISATION),
        "Optimise only as far as a legal program needs",
    ),
    row("O0", Effect::Level(Flags::LEVEL_0), "Optimisation level 0"),
    row(
        "O1",
        Effect::Level(Flags::empty()),
        "Optimisation level 1 (the default)",
    ),
    row(
        "O2",
        Effect::Level(Flags::LEVEL_0.union(Flags::LEVEL_3)),
        "Optimisation level 2",
    ),
    row("O3", Effect::Level(Flags::LEVEL_3), "Optimisation level 3"),
    row("Op", Effect::Flag(Flags::NO_PRESHADER), "No preshaders"),
    row(
        "WX",
        Effect::Flag(Flags::WARNINGS_ARE_ERRORS),
        "Fail on a warning",
    ),
    row(
        "W",
        Effect::Word("[no-|error=]name", set_warning),
        "Model 6: turn a warning on, off or into an error, as in -Wno-conversion",
    ),
    row(
        "no-warnings",
        Effect::Switch(|job| job.warnings.push((EVERY_WARNING.into(), WarningLevel::Off))),
        "Model 6: give no warnings",
    ),
    row(
        "Vd",
        Effect::Flag(Flags::SKIP_VALIDATION),
        "Skip validation",
    ),
    row(
        "Zi",
        Effect::Flag(Flags::DEBUG),
        "Add debug data: the sources, their lines and the places of variables",
    ),
    row(
        "Zss",
        Effect::Flag(Flags::DEBUG_NAME_FOR_SOURCE),
        "With -Zi, name the PDB by a hash of the code and the sources",
    ),
    row(
        "Zsb",
        Effect::Flag(Flags::DEBUG_NAME_FOR_BINARY),
        "With -Zi, name the PDB by a hash of the code",
    ),
    row(
        "fdebug-prefix-map",
        Effect::Word("old=new", add_debug_prefix),
        "In debug data, replace this start of file names",
    ),
    row(
        "Zpr",
        Effect::Flag(Flags::ROW_MAJOR),
        "Matrices are row-major by default",
    ),
    row(
        "Zpc",
        Effect::Flag(Flags::COLUMN_MAJOR),
        "Matrices are column-major by default",
    ),
    row(
        "Gpp",
        Effect::Flag(Flags::PARTIAL_PRECISION),
        "Use partial precision throughout",
    ),
    row(
        "Gfa",
        Effect::Flag(Flags::AVOID_FLOW_CONTROL),
        "Avoid flow control",
    ),
    row(
        "Gfp",
        Effect::Flag(Flags::PREFER_FLOW_CONTROL),
        "Prefer flow control",
    ),
    row("Ges", Effect::Flag(Flags::STRICT), "Refuse legacy syntax"),
    row(
        "Gec",
        Effect::Flag(Flags::BACKWARDS_COMPATIBLE),
        "Allow Direct3D 9 syntax",
    ),
    row("Gis", Effect::Flag(Flags::IEEE_STRICT), "Keep IEEE results"),
    row(
        "Gch",
        Effect::Flag(Flags::CHILD_EFFECT),
        "Compile a child effect",
    ),
    row(
        "res_may_alias",
        Effect::Flag(Flags::RESOURCES_MAY_ALIAS),
        "Views may overlap",
    ),
    row(
        "all_resources_bound",
        Effect::Flag(Flags::ALL_RESOURCES_BOUND),
        "Every resource is bound",
    ),
    row(
        "enable_unbounded_descriptor_tables",
        Effect::Flag(Flags::UNBOUNDED_DESCRIPTOR_TABLES),
        "Allow unbounded arrays of resources",
    ),
    row(
        "Ni",
        Effect::Switch(|job| job.listing.instruction_numbers = true),
        "Number the instructions in listings",
    ),
    row(
        "No",
        Effect::Switch(|job| job.listing.byte_offsets = true),
        "Give byte offsets in listings",
    ),
    row(
        "Lx",
        Effect::Switch(|job| job.listing.hex_literals = true),
        "Give literals in hexadecimal in listings",
    ),
    row(
        "Qstrip_reflect",
        Effect::Strip(Strip::REFLECTION),
        "Remove reflection",
    ),
    row(
        "Qstrip_debug",
        Effect::Strip(Strip::DEBUG),
        "Remove debug data",
    ),
    row(
        "Qstrip_priv",
        Effect::Strip(Strip::PRIVATE),
        "Remove private data",
    ),
    row(
        "Qstrip_rootsignature",
        Effect::Strip(Strip::ROOT_SIGNATURE),
        "Remove the root signature",
    ),
    row(
        "setprivate",
        Effect::Path(|job| &mut job.set_private),
        "Attach a file as private data",
    ),
    row(
        "getprivate",
        Effect::Path(|job| &mut job.outputs.private),
        "Write the private data",
    ),
    row(
        "setrootsignature",
        Effect::Path(|job| &mut job.set_root_signature),
        "Attach a compiled root signature",
    ),
    row(
        "verifyrootsignature",
        Effect::Path(|job| &mut job.verify_root_signature),
        "Check against a root signature",
    ),
    row(
        "extractrootsignature",
        Effect::Action(Action::ExtractRootSignature),
        "Write the root signature, to this file or to /Fo",
    ),
    row(
        "force_rootsig_ver",
        Effect::Word("profile", set_root_version),
        "rootsig_1_0 or rootsig_1_1, for the attribute",
    ),
    row(
        "HV",
        Effect::Word("year", set_version),
        "Model 6: the language's version, 2016, 2017, 2018, 2021 (the default) or 202x",
    ),
    row(
        "enable-16bit-types",
        Effect::Flag(Flags::NATIVE_16_BIT_TYPES),
        "Model 6.2 and later: half and the min16 types have 16 bits",
    ),
    row(
        "-emit",
        Effect::Word("form", set_emit),
        "Print hir, lowered (VSIR before the passes), vsir (after) or cfg",
    ),
    row("nologo", Effect::None, "No effect"),
    row(
        "LD",
        Effect::None,
        "No effect: ps_1_x needs no older library",
    ),
    row("Cc", Effect::None, "No effect"),
    row("Gdp", Effect::None, "No effect"),
    row("Fl", Effect::Unsupported, "Not supported"),
    row("compress", Effect::Unsupported, "Not supported"),
    row("decompress", Effect::Unsupported, "Not supported"),
    row("matchUAVs", Effect::Unsupported, "Not supported"),
    row("mergeUAVs", Effect::Unsupported, "Not supported"),
    row("shtemplate", Effect::Unsupported, "Not supported"),
];

impl Row {
    /// As in `-Fo <file>`.
    pub fn usage(&self) -> String {
        let value = match self.effect {
            Effect::Word(value, _) => &format!(" <{value}>"),
            Effect::Path(_) => " <file>",
            Effect::Folder => " <folder>",
            Effect::Listing | Effect::Action(_) => " [file]",
            Effect::Words(names @ [_, ..], _) => &format!(" <{}>", names.join("> <")),
            _ => "",
        };
        format!("-{}{value}", self.name)
    }
}

pub(super) fn set<'a, T: From<&'a str>>(
    field: &mut Option<T>,
    word: &'a str,
) -> Result<(), OptionError> {
    *field = Some(word.into());
    Ok(())
}

fn add_define(job: &mut Invocation, definition: &str) -> Result<(), OptionError> {
    let (name, text) = definition.split_once('=').unwrap_or((definition, "1"));
    if name.is_empty() {
        return Err(OptionError::NoMacro(definition.into()));
    }
    job.defines.push((name.into(), text.into()));
    Ok(())
}

pub(super) fn set_root_version(job: &mut Invocation, name: &str) -> Result<(), OptionError> {
    let profile =
        Profile::parse(name).filter(|profile| profile.kind == crate::ShaderKind::RootSignature);
    let profile = profile.ok_or_else(|| bad_value(name, "rootsig_1_0 or rootsig_1_1"))?;
    job.flags.set(FORCE_ROOT_SIGNATURE_1_0, profile.minor == 0);
    Ok(())
}

/// A name that is none of ours is no error: it is of a warning that only DXC gives.
fn set_warning(job: &mut Invocation, switch: &str) -> Result<(), OptionError> {
    let (name, level) = match switch.split_once('=') {
        Some(("error", name)) => (name, WarningLevel::Error),
        Some(("no-error", name)) => (name, WarningLevel::Default),
        Some(_) => return Err(bad_value(switch, "error=NAME or no-error=NAME")),
        None if switch == "error" => (EVERY_WARNING, WarningLevel::Error),
        None => match switch.strip_prefix("no-") {
            Some(name) => (name, WarningLevel::Off),
            None => (switch, WarningLevel::Default),
        },
    };
    job.warnings.push((name.into(), level));
    Ok(())
}

fn set_version(job: &mut Invocation, year: &str) -> Result<(), OptionError> {
    let version = HlslVersion::named(year);
    job.version = version.ok_or_else(|| bad_value(year, "2016, 2017, 2018, 2021 or 202x"))?;
    Ok(())
}

fn set_emit(job: &mut Invocation, form: &str) -> Result<(), OptionError> {
    job.action = Action::Emit(match form {
        "hir" => Emit::Hir,
        "lowered" => Emit::Lowered,
        "vsir" => Emit::Vsir,
        "cfg" => Emit::Cfg,
        _ => {
            return Err(bad_value(
                form,
                "one of the forms of --emit: hir, lowered, vsir and cfg",
            ));
        }
    });
    Ok(())
}

pub(super) fn bad_value(value: &str, expected: &'static str) -> OptionError {
    OptionError::BadValue {
        value: value.into(),
        expected,
    }
}

//! The config files of NVIDIA's ShaderMake, and the names that it gives to its outputs.

use std::fmt::Write;

use super::template::Template;
use super::{Extra, Job, Line, permutation_key};
use crate::cli::invocation::words::split_quoted;
use crate::cli::invocation::{Invocation, Refusal};
use crate::files::{Files, join};

/// What ShaderMake's command line says about every shader.
#[derive(Debug, Default)]
pub struct Settings {
    pub spirv: bool,
    pub out: String,
    pub source_folder: String,
    pub extension: String,
    pub level: u8,
    pub flatten: bool,
    pub binary: bool,
    pub header: bool,
    pub binary_blob: bool,
    pub header_blob: bool,
    /// As typed, which is what `#ifdef` compares.
    pub defines: Vec<String>,
    /// FXC options.
    pub options: Vec<String>,
}

pub(super) fn parse(text: &str, settings: &Settings) -> Result<Vec<Line>, (usize, String)> {
    let mut lines = Vec::new();
    // The line of each open `#if`, and whether its current branch is taken.
    let mut open: Vec<(usize, bool)> = Vec::new();
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
        let number = index + 1;
        let unopened = || (number, format!("'{}' has no #if", line.trim()));
        let mut words = line.split_whitespace();
        match (words.next(), words.next()) {
            (None, _) => {}
            (Some(first), _) if first.starts_with("//") => {}
            (Some("#ifdef"), Some(name)) => open.push((number, settings.defines.iter().any(|define| define == name))),
            (Some("#if"), Some(value @ ("0" | "1"))) => open.push((number, value == "1")),
            (Some("#else"), _) => open.last_mut().ok_or_else(unopened)?.1 ^= true,
            (Some("#endif"), _) => drop(open.pop().ok_or_else(unopened)?),
            (Some("#"), word) if !matches!(word, Some("if" | "ifdef" | "ifndef" | "elif" | "else" | "endif")) => {}
            (Some(first), _) if first.starts_with('#') => {
                return Err((number, "a config has only #ifdef NAME, #if 0, #if 1, #else and #endif".into()));
            }
            _ if open.iter().all(|branch| branch.1) => {
                lines.push(Line { number, template: Template::parse(line, |_| false) });
            }
            _ => {}
        }
    }
    open.pop().map_or(Ok(lines), |(number, _)| Err((number, "this #if has no #endif".into())))
}

#[derive(Default)]
struct Shader {
    profile: Option<String>,
    entry: Option<String>,
    defines: Vec<String>,
    folder: Option<String>,
    level: Option<String>,
    suffix: String,
    spirv_options: Vec<String>,
}

fn parse_shader(mut words: impl Iterator<Item = String>) -> Result<Shader, String> {
    let mut shader = Shader::default();
    while let Some(word) = words.next() {
        let (option, joined) = match word.strip_prefix("--") {
            Some(long) => long.split_once('=').unwrap_or((long, "")),
            None => word.strip_prefix('-').and_then(|short| short.split_at_checked(1)).unwrap_or(("", "")),
        };
        let mut value = || match joined {
            "" => words.next().ok_or_else(|| format!("{word} needs its value")),
            _ => Ok(joined.to_owned()),
        };
        match option {
            "T" | "profile" => shader.profile = Some(value()?),
            "E" | "entryPoint" => shader.entry = Some(value()?),
            "D" | "define" => shader.defines.push(value()?),
            "o" | "output" => shader.folder = Some(value()?),
            "O" | "optimization" => shader.level = Some(value()?),
            "s" | "outputSuffix" => shader.suffix = value()?,
            "compilerOptionsSPIRV" => shader.spirv_options.extend(split_quoted(&value()?)),
            // These are for DXC alone.
            "m" | "shaderModel" | "compilerOptionsDXIL" => drop(value()?),
            _ => return Err(format!("'{word}' has no meaning in a config")),
        }
    }
    Ok(shader)
}

/// The job that an expanded line asks for. ShaderMake skips the stages that DXBC lacks.
pub fn job(line: &str, settings: &Settings, files: &Files) -> Result<Option<Job>, Refusal> {
    let mut words = split_quoted(line).into_iter();
    let source = words.next().unwrap_or_default().replace('\\', "/");
    let refuse = |message| Refusal { input: Some(source.clone()), message };
    let shader = parse_shader(words).map_err(refuse)?;
    let stage = shader.profile.as_deref().ok_or_else(|| refuse("-T is missing".into()))?;
    if !settings.spirv && matches!(stage, "lib" | "ms" | "as") {
        return Ok(None);
    }
    let level = shader.level.as_ref().map_or(Ok(settings.level), |level| level.parse());
    let level = level.map_err(|_| refuse("-O takes a number from 0 to 3".into()))?;
    let entry = shader.entry.as_deref().unwrap_or("main");
    let mut words = vec![
        format!("-T{stage}_5_{}", u8::from(settings.spirv)),
        format!("-E{entry}"),
        ["-Od", "-O1", "-O2", "-O3"][usize::from(level.min(3))].into(),
        join(&settings.source_folder, &source),
    ];
    words.extend(settings.defines.iter().chain(&shader.defines).map(|define| format!("-D{define}")));
    words.extend(settings.options.iter().chain(shader.spirv_options.iter().filter(|_| settings.spirv)).cloned());
    let mut invocation = Invocation::parse(&words, files)?;

    let path = source.trim_start_matches("../");
    let (folder, file) = path.rfind('/').map_or(("", path), |at| path.split_at(at + 1));
    let folder = if settings.flatten || shader.folder.is_some() { "" } else { folder.trim_start_matches('/') };
    let mut name = format!("{folder}{}", file.rsplit_once('.').map_or(file, |(stem, _)| stem));
    if entry != "main" {
        name.extend(["_", entry]);
    }
    name.push_str(&shader.suffix);
    let name = join(&join(&settings.out, shader.folder.as_deref().unwrap_or(".")), &name).replace('\\', "/");
    let key = permutation_key(shader.defines);
    let own_name = if key.is_empty() { name.clone() } else { format!("{name}_{:08X}", name_hash(&key)) };
    let variable = |name: &str| {
        let file = name.rsplit('/').next().unwrap_or(name).replace(|letter: char| !letter.is_alphanumeric(), "_");
        format!("g_{file}_{}", if settings.spirv { "spirv" } else { "dxbc" })
    };

    // The blob of a shader without permutations is the shader itself.
    let extension = &settings.extension;
    let mut extras = Vec::new();
    if settings.binary || (settings.binary_blob && key.is_empty()) {
        invocation.outputs.object = Some(format!("{own_name}{extension}"));
    }
    if settings.header || (settings.header_blob && key.is_empty()) {
        let (name, variable) = (format!("{own_name}{extension}.h"), variable(&own_name));
        extras.push(Extra::Header { name, key: key.clone(), variable });
    }
    if settings.binary_blob && !key.is_empty() {
        extras.push(Extra::Blob { name: format!("{name}{extension}"), key: key.clone(), variable: None });
    }
    if settings.header_blob && !key.is_empty() {
        extras.push(Extra::Blob { name: format!("{name}{extension}.h"), key, variable: Some(variable(&name)) });
    }
    Ok(Some(Job { invocation, extras, label: String::new() }))
}

/// ShaderMake folds `std::hash`, which differs among C++ libraries. This is Microsoft's: 64-bit FNV-1a.
fn name_hash(key: &str) -> u32 {
    let hash = key
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    (hash ^ hash >> 32) as u32
}

/// The start of one of ShaderMake's headers.
pub fn header_start(key: &str, variable: &str) -> String {
    format!("// {{{key}}}\nconst uint8_t {variable}[] = {{")
}

/// More of the array in such a header.
pub fn header_bytes(bytes: &[u8]) -> String {
    let mut out = String::with_capacity(bytes.len() * 4);
    for (index, byte) in bytes.iter().enumerate() {
        let _ = write!(out, "{}{byte},", if index % 32 == 0 { "\n    " } else { "" });
    }
    out
}

pub const HEADER_END: &str = "\n};\n";

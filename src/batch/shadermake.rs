//! The config files of NVIDIA's ShaderMake, and the names that it gives to its outputs.

use std::fmt::Write;

use super::template::{Sets, Template};
use super::{Extra, Job, Line, permutation_key};
use crate::cli::invocation::words::{lines, split_quoted};
use crate::cli::invocation::{Invocation, Refusal};
use crate::files::{Files, folder_of, join};

/// What ShaderMake's command line says about every shader.
#[derive(Debug, Default)]
pub struct Settings {
    pub spirv: bool,
    pub out: String,
    pub source_folder: String,
    pub extension: String,
    pub level: u32,
    pub flatten: bool,
    pub binary: bool,
    pub header: bool,
    pub binary_blob: bool,
    pub header_blob: bool,
    /// As typed, which is what `#ifdef` compares.
    pub defines: Vec<String>,
    pub include_folders: Vec<String>,
    /// Whether to write each shader's debug file, in a folder `PDB` beside it.
    pub debug_files: bool,
    /// Where the paths in `options` start, since ShaderMake runs its compiler there.
    pub current_folder: String,
    /// FXC options.
    pub options: Vec<String>,
}

/// An error comes with its line's number. `notes` takes the slips that ShaderMake goes on after.
pub(super) fn parse(
    text: &str,
    settings: &Settings,
    notes: &mut Vec<String>,
) -> Result<Vec<Line>, (usize, String)> {
    let mut shaders = Vec::new();
    // For each open `#if`, whether its current branch is taken.
    let mut open: Vec<bool> = Vec::new();
    for (index, line) in lines(text).enumerate() {
        let number = index + 1;
        // ShaderMake joins runs of blanks even between quotes, and that shows in the names of permutations.
        let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
        let is_taken = open.iter().all(|is_taken| *is_taken);
        let mut unopened = || notes.push(format!("line {number}: '{line}' has no #if"));
        if let Some(name) = line.strip_prefix("#ifdef") {
            open.push(
                settings
                    .defines
                    .iter()
                    .any(|define| define == name.trim_start()),
            );
        } else if line.starts_with("#if 0") || line.starts_with("#if 1") {
            open.push(line.starts_with("#if 1"));
        } else if line.starts_with("#else") {
            open.last_mut()
                .map_or_else(&mut unopened, |is_taken| *is_taken ^= true);
        } else if line.starts_with("#endif") {
            open.pop().map_or_else(&mut unopened, drop);
        } else if is_taken && !is_comment(&line) {
            if line.starts_with('#') {
                return Err((
                    number,
                    "a config has only #ifdef NAME, #if 0, #if 1, #else and #endif".into(),
                ));
            }
            shaders.push(Line {
                number,
                template: Template::parse(&line, Sets::ShaderMake),
            });
        }
    }
    Ok(shaders)
}

fn is_comment(line: &str) -> bool {
    let mut words = line.split(' ');
    match words.next() {
        Some("#") => !matches!(
            words.next(),
            Some("if" | "ifdef" | "ifndef" | "elif" | "else" | "endif")
        ),
        _ => line.is_empty() || line.starts_with("//"),
    }
}

/// Quotes hold blanks together and are dropped. A backslash escapes nothing.
fn split_line(line: &str) -> impl Iterator<Item = String> {
    let mut is_quoted = false;
    let words = line.split(move |character| {
        is_quoted ^= character == '"';
        character == ' ' && !is_quoted
    });
    words
        .map(|word| word.replace('"', ""))
        .filter(|word| !word.is_empty())
}

/// A whole number as C's `strtol` reads one: decimal, hexadecimal or octal.
pub fn parse_number(text: &str) -> Result<u32, std::num::ParseIntError> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => u32::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }),
    }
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
            None => word
                .strip_prefix('-')
                .and_then(|short| short.split_at_checked(1))
                .unwrap_or(("", "")),
        };
        let mut value = || match joined {
            "" => words
                .next()
                .ok_or_else(|| format!("{word} needs its value")),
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
    let mut words = split_line(line);
    let source = words.next().unwrap_or_default().replace('\\', "/");
    let refuse = |message| Refusal {
        input: Some(source.clone()),
        message,
    };
    let shader = parse_shader(words).map_err(refuse)?;
    let stage = shader
        .profile
        .as_deref()
        .ok_or_else(|| refuse("-T is missing".into()))?;
    if !settings.spirv && matches!(stage, "lib" | "ms" | "as") {
        return Ok(None);
    }
    let level = shader
        .level
        .as_ref()
        .map_or(Ok(settings.level), |level| parse_number(level));
    let level = level.map_err(|_| refuse("-O takes a number from 0 to 3".into()))?;
    let entry = shader.entry.as_deref().unwrap_or("main");
    let mut words = vec![
        format!("-T{stage}_5_{}", u8::from(settings.spirv)),
        format!("-E{entry}"),
        ["-Od", "-O1", "-O2", "-O3"][level.min(3) as usize].into(),
        join(&settings.source_folder, &source),
    ];
    // The command line's definitions come last, and so win.
    words.extend(
        shader
            .defines
            .iter()
            .chain(&settings.defines)
            .map(|define| format!("-D{define}")),
    );
    if settings.spirv {
        words.push(format!("-fspv-entrypoint-name={entry}"));
    }
    words.extend(
        settings
            .options
            .iter()
            .chain(shader.spirv_options.iter().filter(|_| settings.spirv))
            .cloned(),
    );
    let mut invocation = Invocation::parse(&words, files)?;
    for path in invocation.option_paths_mut() {
        *path = join(&settings.current_folder, path);
    }
    invocation
        .folders
        .splice(..0, settings.include_folders.iter().cloned());

    let path = source.trim_start_matches("../");
    let (folder, file) = path
        .rfind('/')
        .map_or(("", path), |at| path.split_at(at + 1));
    let folder = if settings.flatten || shader.folder.is_some() {
        ""
    } else {
        folder
    };
    let mut name = format!(
        "{folder}{}",
        file.rsplit_once('.').map_or(file, |(stem, _)| stem)
    );
    if entry != "main" {
        name.extend(["_", entry]);
    }
    name.push_str(&shader.suffix);
    // As in ShaderMake, a source with an absolute path has its outputs beside it.
    let name = join(
        &join(&settings.out, shader.folder.as_deref().unwrap_or(".")),
        &name,
    )
    .replace('\\', "/");
    let key = permutation_key(shader.defines);
    let own_name = if key.is_empty() {
        name.clone()
    } else {
        format!("{name}_{:08X}", name_hash(&key))
    };
    let variable = |name: &str| {
        let file = name
            .rsplit('/')
            .next()
            .unwrap_or(name)
            .replace(|letter: char| !letter.is_alphanumeric(), "_");
        format!("g_{file}_{}", if settings.spirv { "spirv" } else { "dxbc" })
    };

    // The blob of a shader without permutations is the shader itself.
    let extension = &settings.extension;
    let mut extras = Vec::new();
    if settings.binary || (settings.binary_blob && key.is_empty()) {
        invocation.outputs.object = Some(format!("{own_name}{extension}"));
    }
    if settings.debug_files {
        invocation.outputs.debug = Some(format!("{}PDB/", folder_of(&name)));
    }
    if settings.header || (settings.header_blob && key.is_empty()) {
        let (name, variable) = (format!("{own_name}{extension}.h"), variable(&own_name));
        extras.push(Extra::Header {
            name,
            key: key.clone(),
            variable,
        });
    }
    if settings.binary_blob && !key.is_empty() {
        extras.push(Extra::Blob {
            name: format!("{name}{extension}"),
            key: key.clone(),
            variable: None,
        });
    }
    if settings.header_blob && !key.is_empty() {
        extras.push(Extra::Blob {
            name: format!("{name}{extension}.h"),
            key,
            variable: Some(variable(&name)),
        });
    }
    Ok(Some(Job {
        invocation,
        extras,
        label: String::new(),
    }))
}

/// ShaderMake folds `std::hash`, which differs among C++ libraries. This is Microsoft's: 64-bit FNV-1a.
fn name_hash(key: &str) -> u32 {
    let hash = key.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    (hash ^ hash >> 32) as u32
}

/// One of ShaderMake's headers, written piece by piece.
pub struct Header {
    /// What comes before the next bytes.
    pending: String,
    line_length: usize,
}

impl Header {
    pub const END: &str = "\n};\n";
    /// A line ends once it is longer than this.
    const LINE_LENGTH: usize = 128;

    pub fn new(key: &str, variable: &str) -> Self {
        Self {
            pending: format!("// {{{key}}}\nconst uint8_t {variable}[] = {{"),
            line_length: usize::MAX,
        }
    }

    /// Gives the text up to the end of `bytes`.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        let mut out = std::mem::take(&mut self.pending);
        for byte in bytes {
            if self.line_length > Self::LINE_LENGTH {
                out.push_str("\n    ");
                self.line_length = 0;
            }
            let start = out.len();
            let _ = write!(out, "{byte},");
            self.line_length += out.len() - start;
        }
        out
    }
}

//! The config files of NVIDIA's ShaderMake, and the names that it gives to its outputs.

use std::num::ParseIntError;

use super::error::{LineError, ListError, ListFault};
use super::template::{SetRules, Template};
use super::{BlobOutput, Combination, HeaderOutput, Line, ListedJob, Refusal, permutation_key};
use crate::Profile;
use crate::files::{Files, folder_of, join, stem_of};
use crate::invocation::words::{lines, split_quoted};
use crate::invocation::{Invocation, OptionError};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
#[value(rename_all = "UPPER")]
pub enum Platform {
    #[default]
    Dxbc,
    Dxil,
    Spirv,
}

impl Platform {
    /// As the names of files and arrays have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Dxbc => "dxbc",
            Self::Dxil => "dxil",
            Self::Spirv => "spirv",
        }
    }
}

/// The extensions of SPIR-V that ShaderMake always allows.
const USUAL_EXTENSIONS: [&str; 2] = ["SPV_EXT_descriptor_indexing", "KHR"];

/// What ShaderMake's command line says about every shader.
#[derive(Debug, Default)]
pub struct Settings {
    pub platform: Platform,
    /// As in `6_5`.
    pub model: String,
    pub spirv_extensions: Vec<String>,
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
    /// For the compiler.
    pub options: Vec<String>,
}

/// Gives the lines that stand for shaders. `notes` takes the slips that ShaderMake goes on after.
pub(super) fn parse(
    text: &str,
    settings: &Settings,
    notes: &mut Vec<String>,
) -> Result<Vec<Line>, ListError> {
    let mut shaders = Vec::new();
    // For each open `#if`, whether its current branch is taken.
    let mut branches: Vec<bool> = Vec::new();
    for (index, line) in lines(text).enumerate() {
        let number = index + 1;
        // ShaderMake joins runs of blanks even between quotes, which shows in permutations' names.
        let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some(name) = line.strip_prefix("#ifdef") {
            let name = name.trim_start();
            branches.push(settings.defines.iter().any(|define| define == name));
        } else if line.starts_with("#if 0") || line.starts_with("#if 1") {
            branches.push(line.starts_with("#if 1"));
        } else if line.starts_with("#else") || line.starts_with("#endif") {
            match branches.pop() {
                Some(was_taken) if line.starts_with("#else") => branches.push(!was_taken),
                Some(_) => {}
                None => notes.push(format!("line {number}: '{line}' has no #if")),
            }
        } else if !branches.contains(&false) && !is_comment(&line) {
            if line.starts_with('#') {
                return Err(ListFault::Directive.at_line(number));
            }
            shaders.push(Line {
                number,
                template: Template::parse(&line, SetRules::ShaderMake),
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
pub fn parse_number(text: &str) -> Result<u32, ParseIntError> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u32::from_str_radix(digits, 16),
        None if text.starts_with('0') => u32::from_str_radix(text, 8),
        None => text.parse(),
    }
}

/// The job that an expanded line asks for.
pub(super) fn job(line: &str, settings: &Settings, files: &Files) -> Combination {
    let mut words = split_line(line);
    let source = words.next().unwrap_or_default().replace('\\', "/");
    let refuse = |error: LineError| Refusal::new(Some(&source), error);
    let shader = Shader::parse(&source, words).map_err(refuse)?;
    // ShaderMake skips the stages that DXBC lacks.
    if settings.platform == Platform::Dxbc
        && matches!(shader.stage.as_deref(), Some("lib" | "ms" | "as"))
    {
        return Ok(None);
    }
    let words = shader.command_line(settings).map_err(refuse)?;
    let mut invocation = Invocation::parse(&words, files).map_err(|refusal| refusal.convert())?;
    for path in invocation.option_paths_mut() {
        *path = join(&settings.current_folder, path);
    }
    invocation
        .folders
        .splice(..0, settings.include_folders.iter().cloned());
    Ok(Some(shader.with_outputs(invocation, settings)))
}

/// One line of a config, with its sets filled in.
#[derive(Default)]
struct Shader {
    source: String,
    stage: Option<String>,
    entry: String,
    defines: Vec<String>,
    folder: Option<String>,
    level: Option<String>,
    suffix: String,
    model: Option<String>,
    dxil_options: Vec<String>,
    spirv_options: Vec<String>,
}

impl Shader {
    fn parse(source: &str, mut words: impl Iterator<Item = String>) -> Result<Self, LineError> {
        let mut shader = Self {
            source: source.into(),
            entry: "main".into(),
            ..Self::default()
        };
        while let Some(word) = words.next() {
            let (option, joined) = split_option(&word);
            let mut value = || match joined {
                "" => words.next().ok_or(OptionError::MissingValue(word.clone())),
                _ => Ok(joined.to_owned()),
            };
            match option {
                "T" | "profile" => shader.stage = Some(value()?),
                "E" | "entryPoint" => shader.entry = value()?,
                "D" | "define" => shader.defines.push(value()?),
                "o" | "output" => shader.folder = Some(value()?),
                "O" | "optimization" => shader.level = Some(value()?),
                "s" | "outputSuffix" => shader.suffix = value()?,
                "compilerOptionsSPIRV" => shader.spirv_options.extend(split_quoted(&value()?)),
                "compilerOptionsDXIL" => shader.dxil_options.extend(split_quoted(&value()?)),
                "m" | "shaderModel" => shader.model = Some(value()?),
                _ => return Err(LineError::NotForConfig(word)),
            }
        }
        Ok(shader)
    }

    /// The command line, without outputs.
    fn command_line(&self, settings: &Settings) -> Result<Vec<String>, LineError> {
        let stage = self.stage.as_ref().ok_or(LineError::NoStage)?;
        let model = match settings.platform {
            Platform::Dxbc => "5_0",
            _ => self.model.as_ref().unwrap_or(&settings.model),
        };
        let level = match &self.level {
            Some(level) => parse_number(level).map_err(|_| LineError::BadLevel)?,
            None => settings.level,
        };
        let mut words = vec![
            format!("-T{stage}_{model}"),
            format!("-E{}", self.entry),
            ["-Od", "-O1", "-O2", "-O3"][level.min(3) as usize].into(),
            join(&settings.source_folder, &self.source),
        ];
        // The command line's definitions come last, and so win.
        for define in self.defines.iter().chain(&settings.defines) {
            words.push(format!("-D{define}"));
        }
        let profile = Profile::parse(&format!("{stage}_{model}"));
        let is_at_least = |minor| profile.is_some_and(|profile| profile.at_least(6, minor));
        if is_at_least(2) {
            words.push("-enable-16bit-types".into());
        }
        match settings.platform {
            Platform::Spirv if is_at_least(0) => {
                let named = settings.spirv_extensions.iter().map(String::as_str);
                let extensions = USUAL_EXTENSIONS.into_iter().chain(named);
                words.extend(extensions.map(|name| format!("-fspv-extension={name}")));
            }
            // Before model 6 the entry point would be `main`, and without any shift the banks of
            // registers would be kept apart, as DXC's are not.
            Platform::Spirv => {
                words.push(format!("-fspv-entrypoint-name={}", self.entry));
                words.extend(["-fvk-t-shift", "0", "all"].map(String::from));
            }
            Platform::Dxbc | Platform::Dxil => {}
        }
        words.extend_from_slice(&settings.options);
        words.extend_from_slice(match settings.platform {
            Platform::Dxbc => &[],
            Platform::Dxil => &self.dxil_options,
            Platform::Spirv => &self.spirv_options,
        });
        Ok(words)
    }

    /// What the names of all its outputs start with, in every permutation.
    fn output_stem(&self, settings: &Settings) -> String {
        let source = self.source.trim_start_matches("../");
        let mut name = String::new();
        if !settings.flatten && self.folder.is_none() {
            name += folder_of(source);
        }
        name += stem_of(source);
        if self.entry != "main" {
            name.extend(["_", &self.entry]);
        }
        name += &self.suffix;
        // As in ShaderMake, a source with an absolute path has its outputs beside it.
        let folder = join(&settings.out, self.folder.as_deref().unwrap_or("."));
        join(&folder, &name).replace('\\', "/")
    }

    fn with_outputs(self, mut invocation: Invocation, settings: &Settings) -> ListedJob {
        let stem = self.output_stem(settings);
        let key = permutation_key(self.defines);
        let is_permuted = !key.is_empty();
        let own_stem = if is_permuted {
            format!("{stem}_{:08X}", name_hash(&key))
        } else {
            stem.clone()
        };
        let extension = &settings.extension;

        // The blob of a shader without permutations is the shader itself.
        if settings.binary || (settings.binary_blob && !is_permuted) {
            invocation.outputs.object = Some(format!("{own_stem}{extension}"));
        }
        if settings.debug_files {
            invocation.outputs.debug = Some(format!("{}PDB/", folder_of(&stem)));
        }
        let mut headers = Vec::new();
        if settings.header || (settings.header_blob && !is_permuted) {
            headers.push(HeaderOutput {
                name: format!("{own_stem}{extension}.h"),
                key: key.clone(),
                variable: variable_name(&own_stem, settings),
            });
        }
        let mut blobs = Vec::new();
        if settings.binary_blob && is_permuted {
            blobs.push(BlobOutput {
                name: format!("{stem}{extension}"),
                key: key.clone(),
                variable: None,
            });
        }
        if settings.header_blob && is_permuted {
            blobs.push(BlobOutput {
                name: format!("{stem}{extension}.h"),
                key,
                variable: Some(variable_name(&stem, settings)),
            });
        }
        ListedJob {
            invocation,
            headers,
            blobs,
        }
    }
}

/// Splits `--name=value` or `-Nvalue` into the name and the joined value. Either may be empty.
fn split_option(word: &str) -> (&str, &str) {
    if let Some(long) = word.strip_prefix("--") {
        return long.split_once('=').unwrap_or((long, ""));
    }
    let short = word.strip_prefix('-').unwrap_or("");
    short.split_at_checked(1).unwrap_or(("", ""))
}

/// The name of the array in a header.
fn variable_name(stem: &str, settings: &Settings) -> String {
    let file = &stem[folder_of(stem).len()..];
    let name = file.replace(|letter: char| !letter.is_alphanumeric(), "_");
    format!("g_{name}_{}", settings.platform.name())
}

/// ShaderMake folds `std::hash`, which differs among C++ libraries. Microsoft's is 64-bit FNV-1a.
fn name_hash(key: &str) -> u32 {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x100_0000_01b3;
    let mut hash = OFFSET_BASIS;
    for byte in key.bytes() {
        hash = (hash ^ u64::from(byte)).wrapping_mul(PRIME);
    }
    (hash ^ (hash >> 32)) as u32
}

//! The `hlslc` and `fxc` programs, run as a user runs them.

mod batch;
mod cache;
mod compile;
mod debug;
mod diff;
mod dxc;
mod outputs;
mod packing;
mod packs;
mod passes;
mod pipelines;
mod profile;
mod reduce;
mod stages;
mod stored;
mod tokens;
#[cfg(unix)]
mod watch;
mod workbench;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;

/// Returns the macro `VALUE`.
const SHADER: &str = "float4 main() : SV_Target { return VALUE; }\n";

/// A folder to run in, with a cache of its own.
struct Project(tempfile::TempDir);

struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    #[track_caller]
    fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    fn time(&self, name: &str) -> SystemTime {
        fs::metadata(self.path(name)).unwrap().modified().unwrap()
    }

    fn set_time(&self, name: &str, time: SystemTime) {
        let file = fs::File::options().write(true).open(self.path(name));
        file.unwrap().set_modified(time).unwrap();
    }

    #[cfg(unix)]
    fn make_pipe(&self, name: &str) {
        let status = Command::new("mkfifo").arg(self.path(name)).status();
        assert!(status.unwrap().success());
    }

    /// A SPIR-V module.
    fn words(&self, name: &str) -> Vec<u32> {
        let bytes = self.bytes(name);
        let (words, _) = bytes.as_chunks();
        words.iter().map(|word| u32::from_le_bytes(*word)).collect()
    }

    /// The names in a folder, sorted.
    fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<String> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.0)
            .env("HLSLC_CACHE_DIR", self.path("cache"))
            .env_remove("HLSLC_CACHE_SIZE")
            .args(line.split_whitespace());
        command
    }

    fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(env!("CARGO_BIN_EXE_hlslc"), line))
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> Run {
        let run = self.run(line);
        assert_eq!(run.status, Some(0), "{line}: {}", run.stderr);
        run
    }

    /// Gives standard error.
    #[track_caller]
    fn fail(&self, line: &str) -> String {
        let run = self.run(line);
        assert_eq!(run.status, Some(1), "{line}: {}", run.stderr);
        run.stderr
    }

    /// What a binary made from [`SHADER`] returns.
    #[track_caller]
    fn value(&self, name: &str) -> f32 {
        value_in(&self.bytes(name))
    }
}

/// The first component of the constant that a pixel shader returns.
#[track_caller]
fn value_in(binary: &[u8]) -> f32 {
    let listing = hlslc::disassemble(binary, Default::default()).unwrap();
    let (_, literal) = listing.split_once("mov o0.xyzw, l(").unwrap();
    let (first, _) = literal.split_once(',').unwrap();
    first.parse().unwrap()
}

/// The operands of each instruction of a SPIR-V module that is an `op`.
fn operands_of(module: &[u32], op: spirv::Op) -> Vec<&[u32]> {
    const HEADER_WORDS: usize = 5;
    let mut rest = &module[HEADER_WORDS..];
    let mut found = Vec::new();
    while let Some(first) = rest.first() {
        let instruction = rest.split_off(..(first >> 16) as usize).unwrap();
        if first & 0xffff == op as u32 {
            found.push(&instruction[1..]);
        }
    }
    found
}

/// The bindings of a SPIR-V module, sorted.
fn bindings_in(module: &[u32]) -> Vec<u32> {
    let mut bindings = Vec::new();
    for operands in operands_of(module, spirv::Op::Decorate) {
        if let [_, decoration, binding] = *operands
            && decoration == spirv::Decoration::Binding as u32
        {
            bindings.push(binding);
        }
    }
    bindings.sort();
    bindings
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

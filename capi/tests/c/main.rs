//! C programs, built against `include/` with the system's compiler and run on the library.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use hlslc::{NoIncludes, Options, Profile, Source};
use tempfile::TempDir;

/// What a command prints. It must succeed, and print no error.
#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
    assert_eq!(errors, "");
    String::from_utf8(output.stdout).unwrap()
}

/// `cargo test` does not build a library that Rust cannot link to.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let built = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--lib", "--target-dir"])
        .arg(target)
        .status();
    assert!(built.unwrap().success());
    target.join("debug/libhlslc_capi.so")
});

/// A C program, built in an empty folder.
struct Program(TempDir);

impl Program {
    fn build(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        output_of(
            Command::new("cc")
                .args(["-Wall", "-Werror", "-pthread", "-Iinclude"])
                .arg(format!("tests/c/{name}.c"))
                .arg(&*LIBRARY)
                .args(["-lm", "-ldl", "-o"])
                .arg(folder.path().join("program")),
        );
        Self(folder)
    }

    /// Runs the program in its folder, and gives what it prints.
    fn run(&self, arguments: &[&str]) -> String {
        let mut command = Command::new(self.0.path().join("program"));
        output_of(command.current_dir(&self.0).args(arguments))
    }
}

#[test]
fn every_function_of_vkd3d_shader_answers() {
    assert_eq!(Program::build("shader").run(&[]), "");
}

#[test]
fn a_hosts_offsets_environment_and_parameters_reach_the_module() {
    let text = b"Texture2D t : register(t3, space1); float4 main(int2 at : TEXCOORD2) : SV_Target { return t[at]; }";
    let options = Options::new(Profile::parse("ps_6_0").unwrap());
    let output = hlslc::compile(Source::new("a.hlsl", text), &options, &mut NoIncludes).unwrap();
    let program = Program::build("targets");
    std::fs::write(program.0.path().join("a.dxil"), output.bytes).unwrap();
    assert_eq!(program.run(&["a.dxil"]), "");
}

#[test]
fn threads_with_small_stacks_take_deep_input() {
    assert_eq!(Program::build("threads").run(&[]), "");
}

#[test]
fn a_host_finds_every_export_and_may_have_any_float_state() {
    assert_eq!(Program::build("host").run(&[]), "");
}

/// The snapshot equals what the program prints on Microsoft's library.
#[test]
fn d3dcompiler_gives_microsofts_answers() {
    insta::assert_snapshot!(Program::build("d3dcompiler").run(&[]));
}

#[test]
fn a_loaded_effect_is_listed() {
    insta::assert_snapshot!(Program::build("effect").run(&[]));
}

/// The snapshot equals what Microsoft's library prints for the same binary.
#[test]
fn reflection_gives_microsofts_answers() {
    let source = Source::new("reflected.hlsl", include_bytes!("reflected.hlsl"));
    let options = Options::new(Profile::parse("ps_5_0").unwrap());
    let output = hlslc::compile(source, &options, &mut NoIncludes).unwrap();
    let program = Program::build("reflect");
    std::fs::write(program.0.path().join("a.dxbc"), output.bytes).unwrap();
    let answers = program.run(&["a.dxbc"]);
    // The counts of instructions change with the optimiser.
    let stable: String = answers
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("counts"))
        .collect();
    insta::assert_snapshot!(stable);
}

/// The snapshot equals what the program prints on Microsoft's library.
#[test]
fn dxcompiler_gives_microsofts_answers() {
    insta::assert_snapshot!(Program::build("dxc").run(&[]));
}

/// The snapshot equals what Microsoft's library prints for the same binaries, but for the
/// differences in `docs/dxc.md`.
#[test]
fn dxil_is_reflected_as_a_shader_and_as_a_library() {
    let program = Program::build("dxc_reflect");
    let profiles = ["ps_6_6", "lib_6_6"];
    for profile in profiles {
        let source = Source::new("a.hlsl", include_bytes!("reflected6.hlsl"));
        let options =
            Options::new(Profile::parse(profile).unwrap()).flags(hlslc::Flags::NATIVE_16_BIT_TYPES);
        let output = hlslc::compile(source, &options, &mut NoIncludes).unwrap();
        std::fs::write(program.0.path().join(profile), output.bytes).unwrap();
    }
    let answers = program.run(&profiles);
    // The line of the version names the release of hlslc.
    let lines = answers.split_inclusive('\n');
    let stable: String = lines.filter(|line| !line.starts_with("version")).collect();
    insta::assert_snapshot!(stable);
}

//! C programs, built against `include/` with the system's compiler and run on the library.

#![cfg(target_os = "linux")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use hlslc::{NoIncludes, Options, Profile, Source};

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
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

fn build(name: &str, folder: &Path) -> PathBuf {
    let mut compiler = Command::new("cc");
    compiler.args([
        "-Wall",
        "-Werror",
        "-pthread",
        "-Iinclude",
        &format!("tests/c/{name}.c"),
        "-o",
    ]);
    output_of(compiler.arg(folder.join(name)).arg(&*LIBRARY));
    folder.join(name)
}

#[test]
fn every_function_of_vkd3d_shader_answers() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        output_of(&mut Command::new(build("shader", folder.path()))),
        ""
    );
}

#[test]
fn threads_with_small_stacks_take_deep_input() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(
        output_of(&mut Command::new(build("threads", folder.path()))),
        ""
    );
}

/// The snapshot equals what Microsoft's library prints for the same binary.
#[test]
fn reflection_gives_microsofts_answers() {
    let source = Source::new("reflected.hlsl", include_bytes!("reflected.hlsl"));
    let output = hlslc::compile(
        source,
        &Options::new(Profile::parse("ps_5_0").unwrap()),
        &mut NoIncludes,
    )
    .unwrap();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.dxbc"), output.bytes).unwrap();
    let answers = output_of(
        Command::new(build("reflect", folder.path()))
            .current_dir(&folder)
            .arg("a.dxbc"),
    );
    // The counts of instructions change with the optimiser.
    let stable: String = answers
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("counts"))
        .collect();
    insta::assert_snapshot!(stable);
}

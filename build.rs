//! Links the commands to start quickly on Linux, since a build may start one for each shader. Nothing here changes what
//! they do, and `docs/performance.md` says what each choice spares.

use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// The functions that a typical compile runs. `cargo xtask order` writes it.
const ORDER: &str = "src/bin/order.txt";

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={ORDER}");
    let is_glibc =
        setting("CARGO_CFG_TARGET_OS") == "linux" && setting("CARGO_CFG_TARGET_ENV") == "gnu";
    if !is_glibc || setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        return Ok(());
    }
    let folder = Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).to_owned();
    let mut wanted = vec![
        "-no-pie".to_owned(),
        "-Wl,--whole-archive,-lgcc_eh,--no-whole-archive".to_owned(),
    ];
    if setting("PROFILE") == "release" {
        let script = folder.join("order.ld");
        fs::write(&script, linker_script(&fs::read_to_string(ORDER)?))?;
        wanted.push(format!("-T{}", script.display()));
    }
    for argument in wanted {
        if links_with(&argument, &folder)? {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
    Ok(())
}

/// Puts the functions whose symbols start with the lines of `order` side by side.
fn linker_script(order: &str) -> String {
    let starts = order.lines().filter(|line| !line.starts_with('#'));
    let patterns: String = starts
        .map(|start| format!(".text.{start}* .text.unlikely.{start}*\n"))
        .collect();
    format!("SECTIONS {{ .text.typical : {{ *(\n{patterns}) }} }} INSERT BEFORE .text;\n")
}

/// Whether the linker in use takes `argument`. Not every one reads scripts, or has GCC's static unwinder.
fn links_with(argument: &str, folder: &Path) -> io::Result<bool> {
    fs::write(folder.join("empty.rs"), "fn main() {}")?;
    let mut rustc = Command::new(setting("RUSTC"));
    rustc
        .arg(folder.join("empty.rs"))
        .arg("--out-dir")
        .arg(folder)
        .args(["--target", &setting("TARGET")]);
    rustc.args(
        setting("CARGO_ENCODED_RUSTFLAGS")
            .split('\x1f')
            .filter(|flag| !flag.is_empty()),
    );
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc
        .arg(format!("-Clink-arg={argument}"))
        .output()?
        .status
        .success())
}

//! `cargo xtask toolchain`: looks for code of ours that the Rust compiler gets wrong.
//!
//! When optimising, rustc 1.95 drops a comparison with a constant if a branch tests it, though
//! other code may read it too (rust-lang/rust#158206). Debug builds are right, so no test sees it.
//! In MIR it is a boolean that is never set.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::workspace;

pub fn run() -> Result<()> {
    let target = workspace::target().join("mir");
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(workspace::root())
        .env("RUSTFLAGS", "--emit=mir")
        .env("CARGO_TARGET_DIR", &target);
    workspace::run(cargo.args([
        "check",
        "--quiet",
        "--release",
        "--workspace",
        "--exclude",
        "xtask",
    ]))?;
    let mut crates = 0;
    let mut faults = Vec::new();
    for entry in fs::read_dir(target.join("release/deps"))? {
        let path = entry?.path();
        if path.extension().is_some_and(|ending| ending == "mir") {
            crates += 1;
            faults.extend(miscompiled(&fs::read_to_string(path)?).map(str::to_owned));
        }
    }
    ensure!(crates > 0, "rustc wrote no MIR under {}", target.display());
    ensure!(
        faults.is_empty(),
        "rustc miscompiles these; branch on the boolean or use it, not both:\n{}",
        faults.join("\n")
    );
    println!("No miscompiled function in {crates} crates.");
    Ok(())
}

/// The headings of the functions that read a boolean which they never set.
fn miscompiled(mir: &str) -> impl Iterator<Item = &str> {
    mir.split("\nfn ")
        .filter(|body| boolean_locals(body).any(|local| is_read_but_never_set(body, local)))
        .filter_map(|body| body.lines().next())
}

/// The names of a function's `bool` locals, from lines such as `let mut _2: bool;`.
fn boolean_locals(body: &str) -> impl Iterator<Item = &str> {
    body.lines()
        .filter_map(|line| line.strip_suffix(": bool;")?.rsplit(' ').next())
        .filter(|name| name.starts_with('_'))
}

fn is_read_but_never_set(body: &str, local: &str) -> bool {
    let follows = |keyword: &str| {
        let text = format!("{keyword} {local}");
        // `copy _20` is no use of `_2`.
        body.match_indices(&text).any(|(start, _)| {
            !body[start + text.len()..].starts_with(|next: char| next.is_ascii_digit())
        })
    };
    let may_be_set =
        body.contains(&format!(" {local} = ")) || follows("&mut") || follows("&raw mut");
    !may_be_set && (follows("copy") || follows("move"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_boolean_that_is_never_set_is_found() {
        let function = |name, set| {
            format!(
                "\nfn {name}() {{\n    let mut _2: bool;\n    {set} = Eq(copy _1, const 0);\n    _3 = copy _2 as usize;\n}}"
            )
        };
        let mir = function("whole", "_2") + &function("broken", "_20");
        assert_eq!(super::miscompiled(&mir).collect::<Vec<_>>(), ["broken() {"]);
    }
}

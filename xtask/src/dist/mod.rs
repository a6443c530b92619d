//! `cargo xtask dist`: a tree that can be unpacked anywhere, or copied over a prefix such as
//! `/usr/local`.

mod libraries;
mod manual;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::workspace;

/// The names of one program. The name that it is called by decides which command line it takes.
const PROGRAMS: [&str; 3] = ["hlslc", "fxc", "vkd3d-compiler"];

#[derive(clap::Args)]
pub struct Args {
    /// Cargo's profile
    #[arg(long, default_value = "release")]
    profile: String,
}

/// The tree being laid out.
struct Tree(PathBuf);

impl Tree {
    /// Makes the folder for a file of the tree, and gives the file's path.
    fn prepare(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.0))?;
        Ok(path)
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        Ok(fs::write(self.prepare(name)?, content)?)
    }

    fn copy(&self, from: &Path, folder: &str) -> Result<()> {
        let to = self.prepare(Path::new(folder).join(from.file_name().unwrap_or_default()))?;
        fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
        Ok(())
    }

    /// Copies the files, but not the folders, in one of the workspace's folders.
    fn copy_all(&self, from: &str, folder: &str) -> Result<()> {
        for entry in fs::read_dir(workspace::root().join(from))? {
            let path = entry?.path();
            if path.is_file() {
                self.copy(&path, folder)?;
            }
        }
        Ok(())
    }
}

/// Builds the tree in a temporary folder, so that a failure leaves the earlier `target/dist` whole.
pub fn run(args: &Args) -> Result<()> {
    let command = workspace::build_command(&args.profile)?;
    let scratch = tempfile::tempdir_in(workspace::target())?;
    let tree = Tree(scratch.path().join("dist"));

    let program = |name: &str| tree.prepare(format!("bin/{name}{}", std::env::consts::EXE_SUFFIX));
    tree.copy(&command, "bin")?;
    for name in &PROGRAMS[1..] {
        fs::hard_link(program(PROGRAMS[0])?, program(name)?)?;
    }
    libraries::lay_out(&tree, &args.profile, scratch.path())?;
    manual::lay_out(&tree)?;
    tree.copy(
        &workspace::root().join("integrations/cmake/Hlslc.cmake"),
        "share/hlslc",
    )?;
    tree.copy(
        &workspace::root().join("integrations/bazel/hlslc.bzl"),
        "share/hlslc",
    )?;
    tree.copy_all("docs", "share/doc/hlslc")?;
    for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
        tree.copy(&workspace::root().join(name), "share/doc/hlslc")?;
    }

    let dist = workspace::target().join("dist");
    if dist.exists() {
        fs::rename(&dist, scratch.path().join("old"))?;
    }
    fs::rename(&tree.0, &dist)?;
    println!("{}", dist.display());
    Ok(())
}

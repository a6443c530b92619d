//! `cargo xtask dist`: a tree that can be unpacked anywhere, or copied over a prefix such as `/usr/local`.

mod libraries;
mod manual;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::workspace;

/// `hlslc` takes each one's command line when it is called by that name.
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
    /// The path of a file in the tree. Its folder is made.
    fn place(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.0))?;
        Ok(path)
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        Ok(fs::write(self.place(name)?, content)?)
    }

    fn copy(&self, from: &Path, folder: &str) -> Result<()> {
        let to = self.place(Path::new(folder).join(from.file_name().unwrap_or_default()))?;
        fs::copy(from, to)
            .map(drop)
            .with_context(|| format!("cannot copy {}", from.display()))
    }

    /// Copies the files, but not the folders, in one of the workspace's folders.
    fn copy_all(&self, from: &str, folder: &str) -> Result<()> {
        let paths = fs::read_dir(workspace::root().join(from))?.map(|entry| Ok(entry?.path()));
        paths
            .collect::<Result<Vec<_>>>()?
            .iter()
            .filter(|path| path.is_file())
            .try_for_each(|path| self.copy(path, folder))
    }
}

pub fn run(args: &Args) -> Result<()> {
    let command = workspace::build_command(&args.profile)?;
    let scratch = tempfile::tempdir_in(workspace::target())?;
    let tree = Tree(scratch.path().join("dist"));

    let program = |name: &str| tree.place(format!("bin/{name}{}", std::env::consts::EXE_SUFFIX));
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

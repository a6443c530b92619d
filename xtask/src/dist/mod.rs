//! `cargo xtask dist`: a tree that can be unpacked anywhere, or copied over a prefix such as
//! `/usr/local`. For WebAssembly it is an npm package.

mod libraries;
mod manual;
mod package;
mod platform;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::platform::{Platform, System};
use crate::workspace;

/// The names of one program. The name that it is called by decides which command line it takes.
const PROGRAMS: [&str; 4] = ["hlslc", "fxc", "dxc", "vkd3d-compiler"];

#[derive(clap::Args)]
pub struct Args {
    /// Cargo's profile
    #[arg(long, default_value = "release")]
    profile: String,
    /// Build for this triple, such as i686-pc-windows-gnu, into target/TRIPLE/dist
    #[arg(long, value_name = "TRIPLE")]
    target: Option<String>,
    /// Build GLSL and Metal output, which takes a C++ compiler [default: true without --target]
    #[arg(long, value_name = "BOOL")]
    cross: Option<bool>,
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

    /// Gives a file in `folder` more names there.
    fn link(&self, folder: &str, file: &str, names: &[impl AsRef<Path>]) -> Result<()> {
        let folder = self.0.join(folder);
        for name in names {
            fs::hard_link(folder.join(file), folder.join(name))?;
        }
        Ok(())
    }

    fn copy_licences(&self, folder: &str) -> Result<()> {
        for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
            self.copy(&workspace::root().join(name), folder)?;
        }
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
    let mut platform = Platform::new(args.target.as_deref(), &args.profile);
    platform.has_cross = args.cross.unwrap_or(args.target.is_none());
    let folder = workspace::target_for(args.target.as_deref());
    fs::create_dir_all(&folder)?;
    let scratch = tempfile::tempdir_in(&folder)?;
    let tree = Tree(scratch.path().join("dist"));

    match platform.system {
        System::WebAssembly => package::lay_out(&tree, &platform)?,
        _ => lay_out_native(&tree, &platform, scratch.path())?,
    }

    let dist = folder.join("dist");
    if dist.exists() {
        fs::rename(&dist, scratch.path().join("old"))?;
    }
    fs::rename(&tree.0, &dist)?;
    println!("{}", dist.display());
    Ok(())
}

fn lay_out_native(tree: &Tree, platform: &Platform<'_>, scratch: &Path) -> Result<()> {
    let [program, other_names @ ..] = PROGRAMS.map(|name| platform.program(name));
    tree.copy(&platform.build("build --bin hlslc")?.join(&program), "bin")?;
    tree.link("bin", &program, &other_names)?;
    libraries::lay_out(tree, platform, scratch)?;
    if platform.system != System::Windows {
        manual::lay_out(tree)?;
    }
    tree.copy(
        &workspace::root().join("integrations/cmake/Hlslc.cmake"),
        "share/hlslc",
    )?;
    tree.copy(
        &workspace::root().join("integrations/bazel/hlslc.bzl"),
        "share/hlslc",
    )?;
    tree.copy_all("docs", "share/doc/hlslc")?;
    tree.copy_licences("share/doc/hlslc")
}

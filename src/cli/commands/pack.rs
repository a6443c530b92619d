//! `hlslc pack`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Component, PathBuf};
use std::process::ExitCode;

use crate::cli::claims::Claims;
use crate::cli::error::{CommandError, CommandResult, IoContext};
use crate::cli::{Context, render, signals};
use crate::disk::atomic::{self, Folders};
use crate::files::path_of;
use crate::pack::{Pack, PackWriter};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Print each entry's size, hash and name
    List {
        /// A pack
        pack: String,
    },
    /// Write entries as files, under their names
    Extract {
        /// A pack
        pack: String,
        /// The entries (default: all)
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// The folder to write in
        #[arg(short, long, value_name = "DIR", default_value = ".")]
        out: String,
    },
    /// Join packs; a name may come twice only with the same binary
    Merge {
        /// The packs
        #[arg(value_name = "PACK", required = true)]
        packs: Vec<String>,
        /// The pack to write
        #[arg(short, long, value_name = "FILE")]
        out: String,
    },
}

pub fn run(action: &Action, context: &Context<'_>) -> CommandResult {
    signals::stop_at_once().cannot("catch", "signals")?;
    match action {
        Action::List { pack } => with_pack(pack, list)?,
        Action::Extract { pack, names, out } => extract(pack, names, out, context)?,
        Action::Merge { packs, out } => merge(packs, out, context)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn with_pack(file: &str, work: impl FnOnce(&Pack<'_>) -> CommandResult<()>) -> CommandResult<()> {
    let bytes = std::fs::read(path_of(file)).cannot("read", file)?;
    let pack = Pack::parse(&bytes).map_err(|error| CommandError::Pack {
        pack: file.into(),
        error,
    })?;
    work(&pack)
}

fn list(pack: &Pack<'_>) -> CommandResult<()> {
    let mut text = String::new();
    for (name, binary) in pack.entries() {
        let hash = &blake3::hash(binary).to_hex()[..16];
        let name = render::without_controls(name);
        text += &format!("{:8} {hash} {name}\n", binary.len());
    }
    render::to_stdout(text.as_bytes())
}

fn extract(file: &str, names: &[String], out: &str, context: &Context<'_>) -> CommandResult<()> {
    with_pack(file, |pack| {
        let mut entries = BTreeMap::new();
        for name in names {
            let missing = || CommandError::NoSuchEntry(name.clone());
            entries.insert(name.as_str(), pack.get(name).ok_or_else(missing)?);
        }
        if names.is_empty() {
            entries.extend(pack.entries());
        }
        let mut claims = Claims::default();
        for name in entries.keys() {
            claims.claim(&path_within(out, name)?)?;
        }
        claims.check_input(&path_of(file))?;
        claims.check_inputs(&context.files)?;
        for (name, binary) in entries {
            let path = path_within(out, name)?;
            atomic::write(&path, binary, Folders::Make).cannot("write", path.display())?;
        }
        Ok(())
    })
}

/// Where an entry goes. As `tar` does, this puts an absolute name inside the folder.
fn path_within(folder: &str, entry: &str) -> CommandResult<PathBuf> {
    let mut path = path_of(folder);
    for part in path_of(entry).components() {
        match part {
            Component::RootDir | Component::Prefix(_) => {}
            Component::ParentDir => return Err(CommandError::EntryOutsideFolder(entry.into())),
            Component::CurDir | Component::Normal(_) => path.push(part),
        }
    }
    Ok(path)
}

fn merge(files: &[String], out: &str, context: &Context<'_>) -> CommandResult<()> {
    let mut claims = Claims::default();
    claims.claim(&path_of(out))?;
    for file in files {
        claims.check_input(&path_of(file))?;
    }
    claims.check_inputs(&context.files)?;

    let mut writer = PackWriter::new();
    // The file that each name came from first.
    let mut origins = BTreeMap::new();
    for file in files {
        with_pack(file, |pack| {
            for (name, binary) in pack.entries() {
                let origin = *origins.entry(name.to_owned()).or_insert(file);
                match writer.add(name, binary) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                        return Err(CommandError::EntryDiffers {
                            entry: name.into(),
                            first: origin.clone(),
                            second: file.clone(),
                        });
                    }
                    added => added.cannot("write", out)?,
                }
            }
            Ok(())
        })?;
    }
    writer.write(path_of(out)).cannot("write", out)
}

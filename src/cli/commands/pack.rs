//! `hlslc pack`.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Component, PathBuf};
use std::process::ExitCode;

use crate::cli::claims::Claims;
use crate::cli::error::{CommandError, CommandResult, IoContext};
use crate::cli::{Context, render, signals};
use crate::disk::atomic::{self, Folders};
use crate::files::path_of;
use crate::{Compression, PackError, PackReader, PackWriter};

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
        #[command(flatten)]
        format: PackOptions,
    },
}

/// The options of every subcommand that writes a pack.
#[derive(clap::Args)]
pub struct PackOptions {
    /// Compress the pack
    #[arg(long)]
    pub compress: bool,
}

impl PackOptions {
    pub fn compression(&self) -> Compression {
        if self.compress {
            Compression::Lzma2
        } else {
            Compression::None
        }
    }
}

pub fn run(action: &Action, context: &Context<'_>) -> CommandResult {
    signals::stop_at_once().cannot("catch", "signals")?;
    match action {
        Action::List { pack } => list(pack)?,
        Action::Extract { pack, names, out } => extract(pack, names, out, context)?,
        Action::Merge { packs, out, format } => merge(packs, out, format.compression(), context)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// A pack, with the name of its file for errors.
struct OpenPack<'a> {
    file: &'a str,
    reader: PackReader<'a>,
}

impl<'a> OpenPack<'a> {
    fn new(file: &'a str, bytes: &'a [u8]) -> CommandResult<Self> {
        let reader = PackReader::new(bytes).map_err(|error| pack_error(file, error))?;
        Ok(Self { file, reader })
    }

    fn read(&self, name: &str) -> CommandResult<Vec<u8>> {
        let found = self
            .reader
            .read(name)
            .map_err(|error| pack_error(self.file, error))?;
        found.ok_or_else(|| CommandError::NoSuchEntry(name.into()))
    }
}

fn pack_error(file: &str, error: PackError) -> CommandError {
    CommandError::Pack {
        pack: file.into(),
        error,
    }
}

fn read_file(name: &str) -> CommandResult<Vec<u8>> {
    std::fs::read(path_of(name)).cannot("read", name)
}

fn list(file: &str) -> CommandResult<()> {
    let bytes = read_file(file)?;
    let pack = OpenPack::new(file, &bytes)?;
    let mut lines = BTreeMap::new();
    for name in pack.reader.names() {
        let binary = pack.read(name)?;
        let hash = &blake3::hash(&binary).to_hex()[..16];
        let shown = render::without_controls(name);
        lines.insert(name, format!("{:8} {hash} {shown}\n", binary.len()));
    }
    render::to_stdout(lines.into_values().collect::<String>().as_bytes())
}

fn extract(file: &str, wanted: &[String], out: &str, context: &Context<'_>) -> CommandResult<()> {
    let bytes = read_file(file)?;
    let pack = OpenPack::new(file, &bytes)?;
    let mut names = pack.reader.names();
    if !wanted.is_empty() {
        let mut missing: BTreeSet<&str> = wanted.iter().map(String::as_str).collect();
        names.retain(|name| missing.remove(name));
        if let Some(&name) = missing.first() {
            return Err(CommandError::NoSuchEntry(name.into()));
        }
    }
    let mut claims = Claims::default();
    for name in &names {
        claims.claim(&path_within(out, name)?)?;
    }
    claims.check_input(&path_of(file))?;
    claims.check_inputs(&context.files)?;
    for name in names {
        let path = path_within(out, name)?;
        atomic::write(&path, &pack.read(name)?, Folders::Make).cannot("write", path.display())?;
    }
    Ok(())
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

fn merge(
    files: &[String],
    out: &str,
    compression: Compression,
    context: &Context<'_>,
) -> CommandResult<()> {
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
        let bytes = read_file(file)?;
        let pack = OpenPack::new(file, &bytes)?;
        for name in pack.reader.names() {
            let origin = *origins.entry(name.to_owned()).or_insert(file);
            match writer.add(name, &pack.read(name)?) {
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
    }
    writer.write(path_of(out), compression).cannot("write", out)
}

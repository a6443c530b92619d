//! `hlslc pack`.

use std::collections::BTreeMap;
use std::path::Component;
use std::process::ExitCode;

use clap::{ArgMatches, Command};

use super::{given, option, positional, texts};
use crate::Pack;
use crate::batch::archive::Spool;
use crate::cli::atomic::{self, Folders};
use crate::cli::claims::Claims;
use crate::cli::{Context, Ending, render};
use crate::files::path_of;

pub fn define(command: Command) -> Command {
    let pack = || positional("PACK", "A pack");
    let extract = Command::new("extract")
        .about("Write entries as files, under their names")
        .arg(pack())
        .arg(
            positional("NAME", "The entries (default: all)")
                .required(false)
                .num_args(1..),
        )
        .arg(
            option("out", "DIR", "The folder to write in")
                .short('o')
                .default_value("."),
        );
    let merge = Command::new("merge")
        .about("Join packs; a name may come twice only with the same binary")
        .arg(pack().num_args(1..))
        .arg(
            option("out", "FILE", "The pack to write")
                .short('o')
                .required(true),
        );
    let list = Command::new("list")
        .about("Print each entry's size, hash and name")
        .arg(pack());
    command
        .subcommand_required(true)
        .subcommands([list, extract, merge])
}

pub fn run(matches: &ArgMatches, context: &Context<'_>) -> Ending {
    match matches.subcommand() {
        Some(("merge", matches)) => merge(matches, context),
        Some(("extract", matches)) => with_pack(given(matches, "PACK"), |pack| {
            extract(pack, matches, context)
        }),
        Some((_, matches)) => with_pack(given(matches, "PACK"), list),
        None => unreachable!("clap requires a subcommand"),
    }
    .map(|()| ExitCode::SUCCESS)
}

fn with_pack(path: &str, work: impl FnOnce(&Pack<'_>) -> Result<(), String>) -> Result<(), String> {
    let bytes =
        std::fs::read(path_of(path)).map_err(|error| format!("cannot read {path}: {error}"))?;
    work(&Pack::parse(&bytes).map_err(|error| format!("{path}: {error}"))?)
}

fn list(pack: &Pack<'_>) -> Result<(), String> {
    let line = |(name, binary): (&str, &[u8])| {
        format!(
            "{:8} {} {}\n",
            binary.len(),
            &blake3::hash(binary).to_hex()[..16],
            render::without_controls(name)
        )
    };
    render::to_stdout(pack.entries().map(line).collect::<String>().as_bytes())
}

fn extract(pack: &Pack<'_>, matches: &ArgMatches, context: &Context<'_>) -> Result<(), String> {
    let find = |name| {
        pack.get(name)
            .map(|binary| (name, binary))
            .ok_or_else(|| format!("the pack has no entry '{name}'"))
    };
    let named = texts(matches, "NAME")
        .map(find)
        .collect::<Result<BTreeMap<_, _>, _>>()?;
    let entries = if named.is_empty() {
        pack.entries().collect()
    } else {
        named
    };
    let mut files = Vec::new();
    for (name, binary) in entries {
        // As `tar` does, put an absolute name inside the folder.
        let entry = path_of(name);
        let parts = entry
            .components()
            .filter(|part| !matches!(part, Component::RootDir | Component::Prefix(_)));
        if parts.clone().any(|part| part == Component::ParentDir) {
            return Err(format!(
                "the entry '{}' would land outside the folder",
                render::without_controls(name)
            ));
        }
        files.push((
            parts.fold(path_of(given(matches, "out")), |path, part| path.join(part)),
            binary,
        ));
    }
    let mut claims = Claims::default();
    files.iter().try_for_each(|(path, _)| claims.claim(path))?;
    claims.check_input(&path_of(given(matches, "PACK")))?;
    claims.check_inputs(&context.files)?;
    files.iter().try_for_each(|(path, binary)| {
        atomic::write(path, binary, Folders::Make)
            .map_err(|error| format!("cannot write {}: {error}", path.display()))
    })
}

fn merge(matches: &ArgMatches, context: &Context<'_>) -> Result<(), String> {
    let out = given(matches, "out");
    let mut claims = Claims::default();
    claims.claim(&path_of(out))?;
    texts(matches, "PACK").try_for_each(|path| claims.check_input(&path_of(path)))?;
    claims.check_inputs(&context.files)?;
    let cannot_write = |error| format!("cannot write {out}: {error}");
    let (mut spool, mut entries) = (Spool::default(), BTreeMap::new());
    for path in texts(matches, "PACK") {
        with_pack(path, |pack| {
            pack.entries().try_for_each(|(name, binary)| {
                let place = spool
                    .add(blake3::hash(binary), binary)
                    .map_err(cannot_write)?;
                match *entries.entry(name.to_owned()).or_insert((place, path)) {
                    (earlier, _) if earlier == place => Ok(()),
                    (_, other) => Err(format!(
                        "'{}' differs between {other} and {path}",
                        render::without_controls(name)
                    )),
                }
            })
        })?;
    }
    let entries = entries
        .into_iter()
        .map(|(name, (place, _))| (name, place))
        .collect();
    spool
        .write_pack(&path_of(out), entries)
        .map_err(cannot_write)
}

//! `hlslc reduce`: cuts a file down for as long as a command keeps failing on it in the same way.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, io};

use hlslc_common::text::{from_bytes, to_bytes};
use hlslc_reduce::{Node, hlsl, vsir};
use rustc_hash::FxHashSet;
use signal_hook::consts::{SIGINT, SIGTERM};
use tempfile::{TempDir, TempPath};
use wait_timeout::ChildExt;

use crate::cli::claims::Claims;
use crate::cli::error::{CommandError, CommandResult, IoContext};
use crate::cli::{Context, render, signals, write_output};
use crate::compile::is_vsir;
use crate::destination;
use crate::disk::atomic::Folders;
use crate::files::{name_of, path_of};

/// In the command, stands for the file to try.
const PLACEHOLDER: &str = "{}";

#[derive(clap::Args)]
pub struct Arguments {
    /// HLSL or VSIR. It is not changed
    file: String,
    /// Where to write the result
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    out: String,
    /// The fault is that the command prints this text (default: its status and first error)
    #[arg(long, value_name = "TEXT")]
    matching: Option<String>,
    /// When a run of the command counts as hanging
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// The command that fails, with {} for the file
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

pub fn run(arguments: &Arguments, context: &Context<'_>) -> CommandResult {
    let name = &arguments.file;
    let file = context.files.load(name).cannot("read", name)?;
    Claims::of_options([arguments.out.as_str()])?.check_inputs(&context.files)?;
    let text = file.source().text();
    let parse = if is_vsir(text) {
        vsir::parse
    } else {
        hlsl::parse
    };
    let mut tree = parse(text)
        .map_err(io::Error::other)
        .cannot("reduce", name)?;

    // The files of a test are removed on the way out, so a signal only asks to stop.
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, stop.clone()).cannot("catch", "signals")?;
    }
    let test = Test::new(arguments)?;
    let fault = test.run(text)?.ok_or(CommandError::Usage(
        "the command shows no fault on the whole file, so there is nothing to keep",
    ))?;
    render::note(&render::without_controls(&format!("keeping {fault}")));
    let tests = shrink(&mut tree, &test, &fault, &stop)?;

    let result = tree.to_string().trim().to_owned() + "\n";
    write_output(&arguments.out, &to_bytes(&result), Folders::MustExist)?;
    let [before, after] = [text, &result].map(str::len);
    render::note(&format!("{before} bytes became {after}, in {tests} tests"));
    Ok(match stop.load(Ordering::Relaxed) {
        true => ExitCode::from(signals::INTERRUPTED),
        false => ExitCode::SUCCESS,
    })
}

/// Gives the number of tests that it ran.
fn shrink(
    tree: &mut Node,
    test: &Test<'_>,
    fault: &Fault,
    stop: &AtomicBool,
) -> CommandResult<u64> {
    // Later sweeps come to many of the same texts again.
    let mut rejected = FxHashSet::default();
    let mut tests = 0;
    let mut trouble = None;
    tree.shrink(|smaller| {
        if trouble.is_some() || stop.load(Ordering::Relaxed) {
            return false;
        }
        let text = smaller.to_string().trim().to_owned() + "\n";
        let digest = blake3::hash(text.as_bytes());
        if rejected.contains(&digest) {
            return false;
        }
        tests += 1;
        match test.run(&text) {
            Ok(found) if found.as_ref() == Some(fault) => return true,
            Ok(_) => {
                rejected.insert(digest);
            }
            Err(error) => trouble = Some(error),
        }
        false
    });
    trouble.map_or(Ok(tests), Err)
}

/// A way for the command to fail. A smaller file must fail in an equal way, or any syntax error would do.
#[derive(PartialEq)]
enum Fault {
    Prints(String),
    Hangs,
    Ends {
        status: ExitStatus,
        /// The first error, as [`gist`] leaves it.
        error: String,
    },
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prints(text) => write!(out, "the text '{text}'"),
            Self::Hangs => write!(out, "a run that does not end in time"),
            Self::Ends { status, error } if error.is_empty() => write!(out, "{status}"),
            Self::Ends { status, error } => write!(out, "{status}, with '{error}'"),
        }
    }
}

/// The first line of `output` that tells of an error, from there on. Signs, and words with a digit
/// in them, are left out, since positions and the numbers of values change as the file shrinks.
fn gist(output: &str) -> String {
    const MARKS: [&str; 2] = ["error", "panicked"];
    let from_mark = |line| {
        MARKS
            .iter()
            .find_map(|mark| Some(&line[str::find(line, mark)?..]))
    };
    let line: &str = output.lines().find_map(from_mark).unwrap_or_default();
    let is_code = |word: &str| word.starts_with('X') && word.ends_with(':');
    let is_numbered = |word: &str| word.contains(|letter: char| letter.is_ascii_digit());
    let is_word = |word: &str| word.contains(char::is_alphabetic);
    let is_kept = |word: &&str| is_code(word) || (is_word(word) && !is_numbered(word));
    line.split_whitespace()
        .filter(is_kept)
        .collect::<Vec<_>>()
        .join(" ")
}

/// The command, and the files that it runs on.
struct Test<'a> {
    arguments: &'a Arguments,
    words: Vec<OsString>,
    /// Stands beside the original, so that its includes are found.
    candidate: TempPath,
    /// Takes the command's output and its temporary files, such as a reproducer for each test.
    scratch: TempDir,
}

impl<'a> Test<'a> {
    fn new(arguments: &'a Arguments) -> CommandResult<Self> {
        if !arguments
            .command
            .iter()
            .any(|word| word.contains(PLACEHOLDER))
        {
            return Err(CommandError::Usage(
                "the command needs a {} where the file goes",
            ));
        }
        let original = path_of(&arguments.file);
        let mut ending = OsString::from(".");
        ending.push(original.extension().unwrap_or("hlsl".as_ref()));
        let candidate = tempfile::Builder::new()
            .prefix("hlslc-reduce-")
            .suffix(&ending)
            .tempfile_in(destination::folder(&original))
            .cannot("make a file beside", &arguments.file)?
            .into_temp_path();
        let name = name_of(&candidate);
        let words = arguments.command.iter();
        let words = words.map(|word| path_of(&word.replace(PLACEHOLDER, &name)).into());
        Ok(Self {
            arguments,
            words: words.collect(),
            candidate,
            scratch: tempfile::tempdir().cannot("make", "a temporary folder")?,
        })
    }

    /// The fault that the command shows on `text`, if it shows any.
    fn run(&self, text: &str) -> CommandResult<Option<Fault>> {
        fs::write(&self.candidate, to_bytes(text)).cannot("write", self.candidate.display())?;
        let log = self.scratch.path().join("output");
        let program = &self.arguments.command[0];
        let status = self.execute(&log).cannot("run", program)?;
        let output = fs::read(&log).cannot("read the output of", program)?;
        let output = from_bytes(&output).replace(&name_of(&self.candidate), &self.arguments.file);
        Ok(match (&self.arguments.matching, status) {
            (Some(wanted), _) => output
                .contains(wanted)
                .then(|| Fault::Prints(wanted.clone())),
            (None, None) => Some(Fault::Hangs),
            (None, Some(status)) if status.success() => None,
            (None, Some(status)) => Some(Fault::Ends {
                status,
                error: gist(&output),
            }),
        })
    }

    /// None if the command had to be stopped.
    fn execute(&self, log: &Path) -> io::Result<Option<ExitStatus>> {
        let log = File::create(log)?;
        let mut child = Command::new(&self.words[0])
            .args(&self.words[1..])
            .envs(["TMPDIR", "TMP"].map(|name| (name, self.scratch.path())))
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()?;
        let status = child.wait_timeout(Duration::from_secs(self.arguments.timeout.into()))?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        Ok(status)
    }
}

#[cfg(test)]
mod tests {
    use super::gist;

    #[test]
    fn an_error_keeps_its_code_and_words_but_not_its_numbers() {
        let output = "a.hlsl(1,2): warning X3206: cut\na.hlsl(3,4): error X4505: 33 temps for 'f'";
        assert_eq!(gist(output), "error X4505: temps for 'f'");
    }
}

//! The command without a subcommand: one command line of FXC or DXC.

use std::process::ExitCode;
use std::sync::Arc;

use hlslc_common::text::to_bytes;

use crate::cli::claims::{Claims, Clash};
use crate::cli::error::{CommandError, CommandResult, IoContext};
use crate::cli::job::{self, Product, Sources};
use crate::cli::manual::definition;
use crate::cli::workbench::{self, Scope, Session};
use crate::cli::{Context, depfile, profile, render, status};
use crate::disk::atomic::Folders;
use crate::files::Files;
use crate::invocation::{Action, Invocation};
use crate::naming::job_span;
use crate::{Diagnostic, Error, FileIncludes, Options};

const HELP_OPTIONS: [&str; 6] = ["--help", "-help", "/help", "-h", "-?", "/?"];

/// Whose defaults a command line has.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    Fxc,
    Dxc,
}

pub fn run(words: Vec<String>, manner: Manner, context: &Context<'_>) -> CommandResult {
    let words = context.expand(words)?;
    if words.is_empty() {
        return Err(CommandError::Usage("no input file is named: see --help"));
    }
    if let Some(text) = information(&words) {
        render::to_stdout(text.as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let (words, workbench_options) = match workbench::take_options(words) {
        Ok(split) => split,
        Err(error) => return super::print_usage(&error, ExitCode::FAILURE),
    };
    let files = &context.files;
    let mut invocation = Invocation::parse(&words, files).map_err(|refusal| refusal.error)?;
    if manner == Manner::Dxc
        && let Some(profile) = invocation.follow_dxc()
    {
        render::to_stderr(&format!("warning: the profile is raised to {profile}\n"));
    }
    let session = match &workbench_options {
        Some(options) => Session::start(options, context, Scope::OneSource)?,
        None => Session::default(),
    };
    // All that has been read so far holds options.
    for file in files.loaded() {
        invocation.option_files.push(file.name.clone());
    }
    let succeeded = compile(&invocation, &session, files)?;
    session.finish(&invocation.input)?;
    Ok(status(succeeded))
}

/// The text of `--help` or `--version`.
fn information(words: &[String]) -> Option<String> {
    let has = |option: &str| words.iter().any(|word| word == option);
    if HELP_OPTIONS.into_iter().any(has) {
        Some(definition().render_help().to_string())
    } else if words == ["-V"] || has("--version") {
        Some(definition().render_version())
    } else {
        None
    }
}

/// What a compile has for the user.
#[derive(Default)]
struct Outcome {
    products: Vec<Product<'static>>,
    diagnostics: Vec<Diagnostic>,
    /// For standard output.
    printed: Vec<u8>,
    has_failed: bool,
}

impl Outcome {
    fn note_failure(&mut self, result: Result<(), Error>) {
        if let Err(error) = result {
            self.has_failed = true;
            self.diagnostics.extend(error.diagnostics);
        }
    }
}

/// Compiles, writes and prints. Says whether all went well.
fn compile(invocation: &Invocation, session: &Session, files: &Arc<Files>) -> CommandResult<bool> {
    for _ in 0..session.profiler.options.rehearsals() {
        // The last run reports any error.
        build(invocation, session, files, &mut Outcome::default()).ok();
    }
    let mut outcome = Outcome::default();
    let built = build(invocation, session, files, &mut outcome);
    outcome.note_failure(built);
    let writes_log = invocation.outputs.errors.is_some() || session.outputs().next().is_some();
    if outcome.has_failed && writes_log {
        job::read_includes(invocation, files);
    }

    let checked = check_outputs(invocation, session, files);
    if checked.is_ok() {
        let write = |products: &[Product<'_>]| {
            job::write(&invocation.input, products, files, Folders::MustExist)
        };
        outcome.note_failure(write(&outcome.products));
        let log = job::error_log(invocation, &outcome.diagnostics);
        outcome.note_failure(write(log.as_slice()));
    }
    render::diagnostics(&outcome.diagnostics, files);
    checked?;
    if !outcome.has_failed {
        expose_edits(invocation, &outcome.products, files)?;
    }
    render::to_stdout(&outcome.printed)?;
    Ok(!outcome.has_failed)
}

fn build(
    invocation: &Invocation,
    session: &Session,
    files: &Arc<Files>,
    outcome: &mut Outcome,
) -> Result<(), Error> {
    let _span = job_span(|| invocation.name()).entered();
    let input = job::load(invocation, &invocation.input, files)?;
    let options = Options {
        workbench: session.workbench.clone(),
        ..invocation.options()?
    };
    let mut includes = FileIncludes::sharing(files, &invocation.folders);
    let mut built = job::build(invocation, &options, &input, &mut includes);
    if options.workbench.is_none() && built.as_ref().is_err_and(workbench::is_fault_of_a_pass) {
        // Compiles repeat exactly, so only one that has failed pays for a copy before each pass.
        let options = options.workbench(workbench::reproducing());
        let mut includes = FileIncludes::sharing(files, &invocation.folders);
        built = job::build(invocation, &options, &input, &mut includes);
    }
    let sources = Sources {
        files,
        input: &input,
        includes: includes.names().collect(),
    };
    if invocation.show_includes {
        outcome.printed = to_bytes(&sources.include_report()).into_owned();
    }
    let output = built?;
    profile::record_size(&output.bytes);
    let binary = job::edit(invocation, &output.bytes, files)?;
    let products = job::products(invocation, &output.bytes, &binary, &sources)?;
    if invocation.lists_dependencies {
        if invocation.outputs.depfile.is_none() {
            let rules = job::dependencies(invocation, &invocation.input, &sources);
            outcome.printed.extend_from_slice(&to_bytes(&rules));
        }
    } else if !invocation.outputs.has_product() {
        if invocation.action == Action::Compile && !invocation.writes_source() {
            let listing = job::listing(&input.name, &binary, invocation.listing)?;
            outcome.printed.extend_from_slice(&to_bytes(&listing));
        } else {
            outcome.printed.extend_from_slice(&binary);
        }
    }
    outcome.products = products.into_iter().map(Product::into_owned).collect();
    outcome.diagnostics = output.warnings;
    Ok(())
}

/// The includes are known only after the compile, so this follows it, whether or not it failed.
fn check_outputs(invocation: &Invocation, session: &Session, files: &Files) -> Result<(), Clash> {
    let mut claims = Claims::of_options(session.outputs())?;
    for name in invocation.outputs.all() {
        claims.claim(&files.path(name))?;
    }
    job::allow_edit(invocation, files, &mut claims);
    for name in invocation.named_inputs() {
        claims.check_input(&files.path(name))?;
    }
    claims.check_inputs(files)
}

/// A source that was saved during the compile would be older than the outputs, which Make would
/// take for up to date. So the outputs are dated before it.
fn expose_edits(
    invocation: &Invocation,
    products: &[Product<'_>],
    files: &Files,
) -> CommandResult<()> {
    // A binary may have been edited in place, by this very job.
    let is_source = files
        .load(&invocation.input)
        .is_ok_and(|input| !job::takes_bytecode(invocation, &input));
    if is_source
        && !products.is_empty()
        && let Some(edited) = files.first_edit()
    {
        for Product { name, .. } in products {
            depfile::backdate(&files.path(name), edited).cannot("set the time of", name)?;
        }
    }
    Ok(())
}

//! The command without a subcommand: one FXC command line.

use std::process::ExitCode;
use std::sync::Arc;

use hlslc_common::text::to_bytes;

use crate::cli::atomic::Folders;
use crate::cli::claims::{Claims, Clash};
use crate::cli::invocation::{Action, Invocation};
use crate::cli::job::{self, Product, Sources};
use crate::cli::manual::definition;
use crate::cli::workbench::{self, Scope, Session};
use crate::cli::{Context, Ending, depfile, render, status};
use crate::files::Files;
use crate::{Diagnostic, Error, FileIncludes, Options};

pub fn run(words: Vec<String>, context: &Context<'_>) -> Ending {
    let files = &context.files;
    let words = context.expand(words)?;
    if words.is_empty() {
        return Err("no input file is named: see --help".into());
    }
    if words.iter().any(|word| {
        matches!(
            word.as_str(),
            "--help" | "-help" | "/help" | "-h" | "-?" | "/?"
        )
    }) {
        return render::to_stdout(definition().render_help().to_string().as_bytes())
            .map(|()| ExitCode::SUCCESS);
    }
    if words == ["-V"] || words.iter().any(|word| word == "--version") {
        return render::to_stdout(definition().render_version().as_bytes())
            .map(|()| ExitCode::SUCCESS);
    }
    let (words, matches) = match workbench::take_arguments(words) {
        Ok(split) => split,
        Err(error) => return super::usage(error),
    };
    let mut invocation = Invocation::parse(&words, files).map_err(|refusal| refusal.message)?;
    if invocation.wants_spirv
        && invocation.action == Action::Compile
        && invocation.outputs.products().next().is_none()
    {
        return Err("SPIR-V has no listing to print: name an output with -Fo or -Fh".into());
    }
    let start = |matches| Session::start(&matches, context, Scope::OneSource);
    let session = matches.map_or_else(|| Ok(Session::default()), start)?;
    invocation.option_files = files
        .loaded()
        .iter()
        .map(|file| file.name.clone())
        .collect();

    let mut printed = Vec::new();
    let built = build(&invocation, &session, files, &mut printed);
    if built.is_err() && (invocation.outputs.errors.is_some() || session.outputs().next().is_some())
    {
        job::read_includes(&invocation, files);
    }
    let checked = check_outputs(&invocation, &session, files);
    let (mut succeeded, products, mut diagnostics) = match built {
        Ok((products, warnings)) => (true, products, warnings),
        Err(error) => (false, Vec::new(), error.diagnostics),
    };
    if checked.is_ok() {
        let mut write = |products: &[Product<'_>], diagnostics: &mut Vec<Diagnostic>| {
            if let Err(error) = job::write(&invocation.input, products, files, Folders::MustExist) {
                succeeded = false;
                diagnostics.extend(error.diagnostics);
            }
        };
        write(&products, &mut diagnostics);
        write(
            job::error_log(&invocation, &diagnostics).as_slice(),
            &mut diagnostics,
        );
    }
    diagnostics
        .iter()
        .for_each(|diagnostic| render::print(&diagnostic.to_string(), diagnostic, files));
    checked?;
    if succeeded {
        expose_edits(&invocation, &products, files)?;
    }
    render::to_stdout(&printed)?;
    session.finish(&invocation.input)?;
    Ok(status(succeeded))
}

/// The includes are known only after the compile, so this follows it, whether or not it failed.
fn check_outputs(invocation: &Invocation, session: &Session, files: &Files) -> Result<(), Clash> {
    let mut claims = Claims::of_options(session.outputs())?;
    invocation
        .outputs
        .all()
        .try_for_each(|name| claims.claim(&files.path(name)))?;
    job::allow_edit(invocation, files, &mut claims);
    invocation
        .named_inputs()
        .try_for_each(|name| claims.check_input(&files.path(name)))?;
    claims.check_inputs(files)
}

/// A source that was saved during the compile would be older than the outputs, which Make would take for up to date.
fn expose_edits(
    invocation: &Invocation,
    products: &[Product<'_>],
    files: &Files,
) -> Result<(), String> {
    // A binary may have been edited in place, by this very job.
    let is_source = files
        .load(&invocation.input)
        .is_ok_and(|input| !job::takes_bytecode(invocation, &input));
    let Some(edited) = (is_source && !products.is_empty())
        .then(|| files.first_edit())
        .flatten()
    else {
        return Ok(());
    };
    products.iter().try_for_each(|Product { name, .. }| {
        depfile::backdate(&files.path(name), edited)
            .map_err(|error| format!("cannot set the time of {name}: {error}"))
    })
}

/// Gives the files to write, and the warnings. `printed` is for standard output.
fn build(
    invocation: &Invocation,
    session: &Session,
    files: &Arc<Files>,
    printed: &mut Vec<u8>,
) -> Result<(Vec<Product<'static>>, Vec<Diagnostic>), Error> {
    let _span = job::span(invocation, "").entered();
    let input = job::load(invocation, &invocation.input, files)?;
    let options = Options {
        workbench: session.workbench.clone(),
        ..invocation.options()?
    };
    let mut includes = FileIncludes::sharing(files, &invocation.folders);
    let mut built = job::build(invocation, &options, &input, &mut includes);
    if options.workbench.is_none() && built.as_ref().is_err_and(workbench::is_fault_of_a_pass) {
        // Compiles repeat exactly, so only one that has failed need pay for a copy before each pass.
        let options = options.workbench(workbench::reproducing());
        built = job::build(
            invocation,
            &options,
            &input,
            &mut FileIncludes::sharing(files, &invocation.folders),
        );
    }
    let sources = Sources {
        files,
        input: &input,
        includes: &includes.lookups,
    };
    if invocation.show_includes {
        printed.extend(&*to_bytes(&sources.include_report()));
    }
    let output = built?;
    let binary = job::edit(invocation, &output.bytes, files)?;
    let products = job::products(invocation, &output.bytes, &binary, &sources)?;
    if invocation.outputs.products().next().is_none() {
        printed.extend(match invocation.action {
            Action::Compile => {
                to_bytes(&job::listing(&input.name, &binary, invocation.listing)?).into_owned()
            }
            _ => binary.to_vec(),
        });
    }
    Ok((
        products.into_iter().map(Product::into_owned).collect(),
        output.warnings,
    ))
}

//! The command without a subcommand: one FXC command line.

use std::process::ExitCode;
use std::sync::Arc;

use crate::cli::invocation::words::expand_response_files;
use crate::cli::invocation::{Action, Invocation};
use crate::cli::job::{self, Manner, Sources};
use crate::cli::manual::definition;
use crate::cli::workbench::{self, Session};
use crate::cli::{Ending, render, status};
use crate::files::Files;
use crate::pass::Pass;
use crate::{Diagnostic, Error, FileIncludes, Options};

pub fn run(words: Vec<String>, passes: &[Pass]) -> Ending {
    let files = Arc::new(Files::default());
    let words = expand_response_files(words, &files)?;
    if words.is_empty() {
        return Err("no input file is named: see --help".into());
    }
    if words.iter().any(|word| matches!(word.as_str(), "--help" | "-help" | "/help" | "-h" | "-?" | "/?")) {
        return render::to_stdout(definition().render_help().to_string().as_bytes()).map(|()| ExitCode::SUCCESS);
    }
    if words == ["-V"] || words.iter().any(|word| word == "--version") {
        return render::to_stdout(definition().render_version().as_bytes()).map(|()| ExitCode::SUCCESS);
    }
    let (words, matches) = match workbench::take_arguments(words) {
        Ok(split) => split,
        Err(error) => return super::usage(error),
    };
    let invocation = Invocation::parse(&words, &files).map_err(|refusal| refusal.message)?;
    if invocation.wants_spirv && invocation.action == Action::Compile && invocation.outputs.products().next().is_none()
    {
        return Err("SPIR-V has no listing to print: name an output with -Fo or -Fh".into());
    }
    let session = matches.map_or_else(|| Ok(Session::default()), |matches| Session::start(&matches, passes, true))?;

    let mut printed = Vec::new();
    let (mut succeeded, mut diagnostics) = match carry_out(&invocation, &session, &files, &mut printed) {
        Ok(warnings) => (true, warnings),
        Err(error) => (false, error.diagnostics),
    };
    let log = job::error_log(&invocation, &diagnostics);
    if let Err(error) = job::write(&invocation.input, log.as_slice(), &files, Manner::Single) {
        succeeded = false;
        diagnostics.extend(error.diagnostics);
    }
    diagnostics.iter().for_each(|diagnostic| render::print(&diagnostic.to_string(), diagnostic, &files));
    render::to_stdout(&printed)?;
    session.finish(&invocation.input)?;
    Ok(status(succeeded))
}

/// Gives the warnings. `printed` is for standard output.
fn carry_out(
    invocation: &Invocation,
    session: &Session,
    files: &Arc<Files>,
    printed: &mut Vec<u8>,
) -> Result<Vec<Diagnostic>, Error> {
    let _span = job::span(invocation, "").entered();
    let input = job::load(invocation, &invocation.input, files)?;
    let options = Options { workbench: session.workbench.clone(), ..invocation.options()? };
    let mut includes = FileIncludes::sharing(files, &invocation.folders);
    let mut built = job::build(invocation, &options, &input, &mut includes);
    if options.workbench.is_none() && built.as_ref().is_err_and(workbench::is_fault_of_a_pass) {
        // Compiles repeat exactly, so only one that has failed need pay for a copy before each pass.
        let options = options.workbench(workbench::reproducing());
        built = job::build(invocation, &options, &input, &mut FileIncludes::sharing(files, &invocation.folders));
    }
    let sources = Sources { files, input: &input, includes: &includes.lookups };
    if invocation.show_includes {
        printed.extend(sources.include_report().into_bytes());
    }
    let output = built?;
    let binary = job::edit(invocation, &output.bytes, files)?;
    let products = job::products(invocation, &output.bytes, &binary, &sources)?;
    sources.protect(invocation, &products)?;
    if invocation.outputs.products().next().is_none() {
        printed.extend(match invocation.action {
            Action::Compile => job::listing(&input.name, &binary, invocation.listing)?.into_bytes(),
            _ => binary.to_vec(),
        });
    }
    job::write(&invocation.input, &products, files, Manner::Single)?;
    Ok(output.warnings)
}

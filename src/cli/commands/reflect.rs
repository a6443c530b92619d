//! `hlslc reflect`.

use std::process::ExitCode;
use std::sync::Arc;

use crate::cli::error::{CommandError, CommandResult};
use crate::cli::{Context, job, render};
use crate::files::Files;
use crate::invocation::{Action, Invocation, Outputs};
use crate::reflection;
use crate::report::{json, table};
use crate::{Error, FileIncludes, Reflection};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// A binary, or a source with -T and any other FXC options
    #[arg(value_name = "INPUT", required = true, allow_hyphen_values = true)]
    words: Vec<String>,
}

pub fn run(arguments: Arguments, context: &Context<'_>) -> CommandResult {
    let mut words = arguments.words;
    // clap leaves all that follows the first of these words to us.
    let as_json = arguments.json || words.iter().any(|word| word == "--json");
    words.retain(|word| word != "--json");
    let files = &context.files;
    let invocation = Invocation::parse(&words, files).map_err(|refusal| refusal.error)?;
    if invocation.outputs != Outputs::default()
        || invocation.wants_spirv
        || invocation.action != Action::Compile
    {
        return Err(CommandError::Usage(
            "reflect takes no option that names or selects an output",
        ));
    }
    let text = match reflect(&invocation, files) {
        Ok(shader) if as_json => format!("{:#}\n", json::shader(&shader)),
        Ok(shader) => render::without_controls(&table::Table(&shader).to_string()),
        Err(error) => {
            render::diagnostics(&error.diagnostics, files);
            return Ok(ExitCode::FAILURE);
        }
    };
    render::to_stdout(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Compiles the input if it is a source, and prints any warnings.
fn reflect(invocation: &Invocation, files: &Arc<Files>) -> Result<Reflection, Error> {
    let input = job::load(invocation, &invocation.input, files)?;
    let mut includes = FileIncludes::sharing(files, &invocation.folders);
    let output = job::build(invocation, &invocation.options()?, &input, &mut includes)?;
    render::diagnostics(&output.warnings, files);
    reflection::reflect_named(&input.name, &output.bytes)
}

//! `hlslc compare`: what changed between two files of `--stats`.

use std::process::ExitCode;

use hlslc_stats::{Comparison, Run, page};

use crate::cli::claims::Claims;
use crate::cli::error::{CommandError, CommandResult, IoContext};
use crate::cli::{Context, render, write_output};
use crate::disk::atomic::Folders;

#[derive(clap::Args)]
pub struct Arguments {
    /// What --stats wrote before a change
    before: String,
    /// What it wrote after
    after: String,
    /// How many jobs each list names
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Also write an HTML page with the two runs side by side
    #[arg(long, value_name = "FILE")]
    report: Option<String>,
}

pub fn run(arguments: &Arguments, context: &Context<'_>) -> CommandResult {
    let read = |name: &str| {
        let file = context.files.load(name).cannot("read", name)?;
        Run::from_json(file.source().text()).map_err(|error| CommandError::Stats {
            file: name.to_owned(),
            error,
        })
    };
    let before = read(&arguments.before)?;
    let after = read(&arguments.after)?;
    Claims::of_options(arguments.report.as_deref())?.check_inputs(&context.files)?;

    let comparison = Comparison::new(&before, &after, arguments.top);
    render::to_stdout(render::without_controls(&comparison.to_string()).as_bytes())?;
    if !comparison.has_pairs() {
        return Err(CommandError::Usage(
            "no job of one name succeeded in both runs",
        ));
    }
    if let Some(name) = &arguments.report {
        let title = format!("{} → {}", arguments.before, arguments.after);
        let page = page::of_comparison(&title, &before, &after);
        write_output(name, page.as_bytes(), Folders::MustExist)?;
    }
    Ok(ExitCode::SUCCESS)
}

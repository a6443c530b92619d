//! `hlslc opt` and `hlslc passes`.

use std::fmt::Write;
use std::process::ExitCode;

use hlslc_common::Diag;
use hlslc_common::Span;
use hlslc_passes::manager;

use super::STDIN;
use crate::Options;
use crate::cli::claims::Claims;
use crate::cli::emit::{self, Emit};
use crate::cli::error::{CommandResult, IoContext};
use crate::cli::workbench::{PASSES_COMMENT, Scope, Session, WorkbenchOptions};
use crate::cli::{Context, render, status, write_output};
use crate::disk::atomic::Folders;
use crate::outcome::guarded;

#[derive(clap::Args)]
pub struct Arguments {
    /// VSIR as text (- for standard input); a line `// passes: LIST` is the default of --passes
    file: String,
    /// Where to write the result
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    out: String,
    /// Text, or the CFG as Graphviz
    #[arg(long, value_name = "FORM", default_value = "vsir")]
    emit: Form,
    #[command(flatten)]
    workbench: WorkbenchOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Vsir,
    Cfg,
}

pub fn run(arguments: &Arguments, context: &Context<'_>) -> CommandResult {
    let name = arguments.file.as_str();
    let files = &context.files;
    let text = match name {
        "-" => std::io::read_to_string(std::io::stdin()),
        _ => files.load(name).map(|file| file.source().text().to_owned()),
    };
    let text = text.cannot("read", name)?;
    let listed = text
        .lines()
        .find_map(|line| line.strip_prefix(PASSES_COMMENT));
    let session = Session::with_pipeline(
        &arguments.workbench,
        context,
        Scope::OneSource,
        Some(listed.unwrap_or("")),
    )?;
    let mut claims = Claims::of_options(session.outputs().chain([arguments.out.as_str()]))?;
    claims.check_inputs(files)?;
    if name == "-" {
        claims.check_input(STDIN.as_ref())?;
    }
    let options = Options {
        workbench: session.workbench.clone(),
        ..Options::for_bytecode()
    };
    let form = match arguments.emit {
        Form::Vsir => Emit::Vsir,
        Form::Cfg => Emit::Cfg,
    };

    let result = guarded(name, |diagnostics| {
        let mut refuse = |line, message| {
            diagnostics.error(
                Span {
                    line,
                    column: 1,
                    file: 0,
                },
                Diag::InvalidText,
                message,
            )
        };
        let mut program = hlslc_vsir::text::parse(&text)
            .map_err(|error| refuse(error.line as u32, error.message))?;
        emit::run_own_pipeline(&mut program, &options, diagnostics)?;
        // Text that had source positions keeps them.
        Ok(if form == Emit::Vsir && !program.files.is_empty() {
            format!("{program:#}")
        } else {
            emit::print(&program, form)
        })
    });
    let diagnostics = result
        .as_ref()
        .map_or_else(|error| &error.diagnostics, |(_, warnings)| warnings);
    render::diagnostics(diagnostics, files);
    if let Ok((text, _)) = &result {
        write_output(&arguments.out, text.as_bytes(), Folders::MustExist)?;
    }
    session.finish(name)?;
    Ok(status(result.is_ok()))
}

pub fn list(context: &Context<'_>) -> CommandResult {
    let passes = || manager::passes().chain(context.passes.iter().map(|pass| &pass.listed));
    let names = passes()
        .map(|pass| pass.name)
        .chain(manager::pipelines().map(|pipeline| pipeline.0));
    let width = names.map(str::len).max().unwrap_or(0);
    let mut out = String::from("Passes (* is required: --opt-bisect never skips it)\n");
    for pass in passes() {
        let (takes, gives) = (<&str>::from(pass.takes), <&str>::from(pass.gives));
        let stages = if takes == gives {
            takes.into()
        } else {
            format!("{takes} -> {gives}")
        };
        let mark = if pass.required || takes != gives {
            '*'
        } else {
            ' '
        };
        let _ = writeln!(
            out,
            "  {:width$} {mark} {stages:18} {}",
            pass.name, pass.summary
        );
    }
    out.push_str("\nPipelines (a name without its level stands for the level in force)\n");
    for (name, text) in manager::pipelines() {
        let words = text
            .lines()
            .flat_map(|line| line.split('#').next().unwrap_or("").split_whitespace());
        let _ = writeln!(
            out,
            "  {name:width$} {}",
            words.collect::<Vec<_>>().join(" ")
        );
    }
    render::to_stdout(out.as_bytes()).map(|()| ExitCode::SUCCESS)
}

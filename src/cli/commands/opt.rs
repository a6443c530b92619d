//! `hlslc opt` and `hlslc passes`.

use std::fmt::Write;
use std::io::{self, Read};
use std::process::ExitCode;
use std::sync::Arc;

use hlslc_passes::{Necessity, ParameterKind, Pass, manager};

use super::STDIN;
use crate::cli::claims::Claims;
use crate::cli::emit;
use crate::cli::error::{CommandResult, IoContext};
use crate::cli::workbench::{PASSES_COMMENT, Scope, Session, WorkbenchOptions};
use crate::cli::{Context, render, status, write_output};
use crate::disk::atomic::Folders;
use crate::invocation::Emit;
use crate::{Options, SourceFile, compile};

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
    let source = read(name, context).cannot("read", name)?;
    let mut lines = source.text().lines();
    let listed = lines.find_map(|line| line.strip_prefix(PASSES_COMMENT));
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

    let result = compile::with_vsir(&source, &options, |job, mut program, diagnostics| {
        let mut progress = job.progress.clone();
        if let Some(pipeline) = emit::run_own_pipeline(&mut program, &options, diagnostics)? {
            progress.extend(&pipeline);
        }
        // Text that had source positions keeps them.
        let text = if form == Emit::Vsir && !program.files.is_empty() {
            format!("{progress}{program:#}")
        } else {
            emit::print(&program, &progress, form)
        };
        Ok(text.into_bytes().into())
    });
    match &result {
        Ok(output) => {
            render::diagnostics(&output.warnings, files);
            write_output(&arguments.out, &output.bytes, Folders::MustExist)?;
        }
        Err(error) => render::diagnostics(&error.diagnostics, files),
    }
    session.finish(name)?;
    Ok(status(result.is_ok()))
}

fn read(name: &str, context: &Context<'_>) -> io::Result<Arc<SourceFile>> {
    if name != "-" {
        return Ok(context.files.load(name)?.source().clone());
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    Ok(Arc::new(SourceFile::new(name, &bytes)))
}

pub fn list(context: &Context<'_>) -> CommandResult {
    let outside = context.passes.iter().map(|pass| &pass.listed);
    let passes: Vec<&Pass> = manager::passes().chain(outside).collect();
    let pipeline_names = manager::pipelines().map(|(name, _)| name);
    let names = passes.iter().map(|pass| pass.name).chain(pipeline_names);
    let width = names.map(str::len).max().unwrap_or(0);

    let mut out = String::from(
        "Passes (* is required; + is partly required, and as NAME<required> does only that part)\n",
    );
    for pass in passes {
        describe(pass, width, &mut out);
    }
    out.push_str("\nPipelines (a name without its level stands for the level in force)\n");
    for (name, text) in manager::pipelines() {
        let _ = writeln!(out, "  {name:width$} {}", on_one_line(text));
    }
    render::to_stdout(out.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Writes a line for the pass, and one for each of its parameters.
fn describe(pass: &Pass, width: usize, out: &mut String) {
    let mut stages = <&str>::from(pass.takes).to_owned();
    if pass.gives != pass.takes {
        let _ = write!(stages, " -> {}", <&str>::from(pass.gives));
    }
    let mark = match pass.necessity() {
        Necessity::Required => '*',
        Necessity::PartlyRequired => '+',
        Necessity::Optional => ' ',
    };
    let Pass { name, summary, .. } = pass;
    let results = if pass.changes_results {
        " Changes results."
    } else {
        ""
    };
    let _ = writeln!(out, "  {name:width$} {mark} {stages:18} {summary}{results}");
    for parameter in pass.parameters {
        let value = match parameter.kind {
            ParameterKind::Switch => "",
            ParameterKind::Integer => "=N",
            _ => "=VALUE",
        };
        let usage = format!("<{}{value}>", parameter.name);
        let _ = writeln!(out, "  {:width$}   {usage:18} {}", "", parameter.summary);
    }
}

/// Pipeline text without its comments and line breaks.
fn on_one_line(text: &str) -> String {
    let code = text.lines().filter_map(|line| line.split('#').next());
    let words: Vec<&str> = code.flat_map(str::split_whitespace).collect();
    words.join(" ")
}

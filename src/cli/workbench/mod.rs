//! The command's options for those who write passes.

pub mod graph;
mod report;
mod timing;
mod watch;

use std::sync::Arc;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use hlslc_passes::manager;

use self::timing::Timings;
use self::watch::Wishes;
use super::atomic::Folders;
use super::commands::{flag, option, text, texts};
use super::invocation::starts_option;
use super::{Context, render, write_output};
use crate::files::path_of;
use crate::{Error, Workbench};

/// Starts the line of a `.vsir` file that says what `hlslc opt` runs on it.
pub const PASSES_COMMENT: &str = "// passes:";

pub fn arguments() -> impl Iterator<Item = Arg> {
    let all = [
        option(
            "passes",
            "LIST",
            "Run these passes in place of the default, as in 'inline,repeat(simplify,dce)'",
        ),
        option("pipeline", "FILE", "The same, from a file").conflicts_with("passes"),
        flag("verify", "Run the verifier after every pass"),
        option(
            "print-after",
            "PASS",
            "Print VSIR after this pass, or after all",
        )
        .action(ArgAction::Append)
        .value_delimiter(','),
        flag("print-changed", "Print what each pass changes, as a diff"),
        option(
            "opt-bisect",
            "N",
            "Skip a shader's optional passes after the Nth",
        )
        .value_parser(value_parser!(usize)),
        flag(
            "check-passes",
            "Interpret the shader around each pass, and name the first that changes a result",
        ),
        option(
            "reproducers",
            "DIR",
            "Where a failing pass leaves a file for `hlslc opt` (default: the temporary folder)",
        ),
        option(
            "time-passes",
            "FORM",
            "Print the time of each stage and pass",
        )
        .num_args(0..=1)
        .require_equals(true)
        .default_missing_value("table")
        .value_parser(["table", "json"]),
        option("trace", "FILE", "Write a Chrome trace"),
        option(
            "report",
            "FILE",
            "Write an HTML page of times and, for one shader, each pass's changes",
        ),
    ];
    all.into_iter()
        .map(|argument| argument.help_heading("Workbench"))
}

/// Takes these options out of an FXC command line. Most have none, and then nothing is built.
pub fn take_arguments(
    words: Vec<String>,
) -> Result<(Vec<String>, Option<ArgMatches>), clap::Error> {
    if !words.iter().any(|word| word.starts_with("--")) {
        return Ok((words, None));
    }
    let command = Command::new("hlslc")
        .no_binary_name(true)
        .args_override_self(true)
        .args(arguments());
    let (mut rest, mut own) = (Vec::new(), Vec::new());
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let name = word
            .strip_prefix("--")
            .map(|long| long.split_once('=').map_or(long, |(name, _)| name));
        match command
            .get_arguments()
            .find(|argument| argument.get_long() == name)
        {
            Some(argument) => {
                let takes_next = argument.get_action().takes_values()
                    && !argument.is_require_equals_set()
                    && !word.contains('=');
                let value = words.next_if(|next| takes_next && !starts_option(next, &word));
                own.push(word);
                own.extend(value);
            }
            None => rest.push(word),
        }
    }
    Ok((rest, Some(command.try_get_matches_from(own)?)))
}

/// Whether a second compile under [`reproducing`] would leave a reproducer.
pub fn is_fault_of_a_pass(error: &Error) -> bool {
    error.diagnostics.iter().any(|diagnostic| {
        diagnostic
            .message
            .starts_with("internal error: in the pass")
    })
}

/// A workbench that only writes reproducers.
pub fn reproducing() -> Arc<Workbench> {
    Arc::new(Arc::new(Wishes::default()).attach(Workbench::new()))
}

/// How much a command compiles. A report shows each pass's changes only for one source.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    OneSource,
    Batch,
}

/// What the options ask of one run of the command.
#[derive(Default)]
pub struct Session {
    /// None if the passes are neither changed nor watched.
    pub workbench: Option<Arc<Workbench>>,
    wishes: Arc<Wishes>,
    timings: Option<Arc<Timings>>,
    time_form: Option<String>,
    trace: Option<String>,
    report: Option<String>,
}

impl Session {
    pub fn start(
        matches: &ArgMatches,
        context: &Context<'_>,
        scope: Scope,
    ) -> Result<Self, String> {
        Self::with_pipeline(matches, context, scope, None)
    }

    /// `fallback` runs if the options name no passes.
    pub fn with_pipeline(
        matches: &ArgMatches,
        context: &Context<'_>,
        scope: Scope,
        fallback: Option<&str>,
    ) -> Result<Self, String> {
        let owned = |name| text(matches, name).map(String::from);
        let (time_form, trace, report) = (owned("time-passes"), owned("trace"), owned("report"));
        let wishes = Arc::new(Wishes {
            print_after: texts(matches, "print-after").map(String::from).collect(),
            print_changed: matches.get_flag("print-changed"),
            print_numbers: matches.contains_id("opt-bisect"),
            check: matches.get_flag("check-passes"),
            reproducers: text(matches, "reproducers").map(path_of),
            snapshots: (report.is_some() && scope == Scope::OneSource).then(Default::default),
        });
        let known = || manager::passes().chain(context.passes.iter().map(|pass| &pass.listed));
        let is_known = |name: &String| name == "all" || known().any(|pass| pass.name == name);
        if let Some(name) = wishes.print_after.iter().find(|name| !is_known(name)) {
            return Err(format!(
                "--print-after: no pass is called '{name}'; `hlslc passes` lists them"
            ));
        }

        let workbench = configure(matches, context, &wishes, fallback)?;
        let timings = (time_form.is_some() || trace.is_some() || report.is_some())
            .then(|| Timings::install(trace.is_some()));
        Ok(Self {
            workbench,
            wishes,
            timings: timings.transpose()?,
            time_form,
            trace,
            report,
        })
    }

    /// Reads the file of `--pipeline` again.
    pub fn reload(&mut self, matches: &ArgMatches, context: &Context<'_>) -> Result<(), String> {
        self.workbench = configure(matches, context, &self.wishes, None)?;
        Ok(())
    }

    /// The files that [`finish`](Self::finish) writes. The caller claims them.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        self.trace.iter().chain(&self.report).map(String::as_str)
    }

    /// Prints and writes what has been measured. `title` names the source or the list.
    pub fn finish(self, title: &str) -> Result<(), String> {
        let Some(timings) = self.timings else {
            return Ok(());
        };
        let totals = timings.take();
        match self.time_form.as_deref() {
            Some("json") => render::to_stderr(&format!("{:#}\n", totals.to_json())),
            Some(_) => render::to_stderr(&totals.to_table()),
            None => {}
        }
        if let Some(path) = &self.trace {
            write_output(
                path,
                totals.to_chrome_trace().as_bytes(),
                Folders::MustExist,
            )?;
        }
        if let Some(path) = &self.report {
            write_output(
                path,
                report::page(title, &totals, &self.wishes.take_snapshots()).as_bytes(),
                Folders::MustExist,
            )?;
        }
        Ok(())
    }
}

/// None if the passes are neither changed nor watched.
fn configure(
    matches: &ArgMatches,
    context: &Context<'_>,
    wishes: &Arc<Wishes>,
    fallback: Option<&str>,
) -> Result<Option<Arc<Workbench>>, String> {
    let read = |name| {
        context
            .files
            .load(name)
            .map_err(|error| format!("cannot read {name}: {error}"))
    };
    let file = text(matches, "pipeline").map(read).transpose()?;
    let pipeline = file
        .as_ref()
        .map(|file| file.source().text())
        .or(text(matches, "passes"))
        .or(fallback);
    let mut workbench = context
        .passes
        .iter()
        .cloned()
        .fold(Workbench::new(), Workbench::pass);
    if let Some(text) = pipeline {
        workbench = workbench
            .pipeline(text)
            .map_err(|error| error.to_string())?;
    }
    if let Some(count) = matches.get_one("opt-bisect") {
        workbench = workbench.bisect(*count);
    }
    let verify = matches.get_flag("verify") || wishes.check;
    if verify {
        workbench = workbench.verify(true);
    }
    Ok((pipeline.is_some() || verify || wishes.any())
        .then(|| Arc::new(wishes.clone().attach(workbench))))
}

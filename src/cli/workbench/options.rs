//! The workbench's options, which a compile, a batch and `hlslc opt` all take.

use std::str::FromStr;

use clap::{Args, Command, FromArgMatches};

use crate::cli::profile::ProfileOptions;
use crate::invocation::starts_option;

#[derive(Args)]
#[command(next_help_heading = "Workbench")]
pub struct WorkbenchOptions {
    /// Run these passes in place of the default, as in 'inline,repeat(simplify,dce)'
    #[arg(long, value_name = "LIST")]
    pub passes: Option<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE", conflicts_with = "passes")]
    pub pipeline: Option<String>,
    /// Run LIST before each run of PASS, which may also be a pipeline such as generic
    #[arg(long, value_name = "PASS=LIST")]
    pub insert_before: Vec<Insertion>,
    /// The same, after it
    #[arg(long, value_name = "PASS=LIST")]
    pub insert_after: Vec<Insertion>,
    /// Leave out this pass, or as much of it as legal code allows
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub disable_pass: Vec<String>,
    /// Run the verifier after every pass
    #[arg(long)]
    pub verify: bool,
    /// Print VSIR before this pass, or before all
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub print_before: Vec<String>,
    /// Print VSIR after this pass, or after all
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub print_after: Vec<String>,
    /// Print what each pass changes, as a diff
    #[arg(long)]
    pub print_changed: bool,
    /// Say at each source line what the passes, or only these, decided there and why
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    pub remarks: Vec<String>,
    /// Skip a shader's optional passes after the Nth
    #[arg(long, value_name = "N")]
    pub opt_bisect: Option<usize>,
    /// Leave to the passes what lowering folds and inlines as it goes
    #[arg(long)]
    pub plain_lowering: bool,
    /// Interpret the shader around each pass, or only these, and name the first that changes a
    /// result
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    pub check_passes: Vec<String>,
    /// Where a failing pass leaves a file for `hlslc opt` (default: the temporary folder)
    #[arg(long, value_name = "DIR")]
    pub reproducers: Option<String>,
    /// Print errors and warnings as text, or as one object of JSON a line
    #[arg(long, value_name = "FORM", help_heading = "Diagnostics")]
    pub diagnostics: Option<crate::cli::render::Form>,
    #[command(flatten)]
    pub profile: ProfileOptions,
}

impl WorkbenchOptions {
    pub(super) fn edits_pipelines(&self) -> bool {
        !(self.insert_before.is_empty()
            && self.insert_after.is_empty()
            && self.disable_pass.is_empty())
    }
}

/// The value of `--insert-before` or `--insert-after`.
#[derive(Clone)]
pub struct Insertion {
    pub anchor: String,
    /// Pipeline text.
    pub list: String,
}

impl FromStr for Insertion {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (anchor, list) = text.split_once('=').ok_or("it is PASS=LIST")?;
        Ok(Self {
            anchor: anchor.trim().into(),
            list: list.into(),
        })
    }
}

/// Takes these options out of an FXC command line, and gives the other words. Most lines have none,
/// and then no parser is built.
pub fn take_options(
    words: Vec<String>,
) -> Result<(Vec<String>, Option<WorkbenchOptions>), clap::Error> {
    if !words.iter().any(|word| word.starts_with("--")) {
        return Ok((words, None));
    }
    let command = Command::new("hlslc")
        .no_binary_name(true)
        .args_override_self(true);
    let command = WorkbenchOptions::augment_args(command);
    let mut own = Vec::new();
    let mut others = Vec::new();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let name = word
            .strip_prefix("--")
            .and_then(|long| long.split('=').next());
        let mut arguments = command.get_arguments();
        let Some(argument) = arguments.find(|argument| argument.get_long() == name) else {
            others.push(word);
            continue;
        };
        let takes_next = argument.get_action().takes_values()
            && !argument.is_require_equals_set()
            && !word.contains('=');
        let value = words.next_if(|next| takes_next && !starts_option(next, &word));
        own.push(word);
        own.extend(value);
    }
    let matches = command.try_get_matches_from(own)?;
    Ok((others, Some(WorkbenchOptions::from_arg_matches(&matches)?)))
}

//! Many jobs in one process.
//!
//! A list's lines become jobs (`list`, `shadermake`), the jobs are checked against each other and ordered (`plan`),
//! threads take them in turn (`run`) while sharing what they can (`share`, `cache`), and the results are told in the
//! list's order (`report`). No output depends on the number of threads.

pub mod archive;
pub mod cache;
mod condition;
mod list;
mod plan;
mod progress;
pub mod report;
mod run;
pub mod shadermake;
mod share;
mod template;

use std::path::PathBuf;
use std::sync::Arc;

pub use self::plan::Plan;
pub use self::run::run;
use self::template::Template;
use crate::cli::destination::is_null;
use crate::cli::invocation::Invocation;
use crate::workbench::Workbench;

/// The language of a list.
#[derive(Debug)]
pub enum Dialect {
    Jobs,
    ShaderMake(shadermake::Settings),
}

/// What holds for every job of a run.
#[derive(Debug)]
pub struct Settings {
    pub list: PathBuf,
    pub dialect: Dialect,
    /// This shard, from 0, and how many there are.
    pub shard: (usize, usize),
    pub cache: Option<PathBuf>,
    /// Takes the `/Fo` outputs in place of files.
    pub pack: Option<PathBuf>,
    /// The other files that the run as a whole writes, such as its stamp.
    pub outputs: Vec<PathBuf>,
    /// Whether to keep a record of each job.
    pub json: bool,
    pub workbench: Option<Arc<Workbench>>,
}

struct Line {
    number: usize,
    template: Result<Template, String>,
}

/// One combination of a line's sets. It is made when it is needed, and not kept.
pub struct Job {
    pub invocation: Invocation,
    extras: Vec<Extra>,
    /// The values that it took, each after a space.
    pub label: String,
}

/// An output that FXC has no option for.
enum Extra {
    /// A header in ShaderMake's form.
    Header {
        name: String,
        key: String,
        variable: String,
    },
    /// A place in one of ShaderMake's blobs, which is a header if it has a variable.
    Blob {
        name: String,
        key: String,
        variable: Option<String>,
    },
}

impl Job {
    /// The name of its binary in a pack.
    fn name_in_pack(&self) -> String {
        let job = &self.invocation;
        let object = job
            .outputs
            .object
            .as_deref()
            .filter(|name| !is_null(name.as_ref()));
        object.map(crate::files::tidy).unwrap_or_else(|| {
            let defines = permutation_key(
                job.defines
                    .iter()
                    .map(|(name, text)| format!("{name}={text}")),
            );
            let profile = job.profile.as_deref().unwrap_or("");
            format!(
                "{} {profile} {} {defines}",
                crate::files::tidy(&job.input),
                job.entry()
            )
            .trim_end()
            .into()
        })
    }

    /// Every file that it writes or has a part in.
    pub fn outputs(&self) -> impl Iterator<Item = &String> {
        let extras = self
            .extras
            .iter()
            .map(|(Extra::Header { name, .. } | Extra::Blob { name, .. })| name);
        self.invocation.outputs.all().chain(extras)
    }
}

/// How a blob names a permutation: its definitions, sorted.
fn permutation_key(defines: impl IntoIterator<Item = String>) -> String {
    let mut defines: Vec<String> = defines.into_iter().collect();
    defines.sort();
    defines.join(" ")
}

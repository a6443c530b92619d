//! The file that a failing pass leaves: the program before it, as a test for `hlslc opt`.

use std::sync::Arc;

use hlslc_passes::manager::{Instance, Objection, Observer};
use hlslc_vsir::Program;

use super::Watching;
use crate::cli::workbench::PASSES_COMMENT;
use crate::disk::atomic::{self, Folders};

/// How many hexadecimal digits of the text's hash the file's name has.
const NAME_DIGITS: usize = 16;

pub struct Reproducer {
    watching: Arc<Watching>,
    /// The program as the running pass found it.
    before: Program,
}

impl Reproducer {
    pub fn new(watching: &Arc<Watching>, program: &Program) -> Self {
        Self {
            watching: watching.clone(),
            before: program.clone(),
        }
    }
}

impl Observer for Reproducer {
    fn after(&mut self, _: &Instance, program: &Program, changed: bool) -> Result<(), Objection> {
        if changed || self.before.stage != program.stage {
            self.before.clone_from(program);
        }
        Ok(())
    }

    fn failed(&mut self, instance: &Instance, fault: &str) -> String {
        let fault: String = fault.lines().map(|line| format!("// {line}\n")).collect();
        let text = format!("{PASSES_COMMENT} {instance}\n{fault}{:#}", self.before);
        let hash = blake3::hash(text.as_bytes()).to_hex();
        let folder = self.watching.reproducers.clone();
        let path = folder
            .unwrap_or_else(std::env::temp_dir)
            .join(format!("hlslc-reproducer-{}.vsir", &hash[..NAME_DIGITS]));
        // The shared temporary folder may hold another user's link under this name.
        let _ = std::fs::remove_file(&path);
        if let Err(error) = atomic::write(&path, text.as_bytes(), Folders::Make) {
            return format!("; cannot write the reproducer {}: {error}", path.display());
        }
        let option = if self.watching.check.is_empty() {
            "--verify"
        } else {
            "--check-passes"
        };
        // Only the running program has a pass from another crate.
        let program = match std::env::args_os().next() {
            Some(running) if instance.pass.run.is_none() => running.to_string_lossy().into_owned(),
            _ => "hlslc".to_owned(),
        };
        format!(
            "; replay it with `{program} opt {option} {}`",
            path.display()
        )
    }
}

//! What the command does around each pass. Each job of watching is an [`Observer`] in a file of
//! its own, and a fresh set of them watches each run of a pipeline.

mod check;
mod history;
mod print;
mod remarks;
mod reproduce;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hlslc_passes::Remark;
use hlslc_passes::manager::{Bisection, Instance, Objection, Observer};
use hlslc_vsir::Program;

pub use self::history::{Histories, History, Snapshot};
pub use self::print::difference;
use crate::Workbench;

/// The passes that an option names.
#[derive(Clone, Debug, Default)]
pub struct Selection(pub Vec<String>);

impl Selection {
    /// The name that stands for every pass.
    pub const ALL: &str = "all";

    /// What `--check-passes` calls the folding and inlining that lowering does.
    pub const LOWERING: &str = "lower";

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, pass: &str) -> bool {
        self.0.iter().any(|name| name == pass || name == Self::ALL)
    }
}

/// What the options ask to be done around the passes.
#[derive(Default)]
pub struct Watching {
    pub print_before: Selection,
    pub print_after: Selection,
    pub print_changed: bool,
    pub print_bisection: bool,
    pub remarks: Selection,
    pub check: Selection,
    /// The folder for reproducers, if it is not the temporary one.
    pub reproducers: Option<PathBuf>,
    pub histories: Option<Arc<Histories>>,
    /// The passes that have run on any program, if passes are checked.
    pub passes_run: Mutex<BTreeSet<&'static str>>,
}

impl Watching {
    fn prints(&self) -> bool {
        !self.print_before.is_empty()
            || !self.print_after.is_empty()
            || self.print_changed
            || self.print_bisection
    }

    /// Whether any option asks for something.
    pub fn is_wanted(&self) -> bool {
        self.prints()
            || !self.remarks.is_empty()
            || !self.check.is_empty()
            || self.reproducers.is_some()
            || self.histories.is_some()
    }

    /// The passes that are to be checked by name but have not run, though others have.
    pub fn checks_without_a_run(&self) -> Vec<&str> {
        let run = self.lock_passes_run();
        let names = self.check.0.iter().map(String::as_str);
        let passes = names.filter(|name| ![Selection::ALL, Selection::LOWERING].contains(name));
        passes
            .filter(|name| !run.is_empty() && !run.contains(name))
            .collect()
    }

    fn lock_passes_run(&self) -> MutexGuard<'_, BTreeSet<&'static str>> {
        self.passes_run
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// Has `workbench` do all this, and leave a reproducer when a pass fails.
    pub fn attach(self: Arc<Self>, mut workbench: Workbench) -> Workbench {
        if self.check.has(Selection::LOWERING) {
            workbench.lowering_check = Some(check::check_lowering);
        }
        crate::internal::observe(workbench, move |program| Box::new(self.observers(program)))
    }

    fn observers(self: &Arc<Self>, program: &Program) -> Observers {
        let title = title(program);
        let mut all: Vec<Box<dyn Observer>> = Vec::new();
        if self.prints() {
            all.push(Box::new(print::Printer::new(self, &title, program)));
        }
        if let Some(histories) = &self.histories {
            all.push(Box::new(history::Recorder::new(histories, &title, program)));
        }
        if !self.remarks.is_empty() {
            all.push(Box::new(remarks::Collector::new(&self.remarks, &title)));
        }
        if !self.check.is_empty() {
            all.push(Box::new(check::Checker::new(&self.check, &title)));
            all.push(Box::new(RunNoter(self.clone())));
        }
        // Last, so that it still has the program from before a pass that another objects to.
        all.push(Box::new(reproduce::Reproducer::new(self, program)));
        Observers(all)
    }
}

/// The source, profile and entry point, which head what is printed about a program.
fn title(program: &Program) -> String {
    let file = program.files.first().map_or("", |name| name);
    let root = program.roots().next();
    let entry = root.map_or("", |root| &program.functions[root].name);
    let title = format!("{file} {} {entry}", program.profile);
    title.trim().to_owned()
}

/// Fills [`Watching::passes_run`].
struct RunNoter(Arc<Watching>);

impl Observer for RunNoter {
    fn before(&mut self, instance: &Instance, _: &Program) {
        self.0.lock_passes_run().insert(instance.pass.name);
    }
}

/// Hands each event to several observers in turn.
struct Observers(Vec<Box<dyn Observer>>);

impl Observer for Observers {
    fn bisected(&mut self, instance: &Instance, bisection: Bisection) {
        for observer in &mut self.0 {
            observer.bisected(instance, bisection);
        }
    }

    fn before(&mut self, instance: &Instance, program: &Program) {
        for observer in &mut self.0 {
            observer.before(instance, program);
        }
    }

    fn wants_remarks(&self) -> bool {
        self.0.iter().any(|observer| observer.wants_remarks())
    }

    fn remarked(&mut self, instance: &Instance, remark: &Remark, file: &str) {
        for observer in &mut self.0 {
            observer.remarked(instance, remark, file);
        }
    }

    fn after(
        &mut self,
        instance: &Instance,
        program: &Program,
        changed: bool,
    ) -> Result<(), Objection> {
        for observer in &mut self.0 {
            observer.after(instance, program, changed)?;
        }
        Ok(())
    }

    fn failed(&mut self, instance: &Instance, fault: &str) -> String {
        let observers = self.0.iter_mut();
        observers.map(|it| it.failed(instance, fault)).collect()
    }
}

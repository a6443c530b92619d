//! `--check-passes`: runs the shader in the interpreter before and after a pass.

use std::collections::BTreeMap;

use hlslc_interpreter::{Trials, Verdict, compare};
use hlslc_passes::manager::{Instance, Objection, Observer};
use hlslc_vsir::Program;

use super::Selection;
use crate::cli::render;

/// A value that differs, and the inputs that show it.
#[derive(Debug, thiserror::Error)]
#[error("it changes a result: {0}")]
struct ChangedResult(String);

/// Checks the passes of one pipeline. When it is dropped, it names those that it could not check.
pub struct Checker {
    passes: Selection,
    title: String,
    /// The program as the running pass found it, if that pass is to be checked.
    before: Option<Program>,
    /// The passes that could not be checked, by the reason.
    unchecked: BTreeMap<String, Vec<&'static str>>,
}

impl Checker {
    pub fn new(passes: &Selection, title: &str) -> Self {
        Self {
            passes: passes.clone(),
            title: title.to_owned(),
            before: None,
            unchecked: BTreeMap::new(),
        }
    }

    fn check(
        &mut self,
        pass: &'static str,
        before: &Program,
        after: &Program,
    ) -> Result<(), ChangedResult> {
        let _span = tracing::info_span!("check-passes").entered();
        match compare(before, after, &Trials::between_passes()).verdict {
            Verdict::Same => {}
            Verdict::Different(how) => {
                // A diagnostic is one line.
                let line = how.replace("\n  ", " ").replace('\n', ", ");
                return Err(ChangedResult(line));
            }
            Verdict::Incomparable(why) => self.note_unchecked(pass, why),
        }
        Ok(())
    }

    fn note_unchecked(&mut self, pass: &'static str, why: String) {
        let passes = self.unchecked.entry(why).or_default();
        if !passes.contains(&pass) {
            passes.push(pass);
        }
    }
}

/// Checks lowering's own folding and inlining as if they were a pass on the `plain` program.
pub fn check_lowering(plain: Option<&Program>, usual: &Program) -> Result<(), Objection> {
    if usual.is_library() {
        let plain_unit = |position: usize| plain.and_then(|library| library.units.get(position));
        let mut units = usual.units.iter().enumerate();
        return units.try_for_each(|(position, unit)| check_lowering(plain_unit(position), unit));
    }
    let mut checker = Checker::new(&Selection::default(), &super::title(usual));
    match plain {
        Some(plain) => checker.check(Selection::LOWERING, plain, usual)?,
        None => checker.note_unchecked(Selection::LOWERING, "plain lowering fails".into()),
    }
    Ok(())
}

impl Observer for Checker {
    fn before(&mut self, instance: &Instance, program: &Program) {
        let pass = &instance.pass;
        let is_checked = self.passes.has(pass.name) && !pass.changes_results;
        self.before = is_checked.then(|| program.clone());
        if pass.changes_results && self.passes.0.iter().any(|name| name == pass.name) {
            self.note_unchecked(pass.name, "it declares that it changes results".into());
        }
    }

    fn after(
        &mut self,
        instance: &Instance,
        program: &Program,
        changed: bool,
    ) -> Result<(), Objection> {
        // A pass may be wrong about whether it changed anything.
        if let Some(before) = self.before.take()
            && (changed || before.to_string() != program.to_string())
        {
            self.check(instance.pass.name, &before, program)?;
        }
        Ok(())
    }
}

impl Drop for Checker {
    fn drop(&mut self) {
        for (why, passes) in &self.unchecked {
            let passes = passes.join(", ");
            render::to_stderr(&format!(
                "// {}: not checked, as {why}: {passes}\n",
                self.title
            ));
        }
    }
}

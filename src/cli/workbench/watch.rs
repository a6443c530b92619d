//! What the command does around each pass: printing, checking values, keeping snapshots, and leaving reproducers.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use hlslc_interpreter::{Trials, Verdict, compare};
use hlslc_passes::Pass;
use hlslc_passes::manager::{Bisection, Instance, Objection, Observer};
use hlslc_vsir::Program;
use similar::TextDiff;

use super::PASSES_COMMENT;
use crate::Workbench;
use crate::cli::render;
use crate::disk::atomic;

/// A program as one pass left it.
pub struct Snapshot {
    /// None before the first pass.
    pub pass: Option<&'static str>,
    pub text: String,
    pub instructions: usize,
}

/// One pipeline's run: what it ran on, and the program at its start and after each change.
pub type History = (String, Vec<Snapshot>);

#[derive(Default)]
pub struct Wishes {
    pub print_after: Vec<String>,
    pub print_changed: bool,
    pub print_numbers: bool,
    pub check: bool,
    pub reproducers: Option<PathBuf>,
    pub snapshots: Option<Mutex<Vec<History>>>,
}

impl Wishes {
    pub fn any(&self) -> bool {
        let prints = !self.print_after.is_empty() || self.print_changed || self.print_numbers;
        prints || self.check || self.reproducers.is_some() || self.snapshots.is_some()
    }

    pub fn attach(self: Arc<Self>, workbench: Workbench) -> Workbench {
        crate::internal::observe(workbench, move |program| {
            Box::new(Watcher::new(self.clone(), program))
        })
    }

    pub fn take_snapshots(&self) -> Vec<History> {
        let taken = self
            .snapshots
            .as_ref()
            .map(|all| std::mem::take(&mut *all.lock().unwrap_or_else(PoisonError::into_inner)));
        let mut histories = taken.unwrap_or_default();
        // An effect's shaders end in any order.
        histories.sort_by(|a, b| a.0.cmp(&b.0));
        histories
    }
}

struct Watcher {
    wishes: Arc<Wishes>,
    title: String,
    /// The program as the running pass found it.
    before: Program,
    /// The same as text, if changes are wanted.
    text: Option<String>,
    snapshots: Vec<Snapshot>,
}

impl Watcher {
    fn new(wishes: Arc<Wishes>, program: &Program) -> Self {
        let entry = program
            .roots()
            .next()
            .map_or("", |root| &program.functions[root].name);
        let title = format!(
            "{} {} {entry}",
            program.files.first().map_or("", |name| name),
            program.profile
        )
        .trim()
        .to_owned();
        let text =
            (wishes.print_changed || wishes.snapshots.is_some()).then(|| program.to_string());
        if let Some(text) = text.as_ref().filter(|_| wishes.print_changed) {
            render::to_stderr(&format!("// {title}: at the start\n{text}\n"));
        }
        let first = text.iter().map(|text| Snapshot {
            pass: None,
            text: text.clone(),
            instructions: program.instruction_count(),
        });
        Self {
            snapshots: first.collect(),
            wishes,
            title,
            before: program.clone(),
            text,
        }
    }

    fn check(&self, pass: &Pass, program: &Program) -> Result<(), String> {
        let _span = tracing::info_span!("check-passes").entered();
        match compare(&self.before, program, &Trials::between_passes()).verdict {
            Verdict::Same => {}
            Verdict::Different(how) => {
                return Err(format!(
                    "it changes a result: {}",
                    how.trim_end().replace('\n', "; ")
                ));
            }
            Verdict::Incomparable(why) => render::to_stderr(&format!(
                "// {}: {} is not checked: {why}\n",
                self.title, pass.name
            )),
        }
        Ok(())
    }
}

impl Observer for Watcher {
    fn bisected(&mut self, instance: &Instance, bisection: Bisection) {
        let verb = if bisection.skips { "skips" } else { "runs" };
        render::to_stderr(&format!(
            "// {}: bisection {verb} pass {}, {}\n",
            self.title, bisection.number, instance.pass.name
        ));
    }

    fn after(
        &mut self,
        instance: &Instance,
        program: &Program,
        changed: bool,
    ) -> Result<(), Objection> {
        let pass = &instance.pass;
        let heading = || format!("// {}: after {}\n", self.title, pass.name);
        if self
            .wishes
            .print_after
            .iter()
            .any(|name| name == pass.name || name == "all")
        {
            render::to_stderr(&format!("{}{program}\n", heading()));
        }
        // The text decides, since a pass may be wrong about whether it changed anything.
        if let Some((old, new)) = self
            .text
            .as_ref()
            .map(|old| (old, program.to_string()))
            .filter(|(old, new)| *old != new)
        {
            if self.wishes.print_changed {
                render::to_stderr(&format!("{}{}\n", heading(), difference(old, &new)));
            }
            if self.wishes.snapshots.is_some() {
                let instructions = program.instruction_count();
                self.snapshots.push(Snapshot {
                    pass: Some(pass.name),
                    text: new.clone(),
                    instructions,
                });
            }
            self.text = Some(new);
        }
        if self.wishes.check
            && !pass.changes_results
            && (changed || self.before.to_string() != program.to_string())
        {
            self.check(pass, program)?;
        }
        self.before.clone_from(program);
        Ok(())
    }

    fn failed(&mut self, instance: &Instance, fault: &str) -> String {
        let fault: String = fault.lines().map(|line| format!("// {line}\n")).collect();
        let text = format!("{PASSES_COMMENT} {instance}\n{fault}{:#}", self.before);
        let name = format!(
            "hlslc-reproducer-{}.vsir",
            &blake3::hash(text.as_bytes()).to_hex()[..16]
        );
        let path = self
            .wishes
            .reproducers
            .clone()
            .unwrap_or_else(std::env::temp_dir)
            .join(name);
        // The shared temporary folder may hold another user's link under this name.
        let _ = std::fs::remove_file(&path);
        match atomic::write(&path, text.as_bytes(), atomic::Folders::Make) {
            Ok(()) => format!(
                "; replay it with `hlslc opt{} {}`",
                if self.wishes.check {
                    " --check-passes"
                } else {
                    ""
                },
                path.display()
            ),
            Err(error) => format!("; cannot write the reproducer {}: {error}", path.display()),
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if let Some(all) = &self.wishes.snapshots {
            let history = (
                std::mem::take(&mut self.title),
                std::mem::take(&mut self.snapshots),
            );
            all.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(history);
        }
    }
}

/// A unified diff.
pub fn difference(old: &str, new: &str) -> String {
    // Past the deadline the diff is still right, only longer than it need be.
    TextDiff::configure()
        .timeout(std::time::Duration::from_secs(1))
        .diff_lines(old, new)
        .unified_diff()
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pass::Pass;
    use crate::{NoIncludes, Options, Profile, Source};

    fn replacing_fmin(name: &'static str, by: &'static str) -> Pass {
        Pass::new(name, "", move |function| {
            let found = function
                .instructions()
                .into_iter()
                .find(|&it| function.operation(it) == "fmin")
                .unwrap();
            function.rewrite(found, by, function.operands(found));
        })
    }

    #[test]
    fn checking_names_the_pass_that_changes_a_result() {
        let folder = tempfile::tempdir().unwrap();
        let wishes = Wishes {
            check: true,
            reproducers: Some(folder.path().into()),
            ..Wishes::default()
        };
        let workbench = Workbench::new()
            .pass(replacing_fmin("swap-extremes", "fmax"))
            .pipeline("simplify, swap-extremes, dce")
            .unwrap();
        let options = Options::new(Profile::parse("ps_5_0").unwrap())
            .workbench(Arc::new(wishes).attach(workbench).into());
        let source = Source::new(
            "a.hlsl",
            b"float main(float2 v : V) : SV_Target { return min(v.x, v.y); }",
        );
        let error = crate::compile(source, &options, &mut NoIncludes)
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("'swap-extremes': it changes a result: SV_TARGET0.x")
                && error.contains("V0[1] = "),
            "{error}"
        );

        let reproducer = std::fs::read_dir(&folder)
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .path();
        let text = std::fs::read_to_string(reproducer).unwrap();
        assert!(
            text.starts_with("// passes: swap-extremes") && text.contains("fmin"),
            "{text}"
        );
    }

    #[test]
    fn a_broken_rule_or_a_panic_leaves_the_program_as_the_pass_found_it() {
        for pass in [
            replacing_fmin("faulty", "iadd"),
            Pass::new("faulty", "", |_| panic!("no luck")),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let wishes = Arc::new(Wishes {
                reproducers: Some(folder.path().into()),
                ..Wishes::default()
            });
            let workbench =
                wishes.attach(Workbench::new().pass(pass).pipeline("dce, faulty").unwrap());
            let options =
                Options::new(Profile::parse("ps_5_0").unwrap()).workbench(workbench.into());
            let source = Source::new(
                "a.hlsl",
                b"float main(float2 v : V) : SV_Target { return min(v.x, v.y); }",
            );
            let error = crate::compile(source, &options, &mut NoIncludes)
                .unwrap_err()
                .to_string();
            let file = std::fs::read_dir(&folder)
                .unwrap()
                .next()
                .unwrap()
                .unwrap()
                .path();
            assert!(
                error.contains("in the pass 'faulty'") && error.contains(file.to_str().unwrap()),
                "{error}"
            );
            let program = hlslc_vsir::text::parse(&std::fs::read_to_string(file).unwrap()).unwrap();
            assert!(program.to_string().contains("fmin"));
        }
    }
}

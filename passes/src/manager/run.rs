//! Running a pipeline.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};

use hlslc_common::fixed_function::FixedFunction;
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::Program;
use hlslc_vsir::verify::verify;
use tracing::field::Empty;

use super::pipeline::Step;
use super::{Instance, Pipeline};
use crate::analysis::Analyses;
use crate::{Context, Log, Necessity, Outcome, Pass, Remark};

/// Why an [`Observer`] stops the compile.
pub type Objection = Box<dyn std::error::Error>;

/// What bisection does with the optional work of one run of a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bisection {
    /// Counts the runs that have optional work, from 1.
    pub number: usize,
    pub skips: bool,
}

/// Sees a program around each pass.
pub trait Observer {
    /// Comes before [`Self::before`] for each pass that has optional work.
    fn bisected(&mut self, _: &Instance, _: Bisection) {}

    /// The pass is about to run.
    fn before(&mut self, _: &Instance, _: &Program) {}

    /// Whether [`Self::remarked`] is to be called.
    fn wants_remarks(&self) -> bool {
        false
    }

    /// The pass has made a remark. `file` is the name of the file of its span.
    fn remarked(&mut self, _: &Instance, _: &Remark, _file: &str) {}

    /// The pass has run, and says whether it `changed` the program.
    fn after(&mut self, _: &Instance, _: &Program, _changed: bool) -> Result<(), Objection> {
        Ok(())
    }

    /// The pass has panicked or broken a rule. What this gives is added to the error.
    fn failed(&mut self, _: &Instance, _fault: &str) -> String {
        String::new()
    }
}

/// Runs a pass from another crate.
type Outside<'a> = &'a dyn Fn(&Pass, &mut Program, &mut Context<'_>) -> Outcome;

/// Runs pipelines on one shader.
#[non_exhaustive]
pub struct Manager<'a> {
    /// Whether the verifier runs after every pass, and kept analyses are compared with fresh ones.
    /// By default they are in debug builds, and after a pass from another crate always.
    pub verify: bool,
    /// The optional work of passes after this many is skipped.
    pub bisect: Option<usize>,
    pub observer: Option<&'a mut dyn Observer>,
    /// For [`Context::fixed_function`].
    pub fixed_function: Option<&'a FixedFunction>,
    /// Runs the passes that have no [`Pass::run`].
    pub outside: Outside<'a>,
    analyses: Analyses,
    /// The number of the latest [`Bisection`].
    optional_runs: usize,
    /// How many the program has, if a traced pass has counted them since its last change.
    instructions: Option<usize>,
}

impl Default for Manager<'_> {
    fn default() -> Self {
        Self {
            verify: cfg!(debug_assertions),
            bisect: None,
            observer: None,
            fixed_function: None,
            outside: &|_, _, _| panic!("nothing was given to run it"),
            analyses: Analyses::default(),
            optional_runs: 0,
            instructions: None,
        }
    }
}

impl Manager<'_> {
    /// Stops at the first pass that reports an error.
    pub fn run(
        &mut self,
        pipeline: &Pipeline,
        program: &mut Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<(), Reported> {
        let _span = tracing::info_span!("manage-passes").entered();
        if self.verify
            && let Err(fault) = verify(program)
        {
            let message = format!("internal error: before the passes: {fault}");
            return Err(diagnostics.error(Span::default(), Diag::Internal, message));
        }
        self.analyses = Analyses::new(program);
        self.instructions = None;
        self.run_steps(&pipeline.steps, program, diagnostics)?;
        self.analyses = Analyses::default();
        Ok(())
    }

    fn run_steps(
        &mut self,
        steps: &[Step],
        program: &mut Program,
        diagnostics: &mut Diagnostics,
    ) -> Outcome {
        let mut changed = false;
        for step in steps {
            changed |= self.run_step(step, program, diagnostics)?;
        }
        Ok(changed)
    }

    fn run_step(
        &mut self,
        step: &Step,
        program: &mut Program,
        diagnostics: &mut Diagnostics,
    ) -> Outcome {
        match step {
            Step::Pass(instance) if self.skips_optional_work(instance) => {
                match instance.required_part() {
                    Some(part) => self.run_pass(&part, program, diagnostics),
                    None => Ok(false),
                }
            }
            Step::Pass(instance) => self.run_pass(instance, program, diagnostics),
            Step::Named { body, .. } => self.run_steps(body, program, diagnostics),
            Step::Repeat { rounds, body } => {
                let mut changed = false;
                let mut steps_since_change = 0;
                for step in body.iter().cycle().take(*rounds as usize * body.len()) {
                    steps_since_change += 1;
                    if self.run_step(step, program, diagnostics)? {
                        changed = true;
                        steps_since_change = 0;
                    }
                    // Every step has seen this very program, so none would change it again.
                    if steps_since_change == body.len() {
                        break;
                    }
                }
                Ok(changed)
            }
        }
    }

    /// Numbers the run for bisection, if it has optional work.
    fn skips_optional_work(&mut self, instance: &Instance) -> bool {
        let Some(limit) = self.bisect else {
            return false;
        };
        if instance.necessity() == Necessity::Required {
            return false;
        }
        self.optional_runs += 1;
        let bisection = Bisection {
            number: self.optional_runs,
            skips: self.optional_runs > limit,
        };
        if let Some(observer) = &mut self.observer {
            observer.bisected(instance, bisection);
        }
        bisection.skips
    }

    fn run_pass(
        &mut self,
        instance: &Instance,
        program: &mut Program,
        diagnostics: &mut Diagnostics,
    ) -> Outcome {
        let pass = &instance.pass;
        if let Some(observer) = &mut self.observer {
            observer.before(instance, program);
        }
        if program.stage != pass.takes {
            let fault = format!("it was given {} VSIR", <&str>::from(program.stage));
            return Err(self.fail(instance, &fault, diagnostics));
        }

        let changed = self.call_in_span(instance, program, diagnostics)?;
        program.stage = pass.gives;
        if changed {
            self.analyses.invalidate_all(program, pass.preserves);
        } else {
            self.analyses.fit(program);
        }

        if self.verify || pass.run.is_none() {
            let _span = tracing::info_span!("verify").entered();
            if let Err(fault) = verify(program) {
                return Err(self.fail(instance, &fault.to_string(), diagnostics));
            }
            if let Some(analysis) = self.analyses.find_stale(program) {
                let fault = format!("it changed the {analysis}, but claims that it did not");
                return Err(self.fail(instance, &fault, diagnostics));
            }
        }
        if let Some(observer) = &mut self.observer {
            let _span = tracing::info_span!("observe").entered();
            if let Err(objection) = observer.after(instance, program, changed) {
                return Err(self.fail(instance, &objection.to_string(), diagnostics));
            }
        }
        Ok(changed)
    }

    /// Calls the pass inside its tracing span. Its counters become events in that span, and its
    /// remarks go to the observer.
    fn call_in_span(
        &mut self,
        instance: &Instance,
        program: &mut Program,
        diagnostics: &mut Diagnostics,
    ) -> Outcome {
        let pass = &instance.pass;
        let span = tracing::info_span!("pass", name = pass.name, changed = Empty, removed = Empty);
        let is_traced = !span.is_disabled();
        if is_traced && self.instructions.is_none() {
            self.instructions = Some(placed_count(program));
        }
        let wants_remarks = self.observer.as_ref().is_some_and(|it| it.wants_remarks());
        let remarks = RefCell::default();
        let counters = RefCell::default();
        let mut context = Context {
            diagnostics,
            analyses: &mut self.analyses,
            arguments: &instance.arguments,
            log: Log {
                remarks: wants_remarks.then_some(&remarks),
                counters: is_traced.then_some(&counters),
            },
            fixed_function: self.fixed_function,
        };
        let call = AssertUnwindSafe(|| match pass.run {
            Some(run) => run(program, &mut context),
            None => (self.outside)(pass, program, &mut context),
        });
        let outcome = match span.in_scope(|| panic::catch_unwind(call)) {
            Ok(outcome) => outcome,
            // Unwinding goes on, so that whoever catches it can add the panic's place.
            Err(payload) => {
                let message = self.describe(instance, panic_message(&*payload));
                panic::resume_unwind(Box::new(message))
            }
        };

        if let Some(observer) = &mut self.observer {
            for remark in remarks.into_inner() {
                let file = program.files.get(usize::from(remark.span.file));
                observer.remarked(instance, &remark, file.unwrap_or(&diagnostics.files()[0]));
            }
        }
        let changed = outcome?;
        diagnostics.check()?;
        let count_before = if changed {
            self.instructions.take()
        } else {
            self.instructions
        };
        if let Some(before) = count_before.filter(|_| is_traced) {
            for (counter, amount) in counters.into_inner() {
                tracing::info!(name: "counter", parent: &span, counter, amount);
            }
            let after = *self
                .instructions
                .get_or_insert_with(|| placed_count(program));
            let removed = before as i64 - after as i64;
            // Most runs change nothing, and recording that would be a tenth of the cost of a span.
            if changed {
                span.record("changed", changed).record("removed", removed);
            }
        }
        Ok(changed)
    }

    #[cold]
    fn describe(&mut self, instance: &Instance, fault: &str) -> String {
        let addition = match &mut self.observer {
            Some(observer) => observer.failed(instance, fault),
            None => String::new(),
        };
        format!("in the pass '{}': {fault}{addition}", instance.pass.name)
    }

    #[cold]
    fn fail(
        &mut self,
        instance: &Instance,
        fault: &str,
        diagnostics: &mut Diagnostics,
    ) -> Reported {
        let message = format!("internal error: {}", self.describe(instance, fault));
        diagnostics.error(Span::default(), Diag::Internal, message)
    }
}

fn panic_message(payload: &(dyn Any + Send)) -> &str {
    match payload.downcast_ref::<String>() {
        Some(message) => message,
        None => payload.downcast_ref().copied().unwrap_or("it panicked"),
    }
}

/// The instructions in the blocks of all functions. It looks at none of them, as it runs after every
/// change that is traced.
fn placed_count(program: &Program) -> usize {
    let functions = program.functions.iter();
    let blocks = functions.flat_map(|(_, function)| function.blocks.iter());
    blocks.map(|(_, block)| block.insts.len()).sum()
}

//! Running a pipeline.

use std::panic::{self, AssertUnwindSafe};

use hlslc_common::fixed_function::FixedFunction;
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::Program;
use hlslc_vsir::verify::verify;
use tracing::field::Empty;

use super::Pipeline;
use super::pipeline::Step;
use crate::{Context, Outcome, Pass};

/// Sees a program around each pass.
pub trait Observer {
    /// An optional pass is numbered for bisection, from 1. It runs unless `skipped`.
    fn before(&mut self, pass: &Pass, program: &Program, number: Option<usize>, skipped: bool);

    /// An error stops the compile.
    fn after(&mut self, pass: &Pass, program: &Program, changed: bool) -> Result<(), String>;

    /// The pass panicked, or broke a rule. What this gives is added to the error.
    fn failed(&mut self, pass: &Pass, fault: &str) -> String;
}

/// Runs the pass of this name from another crate, and says whether it changed anything.
type Outside<'a> = &'a dyn Fn(&str, &mut Program, &mut Diagnostics) -> bool;

/// Runs pipelines on one shader.
#[non_exhaustive]
pub struct Manager<'a> {
    /// Whether the verifier runs after every pass. It does in debug builds.
    pub verify: bool,
    /// Optional passes after this many are skipped.
    pub bisect: Option<usize>,
    pub observer: Option<&'a mut dyn Observer>,
    /// For [`Context::fixed_function`].
    pub fixed_function: Option<&'a FixedFunction>,
    /// The verifier always follows it.
    pub outside: Outside<'a>,
    optional_so_far: usize,
}

impl Default for Manager<'_> {
    fn default() -> Self {
        Self {
            verify: cfg!(debug_assertions),
            bisect: None,
            observer: None,
            fixed_function: None,
            outside: &|_, _, _| panic!("nothing was given to run it"),
            optional_so_far: 0,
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
        if self.verify
            && let Err(fault) = verify(program)
        {
            return Err(diagnostics.error(
                Span::default(),
                Diag::Internal,
                format!("internal error: before the passes: {fault}"),
            ));
        }
        let mut context = Context {
            fixed_function: self.fixed_function,
            ..Context::new(diagnostics)
        };
        pipeline
            .steps
            .iter()
            .try_for_each(|step| self.step(step, program, &mut context).map(drop))
    }

    fn step(&mut self, step: &Step, program: &mut Program, context: &mut Context<'_>) -> Outcome {
        let (most, body) = match step {
            Step::Pass(pass) => return self.pass(pass, program, context),
            Step::Repeat { most, body } => (*most as usize, body),
        };
        // Once every step has seen this very program, the rest of the round would change nothing.
        let (mut changed, mut quiet) = (false, 0);
        for step in body.iter().cycle().take(most * body.len()) {
            (changed, quiet) = if self.step(step, program, context)? {
                (true, 0)
            } else {
                (changed, quiet + 1)
            };
            if quiet == body.len() {
                break;
            }
        }
        Ok(changed)
    }

    fn pass(&mut self, pass: &Pass, program: &mut Program, context: &mut Context<'_>) -> Outcome {
        let optional = !pass.required && pass.takes == pass.gives;
        self.optional_so_far += usize::from(optional);
        let skipped = optional
            && self
                .bisect
                .is_some_and(|limit| self.optional_so_far > limit);
        if let Some(observer) = &mut self.observer {
            observer.before(
                pass,
                program,
                optional.then_some(self.optional_so_far),
                skipped,
            );
        }
        if skipped {
            return Ok(false);
        }
        if program.stage != pass.takes {
            return Err(self.fail(
                pass,
                &format!("it was given {} VSIR", <&str>::from(program.stage)),
                context,
            ));
        }

        let span = tracing::info_span!("pass", name = pass.name, changed = Empty, removed = Empty);
        let count_before = (!span.is_disabled()).then(|| program.instruction_count());
        let run = || match pass.run {
            Some(run) => run(program, context),
            None => Ok((self.outside)(pass.name, program, context.diagnostics)),
        };
        let outcome = span.in_scope(|| panic::catch_unwind(AssertUnwindSafe(run)));
        let changed = outcome.unwrap_or_else(|payload| {
            let text = payload
                .downcast_ref::<String>()
                .map(String::as_str)
                .or_else(|| payload.downcast_ref().copied());
            // Unwinding goes on, so that whoever catches it can add the panic's place.
            panic::resume_unwind(Box::new(self.describe(pass, text.unwrap_or("it panicked"))))
        })?;
        context.diagnostics.check()?;
        program.stage = pass.gives;
        if let Some(before) = count_before {
            span.record("changed", changed).record(
                "removed",
                before as i64 - program.instruction_count() as i64,
            );
        }
        drop(span);

        if changed && !pass.keeps_cfg {
            context.analyses.clear();
        }
        if self.verify || pass.run.is_none() {
            let _span = tracing::info_span!("verify").entered();
            verify(program).map_err(|fault| self.fail(pass, &fault.to_string(), context))?;
            if !context.analyses.are_current(program) {
                return Err(self.fail(
                    pass,
                    "it changed the CFG, but claims that it did not",
                    context,
                ));
            }
        }
        if let Some(observer) = &mut self.observer {
            let _span = tracing::info_span!("observe").entered();
            observer
                .after(pass, program, changed)
                .map_err(|fault| self.fail(pass, &fault, context))?;
        }
        Ok(changed)
    }

    #[cold]
    fn describe(&mut self, pass: &Pass, fault: &str) -> String {
        let addition = self
            .observer
            .as_mut()
            .map(|observer| observer.failed(pass, fault))
            .unwrap_or_default();
        format!("in the pass '{}': {fault}{addition}", pass.name)
    }

    #[cold]
    fn fail(&mut self, pass: &Pass, fault: &str, context: &mut Context<'_>) -> Reported {
        context.diagnostics.error(
            Span::default(),
            Diag::Internal,
            format!("internal error: {}", self.describe(pass, fault)),
        )
    }
}

#[cfg(test)]
mod tests {
    use hlslc_common::{Flags, OptimisationLevel, Profile};
    use hlslc_vsir::{Block, Function, Terminator};

    use super::*;

    /// These keep their state in the thread group size: two counters, and a log of decimal digits.
    fn count_down<const WHICH: usize>(program: &mut Program, _: &mut Context<'_>) -> Outcome {
        let state = &mut program.attributes.thread_group;
        state[2] = state[2] * 10 + WHICH as u32 + 1;
        Ok(state[WHICH]
            .checked_sub(1)
            .map(|less| state[WHICH] = less)
            .is_some())
    }

    const PASSES: [Pass; 3] = [
        Pass::new("one", "", count_down::<0>),
        Pass::new("two", "", count_down::<1>).required(),
        Pass::new("boom", "", |_, _| panic!("no luck")),
    ];

    fn log(text: &str, counters: [u32; 2], bisect: Option<usize>) -> u32 {
        let mut program = Program::new(Profile::parse("cs_5_0").unwrap(), Flags::empty());
        let mut main = Function::default();
        main.blocks.alloc(Block {
            terminator: Terminator::Return(Default::default()),
            ..Block::default()
        });
        program.entry = Some(program.functions.alloc(main));
        program.attributes.thread_group = [counters[0], counters[1], 0];
        let pipeline = Pipeline::parse(text, OptimisationLevel::O1, &PASSES).unwrap();
        Manager {
            bisect,
            verify: false,
            ..Manager::default()
        }
        .run(&pipeline, &mut program, &mut Diagnostics::new(""))
        .unwrap();
        program.attributes.thread_group[2]
    }

    #[test]
    fn a_repeat_stops_when_nothing_changes_or_at_its_bound() {
        assert_eq!(log("repeat(one, two)", [2, 0], None), 12121);
        assert_eq!(log("repeat(one, two)", [0, 0], None), 12);
        assert_eq!(log("repeat<3>(one), repeat()", [99, 0], None), 111);
    }

    #[test]
    fn bisection_skips_only_optional_passes() {
        assert_eq!(log("one, two, one, two, one", [9, 9], Some(1)), 122);
    }

    #[test]
    #[should_panic = "in the pass 'boom': no luck"]
    fn a_panic_names_its_pass() {
        log("one, boom", [0, 0], None);
    }
}

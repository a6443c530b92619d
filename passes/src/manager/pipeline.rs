//! A pipeline, and the rules on the order of its passes.

use std::fmt;

use hlslc_common::OptimisationLevel;
use hlslc_vsir::Stage;

use super::PipelineError;
use super::parse::Parser;
use crate::{Argument, Arguments, Necessity, Parameter, Pass};

/// One mention of a pass in a pipeline. It prints as pipeline text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instance {
    pub pass: Pass,
    pub arguments: Arguments,
}

impl Instance {
    /// That of the pass, but a partly required pass with the switch `required` is required.
    pub fn necessity(&self) -> Necessity {
        match self.pass.necessity() {
            Necessity::PartlyRequired if self.arguments.is_on(Parameter::REQUIRED.name) => {
                Necessity::Required
            }
            other => other,
        }
    }

    /// What has to run when the optional work is left out, if anything.
    pub(super) fn required_part(&self) -> Option<Self> {
        match self.necessity() {
            Necessity::Optional => None,
            Necessity::Required => Some(self.clone()),
            Necessity::PartlyRequired => {
                let mut part = self.clone();
                part.arguments.push(Parameter::REQUIRED.name, Argument::On);
                Some(part)
            }
        }
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.pass.name, self.arguments)
    }
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Pass(Instance),
    Repeat {
        rounds: u32,
        body: Vec<Step>,
    },
    /// A built-in pipeline. Its name, which has no level, is kept for edits to refer to.
    Named {
        name: &'static str,
        body: Vec<Step>,
    },
}

impl Step {
    /// The name of the pass or pipeline.
    pub fn name(&self) -> Option<&'static str> {
        match self {
            Step::Pass(instance) => Some(instance.pass.name),
            Step::Named { name, .. } => Some(name),
            Step::Repeat { .. } => None,
        }
    }

    /// The passes in this step, in order.
    pub fn passes(&self) -> Vec<&Pass> {
        passes_of(std::slice::from_ref(self))
    }
}

fn passes_of(steps: &[Step]) -> Vec<&Pass> {
    let instances = instances_of(steps).into_iter();
    instances.map(|instance| &instance.pass).collect()
}

fn instances_of(steps: &[Step]) -> Vec<&Instance> {
    fn collect<'a>(steps: &'a [Step], all: &mut Vec<&'a Instance>) {
        for step in steps {
            match step {
                Step::Pass(instance) => all.push(instance),
                Step::Repeat { body, .. } | Step::Named { body, .. } => collect(body, all),
            }
        }
    }
    let mut all = Vec::new();
    collect(steps, &mut all);
    all
}

/// Passes in order, with all names resolved. It prints as text that parses back.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    pub(super) steps: Vec<Step>,
}

impl Pipeline {
    /// `level` chooses among the pipelines that a name stands for. `outside` are passes beyond the
    /// built-in ones; one of them takes the place of a built-in pass of its name.
    pub fn parse(
        text: &str,
        level: OptimisationLevel,
        outside: &[Pass],
    ) -> Result<Self, PipelineError> {
        let parser = Parser {
            rest: text,
            level,
            outside,
        };
        Ok(Self {
            steps: parser.all(0)?,
        })
    }

    /// Each pass, as often as the text names it.
    pub fn passes(&self) -> Vec<&Pass> {
        passes_of(&self.steps)
    }

    pub(super) fn instances(&self) -> Vec<&Instance> {
        instances_of(&self.steps)
    }

    /// Checks that the passes can run in this order on a program in `stage`, and gives the stage
    /// that it ends in. A pass that another must follow, but that the pipeline does not name, is
    /// taken to have run already.
    pub fn check(&self, stage: Stage) -> Result<Stage, PipelineError> {
        let passes = self.passes();
        let first_mention = |name: &str| passes.iter().position(|pass| pass.name == name);
        for (position, pass) in passes.iter().enumerate() {
            for earlier in pass.after {
                if first_mention(earlier).is_some_and(|first| first > position) {
                    return Err(PipelineError::Order {
                        pass: pass.name,
                        earlier,
                    });
                }
            }
        }
        stage_after(&self.steps, stage)
    }

    /// The passes and repeats, with each named pipeline replaced by its steps.
    pub(super) fn flat_steps(&self) -> Vec<&Step> {
        flatten(&self.steps)
    }
}

fn flatten(steps: &[Step]) -> Vec<&Step> {
    let mut flat = Vec::new();
    for step in steps {
        match step {
            Step::Named { body, .. } => flat.extend(flatten(body)),
            Step::Pass(_) | Step::Repeat { .. } => flat.push(step),
        }
    }
    flat
}

fn stage_after(steps: &[Step], mut stage: Stage) -> Result<Stage, PipelineError> {
    for step in steps {
        stage = match step {
            Step::Pass(Instance { pass, .. }) if pass.takes == stage => pass.gives,
            Step::Pass(Instance { pass, .. }) => {
                return Err(PipelineError::Stage {
                    pass: pass.name,
                    takes: pass.takes,
                    found: stage,
                });
            }
            Step::Named { body, .. } => stage_after(body, stage)?,
            Step::Repeat { body, .. } => match stage_after(body, stage)? {
                same if same == stage => same,
                // The second round would start in another stage than the first.
                other => stage_after(body, other)?,
            },
        };
    }
    Ok(stage)
}

impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_steps(&self.steps, out)
    }
}

fn write_steps(steps: &[Step], out: &mut fmt::Formatter<'_>) -> fmt::Result {
    for (position, step) in flatten(steps).into_iter().enumerate() {
        if position > 0 {
            out.write_str(", ")?;
        }
        match step {
            Step::Pass(instance) => write!(out, "{instance}")?,
            Step::Named { body, .. } => write_steps(body, out)?,
            Step::Repeat { rounds, body } => {
                write!(out, "repeat<{rounds}>(")?;
                write_steps(body, out)?;
                out.write_str(")")?;
            }
        }
    }
    Ok(())
}

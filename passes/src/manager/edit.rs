//! Small changes to a pipeline: inserting passes, and disabling one.

use hlslc_common::OptimisationLevel;

use super::pipeline::Step;
use super::registry::{find_pass, find_pipeline, is_in_a_pipeline, resolve_alias, unknown};
use super::{Pipeline, PipelineError};
use crate::{Necessity, Pass};

/// A change to every place where a pipeline names a pass or another pipeline.
#[derive(Clone, Debug)]
pub struct Edit {
    anchor: &'static str,
    change: Change,
}

#[derive(Clone, Debug)]
enum Change {
    InsertBefore(Pipeline),
    InsertAfter(Pipeline),
    Disable,
}

impl Edit {
    /// Runs `inserted` before each mention of `anchor`, a pass or a pipeline.
    pub fn insert_before(
        anchor: &str,
        inserted: Pipeline,
        outside: &[Pass],
    ) -> Result<Self, PipelineError> {
        Self::new(anchor, Change::InsertBefore(inserted), outside)
    }

    /// Runs `inserted` after each mention of `anchor`, a pass or a pipeline.
    pub fn insert_after(
        anchor: &str,
        inserted: Pipeline,
        outside: &[Pass],
    ) -> Result<Self, PipelineError> {
        Self::new(anchor, Change::InsertAfter(inserted), outside)
    }

    /// Leaves out the optional work of a pass, or of all the passes of a pipeline.
    pub fn disable(name: &str, outside: &[Pass]) -> Result<Self, PipelineError> {
        if let Some(pass) = find_pass(resolve_alias(name), outside)
            && pass.necessity() == Necessity::Required
        {
            return Err(PipelineError::CannotDisable(pass.name));
        }
        Self::new(name, Change::Disable, outside)
    }

    pub(super) fn before(anchor: &'static str, inserted: Pipeline) -> Self {
        let change = Change::InsertBefore(inserted);
        Self { anchor, change }
    }

    fn new(name: &str, change: Change, outside: &[Pass]) -> Result<Self, PipelineError> {
        let anchor = find_pass(resolve_alias(name), outside)
            .map(|pass| pass.name)
            .or_else(|| Some(find_pipeline(name, OptimisationLevel::O1)?.0))
            .ok_or_else(|| unknown(name, outside))?;
        Ok(Self { anchor, change })
    }

    /// The pass or pipeline that the edit refers to.
    pub fn anchor(&self) -> &'static str {
        self.anchor
    }

    /// Makes the change, and says whether `pipeline` names the anchor.
    pub fn apply(&self, pipeline: &mut Pipeline) -> bool {
        self.apply_to_steps(&mut pipeline.steps)
    }

    fn apply_to_steps(&self, steps: &mut Vec<Step>) -> bool {
        let mut found = false;
        for mut step in std::mem::take(steps) {
            if step.name() != Some(self.anchor) {
                if let Step::Repeat { body, .. } | Step::Named { body, .. } = &mut step {
                    found |= self.apply_to_steps(body);
                }
                steps.push(step);
                continue;
            }
            found = true;
            match &self.change {
                Change::InsertBefore(inserted) => {
                    steps.extend_from_slice(&inserted.steps);
                    steps.push(step);
                }
                Change::InsertAfter(inserted) => {
                    steps.push(step);
                    steps.extend_from_slice(&inserted.steps);
                }
                Change::Disable => steps.extend(self.required_part(step)),
            }
        }
        found
    }

    fn required_part(&self, mut step: Step) -> Option<Step> {
        match &mut step {
            Step::Pass(instance) => {
                // Disabling a pipeline spares the passes that a user has inserted into it.
                let name = instance.pass.name;
                if name == self.anchor || is_in_a_pipeline(name) {
                    *instance = instance.required_part()?;
                }
            }
            Step::Repeat { body, .. } | Step::Named { body, .. } => {
                let steps = body.drain(..);
                *body = steps.filter_map(|step| self.required_part(step)).collect();
            }
        }
        Some(step)
    }
}

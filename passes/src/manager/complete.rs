//! Making a whole pipeline of a user's list, with the help of the target's default pipeline.

use hlslc_vsir::Stage;

use super::pipeline::Step;
use super::registry::is_in_a_pipeline;
use super::{Edit, Pipeline, PipelineError};
use crate::{Necessity, Pass};

impl Pipeline {
    /// This list, followed by the rest of `default`, for a program in `stage`.
    ///
    /// The rest starts where the list stops naming the default's required passes in their order.
    /// So a list that names them all runs as it is, and `generic, mine` is followed by all that
    /// follows `generic`. The steps of `default` for stages before `stage` are taken to have run.
    pub fn completed(&self, default: &Self, stage: Stage) -> Result<Self, PipelineError> {
        let mut whole = self.with_implied_passes(default);
        let reached = whole.check(stage)?;
        let default = default.starting_at(stage);
        let default_steps = default.flat_steps();

        let Some(gap) = find_gap(&whole.passes(), &default_steps) else {
            return Ok(whole);
        };
        whole.steps.extend(gap.rest(&default_steps, reached)?);
        whole.check(stage)?;
        Ok(whole)
    }

    /// What is left of this default pipeline for a program in `stage` that has been through `done`.
    pub fn resumed(&self, done: &[&Pass], stage: Stage) -> Result<Self, PipelineError> {
        self.check_is_on_the_way(done)?;
        let known_from = done.first().map_or(stage, |pass| pass.takes);
        let whole = self.starting_at(known_from);
        let steps = whole.flat_steps();
        let Some(mut gap) = find_gap(done, &steps) else {
            return Ok(Self::default());
        };
        // A repeat in which the list ends may have had more rounds to go.
        if let Some(step @ Step::Repeat { .. }) = steps[..gap.resume_at].last()
            && let Some(last) = done.last()
            && step.passes().iter().any(|pass| pass.name == last.name)
        {
            gap.resume_at -= 1;
        }
        let rest = gap.rest(&steps, stage)?;
        Ok(Self { steps: rest })
    }

    /// Fails if one of the passes that are `done` has fitted the program to another target.
    pub fn check_is_on_the_way(&self, done: &[&Pass]) -> Result<(), PipelineError> {
        for pass in done {
            let is_optional = pass.necessity() == Necessity::Optional;
            if !is_optional && !self.names(pass.name) && is_in_a_pipeline(pass.name) {
                return Err(PipelineError::OtherTarget(pass.name));
            }
        }
        Ok(())
    }

    /// The steps for `stage` and the stages after it.
    fn starting_at(&self, stage: Stage) -> Self {
        let is_due = |step: &&Step| step.passes().iter().all(|pass| pass.takes >= stage);
        let steps = self.flat_steps().into_iter().filter(is_due).cloned();
        Self {
            steps: steps.collect(),
        }
    }

    /// Gives this pipeline back if it takes a program in `stage` to the stage that `default` ends
    /// in, which is the one that the target's writer takes.
    pub fn ending_like(self, default: &Self, stage: Stage) -> Result<Self, PipelineError> {
        let wanted = default.check(Stage::Generic)?;
        let found = self.check(stage)?;
        if found != wanted {
            return Err(PipelineError::Writer { wanted, found });
        }
        Ok(self)
    }

    /// This pipeline with the passes that a user has added to `other`, which is a pipeline for
    /// another target. Each goes after the nearest pass before it that both pipelines have. A pass
    /// for a stage that this pipeline does not reach is left out.
    #[must_use]
    pub fn with_additions_of(&self, other: &Self) -> Self {
        let mut steps: Vec<Step> = self.flat_steps().into_iter().cloned().collect();
        // The steps before this one stand for the passes of `other` that have been looked at.
        let mut next: usize = 0;
        for instance in other.instances() {
            let pass = &instance.pass;
            if self.names(pass.name) {
                let holds_it = |step: &Step| step.passes().iter().any(|own| own.name == pass.name);
                // The last step that was passed may be a repeat with more of the same passes.
                let from = next.saturating_sub(1);
                if let Some(offset) = steps[from..].iter().position(holds_it) {
                    next = from + offset + 1;
                }
            } else if !is_in_a_pipeline(pass.name)
                && let Some(position) =
                    (next..=steps.len()).find(|&at| stage_after(&steps[..at]) == pass.takes)
            {
                steps.insert(position, Step::Pass(instance.clone()));
                next = position + 1;
            }
        }
        Self { steps }
    }

    /// Adds each pass of `default` that the list leaves out but [implies](Pass::implied_before).
    fn with_implied_passes(&self, default: &Self) -> Self {
        let mut whole = self.clone();
        // Each anchor, with the pass that has been put in front of it.
        let mut added: Vec<(&str, &str)> = Vec::new();
        // From the last to the first, since one implied pass may imply another.
        for instance in default.instances().into_iter().rev() {
            let Some(mut anchor) = instance.pass.implied_before else {
                continue;
            };
            if !whole.names(instance.pass.name) {
                // Passes with one anchor keep the order that they have in `default`.
                while let Some(&(_, front)) = added.iter().find(|(known, _)| *known == anchor) {
                    anchor = front;
                }
                added.push((anchor, instance.pass.name));
                let steps = vec![Step::Pass(instance.clone())];
                Edit::before(anchor, Self { steps }).apply(&mut whole);
            }
        }
        whole
    }

    fn names(&self, name: &str) -> bool {
        self.passes().iter().any(|pass| pass.name == name)
    }
}

/// The stage that the first `steps` of a whole pipeline leave a program in.
fn stage_after(steps: &[Step]) -> Stage {
    let last = steps.iter().flat_map(Step::passes).last();
    last.map_or(Stage::Generic, |pass| pass.gives)
}

/// The first required pass that a list leaves out.
struct Gap {
    missing: &'static str,
    /// The first step of the default that the list has not stood in for.
    resume_at: usize,
}

impl Gap {
    /// The steps of `default` that are to follow a list which has `reached` a stage.
    fn rest(&self, default: &[&Step], reached: Stage) -> Result<Vec<Step>, PipelineError> {
        let rest = &default[self.resume_at..];
        let first = rest.iter().flat_map(|step| step.passes()).next();
        if first.is_some_and(|pass| pass.takes < reached) {
            return Err(PipelineError::Required {
                missing: self.missing,
                required: required_by_step(default).concat(),
            });
        }
        Ok(rest.iter().map(|&step| step.clone()).collect())
    }
}

fn find_gap(list: &[&Pass], default: &[&Step]) -> Option<Gap> {
    let mut unmatched = list;
    let mut resume_at = 0;
    for (position, required) in required_by_step(default).into_iter().enumerate() {
        if required.is_empty() {
            // An optional step that the list names here has had its turn.
            let is_named = |pass: &&Pass| unmatched.iter().any(|own| own.name == pass.name);
            if resume_at == position && default[position].passes().iter().all(is_named) {
                resume_at += 1;
            }
            continue;
        }
        for name in required {
            let Some(found) = unmatched.iter().position(|pass| pass.name == name) else {
                return Some(Gap {
                    missing: name,
                    resume_at,
                });
            };
            unmatched = &unmatched[found + 1..];
        }
        resume_at = position + 1;
    }
    None
}

/// For each step, the passes that are not optional and that no earlier step has.
fn required_by_step(steps: &[&Step]) -> Vec<Vec<&'static str>> {
    let mut seen = Vec::new();
    let mut by_step = Vec::new();
    for step in steps {
        let start = seen.len();
        for pass in step.passes() {
            if pass.necessity() != Necessity::Optional && !seen.contains(&pass.name) {
                seen.push(pass.name);
            }
        }
        by_step.push(seen[start..].to_vec());
    }
    by_step
}

//! Making a whole pipeline of a user's list, with the help of the target's default pipeline.

use hlslc_vsir::Stage;

use super::pipeline::Step;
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
        let mut default_steps = default.flat_steps();
        default_steps.retain(|step| step.passes().iter().all(|pass| pass.takes >= stage));

        let Some(gap) = find_gap(&whole.passes(), &default_steps) else {
            return Ok(whole);
        };
        let rest = &default_steps[gap.resume_at..];
        let first_of_rest = rest.iter().flat_map(|step| step.passes()).next();
        if first_of_rest.is_some_and(|pass| pass.takes < reached) {
            let required = required_by_step(&default_steps).concat();
            return Err(PipelineError::Required {
                missing: gap.missing,
                required,
            });
        }
        whole.steps.extend(rest.iter().map(|&step| step.clone()));
        whole.check(stage)?;
        Ok(whole)
    }

    /// Adds each pass of `default` that the list leaves out but [implies](Pass::implied_before).
    fn with_implied_passes(&self, default: &Self) -> Self {
        let mut whole = self.clone();
        // From the last to the first, since one implied pass may imply another.
        for instance in default.instances().into_iter().rev() {
            let Some(anchor) = instance.pass.implied_before else {
                continue;
            };
            if !whole.names(instance.pass.name) {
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

/// The first required pass that a list leaves out.
struct Gap {
    missing: &'static str,
    /// The first step of the default that the list has not stood in for.
    resume_at: usize,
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

//! The report of a difference, with only the inputs that it needs.
//!
//! A shader reads hundreds of inputs and uniforms, and a fault depends on a few. They are found by
//! delta debugging (Zeller and Hildebrandt, "Simplifying and Isolating Failure-Inducing Input"):
//! runs of inputs are set to zero, and stay so if the trial still finds a difference.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::trial::{Ending, Trial};
use crate::outcome::Written;

/// The search stops at either limit, and the inputs that it has not ruled out are reported.
const MOST_ATTEMPTS: usize = 256;
const MOST_STEPS: u64 = 20_000_000;

/// How many inputs a report shows.
const MOST_SHOWN: usize = 16;

/// `how` is what `trial`, whose place among the trials is `number`, has found to differ.
pub(super) fn describe(trial: &mut Trial<'_>, number: u32, how: String) -> String {
    let all = inputs_read(trial);
    let mut report = zero_needless_inputs(trial, all.keys().cloned().collect()).unwrap_or(how);
    let mut needed = inputs_read(trial);
    needed.retain(|_, value| value.bits != 0);

    let _ = write!(report, "\nin trial {number}");
    if !all.is_empty() {
        report.push_str(", with");
    }
    for (name, value) in needed.iter().take(MOST_SHOWN) {
        let _ = write!(report, "\n  {name} = {value},");
    }
    match needed.len() {
        0 if all.is_empty() => {}
        0 => report.push_str(" 0 for all inputs and uniforms"),
        1..=MOST_SHOWN => report.push_str("\n  and 0 for all other inputs and uniforms"),
        count => _ = write!(report, "\n  and {} more", count - MOST_SHOWN),
    }
    report
}

fn inputs_read(trial: &mut Trial<'_>) -> BTreeMap<String, Written> {
    trial.environment.log = Some(Default::default());
    trial.run_both();
    let log = trial.environment.log.take();
    log.unwrap_or_default().into_inner()
}

/// Leaves the trial's environment with as few of `inputs` as the search gets to. Gives what differs
/// then, unless every input was needed.
fn zero_needless_inputs(trial: &mut Trial<'_>, mut inputs: Vec<String>) -> Option<String> {
    let step_limit = trial.steps().saturating_add(MOST_STEPS);
    let mut attempts = 0;
    let mut difference = None;
    let mut run_length = inputs.len();
    while run_length > 0 {
        let mut start = 0;
        while start < inputs.len() && attempts < MOST_ATTEMPTS && trial.steps() < step_limit {
            attempts += 1;
            let run = start..inputs.len().min(start + run_length);
            let others = inputs[..run.start].iter().chain(&inputs[run.end..]);
            let fewer: BTreeSet<String> = others.cloned().collect();
            let previous = trial.environment.non_zero.replace(fewer);
            if let Ending::Differed(how) = trial.judge() {
                difference = Some(how);
                inputs.drain(run);
            } else {
                trial.environment.non_zero = previous;
                start = run.end;
            }
        }
        run_length /= 2;
    }
    difference
}

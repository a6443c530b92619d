//! Runs two programs on the same seeded inputs, and compares all that they write.
//!
//! The first program is the *reference*. A *trial* runs both on one set of inputs. A value that
//! differs is a *suspect*, and is cleared only if a further run shows that the reference leaves it
//! undefined, or that rounding moves it as far. All limits count steps of the interpreter, so a
//! verdict is the same on every machine.

mod report;
mod suspect;
#[cfg(test)]
mod tests;
mod trial;

use hlslc_vsir::Program;
use hlslc_vsir::verify::verify;

pub use self::suspect::{ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE};
use self::trial::{Agreement, Ending, Trial};
use crate::environment::Environment;
use crate::landmarks::landmarks;
use crate::seeded::{Seeded, Style, mix};
use crate::stages::Presets;

/// The trials take turns among these.
const STYLES: [Style; 8] = [
    Style::Unit,
    Style::Signed,
    Style::Landmarks,
    Style::Coarse,
    Style::Wide,
    Style::Bits,
    Style::Signed,
    Style::Landmarks,
];

/// What the two programs are to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// Two shaders that should do the same.
    Peers,
    /// One program before and after a pass. The pass may rely on what the source promises about its
    /// loops, and on Direct3D 9's rules for selects.
    AcrossAPass,
}

impl Relation {
    /// What a report calls the two.
    fn names(self) -> [&'static str; 2] {
        match self {
            Self::Peers => ["the first shader", "the second"],
            Self::AcrossAPass => ["the program before the pass", "the one after it"],
        }
    }
}

/// How thoroughly to compare.
#[derive(Clone, Debug)]
pub struct Trials {
    pub seed: u64,
    /// The number of sets of inputs.
    pub count: u32,
    /// Once the trials have taken this many steps, and each style of input has had its turn, no
    /// more are started.
    pub step_budget: u64,
    /// Once they have taken this many, none is started at all. A trial is dropped if all the
    /// invocations of the reference take more than twice this.
    pub step_ceiling: u64,
    /// Keeps every float input from 0 to 1, as `ps_1_x` needs.
    pub unit_inputs: bool,
    /// The second program may write outputs that the first does not declare.
    pub allow_extra_outputs: bool,
    pub relation: Relation,
}

impl Default for Trials {
    fn default() -> Self {
        Self {
            seed: 0,
            count: 256,
            step_budget: 20_000_000,
            step_ceiling: 40_000_000,
            unit_inputs: false,
            allow_extra_outputs: false,
            relation: Relation::Peers,
        }
    }
}

impl Trials {
    /// For a program before and after a pass.
    pub fn between_passes() -> Self {
        Self {
            count: 32,
            step_budget: 250_000,
            step_ceiling: 2_000_000,
            allow_extra_outputs: true,
            relation: Relation::AcrossAPass,
            ..Self::default()
        }
    }

    fn style(&self, number: u32) -> Style {
        if self.unit_inputs {
            Style::Unit
        } else {
            STYLES[number as usize % STYLES.len()]
        }
    }

    fn may_start(&self, number: u32, steps: u64) -> bool {
        let is_first_turn = (number as usize) < STYLES.len();
        steps <= self.step_ceiling && (is_first_turn || steps <= self.step_budget)
    }
}

/// What a comparison found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Same,
    /// The first value that differs, and on the lines after it the inputs that show it.
    Different(String),
    /// Why nothing could be compared.
    Incomparable(String),
}

/// A verdict, and the work behind it.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub verdict: Verdict,
    /// The trials that both programs ran to the end.
    pub trials: u32,
    /// The values that agreed.
    pub agreed: u64,
    /// The values that differed, but that depend as strongly on rounding or on something undefined.
    pub ill_conditioned: u64,
    /// For each program, [`Outcome::visits`](crate::Outcome::visits) summed over the trials.
    pub visits: [Vec<Vec<u64>>; 2],
}

/// Compares `other` with `reference`. Where the reference's result is undefined, or comes by way of
/// an infinity or a NaN, the other's may be anything.
pub fn compare(reference: &Program, other: &Program, trials: &Trials) -> Comparison {
    compare_with_preshaders([reference, other], [&|_| Presets::new(); 2], trials)
}

/// Computes some of a program's constants from the environment.
pub type Preshader<'a> = &'a dyn Fn(&dyn Environment) -> Presets;

/// [`compare`], for the shaders of an effect.
pub fn compare_with_preshaders(
    programs: [&Program; 2],
    preshaders: [Preshader<'_>; 2],
    trials: &Trials,
) -> Comparison {
    let no_visits = |program: &Program| {
        let functions = program.functions.iter();
        functions.map(|(_, it)| vec![0; it.blocks.len()]).collect()
    };
    let mut comparison = Comparison {
        verdict: Verdict::Same,
        trials: 0,
        agreed: 0,
        ill_conditioned: 0,
        visits: programs.map(no_visits),
    };
    comparison.verdict = match find_obstacle(programs) {
        Some(why) => Verdict::Incomparable(why),
        None => comparison.run_trials(programs, preshaders, trials),
    };
    comparison
}

/// Why the programs cannot be run side by side.
fn find_obstacle(programs: [&Program; 2]) -> Option<String> {
    for (program, which) in programs.into_iter().zip(["first", "second"]) {
        if let Err(error) = verify(program) {
            return Some(format!("the {which} shader is invalid: {error}"));
        }
    }
    if programs.iter().any(|program| program.is_library()) {
        return Some("a library is compared shader by shader".into());
    }
    let [of_first, of_second] = programs.map(|program| program.attributes.ray_stage);
    if of_first != of_second {
        return Some("they are of different stages of ray tracing".into());
    }
    let [first, second] = programs.map(|program| program.profile);
    (first.kind != second.kind)
        .then(|| format!("one is a {first} shader and the other a {second} shader"))
}

impl Comparison {
    fn run_trials(
        &mut self,
        programs: [&Program; 2],
        preshaders: [Preshader<'_>; 2],
        trials: &Trials,
    ) -> Verdict {
        let landmarks = landmarks(programs);
        let mut steps = 0;
        let mut dropped_because = None;
        for number in 0..trials.count {
            if !trials.may_start(number, steps) {
                break;
            }
            let seed = mix(trials.seed, number.into());
            let kind = programs[0].profile.kind;
            let environment = Seeded::new(seed, trials.style(number), kind, &landmarks);
            let mut trial = Trial::new(programs, preshaders, environment, trials);
            match trial.judge() {
                Ending::Agreed(agreement) => self.add(&agreement),
                Ending::Dropped(why) => dropped_because = Some(why),
                Ending::Differed(how) => {
                    return Verdict::Different(report::describe(&mut trial, number, how));
                }
            }
            steps += trial.steps();
        }

        let [reference, _] = trials.relation.names();
        match dropped_because {
            Some(why) if self.trials == 0 => Verdict::Incomparable(format!("{reference} {why}")),
            _ if self.agreed == 0 && self.ill_conditioned > 0 => {
                Verdict::Incomparable(format!("all that {reference} writes is undefined"))
            }
            _ => Verdict::Same,
        }
    }

    fn add(&mut self, agreement: &Agreement) {
        self.trials += 1;
        self.agreed += agreement.agreed;
        self.ill_conditioned += agreement.ill_conditioned;
        let sums = self.visits.iter_mut().flatten().flatten();
        for (sum, visits) in sums.zip(agreement.visits.iter().flatten().flatten()) {
            *sum += visits;
        }
    }
}

//! One trial: both programs on one set of inputs, and the further runs that may clear a suspect.

use std::cell::Cell;
use std::collections::BTreeSet;

use hlslc_common::signature::Port;
use hlslc_vsir::Program;

use super::suspect::Suspect;
use super::{Preshader, Relation, Trials};
use crate::outcome::{Location, Outcome, Stopped};
use crate::races::{Poison, Race};
use crate::seeded::Seeded;
use crate::stages::{Settings, run_and_count, semantic_of};

/// How often the reference runs again with other garbage, in a trial with a suspect.
const GARBAGE_RERUNS: u64 = 4;
/// How often both programs then run with other rounding.
const ROUNDING_RERUNS: u64 = 12;
/// How often a program whose threads race runs again, to see whether that matters.
const RACE_RERUNS: u64 = 2;
/// How many times the reference's step limits any later run gets, since it may well take longer.
const PATIENCE: u64 = 8;

/// One of the two programs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Reference,
    Other,
}

pub(super) enum Ending {
    Agreed(Agreement),
    /// The reference gives no result for these inputs.
    Dropped(Stopped),
    /// What differs.
    Differed(String),
}

/// The counts of one trial for [`Comparison`](super::Comparison).
pub(super) struct Agreement {
    pub agreed: u64,
    pub ill_conditioned: u64,
    pub visits: [Vec<Vec<u64>>; 2],
}

pub(super) struct Trial<'a> {
    programs: [&'a Program; 2],
    preshaders: [Preshader<'a>; 2],
    pub environment: Seeded<'a>,
    trials: &'a Trials,
    /// Those of the reference's first run. All others are variations of them.
    settings: Settings,
    /// Of all runs so far.
    steps: Cell<u64>,
}

impl<'a> Trial<'a> {
    pub fn new(
        programs: [&'a Program; 2],
        preshaders: [Preshader<'a>; 2],
        environment: Seeded<'a>,
        trials: &'a Trials,
    ) -> Self {
        // If both have a preshader, its results are uniforms like any other.
        let [had_preshader, has_preshader] = programs.map(crate::runtime::has_preshader);
        let settings = Settings {
            pixel: environment.pixel(),
            total_step_limit: trials.step_ceiling.saturating_mul(2),
            obeys_unroll_counts: trials.relation == Relation::AcrossAPass,
            traces_resources: trials.relation == Relation::AcrossAPass,
            runs_preshader: has_preshader && !had_preshader,
            ..Settings::default()
        };
        Self {
            programs,
            preshaders,
            environment,
            trials,
            settings,
            steps: Cell::new(0),
        }
    }

    pub fn steps(&self) -> u64 {
        self.steps.get()
    }

    pub fn judge(&self) -> Ending {
        let first = match self.run(Side::Reference, self.settings.clone()) {
            Ok(outcome) => outcome,
            Err(why) => return Ending::Dropped(why),
        };
        let second = match self.run(Side::Other, self.patient()) {
            Ok(outcome) => outcome,
            Err(why) => return self.judge_endless(why),
        };

        let locations = written_by_either([&first, &second]);
        let mut suspects: Vec<Suspect<'_>> = locations
            .iter()
            .filter_map(|location| Suspect::if_different(location, [&first, &second]))
            .filter(|suspect| !self.is_left_open(suspect))
            .collect();
        let suspect_count = suspects.len();
        if suspect_count > 0
            && let Some(why) = self.broken_promise()
        {
            return Ending::Dropped(why);
        }
        self.clear_undefined(&mut suspects, &first);
        self.clear_unselected_infinities(&mut suspects);
        self.clear_rounding(&mut suspects);
        if let Some(suspect) = suspects.first() {
            return Ending::Differed(suspect.describe(self.trials.relation.names()));
        }
        if let Some(how) = self.find_new_race(&first, &second) {
            return Ending::Differed(how);
        }
        Ending::Agreed(Agreement {
            agreed: (locations.len() - suspect_count) as u64,
            ill_conditioned: suspect_count as u64,
            visits: [first.visits, second.visits],
        })
    }

    /// Only the second program has given no result. That is no fault if the reference, too, gives
    /// none under other garbage or rounding.
    fn judge_endless(&self, why: Stopped) -> Ending {
        if let Some(promise) = self.broken_promise() {
            return Ending::Dropped(promise);
        }
        if (1..=ROUNDING_RERUNS).any(|seed| self.run_rounded(Side::Reference, seed).is_err()) {
            return Ending::Dropped(why);
        }
        // Direct3D 9 keeps integers in floats, so a bound that is converted from a NaN stays one.
        if self.trials.relation == Relation::AcrossAPass
            && self.programs[1].profile.is_d3d9()
            && self
                .run(Side::Reference, self.with_other_garbage(0))
                .ok()
                .is_none_or(|it| it.had_non_finite)
        {
            return Ending::Dropped(why);
        }
        Ending::Differed(match self.trials.relation {
            Relation::Peers => format!("the second shader {why}"),
            Relation::AcrossAPass => format!("the program after the pass {why}"),
        })
    }

    /// Whether the suspect is an output that the reference does not write, but that the other may.
    fn is_left_open(&self, suspect: &Suspect<'_>) -> bool {
        suspect.values[0].is_none()
            && (self.trials.allow_extra_outputs || declares(self.programs[0], suspect.location))
    }

    /// A pass may rely on the source's promises, so inputs that break one show nothing.
    fn broken_promise(&self) -> Option<Stopped> {
        if self.trials.relation != Relation::AcrossAPass {
            return None;
        }
        let settings = Settings {
            checks_promises: true,
            ..self.settings.clone()
        };
        self.run(Side::Reference, settings).err()
    }

    /// Clears the suspects that change when the reference gets other garbage for all that it leaves
    /// undefined. `first` is its outcome with the usual garbage.
    fn clear_undefined(&self, suspects: &mut Vec<Suspect<'_>>, first: &Outcome) {
        for seed in 1..=GARBAGE_RERUNS {
            if suspects.is_empty() {
                return;
            }
            let settings = Settings {
                poison: Poison {
                    races: first.races.clone(),
                    seed,
                },
                ..self.with_other_garbage(seed)
            };
            match self.run(Side::Reference, settings) {
                Ok(rerun) => suspects.retain(|suspect| !suspect.is_undefined_in(&rerun)),
                // Even whether it ends depends on garbage.
                Err(_) => suspects.clear(),
            }
        }
    }

    /// Direct3D 9's vertex shaders have no select, so it is `b + c * (a - b)`, as in FXC, and an
    /// infinity in the value that is not selected reaches the result. This clears a suspect if the
    /// reference computes an infinity too, and the two agree once all infinities are made finite.
    fn clear_unselected_infinities(&self, suspects: &mut Vec<Suspect<'_>>) {
        let profile = self.programs[1].profile;
        if suspects.is_empty()
            || self.trials.relation != Relation::AcrossAPass
            || !(profile.is_d3d9() || profile.is_level9())
        {
            return;
        }
        let finite = |side| self.run(side, self.with_other_garbage(0));
        if let Ok(first) = finite(Side::Reference)
            && first.had_non_finite
            && let Ok(second) = finite(Side::Other)
        {
            suspects.retain(|it| Suspect::if_different(it.location, [&first, &second]).is_some());
        }
    }

    /// Clears the suspects that other rounding moves, in either program, about as far as they
    /// differ.
    fn clear_rounding(&self, suspects: &mut Vec<Suspect<'_>>) {
        for seed in 1..=ROUNDING_RERUNS {
            for side in [Side::Reference, Side::Other] {
                if suspects.is_empty() {
                    return;
                }
                match self.run_rounded(side, seed) {
                    Ok(rerun) => suspects.retain(|suspect| !suspect.moves_as_far_in(side, &rerun)),
                    Err(_) => suspects.clear(),
                }
            }
        }
    }

    /// Describes a result that the reference defines, but that depends on a race in the other.
    fn find_new_race(&self, first: &Outcome, second: &Outcome) -> Option<String> {
        // Where the reference's own stores clash, the source is at fault, and a compiler may reload
        // or keep a value.
        let own_races = first.races.0.values();
        let clashes = own_races.filter(|race| race.has_clashing_writes());
        let excused: BTreeSet<_> = clashes.map(|race| &race.memory).collect();
        let mut races = second.races.clone();
        races.0.retain(|_, race| !excused.contains(&race.memory));
        let example: &Race = races
            .0
            .values()
            .min_by_key(|it| !it.has_clashing_writes())?;

        for seed in 1..=RACE_RERUNS {
            let settings = Settings {
                poison: Poison {
                    races: races.clone(),
                    seed,
                },
                ..self.settings.clone()
            };
            // Garbage may keep a loop going, which says nothing about where results would differ.
            let Ok(poisoned) = self.run(Side::Other, settings) else {
                continue;
            };
            let mut suspects: Vec<Suspect<'_>> = written_by_either([second, &poisoned])
                .into_iter()
                .filter(|location| Suspect::if_different(location, [second, &poisoned]).is_some())
                .map(|location| Suspect::new(location, [first, &poisoned]))
                .collect();
            self.clear_undefined(&mut suspects, first);
            if let Some(Suspect { location, .. }) = suspects.first() {
                let culprit = match self.trials.relation {
                    Relation::Peers => "in the second shader",
                    Relation::AcrossAPass => "after the pass",
                };
                return Some(format!(
                    "{location} depends on the order of the threads only {culprit}, where {example}"
                ));
            }
        }
        None
    }

    /// Runs both programs once, for the sake of what they read.
    pub fn run_both(&self) {
        for side in [Side::Reference, Side::Other] {
            let _ = self.run(side, self.settings.clone());
        }
    }

    /// The reference also gets other garbage. The other program may not depend on any.
    fn run_rounded(&self, side: Side, seed: u64) -> Result<Outcome, Stopped> {
        let settings = match side {
            Side::Reference => self.with_other_garbage(seed),
            Side::Other => self.patient(),
        };
        let settings = Settings {
            rounding_seed: Some(seed),
            ..settings
        };
        self.run(side, settings)
    }

    fn with_other_garbage(&self, garbage_seed: u64) -> Settings {
        Settings {
            garbage_seed,
            non_finite_is_undefined: true,
            ..self.patient()
        }
    }

    fn patient(&self) -> Settings {
        Settings {
            step_limit: PATIENCE * self.settings.step_limit,
            total_step_limit: PATIENCE.saturating_mul(self.settings.total_step_limit),
            ..self.settings.clone()
        }
    }

    fn run(&self, side: Side, mut settings: Settings) -> Result<Outcome, Stopped> {
        settings.presets = self.preshaders[side as usize](&self.environment);
        let program = self.programs[side as usize];
        let (result, steps) = run_and_count(program, &self.environment, &settings);
        self.steps.set(self.steps.get() + steps);
        result
    }
}

fn written_by_either(outcomes: [&Outcome; 2]) -> BTreeSet<&Location> {
    let all = outcomes.into_iter();
    all.flat_map(|outcome| outcome.written.keys()).collect()
}

/// Whether `location` is an output in the program's signature.
fn declares(program: &Program, location: &Location) -> bool {
    let (Location::Output {
        semantic, index, ..
    }
    | Location::PatchConstant {
        semantic, index, ..
    }) = location
    else {
        return false;
    };
    program.elements.iter().any(|(_, element)| {
        element.port != Port::Input && element.index == *index && semantic_of(element) == *semantic
    })
}

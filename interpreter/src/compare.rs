//! Runs two programs on the same seeded inputs, and compares all that they write.

use std::cell::RefCell;
use std::collections::BTreeSet;

use hlslc_common::signature::Port;

use super::environment::Environment;
use super::landmarks::landmarks;
use super::outcome::{Location, Outcome, Stopped, Written};
use super::races::{Poison, Race, Races};
use super::seeded::{Seeded, Style, mix};
use super::stages::{Presets, Settings, run, semantic_of};
use hlslc_vsir::Program;
use hlslc_vsir::verify::verify;

/// Two floats are the same if they differ by no more than this plus [`RELATIVE_TOLERANCE`] times the larger.
pub const ABSOLUTE_TOLERANCE: f32 = 1e-5;
pub const RELATIVE_TOLERANCE: f32 = 1e-4;

/// How often the reference is run again with other garbage, in a trial with a difference.
const GARBAGE_RERUNS: u64 = 4;
/// How often a program whose threads race is run again, to see whether that matters.
const RACE_RERUNS: u64 = 2;
/// How often both programs are then run with other rounding.
const RERUNS: u64 = 12;
/// A difference is put down to rounding if it is at most this many times what other rounding does to the value.
const SPREAD_FACTOR: f64 = 8.0;
/// How many of the inputs that were read a report shows.
const SHOWN_INPUTS: usize = 48;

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

/// How thoroughly to compare.
#[derive(Clone, Debug)]
pub struct Trials {
    pub seed: u64,
    /// The number of sets of inputs.
    pub count: u32,
    /// Once the trials have taken this many steps, and each style of input has had its turn, no more are started.
    pub step_budget: u64,
    /// Keeps every float input from 0 to 1, as `ps_1_x` needs.
    pub unit_inputs: bool,
    /// The second program may write outputs that the first does not declare.
    pub allow_extra_outputs: bool,
}

impl Default for Trials {
    fn default() -> Self {
        Self {
            seed: 0,
            count: 256,
            step_budget: 20_000_000,
            unit_inputs: false,
            allow_extra_outputs: false,
        }
    }
}

impl Trials {
    /// For a program before and after a pass.
    pub fn between_passes() -> Self {
        Self {
            count: 32,
            step_budget: 2_000_000,
            allow_extra_outputs: true,
            ..Self::default()
        }
    }
}

/// What a comparison found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Same,
    /// The first value that differs, and the inputs that show it.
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
    /// For each program, [`Outcome::visits`] summed over the trials.
    pub visits: [Vec<Vec<u64>>; 2],
}

/// Compares `other` with `reference`. Where the reference's result is undefined, or comes by way of an infinity or a
/// NaN, the other's may be anything.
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
        program
            .functions
            .iter()
            .map(|(_, it)| vec![0; it.blocks.len()])
            .collect()
    };
    let mut comparison = Comparison {
        verdict: Verdict::Same,
        trials: 0,
        agreed: 0,
        ill_conditioned: 0,
        visits: programs.map(no_visits),
    };
    if let Err(verdict) = comparison.run_trials(programs, preshaders, trials) {
        comparison.verdict = verdict;
    }
    comparison
}

impl Comparison {
    fn run_trials(
        &mut self,
        programs: [&Program; 2],
        preshaders: [Preshader<'_>; 2],
        trials: &Trials,
    ) -> Result<(), Verdict> {
        for (program, which) in programs.iter().zip(["first", "second"]) {
            verify(program).map_err(|error| {
                Verdict::Incomparable(format!("the {which} shader is invalid: {error}"))
            })?;
        }
        let [first, second] = programs.map(|program| program.profile);
        if first.kind != second.kind {
            return Err(Verdict::Incomparable(format!(
                "one is a {first} shader and the other a {second} shader"
            )));
        }
        let landmarks = landmarks(programs);
        let (mut steps, mut stopped) = (0, None);
        for number in 0..trials.count {
            if steps > trials.step_budget && number as usize >= STYLES.len() {
                break;
            }
            let style = if trials.unit_inputs {
                Style::Unit
            } else {
                STYLES[number as usize % STYLES.len()]
            };
            let seed = mix(trials.seed, number.into());
            let environment = Seeded::new(seed, style, first.kind, &landmarks);
            let settings = Settings {
                pixel: environment.pixel(),
                ..Settings::default()
            };
            let mut trial = Trial {
                programs,
                preshaders,
                environment,
                settings,
            };
            match self.run_trial(&mut trial, trials.allow_extra_outputs) {
                Ok(Ok(taken)) => steps += taken,
                Ok(Err(why)) => (steps, stopped) = (steps + trial.settings.step_limit, Some(why)),
                Err(difference) => {
                    return Err(Verdict::Different(format!(
                        "{difference}\n{}",
                        trial.inputs(number)
                    )));
                }
            }
        }
        match stopped {
            Some(why) if self.trials == 0 => {
                Err(Verdict::Incomparable(format!("the first shader {why}")))
            }
            _ if self.agreed == 0 && self.ill_conditioned > 0 => Err(Verdict::Incomparable(
                "all that the first shader writes is undefined".to_owned(),
            )),
            _ => Ok(()),
        }
    }

    /// Gives the steps taken or why there is no result, and as an error what differs.
    fn run_trial(
        &mut self,
        trial: &mut Trial<'_>,
        allow_extra_outputs: bool,
    ) -> Result<Result<u64, Stopped>, String> {
        let first = match trial.run(0, &trial.settings) {
            Ok(outcome) => outcome,
            Err(why) => return Ok(Err(why)),
        };
        let second = match trial.run(1, &trial.patient()) {
            Ok(outcome) => outcome,
            Err(why) if (1..=RERUNS).any(|rerun| trial.rerun(0, rerun).is_err()) => {
                return Ok(Err(why));
            }
            Err(why) => return Err(format!("the second shader {why}")),
        };
        let outcomes = [&first, &second];
        let places: BTreeSet<_> = outcomes
            .iter()
            .flat_map(|outcome| outcome.written.keys())
            .collect();
        let mut suspects: Vec<_> = places
            .iter()
            .filter_map(|place| Suspect::new(place, outcomes))
            .collect();
        let is_open = |place| allow_extra_outputs || declares(trial.programs[0], place);
        suspects.retain(|suspect| suspect.values[0].is_some() || !is_open(suspect.place));
        self.agreed += (places.len() - suspects.len()) as u64;
        self.ill_conditioned += suspects.len() as u64;
        let mut steps = first.steps + second.steps;
        for garbage_seed in 1..=GARBAGE_RERUNS {
            if suspects.is_empty() {
                break;
            }
            match trial.run_undefined(&first, garbage_seed) {
                Ok(outcome) => suspects.retain(|suspect| !suspect.is_undefined_in(&outcome)),
                Err(_) => suspects.clear(),
            }
            steps += first.steps;
        }
        for (rerun, which) in (1..=RERUNS).flat_map(|rerun| [(rerun, 0), (rerun, 1)]) {
            if suspects.is_empty() {
                break;
            }
            match trial.rerun(which, rerun) {
                Ok(outcome) => suspects.retain(|suspect| !suspect.is_explained_by(which, &outcome)),
                Err(_) => suspects.clear(),
            }
            steps += outcomes[which].steps;
        }
        if let Some(Suspect { place, values }) = suspects.first() {
            let [first, second] = values
                .map(|value| value.map_or("not written".to_owned(), |value| value.to_string()));
            return Err(format!(
                "{place} is {first} in the first shader and {second} in the second"
            ));
        }
        steps += trial.check_races(outcomes)?;
        self.trials += 1;
        for (sums, outcome) in self.visits.iter_mut().zip(outcomes) {
            sums.iter_mut()
                .flatten()
                .zip(outcome.visits.iter().flatten())
                .for_each(|(sum, visits)| *sum += visits);
        }
        Ok(Ok(steps))
    }
}

struct Trial<'a> {
    programs: [&'a Program; 2],
    preshaders: [Preshader<'a>; 2],
    environment: Seeded<'a>,
    settings: Settings,
}

impl Trial<'_> {
    fn run(&self, which: usize, settings: &Settings) -> Result<Outcome, Stopped> {
        let presets = self.preshaders[which](&self.environment);
        run(
            self.programs[which],
            &self.environment,
            &Settings {
                presets,
                ..settings.clone()
            },
        )
    }

    /// Runs the reference, whose `outcome` is known, with other garbage for all that it leaves undefined.
    fn run_undefined(&self, outcome: &Outcome, garbage_seed: u64) -> Result<Outcome, Stopped> {
        let poison = Poison {
            races: outcome.races.clone(),
            seed: garbage_seed,
        };
        self.run(
            0,
            &Settings {
                garbage_seed,
                non_finite_is_undefined: true,
                poison,
                ..self.patient()
            },
        )
    }

    /// The settings for a run that may well take longer than the reference did.
    fn patient(&self) -> Settings {
        Settings {
            step_limit: 8 * self.settings.step_limit,
            ..self.settings.clone()
        }
    }

    /// Fails if a result that the first program defines depends on a race in the second. Gives the steps taken.
    fn check_races(&self, [first, second]: [&Outcome; 2]) -> Result<u64, String> {
        // Where the reference's own stores clash, the source is at fault, and a compiler may reload or keep a value.
        let clashes = first
            .races
            .0
            .values()
            .filter(|race| race.has_clashing_writes());
        let excused: BTreeSet<_> = clashes.map(|race| &race.memory).collect();
        let mut races: Races = second.races.clone();
        races.0.retain(|_, race| !excused.contains(&race.memory));
        let Some(example) = races
            .0
            .values()
            .min_by_key(|race| !race.has_clashing_writes())
            .map(Race::to_string)
        else {
            return Ok(0);
        };
        let mut steps = 0;
        for seed in 1..=RACE_RERUNS {
            let poison = Poison {
                races: races.clone(),
                seed,
            };
            // Garbage may keep a loop going, which says nothing about where the results would differ.
            let Ok(poisoned) = self.run(
                1,
                &Settings {
                    poison,
                    ..self.settings.clone()
                },
            ) else {
                continue;
            };
            steps += poisoned.steps;
            let places: BTreeSet<_> = second
                .written
                .keys()
                .chain(poisoned.written.keys())
                .collect();
            let moved = places
                .into_iter()
                .filter(|place| Suspect::new(place, [second, &poisoned]).is_some());
            let mut suspects: Vec<_> = moved
                .map(|place| Suspect::between(place, [first, &poisoned]))
                .collect();
            for garbage_seed in 1..=GARBAGE_RERUNS {
                if suspects.is_empty() {
                    break;
                }
                match self.run_undefined(first, garbage_seed) {
                    Ok(outcome) => suspects.retain(|suspect| !suspect.is_undefined_in(&outcome)),
                    Err(_) => suspects.clear(),
                }
                steps += first.steps;
            }
            if let Some(Suspect { place, .. }) = suspects.first() {
                return Err(format!(
                    "{place} depends on the order of the threads only in the second shader, where {example}"
                ));
            }
        }
        Ok(steps)
    }

    /// Runs with other rounding. The reference also gets other garbage; the other program may not depend on any.
    fn rerun(&self, which: usize, number: u64) -> Result<Outcome, Stopped> {
        let settings = Settings {
            rounding_seed: Some(number),
            garbage_seed: if which == 0 {
                number
            } else {
                self.settings.garbage_seed
            },
            non_finite_is_undefined: which == 0,
            ..self.patient()
        };
        self.run(which, &settings)
    }

    fn inputs(&mut self, number: u32) -> String {
        self.environment.log = Some(RefCell::default());
        // Only the reads matter here.
        self.run(0, &self.settings).ok();
        let log = self.environment.log.take().unwrap_or_default().into_inner();
        let mut lines: Vec<_> = log
            .iter()
            .take(SHOWN_INPUTS)
            .map(|(name, value)| format!("\n  {name} = {value}"))
            .collect();
        if log.len() > SHOWN_INPUTS {
            lines.push(format!("\n  and {} more", log.len() - SHOWN_INPUTS));
        }
        format!(
            "in trial {number}{}{}",
            if lines.is_empty() { "" } else { ", with" },
            lines.concat()
        )
    }
}

/// A place where the two programs disagree.
struct Suspect<'a> {
    place: &'a Location,
    values: [Option<Written>; 2],
}

impl<'a> Suspect<'a> {
    fn between(place: &'a Location, outcomes: [&Outcome; 2]) -> Self {
        let [first, second] = outcomes.map(|outcome| outcome.written.get(place).copied());
        Self {
            place,
            values: [
                first.or_else(|| untouched(second?)),
                second.or_else(|| untouched(first?)),
            ],
        }
    }

    /// `None` if the two agree.
    fn new(place: &'a Location, outcomes: [&Outcome; 2]) -> Option<Self> {
        let suspect = Self::between(place, outcomes);
        (!matches!(suspect.values, [Some(first), Some(second)] if is_close(first, second)))
            .then_some(suspect)
    }

    /// Whether the reference gives another result in `rerun`, which differs only in its garbage.
    fn is_undefined_in(&self, rerun: &Outcome) -> bool {
        let before = self.values[0];
        let after = rerun
            .written
            .get(self.place)
            .copied()
            .or_else(|| untouched(before?));
        before.map(|it| it.bits) != after.map(|it| it.bits)
    }

    /// Whether program `which` moves about as far in `rerun` as the two programs are apart.
    fn is_explained_by(&self, which: usize, rerun: &Outcome) -> bool {
        let before = self.values[which];
        let after = rerun
            .written
            .get(self.place)
            .copied()
            .or_else(|| untouched(before?));
        let (Some(before), Some(after)) = (before, after) else {
            return before.is_some() != after.is_some();
        };
        let [Some(first), Some(second)] = self.values else {
            // An output that one program leaves out may be garbage in the other.
            return !is_close(before, after);
        };
        let within = |distance: fn(u32, u32) -> f64| {
            distance(first.bits, second.bits) <= SPREAD_FACTOR * distance(before.bits, after.bits)
        };
        before.bits != after.bits
            && (within(float_distance) && first.is_float != Some(false)
                || within(integer_distance) && first.is_float != Some(true))
    }
}

/// Whether `place` is an output in the program's signature. One that the program does not write is undefined.
fn declares(program: &Program, place: &Location) -> bool {
    let (Location::Output {
        semantic, index, ..
    }
    | Location::PatchConstant {
        semantic, index, ..
    }) = place
    else {
        return false;
    };
    let mut outputs = program
        .elements
        .iter()
        .filter(|(_, element)| element.port != Port::Input);
    outputs.any(|(_, element)| element.index == *index && semantic_of(element) == *semantic)
}

/// What a word of memory holds in a run that did not write it.
fn untouched(written: Written) -> Option<Written> {
    written.initial.map(|bits| Written { bits, ..written })
}

fn float_distance(a: u32, b: u32) -> f64 {
    let distance = (f64::from(f32::from_bits(a)) - f64::from(f32::from_bits(b))).abs();
    if distance.is_nan() {
        f64::INFINITY
    } else {
        distance
    }
}

fn integer_distance(a: u32, b: u32) -> f64 {
    a.wrapping_sub(b).min(b.wrapping_sub(a)).into()
}

fn is_close(first: Written, second: Written) -> bool {
    let [a, b] = [first, second].map(|value| f32::from_bits(value.bits));
    // In raw memory, small integers would pass for tiny floats, and negative ones for NaNs.
    let looks_like_float = |value: f32| value == 0.0 || (1e-12..1e12).contains(&value.abs());
    let are_floats = first
        .is_float
        .unwrap_or(looks_like_float(a) && looks_like_float(b));
    let tolerance = ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * a.abs().max(b.abs());
    first.bits == second.bits
        || are_floats
            && (a.is_nan() && b.is_nan() || (a - b).is_finite() && (a - b).abs() <= tolerance)
}

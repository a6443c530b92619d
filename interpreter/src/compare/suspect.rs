//! A value on which two runs disagree, and when two values count as the same.

use super::trial::Side;
use crate::outcome::{Location, Outcome, Written};

/// Two floats are the same if they differ by no more than this plus [`RELATIVE_TOLERANCE`] times
/// the larger.
pub const ABSOLUTE_TOLERANCE: f32 = 1e-5;
pub const RELATIVE_TOLERANCE: f32 = 1e-4;

/// A difference is put down to rounding if it is at most this many times what other rounding does
/// to the value.
const SPREAD_FACTOR: f64 = 8.0;

/// A word of raw memory is taken for a float only if it is zero or of such a magnitude. Otherwise
/// small integers would pass for tiny floats, and negative ones for NaNs.
const PLAUSIBLE_FLOATS: std::ops::Range<f32> = 1e-12..1e12;

pub(super) struct Suspect<'a> {
    pub location: &'a Location,
    /// By [`Side`]; `None` for an output that is not written.
    pub values: [Option<Written>; 2],
}

impl<'a> Suspect<'a> {
    pub fn new(location: &'a Location, outcomes: [&Outcome; 2]) -> Self {
        let [first, second] = outcomes.map(|outcome| outcome.written.get(location).copied());
        Self {
            location,
            values: [
                first.or_else(|| untouched(second?)),
                second.or_else(|| untouched(first?)),
            ],
        }
    }

    pub fn if_different(location: &'a Location, outcomes: [&Outcome; 2]) -> Option<Self> {
        let suspect = Self::new(location, outcomes);
        match suspect.values {
            [Some(first), Some(second)] if is_close(first, second) => None,
            _ => Some(suspect),
        }
    }

    /// `names` are those of the two programs.
    pub fn describe(&self, names: [&str; 2]) -> String {
        let [first, second] = self.values.map(|value| match value {
            Some(value) => value.to_string(),
            None => "not written".to_owned(),
        });
        let location = self.location;
        format!(
            "{location} is {first} in {} and {second} in {}",
            names[0], names[1]
        )
    }

    /// What one program has at this location in another of its runs.
    fn value_in(&self, side: Side, rerun: &Outcome) -> Option<Written> {
        let written = rerun.written.get(self.location).copied();
        written.or_else(|| untouched(self.values[side as usize]?))
    }

    /// Whether the reference gives another result in `rerun`, which differs only in its garbage.
    pub fn is_undefined_in(&self, rerun: &Outcome) -> bool {
        let after = self.value_in(Side::Reference, rerun);
        self.values[0].map(|it| it.bits) != after.map(|it| it.bits)
    }

    /// Whether one program's value moves about as far in `rerun` as the two programs are apart.
    pub fn moves_as_far_in(&self, side: Side, rerun: &Outcome) -> bool {
        let before = self.values[side as usize];
        let after = self.value_in(side, rerun);
        let (Some(before), Some(after)) = (before, after) else {
            return before.is_some() != after.is_some();
        };
        let [Some(first), Some(second)] = self.values else {
            // An output that one program leaves out may be garbage in the other.
            return !is_close(before, after);
        };
        let moves_as_far = |distance: fn(u32, u32) -> f64| {
            distance(first.bits, second.bits) <= SPREAD_FACTOR * distance(before.bits, after.bits)
        };
        before.bits != after.bits
            && match first.is_float {
                Some(true) => moves_as_far(float_distance),
                Some(false) => moves_as_far(integer_distance),
                None => moves_as_far(float_distance) || moves_as_far(integer_distance),
            }
    }
}

/// What a word of memory that one run has `written` holds in a run that did not write it.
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
    if first.bits == second.bits {
        return true;
    }
    let [a, b] = [first, second].map(|value| f32::from_bits(value.bits));
    let is_plausible = |value: f32| value == 0.0 || PLAUSIBLE_FLOATS.contains(&value.abs());
    if !first.is_float.unwrap_or(is_plausible(a) && is_plausible(b)) {
        return false;
    }
    let tolerance = ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * a.abs().max(b.abs());
    (a.is_nan() && b.is_nan()) || ((a - b).is_finite() && (a - b).abs() <= tolerance)
}

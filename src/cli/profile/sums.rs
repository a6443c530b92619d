//! One thread's sums for one job.
//!
//! They are an array by the number of the step, which the thread uses again for its next job. So a
//! span costs no search and no allocation.

use hlslc_stats::{Size, Step};

use super::names::Names;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub ns: u64,
    pub runs: u64,
    pub changed: u64,
    pub removed: i64,
    /// One more than its position in [`Sums::order`], or zero if the job has not met the step.
    rank: usize,
}

/// An amount for one counter of a step. Both are numbers of names.
pub struct Count {
    pub step: usize,
    pub counter: usize,
    pub amount: u64,
}

#[derive(Default)]
pub struct Sums {
    tallies: Vec<Tally>,
    /// The steps that the job has met, in the order of their first runs.
    order: Vec<usize>,
    pub counts: Vec<Count>,
    pub size: Option<Size>,
}

impl Sums {
    #[inline]
    pub fn tally(&mut self, step: usize) -> &mut Tally {
        if self.tallies.len() <= step {
            self.tallies.resize(step + 1, Tally::default());
        }
        let tally = &mut self.tallies[step];
        if tally.rank == 0 {
            self.order.push(step);
            tally.rank = self.order.len();
        }
        tally
    }

    /// Gives the steps, and leaves the sums empty for another job.
    pub fn take_steps(&mut self, names: &mut Names) -> Vec<Step> {
        let to_step = |&number: &usize| {
            let tally = self.tallies[number];
            let name = names.get(number);
            Step {
                ns: tally.ns,
                runs: tally.runs,
                changed: tally.changed,
                removed: tally.removed,
                ..Step::new(name.text, name.kind.expect("a span is not a counter"))
            }
        };
        let mut steps: Vec<Step> = self.order.iter().map(to_step).collect();
        for count in self.counts.drain(..) {
            let rank = self.tallies.get(count.step).map_or(0, |tally| tally.rank);
            if let Some(position) = rank.checked_sub(1) {
                let counter = names.get(count.counter).text.into();
                *steps[position].counters.entry(counter).or_default() += count.amount;
            }
        }
        for number in self.order.drain(..) {
            self.tallies[number] = Tally::default();
        }
        steps
    }
}

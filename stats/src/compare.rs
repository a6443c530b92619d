//! What changed between two runs, in the manner of the report of Mesa's shader-db.
//!
//! Jobs are matched by name. Only those that succeeded in both runs count towards a total, so a job
//! that starts to fail never looks like a gain. The others are listed.

use std::collections::BTreeMap;
use std::fmt;

use indexmap::IndexMap;

use crate::run::total_ns;
use crate::{Job, Kind, Run, Size, Step, milliseconds};

/// Two runs side by side. It prints as the report.
pub struct Comparison<'a> {
    /// The jobs that succeeded in both runs.
    pairs: Vec<[&'a Job; 2]>,
    /// The names of the other jobs, by what became of them.
    unmatched: BTreeMap<&'static str, Vec<&'a str>>,
    /// How many jobs each list names.
    shown: usize,
}

/// One figure, before and after.
#[derive(Clone, Copy, Default)]
pub(crate) struct Change {
    pub before: f64,
    pub after: f64,
}

impl Change {
    pub fn difference(self) -> f64 {
        self.after - self.before
    }

    /// The difference as a percentage of what was there before.
    pub fn relative(self) -> String {
        if self.before == self.after {
            String::new()
        } else if self.before == 0.0 {
            "new".to_owned()
        } else {
            format!("{:+.2}%", 100.0 * self.difference() / self.before)
        }
    }

    fn sum(changes: impl Iterator<Item = Self>) -> Self {
        changes.fold(Self::default(), |sum, change| Self {
            before: sum.before + change.before,
            after: sum.after + change.after,
        })
    }
}

/// The jobs in which one measure of size changed.
struct Measure<'a> {
    name: &'static str,
    total: Change,
    /// The largest change comes first, here and in `hurt`.
    helped: Vec<(&'a str, Change)>,
    hurt: Vec<(&'a str, Change)>,
}

impl<'a> Comparison<'a> {
    /// Each list of the report names at most `shown` jobs.
    pub fn new(before: &'a Run, after: &'a Run, shown: usize) -> Self {
        let mut by_name = BTreeMap::<&str, [Option<&Job>; 2]>::new();
        for (side, run) in [before, after].into_iter().enumerate() {
            for job in &run.jobs {
                by_name.entry(&job.name).or_default()[side] = Some(job);
            }
        }
        let mut pairs = Vec::new();
        let mut unmatched = BTreeMap::<_, Vec<_>>::new();
        for (name, jobs) in by_name {
            let outcome = match jobs {
                [Some(before), Some(after)] => match (before.size, after.size) {
                    (Some(_), Some(_)) => {
                        pairs.push([before, after]);
                        continue;
                    }
                    (Some(_), None) => "Failed after, but not before",
                    (None, Some(_)) => "Failed before, but not after",
                    (None, None) => "Failed in both runs",
                },
                [Some(_), None] => "Only in the run before",
                [None, _] => "Only in the run after",
            };
            unmatched.entry(outcome).or_default().push(name);
        }
        Self {
            pairs,
            unmatched,
            shown,
        }
    }

    /// Whether any job succeeded in both runs.
    pub fn has_pairs(&self) -> bool {
        !self.pairs.is_empty()
    }

    /// The measures that any job has in both runs.
    fn measures(&self) -> Vec<Measure<'a>> {
        let mut measures = Vec::new();
        for (position, (name, _)) in Size::default().figures().into_iter().enumerate() {
            let figure = |job: &Job| job.size?.figures()[position].1.map(f64::from);
            let change = |&[before, after]: &[&'a Job; 2]| {
                let change = Change {
                    before: figure(before)?,
                    after: figure(after)?,
                };
                Some((before.name.as_str(), change))
            };
            let mut changes: Vec<_> = self.pairs.iter().filter_map(change).collect();
            if changes.is_empty() {
                continue;
            }
            let total = Change::sum(changes.iter().map(|(_, change)| *change));
            changes.retain(|(_, change)| change.difference() != 0.0);
            changes.sort_by(|a, b| b.1.difference().abs().total_cmp(&a.1.difference().abs()));
            let is_helped = |(_, change): &(&str, Change)| change.difference() < 0.0;
            let (helped, hurt) = changes.into_iter().partition(is_helped);
            measures.push(Measure {
                name,
                total,
                helped,
                hurt,
            });
        }
        measures
    }

    /// The report on sizes alone, without times and counters.
    pub(crate) fn write_sizes(&self, out: &mut impl fmt::Write) -> fmt::Result {
        writeln!(out, "Jobs compared: {}", self.pairs.len())?;
        for (outcome, names) in &self.unmatched {
            writeln!(out, "\n{outcome}: {}", names.len())?;
            for name in names.iter().take(self.shown) {
                writeln!(out, "  {name}")?;
            }
        }
        let measures = self.measures();
        writeln!(out, "\n{}{:>8}{:>8}", heading("Total"), "helped", "hurt")?;
        for measure in &measures {
            let figures = row(measure.name, measure.total, 0);
            let [helped, hurt] = [&measure.helped, &measure.hurt].map(Vec::len);
            writeln!(out, "{figures}{helped:8}{hurt:8}")?;
        }
        for measure in &measures {
            for (verb, changes) in [("helped", &measure.helped), ("hurt", &measure.hurt)] {
                if changes.is_empty() || self.shown == 0 {
                    continue;
                }
                writeln!(
                    out,
                    "\n{}",
                    heading(&format!("Most {verb}: {}", measure.name))
                )?;
                for &(job, change) in changes.iter().take(self.shown) {
                    writeln!(out, "{}  {job}", row("", change, 0))?;
                }
            }
        }
        Ok(())
    }

    fn write_steps(&self, out: &mut impl fmt::Write) -> fmt::Result {
        let sums = [0, 1].map(|side| Step::sums(self.pairs.iter().flat_map(|it| &it[side].steps)));
        let mut steps = side_by_side(&sums[0], &sums[1]);
        let time = |pair: &[Option<&Step>; 2]| change_of(pair, |step| milliseconds(step.ns));
        let mut counters = String::new();
        for pair in &steps {
            counters += &changed_counters(pair);
        }
        if !counters.is_empty() {
            write!(out, "\n{}\n{counters}", heading("Counters that changed"))?;
        }

        let distance = |pair: &[Option<&Step>; 2]| time(pair).difference().abs();
        steps.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        writeln!(out, "\n{}", heading("CPU time in ms"))?;
        let [before, after] = sums.each_ref().map(|sums| milliseconds(total_ns(sums)));
        writeln!(
            out,
            "{}",
            row("total", Change { before, after }, 3).trim_end()
        )?;
        for pair in &steps {
            writeln!(
                out,
                "{}",
                row(&either(pair).label(), time(pair), 3).trim_end()
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_sizes(out)?;
        self.write_steps(out)
    }
}

/// Each step that either list has, as each has it, in the order of `after`.
pub(crate) fn side_by_side<'a>(
    before: &'a [Step],
    after: &'a [Step],
) -> Vec<[Option<&'a Step>; 2]> {
    let mut pairs = IndexMap::<(Kind, &str), [Option<&Step>; 2]>::new();
    for (side, steps) in [(1, after), (0, before)] {
        for step in steps {
            pairs.entry(step.key()).or_default()[side] = Some(step);
        }
    }
    pairs.into_values().collect()
}

/// The later of a pair from [`side_by_side`].
pub(crate) fn either<'a>(&[before, after]: &[Option<&'a Step>; 2]) -> &'a Step {
    after.or(before).expect("a pair has a step")
}

/// A step that did not run counts as zero.
pub(crate) fn change_of(pair: &[Option<&Step>; 2], figure: impl Fn(&Step) -> f64) -> Change {
    let [before, after] = pair.map(|step| step.map_or(0.0, &figure));
    Change { before, after }
}

fn changed_counters(pair: &[Option<&Step>; 2]) -> String {
    let mut names: Vec<_> = pair
        .iter()
        .flatten()
        .flat_map(|it| it.counters.keys())
        .collect();
    names.sort();
    names.dedup();
    let mut lines = String::new();
    for name in names {
        let change = change_of(pair, |step| {
            step.counters.get(name).map_or(0.0, |&it| it as f64)
        });
        if change.difference() != 0.0 {
            lines += &row(&format!("{}: {name}", either(pair).name), change, 0);
            lines += "\n";
        }
    }
    lines
}

fn heading(title: &str) -> String {
    format!("{title:36}{:>12}{:>12}{:>10}", "before", "after", "change")
}

fn row(label: &str, change: Change, decimals: usize) -> String {
    let Change { before, after } = change;
    let relative = change.relative();
    format!("  {label:34}{before:12.decimals$}{after:12.decimals$}{relative:>10}")
}

#[cfg(test)]
mod tests {
    use super::Comparison;
    use crate::Job;
    use crate::run::tests::{job, run};

    #[test]
    fn the_report_counts_only_jobs_that_succeeded_twice() {
        let before = run([
            job("better", 10, &[("dce", 1)]),
            job("worse", 10, &[("dce", 1), ("pack", 4)]),
            job("broken", 500, &[("dce", 70)]),
            job("gone", 1, &[]),
        ]);
        let mut after = run([
            job("better", 5, &[("dce", 1), ("mine", 1)]),
            job("worse", 11, &[("dce", 1), ("pack", 2)]),
            Job {
                name: "broken".to_owned(),
                ..Job::default()
            },
        ]);
        after.jobs[0].steps[1].counters.insert("sums".into(), 3);
        let report = Comparison::new(&before, &after, 10).to_string();
        let words = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        let lines: Vec<_> = report
            .lines()
            .map(words)
            .filter(|it| !it.is_empty())
            .collect();
        let expected = [
            "Jobs compared: 2",
            "Failed after, but not before: 1",
            "broken",
            "Only in the run before: 1",
            "gone",
            "Total before after change helped hurt",
            "instructions 20 16 -20.00% 1 1",
            "Most helped: instructions before after change",
            "10 5 -50.00% better",
            "Most hurt: instructions before after change",
            "10 11 +10.00% worse",
            "Counters that changed before after change",
            "mine: sums 0 3 new",
            "CPU time in ms before after change",
            "total 6.000 5.000 -16.67%",
            "pack 4.000 2.000 -50.00%",
            "mine 0.000 1.000 new",
            "dce 2.000 2.000",
        ];
        assert_eq!(lines, expected);
    }
}

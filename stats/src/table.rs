//! The sums of one run, as `--time-passes` prints them.

use serde_json::{Value, json};

use crate::run::total_ns;
use crate::{Kind, Run, milliseconds};

/// The version of the summary's JSON.
const VERSION: u32 = 1;

/// `part` as a percentage of `whole`.
pub(crate) fn share(part: u64, whole: u64) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

impl Run {
    /// How many of the slowest jobs a summary names.
    pub const SLOWEST_SHOWN: usize = 20;

    /// A line for each step, and then one for each counter.
    pub fn table(&self) -> String {
        let totals = self.totals();
        let all = total_ns(&totals);
        let mut out = format!(
            "{:>11} {:>6} {:>8} {:>8} {:>9}  stage or pass\n",
            "own ms", "%", "runs", "changed", "removed"
        );
        for step in &totals {
            let effect = match step.kind {
                Kind::Pass => format!("{:8} {:9}", step.changed, step.removed),
                Kind::Analysis | Kind::Stage => String::new(),
            };
            out += &format!(
                "{:11.3} {:6.1} {:8} {effect:18}  {}\n",
                milliseconds(step.ns),
                share(step.ns, all),
                step.runs,
                step.label()
            );
        }
        out += &format!("{:11.3} {:6.1} {:29}total\n", milliseconds(all), 100.0, "");

        let mut counters = String::new();
        for step in &totals {
            for (name, amount) in &step.counters {
                counters += &format!("{amount:11}  {}: {name}\n", step.name);
            }
        }
        if !counters.is_empty() {
            out += &format!("\n{:>11}  counter\n{counters}", "count");
        }
        out
    }

    /// The same as JSON, with the slowest jobs.
    pub fn summary(&self) -> Value {
        let totals = self.totals();
        let rows = totals.iter().map(|step| {
            json!({
                "name": step.name,
                "kind": step.kind.name(),
                "own_ms": milliseconds(step.ns),
                "runs": step.runs,
                "changed": step.changed,
                "removed": step.removed,
                "counters": step.counters,
            })
        });
        let slowest = self.slowest_jobs().into_iter().take(Self::SLOWEST_SHOWN);
        let slowest = slowest.map(|job| json!({"name": job.name, "ms": milliseconds(job.ns())}));
        json!({
            "version": VERSION,
            "total_ms": milliseconds(total_ns(&totals)),
            "rows": rows.collect::<Value>(),
            "slowest_jobs": slowest.collect::<Value>(),
        })
    }
}

//! How much faster one compiler is than another over the same jobs.

use std::time::Duration;

pub struct Speedup {
    /// How many jobs both compile. The other fields count only those.
    pub jobs: usize,
    /// The measured compiler's time for all of them.
    pub time: Duration,
    /// The ratio of the two total times.
    pub total: f64,
    /// The geometric mean of the ratios of single jobs.
    pub geomean: f64,
    /// On how many jobs the measured compiler is the slower.
    pub slower: usize,
}

impl Speedup {
    /// Each list has the time of each job, or `None` where the job did not compile.
    pub fn of(measured: &[Option<Duration>], baseline: &[Option<Duration>]) -> Self {
        let mut jobs = 0;
        let mut slower = 0;
        let mut time = Duration::ZERO;
        let mut baseline_time = Duration::ZERO;
        let mut logarithms = 0.0;
        for pair in measured.iter().zip(baseline) {
            let (&Some(measured), &Some(baseline)) = pair else {
                continue;
            };
            jobs += 1;
            if measured > baseline {
                slower += 1;
            }
            time += measured;
            baseline_time += baseline;
            logarithms += baseline.div_duration_f64(measured).ln();
        }
        Self {
            jobs,
            time,
            total: baseline_time.div_duration_f64(time),
            geomean: (logarithms / jobs as f64).exp(),
            slower,
        }
    }
}

//! The CPU time of the current thread, cheap enough to read around every pass.
//!
//! Asking the system for a thread's CPU time is a system call, and costs as much as a short pass.
//! The wall clock needs none, and the two differ only when the thread is taken off its core, which
//! lasts far longer than [`SHORT`]. So a short interval is taken from the wall clock, and only after
//! a longer one is the system asked. That reading also corrects any error since the one before.
//!
//! Windows counts CPU time in ticks that outlast most compiles, so there only the wall clock is read.

use std::time::Instant;

use cpu_time::ThreadTime;

/// In nanoseconds.
const SHORT: u64 = 100_000;

pub struct Clock {
    start: ThreadTime,
    /// The sum of all laps, in nanoseconds.
    counted: u64,
    last_lap: Instant,
}

impl Clock {
    pub fn new() -> Self {
        Self {
            start: ThreadTime::now(),
            counted: 0,
            last_lap: Instant::now(),
        }
    }

    /// The CPU time since the last lap, in nanoseconds.
    #[inline]
    pub fn lap(&mut self) -> u64 {
        let now = Instant::now();
        let mut lap = (now - self.last_lap).as_nanos() as u64;
        if lap > SHORT && !cfg!(windows) {
            lap = (self.start.elapsed().as_nanos() as u64).saturating_sub(self.counted);
        }
        self.counted += lap;
        self.last_lap = now;
        lap
    }
}

#[cfg(all(test, not(windows)))]
mod tests {
    use std::time::Duration;

    use super::Clock;

    #[test]
    fn a_thread_that_sleeps_uses_no_time() {
        const SLEEP: Duration = Duration::from_millis(200);
        let mut clock = Clock::new();
        std::thread::sleep(SLEEP);
        // The wall clock could never give less than the sleep, however busy the machine is.
        assert!(Duration::from_nanos(clock.lap()) < SLEEP);
    }
}

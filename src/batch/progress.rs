//! A line on the terminal that counts a batch's jobs.
//!
//! The crates that draw one call the C library's `pow`, and loading that library would slow the start of every compile.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::cli::render;

const BAR_WIDTH: usize = 24;
/// Wider than any line, and narrower than a terminal.
const LINE_WIDTH: usize = 70;

pub struct Progress {
    total: usize,
    done: AtomicUsize,
    start: Instant,
    /// The tenth of a second in which the line was last drawn.
    drawn: AtomicU64,
}

impl Progress {
    pub fn new(total: usize) -> Self {
        Self {
            total,
            done: AtomicUsize::new(0),
            start: Instant::now(),
            drawn: AtomicU64::new(0),
        }
    }

    pub fn advance(&self) {
        let (done, elapsed) = (self.done.fetch_add(1, Relaxed) + 1, self.start.elapsed());
        let tenth = elapsed.as_millis() as u64 / 100;
        if self.drawn.fetch_max(tenth, Relaxed) < tenth {
            draw(&line(done, self.total, elapsed));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        draw("");
    }
}

fn draw(line: &str) {
    render::to_stderr(&format!("{line:LINE_WIDTH$}\r"));
}

fn line(done: usize, total: usize, elapsed: Duration) -> String {
    let bar = "=".repeat(BAR_WIDTH * done / total);
    let left = elapsed
        .mul_f64((total - done) as f64 / done as f64)
        .as_secs();
    format!("[{bar:BAR_WIDTH$}] {done}/{total} jobs, {left} s left")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_line_shows_the_share_and_the_time_left() {
        let line = super::line(100, 400, std::time::Duration::from_secs(5));
        assert_eq!(line, "[======                  ] 100/400 jobs, 15 s left");
    }
}

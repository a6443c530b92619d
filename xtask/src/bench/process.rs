//! The time and memory of a child process.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::Result;

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    /// The peak resident size, where the platform tells it.
    pub megabytes: Option<f64>,
    pub succeeded: bool,
}

/// Starts a command with no input, and discards its output.
pub fn start(command: &mut Command) -> Result<Child> {
    let child = command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    child.with_context(|| format!("cannot run {}", command.get_program().display()))
}

pub fn measure(command: &mut Command) -> Result<Cost> {
    let began = Instant::now();
    let (succeeded, megabytes) = wait(start(command)?)?;
    Ok(Cost {
        time: began.elapsed(),
        megabytes,
        succeeded,
    })
}

/// Measures a command, which must succeed.
pub fn succeed(command: &mut Command) -> Result<Cost> {
    let cost = measure(command)?;
    ensure!(cost.succeeded, "this failed: {command:?}");
    Ok(cost)
}

/// The quickest of `runs`, each of which must succeed.
pub fn best(runs: u32, mut prepare: impl FnMut() -> Result<Command>) -> Result<Cost> {
    let costs: Vec<Cost> = (0..runs)
        .map(|_| succeed(&mut prepare()?))
        .collect::<Result<_>>()?;
    costs
        .into_iter()
        .min_by_key(|cost| cost.time)
        .context("no run")
}

/// Gives whether the child succeeded, and its peak memory in megabytes.
#[cfg(unix)]
#[allow(unsafe_code)]
fn wait(child: Child) -> Result<(bool, Option<f64>)> {
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`.
    let [mut usage, mut own]: [libc::rusage; 2] = unsafe { std::mem::zeroed() };
    // SAFETY: the pointers are to live locals, and nothing else waits for the child.
    let waited = unsafe {
        libc::getrusage(libc::RUSAGE_SELF, &mut own);
        libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage)
    };
    if waited < 0 {
        return Err(std::io::Error::last_os_error().into());
    }
    let bytes_per_unit = if cfg!(target_os = "macos") {
        1.0
    } else {
        1024.0
    };
    // A child's peak starts at its parent's, so a smaller one cannot be seen.
    let is_visible = usage.ru_maxrss > own.ru_maxrss;
    let megabytes = usage.ru_maxrss as f64 * bytes_per_unit / 1e6;
    Ok((status == 0, is_visible.then_some(megabytes)))
}

#[cfg(not(unix))]
fn wait(mut child: Child) -> Result<(bool, Option<f64>)> {
    Ok((child.wait()?.success(), None))
}

impl std::fmt::Display for Cost {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:.1} ms", self.time.as_secs_f64() * 1e3)?;
        if let Some(megabytes) = self.megabytes {
            write!(out, " ({megabytes:.0} MB)")?;
        }
        Ok(())
    }
}

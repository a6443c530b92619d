//! Worker processes, and the threads that feed and watch them.
//!
//! A worker is this program again, with the same arguments and `--worker`. It reads a request a
//! line, and answers with a [`Message`] a line. A driver that crashes or hangs takes down only it.

use std::io::{BufRead, BufReader, Write};
use std::num::NonZeroUsize;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result};

use crate::report::{Check, Message};

/// How long a worker may be silent before it counts as hung.
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Worker {
    process: Child,
    messages: Receiver<Message>,
}

impl Worker {
    fn start() -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        let mut arguments = env::args_os().skip(1);
        command
            .args(arguments.next())
            .arg("--worker")
            .args(arguments);
        // There is a worker for each processor already, so lavapipe's own threads would only wait
        // for each other.
        command.env("LP_NUM_THREADS", "0");
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let output = process.stdout.take().context("no pipe")?;
        // A pipe cannot be read with a timeout, and a channel can.
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            for line in BufReader::new(output).lines().map_while(Result::ok) {
                if let Some(message) = Message::parse(&line)
                    && sender.send(message).is_err()
                {
                    break;
                }
            }
        });
        Ok(Self { process, messages })
    }

    pub fn restart(&mut self) -> Result<()> {
        *self = Self::start()?;
        Ok(())
    }

    pub fn send(&self, request: &str) -> Result<()> {
        let mut pipe = self.process.stdin.as_ref().context("no pipe")?;
        Ok(writeln!(pipe, "{request}")?)
    }

    /// Gives `None` if the worker has died or hung.
    pub fn receive(&self) -> Option<Message> {
        self.messages.recv_timeout(TIMEOUT).ok()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may be dead already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Calls `run` for each file with a worker that is free, and gives the checks in the files' order.
pub fn supervise(
    files: &[String],
    jobs: Option<NonZeroUsize>,
    run: impl Fn(&mut Worker, &str) -> Result<Vec<Check>> + Sync,
) -> Result<Vec<Check>> {
    let next = AtomicUsize::new(0);
    let feed = || {
        let mut worker = Worker::start()?;
        let mut done = Vec::new();
        while let Some(file) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
            done.push((file, run(&mut worker, file)?));
        }
        Ok(done)
    };
    let count = jobs
        .or(thread::available_parallelism().ok())
        .map_or(1, usize::from)
        .min(files.len());
    let shares: Result<Vec<_>> = thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|_| scope.spawn(feed)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().expect("a supervisor does not panic"))
            .collect()
    });
    let mut done: Vec<_> = shares?.into_iter().flatten().collect();
    done.sort_by_key(|&(file, _)| file);
    Ok(done.into_iter().flat_map(|(_, checks)| checks).collect())
}

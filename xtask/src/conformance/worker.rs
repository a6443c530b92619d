//! Worker processes, and the threads that feed and watch them.
//!
//! A request is one line, with tabs between its fields: a file's name, then the checks of that file
//! that have killed a worker before. The worker answers with a [`Message`] a line.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{env, thread};

use anyhow::{Context, Result};

use super::report::{Check, Message};
use super::runner::Runner;
use super::shaders::Compiler;
use super::vulkan::{Gpu, Pipelines};
use super::{Args, script};
use crate::workspace;

/// How long one check may take before its worker counts as hung.
const CHECK_TIMEOUT: Duration = Duration::from_secs(60);

/// Runs in the worker: answers the requests on standard input.
pub fn serve(args: &Args) -> Result<()> {
    // The compiler turns its panics into diagnostics, which the check reports.
    std::panic::set_hook(Box::new(|panic| {
        let location = panic.location().map(ToString::to_string);
        eprintln!("panic at {}", location.unwrap_or_default());
    }));
    let gpu = Gpu::open(&args.device)?;
    let mut compiler = Compiler::new(args)?;
    for request in io::stdin().lines() {
        let request = request?;
        let fields: Vec<&str> = request.split('\t').collect();
        let (file, fatal) = fields.split_first().context("a request is empty")?;
        let path = args.folder.join(format!("{file}.shader_test"));
        let text = workspace::read(&path)?;
        let sections = script::parse(&String::from_utf8_lossy(&text));
        let mut pipelines = Pipelines::new(&gpu);
        for run in args.runs() {
            Runner::new(&gpu, &mut compiler, &mut pipelines, file, fatal, run).run(&sections);
        }
        println!("{}", Message::FileDone);
    }
    Ok(())
}

struct Worker {
    process: Child,
    messages: Receiver<Message>,
}

impl Worker {
    fn start() -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command
            .arg("conformance")
            .arg("--worker")
            .args(env::args_os().skip(2));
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

    /// Runs a file. Each check that kills the worker fails, and the file starts again without it.
    fn run(&mut self, file: &str) -> Result<Vec<Check>> {
        let mut request = file.to_owned();
        loop {
            writeln!(self.process.stdin.as_ref().context("no pipe")?, "{request}")?;
            let mut checks = Vec::new();
            let mut running = None;
            while let Ok(message) = self.messages.recv_timeout(CHECK_TIMEOUT) {
                match message {
                    Message::Started(name) => running = Some(name),
                    Message::Finished(check) => checks.push(check),
                    Message::FileDone => return Ok(checks),
                }
            }
            // The worker has died or hung.
            let culprit = running
                .with_context(|| format!("a worker stopped in {file}, outside any check"))?;
            request = format!("{request}\t{culprit}");
            *self = Self::start()?;
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may be dead already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Runs the files, and gives their checks in order.
pub fn supervise(args: &Args, files: &[String]) -> Result<Vec<Check>> {
    let next = AtomicUsize::new(0);
    let feed = || {
        let mut worker = Worker::start()?;
        let mut done = Vec::new();
        while let Some(file) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
            done.push((file, worker.run(file)?));
        }
        Ok(done)
    };
    let count = args
        .jobs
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

//! Both ends of the talk with a worker process.
//!
//! A request is one line, with tabs between its fields: a file's name, then the checks of that file
//! that have killed a worker before. The worker answers with a [`Message`] a line.

use std::io;

use anyhow::{Context, Result};

use super::runner::Runner;
use super::shaders::Compiler;
use super::vulkan::{Gpu, Pipelines};
use super::{Args, script};
use crate::report::{Check, Message};
use crate::workers::Worker;
use crate::workspace;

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

/// Runs a file. Each check that kills the worker fails, and the file starts again without it.
pub fn run(worker: &mut Worker, file: &str) -> Result<Vec<Check>> {
    let mut request = file.to_owned();
    loop {
        worker.send(&request)?;
        let mut checks = Vec::new();
        let mut running = None;
        while let Some(message) = worker.receive() {
            match message {
                Message::Started(name) => running = Some(name),
                Message::Finished(check) => checks.push(check),
                Message::FileDone => return Ok(checks),
            }
        }
        let culprit =
            running.with_context(|| format!("a worker stopped in {file}, outside any check"))?;
        request = format!("{request}\t{culprit}");
        worker.restart()?;
    }
}

//! Writes a run as JSON, job by job, so that a batch need not hold its figures in memory.

use std::io::{self, Write};

use serde::Serialize;

use crate::run::VERSION;
use crate::{Job, Run, Step};

/// Writes what [`Run::from_json`] reads.
pub struct RunWriter<W> {
    out: W,
    /// The text that has not gone to `out` yet.
    json: Vec<u8>,
    has_jobs: bool,
}

impl<W: Write> RunWriter<W> {
    /// Text goes out in pieces of about this size.
    const PIECE_BYTES: usize = 1 << 16;

    pub fn new(out: W) -> Self {
        Self {
            out,
            json: format!(r#"{{"version":{VERSION},"jobs":["#).into_bytes(),
            has_jobs: false,
        }
    }

    pub fn add(&mut self, job: &Job) -> io::Result<()> {
        let json = &mut self.json;
        if std::mem::replace(&mut self.has_jobs, true) {
            json.push(b',');
        }
        write_field(json, "\n{\"name\":", &job.name);
        write_field(json, r#","size":"#, &job.size);
        json.extend_from_slice(br#","steps":"#);
        write_steps(json, &job.steps);
        json.push(b'}');
        if json.len() >= Self::PIECE_BYTES {
            self.out.write_all(json)?;
            json.clear();
        }
        Ok(())
    }

    /// Ends the file with the steps that belong to no job.
    pub fn finish(mut self, outside_jobs: &[Step]) -> io::Result<W> {
        self.json.extend_from_slice(b"],\n\"outside_jobs\":");
        write_steps(&mut self.json, outside_jobs);
        self.json.extend_from_slice(b"}\n");
        self.out.write_all(&self.json)?;
        Ok(self.out)
    }
}

impl Run {
    pub fn write_json(&self, out: impl Write) -> io::Result<()> {
        let mut writer = RunWriter::new(out);
        self.jobs.iter().try_for_each(|job| writer.add(job))?;
        writer.finish(&self.outside_jobs).map(drop)
    }
}

/// A batch has dozens of steps for each job, and a derived serialiser would spend most of its time
/// escaping the same keys. That is 4% of the whole run.
fn write_steps(json: &mut Vec<u8>, steps: &[Step]) {
    json.push(b'[');
    for (position, step) in steps.iter().enumerate() {
        if position > 0 {
            json.push(b',');
        }
        write_field(json, r#"{"name":"#, &step.name);
        json.extend_from_slice(br#","kind":""#);
        json.extend_from_slice(step.kind.name().as_bytes());
        write_field(json, r#"","ns":"#, &step.ns);
        write_field(json, r#","runs":"#, &step.runs);
        if step.changed != 0 {
            write_field(json, r#","changed":"#, &step.changed);
        }
        if step.removed != 0 {
            write_field(json, r#","removed":"#, &step.removed);
        }
        if !step.counters.is_empty() {
            write_field(json, r#","counters":"#, &step.counters);
        }
        json.push(b'}');
    }
    json.push(b']');
}

/// `before` is JSON already.
#[inline(always)]
fn write_field(json: &mut Vec<u8>, before: &str, value: &impl Serialize) {
    json.extend_from_slice(before.as_bytes());
    serde_json::to_writer(json, value).expect("every key is a string");
}

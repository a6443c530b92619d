//! Running a plan: a [`Batch`] compiles the jobs, and this module writes their files.
//!
//! One job's output may be a file that a later job includes, and that shows only when the later job
//! runs. So a job writes at once only where no file is yet. Outputs that replace a file are *held*
//! until every job has run and the plan's claims have been checked against all that was read.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use hlslc_common::text;
use rayon::prelude::*;

use super::blob::{self, Blob, BlobEntry};
use super::report::{Ended, Report};
use super::{ListedJob, Plan};
use crate::Error;
use crate::batch::{Batch, Built, Status, Worker};
use crate::cli::job::{self, Product, Sources};
use crate::cli::profile;
use crate::destination::{self, Destination};
use crate::disk::atomic::{self, Folders};
use crate::disk::spool::{Extent, Spool};
use crate::files::{Loaded, name_of, path_of};
use crate::invocation::Action;
use crate::naming::job_span;
use crate::pack::PackWriter;
use crate::sync::{into_inner, lock};

/// A job that has been compiled.
struct Outcome {
    ended: Ended,
    /// The files that it has yet to write, by name.
    held: Vec<(String, Extent)>,
    /// Whether it writes to a stream, where the order of the jobs shows.
    writes_stream: bool,
}

struct Runner<'a> {
    plan: &'a Plan<'a>,
    /// Has the held outputs and the entries of blobs.
    spool: Mutex<Spool>,
    pack: Mutex<PackWriter>,
    /// By their absolute names.
    blobs: Mutex<BTreeMap<String, Blob>>,
    /// The jobs that have something left to write.
    waiting: Mutex<Vec<Outcome>>,
    report: Mutex<Report>,
}

/// Runs every job on the current rayon pool, or those that have started by the time `stop` is set.
pub fn run(plan: &Plan<'_>, batch: &Batch<'_>, stop: &AtomicBool) -> Report {
    let runner = Runner {
        plan,
        spool: Mutex::default(),
        pack: Mutex::default(),
        blobs: Mutex::default(),
        waiting: Mutex::default(),
        report: Mutex::new(Report::new(plan)),
    };
    batch.dispatch(&plan.schedule, &plan.files, |index, worker| {
        runner.run_job(index, worker);
    });

    let checked = plan.check_inputs();
    if let Err(clash) = &checked {
        let mut report = lock(&runner.report);
        report.fault(&name_of(&plan.settings.list), clash);
        report.has_clash = true;
    }
    // After an interrupt, what the remaining jobs would have included is unknown.
    if checked.is_ok() && !stop.load(Ordering::Relaxed) {
        runner.write_waiting();
        runner.write_blobs();
        runner.write_pack();
    } else {
        runner.report_waiting_failures();
    }
    for folder in &plan.folders {
        atomic::sweep(&plan.files.path(folder).join("."));
    }
    into_inner(runner.report)
}

/// Compiles every job as [`run`] does, but writes and reports nothing.
pub fn rehearse(plan: &Plan<'_>, batch: &Batch<'_>) {
    batch.dispatch(&plan.schedule, &plan.files, |index, worker| {
        let Ok(job) = plan.job(index) else { return };
        let _span = job_span(|| plan.name(index, &job)).entered();
        if let Ok(input) = job::load(&job.invocation, &job.invocation.input, &plan.files) {
            build(plan, &job, &input, worker).ok();
        }
    });
}

fn build(
    plan: &Plan<'_>,
    job: &ListedJob,
    input: &Loaded,
    worker: &mut Worker<'_, '_>,
) -> Result<Built, Error> {
    let invocation = &job.invocation;
    let batch_job = job.to_batch_job(plan.settings)?;
    if invocation.action == Action::Compile && !job::takes_bytecode(invocation, input) {
        return worker.compile(&batch_job);
    }
    let action = (invocation.action, invocation.input_is_binary);
    worker.build(&batch_job, action, |input, includes| {
        job::build(invocation, batch_job.options(), input, includes)
    })
}

impl Runner<'_> {
    /// Reports the job if its line makes no sense.
    fn job(&self, index: usize) -> Option<ListedJob> {
        match self.plan.job(index) {
            Ok(job) => Some(job),
            Err(refusal) => {
                lock(&self.report).refused(self.plan, index, refusal);
                None
            }
        }
    }

    fn run_job(&self, index: usize, worker: &mut Worker<'_, '_>) {
        let Some(job) = self.job(index) else { return };
        let _span = job_span(|| self.plan.name(index, &job)).entered();
        let files = &self.plan.files;
        let log = job.invocation.outputs.errors.as_ref();
        let mut outcome = Outcome {
            ended: Ended::new(index),
            held: Vec::new(),
            writes_stream: log.is_some_and(|name| !Destination::of(&files.path(name)).is_file()),
        };
        if let Err(error) = self.produce(&job, worker, &mut outcome) {
            job::read_includes(&job.invocation, files);
            outcome.ended.fail(error);
        }
        if outcome.held.is_empty() && log.is_none() {
            lock(&self.report).ended(self.plan, &job, outcome.ended);
        } else {
            lock(&self.waiting).push(outcome);
        }
    }

    fn produce(
        &self,
        job: &ListedJob,
        worker: &mut Worker<'_, '_>,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let invocation = &job.invocation;
        let files = &*self.plan.files;
        let input = job::load(invocation, &invocation.input, files)?;
        let built = build(self.plan, job, &input, worker)?;
        profile::record_size(&built.output.bytes);
        let sources = Sources {
            files,
            input: &input,
            includes: built.included_names().collect(),
        };
        let binary = job::edit(invocation, &built.output.bytes, files)?;
        let mut products = job::products(invocation, &built.output.bytes, &binary, &sources)?;
        if self.plan.settings.pack.is_some() && invocation.outputs.object.is_some() {
            // The binary comes first, and the pack takes it.
            products.remove(0);
        }
        for header in &job.headers {
            products.push(Product {
                name: header.name.clone(),
                bytes: blob::header(&header.key, &header.variable, &binary).into(),
            });
        }
        self.gather(outcome.ended.index, job, &binary)
            .map_err(|error| spool_error(&input.name, &error))?;
        self.write_or_hold(&invocation.input, products, outcome)?;

        let ended = &mut outcome.ended;
        if invocation.show_includes {
            ended.printed = sources.include_report();
        }
        if invocation.action != Action::Compile && invocation.outputs.object.is_none() {
            ended.printed.push_str(&text::from_bytes(&binary));
        }
        ended.status = built.status;
        ended.diagnostics = built.output.warnings;
        Ok(())
    }

    /// Gives a binary to the outputs that jobs share.
    fn gather(&self, index: usize, job: &ListedJob, binary: &[u8]) -> io::Result<()> {
        if self.plan.settings.pack.is_some() {
            let name = job.name_in_pack();
            lock(&self.pack).add(&name, binary)?;
        }
        for output in &job.blobs {
            let entry = BlobEntry {
                job: index,
                key: output.key.clone(),
                binary: self.spool(binary)?,
            };
            let mut blobs = lock(&self.blobs);
            let blob = blobs.entry(self.plan.files.absolute(&output.name));
            let blob = blob.or_insert_with(|| Blob {
                variable: output.variable.clone(),
                entries: Vec::new(),
            });
            blob.entries.push(entry);
        }
        Ok(())
    }

    fn spool(&self, bytes: &[u8]) -> io::Result<Extent> {
        let hash = blake3::hash(bytes);
        lock(&self.spool).add(hash, bytes)
    }

    /// A job's files are written together, so if one must wait, all do.
    fn write_or_hold(
        &self,
        source: &str,
        mut products: Vec<Product<'_>>,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let files = &self.plan.files;
        let _span = tracing::info_span!("check-outputs").entered();
        job::drop_unchanged(&mut products, files);
        let destinations: Vec<_> = products
            .iter()
            .map(|product| Destination::of(&files.path(&product.name)))
            .collect();
        if destinations.iter().all(Destination::is_vacant) {
            return job::write(source, &products, files, Folders::Make);
        }
        let held = products
            .into_iter()
            .map(|product| Ok((product.name, self.spool(&product.bytes)?)))
            .collect::<io::Result<_>>();
        outcome.held = held.map_err(|error| spool_error(source, &error))?;
        outcome.writes_stream |= !destinations.iter().all(Destination::is_file);
        Ok(())
    }

    /// Those that are waiting, in the order of the list.
    fn take_waiting(&self) -> Vec<Outcome> {
        let mut waiting = std::mem::take(&mut *lock(&self.waiting));
        waiting.sort_by_key(|outcome| outcome.ended.index);
        waiting
    }

    fn write_waiting(&self) {
        let (in_order, any_order): (Vec<_>, Vec<_>) = self
            .take_waiting()
            .into_iter()
            .partition(|outcome| outcome.writes_stream);
        any_order
            .into_par_iter()
            .for_each(|outcome| self.write_held(outcome));
        for outcome in in_order {
            self.write_held(outcome);
        }
    }

    /// When nothing may be replaced, the other waiting jobs count as not run.
    fn report_waiting_failures(&self) {
        for Outcome { ended, .. } in self.take_waiting() {
            if ended.status == Status::Failed
                && let Some(job) = self.job(ended.index)
            {
                lock(&self.report).ended(self.plan, &job, ended);
            }
        }
    }

    /// Writes what a job has held back, and then its log, which tells of any failure in that.
    fn write_held(&self, outcome: Outcome) {
        let mut ended = outcome.ended;
        let Some(job) = self.job(ended.index) else {
            return;
        };
        let source = &job.invocation.input;
        let files = &self.plan.files;
        let written = self
            .read_held(outcome.held)
            .map_err(|error| spool_error(source, &error))
            .and_then(|products| job::write(source, &products, files, Folders::Make));
        if let Err(error) = written {
            ended.fail(error);
        }
        let mut log = Vec::from_iter(job::error_log(&job.invocation, &ended.diagnostics));
        job::drop_unchanged(&mut log, files);
        if let Err(error) = job::write(source, &log, files, Folders::Make) {
            ended.fail(error);
        }
        lock(&self.report).ended(self.plan, &job, ended);
    }

    fn read_held(&self, held: Vec<(String, Extent)>) -> io::Result<Vec<Product<'static>>> {
        let mut products = Vec::new();
        for (name, extent) in held {
            let bytes = lock(&self.spool).read(extent)?.into();
            products.push(Product { name, bytes });
        }
        Ok(products)
    }

    /// Writes each blob whose jobs all succeeded.
    fn write_blobs(&self) {
        for (name, blob) in std::mem::take(&mut *lock(&self.blobs)) {
            if blob.entries.len() == self.plan.blob_sizes[&name]
                && let Err(error) = blob.write(&path_of(&name), &mut lock(&self.spool))
            {
                lock(&self.report).fault(&name, format!("cannot write the blob: {error}"));
            }
        }
    }

    /// Writes the pack if every job succeeded.
    fn write_pack(&self) {
        let Some(path) = &self.plan.settings.pack else {
            return;
        };
        if !lock(&self.report).succeeded() {
            return;
        }
        let pack = std::mem::take(&mut *lock(&self.pack));
        if let Err(error) = pack.write(path, self.plan.settings.compression) {
            lock(&self.report).fault(&name_of(path), format!("cannot write the pack: {error}"));
        }
        atomic::sweep(destination::folder(path));
    }
}

fn spool_error(source: &str, error: &io::Error) -> Error {
    Error::about(source, format!("cannot use a temporary file: {error}"))
}

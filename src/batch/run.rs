//! Running a plan on rayon's threads.
//!
//! One job's output may be a file that a later job includes, and that shows only when the later job runs. So a job writes
//! at once only where no file is yet. Outputs that replace a file wait until every job has run and the plan's claims have
//! been checked against all that was read.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

use super::archive::{Place, Spool};
use super::cache::Cache;
use super::plan::Slot;
use super::progress::Progress;
use super::report::{Report, Status};
use super::shadermake::Header;
use super::share::{Front, Results};
use super::{Extra, Job, Plan};
use crate::cli::atomic::{self, Folders};
use crate::cli::destination::{self, Destination};
use crate::cli::invocation::{Action, Invocation};
use crate::cli::job::{self, Product, Sources};
use crate::files::{Loaded, path_of};
use crate::includes::Lookup;
use crate::{Diagnostic, Error, FileIncludes, Options, Output, ShaderKind};

/// What has been gathered for the outputs that jobs share.
#[derive(Default)]
struct Gathered {
    spool: Spool,
    pack: Vec<(String, Place)>,
    blobs: BTreeMap<String, Blob>,
}

struct Blob {
    variable: Option<String>,
    /// Each with its job's index.
    entries: Vec<(u32, String, Place)>,
}

/// A job that has been compiled.
struct Outcome {
    index: u32,
    status: Status,
    diagnostics: Vec<Diagnostic>,
    printed: String,
    /// The files that it has yet to write, by name.
    held: Vec<(String, Place)>,
    /// Whether it writes to a stream, where the order of the jobs shows.
    is_ordered: bool,
}

impl Outcome {
    fn fail(&mut self, error: Error) {
        self.status = Status::Failed;
        self.diagnostics.extend(error.diagnostics);
    }
}

struct Runner<'a> {
    plan: &'a Plan<'a>,
    cache: Option<Cache>,
    results: Results,
    gathered: Mutex<Gathered>,
    waiting: Mutex<Vec<Outcome>>,
    report: Mutex<Report>,
}

/// Runs every job, or those that have started by the time `stop` is set.
pub fn run(
    plan: &Plan<'_>,
    pool: &rayon::ThreadPool,
    stop: &AtomicBool,
    shows_progress: bool,
) -> Report {
    let mut report = Report::new(plan);
    // A cached result would bypass the passes that are being watched.
    let cache = plan
        .settings
        .cache
        .as_ref()
        .filter(|_| plan.settings.workbench.is_none());
    let cache = cache
        .map(|folder| Cache::open(folder))
        .transpose()
        .unwrap_or_else(|error| {
            report.notes.push(format!(
                "the cache is off, since this program cannot read itself: {error}"
            ));
            None
        });
    let runner = Runner {
        plan,
        cache,
        results: Results::default(),
        gathered: Mutex::default(),
        waiting: Mutex::default(),
        report: report.into(),
    };
    let (order, runs) = plan.schedule(pool.current_num_threads());
    let next = AtomicUsize::new(0);
    let progress = shows_progress.then(|| Progress::new(order.len()));
    // One loop a thread, not one task a job: a thread that waits inside a job can then never be handed another job.
    pool.broadcast(|_| {
        let mut front = None;
        while let Some(run) = runs.get(next.fetch_add(1, Ordering::Relaxed)) {
            for index in &order[run.start as usize..run.end as usize] {
                if stop.load(Ordering::Relaxed) {
                    return;
                }
                runner.run_job(*index, &mut front);
                progress.iter().for_each(Progress::advance);
            }
        }
    });
    if let Err(clash) = plan.check_inputs() {
        let mut report = lock(&runner.report);
        report
            .faults
            .push(format!("{}: error: {clash}", plan.settings.list.display()));
        report.has_clash = true;
    }
    // After an interrupt, what the remaining jobs would have included is unknown.
    let may_replace = !stop.load(Ordering::Relaxed) && !lock(&runner.report).has_clash;
    let mut waiting = std::mem::take(&mut *lock(&runner.waiting));
    waiting.sort_by_key(|outcome| outcome.index);
    if may_replace {
        let (ordered, others): (Vec<_>, Vec<_>) =
            waiting.into_iter().partition(|outcome| outcome.is_ordered);
        pool.install(|| {
            others
                .into_par_iter()
                .for_each(|outcome| runner.write_held(outcome))
        });
        ordered
            .into_iter()
            .for_each(|outcome| runner.write_held(outcome));
        runner.write_shared();
    } else {
        for outcome in waiting
            .into_iter()
            .filter(|outcome| outcome.status == Status::Failed)
        {
            if let Some(job) = runner.job(outcome.index) {
                runner.record(&job, outcome);
            }
        }
    }
    runner.finish()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Runner<'_> {
    /// Reports the job if its line makes no sense.
    fn job(&self, index: u32) -> Option<Job> {
        match self.plan.job(self.plan.slots[index as usize]) {
            Ok(job) => Some(job.expect("the plan holds no skipped job")),
            Err(refusal) => {
                lock(&self.report).refused(self.plan, index, refusal);
                None
            }
        }
    }

    fn run_job(&self, index: u32, front: &mut Option<Front>) {
        let Some(job) = self.job(index) else { return };
        let invocation = &job.invocation;
        let _span = job::span(invocation, &job.label).entered();
        let log = invocation
            .outputs
            .errors
            .as_ref()
            .map(|name| Destination::of(&self.plan.files.path(name)));
        let mut outcome = Outcome {
            index,
            status: Status::Compiled,
            diagnostics: Vec::new(),
            printed: String::new(),
            held: Vec::new(),
            is_ordered: log.as_ref().is_some_and(|log| !log.is_file()),
        };
        if let Err(error) = self.produce(&job, front, &mut outcome) {
            job::read_includes(invocation, &self.plan.files);
            outcome.fail(error);
        }
        if outcome.held.is_empty() && log.is_none() {
            self.record(&job, outcome);
        } else {
            lock(&self.waiting).push(outcome);
        }
    }

    fn record(&self, job: &Job, outcome: Outcome) {
        let Outcome {
            index,
            status,
            diagnostics,
            printed,
            ..
        } = outcome;
        lock(&self.report).ended(self.plan, index, job, status, diagnostics, printed);
    }

    /// Writes what a job has held back, and then its log, which tells of any failure in that.
    fn write_held(&self, mut outcome: Outcome) {
        let Some(job) = self.job(outcome.index) else {
            return;
        };
        let input = &job.invocation.input;
        let files = &self.plan.files;
        let read = |(name, place)| {
            Ok(Product {
                name,
                bytes: lock(&self.gathered).spool.read(place)?.into(),
            })
        };
        let products: std::io::Result<Vec<_>> = outcome.held.drain(..).map(read).collect();
        let products = products
            .map_err(|error| Error::about(input, format!("cannot read a temporary file: {error}")));
        if let Err(error) =
            products.and_then(|products| job::write(input, &products, files, Folders::Make))
        {
            outcome.fail(error);
        }
        let mut log = Vec::from_iter(job::error_log(&job.invocation, &outcome.diagnostics));
        job::drop_unchanged(&mut log, files);
        if let Err(error) = job::write(input, &log, files, Folders::Make) {
            outcome.fail(error);
        }
        self.record(&job, outcome);
    }

    fn produce(
        &self,
        job: &Job,
        front: &mut Option<Front>,
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let slot = self.plan.slots[outcome.index as usize];
        let (invocation, files) = (&job.invocation, &*self.plan.files);
        let input = job::load(invocation, &invocation.input, files)?;
        let options = Options {
            workbench: self.plan.settings.workbench.clone(),
            ..invocation.options()?
        };
        let (status, output, includes) = self.build(slot, invocation, &options, &input, front)?;

        let sources = Sources {
            files,
            input: &input,
            includes: &includes,
        };
        let binary = job::edit(invocation, &output.bytes, files)?;
        let mut products = job::products(invocation, &output.bytes, &binary, &sources)?;
        if self.plan.settings.pack.is_some() {
            // The binary comes first.
            products.drain(..usize::from(invocation.outputs.object.is_some()));
        }
        for extra in &job.extras {
            if let Extra::Header {
                name,
                key,
                variable,
            } = extra
            {
                products.push(Product::text(
                    name,
                    Header::new(key, variable).push(&binary) + Header::END,
                ));
            }
        }
        let no_room = |error| {
            Error::about(
                &input.name,
                format!("cannot write a temporary file: {error}"),
            )
        };
        self.gather(outcome.index, job, &binary).map_err(no_room)?;
        job::drop_unchanged(&mut products, files);
        let destinations: Vec<_> = products
            .iter()
            .map(|product| Destination::of(&files.path(&product.name)))
            .collect();
        if destinations.iter().all(Destination::is_vacant) {
            job::write(&invocation.input, &products, files, Folders::Make)?;
        } else {
            let hold = |Product { name, bytes }| {
                let hash = blake3::hash(&bytes);
                Ok((name, lock(&self.gathered).spool.add(hash, &bytes)?))
            };
            outcome.held = products
                .into_iter()
                .map(hold)
                .collect::<Result<_, _>>()
                .map_err(no_room)?;
            outcome.is_ordered |= !destinations.iter().all(Destination::is_file);
        }
        if invocation.show_includes {
            outcome.printed = sources.include_report();
        }
        if invocation.action != Action::Compile && invocation.outputs.object.is_none() {
            outcome
                .printed
                .push_str(&hlslc_common::text::from_bytes(&binary));
        }
        outcome.status = status;
        outcome.diagnostics = output.warnings;
        Ok(())
    }

    fn build(
        &self,
        slot: Slot,
        job: &Invocation,
        options: &Options,
        input: &Loaded,
        front: &mut Option<Front>,
    ) -> Result<(Status, Output, Vec<Lookup>), Error> {
        let fresh_includes = || FileIncludes::sharing(&self.plan.files, &job.folders);
        let entry = self.cache.as_ref().map(|cache| {
            let how = (
                job.action,
                job.input_is_binary,
                &options.target,
                &job.defines,
                &job.folders,
            );
            (
                cache,
                cache.entry(&(&input.name, input.digest().as_bytes(), how)),
            )
        });
        if let Some((output, includes)) = entry
            .as_ref()
            .and_then(|(_, entry)| entry.find(fresh_includes))
        {
            return Ok((Status::Cached, output, includes));
        }

        // A root signature is a macro's text, which the tokens do not hold.
        let from_tokens = options
            .target
            .profile
            .is_some_and(|profile| profile.kind != ShaderKind::RootSignature);
        let (status, output, includes) =
            if from_tokens && job.action == Action::Compile && !job::takes_bytecode(job, input) {
                front.take_if(|front| !front.serves(job));
                let front = front.get_or_insert_with(|| Front::new(job, input, fresh_includes()));
                let (result, shared) = match slot.permuted.then(|| front.key(options)).flatten() {
                    Some(key) => self.results.get_or_compile(key, || front.compile(options)),
                    None => (front.compile(options), false),
                };
                (
                    if shared {
                        Status::Shared
                    } else {
                        Status::Compiled
                    },
                    result?,
                    front.includes.clone(),
                )
            } else {
                let mut includes = fresh_includes();
                (
                    Status::Compiled,
                    job::build(job, options, input, &mut includes)?,
                    includes.lookups,
                )
            };
        if let Some((cache, entry)) = entry {
            cache.store(entry, &includes, &output);
        }
        Ok((status, output, includes))
    }

    fn gather(&self, index: u32, job: &Job, binary: &[u8]) -> std::io::Result<()> {
        let packed = self.plan.settings.pack.is_some();
        if !packed
            && !job
                .extras
                .iter()
                .any(|extra| matches!(extra, Extra::Blob { .. }))
        {
            return Ok(());
        }
        let hash = blake3::hash(binary);
        let mut gathered = lock(&self.gathered);
        let place = gathered.spool.add(hash, binary)?;
        gathered
            .pack
            .extend(packed.then(|| (job.name_in_pack(), place)));
        for extra in &job.extras {
            if let Extra::Blob {
                name,
                key,
                variable,
            } = extra
            {
                let blob = gathered.blobs.entry(self.plan.files.absolute(name));
                let blob = blob.or_insert_with(|| Blob {
                    variable: variable.clone(),
                    entries: Vec::new(),
                });
                blob.entries.push((index, key.clone(), place));
            }
        }
        Ok(())
    }

    /// Writes each shared output whose jobs all succeeded.
    fn write_shared(&self) {
        let mut report = lock(&self.report);
        let Gathered { spool, pack, blobs } = std::mem::take(&mut *lock(&self.gathered));
        for (name, mut blob) in blobs
            .into_iter()
            .filter(|(name, blob)| blob.entries.len() == self.plan.blob_sizes[name])
        {
            blob.entries.sort_by_key(|entry| entry.0);
            let entries: Vec<(&str, Place)> = blob
                .entries
                .iter()
                .map(|(_, key, place)| (key.as_str(), *place))
                .collect();
            if let Err(error) =
                spool.write_blob(&path_of(&name), blob.variable.as_deref(), &entries)
            {
                report
                    .faults
                    .push(format!("{name}: error: cannot write the blob: {error}"));
            }
        }
        if let Some(path) = self
            .plan
            .settings
            .pack
            .as_ref()
            .filter(|_| report.succeeded())
        {
            if let Err(error) = spool.write_pack(path, pack) {
                report.faults.push(format!(
                    "{}: error: cannot write the pack: {error}",
                    path.display()
                ));
            }
            atomic::sweep(destination::folder(path));
        }
    }

    fn finish(self) -> Report {
        let mut report = self
            .report
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        for folder in &self.plan.folders {
            atomic::sweep(
                &self
                    .plan
                    .files
                    .path(if folder.is_empty() { "." } else { folder }),
            );
        }
        let trouble = self.cache.and_then(|cache| cache.trouble.into_inner());
        report
            .notes
            .extend(trouble.map(|error| format!("some results could not be cached: {error}")));
        report
    }
}

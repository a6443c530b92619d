//! Running a plan on rayon's threads.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::archive::{Place, Spool};
use super::cache::Cache;
use super::plan::Slot;
use super::progress::Progress;
use super::report::{Report, Status};
use super::share::{Front, Results};
use super::{Extra, Job, Plan, shadermake};
use crate::cli::atomic;
use crate::cli::invocation::{Action, Invocation};
use crate::cli::job::{self, Manner, Product, Sources};
use crate::files::Loaded;
use crate::includes::Lookup;
use crate::{Error, FileIncludes, Options, Output, ShaderKind};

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

struct Runner<'a> {
    plan: &'a Plan<'a>,
    cache: Option<Cache>,
    results: Results,
    gathered: Mutex<Gathered>,
    report: Mutex<Report>,
}

/// Runs every job, or those that have started by the time `stop` is set.
pub fn run(plan: &Plan<'_>, pool: &rayon::ThreadPool, stop: &AtomicBool, shows_progress: bool) -> Report {
    let mut report = Report::new(plan);
    // A cached result would bypass the passes that are being watched.
    let cache = plan.settings.cache.as_ref().filter(|_| plan.settings.workbench.is_none());
    let cache = cache.map(|folder| Cache::open(folder)).transpose().unwrap_or_else(|error| {
        report.notes.push(format!("the cache is off, since this program cannot read itself: {error}"));
        None
    });
    let runner = Runner { plan, cache, results: Results::default(), gathered: Mutex::default(), report: report.into() };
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
    runner.finish()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Runner<'_> {
    fn run_job(&self, index: u32, front: &mut Option<Front>) {
        let slot = self.plan.slots[index as usize];
        let job = match self.plan.job(slot) {
            Ok(Some(job)) => job,
            Ok(None) => unreachable!("the plan holds no skipped job"),
            Err(refusal) => return lock(&self.report).refused(self.plan, index, refusal),
        };
        let invocation = &job.invocation;
        let _span = job::span(invocation, &job.label).entered();
        let mut printed = String::new();
        let (mut status, mut diagnostics) = match self.produce(index, slot, &job, front, &mut printed) {
            Ok((status, output)) => (status, output.warnings),
            Err(error) => (Status::Failed, error.diagnostics),
        };
        let log = job::error_log(invocation, &diagnostics);
        if let Err(error) = job::write(&invocation.input, log.as_slice(), &self.plan.files, Manner::Batch) {
            status = Status::Failed;
            diagnostics.extend(error.diagnostics);
        }
        lock(&self.report).ended(self.plan, index, &job, status, diagnostics, printed);
    }

    fn produce(
        &self,
        index: u32,
        slot: Slot,
        job: &Job,
        front: &mut Option<Front>,
        printed: &mut String,
    ) -> Result<(Status, Output), Error> {
        let (invocation, files) = (&job.invocation, &*self.plan.files);
        let input = job::load(invocation, &invocation.input, files)?;
        let options = Options { workbench: self.plan.settings.workbench.clone(), ..invocation.options()? };
        let (status, output, includes) = self.build(slot, invocation, &options, &input, front)?;

        let sources = Sources { files, input: &input, includes: &includes };
        let binary = job::edit(invocation, &output.bytes, files)?;
        let mut products = job::products(invocation, &output.bytes, &binary, &sources)?;
        if self.plan.settings.pack.is_some() {
            products.retain(|product| Some(&product.name) != invocation.outputs.object.as_ref());
        }
        for extra in &job.extras {
            if let Extra::Header { name, key, variable } = extra {
                let text = shadermake::header_start(key, variable) + &shadermake::header_bytes(&binary);
                products.push(Product::text(name, text + shadermake::HEADER_END));
            }
        }
        sources.protect(invocation, &products)?;
        job::write(&invocation.input, &products, files, Manner::Batch)?;
        self.gather(index, job, &binary)
            .map_err(|error| Error::about(&input.name, format!("cannot write a temporary file: {error}")))?;
        if invocation.show_includes {
            *printed = sources.include_report();
        }
        if invocation.action != Action::Compile && invocation.outputs.object.is_none() {
            printed.push_str(&String::from_utf8_lossy(&binary));
        }
        Ok((status, output))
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
            let how = (job.action, job.input_is_binary, &options.target, &job.defines, &job.folders);
            (cache, cache.entry(&(&input.name, input.digest().as_bytes(), how)))
        });
        if let Some((output, includes)) = entry.as_ref().and_then(|(_, entry)| entry.find(fresh_includes)) {
            return Ok((Status::Cached, output, includes));
        }

        // A root signature is a macro's text, which the tokens do not hold.
        let from_tokens = options.target.profile.is_some_and(|profile| profile.kind != ShaderKind::RootSignature);
        let (status, output, includes) =
            if from_tokens && job.action == Action::Compile && !job::takes_bytecode(job, input) {
                front.take_if(|front| !front.serves(job));
                let front = front.get_or_insert_with(|| Front::new(job, input, fresh_includes()));
                let (result, shared) = match slot.permuted.then(|| front.key(options)).flatten() {
                    Some(key) => self.results.get_or_compile(key, || front.compile(options)),
                    None => (front.compile(options), false),
                };
                (if shared { Status::Shared } else { Status::Compiled }, result?, front.includes.clone())
            } else {
                let mut includes = fresh_includes();
                (Status::Compiled, job::build(job, options, input, &mut includes)?, includes.lookups)
            };
        if let Some((cache, entry)) = entry {
            cache.store(entry, &includes, &output);
        }
        Ok((status, output, includes))
    }

    fn gather(&self, index: u32, job: &Job, binary: &[u8]) -> std::io::Result<()> {
        let packed = self.plan.settings.pack.is_some();
        if !packed && !job.extras.iter().any(|extra| matches!(extra, Extra::Blob { .. })) {
            return Ok(());
        }
        let hash = blake3::hash(binary);
        let mut gathered = lock(&self.gathered);
        let place = gathered.spool.add(hash, binary)?;
        gathered.pack.extend(packed.then(|| (job.name_in_pack(), place)));
        for extra in &job.extras {
            if let Extra::Blob { name, key, variable } = extra {
                let blob = gathered.blobs.entry(self.plan.files.absolute(name));
                let blob = blob.or_insert_with(|| Blob { variable: variable.clone(), entries: Vec::new() });
                blob.entries.push((index, key.clone(), place));
            }
        }
        Ok(())
    }

    /// Writes each shared output whose jobs all succeeded.
    fn finish(self) -> Report {
        let mut report = self.report.into_inner().unwrap_or_else(PoisonError::into_inner);
        let Gathered { spool, pack, blobs } = self.gathered.into_inner().unwrap_or_else(PoisonError::into_inner);
        for (name, mut blob) in
            blobs.into_iter().filter(|(name, blob)| blob.entries.len() == self.plan.blob_sizes[name])
        {
            blob.entries.sort_by_key(|entry| entry.0);
            let entries: Vec<(&str, Place)> =
                blob.entries.iter().map(|(_, key, place)| (key.as_str(), *place)).collect();
            if let Err(error) = spool.write_blob(name.as_ref(), blob.variable.as_deref(), &entries) {
                report.faults.push(format!("{name}: error: cannot write the blob: {error}"));
            }
        }
        if let Some(path) = self.plan.settings.pack.as_ref().filter(|_| pack.len() == self.plan.len()) {
            if let Err(error) = spool.write_pack(path, pack) {
                report.faults.push(format!("{}: error: cannot write the pack: {error}", path.display()));
            }
            atomic::sweep(atomic::folder(path));
        }
        for folder in &self.plan.folders {
            atomic::sweep(&self.plan.files.path(if folder.is_empty() { "." } else { folder }));
        }
        let trouble = self.cache.and_then(|cache| cache.trouble.into_inner());
        report.notes.extend(trouble.map(|error| format!("some results could not be cached: {error}")));
        report
    }
}

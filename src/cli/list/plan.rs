//! What a list asks for: this shard's jobs, checked against those of every shard.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::error::{ListError, ListFault};
use super::shard::Dealer;
use super::template::{MOST_PERMUTATIONS, Template};
use super::{Combination, Dialect, Line, ListedJob, Refusal, Settings, jobs, shadermake};
use crate::batch::{Names, Schedule, numbered};
use crate::cli::claims::{Claims, Clash};
use crate::cli::job::allow_edit;
use crate::files::{Files, folder_of, tidy};
use crate::stored::check_version;
use crate::sync::lock;

/// Which combination of which line a job is. That is enough to make the job again.
#[derive(Clone, Copy, PartialEq)]
struct Origin {
    /// An index into [`Plan::lines`].
    line: u32,
    combination: u32,
}

/// A job, small enough to keep millions of.
#[derive(Clone, Copy)]
struct Slot {
    origin: Origin,
    /// Tells it from earlier jobs of the same name.
    name_number: u32,
}

/// Who has named an output.
#[derive(Clone, Copy)]
enum Owner {
    /// One of the command's own options.
    Command,
    Job(Origin),
}

/// Jobs are known by their index, which counts this shard's jobs in the order of the list.
pub struct Plan<'a> {
    pub(super) settings: &'a Settings,
    pub(super) files: Arc<Files>,
    lines: Vec<Line>,
    slots: Vec<Slot>,
    pub(super) schedule: Schedule,
    pub skipped: usize,
    /// The folders that outputs go to.
    pub(super) folders: BTreeSet<String>,
    /// How many jobs have a part in each blob, by its absolute name.
    pub(super) blob_sizes: FxHashMap<String, usize>,
    claims: Mutex<Claims<Owner>>,
    /// Slips in the list that do no harm.
    pub(super) notes: Vec<String>,
}

impl<'a> Plan<'a> {
    /// An error is a fault of the list as a whole. A line that makes no sense is a job that will
    /// fail.
    ///
    /// `option_files` are the files that the command itself has read, such as the list.
    pub fn new(
        settings: &'a Settings,
        text: &str,
        files: Arc<Files>,
        option_files: &[&Files],
    ) -> Result<Self, ListError> {
        let mut notes = Vec::new();
        let lines = match &settings.dialect {
            Dialect::Jobs => {
                check_version(text, "jobs").map_err(|error| ListFault::from(error).at_line(1))?;
                jobs::parse(text)
            }
            Dialect::ShaderMake(options) => shadermake::parse(text, options, &mut notes)?,
        };
        let mut plan = Self {
            settings,
            files,
            lines,
            slots: Vec::new(),
            schedule: Schedule::default(),
            skipped: 0,
            folders: BTreeSet::new(),
            blob_sizes: FxHashMap::default(),
            claims: Mutex::default(),
            notes,
        };

        let mut claims = Claims::default();
        for path in settings.pack.iter().chain(&settings.outputs) {
            claims
                .claim_for(path, Owner::Command)
                .map_err(|_| Clash::Output(path.clone()))?;
        }
        for name in plan.enumerate(&mut claims)? {
            claims.check_input(&plan.files.path(&tidy(&name)))?;
        }
        for files in option_files {
            claims.check_inputs(files)?;
        }
        claims.check_inputs(&plan.files)?;
        plan.claims = claims.into();
        Ok(plan)
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn job(&self, index: usize) -> Result<ListedJob, Refusal> {
        let job = self.combination(self.slots[index].origin)?;
        Ok(job.expect("the plan holds no skipped job"))
    }

    /// A name that no other job of the list has, in any shard. It holds no line number, so it
    /// outlasts edits of the list.
    pub(super) fn name(&self, index: usize, job: &ListedJob) -> String {
        numbered(job.invocation.name(), self.slots[index].name_number)
    }

    pub fn line_number(&self, index: usize) -> usize {
        self.line(self.slots[index].origin).number
    }

    /// Where a job is in the list, as in `line 3 FOG=1`.
    pub(super) fn describe(&self, index: usize) -> String {
        self.describe_origin(self.slots[index].origin)
    }

    /// Checks the outputs against all that the jobs have read so far, includes too.
    pub(super) fn check_inputs(&self) -> Result<(), Clash> {
        lock(&self.claims).check_inputs(&self.files)
    }

    fn line(&self, origin: Origin) -> &Line {
        &self.lines[origin.line as usize]
    }

    fn describe_origin(&self, origin: Origin) -> String {
        let line = self.line(origin);
        let values = match &line.template {
            Ok(template) => template.label(origin.combination.into()),
            Err(_) => String::new(),
        };
        format!("line {}{}", line.number, values.trim_end())
    }

    fn combination(&self, origin: Origin) -> Combination {
        let template = self.line(origin).template.as_ref();
        let template = template.map_err(|error| Refusal::new(None, error.clone()))?;
        let line = template.expand(origin.combination.into());
        match &self.settings.dialect {
            Dialect::Jobs => jobs::job(&line, template, &self.files),
            Dialect::ShaderMake(options) => shadermake::job(&line, options, &self.files),
        }
    }

    /// Every combination of every line, in order.
    fn origins(&self) -> Result<Vec<Origin>, ListError> {
        let mut origins = Vec::new();
        for (index, line) in self.lines.iter().enumerate() {
            let count = line.template.as_ref().map_or(1, Template::count);
            if count > MOST_PERMUTATIONS - origins.len() as u64 {
                return Err(ListFault::TooManyPermutations.at_line(line.number));
            }
            origins.extend((0..count as u32).map(|combination| Origin {
                line: index as u32,
                combination,
            }));
        }
        Ok(origins)
    }

    /// Adds this shard's jobs, and claims the outputs of every shard. Gives the inputs that the
    /// jobs name.
    fn enumerate(&mut self, claims: &mut Claims<Owner>) -> Result<BTreeSet<String>, ListError> {
        let origins = self.origins()?;
        let mut dealer = Dealer::new(self.settings.shard, origins.len());
        let mut names = Names::default();
        let mut inputs = BTreeSet::new();
        for origin in origins {
            let line_number = self.line(origin).number;
            let at_line = |fault: ListFault| fault.at_line(line_number);
            let mut slot = Slot {
                origin,
                name_number: 1,
            };
            match self.combination(origin) {
                Ok(None) => self.skipped += 1,
                Ok(Some(job)) => {
                    self.claim_outputs(&job, origin, claims).map_err(at_line)?;
                    inputs.extend(job.invocation.named_inputs().cloned());
                    slot.name_number = names.take(&job.invocation.name());
                    if self.deal(&job, &mut dealer).map_err(at_line)? {
                        self.add(slot, &job);
                    }
                }
                Err(refusal) => {
                    inputs.extend(refusal.input);
                    if dealer.deal(&[]).map_err(at_line)? {
                        self.slots.push(slot);
                        self.schedule.push_invalid();
                    }
                }
            }
        }
        Ok(inputs)
    }

    /// Says whether `job` falls to this shard, and counts it in its blobs.
    fn deal(&mut self, job: &ListedJob, dealer: &mut Dealer) -> Result<bool, ListFault> {
        let blobs: Vec<String> = job
            .blobs
            .iter()
            .map(|blob| self.files.absolute(&blob.name))
            .collect();
        let is_own = dealer.deal(&blobs)?;
        for name in blobs {
            // The blobs of other shards are listed too, to show that they have been claimed.
            let size = self.blob_sizes.entry(name).or_default();
            if is_own {
                *size += 1;
            }
        }
        Ok(is_own)
    }

    fn add(&mut self, slot: Slot, job: &ListedJob) {
        self.slots.push(slot);
        match job.to_batch_job(self.settings) {
            Ok(job) => self.schedule.push(&job, &self.files),
            Err(_) => self.schedule.push_invalid(),
        }
        for folder in job.outputs().map(|name| folder_of(name)) {
            if !self.folders.contains(folder) {
                self.folders.insert(folder.into());
            }
        }
    }

    fn claim_outputs(
        &self,
        job: &ListedJob,
        origin: Origin,
        claims: &mut Claims<Owner>,
    ) -> Result<(), ListFault> {
        let owner = Owner::Job(origin);
        let claim_file = |claims: &mut Claims<Owner>, name: &str| {
            claims
                .claim_for(&self.files.path(name), owner)
                .map_err(|earlier| self.taken(name, origin, earlier))
        };
        let mut outputs = job.invocation.outputs.clone();
        if self.settings.pack.is_some() {
            let name = job.name_in_pack();
            claims
                .claim_entry("", &name, owner)
                .map_err(|earlier| self.taken(&name, origin, earlier))?;
            outputs.object = None;
        } else {
            allow_edit(&job.invocation, &self.files, claims);
        }
        for name in outputs.all() {
            claim_file(claims, name)?;
        }
        for header in &job.headers {
            claim_file(claims, &header.name)?;
        }
        for blob in &job.blobs {
            let absolute = self.files.absolute(&blob.name);
            if let Err(earlier) = claims.claim_entry(&absolute, &blob.key, owner) {
                let entry = format!("'{}' of {}", blob.key, blob.name);
                return Err(self.taken(&entry, origin, earlier));
            }
            // The first job of a blob claims the file for them all.
            if !self.blob_sizes.contains_key(&absolute) {
                claim_file(claims, &absolute)?;
            }
        }
        Ok(())
    }

    /// The fault of a job whose output `earlier` has named already.
    fn taken(&self, output: &str, origin: Origin, earlier: Owner) -> ListFault {
        let output = output.into();
        let job = self.describe_origin(origin);
        match earlier {
            Owner::Command => ListFault::OutputOfCommand { output, job },
            Owner::Job(earlier) if earlier == origin => ListFault::OutputTwiceInJob { output, job },
            Owner::Job(earlier) => ListFault::OutputOfTwoJobs {
                output,
                job,
                earlier: self.describe_origin(earlier),
            },
        }
    }
}

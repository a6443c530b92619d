//! What a list asks for: its jobs, checked against each other, and the order to start them in.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::template::MOST_PERMUTATIONS;
use super::{Dialect, Extra, Job, Line, Settings, list, shadermake};
use crate::cli::claims::{Claims, Clash};
use crate::cli::invocation::Refusal;
use crate::cli::job::allow_edit;
use crate::files::{Files, folder_of, tidy};

/// A job, small enough to keep millions of.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    line: u32,
    combination: u32,
    /// A guess at its time, in no unit.
    cost: u32,
    /// Jobs that preprocess alike have the same number: the index of the first of them.
    family: u32,
    /// Whether its source is also compiled with other macros, which may come to the same tokens.
    pub permuted: bool,
}

pub struct Plan<'a> {
    pub(super) settings: &'a Settings,
    pub(super) files: Arc<Files>,
    lines: Vec<Line>,
    /// In the order of the list.
    pub(super) slots: Vec<Slot>,
    pub skipped: usize,
    /// The folders that outputs go to.
    pub(super) folders: BTreeSet<String>,
    /// How many jobs have a part in each blob, by its absolute name.
    pub(super) blob_sizes: FxHashMap<String, usize>,
    claims: Mutex<Claims<Owner>>,
    /// Slips in the list that do no harm.
    pub(super) notes: Vec<String>,
}

/// Who has named an output.
#[derive(Clone, Copy)]
enum Owner {
    /// One of the command's options.
    Run,
    Job {
        line: u32,
        combination: u32,
    },
}

/// Deals jobs to shards in turn.
struct Dealer {
    loads: Vec<usize>,
    turn: usize,
}

impl Dealer {
    /// A blob stays whole, so its later jobs are `bound` to a shard, which then sits out until the others catch up.
    fn deal(&mut self, bound: Option<usize>) -> usize {
        let shards = self.loads.len();
        while bound.is_none() && self.loads[self.turn % shards] > self.turn / shards {
            self.turn += 1;
        }
        let owner = bound.unwrap_or(self.turn % shards);
        self.loads[owner] += 1;
        owner
    }
}

impl<'a> Plan<'a> {
    /// An error is a fault of the list as a whole. A line that makes no sense is only a job that will fail.
    ///
    /// `option_files` are the files that the command itself has read, such as the list.
    pub fn new(
        settings: &'a Settings,
        text: &str,
        files: Arc<Files>,
        option_files: &[&Files],
    ) -> Result<Self, String> {
        let mut notes = Vec::new();
        let list_name = settings.list.display();
        let lines = match &settings.dialect {
            Dialect::Jobs => {
                crate::stored::check_version(text, "jobs")
                    .map_err(|message| format!("{list_name}(1,1): error: {message}"))?;
                list::parse(text)
            }
            Dialect::ShaderMake(options) => {
                shadermake::parse(text, options, &mut notes).map_err(|(number, message)| {
                    format!("{list_name}({number},1): error: {message}")
                })?
            }
        };
        let count = |line: &Line| {
            line.template
                .as_ref()
                .map_or(1, |template| template.count())
        };
        let mut total = 0u64;
        for line in &lines {
            total = total.saturating_add(count(line));
            if total > MOST_PERMUTATIONS {
                let number = line.number;
                return Err(format!(
                    "{list_name}({number},1): error: the list passes the limit of {MOST_PERMUTATIONS} permutations"
                ));
            }
        }
        let (folders, blob_sizes, claims) = Default::default();
        let mut plan = Self {
            settings,
            files,
            lines,
            slots: Vec::new(),
            skipped: 0,
            folders,
            blob_sizes,
            claims,
            notes,
        };
        let counts: Vec<u32> = plan.lines.iter().map(|line| count(line) as u32).collect();

        let refuse = |clash: Clash| format!("{list_name}: error: {clash}");
        let mut claims = Claims::default();
        for path in settings.pack.iter().chain(&settings.outputs) {
            claims
                .claim_for(path, Owner::Run)
                .map_err(|_| refuse(Clash::Output(path.clone())))?;
        }
        let inputs = plan.enumerate(&counts, &mut claims)?;
        inputs
            .iter()
            .try_for_each(|name| claims.check_input(&plan.files.path(&tidy(name))))
            .map_err(refuse)?;
        option_files
            .iter()
            .chain([&&*plan.files])
            .try_for_each(|files| claims.check_inputs(files))
            .map_err(refuse)?;
        plan.claims = claims.into();
        Ok(plan)
    }

    /// Checks the outputs against all that the jobs have read so far, which is how includes become known.
    pub(super) fn check_inputs(&self) -> Result<(), Clash> {
        self.claims
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .check_inputs(&self.files)
    }

    /// Makes this shard's slots and claims the outputs of every shard. Gives the inputs that the jobs name.
    fn enumerate(
        &mut self,
        counts: &[u32],
        claims: &mut Claims<Owner>,
    ) -> Result<BTreeSet<String>, String> {
        let (shard, shards) = self.settings.shard;
        let mut inputs = BTreeSet::new();
        let mut blob_shards = FxHashMap::default();
        let mut families = FxHashMap::default();
        // For each source: its first family, and whether it has another.
        let mut sources: FxHashMap<String, (u32, bool)> = FxHashMap::default();
        let mut family_sources = FxHashMap::default();
        let mut dealer = Dealer {
            loads: vec![0; shards.min(counts.iter().sum::<u32>() as usize).max(1)],
            turn: 0,
        };
        let all = counts
            .iter()
            .enumerate()
            .flat_map(|(line, count)| (0..*count).map(move |index| (line as u32, index)));
        for (line, combination) in all {
            let index = self.slots.len() as u32;
            let mut slot = Slot {
                line,
                combination,
                cost: 0,
                family: index,
                permuted: false,
            };
            let Some(job) = self.job(slot).transpose() else {
                self.skipped += 1;
                continue;
            };
            let blobs = job
                .iter()
                .flat_map(|job| &job.extras)
                .filter_map(|extra| match extra {
                    Extra::Blob { name, .. } => Some(self.files.absolute(name)),
                    Extra::Header { .. } => None,
                });
            let blobs: Vec<String> = blobs.collect();
            match &job {
                Ok(job) => {
                    self.claim(job, slot, claims)?;
                    inputs.extend(job.invocation.named_inputs().cloned());
                }
                Err(refusal) => inputs.extend(refusal.input.clone()),
            }

            let owner = dealer.deal(blobs.iter().find_map(|name| blob_shards.get(name).copied()));
            for name in blobs {
                if *blob_shards.entry(name.clone()).or_insert(owner) != owner {
                    return Err(self.fault(
                        slot,
                        &format!("the jobs of {name} cannot be kept in one shard"),
                    ));
                }
                *self.blob_sizes.entry(name).or_default() += usize::from(owner == shard);
            }
            if owner != shard {
                continue;
            }

            if let Ok(job) = &job {
                let invocation = &job.invocation;
                let front = FxBuildHasher.hash_one((
                    &invocation.input,
                    &invocation.defines,
                    &invocation.folders,
                ));
                slot.family = *families.entry(front).or_insert(index);
                let source = sources
                    .entry(invocation.input.clone())
                    .or_insert((slot.family, false));
                source.1 |= source.0 != slot.family;
                family_sources.insert(slot.family, source.0);
                // Compute shaders and effects are the ones that take long for their size.
                let is_heavy = invocation
                    .profile
                    .as_ref()
                    .is_some_and(|name| name.starts_with(['c', 'f']));
                let size = self
                    .files
                    .load(&invocation.input)
                    .map_or(0, |file| file.bytes.len());
                slot.cost = size as u32 * if is_heavy { 8 } else { 1 };
                for folder in job.outputs().map(|name| folder_of(name)) {
                    if !self.folders.contains(folder) {
                        self.folders.insert(folder.into());
                    }
                }
            }
            self.slots.push(slot);
        }
        let permuted: FxHashMap<u32, bool> = sources.into_values().collect();
        for slot in &mut self.slots {
            slot.permuted = family_sources
                .get(&slot.family)
                .is_some_and(|source| permuted[source]);
        }
        Ok(inputs)
    }

    fn claim(&self, job: &Job, slot: Slot, claims: &mut Claims<Owner>) -> Result<(), String> {
        let owner = Owner::Job {
            line: slot.line,
            combination: slot.combination,
        };
        let refuse = |name: &str, earlier: Owner| {
            let this = self.describe(slot);
            let message = match earlier {
                Owner::Run => format!("{name} is an output of [{this}] and of the command itself"),
                Owner::Job { line, combination }
                    if (line, combination) == (slot.line, slot.combination) =>
                {
                    format!("{} [{this}]", Clash::Output(name.into()))
                }
                Owner::Job { line, combination } => {
                    format!(
                        "two jobs write {name}: [{this}] and [{}]",
                        self.describe(Slot {
                            line,
                            combination,
                            ..slot
                        })
                    )
                }
            };
            self.fault(slot, &message)
        };
        let claim_file = |claims: &mut Claims<Owner>, name: &str| {
            claims
                .claim_for(&self.files.path(name), owner)
                .map_err(|earlier| refuse(name, earlier))
        };

        let mut outputs = job.invocation.outputs.clone();
        if self.settings.pack.is_some() {
            let name = job.name_in_pack();
            claims
                .claim_entry("", &name, owner)
                .map_err(|earlier| refuse(&name, earlier))?;
            outputs.object = None;
        } else {
            allow_edit(&job.invocation, &self.files, claims);
        }
        outputs
            .all()
            .try_for_each(|name| claim_file(claims, name))?;
        for extra in &job.extras {
            match extra {
                Extra::Header { name, .. } => claim_file(claims, name)?,
                Extra::Blob { name, key, .. } => {
                    let blob = self.files.absolute(name);
                    claims
                        .claim_entry(&blob, key, owner)
                        .map_err(|earlier| refuse(&format!("'{key}' of {name}"), earlier))?;
                    if !self.blob_sizes.contains_key(&blob) {
                        claim_file(claims, &blob)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn fault(&self, slot: Slot, message: &str) -> String {
        format!(
            "{}({},1): error: {message}",
            self.settings.list.display(),
            self.line_number(slot)
        )
    }

    pub(super) fn line_number(&self, slot: Slot) -> usize {
        self.lines[slot.line as usize].number
    }

    /// As in `line 3 FOG=1`.
    pub(super) fn describe(&self, slot: Slot) -> String {
        let template = self.lines[slot.line as usize].template.as_ref();
        let label = template
            .map(|template| template.expand(slot.combination.into()).1)
            .unwrap_or_default();
        format!("line {}{label}", self.line_number(slot))
    }

    pub(super) fn job(&self, slot: Slot) -> Result<Option<Job>, Refusal> {
        let template = self.lines[slot.line as usize].template.as_ref();
        let template = template.map_err(|message| Refusal {
            input: None,
            message: message.clone(),
        })?;
        let (line, label) = template.expand(slot.combination.into());
        let job = match &self.settings.dialect {
            Dialect::Jobs => list::job(&line, template, &self.files),
            Dialect::ShaderMake(options) => shadermake::job(&line, options, &self.files),
        };
        Ok(job?.map(|job| Job { label, ..job }))
    }

    /// Each job with its line's number.
    pub fn jobs(&self) -> impl Iterator<Item = (usize, Result<Job, Refusal>)> {
        self.slots
            .iter()
            .filter_map(|slot| Some((self.line_number(*slot), self.job(*slot).transpose()?)))
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Job indices with the longest first, and the runs of them that one thread should take because they share a
    /// front end.
    pub(super) fn schedule(&self, threads: usize) -> (Vec<u32>, Vec<Range<u32>>) {
        let slot = |index: u32| self.slots[index as usize];
        let mut order: Vec<u32> = (0..self.slots.len() as u32).collect();
        order.sort_by_key(|index| (Reverse(slot(slot(*index).family).cost), slot(*index).family));
        // Sharing saves less than an idle thread loses.
        let longest = self.slots.len().div_ceil(threads).clamp(1, 16);
        let mut start = 0;
        let runs = order
            .chunk_by(|a, b| slot(*a).family == slot(*b).family)
            .flat_map(|family| family.chunks(longest));
        let runs = runs.map(|run| {
            start += run.len() as u32;
            start - run.len() as u32..start
        });
        let runs = runs.collect();
        (order, runs)
    }
}

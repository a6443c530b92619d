//! The order in which jobs start, and the groups that go to one thread.
//!
//! A *family* is the jobs that preprocess alike: they have the same source, macros and folders.
//! Families are found by a weak hash, which is enough, since the schedule decides only how fast a
//! batch is. A worker compares the jobs themselves before it shares anything between them.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Job;
use crate::ShaderKind;
use crate::files::Files;

/// A longer group would save less than the threads that it leaves idle lose.
const MOST_JOBS_IN_GROUP: usize = 16;
/// Compute shaders and effects take about this many times as long for their size.
const HEAVY_COST: u32 = 8;

/// All that is kept of a job before it runs, since a batch may have millions.
#[derive(Clone, Copy)]
struct Slot {
    /// A guess at its time, in no unit.
    cost: u32,
    /// The index of the first job of its family.
    family: u32,
    /// The index of the first job of its source.
    first_of_source: u32,
    /// In the first job of a source: whether the source has several families.
    is_permuted: bool,
}

#[derive(Default)]
pub(crate) struct Schedule {
    slots: Vec<Slot>,
    families: FxHashMap<u64, u32>,
    sources: FxHashMap<u64, u32>,
}

impl Schedule {
    /// Adds the next job.
    pub fn push(&mut self, job: &Job, files: &Files) {
        let index = self.slots.len() as u32;
        let source = FxBuildHasher.hash_one(job.source());
        let family = FxBuildHasher.hash_one((source, &job.options.defines, &job.folders));
        let family = *self.families.entry(family).or_insert(index);
        let first_of_source = *self.sources.entry(source).or_insert(index);

        let size = job.load(files).map_or(0, |input| input.bytes.len() as u32);
        let cost = match job.profile().map(|profile| profile.kind) {
            Some(ShaderKind::Compute | ShaderKind::Effect) => size.saturating_mul(HEAVY_COST),
            _ => size,
        };
        self.slots.push(Slot {
            cost,
            family,
            first_of_source,
            is_permuted: false,
        });
        if family != first_of_source {
            self.slots[first_of_source as usize].is_permuted = true;
        }
    }

    /// Adds a job that will fail before it compiles anything.
    #[cfg(feature = "cli")]
    pub fn push_invalid(&mut self) {
        let index = self.slots.len() as u32;
        self.slots.push(Slot {
            cost: 0,
            family: index,
            first_of_source: index,
            is_permuted: false,
        });
    }

    fn slot(&self, index: u32) -> Slot {
        self.slots[index as usize]
    }

    /// Whether the job's source is also compiled with other macros, which may give the same tokens.
    pub(super) fn is_permuted(&self, index: u32) -> bool {
        self.slot(self.slot(index).first_of_source).is_permuted
    }

    /// The indices of the jobs, with each family together and the costliest families first.
    pub(super) fn order(&self) -> Vec<u32> {
        let mut order: Vec<u32> = (0..self.slots.len() as u32).collect();
        order.sort_by_key(|&index| {
            let family = self.slot(index).family;
            (Reverse(self.slot(family).cost), family)
        });
        order
    }

    /// Cuts `order` into the groups that one thread should take whole.
    pub(super) fn groups<'a>(
        &'a self,
        order: &'a [u32],
        threads: usize,
    ) -> impl Iterator<Item = &'a [u32]> + Send {
        let longest = order.len().div_ceil(threads).clamp(1, MOST_JOBS_IN_GROUP);
        order
            .chunk_by(|&first, &second| self.slot(first).family == self.slot(second).family)
            .flat_map(move |family| family.chunks(longest))
    }
}

//! `--shard`: dividing a list among several runs, each of which plans the whole list the same way.

use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::error::ListFault;

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// From 0.
    index: usize,
    count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, count: 1 };
}

#[derive(Debug, thiserror::Error)]
#[error("a shard is K/N, with K from 1 to N")]
pub struct BadShard;

impl FromStr for Shard {
    type Err = BadShard;

    fn from_str(text: &str) -> Result<Self, BadShard> {
        let (number, count) = text.split_once('/').ok_or(BadShard)?;
        match (number.parse::<usize>(), count.parse()) {
            (Ok(number), Ok(count)) if (1..=count).contains(&number) => Ok(Self {
                index: number - 1,
                count,
            }),
            _ => Err(BadShard),
        }
    }
}

/// Deals jobs to the shards in turn, but keeps the jobs of a blob together.
pub(super) struct Dealer {
    own: usize,
    /// The number of jobs that each shard has.
    loads: Vec<usize>,
    /// Counts through the shards, round after round.
    turn: usize,
    blob_shards: FxHashMap<String, usize>,
}

impl Dealer {
    pub fn new(shard: Shard, most_jobs: usize) -> Self {
        Self {
            own: shard.index,
            loads: vec![0; shard.count.min(most_jobs).max(1)],
            turn: 0,
            blob_shards: FxHashMap::default(),
        }
    }

    /// Deals the next job, which has a part in `blobs`. Says whether it falls to this run.
    pub fn deal(&mut self, blobs: &[String]) -> Result<bool, ListFault> {
        let bound = blobs.iter().find_map(|name| self.blob_shards.get(name));
        let shard = match bound {
            Some(&shard) => shard,
            None => self.next_in_turn(),
        };
        self.loads[shard] += 1;
        for name in blobs {
            if *self.blob_shards.entry(name.clone()).or_insert(shard) != shard {
                return Err(ListFault::BlobAcrossShards(name.clone()));
            }
        }
        Ok(shard == self.own)
    }

    /// A shard that a blob has put ahead of the round sits out until the others catch up.
    fn next_in_turn(&mut self) -> usize {
        let shards = self.loads.len();
        while self.loads[self.turn % shards] > self.turn / shards {
            self.turn += 1;
        }
        self.turn % shards
    }
}

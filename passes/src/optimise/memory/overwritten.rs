//! Dead store elimination for UAVs and shared memory: drops a store that a later one in its block
//! overwrites before anything can read it. FXC does so before it binds, so the resources that only
//! feed such a store take no registers.

use hlslc_common::Flags;
use hlslc_vsir::{BlockId, Effect, Function, InstId, Op, Program, Value};

use super::words::{Address, may_share_memory, split_store, stored_words};
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "drop-overwritten-stores",
    "Drops a store to a resource that its block overwrites before anything can read it.",
    run,
)
.implied_before("promote-variables")
.preserves(Preserved::CFG);

/// How many later words or texels are remembered.
const MOST_REMEMBERED: usize = 64;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut shortened = 0;
    for (_, function) in program.functions.iter_mut() {
        for block in function.block_ids() {
            let is_store =
                |&&id: &&InstId| matches!(function[id].op, Op::StoreBuffer | Op::StoreTexel);
            if function[block].insts.iter().filter(is_store).count() > 1 {
                shortened += sweep_block(function, block, program.flags);
            }
        }
    }
    context.count("stores-dropped", shortened);
    Ok(shortened > 0)
}

#[derive(Clone, Copy, PartialEq)]
enum Location {
    Word(Address),
    Texel {
        handle: Value,
        coordinates: [Value; 3],
    },
}

impl Location {
    fn handle(self) -> Value {
        match self {
            Self::Word(Address { handle, .. }) | Self::Texel { handle, .. } => handle,
        }
    }
}

/// The locations that the rest of the block writes before it may read them.
struct Overwritten(Vec<Location>);

impl Overwritten {
    /// Notes a write, and returns whether a later one hides it.
    fn hides(&mut self, location: Location) -> bool {
        let is_hidden = self.0.contains(&location);
        if !is_hidden {
            self.0.push(location);
        }
        is_hidden
    }
}

/// Walks a block backwards. Returns how many stores were dropped in whole or in part.
fn sweep_block(function: &mut Function, block: BlockId, flags: Flags) -> usize {
    let mut later = Overwritten(Vec::new());
    let mut shortened = 0;
    let mut reversed = Vec::with_capacity(function[block].insts.len());
    for id in std::mem::take(&mut function[block].insts).into_iter().rev() {
        let excess = later.0.len().saturating_sub(MOST_REMEMBERED);
        later.0.drain(..excess);
        let args = function.args(id);
        match function[id].op {
            Op::StoreTexel => {
                let handle = args[0];
                let coordinates = [args[1], args[2], args[3]];
                if later.hides(Location::Texel {
                    handle,
                    coordinates,
                }) {
                    shortened += 1;
                    continue;
                }
            }
            Op::StoreBuffer => {
                let mut words = stored_words(function, id);
                for (word, value) in words.iter_mut().enumerate() {
                    let address = Address::of(function, id, word);
                    if value.is_some() && later.hides(Location::Word(address)) {
                        *value = Value::NONE;
                    }
                }
                if words != stored_words(function, id) {
                    let start = reversed.len();
                    split_store(function, id, words, &mut reversed);
                    reversed[start..].reverse();
                    shortened += 1;
                    continue;
                }
            }
            Op::LoadBuffer { writable: true } | Op::LoadTexel | Op::LoadTexelSample => {
                let is_read =
                    |it: &Location| may_share_memory(function, [it.handle(), args[0]], flags);
                later.0.retain(|location| !is_read(location));
            }
            Op::Store { .. } | Op::Output(_) => {}
            // Other threads may look after a barrier or an atomic, and a discarded pixel makes no
            // later store.
            op if op.effect() == Effect::Writes => later.0.clear(),
            _ => {}
        }
        reversed.push(id);
    }
    reversed.reverse();
    function[block].insts = reversed;
    if shortened > 0 {
        function.is_simplified = false;
    }
    shortened
}

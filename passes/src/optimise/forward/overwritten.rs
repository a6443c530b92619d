//! Drops a store to a UAV or to shared memory that a later one in its block overwrites before anything can read it.
//! FXC does so before it binds, so the resources that only feed such a store take no registers.

use hlslc_common::Flags;
use hlslc_vsir::{Effect, Function, Op, Value};

use super::words::{Address, may_share_memory, store_runs};
use crate::machine::block_ids;

/// How many later words or texels are remembered.
const MOST_PLACES: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Word(Address),
    /// The handle, then the coordinates.
    Texel([Value; 4]),
}

impl Place {
    fn handle(self) -> Value {
        match self {
            Place::Word(address) => address.handle,
            Place::Texel([handle, ..]) => handle,
        }
    }
}

/// Returns whether anything was dropped.
pub(super) fn remove(function: &mut Function, flags: Flags) -> bool {
    let mut changed = false;
    for block in block_ids(function) {
        let stores = function[block]
            .insts
            .iter()
            .filter(|&&id| matches!(function[id].op, Op::StoreBuffer | Op::StoreTexel));
        if stores.count() < 2 {
            continue;
        }
        // Going backwards, these are the places that are written again before they are read.
        let mut doomed: Vec<Place> = Vec::new();
        let mut reversed = Vec::with_capacity(function[block].insts.len());
        for id in std::mem::take(&mut function[block].insts).into_iter().rev() {
            doomed.drain(..doomed.len().saturating_sub(MOST_PLACES));
            let mut survives = |place: Place| {
                let is_last = !doomed.contains(&place);
                doomed.extend(is_last.then_some(place));
                is_last
            };
            let args = function.args(id);
            match function[id].op {
                Op::StoreTexel if !survives(Place::Texel([args[0], args[1], args[2], args[3]])) => {
                    changed = true;
                    continue;
                }
                Op::StoreBuffer => {
                    let words: [Value; 4] = std::array::from_fn(|word| {
                        let is_kept = args[3 + word].is_some()
                            && survives(Place::Word(Address::of(function, id, word)));
                        if is_kept { args[3 + word] } else { Value::NONE }
                    });
                    if words != args[3..] {
                        let end = reversed.len();
                        store_runs(function, id, words, &mut reversed);
                        reversed[end..].reverse();
                        changed = true;
                        continue;
                    }
                }
                Op::LoadBuffer { writable: true } | Op::LoadTexel => doomed
                    .retain(|place| !may_share_memory(function, [place.handle(), args[0]], flags)),
                Op::StoreTexel | Op::Store { .. } | Op::Output(_) => {}
                // Other threads may look after a barrier or an atomic, and a discarded pixel makes no later store.
                op if op.effect() == Effect::Writes => doomed.clear(),
                _ => {}
            }
            reversed.push(id);
        }
        reversed.reverse();
        function[block].insts = reversed;
    }
    function.is_simplified &= !changed;
    changed
}

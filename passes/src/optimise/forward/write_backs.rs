//! Drops the store of a word that was loaded from the same address, so that `s = q[i]; s.a = 1; q[i] = s;` writes one
//! field. FXC does so, and shaders whose threads own different fields of an element rely on it.
//!
//! The blocks are walked in source order, with the loads whose words nothing can have overwritten since. That order
//! covers every path from a load to a store that reads it, unless a loop or call starts in between.

use hlslc_common::Flags;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Effect, Function, InstId, Op, Terminator, Value};

use super::words::{Address, store_runs};
use crate::machine::block_ids;

/// How many loaded words are remembered.
const MOST_WORDS: usize = 256;

/// Returns whether any word was dropped.
pub(super) fn remove(function: &mut Function, flags: Flags) -> bool {
    if !function
        .placed()
        .any(|id| function[id].op == Op::LoadBuffer { writable: true })
    {
        return false;
    }
    let mut intact: Vec<(Value, Address)> = Vec::new();
    let mut changed = false;
    for block in block_ids(function) {
        let mut insts = Vec::with_capacity(function[block].insts.len());
        for id in std::mem::take(&mut function[block].insts) {
            match function[id].op {
                Op::LoadBuffer { writable: true } => {
                    intact.drain(..intact.len().saturating_sub(MOST_WORDS));
                    intact.extend(
                        (0..function[id].lanes())
                            .map(|lane| (id.lane(lane), Address::of(function, id, lane))),
                    );
                }
                Op::StoreBuffer => {
                    let words = changed_words(function, id, &intact);
                    for word in (0..4).filter(|&word| words[word].is_some()) {
                        let written = Address::of(function, id, word);
                        intact.retain(|(_, address)| !address.may_be(written, function, flags));
                    }
                    if words != function.args(id)[3..] {
                        store_runs(function, id, words, &mut insts);
                        changed = true;
                        continue;
                    }
                }
                Op::Store { .. } | Op::Output(_) | Op::Discard => {}
                op if op.effect() == Effect::Writes => intact.clear(),
                _ => {}
            }
            insts.push(id);
        }
        function[block].insts = insts;
        if matches!(
            function[block].terminator,
            Terminator::Loop { .. } | Terminator::Call { .. }
        ) {
            intact.clear();
        }
    }
    function.is_simplified &= !changed;
    changed
}

/// The words of a store, without those that memory already holds.
fn changed_words(function: &Function, store: InstId, intact: &[(Value, Address)]) -> [Value; 4] {
    std::array::from_fn(|word| {
        let value = function.args(store)[3 + word];
        let is_cast = value.is_some() && function.op(value) == Op::Alu(Alu::Mov);
        let bits = if is_cast {
            function.args(value.inst())[0]
        } else {
            value
        };
        if intact.contains(&(bits, Address::of(function, store, word))) {
            Value::NONE
        } else {
            value
        }
    })
}

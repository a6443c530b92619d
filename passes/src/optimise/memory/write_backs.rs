//! Drops the store of a word that was loaded from the same address, so that
//! `s = q[i]; s.a = 1; q[i] = s;` writes one field. FXC does so, and shaders whose threads own
//! different fields of an element rely on it. That makes the pass required.
//!
//! The blocks are walked in source order, with the loaded words that nothing can have overwritten
//! since. That order passes all code between a load and a store of its value, unless a loop or a
//! call starts in between.

use hlslc_common::Flags;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Effect, Function, InstId, Op, Program, Terminator, Value};

use super::words::{Address, split_store, stored_words};
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "drop-write-backs",
    "Drops the store of a word that was loaded from the same address.",
    run,
)
.required()
.implied_before("promote-variables")
.preserves(Preserved::CFG);

/// How many loaded words are remembered.
const MOST_REMEMBERED: usize = 256;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut shortened = 0;
    for (_, function) in program.functions.iter_mut() {
        let reads_writable = |id: InstId| function[id].op == Op::LoadBuffer { writable: true };
        if function.placed().any(reads_writable) {
            shortened += drop_write_backs(function, program.flags);
        }
    }
    context.count("stores-dropped", shortened);
    Ok(shortened > 0)
}

/// A loaded value that memory still holds.
#[derive(Clone, Copy, PartialEq)]
struct Intact {
    value: Value,
    address: Address,
}

/// Returns how many stores were dropped in whole or in part.
fn drop_write_backs(function: &mut Function, flags: Flags) -> usize {
    let mut intact: Vec<Intact> = Vec::new();
    let mut shortened = 0;
    for block in function.block_ids() {
        let mut insts = Vec::with_capacity(function[block].insts.len());
        for id in std::mem::take(&mut function[block].insts) {
            match function[id].op {
                Op::LoadBuffer { writable: true } => {
                    intact.drain(..intact.len().saturating_sub(MOST_REMEMBERED));
                    intact.extend((0..function[id].lanes()).map(|lane| Intact {
                        value: id.lane(lane),
                        address: Address::of(function, id, lane),
                    }));
                }
                Op::StoreBuffer => {
                    let words = changed_words(function, id, &intact);
                    for word in (0..words.len()).filter(|&word| words[word].is_some()) {
                        let written = Address::of(function, id, word);
                        intact.retain(|it| !it.address.may_alias(written, function, flags));
                    }
                    if words != stored_words(function, id) {
                        split_store(function, id, words, &mut insts);
                        function.is_simplified = false;
                        shortened += 1;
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
        if let Terminator::Loop { .. } | Terminator::Call { .. } = function[block].terminator {
            intact.clear();
        }
    }
    shortened
}

/// The words of a store, without those that memory holds already.
fn changed_words(function: &Function, store: InstId, intact: &[Intact]) -> [Value; 4] {
    let mut words = stored_words(function, store);
    for (position, word) in words.iter_mut().enumerate() {
        // Memory is untyped, so a bitcast makes no difference.
        let mut value = *word;
        if value.is_some() && function.op(value) == Op::Alu(Alu::Mov) {
            value = function.args(value.inst())[0];
        }
        let address = Address::of(function, store, position);
        if intact.contains(&Intact { value, address }) {
            *word = Value::NONE;
        }
    }
    words
}

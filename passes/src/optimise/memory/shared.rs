//! Store-to-load forwarding for `groupshared` memory, where that removes all loads of a field.
//!
//! Without a barrier a thread cannot count on seeing another's write, so a load may take what the
//! thread itself has just stored there. Across a barrier that holds only for memory in which each
//! thread writes nothing but its own element. `cs_4_x` allows no other writes, and only one shared
//! variable. There the pass is required: with its loads gone a variable goes too, as in FXC.

use hlslc_common::ShaderKind;
use hlslc_common::signature::SystemValue;
use hlslc_vsir::{
    BlockId, Builder, Effect, Function, Inst, InstId, Op, Program, Terminator, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::unread::field_of;
use super::words::{Address, FIRST_WORD, stored_words};
use crate::analysis::{FunctionAnalyses, Nesting};
use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::{is_shared_memory, replace_analysed_functions};
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "forward-shared-stores",
    "Reads what a thread has stored to shared memory without loading it.",
    run,
)
.partly_required()
.implied_before("promote-variables");

/// How many stored words are remembered.
const MOST_REMEMBERED: usize = 64;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let is_wanted = program.profile.major < 5 || !context.only_required();
    if program.profile.kind != ShaderKind::Compute || !is_wanted {
        return Ok(false);
    }
    let log = context.log;
    let changed =
        replace_analysed_functions(program, context.analyses, |program, function, analyses| {
            let mut sources = find_sources(program, function, analyses);
            if !sources.is_empty() {
                keep_whole_fields(function, &mut sources);
            }
            if sources.is_empty() {
                return None;
            }
            log.count("words-forwarded", sources.len());
            let mut forwarder = Forwarder {
                sources,
                stored: FxHashMap::default(),
                current: InstId::default(),
            };
            Some(rebuild(function, Folding::Relaxed, &mut forwarder))
        });
    Ok(changed)
}

/// One word of a store.
#[derive(Clone, Copy)]
struct Source {
    store: InstId,
    word: usize,
}

/// A stored word that memory still holds.
struct Held {
    address: Address,
    source: Source,
    /// The construct that the store stands directly in.
    parent: Option<BlockId>,
}

/// The source of each lane of a load that has one, and that something reads.
///
/// The blocks are walked in source order. A store is forgotten where its arm ends, so those that
/// are remembered dominate the walk.
fn find_sources(
    program: &Program,
    function: &Function,
    analyses: &FunctionAnalyses,
) -> FxHashMap<Value, Source> {
    let is_shared = |id: InstId| is_shared_memory(program, function, function.args(id)[0]);
    let mut sources = FxHashMap::default();
    let mut held: Vec<Held> = Vec::new();
    for (block_id, block) in function.blocks.iter() {
        let parent = || analyses.nesting(function).parent(block_id);
        for &id in &block.insts {
            match function[id].op {
                Op::LoadBuffer { .. } if !held.is_empty() => {
                    for lane in 0..function[id].lanes() {
                        let address = Address::of(function, id, lane);
                        if let Some(found) = held.iter().find(|it| it.address == address)
                            && analyses.uses(function).of(id.lane(lane)) > 0
                        {
                            sources.insert(id.lane(lane), found.source);
                        }
                    }
                }
                Op::StoreBuffer if is_shared(id) => {
                    held.drain(..held.len().saturating_sub(MOST_REMEMBERED));
                    for (word, value) in stored_words(function, id).into_iter().enumerate() {
                        if value.is_none() {
                            continue;
                        }
                        let address = Address::of(function, id, word);
                        held.retain(|it| !it.address.may_alias(address, function, program.flags));
                        if function.op(value) != Op::Undef {
                            held.push(Held {
                                address,
                                source: Source { store: id, word },
                                parent: parent(),
                            });
                        }
                    }
                }
                _ => held.retain(|it| survives(program, function, it.address, id)),
            }
        }
        if held.is_empty() {
            continue;
        }
        match block.terminator {
            Terminator::Loop { .. } => {
                // A loop may be waiting for another thread's write. And its later iterations come
                // after all of its instructions.
                held.retain(|it| is_private(program, function, it.address));
                let inside = Nesting::blocks_inside(function, block_id);
                for &id in inside.flat_map(|inner| &function[inner].insts) {
                    held.retain(|it| survives(program, function, it.address, id));
                }
            }
            Terminator::Call { .. } => held.clear(),
            Terminator::If { .. } | Terminator::Switch { .. } => {}
            _ => held.retain(|it| it.parent != parent()),
        }
    }
    sources
}

/// Forgets the sources of a field that would still be read somewhere. It stays in that case, and a
/// value that is kept in a register meanwhile may cost more than its load.
fn keep_whole_fields(function: &Function, sources: &mut FxHashMap<Value, Source>) {
    // A read at a computed offset may be of any field, and has `None` for one.
    let field = |value: Value| {
        let first = field_of(function, value.inst());
        let within = function.moved_width(value.inst()).bytes() * value.lane() as u32;
        (
            function.args(value.inst())[0],
            first.map(|it| it.wrapping_add(within)),
        )
    };
    let is_still_read = |value: &Value| {
        matches!(function.op(*value), Op::LoadBuffer { .. } | Op::Atomic(_))
            && !sources.contains_key(value)
    };
    let staying: FxHashSet<_> = function.uses().filter(is_still_read).map(field).collect();
    let variables: FxHashSet<Value> = staying.iter().map(|&(variable, _)| variable).collect();
    sources.retain(|&value, _| match field(value) {
        (variable, None) => !variables.contains(&variable),
        own @ (variable, _) => !staying.contains(&own) && !staying.contains(&(variable, None)),
    });
}

/// Whether the word at `address` is the same after the instruction `id`.
fn survives(program: &Program, function: &Function, address: Address, id: InstId) -> bool {
    match function[id].op {
        Op::StoreBuffer | Op::Atomic(_) => function.args(id)[0] != address.handle,
        Op::Barrier(_) => is_private(program, function, address),
        _ => true,
    }
}

/// Whether `address` is in the thread's own element, and no thread writes any but its own.
fn is_private(program: &Program, function: &Function, address: Address) -> bool {
    let element = address.element;
    let is_thread_number = element.is_some()
        && match function.op(element) {
            Op::Input(input) => match program.elements[input].system_value {
                SystemValue::GroupIndex => true,
                SystemValue::GroupThreadId => {
                    element.lane() == 0 && program.attributes.thread_group[1..] == [1, 1]
                }
                _ => false,
            },
            _ => false,
        };
    let writes_elsewhere = |id: InstId| match (function[id].op, function.args(id)) {
        (Op::StoreBuffer, &[handle, written, ..]) => handle == address.handle && written != element,
        (op, &[handle, ..]) => op.effect() == Effect::Writes && handle == address.handle,
        _ => false,
    };
    is_thread_number && !function.placed().any(writes_elsewhere)
}

struct Forwarder {
    sources: FxHashMap<Value, Source>,
    /// The copies of the words of each store.
    stored: FxHashMap<InstId, [Value; 4]>,
    current: InstId,
}

impl Rewrite<'_> for Forwarder {
    fn enter(&mut self, id: InstId) {
        self.current = id;
    }

    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        match inst.op {
            Op::StoreBuffer => {
                let words = std::array::from_fn(|word| args[FIRST_WORD + word]);
                self.stored.insert(self.current, words);
                None
            }
            // The load stays for its other lanes, or else for `dce`.
            Op::LoadBuffer { .. } => {
                let mut results = builder.emit(inst.op, inst.ty, inst.lanes(), args);
                for (lane, result) in results.iter_mut().enumerate() {
                    if let Some(source) = self.sources.get(&self.current.lane(lane)) {
                        *result = builder.bitcast(self.stored[&source.store][source.word], inst.ty);
                    }
                }
                Some(results)
            }
            _ => None,
        }
    }
}

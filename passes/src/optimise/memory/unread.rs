//! Drops the stores to those fields of a `groupshared` struct that nothing loads. FXC does so, and
//! what only feeds such a field then neither binds a resource nor asks for a device's feature.

use hlslc_common::ShaderKind;
use hlslc_vsir::{Function, InstId, Op, Program, ResourceId, Traits, Value};
use rustc_hash::FxHashSet;

use super::words::{split_store, stored_words};
use crate::analysis::{Preserved, Uses};
use crate::optimise::dce::shared_memory;
use crate::optimise::function_ids;
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "drop-unread-fields",
    "Drops the stores to the fields of shared memory that nothing loads.",
    run,
)
.implied_before("promote-variables")
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    // With calls left, another function may read what this one stores.
    if program.profile.kind != ShaderKind::Compute || program.functions.len() > 1 {
        return Ok(false);
    }
    let mut shortened = 0;
    for resource in shared_memory(program) {
        for id in function_ids(program) {
            let function = &mut program.functions[id];
            let uses = context.analyses.of(id).uses(function);
            if let Some(read) = read_fields(function, uses, resource) {
                let count = trim_stores(function, resource, &read);
                if count > 0 {
                    context.analyses.invalidate(id, Preserved::CFG);
                }
                shortened += count;
            }
        }
    }
    context.count("stores-dropped", shortened);
    Ok(shortened > 0)
}

/// The byte offset within an element of the first word that `access` touches, if it is a constant.
pub(super) fn field_of(function: &Function, access: InstId) -> Option<u32> {
    let args = function.args(access);
    // The address of an atomic has no place for an element where there is none.
    let offset = if args[2].is_some() { args[2] } else { args[1] };
    function.constant(offset)
}

fn accesses(function: &Function, id: InstId, resource: ResourceId) -> bool {
    let op = function[id].op;
    (op.has(Traits::READS_RESOURCE) || op.has(Traits::WRITES_RESOURCE))
        && function.op(function.args(id)[0]) == Op::Resource(resource)
}

/// The byte offsets of the words that are read. `None` if that may be any.
fn read_fields(function: &Function, uses: &Uses, resource: ResourceId) -> Option<FxHashSet<u32>> {
    let mut read = FxHashSet::default();
    for id in function
        .placed()
        .filter(|&id| accesses(function, id, resource))
    {
        match function[id].op {
            Op::StoreBuffer => {}
            Op::LoadBuffer { .. } => {
                let first = field_of(function, id)?;
                let lanes = uses.lanes(id).map(|value| value.lane() as u32);
                let bytes = function.moved_width(id).bytes();
                read.extend(lanes.map(|lane| first.wrapping_add(bytes * lane)));
            }
            Op::Atomic(_) => read.extend([field_of(function, id)?]),
            _ => return None,
        }
    }
    Some(read)
}

/// Takes the unread words from both ends of each store, and returns how many stores had any. One
/// in the middle stays, since without it the store would be two.
fn trim_stores(function: &mut Function, resource: ResourceId, read: &FxHashSet<u32>) -> usize {
    let mut shortened = 0;
    for block in function.block_ids() {
        let mut insts = Vec::with_capacity(function[block].insts.len());
        for id in std::mem::take(&mut function[block].insts) {
            let is_store = function[id].op == Op::StoreBuffer && accesses(function, id, resource);
            let Some(first) = is_store.then(|| field_of(function, id)).flatten() else {
                insts.push(id);
                continue;
            };
            // All numbers of one resource in shared memory have one width.
            let bytes = function.moved_width(id).bytes();
            let is_read = |word: usize| read.contains(&first.wrapping_add(bytes * word as u32));
            let stored = stored_words(function, id);
            let is_needed = |word: usize| stored[word].is_some() && is_read(word);
            let kept = std::array::from_fn(|word| {
                let is_inside = (0..=word).any(is_needed) && (word..stored.len()).any(is_needed);
                if is_inside { stored[word] } else { Value::NONE }
            });
            if kept == stored {
                insts.push(id);
            } else {
                split_store(function, id, kept, &mut insts);
                function.is_simplified = false;
                shortened += 1;
            }
        }
        function[block].insts = insts;
    }
    shortened
}

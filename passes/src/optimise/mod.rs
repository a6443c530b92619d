//! The passes that every target shares. They take and give the generic stage, and learn what a
//! target can do from [`Target`](crate::target::Target).
//!
//! In HLSL legality depends on optimisation: a texture offset must become a literal, if need be by
//! unrolling. So do the registers of resources, since only those in use get one. That is why most
//! of these passes run even at `/Od`, and have a part that bisection cannot skip.

mod check;
mod confine;
mod dce;
mod flatten;
mod handles;
mod hoist;
mod indices;
mod inline;
pub(crate) mod knowledge;
mod memory;
mod merge_returns;
mod merge_tests;
mod narrow;
mod precise;
mod promote;
mod prune;
pub mod rebuild;
mod simplify;
mod unroll;
mod zero;

use hlslc_common::reflection::RegisterClass;
use hlslc_vsir::{
    BlockId, Cfg, Function, FunctionId, InstId, JumpKind, Op, Program, Terminator, Value,
};

pub use self::dce::remove_dead_code;
pub(crate) use self::inline::inline_exactly;
use crate::Pass;
use crate::analysis::{Analyses, FunctionAnalyses};

/// The passes of this folder.
pub const PASSES: &[Pass] = &[
    inline::PASS,
    precise::PASS,
    merge_returns::PASS,
    memory::forward::PASS,
    memory::write_backs::PASS,
    memory::overwritten::PASS,
    memory::shared::PASS,
    memory::unread::PASS,
    promote::PASS,
    indices::BY_RANGE,
    narrow::single_trips::PASS,
    narrow::PASS,
    simplify::PASS,
    dce::PASS,
    indices::IN_LOOPS,
    unroll::PASS,
    prune::PASS,
    promote::BY_SELECT,
    flatten::switches::PASS,
    flatten::PASS,
    flatten::nesting::PASS,
    zero::PASS,
    handles::PASS,
    hoist::PASS,
    check::loops::PASS,
    check::barriers::DROP,
    check::barriers::CHECK,
    check::gradients::PASS,
    check::values::PASS,
    confine::PASS,
    merge_tests::PASS,
    narrow::AFTER_BINDING,
];

// The first `repeat` is a cycle: unrolling makes indices constant, which frees arrays, which may
// make more trip counts and conditions constant.
const GENERIC: &str = "expand-tex-functions, inline, propagate-precise, merge-returns, \
    repeat(forward-stores, forward-shared-stores, drop-unread-fields, \
        drop-write-backs, drop-overwritten-stores, promote-variables, \
        settle-index-checks, mark-single-trips, narrow, simplify, dce, \
        find-bad-indices, remove-breaks, predicate-loops, unroll), \
    prune, resolve-handles, index-by-select, repeat(chain-switches, flatten, simplify, dce, limit-nesting), \
    zero-undefined, hoist, find-legacy-textures, checks";

const GENERIC_UNOPTIMISED: &str = "expand-tex-functions, inline, propagate-precise, merge-returns, \
    repeat(forward-stores, forward-shared-stores<required>, drop-unread-fields, \
        drop-write-backs, promote-variables, simplify, dce, \
        find-bad-indices, remove-breaks, predicate-loops<required>, unroll<trips=0>), \
    prune<required>, resolve-handles, index-by-select, repeat(chain-switches, flatten<cost=0>, simplify, dce, limit-nesting), \
    zero-undefined, find-legacy-textures, checks";

const CHECKS: &str = "check-loops, drop-idle-barriers, check-barriers, check-gradients, diagnose";

/// The pipelines of this folder.
pub const PIPELINES: &[(&str, &str)] = &[
    ("generic-Od", GENERIC_UNOPTIMISED),
    ("generic", GENERIC),
    ("checks", CHECKS),
    ("optimise-bound-Od", "merge-tests"),
    ("optimise-bound", "merge-tests, narrow-after-binding"),
    ("fold", "simplify"),
];

/// The most instructions that inlining and unrolling may bring one function to.
pub const MOST_INSTRUCTIONS: usize = 2_000_000;

/// The size of a row of uniforms.
pub(crate) const ROW_BYTES: u32 = 16;
/// The size of one lane of it.
pub(crate) const WORD_BYTES: u32 = 4;

/// Replaces each function for which `rewrite` gives a new one, and returns whether there was any.
pub fn replace_functions(
    program: &mut Program,
    mut rewrite: impl FnMut(&Program, &Function) -> Option<Function>,
) -> bool {
    let mut changed = false;
    for id in function_ids(program) {
        if let Some(function) = rewrite(program, &program.functions[id]) {
            program.functions[id] = function;
            changed = true;
        }
    }
    changed
}

/// The same for a `rewrite` that takes the function's analyses.
pub fn replace_analysed_functions(
    program: &mut Program,
    analyses: &Analyses,
    mut rewrite: impl FnMut(&Program, &Function, &FunctionAnalyses) -> Option<Function>,
) -> bool {
    let mut ids = function_ids(program);
    replace_functions(program, |program, function| {
        rewrite(program, function, analyses.of(ids.next()?))
    })
}

/// The ids of a program's functions. They do not borrow it.
pub(crate) fn function_ids(program: &Program) -> impl Iterator<Item = FunctionId> + use<> {
    (0..program.functions.len()).map(FunctionId::new)
}

/// The blocks that open loops, outer ones first.
pub(crate) fn loop_heads(function: &Function) -> impl Iterator<Item = BlockId> {
    function
        .block_ids()
        .filter(|&id| matches!(function[id].terminator, Terminator::Loop { .. }))
}

/// The values that the jumps to `block` give to its parameter `param`.
fn incoming_values(
    function: &Function,
    cfg: &Cfg,
    block: BlockId,
    param: InstId,
) -> impl Iterator<Item = Value> {
    let position = function[block].params.iter().position(|&it| it == param);
    cfg.predecessors(block).filter_map(move |from| {
        let args = function[from].terminator.args();
        args.get(position?).copied()
    })
}

/// What a terminator counts for against [`MOST_INSTRUCTIONS`]. Four of its operands take about the
/// memory of one instruction.
fn size_of_terminator(terminator: &Terminator) -> usize {
    1 + terminator.args().len() / 4
}

/// Whether `handle` names `groupshared` memory.
fn is_shared_memory(program: &Program, function: &Function, handle: Value) -> bool {
    let Op::Resource(resource) = function.op(handle) else {
        return false;
    };
    program.resources[resource].class == RegisterClass::Shared
}

/// Whether a block does nothing but break.
pub(crate) fn only_breaks(function: &Function, block: BlockId) -> bool {
    let block = &function[block];
    block.insts.is_empty() && block.terminator.jump_kind() == Some(JumpKind::Break)
}

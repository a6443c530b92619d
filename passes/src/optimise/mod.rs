//! The passes that every target shares. They take and give the generic stage.
//!
//! In HLSL legality depends on optimisation (a texture offset must become a literal, if need be by unrolling), so
//! several of them are required even at `/Od`.

mod dce;
mod diagnose;
mod flatten;
mod forward;
mod hoist;
mod inline;
mod merge_returns;
mod merge_tests;
mod narrow;
mod precise;
mod promote;
pub mod rebuild;
mod simplify;
mod unroll;
mod zero;

use hlslc_vsir::{Function, Program};

pub use self::dce::remove_dead_code;
pub(crate) use self::inline::inline_calls;
use crate::Pass;

/// The passes of this folder.
pub const PASSES: &[Pass] = &[
    inline::PASS,
    precise::PASS,
    merge_returns::PASS,
    forward::PASS,
    promote::PASS,
    promote::SELECT_PASS,
    narrow::PASS,
    simplify::PASS,
    dce::PASS,
    unroll::PASS,
    flatten::PASS,
    zero::PASS,
    hoist::PASS,
    diagnose::PASS,
    merge_tests::PASS,
];

// Unrolling makes indices constant, which frees arrays, which may make more trip counts and conditions constant.
const GENERIC: &str = "inline, propagate-precise, merge-returns, \
    repeat(forward-stores, promote-variables, narrow, simplify, dce, unroll), \
    index-by-select, repeat(flatten, simplify, dce), \
    zero-undefined, hoist, find-legacy-textures, diagnose";

/// The pipelines of this folder. The passes themselves do less at `/Od`.
pub const PIPELINES: &[(&str, &str)] = &[("generic", GENERIC), ("fold", "simplify")];

/// The most instructions that inlining and unrolling may bring one function to.
pub const MOST_INSTRUCTIONS: usize = 2_000_000;

/// Replaces each function for which `rewrite` gives a new one, and returns whether there was any.
pub fn replace_functions(
    program: &mut Program,
    mut rewrite: impl FnMut(&Program, &Function) -> Option<Function>,
) -> bool {
    let mut changed = false;
    for id in (0..program.functions.len()).map(hlslc_vsir::FunctionId::new) {
        if let Some(function) = rewrite(program, &program.functions[id]) {
            program.functions[id] = function;
            changed = true;
        }
    }
    changed
}

//! The passes that fit a program to a profile of Direct3D 9, as [`hlslc_common::abilities`]
//! describes it.
//!
//! | Step | Stage | Modules |
//! |---|---|---|
//! | Choose the loops and branches that stay | generic | `target`, `loops`, `branches` |
//! | Compute in floats, with the profile's operations | generic | `samplers`, `floats`, `flow` |
//! | Bind the interface | generic | `semantics`, `bind`, `level9` |
//! | Select instructions, between the passes of [`crate::machine`] | legal | `select`, `taps`, `macros`, `ports` |
//! | Allocate registers | allocated | `allocate` |
//!
//! The machine of `ps_1_x` is unlike the later ones, so `ps1` replaces the last two steps for it.
//!
//! Applications depend on the registers of uniforms, and those depend on control flow: a `bool`
//! that a branch tests is in a `b` register, but one that a select reads is in a `c` register. So
//! the first step makes FXC's choices, even where others would give shorter code.

mod allocate;
mod bind;
mod branches;
mod floats;
mod flow;
mod level9;
mod loops;
mod macros;
mod operands;
mod ports;
mod ps1;
mod samplers;
mod select;
mod semantics;
mod taps;
mod target;
mod uniforms;

pub use self::level9::adopt_bindings;
pub(crate) use self::target::LegacyFlow;
use crate::Pass;
use crate::analysis::Preserved;

/// The passes of this folder.
pub const PASSES: &[Pass] = &[
    level9::ADAPT,
    loops::breaks::PASS,
    loops::predicate::PASS,
    branches::PASS,
    samplers::PASS,
    floats::reach::TRIM,
    floats::PASS,
    flow::PASS,
    level9::MAP,
    ps1::lower::PASS,
    ps1::stages::PASS,
    semantics::PASS,
    bind::PASS,
    ps1::select::PASS,
    ps1::allocate::PASS,
    select::PASS,
    taps::PASS,
    macros::PASS,
    ports::PASS,
    allocate::PASS,
];

/// The pipelines of this folder. `d3d9-machine` is the same at `/Od`, since a profile has few
/// instruction slots.
pub const PIPELINES: &[(&str, &str)] = &[
    ("d3d9", "d3d9-bind, d3d9-machine"),
    (
        "level9",
        "adapt-level9, generic, d3d9-floats, map-level9-constants, d3d9-registers, d3d9-machine",
    ),
    (
        "ps1",
        "generic, extract-preshader, d3d9-floats, lower-to-ps1, bind-texture-stages, \
         d3d9-registers, select-ps1, allocate-ps1",
    ),
    (
        "d3d9-bind",
        "generic, extract-preshader, d3d9-floats, d3d9-registers",
    ),
    (
        "d3d9-floats-Od",
        "repeat<2>(shape-legacy-flow<cost=0>), combine-samplers, trim-indexed-uniforms, \
         lower-to-floats, select-legacy-flow<compare-bounds>",
    ),
    (
        "d3d9-floats-O0",
        "repeat<2>(shape-legacy-flow), combine-samplers, trim-indexed-uniforms, \
         lower-to-floats, select-legacy-flow<compare-bounds>",
    ),
    (
        "d3d9-floats",
        "repeat<2>(shape-legacy-flow), combine-samplers, trim-indexed-uniforms, \
         lower-to-floats, select-legacy-flow",
    ),
    (
        "d3d9-registers",
        "bind-legacy-semantics, bind-legacy-registers",
    ),
    (
        "d3d9-machine",
        "fuse, select-legacy-operations, recompute-taps, sink-outputs, pack, pair, use-macros, \
         schedule, limit-read-ports, place-registers",
    ),
];

/// What a pass preserves if it changes declarations, and no instruction or operand.
const KEEPS_CODE: Preserved = Preserved::CFG
    .union(Preserved::NESTING)
    .union(Preserved::USES)
    .union(Preserved::LIVENESS);

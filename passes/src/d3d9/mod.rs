//! Legalisation for Direct3D 9, driven by [`hlslc_common::abilities`].
//!
//! First control flow, types and operations become those of the profile, in the generic stage. Then the passes of
//! [`crate::machine`] make vector instructions, and `place-registers` fits them to the rules on operands.

mod allocate;
mod bind;
mod branches;
mod breaks;
mod early;
mod floats;
mod flow;
mod level9;
mod loops;
mod macros;
mod operands;
mod ports;
mod predicate;
mod samplers;
mod select;
mod semantics;
mod taps;
mod target;
mod uniforms;

pub use self::level9::adopt_bindings;
pub(crate) use self::loops::{Fate, fate};
pub(crate) use self::target::LegacyFlow;
pub(crate) use self::uniforms::tested_boolean;
use crate::Pass;

/// The passes of this folder.
pub const PASSES: &[Pass] = &[
    level9::ADAPT,
    predicate::PASS,
    branches::PASS,
    samplers::PASS,
    floats::PASS,
    flow::PASS,
    level9::MAP,
    early::LOWER,
    early::STAGES,
    semantics::PASS,
    bind::PASS,
    select::PASS,
    taps::PASS,
    macros::PASS,
    ports::PASS,
    allocate::PASS,
];

/// The pipelines of this folder. `/Od` packs too, since a profile has few slots.
pub const PIPELINES: &[(&str, &str)] = &[
    ("d3d9", "d3d9-bind, d3d9-machine"),
    (
        "level9",
        "adapt-level9, generic, d3d9-floats, map-level9-constants, d3d9-registers, d3d9-machine",
    ),
    (
        "ps1",
        "generic, extract-preshader, d3d9-floats, lower-to-ps1, bind-texture-stages, d3d9-registers",
    ),
    (
        "d3d9-bind",
        "generic, extract-preshader, d3d9-floats, d3d9-registers",
    ),
    (
        "d3d9-floats",
        "repeat<2>(shape-legacy-flow), combine-samplers, lower-to-floats, select-legacy-flow",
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

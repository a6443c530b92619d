//! The pipeline of shader models 4 to 5.1, and the passes that only it needs.

mod arrays;
mod bits;
mod doubles;
mod inputs;
mod keep;
mod legalise;
mod levels;
mod precision;
mod races;
mod shifts;
mod spares;
mod tex_functions;

use crate::Pass;

/// The passes of this folder.
pub const PASSES: &[Pass] = &[
    tex_functions::PASS,
    doubles::PASS,
    inputs::PASS,
    legalise::PASS,
    keep::PASS,
    races::PASS,
    shifts::PASS,
    precision::feature::PASS,
    precision::PASS,
    spares::PASS,
    arrays::PASS,
];

/// The pipelines of this folder. `/Od` leaves out what only shortens the code, and is made for debuggers.
pub const PIPELINES: &[(&str, &str)] = &[
    (
        "sm4-Od",
        "generic, note-narrow-variables, split-doubles, find-races, bind, index-inputs, legalise-sm4, keep-variables, fuse<required>, \
         allocate-registers, assign-precisions, copy-through-spares, initialise-arrays",
    ),
    (
        "sm4",
        "generic, note-narrow-variables, split-doubles, find-races, bind, optimise-bound, index-inputs, \
         legalise-sm4, fuse, join-accesses, sink-outputs, lift, pack, pair, shift, schedule, \
         allocate-registers, assign-precisions, copy-through-spares, initialise-arrays",
    ),
];

//! The pipeline that ends in the DXIL writer, which takes generic VSIR, and the passes that only it
//! needs.

mod check;
mod legalise;
mod packing;
mod precision;
mod results;
mod signatures;
mod stages;

use crate::Pass;

/// The passes of this folder.
pub const PASSES: &[Pass] = &[
    signatures::PASS,
    results::PASS,
    precision::PASS,
    legalise::PASS,
    check::PASS,
    stages::PASS,
];

/// The pipelines of this folder.
pub const PIPELINES: &[(&str, &str)] = &[
    (
        "dxil",
        "sink-results, generic, confine-accesses, optimise-dxil, legalise-dxil, pack-signatures, bind-spaces, check-dxil, check-dxil-stage",
    ),
    ("optimise-dxil-Od", "merge-tests"),
    ("optimise-dxil", "merge-tests, narrow-precision"),
];

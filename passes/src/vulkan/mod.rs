//! The passes and pipelines that end in the SPIR-V writer, which takes generic VSIR.
//!
//! `spirv-translate` gives a Direct3D 9 shader what Vulkan needs of it, and builds in render state.
//! `spirv-legalise` follows every pipeline for SPIR-V: see `legalise/mod.rs`.

mod colours;
mod constants;
mod fixed_function;
mod flatten;
mod interfaces;
mod legalise;
mod operations;
mod products;
mod samplers;
#[cfg(test)]
mod tests;

use crate::Pass;

/// The passes of this folder.
pub const PASSES: &[Pass] = &[
    flatten::PASS,
    interfaces::PASS,
    operations::PASS,
    constants::PASS,
    samplers::PASS,
    products::PASS,
    colours::PASS,
    fixed_function::PASS,
    legalise::centre::PASS,
    legalise::textures::PASS,
    legalise::indices::PASS,
    legalise::arithmetic::PASS,
];

/// The name and text of each pipeline. From source, registers are bound first, so that they are
/// those of the profile's own bytecode.
pub const PIPELINES: &[(&str, &str)] = &[
    (
        "spirv",
        "generic, bind, optimise-bound, dispatch-interfaces, spirv-translate",
    ),
    // At shader model 6 the writer gives out bindings, by the declarations and not by use.
    (
        "spirv-sm6",
        "generic, confine-accesses, optimise-bound, flatten-resource-arrays, fixed-function",
    ),
    (
        "spirv-d3d9",
        "d3d9-bind, expand-legacy-operations, spirv-translate",
    ),
    ("d3d9-read", "dce"),
    (
        "spirv-translate",
        "constants-to-buffers, split-samplers, guard-products, clamp-colours, fixed-function",
    ),
    // It is no part of the others, so that it also follows the passes that a user adds to them.
    (
        "spirv-legalise",
        "centre-inputs, expand-textures, guard-indices, expand-arithmetic",
    ),
];

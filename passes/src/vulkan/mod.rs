//! The pipelines that end in the SPIR-V writer, which takes generic VSIR.

/// The name and text of each pipeline.
pub const PIPELINES: &[(&str, &str)] = &[
    // Registers are bound first, so that they are those of the profile's own bytecode.
    ("spirv", "generic, bind-resources, spirv-translate"),
    ("spirv-translate", "fixed-function, d3d9-to-modern"),
];

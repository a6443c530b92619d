//! The SPIR-V back end of hlslc: generic VSIR in, a Vulkan module out.
//!
//! The program must have no calls, its handles must come straight from resources, and its resources
//! must have registers. The pipelines `spirv-translate` and `spirv-legalise` must have run, since
//! the writer rewrites no code. It encodes each instruction as it stands, and connects the shader
//! to Vulkan: descriptors, built-in variables, execution modes and the entry point. Reads and
//! writes outside a bound resource are left to the device's robustness features.
//!
//! Each lane becomes a scalar. Integers are unsigned, and vectors appear only where an instruction
//! needs one.
//!
//! | Module | Its part |
//! |---|---|
//! | `encoder` | Words, ids, types and constants. It knows nothing of VSIR |
//! | `writer`, `values`, `survey` | The state of one translation, and the id of each value |
//! | `flow`, `arithmetic`, `variables` | Blocks, arithmetic and local arrays |
//! | `resources` | Descriptors, and the instructions that use them |
//! | `io` | Inputs and outputs |
//! | `data` | The types of varyings and records, which other modules have to agree on |
//! | `debug` | Sources, lines, scopes and the values of variables |
//! | `stage` | Execution modes, the entry point, and what only one stage can do |

mod arithmetic;
mod data;
mod debug;
mod encoder;
mod flow;
mod host;
mod io;
mod options;
mod print;
mod resources;
mod stage;
mod survey;
mod values;
mod variables;
mod waves;
mod writer;

pub use host::*;
pub use options::*;
pub use writer::write;

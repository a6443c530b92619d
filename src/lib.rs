//! An HLSL compiler that does the work of Microsoft's FXC.
//!
//! ```
//! use hlslc::{NoIncludes, Options, Profile, Source};
//!
//! let source = Source::new("tint.hlsl", b"float4 main() : SV_Target { return TINT; }");
//! let options = Options::new(Profile::parse("ps_5_0").unwrap()).define("TINT", "0.5");
//! let output = hlslc::compile(source, &options, &mut NoIncludes)?;
//! assert!(hlslc::disassemble(&output.bytes, Default::default())?.contains("mov o0.xyzw"));
//! # Ok::<(), hlslc::Error>(())
//! ```
//!
//! Every function may be called from any thread, needs little of the caller's stack, prints
//! nothing, and gives an [`Error`] in place of a panic. All that this documentation shows stays
//! compatible in every later release.

// There are three layers, and none imports from a later one. The first is one compile.
mod bytecode;
mod compile;
pub mod cross;
mod destination;
pub mod diff;
mod effect;
mod files;
mod includes;
#[doc(hidden)]
pub mod internal;
mod invocation;
mod naming;
mod options;
mod outcome;
mod parallel;
pub mod pass;
pub mod reflection;
#[cfg(feature = "report")]
mod report;
mod root_signature;
mod source;
#[cfg(feature = "spirv-text")]
mod spirv_text;
mod stack;
mod stored;
mod sync;
mod vkd3d;
mod workbench;

// The second is batches, with their cache and their packs.
#[cfg(feature = "batch")]
pub mod batch;
#[cfg(feature = "batch")]
mod digest;
#[cfg(feature = "batch")]
mod disk;
#[cfg(feature = "pack")]
mod pack;

// The third is the command.
#[cfg(feature = "cli")]
pub mod cli;

pub use bytecode::disassemble;
pub use compile::{compile, compile_vsir, preprocess, preprocess_for, translate};
pub use hlslc_common::library::{Export, Linkage, Linking};
pub use hlslc_common::{
    Diagnostic, Flags, HlslVersion, ListingOptions, Profile, Severity, ShaderKind, Variant,
    WarningLevel, fixed_function,
};
pub use hlslc_dxbc::Strip;
pub use includes::FileIncludes;
pub use options::Options;
pub use outcome::{Error, Output};
#[cfg(feature = "batch")]
pub use pack::{Compression, PackWriter};
#[cfg(feature = "pack")]
pub use pack::{Pack, PackError, PackReader};
pub use reflection::{Reflection, reflect};
pub use source::{IncludeKind, Includes, NoIncludes, Source, SourceFile};
pub use workbench::{PipelineError, Workbench};

/// The options of SPIR-V output, and the interface of a module.
pub mod spirv {
    pub use hlslc_backend_spirv::{
        Binding, BufferLayout, Capture, DebugInfo, Denormals, Descriptor, DescriptorType,
        Interface, IoOrder, Offsets, OpenGl, Options, Parameter, PushConstants, Register, Shift,
        Slot, SpecialisedBuffer, TextureUnit, Usage, Varying, Vulkan,
    };
}

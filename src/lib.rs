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
//! Every function may be called from any thread, needs little of the caller's stack, prints nothing, and gives an
//! [`Error`] in place of a panic. All that this documentation shows stays compatible in every later release.

#[cfg(feature = "cli")]
mod batch;
mod bytecode;
#[cfg(feature = "cli")]
pub mod cli;
mod compile;
pub mod diff;
mod effect;
mod files;
mod includes;
#[doc(hidden)]
pub mod internal;
mod options;
mod outcome;
#[cfg(feature = "pack")]
mod pack;
mod parallel;
pub mod pass;
pub mod reflection;
mod root_signature;
mod source;
mod stored;
mod vkd3d;
mod workbench;

pub use bytecode::disassemble;
pub use compile::{compile, preprocess, translate};
pub use hlslc_common::{
    Diagnostic, Flags, ListingOptions, Profile, Severity, ShaderKind, Variant, fixed_function,
};
pub use hlslc_dxbc::Strip;
pub use includes::FileIncludes;
pub use options::Options;
pub use outcome::{Error, Output};
#[cfg(feature = "pack")]
pub use pack::{Pack, PackError};
pub use reflection::{Reflection, reflect};
pub use source::{IncludeKind, Includes, NoIncludes, Source, SourceFile};
pub use workbench::{PipelineError, Workbench};

/// The options of SPIR-V output, and the interface of a module.
pub mod spirv {
    pub use hlslc_backend_spirv::{
        Binding, Capture, Descriptor, DescriptorType, Interface, Options, Parameter, PushConstants,
        Register, Shift, Slot, Usage, Varying, Vulkan,
    };
}

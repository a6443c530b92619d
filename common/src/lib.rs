//! What every stage of hlslc shares: source positions, diagnostics, profiles, options, the
//! arithmetic of the shader machine and the reflection model.
//!
//! Nothing here knows about an IR, a file system or a binary format.

pub mod abilities;
pub mod arithmetic;
pub mod buffer_word;
pub mod data_type;
pub mod declaration;
mod diag;
mod diagnostic;
mod dialect;
pub mod double;
pub mod extent;
pub mod fixed_function;
mod id;
pub mod library;
mod listing;
mod options;
mod profile;
pub mod reflection;
pub mod scalars;
pub mod signature;
pub mod spelling;
pub mod text;
pub mod vulkan;
mod warnings;

pub use diag::Diag;
pub use diagnostic::{Diagnostic, Diagnostics, InlinedAt, Reported, Severity, Span};
pub use dialect::{Dialect, HlslVersion};
pub use id_arena;
pub use listing::ListingOptions;
pub use options::{Flags, OptimisationLevel};
pub use profile::{Profile, ShaderKind, Variant};
pub use warnings::{EVERY_WARNING, WarningLevel, WarningPragma};

/// An identifier or file name. Short ones need no allocation, and a clone is always cheap.
pub type Name = smol_str::SmolStr;

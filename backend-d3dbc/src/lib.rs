//! Direct3D 9 shader bytecode: shader models 1 to 3, and the `Aon9` chunk of feature level 9.
//!
//! Everything meets in [`Shader`], a list of instructions over one opcode table. [`Shader::decode`]
//! and [`Shader::encode`] convert it from and to bytes, [`assemble`] and [`Shader::listing`] from
//! and to text, and [`write`] and [`read`] from and to VSIR. Damaged input gives an error with its
//! position, never a panic.

mod assemble;
mod constant_table;
mod debug_table;
mod decode;
mod encode;
mod instruction;
mod level9;
mod listing;
mod opcode;
mod read;
mod shader;
mod token;
mod validate;
mod write;

pub use assemble::{AssemblyError, assemble, assembly_warning};
pub use constant_table::{ConstantTable, RegisterSet, TableEntry};
pub use debug_table::SourceLine;
pub use decode::is_bytecode;
pub use hlslc_dxbc::Damage;
pub use level9::Level9;
pub use listing::nine_digits;
pub use read::{Textures, read, read_level9, read_with_textures};
pub use shader::{Comment, Shader, Version};
pub use write::{write, write_level9};

/// The listing of a binary, in FXC's layout.
pub fn disassemble(bytes: &[u8], options: hlslc_common::ListingOptions) -> Result<String, Damage> {
    Shader::decode(bytes)?.listing(options)
}

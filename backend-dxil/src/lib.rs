//! DXIL, the code of shader model 6: LLVM 3.7's bitcode in a DXBC container. LLVM is not used.
//!
//! Each layer uses only those before it:
//!
//! | Module | Its job |
//! |---|---|
//! | [`llvm`] | A module in memory |
//! | [`bitcode`] | Its encoding, in both directions |
//! | [`operations`] | The table of DXIL's operations, which are calls |
//! | [`interface`] | What the metadata says of entry points, signatures and resources |
//! | [`parts`] | The parts of the container |
//! | [`pdb`] | The file that holds the debug data apart from the shader |
//! | `listing` | A container as text |
//! | `write` | VSIR to a signed container |
//! | `read` | A container to VSIR |
//!
//! Readers take any bytes: damage gives an error with its offset in the file, never a panic.

pub mod bitcode;
pub mod interface;
mod listing;
pub mod llvm;
pub mod operations;
pub mod parts;
pub mod pdb;
mod read;
mod root_signature;
mod write;

use hlslc_dxbc::Container;

pub use self::listing::disassemble;
pub use self::read::reflection::{LibraryFunction, Reflection, SignatureRow, reflect};
pub use self::read::{Exports, read, read_interface};
pub use self::root_signature::verify_root_signature;
pub use self::write::{WriteOptions, write};

/// Whether `bytes` are a container that holds DXIL.
pub fn is_dxil(bytes: &[u8]) -> bool {
    Container::parse_unchecked(bytes).is_ok_and(|container| container.find(parts::DXIL).is_some())
}

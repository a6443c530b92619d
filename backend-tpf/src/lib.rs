//! The tokenised program format of shader models 4 to 5.1: its writer, reader, disassembler and
//! validator, over one opcode table.
//!
//! | Module | Does |
//! |---|---|
//! | `token` | Encodes and decodes instructions |
//! | `write` | Makes a container of VSIR that has been through the pipeline `sm4` |
//! | `read` | Makes generic VSIR of a container |
//! | `listing` | Prints a container as FXC does |
//! | `validate` | Checks a container against the specification |
//!
//! All but the writer take any bytes: damage gives a [`Damage`] with its offset, never a panic.

mod forms;
mod limits;
mod listing;
mod operations;
mod read;
mod root_signature;
mod statistics;
mod token;
mod validate;
mod write;

pub use forms::{Form, forms};
use hlslc_dxbc::{Chunk, Container, Damage};
pub use listing::{Level9Listing, disassemble};
pub use read::read;
pub use root_signature::verify_root_signature;
pub use validate::{Rule, Violation, validate};
pub use write::{WriteOptions, write};

fn code_chunk<'a>(container: &Container<'a>) -> Result<Chunk<'a>, Damage> {
    container
        .code()
        .ok_or_else(|| Damage::new(0, "the container holds no shader model 4 or 5 code"))
}

fn decode_container(container: &Container<'_>) -> Result<token::Code, Damage> {
    token::decode(code_chunk(container)?)
}

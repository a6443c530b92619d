//! VSIR as text, as `docs/vsir.md` describes it.
//!
//! A [`Program`](crate::Program) prints through `Display`, and `{:#}` adds source positions.
//! [`parse`] reads the text back, and the result prints as the same text. The printer takes
//! programs that break the rules too, since it is how their faults are found.

mod error;
mod fields;
mod literal;
mod migrate;
mod names;
mod parse;
mod parse_function;
mod parse_instruction;
mod print;
#[cfg(test)]
mod tests;
mod tokens;

pub use error::{ParseError, Problem};
pub use parse::parse;
pub use print::block_lines;
pub(crate) use print::line_of;

/// The version in the first line. Text of every earlier one is read too: see `migrate.rs`.
const VERSION: u32 = 2;

const LANE_NAMES: [char; 4] = ['x', 'y', 'z', 'w'];

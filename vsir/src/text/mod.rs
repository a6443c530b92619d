//! VSIR as text, as `docs/vsir.md` describes it.
//!
//! A [`Program`](crate::Program) prints through `Display`, and `{:#}` adds source positions. [`parse`] reads the text
//! back, and the result prints as the same text. The printer takes programs that break the rules too, since it is
//! how their faults are found.

mod fields;
mod names;
mod parse;
mod parse_function;
mod print;
#[cfg(test)]
mod tests;
mod tokens;

pub use parse::{ParseError, parse};
pub(crate) use print::line_of;

/// The version in the first line. It changes when old text would no longer mean the same.
const VERSION: u32 = 1;

const LANE_NAMES: [char; 4] = ['x', 'y', 'z', 'w'];

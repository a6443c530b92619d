//! The figures of one run of the compiler, as `--stats` writes them, and the reports made from them.
//!
//! This crate measures nothing and knows no shader format. A [`Run`] is plain data: for each job the
//! size of its output, and the time and effect of each step. [`Run::table`] sums one run,
//! [`Comparison`] sets two side by side, and [`page`] shows either as HTML.

mod compare;
pub mod page;
mod run;
mod table;
mod write;

pub use compare::Comparison;
pub use run::{Job, Kind, ReadError, Run, Size, Step, milliseconds};
pub use write::RunWriter;

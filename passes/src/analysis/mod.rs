//! Facts about a function that several passes need. None of them changes it.

mod nesting;
mod ranges;
mod trips;
mod uniformity;
mod uses;

pub use nesting::Nesting;
pub use ranges::{Interval, Range, Ranges};
pub use trips::{Exit, Loop, Trips, count_trips, split_offset};
pub use uniformity::{Among, Uniformity};
pub use uses::Uses;

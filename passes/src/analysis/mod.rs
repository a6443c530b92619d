//! Facts about a function that several passes need. None of them changes it.

mod nesting;
mod ranges;
mod trips;
mod uniformity;
mod uses;

pub use nesting::Nesting;
pub use ranges::{Range, Ranges};
pub use trips::{Trips, count_trips};
pub use uniformity::Uniformity;
pub use uses::Uses;

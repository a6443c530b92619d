//! Facts about a function that several passes need. Finding them changes nothing.
//!
//! A pass gets them from the cache in its context: `context.analyses.of(id).nesting(function)`.

mod cache;
mod dominators;
pub mod liveness;
mod nesting;
mod ranges;
mod trips;
mod uniformity;
mod uses;

pub use cache::{Analyses, FunctionAnalyses, Preserved};
pub use dominators::Dominators;
pub use nesting::Nesting;
pub(crate) use ranges::Assume;
pub use ranges::{Interval, Range, Ranges};
pub use trips::{ArrayBounds, Exit, Loop, Trips, split_offset};
pub use uniformity::{Among, Arrays, Uniformity};
pub use uses::{Use, UseLists, Uses};

/// Whether two side tables are equal once the shorter is filled up with `padding`. A table stays
/// true when the arena only gains instructions that nothing uses.
fn equal_but_for_padding<T: PartialEq>(left: &[T], right: &[T], padding: &T) -> bool {
    let shared = left.len().min(right.len());
    let mut rest = left[shared..].iter().chain(&right[shared..]);
    left[..shared] == right[..shared] && rest.all(|entry| entry == padding)
}

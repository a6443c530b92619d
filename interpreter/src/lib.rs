//! The interpreter, and the comparison of two programs that is built on it.
//!
//! [`run`] executes one unit of work of any shader: a vertex, a primitive, a patch, a thread group,
//! one shader of a ray, or one pixel with the rest of its quad as helpers.
//! It takes programs of every stage that the
//! verifier accepts. An allocated program runs through its registers, so a value that the allocator
//! let be overwritten gives a wrong result.
//!
//! Whatever is undefined (a variable before its first store, an index out of bounds, a derivative
//! in divergent control flow) reads as garbage and not as zero, so that code which depends on it
//! shows. Threads run one after another, and what they race for is tracked, as `races.rs`
//! describes.

mod compare;
mod control;
mod environment;
mod execute;
mod inputs;
mod landmarks;
mod layout;
mod machine;
mod memory;
mod outcome;
mod promises;
mod races;
mod rays;
mod records;
mod residency;
mod rounding;
mod runtime;
mod sampling;
mod seeded;
mod stages;
#[cfg(test)]
mod tests;
mod texture;
mod thread;
mod wave;

pub use compare::{
    ABSOLUTE_TOLERANCE, Comparison, Preshader, RELATIVE_TOLERANCE, Relation, Trials, Verdict,
    compare, compare_with_preshaders,
};
pub use environment::{Environment, Extent, InputSite, TexelAddress, View};
pub use layout::{Scalar, scalar_at};
pub use outcome::{Location, Outcome, Stopped, Written};
pub use races::{Poison, Race, Races};
pub use stages::{Presets, Settings, run};

//! The pass manager: pipelines as text, and the one place that runs passes, opens their spans, verifies and bisects.
//!
//! A pipeline is names with commas or blanks between them, and `#` comments. A name is a pass or another pipeline, and
//! `NAME` stands for `NAME-O1` and the like where the level in force has a pipeline of its own. `repeat(a, b)` runs its
//! passes until none changes anything, 8 times at most; `repeat<3>(a, b)` sets the bound.

mod analyses;
mod parse;
mod pipeline;
mod run;

pub use analyses::{Analyses, Flow};
pub use pipeline::{BuiltIn, LEVELS, Pipeline, PipelineError, level_name, passes, pipelines};
pub use run::{Manager, Observer};

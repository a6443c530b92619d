//! The pass manager: pipelines as text, and the one place that runs passes, opens their tracing
//! spans, keeps their analyses, verifies and bisects.
//!
//! | Text | Meaning |
//! |---|---|
//! | `a, b` or `a b` | One after the other. `#` starts a comment |
//! | `a<switch, size=4>` | A pass with [arguments](crate::Parameter) |
//! | `repeat(a, b)` | Until neither changes anything, 8 rounds at most |
//! | `repeat<3>(a, b)` | The same, 3 rounds at most |
//! | `generic` | A built-in pipeline; at `/Od`, `generic-Od` if there is one, and so on |

mod complete;
mod edit;
mod error;
mod parse;
mod pipeline;
mod registry;
mod run;
#[cfg(test)]
mod tests;

pub use edit::Edit;
pub use error::PipelineError;
pub use pipeline::{Instance, Pipeline};
pub use registry::{BuiltIn, LEVELS, passes, pipelines, resolve_alias};
pub use run::{Bisection, Manager, Objection, Observer};

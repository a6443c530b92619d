//! Why text is no pipeline, or a pipeline cannot run.

use hlslc_vsir::Stage;

/// Why text is no pipeline, or a pipeline cannot run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PipelineError {
    #[error("the pipeline is not understood: {0}")]
    Syntax(String),
    #[error("no pass or pipeline is called '{name}'{}", suggest(similar))]
    Unknown {
        name: String,
        similar: Vec<&'static str>,
    },
    #[error("'{pass}' has no parameter '{name}'{}", suggest(known))]
    UnknownParameter {
        pass: &'static str,
        name: String,
        known: Vec<&'static str>,
    },
    #[error("the parameter '{name}' of '{pass}' takes {wanted}")]
    BadArgument {
        pass: &'static str,
        name: String,
        wanted: &'static str,
    },
    #[error(
        "the pass '{pass}' takes {} VSIR, but where it stands the program is {}",
        <&str>::from(takes),
        <&str>::from(found)
    )]
    Stage {
        pass: &'static str,
        takes: Stage,
        found: Stage,
    },
    #[error(
        "this target is written from {} VSIR, but the program is {}",
        <&str>::from(wanted),
        <&str>::from(found)
    )]
    Writer { wanted: Stage, found: Stage },
    #[error("the pass '{pass}' must come after '{earlier}'")]
    Order {
        pass: &'static str,
        earlier: &'static str,
    },
    #[error(
        "this target needs these passes, in this order: {}; '{missing}' is missing or out of place",
        required.join(", ")
    )]
    Required {
        missing: &'static str,
        required: Vec<&'static str>,
    },
    #[error("the program has been through '{0}', which is for another target")]
    OtherTarget(&'static str),
    #[error("the pass '{0}' cannot be disabled, since legal code depends on it")]
    CannotDisable(&'static str),
}

fn suggest(names: &[&str]) -> String {
    if names.is_empty() {
        String::new()
    } else {
        format!(" (there is {})", names.join(", "))
    }
}

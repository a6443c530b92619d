//! Pipelines, the built-in ones, and the rules on their order.

use std::fmt;
use std::sync::OnceLock;

use hlslc_common::OptimisationLevel;
use hlslc_vsir::Stage;

use super::parse::Parser;
use crate::Pass;

/// Every level, in order.
pub const LEVELS: [OptimisationLevel; 5] = {
    use OptimisationLevel::*;
    [Disabled, O0, O1, O2, O3]
};

/// The end of the name of a pipeline for `level`.
pub fn level_name(level: OptimisationLevel) -> &'static str {
    ["Od", "O0", "O1", "O2", "O3"][level as usize]
}

/// Every built-in pass.
pub fn passes<'a>() -> impl Iterator<Item = &'a Pass> {
    crate::BUILT_IN.iter().copied().flatten()
}

/// The name and text of every built-in pipeline.
pub fn pipelines() -> impl Iterator<Item = (&'static str, &'static str)> {
    crate::PIPELINES.iter().copied().flatten().copied()
}

/// Why text is no pipeline, or a pipeline cannot run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PipelineError {
    #[error("the pipeline is not understood: {0}")]
    Syntax(String),
    #[error("no pass or pipeline is called '{name}'{}", suggestion(similar))]
    Unknown {
        name: String,
        similar: Vec<&'static str>,
    },
    #[error("the pass '{pass}' takes {} VSIR, but where it stands the program is {}", <&str>::from(takes), <&str>::from(found))]
    Stage {
        pass: &'static str,
        takes: Stage,
        found: Stage,
    },
    #[error("the pass '{pass}' must come after '{earlier}'")]
    Order {
        pass: &'static str,
        earlier: &'static str,
    },
    #[error("this target needs these passes, in this order: {}; '{missing}' is missing or out of place", required.join(", "))]
    Required {
        missing: &'static str,
        required: Vec<&'static str>,
    },
}

fn suggestion(similar: &[&str]) -> String {
    if similar.is_empty() {
        String::new()
    } else {
        format!(" (there is {})", similar.join(", "))
    }
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Pass(Pass),
    Repeat { most: u32, body: Vec<Step> },
}

/// Passes in order, with all names resolved. It prints as text that parses back.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    pub(super) steps: Vec<Step>,
}

impl Pipeline {
    /// `outside` are passes beyond the built-in ones; one of them takes the place of a built-in pass of its name.
    pub fn parse(
        text: &str,
        level: OptimisationLevel,
        outside: &[Pass],
    ) -> Result<Self, PipelineError> {
        Parser {
            rest: text,
            level,
            outside,
        }
        .all(0)
        .map(|steps| Self { steps })
    }

    /// Each pass as often as the text names it.
    pub fn passes(&self) -> Vec<&Pass> {
        fn collect<'a>(steps: &'a [Step], out: &mut Vec<&'a Pass>) {
            for step in steps {
                match step {
                    Step::Pass(pass) => out.push(pass),
                    Step::Repeat { body, .. } => collect(body, out),
                }
            }
        }
        let mut out = Vec::new();
        collect(&self.steps, &mut out);
        out
    }

    /// Gives the stage that a program in `stage` ends in. A pass that another must follow, but that the pipeline does
    /// not name, is taken to have run before it.
    pub fn check(&self, stage: Stage) -> Result<Stage, PipelineError> {
        fn stages(steps: &[Step], stage: Stage) -> Result<Stage, PipelineError> {
            steps.iter().try_fold(stage, |found, step| match step {
                Step::Pass(pass) if pass.takes == found => Ok(pass.gives),
                Step::Pass(pass) => Err(PipelineError::Stage {
                    pass: pass.name,
                    takes: pass.takes,
                    found,
                }),
                Step::Repeat { body, .. } => match stages(body, found)? {
                    same if same == found => Ok(same),
                    other => stages(body, other),
                },
            })
        }
        let passes = self.passes();
        let first = |name: &str| passes.iter().position(|pass| pass.name == name);
        for (index, pass) in passes.iter().enumerate() {
            if let Some(earlier) = pass
                .after
                .iter()
                .find(|name| first(name).is_some_and(|at| at > index))
            {
                return Err(PipelineError::Order {
                    pass: pass.name,
                    earlier,
                });
            }
        }
        stages(&self.steps, stage)
    }

    /// Makes this fit to replace `default`. If it leaves out required passes and stays in the generic stage, `least`
    /// (the target's `/Od` pipeline) follows it. One that goes further must name them all.
    pub fn completed(&self, default: &Self, least: &Self) -> Result<Self, PipelineError> {
        let mut required: Vec<&'static str> = Vec::new();
        for pass in default.passes() {
            if (pass.required || pass.takes != pass.gives) && !required.contains(&pass.name) {
                required.push(pass.name);
            }
        }
        let stage = self.check(Stage::Generic)?;
        let mut own = self.passes().into_iter();
        let missing = required
            .iter()
            .copied()
            .find(|name| !own.any(|pass| pass.name == *name));
        let whole = match missing {
            None => self.clone(),
            Some(_) if stage == Stage::Generic => Self {
                steps: [&self.steps[..], &least.steps].concat(),
            },
            Some(missing) => return Err(PipelineError::Required { missing, required }),
        };
        let (wanted, found) = (default.check(Stage::Generic)?, whole.check(Stage::Generic)?);
        if wanted != found {
            return Err(PipelineError::Stage {
                pass: "the writer",
                takes: wanted,
                found,
            });
        }
        Ok(whole)
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list(steps: &[Step], out: &mut fmt::Formatter<'_>) -> fmt::Result {
            for (index, step) in steps.iter().enumerate() {
                out.write_str(if index == 0 { "" } else { ", " })?;
                match step {
                    Step::Pass(pass) => out.write_str(pass.name)?,
                    Step::Repeat { most, body } => {
                        write!(out, "repeat<{most}>(")?;
                        list(body, out)?;
                        out.write_str(")")?;
                    }
                }
            }
            Ok(())
        }
        list(&self.steps, out)
    }
}

/// Built-in pipeline text, for a `static`. It is parsed once a level, when first used.
#[derive(Debug)]
pub struct BuiltIn {
    text: &'static str,
    by_level: [OnceLock<Result<Pipeline, PipelineError>>; LEVELS.len()],
}

impl BuiltIn {
    /// `text` is most often the name of a pipeline.
    pub const fn new(text: &'static str) -> Self {
        Self {
            text,
            by_level: [const { OnceLock::new() }; LEVELS.len()],
        }
    }

    /// # Panics
    /// If the text is no pipeline.
    #[inline]
    pub fn at(&self, level: OptimisationLevel) -> &Pipeline {
        let parsed =
            self.by_level[level as usize].get_or_init(|| Pipeline::parse(self.text, level, &[]));
        parsed
            .as_ref()
            .unwrap_or_else(|error| panic!("in the built-in pipeline '{}': {error}", self.text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTSIDE: [Pass; 4] = {
        const fn pass(name: &'static str) -> Pass {
            Pass::new(name, "", |_, _| Ok(false))
        }
        [
            pass("x1"),
            pass("x2").after(&["x1"]),
            pass("need").required(),
            pass("end").stages(Stage::Generic, Stage::Legal),
        ]
    };

    fn parse(text: &str) -> Result<Pipeline, PipelineError> {
        Pipeline::parse(text, OptimisationLevel::O1, &OUTSIDE)
    }

    #[test]
    fn text_survives_a_round_trip() {
        let text = parse("x1 # first\n repeat ( x2,repeat<2>(x1) ),")
            .unwrap()
            .to_string();
        assert_eq!(text, "x1, repeat<8>(x2, repeat<2>(x1))");
        assert_eq!(parse(&text).unwrap().to_string(), text);
    }

    #[test]
    fn bad_text_is_refused() {
        for text in [
            "x3",
            "repeat",
            "repeat(x1",
            "x1)",
            "repeat<0>(x1)",
            "x1;x2",
            &"repeat(".repeat(9999),
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn impossible_orders_are_refused() {
        let check = |text| {
            parse(text)
                .unwrap()
                .check(Stage::Generic)
                .map_err(|error| error.to_string())
        };
        assert_eq!(
            check("x2, x1"),
            Err("the pass 'x2' must come after 'x1'".into())
        );
        assert_eq!(
            check("end, x1"),
            Err(
                "the pass 'x1' takes generic VSIR, but where it stands the program is legal".into()
            )
        );
        assert!(check("repeat(end)").is_err());
        assert_eq!(check("x1, x2, end"), Ok(Stage::Legal));
    }

    #[test]
    fn required_passes_cannot_be_left_out() {
        let (default, least) = (
            parse("x1, need, x2, end").unwrap(),
            parse("need, end").unwrap(),
        );
        let complete = |text| {
            parse(text)
                .unwrap()
                .completed(&default, &least)
                .map(|whole| whole.to_string())
        };
        assert_eq!(complete("x1").as_deref(), Ok("x1, need, end"));
        assert_eq!(complete("need, x1, end").as_deref(), Ok("need, x1, end"));
        assert_eq!(
            complete("x1, end"),
            Err(PipelineError::Required {
                missing: "need",
                required: vec!["need", "end"]
            })
        );
    }

    #[test]
    fn built_in_names_are_distinct_and_pipelines_in_order() {
        let mut names: Vec<&str> = passes()
            .map(|pass| pass.name)
            .chain(pipelines().map(|known| known.0))
            .collect();
        names.sort_unstable();
        assert_eq!(names.windows(2).find(|pair| pair[0] == pair[1]), None);
        for earlier in passes().flat_map(|pass| pass.after) {
            assert!(passes().any(|pass| pass.name == *earlier), "{earlier}");
        }
        for ((name, text), level) in
            pipelines().flat_map(|known| LEVELS.map(|level| (known, level)))
        {
            let checked = Pipeline::parse(text, level, &[]).and_then(|pipeline| {
                pipeline.check(
                    pipeline
                        .passes()
                        .first()
                        .map_or(Stage::Generic, |pass| pass.takes),
                )
            });
            assert_eq!(checked.err(), None, "{name}");
        }
    }
}

//! Pipelines from text, by recursive descent.

use hlslc_common::OptimisationLevel;

use super::PipelineError;
use super::pipeline::{Instance, Step};
use super::registry::{find_pass, find_pipeline, unknown};
use crate::{Arguments, Necessity, Parameter, Pass};

const DEFAULT_ROUNDS: u32 = 8;
const MOST_ROUNDS: u32 = 1000;
/// How deep repeats and named pipelines may nest.
const DEEPEST: usize = 16;
const MOST_ARGUMENTS: usize = 256;

pub(super) struct Parser<'a> {
    /// The text that has not been read yet.
    pub rest: &'a str,
    pub level: OptimisationLevel,
    pub outside: &'a [Pass],
}

fn syntax(message: impl Into<String>) -> PipelineError {
    PipelineError::Syntax(message.into())
}

impl<'a> Parser<'a> {
    /// Reads the whole text, which stands inside `depth` repeats and pipelines.
    pub fn all(mut self, depth: usize) -> Result<Vec<Step>, PipelineError> {
        let steps = self.list(depth)?;
        match self.rest.chars().next() {
            None => Ok(steps),
            Some(found) => Err(syntax(format!("'{found}' is out of place"))),
        }
    }

    /// Skips commas, white space and comments.
    fn skip_separators(&mut self) {
        loop {
            self.take_while(|letter| letter == ',' || letter.is_whitespace());
            if !self.rest.starts_with('#') {
                return;
            }
            self.take_while(|letter| letter != '\n');
        }
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|letter| !belongs(letter));
        let (taken, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// The name that comes next; empty if none does.
    fn name(&mut self) -> &'a str {
        self.take_while(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_' | '.'))
    }

    /// Takes `token` if only white space stands before it.
    fn take(&mut self, token: char) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Step>, PipelineError> {
        if depth > DEEPEST {
            return Err(syntax(format!("it passes the nesting limit of {DEEPEST}")));
        }
        let mut steps = Vec::new();
        loop {
            self.skip_separators();
            steps.push(match self.name() {
                "" => return Ok(steps),
                "repeat" => self.repeat(depth)?,
                name => self.pass_or_pipeline(name, depth)?,
            });
        }
    }

    fn repeat(&mut self, depth: usize) -> Result<Step, PipelineError> {
        let mut rounds = DEFAULT_ROUNDS;
        if self.take('<') {
            rounds = self.name().parse().unwrap_or(0);
            if !(1..=MOST_ROUNDS).contains(&rounds) || !self.take('>') {
                return Err(syntax(format!(
                    "the bound of a repeat is <1> to <{MOST_ROUNDS}>"
                )));
            }
        }
        if !self.take('(') {
            return Err(syntax("'repeat' needs a list in parentheses"));
        }
        let body = self.list(depth + 1)?;
        if !self.take(')') {
            return Err(syntax("a '(' is not closed"));
        }
        Ok(Step::Repeat { rounds, body })
    }

    fn pass_or_pipeline(&mut self, name: &str, depth: usize) -> Result<Step, PipelineError> {
        if let Some(&pass) = find_pass(name, self.outside) {
            let arguments = self.arguments(&pass)?;
            return Ok(Step::Pass(Instance { pass, arguments }));
        }
        let Some((name, text)) = find_pipeline(name, self.level) else {
            return Err(unknown(name, self.outside));
        };
        if self.take('<') {
            return Err(syntax(format!("the pipeline '{name}' takes no arguments")));
        }
        let inner = Parser {
            rest: text,
            ..*self
        };
        let body = inner.all(depth + 1)?;
        Ok(Step::Named { name, body })
    }

    /// Reads `<name, name=value, ...>` if it comes next.
    fn arguments(&mut self, pass: &Pass) -> Result<Arguments, PipelineError> {
        let mut arguments = Arguments::new();
        if !self.take('<') {
            return Ok(arguments);
        }
        loop {
            self.skip_separators();
            if self.take('>') {
                return Ok(arguments);
            }
            let name = self.take_while(|letter| {
                !letter.is_whitespace() && !is_punctuation(letter) && letter != '='
            });
            if name.is_empty() {
                return Err(syntax(format!("the '<' of '{}' is not closed", pass.name)));
            }
            if arguments.get(name).is_some() {
                return Err(syntax(format!("'{}' is given '{name}' twice", pass.name)));
            }
            if arguments.iter().len() == MOST_ARGUMENTS {
                return Err(syntax(format!(
                    "a pass takes {MOST_ARGUMENTS} arguments at most"
                )));
            }
            let kind = find_parameter(pass, name)?.kind;
            let argument = kind.parse(self.value()).ok_or(PipelineError::BadArgument {
                pass: pass.name,
                name: name.into(),
                wanted: kind.description(),
            })?;
            arguments.push(name, argument);
        }
    }

    /// Reads `=word` or `=(a, b)` if it comes next, and gives what follows the `=`.
    fn value(&mut self) -> Option<&'a str> {
        if !self.take('=') {
            return None;
        }
        self.rest = self.rest.trim_start();
        if self.rest.starts_with('(')
            && let Some(closing) = self.rest.find(')')
        {
            let (list, rest) = self.rest.split_at(closing + 1);
            self.rest = rest;
            return Some(list);
        }
        Some(self.take_while(|letter| !letter.is_whitespace() && !is_punctuation(letter)))
    }
}

fn is_punctuation(letter: char) -> bool {
    matches!(letter, ',' | '<' | '>' | '(' | ')' | '#')
}

fn find_parameter<'a>(pass: &'a Pass, name: &str) -> Result<&'a Parameter, PipelineError> {
    let implicit: &[Parameter] = match pass.necessity() {
        Necessity::PartlyRequired => &[Parameter::REQUIRED],
        Necessity::Optional | Necessity::Required => &[],
    };
    let all = || implicit.iter().chain(pass.parameters);
    all()
        .find(|parameter| parameter.name == name)
        .or_else(|| all().find(|parameter| parameter.takes_any_name))
        .ok_or_else(|| PipelineError::UnknownParameter {
            pass: pass.name,
            name: name.into(),
            known: all().map(|parameter| parameter.name).collect(),
        })
}

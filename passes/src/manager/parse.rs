//! Pipelines from text.

use hlslc_common::OptimisationLevel;

use super::pipeline::{PipelineError, Step, level_name, passes, pipelines};
use crate::Pass;

const DEFAULT_REPEATS: u32 = 8;
const MOST_REPEATS: u32 = 1000;
const DEEPEST: usize = 16;

pub(super) struct Parser<'a> {
    pub rest: &'a str,
    pub level: OptimisationLevel,
    pub outside: &'a [Pass],
}

impl<'a> Parser<'a> {
    pub fn all(mut self, depth: usize) -> Result<Vec<Step>, PipelineError> {
        let steps = self.list(depth)?;
        match self.rest.chars().next() {
            None => Ok(steps),
            Some(found) => Err(PipelineError::Syntax(format!("'{found}' is out of place"))),
        }
    }

    fn skip_separators(&mut self) {
        loop {
            self.rest = self
                .rest
                .trim_start_matches(|letter: char| letter == ',' || letter.is_whitespace());
            let Some(comment) = self.rest.strip_prefix('#') else {
                return;
            };
            self.rest = comment.split_once('\n').map_or("", |(_, rest)| rest);
        }
    }

    fn word(&mut self) -> &'a str {
        let end = self
            .rest
            .find(|letter: char| !letter.is_alphanumeric() && !matches!(letter, '-' | '_' | '.'));
        let (word, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        word
    }

    fn take(&mut self, token: char) -> bool {
        self.rest
            .trim_start()
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Step>, PipelineError> {
        if depth > DEEPEST {
            return Err(PipelineError::Syntax(format!(
                "it passes the nesting limit of {DEEPEST}"
            )));
        }
        let mut steps = Vec::new();
        loop {
            self.skip_separators();
            match self.word() {
                "" => return Ok(steps),
                "repeat" => steps.push(self.repeat(depth)?),
                name => self.resolve(name, depth, &mut steps)?,
            }
        }
    }

    fn repeat(&mut self, depth: usize) -> Result<Step, PipelineError> {
        let expect = |found: bool, what: &str| {
            found
                .then_some(())
                .ok_or_else(|| PipelineError::Syntax(what.into()))
        };
        let mut most = DEFAULT_REPEATS;
        if self.take('<') {
            most = self.word().parse().unwrap_or(0);
            expect(
                (1..=MOST_REPEATS).contains(&most) && self.take('>'),
                "the bound of a repeat is <1> to <1000>",
            )?;
        }
        expect(self.take('('), "'repeat' needs a list in parentheses")?;
        let body = self.list(depth + 1)?;
        expect(self.take(')'), "a '(' is not closed")?;
        Ok(Step::Repeat { most, body })
    }

    fn resolve(
        &self,
        name: &str,
        depth: usize,
        steps: &mut Vec<Step>,
    ) -> Result<(), PipelineError> {
        let known = || self.outside.iter().chain(passes());
        if let Some(pass) = known().find(|pass| pass.name == name) {
            steps.push(Step::Pass(*pass));
            return Ok(());
        }
        let suffix = level_name(self.level);
        let at_level = |known: &str| {
            known
                .strip_prefix(name)
                .and_then(|rest| rest.strip_prefix('-'))
                == Some(suffix)
        };
        let found = pipelines()
            .find(|known| at_level(known.0))
            .or_else(|| pipelines().find(|known| known.0 == name));
        let Some((_, text)) = found else {
            let start = name.get(..3).unwrap_or(name);
            let similar = known()
                .map(|pass| pass.name)
                .filter(|known| known.contains(start))
                .collect();
            return Err(PipelineError::Unknown {
                name: name.into(),
                similar,
            });
        };
        steps.extend(
            Parser {
                rest: text,
                ..*self
            }
            .all(depth + 1)?,
        );
        Ok(())
    }
}

//! Job lists: one FXC command line a line, with sets, `--skip`, `--nvsp` and names built from values.

use super::template::{Sets, Template};
use super::{Extra, Job, Line, condition};
use crate::cli::invocation::table::{Effect, OPTIONS};
use crate::cli::invocation::words::{Expanded, expand_response_files, lines, split_job};
use crate::cli::invocation::{Invocation, Refusal, starts_option};
use crate::files::Files;

pub fn parse(text: &str) -> Vec<Line> {
    let parse_line = |(index, line): (usize, &str)| {
        let template = split_job(line).and_then(|words| {
            let Some(last) = words.last() else {
                return Ok(None);
            };
            let is_in_output = |offset: usize| {
                let at = words.partition_point(|word| word.range.end <= offset);
                let follows_option = at != 0 && names_output(&words[at - 1].text) == Some("");
                follows_option || names_output(&words[at].text).is_some()
            };
            Template::parse(&line[..last.range.end], Sets::Jobs(&is_in_output)).map(Some)
        });
        Some(Line {
            number: index + 1,
            template: template.transpose()?,
        })
    };
    lines(text).enumerate().filter_map(parse_line).collect()
}

/// If `word` starts with an option whose value may be built from names, gives the rest of it.
fn names_output(word: &str) -> Option<&str> {
    let rows = OPTIONS.iter().filter(|row| {
        matches!(
            row.effect,
            Effect::Path(_) | Effect::Listing | Effect::Action(_)
        )
    });
    let option = word.strip_prefix(['/', '-'])?;
    rows.map(|row| row.name)
        .chain(["Vn", "-nvsp"])
        .find_map(|name| {
            option
                .strip_prefix(name)
                .or_else(|| option.eq_ignore_ascii_case(name).then_some(""))
        })
}

/// The job that an expanded line asks for, unless it is skipped.
pub fn job(line: &str, template: &Template, files: &Files) -> Result<Option<Job>, Refusal> {
    let refuse = |message| Refusal {
        input: None,
        message,
    };
    let split = split_job(line).map_err(refuse)?;
    let mut words: Vec<&str> = split.iter().map(|word| &*word.text).collect();
    let mut expanded = Expanded::default();
    if words.iter().any(|word| word.starts_with('@')) {
        expanded = expand_response_files(words.iter().map(|word| (*word).into()).collect(), files)
            .map_err(refuse)?;
        words = expanded.words.iter().map(String::as_str).collect();
    }
    let conditions = take_values(&mut words, "--skip").map_err(refuse)?;
    let blobs = take_values(&mut words, "--nvsp").map_err(refuse)?;
    let mut invocation = Invocation::parse(&words, files)?;
    invocation.option_files.clone_from(&expanded.files);
    let input = invocation.input.clone();
    complete(invocation, &conditions, &blobs, template).map_err(|message| Refusal {
        input: Some(input),
        message,
    })
}

fn take_values<'a>(words: &mut Vec<&'a str>, option: &str) -> Result<Vec<&'a str>, String> {
    let mut values = Vec::new();
    while let Some(at) = words.iter().position(|word| *word == option) {
        let value = words
            .get(at + 1)
            .filter(|value| !starts_option(value, option));
        values.push(*value.ok_or_else(|| format!("{option} needs its value"))?);
        words.drain(at..at + 2);
    }
    Ok(values)
}

fn complete(
    mut invocation: Invocation,
    conditions: &[&str],
    blobs: &[&str],
    template: &Template,
) -> Result<Option<Job>, String> {
    let mut outputs = std::mem::take(&mut invocation.outputs);
    let mut names = [invocation.variable.take(), invocation.depfile_target.take()];
    for condition in conditions {
        let look_up = |name: &str| {
            value(&invocation, name)
                .or(template.offers(name).then_some(name))
                .map(String::from)
        };
        if condition::holds(condition, &look_up)? {
            return Ok(None);
        }
    }
    for name in outputs
        .all_mut()
        .chain(names.iter_mut().flatten())
        .filter(|name| name.contains('{'))
    {
        *name = substitute(name, &invocation)?;
    }
    let blob = |name: &&str| {
        let key = super::permutation_key(
            invocation
                .defines
                .iter()
                .map(|(name, text)| format!("{name}={text}")),
        );
        Ok(Extra::Blob {
            name: substitute(name, &invocation)?.replace('\\', "/"),
            key,
            variable: None,
        })
    };
    let extras = blobs.iter().map(blob).collect::<Result<_, String>>()?;
    [invocation.variable, invocation.depfile_target] = names;
    invocation.outputs = outputs;
    Ok(Some(Job {
        invocation,
        extras,
        label: String::new(),
    }))
}

fn value<'a>(invocation: &'a Invocation, name: &str) -> Option<&'a str> {
    let defined = invocation
        .defines
        .iter()
        .rev()
        .find(|define| define.0 == name);
    defined
        .map(|define| define.1.as_str())
        .or_else(|| match name {
            "T" | "profile" => invocation.profile.as_deref(),
            "E" | "entry" => Some(invocation.entry()),
            "source" => {
                let file = invocation.input.rsplit(['/', '\\']).next()?;
                Some(file.rsplit_once('.').map_or(file, |(stem, _)| stem))
            }
            _ => None,
        })
}

fn substitute(text: &str, invocation: &Invocation) -> Result<String, String> {
    let mut out = String::new();
    let mut rest = text;
    while let Some((before, (name, after))) = rest
        .split_once('{')
        .and_then(|(a, b)| Some((a, b.split_once('}')?)))
    {
        let unknown = || {
            format!("{{{name}}} in {text} is not a macro of this line, profile, entry or source")
        };
        out.extend([
            before,
            value(invocation, name)
                .ok_or_else(unknown)?
                .trim_matches('"'),
        ]);
        rest = after;
    }
    Ok(out + rest)
}

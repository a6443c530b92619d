//! Job lists: one FXC command line a line, with sets, `--skip`, `--nvsp` and names built from
//! values.

use super::error::LineError;
use super::template::{SetRules, Template, TemplateError};
use super::{BlobOutput, Combination, Line, ListedJob, Refusal, condition, permutation_key};
use crate::files::{Files, stem_of};
use crate::invocation::table::{Effect, options};
use crate::invocation::words::{Expanded, JobWord, expand_response_files, lines, split_job};
use crate::invocation::{Invocation, OptionError, starts_option};

pub fn parse(text: &str) -> Vec<Line> {
    let mut parsed = Vec::new();
    for (index, line) in lines(text).enumerate() {
        let template = match split_job(line) {
            Ok(words) if words.is_empty() => continue,
            Ok(words) => parse_template(line, &words),
            Err(error) => Err(error.into()),
        };
        parsed.push(Line {
            number: index + 1,
            template,
        });
    }
    parsed
}

fn parse_template(line: &str, words: &[JobWord<'_>]) -> Result<Template, TemplateError> {
    let is_in_output = |offset: usize| {
        let at = words.partition_point(|word| word.range.end <= offset);
        let follows_option = at != 0 && after_output_option(&words[at - 1].text) == Some("");
        follows_option || after_output_option(&words[at].text).is_some()
    };
    // A comment may follow the last word.
    let end = words.last().map_or(0, |word| word.range.end);
    Template::parse(&line[..end], SetRules::Jobs(&is_in_output))
}

/// If `word` starts with an option whose value may be built from names, gives the rest of it.
fn after_output_option(word: &str) -> Option<&str> {
    let option = word.strip_prefix(['/', '-'])?;
    let takes_path = |effect: &Effect| {
        matches!(
            effect,
            Effect::Path(_) | Effect::Listing | Effect::Action(_)
        )
    };
    let rows = options().filter(|row| takes_path(&row.effect));
    let mut names = rows.map(|row| row.name).chain(["Vn", "-nvsp"]);
    names.find_map(|name| {
        if option.eq_ignore_ascii_case(name) {
            Some("")
        } else {
            option.strip_prefix(name)
        }
    })
}

/// The job that an expanded line of `template` asks for.
pub fn job(line: &str, template: &Template, files: &Files) -> Combination {
    let refuse = |error: OptionError| Refusal::new(None, error);
    let split = split_job(line).map_err(|error| Refusal::new(None, TemplateError::from(error)))?;
    let mut words: Vec<&str> = split.iter().map(|word| &*word.text).collect();
    let mut expanded = Expanded::default();
    if words.iter().any(|word| word.starts_with('@')) {
        let owned = words.iter().map(|&word| word.into()).collect();
        expanded = expand_response_files(owned, files).map_err(refuse)?;
        words = expanded.words.iter().map(String::as_str).collect();
    }
    let conditions = take_values(&mut words, "--skip").map_err(refuse)?;
    let blobs = take_values(&mut words, "--nvsp").map_err(refuse)?;
    let mut invocation = Invocation::parse(&words, files).map_err(|refusal| refusal.convert())?;
    invocation.option_files.clone_from(&expanded.files);

    let input = invocation.input.clone();
    let refuse = |error: LineError| Refusal::new(Some(&input), error);
    if is_skipped(&invocation, &conditions, template).map_err(refuse)? {
        return Ok(None);
    }
    name_outputs(invocation, &blobs).map(Some).map_err(refuse)
}

/// Takes each `option` out of `words`, with its value.
fn take_values<'a>(words: &mut Vec<&'a str>, option: &str) -> Result<Vec<&'a str>, OptionError> {
    let mut values = Vec::new();
    while let Some(at) = words.iter().position(|word| *word == option) {
        match words.get(at + 1) {
            Some(value) if !starts_option(value, option) => values.push(*value),
            _ => return Err(OptionError::MissingValue(option.into())),
        }
        words.drain(at..at + 2);
    }
    Ok(values)
}

fn is_skipped(
    invocation: &Invocation,
    conditions: &[&str],
    template: &Template,
) -> Result<bool, LineError> {
    // A value of a set stands for itself, so `profile == ps_4_0` needs no quotes.
    let look_up = |name: &str| match value_of(name, invocation) {
        Some(value) => Some(value.to_owned()),
        None => template.offers(name).then(|| name.to_owned()),
    };
    for &text in conditions {
        let holds = condition::holds(text, &look_up).map_err(|error| LineError::Condition {
            condition: text.into(),
            error,
        })?;
        if holds {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Fills in each `{NAME}` of the outputs.
fn name_outputs(mut invocation: Invocation, blob_names: &[&str]) -> Result<ListedJob, LineError> {
    // These are taken out, since the rest of the invocation is read while they change.
    let mut outputs = std::mem::take(&mut invocation.outputs);
    let mut variable = invocation.variable.take();
    let mut depfile_target = invocation.depfile_target.take();
    for name in outputs
        .all_mut()
        .chain(&mut variable)
        .chain(&mut depfile_target)
    {
        if name.contains('{') {
            *name = substitute(name, &invocation)?;
        }
    }
    invocation.outputs = outputs;
    invocation.variable = variable;
    invocation.depfile_target = depfile_target;

    let mut blobs = Vec::new();
    for name in blob_names {
        let defines = invocation.defines.iter();
        let definitions = defines.map(|(name, text)| format!("{name}={text}"));
        blobs.push(BlobOutput {
            name: substitute(name, &invocation)?.replace('\\', "/"),
            key: permutation_key(definitions.collect()),
            variable: None,
        });
    }
    Ok(ListedJob {
        invocation,
        headers: Vec::new(),
        blobs,
    })
}

/// What `name` stands for in an output or a condition.
fn value_of<'a>(name: &str, invocation: &'a Invocation) -> Option<&'a str> {
    if let Some((_, text)) = invocation.defines.iter().rfind(|(known, _)| known == name) {
        return Some(text);
    }
    match name {
        "T" | "profile" => invocation.profile.as_deref(),
        "E" | "entry" => Some(invocation.entry()),
        "source" => Some(stem_of(&invocation.input)),
        _ => None,
    }
}

fn substitute(text: &str, invocation: &Invocation) -> Result<String, LineError> {
    let mut out = String::new();
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once('{')
        && let Some((name, after)) = opened.split_once('}')
    {
        let value = value_of(name, invocation).ok_or_else(|| LineError::UnknownName {
            name: name.into(),
            text: text.into(),
        })?;
        out.extend([before, value.trim_matches('"')]);
        rest = after;
    }
    Ok(out + rest)
}

//! A test file: its parts, the conditions under which it runs, and its commands.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use regex_lite::Regex;

use crate::conformance::{Condition, Facts};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is well formed")
}

static PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:#|//)--- *(\S+)"));
static DIRECTIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(RUN|REQUIRES|UNSUPPORTED|XFAIL):(.*)"));
static CHOICE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"%if ([^%]*)%\{(.*?)%\}(?:\s*%else\s*%\{(.*?)%\})?"));

#[derive(Default)]
pub struct Script<'a> {
    /// What `split-file` makes: each part's name and text.
    pub parts: Vec<(&'a str, String)>,
    requires: Vec<&'a str>,
    unsupported: Vec<&'a str>,
    expected_failures: Vec<&'a str>,
    run_lines: Vec<String>,
}

/// One `RUN` line.
#[derive(Debug, PartialEq)]
pub struct Command {
    /// Whether the line starts with `not`.
    pub must_fail: bool,
    pub tool: String,
    pub arguments: Vec<String>,
    /// The prefixes of the lines that the output is checked against, if it goes to `FileCheck`.
    pub check_prefixes: Vec<String>,
}

fn holds(expression: &str, features: &Facts) -> Result<bool> {
    Ok(expression == "*" || Condition::parse(expression)?.holds(features))
}

/// The first of `expressions` whose value is `wanted`.
fn first_with<'a>(
    expressions: &[&'a str],
    features: &Facts,
    wanted: bool,
) -> Result<Option<&'a str>> {
    for expression in expressions {
        if holds(expression, features)? == wanted {
            return Ok(Some(expression));
        }
    }
    Ok(None)
}

impl<'a> Script<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut script = Self::default();
        for line in text.lines() {
            if let Some(name) = PART.captures(line).and_then(|found| found.get(1)) {
                script.parts.push((name.as_str(), String::new()));
                continue;
            }
            if let Some((_, part)) = script.parts.last_mut() {
                part.extend([line, "\n"]);
            }
            let Some((_, [keyword, rest])) = DIRECTIVE.captures(line).map(|found| found.extract())
            else {
                continue;
            };
            let expressions = rest.split(',').map(str::trim);
            match keyword {
                "REQUIRES" => script.requires.extend(expressions),
                "UNSUPPORTED" => script.unsupported.extend(expressions),
                "XFAIL" => script.expected_failures.extend(expressions),
                _ => script.add_run_line(rest.trim()),
            }
        }
        script
    }

    /// A line that ends in a backslash goes on in the next.
    fn add_run_line(&mut self, line: &str) {
        match self.run_lines.last_mut() {
            Some(last) if last.ends_with('\\') => {
                last.pop();
                last.push_str(line);
            }
            _ => self.run_lines.push(line.to_owned()),
        }
    }

    /// Why the file cannot run with these features, if it cannot.
    pub fn exclusion(&self, features: &Facts) -> Result<Option<String>> {
        if let Some(missing) = first_with(&self.requires, features, false)? {
            return Ok(Some(format!("it requires {missing}")));
        }
        if let Some(excluded) = first_with(&self.unsupported, features, true)? {
            return Ok(Some(format!("it excludes {excluded}")));
        }
        let reads_dxil = |line: &String| line.starts_with("obj2yaml");
        let reason = "it reads a DXIL container";
        Ok(self.run_lines.iter().any(reads_dxil).then(|| reason.into()))
    }

    /// The `XFAIL` expression that holds, if one does.
    pub fn expected_failure(&self, features: &Facts) -> Result<Option<&'a str>> {
        first_with(&self.expected_failures, features, true)
    }

    pub fn commands(&self, features: &Facts) -> Result<Vec<Command>> {
        let parse = |line: &String| Command::parse(&choose(line, features)?);
        self.run_lines.iter().map(parse).collect()
    }
}

/// Replaces each `%if FEATURE %{ ... %} %else %{ ... %}` by the branch that applies.
fn choose(line: &str, features: &Facts) -> Result<String> {
    let mut line = line.to_owned();
    while let Some(found) = CHOICE.captures(&line) {
        let branch = if holds(&found[1], features)? { 2 } else { 3 };
        let text = found.get(branch).map_or("", |text| text.as_str());
        line = line.replacen(&found[0], text, 1);
    }
    Ok(line)
}

impl Command {
    fn parse(line: &str) -> Result<Self> {
        let mut words = shlex::split(line).with_context(|| format!("cannot split '{line}'"))?;
        // A tool's errors are always part of its output here.
        words.retain(|word| word != "2>&1");
        let (words, check_prefixes) = match words.iter().position(|word| word == "|") {
            Some(pipe) => (&words[..pipe], check_prefixes(&words[pipe + 1..])?),
            None => (&words[..], Vec::new()),
        };
        let must_fail = words.first().is_some_and(|word| word == "not");
        let (tool, arguments) = words[usize::from(must_fail)..]
            .split_first()
            .context("a RUN line is empty")?;
        Ok(Self {
            must_fail,
            tool: tool.clone(),
            arguments: arguments.to_vec(),
            check_prefixes,
        })
    }
}

/// Reads a command line of `FileCheck`.
fn check_prefixes(words: &[String]) -> Result<Vec<String>> {
    let mut prefixes = Vec::new();
    let mut words = words.iter().flat_map(|word| word.split('='));
    while let Some(word) = words.next() {
        match word.trim_start_matches('-') {
            "FileCheck" | "%s" => {}
            "check-prefix" | "check-prefixes" => {
                let list = words.next().context("a prefix is missing")?;
                prefixes.extend(list.split(',').map(str::to_owned));
            }
            _ => bail!("'{word}' is not supported after a pipe"),
        }
    }
    if prefixes.is_empty() {
        prefixes.push("CHECK".to_owned());
    }
    Ok(prefixes)
}

#[cfg(test)]
mod tests {
    use super::{Command, Facts, Script};

    const FILE: &str = "#--- a.hlsl\ncode\n//--- end\n# REQUIRES: Half, Vulkan\n\
        # UNSUPPORTED: Metal || DXC && NV\n\
        # RUN: not %dxc_target %if Vulkan %{ -a %} %else %{ -b %} \\\n\
        # RUN: x 2>&1 | FileCheck %s --check-prefixes=CHECK,VK\n";

    fn features(names: &[&'static str]) -> Facts {
        Facts(names.iter().map(|&name| (name.into(), [0; 3])).collect())
    }

    #[test]
    fn a_file_runs_where_it_has_all_that_it_requires_and_nothing_that_it_excludes() {
        let exclusion = |names| Script::parse(FILE).exclusion(&features(names)).unwrap();
        assert_eq!(exclusion(&["Half", "Vulkan", "DXC"]), None);
        assert_eq!(exclusion(&["Vulkan"]).unwrap(), "it requires Half");
        assert!(exclusion(&["Half", "Vulkan", "DXC", "NV"]).is_some());
    }

    #[test]
    fn run_lines_are_joined_and_take_the_branch_that_applies() {
        let script = Script::parse(FILE);
        assert_eq!(script.parts[0], ("a.hlsl", "code\n".to_owned()));
        let expected = Command {
            must_fail: true,
            tool: "%dxc_target".into(),
            arguments: vec!["-a".into(), "x".into()],
            check_prefixes: vec!["CHECK".into(), "VK".into()],
        };
        assert_eq!(script.commands(&features(&["Vulkan"])).unwrap(), [expected]);
    }
}

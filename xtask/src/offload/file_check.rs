//! The part of LLVM's `FileCheck` that the tests use: `CHECK`, with `-NEXT`, `-SAME`, `-NOT` and
//! `-LABEL`, and regular expressions between `{{` and `}}`. A run of blanks counts as one.

use anyhow::{Context, Result, bail, ensure};
use regex_lite::{Regex, escape};

fn collapse_blanks(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn compile(pattern: &str) -> Result<Regex> {
    let pattern = collapse_blanks(pattern);
    let mut expression = "(?m)".to_owned();
    let mut rest = pattern.as_str();
    while let Some((literal, after)) = rest.split_once("{{") {
        let (inner, after) = after.split_once("}}").context("'{{' is not closed")?;
        expression += &format!("{}(?:{inner})", escape(literal));
        rest = after;
    }
    Ok(Regex::new(&(expression + &escape(rest)))?)
}

fn ensure_absent(forbidden: &mut Vec<&str>, text: &str) -> Result<()> {
    for pattern in forbidden.drain(..) {
        let is_there = compile(pattern)?.is_match(text);
        ensure!(!is_there, "the output has '{pattern}'");
    }
    Ok(())
}

/// Checks `output` against the lines of `script` that start with one of `prefixes`.
pub fn check(script: &str, prefixes: &[String], output: &str) -> Result<()> {
    let lines: Vec<_> = output.lines().map(collapse_blanks).collect();
    let output = lines.join("\n");
    let prefixes: Vec<_> = prefixes.iter().map(|prefix| escape(prefix)).collect();
    let directive = format!(r"(?:^|[^\w-])(?:{})(-[A-Z]+|):(.*)", prefixes.join("|"));
    let directive = Regex::new(&directive)?;
    let mut directives = script
        .lines()
        .filter_map(|line| directive.captures(line))
        .peekable();
    ensure!(directives.peek().is_some(), "there is nothing to check");

    let mut position = 0;
    // The patterns that must not come before the next match.
    let mut forbidden = Vec::new();
    for found in directives {
        let (_, [suffix, pattern]) = found.extract();
        let pattern = pattern.trim();
        let line_breaks = match suffix {
            "" | "-LABEL" => None,
            "-SAME" => Some(0),
            "-NEXT" => Some(1),
            "-NOT" => {
                forbidden.push(pattern);
                continue;
            }
            _ => bail!("CHECK{suffix} is not supported"),
        };
        let Some(found) = compile(pattern)?.find_at(&output, position) else {
            let next: String = output[position..].chars().take(200).collect();
            bail!("the output lacks '{pattern}', and goes on: {next}");
        };
        let passed_over = &output[position..found.start()];
        ensure!(
            line_breaks.is_none_or(|count| count == passed_over.matches('\n').count()),
            "'{pattern}' is on the wrong line"
        );
        ensure_absent(&mut forbidden, passed_over)?;
        position = found.end();
    }
    ensure_absent(&mut forbidden, &output[position..])
}

#[cfg(test)]
mod tests {
    fn passes(script: &str) -> bool {
        super::check(script, &["CHECK".into()], "Name:   A\nData: [ 3.14 ]\nEnd").is_ok()
    }

    #[test]
    fn patterns_match_in_order_and_on_their_lines() {
        assert!(passes("# CHECK: Name: A\n# CHECK-NEXT: [ {{3.*}} ]"));
        assert!(!passes("# CHECK: Data\n# CHECK: Name"));
        assert!(!passes("# CHECK: Name\n# CHECK-NEXT: End"));
        assert!(!passes("# CHECK: Name\n# CHECK-NOT: 3.14\n# CHECK: End"));
        assert!(passes("# CHECK: Data\n# CHECK-NOT: Name"));
        assert!(!passes("# OTHER-CHECK: Name"));
    }
}

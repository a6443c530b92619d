//! Conditions such as `sm<4 | llvmpipe & !mesa>=23.3`.

use std::borrow::Cow;
use std::cmp::Ordering;

use anyhow::{Result, ensure};

use super::words::Words;

/// The numbers of a dotted version.
pub type Version = [u32; 3];

/// The tags that hold in a run, each with its version. The shader model is the tag `sm`.
#[derive(Clone, Default)]
pub struct Facts(pub Vec<(Cow<'static, str>, Version)>);

/// A comparison such as `>=23.3`.
#[derive(Clone, Copy)]
pub struct VersionTest {
    /// The orderings of a version against `bound` that pass.
    orderings: &'static [Ordering],
    bound: Version,
}

impl VersionTest {
    fn passes(self, version: Version) -> bool {
        self.orderings.contains(&version.cmp(&self.bound))
    }
}

pub enum Condition {
    /// Holds if the tag is among the facts, and its version passes the test if there is one.
    Tag(String, Option<VersionTest>),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub fn parse(text: &str) -> Result<Self> {
        let compact: String = text.split_whitespace().collect();
        let mut rest = compact.as_str();
        let condition = disjunction(&mut rest)?;
        ensure!(rest.is_empty(), "cannot read the condition '{text}'");
        Ok(condition)
    }

    /// Reads a condition in parentheses. Where there is none, the result always holds.
    pub fn parse_optional(words: &mut Words) -> Result<Self> {
        match words.group() {
            Some(inside) => Self::parse(inside.rest()),
            None => Ok(Self::All(Vec::new())),
        }
    }

    pub fn holds(&self, facts: &Facts) -> bool {
        match self {
            Self::Tag(name, test) => facts
                .0
                .iter()
                .any(|(tag, version)| tag == name && test.is_none_or(|test| test.passes(*version))),
            Self::Not(inner) => !inner.holds(facts),
            Self::All(parts) => parts.iter().all(|part| part.holds(facts)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(facts)),
        }
    }
}

/// Takes `prefix`, if it comes next.
fn eat(rest: &mut &str, prefix: &str) -> bool {
    let Some(after) = rest.strip_prefix(prefix) else {
        return false;
    };
    *rest = after;
    true
}

/// Takes the text up to the next operator or parenthesis.
fn take_word<'a>(rest: &mut &'a str) -> &'a str {
    let end = rest
        .find(['<', '>', '=', '!', '&', '|', '(', ')'])
        .unwrap_or(rest.len());
    let (word, after) = rest.split_at(end);
    *rest = after;
    word
}

/// Takes one or more operands with `operator` between them.
fn separated(
    rest: &mut &str,
    operator: &str,
    operand: fn(&mut &str) -> Result<Condition>,
) -> Result<Vec<Condition>> {
    let mut operands = vec![operand(rest)?];
    while eat(rest, operator) {
        // `&&` means the same as `&`, and `||` as `|`.
        eat(rest, operator);
        operands.push(operand(rest)?);
    }
    Ok(operands)
}

fn disjunction(rest: &mut &str) -> Result<Condition> {
    separated(rest, "|", conjunction).map(Condition::Any)
}

fn conjunction(rest: &mut &str) -> Result<Condition> {
    separated(rest, "&", atom).map(Condition::All)
}

fn atom(rest: &mut &str) -> Result<Condition> {
    if eat(rest, "!") {
        return Ok(Condition::Not(Box::new(atom(rest)?)));
    }
    if eat(rest, "(") {
        let inner = disjunction(rest)?;
        ensure!(eat(rest, ")"), "a parenthesis is not closed");
        return Ok(inner);
    }
    let name = take_word(rest);
    ensure!(!name.is_empty(), "expected a tag before '{rest}'");
    Ok(Condition::Tag(name.to_owned(), version_test(rest)))
}

/// Takes a comparison with a version, if one comes next.
fn version_test(rest: &mut &str) -> Option<VersionTest> {
    use Ordering::*;
    const COMPARISONS: [(&str, &[Ordering]); 7] = [
        ("<=", &[Less, Equal]),
        (">=", &[Greater, Equal]),
        ("==", &[Equal]),
        ("!=", &[Less, Greater]),
        ("<", &[Less]),
        (">", &[Greater]),
        ("=", &[Equal]),
    ];
    let &(_, orderings) = COMPARISONS.iter().find(|(sign, _)| eat(rest, sign))?;
    let mut bound = Version::default();
    for (number, text) in bound.iter_mut().zip(take_word(rest).split('.')) {
        // A letter counts as 1, so that model 2.a comes after 2.0 and before 3.0.
        *number = text.parse().unwrap_or(1);
    }
    Some(VersionTest { orderings, bound })
}

#[cfg(test)]
mod tests {
    use super::{Condition, Facts};

    #[test]
    fn and_binds_tighter_than_or() {
        let facts = Facts(vec![("sm".into(), [4, 1, 0]), ("mesa".into(), [22, 3, 6])]);
        let holds = |text| Condition::parse(text).unwrap().holds(&facts);
        assert!(holds("sm<5 | msl & sm>=6"));
        assert!(!holds("(sm<5 | msl) & sm>=6"));
        assert!(holds("sm >= 4.1&!mvk<1.2.11 & mesa<23.3"));
        assert!(!holds("sm<4.1"));
        assert!(Condition::parse("sm<4 &").is_err());
    }
}

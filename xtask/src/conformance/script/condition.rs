//! Conditions such as `sm<4 | llvmpipe & !mesa>=23.3`.

use std::cmp::Ordering;

use anyhow::{Result, bail, ensure};

use super::words::Words;

/// The numbers of a dotted version.
pub type Version = [u32; 3];

/// The tags that hold in a run, each with its version. The shader model is the tag `sm`.
#[derive(Clone, Default)]
pub struct Facts(pub Vec<(&'static str, Version)>);

pub enum Condition {
    /// With a comparison: the orderings that satisfy it, and its right side.
    Tag(String, Option<(&'static [Ordering], Version)>),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub fn parse(text: &str) -> Result<Self> {
        let compact: String = text.split_whitespace().collect();
        let mut rest = compact.as_str();
        let condition = alternatives(&mut rest)?;
        ensure!(rest.is_empty(), "cannot read the condition '{text}'");
        Ok(condition)
    }

    /// Reads a condition in parentheses. Where there is none, the result always holds.
    pub fn parse_optional(words: &mut Words) -> Result<Self> {
        words.group().map_or(Ok(Self::All(Vec::new())), |inside| {
            Self::parse(inside.rest())
        })
    }

    pub fn holds(&self, facts: &Facts) -> bool {
        match self {
            Self::Tag(name, comparison) => facts.0.iter().any(|(tag, version)| {
                tag == name
                    && comparison
                        .is_none_or(|(orderings, right)| orderings.contains(&version.cmp(&right)))
            }),
            Self::Not(inner) => !inner.holds(facts),
            Self::All(parts) => parts.iter().all(|part| part.holds(facts)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(facts)),
        }
    }
}

fn eat(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix)
        .map(|after| *rest = after)
        .is_some()
}

fn take<'a>(rest: &mut &'a str) -> &'a str {
    let (taken, after) = rest.split_at(
        rest.find(['<', '>', '=', '!', '&', '|', '(', ')'])
            .unwrap_or(rest.len()),
    );
    *rest = after;
    taken
}

fn separated(
    rest: &mut &str,
    by: &str,
    part: fn(&mut &str) -> Result<Condition>,
) -> Result<Vec<Condition>> {
    let mut parts = vec![part(rest)?];
    while eat(rest, by) {
        eat(rest, by);
        parts.push(part(rest)?);
    }
    Ok(parts)
}

fn alternatives(rest: &mut &str) -> Result<Condition> {
    separated(rest, "|", |rest| {
        separated(rest, "&", atom).map(Condition::All)
    })
    .map(Condition::Any)
}

fn atom(rest: &mut &str) -> Result<Condition> {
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
    if eat(rest, "!") {
        return Ok(Condition::Not(Box::new(atom(rest)?)));
    }
    if eat(rest, "(") {
        let inner = alternatives(rest)?;
        ensure!(eat(rest, ")"), "a parenthesis is not closed");
        return Ok(inner);
    }
    let name = take(rest);
    if name.is_empty() {
        bail!("expected a tag before '{rest}'");
    }
    let comparison = COMPARISONS
        .iter()
        .find(|(sign, _)| eat(rest, sign))
        .map(|&(_, orderings)| {
            // The letter of a model such as 2.a comes after 2.0 and before 3.0.
            let mut numbers = take(rest)
                .split('.')
                .map(|number| number.parse().unwrap_or(1));
            (
                orderings,
                std::array::from_fn(|_| numbers.next().unwrap_or(0)),
            )
        });
    Ok(Condition::Tag(name.to_owned(), comparison))
}

#[cfg(test)]
mod tests {
    use super::{Condition, Facts};

    #[test]
    fn and_binds_tighter_than_or() {
        let facts = Facts(vec![("sm", [4, 1, 0]), ("mesa", [22, 3, 6])]);
        let holds = |text| Condition::parse(text).unwrap().holds(&facts);
        assert!(holds("sm<5 | msl & sm>=6"));
        assert!(!holds("(sm<5 | msl) & sm>=6"));
        assert!(holds("sm >= 4.1&!mvk<1.2.11 & mesa<23.3"));
        assert!(!holds("sm<4.1"));
        assert!(Condition::parse("sm<4 &").is_err());
    }
}

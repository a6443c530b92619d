//! A line with sets in it, such as `-D FOG={0,1} -D LIGHTS={1..4}`, and the lines that it stands
//! for.
//!
//! A *combination* is one value from each set. They are numbered so that the last set varies
//! fastest.

use std::borrow::Cow;

use crate::invocation::words::UnclosedQuote;

/// In one list, before any is skipped.
pub const MOST_PERMUTATIONS: u64 = 4_000_000;

#[derive(Clone, Debug, thiserror::Error)]
pub enum TemplateError {
    #[error(transparent)]
    Quote(#[from] UnclosedQuote),
    #[error("a '}}' closes no set")]
    NotOpened,
    #[error("a '{{' is not closed")]
    NotClosed,
    #[error("sets cannot be nested")]
    Nested,
    #[error("'{0}' is not a range from a lower whole number to a higher one")]
    BadRange(String),
}

/// What stands between two commas of a set.
#[derive(Debug)]
enum Item {
    Text(String),
    Range { first: i64, count: u64 },
}

impl Item {
    fn parse(text: &str) -> Result<Self, TemplateError> {
        let Some((first, last)) = text.split_once("..") else {
            return Ok(Self::Text(text.into()));
        };
        let is_path = text.contains(['/', '\\']);
        match (first.trim().parse::<i64>(), last.trim().parse::<i64>()) {
            (Ok(first), Ok(last)) if first <= last => Ok(Self::Range {
                first,
                count: last.abs_diff(first).saturating_add(1),
            }),
            (Ok(_), _) | (_, Ok(_)) if !is_path => Err(TemplateError::BadRange(text.into())),
            _ => Ok(Self::Text(text.into())),
        }
    }

    fn count(&self) -> u64 {
        match self {
            Self::Text(_) => 1,
            Self::Range { count, .. } => *count,
        }
    }
}

#[derive(Debug)]
struct Set {
    /// The text since the previous set.
    before: String,
    items: Vec<Item>,
    /// The number of its values.
    count: u64,
}

impl Set {
    fn value(&self, mut index: u64) -> Cow<'_, str> {
        for item in &self.items {
            match item {
                _ if index >= item.count() => index -= item.count(),
                Item::Text(text) => return text.into(),
                Item::Range { first, .. } => return (first + index as i64).to_string().into(),
            }
        }
        unreachable!("the index is below the count")
    }

    /// `NAME=` if the set is the text of a macro, and else nothing.
    fn macro_prefix(&self) -> &str {
        let word = self.before.rsplit(char::is_whitespace).next();
        let word = word.filter(|word| word.ends_with('=')).unwrap_or("");
        let name = word.strip_prefix("-D").or(word.strip_prefix("/D"));
        name.unwrap_or(word)
    }
}

#[derive(Debug)]
pub struct Template {
    sets: Vec<Set>,
    /// The text after the last set.
    after: String,
    /// The number of combinations, or `u64::MAX` if there are more.
    count: u64,
}

/// Whose rules a line's sets follow.
#[derive(Clone, Copy)]
pub enum SetRules<'a> {
    /// The function says whether an offset is in the name of an output. There `{word}` is no set.
    Jobs(&'a dyn Fn(usize) -> bool),
    /// Values are taken as they stand, blanks and `..` included.
    ShaderMake,
}

impl Template {
    pub fn parse(line: &str, rules: SetRules<'_>) -> Result<Self, TemplateError> {
        let mut sets = Vec::new();
        // Where the text after the previous set starts, and how far the line has been searched.
        let mut text_start = 0;
        let mut searched = 0;
        while let Some(offset) = line[searched..].find(['{', '}']) {
            let open = searched + offset;
            let inside = inside_braces(&line[open..])?;
            searched = open + inside.len() + "{}".len();
            let values = inside.split(',');
            let items: Vec<Item> = match rules {
                SetRules::Jobs(is_in_output) if is_word(inside) && is_in_output(open) => continue,
                SetRules::Jobs(_) => values
                    .map(|value| Item::parse(value.trim()))
                    .collect::<Result<_, _>>()?,
                SetRules::ShaderMake => values.map(|value| Item::Text(value.into())).collect(),
            };
            sets.push(Set {
                before: line[text_start..open].into(),
                count: items.iter().map(Item::count).fold(0, u64::saturating_add),
                items,
            });
            text_start = searched;
        }
        let counts = sets.iter().map(|set| set.count);
        Ok(Self {
            count: counts.fold(1, u64::saturating_mul),
            after: line[text_start..].into(),
            sets,
        })
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether some set has `word` in one of its values.
    pub fn offers(&self, word: &str) -> bool {
        let mut items = self.sets.iter().flat_map(|set| &set.items);
        items.any(|item| match item {
            Item::Text(text) => text.split([' ', '=']).any(|part| part == word),
            Item::Range { .. } => false,
        })
    }

    /// Each set, with its value in a combination.
    fn values(&self, combination: u64) -> impl Iterator<Item = (&Set, Cow<'_, str>)> {
        // For how many combinations in a row a set keeps its value.
        let mut period = self.count;
        self.sets.iter().map(move |set| {
            period /= set.count;
            (set, set.value(combination / period % set.count))
        })
    }

    /// The line for a combination.
    pub fn expand(&self, combination: u64) -> String {
        let mut line = String::new();
        for (set, value) in self.values(combination) {
            line.extend([&*set.before, &value]);
        }
        line + &self.after
    }

    /// The values of a combination, each after a space, as in ` ps_5_0 FOG=1`.
    pub fn label(&self, combination: u64) -> String {
        let mut label = String::new();
        for (set, value) in self.values(combination) {
            label.extend([" ", set.macro_prefix(), &value]);
        }
        label
    }
}

/// What stands between the brace that `text` starts with and its partner.
fn inside_braces(text: &str) -> Result<&str, TemplateError> {
    let opened = text.strip_prefix('{').ok_or(TemplateError::NotOpened)?;
    let (inside, _) = opened.split_once('}').ok_or(TemplateError::NotClosed)?;
    if inside.contains('{') {
        return Err(TemplateError::Nested);
    }
    Ok(inside)
}

fn is_word(text: &str) -> bool {
    text.chars()
        .all(|letter| letter == '_' || letter.is_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::{SetRules, Template};

    const NO_OUTPUTS: SetRules<'_> = SetRules::Jobs(&|_| false);

    #[test]
    fn the_last_set_varies_fastest() {
        let line = "-T {a, b} -D N={-1..0,7} -Fo {N}";
        let is_in_output = |offset| offset > line.find("-Fo").unwrap();
        let template = Template::parse(line, SetRules::Jobs(&is_in_output)).unwrap();
        assert_eq!(template.count(), 6);
        assert_eq!(template.expand(1), "-T a -D N=0 -Fo {N}");
        assert_eq!(template.label(1), " a N=0");
        assert_eq!(template.expand(5), "-T b -D N=7 -Fo {N}");
    }

    #[test]
    fn broken_sets_are_refused() {
        for line in ["{a", "a}", "{a,{b}}", "{3..1}", "{1..x}"] {
            assert!(Template::parse(line, NO_OUTPUTS).is_err(), "{line}");
        }
    }

    #[test]
    fn a_huge_count_does_not_wrap() {
        let template = Template::parse(&"{0..99999}".repeat(9), NO_OUTPUTS).unwrap();
        assert_eq!(template.count(), u64::MAX);
    }
}

//! A line with sets in it, such as `-D FOG={0,1} -D LIGHTS={1..4}`, and the lines that it stands for.

use std::fmt::Write;

/// In one list, before any is skipped.
pub const MOST_PERMUTATIONS: u64 = 4_000_000;

#[derive(Debug)]
enum Item {
    Text(String),
    Range { first: i64, count: u64 },
}

impl Item {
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
    count: u64,
}

#[derive(Debug)]
pub struct Template {
    sets: Vec<Set>,
    after: String,
    count: u64,
}

/// Whose rules a line's sets follow.
#[derive(Clone, Copy)]
pub enum Sets<'a> {
    /// The function is asked about each `{word}`, by its offset, and keeps it in the text if it says yes.
    Jobs(&'a dyn Fn(usize) -> bool),
    /// Values are taken as they stand, blanks and `..` included.
    ShaderMake,
}

impl Template {
    pub fn parse(line: &str, rules: Sets<'_>) -> Result<Self, String> {
        let mut sets = Vec::new();
        let (mut literal_start, mut at) = (0, 0);
        while let Some(open) = line[at..].find(['{', '}']).map(|offset| at + offset) {
            if line[open..].starts_with('}') {
                return Err("a '}' closes no set".into());
            }
            let inside = line[open + 1..]
                .split_once('}')
                .ok_or("a '{' is not closed")?
                .0;
            if inside.contains('{') {
                return Err("sets cannot be nested".into());
            }
            at = open + inside.len() + 2;
            let is_word = inside
                .chars()
                .all(|character| character == '_' || character.is_alphanumeric());
            let items: Vec<Item> = match rules {
                Sets::Jobs(is_name) if is_word && is_name(open) => continue,
                Sets::Jobs(_) => inside
                    .split(',')
                    .map(|item| parse_item(item.trim()))
                    .collect::<Result<_, _>>()?,
                Sets::ShaderMake => inside
                    .split(',')
                    .map(|item| Item::Text(item.into()))
                    .collect(),
            };
            let count = items.iter().map(Item::count).fold(0, u64::saturating_add);
            sets.push(Set {
                before: line[literal_start..open].into(),
                items,
                count,
            });
            literal_start = at;
        }
        let count = sets
            .iter()
            .map(|set| set.count)
            .fold(1, u64::saturating_mul);
        Ok(Self {
            sets,
            after: line[literal_start..].into(),
            count,
        })
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether some set has `word` among its values.
    pub fn offers(&self, word: &str) -> bool {
        let items = self.sets.iter().flat_map(|set| &set.items);
        items
            .into_iter()
            .any(|item| matches!(item, Item::Text(text) if text.split([' ', '=']).any(|part| part == word)))
    }

    /// The line for one combination, of which the last set varies fastest, and its values as a label.
    pub fn expand(&self, combination: u64) -> (String, String) {
        let (mut line, mut label) = (String::new(), String::new());
        let mut period = self.count;
        for set in &self.sets {
            period /= set.count;
            let mut index = combination / period % set.count;
            line.push_str(&set.before);
            let start = line.len();
            for item in &set.items {
                match item {
                    _ if index >= item.count() => index -= item.count(),
                    Item::Text(text) => {
                        line.push_str(text);
                        break;
                    }
                    Item::Range { first, .. } => {
                        let _ = write!(line, "{}", first + index as i64);
                        break;
                    }
                }
            }
            let name = set
                .before
                .rsplit(char::is_whitespace)
                .next()
                .filter(|name| name.ends_with('='))
                .unwrap_or("");
            let name = name
                .strip_prefix("-D")
                .or(name.strip_prefix("/D"))
                .unwrap_or(name);
            label.extend([" ", name, &line[start..]]);
        }
        (line + &self.after, label)
    }
}

fn parse_item(text: &str) -> Result<Item, String> {
    match text
        .split_once("..")
        .map(|(first, last)| (first.trim().parse::<i64>(), last.trim().parse::<i64>()))
    {
        Some((Ok(first), Ok(last))) if first <= last => Ok(Item::Range {
            first,
            count: last.abs_diff(first).saturating_add(1),
        }),
        Some((Ok(_), _) | (_, Ok(_))) if !text.contains(['/', '\\']) => Err(format!(
            "'{text}' is not a range from a lower whole number to a higher one"
        )),
        _ => Ok(Item::Text(text.into())),
    }
}

#[cfg(test)]
mod tests {
    use super::{Sets, Template};

    #[test]
    fn the_last_set_varies_fastest() {
        let template = Template::parse(
            "-T {a, b} -D N={-1..0,7} -Fo {N}",
            Sets::Jobs(&|offset| offset > 25),
        )
        .unwrap();
        assert_eq!(template.count(), 6);
        assert_eq!(
            template.expand(1),
            ("-T a -D N=0 -Fo {N}".into(), " a N=0".into())
        );
        assert_eq!(template.expand(5).0, "-T b -D N=7 -Fo {N}");
    }

    #[test]
    fn broken_sets_are_refused() {
        for line in ["{a", "a}", "{a,{b}}", "{3..1}", "{1..x}"] {
            assert!(
                Template::parse(line, Sets::Jobs(&|_| false)).is_err(),
                "{line}"
            );
        }
        assert_eq!(
            Template::parse(&"{0..99999}".repeat(9), Sets::Jobs(&|_| false))
                .unwrap()
                .count(),
            u64::MAX
        );
    }
}

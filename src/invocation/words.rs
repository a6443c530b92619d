//! Splitting lines into words, and `@file` arguments.

use std::borrow::Cow;
use std::ops::Range;

use super::OptionError;
use crate::files::Files;
use crate::source::decode;

pub const MOST_WORDS: usize = 1 << 20;
pub const DEEPEST_RESPONSE_FILE: usize = 16;

/// Lines end in LF, CRLF or CR.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split('\r'))
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("a quote is not closed")]
pub struct UnclosedQuote;

/// A word of a job list.
#[derive(Debug, PartialEq)]
pub struct JobWord<'a> {
    pub text: Cow<'a, str>,
    /// Where it stands in its line, quotes included.
    pub range: Range<usize>,
}

/// Splits a line of a job list. Quotes hold blanks together wherever they stand. They are dropped,
/// except in the text of a macro or a condition, as in `-D MODE="a"`.
pub fn split_job(line: &str) -> Result<Vec<JobWord<'_>>, UnclosedQuote> {
    let mut words: Vec<JobWord<'_>> = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() && !rest.starts_with('#') {
        let previous = words.last().map_or("", |word| &word.text);
        let is_code = matches!(previous, "-D" | "/D" | "-d" | "/d" | "--skip");
        let kind = if is_code || is_joined_define(rest) {
            WordKind::Code
        } else {
            WordKind::Plain
        };
        let start = line.len() - rest.len();
        let text = take_job_word(&mut rest, kind)?;
        let range = start..line.len() - rest.len();
        words.push(JobWord { text, range });
        rest = rest.trim_start();
    }
    Ok(words)
}

#[derive(Clone, Copy, PartialEq)]
enum WordKind {
    Plain,
    /// A definition or a condition, which keeps the quotes that follow its first `=`.
    Code,
}

/// Takes one word from the front of `rest`.
fn take_job_word<'a>(rest: &mut &'a str, kind: WordKind) -> Result<Cow<'a, str>, UnclosedQuote> {
    let mut text = Cow::Borrowed("");
    loop {
        let end = rest.find(|character: char| character == '"' || character.is_whitespace());
        let (plain, after) = rest.split_at(end.unwrap_or(rest.len()));
        text += plain;
        *rest = after;
        let Some(opened) = after.strip_prefix('"') else {
            return Ok(text);
        };
        let keeps_quotes = kind == WordKind::Code && text.contains('=');
        let (piece, remainder) = match opened.split_once('"') {
            Some((inside, _)) if keeps_quotes => after.split_at(inside.len() + 2),
            Some(split) => split,
            // A lone quote may be a character literal, as in `-D QUOTE='"'`.
            None if keeps_quotes => ("\"", opened),
            None => return Err(UnclosedQuote),
        };
        text += piece;
        *rest = remainder;
    }
}

fn is_joined_define(word: &str) -> bool {
    word.starts_with("-D") || word.starts_with("/D")
}

/// Splits a line as a Windows program does: quotes hold blanks together wherever they stand, and
/// `\"` is a quote.
pub fn split_quoted(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quoted = false;
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => {
                let mut count = 1;
                while characters.next_if_eq(&'\\').is_some() {
                    count += 1;
                }
                let word = word.get_or_insert_default();
                if characters.peek() == Some(&'"') {
                    // Each pair is one backslash, and an odd one makes the quote a character.
                    word.push_str(&"\\".repeat(count / 2));
                    if count % 2 == 1 {
                        word.extend(characters.next());
                    }
                } else {
                    word.push_str(&"\\".repeat(count));
                }
            }
            '"' => {
                quoted = !quoted;
                word.get_or_insert_default();
            }
            _ if character.is_whitespace() && !quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

/// A command line without `@file` arguments.
#[derive(Default)]
pub struct Expanded {
    pub words: Vec<String>,
    /// The response files that were read.
    pub files: Vec<String>,
}

/// Replaces each `@file` by the words in that file.
pub fn expand_response_files(words: Vec<String>, files: &Files) -> Result<Expanded, OptionError> {
    let mut expanded = Expanded::default();
    expanded.add(words, files, 0)?;
    Ok(expanded)
}

impl Expanded {
    /// `depth` counts the response files that `words` are inside.
    fn add(&mut self, words: Vec<String>, files: &Files, depth: usize) -> Result<(), OptionError> {
        for word in words {
            let Some(name) = word.strip_prefix('@') else {
                self.words.push(word);
                continue;
            };
            if depth == DEEPEST_RESPONSE_FILE || self.words.len() + self.files.len() > MOST_WORDS {
                return Err(OptionError::ResponseFileLimit(name.into()));
            }
            let file = files
                .load(name)
                .map_err(|error| OptionError::ResponseFile {
                    name: name.into(),
                    error,
                })?;
            self.files.push(file.name.clone());
            let text = decode(&file.bytes);
            let lines = lines(&text).filter(|line| !line.trim_start().starts_with('#'));
            self.add(lines.flat_map(split_quoted).collect(), files, depth + 1)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{UnclosedQuote, split_job, split_quoted};

    fn words_of(line: &str) -> Vec<String> {
        split_job(line)
            .unwrap()
            .into_iter()
            .map(|word| word.text.into())
            .collect()
    }

    #[test]
    fn a_job_keeps_quotes_in_the_text_of_a_macro() {
        let words = words_of(" -D MODE=\"a b\"\t/DX=\"c\" -D C=#f -D Q='\"' # a comment");
        assert_eq!(
            words,
            [
                "-D",
                "MODE=\"a b\"",
                "/DX=\"c\"",
                "-D",
                "C=#f",
                "-D",
                "Q='\"'"
            ]
        );
    }

    #[test]
    fn a_job_drops_every_other_quote() {
        let words = words_of(
            r#""my shaders"/a.hlsl -Fo"q r.bin" /Fh="q.h" /I:"dir\" -D"A=1 + 2" -D "B=3 4" """#,
        );
        assert_eq!(
            words,
            [
                "my shaders/a.hlsl",
                "-Foq r.bin",
                "/Fh=q.h",
                r"/I:dir\",
                "-DA=1 + 2",
                "-D",
                "B=3 4",
                ""
            ]
        );
        assert_eq!(split_job("-Fo\"open"), Err(UnclosedQuote));
    }

    #[test]
    fn a_response_file_is_quoted_as_on_windows() {
        let words = split_quoted(r#"/Fo"a b\c.cso" /DM=\"x\" "" /I"dir\\" a\\b"#);
        assert_eq!(
            words,
            [r"/Foa b\c.cso", "/DM=\"x\"", "", r"/Idir\", r"a\\b"]
        );
    }
}

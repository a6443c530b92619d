//! Splitting lines into words, and `@file` arguments.

use crate::files::Files;
use crate::source::decode;

const MOST_WORDS: usize = 1 << 20;
const DEEPEST_RESPONSE_FILE: usize = 16;

/// A line of a job list. A word that starts with `"` runs to the closing quote; any other quote is kept.
pub fn split_job(line: &str) -> Result<Vec<&str>, String> {
    let mut words = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() && !rest.starts_with('#') {
        let (word, after) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').ok_or("a quote is not closed")?,
            None => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        words.push(word);
        rest = after.trim_start();
    }
    Ok(words)
}

/// A line as a Windows program reads it: quotes hold blanks together wherever they stand, and `\"` is a quote.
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
                let before_quote = characters.peek() == Some(&'"');
                let word = word.get_or_insert_default();
                word.extend(std::iter::repeat_n('\\', if before_quote { count / 2 } else { count }));
                word.extend(characters.next_if(|_| before_quote && count % 2 == 1));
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

/// Replaces each `@file` by the words in that file.
pub fn expand_response_files(words: Vec<String>, files: &Files) -> Result<Vec<String>, String> {
    fn expand(words: Vec<String>, files: &Files, depth: usize, out: &mut Vec<String>) -> Result<(), String> {
        for word in words {
            let Some(name) = word.strip_prefix('@') else {
                out.push(word);
                continue;
            };
            if depth == DEEPEST_RESPONSE_FILE || out.len() > MOST_WORDS {
                return Err(format!(
                    "{name}: response files pass the limit of {DEEPEST_RESPONSE_FILE} levels or {MOST_WORDS} words"
                ));
            }
            let file = files.load(name).map_err(|error| format!("cannot read the response file {name}: {error}"))?;
            let text = decode(&file.bytes);
            let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
            expand(lines.flat_map(split_quoted).collect(), files, depth + 1, out)?;
        }
        Ok(())
    }
    let mut out = Vec::with_capacity(words.len());
    expand(words, files, 0, &mut out)?;
    Ok(out)
}

#[cfg(test)]
mod tests {
    use super::{split_job, split_quoted};

    #[test]
    fn a_job_keeps_quotes_inside_a_word() {
        let words = split_job(" -D MODE=\"a\"\t\"my shaders/a.hlsl\" -D C=#f # a comment").unwrap();
        assert_eq!(words, ["-D", "MODE=\"a\"", "my shaders/a.hlsl", "-D", "C=#f"]);
        assert_eq!(split_job("\"open"), Err("a quote is not closed".into()));
    }

    #[test]
    fn a_response_file_is_quoted_as_on_windows() {
        let words = split_quoted(r#"/Fo"a b\c.cso" /DM=\"x\" "" /I"dir\\" a\\b"#);
        assert_eq!(words, [r"/Foa b\c.cso", "/DM=\"x\"", "", r"/Idir\", r"a\\b"]);
    }
}

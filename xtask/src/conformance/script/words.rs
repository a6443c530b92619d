//! A cursor over one line. Commas, colons and semicolons count as blanks, and a comment ends the
//! line.

use anyhow::{Context, Result, bail};

#[derive(Clone, Copy)]
pub struct Words<'a>(&'a str);

fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | ';' | ':')
}

fn ends_word(character: char) -> bool {
    is_blank(character) || matches!(character, '(' | ')')
}

impl<'a> Words<'a> {
    pub fn new(line: &'a str) -> Self {
        let before_comment = line.split(['%', '#']).next().unwrap_or(line);
        Self(before_comment.trim_matches(is_blank))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn rest(self) -> &'a str {
        self.0
    }

    pub fn word(&mut self) -> Result<&'a str> {
        let end = self.0.find(ends_word).unwrap_or(self.0.len());
        let (word, rest) = self.0.split_at(end);
        if word.is_empty() {
            bail!("expected a word before '{rest}'");
        }
        self.0 = rest.trim_start_matches(is_blank);
        Ok(word)
    }

    /// Takes the words of `phrase`, if they come next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let found = phrase
            .split(' ')
            .all(|wanted| ahead.word().is_ok_and(|word| word == wanted));
        if found {
            *self = ahead;
        }
        found
    }

    /// Takes the first of `choices` that comes next.
    pub fn one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices
            .iter()
            .find(|(phrase, _)| self.eat(phrase))
            .map(|&(_, value)| value)
    }

    /// Takes a part in parentheses, if one comes next.
    pub fn group(&mut self) -> Option<Words<'a>> {
        let inside = self.0.strip_prefix('(')?;
        let mut depth = 1;
        let end = inside.find(|character| {
            depth += i32::from(character == '(') - i32::from(character == ')');
            depth == 0
        });
        let end = end.unwrap_or(inside.len());
        self.0 = inside
            .get(end + 1..)
            .unwrap_or("")
            .trim_start_matches(is_blank);
        Some(Self(inside[..end].trim_matches(is_blank)))
    }

    /// Takes a signed or unsigned integer, as its low 64 bits.
    pub fn integer(&mut self) -> Result<u64> {
        let word = self.word()?;
        let digits = word
            .trim_start_matches(['-', '+'])
            .trim_end_matches(['u', 'U', 'l', 'L']);
        let value = match digits.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => digits.parse(),
        };
        let value = value.with_context(|| format!("'{word}' is not an integer"))?;
        Ok(if word.starts_with('-') {
            value.wrapping_neg()
        } else {
            value
        })
    }

    pub fn unsigned(&mut self) -> Result<u32> {
        Ok(self.integer()? as u32)
    }

    /// Takes an integer, if one comes next.
    pub fn optional_unsigned(&mut self) -> Option<u32> {
        let mut ahead = *self;
        let value = ahead.unsigned().ok()?;
        *self = ahead;
        Some(value)
    }

    /// Takes a number, which may have the suffix `f` or be an integer in any form.
    pub fn double(&mut self) -> Result<f64> {
        let mut again = *self;
        let word = self.word()?;
        let plain = word
            .parse()
            .or_else(|_| word.trim_end_matches(['f', 'F']).parse());
        plain.or_else(|_| again.integer().map(|value| value as i64 as f64))
    }

    pub fn float(&mut self) -> Result<f32> {
        // Parse the digits as a float where possible: going by way of a double rounds twice, which
        // can be off by one bit.
        let mut ahead = *self;
        let direct = ahead.word()?.parse();
        let wide = self.double()?;
        Ok(direct.unwrap_or(wide as f32))
    }

    /// Takes `N` floats, in parentheses or not.
    pub fn floats<const N: usize>(&mut self) -> Result<[f32; N]> {
        let values = self.group().unwrap_or(*self).all(Self::float)?;
        values
            .try_into()
            .ok()
            .with_context(|| format!("expected {N} numbers"))
    }

    /// Reads the rest of the line with `read`.
    pub fn all<T>(mut self, read: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut values = Vec::new();
        while !self.is_empty() {
            values.push(read(&mut self)?);
        }
        Ok(values)
    }
}

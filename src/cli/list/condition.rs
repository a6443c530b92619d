//! The conditions of `--skip`: C's operators on the values of one combination.
//!
//! A recursive descent evaluates as it parses. Both sides of `&&` and `||` are evaluated, so a
//! misspelt name is an error in every combination.

const DEEPEST: usize = 64;

/// From the loosest to the tightest. Within a row, a longer spelling comes before its prefix.
const OPERATORS: [&[&str]; 6] = [
    &["||"],
    &["&&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["+", "-"],
    &["*", "/", "%"],
];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ConditionError {
    #[error("'{0}' is not understood")]
    Unexpected(String),
    #[error("a value is missing")]
    MissingValue,
    #[error("{0} is not closed")]
    NotClosed(&'static str),
    #[error("'{0}' has no value")]
    UnknownName(String),
    #[error("'{0}' is not a whole number")]
    NotANumber(String),
    #[error("it overflows or divides by zero")]
    Overflow,
    #[error("it passes the nesting limit of {DEEPEST}")]
    TooDeep,
}

#[derive(Debug, PartialEq)]
enum Value {
    Number(i64),
    Text(String),
}

impl Value {
    fn of(text: &str) -> Self {
        text.parse()
            .map_or_else(|_| Self::Text(text.trim_matches('"').into()), Self::Number)
    }

    fn number(self) -> Result<i64, ConditionError> {
        match self {
            Self::Number(number) => Ok(number),
            Self::Text(text) => Err(ConditionError::NotANumber(text)),
        }
    }
}

/// `look_up` gives the value of a name.
pub fn holds(
    condition: &str,
    look_up: &dyn Fn(&str) -> Option<String>,
) -> Result<bool, ConditionError> {
    let mut parser = Parser {
        rest: condition,
        look_up,
    };
    let value = parser.binary(0, 0)?.number()?;
    match parser.rest.trim() {
        "" => Ok(value != 0),
        rest => Err(ConditionError::Unexpected(rest.into())),
    }
}

struct Parser<'a> {
    rest: &'a str,
    look_up: &'a dyn Fn(&str) -> Option<String>,
}

impl Parser<'_> {
    /// Moves past `token` if it comes next.
    fn take(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// `level` is a row of [`OPERATORS`], and `depth` counts the brackets and signs around this.
    fn binary(&mut self, level: usize, depth: usize) -> Result<Value, ConditionError> {
        let Some(operators) = OPERATORS.get(level) else {
            return self.unary(depth);
        };
        let mut left = self.binary(level + 1, depth)?;
        while let Some(operator) = operators.iter().find(|operator| self.take(operator)) {
            let right = self.binary(level + 1, depth)?;
            left = Value::Number(match *operator {
                "==" => (left == right).into(),
                "!=" => (left != right).into(),
                _ => arithmetic(operator, left.number()?, right.number()?)
                    .ok_or(ConditionError::Overflow)?,
            });
        }
        Ok(left)
    }

    fn unary(&mut self, depth: usize) -> Result<Value, ConditionError> {
        if depth > DEEPEST {
            return Err(ConditionError::TooDeep);
        }
        if self.take("!") {
            return Ok(Value::Number(
                (self.unary(depth + 1)?.number()? == 0).into(),
            ));
        }
        if self.take("-") {
            return Ok(Value::Number(
                self.unary(depth + 1)?.number()?.wrapping_neg(),
            ));
        }
        if self.take("(") {
            let value = self.binary(0, depth + 1)?;
            return if self.take(")") {
                Ok(value)
            } else {
                Err(ConditionError::NotClosed("a '('"))
            };
        }
        if self.take("'") {
            let (text, rest) = self
                .rest
                .split_once('\'')
                .ok_or(ConditionError::NotClosed("a quote"))?;
            self.rest = rest;
            return Ok(Value::of(text));
        }
        self.word()
    }

    /// A number or a name.
    fn word(&mut self) -> Result<Value, ConditionError> {
        let text = self.rest.trim_start();
        let end = text.find(|character: char| {
            !character.is_alphanumeric() && !matches!(character, '_' | '.')
        });
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.rest = rest;
        match word.chars().next() {
            None => Err(ConditionError::MissingValue),
            Some('0'..='9') => Ok(Value::of(word)),
            _ => (self.look_up)(word)
                .map(|text| Value::of(&text))
                .ok_or_else(|| ConditionError::UnknownName(word.into())),
        }
    }
}

fn arithmetic(operator: &str, left: i64, right: i64) -> Option<i64> {
    Some(match operator {
        "||" => (left != 0 || right != 0).into(),
        "&&" => (left != 0 && right != 0).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    })
}

#[cfg(test)]
mod tests {
    use super::ConditionError;

    fn holds(condition: &str) -> Result<bool, ConditionError> {
        let values = [("FOG", "0"), ("N", "3"), ("MODE", "fast")];
        super::holds(condition, &|name| {
            values
                .iter()
                .find(|value| value.0 == name)
                .map(|value| value.1.into())
        })
    }

    #[test]
    fn operators_bind_as_in_c() {
        assert_eq!(holds("!FOG && N + 1 * 2 == 5"), Ok(true));
        assert_eq!(holds("N >= 3 || FOG && FOG"), Ok(true));
        assert_eq!(holds("(N>=3 || FOG) && FOG"), Ok(false));
        assert_eq!(holds("MODE != 'fast'"), Ok(false));
    }

    #[test]
    fn mistakes_are_errors() {
        for condition in [
            "FOGG",
            "N = 3",
            "MODE < 2",
            "N / FOG",
            "(N",
            "",
            &"(".repeat(10_000),
        ] {
            assert!(holds(condition).is_err(), "{condition}");
        }
    }
}

//! The conditions of `--skip`: C's operators on the values of one combination.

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

    fn number(self) -> Result<i64, String> {
        match self {
            Self::Number(number) => Ok(number),
            Self::Text(text) => Err(format!("'{text}' is not a whole number")),
        }
    }
}

/// `look_up` gives the value of a name.
pub fn holds(condition: &str, look_up: &dyn Fn(&str) -> Option<String>) -> Result<bool, String> {
    let mut parser = Parser {
        rest: condition,
        look_up,
    };
    let value = parser
        .binary(0, 0)
        .and_then(Value::number)
        .and_then(|value| match parser.rest.trim() {
            "" => Ok(value != 0),
            rest => Err(format!("'{rest}' is not understood")),
        });
    value.map_err(|message| format!("in the condition '{condition}': {message}"))
}

struct Parser<'a> {
    rest: &'a str,
    look_up: &'a dyn Fn(&str) -> Option<String>,
}

impl Parser<'_> {
    fn take(&mut self, token: &str) -> bool {
        self.rest
            .trim_start()
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn binary(&mut self, level: usize, depth: usize) -> Result<Value, String> {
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
                    .ok_or("it overflows or divides by zero")?,
            });
        }
        Ok(left)
    }

    fn unary(&mut self, depth: usize) -> Result<Value, String> {
        if depth > DEEPEST {
            return Err(format!("it passes the nesting limit of {DEEPEST}"));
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
                Err("a '(' is not closed".into())
            };
        }
        if self.take("'") {
            let (text, rest) = self.rest.split_once('\'').ok_or("a quote is not closed")?;
            self.rest = rest;
            return Ok(Value::of(text));
        }
        let text = self.rest.trim_start();
        let end = text.find(|character: char| {
            !character.is_alphanumeric() && !matches!(character, '_' | '.')
        });
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.rest = rest;
        match word.chars().next() {
            None => Err("a value is missing".into()),
            Some('0'..='9') => Ok(Value::of(word)),
            _ => (self.look_up)(word)
                .map(|text| Value::of(&text))
                .ok_or_else(|| format!("'{word}' has no value")),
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
    fn holds(condition: &str) -> Result<bool, String> {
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

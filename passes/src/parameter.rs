//! The parameters that a pass declares, and the arguments that pipeline text gives it, as in
//! `specialise<useFog=0, tint=(1, 0.5, 0)>`. Arguments are checked when the pipeline is parsed.

use std::fmt;

/// What a parameter's value may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// No value: the name is there or not.
    Switch,
    /// An unsigned integer of 32 bits.
    Integer,
    /// A number, `true` or `false`; or several of them in parentheses.
    Numbers,
    /// A word: any text without white space, `,`, `<`, `>`, `#` or parentheses.
    Text,
}

impl ParameterKind {
    /// What the parameter takes, for a message.
    pub fn description(self) -> &'static str {
        match self {
            Self::Switch => "no value",
            Self::Integer => "an unsigned integer",
            Self::Numbers => "a number, or numbers in parentheses",
            Self::Text => "a word",
        }
    }

    /// `text` is what follows the `=`, if there is one.
    pub(crate) fn parse(self, text: Option<&str>) -> Option<Argument> {
        match (self, text) {
            (Self::Switch, None) => Some(Argument::On),
            (Self::Integer, Some(text)) => text.parse().ok().map(Argument::Integer),
            (Self::Numbers, Some(text)) => parse_numbers(text).map(Argument::Numbers),
            (Self::Text, Some(text)) if !text.is_empty() && !text.starts_with('(') => {
                Some(Argument::Text(text.into()))
            }
            _ => None,
        }
    }
}

fn parse_numbers(text: &str) -> Option<Vec<f64>> {
    let list = match text.strip_prefix('(') {
        Some(rest) => rest.strip_suffix(')')?,
        None => text,
    };
    let parse = |word: &str| match word.trim() {
        "true" => Some(1.0),
        "false" => Some(0.0),
        word => match word.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok().map(f64::from),
            None => word.parse().ok(),
        },
    };
    list.split(',').map(parse).collect()
}

/// Something that pipeline text may give a pass. Every parameter may be left out.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Parameter {
    pub name: &'static str,
    pub kind: ParameterKind,
    /// One sentence, for `hlslc passes`.
    pub summary: &'static str,
    /// It stands for every name that no other parameter has, such as those of a shader's uniforms.
    pub takes_any_name: bool,
}

impl Parameter {
    /// The switch that every [partly required](crate::Necessity::PartlyRequired) pass has.
    pub const REQUIRED: Self = Self::new(
        "required",
        ParameterKind::Switch,
        "Leaves out what is only profitable.",
    );

    /// A parameter called `name`.
    pub const fn new(name: &'static str, kind: ParameterKind, summary: &'static str) -> Self {
        Self {
            name,
            kind,
            summary,
            takes_any_name: false,
        }
    }

    /// Sets [`Self::takes_any_name`]. The parameter's own name then only shows in the list.
    pub const fn any_name(mut self) -> Self {
        self.takes_any_name = true;
        self
    }
}

/// The value that pipeline text gives a parameter. Its variant follows the [`ParameterKind`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    On,
    Integer(u32),
    Numbers(Vec<f64>),
    Text(String),
}

/// The arguments of one mention of a pass, in the order of the text. No name comes twice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arguments(Vec<(String, Argument)>);

impl Arguments {
    /// No arguments.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn push(&mut self, name: &str, argument: Argument) {
        self.0.push((name.into(), argument));
    }

    /// Each name with its argument.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Argument)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The argument for `name`, of any kind.
    pub fn get(&self, name: &str) -> Option<&Argument> {
        let (_, argument) = self.iter().find(|&(given, _)| given == name)?;
        Some(argument)
    }

    /// Whether a switch is given.
    pub fn is_on(&self, name: &str) -> bool {
        self.get(name) == Some(&Argument::On)
    }

    /// The value of a [`ParameterKind::Integer`].
    pub fn integer(&self, name: &str) -> Option<u32> {
        match self.get(name)? {
            Argument::Integer(value) => Some(*value),
            _ => None,
        }
    }

    /// The value of a [`ParameterKind::Numbers`].
    pub fn numbers(&self, name: &str) -> Option<&[f64]> {
        match self.get(name)? {
            Argument::Numbers(numbers) => Some(numbers),
            _ => None,
        }
    }

    /// The value of a [`ParameterKind::Text`].
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            Argument::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// As pipeline text: in angle brackets, or nothing if there are none.
impl fmt::Display for Arguments {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        let show = |(name, argument): (&str, &Argument)| match argument {
            Argument::On => name.to_owned(),
            Argument::Integer(value) => format!("{name}={value}"),
            Argument::Text(text) => format!("{name}={text}"),
            Argument::Numbers(numbers) if numbers.len() == 1 => format!("{name}={}", numbers[0]),
            Argument::Numbers(numbers) => {
                let words: Vec<String> = numbers.iter().map(f64::to_string).collect();
                format!("{name}=({})", words.join(", "))
            }
        };
        let arguments: Vec<String> = self.iter().map(show).collect();
        write!(out, "<{}>", arguments.join(", "))
    }
}

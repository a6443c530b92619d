//! What the listings share: indented lines, and numbers as FXC prints them.

use std::fmt::{Display, Write};

use hlslc_backend_d3dbc::nine_digits;
use hlslc_common::text::escaped_byte;
use hlslc_dxbc::Damage;

/// Lists the bytecode of one shader.
pub type ListShader<'a> = &'a dyn Fn(&[u8]) -> Result<String, Damage>;

/// The columns of one level of indentation.
pub(crate) const INDENT: usize = 4;

/// Text that is written line by line.
#[derive(Debug, Default)]
pub(crate) struct Lines {
    pub text: String,
    pub depth: usize,
}

impl Lines {
    /// Continues the current line.
    pub fn add(&mut self, text: impl Display) {
        write!(self.text, "{text}").expect("writing to a string cannot fail");
    }

    /// The columns before a line at the current depth.
    pub fn indentation(&self) -> usize {
        self.depth * INDENT
    }

    /// Starts a line at the current depth.
    pub fn start(&mut self, text: impl Display) {
        self.add(format_args!("{:1$}{text}", "", self.indentation()));
    }

    pub fn line(&mut self, text: impl Display) {
        self.start(text);
        self.text.push('\n');
    }

    /// Adds the line that starts an indented part.
    pub fn open(&mut self, bracket: &str) {
        self.line(bracket);
        self.depth += 1;
    }

    /// Starts the line that ends an indented part.
    pub fn close(&mut self, bracket: &str) {
        self.depth -= 1;
        self.start(bracket);
    }

    /// Adds the lines of `text`, one level deeper.
    pub fn nested(&mut self, text: &str) {
        self.depth += 1;
        for line in text.lines() {
            self.line(line);
        }
        self.depth -= 1;
    }

    /// The width of the current line.
    pub fn column(&self) -> usize {
        self.text.rsplit('\n').next().map_or(0, str::len)
    }
}

/// A float's bits, printed by [`nine_digits`].
pub(crate) fn float(bits: u32) -> String {
    nine_digits(f32::from_bits(bits).into())
}

/// `text` with each byte that is not UTF-8 as an octal escape.
pub(crate) fn printable(text: &str) -> String {
    let spell = |character| {
        escaped_byte(character).map_or_else(|| character.to_string(), |byte| format!("\\{byte:o}"))
    };
    text.chars().map(spell).collect()
}

/// The letter of a register's component, given its offset in lanes from the start of any register.
pub(crate) fn component_letter(lane: u32) -> char {
    ['x', 'y', 'z', 'w'][lane as usize % 4]
}

/// The items, with commas between them.
pub(crate) fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

//! What the listings share: indented lines, and numbers as FXC prints them.

use std::fmt::{Display, Write};

use hlslc_dxbc::Damage;

/// Lists the bytecode of one shader.
pub type ListShader<'a> = &'a dyn Fn(&[u8]) -> Result<String, Damage>;

/// Text that is written line by line.
#[derive(Debug, Default)]
pub(crate) struct Lines {
    pub text: String,
    pub depth: usize,
}

impl Lines {
    /// Continues the current line.
    pub fn add(&mut self, text: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{text}");
    }

    /// Starts a line at the current depth.
    pub fn start(&mut self, text: impl Display) {
        self.add(format_args!("{:1$}{text}", "", self.depth * 4));
    }

    pub fn line(&mut self, text: impl Display) {
        self.start(text);
        self.text.push('\n');
    }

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
        text.lines().for_each(|line| self.line(line));
        self.depth -= 1;
    }

    /// The width of the current line.
    pub fn column(&self) -> usize {
        self.text.rsplit('\n').next().map_or(0, str::len)
    }
}

/// `value` as C's `%.9g` prints it on Windows.
pub(crate) fn general(value: f64) -> String {
    if !value.is_finite() {
        let sign = if value.is_sign_negative() { "-" } else { "" };
        return format!("{sign}1.#{}", if value.is_nan() { "QNAN" } else { "INF" });
    }
    let trimmed = |digits: &str| {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }.to_owned()
    };
    let scientific = format!("{value:.8e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..9 => trimmed(&format!("{value:.0$}", (8 - exponent) as usize)),
        exponent => format!("{}e{exponent:+04}", trimmed(mantissa)),
    }
}

/// A float's bits, printed by [`general`].
pub(crate) fn float(bits: u32) -> String {
    general(f32::from_bits(bits).into())
}

/// The items, with commas between them.
pub(crate) fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_have_nine_digits() {
        let cases = [(0.1f32, "0.100000001"), (1e20, "1.00000002e+020"), (123456789.0, "123456792"), (0.0, "0")];
        for (value, text) in cases.into_iter().chain([(-1.5, "-1.5"), (1e-5, "9.99999975e-006"), (100.0, "100")]) {
            assert_eq!(super::float(value.to_bits()), text);
        }
    }
}

//! The formats of a test's numbers, and how they go between text and bytes.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Format {
    Hex8,
    Hex16,
    Hex32,
    Hex64,
    UInt16,
    UInt32,
    UInt64,
    Int16,
    Int32,
    Int64,
    /// Written as its bits.
    Float16,
    Float32,
    Float64,
    Depth32,
    Bool,
}

/// A number, or a list of them, as YAML reads it. Infinities, NaNs and hexadecimal floats are text.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
pub enum Datum {
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Bool(bool),
    Text(String),
    List(Vec<Datum>),
}

impl Datum {
    fn as_float(&self) -> Result<f64> {
        Ok(match self {
            Self::Unsigned(value) => *value as f64,
            Self::Signed(value) => *value as f64,
            Self::Float(value) => *value,
            Self::Text(text) if text.contains("0x") => hexf_parse::parse_hexf64(text, false)?,
            Self::Text(text) => text.parse()?,
            Self::Bool(_) | Self::List(_) => bail!("expected a float"),
        })
    }

    fn as_integer(&self) -> Result<i128> {
        Ok(match self {
            Self::Unsigned(value) => (*value).into(),
            Self::Signed(value) => (*value).into(),
            Self::Bool(value) => (*value).into(),
            Self::Float(value) if value.fract() == 0.0 => *value as i128,
            Self::Text(text) => match text.strip_prefix("0X") {
                Some(digits) => i128::from_str_radix(digits, 16)?,
                None => text.parse()?,
            },
            Self::Float(_) | Self::List(_) => bail!("expected an integer"),
        })
    }
}

impl Format {
    pub fn bytes(self) -> usize {
        match self {
            Self::Hex8 => 1,
            Self::Hex16 | Self::UInt16 | Self::Int16 | Self::Float16 => 2,
            Self::Hex64 | Self::UInt64 | Self::Int64 | Self::Float64 => 8,
            _ => 4,
        }
    }

    pub fn encode(self, data: &[Datum]) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for datum in data {
            let bits = self
                .bits(datum)
                .with_context(|| format!("{datum:?} is no {self:?}"))?;
            bytes.extend(&bits.to_le_bytes()[..self.bytes()]);
        }
        Ok(bytes)
    }

    fn bits(self, datum: &Datum) -> Result<u64> {
        Ok(match self {
            Self::Float32 | Self::Depth32 => (datum.as_float()? as f32).to_bits().into(),
            Self::Float64 => datum.as_float()?.to_bits(),
            _ => {
                let value = datum.as_integer()?;
                let limit = 1 << (8 * self.bytes());
                ensure!((-limit / 2..limit).contains(&value), "it is out of range");
                value as u64
            }
        })
    }

    /// The bits of each number in `bytes`.
    pub fn decode(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        let little_endian = |number: &[u8]| {
            let append = |bits, &byte| bits << 8 | u64::from(byte);
            number.iter().rev().fold(0, append)
        };
        bytes.chunks_exact(self.bytes()).map(little_endian)
    }

    /// The value of a float with these bits, or `None` for a format of integers.
    pub fn float(self, bits: u64) -> Option<f64> {
        match self {
            Self::Float16 => Some(half::f16::from_bits(bits as u16).into()),
            Self::Float32 | Self::Depth32 => Some(f32::from_bits(bits as u32).into()),
            Self::Float64 => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// A number as LLVM's YAML writes it.
    pub fn text(self, bits: u64) -> String {
        match (self, self.float(bits)) {
            (Self::Hex8 | Self::Hex16 | Self::Hex32 | Self::Hex64 | Self::Float16, _) => {
                format!("0x{bits:X}")
            }
            (_, Some(value)) => general_notation(value),
            (Self::Int16, _) => (bits as i16).to_string(),
            (Self::Int32, _) => (bits as i32).to_string(),
            (Self::Int64, _) => (bits as i64).to_string(),
            _ => bits.to_string(),
        }
    }
}

/// C's `%g`: six significant digits without trailing zeros, and an exponent if it is far from 0.
pub fn general_notation(value: f64) -> String {
    const DIGITS: i32 = 6;
    let scientific = format!("{value:.*e}", DIGITS as usize - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase();
    };
    let trim = |number: &str| match number.split_once('.') {
        Some((whole, fraction)) => match fraction.trim_end_matches('0') {
            "" => whole.to_owned(),
            fraction => format!("{whole}.{fraction}"),
        },
        None => number.to_owned(),
    };
    let exponent: i32 = exponent.parse().unwrap_or_default();
    if (-4..DIGITS).contains(&exponent) {
        trim(&format!("{value:.*}", (DIGITS - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent:+03}", trim(mantissa))
    }
}

#[cfg(test)]
mod tests {
    use super::{Datum, Format, general_notation};

    #[test]
    fn floats_print_as_in_c() {
        let values = [100.0, 0.25, -0.0, 1234567.0, 1.5e-5, f64::NAN];
        let texts = ["100", "0.25", "-0", "1.23457e+06", "1.5e-05", "nan"];
        assert_eq!(values.map(general_notation), texts);
    }

    #[test]
    fn numbers_take_the_width_of_their_format() {
        let denormal = Datum::Text("0x1p-149".into());
        assert_eq!(Format::Float32.encode(&[denormal]).unwrap(), [1, 0, 0, 0]);
        let minus_two = Format::Int16.encode(&[Datum::Signed(-2)]);
        assert_eq!(minus_two.unwrap(), [0xfe, 0xff]);
        assert!(Format::Hex8.encode(&[Datum::Unsigned(256)]).is_err());
    }
}

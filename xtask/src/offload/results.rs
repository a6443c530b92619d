//! Compares a buffer with what a test expects, by the suite's three rules.

use anyhow::{Result, bail, ensure};

use super::data::{Format, general_notation};
use super::listing;
use super::pipeline::{Buffer, Denormals, Expectation, Pipeline, Rule};

/// How many floats of the format lie between two, given as bits.
fn ulps_apart(format: Format, first: u64, second: u64) -> u128 {
    let sign = 1 << (8 * format.bytes() - 1);
    let rank = |bits: u64| match bits & sign {
        0 => i128::from(bits),
        _ => -i128::from(bits ^ sign) - 1,
    };
    rank(first).abs_diff(rank(second))
}

fn is_flushed(format: Format, actual: f64, expected: f64) -> bool {
    let is_denormal = match format {
        Format::Float16 => false,
        Format::Float64 => expected.is_subnormal(),
        _ => (expected as f32).is_subnormal(),
    };
    is_denormal && actual == 0.0 && actual.is_sign_negative() == expected.is_sign_negative()
}

impl Expectation {
    fn accepts(&self, format: Format, actual_bits: u64, expected_bits: u64) -> bool {
        let floats = format.float(actual_bits).zip(format.float(expected_bits));
        let Some((actual, expected)) = floats.filter(|_| self.rule != Rule::Exact) else {
            return actual_bits == expected_bits;
        };
        if actual.is_nan() || expected.is_nan() {
            return actual.is_nan() && expected.is_nan();
        }
        let may_flush = self.denorm_mode == Denormals::Any;
        if actual == expected || may_flush && is_flushed(format, actual, expected) {
            return true;
        }
        let distance = (actual - expected).abs();
        let is_near_zero = actual.abs().min(expected.abs()) <= self.zero_tolerance;
        match self.rule {
            Rule::Epsilon => distance < self.epsilon,
            _ if is_near_zero && self.zero_tolerance > 0.0 => distance <= self.zero_tolerance,
            _ => ulps_apart(format, actual_bits, expected_bits) <= self.ulps.into(),
        }
    }

    /// Describes the first number that is wrong.
    fn first_mismatch(&self, actual: &Buffer, expected: &Buffer) -> Option<String> {
        let sizes = |buffer: &Buffer| buffer.contents.iter().map(Vec::len).collect::<Vec<_>>();
        if sizes(actual) != sizes(expected) {
            return Some(format!("{} differs in size", actual.name));
        }
        let format = expected.format;
        let actual_bytes = actual.contents.concat();
        let expected_bytes = expected.contents.concat();
        let pairs = format
            .decode(&actual_bytes)
            .zip(format.decode(&expected_bytes));
        let (index, (found, wanted)) = pairs
            .enumerate()
            .find(|&(_, (found, wanted))| !self.accepts(format, found, wanted))?;
        let [found, wanted] = [found, wanted].map(|bits| format.text(bits));
        Some(format!("{}[{index}] is {found}, not {wanted}", actual.name))
    }

    /// The report that the suite's own tests of its runner look for.
    fn report(&self, actual: &Buffer, expected: &Buffer) -> String {
        let rule = match self.rule {
            Rule::Exact => "BufferExact".to_owned(),
            Rule::Ulps => format!("BufferFloatULP\nULP: {}", self.ulps),
            Rule::Epsilon => {
                let epsilon = general_notation(self.epsilon);
                format!("BufferFloatEpsilon\nEpsilon: {epsilon}")
            }
        };
        format!(
            "Test failed: {}\nComparison Rule: {rule}\nExpected:\n---\n{}...\nGot:\n---\n{}...\n\
             Full Hex representation of Expected Buffer Values:\n{}\
             Full Hex representation of Actual Buffer Values:\n{}",
            self.result,
            listing::buffer(expected),
            listing::buffer(actual),
            listing::bits(expected),
            listing::bits(actual),
        )
    }
}

/// Checks every result of a pipeline that has run, and adds a report on each wrong one to `output`.
pub fn check(pipeline: &Pipeline, output: &mut String) -> Result<()> {
    let mut mismatches = Vec::new();
    for expectation in &pipeline.results {
        let actual = pipeline.buffer(&expectation.actual)?;
        let expected = pipeline.buffer(&expectation.expected)?;
        let are_floats = actual.format == expected.format && actual.format.float(0).is_some();
        ensure!(
            expectation.rule == Rule::Exact || are_floats,
            "only floats of one format can be compared with a tolerance"
        );
        if let Some(mismatch) = expectation.first_mismatch(actual, expected) {
            *output += &expectation.report(actual, expected);
            mismatches.push(mismatch);
        }
    }
    if !mismatches.is_empty() {
        bail!("{}", mismatches.join("; "));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Pipeline;

    fn passes(rule: &str, actual: &str, expected: &str) -> bool {
        let text = format!(
            "Shaders: []\nBuffers:\n- {{ Name: A, Format: Float32, Data: [ {actual} ] }}\n\
             - {{ Name: B, Format: Float32, Data: [ {expected} ] }}\n\
             Results: [ {{ Result: R, Actual: A, Expected: B, Rule: {rule} }} ]"
        );
        super::check(&Pipeline::parse(&text).unwrap(), &mut String::new()).is_ok()
    }

    #[test]
    fn each_rule_has_its_tolerance() {
        assert!(passes("BufferExact", "1, inf", "1.0, inf"));
        assert!(!passes("BufferExact", "0", "-0"));
        assert!(!passes("BufferExact", "1", "1, 1"));
        assert!(passes("BufferFloatULP, ULPT: 1", "0x1.000002p0", "1"));
        assert!(!passes("BufferFloatULP, ULPT: 1", "0x1.000004p0", "1"));
        assert!(passes("BufferFloatULP, ULPT: 0", "nan, 0", "-nan, 1e-40"));
        assert!(!passes(
            "BufferFloatULP, DenormMode: Preserve",
            "0",
            "1e-40"
        ));
        assert!(passes("BufferFloatEpsilon, Epsilon: 0.1", "1.05", "1"));
        assert!(!passes("BufferFloatEpsilon, Epsilon: 0.1", "nan", "1"));
    }
}

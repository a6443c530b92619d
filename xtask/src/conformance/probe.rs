//! Compares what was read back with what a probe expects.

use anyhow::{Result, ensure};

use super::script::{Expected, Format, Probe, Resource};

impl Probe {
    /// The bytes that the probe's positions count in: texels, or in a buffer of plain words what the
    /// probe expects.
    pub fn unit(&self, resource: &Resource) -> usize {
        if resource.is_buffer() && resource.format == Format::WORD {
            self.expected.bytes().len()
        } else {
            resource.element_bytes() as usize
        }
    }
}

/// Checks every element of `data`, which holds the probe's rectangle row by row.
pub fn check(probe: &Probe, data: &[u8], element_bytes: usize) -> Result<()> {
    let wanted = probe.expected.bytes();
    let value_bytes = match probe.expected {
        Expected::F32(_) | Expected::Int32(_) => 4,
        Expected::F64(_) | Expected::Int64(_) => 8,
    };
    let positions = probe
        .rows
        .clone()
        .flat_map(|y| probe.columns.clone().map(move |x| (x, y)));
    ensure!(
        !data.is_empty() && !wanted.is_empty(),
        "the probe compares nothing"
    );
    for (index, (x, y)) in positions.enumerate() {
        let got = &data[index * element_bytes..];
        ensure!(
            got.len() >= wanted.len(),
            "the probe reads past the end of the resource"
        );
        let got = &got[..wanted.len()];
        for (got_value, wanted_value) in got.chunks(value_bytes).zip(wanted.chunks(value_bytes)) {
            ensure!(
                distance(&probe.expected, got_value, wanted_value) <= u128::from(probe.tolerance),
                "({x}, {y}) is {:?}, not {:?}",
                decode(&probe.expected, got),
                probe.expected
            );
        }
    }
    Ok(())
}

/// Reads `bytes` as numbers of the same type as `like`.
fn decode(like: &Expected, bytes: &[u8]) -> Expected {
    fn each<const N: usize, T>(bytes: &[u8], read: fn([u8; N]) -> T) -> Vec<T> {
        bytes.as_chunks().0.iter().copied().map(read).collect()
    }
    match like {
        Expected::F32(_) => Expected::F32(each(bytes, f32::from_le_bytes)),
        Expected::F64(_) => Expected::F64(each(bytes, f64::from_le_bytes)),
        Expected::Int32(_) => Expected::Int32(each(bytes, i32::from_le_bytes)),
        Expected::Int64(_) => Expected::Int64(each(bytes, i64::from_le_bytes)),
    }
}

/// The distance between two values of the type of `like`, in units of the last place. Both zeros
/// count as one value, and so do all NaNs.
fn distance(like: &Expected, left: &[u8], right: &[u8]) -> u128 {
    // Floats of one sign are ordered as their bits are.
    let rank = |bytes| match decode(like, bytes) {
        Expected::F32(one) if one[0].is_nan() => i128::MAX,
        Expected::F64(one) if one[0].is_nan() => i128::MAX,
        Expected::F32(one) => i128::from(one[0].abs().to_bits()) * one[0].signum() as i128,
        Expected::F64(one) => i128::from(one[0].abs().to_bits()) * one[0].signum() as i128,
        Expected::Int32(one) => one[0].into(),
        Expected::Int64(one) => one[0].into(),
    };
    if left == right {
        0
    } else {
        rank(left).abs_diff(rank(right))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conformance::script::BindPoint;

    fn passes(wanted: f32, tolerance: u64, got: [f32; 2]) -> bool {
        let expected = Expected::F32(vec![wanted]);
        let probe = Probe {
            bind_point: BindPoint::FIRST_TARGET,
            columns: 0..2,
            rows: 0..1,
            layer: 0,
            expected,
            tolerance,
        };
        check(&probe, &Expected::F32(got.to_vec()).bytes(), 4).is_ok()
    }

    #[test]
    fn every_element_must_be_within_the_tolerance() {
        assert!(passes(1.0, 1, [1.0, 1f32.next_up()]));
        assert!(!passes(1.0, 0, [1.0, 1f32.next_up()]));
        assert!(passes(0.0, 0, [-0.0, 0.0]));
        assert!(!passes(1.0, 4096, [1.0, -1.0]));
        assert!(!passes(f32::INFINITY, 4096, [f32::INFINITY, f32::NAN]));
    }
}

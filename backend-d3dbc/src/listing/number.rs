//! Numbers as FXC's listings of Direct3D 9 code and of effects print them.

/// `value` as C's `%.9g` prints it on Windows.
pub fn nine_digits(value: f64) -> String {
    if !value.is_finite() {
        let sign = if value.is_sign_negative() { "-" } else { "" };
        return format!("{sign}1.#{}", if value.is_nan() { "QNAN" } else { "INF" });
    }
    let scientific = format!("{value:.8e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..9 => {
            let decimals = (8 - exponent) as usize;
            without_trailing_zeros(&format!("{value:.decimals$}")).to_owned()
        }
        exponent => format!("{}e{exponent:+04}", without_trailing_zeros(mantissa)),
    }
}

fn without_trailing_zeros(digits: &str) -> &str {
    if digits.contains('.') {
        digits.trim_end_matches('0').trim_end_matches('.')
    } else {
        digits
    }
}

/// The literal of a `def`.
pub(super) fn float(bits: u32) -> String {
    const INDEFINITE: u32 = 0xffc0_0000;
    if bits == INDEFINITE {
        return "-1.#IND".to_owned();
    }
    // Widening need not keep the sign of a NaN.
    nine_digits(f64::from(f32::from_bits(bits)).copysign(if bits >> 31 == 0 { 1.0 } else { -1.0 }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_have_nine_digits() {
        let cases = [
            (0.0, "0"),
            (-0.0, "-0"),
            (0.3, "0.300000012"),
            (-1.5, "-1.5"),
            (100.0, "100"),
            (123456789.0, "123456792"),
            (1e-5, "9.99999975e-006"),
            (1e8, "100000000"),
            (1e20, "1.00000002e+020"),
            (1e-8, "9.99999994e-009"),
            (f32::INFINITY, "1.#INF"),
        ];
        for (value, text) in cases {
            assert_eq!(super::float(f32::to_bits(value)), text);
        }
    }
}

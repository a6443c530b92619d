//! Literals and constant folding.

use hlslc_hir::Bits;

use crate::module;

/// The components of the one global that `declaration` declares and initialises.
#[track_caller]
fn initial_bits(declaration: &str) -> Vec<Bits> {
    let module = module(&format!("{declaration} @"));
    let value = module[module.globals[0]].initialiser.unwrap();
    module.constant(value).unwrap().to_vec()
}

#[track_caller]
fn assert_values(cases: &[(&str, f32)]) {
    for &(expression, wanted) in cases {
        let found = initial_bits(&format!("float value = {expression};"));
        assert_eq!(f32::from_bits(found[0] as u32), wanted, "{expression}");
    }
}

#[test]
fn literals_have_fxcs_values() {
    assert_values(&[
        ("010", 8.0),
        ("0xffffffff", 4294967296.0),
        ("4294967295", -1.0),
        ("'a'", 97.0),
        (r"'\777'", 511.0),
        (r"'\x1234'", 4660.0),
        (".5e1h", 5.0),
        ("-1.#INF", f32::NEG_INFINITY),
        ("isnan(1.#QNAN)", 1.0),
        ("1..xx.y", 1.0),
    ]);
}

#[test]
fn typed_integers_wrap_and_untyped_ones_do_not() {
    assert_values(&[
        ("3000000000u + 3000000000u", 1705032704.0),
        ("100000 * 100000", -2147483648.0),
        ("0x10 > -1", 0.0),
        ("(int)-2147483648 / (int)-1", -2147483648.0),
        ("-2147483648 % -1", 0.0),
        ("-7 / 2", -3.0),
        ("-7 % 2", -1.0),
        ("1 << 33", 2.0),
        ("(1 << 31) >> 31", -1.0),
    ]);
}

#[test]
fn floats_are_rounded_once() {
    assert_values(&[
        ("16777217.0 - 16777216.0", 1.0),
        ("1e30f * 1e30f / 1e30f", 1e30),
        ("-7.5 % 2", -1.5),
    ]);
    assert_values(&[("(int)(0.29 * 100)", 29.0), ("(int)(0.29l * 100)", 28.0)]);
}

#[test]
fn only_arithmetic_in_doubles_keeps_the_digits_of_an_unsuffixed_number() {
    let rounded = f64::from(0.1f32);
    for (declaration, wanted) in [
        ("static double value = 0.1;", rounded),
        ("static double value = double2(0.1, 1).x;", rounded),
        ("static double value = (float)0.1l;", rounded),
        ("static double value = 0.1l;", 0.1),
        ("static double value = 0.1l + 0.2;", 0.1 + 0.2),
        ("static double value = (double)0.1 * 3;", 0.1 * 3.0),
        ("static double value = 16777217;", 16777217.0),
        ("uniform double value = 0.1;", 0.1),
    ] {
        let found = initial_bits(declaration);
        assert_eq!(f64::from_bits(found[0]), wanted, "{declaration}");
    }
}

#[test]
fn a_default_value_keeps_the_payload_of_a_nan() {
    let found = initial_bits("float2 value = float2(asfloat(0xffc00001), 0);");
    assert_eq!(found, [0xffc0_0001, 0]);
}

#[test]
fn intrinsics_of_constants_are_folded() {
    assert_values(&[
        ("round(2.5)", 3.0),
        ("max(1, 3) / 2", 1.0),
        ("floor(3) / 2", 1.5),
        ("asfloat(0x3fc00000)", 1.5),
        ("f16tof32(0xc000)", -2.0),
        ("ddx(3)", 0.0),
        ("abs(-2147483648)", -2147483648.0),
        ("sign(-3) + sign(0.0)", -1.0),
        ("clamp(-1, 2u, 7u)", 7.0),
        ("firstbithigh(-256)", 7.0),
        ("dot(int2(65536, 1), int2(65536, 3))", 3.0),
        ("determinant(float2x2(1, 2, 3, 4))", -2.0),
        ("mul(float2(1, 10), float2x2(1, 2, 3, 4)).y", 42.0),
        ("cross(float3(1, 0, 0), float3(0, 2, 0)).z", 2.0),
        ("((float2x2)float3x3(1, 2, 3, 4, 5, 6, 7, 8, 9))._21", 4.0),
    ]);
}

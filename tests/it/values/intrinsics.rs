//! The intrinsic functions.

use super::scene::{A, B};
use super::{approximations, floats, integers};

fn pairs(function: fn(f64, f64) -> f64) -> [f64; 4] {
    std::array::from_fn(|lane| function(A[lane], B[lane]))
}

#[test]
fn rounding_and_ranges() {
    #[rustfmt::skip]
    floats(2, &[
        ("abs(a)", &[0.5, 1.25, 2.0, 3.75]),
        ("abs(i)", &[7.0, 3.0, 0.0, 12.0]),
        ("sign(a * i)", &[1.0, 1.0, 0.0, 1.0]),
        ("sign(i)", &[1.0, -1.0, 0.0, 1.0]),
        ("floor(a)", &[0.0, -2.0, 2.0, 3.0]),
        ("ceil(a)", &[1.0, -1.0, 2.0, 4.0]),
        ("trunc(a)", &[0.0, -1.0, 2.0, 3.0]),
        ("round(a.yzw)", &[-1.0, 2.0, 4.0]),
        ("frac(a)", &[0.5, 0.75, 0.0, 0.75]),
        ("float2 whole; float2 part = modf(a.yw, whole); return float4(part, whole);", &[-0.25, 0.75, -1.0, 3.0]),
        ("fmod(a, b.xwxw)", &[0.5, -1.25, 0.0, 0.75]),
        ("fmod(a.yw, -0.5)", &[-0.25, 0.25]),
        ("min(a, b)", &[0.5, -1.25, -3.0, 1.5]),
        ("max(i, j)", &[7.0, 5.0, 0.0, 12.0]),
        ("clamp(a, -1, b.x)", &[0.5, -1.0, 2.0, 2.0]),
        ("saturate(a)", &[0.5, 0.0, 1.0, 1.0]),
        ("step(a, b.x)", &[1.0, 1.0, 1.0, 0.0]),
        ("smoothstep(0, b.x, a)", &[0.15625, 0.0, 1.0, 1.0]),
        ("lerp(a, b, b.y)", &[0.875, -0.875, 0.75, 3.1875]),
        ("mad(a, b, 1)", &[2.0, 0.6875, -5.0, 6.625]),
        ("float4(any(i), all(i), any(i.z), all(a))", &[1.0, 0.0, 0.0, 1.0]),
    ]);
    floats(
        4,
        &[(
            "float tie = a.x; return round(tie + float4(0, 1, 2, -2));",
            &[0.0, 2.0, 2.0, -2.0],
        )],
    );
}

#[test]
fn powers_and_logarithms() {
    let magnitudes = A.map(f64::abs);
    #[rustfmt::skip]
    floats(2, &[
        ("sqrt(abs(a))", &magnitudes.map(f64::sqrt)),
        ("rsqrt(abs(a))", &magnitudes.map(|it| it.powf(-0.5))),
        ("rcp(a)", &A.map(f64::recip)),
        ("exp(a)", &A.map(f64::exp)),
        ("exp2(a)", &A.map(f64::exp2)),
        ("log(abs(a))", &magnitudes.map(f64::ln)),
        ("log2(abs(a))", &magnitudes.map(f64::log2)),
        ("log10(abs(a))", &magnitudes.map(f64::log10)),
        ("pow(abs(a), b)", &pairs(|a, b| a.abs().powf(b))),
        ("pow(a, 2)", &A.map(|it| it * it)),
        ("pow(abs(a), 5)", &magnitudes.map(|it| it.powi(5))),
        ("pow(abs(a), -0.5)", &magnitudes.map(|it| it.powf(-0.5))),
        ("ldexp(a, j)", &[2.0, -40.0, 0.125, 3.75 / 32.0]),
        ("sinh(a)", &A.map(f64::sinh)),
        ("cosh(a)", &A.map(f64::cosh)),
        ("tanh(a)", &A.map(f64::tanh)),
    ]);
    floats(
        4,
        &[(
            "float2 power; float2 part = frexp(a.zw, power); return float4(part, power);",
            &[0.5, 0.9375, 2.0, 2.0],
        )],
    );
}

#[test]
fn trigonometry() {
    let quarters = A.map(|it| it / 4.0);
    #[rustfmt::skip]
    approximations(2, &[
        ("sin(a * 5)", &A.map(|it| (it * 5.0).sin())),
        ("cos(a * 5)", &A.map(|it| (it * 5.0).cos())),
        ("tan(a.xy / 2)", &[0.25f64.tan(), (-0.625f64).tan()]),
        ("float4 r; sincos(a.yz, r.xz, r.yw); return r;", &[A[1].sin(), A[1].cos(), A[2].sin(), A[2].cos()]),
        ("asin(a / 4)", &quarters.map(f64::asin)),
        ("acos(a / 4)", &quarters.map(f64::acos)),
        ("atan(a)", &A.map(f64::atan)),
        ("atan2(a, b)", &pairs(f64::atan2)),
        ("atan2(-a, b)", &pairs(|a, b| (-a).atan2(b))),
        ("degrees(a)", &A.map(f64::to_degrees)),
        ("radians(a * 100)", &A.map(|it| (it * 100.0).to_radians())),
    ]);
}

#[test]
fn geometry() {
    let length = A.iter().map(|it| it * it).sum::<f64>().sqrt();
    #[rustfmt::skip]
    floats(2, &[
        ("float4(dot(a.x, b.x), dot(a.xy, b.xy), dot(a.xyz, b.xyz), dot(a, b))", &[1.0, 0.6875, -5.3125, 0.3125]),
        ("dot(i, j)", &[-61.0]),
        ("cross(a.xyz, b.xyz)", &[3.25, 5.5, 2.625]),
        ("float2(length(a), length(a.y))", &[length, 1.25]),
        ("distance(a.xy, b.xy)", &[4.5f64.sqrt()]),
        ("normalize(a)", &A.map(|it| it / length)),
        ("normalize(float3(three, 0, j.z))", &[0.6, 0.0, -0.8]),
        ("reflect(a.xy, b.xy)", &[-2.25, -1.59375]),
        ("refract(float2(0.6, -0.8), float2(i.z, 1), a.x)", &[0.3, -(0.91f64.sqrt())]),
        ("refract(float2(0.6, -0.8), float2(i.z, 1), a.z)", &[0.0, 0.0]),
        ("float4(faceforward(a.xy, a.xy, b.xy), faceforward(a.xy, a.xz, b.xz))", &[-0.5, 1.25, 0.5, -1.25]),
        ("lit(a.x, b.y, a.z)", &[1.0, 0.5, 0.0625, 1.0]),
        ("lit(a.y, b.y, a.z)", &[1.0, 0.0, 0.0, 1.0]),
        ("dst(a, b)", &[1.0, -0.3125, 2.0, 1.5]),
        ("D3DCOLORtoUBYTE4(float4(i.xw, 255, i.z) / 255)", &[255.0, 12.0, 7.0, 0.0]),
    ]);
    // Before shader model 4 the bytes are taken to be whole already, as in FXC.
    floats(
        4,
        &[(
            "D3DCOLORtoUBYTE4(float4(a.x, b.y, 1, i.z))",
            &[255.0, 63.0, 127.0, 0.0],
        )],
    );
}

#[test]
fn matrices() {
    #[rustfmt::skip]
    floats(2, &[
        ("mul(m, a.xyz)", &[4.0, 6.75, -5.0]),
        ("mul(a.xyz, m)", &[10.5, 11.75, -3.5]),
        ("mul(n, a.xyz)", &[4.0, 7.75]),
        ("mul(a.xy, n)", &[-4.5, -5.25, -6.0]),
        ("mul(n, m)[1]", &[34.0, 49.0, 32.0]),
        ("mul(a.z, n)[1]", &[8.0, 10.0, 12.0]),
        ("mul(a, b)", &[0.3125]),
        ("transpose(n)[2]", &[3.0, 6.0]),
        ("(m * m)[2]", &[25.0, 36.0, 0.0]),
        ("float2(determinant(m), determinant((float2x2)n))", &[1.0, -3.0]),
        ("determinant(float4x4(m[0], 0, m[1], 0, m[2], 0, a))", &[3.75]),
    ]);
}

#[test]
fn bits() {
    #[rustfmt::skip]
    integers(4, &[
        ("asint(a)", &[0x3f00_0000, 0xbfa0_0000, 0x4000_0000, 0x4070_0000]),
        ("asuint(i) >> 28", &[0, 15, 0, 0]),
        ("asfloat(0x40400000 + (u.x << 23))", &[6]),
        ("min(u, (uint4)i)", &[1, 240, 0, 12]),
        ("isnan(asfloat(u.x * uint2(0x7fc00000, 0x7f800000)))", &[1, 0]),
        ("isinf(asfloat(u.x * uint3(0x7fc00000, 0xff800000, 0x7f7fffff)))", &[0, 1, 0]),
        ("isfinite(asfloat(u.x * uint3(0x7fc00000, 0xff800000, 0x7f7fffff)))", &[0, 0, 1]),
        ("f32tof16(a)", &[0x3800, 0xbd00, 0x4000, 0x4380]),
        ("f16tof32(u.x * uint2(0xbd00, 0x12344380)) * 4", &[-5, 15]),
    ]);
    #[rustfmt::skip]
    integers(5, &[
        ("countbits(u)", &[1, 4, 1, 13]),
        ("reversebits(u)", &[0x8000_0000, 0x0f00_0000, 1, 0x1e6a_2c48]),
        ("firstbitlow(uint4(u.xyz, i.z))", &[0, 4, 31, -1]),
        ("firstbithigh(uint4(u.xyz, i.z))", &[0, 7, 31, -1]),
        ("firstbithigh(i)", &[2, 1, -1, 3]),
        ("msad4(u.w, uint2(u.w, u.x), uint4(0, 1, 2, 3)).xy", &[0, 3 * 0x22 + 0x11 + 1]),
    ]);
}

#[test]
fn doubles() {
    #[rustfmt::skip]
    integers(5, &[
        ("uint2 r; asuint((double)a.w, r.x, r.y); return r;", &[0, 0x400e_0000]),
        ("double d = a.x; return (d + 1e-12L - d) * 1e15L + 0.5L;", &[1000]),
        ("asdouble(0u, 0x40080000 * u.x) / (double)b.y", &[12]),
        ("fma((double2)a.zw, (double2)b.zw, (double2)i.xy) * 8", &[8, 21]),
        ("double2 d = a.xy; return int4(d < 0, abs(-d) > 1);", &[0, 1, 0, 1]),
    ]);
}

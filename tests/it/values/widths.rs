//! The numbers of shader model 6: literals, conversions and intrinsics at 16, 32 and 64 bits, and
//! those widths in memory.

use std::collections::BTreeMap;

use hlslc::{Flags, HlslVersion, NoIncludes, Options, Profile, Source};
use hlslc_interpreter::{self as interpret, Location, Settings};

use super::Way;
use super::scene::{self, Scene};

const NATIVE: Flags = Flags::NATIVE_16_BIT_TYPES;

fn options(flags: Flags) -> Options {
    let profile = Profile::parse("cs_6_6").unwrap();
    Options::new(profile).flags(flags).spirv(Default::default())
}

/// A compute shader with this `code`: statements, after any declarations and `@`.
fn source(code: &str, way: Way) -> String {
    let (globals, body) = code.split_once('@').unwrap_or(("", code));
    let uniforms = scene::declarations(way == Way::Folded);
    format!(
        "{uniforms} RWByteAddressBuffer o; {globals}\n[numthreads(1, 1, 1)] void main() {{ {body} }}"
    )
}

/// The words that the shader writes to `o`, by their offsets.
fn words(code: &str, mut flags: Flags, way: Way) -> Result<BTreeMap<u32, u32>, String> {
    flags.set(Flags::SKIP_OPTIMISATION, way == Way::Unoptimised);
    let text = source(code, way);
    let source = || Source::new("widths.hlsl", text.as_bytes());
    let options = options(flags);
    hlslc::compile(source(), &options, &mut NoIncludes).map_err(|error| error.to_string())?;
    let program = hlslc::internal::build(source(), &options, &mut NoIncludes).unwrap();
    hlslc_vsir::verify::verify(&program).map_err(|error| error.to_string())?;
    let outcome = interpret::run(&program, &Scene, &Settings::default()).unwrap();
    let in_output = |(place, written): (&Location, &interpret::Written)| match place {
        Location::Word {
            resource, offset, ..
        } if **resource == *"o" => Some((*offset, written.bits)),
        _ => None,
    };
    Ok(outcome.written.iter().filter_map(in_output).collect())
}

/// Checks that each row's code, in every way, leaves `o` with words that `is_right` accepts.
#[track_caller]
fn check<T: std::fmt::Debug>(
    flags: Flags,
    rows: impl Iterator<Item = (String, T)>,
    is_right: impl Fn(&[u32], &T) -> bool,
) {
    let mut faults = Vec::new();
    for (code, expected) in rows {
        for way in [Way::Optimised, Way::Unoptimised, Way::Folded] {
            let found = words(&code, flags, way).map(|it| it.into_values().collect::<Vec<_>>());
            if !found.as_ref().is_ok_and(|found| is_right(found, &expected)) {
                faults.push(format!("{code}\n    {way:?}: {found:x?}, not {expected:?}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The code that stores the value of a row as a `ty`. The row is an expression, or statements with
/// a `return`, after any declarations and `@`.
fn storing(row: &str, ty: &str) -> String {
    let (globals, body) = row.split_once('@').unwrap_or(("", row));
    let lead = if body.contains("return") {
        ""
    } else {
        "return"
    };
    format!("{globals} {ty} result() {{ {lead} {body}; }} @ o.Store(0, result());")
}

fn joined(words: &[u32]) -> u64 {
    u64::from(words[0]) | u64::from(words[1]) << 32
}

#[track_caller]
pub(super) fn integers(flags: Flags, rows: &[(&str, i128)]) {
    let rows = rows
        .iter()
        .map(|&(row, value)| (storing(row, "int64_t"), value));
    check(flags, rows, |words, &value| joined(words) == value as u64);
}

/// The value of `row` as an `int`, in a shader that is compiled to DXIL and read back.
pub(super) fn through_dxil(row: &str) -> i32 {
    let text = source(&storing(row, "int"), Way::Optimised);
    let options = Options::new(Profile::parse("cs_6_6").unwrap());
    let source = Source::new("widths.hlsl", text.as_bytes());
    let bytes = hlslc::compile(source, &options, &mut NoIncludes)
        .unwrap()
        .bytes;
    let program = hlslc::internal::read(&bytes).unwrap();
    let outcome = interpret::run(&program, &Scene, &Settings::default()).unwrap();
    outcome.written.values().next().unwrap().bits.cast_signed()
}

#[track_caller]
fn floats(flags: Flags, tolerance: f64, rows: &[(&str, f64)]) {
    let rows = rows
        .iter()
        .map(|&(row, value)| (storing(row, "double"), value));
    check(flags, rows, |words, &value| {
        (f64::from_bits(joined(words)) - value).abs() <= tolerance * value.abs()
    });
}

/// Each row has statements, and all the words of `o` that they touch. A word of `o` starts as its
/// own offset.
#[track_caller]
fn stores(flags: Flags, rows: &[(&str, &[u32])]) {
    let rows = rows.iter().map(|&(code, words)| (code.to_owned(), words));
    check(flags, rows, |found, &expected| found == expected);
}

fn error(code: &str, options: &Options) -> String {
    let text = source(code, Way::Optimised);
    let source = Source::new("widths.hlsl", text.as_bytes());
    let output = hlslc::compile(source, options, &mut NoIncludes);
    output.err().map_or(String::new(), |it| it.to_string())
}

#[test]
fn literals_have_64_bits_until_they_get_a_type() {
    #[rustfmt::skip]
    integers(Flags::empty(), &[
        ("1 << 40", 1 << 40), ("0x7fffffff + 1", 1 << 31), ("65536 * 65536", 1 << 32), ("~0", -1),
        ("~0u", 0xffff_ffff), ("0xffffffff >> 1", 0x7fff_ffff), ("0xffffffff == -1", 0), ("-1 < 0u", 0),
        ("(int)(1 << 33)", 0), ("1u << 33", 2), ("1ull << 33", 1 << 33), ("-1ll >> 63", -1),
        ("4294967297u", 1), ("2147483648l", -(1 << 31)), ("0x80000000l", 1 << 31), ("0b101 + 017", 20),
        ("0xffffffffffffffffull >> 60", 15), ("max(1, 5000000000)", 5_000_000_000),
        ("(int)(0.29 * 100)", 28), ("(int)(0.29f * 100)", 29),
        ("i.x < 0xffffffff", 0), ("u.x * 0x100000002", 2), ("1 << (i.x + 24)", -(1 << 31)),
        ("1 << (u.x + 30)", 1 << 31), ("countbits(0x300000000)", 2), ("firstbithigh(0xffffffff)", 31),
        ("yes_no.x ? 0xffffffff : 0", 0xffff_ffff), ("yes_no.y ? 1 : -5000000000", -5_000_000_000),
        ("select(yes_no, 0x100000000, 2).x", 1 << 32), ("(yes_no.x ? (yes_no.y ? 1 : 1 << 40) : 0) + 1", (1 << 40) + 1),
    ]);
    #[rustfmt::skip]
    floats(Flags::empty(), 0.0, &[
        ("0.1", 0.1), ("0.1f", 0.1f32.into()), ("0.1 + 0.2", 0.1 + 0.2), ("0.1f + 0.2f", (0.1f32 + 0.2).into()),
        ("0.1h", 0.1f32.into()), ("sqrt(2.0)", 2f64.sqrt()), ("sqrt(2)", 2f32.sqrt().into()), ("0x1.8p3", 12.0),
        ("round(2.5)", 2.0), ("0.1 * a.z", 0.2f32.into()), ("0.1 * (double)a.z", 0.2),
        ("yes_no.x ? 0.1 : 0.2", 0.1), ("static const float third = 1.0 / 3; @ third", (1f32 / 3.0).into()),
    ]);
    floats(
        NATIVE,
        0.0,
        &[
            ("0.1h", 1638.0 / 16384.0),
            ("(half)a.z * (yes_no.x ? 1024.3 : 1.0)", 2048.0),
        ],
    );
}

#[test]
fn the_literals_of_hlsl_202x_have_the_types_of_c() {
    let options = options(NATIVE).hlsl_version(HlslVersion::V202x);
    let types = [
        ("1", "int"),
        ("0xffffffff", "uint"),
        ("4294967295", "int64_t"),
        ("1l", "int64_t"),
        ("4294967296u", "uint64_t"),
        ("0x8000000000000000", "uint64_t"),
        ("(int16_t)1 + 1", "int"),
        ("1.0h * 0.5", "float"),
    ];
    for (literal, ty) in types {
        let found = error(&format!("struct S {{ int x; }} s = {literal}; @"), &options);
        assert!(
            found.contains(&format!("from '{ty}'")),
            "{literal}: {found}"
        );
    }
}

#[test]
fn operands_meet_in_the_wider_type_and_are_unsigned_if_either_is() {
    #[rustfmt::skip]
    integers(NATIVE, &[
        ("(int16_t)i.x * 10000", 4464), ("(int16_t)i.x * (int)10000", 70000), ("(uint16_t)i.y", 65533),
        ("(uint16_t)u.x + i.y", 0xffff_fffe), ("(int16_t)i.y / (uint16_t)2", 32766), ("(int64_t)i.y / u.x > 0", 1),
        ("(uint16_t)u.x << 17", 2), ("(int16_t)i.y >> 1", -2),
        ("(uint64_t)u.x << (u.x + 64)", 2), ("u.x << (uint64_t)33", 2), ("(uint64_t)u.z * u.z", 1 << 62),
        ("(int64_t)i.y * 5000000000 / 7 % 1000", -142), ("(uint64_t)i.y % 10", 3), ("yes_no.x + (int16_t)32767", -32768),
        ("(min16uint)i.y", 65533), ("(int64_t)(a.y * 8e9f)", -10_000_000_000), ("(uint16_t)a.w", 3),
        ("(uint8_t4_packed)u.w + 1", 0x1234_5679), ("bool t = yes_no.x; t &= yes_no.y; t |= i.x & 1; return t", 1),
    ]);
    integers(
        Flags::empty(),
        &[
            ("(min16uint)i.x / (min16uint)j.x", 3),
            ("(int32_t)(float64_t)(uint32_t)i.x", 7),
        ],
    );
    #[rustfmt::skip]
    floats(NATIVE, 0.0, &[
        ("(half)a.z * 1024 + 1", 2048.0), ("(half)a.z * 1024 + 1.0f", 2049.0), ("(half)a.z * 1024 + u.x", 2048.0),
        ("(min16float)a.z * 1024 + 1", 2048.0), ("(float)((uint64_t)u.z << 32)", 2f64.powi(63)), ("(half)(int16_t)i.y", -3.0),
    ]);
    floats(
        Flags::empty(),
        0.0,
        &[
            ("(half)a.z * 1024 + 1", 2049.0),
            ("(a.z * 8388607) % 7", 6.0),
            ("fmod(a.y, a.x)", -0.25),
        ],
    );
}

#[test]
fn integer_intrinsics_work_at_every_width() {
    #[rustfmt::skip]
    integers(NATIVE, &[
        ("countbits((int16_t)i.y)", 15), ("countbits((int64_t)i.y)", 63), ("reversebits((uint16_t)u.x)", 0x8000),
        ("reversebits(i.x)", -(1 << 29)), ("reversebits((uint64_t)u.w) >> 32", 0x1e6a_2c48),
        ("firstbithigh((uint16_t)i.y)", 15), ("firstbithigh((int16_t)i.y)", 1), ("firstbithigh((uint16_t)i.z)", 0xffff_ffff),
        ("firstbithigh((uint64_t)u.y << 32)", 39), ("firstbithigh((uint64_t)u.y)", 7), ("firstbithigh((int64_t)i.y << 32)", 33),
        ("firstbithigh((int64_t)i.z - 1)", 0xffff_ffff), ("firstbitlow((uint16_t)u.y)", 4), ("firstbitlow((uint64_t)u.y << 32)", 36),
        ("firstbitlow((uint64_t)i.z)", 0xffff_ffff), ("sign((int64_t)i.y << 32)", -1), ("sign((uint16_t)i.y)", 1),
        ("abs((int16_t)i.y)", 3), ("min((uint64_t)i.y, 5)", 5), ("clamp((int64_t)i.y, -2, 5)", -2),
        ("dot((int16_t2)i.xy, (int16_t2)j.xy)", -1), ("mad((uint64_t)u.z, 4, 1)", (1 << 33) + 1),
        ("mul((int64_t2)i.xy, int64_t2x2(1ll << 32, 0, 1, 0)).x", (7 << 32) - 3), ("any((int64_t2)u.xz << 63)", 1),
        ("asuint16((half)a.x)", 0x3800), ("asint16((uint16_t)i.y)", -3), ("select(i.xy > 0, (int16_t2)j.xy, 9).y", 9),
        ("and(yes_no, i.xy).x + 2 * or(yes_no.y, i.z)", 1), ("int n = 0; bool t = and(yes_no.y, ++n); return n", 1),
        ("isinf((half)a.z * 40000)", 1), ("isnan(asfloat16((uint16_t)i.y))", 1),
        ("isnormal((half)a.x / 10000) + 2 * isnormal(a.x / 10000)", 2),
    ]);
}

#[test]
fn float_intrinsics_work_at_16_bits() {
    #[rustfmt::skip]
    floats(NATIVE, 4e-3, &[
        ("exp((half)a.x)", 0.5f64.exp()), ("log10((half)a.w)", 3.75f64.log10()), ("pow((half)a.w, (half)a.x)", 3.75f64.sqrt()),
        ("pow((half)a.y, 2)", 1.5625), ("length((half2)b.zx)", 13f64.sqrt()), ("smoothstep(0, 2, (half)a.x)", 0.15625),
        ("atan2((half)a.y, (half)b.z)", (-1.25f64).atan2(-3.0)), ("lerp((half)a.x, (half)a.z, 0.25)", 0.875),
        ("reflect((half2)a.xy, half2(0, 1)).y", 1.25), ("determinant((half3x3)m)", 1.0), ("degrees((half)a.x)", 0.5f64.to_degrees()),
        ("half whole; return modf((half)a.w, whole) * whole", 2.25), ("asfloat16((uint16_t)(u.y << 6))", 1.0),
    ]);
    #[rustfmt::skip]
    floats(Flags::empty(), 1e-6, &[
        ("acos(a.x)", 0.5f64.acos()), ("asin(a.x)", 0.5f64.asin()), ("atan(a.w)", 3.75f64.atan()), ("tan(a.x)", 0.5f64.tan()),
        ("tanh(a.w * 100)", 1.0), ("sinh(a.x / 1024)", (0.5f64 / 1024.0).sinh()), ("cosh(a.y)", 1.25f64.cosh()),
        ("atan2(a.x, b.z)", 0.5f64.atan2(-3.0)), ("atan2(a.y, i.z)", -std::f64::consts::FRAC_PI_2),
    ]);
}

#[test]
fn arrays_statics_and_shared_memory_hold_every_width() {
    const MIXED: &str = "struct S { half h[3]; int64_t l[2]; int16_t2 s; uint w; double d; };";
    let shared = |body: &str| {
        format!(
            "{MIXED} groupshared S g[2]; @ S s = {{ a.xyz, i.xy, j.xy, u.w, a.w }}; g[u.x] = s; g[0] = (S)9; GroupMemoryBarrierWithGroupSync(); {body}"
        )
    };
    #[rustfmt::skip]
    integers(NATIVE, &[
        ("int16_t3 t[2] = { i.xyz, j.xyz }; t[u.x].y++; return t[u.x].y + t[i.z].y", 3),
        ("static const int64_t3 t[2] = { 1, 2, 3, 4, 5, -1ll << 40 }; @ t[u.x].z", -(1 << 40)),
        ("static half t[3] = { 1, 2, 3 }; @ t[u.x] *= 4; return t[1] + t[j.x]", 11),
        ("static uint64_t t = 1ull << 40; void f() { t += u.x; } @ f(); f(); return t", (1 << 40) + 2),
        (&shared("return g[1].h[j.x]"), 2), (&shared("return g[1].l[u.x]"), -3), (&shared("return g[1].s[u.x] + g[0].s.x"), 14),
        (&shared("S t = g[1]; return t.w + t.l[0] + (int)(t.d * 4 + t.h[1] * 4)"), 0x1234_5678 + 17),
        (&shared("int64_t old; InterlockedMin(g[1].l[i.z], -1ll << 35, old); return g[1].l[0] + old"), 7 - (1 << 35)),
    ]);
}

#[test]
fn raw_buffers_move_values_of_any_type() {
    #[rustfmt::skip]
    stores(NATIVE, &[
        ("o.Store<uint16_t>(j.x * 3, i.x);", &[0x0007_0004]),
        ("o.Store(j.x * 5, (int16_t3)i.xyw);", &[0x0007_0008, 0x000c_fffd]),
        ("o.Store(0, (uint64_t)u.w << 8);", &[0x3456_7800, 0x12]),
        ("o.Store(0, i.x); o.Store<uint16_t>(2, 1);", &[0x0001_0007]),
        ("o.Store(4, (uint16_t)j.x); o.Store(0, (uint64_t)i.x);", &[7, 0]),
        ("uint w = o.Load(8); o.Store<uint16_t>(10, 1); o.Store(8, w);", &[8]),
        ("o.Store(0, yes_no); o.Store(8, a.x);", &[1, 0, 0x3f00_0000]),
        ("o.Store(0, int2x2(i));", &[7, 0, -3i32 as u32, 12]),
        ("struct S { int16_t s; int64_t l; uint16_t t[2]; }; @ S s = { i.x, i.y, j.xy }; o.Store(0, s);", &[7, !2, !0, 0x0005_0002]),
        ("struct S { half h; uint w[2]; }; ByteAddressBuffer t; @ o.Store(0, t.Load<S>(i.w).w);", &[16, 20]),
        ("ByteAddressBuffer t; @ o.Store(0, t.Load<uint2x3>(0)[1]); o.Store(12, t.Load<uint[3]>(4)[j.x]);", &[4, 12, 20, 12]),
        ("ByteAddressBuffer t; @ o.Store(0, t.Load<vector<uint16_t, 2> >(j.x * 3));", &[0x0008_0000]),
    ]);
    stores(
        Flags::ROW_MAJOR_RAW_BUFFERS,
        &[("o.Store(0, uint2x2(1, 2, 3, u.y));", &[1, 2, 3, 240])],
    );
}

#[test]
fn atomics_take_64_bits_and_floats() {
    #[rustfmt::skip]
    stores(Flags::empty(), &[
        ("o.InterlockedAdd64(8, 0xfffffff8ull + u.x);", &[1, 13]),
        ("o.InterlockedMin(0, -1); o.InterlockedMin(4, ~0); o.InterlockedMax(8, (-3)); o.InterlockedMax(12, 2 - 5);", &[!0, 4, 8, !2]),
        ("o.InterlockedMin64(0, (int64_t)i.y); o.InterlockedMin64(8, (uint64_t)i.y);", &[!2, !0, 8, 12]),
        ("uint64_t old; o.InterlockedCompareExchange64(0, 4ull << 32, i.x, old); o.Store(8, old);", &[7, 0, 0, 4]),
        ("float old; o.InterlockedExchangeFloat(0, a.x, old); o.InterlockedCompareStoreFloatBitwise(0, 0.5, 2);", &[0x4000_0000]),
        ("groupshared float g; @ g = a.x; float old; InterlockedCompareExchangeFloatBitwise(g, 0.5, 2, old); o.Store(0, float2(old, g));", &[0x3f00_0000, 0x4000_0000]),
        ("groupshared int g; @ g = i.y; float old; InterlockedExchange(g, a.w, old); o.Store(0, float2(old, g));", &[0xc040_0000, 0x4040_0000]),
        ("groupshared int g; @ g = i.y; InterlockedMax(g, u.x); o.Store(0, g);", &[1]),
        ("RWBuffer<uint64_t> t; @ t[1] = 1ull << 40; InterlockedOr(t[1], i.x); o.Store(0, t[1]);", &[7, 0x100]),
    ]);
}

#[test]
fn structured_and_typed_buffers_hold_every_width() {
    #[rustfmt::skip]
    integers(NATIVE, &[
        ("struct S { uint16_t s; uint64_t l; }; StructuredBuffer<S> t; @ t[u.x].l", 112 << 32 | 108),
        ("RWStructuredBuffer<uint16_t2> t; @ t[u.x].y = 5; return t[1].x + t[1].y", 105),
        ("Texture2D<int16_t2> t; @ t[uint2(70000, j.y)].x", 4464), ("Texture2D<half4> t; @ t[uint2(2049, 0)].x", 2048),
        ("RWBuffer<int16_t> t; @ t[0] = i.y; return t[0]", -3),
    ]);
}

#[test]
fn constants_lie_where_dxc_puts_them() {
    let members = "half a; half1x1 b; half c; row_major half2x3 d; int16_t e; uint64_t f; \
                   uint16_t3 g[2]; float h; double3 k; half last;";
    let text = format!(
        "cbuffer C {{ {members} }} RWBuffer<float> o; [numthreads(1, 1, 1)] void main() {{ o[0] = last; }}"
    );
    let source = Source::new("widths.hlsl", text.as_bytes());
    let program = hlslc::internal::build(source, &options(NATIVE), &mut NoIncludes).unwrap();
    let constants = program.resources.iter().flat_map(|(_, it)| &it.constants);
    let offsets: Vec<_> = constants.map(|it| it.offset).collect();
    assert_eq!(offsets, [0, 2, 6, 16, 44, 48, 64, 88, 96, 120]);
}

#[test]
fn what_the_options_lack_is_named() {
    let old = Options::new(Profile::parse("cs_5_0").unwrap());
    let new = options(Flags::empty());
    let early = new.clone().hlsl_version(HlslVersion::V2016);
    for (code, options, message) in [
        ("uint64_t t = 1;", &old, "'uint64_t' needs shader model 6"),
        ("int32_t2 t; @", &old, "'int32_t2' needs shader model 6"),
        (
            "int t = select(true, 1, 2);",
            &old,
            "'select' needs shader model 6",
        ),
        ("int t = 1ll;", &old, "an integer of 32 bits"),
        ("float16_t t = 1;", &new, "needs -enable-16bit-types"),
        ("int32_t t = 1;", &early, "needs HLSL 2018"),
        (
            "int t = 18446744073709551616;",
            &new,
            "an integer of 64 bits",
        ),
        ("o.Load<Texture2D>(0);", &new, "holds only numbers"),
        ("fma(a, a, (double)1);", &new, "no overload of 'fma'"),
        ("asuint16(i.x);", &new, "no overload of 'asuint16'"),
        (
            "groupshared float g; @ InterlockedAdd(g, 1);",
            &new,
            "no overload",
        ),
    ] {
        let found = error(code, options);
        assert!(found.contains(message), "{code}: {found}");
    }
    let own_names = "typedef float float16_t; int select(int x) { return x; } @";
    assert_eq!(
        error(&format!("{own_names} float16_t and = select(1);"), &new),
        ""
    );
    assert_eq!(
        error(
            &format!("{own_names} float16_t uint64_t = select(1);"),
            &old
        ),
        ""
    );
}

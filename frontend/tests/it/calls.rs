//! Overloads, arguments, intrinsics and the methods of resources.

use crate::{module, type_of, verdicts};

#[test]
fn the_cheapest_overload_wins() {
    for (arguments, better, worse) in [
        ("p.x", "double a", "half a"),
        ("(int)p.x", "uint a", "bool a"),
        ("(int)p.x", "bool a", "float a"),
        ("(int)p.x", "float a", "half a"),
        ("(half)p.x", "float a", "min16float a"),
        ("1", "uint a", "float a"),
        ("1.0", "half a", "int a"),
        ("p.x", "float4 a", "double a"),
        ("p", "int4 a", "float3 a"),
        ("(int)p.x, p.y", "uint a, int b", "float a, float b"),
        ("p.x", "out half a", "out double a"),
    ] {
        let declarations = format!("int f({better}); float f({worse}); @");
        assert_eq!(
            type_of(&declarations, &format!("f({arguments})")),
            "int",
            "{declarations} f({arguments})"
        );
    }
}

#[test]
fn a_function_hides_the_intrinsic_only_where_it_fits() {
    assert_eq!(type_of("int sin(float a); @", "sin(p)"), "int");
    assert_eq!(type_of("int sin(float a, float b); @", "sin(p)"), "float4");
}

#[test]
fn functions_and_calls_get_fxcs_verdicts() {
    verdicts(&[
        (
            "ok",
            "float f(float a = 1); float f(float a) { return a; } @ f();",
        ),
        ("ok", "void f(out int4 a) { a = 1; } @ f(p);"),
        (
            "ok",
            "RWBuffer<float> b; void f(inout RWBuffer<float> c) {} @ f(b);",
        ),
        ("E3003", "void f() {} void f() {} @"),
        ("E3005", "float length = length(p);"),
        ("E3013", "void f(float a) {} @ f(1, 2);"),
        (
            "E3017",
            "void f(float2 a) {} void f(float3 a) {} struct S { float a; }; @ f((S)1);",
        ),
        ("E3017", "void f(out float4 a) { a = 1; } @ f(p.x);"),
        ("E3025", "void f(out float a) { a = 1; } @ f(1);"),
        ("E3044", "void f(float a = 1, float b) {} @"),
        ("E3067", "void f(half a) {} void f(int a) {} @ f(p.x);"),
        ("E3068", "float f(); int f(); @"),
        ("E3076", "void f() : A {} @"),
    ]);
}

#[test]
fn intrinsics_and_methods_get_fxcs_verdicts() {
    verdicts(&[
        (
            "ok",
            "Texture2D t; sampler s; @ uint status; t.Sample(s, p.x, 1, 0.5, status); t.mips[1][p.xy];",
        ),
        ("ok", "StructuredBuffer<float> b; @ p = b.Length;"),
        ("ok", "AppendStructuredBuffer<float2x2> b; @ b.Append(p);"),
        ("W3206", "Texture2D t; sampler s; @ t.Sample(s, p);"),
        ("E3013", "asdouble(p.x, p.y);"),
        ("E3013", "Buffer b; @ b.GetDimensions(p.x);"),
        (
            "E3013",
            "Texture2D t; sampler s; @ t.SampleCmp(s, p.xy, 1);",
        ),
        ("E3017", "float s, c; sincos(p, s, c);"),
        ("E3025", "Texture2D t; @ t[p.xy] = 1;"),
        ("E3087", "sampler s; @ s.Load(0);"),
        ("E3088", "TextureCube t; @ t.Load(0);"),
        ("E3523", "sampler2D s; @ tex2D(s, 0);"),
        ("E3549", "Buffer<uint> b; @ InterlockedAdd(b[0], 1);"),
    ]);
}

#[test]
fn an_exchanged_float_keeps_its_bits() {
    let text =
        module("RWBuffer<uint> b; @ uint old; InterlockedExchange(b[0], p.x, old);").to_string();
    assert!(text.contains("asuint(p.x), old)"), "{text}");
}

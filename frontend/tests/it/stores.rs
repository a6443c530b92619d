//! What can be stored to.

use crate::{module, verdicts};

#[test]
fn a_constructor_is_stored_to_through_a_temporary() {
    let text = module("float a, b; float2(a, b) = p.zw;").to_string();
    assert!(
        text.contains("($temporary = p.zw)), (a = $temporary.x)), (b = $temporary.y))"),
        "{text}"
    );
}

#[test]
fn an_assignment_is_stored_to_after_it_has_run() {
    let text = module("float a; (a = p.x) += 2;").to_string();
    assert!(text.contains("((a = p.x), (a += 2.0))"), "{text}");
}

#[test]
fn a_cast_is_refused_if_it_changes_a_component_that_is_stored_to() {
    verdicts(&[
        ("E4555", "(int4)p = 1;"),
        ("E4555", "(float2)(int4)p = 1;"),
        ("E4555", "((half4)p).xy = 1;"),
        ("E4555", "void f(out int4 a) { a = 1; } @ f((int4)p);"),
        ("E4555", "sincos(1, (half)p.x, p.y);"),
        ("E4555", "struct M { float a; int b; }; @ ((M)p).b = 1;"),
        ("E4555", "struct M { float a; int b; }; @ (float)(M)p = 1;"),
        ("ok", "struct M { float a; int b; }; @ ((M)p).a = 1;"),
        ("ok", "((float2x2)p)[1] = 1; (float2)p = 2;"),
    ]);
}

#[test]
fn the_only_store_to_a_component_may_go_through_any_cast() {
    verdicts(&[
        ("ok", "int4 x; (float4)x = p;"),
        (
            "ok",
            "Texture2D t; @ int2 x; t.GetDimensions((uint)x.x, (uint)x.y);",
        ),
        ("ok", "void f(out int x) { (float)x = 1; } @ f(p.x);"),
        ("ok", "int4 x; (float4)x = p; if (false) x = 1;"),
        ("E4555", "int4 x = 0; (float4)x = p;"),
        ("E4555", "int4 x; x.y = 1; (float4)x = p;"),
        ("E4555", "int4 x; (float4)x = p; x++;"),
        ("E4555", "int x[4]; (float4)x = p;"),
        ("E4555", "static int4 x; (float4)x = p;"),
    ]);
}

#[test]
fn an_index_after_such_a_cast_is_refused_only_in_memory_and_arrays() {
    verdicts(&[
        ("ok", "((int4)p)[1] = 1;"),
        ("E3689", "static float4 a[2]; @ ((int4)a[1])[1] = 1;"),
        ("ok", "groupshared float4 g; @ ((float4)(int4)g)[1] = 1;"),
        (
            "E3689",
            "struct S { float4 v; void f() { ((int4)v)[1] = 1; } }; groupshared S g; @ g.f();",
        ),
        (
            "ok",
            "struct S { float4 v; void f() { ((int4)v)[1] = 1; } }; static S g; @ g.f();",
        ),
        ("E3689", "groupshared float4 g; @ ((half[4])g)[1] = 1;"),
        (
            "E3689",
            "RWStructuredBuffer<float4> b; @ ((int2x2)b[0])[1].x += 1;",
        ),
        ("ok", "groupshared float4 g; @ ((float[4])g)[p.x] = 1;"),
        (
            "ok",
            "RWBuffer<int> b; @ InterlockedMax(((uint[1])b[0])[0], 1);",
        ),
    ]);
}

#[test]
fn a_store_that_cannot_be_split_into_components_is_refused() {
    verdicts(&[(
        "E3025",
        "struct M { float a; int b; }; @ M m; ((float2)m).xx = 1;",
    )]);
}

//! Statements and operators.

use crate::{type_of, verdicts};

#[test]
fn control_flow_gets_fxcs_verdicts() {
    verdicts(&[
        ("ok", "for (int i = 0; i < 2; i++) {} p = i;"),
        ("ok", "if (false) break;"),
        (
            "ok",
            "switch (p.x) { case 0: case 1: if (true) break; default: return; }",
        ),
        (
            "ok",
            "switch (p.x) { case 0: do { return; } while (false); default: break; }",
        ),
        (
            "W3078",
            "for (int i = 0; i < 2; i++) {} for (int i = 0; i < 2; i++) {}",
        ),
        ("E3019", "if (p) return;"),
        ("E3079", "return 1;"),
        ("E3518", "break;"),
        ("E3532", "switch (p.x) { case 0: break; case 0: break; }"),
        ("E3533", "switch (p.x) { case 0: p = 1; case 1: break; }"),
        ("E3708", "for (;;) switch (p.x) { default: continue; }"),
    ]);
}

#[test]
fn attributes_get_fxcs_verdicts() {
    verdicts(&[
        ("ok", "[unroll(2)] [allow_uav_condition] while (p.x) p--;"),
        ("W3554", "[Unroll] while (p.x) p--;"),
        ("W3554", "[loop] if (p.x) p--;"),
        ("E3084", "[unroll(-1)] while (p.x) p--;"),
        ("E3524", "[branch] [flatten] if (p.x) p--;"),
        ("E3524", "[one] [one(1)] if (p.x) p--;"),
        (
            "ok",
            "static int count = 2; @ [unroll(count + 1)] while (p.x) p--;",
        ),
    ]);
}

#[test]
fn operators_get_fxcs_verdicts() {
    verdicts(&[
        ("W3081", "p = (1, 2);"),
        ("W3092", "uint u = -1u;"),
        ("W3205", "min16float m = p.x;"),
        ("W3206", "p.xy += p.xyz;"),
        ("E3017", "p.xyz = p.xy;"),
        ("E3017", "(float3x1)p;"),
        ("E3000", "(in float4)p;"),
        ("E3018", "p.xg;"),
        ("E3020", "bool b = p.x; b |= true;"),
        ("E3025", "p.xx = 1;"),
        ("E3082", "p.x << 1;"),
        ("E3120", "p[p.xy];"),
    ]);
}

#[test]
fn deferred_diagnostics_count_only_in_a_reached_function() {
    verdicts(&[
        ("ok", "float f() { break; return sqrt(-1); } @"),
        ("W4118", "p = sqrt(-1);"),
    ]);
}

#[test]
fn deferred_errors_do_not_count_in_a_loop_that_is_never_entered() {
    verdicts(&[
        ("ok", "while (false) (int4)p = 1;"),
        (
            "ok",
            "sampler2D s; static const uint lights = 0; @ for (uint i = 0; i < lights; i++) p += tex2D(s, i);",
        ),
        ("W3554", "while (false) [unknown] (int4)p = 1;"),
        ("E4555", "[loop] for (int i = 0; i < 0; i++) (int4)p = 1;"),
        ("E4555", "for (int i = 0; i < 1; i++) (int4)p = 1;"),
        ("E4555", "for (int i = 0, j = i--; i < 0; i++) (int4)p = 1;"),
        ("E4555", "do (int4)p = 1; while (false);"),
    ]);
}

#[test]
fn operands_meet_in_one_type() {
    let variables = "bool b; int i; uint u; half h; min16int m; float1 v; float2x2 q; float4x4 r;";
    for (expression, wanted) in [
        ("b + b", "int"),
        ("b + h", "float"),
        ("b + m", "int"),
        ("h * 2.0", "half"),
        ("h * 2.0f", "float"),
        ("i + u", "uint"),
        ("i & 0x2", "uint"),
        ("i >> u", "int"),
        ("m + 1", "min16int"),
        ("p.x + v", "float"),
        ("v * p.x", "float1"),
        ("v * 2", "float"),
        ("v * 2.0f", "float1"),
        ("float1(2) * p.x", "float"),
        ("v * sin(p.x)", "float"),
        ("(float1x4)p * p.x", "float1x4"),
        ("(float1x4)p * i", "float4"),
        ("(float1x4)p < p.x", "bool4"),
        ("p * q", "float4"),
        ("r * q", "float2x2"),
        ("p ? 1 : 2", "int4"),
        ("p < 1", "bool4"),
        ("mul(r, q)", "float4x2"),
        ("sign(p.xy)", "int2"),
    ] {
        assert_eq!(type_of(variables, expression), wanted, "{expression}");
    }
}

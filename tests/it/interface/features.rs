//! The optional features that a shader asks for without an opcode that needs them.

use super::listing;

const NARROW: &str = "Minimum-precision data types";
const DOUBLES: &str = "Double-precision floating point";

/// Each row has the statements of a pixel shader with the input `p`, and whether it asks.
#[track_caller]
fn assert_asks(target: &str, feature: &str, rows: &[(&str, bool)]) {
    for &(body, asks) in rows {
        let text = format!(
            "RWTexture2D<min16float4> image;
            float4 main(float4 p : TEXCOORD) : SV_Target {{ {body} }}"
        );
        assert_eq!(listing(target, &text).contains(feature), asks, "{body}");
    }
}

#[test]
fn a_narrow_variable_asks_only_where_paths_meet() {
    let rows = [
        ("min16float x = p.x; return x;", false),
        ("min16float x = 0; if (p.y > 0) x = p.x; return x;", true),
        (
            "min16float x = 0; if (p.y > 0) x = p.x; float y = x; return 1;",
            false,
        ),
        ("image[uint2(0, 0)] = p; return 0;", false),
        ("image[uint2(0, 0)] = 1; return 0;", true),
    ];
    assert_asks("ps_5_0", NARROW, &rows);
}

#[test]
fn without_optimisation_any_narrow_value_in_use_asks() {
    let rows = [
        ("return (min16float)p.x;", true),
        ("image[uint2(0, 0)] = p; return 0;", true),
        ("min16float x = p.x; return 1;", false),
    ];
    assert_asks("ps_5_0 /Od", NARROW, &rows);
}

#[test]
fn taking_a_double_apart_asks_unless_it_is_a_constant() {
    let rows = [
        (
            "uint a, b; asuint(asdouble(asuint(p.x), 2u), a, b); return a;",
            true,
        ),
        (
            "uint a, b; asuint(asdouble(1u, 2u), a, b); return a;",
            false,
        ),
    ];
    assert_asks("ps_5_0", DOUBLES, &rows);
}

#[test]
fn a_shared_field_asks_only_if_another_thread_may_read_it() {
    let rows = [
        (
            "uint old; InterlockedAdd(slots[t].count, 1, old); result[t] = old;",
            false,
        ),
        (
            "result[t] = slots[t].narrow; GroupMemoryBarrierWithGroupSync(); result[t] += slots[3 - t].count;",
            false,
        ),
        (
            "GroupMemoryBarrierWithGroupSync(); result[t] = slots[3 - t].narrow;",
            true,
        ),
    ];
    for (rest, asks) in rows {
        let text = format!(
            "struct Slot {{ int count; min16float narrow; }}; groupshared Slot slots[4];
            RWStructuredBuffer<float> result;
            [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) {{
                slots[t].count = 0; slots[t].narrow = 1; {rest}
            }}"
        );
        assert_eq!(listing("cs_5_0", &text).contains(NARROW), asks, "{rest}");
    }
}

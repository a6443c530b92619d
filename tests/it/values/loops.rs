//! Loops that have to be unrolled, though no constant gives their length; and the indices that
//! loops apply.

use super::optimiser::{count_in_listing, refusal};
use super::{floats, integers, shader};

#[test]
fn the_ranges_of_floats_bound_a_loop() {
    let rounds = |limit: &str| {
        format!("float n = 0; [unroll] for (int k = 0; k < {limit}; k++) n += 1; return n;")
    };
    floats(
        2,
        &[
            (&rounds("min(a.z, 4)"), &[2.0]),
            (&rounds("min(a.w * 9, 4)"), &[4.0]),
            (&rounds("clamp(a.y, 1, 3)"), &[1.0]),
            (&rounds("lerp(4, 2, saturate(a.x))"), &[3.0]),
            (&rounds("frac(a.w) * 4"), &[3.0]),
            (&rounds("(a.x > 1 ? 2 : 3)"), &[3.0]),
            (&rounds("3 - b.y * b.y"), &[3.0]),
            (
                "float n = 0; [unroll(200)] for (int k = 0; k < min(a.z, 3); k++) n = n * b.x + 1; return n;",
                &[3.0],
            ),
            (
                "int r = min(abs(i.y), 2), n = 0; [unroll] for (int k = -r; k <= r; k++) n++; return n;",
                &[5.0],
            ),
            (&rounds("(int)(saturate(a.x) * 4.5)"), &[2.0]),
            (
                "float n = 0; [unroll] for (float h = 1; h > 0; h -= 1 / clamp(a.z, 1, 4)) n += h; return n;",
                &[1.5],
            ),
        ],
    );
}

#[test]
fn the_ranges_of_integers_bound_a_loop() {
    let sum = |head: &str| format!("int s = 0; [unroll] for ({head}) s += k; return s;");
    integers(
        4,
        &[
            (&sum("int k = 0; k <= (i.x & 3); k++"), &[6]),
            (&sum("int k = 0; k < i.w % 5; k++"), &[1]),
            (&sum("uint k = 0; k < countbits(i.x & 7); k++"), &[3]),
            (&sum("uint k = 0; k <= u.z >> 30; k++"), &[3]),
            (&sum("int k = i.x & 7; k >= 0; k -= 3"), &[7 + 4 + 1]),
            (&sum("int k = -clamp(three, 0, 4); k <= 1; k++"), &[-5]),
            (&sum("uint k = u.y; k > 0; k >>= 4"), &[240 + 15]),
            (&sum("uint k = u.y; k < u.y + 3; k++"), &[240 + 241 + 242]),
            (&sum("int k = 0; k < 6; k += 1 + (three & 1)"), &[2 + 4]),
            (&sum("int k = 0; k < 500 && k < min(i.x, 4); k++"), &[6]),
            ("static const int t[3] = { 1, 4, 2 }; @ int s = 0; [unroll] while (s < t[u.x]) s++; return s;", &[4]),
            (
                "int s = 0; [loop] for (int n = 3; n > 0; n--) [unroll] for (int k = 0; k < n; k++) s += n; return s;",
                &[9 + 4 + 1],
            ),
            // The exit that the ranges decide is not the first.
            (
                "int s = 0; [unroll] for (int k = 0;; k++) { if (k == i.w) break; s++; if (k >= min(i.x, 2)) break; }
                return s;",
                &[3],
            ),
        ],
    );
}

#[test]
fn a_test_at_the_end_lets_the_last_round_run() {
    floats(
        2,
        &[(
            "float g = 1; int k = 0; do g += 1; while (k++ < 3 && a.x); return g;",
            &[5.0],
        )],
    );
}

#[test]
fn a_thread_number_bounds_a_loop() {
    let text = "RWBuffer<uint> o; [numthreads(64, 1, 1)] void main(uint thread : SV_GroupIndex) {
        [unroll] for (uint k = thread; k < 256; k += 64) o[k] = k;
    }";
    assert_eq!(count_in_listing("cs_5_0", text, "store_uav_typed"), 4);
    assert_eq!(count_in_listing("cs_5_0", text, "if_"), 0);
}

#[test]
fn a_loop_with_no_bound_is_refused() {
    for limit in [
        "three",
        "lerp(a.x, 6, saturate(a.y))",
        "max(three, 4)",
        "4 / saturate(a.x)",
    ] {
        let text = format!(
            "float main() : SV_Target {{ float s = 1; [unroll] for (int k = 0; k < {limit}; k++) s *= a.z; return s; }}"
        );
        assert_eq!(refusal("ps_4_0", &text), Some(3511), "{limit}");
    }
}

#[test]
fn a_body_inside_the_test_folds() {
    let body = "float4 c = 0; int k = 0; for (;;) { if (k < 3) { c[k] += k; k++; continue; } else { break; } } return c;";
    floats(2, &[(body, &[0.0, 1.0, 2.0, 0.0])]);
    assert_eq!(
        count_in_listing(
            "ps_5_0",
            &format!("float4 main() : SV_Target {{ {body} }}"),
            "loop"
        ),
        0
    );
    integers(
        4,
        &[(
            "int k = 0; for (;;) { if (k < i.x) { k += 2; continue; } else break; } return k;",
            &[8],
        )],
    );
}

#[test]
fn a_step_at_the_top_of_the_body_folds() {
    let body = "bool first = true; int k = 0; float4 c = 0;
        while (true) { if (!first) k++; first = false; if (k < 4) {} else break; c[k] = a[3 - k]; }
        return c;";
    floats(2, &[(body, &[3.75, 2.0, -1.25, 0.5])]);
    assert_eq!(
        count_in_listing(
            "ps_5_0",
            &format!("float4 main() : SV_Target {{ {body} }}"),
            "loop"
        ),
        0
    );
}

#[test]
fn a_flat_input_is_the_same_in_a_quad() {
    let text = |modifier: &str| {
        format!(
            "Texture2D t; SamplerState s; float4 main(float2 uv : UV, {modifier} float count : COUNT) : SV_Target {{
                float4 sum = 0;
                for (int k = 0; k < count; k++) sum += t.Sample(s, uv + k);
                return sum;
            }}"
        )
    };
    assert_eq!(
        count_in_listing("ps_5_0", &text("nointerpolation"), "endloop"),
        1
    );
    assert_eq!(refusal("ps_5_0", &text("linear")), Some(3511));
}

#[test]
fn model_4_0_unrolls_for_a_sample_index() {
    let text = "Texture2DMS<float4, 4> t; float4 main() : SV_Target {
        float4 sum = 0;
        for (int k = 0; k < 4; k++) sum += t.Load(j.xy, k) + t.sample[k][j.xy];
        return sum;
    }";
    shader(&["ps_4_0"], text, &[("SV_TARGET0.w", 12.0)]);
}

fn indexing(body: &str) -> String {
    format!(
        "struct S {{ float f[4]; float4 v; }}; RWStructuredBuffer<S> s; RWBuffer<float> o; groupshared float g[4];
        [numthreads(1, 1, 1)] void main() {{ float t[4] = {{ a }}; {body} }}"
    )
}

#[test]
fn an_index_that_surely_passes_the_end_is_refused() {
    for access in [
        "s[0].f[k] = 1",
        "o[k] = s[0].v[k]",
        "o[k] = list[k].x",
        "o[k] = t[k]",
        "o[k] = g[k]",
        "o[k] = a[k]",
    ] {
        for head in [
            "[unroll] for (int k = 0; k < 5; k++)",
            "[loop] for (int k = 3; k >= -1; k--)",
        ] {
            assert_eq!(
                refusal("cs_5_0", &indexing(&format!("{head} {access};"))),
                Some(3504),
                "{head} {access}"
            );
        }
    }
    let nested = "[unroll] for (int y = 0; y < 2; y++) [unroll] for (int x = 0; x < 3; x++) o[x] = t[3 * y + x];";
    assert_eq!(refusal("cs_5_0", &indexing(nested)), Some(3504));
    assert_eq!(
        refusal("cs_5_0", &indexing("o[0] = list[(three & 1) + 4].x;")),
        Some(3504)
    );
}

#[test]
fn an_index_that_may_never_be_applied_is_accepted() {
    for body in [
        "[unroll] for (int k = 0; k < 6; k++) if (k < 4) o[k] = t[k];",
        "[unroll] for (int k = -1; k < 6; k++) if (k == three) { t[k] = 1; o[k] = t[k] + list[k].x; }",
        "[unroll] for (int k = 0; k < 6; k++) { if (k >= three) return; o[k] = t[k]; }",
        "[loop] for (int k = 0; k < 6 && k < three; k++) s[0].f[k] = 1;",
    ] {
        assert_eq!(refusal("cs_5_0", &indexing(body)), None, "{body}");
    }
    let sum = "float t[4] = { a }, s = 0; [unroll] for (int k = 0; k < 6; k++) if (k < three) s += t[k]; return s;";
    floats(2, &[(sum, &[0.5 - 1.25 + 2.0])]);
}

#[test]
fn a_loop_that_model_3_cannot_keep_is_unrolled_if_it_runs_once() {
    let verdict = |step: u32| {
        let text = format!(
            "sampler s; float4 main() : COLOR {{ float4 r = 0;
            [loop] for (int k = 0; k < 1 + (a.y > 0.5); k += {step}) r += tex2D(s, a.xy * k);
            return r; }}"
        );
        refusal("ps_3_0", &text)
    };
    assert_eq!(verdict(2), None);
    assert_eq!(verdict(1), Some(3531));
}

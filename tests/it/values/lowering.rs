//! Rules that lowering decides: stores through casts, the order of evaluation, calls in place, objects in variables,
//! signs of atomics and tessellation factors.

use super::{floats, shader};

#[test]
fn a_store_reaches_through_a_cast_that_truncates() {
    #[rustfmt::skip]
    floats(2, &[
        ("float k[4] = { a }; float r[2] = { b.xy }; (float[2])k = r; return float4(k);", &[2.0, 0.25, 2.0, 3.75]),
        ("float3x3 k = m; (float2x2)k = float2x2(b); return float4(k._12_13_21_31);", &[0.25, 3.0, -3.0, 5.0]),
        ("struct S { float x; }; struct T : S { float y; }; void twice(inout S s) { s.x *= 2; } \
          @ T t = { a.zw }; twice((S)t); ((S)t).x += 1; return float2(t.x, t.y);", &[5.0, 3.75]),
    ]);
    floats(
        3,
        &[
            ("((float2x2)m)[j.x - 1]", &[0.0, 1.0]),
            ("((float2x2)a)[j.x - 1]", &[2.0, 3.75]),
        ],
    );
}

#[test]
fn an_index_is_evaluated_before_its_base() {
    floats(
        3,
        &[(
            "static int calls; float4 f() { return a * ++calls; } int g() { return ++calls; } @ f()[g()]",
            &[-2.5],
        )],
    );
}

#[test]
fn each_call_has_its_own_locals() {
    #[rustfmt::skip]
    floats(4, &[
        ("float f(float x, int at) { float k[2] = { x, -x }; k[at] *= 3; return k[0] + k[1]; } @ f(f(a.z, i.z), u.x)", &[-8.0]),
        ("float f(float x) { float s = 0; for (int k = 0; k < three; k++) { if (k == 1) continue; s += x; } return s; } \
          @ float s = 0; for (int k = 0; k < j.x; k++) s += f(k + 1); return s;", &[6.0]),
    ]);
}

#[test]
fn calls_that_nest_deeply_give_the_same_result() {
    let functions: String = (1..=12)
        .map(|n| format!("float f{n}(float x) {{ return f{}(x) + {n}; }}", n - 1))
        .collect();
    floats(
        2,
        &[(
            &format!("float f0(float x) {{ return x; }} {functions} @ f12(a.x)"),
            &[78.5],
        )],
    );
}

#[test]
fn objects_move_through_statics_arrays_and_results() {
    let text = "RWStructuredBuffer<int> first, second;
        static RWStructuredBuffer<int> chosen;
        RWStructuredBuffer<int> pick(bool is_first) { if (is_first) return first; return second; }
        void write(int at) { chosen[at] = i.x + at; }
        [numthreads(1, 1, 1)] void main() {
            RWStructuredBuffer<int> both[2] = { pick(false), pick(true) };
            [unroll] for (int k = 0; k < 2; k++) { chosen = both[k]; write(k); }
        }";
    shader(
        &["cs_5_0"],
        text,
        &[
            ("second[0] at byte 0", 7.0),
            ("first[1] at byte 0", 8.0),
            ("first[0] at byte 0", f64::NAN),
        ],
    );
}

#[test]
fn a_minimum_is_unsigned_if_its_word_is() {
    let text = "RWStructuredBuffer<uint> s; [numthreads(1, 1, 1)] void main() { InterlockedMin(s[2], i.y); }";
    shader(&["cs_5_0"], text, &[("s[2] at byte 0", 200.0)]);
}

#[test]
fn a_minimum_in_a_raw_buffer_has_the_sign_of_its_operand() {
    let text =
        "RWByteAddressBuffer r; RWStructuredBuffer<int> s; [numthreads(1, 1, 1)] void main() {
        r.Store2(0, 5);
        r.InterlockedMin(0, i.y);
        r.InterlockedMin(4, (uint)i.y);
        s[0] = r.Load(0);
        s[1] = r.Load(4);
    }";
    shader(
        &["cs_5_0"],
        text,
        &[("s[0] at byte 0", -3.0), ("s[1] at byte 0", 5.0)],
    );
}

#[test]
fn a_copied_boolean_keeps_its_bits() {
    let text = "RWStructuredBuffer<bool> s; [numthreads(1, 1, 1)] void main() { s[0] = s[2]; s[1] = !!s[3] && yes_no.x; }";
    shader(
        &["cs_5_0"],
        text,
        &[("s[0] at byte 0", 200.0), ("s[1] at byte 0", -1.0)],
    );
}

#[test]
fn tessellation_factors_keep_to_their_maximum() {
    let text = r#"struct F { float e[2] : SV_TessFactor; }; F factors() { F f = { a.z, 9 * a.z }; return f; }
        [domain("isoline")] [partitioning("integer")] [outputtopology("line")] [outputcontrolpoints(1)]
        [patchconstantfunc("factors")] [maxtessfactor(7.0)] float main() : P { return 0; }"#;
    shader(
        &["hs_5_0"],
        text,
        &[
            ("SV_LINEDENSITYFACTOR0.x", 2.0),
            ("SV_LINEDETAILFACTOR1.x", 7.0),
        ],
    );
}

#[test]
fn a_small_odd_inside_factor_follows_the_average_edge() {
    let text = r#"struct F { float e[4] : SV_TessFactor; float i[2] : SV_InsideTessFactor; };
        F factors() {
            float4 edges; float2 inside, unrounded;
            Process2DQuadTessFactorsMin(float4(1, 8, a.z, 4), 1, edges, inside, unrounded);
            F f = { edges, inside };
            return f;
        }
        [domain("quad")] [partitioning("fractional_odd")] [outputtopology("point")] [outputcontrolpoints(1)]
        [patchconstantfunc("factors")] float main() : P { return 0; }"#;
    shader(
        &["hs_5_0"],
        text,
        &[
            ("SV_QUADINSIDEFACTOR0.x", 3.0),
            ("SV_QUADINSIDEFACTOR1.x", 4.0),
        ],
    );
    let even_edges = text.replace("1, 8, a.z, 4", "1, 1, a.z, a.z");
    shader(
        &["hs_5_0"],
        &even_edges,
        &[
            ("SV_QUADINSIDEFACTOR0.x", 1.5),
            ("SV_QUADINSIDEFACTOR1.x", 1.5),
        ],
    );
}

#[test]
fn a_matrix_in_a_texel_goes_row_by_row() {
    // A texel holds its column, row, slice and level.
    #[rustfmt::skip]
    floats(4, &[
        ("Texture3D<float2x2> t; @ float4(t.Load(int4(1, 2, 3, 0)))", &[1.0, 2.0, 3.0, 0.0]),
        ("struct S { float2x2 m; }; Texture3D<S> t; @ t[int3(1, 2, 3)].m[i.z]", &[1.0, 2.0]),
    ]);
}

#[test]
fn the_old_value_of_an_atomic_has_the_type_of_its_word() {
    let text = "RWStructuredBuffer<int> s; RWStructuredBuffer<float> f; [numthreads(1, 1, 1)] void main() {
        s[0] = -5;
        InterlockedAdd(s[0], u.x, f[0]);
        InterlockedExchange(f[2], 0, f[1]);
    }";
    shader(
        &["cs_5_0"],
        text,
        &[("f[0] at byte 0", -5.0), ("f[1] at byte 0", 200.0)],
    );
}

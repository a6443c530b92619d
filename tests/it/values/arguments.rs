//! How arguments and the object of a method reach a callee, and how outputs come back.

use super::{floats, integers, shader};

/// A place that must not be written.
const UNTOUCHED: f64 = f64::NAN;

/// Checks a compute shader of one thread, with a buffer `q` of pairs and a buffer `o` of integers.
#[track_caller]
fn one_thread(functions: &str, body: &str, expected: &[(&str, f64)]) {
    let text = format!(
        "struct Pair {{ int first, second; void set(int x) {{ second = x; }} }};
        RWStructuredBuffer<Pair> q; RWStructuredBuffer<int> o;
        {functions} [numthreads(1, 1, 1)] void main() {{ {body} }}"
    );
    shader(&["cs_5_0"], &text, expected);
}

#[test]
fn the_object_of_a_method_is_not_a_copy() {
    #[rustfmt::skip]
    integers(4, &[
        ("class S { int v; int m(); }; static S s; int S::m() { v = 5; s.v += 1; return v; } \
          @ int r = s.m(); return int2(r, s.v);", &[6, 6]),
        ("struct S { int v; int m(int k) { return v * 10 + k; } }; @ S s = { i.x }; return s.m(s.v++);", &[87]),
        ("static int at; struct S { int v; void m() { at++; v = 7; } }; \
          @ S s[2] = { 1, 2 }; s[at].m(); return int2(s[0].v, s[1].v);", &[7, 2]),
        ("struct S { int v[3]; int at(int k) { if (k < 0) return 0; return v[k]; } }; static const S s[2] = { 1, 2, 3, 4, 5, 6 }; \
          @ s[j.x - 1].at(j.x)", &[6]),
    ]);
}

#[test]
fn an_interface_is_another_name_for_its_instance() {
    let types = "interface I { void add(int x); }; class A : I { int sum; void add(int x) { sum += x; } }; \
        void twice(I it) { if (i.z) return; it.add(2); it.add(2); }";
    integers(
        4,
        &[(
            &format!("{types} @ A v; v.sum = i.x; twice(v); I it = v; it.add(100); return v.sum;"),
            &[111],
        )],
    );
}

#[test]
fn a_method_stores_only_what_it_changes() {
    let second_alone = [("q[3] at byte 0", UNTOUCHED), ("q[3] at byte 4", 7.0)];
    one_thread("", "q[three].set(i.x);", &second_alone);
    one_thread(
        "void f(inout Pair p) { if (i.z) return; p.set(i.x); }",
        "f(q[three]);",
        &[second_alone[1]],
    );
    one_thread(
        "struct Triple : Pair { int third; }; RWStructuredBuffer<Triple> t;",
        "t[0].set(1); ((Pair)t[1]).set(2); ((Pair)t[2]).first = 3;",
        &[
            ("t[0] at byte 4", 1.0),
            ("t[0] at byte 8", UNTOUCHED),
            ("t[1] at byte 0", UNTOUCHED),
            ("t[1] at byte 4", 2.0),
            ("t[2] at byte 0", 3.0),
            ("t[2] at byte 4", UNTOUCHED),
        ],
    );
}

#[test]
fn threads_that_share_an_object_keep_each_others_stores() {
    for call in [
        "tile.set(t, t + 1)",
        "put(tile, t, t + 1)",
        "put_word(tile.v, t, t + 1)",
    ] {
        let text = format!(
            "struct Tile {{ uint v[4]; void set(uint at, uint x) {{ GroupMemoryBarrierWithGroupSync(); v[at] = x; }} }};
            void put(inout Tile tile, uint at, uint x) {{ tile.set(at, x); }}
            void put_word(inout uint v[4], uint at, uint x) {{ GroupMemoryBarrierWithGroupSync(); v[at] = x; }}
            groupshared Tile tile;
            RWStructuredBuffer<uint> o;
            [numthreads(4, 1, 1)] void main(uint t : SV_GroupIndex) {{
                tile.v[t] = 0;
                {call};
                GroupMemoryBarrierWithGroupSync();
                o[t] = tile.v[t];
            }}"
        );
        let places = [
            "o[0] at byte 0",
            "o[1] at byte 0",
            "o[2] at byte 0",
            "o[3] at byte 0",
        ];
        let expected: Vec<_> = places.into_iter().zip([1.0, 2.0, 3.0, 4.0]).collect();
        shader(&["cs_5_0"], &text, &expected);
    }
}

#[test]
fn a_method_can_make_an_atomic_on_its_object() {
    one_thread(
        "struct Counter { int n; void add(int x) { InterlockedAdd(n, x); } }; RWStructuredBuffer<Counter> c;",
        "c[1].add(i.x);",
        &[("c[1] at byte 0", 107.0)],
    );
}

#[test]
fn an_output_stores_only_what_the_callee_may_write() {
    let first_alone = [("q[3] at byte 0", 1.0), ("q[3] at byte 4", UNTOUCHED)];
    one_thread(
        "void f(inout Pair p) { p.first = 1; }",
        "f(q[three]);",
        &first_alone,
    );
    one_thread(
        "void g(out int x) { x = 1; } void f(inout Pair p) { g(p.first); }",
        "f(q[three]);",
        &first_alone,
    );
    one_thread(
        "static int at = three; void f(inout Pair p) { p.first = at - 2; }",
        "f(q[at]);",
        &first_alone,
    );
    one_thread(
        "int f(inout Pair p) { return p.first; }",
        "o[0] = f(q[3]);",
        &[("q[3] at byte 0", UNTOUCHED)],
    );
    one_thread(
        "RWStructuredBuffer<int3> v; void f(inout int2 p) { p.y = 5; }",
        "f(v[0].zx);",
        &[
            ("v[0] at byte 0", 5.0),
            ("v[0] at byte 4", UNTOUCHED),
            ("v[0] at byte 8", UNTOUCHED),
        ],
    );
}

#[test]
fn an_inout_argument_is_a_copy_where_another_name_shows_it() {
    one_thread(
        "void f(inout int x) { x = 5; o[0] += 1; o[1] = x; }",
        "f(o[0]);",
        &[("o[0] at byte 0", 5.0), ("o[1] at byte 0", 5.0)],
    );
    one_thread(
        "groupshared int g[2]; void f(inout int v[2]) { v[i.z] = 5; o[0] = g[0]; }",
        "g[0] = 1; g[1] = 2; f(g); o[1] = g[0];",
        &[("o[0] at byte 0", 1.0), ("o[1] at byte 0", 5.0)],
    );
}

#[test]
fn the_place_of_an_output_is_found_after_the_call() {
    #[rustfmt::skip]
    integers(4, &[
        ("void f(inout int k, out int x) { x = 100; k++; } @ int v[2] = { 1, 2 }, k = i.z; f(k, v[k]); return int2(v);", &[1, 100]),
        ("void f(out int x, inout int k) { x = 100; k++; } @ int v[2] = { 1, 2 }, k = i.z; f(v[k], k); return int2(v);", &[100, 2]),
        ("static int k; void f(inout int x) { x += 100; k++; } @ int v[2] = { 1, 2 }; f(v[k]); return int2(v);", &[1, 101]),
        ("void f(out int x, int k) { x = 100 + k; } @ int v[2] = { 1, 2 }, k = i.z; f(v[k++], k); return int3(v, k);", &[100, 2, 1]),
        ("void f(inout int x) { x += 100; } @ int v[2] = { 1, 2 }, k = i.z; f(v[k++]); return int3(v, k);", &[101, 2, 1]),
    ]);
}

#[test]
fn a_read_only_array_is_indexed_where_it_is() {
    floats(
        3,
        &[(
            "float2 f(float2 v[4], int k) { if (k < 0) return 0; return v[k]; } @ f(list, three)",
            &[40.0, 41.0],
        )],
    );
}

#[test]
fn an_unchanged_copy_of_a_buffers_element_is_read_from_the_buffer() {
    let types = "struct Row { int v[4]; }; StructuredBuffer<Row> rows; @";
    let changed_index =
        format!("{types} int at = three; Row row = rows[at]; at++; return row.v[j.x];");
    let later_case = format!(
        "{types} switch (j.x) {{ case 0: Row row = rows[three + 1]; return row.v[i.z]; default: return row.v[j.x] * 0 + 5; }}"
    );
    integers(5, &[(&changed_index, &[308]), (&later_case, &[5])]);
}

#[test]
fn an_input_is_evaluated_through_its_copies() {
    // The second row of the array holds 11 at the centre, and the offset is a quarter of a pixel to the right.
    let at_offset = [("SV_TARGET0.x", 11.0 + 0.25 / 4.0)];
    for (globals, body) in [
        (
            "static float c;",
            "c = v[0]; float first = EvaluateAttributeSnapped(c, 0); c = v[1];
            if (i.x) first += EvaluateAttributeSnapped(c, int2(4, 0));
            c = 1; return first - c;",
        ),
        (
            "static float c;",
            "c = v[1]; return EvaluateAttributeSnapped(c, int2(4, 0));",
        ),
        (
            "",
            "return EvaluateAttributeSnapped(v[j.x - 1], int2(4, 0));",
        ),
        (
            "static float c[2]; float f() { if (i.z) return 0; return EvaluateAttributeSnapped(c[u.x], int2(4, 0)); }",
            "c = v; return f();",
        ),
        (
            "static float c; float f(float x) { if (i.z) return 0; return EvaluateAttributeSnapped(x, int2(4, 0)); }",
            "c = v[1]; return f(c);",
        ),
    ] {
        shader(
            &["ps_5_0"],
            &format!("{globals} float main(float v[2] : V) : SV_Target {{ {body} }}"),
            &at_offset,
        );
    }
}

#[test]
fn a_changed_copy_of_an_input_is_not_evaluated() {
    for body in [
        "if (i.x) c = v; return EvaluateAttributeCentroid(c);",
        "c = v; float sum = 0; for (int k = 0; k < i.x; k++) { sum += EvaluateAttributeCentroid(c); c *= 2; } return sum;",
    ] {
        let text = format!("static float c; float main(float v : V) : SV_Target {{ {body} }}");
        let error = super::build("ps_5_0", super::Way::Optimised, &text).unwrap_err();
        assert!(error.to_string().contains("X3674"), "{error}");
    }
}

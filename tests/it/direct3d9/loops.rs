//! Which loops stay, as the register of their count shows.

use hlslc::Flags;

use super::{agree, compile, listing, shader, shows};

const DECLARATIONS: &str = "int n; bool flag; float4 a[4];";

fn counted(profile: &str, statements: &str) -> String {
    shader(
        profile,
        DECLARATIONS,
        &format!("for (int i = 0; i < n; i++) {{ p += a[i]; {statements} }}"),
    )
}

#[test]
fn a_short_array_unrolls_its_loop_unless_the_body_is_heavy() {
    let rows = [
        ("p *= rsqrt(p.x);", "c4"),
        ("p *= exp2(i);", "c4"),
        ("if (p.x > 3) p *= 2;", "c4"),
        ("if (p.x > 3) continue; p *= 2;", "c4"),
        ("if (p.x > 3) break;", "c4"),
        ("p *= pow(p.x, p.y);", "i0"),
        ("p *= sin(p.x);", "i0"),
        ("[branch] if (flag) p *= 2;", "i0"),
    ];
    for profile in ["vs_2_0", "vs_3_0", "ps_3_0"] {
        for (statements, register) in rows {
            shows(
                profile,
                &counted(profile, statements),
                &[&format!("// n {register} 1")],
            );
        }
    }
}

#[test]
fn a_loop_that_is_unrolled_to_its_bound_computes_the_same() {
    let bodies = [
        "if (p.x > 1) p *= 2;",
        "if (p.x > 1) break;",
        "if (p.y > 1) continue; p *= 2;",
        "if (flag) p = -p;",
    ];
    for statements in bodies {
        let unrolled =
            format!("for (int i = 0; i < n; i++) {{ p += a[i]; {statements} }} p.w = i;");
        let fixed = format!(
            "for (int i = 0; i < 4; i++) {{ if (i >= n) break; p += a[i]; {statements} }} p.w = i;"
        );
        let [unrolled, fixed] = [unrolled, fixed].map(|body| shader("vs", DECLARATIONS, &body));
        agree([
            ("vs_3_0", Flags::empty(), &fixed),
            ("vs_2_0", Flags::empty(), &unrolled),
        ]);
    }
}

#[test]
fn lights_are_counted_in_the_register_that_the_source_names() {
    let declarations = "const int lights : register(i2); float4 cones[4];";
    let text = shader(
        "vs_2_0",
        declarations,
        "for (int i = 0; i < lights; i++) p += pow(cones[i].x, cones[i].y);",
    );
    shows("vs_2_0", &text, &["// lights i2 1", "loop aL, i2"]);
}

#[test]
fn a_heavy_loop_of_known_length_stays_where_only_static_loops_exist() {
    let text = shader(
        "vs_2_0",
        "float4 waves[60];",
        "for (int i = 0; i < 40; i++) p += sin(p.x * waves[i].x);",
    );
    shows("vs_2_0", &text, &["// waves c0 40", "loop aL"]);
    agree([
        ("vs_3_0", Flags::SKIP_OPTIMISATION, &text),
        ("vs_2_0", Flags::empty(), &text),
    ]);
}

#[test]
fn a_float_counts_up_to_an_int_in_an_i_register() {
    shows(
        "vs_2_0",
        &shader("vs_2_0", "int n;", "for (float i = 0; i < n; i++) p *= p;"),
        &["// n i0 1"],
    );
}

#[test]
fn a_search_may_have_a_bound_that_rep_cannot_count() {
    let text = shader(
        "ps_3_0",
        "",
        "for (int i = 0; i < 300; i++) { p.x += p.y; if (p.x > 1e6) break; }",
    );
    assert!(compile("ps_3_0", "main", Flags::WARNINGS_ARE_ERRORS, &text).is_ok());
    assert!(
        listing("ps_3_0", &text)
            .iter()
            .any(|line| line.starts_with("rep "))
    );
}

#[test]
fn a_count_may_be_one_part_of_the_condition() {
    let text = shader(
        "ps_3_0",
        "int n;",
        "for (int i = 0; i < 12 && i < n; i++) p = p * 0.5 + i; p.w = i;",
    );
    shows("ps_3_0", &text, &["// n i0 1"]);
    agree([
        ("ps_2_a", Flags::empty(), &text),
        ("ps_3_0", Flags::empty(), &text),
    ]);
}

#[test]
fn a_loop_that_fills_an_array_is_unrolled() {
    let body = "float4 b[6] = { p, p, p, p, p, p }; for (int i = 0; i < n; i++) b[i] = exp2(p * i); p = b[1] + b[5];";
    shows("vs_3_0", &shader("vs_3_0", "int n;", body), &["// n c0 1"]);
}

#[test]
fn a_continue_does_not_hide_the_counter() {
    let body = "for (int i = 0; i < n; i++) { if (p.x > i) continue; p = p * 0.5 + i; }";
    let text = shader("vs", "int n;", body);
    let meaning = shader(
        "vs",
        "int n;",
        "for (int i = 0; i < n; i++) p = p.x > i ? p : p * 0.5 + i;",
    );
    for profile in ["vs_2_0", "vs_3_0"] {
        shows(profile, &text, &["// n i0 1"]);
        agree([
            (profile, Flags::empty(), &meaning),
            (profile, Flags::empty(), &text),
        ]);
    }
}

#[test]
fn a_branch_that_cannot_stay_is_flattened_around_its_loop() {
    let counted = shader(
        "vs",
        "int n;",
        "if (p.x > 0) for (int i = 0; i < n; i++) p = p * 0.5 + i;",
    );
    agree([
        ("vs_3_0", Flags::empty(), &counted),
        ("vs_2_0", Flags::empty(), &counted),
    ]);

    let search = "while (p.z < 3) p.z += p.y;";
    let read = "p.zw = tex2D(s, p.xy * 2).xy;";
    let inside = shader(
        "ps",
        "sampler s;",
        &format!("if (p.y > 1) {{ {read} {search} }}"),
    );
    let apart = shader(
        "ps",
        "sampler s;",
        &format!("if (p.y > 1) {{ {read} }} if (p.y > 1) {{ {search} }}"),
    );
    agree([
        ("ps_3_0", Flags::empty(), &apart),
        ("ps_3_0", Flags::empty(), &inside),
    ]);
}

#[test]
fn a_static_loop_may_stay_after_what_made_it_heavy_is_hoisted() {
    let text = shader(
        "vs",
        "float k;",
        "for (int i = 0; i < 40; i++) p = p * exp2(k) + p.yzwx;",
    );
    for flags in [
        Flags::empty(),
        Flags::PREFER_FLOW_CONTROL,
        Flags::SKIP_OPTIMISATION,
    ] {
        agree([("vs_3_0", Flags::empty(), &text), ("vs_2_0", flags, &text)]);
    }
}

#[test]
fn a_few_sines_stay_in_their_loop_where_slots_are_few() {
    shows(
        "vs_2_0",
        &shader(
            "vs_2_0",
            "",
            "for (int i = 0; i < 5; i++) p.x = sin(p.x + i);",
        ),
        &["rep i0"],
    );
}

#[test]
fn a_static_loop_runs_in_vain_after_its_break() {
    let loops = [
        "for (int i = 0; i < n; i++) { p = p * 0.5 + i; if (p.x > 2) break; p.y += 1; }",
        "for (int i = 0; i < n; i++) { if (p.y > 1) { p.z = 7; break; } if (flag) continue; p += 0.5; }",
        "for (int i = 0; i < n && p.x < 3; i++) p += abs(p.y);",
        "for (int i = 0; i < n; i++) { p += 0.5; if (p.x > 1) return p * i; }",
    ];
    for body in loops {
        let text = shader("vs", DECLARATIONS, &format!("{body} p.w += i;"));
        shows("vs_2_0", &text, &["// n i0 1"]);
        agree([
            ("vs_3_0", Flags::empty(), &text),
            ("vs_2_0", Flags::empty(), &text),
        ]);
    }
}

#[test]
fn an_inner_loop_reads_at_the_counter_of_the_outer_one() {
    let nested = |outer: &str| {
        let loops = format!(
            "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) p += -a[{outer}] * a[j];"
        );
        shader("vs", "int n, m; float4 a[256];", &format!("p = 0; {loops}"))
    };
    agree([
        ("vs_3_0", Flags::empty(), &nested("min(i, 255)")),
        ("vs_3_0", Flags::empty(), &nested("i")),
    ]);
}

#[test]
fn a_short_array_that_is_read_after_a_jump_keeps_its_loop() {
    for jump in ["break", "continue"] {
        let body = format!("for (int i = 0; i < n; i++) {{ if (a[i].w < 0) {jump}; p *= a[i]; }}");
        for (profile, register) in [("ps_3_0", "i0"), ("vs_3_0", "i0"), ("vs_2_0", "c4")] {
            let text = shader(profile, DECLARATIONS, &body);
            shows(profile, &text, &[&format!("// n {register} 1")]);
        }
    }
}

#[test]
fn the_sines_of_a_vector_do_not_keep_a_loop() {
    shows("vs_3_0", &counted("vs_3_0", "p *= sin(p);"), &["// n c4 1"]);
}

#[test]
fn a_count_beside_a_computed_test_is_compared_as_a_float() {
    let body = "for (int i = 0; i < n && p.x < 4; i++) p = p * p + 1;";
    shows("ps_3_0", &shader("ps_3_0", "int n;", body), &["// n c0 1"]);
}

#[test]
fn the_shortest_array_of_a_loop_trims_the_others() {
    for profile in ["vs_3_0", "ps_3_0"] {
        for (limit, size) in [("n", 7), ("n - 1", 6)] {
            let body = format!("for (int i = 0; i < {limit}; i++) p = p * few[i] + many[i];");
            let text = shader(profile, "int n; float4 many[12], few[6];", &body);
            shows(profile, &text, &[&format!("// many c0 {size}")]);
        }
    }
}

//! Which dead code goes before binding. Every claim here is what FXC does with the same source.

use super::optimiser::count_in_listing;
use super::{Way, build, floats};

/// `FIRST` reads the texture `first`, and the shader reads `second` in any case.
fn source(body: &str) -> String {
    format!(
        "Texture2D first, second;
        #define FIRST r += first.Load(0)
        float4 main() : SV_Target {{ float4 r = second.Load(0); {body} return r; }}"
    )
}

/// Whether `first` takes a register, so that `second` has the next.
fn binds_first(way: Way, body: &str) -> bool {
    let program = build("ps_5_0", way, &source(body)).unwrap();
    let mut resources = program.resources.iter();
    let (_, second) = resources.find(|(_, it)| &*it.name == "second").unwrap();
    second.register == Some(1)
}

#[track_caller]
fn assert_binding(way: Way, dead: &[String], kept: &[String]) {
    for body in dead {
        assert!(!binds_first(way, body), "FXC removes the read in: {body}");
    }
    for body in kept {
        assert!(binds_first(way, body), "FXC keeps the read in: {body}");
    }
}

fn under(condition: &str) -> String {
    format!("[branch] if ({condition}) FIRST;")
}

fn nested([outer, inner]: [&str; 2]) -> String {
    format!("[branch] if ({outer}) {{ r *= b; {} }}", under(inner))
}

fn in_loop([head, condition]: [&str; 2]) -> String {
    format!("[loop] for ({head}) {{ r *= b; {} }}", under(condition))
}

#[test]
fn ranges_decide_a_condition() {
    let dead = [
        "saturate(a.x) * 2 > 3",
        "abs(a.x) + 1 == 0",
        "dot(a, a) < 0",
        "sin(saturate(a.x)) < -0.5",
        "1 / (abs(a.x) + 1) > 2",
        "(int)(frac(a.x) * 4) > 4",
        "abs(i.x) < 0",
    ];
    let kept = [
        "saturate(a.x) >= 1",
        "exp2(a.x) <= 0",
        "normalize(a).x > 2",
        "(int)abs(a.x) < 0",
        "(i.x >> 28) > 7",
    ];
    assert_binding(Way::Optimised, &dead.map(under), &kept.map(under));
}

#[test]
fn known_bits_decide_a_condition() {
    let dead = [
        "(u.x | 1) == 0",
        "u.x * 4 == 1",
        "((u.x << 2) & 3) != 0",
        "(u.x * 2 + u.y * 4) & 1",
    ];
    let kept = ["u.x * 3 == 1", "((u.x * 2) * (u.y * 2)) & 2"];
    assert_binding(Way::Optimised, &dead.map(under), &kept.map(under));
}

#[test]
fn a_condition_decides_the_conditions_inside_it() {
    let dead = [
        ["a.x > 1", "a.x < 0"],
        ["a.x > a.y", "a.x <= a.y"],
        ["a.x > 1 && a.y > 1", "a.x < 0"],
        ["i.x == 1", "i.x + 1 == 5"],
        ["u.x < 4", "u.x & 8"],
    ];
    let kept = [
        ["a.x > 1", "a.x == 0"],
        ["a.x > 1", "a.x + 1 < 0"],
        ["i.x > 1", "i.x < 2"],
    ];
    assert_binding(Way::Optimised, &dead.map(nested), &kept.map(nested));

    let beside = under("a.x > 1 && a.x < 0");
    let flattened = format!("[flatten] if (a.x > 1) {{ r *= b; {} }}", under("a.x < 0"));
    assert_binding(Way::Optimised, &[beside], &[flattened]);
}

#[test]
fn only_a_counted_loop_gives_its_counter_a_range() {
    let dead = [
        ["int k = 0; k < 253; k++", "k < 0"],
        ["int k = 8; k > 0; k--", "k > 20"],
        ["float k = 0; k < 8; k++", "k < 0"],
        ["int k = 0; k < 8; k += 2", "k & 1"],
    ];
    let kept = [
        ["int k = 0; k < 254; k++", "k < 0"],
        ["int k = 0; k < i.x; k++", "k < 0"],
        ["int k = 0; k < 8; k++", "k == 8"],
    ];
    assert_binding(Way::Optimised, &dead.map(in_loop), &kept.map(in_loop));
}

#[test]
fn what_only_holds_a_register_goes_after_binding() {
    let text = source(&in_loop(["int k = 0; k < i.x; k++", "k < 0"]));
    assert_eq!(count_in_listing("ps_5_0", &text, "ld_"), 1);
}

#[test]
fn a_result_that_cannot_vary_needs_no_operand() {
    let dead = [
        "r += max(saturate(first.Load(0)), 2);",
        "r += ((uint)first.Load(0).x << 4) & 3;",
        "clip(abs(first.Load(0).x) + 1);",
        "static const float table[3] = { 1, 2, 3 }; [branch] if (table[i.x] > 4) FIRST;",
        "float m = first.Load(0).x; [loop] for (int k = 0; k < 5; k++) m = b.x; r += m;",
        "switch ((int)first.Load(0).x) { case 1: default: r *= b; break; }",
        "switch (i.x * 2) { case 1: FIRST; break; case 2: r *= b; break; }",
    ];
    let kept = ["float m = first.Load(0).x; [loop] for (int k = 0; k < i.x; k++) m = 0; r += m;"];
    assert_binding(
        Way::Optimised,
        &dead.map(String::from),
        &kept.map(String::from),
    );
}

#[test]
fn fxc_knows_less_without_optimisation() {
    let dead = [under("saturate(a.x) > 2"), under("(i.x & 3) > 3")];
    let kept = [under("abs(a.x) < -1"), nested(["a.x > 1", "a.x < 0"])];
    assert_binding(Way::Unoptimised, &dead, &kept);
}

#[test]
fn a_precise_value_may_be_nan() {
    let test = |condition: &str| format!("precise bool c = {condition}; {}", under("c"));
    let dead = [test("abs(a.x) < -1"), test("!(saturate(a.x) >= -1)")];
    assert_binding(Way::Optimised, &dead, &[test("!(abs(a.x) >= -1)")]);
}

#[test]
fn a_test_for_nan_stays_where_no_register_depends_on_it() {
    // `a.y` is negative, so its root is NaN.
    floats(4, &[("a.x + (sqrt(a.y) >= 0 ? 1 : 2)", &[2.5])]);
}

#[test]
fn an_array_is_bound_late_if_its_index_cannot_be_zero() {
    let register_of_array = |index: &str| {
        let text = format!(
            "Texture2D array[4], plain;
            float4 main() : SV_Target {{ return plain.Load(0) + array[{index}].Load(0); }}"
        );
        let program = build("ps_5_1", Way::Optimised, &text).unwrap();
        let mut resources = program.resources.iter();
        resources
            .find(|(_, it)| &*it.name == "array")
            .unwrap()
            .1
            .register
    };
    for index in ["u.x | 1", "clamp(i.x, 1, 3)", "u.x / 2 + 1", "u.x * 2 + 1"] {
        assert_eq!(register_of_array(index), Some(1), "{index}");
    }
    for index in ["u.x & 3", "u.x + 1", "u.x * 3 + 1", "i.x % 2 + 1"] {
        assert_eq!(register_of_array(index), Some(0), "{index}");
    }
}

#[test]
fn a_counted_loop_bounds_what_it_sums() {
    let sum = |[count, condition]: [&str; 2]| {
        format!(
            "float sum = 0; [loop] for (int k = 0; k < {count}; k++) sum += saturate(a.x * k); {}",
            under(condition)
        )
    };
    let dead = [["5", "sum > 6"], ["5", "sum < -1"]];
    let kept = [["5", "sum > 4.5"], ["i.x", "sum < -1"]];
    assert_binding(Way::Optimised, &dead.map(sum), &kept.map(sum));
}

#[test]
fn a_load_sees_only_the_stores_before_it() {
    let stores = |body: &str| format!("float v[3] = {{ 0, 0, 0 }}; v[i.x] = 1; {body}");
    let dead = [
        "float x = v[i.y]; v[i.z] = 5; r += v[i.w]; [branch] if (x > 2) FIRST;",
        "r += v[i.y]; v[i.z] = first.Load(0).x;",
    ];
    let kept = [
        "v[i.z] = 5; [branch] if (v[i.y] > 2) FIRST;",
        "[loop] for (int k = 0; k < i.w; k++) { r += v[i.y]; v[k] = first.Load(0).x; }",
    ];
    assert_binding(Way::Optimised, &dead.map(stores), &kept.map(stores));
}

#[test]
fn doubles_have_ranges() {
    let [dead, kept] = [
        "(double)saturate(a.x) * 2 > 3",
        "(double)saturate(a.x) * 2 > 1",
    ]
    .map(under);
    assert_binding(Way::Optimised, &[dead], &[kept]);
}

#[test]
fn a_case_decides_a_test_only_after_binding() {
    let switch =
        "switch (i.x) { case 1: r *= b; if (i.x == 2) FIRST; break; case 2: r = 3; break; }";
    let chain = format!("[branch] {switch}");
    assert_binding(Way::Optimised, &[chain], &[switch.to_owned()]);
    assert_eq!(count_in_listing("ps_5_0", &source(switch), "ld_"), 1);
}

#[test]
fn a_store_that_cannot_run_still_starts_a_variable_at_zero() {
    let body = "int step; float sum = 1;
        for (int k = 0; k < three; k++) { sum += step + 2; continue; --step; } return sum;";
    floats(4, &[(body, &[7.0])]);
}

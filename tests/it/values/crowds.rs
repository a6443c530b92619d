//! Hundreds of values that are live at once, across as many branches.

use super::{Way, build, fault};

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// A shader whose variables `v0`, `v1` and so on start as their own numbers, and whose result `s` starts as 0.
fn shader(count: usize, body: &str) -> String {
    let variables = each(count, |n| format!("int v{n} = three + {n} - 3;\n"));
    format!("int main() : SV_Target {{ int s = 0; {variables} {body} return s; }}")
}

#[track_caller]
fn check(count: usize, body: &str, expected: usize) {
    let expected = [("SV_TARGET0.x".to_owned(), expected as f64)];
    assert_eq!(
        fault(
            "ps_4_0",
            Way::Optimised,
            &shader(count, body),
            &expected,
            0.0
        ),
        None
    );
}

#[test]
fn values_from_before_a_loop_last_through_all_its_rounds() {
    let branches = each(600, |n| {
        format!("[branch] if (k != {n}) s += v{n} * (k + 1);\n")
    });
    let all = 599 * 600 / 2;
    check(
        600,
        &format!("[loop] for (int k = 0; k < three; k++) {{ {branches} }}"),
        all + 2 * (all - 1) + 3 * (all - 2),
    );
}

#[test]
fn a_loop_rotates_many_values_at_once() {
    let (rotation, sum) = (
        each(199, |n| format!("v{n} = v{};", n + 1)),
        each(200, |n| format!("s += v{n} * {n};")),
    );
    let body = format!(
        "[loop] for (int k = 0; k < three; k++) {{ int first = v0; {rotation} v199 = first; }} {sum}"
    );
    check(200, &body, (0..200).map(|n| (n + 3) % 200 * n).sum());
}

#[test]
fn too_many_values_on_too_many_paths_meet_a_limit() {
    let body = format!(
        "switch (three) {{ {} }}",
        each(2100, |n| format!("case {n}: v{n} = 0; break;"))
    );
    let error = build("ps_4_0", Way::Optimised, &shader(2100, &body)).unwrap_err();
    assert!(
        error.to_string().contains("the limit of 4194304 values"),
        "{error}"
    );
}

#[test]
fn unrolling_counts_the_values_that_each_copy_passes_on() {
    let rotation = each(499, |n| format!("v{n} = v{};", n + 1));
    let body = format!(
        "[unroll] for (int k = 0; k < 60000; k++) {{ [branch] if (v0 > k) break; {rotation} }} s = v0;"
    );
    let error = build("ps_4_0", Way::Optimised, &shader(500, &body)).unwrap_err();
    assert!(
        error
            .to_string()
            .contains("the limit of 2000000 instructions"),
        "{error}"
    );
}

#[test]
fn loops_that_are_counted_in_vain_meet_a_limit() {
    let body = "[unroll] for (int j = 0; j < 99; j++) [unroll] for (int k = j; k != -1; k++) s += v0 * s + 1;";
    let error = build("ps_4_0", Way::Optimised, &shader(1, body)).unwrap_err();
    assert!(
        error.to_string().contains("the limit of 8388608 steps"),
        "{error}"
    );
}

#[test]
fn selects_among_many_constants_meet_a_limit() {
    let text = "float4 w[200]; float4 main(float4 p : TEXCOORD) : COLOR {
        [unroll] for (int k = 0; k < 5000; k++) p += w[p.x];
        return p;
    }";
    let error = build("ps_3_0", Way::Optimised, text).unwrap_err();
    assert!(
        error.to_string().contains("limit of 524288 operations"),
        "{error}"
    );
}

//! Shapes that random shaders once showed a fault in.

use super::floats;

#[test]
fn unrolling_ends_where_every_path_has_left() {
    #[rustfmt::skip]
    floats(4, &[
        ("[unroll(5)] for (int k = 0; k < 3 && i.y != 1; k++) { [branch] switch (k % 5) { case 1: return 7; } } return 2;", &[7.0]),
        ("[unroll(5)] for (int k = 0; k < min(j.x, 3); k++) { switch (abs(k)) { case 2: return 7; } } return 2;", &[2.0]),
    ]);
}

#[test]
fn a_return_leaves_the_loop_around_a_construct_that_always_returns() {
    #[rustfmt::skip]
    floats(3, &[
        ("[loop] for (int k = 0; k < three; k++) { switch (1) { default: return k + a.x; } } return 9;", &[0.5]),
        ("[loop] for (int k = 0; k < three; k++) { switch (k) { case 1: return 5; default: return k + a.x; } } return 9;", &[0.5]),
        ("[loop] for (int k = 0; k < three; k++) { float x = k; [loop] while (true) if (++x > a.z) return x + 10 * k; } return 9;", &[3.0]),
    ]);
}

#[test]
fn a_flag_that_one_arm_leaves_alone_does_not_spoil_arithmetic() {
    let code = "switch (abs(j.x)) {
            case 3: [branch] if ((int)a.x) { if (a.y) return 1; } break;
            case 2: if (b.z) return 2; break;
        }
        return 3;";
    floats(3, &[(code, &[2.0])]);
}

#[test]
fn a_loop_of_one_round_runs_its_test_twice() {
    #[rustfmt::skip]
    floats(3, &[
        ("int k = 0; while (k++ < 1) {} return k;", &[2.0]),
        ("int k = 0; float s = 0; do s += a.z; while (k++ < 1); return s;", &[4.0]),
        ("int k = 0; while (k++ < 1) if (a.y > 0) break; return k;", &[2.0]),
    ]);
}

#[test]
fn the_last_round_that_a_hint_allows_does_not_take_a_break() {
    #[rustfmt::skip]
    floats(3, &[
        ("float r = 0; [unroll(3)] for (int k = 0; k < three; k++) if (a[k + 1] > 9) { r = 1; break; } return r;", &[0.0]),
        ("float r = 0; [unroll(3)] for (int k = 0; k < 3; k++) if (k + 1 == i.x) { r = 1; break; } return r;", &[0.0]),
    ]);
}

#[test]
fn tests_of_integers_need_no_bitwise_operations() {
    floats(2, &[("float2(i.z || i.y, any(i.zz * j.xy))", &[1.0, 0.0])]);
}

#[test]
fn copies_that_never_run_read_no_uninitialised_variable() {
    let nest = |start: &str, body: &str| {
        format!(
            "for (int n = 4; n > 0; n--) [unroll(3)] for (int k = {start}; k < 3; k++) {{ {body} }} return 9;"
        )
    };
    #[rustfmt::skip]
    floats(3, &[
        (&nest("three - 2", "if (n) return n + k;"), &[5.0]),
        (&nest("three", "if (n) return n + k;"), &[9.0]),
        (&format!("bool on = a.x > 0; {}", nest("three - 2", "if (n) { [branch] if (on) return 1; return 2; } on = a[k] > 1;")), &[1.0]),
    ]);
}

#[test]
fn a_variable_that_unrolling_leaves_uninitialised_is_still_refused() {
    let text = "float4 main() : SV_Target {
        float x; [unroll] for (int k = 0; k < 3; k++) { if (k == 5) x = a.x; if (a[k] > 9) break; } return x * a; }";
    let error = super::build("ps_4_0", super::Way::Optimised, text).unwrap_err();
    assert!(error.to_string().contains("X4000"), "{error}");
}

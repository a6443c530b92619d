//! The interpreter, on programs that are written as VSIR text.

use super::landmarks::Landmarks;
use super::seeded::{Seeded, Style};
use super::*;
use hlslc_vsir::Program;
use hlslc_vsir::text::parse;

const HEAD: &str = r#"element @in semantic="A" interpolation=linear lanes=4
element @out port=output semantic="B" lanes=2
function @main temps=1
start:
%in: float4 = input @in
"#;

/// A pixel shader whose `body` has `;` between its lines.
fn shader(stage: &str, body: &str) -> Program {
    parse(&format!(
        "vsir 2 ps_5_0 {stage}\n{HEAD}{}\nreturn",
        body.replace(';', "\n")
    ))
    .unwrap()
}

fn verdict(first: &str, second: &str) -> Verdict {
    compare(
        &shader("legal", first),
        &shader("legal", second),
        &Trials::default(),
    )
    .verdict
}

#[track_caller]
fn differs(verdict: Verdict, expected: &str) {
    assert!(
        matches!(&verdict, Verdict::Different(text) if text.contains(expected)),
        "{verdict:?}"
    );
}

#[test]
fn a_wrong_swizzle_constant_or_comparison_is_caught() {
    let right = "%c: bool = flt %in.x, 0.7; %v: float = fmul %in.y, 3.0; %r: float = select %c, %v, %in.z; output @out %r";
    assert_eq!(verdict(right, right), Verdict::Same);
    differs(verdict(right, &right.replace("%in.y", "%in.w")), "B0.x is");
    differs(verdict(right, &right.replace("3.0", "3.001")), "A0[1] = ");
    let or_equal = right.replace("flt %in.x, 0.7", "fge 0.7, %in.x");
    differs(verdict(right, &or_equal), "A0[0] = 0.7");
}

#[test]
fn rounding_is_no_difference_even_when_it_is_magnified() {
    let magnified = "%big: float = fmul %q, 1e6; %r: float = frac %big; output @out %r";
    let divided = shader(
        "legal",
        &format!("%q: float = fdiv %in.x, 3.0; {magnified}"),
    );
    let multiplied = shader(
        "legal",
        &format!("%q: float = fmul %in.x, 0.33333334; {magnified}"),
    );
    let comparison = compare(&divided, &multiplied, &Trials::default());
    assert_eq!(comparison.verdict, Verdict::Same);
    assert!(comparison.ill_conditioned > 0);
}

#[test]
fn only_the_reference_may_leave_a_value_undefined() {
    let (undefined, defined) = (
        "%u: float = undef; output @out (%in.x %u)",
        "output @out (%in.x 0.0)",
    );
    assert_eq!(verdict(undefined, defined), Verdict::Same);
    assert_eq!(verdict("output @out %in.x", defined), Verdict::Same);
    differs(verdict(defined, undefined), "B0.y is 0.0 in the first");
    differs(
        verdict(defined, "output @out %in.x"),
        "not written in the second",
    );
}

#[test]
fn a_nan_that_the_reference_avoids_is_a_difference() {
    let root = "%m: float = fabs %in.x; %r: float = sqrt %m; output @out %r";
    let product =
        "%m: float = fabs %in.x; %i: float = rsq %m; %r: float = fmul %i, %m; output @out %r";
    differs(verdict(root, product), "NaN in the second");
    assert_eq!(verdict(product, root), Verdict::Same);
}

#[test]
fn an_overwritten_register_shows() {
    let body = |second: &str| {
        format!(
            "%a: float = fadd %in.x, 1.0 home=[r0.x]; %b: float = fadd %in.y, 2.0 home=[{second}]
             %r: float = fmul %a, %b home=[@out.x]"
        )
    };
    let reference = shader(
        "legal",
        "%s: float2 = fadd %in.xy, (1.0 2.0); %r: float = fmul %s.x, %s.y; output @out %r",
    );
    let allocated = |second| {
        compare(
            &reference,
            &shader("allocated", &body(second)),
            &Trials::default(),
        )
        .verdict
    };
    assert_eq!(allocated("r0.y"), Verdict::Same);
    differs(allocated("r0.x"), "B0.x is");
}

#[test]
fn a_derivative_may_not_move_into_a_branch() {
    let branch = "%c: bool = flt %in.x, 0.5; if %c then a else b merge c; a:";
    let (derivative, rest) = (
        "%d: float = derivative x %in.y",
        "jump c(%d); b:; jump c(0.0); c(%r: float):; output @out %r",
    );
    let (outside, inside) = (
        format!("{derivative}; {branch}; {rest}"),
        format!("{branch}; {derivative}; {rest}"),
    );
    differs(verdict(&outside, &inside), "B0.x is");
    assert_eq!(verdict(&inside, &outside), Verdict::Same);
}

#[test]
fn a_loop_that_never_ends_is_reported() {
    let (endless, ending) = (
        shader("legal", "loop a merge b; a:; continue a; b:"),
        shader("legal", ""),
    );
    let once = Trials {
        count: 1,
        ..Trials::default()
    };
    let expected =
        Verdict::Incomparable("the first shader does not end within the step limit".to_owned());
    assert_eq!(compare(&endless, &ending, &once).verdict, expected);
    differs(
        compare(&ending, &endless, &once).verdict,
        "the second shader does not end",
    );
}

/// What a shader writes to the two lanes of its output.
fn outputs(body: &str, pixel: u32) -> Vec<u32> {
    let program = shader("generic", body);
    let settings = Settings {
        pixel,
        ..Settings::default()
    };
    let landmarks = Landmarks::default();
    let environment = Seeded::new(1, Style::Unit, program.profile.kind, &landmarks);
    let outcome = run(&program, &environment, &settings).unwrap();
    let is_output = |(location, _): &(&Location, _)| matches!(location, Location::Output { .. });
    let written = outcome.written.iter().filter(is_output);
    written.map(|(_, written)| written.bits).collect()
}

#[test]
fn a_wide_value_keeps_its_bits_through_a_block_parameter() {
    let body = "%a: int64_t = iadd 4294967295ll, 2ll; if true then a else b merge c
        a:; jump c(%a); b:; jump c(0ll); c(%r: int64_t):
        %l: int = low_half %r; %h: int = high_half %r; output @out (%l %h)";
    assert_eq!(outputs(body, 0), [1, 1]);
}

#[test]
fn arithmetic_rounds_and_wraps_at_its_own_width() {
    let body = "%h: half = fadd 2048.0h, 1.0h; %f: float = ftof %h
        %s: int16_t = iadd 32767s, 1s; %i: int = itoi %s; output @out (%f %i)";
    assert_eq!(outputs(body, 0), [2048f32.to_bits(), 0xffff_8000]);
    let body = "%d: double = fadd 1e10l, 1.0l; %e: double = fadd %d, -1e10l
        %f: float = ftof %e; output @out %f";
    assert_eq!(outputs(body, 0), [1f32.to_bits()]);
}

#[test]
fn a_wave_is_the_invocations_that_take_the_same_path() {
    let body = "%all: int = wave sum 1; %first: bool = wave is_first_lane
        if %first then a else b merge c
        a:; jump c(9); b:; %before: int = wave prefix_sum 1; jump c(%before)
        c(%r: int):; output @out (%all %r)";
    let pixels = [0, 1, 2, 3].map(|pixel| outputs(body, pixel));
    assert_eq!(pixels, [[4, 9], [4, 0], [4, 1], [4, 2]]);
}

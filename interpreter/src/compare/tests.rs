//! What a comparison across a pass allows, what it does not, and what it reports.

use hlslc_vsir::text::parse;

use crate::{Trials, Verdict, compare};

/// Compares two shaders with the inputs `%in` and `@count`, and the output `@out`. Their bodies have
/// `;` between lines.
fn across_a_pass(profile: &str, before: &str, after: &str) -> Verdict {
    let shader = |body: &str| {
        let text = format!(
            r#"vsir 1 {profile} generic
            element @in semantic="A" lanes=4
            element @count semantic="N" component_type=sint lanes=1
            element @out port=output semantic="B" lanes=1
            variable @table ty=float rows=2 lanes=1
            function @main
            start:
            %in: float4 = input @in
            {}
            return"#,
            body.replace(';', "\n")
        );
        parse(&text).unwrap()
    };
    compare(&shader(before), &shader(after), &Trials::between_passes()).verdict
}

fn is_different(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Different(_))
}

/// Outputs the number of iterations of a loop that runs up to `@count`, with `body` in it.
fn counting(hint: &str, body: &str) -> String {
    format!(
        "%n: int = input @count; loop header(0) merge end {hint}
        header(%i: int):; %done: bool = ige %i, %n; if %done then exit else stay merge rest
        exit:; break end(%i); stay:; jump rest
        rest:; {body}; %next: int = iadd %i, 1; continue header(%next)
        end(%count: int):; %result: float = itof %count; output @out %result"
    )
}

/// What [`counting`] gives if it is cut short after `most` iterations.
fn counting_up_to(most: u32) -> String {
    format!(
        "%n: int = input @count; %low: int = imax %n, 0; %count: int = imin %low, {most}
        %result: float = itof %count; output @out %result"
    )
}

#[test]
fn a_loop_may_be_cut_at_its_unroll_count_and_no_sooner() {
    let marked = counting("hint=unroll(2)", "");
    assert_eq!(
        across_a_pass("vs_5_0", &marked, &counting_up_to(2)),
        Verdict::Same
    );
    assert!(is_different(across_a_pass(
        "vs_5_0",
        &marked,
        &counting_up_to(1)
    )));
    assert!(is_different(across_a_pass(
        "vs_5_0",
        &counting("", ""),
        &counting_up_to(2)
    )));
}

#[test]
fn a_loop_may_be_cut_at_the_end_of_its_array_and_no_sooner() {
    let indexing = counting("", "store @table[0] %i, 1.0");
    assert_eq!(
        across_a_pass("vs_5_0", &indexing, &counting_up_to(2)),
        Verdict::Same
    );
    assert!(is_different(across_a_pass(
        "vs_5_0",
        &indexing,
        &counting_up_to(1)
    )));
}

#[test]
fn only_direct3d_9_may_let_an_unselected_infinity_through() {
    let operands = "%inverse: float = rcp %in.x; %positive: bool = flt 0.0, %in.x";
    let selected = format!(
        "{operands}; %result: float = select %positive, %inverse, 0.0; output @out %result"
    );
    let multiplied = format!(
        "{operands}; %one: float = select %positive, 1.0, 0.0
        %result: float = fmul %one, %inverse; output @out %result"
    );
    assert_eq!(
        across_a_pass("vs_2_0", &selected, &multiplied),
        Verdict::Same
    );
    assert!(is_different(across_a_pass(
        "vs_5_0",
        &selected,
        &multiplied
    )));
}

#[test]
fn a_pass_may_not_make_a_nan_where_there_was_no_infinity() {
    let root = "%m: float = fabs %in.x; %result: float = sqrt %m; output @out %result";
    let product = "%m: float = fabs %in.x; %i: float = rsq %m
        %result: float = fmul %i, %m; output @out %result";
    assert!(is_different(across_a_pass("vs_2_0", root, product)));
}

#[test]
fn a_report_names_only_the_inputs_that_the_difference_needs() {
    let sum = |factor: &str| {
        format!(
            "%a: float = fmul %in.z, {factor}; %b: float = dot %in.xyw, %in.xyw
            %result: float = fadd %a, %b; output @out %result"
        )
    };
    let Verdict::Different(report) = across_a_pass("vs_5_0", &sum("2.0"), &sum("3.0")) else {
        panic!("no difference was found");
    };
    let inputs: Vec<&str> = report.lines().skip(2).map(str::trim).collect();
    assert!(inputs[0].starts_with("A0[2] = "), "{report}");
    assert_eq!(inputs[1..], ["and 0 for all other inputs and uniforms"]);
}

#[test]
fn a_group_that_takes_too_many_steps_is_not_compared() {
    let program = parse(
        "vsir 1 cs_5_0 generic
        attributes thread_group=[64 1 1]
        function @main
        start:
          loop header(0) merge end
        header(%i: int):
          %done: bool = ige %i, 100
          if %done then exit else stay merge rest
        exit:
          break end
        stay:
          jump rest
        rest:
          %next: int = iadd %i, 1
          continue header(%next)
        end:
          return",
    )
    .unwrap();
    let verdict = |step_ceiling| {
        let trials = Trials {
            count: 1,
            step_ceiling,
            ..Trials::between_passes()
        };
        compare(&program, &program, &trials).verdict
    };
    assert_eq!(verdict(20_000), Verdict::Same);
    assert!(matches!(verdict(2_000), Verdict::Incomparable(why) if why.contains("too many steps")));
}

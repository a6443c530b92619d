//! `hlslc reduce`, with the compiler itself as the command that fails.

use super::{Project, Run};

const HLSLC: &str = env!("CARGO_BIN_EXE_hlslc");

/// `options` are those of `reduce`, and `command` those of the compiler that it runs.
fn reduce(project: &Project, options: &str, command: &str) -> Run {
    let mut reduce = project.command(HLSLC, &format!("reduce {options} --"));
    Run::of(reduce.arg(HLSLC).args(command.split(' ')))
}

#[test]
fn hlsl_is_cut_down_to_the_same_error_and_not_to_any_error() {
    let source = "#include \"size.h\"
// Blurs.
float4 weights[SIZE];
float4 main(float2 uv : TEXCOORD) : SV_Target {
    float4 sum = 0;
    for (int i = 0; i < 2; i++) {
        if (uv.x > 0.5) sum += weights[i] * uv.y + weights[7];
    }
    return sum;
}";
    let project = Project::new(&[("in/a.hlsl", source), ("in/size.h", "#define SIZE 4\n")]);
    let run = reduce(&project, "in/a.hlsl -o small.hlsl", "-T ps_5_0 {}");
    assert_eq!(run.status, Some(0), "{}", run.stderr);

    let small = project.text("small.hlsl");
    assert!(
        small.contains("weights[7]") && small.len() < source.len() / 2,
        "{small}"
    );
    assert!(project.fail("-T ps_5_0 small.hlsl -I in").contains("X3504"));
    assert_eq!(project.text("in/a.hlsl"), source);
    assert_eq!(project.list("in"), ["a.hlsl", "size.h"]);
}

#[test]
fn vsir_is_cut_down_while_the_command_prints_a_text() {
    let source =
        "float main(float p : P) : SV_Target { [branch] if (p > 1) p = sin(p); return sqrt(p); }";
    let project = Project::new(&[("a.hlsl", source)]);
    project.succeed("-T ps_5_0 a.hlsl --emit lowered -Fo a.vsir");
    let run = reduce(&project, "a.vsir --matching sqrt", "opt {}");
    let has = |text| run.stdout.contains(text);
    assert!(
        has("sqrt") && !has("sin") && !has("merge"),
        "{}{}",
        run.stdout,
        run.stderr
    );
}

#[test]
fn a_command_that_does_not_fail_and_an_output_that_is_the_input_are_refused() {
    let source = "float main() : SV_Target { return 1; }";
    let project = Project::new(&[("a.hlsl", source)]);
    for (options, command, complaint) in [
        ("a.hlsl", "-T ps_5_0 {}", "shows no fault"),
        ("a.hlsl", "-T vs_5_0 a.hlsl", "needs a {}"),
        ("a.hlsl -o ./a.hlsl", "-T vs_5_0 {}", "a.hlsl"),
    ] {
        let run = reduce(&project, options, command);
        assert!(
            run.status == Some(1) && run.stderr.contains(complaint),
            "{}",
            run.stderr
        );
    }
    assert_eq!(project.text("a.hlsl"), source);
}

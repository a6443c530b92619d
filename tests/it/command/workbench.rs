//! The options for those who write passes.

use super::{Project, assert_has};

const LOOPING: &str = "float twice(float x) { return x + x; }
    float4 main(float4 p : P, int n : N) : SV_Target {
        float unused = sin(p.x);
        [loop] for (int i = 0; i < n; ++i) p = p.x > 0 ? twice(p.y) : p.wzyx;
        return p;
    }";

fn project() -> Project {
    Project::new(&[("a.hlsl", LOOPING)])
}

#[test]
fn printed_vsir_goes_through_opt_unchanged() {
    let project = project();
    for form in ["lowered", "vsir", "vsir -Zi"] {
        project.succeed(&format!("-T ps_5_0 a.hlsl --emit {form} -Fo a.vsir"));
        assert_eq!(
            project.succeed("opt --passes= a.vsir").stdout,
            project.text("a.vsir"),
            "{form}"
        );
    }
    assert_has(
        &project.fail("opt --passes dce a.vsir"),
        "takes generic VSIR, but where it stands the program is allocated",
    );
    project.write("b.vsir", "vsir 1 ps_5_0\nnonsense");
    assert_has(&project.fail("opt b.vsir"), "b.vsir(2,1): error");
}

#[test]
fn opt_runs_the_passes_that_a_file_names() {
    let project = project();
    let lowered = project.succeed("-T ps_5_0 a.hlsl --emit lowered").stdout;
    assert_has(&lowered, "= sin");
    project.write("a.vsir", format!("// passes: generic\n{lowered}"));
    let run = project.succeed("opt a.vsir --print-changed --check-passes");
    assert!(
        !run.stdout.contains("= sin")
            && run
                .stderr
                .lines()
                .any(|line| line.starts_with('-') && line.contains("= sin"))
    );
}

#[test]
fn a_pipeline_of_ones_own_still_gives_a_legal_shader() {
    let project = project();
    assert_has(&project.succeed("passes").stdout, "dce");
    project.write("mine.txt", "# tidy\nrepeat(simplify, dce)\n");
    project.succeed("-T ps_5_0 a.hlsl -Fo default.bin");
    for options in [
        "--pipeline mine.txt",
        "--passes=",
        "--passes sm4",
        "--opt-bisect 0",
    ] {
        project.succeed(&format!("-T ps_5_0 a.hlsl {options} -Fo own.bin"));
        project.succeed("diff default.bin own.bin");
    }
    assert_has(
        &project.fail("-T ps_5_0 a.hlsl --passes dcee"),
        "no pass or pipeline is called 'dcee' (there is dce",
    );
    assert_has(
        &project.fail("-T ps_5_0 a.hlsl --passes fuse"),
        "this target needs these passes",
    );
    assert_has(
        &project.fail("-T ps_5_0 a.hlsl --print-after nothing"),
        "no pass is called 'nothing'",
    );
}

#[test]
fn the_cfg_has_the_loops_back_edge() {
    let dot = project().succeed("-T ps_5_0 a.hlsl --emit cfg").stdout;
    assert!(
        dot.starts_with("digraph") && dot.matches("style=dashed").count() == 1,
        "{dot}"
    );
}

#[test]
fn the_trace_holds_stages_and_passes() {
    let project = project();
    assert_has(
        &project
            .succeed("-T ps_5_0 a.hlsl --time-passes --trace t.json")
            .stderr,
        "allocate-registers",
    );
    let trace: serde_json::Value = serde_json::from_str(&project.text("t.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    for name in [
        "thread_name",
        "a.hlsl ps_5_0 main",
        "preprocess",
        "check",
        "lower",
        "dce",
        "write-tpf",
    ] {
        assert!(events.iter().any(|event| event["name"] == name), "{name}");
    }
}

#[test]
fn a_report_keeps_a_shaders_text_as_text() {
    let project = Project::new(&[(
        "a&b.hlsl",
        &format!("#line 1 \"</pre><script>x</script>\"\n{LOOPING}"),
    )]);
    project.succeed("-T ps_5_0 a&b.hlsl --report page.html");
    let page = project.text("page.html");
    assert!(
        page.contains("<h1>a&amp;b.hlsl</h1>")
            && page.contains("<svg")
            && !page.contains("<script")
    );
}

#[test]
fn the_example_of_the_text_form_prints_as_it_is_written() {
    let page = include_str!("../../../docs/vsir.md");
    let example = page
        .split_once("```vsir\n")
        .unwrap()
        .1
        .split_once("```")
        .unwrap()
        .0;
    let printed = hlslc_vsir::text::parse(example).unwrap().to_string();
    assert_eq!(printed, example);
}

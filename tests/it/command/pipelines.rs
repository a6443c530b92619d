//! Changing a job's pipeline from the command line, and VSIR text as the input of a compile.

use super::{Project, assert_has};

const SHADER: &str = "float4 tint;
    float4 main(float4 colour : COLOR) : SV_Target { return colour * tint + colour.wzyx; }";

/// One target for each default pipeline.
const TARGETS: [&str; 6] = [
    "ps_5_0",
    "ps_3_0",
    "ps_1_4",
    "ps_4_0_level_9_1",
    "ps_5_0 -spirv",
    "ps_3_0 -spirv",
];

fn project() -> Project {
    let simple = SHADER.replace(" + colour.wzyx", "");
    Project::new(&[("a.hlsl", SHADER), ("simple.hlsl", &simple)])
}

/// The passes that run under `options`, in order, with a space before and after each.
fn passes_run(project: &Project, options: &str) -> String {
    let run = project.succeed(&format!("a.hlsl -Fo out --print-before all {options}"));
    let lines = run.stderr.lines();
    let names: Vec<&str> = lines
        .filter_map(|line| Some(line.split_once(": before ")?.1))
        .collect();
    format!(" {} ", names.join(" "))
}

#[test]
fn the_rest_of_the_default_pipeline_follows_a_list() {
    let project = project();
    for target in TARGETS {
        project.succeed(&format!("-T {target} simple.hlsl -Fo usual"));
        project.succeed(&format!("-T {target} simple.hlsl -Fo own --passes generic"));
        assert_eq!(project.bytes("own"), project.bytes("usual"), "{target}");
    }
}

#[test]
fn insertions_keep_the_order_of_the_command_line_and_may_replace_a_pass() {
    let options = "-T ps_5_0 --insert-after pack=shift --insert-after pack=lift \
        --insert-before pack=pair --disable-pass pack";
    assert_has(&passes_run(&project(), options), " pair shift lift ");
}

#[test]
fn plain_lowering_leaves_folding_and_inlining_to_the_passes() {
    let source = "float twice(float x) { return x + x; }
        float main() : SV_Target { float one = 1; return twice(one * 3); }";
    let project = Project::new(&[("a.hlsl", source)]);
    let lowered = |option| {
        let line = format!("-T ps_5_0 a.hlsl --emit lowered {option}");
        project.succeed(&line).stdout
    };
    assert_has(&lowered(""), "6.0");
    for option in ["--plain-lowering", "--opt-bisect 0"] {
        assert_has(&lowered(option), "fmul");
        assert_has(&lowered(option), "call @twice");
    }
    let run = project.succeed("-T ps_5_0 a.hlsl --check-passes=lower --time-passes -Fo out");
    assert_has(&run.stderr, "check-passes");
}

#[test]
fn a_remark_says_at_its_line_what_became_of_a_loop() {
    let source = "float main(float x : X) : SV_Target {
        [unroll] for (int i = 0; i < 3; i++) x = sin(x);
        return x; }";
    let project = Project::new(&[("a.hlsl", source)]);
    let remarks = |passes| {
        let line = format!("-T ps_5_0 a.hlsl -Fo out --remarks={passes}");
        project.succeed(&line).stderr
    };
    let of_unroll = remarks("unroll");
    let line = of_unroll.lines().nth(1).unwrap();
    assert!(line.starts_with("a.hlsl(2,"), "{of_unroll}");
    assert_has(line, "remark: unroll: ");
    assert_eq!(remarks("hoist"), "");
}

#[test]
fn impossible_edits_are_refused() {
    let project = project();
    for (option, reason) in [
        ("--disable-pass assign-precisions", "cannot be disabled"),
        ("--insert-after nothing=dce", "is called 'nothing'"),
        ("--insert-after dce=nothing", "is called 'nothing'"),
        ("--insert-after dce", "PASS=LIST"),
        ("--insert-after generic=pack", "takes legal VSIR"),
        (
            "--print-after generic",
            "takes passes, and 'generic' is a pipeline",
        ),
        ("--check-passes=nothing", "no pass is called 'nothing'"),
    ] {
        assert_has(&project.fail(&format!("-T ps_5_0 a.hlsl {option}")), reason);
    }
}

#[test]
fn an_edit_or_a_check_that_reaches_no_job_gets_a_warning() {
    let project = project();
    project.write("jobs", "-T ps_3_0 a.hlsl -Fo out\n");
    for command in ["-T ps_3_0 a.hlsl", "batch jobs"] {
        for option in [
            "--insert-after legalise-sm4=dce",
            "--check-passes=legalise-sm4",
        ] {
            let run = project.succeed(&format!("{command} {option}"));
            assert_has(&run.stderr, "no pipeline that ran has 'legalise-sm4'");
        }
    }
}

#[test]
fn a_source_with_an_error_gets_no_warning_about_edits() {
    let project = Project::new(&[("a.hlsl", "nonsense")]);
    let errors = project.fail("-T ps_5_0 a.hlsl --insert-after generic=dce --check-passes=dce");
    assert!(!errors.contains("no pipeline"), "{errors}");
}

#[test]
fn an_edit_may_call_simplify_by_its_other_name() {
    let run = |name| {
        passes_run(
            &project(),
            &format!("-T ps_5_0 --insert-after {name}=hoist"),
        )
    };
    assert_has(&run("fold"), " simplify hoist ");
    assert_eq!(run("fold"), run("simplify"));
}

#[test]
fn checking_finds_nothing_in_passes_that_make_resources_for_a_runtime() {
    let project = Project::new(&[
        ("level9.hlsl", "float4 rows[4];
            float4 main(float4 p : POSITION, uint i : INDEX) : SV_Position { return p * rows[i]; }"),
        ("line.hlsl", "sampler1D ramp; sampler any; int scale;
            float4 main(float u : TEXCOORD) : COLOR { return tex1D(ramp, u) + tex1D(any, u) * scale; }"),
        ("pair.hlsl", "Texture2D a, b; SamplerState s;
            float4 main(float2 uv : TEXCOORD) : COLOR { return a.Sample(s, uv) - b.Sample(s, uv); }"),
    ]);
    for job in [
        "level9.hlsl -T vs_4_0_level_9_1",
        "line.hlsl -T ps_2_0",
        "line.hlsl -T ps_2_0 -spirv",
        "line.hlsl -T ps_5_0 -Gec",
        "pair.hlsl -T ps_2_0",
    ] {
        let run = project.succeed(&format!("{job} --check-passes -Fo out"));
        assert_eq!(run.stderr, "", "{job}");
    }
}

#[test]
fn both_halves_of_a_level_9_shader_read_tex1d_in_the_middle_of_its_row() {
    let source = "sampler1D ramp; float4 main() : SV_Target { return tex1D(ramp, 0.25); }";
    let run = Project::new(&[("a.hlsl", source)])
        .succeed("a.hlsl -T ps_4_0_level_9_3 -Gec --check-passes");
    assert_has(&run.stdout, "def c0, 0.25, 0.5,");
    assert_has(&run.stdout, "l(0.250000, 0.500000,");
}

#[test]
fn checking_allows_for_a_direct3d9_loop_whose_bound_is_made_from_a_nan() {
    let source = "float4 main(float4 v : TEXCOORD) : COLOR {
        int steps = normalize(v.xyz).x * 8;
        [loop] for (int i = 0; i < steps; i++) v = sqrt(abs(v)) + 1;
        return v;
    }";
    let run =
        Project::new(&[("a.hlsl", source)]).succeed("a.hlsl -T ps_3_0 --check-passes -Fo out");
    assert_eq!(run.stderr, "");
}

#[test]
fn a_batch_edits_each_targets_pipeline_and_caches_by_the_edit() {
    let project = project();
    project.write(
        "jobs",
        "-T ps_5_0 a.hlsl -Fo dxbc\n-T ps_3_0 a.hlsl -Fo d3d9\n",
    );
    let outputs = |options: &str, summary: &str| {
        let run = project.succeed(&format!("batch jobs {options}"));
        assert_has(&format!("{}{}", run.stdout, run.stderr), summary);
        ["dxbc", "d3d9"].map(|name| project.bytes(name))
    };
    let usual = outputs("", "2 compiled");
    let unpacked = outputs("--disable-pass pack", "2 compiled");
    assert!(usual[0].len() < unpacked[0].len() && usual[1].len() < unpacked[1].len());
    assert_eq!(outputs("--disable-pass pack", "0 compiled"), unpacked);
    assert_eq!(outputs("", "0 compiled"), usual);
}

#[test]
fn vsir_text_gives_the_binary_of_its_source() {
    let project = project();
    for target in TARGETS {
        let (profile, spirv) = target.split_once(' ').unwrap_or((target, ""));
        project.succeed(&format!("-T {target} simple.hlsl -Fo usual"));
        let mut forms = vec!["--emit lowered", "--emit vsir --passes generic"];
        if !profile.contains("level_9") {
            forms.push("--emit vsir");
        }
        for form in forms {
            project.succeed(&format!("-T {target} simple.hlsl {form} -Fo a.vsir"));
            project.succeed(&format!("a.vsir {spirv} -Fo resumed"));
            let is_same = project.bytes("resumed") == project.bytes("usual");
            assert!(is_same, "{target} {form}");
        }
    }
}

#[test]
fn the_text_printed_after_any_pass_gives_the_same_binary() {
    let project = project();
    for (profile, spirv) in [("ps_5_0", ""), ("ps_3_0", ""), ("ps_3_0", "-spirv")] {
        let line = format!("-T {profile} {spirv} a.hlsl -Fo usual --print-after all");
        for text in project.succeed(&line).stderr.split("// a.hlsl").skip(1) {
            project.write("a.vsir", format!("//{text}"));
            project.succeed(&format!("a.vsir {spirv} -Fo resumed"));
            assert!(project.bytes("resumed") == project.bytes("usual"), "{text}");
        }
    }
}

#[test]
fn vsir_text_that_cannot_give_the_target_is_refused() {
    let project = project();
    project.succeed("-T ps_5_0 a.hlsl --emit vsir -Fo a.vsir");
    assert_has(
        &project.fail("a.vsir -spirv -Fo out"),
        "which is for another target",
    );
    assert_has(&project.fail("a.vsir -T vs_5_0"), "is for ps_5_0");
    project.succeed("-T ps_4_0_level_9_1 a.hlsl --emit vsir -Fo a.vsir");
    assert_has(&project.fail("a.vsir"), "both halves");
}

#[test]
fn both_halves_of_a_level_9_shader_and_an_effects_expressions_get_an_added_pass() {
    use hlslc::pass::Pass;
    use hlslc::{NoIncludes, Options, Profile, Source, Workbench};

    let swap = Pass::new("swap", "", |function| {
        for instruction in function.instructions() {
            if function.operation(instruction) == "fmin" {
                function.rewrite(instruction, "fmax", function.operands(instruction));
            }
        }
    });
    let shader =
        "float a, b; float4 main(float4 c : COLOR) : SV_Target { return min(c, a) * min(a, b); }";
    let effect = format!(
        "{shader} technique {{ pass {{ PointSize = min(a, b); PixelShader = compile ps_2_0 main(); }} }}"
    );
    for (profile, text) in [("ps_4_0_level_9_1", shader), ("fx_2_0", &effect)] {
        let compile = |text: &str, workbench: Workbench| {
            let options =
                Options::new(Profile::parse(profile).unwrap()).workbench(workbench.into());
            let source = Source::new("a.hlsl", text.as_bytes());
            let output = hlslc::compile(source, &options, &mut NoIncludes);
            output.unwrap().bytes
        };
        let expected = compile(&text.replace("min", "max"), Workbench::new());
        let knowing = || Workbench::new().pass(swap.clone());
        let mut workbenches = vec![
            knowing().pipeline("generic, swap"),
            knowing().insert_after("generic", "swap"),
        ];
        if profile != "fx_2_0" {
            // Only the shader model 4 half has this pass.
            workbenches.push(knowing().insert_before("bind-resources", "swap"));
        }
        for workbench in workbenches {
            assert!(compile(text, workbench.unwrap()) == expected, "{profile}");
        }
    }
}

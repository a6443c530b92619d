//! Job lists, permutations and ShaderMake's configs.

use super::{Project, SHADER, assert_has, bindings_in, operands_of, value_in};

const PERMUTED: &str = "-T ps_{4,5}_0 -D A={1..3} -D B={0,10} -D VALUE=A+B a.hlsl -Fo out/{source}_{profile}_{A}_{B}.bin";

#[test]
fn a_failing_job_names_its_source_and_the_others_go_on() {
    let list = "# jobs\r\n-T ps_5_0 bad.hlsl -Fo bad.bin\r\n\r\n-T ps_5_0 -Zq typo.hlsl\r\n\
        -T ps_5_0 -D VALUE=4 \"my shaders/a.hlsl\" -Fo \"good one.bin\" # fine {\r\n-T ps_5_0 -D {a";
    let project = Project::new(&[
        ("in/all.jobs", &format!("\u{feff}{list}")),
        ("in/my shaders/a.hlsl", SHADER),
        ("in/bad.hlsl", "#include \"bad.h\""),
        ("in/bad.h", SHADER),
    ]);
    let run = project.run("batch in/all.jobs");
    let errors: Vec<&str> = run.stderr.lines().collect();
    assert!(
        errors[0].starts_with("bad.hlsl: bad.h(1,36): error X3004")
            && errors[0].ends_with("[line 2]"),
        "{errors:?}"
    );
    assert_eq!(
        errors[1],
        "bad.hlsl(1,1): note: in the file that is included here"
    );
    assert_eq!(
        errors[2],
        "typo.hlsl: in/all.jobs(4,1): error: unknown option '-Zq' [line 4]"
    );
    assert_eq!(
        errors[3..],
        ["in/all.jobs(6,1): error: a '{' is not closed [line 6]"]
    );
    assert_eq!(
        (run.status, run.stdout.as_str()),
        (Some(1), "4 jobs: 1 compiled, 0 cached, 3 failed\n")
    );
    assert_eq!(project.value("in/good one.bin"), 4.0);
}

#[test]
fn sets_multiply_and_conditions_skip() {
    let list = format!("{PERMUTED} --skip \"profile == 'ps_4_0' && (A > 1 || B)\"");
    let project = Project::new(&[("a.hlsl", SHADER), ("all.jobs", &list)]);
    assert!(
        project
            .succeed("batch --dry-run all.jobs")
            .stdout
            .ends_with("out/a_ps_5_0_3_10.bin\n7 jobs; 5 skipped\n")
    );
    assert_eq!(project.list("."), ["a.hlsl", "all.jobs"]);
    project.succeed("batch all.jobs");
    assert_eq!(project.list("out").len(), 7);
    assert_eq!(
        [
            project.value("out/a_ps_4_0_1_0.bin"),
            project.value("out/a_ps_5_0_2_10.bin")
        ],
        [1.0, 12.0]
    );
}

#[test]
fn faults_of_the_whole_list_stop_it_at_once() {
    let project = Project::new(&[("a.hlsl", SHADER)]);
    for (list, fault) in [
        (
            "-T ps_5_0 -D VALUE={1,2} a.hlsl -Fo a.bin",
            "two jobs write a.bin: [line 1 VALUE=2] and [line 1 VALUE=1]",
        ),
        (
            "-T ps_5_0 -DVALUE a.hlsl -Fo a.bin\n-T ps_4_0 -DVALUE a.hlsl -Fc x/../a.bin",
            "two jobs write",
        ),
        (
            "-T ps_5_0 -D A={0..99999} -D B={0..99999} a.hlsl",
            "limit of 4000000 permutations",
        ),
        (
            "-T ps_5_0 -DVALUE a.hlsl -Fo {VALEU}.bin",
            "{VALEU} in {VALEU}.bin is not a macro",
        ),
    ] {
        project.write("all.jobs", list);
        assert_has(&project.fail("batch all.jobs"), fault);
        assert_eq!(project.list("."), ["a.hlsl", "all.jobs"]);
    }
}

#[test]
fn permutations_with_the_same_tokens_compile_once() {
    let list = "-T ps_5_0 -D VALUE={1,2} -D UNUSED={0..9} a.hlsl -Fo out/{VALUE}_{UNUSED}";
    let project = Project::new(&[("a.hlsl", SHADER), ("all.jobs", list)]);
    assert_has(
        &project.succeed("batch --no-cache all.jobs").stdout,
        "20 compiled (18 of them shared)",
    );
    assert_eq!(
        [project.value("out/1_9"), project.value("out/2_9")],
        [1.0, 2.0]
    );
}

#[test]
fn entry_points_share_a_front_end_and_keep_their_own_results() {
    let source = "float4 one() : SV_Target { return 1; } float4 two() : SV_Target { return 2; }";
    let project = Project::new(&[
        ("a.hlsl", source),
        ("all.jobs", "-T ps_5_0 -E {one,none,two} a.hlsl -Fo {E}"),
    ]);
    assert_has(
        &project.fail("batch -j 1 --time-passes=json --json log all.jobs"),
        "X3501",
    );
    assert_eq!([project.value("one"), project.value("two")], [1.0, 2.0]);
    let log: serde_json::Value = serde_json::from_str(&project.text("log")).unwrap();
    assert_eq!(log["summary"]["failed"], 1);
    assert_eq!(log["jobs"][1]["diagnostics"][0]["code"], "X3501");

    project.write("all.jobs", "-T ps_5_0 -E {one,two} a.hlsl");
    let times: serde_json::Value = serde_json::from_str(
        &project
            .succeed("batch -j1 --no-cache --time-passes=json all.jobs")
            .stderr,
    )
    .unwrap();
    let runs = |name: &str| {
        times["rows"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == name)
            .unwrap()["runs"]
            .clone()
    };
    assert_eq!(
        [runs("preprocess"), runs("check"), runs("lower")],
        [1, 1, 2]
    );
}

#[test]
fn each_job_has_a_name_of_its_own_in_any_shard() {
    let list = "-T ps_5_0 -D VALUE=1 -D A=2 a.hlsl {-O1,-Od}";
    let project = Project::new(&[("a.hlsl", SHADER), ("all.jobs", list)]);
    for (shard, name) in [
        (1, "a.hlsl ps_5_0 main A=2 VALUE=1"),
        (2, "a.hlsl ps_5_0 main A=2 VALUE=1 #2"),
    ] {
        let line = format!("batch --shard {shard}/2 --json log --trace trace all.jobs");
        project.succeed(&line);
        assert_has(&project.text("log"), &format!(r#""name":"{name}""#));
        assert_has(&project.text("trace"), &format!(r#""name":"{name}""#));
    }
}

#[test]
fn a_job_may_be_vsir_or_bytecode() {
    let list = "a.vsir -Fo from-text.bin\n-spirv a.bin -Fo a.spv\n-dumpbin a.bin -Fo copy.bin";
    let project = Project::new(&[("a.hlsl", SHADER), ("all.jobs", list)]);
    project.succeed("-T ps_5_0 -D VALUE=6 a.hlsl --emit lowered -Fo a.vsir");
    project.succeed("-T ps_5_0 -D VALUE=6 a.hlsl -Fo a.bin");
    project.succeed("-spirv a.bin -Fo alone.spv");
    for summary in ["3 compiled", "3 cached"] {
        assert_has(&project.succeed("batch all.jobs").stdout, summary);
        assert_eq!(project.value("from-text.bin"), 6.0);
        assert_eq!(project.bytes("a.spv"), project.bytes("alone.spv"));
        assert_eq!(project.bytes("copy.bin"), project.bytes("a.bin"));
    }
}

#[test]
fn an_error_that_permutations_share_is_told_once() {
    let project = Project::new(&[
        ("a.hlsl", SHADER),
        ("all.jobs", "-T ps_5_0 -D N={1..50} a.hlsl"),
    ]);
    let errors = project.fail("batch -j 4 all.jobs");
    assert!(
        errors.lines().count() == 1 && errors.ends_with("[line 1 N=1, and 49 more]\n"),
        "{errors}"
    );
}

/// The keys of a blob, and the values of its shaders.
fn read_blob(blob: &[u8]) -> Vec<(String, f32)> {
    let mut rest = blob.strip_prefix(b"NVSP").unwrap();
    let mut entries = Vec::new();
    while let Some(sizes) = rest.split_off(..8) {
        let mut field = |at: usize| {
            rest.split_off(..u32::from_le_bytes(sizes[at..][..4].try_into().unwrap()) as usize)
                .unwrap()
        };
        entries.push((
            String::from_utf8(field(0).into()).unwrap(),
            value_in(field(4)),
        ));
    }
    entries
}

#[test]
fn a_shadermake_config_builds_as_it_is() {
    let config = "// shaders\n# caf\u{e9}\nsub/a.hlsl -T ps -D VALUE={1,2} -D B\n#ifdef EXTRA\n  sub/b.hlsl -T ps -E go -O0 -o \"x y\" -s _s\n\
        #else\n  missing.hlsl -T ps\n#endif\nmesh.hlsl -T ms\n";
    let entry = "float4 go() : SV_Target { return 5; }";
    let project = Project::new(&[
        ("in/shaders.cfg", config),
        ("in/sub/a.hlsl", SHADER),
        ("in/sub/b.hlsl", entry),
    ]);
    project
        .succeed("shadermake -p DXBC -c in/shaders.cfg -o out --binaryBlob --headerBlob -D EXTRA --compiler fxc.exe");
    assert_eq!(
        read_blob(&project.bytes("out/sub/a.dxbc")),
        [("B VALUE=1".into(), 1.0), ("B VALUE=2".into(), 2.0)]
    );
    assert_has(
        &project.text("out/sub/a.dxbc.h"),
        "const uint8_t g_a_dxbc[] = {\n    78,86,83,80,",
    );
    assert_eq!(project.value("out/x y/b_go_s.dxbc"), 5.0);

    project.write(
        "all.jobs",
        "-T ps_5_0 -D VALUE={3,4} -D A=1 in/sub/a.hlsl --nvsp {source}.nvsp",
    );
    project.succeed("batch --shard 1/2 all.jobs");
    assert_eq!(
        read_blob(&project.bytes("a.nvsp")),
        [("A=1 VALUE=3".into(), 3.0), ("A=1 VALUE=4".into(), 4.0)]
    );
}

#[test]
fn shadermake_passes_what_its_own_program_does() {
    let config = "#if 0\n#nonsense\n#else//\nsub/a.hlsl -T ps{, -s 2} -D VALUE=2 -o \"x\\\"\n";
    let source = format!("#include \"from_cwd.h\"\n{SHADER}");
    let project = Project::new(&[
        ("in/a.cfg", config),
        ("in/sub/a.hlsl", &source),
        ("lib/from_cwd.h", ""),
    ]);
    project.succeed("shadermake -p DXBC -c in/a.cfg -o out -B -h -D VALUE=3 -X -Ilib");
    assert_eq!(
        read_blob(&project.bytes("out/x/a2.dxbc")),
        [("VALUE=2".into(), 3.0)]
    );
    let header = project
        .list("out/x")
        .into_iter()
        .find(|name| name.ends_with(".h"))
        .unwrap();
    let first_row = project
        .text(&format!("out/x/{header}"))
        .lines()
        .nth(2)
        .unwrap()
        .trim()
        .len();
    assert!((129..=132).contains(&first_row), "{first_row}");
}

#[test]
fn shadermake_gives_spirv_the_names_and_bindings_of_dxc() {
    let source = "Texture2D near : register(t1); Texture2D far : register(t2, space8); SamplerState s : register(s3);
        float4 go(float2 uv : UV) : SV_Target { return near.Sample(s, uv) + far.Sample(s, uv); }";
    let project = Project::new(&[("a.cfg", "a.hlsl -T ps -E go"), ("a.hlsl", source)]);
    for (option, expected) in [
        ("", [2, 103, 201]),
        ("--noRegShifts", [1, 2, 3]),
        ("--sRegShift 0x10", [2, 19, 201]),
    ] {
        project.succeed(&format!("shadermake -p SPIRV -c a.cfg -o . -b {option}"));
        let module = project.words("a_go.spirv");
        assert_eq!(bindings_in(&module), expected);
        let entry_point = operands_of(&module, spirv::Op::EntryPoint)[0];
        let name = entry_point[2].to_le_bytes();
        assert_eq!(&name, b"go\0\0");
    }
}

#[test]
fn a_depfile_names_all_that_the_run_read() {
    let source = format!("#include \"v v.h\"\n{SHADER}");
    let project = Project::new(&[
        ("in/a.hlsl", &source),
        ("in/v v.h", "#define VALUE 1"),
        ("in/all.jobs", "-T ps_5_0 a.hlsl"),
    ]);
    for _cold_then_warm in 0..2 {
        project.succeed("batch --stamp done --depfile done.d in/all.jobs");
        let rule = "done: \\\n  in/all.jobs \\\n  in/a.hlsl \\\n  in/v\\ v.h\n";
        assert_eq!(
            project.text("done.d"),
            format!("{rule}\nin/all.jobs:\n\nin/a.hlsl:\n\nin/v\\ v.h:\n")
        );
    }
}

//! The name `dxc`, DXC's general options, and ShaderMake at shader model 6.

use super::{Project, Run, assert_has, bindings_in, operands_of};

const ROOTED: &str = "#include \"tint.h\"
    [RootSignature(\"CBV(b0)\")] float4 main() : SV_Target { return tint; }";

fn project() -> Project {
    Project::new(&[("a.hlsl", ROOTED), ("tint.h", "float4 tint;")])
}

impl Project {
    #[track_caller]
    fn dxc(&self, line: &str, status: i32) -> Run {
        let run = Run::of(&mut self.command(env!("CARGO_BIN_EXE_dxc"), line));
        assert_eq!(run.status, Some(status), "{line}: {}", run.stderr);
        run
    }
}

fn profile_of(binary: &[u8]) -> String {
    hlslc::reflect(binary).unwrap().profile.to_string()
}

#[test]
fn a_lower_profile_is_raised_with_a_warning() {
    let project = project();
    assert_eq!(project.dxc("-T ps_6_0 a.hlsl -Fo six", 0).stderr, "");
    assert_has(
        &project.dxc("-T ps_5_0 a.hlsl -Fo five", 0).stderr,
        "raised to ps_6_0",
    );
    assert_eq!(project.bytes("five"), project.bytes("six"));
    project.succeed("-T ps_5_0 a.hlsl -Fo fxc");
    assert_eq!(profile_of(&project.bytes("fxc")), "ps_5_0");
}

#[test]
fn an_option_that_is_missing_is_refused_by_name() {
    let project = project();
    for (option, message) in [
        ("-ast-dump", "the option -ast-dump is not supported"),
        (
            "-ftime-trace=a.json",
            "the option -ftime-trace is not supported",
        ),
        ("-Zq", "unknown option '-Zq'"),
        ("-opt-select gvn", "-opt-select needs its value"),
    ] {
        assert_has(
            &project.dxc(&format!("-T ps_6_0 a.hlsl {option}"), 1).stderr,
            message,
        );
    }
}

#[test]
fn options_for_dxcs_own_workings_change_nothing() {
    let project = project();
    project.dxc("-T ps_6_0 a.hlsl -Fo plain", 0);
    project.dxc(
        "-T ps_6_0 -opt-disable gvn -Qembed_debug -ferror-limit=9 -w a.hlsl -Fo other",
        0,
    );
    assert_eq!(project.bytes("plain"), project.bytes("other"));
}

#[test]
fn parts_that_are_stripped_can_be_kept_apart() {
    let project = project();
    let strip = "-Qstrip_reflect -Qstrip_rootsignature";
    project.dxc(
        &format!("-T ps_6_0 a.hlsl {strip} -Fo code -Fre re -Frs rs -Fsh sh -Fh h"),
        0,
    );
    let has =
        |name: &str, part: &[u8]| project.bytes(name).windows(part.len()).any(|it| it == part);
    assert!(!has("code", b"STAT") && project.bytes("re").starts_with(b"STAT"));
    assert!(!has("code", b"RTS0") && has("rs", b"RTS0"));
    assert!(project.bytes("sh").len() == 20 && has("code", &project.bytes("sh")));
    assert_has(&project.text("h"), "const unsigned char g_main[]");

    project.dxc("-dumpbin code -setrootsignature rs -Fo again", 0);
    assert!(has("again", b"RTS0"));
    project.write("b.hlsl", "#define R \"CBV(b1)\"");
    project.dxc("-T rootsig_1_1 -E R b.hlsl -Fo wrong", 0);
    assert_has(
        &project
            .dxc("-dumpbin code -verifyrootsignature wrong", 1)
            .stderr,
        "root signature",
    );
}

#[test]
fn preprocessing_is_cs_and_goes_to_a_file() {
    let project = Project::new(&[("a.hlsl", "__HLSL_VERSION")]);
    assert_eq!(project.dxc("-P a.hlsl", 0).stdout, "");
    assert_has(&project.text("a.i"), "2021");
    project.dxc("-P -HV 2018 -Fi b.txt a.hlsl", 0);
    assert_has(&project.text("b.txt"), "2018");
}

#[test]
fn dependencies_are_listed_without_a_compile() {
    let project = project();
    let rules = project.dxc("-T ps_6_0 -M a.hlsl -Fo a.dxil", 0).stdout;
    assert!(
        rules.starts_with("a.dxil: \\\n  a.hlsl \\\n  tint.h\n"),
        "{rules}"
    );
    assert_eq!(project.list("."), ["a.hlsl", "tint.h"]);
}

#[test]
fn shadermake_gives_dxil_the_model_and_options_of_each_line() {
    let source = "float4 main() : SV_Target { return (float16_t)VALUE; }";
    let config = "a.hlsl -T ps --compilerOptionsDXIL -DVALUE=1
        a.hlsl -T ps -m 6_7 -s _late -D VALUE={1,2}";
    let project = Project::new(&[("a.cfg", config), ("a.hlsl", source)]);
    project.succeed("shadermake -p DXIL -c a.cfg -o out -B -H --hlsl2021");
    assert_eq!(profile_of(&project.bytes("out/a.dxil")), "ps_6_5");
    assert_has(&project.text("out/a_late.dxil.h"), "g_a_late_dxil");
    // Before model 6.2 there are no 16-bit types.
    assert_has(
        &project.fail("shadermake -p DXIL -c a.cfg -o out -b -m 6_0"),
        "float16_t",
    );
}

#[test]
fn shadermake_gives_spirv_dxcs_layouts_unless_the_model_is_older() {
    let source = "struct S { float a; float4 b; }; StructuredBuffer<S> list : register(t1);
        float4 main() : SV_Target { return list[1].b; }";
    let project = Project::new(&[("a.cfg", "a.hlsl -T ps"), ("a.hlsl", source)]);
    for (option, stride) in [("", 32), ("--vulkanMemoryLayout dx", 20), ("-m 5_1", 4)] {
        project.succeed(&format!("shadermake -p SPIRV -c a.cfg -o . -b {option}"));
        let module = project.words("a.spirv");
        assert_eq!(bindings_in(&module), [201]);
        let wanted = [spirv::Decoration::ArrayStride as u32, stride];
        let decorations = operands_of(&module, spirv::Op::Decorate);
        assert!(decorations.iter().any(|it| it[1..] == wanted), "{option}");
    }
}

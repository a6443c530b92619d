//! Edits that leave a job's tokens alone compile nothing, and no edit gives a stale result.

use super::{Project, assert_has};

const MAIN: &str = "#include \"common.h\"
float4 main(float4 colour : COLOR) : SV_Target { return shade(colour); }\n";
const PLAIN: &str = "float4 shade(float4 c) { return c * 2; }\n";
/// Has a warning from the checker, and one from the optimiser.
const WARNING: &str = "float4 shade(float4 c) { float2 cut = c; return cut.x + 1 / 0.0; }\n";

/// Builds with `common.h` as `before`, and then as `after`. Gives whether the second build
/// compiled.
///
/// That build must give the files and the diagnostics of one without a cache, and so must the next,
/// which finds the result by its sources.
#[track_caller]
fn recompiles(options: &str, before: &str, after: &str) -> bool {
    let job = format!("-T ps_5_0 a.hlsl -Fo out/a.bin -MD {options}");
    let project = Project::new(&[
        ("a.hlsl", MAIN),
        ("common.h", before),
        ("other.h", PLAIN),
        ("all.jobs", &job),
    ]);
    project.succeed("batch all.jobs");
    project.write("common.h", after);
    let build = |options: &str| {
        let run = project.run(&format!("batch {options} all.jobs"));
        let read = |name: &String| project.bytes(&format!("out/{name}"));
        let outputs: Vec<_> = project.list("out").iter().map(read).collect();
        (run.stdout, (run.status, run.stderr, outputs))
    };
    let (summary, edited) = build("");
    let (_, again) = build("");
    let (_, fresh) = build("--no-cache");
    assert_eq!(edited, fresh);
    assert_eq!(again, fresh);
    !summary.contains("1 cached")
}

fn commented(text: &str) -> String {
    format!(
        "// A new comment.\n\n{}",
        text.replace("(float4 c)", "(/* in */ float4 c)")
    )
}

#[test]
fn a_comment_compiles_nothing() {
    for options in [
        "",
        "-spirv",
        "-Fc out/a.asm -Fh out/a.h",
        "-T ps_4_0_level_9_1",
    ] {
        assert!(!recompiles(options, PLAIN, &commented(PLAIN)), "{options}");
    }
}

#[test]
fn an_edit_in_a_skipped_branch_compiles_nothing() {
    let before = format!("#if FOG\n#define THICK 1\n#endif\n{PLAIN}");
    let after = format!("#if FOG\n#define THICK 1\nfloat fog;\n#endif\n{PLAIN}");
    assert!(!recompiles("-D FOG=0", &before, &after));
    assert!(recompiles("-D FOG=1", &before, &after));
}

#[test]
fn warnings_move_with_their_tokens() {
    let project = Project::new(&[
        ("a.hlsl", MAIN),
        ("common.h", WARNING),
        ("all.jobs", "-T ps_5_0 a.hlsl"),
    ]);
    assert_has(
        &project.succeed("batch all.jobs").stderr,
        "common.h(1,39): warning X3206",
    );
    project.write("common.h", format!("// One.\n// Two.\n  {WARNING}"));
    let run = project.succeed("batch all.jobs");
    assert_has(&run.stdout, "0 compiled");
    assert_has(&run.stderr, "common.h(3,41): warning X3206");

    for after in [
        commented(WARNING),
        format!("#line 70 \"made.h\"\n{WARNING}"),
    ] {
        assert!(!recompiles("-Fe out/log", WARNING, &after));
    }
}

#[test]
fn the_depfile_follows_tokens_to_another_file() {
    assert!(!recompiles("", PLAIN, "#include \"other.h\""));
}

#[test]
fn the_preprocessors_own_warnings_are_fresh() {
    let redefines = format!("#define A 1\n#define A 2\n#pragma message(\"hello\")\n{WARNING}");
    assert!(!recompiles("", &redefines, &commented(&redefines)));
    assert!(recompiles(
        "",
        &redefines,
        &redefines.replace("hello", "goodbye")
    ));
    // The tokens are the same, but the job must now fail.
    assert!(recompiles(
        "-WX",
        PLAIN,
        &format!("#define A 1\n#define A 2\n{PLAIN}")
    ));
}

#[test]
fn a_line_number_in_the_code_counts() {
    let before = PLAIN.replace('2', "__LINE__");
    assert!(recompiles("", &before, &commented(&before)));
}

#[test]
fn outputs_that_hold_lines_are_made_again() {
    for options in ["-Zi -Fc out/a.asm", "-Zi -spirv", "-P"] {
        assert!(recompiles(options, PLAIN, &commented(PLAIN)), "{options}");
    }
}

#[test]
fn pragmas_count() {
    let matrix = "float4x4 m; float4 shade(float4 c) { return mul(m, c); }\n";
    assert!(recompiles(
        "",
        matrix,
        &format!("#pragma pack_matrix(row_major)\n{matrix}")
    ));
    assert!(recompiles(
        "",
        WARNING,
        &format!("#pragma warning(disable: 3206)\n{WARNING}")
    ));
    let defines = format!("#pragma def (ps, c9, 1, 2, 3, 4)\n{PLAIN}");
    assert!(!recompiles("-T ps_3_0", &defines, &commented(&defines)));
    assert!(recompiles(
        "-T ps_3_0",
        &defines,
        &defines.replace("c9", "c0")
    ));
}

/// The tokens of a macro have one position, so its two warnings are one.
#[test]
fn it_counts_which_tokens_share_a_position() {
    let body = "float2 x = c; float2 y = c; return x.x + y.y;";
    let spelled_out = format!("float4 shade(float4 c) {{ {body} }}");
    let from_macro = format!("#define BODY {body}\nfloat4 shade(float4 c) {{ BODY }}");
    assert!(recompiles("", &from_macro, &spelled_out));
    assert!(!recompiles("", &from_macro, &commented(&from_macro)));
}

/// In assembly a semicolon starts a comment, which ends with its line.
#[test]
fn line_ends_count_in_assembly() {
    let effect = |gap: &str| {
        let code = format!("vs_1_1\n dcl_position v0\n mov oPos, v0 ;{gap}mov oD0, v0\n");
        format!("{PLAIN}technique t {{ pass {{ VertexShader = asm {{ {code} }}; }} }}\n")
    };
    assert!(recompiles("-T fx_2_0", &effect(" "), &effect("\n ")));
}

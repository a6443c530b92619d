//! One FXC command line.

use super::{Project, Run, SHADER, assert_has, bindings_in};

const TEXTURED: &str =
    "cbuffer Look : register(b2) { float4 spare; float4 tint; }; Texture2D image; SamplerState filter;
    float4 main(float2 uv : TEXCOORD3) : SV_Target { return image.Sample(filter, uv) * tint; }";

#[test]
fn both_programs_take_every_spelling() {
    let project = Project::new(&[
        ("a.hlsl", SHADER),
        ("more.rsp", "/T ps_5_0\r\n/Fo\"c c.bin\"\r\n/DVALUE=2\r\n"),
    ]);
    project.succeed("-T ps_5_0 -D VALUE=2 a.hlsl -Fo a.bin");
    let mut fxc = project.command(
        env!("CARGO_BIN_EXE_fxc"),
        "/nologo /Tps_5_0 /DVALUE=2 /Fob.bin",
    );
    assert_eq!(Run::of(fxc.arg(project.path("a.hlsl"))).status, Some(0));
    project.succeed("a.hlsl @more.rsp");
    assert_eq!(project.value("a.bin"), 2.0);
    assert_eq!(
        [project.bytes("b.bin"), project.bytes("c c.bin")],
        [project.bytes("a.bin"), project.bytes("a.bin")]
    );
}

#[test]
fn a_listing_needs_no_name() {
    let project = Project::new(&[
        ("fx/a.hlsl", SHADER),
        ("old.rsp", "# from a Mac\r/T ps_5_0\r/DVALUE\r"),
    ]);
    project.succeed("/LD /Fc /Od @old.rsp /Fo a.bin fx/a.hlsl");
    project.succeed("/Od @old.rsp /Fo named.bin /Fc named.asm fx/a.hlsl");
    assert_eq!(project.bytes("a.bin"), project.bytes("named.bin"));
    assert_eq!(project.text("fx/a.cod"), project.text("named.asm"));
    assert_has(
        &project.fail("--trace /Od @old.rsp fx/a.hlsl"),
        "a value is required for '--trace",
    );
}

#[test]
fn an_error_has_fxcs_form_and_writes_nothing() {
    let project = Project::new(&[("a.hlsl", SHADER), ("old.h", "old")]);
    let errors = project.fail("-T ps_5_0 a.hlsl -Fo a.bin -Fh old.h -Fe log");
    assert!(
        errors.starts_with("a.hlsl(1,36): error X3004: "),
        "{errors}"
    );
    assert_eq!(project.list("."), ["a.hlsl", "log", "old.h"]);
    assert_eq!(
        (project.text("log"), project.text("old.h")),
        (errors, "old".into())
    );
}

#[test]
fn one_output_that_cannot_be_written_withholds_the_others() {
    let project = Project::new(&[("a.hlsl", SHADER)]);
    assert_has(
        &project.fail("-T ps_5_0 -DVALUE a.hlsl -Fo a.bin -Fc nowhere/a.asm"),
        "cannot write nowhere/a.asm",
    );
    assert_has(
        &project.fail("-T ps_5_0 -DVALUE a.hlsl -Fo ./a.hlsl"),
        "is also a source",
    );
    assert_eq!(
        (project.list("."), project.text("a.hlsl")),
        (vec!["a.hlsl".into()], SHADER.into())
    );
}

#[test]
fn mistakes_on_the_command_line_are_named() {
    let project = Project::new(&[("a.hlsl", SHADER), ("loop.rsp", "@loop.rsp")]);
    assert_has(
        &project.fail("-T ps_5_0 -Zq a.hlsl"),
        "unknown option '-Zq'",
    );
    assert_has(&project.fail("-T ps_9_9 a.hlsl"), "error X3506");
    assert_has(&project.fail("-T lib_5_0 a.hlsl"), "not supported");
    assert_has(
        &project.fail("-T ps_5_0 b.hlsl"),
        "b.hlsl: error: cannot read",
    );
    assert_has(
        &project.fail("-dumpbin a.hlsl -Fo a.bin"),
        "not DXIL, DXBC or Direct3D 9",
    );
    assert_has(&project.fail("@loop.rsp"), "limit");
}

#[test]
fn wx_fails_on_a_warning_but_not_on_a_message() {
    let project = Project::new(&[("a.hlsl", &format!("#pragma message(\"hello\")\n{SHADER}"))]);
    project.succeed("-T ps_5_0 -WX -DVALUE a.hlsl");
    assert_has(
        &project
            .succeed("-T ps_5_0 -DVALUE=(float4)(1/0.0) a.hlsl")
            .stderr,
        "warning X4008",
    );
    assert_has(
        &project.fail("-T ps_5_0 -WX -DVALUE=(float4)(1/0.0) a.hlsl -Fo a.bin"),
        "error X3129",
    );
    assert_eq!(project.list("."), ["a.hlsl"]);
}

#[test]
fn a_header_ends_with_the_binary() {
    let project = Project::new(&[("a.hlsl", TEXTURED)]);
    project.succeed(
        "/nologo /WX /Ges /Zi /Zpc /Qstrip_reflect /Qstrip_debug /Tps_4_0 /Fha.h /Fda.pdb /Vnlook /Foa.bin a.hlsl",
    );
    let header = project.text("a.h");
    let array = header[header.find("const BYTE").unwrap()..]
        .strip_prefix("const BYTE look[] =\n{")
        .unwrap();
    let bytes: Vec<u8> = array
        .strip_suffix("};\n")
        .unwrap()
        .split(',')
        .map(|byte| byte.trim().parse::<u8>().unwrap())
        .collect();
    assert_eq!(bytes, project.bytes("a.bin"));
    assert_eq!(hlslc::reflect(&bytes).unwrap().resources, []);
    let pdb = hlslc_pdb::read(&project.bytes("a.pdb")).unwrap();
    assert_eq!(pdb.files[0].text.as_deref(), Some(TEXTURED.as_bytes()));
    project.succeed("/Tps_4_0 /Fha.h a.hlsl");
    assert_has(&project.text("a.h"), "const BYTE g_main[] =");
}

#[test]
fn a_stripped_binary_names_its_pdb_and_both_are_the_same_in_any_checkout() {
    let build = |options: &str| {
        let project = Project::new(&[("a.hlsl", "#include <b.h>"), ("lib/b.h", TEXTURED)]);
        project.succeed(&format!(
            "-T ps_5_0 -Zi -Qstrip_debug -I lib a.hlsl -Fo a.bin {options}"
        ));
        let binary = project.bytes("a.bin");
        let container = hlslc_dxbc::Container::parse(&binary).unwrap();
        assert_eq!(container.find(hlslc_dxbc::Tag::SPDB), None);
        let name = container.find(hlslc_dxbc::Tag::ILDN).unwrap();
        let name = str::from_utf8(hlslc_dxbc::debug_name::read(name).unwrap()).unwrap();
        (project.bytes(name), name.to_owned(), binary.clone())
    };
    assert_eq!(build("-Fd look.pdb").1, "look.pdb");
    let hashed = build("-Fd ./");
    assert!(hashed == build("-Fd ./") && hashed.1.len() == 36);
    let (pdb, ..) = build("-Fd a.pdb -fdebug-prefix-map=lib=shared");
    assert_eq!(hlslc_pdb::read(&pdb).unwrap().files[1].name, "shared/b.h");
}

#[test]
fn includes_are_found_as_on_windows() {
    let project = Project::new(&[
        (
            "src/a.hlsl",
            &format!("#include \"..\\SHARED\\first.H\"\n#include \"../Shared/First.h\"\n{SHADER}"),
        ),
        (
            "Shared/First.h",
            "#pragma once\n#include \"beside.h\"\n#include <far.h>\nstatic const float VALUE = A + B;",
        ),
        ("Shared/Beside.h", "#define A 1"),
        ("lib/Beside.h", "#define A 100"),
        ("lib/far.h", "#define B 20"),
    ]);
    let printed = project
        .succeed("-T ps_5_0 -I lib src/a.hlsl -Fo a.bin -Vi -MD")
        .stdout;
    assert_eq!(project.value("a.bin"), 21.0);
    let paths: Vec<&str> = printed
        .lines()
        .map(|line| line.split(['[', ']']).nth(1).unwrap())
        .collect();
    assert!(
        paths
            .iter()
            .all(|path| std::path::Path::new(path).is_file())
            && paths[2].ends_with("lib/far.h"),
        "{printed}"
    );
    let depfile = project.text("a.bin.d").to_lowercase();
    assert!(depfile.starts_with(
        "a.bin: \\\n  src/a.hlsl \\\n  shared/first.h \\\n  shared/beside.h \\\n  lib/far.h"
    ));
}

#[test]
fn a_diagnostic_as_json_has_its_range_and_its_notes() {
    let source = "float3 tint;\nfloat4 main() : SV_Target { return 2 *\n  tint; }";
    let project = Project::new(&[
        ("a.hlsl", source),
        ("b.hlsl", &source.replace("  tint", "tnit")),
    ]);
    let error = |name: &str| -> serde_json::Value {
        let printed = project.fail(&format!("-T ps_5_0 --diagnostics json {name}"));
        serde_json::from_str(&printed).unwrap()
    };
    let product = serde_json::json!({"start": [2, 36], "end": [3, 7]});
    assert_eq!(error("a.hlsl")["range"], product);
    let misspelt = error("b.hlsl");
    assert_eq!(misspelt["code"], "X3004");
    assert_eq!(misspelt["notes"][0]["column"], 8);
}

#[test]
fn pragma_once_knows_a_file_under_any_name() {
    let header =
        "#pragma once\n#ifdef VALUE\n#undef VALUE\n#define VALUE 2\n#else\n#define VALUE 1\n#endif";
    let project = Project::new(&[("lib/v.h", header), ("copy/v.h", header)]);
    let absolute = project.path("lib/v.h").display().to_string();
    let mut cases = vec![("LIB/V.H", 1.0), (&absolute, 1.0), ("copy/v.h", 2.0)];
    #[cfg(unix)]
    std::os::unix::fs::symlink("lib", project.path("link")).unwrap();
    cases.extend(cfg!(unix).then_some(("link/v.h", 1.0)));
    for (second, value) in cases {
        let source = format!("#include \"lib/v.h\"\n#include \"{second}\"\n{SHADER}");
        project.write("a.hlsl", source);
        project.succeed("-T ps_5_0 a.hlsl -Fo a.bin");
        assert_eq!(project.value("a.bin"), value, "{second}");
    }
}

#[test]
fn files_as_people_save_them_give_the_same_bytes() {
    let text = format!("// caf\u{e9}\n#define VALUE \\\n 3\n{SHADER}");
    let project = Project::new(&[("plain.hlsl", &text)]);
    project.succeed("-T ps_5_0 plain.hlsl -Fo plain.bin");
    assert_eq!(project.value("plain.bin"), 3.0);
    let marked = format!("\u{feff}{text}");
    for saved in [
        text.replace('\n', "\r\n").into_bytes(),
        text.trim_end().into(),
        text.chars().map(|letter| letter as u8).collect(),
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ] {
        project.write("\u{e9}t\u{e9}.hlsl", saved);
        project.succeed("-T ps_5_0 \u{e9}t\u{e9}.hlsl -Fo saved.bin");
        assert_eq!(project.bytes("saved.bin"), project.bytes("plain.bin"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn names_in_a_legacy_encoding_keep_their_bytes() {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let project = Project::new(&[]);
    let path = |name: &[u8]| project.path("").join(OsStr::from_bytes(name));
    std::fs::write(path(b"caf\xe9.h"), "#define VALUE 3").unwrap();
    project.write(
        "a.hlsl",
        [b"#include \"CAF\xe9.h\"\n", SHADER.as_bytes()].concat(),
    );
    let mut command = project.command(env!("CARGO_BIN_EXE_hlslc"), "-T ps_5_0 a.hlsl -MF a.d -Fo");
    assert!(
        command
            .arg(OsStr::from_bytes(b"th\xe9.bin"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        super::value_in(&std::fs::read(path(b"th\xe9.bin")).unwrap()),
        3.0
    );
    assert!(
        project
            .bytes("a.d")
            .starts_with(b"th\xe9.bin: \\\n  a.hlsl \\\n  caf\xe9.h\n")
    );
}

#[test]
fn debug_data_keeps_the_bytes_of_a_file_name() {
    let project = Project::new(&[]);
    project.write(
        "a.hlsl",
        [b"#line 1 \"caf\xe9.h\"\n", SHADER.as_bytes()].concat(),
    );
    project.succeed("-T ps_5_0 -Zi -D VALUE=1 a.hlsl -Fo a.bin -Fc a.asm");
    let name = b"caf\xe9.h";
    for output in ["a.bin", "a.asm"] {
        let bytes = project.bytes(output);
        assert!(
            bytes.windows(name.len()).any(|part| part == name),
            "{output}"
        );
    }
}

#[test]
fn preprocessed_text_compiles_to_the_same() {
    let project = Project::new(&[("a.hlsl", SHADER)]);
    project.succeed("/P a.i /DVALUE=7 a.hlsl");
    project.succeed("-T ps_5_0 a.i -Fo a.bin");
    assert_eq!(project.value("a.bin"), 7.0);
}

#[test]
fn private_data_goes_in_and_comes_out() {
    let project = Project::new(&[("a.hlsl", SHADER), ("note", "mine")]);
    project.succeed("-T ps_5_0 -DVALUE a.hlsl -Fo plain.bin");
    project.succeed("-dumpbin plain.bin -setprivate note -Fo a.bin");
    project.succeed("-dumpbin a.bin -getprivate back");
    assert_eq!(project.text("back"), "mine");
    project.succeed("-dumpbin a.bin -Qstrip_priv -Fo a.bin");
    assert_eq!(project.bytes("a.bin"), project.bytes("plain.bin"));
}

#[test]
fn root_signatures_are_attached_extracted_and_verified() {
    let signatures = "#define FULL \"CBV(b2), DescriptorTable(SRV(t0)), StaticSampler(s0)\"\n#define SHORT \"CBV(b2)\"\n";
    let project = Project::new(&[
        ("a.hlsl", &format!("{signatures}{TEXTURED}")),
        (
            "b.hlsl",
            &format!(
                "{signatures}[RootSignature(FULL)]\nfloat4 main() : SV_Target {{ return 1; }}"
            ),
        ),
    ]);
    project.succeed(
        "-T rootsig_1_1 -E FULL a.hlsl -Fo full.bin -Fh full.h -Fd full.pdb -Zi -Qstrip_debug",
    );
    assert_has(
        &project.text("full.h"),
        "const BYTE g_FULL[] =\n{\n     68,  88,  66,  67,",
    );
    project.succeed("-T rootsig_1_1 -E SHORT a.hlsl -Fo short.bin");
    project.succeed("-T ps_5_1 a.hlsl -setrootsignature full.bin -Fo a.bin");
    project.succeed("-dumpbin a.bin -extractrootsignature out.bin");
    project.succeed("-T ps_5_1 b.hlsl -extractrootsignature -Fo own.bin");
    assert_eq!(
        [project.bytes("out.bin"), project.bytes("own.bin")],
        [project.bytes("full.bin"), project.bytes("full.bin")]
    );
    project.succeed("-dumpbin a.bin -verifyrootsignature full.bin");
    project.fail("-dumpbin a.bin -verifyrootsignature short.bin");

    project.succeed("-T rootsig_1_0 -E FULL a.hlsl -Fo older.bin");
    project
        .succeed("-T ps_5_1 b.hlsl -force_rootsig_ver rootsig_1_0 -extractrootsignature own.bin");
    assert_eq!(project.bytes("own.bin"), project.bytes("older.bin"));
}

#[test]
fn spirv_comes_from_source_and_from_bytecode() {
    let project = Project::new(&[("a.hlsl", TEXTURED)]);
    project.succeed("-T ps_5_0 a.hlsl -Fo a.dxbc");
    for input in ["-T ps_5_0 a.hlsl", "a.dxbc", "-dumpbin a.dxbc"] {
        project.succeed(&format!(
            "-spirv -fspv-target-env=vulkan1.2 -fvk-b-shift 40 all {input} -Fo a.spv"
        ));
        let module = project.words("a.spv");
        let version_1_5 = 0x1_0500;
        assert_eq!(module[..2], [spirv::MAGIC_NUMBER, version_1_5]);
        // The buffer is at b2.
        assert!(bindings_in(&module).contains(&42), "{input}");
    }
}

#[test]
fn reflect_reads_source_and_binary_alike() {
    let project = Project::new(&[("a.hlsl", TEXTURED)]);
    project.succeed("-T ps_5_0 a.hlsl -Fo a.dxbc");
    let json = project.succeed("reflect --json a.dxbc").stdout;
    assert_eq!(
        json,
        project.succeed("reflect -T ps_5_0 a.hlsl --json").stdout
    );
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let variables = &json["buffers"][0]["variables"];
    assert_eq!(variables[0]["used"], false);
    assert_eq!(variables[1]["offset"], 16);
    assert_eq!(json["bindings"][2]["register"], 2);
    assert_eq!(json["inputs"][0]["index"], 3);
    assert_has(&project.succeed("reflect a.dxbc").stdout, "b2  Look");
    project.write(
        "old.hlsl",
        "float4 tint : register(c5); float4 main() : COLOR { return tint; }",
    );
    assert_has(
        &project.succeed("reflect -T ps_2_0 old.hlsl").stdout,
        "c5  tint",
    );
}

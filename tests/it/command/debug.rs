//! Debug data through the command: the options that it records, and listings of it.

use super::{Project, assert_has};

const SHADER: &str = "#include \"k.h\"
    Texture2D t : register(t0);
    export float f(float x) { return x * K; }
    [shader(\"pixel\")] float4 main() : SV_Target { return t[uint2(0, 0)] * K; }";

fn project() -> Project {
    Project::new(&[("a.hlsl", SHADER), ("inc/k.h", "#define K 2")])
}

/// The command line in a listing of DXIL or SPIR-V.
#[track_caller]
fn recorded(listing: &str) -> String {
    let start = listing.find("\"-spirv -T").or(listing.find("\"-T\""));
    let line = listing[start.unwrap()..].lines().next().unwrap();
    line.replace(['"', '!', ',', '}'], "")
}

#[test]
fn the_recorded_options_make_the_same_binary_again() {
    let project = project();
    for options in [
        "-T ps_6_2 -Zi -denorm ftz -auto-binding-space 3 -pack-optimized -HV 2018",
        "-T ps_6_2 -Zi -denorm preserve -force-rootsig-ver rootsig_1_0 -WX -Wno-conversion",
        "-T lib_6_3 -Zi -exports g=f -exports main -default-linkage external",
        "-T lib_6_3 -Zi -export-shaders-only -Werror=comma -Wno-error=conversion",
        "-spirv -T ps_6_0 -fspv-debug=vulkan-with-source -fspv-target-env=vulkan1.2 \
            -fvk-t-shift 10 0 -fvk-s-shift 20 all -fvk-auto-shift-bindings -fvk-use-dx-layout",
        "-spirv -T ps_6_0 -fspv-debug=vulkan -fvk-bind-register t0 0 5 6 -fvk-bind-globals 1 2 \
            -fvk-use-gl-layout -fspv-entrypoint-name=go -fspv-extension=KHR -ffinite-math-only",
        "-spirv -T ps_6_6 -Zi -fspv-target-env=vulkan1.1spirv1.4 -auto-binding-space 2 \
            -fvk-bind-resource-heap 1 2 -fvk-bind-sampler-heap 3 4 -fvk-bind-counter-heap 5 6 \
            -fspv-flatten-resource-arrays -fspv-preserve-bindings -fspv-preserve-interface \
            -fspv-reflect -fvk-use-scalar-layout -fspv-use-unknown-image-format -pack-optimized \
            -fvk-use-dx-position-w -fvk-support-nonzero-base-instance -fvk-stage-io-order=alpha \
            -fvk-support-nonzero-base-vertex -fspv-enable-maximal-reconvergence",
    ] {
        let options = format!("{options} -I inc");
        project.succeed(&format!("{options} a.hlsl -Fo first -Fc listing"));
        let line = recorded(&project.text("listing"));
        for option in options.split(" -") {
            assert_has(&line, option);
        }
        project.succeed(&format!("{line} a.hlsl -Fo second"));
        assert!(project.bytes("first") == project.bytes("second"), "{line}");
    }
}

#[test]
fn recorded_folders_are_the_same_from_any_checkout() {
    for target in ["-Zi", "-spirv -fspv-debug=vulkan-with-source"] {
        let [one, two] = ["one", "second/checkout"].map(|root| {
            let project = Project::new(&[
                (&format!("{root}/a.hlsl"), SHADER),
                (&format!("{root}/inc/k.h"), "#define K 2"),
            ]);
            let paths = format!("-I {root}/inc -I {root} -fdebug-prefix-map={root}/=src/");
            project.succeed(&format!(
                "-T ps_6_0 {target} {paths} {root}/a.hlsl -Fo a -Fc l"
            ));
            assert_has(&recorded(&project.text("l")), "-I src/inc -I src");
            project.bytes("a")
        });
        assert!(one == two, "{target}");
    }
}

#[test]
fn a_recorded_word_with_a_space_is_quoted() {
    let project = project();
    project.write("options", r#"-I inc -I "my inc" -D "A=a \"b\" c\\""#);
    project.succeed("-spirv -T ps_6_0 -fspv-debug=vulkan @options a.hlsl -Fo a");
    let module = project.bytes("a");
    let text = String::from_utf8_lossy(&module);
    assert_has(&text, r#"-D "A=a \"b\" c\\""#);
    assert_has(&text, r#"-I inc -I "my inc""#);
}

#[test]
fn spirv_with_scopes_and_variables_is_listed_whole() {
    let project = project();
    for kind in ["vulkan", "vulkan-with-source"] {
        let line = format!("-spirv -T ps_6_0 -I inc -fspv-debug={kind} a.hlsl");
        project.succeed(&format!("{line} -Fo a.spv -Fc a.txt"));
        let listing = project.text("a.txt");
        assert_eq!(project.succeed(&line).stdout, listing);
        assert_eq!(project.succeed("-dumpbin a.spv").stdout, listing);
        let described = super::operands_of(&project.words("a.spv"), spirv::Op::ExtInst).len();
        assert!(described > 0);
        assert_eq!(listing.matches("= OpExtInst ").count(), described);
    }
    let whole = project.bytes("a.spv");
    project.write("cut.spv", &whole[..whole.len() - 4]);
    assert_has(&project.fail("-dumpbin cut.spv"), "cannot list the SPIR-V");
}

#[test]
fn an_output_that_spirv_lacks_is_refused_by_name() {
    let project = project();
    for option in ["-Fd", "-Fx", "-Fre", "-Fsh", "-getprivate", "-setprivate"] {
        let run = project.run(&format!("-spirv -T ps_6_0 -Zi a.hlsl -Fo a {option} b"));
        assert_ne!(run.status, Some(0));
        assert_has(&run.stderr, &format!("{option} does not apply to SPIR-V"));
    }
}

//! What moves to the CPU, and that moving it changes no result.

use hlslc::Flags;
use hlslc::diff::{Verdict, diff};
use hlslc_backend_fx::fx2::Effect;

use super::{assert_lists, binary, compile, listing};

fn effect(profile: &str, declarations: &str, body: &str) -> String {
    let (state, result) = if profile.starts_with('v') {
        ("Vertex", "POSITION")
    } else {
        ("Pixel", "COLOR")
    };
    format!(
        "float f, g; float4 v, w, rows[6]; int n; bool yes; float4x4 a, b; {declarations}
        float4 main(float4 p : TEXCOORD) : {result} {{ {body} }}
        technique {{ pass {{ {state}Shader = compile {profile} main(); }} }}"
    )
}

fn has_preshader(binary: &[u8]) -> bool {
    hlslc_backend_fx::preshader(&Effect::read(binary).unwrap().shaders[0])
        .unwrap()
        .is_some()
}

#[test]
fn a_preshader_shortens_the_shader_and_keeps_its_results() {
    let bodies = [
        "return mul(p, mul(a, b));",
        "return p / v + p / f;",
        "return p * sign(v) + sign(p);",
        "return p * (n / 2) + (p.x < n + 1);",
        "return yes && f > g ? p : v * w;",
        "return dot(p.xyz, float3(f * g, v.x, 1)) + dot(p, normalize(w));",
        "return p * rows[abs(n) % 6];",
        "return p * exp(v) + log(abs(w) + 1);",
        "if (f > g) p = frac(p * p) * (v + w); return p;",
    ];
    for profile in ["vs_2_0", "ps_2_a", "vs_3_0", "ps_3_0"] {
        for body in bodies {
            let text = effect(profile, "", body);
            let plain = compile("fx_2_0", Flags::NO_PRESHADER, &text).unwrap().bytes;
            let moved = binary("fx_2_0", &text);
            assert!(!has_preshader(&plain) && has_preshader(&moved), "{text}");
            let report = diff(&plain, &moved, &Default::default());
            assert!(
                report.verdict() == Verdict::Same && report.executed()[1] < report.executed()[0],
                "{text}\n{report}"
            );
        }
    }
}

#[test]
fn the_shader_names_only_what_it_reads_itself() {
    let bytes = binary("fx_2_0", &effect("ps_2_0", "", "return p * (v * f) + w;"));
    let shader =
        hlslc_backend_d3dbc::Shader::decode(&Effect::read(&bytes).unwrap().shaders[0]).unwrap();
    let table = shader.constant_table().unwrap().unwrap();
    assert_eq!(
        table
            .entries
            .iter()
            .map(|entry| &entry.name)
            .collect::<Vec<_>>(),
        ["w"]
    );
    assert_lists(
        &bytes,
        &["preshader mul c1, c1.x, c0 // approximately 1 instruction used"],
    );
}

#[test]
fn vectors_from_an_unrolled_loop_get_a_register_each() {
    let body = "for (int i = 0; i < 3; i++) p.xyz = frac(p.xyz + rows[i].xyz * f); return p;";
    assert_lists(
        &binary("fx_2_0", &effect("ps_2_0", "", body)),
        &["mul c0.xyz, ", "mul c1.xyz, ", "mul c2.xyz, "],
    );
}

#[test]
fn vs_1_1_multiplies_for_a_whole_power() {
    let listing = listing(&binary(
        "fx_2_0",
        &effect("vs_1_1", "", "return pow(p.x, 40);"),
    ));
    assert_eq!(listing.matches("mul ").count(), 6, "{listing}");
    assert!(!listing.contains("log"), "{listing}");
}

#[test]
fn a_uniform_with_a_register_stays_in_the_shader() {
    assert!(!has_preshader(&binary(
        "fx_2_0",
        &effect(
            "ps_2_0",
            "float4 own : register(c7);",
            "return p * (own * f);"
        )
    )));
}

#[test]
fn a_shader_whose_preshader_would_take_too_many_registers_goes_without() {
    let body = "for (int i = 0; i < 6; i++) for (int j = 0; j < 6; j++) p = p * (rows[i] - rows[j].wzyx) + p.yzwx; return p;";
    assert!(has_preshader(&binary(
        "fx_2_0",
        &effect("ps_3_0", "", body)
    )));
    assert!(!has_preshader(&binary(
        "fx_2_0",
        &effect("ps_2_b", "", body)
    )));
}

/// MojoShader cannot index in a preshader or write `b` and `i` registers, its dot product fills its
/// whole width, and its exponential has another base.
#[test]
fn preshaders_keep_to_what_mojoshader_runs() {
    let body = "[branch] if (f > g) p *= rows[n]; [loop] for (int i = 0; i < n * 2; i++) p *= p; return p + exp2(dot(v, w));";
    let listing = listing(&binary("fx_2_0", &effect("ps_3_0", "", body)));
    let (preshader, shader) = listing
        .split_once("preshader")
        .unwrap()
        .1
        .split_once("ps_3_0")
        .unwrap();
    assert!(
        preshader.contains("dot r") && !preshader.contains('[') && !preshader.contains(" o"),
        "{preshader}"
    );
    assert!(
        preshader.contains(".x, (2) mul") && preshader.contains("log r"),
        "{preshader}"
    );
    assert!(
        shader.contains("defi i0, 255") && !shader.contains("if b"),
        "{shader}"
    );
}

#[test]
fn an_array_bounds_a_loop_that_vs_2_0_cannot_count() {
    let body = "float weights[4] = (float[4])p; float4 sum = 0; for (int i = 0; i < n % 4 - 1; i++) sum += weights[i] * rows[i]; return sum;";
    let [unrolled, looped] =
        ["vs_2_0", "vs_3_0"].map(|profile| binary("fx_2_0", &effect(profile, "", body)));
    assert_eq!(
        diff(&looped, &unrolled, &Default::default()).verdict(),
        Verdict::Same
    );
}

//! The variables, states and shaders of `fx_4_0`, `fx_4_1` and `fx_5_0`.

use hlslc::Flags;
use hlslc_backend_fx::fx4::Effect;

use super::{PARTICLES, assert_lists, assert_refused, binary, compile, listing};

fn with_pass(states: &str) -> String {
    format!(
        "uint u, us[4]; float f; DepthStencilState d; BlendState b;
        float4 place(uniform float k) : SV_Position {{ return k; }}
        float4 shade(float4 colour : COLOR) : SV_Target {{ return colour; }}
        VertexShader late = compile vs_5_0 place(1);
        technique10 T {{ pass P {{ {states} }} }}"
    )
}

#[test]
fn the_example_keeps_its_declarations() {
    for profile in ["fx_4_0", "fx_4_1", "fx_5_0"] {
        assert_lists(
            &binary(profile, PARTICLES),
            &[
                "Look Looks[2]; // Offset: 0, size: 84 uint Layer; // Offset: 84, size: 4",
                r#"cbuffer Frame : register(b1) { float4x4 ViewProjection; // Offset: 0, size: 64 float Step < String Unit = "s"; > = 0.25;"#,
                "{ Filter = uint(MIN_MAG_MIP_LINEAR /* 21 */); AddressU = uint(CLAMP /* 3 */); }",
                r#"/* Stream out decl: "SV_Position; VELOCITY" */; PixelShader = NULL;"#,
                "AB_BlendFactor = float4(0, 0, 0, 0); AB_SampleMask = uint(0xffffffff); BlendState = Blends[eval(",
            ],
        );
    }
}

#[test]
fn a_blend_state_with_no_index_sets_every_target_after_4_0() {
    let count = |profile| {
        listing(&binary(profile, PARTICLES))
            .matches("SRC_ALPHA")
            .count()
    };
    assert_eq!(["fx_4_0", "fx_4_1", "fx_5_0"].map(count), [1, 8, 8]);
}

#[test]
fn a_child_effect_leaves_what_is_shared_to_its_pool() {
    let shared = |profile, flags| {
        let effect = Effect::read(&compile(profile, flags, PARTICLES).unwrap().bytes).unwrap();
        effect
            .shared
            .buffers
            .iter()
            .map(|buffer| buffer.name.to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(shared("fx_4_0", Flags::CHILD_EFFECT), ["Frame"]);
    assert!(
        shared("fx_4_0", Flags::empty()).is_empty()
            && shared("fx_5_0", Flags::CHILD_EFFECT).is_empty()
    );
}

#[test]
fn equal_compiles_share_one_shader() {
    let text = "float4 f(uniform float k) : SV_Position { return k; }
        VertexShader all[3] = { compile vs_4_0 f(1), compile vs_4_0 f(2), compile vs_4_0 f(3 - 2) };";
    assert_eq!(
        Effect::read(&binary("fx_4_0", text)).unwrap().shaders.len(),
        2
    );
}

#[test]
fn each_assignment_has_its_form() {
    for (value, listed) in [
        ("3", "uint(3)"),
        ("u", "u"),
        // The loader counts words, and each element has a register.
        ("us[2]", "us[8]"),
        ("us[u]", "us[u]"),
        ("f", "eval(ftou expr.x, f.x)"),
        ("u + 1", "eval(iadd expr.x, u.x, (1))"),
    ] {
        let bytes = binary(
            "fx_4_0",
            &with_pass(&format!("SetDepthStencilState(d, {value});")),
        );
        assert_lists(
            &bytes,
            &[&format!("DS_StencilRef = {listed}; DepthStencilState = d;")],
        );
    }
}

#[test]
fn groups_and_interfaces_belong_to_5_0() {
    let text = "interface Light { float4 shine(); };
        class Lamp : Light { float4 colour; float4 shine() { return colour; } };
        Lamp lamps[2];
        Light first = lamps[0];
        float4 shade(Light light) : SV_Target { return light.shine(); }
        fxgroup Indoors { technique11 Lit { pass { SetPixelShader(BindInterfaces(CompileShader(ps_5_0, shade()), lamps[1])); } } }";
    assert_lists(
        &binary("fx_5_0", text),
        &[
            "Light first = lamps[0];",
            "fxgroup Indoors",
            "Interface parameter 0 bound to: lamps[1]",
        ],
    );
    let older = Effect::read(&binary("fx_4_0", text)).unwrap();
    assert!(older.interfaces.is_empty() && older.groups[0].techniques.is_empty());
}

#[test]
fn bad_effects_are_refused() {
    for (states, reason) in [
        (
            "SetBlendState(d, float4(0, 0, 0, 0), 0);",
            "a variable of its own type",
        ),
        ("SetBlendState(b, 0, 0);", "four numbers"),
        ("SetDepthStencilState(d, us[4]);", "X3504"),
        ("SetVertexShader(late);", "cannot hold a vs_5_0"),
        ("SetHullShader(NULL);", "cannot be set here"),
        ("ZEnable = true;", "no state 'ZEnable'"),
        (
            "SetVertexShader(compile vs_4_0 place(1)); SetPixelShader(compile ps_4_0 shade());",
            "COLOR0 has no vs output",
        ),
    ] {
        assert_refused("fx_4_0", &with_pass(states), reason);
    }
    for (text, reason) in [
        (
            "uint u; RasterizerState r { CullMode = u; };",
            "must be a constant",
        ),
        (
            "sampler s = sampler_state { MinFilter = Linear; };",
            "/Gec ignores it",
        ),
        ("Texture2D t[2][2];", "only one dimension"),
        ("shared float f;", "share its cbuffer"),
        (
            "technique10 { pass A { } pass A { } }",
            "already has a pass 'A'",
        ),
    ] {
        assert_refused("fx_4_0", text, reason);
    }
}

#[test]
fn a_computed_index_after_a_very_long_name_is_listed() {
    let name = "a".repeat(66_000);
    let pass = format!("SetBlendState({name}[i * 2 + 1], float4(0, 0, 0, 0), 0);");
    let text = format!("int i; BlendState {name}[4]; technique10 {{ pass {{ {pass} }} }}");
    assert_lists(&binary("fx_4_0", &text), &[&format!("{name}[eval(")]);
}

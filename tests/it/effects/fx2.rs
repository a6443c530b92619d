//! The parameters, states and shaders of `fx_2_0`.

use hlslc_backend_fx::fx2::{Effect, Value};

use super::{SPRITE, assert_lists, assert_refused, binary};

fn with_pass(states: &str) -> String {
    format!(
        "float f; int i; texture t; sampler s;
        stateblock opaque = stateblock_state {{ AlphaBlendEnable = false; CullMode = None; }};
        float4 shade(uniform float k) : COLOR {{ return k; }}
        technique T {{ pass P {{ {states} }} }}"
    )
}

/// The operation, index and words of each constant state.
#[track_caller]
fn states(text: &str) -> Vec<(u32, u32, Vec<u32>)> {
    let mut effect = Effect::read(&binary("fx_2_0", &with_pass(text))).unwrap();
    let states = effect
        .techniques
        .remove(0)
        .passes
        .remove(0)
        .states
        .into_iter();
    states
        .map(|state| {
            if let Value::Numbers(words) = state.value {
                (state.operation, state.index, words)
            } else {
                panic!("{state:?}")
            }
        })
        .collect()
}

#[test]
fn the_example_keeps_its_declarations() {
    assert_lists(
        &binary("fx_2_0", SPRITE),
        &[
            "float4x4 World : WORLD; shared float4x4 ViewProjection;",
            r#"float3 Tint < string UIName = "Tint"; float2 Range = { 0, 4 }; > = { 1, 0.5, 0.25 };"#,
            "{ Texture = (Image); MagFilter = LINEAR; MinFilter = LINEAR; MipFilter = LINEAR; AddressU = CLAMP; }",
            "ColorWriteEnable = 7;",
        ],
    );
}

/// MojoShader runs no other form, and expects the array in the first registers.
#[test]
fn a_selector_is_one_move() {
    let bytes = binary("fx_2_0", SPRITE);
    assert_lists(
        &bytes,
        &["PixelShader = (Shaders[eval(mov expr.x, ShaderOfStyle[0][Style.x].x)]);"],
    );
    let effect = Effect::read(&bytes).unwrap();
    let hlslc_backend_fx::fx2::Source::Selector { index, .. } =
        &effect.techniques[0].passes[0].states[1].source
    else {
        panic!("{effect:?}")
    };
    let registers: Vec<_> = index
        .inputs
        .entries
        .iter()
        .map(|entry| (&*entry.name, entry.register, entry.count))
        .collect();
    assert_eq!(registers, [("ShaderOfStyle", 0, 3), ("Style", 3, 1)]);
}

#[test]
fn states_have_the_numbers_of_direct3d() {
    // Each is a position in the loader's table of states, an index, and the value in `d3d9types.h`.
    assert_eq!(
        states("cullmode = CCW; FogEnd = 2;"),
        [(8, 0, vec![3]), (19, 0, vec![2f32.to_bits()])]
    );
    assert_eq!(
        states("VertexBlend = 2Weights; ColorArg1[3] = Texture | Complement;"),
        [(58, 0, vec![2]), (105, 3, vec![18])]
    );
    assert_eq!(
        states("FVF = XYZ | TEX2 | TEXCOORDSIZE3_1;"),
        [(122, 0, vec![0x40202])]
    );
    assert_eq!(
        states("Filter[1] = MIN_POINT_MAG_MIP_LINEAR;"),
        [(169, 1, vec![2]), (170, 1, vec![1]), (171, 1, vec![2])]
    );
    assert_eq!(
        states("PixelShader = NULL; Sampler[0] = NULL;"),
        [(147, 0, vec![0])]
    );
}

/// FXC keeps only the first number of a constructor.
#[test]
fn a_vector_is_stored_whole() {
    let wanted = [(137, 2, [0f32, -1.0, 0.5].map(f32::to_bits).to_vec())];
    assert_eq!(states("LightDirection[2] = { 0, -1, 0.5 };"), wanted);
    assert_eq!(states("LightDirection[2] = float3(0, -1, 0.5);"), wanted);
}

#[test]
fn the_last_assignment_wins() {
    assert_eq!(
        states("CullMode = Sideways; ZEnable = 1; CullMode = CW;"),
        [(0, 0, vec![1]), (8, 0, vec![2])]
    );
    assert_eq!(
        states("AlphaBlendEnable = true; StateBlock = (opaque); CullMode = CW;"),
        [(13, 0, vec![0]), (8, 0, vec![2])]
    );
}

#[test]
fn assembly_is_stored_as_it_assembles() {
    let text = "; first\n ps_1_1\n tex t0 ; don't end here }\n mul_x2 r0, t0, 1-v0\n";
    let effect = Effect::read(&binary(
        "fx_2_0",
        &with_pass(&format!("PixelShader = asm {{ {text} }};")),
    ))
    .unwrap();
    assert_eq!(
        effect.shaders,
        [hlslc_backend_d3dbc::assemble(text).unwrap().encode()]
    );
}

#[test]
fn a_sampler_parameter_needs_no_argument() {
    let text =
        "float4 f(float2 uv : TEXCOORD, sampler s : register(s1)) : COLOR { return tex2D(s, uv); }
        technique { pass { PixelShader = compile ps_2_0 f(); } }";
    assert_lists(&binary("fx_2_0", text), &["dcl_2d s1"]);
}

#[test]
fn the_declarations_of_direct3d_10_are_left_out() {
    let text =
        "BlendState b { BlendEnable[0] = true; }; float f; technique10 New { } technique Old { }
        float4 shade() : SV_Target { return 1; } PixelShader p = CompileShader(ps_4_0, shade());";
    let effect = Effect::read(&binary("fx_2_0", text)).unwrap();
    assert!(effect.shaders.is_empty());
    assert_eq!(
        effect
            .parameters
            .iter()
            .map(|parameter| &parameter.ty.name)
            .collect::<Vec<_>>(),
        ["f", "p"]
    );
    assert_eq!(
        effect
            .techniques
            .iter()
            .map(|technique| &technique.name)
            .collect::<Vec<_>>(),
        ["Old"]
    );
}

#[test]
fn bad_states_are_refused() {
    for (states, reason) in [
        ("Sideways = 1;", "no state 'Sideways'"),
        ("CullMode = Sideways;", "'Sideways' is not declared"),
        ("CullMode = i ? CW : CCW;", "X3517"),
        ("CullMode = i & 1;", "X3535"),
        ("ZEnable[0] = 1;", "takes no index"),
        ("ColorOp[8] = Add;", "no index above 7"),
        ("Texture[0] = <s>;", "takes a parameter of type Texture"),
        ("FogStart = float2(1, 2);", "takes one number"),
        ("FogStart = tex2D(s, f).x;", "X4532"),
        ("StateBlock = (s);", "takes a stateblock"),
        ("VertexShader = compile ps_2_0 shade(1);", "wrong stage"),
        (
            "PixelShader = compile ps_4_0 shade(1);",
            "cannot hold a ps_4_0",
        ),
        (
            "PixelShader = asm { ps_2_0\nfrobnicate r0 };",
            "a.fx(5,1): error X2000",
        ),
    ] {
        assert_refused("fx_2_0", &with_pass(states), reason);
    }
    assert_refused("fx_2_0", "float f;", "at least one 'technique'");
    assert_refused(
        "fx_2_0",
        "struct S { float4x4 m[4096]; }; S s[4096]; technique { }",
        "components",
    );
}

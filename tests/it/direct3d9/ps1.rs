//! `ps_1_x`, whose machine is unlike the later ones.

use hlslc::Flags;

use super::{agree, shows};

#[test]
fn early_pixel_shaders_use_modifiers_and_both_pipes() {
    let text = "sampler s; float4 main(float2 uv : TEXCOORD2, float4 c : COLOR) : COLOR {
        float4 t = tex2D(s, uv);
        return float4(saturate((1 - t.rgb) * c.rgb * 2), t.a + c.a);
    }";
    shows(
        "ps_1_1",
        text,
        &[
            "// s s2 1",
            "tex t2",
            "mul_x2_sat r0.xyz, 1-t2, v0",
            "+ add r0.w, t2.w, v0.w",
        ],
    );
}

#[test]
fn an_early_pixel_shader_may_choose_by_any_component() {
    for component in ["r", "b", "a"] {
        let text = format!(
            "float4 main(float4 p : COLOR0, float4 q : COLOR1) : COLOR {{ return p.{component} > 0.5 ? p : q; }}"
        );
        agree([
            ("ps_3_0", Flags::empty(), &text),
            ("ps_1_1", Flags::empty(), &text),
        ]);
    }
}

#[test]
fn a_dependent_read_takes_a_later_stage_or_the_second_phase() {
    let text = "sampler s, t; float4 main(float2 uv : TEXCOORD, float4 c : COLOR) : COLOR {
        float4 offset = tex2D(s, uv);
        return tex2D(t, offset.gb) * c;
    }";
    shows(
        "ps_1_1",
        text,
        &["tex t0", "texreg2gb t1, t0", "mul r0, t1, v0"],
    );
    shows("ps_1_4", text, &["texld r0, t0", "phase", "texld r1, r"]);
    for profile in ["ps_1_1", "ps_1_4"] {
        agree([
            ("ps_3_0", Flags::empty(), text),
            (profile, Flags::empty(), text),
        ]);
    }
}

//! The registers of uniforms and samplers, and what computed indices read. The sizes are FXC's.

use super::{compile, listing, means, shader, shows};

#[test]
fn an_indexed_uniform_keeps_the_registers_that_the_index_can_reach() {
    let pair = "struct Pair { float4 a[4]; float4 b[4]; };";
    // The declaration, the read, and the size in a vertex shader and in a pixel shader.
    let rows = [
        ("Pair u;", "u.a[k]", 8, 4),
        ("Pair u;", "u.b[k]", 8, 8),
        ("Pair u[3];", "u[k].a[1]", 24, 18),
        ("Pair u[3];", "u[1].a[k]", 24, 12),
        ("Pair u[3];", "u[j].a[k]", 24, 20),
        ("float4 u[3][4];", "u[1][k]", 12, 8),
        ("row_major float4x4 u[3];", "u[1][k]", 12, 8),
        ("float4 u[9];", "u[k]", 9, 9),
        ("float4 u[9];", "u[min(k, 3)]", 4, 4),
        ("float4 u[9];", "u[saturate(p.x) * 3]", 4, 4),
        ("float4 u[9];", "u[k % 3]", 4, 4),
        ("float4 u[9];", "u[frac(p.x) * 4]", 4, 4),
        ("float4 u[9];", "u[(int)(frac(p.x) * 4)]", 4, 4),
        ("float4 u[9];", "u[p.x > 0]", 2, 2),
    ];
    for (declaration, read, vertex, pixel) in rows {
        for (profile, size) in [("vs_3_0", vertex), ("ps_3_0", pixel)] {
            let text = shader(
                profile,
                &format!("{pair} {declaration} int j, k;"),
                &format!("p = {read};"),
            );
            assert!(
                listing(profile, &text).contains(&format!("// u c0 {size}")),
                "{profile} {declaration} {read}"
            );
        }
    }
}

#[test]
fn a_pixel_shader_reads_zeros_outside_an_array() {
    means(
        "ps_2_0",
        "float4 a[2]; int k;",
        "p = a[k];",
        "p = k == 0 ? a[0] : k == 1 ? a[1] : 0;",
    );
}

#[test]
fn an_index_outside_a_vector_or_a_local_array_reads_zeros() {
    let meaning = "p = k == 0 ? p.x : k == 1 ? p.y : 0;";
    means("vs_2_0", "int k;", "float2 v = p.xy; p = v[k];", meaning);
    means("ps_2_0", "int k;", "float2 v = p.xy; p = v[k];", meaning);
    means(
        "ps_2_0",
        "int k;",
        "float a[2] = { p.x, p.y }; p = a[k];",
        meaning,
    );
}

#[test]
fn a_local_copy_may_span_two_members() {
    let declarations = "struct Pair { float4 a[2]; float4 b[2]; }; Pair u; int k;";
    let copy = "float4 all[3] = { u.a[0], u.a[1], u.b[0] }; p = all[clamp(k, 0, 2)];";
    means(
        "ps_3_0",
        declarations,
        copy,
        "p = k < 1 ? u.a[0] : k < 2 ? u.a[1] : u.b[0];",
    );
}

#[test]
fn an_index_that_is_cast_is_truncated() {
    for profile in ["vs_2_0", "ps_2_0"] {
        means(
            profile,
            "float4 a[2];",
            "int i = clamp(p.x, -0.5, 1); p = a[i];",
            "p = p.x >= 1 ? a[1] : a[0];",
        );
    }
}

#[test]
fn flags_in_a_matrix_are_numbered_row_by_row() {
    shows(
        "vs_3_0",
        &shader("vs_3_0", "bool2x3 m;", "[branch] if (m[1][0]) p *= p;"),
        &["// m b0 4", "if b3"],
    );
}

#[test]
fn the_samplers_of_an_array_may_read_different_kinds_of_texture() {
    let mixed = "p = texCUBE(s[2], p.xyz) * tex2D(s[0], p.xy);";
    let text = shader("ps_2_0", "sampler s[4] : register(s1);", mixed);
    shows(
        "ps_2_0",
        &text,
        &[
            "// sampler2D s[4];",
            "// s s1 3",
            "dcl_2d s1",
            "dcl_cube s3",
        ],
    );
    let one_element = shader("ps_2_0", "sampler s[4];", &mixed.replace("s[2]", "s[0]"));
    let refusal = compile("ps_2_0", "main", hlslc::Flags::empty(), &one_element).unwrap_err();
    assert!(refusal.to_string().contains("X4539"));
}

#[test]
fn numbers_that_a_pragma_promises_are_not_defined() {
    let pragma = "#pragma def (vs, c0, 0.0f, 1.0f, 2.0f, 0.5f)\n float4 k;";
    let text = shader("vs_2_0", pragma, "p = (p + 0.5) * k + 7;");
    shows(
        "vs_2_0",
        &text,
        &["// k c1 1", "def c2, 7, 0, 0, 0", "add r0, v0, c0.w"],
    );
    shows(
        "ps_2_0",
        &shader("ps_2_0", pragma, "p = (p + 0.5) * k;"),
        &["// k c0 1", "def c1, 0.5"],
    );
}

#[test]
fn pairs_whose_objects_name_a_register_come_first() {
    let declarations = "Texture2D t, u : register(t5); SamplerState a, b : register(s4);";
    let body = "p = t.Sample(a, p.xy) + u.Sample(a, p.xy) + t.Sample(b, p.xy) + u.Sample(b, p.xy);";
    shows(
        "ps_3_0",
        &shader("ps_3_0", declarations, body),
        &["// b+u s0", "// b+t s1", "// a+u s2", "// a+t s3"],
    );
}

#[test]
fn an_array_of_textures_goes_before_a_longer_array_of_samplers() {
    let text = |element: u32| {
        format!(
            "sampler2D a[5]; Texture2D t[2]; SamplerState s;
            float4 main(float2 p : TEXCOORD) : COLOR {{
                return tex2D(a[4], p) + t[{element}].Sample(s, p);
            }}"
        )
    };
    shows("ps_3_0", &text(1), &["// s+t s0 2", "// a s2 5"]);
    shows("ps_3_0", &text(0), &["// a s0 5", "// s+t s5 1"]);
}

#[test]
fn the_register_of_a_parameter_does_not_bring_its_pair_forward() {
    let text = "Texture2D t, u; SamplerState s;
        float4 main(float2 p : TEXCOORD, uniform SamplerState q : register(s5)) : COLOR {
            return t.Sample(q, p) + u.Sample(s, p);
        }";
    shows("ps_3_0", text, &["// s+u s0 1", "// $q+t s1 1"]);
}

#[test]
fn a_pair_of_a_sampler_and_a_texture_has_the_columns_of_a_texel() {
    let textures = "Texture2D<float2> a; texture2D b; TextureCube<half3> c; SamplerState s;";
    let body = "p = a.Sample(s, p.xy).x + b.Sample(s, p.xy) + c.Sample(s, p.xyz).x;";
    let text = shader("ps_2_0", textures, body);
    let bytes = compile("ps_2_0", "main", hlslc::Flags::empty(), &text).unwrap();
    let pairs = hlslc::reflect(&bytes).unwrap().resources;
    let columns: Vec<_> = pairs.iter().map(|it| it.constants[0].ty.columns).collect();
    assert_eq!(columns, [2, 4, 3]);
}

//! The layouts of buffers, and what reflection says of their variables.

use hlslc::reflection::Constant;

use super::{interface, returning};

#[track_caller]
fn constants(declarations: &str, expression: &str) -> Vec<Constant> {
    interface("ps_5_0", &returning(declarations, expression))
        .resources
        .pop()
        .unwrap()
        .constants
}

/// Each variable as `name@offset+size`, in a buffer that has a `z`.
#[track_caller]
fn layout(declarations: &str) -> String {
    let describe = |it: &Constant| format!("{}@{}+{}", it.name, it.offset, it.size);
    constants(declarations, "z")
        .iter()
        .map(describe)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn vectors_share_registers_but_never_straddle_them() {
    assert_eq!(
        layout("float a; float3 b; float3 c; float2 d; float z;"),
        "a@0+4 b@4+12 c@16+12 d@32+8 z@40+4"
    );
    assert_eq!(
        layout("float a; double b; min16float c; float z;"),
        "a@0+4 b@8+8 c@16+4 z@32+4"
    );
}

#[test]
fn aggregates_start_a_register_and_leave_their_last_open() {
    assert_eq!(
        layout("float a; float b[2]; float z;"),
        "a@0+4 b@16+20 z@36+4"
    );
    assert_eq!(
        layout("float2x3 a; row_major float2x3 b; float z;"),
        "a@0+40 b@48+28 z@76+4"
    );
    assert_eq!(
        layout("struct S { float x; }; struct E {}; float a; S b; E e; float z;"),
        "a@0+4 b@16+4 z@32+4"
    );
    assert_eq!(
        layout("struct S { float2 x; Texture2D t[2]; float y; }; S s; float z;"),
        "s@0+20 z@20+4"
    );
}

#[test]
fn an_array_of_objects_ends_a_register() {
    assert_eq!(layout("float a; Texture2D t; float z;"), "a@0+4 z@4+4");
    assert_eq!(layout("float a; Texture2D t[2]; float z;"), "a@0+4 z@16+4");
    assert_eq!(
        layout("struct S { float a; Texture2D t[2]; }; S s; float z;"),
        "s@0+4 z@16+4"
    );
}

#[test]
fn a_register_means_nothing_in_a_cbuffer_or_on_a_parameter() {
    let source =
        "float main(uniform float a, uniform float b : register(c4)) : SV_Target { return a + b; }";
    assert_eq!(
        interface("ps_5_0", source).resources[0].constants[0].name,
        "a"
    );
    assert_eq!(
        layout("cbuffer B { float2x2 a; float z : register(c4); }"),
        "a@0+24 z@24+4"
    );
}

#[test]
fn a_hull_shader_binds_the_buffers_of_its_control_points_first() {
    let source = r#"cbuffer Patch { float level; } cbuffer Point { float4 shift; }
        void constants(out float factors[2] : SV_TessFactor) { factors[0] = factors[1] = level; }
        [domain("isoline")] [partitioning("integer")] [outputtopology("line")]
        [outputcontrolpoints(1)] [patchconstantfunc("constants")]
        float4 main() : POSITION { return shift; }"#;
    let first = |profile| {
        interface(profile, source)
            .resources
            .into_iter()
            .find(|it| it.register == Some(0))
            .unwrap()
    };
    assert_eq!(first("hs_5_0").name, "Point");
    assert_eq!(first("hs_5_1").name, "Patch");
}

#[test]
fn a_placed_double_moves_on_to_where_it_fits() {
    assert_eq!(
        layout("cbuffer B { float z : packoffset(c0); double d : packoffset(c0.y); }"),
        "z@0+4 d@8+8"
    );
    assert_eq!(
        layout("cbuffer B { float z : packoffset(c0); double2 d : packoffset(c0.z); }"),
        "z@0+4 d@16+16"
    );
}

#[test]
fn a_struct_lists_its_empty_members_and_counts_its_objects() {
    let found = constants(
        "struct E {}; struct S : E { float x; E e; Texture2D t[2]; }; S s;",
        "s.x",
    );
    assert_eq!(
        found[0]
            .ty
            .members
            .iter()
            .map(|member| &member.name)
            .collect::<Vec<_>>(),
        ["$super", "x", "e"]
    );
    assert_eq!(found[0].ty.columns, 3);
}

#[test]
fn what_the_source_places_comes_first() {
    assert_eq!(
        layout("float z; float4 a : register(c3); float b : register(c1);"),
        "a@48+16 b@16+4 z@64+4"
    );
    assert_eq!(
        layout("cbuffer B { float a[2] : packoffset(c0); float z : packoffset(c0.y); }"),
        "a@0+20 z@4+4"
    );
}

#[test]
fn in_model_5_1_the_rest_follows_the_last_declared_place() {
    let text = returning(
        "float z; float4 a : register(c9); float b : register(c2);",
        "z",
    );
    let offset_of_z = |target| interface(target, &text).resources[0].constants[2].offset;
    assert_eq!(offset_of_z("ps_5_0"), 9 * 16 + 16);
    assert_eq!(offset_of_z("ps_5_1"), 2 * 16 + 4);
    let foreign = returning("float z; float a : register(vs, c9);", "z");
    assert_eq!(interface("ps_5_1", &foreign).resources[0].size, 16);
    let mixed = returning("float a : register(c0); min16float z;", "z");
    assert_eq!(
        interface("ps_5_1", &mixed).resources[0].constants[1].offset,
        4
    );
}

#[test]
fn precisions_share_a_register_inside_a_placed_struct() {
    let mixed = "struct S { float a; min16float b; };";
    assert_eq!(
        layout(&format!("{mixed} S s; min16float z;")),
        "s@0+20 z@20+4"
    );
    assert_eq!(
        layout(&format!("{mixed} S s : register(c0); min16float z;")),
        "s@0+8 z@8+4"
    );
}

#[test]
fn an_effect_and_its_shader_agree_on_offsets() {
    let text = "float a; Texture2D t[2]; float z; float4 main() : SV_Target { return z; }
        technique10 T { pass { SetPixelShader(CompileShader(ps_4_0, main())); } }";
    let listing = super::listing("fx_4_0", text);
    let offsets = listing
        .lines()
        .filter(|line| line.contains(" z;"))
        .filter_map(|line| line.split_once("Offset:"));
    assert_eq!(
        offsets
            .map(|(_, rest)| &rest.trim_start()[..1])
            .collect::<Vec<_>>(),
        ["4", "4"]
    );
}

#[test]
fn a_type_has_the_name_that_was_written() {
    let found = constants(
        "typedef float3 Colour; typedef struct { Colour tint; } Light; Light light;",
        "light.tint.x",
    );
    assert_eq!(found[0].ty.name, "Light");
    assert_eq!(found[0].ty.members[0].ty.name, "Colour");
}

#[test]
fn a_structured_element_is_packed_tightly() {
    let element = &constants(
        "struct S { float3 a; float2x2 m; double d; }; StructuredBuffer<S> s;",
        "s[0].a.x",
    )[0];
    assert_eq!(
        element
            .ty
            .members
            .iter()
            .map(|member| member.offset)
            .collect::<Vec<_>>(),
        [0, 12, 32]
    );
    assert_eq!(element.size, 40);
}

#[test]
fn only_what_the_optimised_code_reads_is_used() {
    let used = |declarations, expression| {
        constants(declarations, expression)
            .iter()
            .map(|it| it.used)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        used("float a, b, c[4]; uint i;", "float2(a, b).y + c[i]"),
        [false, true, true, true]
    );
    assert_eq!(
        used(
            "cbuffer B { float a[2] : packoffset(c0); float b : packoffset(c0.y); }",
            "b"
        ),
        [false, true]
    );
}

#[test]
fn an_indexed_array_may_alias_named_constants() {
    let declarations =
        "cbuffer B { float4 first : packoffset(c0); float4 all[8] : packoffset(c0); } uint i;";
    let listing = super::listing("ps_5_0", &returning(declarations, "all[i] + first"));
    assert!(
        listing.contains("dcl_constantbuffer CB1[8], dynamicIndexed"),
        "{listing}"
    );
}

#[test]
fn defaults_are_laid_out_as_the_buffer_is() {
    let words = |constant: &Constant| {
        constant
            .default
            .as_ref()
            .unwrap()
            .chunks(4)
            .map(|word| u32::from_le_bytes(word.try_into().unwrap()))
            .collect::<Vec<_>>()
    };
    let found = constants("int2x2 m = {1, 2, 3, 4}; bool b = true;", "b");
    assert_eq!(words(&found[0]), [1, 2, 0, 0, 3, 4]);
    assert_eq!(words(&found[1]), [u32::MAX]);
}

#[test]
fn a_struct_says_where_its_textures_are() {
    let found = constants(
        "Texture2D first; struct S { float x; Texture2D t, idle; }; S s;",
        "first.Load(0) + s.t.Load(0) + s.x",
    );
    assert_eq!((found[0].textures, found[0].samplers), (Some((1, 1)), None));
}

#[test]
fn uniform_parameters_have_a_buffer_of_their_own() {
    let text = "float g; float4 main(uniform float p, uniform Texture2D t) : SV_Target { return g + p + t.Load(0); }";
    let names: Vec<_> = interface("ps_5_0", text)
        .resources
        .into_iter()
        .map(|resource| resource.name)
        .collect();
    assert_eq!(names, ["$t", "$Globals", "$Params"]);
}

#[test]
fn the_textures_of_a_structs_old_samplers_start_at_the_first_in_use() {
    let text = returning(
        "struct S { sampler a, b, c; float x; }; S s;",
        "tex2D(s.b, 0) + tex2D(s.c, s.x)",
    );
    let buffer = interface("ps_5_0 /Gec", &text).resources.pop().unwrap();
    assert_eq!(buffer.constants[0].textures, Some((1, 2)));
    assert_eq!(buffer.constants[0].samplers, Some((0, 3)));
}

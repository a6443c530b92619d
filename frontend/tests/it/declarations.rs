//! Variables, types, structs, classes and effect syntax.

use hlslc_common::{Flags, Profile};

use crate::{check_as, module, shader, verdicts, verdicts_as};

#[test]
fn variables_get_fxcs_verdicts() {
    verdicts(&[
        ("ok", "float a[] = {1, 2,}, half = a[1], sample = half;"),
        ("ok", "DWORD a = 1; VECTOR b = a; unsigned int c = b.x;"),
        ("ok", "static const int zero; @ float a[zero + 1];"),
        ("ok", "float f(center float center) { return center; } @"),
        ("W3207", "const float g = 1; @"),
        ("E3000", "float line;"),
        ("E3003", "float a; int a;"),
        ("E3004", "p.x = missing;"),
        ("E3007", "for (static int i = 0; i < 2; i++);"),
        ("E3011", "float a; float b = a; @"),
        ("E3012", "const float a;"),
        ("E3017", "float2 a = {1, 2, 3};"),
        ("E3025", "float g; @ g = 1;"),
        ("E3036", "float p;"),
        ("E3048", "const const float a = 1;"),
        ("E3058", "int n = 2; float a[n];"),
        ("E3059", "float a[256][257];"),
        ("E3074", "float a[];"),
        ("E3075", "float2 a[] = {1, 2, 3};"),
        ("E3077", "row_major float a;"),
        ("E3650", "half g; @"),
        ("ok", "half weights[2]; @"),
        ("E3679", "globallycoherent Texture2D t; @"),
        ("E3691", "static float a = p.x;"),
    ]);
}

#[test]
fn structs_and_classes_get_fxcs_verdicts() {
    verdicts(&[
        (
            "ok",
            "struct S { float f() { return a; } float a; }; @ S s = {1}; s.f();",
        ),
        (
            "ok",
            "struct S { static float a; }; static float S::a = 2; @ p = S::a;",
        ),
        (
            "ok",
            "struct S { float a; }; struct T : S { float b; }; @ T t = {1, 2}; S s = (S)t;",
        ),
        (
            "ok",
            "interface I { float f(); }; class C : I { float f() { return 1; } }; @ C c; I i = c; i.f();",
        ),
        (
            "E3017",
            "struct S { float a; }; struct T : S { float b; }; @ T t = {1, 2}; S s = t;",
        ),
        (
            "E3020",
            "struct S { float a; }; @ S s = {1}; s = p.x ? s : s;",
        ),
        (
            "E3097",
            "struct S { float a; static float f() { return a; } }; @",
        ),
        (
            "E3098",
            "struct S { float f(); }; float S::g() { return 1; } @",
        ),
        ("E3099", "struct S { static void f() {} }; @ S s; s.f();"),
        ("E3103", "struct S { static float a; }; @"),
        ("E3108", "interface I { float f(); }; class C : I {}; @"),
        (
            "E3109",
            "interface I { float f(); }; class C : I { int f() { return 1; } }; @",
        ),
        ("E3111", "struct S { S s; }; @"),
        (
            "E3547",
            "struct S { float a; void f() { a = 2; } void g() { f(); } }; S s; @ s.g();",
        ),
    ]);
}

#[test]
fn resources_get_fxcs_verdicts() {
    verdicts(&[
        (
            "ok",
            "texture2D<float> t; Texture2DMS<float, 4> m; void f(Texture2DMS<float> x) {} @ f(m);",
        ),
        ("E3037", "Texture2D<float4x4> t; @"),
        ("E3037", "struct Empty {}; StructuredBuffer<Empty> b; @"),
        ("E3089", "float a : register(foo, c2); @"),
        ("E3089", "float a : register(ps_6_0, c2); @"),
        ("E3091", "float a : packoffset(c0); @"),
        ("E3115", "Texture2D t : register(t1) : register(t2); @"),
    ]);
}

#[test]
fn model_5_1_has_ranges_and_templated_buffers() {
    verdicts_as(
        "ps_5_1",
        Flags::UNBOUNDED_DESCRIPTOR_TABLES,
        &[
            (
                "ok",
                "struct S { float a; }; ConstantBuffer<S> c[]; Texture2D t[100000]; @ p = c[1].a;",
            ),
            (
                "ok",
                "Texture2D all[], four[4]; void f(Texture2D t[]) {} @ f(all); f(four); Texture2D same[] = all;",
            ),
            (
                "E3025",
                "Texture2D all[]; void f(Texture2D t[]) { t = all; } @",
            ),
            ("E3072", "void f(float t[]) {} @"),
            ("E3017", "Texture3D t[4]; void f(Texture2D t[]) {} @ f(t);"),
            (
                "E3017",
                "struct S { float a; }; ConstantBuffer<S> f(S s) { return s; } @",
            ),
            ("E3500", "Texture2D t; @ Texture2D local[2]; local[0] = t;"),
            ("E3591", "Texture2D t : register(t1x); @"),
            ("E3594", "ConstantBuffer<float4> c; @"),
        ],
    );
}

#[test]
fn a_shader_may_hold_effect_syntax() {
    verdicts(&[
        (
            "ok",
            "sampler s <string a = \"b\" \"c\";> = sampler_state { Texture = <t>; MipFilter = point; }; @",
        ),
        (
            "ok",
            "SamplerState s[2] { {}, {} }; float2 dropped = {5, \"a\"}; @",
        ),
        ("E3003", "float T; technique T {} @"),
        ("E3017", "sampler s[2] { {}, {}, {} }; @"),
        ("E3064", "sampler s = sampler_state {};"),
    ]);
}

#[test]
fn a_uint_of_direct3d_9_is_never_negative() {
    let cases = [
        ("E3548", "uint u = -1;"),
        ("E3548", "uint u; u = -1;"),
        ("ok", "uint u = 0xffffffff + -1;"),
    ];
    verdicts_as("ps_3_0", Flags::empty(), &cases);
}

#[test]
fn direct3d_9_has_no_variables_of_minimum_precision() {
    let cases = [
        ("E3703", "min16float unused; @"),
        ("E3703", "cbuffer C { min16int2x2 unused; } @"),
        ("E3703", "min10float3 local;"),
        ("E3703", "void unreached() { static min16uint a; } @"),
        ("E3703", "min16float unreached() { return 1; } @"),
        ("E3703", "void f(min16float a) {} @ f(1);"),
        ("ok", "void unreached(min16float a) { min16float b; } @"),
        ("ok", "min16int a[2]; struct S { min16float a; } s; @"),
        ("ok", "p = (min16float4)p; if (false) { min16float a; }"),
    ];
    verdicts_as("ps_3_0", Flags::empty(), &cases);
    verdicts_as(
        "ps_4_0_level_9_1",
        Flags::empty(),
        &[("ok", "min16float a;")],
    );
}

#[test]
fn strict_mode_refuses_direct3d_9_syntax() {
    verdicts_as(
        "ps_4_0",
        Flags::STRICT,
        &[
            ("E3086", "sampler2D s; @"),
            ("E3086", "sampler s = sampler_state {}; @"),
        ],
    );
}

#[test]
fn backwards_compatibility_allows_direct3d_9_features() {
    verdicts_as(
        "ps_4_0",
        Flags::BACKWARDS_COMPATIBLE,
        &[("ok", "half g; sampler2D s; @ g = tex2D(s, 0).x;")],
    );
}

#[test]
fn registers_and_offsets_are_read() {
    let module = module(
        "float a : register(c2[-1]) : register(ps, c[3]); cbuffer C { float b : packoffset(c1[2].y); } @",
    );
    let a = &module[module.globals[0]];
    let b = &module[module.globals[1]];
    let registers: Vec<_> = a
        .registers
        .iter()
        .map(|register| (register.profile.as_deref(), register.index))
        .collect();
    assert_eq!(registers, [(None, 1), (Some("ps"), 3)]);
    // Row 1 + 2, and its second component.
    assert_eq!(b.pack_offset, Some(3 * 4 + 1));
}

#[test]
fn pragma_def_presets_a_register() {
    let source = shader("#pragma def (vs, c3, 0, 1.5f, -2, 0x10)\n#pragma def (vs, c4, 1, 2)\n@");
    let module = check_as("vs_2_0", Flags::empty(), &source).expect_module();
    let [preset] = &module.preset_constants[..] else {
        panic!("only the whole pragma counts")
    };
    assert_eq!(
        (preset.register, preset.values),
        (Some(3), [0.0, 1.5, -2.0, 16.0])
    );
    assert!(preset.applies_to(Profile::parse("vs_3_0").unwrap()));
    assert!(!preset.applies_to(Profile::parse("ps_2_0").unwrap()));
    verdicts(&[("E3589", "#pragma def (vs, c0, 0, 1, 2, 3)\n@")]);
}

#[test]
fn only_the_first_declaration_gives_attributes() {
    let module = module(
        "[instance(2)] void f(); [earlydepthstencil] void f() {} void g(); [instance(2)] void g() {} @",
    );
    let names = |function| -> Vec<&str> {
        let id = module.functions_named(function).next().unwrap();
        module[id]
            .attributes
            .iter()
            .map(|attribute| &*attribute.name)
            .collect()
    };
    assert_eq!(names("f"), ["instance"]);
    assert!(names("g").is_empty());
}

#[test]
fn a_variable_remembers_the_typedef_of_its_type() {
    let module = module(
        "namespace N { typedef struct { float x; } Light; } typedef N::Light Lamp, Pair[2];
        N::Light a; Lamp b[3]; Pair c; StructuredBuffer<Lamp> d; float4 e; @",
    );
    let aliases: Vec<_> = module
        .globals
        .iter()
        .map(|&id| Some(&*module[module[id].type_alias?]))
        .collect();
    assert_eq!(
        aliases,
        [
            Some("N::Light"),
            Some("Lamp"),
            Some("N::Light"),
            Some("Lamp"),
            None
        ]
    );
}

#[test]
fn a_struct_with_no_name_is_called_after_its_scope() {
    let module =
        module("namespace N { struct S { struct { float a; } b; }; } struct { float c; } d; @");
    let names: Vec<&str> = module
        .structs
        .iter()
        .map(|(_, declared)| &*declared.name)
        .collect();
    assert_eq!(names, ["N::S", "N::S::<unnamed>", "<unnamed>"]);
}

#[test]
fn the_offset_of_a_buffers_register_counts_from_model_5_1_on() {
    let register = |profile| {
        let module = check_as(
            profile,
            Flags::empty(),
            "cbuffer B : register(b5[2]) { float a; }",
        )
        .expect_module();
        module.buffers.iter().next().unwrap().1.registers[0].index
    };
    assert_eq!([register("ps_5_0"), register("ps_5_1")], [5, 7]);
}

#[test]
fn an_attribute_takes_the_initial_value_of_a_static() {
    let module = module(
        "static const string shape = \"tri\"; [domain(shape)] void f() { source_mark(); } @",
    );
    let function = &module[module.functions_named("f").next().unwrap()];
    assert_eq!(
        module.string(function.attributes[0].arguments[0]),
        Some("tri")
    );
}

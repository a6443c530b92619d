//! The registers that resources get.

use hlslc::reflection::ResourceFlags;

use super::{interface, listing, returning};

/// Each binding as `name=register`, with its count and space where it has them.
#[track_caller]
fn bindings(target: &str, declarations: &str, expression: &str) -> String {
    let describe = |resource: &hlslc::reflection::Resource| {
        let count = if resource.count == 1 {
            String::new()
        } else {
            format!("*{}", resource.count)
        };
        let space = if resource.space == 0 {
            String::new()
        } else {
            format!(",{}", resource.space)
        };
        format!(
            "{}={}{}{count}{space}",
            resource.name,
            <&str>::from(resource.bank),
            resource.register.unwrap()
        )
    };
    let resources = interface(target, &returning(declarations, expression)).resources;
    resources.iter().map(describe).collect::<Vec<_>>().join(" ")
}

#[test]
fn only_what_is_used_is_bound() {
    let declarations = "Texture2D a, b, c; cbuffer A { float x; } cbuffer B { float y; } static bool never = false;";
    assert_eq!(
        bindings(
            "ps_5_0",
            declarations,
            "(never ? a.Load(0) + x : c.Load(0)) + y"
        ),
        "c=t0 B=cb0"
    );
}

#[test]
fn a_named_register_stays_reserved_until_model_5_1() {
    let declarations = "Texture2D unused : register(t0); Texture2D a;";
    assert_eq!(bindings("ps_5_0", declarations, "a.Load(0)"), "a=t1");
    assert_eq!(bindings("ps_5_1", declarations, "a.Load(0)"), "a=t0");
}

#[test]
fn each_model_lists_arrays_in_its_own_way() {
    let (declarations, expression) = (
        "Texture2D a[2][2], b;",
        "a[0][0].Load(0) + a[1][0].Load(0) + b.Load(0)",
    );
    assert_eq!(bindings("ps_4_0", declarations, expression), "a=t0*3 b=t4");
    assert_eq!(
        bindings("ps_5_0", declarations, expression),
        "a[0][0]=t0 a[1][0]=t2 b=t4"
    );
    assert_eq!(bindings("ps_5_1", declarations, expression), "a=t0*4 b=t4");
}

#[test]
fn the_longest_samplers_go_first_and_are_cut_short() {
    let declarations = "Texture2D t; SamplerState a, b[3], c[2];";
    let expression = "t.Sample(a, 0) + t.Sample(b[0], 0) + t.Sample(c[1], 0)";
    assert_eq!(
        bindings("ps_4_0", declarations, expression),
        "b=s0 c=s1*2 a=s3 t=t0"
    );
}

#[test]
fn uavs_follow_render_targets_and_tbuffers_precede_textures() {
    let declarations = "Texture2D t; tbuffer T { float x; } RWBuffer<float> u;";
    assert_eq!(
        bindings("ps_5_0", declarations, "t.Load(0) + x + u[0]"),
        "T=t0 t=t1 u=u1"
    );
}

#[test]
fn the_objects_of_a_struct_take_consecutive_registers() {
    let declarations = "struct M { Texture2D a, b[2]; }; M m[2]; M n : register(t20); Texture2D z;";
    let expression = "m[1].b[0].Load(0) + n.b[1].Load(0) + z.Load(0)";
    assert_eq!(
        bindings("ps_5_0", declarations, expression),
        "m[1].b[0]=t4 z=t6 n.b[1]=t22"
    );
    let derived = "struct B { Texture2D a; }; struct D : B { Texture2D b; }; D d;";
    assert_eq!(
        bindings("ps_5_0", derived, "d.a.Load(0) + d.b.Load(0)"),
        "d.$super.a=t0 d.b=t1"
    );
}

#[test]
fn the_comparison_samplers_of_a_struct_count_on_their_own() {
    let declarations = "Texture2D t; struct Pair { SamplerState plain; SamplerComparisonState shadow[2]; }; Pair p;";
    let expression = "t.Sample(p.plain, 0) + t.SampleCmp(p.shadow[1], 0, 0)";
    assert_eq!(
        bindings("ps_5_0", declarations, expression),
        "p.shadow[1]=s1 p.plain=s2 t=t0"
    );
}

#[test]
fn model_5_1_binds_texture_buffers_and_arrays_without_a_first_element_last() {
    let declarations = "tbuffer T { float x; } StructuredBuffer<float> s; Texture2D t;";
    assert_eq!(
        bindings("ps_5_1", declarations, "x + s[0] + t.Load(0)"),
        "s=t0 t=t1 T=t2"
    );
    let declarations = "Buffer<float> a[2], b[2], c[2], d;";
    assert_eq!(
        bindings("ps_5_1", declarations, "a[0][0] + b[0][0] + c[0][0] + d[0]"),
        "a=t0*2 b=t2*2 c=t4*2 d=t6"
    );
    assert_eq!(
        bindings("ps_5_1", declarations, "a[1][0] + b[1][0] + c[1][0]"),
        "b=t0*2 c=t2*2 a=t4*2"
    );
}

#[test]
fn an_array_of_structured_buffers_is_described_by_elements() {
    let described = |target| {
        let text = returning(
            "StructuredBuffer<float> grid[2][3], one[1];",
            "grid[1][2][0] + one[0][0]",
        );
        let listing = listing(target, &text);
        listing
            .lines()
            .filter_map(|line| line.strip_prefix("// Resource bind info for "))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(described("ps_4_0"), "grid[1][2] one[0]");
    assert_eq!(described("ps_5_1"), "one[0] grid[0][0]");
    let resources = interface(
        "ps_4_0",
        &returning("StructuredBuffer<float2> s[3];", "s[2][0].x"),
    )
    .resources;
    assert_eq!(
        resources
            .iter()
            .map(|it| (&*it.name, it.constants[0].size))
            .collect::<Vec<_>>(),
        [("s", 8)]
    );
}

#[test]
fn an_unbounded_range_of_constant_buffers_has_the_largest_count() {
    let text = returning(
        "struct S { float4 v; }; ConstantBuffer<S> table[];",
        "table[1].v",
    );
    let options = hlslc::Options::new(hlslc::Profile::parse("ps_5_1").unwrap())
        .flags(hlslc::Flags::UNBOUNDED_DESCRIPTOR_TABLES);
    let source = hlslc::Source::new("table.hlsl", text.as_bytes());
    let bytes = hlslc::compile(source, &options, &mut hlslc::NoIncludes)
        .unwrap()
        .bytes;
    assert!(
        hlslc::disassemble(&bytes, Default::default())
            .unwrap()
            .contains("cb0 4294967295")
    );
    assert_eq!(
        hlslc::reflection::reflect(&bytes).unwrap().resources[0].count,
        0
    );
}

#[test]
fn a_register_applies_to_its_own_stage() {
    assert_eq!(
        bindings(
            "ps_5_0",
            "Texture2D t : register(vs, t1) : register(ps, t2);",
            "t.Load(0)"
        ),
        "t=t2"
    );
    assert_eq!(
        bindings("ps_5_1", "Texture2D t : register(t3, space4);", "t.Load(0)"),
        "t=t3,4"
    );
}

#[test]
fn an_old_sampler_gets_a_texture_however_it_is_reached() {
    let declarations =
        "Texture2D t; sampler a, b : register(s3) : register(t5); sampler pick() { return b; }";
    let expression = "t.Load(0) + tex2D(a, 0) + tex3D(pick(), 0)";
    assert_eq!(
        bindings("ps_4_0 /Gec", declarations, expression),
        "a=s0 b=s3 a=t0 t=t1 b=t5"
    );
}

#[test]
fn a_counter_is_listed_only_if_it_is_used() {
    let declarations = "RWStructuredBuffer<float> a, b; uint count(RWStructuredBuffer<float> it) { return it.IncrementCounter(); }";
    let resources = interface("ps_5_0", &returning(declarations, "a[count(b)]")).resources;
    assert_eq!(
        resources
            .iter()
            .map(|it| it.flags.contains(ResourceFlags::COUNTER))
            .collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn the_textures_of_a_structs_samplers_are_numbered_like_them() {
    let declarations = "struct Maps { sampler a, b, c; }; Maps maps; sampler last;";
    let expression = "tex2D(maps.c, 0) + tex2D(maps.b, 0) + tex2D(last, 0)";
    let found = bindings("ps_5_0 /Gec", declarations, expression);
    assert_eq!(
        found,
        "maps.b=s1 maps.c=s2 last=s3 maps.b=t1 maps.c=t2 last=t3"
    );
}

#[test]
fn an_array_whose_first_element_no_index_reaches_is_bound_late() {
    let declarations = "uint k; Texture2D grid[2][2], last;";
    assert_eq!(
        bindings("ps_5_1", declarations, "grid[k][0].Load(0) + last.Load(0)"),
        "grid=t0*4 last=t4 $Globals=cb0"
    );
    assert_eq!(
        bindings("ps_5_1", declarations, "grid[k][1].Load(0) + last.Load(0)"),
        "last=t0 grid=t1*4 $Globals=cb0"
    );
}

#[test]
fn the_textures_of_a_struct_are_reflected_as_one_range() {
    let declarations = "struct Maps { Texture2D plain; sampler2D a, b; float scale; }; Maps maps;";
    let rows = [
        ("tex2D(maps.b, 0) * maps.scale", "t0-t1, Samplers"),
        (
            "tex2D(maps.b, 0) * maps.scale + maps.plain.Load(0)",
            "t1-t2, Samplers",
        ),
    ];
    for (expression, range) in rows {
        let found = listing("ps_5_0 /Gec", &returning(declarations, expression));
        assert!(found.contains(range), "{found}");
    }
}

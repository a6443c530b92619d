//! The descriptors of a module: their sets, bindings and types.

use super::*;

const RESOURCES: &str = "Texture2D image : register(t1); SamplerState state : register(s2);
    cbuffer Tint : register(b3) { float4 tint; }; AppendStructuredBuffer<float> list : register(u4);
    float4 main(float2 uv : UV) : SV_Target { list.Append(uv.x); return image.Sample(state, uv) * tint; }";

#[test]
fn default_bindings_are_the_same_from_source_and_from_bytecode() {
    let expected = [
        ("Tint", 0, 259),
        ("image", 0, 1),
        ("list", 0, 388),
        ("list_counter", 0, 516),
        ("state", 0, 130),
    ];
    assert_eq!(compile("ps_5_0", RESOURCES, |_| {}).slots(), expected);
    assert_eq!(through_bytecode("ps_5_0", RESOURCES).slots(), expected);
}

#[test]
fn with_shifts_a_counter_takes_the_lowest_free_binding() {
    let shift = |bank, amount| Shift::new(bank, None, amount);
    let source = RESOURCES.replace("t1", "t0").replace("s2", "s1");
    let module = compile("ps_5_0", &source, |it| {
        it.shifts = vec![shift(Bank::Unordered, 20)]
    });
    assert_eq!(
        module.slots(),
        [
            ("Tint", 0, 3),
            ("image", 0, 0),
            ("list", 0, 24),
            ("list_counter", 0, 2),
            ("state", 0, 1)
        ]
    );
}

#[test]
fn with_shifts_a_resource_without_a_register_gives_way() {
    let source = "Texture2D image; SamplerState state; cbuffer Tint : register(b0) { float4 tint; }; float4 bias;
        float4 main(float2 uv : UV) : SV_Target { return image.Sample(state, uv) * tint + bias; }";
    let module = compile("ps_5_1", source, |it| {
        it.shifts = vec![Shift::new(Bank::View, Some(0), 10)]
    });
    assert_eq!(
        module.slots(),
        [
            ("$Globals", 0, 1),
            ("Tint", 0, 0),
            ("image", 0, 10),
            ("state", 0, 2)
        ]
    );
    assert!(module.warnings.is_empty());
}

#[test]
fn bindings_that_clash_are_reported() {
    let shifted = compile("ps_5_0", RESOURCES, |it| {
        it.shifts = vec![Shift::new(Bank::View, None, 1)]
    });
    assert_eq!(
        shifted.warnings,
        ["'image' (t1) and 'state' (s2) both have binding 2 of set 0"]
    );

    let error = try_compile(&RESOURCES.replace("t1", "t130"), options("ps_5_1"), |_| {})
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("'image' (t130) and 'state' (s2) both have binding 130"),
        "{error}"
    );
}

#[test]
fn a_multisampled_texture_of_one_sample_is_a_plain_image() {
    let source = "Texture2DMS<float4> t : register(t3); float4 main(int2 at : AT) : SV_Target { return t.Load(at, 0); }";
    let is_multisampled = |single: &[Register]| {
        let module = compile("ps_5_0", source, |it| it.single_sampled = single.into());
        // The operands are the id, the texel's type, the dimension, depth, arrayed and
        // multisampled.
        module.all(Op::TypeImage).next().unwrap()[5] == 1
    };
    assert!(is_multisampled(&[]) && !is_multisampled(&[register(Bank::View, 3)]));
}

#[test]
fn a_map_places_everything_or_names_what_it_lacks() {
    let row = |bank, index, binding| Binding::new(register(bank, index), Slot { set: 2, binding });
    let mut rows = vec![
        row(Bank::View, 1, 7),
        row(Bank::Sampler, 2, 8),
        row(Bank::Unordered, 4, 9),
        row(Bank::Unordered, 4, 10),
    ];
    rows[3].usage = Usage::Counter;
    let with = |rows: &[Binding]| {
        try_compile(RESOURCES, options("ps_5_0"), |it| {
            it.bindings = Some(rows.to_vec());
            it.push_constants
                .push(PushConstants::new(register(Bank::ConstantBuffer, 3), 8, 16));
        })
    };
    let module = with(&rows).unwrap();
    assert_eq!(
        module.slots(),
        [
            ("image", 2, 7),
            ("list", 2, 9),
            ("list_counter", 2, 10),
            ("state", 2, 8)
        ]
    );
    assert!(
        module
            .all(Op::MemberDecorate)
            .any(|operands| operands[2..] == [Decoration::Offset as u32, 8])
    );
    let error = with(&rows[..3]).unwrap_err().to_string();
    assert!(
        error.contains("no binding for the counter of 'list' (u4)"),
        "{error}"
    );
}

#[test]
fn an_unbounded_array_with_a_divergent_index_asks_for_both() {
    let source = "Texture2D all[] : register(t0, space3);
        float4 main(uint i : I) : SV_Target { return all[NonUniformResourceIndex(i)].Load(0); }";
    let module = try_compile(
        source,
        options("ps_5_1").flags(Flags::UNBOUNDED_DESCRIPTOR_TABLES),
        |_| {},
    )
    .unwrap();
    assert_eq!(
        (module.slots(), module.interface.descriptors[0].count),
        (vec![("all", 3, 0)], 0)
    );
    for capability in [
        Capability::RuntimeDescriptorArray,
        Capability::SampledImageArrayNonUniformIndexing,
    ] {
        assert!(module.needs(capability), "{capability:?}");
    }
}

#[test]
fn direct3d_9_registers_are_the_same_both_ways() {
    let source = "sampler first : register(s3); float4 tint : register(c5);
        float4 main(float2 uv : TEXCOORD2, float4 colour : COLOR1) : COLOR { return tex2D(first, uv) * tint * colour; }";
    for module in [
        compile("ps_2_0", source, |_| {}),
        through_bytecode("ps_2_0", source),
    ] {
        assert_eq!(
            module.slots(),
            [
                ("first", 0, 131),
                ("first_texture", 0, 3),
                ("float_constants", 0, 256)
            ]
        );
        let texture = module
            .interface
            .descriptors
            .iter()
            .find(|it| it.register == register(Bank::View, 3));
        assert_eq!(texture.unwrap().ty, DescriptorType::SampledImage);
        let mut locations: Vec<_> = module
            .interface
            .inputs
            .iter()
            .map(|input| input.location)
            .collect();
        locations.sort_unstable();
        assert_eq!(locations, [2, 9]);
    }
}

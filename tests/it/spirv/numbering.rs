//! Sets and bindings at shader model 6, and those that attributes choose. The numbers are DXC's.

use super::*;

const RESOURCES: &str = "
Texture2D row[3] : register(t1);
Texture2D pair[2];
SamplerState state;
Texture2D unused;
float number;
cbuffer Block { float member; };
RWStructuredBuffer<int> counted;
AppendStructuredBuffer<int> appended;
Texture2D spaced : register(space1);
[[vk::binding(2)]] Texture2D chosen : register(t0, space4);
float4 main(uint i : I) : SV_Target {
    appended.Append(counted.IncrementCounter());
    return chosen[i.xx] + spaced[i.xx] + number + member + row[1].Sample(state, 0) + pair[1][i.xx];
}";

/// Each descriptor as `name=binding`, or `name=set.binding` outside set 0.
fn bindings(module: &Module) -> String {
    let spell = |(name, set, binding)| match set {
        0 => format!("{name}={binding}"),
        _ => format!("{name}={set}.{binding}"),
    };
    let all: Vec<String> = module.slots().into_iter().map(spell).collect();
    all.join(" ")
}

#[track_caller]
fn error_of(profile: &str, source: &str, set: impl FnOnce(&mut SpirvOptions)) -> String {
    let error = try_compile(source, options(profile), set).unwrap_err();
    error.to_string()
}

#[test]
fn resources_without_a_register_take_the_lowest_free_binding_in_source_order() {
    assert_eq!(
        bindings(&compile("ps_6_0", RESOURCES, |_| {})),
        "$Globals=5 Block=6 appended=8 chosen=2 counter.var.appended=9 counter.var.counted=10 \
         pair=0 row=1 spaced=1.0 state=3"
    );
}

#[test]
fn shifts_move_the_others_only_on_request() {
    let shifts = vec![
        Shift::new(Bank::View, Some(0), 10),
        Shift::new(Bank::Sampler, None, 20),
    ];
    let named = bindings(&compile("ps_6_0", RESOURCES, |it| {
        it.shifts = shifts.clone()
    }));
    assert!(
        named.ends_with("pair=0 row=11 spaced=1.0 state=1"),
        "{named}"
    );
    let all = bindings(&compile("ps_6_0", RESOURCES, |it| {
        it.shifts = shifts;
        it.auto_shift_bindings = true;
    }));
    assert!(all.ends_with("pair=10 row=11 spaced=1.0 state=20"), "{all}");
}

#[test]
fn the_default_set_serves_all_that_names_none() {
    let moved = bindings(&compile("ps_6_0", RESOURCES, |it| it.default_set = 5));
    assert!(moved.contains("chosen=5.2"), "{moved}");
    assert!(
        moved.ends_with("pair=5.0 row=5.1 spaced=1.0 state=5.3"),
        "{moved}"
    );
    let error = error_of("ps_5_1", "float4 main() : SV_Target { return 0; }", |it| {
        it.default_set = 5
    });
    assert!(
        error.contains("-auto-binding-space needs shader model 6"),
        "{error}"
    );
}

#[test]
fn a_flattened_array_takes_a_binding_for_each_element() {
    let flat = bindings(&compile("ps_6_0", RESOURCES, |it| {
        it.flatten_resource_arrays = true
    }));
    assert!(
        flat.ends_with("pair[1]=5 row[1]=2 spaced=1.0 state=0"),
        "{flat}"
    );
}

#[test]
fn unused_resources_are_declared_on_request() {
    let kept = bindings(&compile("ps_6_0", RESOURCES, |it| {
        it.preserve_bindings = true
    }));
    assert!(
        kept.contains("counted=7") && kept.ends_with("unused=4"),
        "{kept}"
    );
}

#[test]
fn the_objects_of_a_struct_have_consecutive_bindings() {
    let source = "struct Maps { Texture2D textures[2]; SamplerState state; };
        Maps maps[2] : register(t10);
        float4 main() : SV_Target { return maps[1].textures[1].Sample(maps[0].state, 0); }";
    assert_eq!(
        bindings(&compile("ps_6_0", source, |_| {})),
        "maps[0].state=12 maps[1].textures=13"
    );
}

#[test]
fn bound_registers_leave_nothing_to_choose() {
    let source = "Texture2D a : register(t3); Texture2D b; float number;
        float4 main(uint i : I) : SV_Target { return a[i.xx] * number REST; }";
    let bind = |it: &mut SpirvOptions| {
        let row = Binding::new(register(Bank::View, 3), Slot { set: 2, binding: 9 });
        it.register_bindings.push(row);
        it.globals = Some(Slot { set: 1, binding: 4 });
    };
    let module = compile("ps_6_0", &source.replace("REST", ""), bind);
    assert_eq!(bindings(&module), "$Globals=1.4 a=2.9");
    let error = error_of("ps_6_0", &source.replace("REST", "+ b[i.xx]"), bind);
    assert!(
        error.contains("'b' has no register that -fvk-bind-register binds"),
        "{error}"
    );
}

#[test]
fn heaps_follow_all_else_and_their_types_share_a_binding() {
    let source = "[[vk::binding(1)]] Texture2D other;
        float4 main(uint i : I) : SV_Target {
            SamplerState state = SamplerDescriptorHeap[0];
            Texture2D map = ResourceDescriptorHeap[NonUniformResourceIndex(i)];
            RWStructuredBuffer<int> list = ResourceDescriptorHeap[1];
            return map.Sample(state, 0) + list[list.IncrementCounter()];
        }";
    let module = compile("ps_6_6", source, |_| {});
    assert_eq!(
        bindings(&module),
        "ResourceDescriptorHeap=0 ResourceDescriptorHeap=0 SamplerDescriptorHeap=2 \
         counter.var.ResourceDescriptorHeap=3"
    );
    assert!(module.needs(Capability::SampledImageArrayNonUniformIndexing));
    let moved = compile("ps_6_6", source, |it| {
        it.resource_heap = Some(Slot { set: 3, binding: 7 })
    });
    assert!(bindings(&moved).contains("ResourceDescriptorHeap=3.7 SamplerDescriptorHeap=0"));
    assert!(error_of("ps_6_5", source, |_| {}).contains("needs shader model 6.6"));
    let error = error_of("ps_6_6", source, |it| it.extensions.push("KHR".into()));
    assert!(error.contains("SPV_EXT_descriptor_indexing"), "{error}");
}

#[test]
fn attributes_leave_the_defaults_of_older_models_to_the_rest() {
    let source = "[[vk::binding(3, 1)]] Texture2D maps[2]; SamplerState state;
        struct Pushed { float scale; }; [[vk::push_constant]] Pushed pushed;
        cbuffer Block { float member; };
        float4 main() : SV_Target { return maps[1].Sample(state, 0) * pushed.scale + member; }";
    assert_eq!(
        bindings(&compile("ps_5_0", source, |_| {})),
        "Block=256 maps[1]=1.4 state=128"
    );
    let legacy =
        "[[vk::binding(3, 1)]] sampler2D map; float4 main() : COLOR { return tex2D(map, 0); }";
    assert_eq!(
        bindings(&compile("ps_3_0", legacy, |_| {})),
        "map=1.3 map_texture=1.3"
    );
}

#[test]
fn an_attribute_does_not_take_another_binding_in_silence_at_older_models() {
    let source = "[[vk::binding(0)]] SamplerState state; Texture2D map;
        float4 main() : SV_Target { return map.Sample(state, 0); }";
    assert!(error_of("ps_5_0", source, |_| {}).contains("both have binding 0 of set 0"));
    let shifted = compile("ps_5_0", source, |it| {
        it.shifts.push(Shift::new(Bank::Unordered, None, 9))
    });
    assert_eq!(bindings(&shifted), "map=1 state=0");
}

#[test]
fn a_combined_texture_and_sampler_are_one_descriptor() {
    let source = "[[vk::combinedImageSampler]] Texture2D map : register(t1);
        [[vk::combinedImageSampler]] SamplerState state : register(s1);
        [[vk::input_attachment_index(2)]] SubpassInputMS<float4> earlier;
        float4 main() : SV_Target { return map.Sample(state, 0) + map.Load(0) + earlier.SubpassLoad(1); }";
    let module = compile("ps_6_0", source, |it| {
        it.shifts.push(Shift::new(Bank::Sampler, None, 50))
    });
    assert_eq!(bindings(&module), "earlier=0 map=1");
    let types: Vec<_> = module
        .interface
        .descriptors
        .iter()
        .map(|it| it.ty)
        .collect();
    assert_eq!(
        types,
        [
            DescriptorType::CombinedImageSampler,
            DescriptorType::InputAttachment
        ]
    );
    assert_eq!(
        module.decoration("earlier", Decoration::InputAttachmentIndex),
        Some(2)
    );
}

#[test]
fn each_of_the_resources_that_a_read_may_choose_gives_its_own_status() {
    let source = "Texture2D a, b, row[3]; SamplerState state;
        float4 main(uint i : I) : SV_Target {
            uint status;
            float4 colour = (CHOICE).Sample(state, 0, 0, 0, status);
            return CheckAccessFullyMapped(status) ? colour : 1;
        }";
    for (choice, reads) in [("i ? a : b", 2), ("row[i]", 3), ("i > 2 ? a : row[i]", 4)] {
        let source = source.replace("CHOICE", choice);
        let module = compile("ps_6_0", &source, |it| it.flatten_resource_arrays = true);
        let statuses = module.all(Op::ImageSparseTexelsResident);
        assert_eq!(statuses.count(), reads, "{choice}");
    }
}

#[test]
fn reflection_names_types_and_counters() {
    let module = compile("ps_6_0", RESOURCES, |it| it.reflect = true);
    let texts: Vec<_> = module
        .all(Op::DecorateString)
        .map(|it| text(&it[2..]))
        .collect();
    for wanted in [
        "cbuffer",
        "texture2d:<float4>",
        "appendstructuredbuffer:<int>",
    ] {
        assert!(
            texts.iter().any(|it| it == wanted),
            "{wanted} is not among {texts:?}"
        );
    }
    let [buffer, counter] = ["appended", "counter.var.appended"].map(|name| module.id(name));
    let link = [buffer, Decoration::CounterBuffer as u32, counter];
    assert!(module.all(Op::DecorateId).any(|it| it == link));
}

#[test]
fn an_attribute_is_honoured_or_named() {
    let cases = [
        (
            "[[vk::location(0)]] Texture2D a;",
            "'vk::location' applies only to",
        ),
        (
            "[[vk::push_constant]] float a;",
            "'vk::push_constant' applies only to",
        ),
        (
            "[[vk::constant_id(0)]] const float2 a = 1;",
            "'vk::constant_id' applies only to",
        ),
        (
            "[[vk::constant_id(0)]] const float a;",
            "has a default value",
        ),
        (
            "[[vk::counter_binding(0)]] StructuredBuffer<int> a;",
            "'vk::counter_binding' applies only to",
        ),
        (
            "[[vk::image_format(\"rgba9\")]] RWBuffer<float> a;",
            "takes the name of a format",
        ),
        ("[[vk::binding(-1)]] Texture2D a;", "not negative"),
        (
            "[[vk::binding(0)]] typedef float F;",
            "applies only to a variable",
        ),
        (
            "[[vk::ext_instruction(1)]] float f();",
            "inline SPIR-V, which is not supported",
        ),
        (
            "vk::SpirvType<1, 2, 3> a;",
            "inline SPIR-V, which is not supported",
        ),
    ];
    let main = "float4 main() : SV_Target { return 0; }";
    for (declaration, wanted) in cases {
        let error = error_of("ps_6_0", &format!("{declaration}\n{main}"), |_| {});
        assert!(error.contains(wanted), "{declaration}: {error}");
    }
    let unknown = compile(
        "ps_6_0",
        &format!("[[vk::novel(1, +)]] Texture2D a;\n{main}"),
        |_| {},
    );
    assert_eq!(
        unknown.warnings,
        ["the unknown attribute 'vk::novel' is ignored [-Wunknown-attributes]"]
    );
}

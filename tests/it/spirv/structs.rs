//! Buffers that are declared as structs: their members' names and offsets. The offsets are DXC's.

use hlslc::spirv::BufferLayout;

use super::*;

impl Module {
    /// The members of the struct called `name`, as `member@offset`.
    fn members(&self, name: &str) -> String {
        let id = self.id(name);
        let names = self.all(Op::MemberName).filter(|it| it[0] == id);
        let member = |name: &[u32]| {
            let wanted = [id, name[1], Decoration::Offset as u32];
            let offset = self.all(Op::MemberDecorate).find(|it| it[..3] == wanted);
            format!("{}@{}", text(&name[2..]), offset.unwrap()[3])
        };
        names.map(member).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn each_layout_has_its_offsets_in_uniform_and_in_storage_buffers() {
    let source = "struct S { float3 f; };
        struct T { float a; float3 b; S c; float2x3 d; row_major float2x3 e; int f[3]; float2 g[2]; };
        ConstantBuffer<T> constants; StructuredBuffer<T> elements;
        float4 main() : SV_Target { return constants.a + elements[0].a; }";
    let cases = [
        (None, [4, 16, 32, 80, 112, 160], [4, 16, 32, 64, 96, 112]),
        (
            Some(BufferLayout::DirectX),
            [4, 16, 32, 80, 112, 160],
            [4, 16, 28, 52, 76, 88],
        ),
        (
            Some(BufferLayout::OpenGl),
            [16, 32, 48, 96, 128, 176],
            [16, 32, 48, 80, 112, 128],
        ),
        (
            Some(BufferLayout::Scalar),
            [4, 16, 28, 52, 76, 88],
            [4, 16, 28, 52, 76, 88],
        ),
    ];
    let spell = |[b, c, d, e, f, g]: [u32; 6]| format!("a@0 b@{b} c@{c} d@{d} e@{e} f@{f} g@{g}");
    for (layout, uniform, storage) in cases {
        let module = compile("ps_6_0", source, |it| it.layout = layout);
        assert_eq!(
            module.members("type.ConstantBuffer.T"),
            spell(uniform),
            "{layout:?}"
        );
        assert_eq!(module.members("T"), spell(storage), "{layout:?}");
    }
}

#[test]
fn only_directx_lets_a_member_follow_in_the_last_row_of_an_array() {
    let source = "cbuffer C { float a[2]; float b; }; float4 main() : SV_Target { return b; }";
    let of = |layout| compile("ps_6_0", source, |it| it.layout = layout).members("type.C");
    assert_eq!(of(None), "a@0 b@32");
    assert_eq!(of(Some(BufferLayout::DirectX)), "a@0 b@20");
}

#[test]
fn the_source_may_place_members() {
    let source = "float a; float b : register(c3); float3 c; float d : register(c1);
        cbuffer C { float e : packoffset(c0.y); float4 f : packoffset(c2); float g; };
        struct P { float h; [[vk::offset(32)]] float i; float j; };
        [[vk::push_constant]] P p;
        float4 main() : SV_Target { return a + g + p.j; }";
    let module = compile("ps_6_0", source, |_| {});
    assert_eq!(module.members("type.$Globals"), "a@52 b@48 c@64 d@16");
    assert_eq!(module.members("type.C"), "e@4 f@32 g@48");
    assert_eq!(module.members("type.PushConstant.P"), "h@0 i@32 j@36");
}

#[test]
fn a_typedef_may_name_a_constant_buffer() {
    let source = "struct S { float a; }; typedef ConstantBuffer<S> Block; Block block;
        float4 main() : SV_Target { return block.a; }";
    assert_eq!(compile("ps_6_0", source, |_| {}).slots(), [("block", 0, 0)]);
    let nested = source.replace("Block block", "struct Outer { Block block; } outer");
    let error = try_compile(
        &nested.replace("block.a", "outer.block.a"),
        options("ps_6_0"),
        |_| {},
    );
    assert!(
        error
            .unwrap_err()
            .to_string()
            .contains("'outer' holds a buffer of constants")
    );
}

#[test]
fn older_models_have_structs_on_request_from_source_and_from_bytecode() {
    let source = "cbuffer C { float4x4 bones[3]; float2 pair[2]; float last; };
        float4 main(uint i : I) : SV_Target { return bones[i][1] + pair[i].y + last; }";
    let expected = "bones@0 pair@192 last@216";
    assert!(!compile("ps_5_0", source, |_| {}).has(Op::MemberName));
    let mut target = SpirvOptions::default();
    target.layout = Some(BufferLayout::DirectX);
    let direct = compile("ps_5_0", source, |it| *it = target.clone());
    assert_eq!(direct.members("type.C"), expected);

    let input = Source::new("a.hlsl", source.as_bytes());
    let bytecode = hlslc::compile(input, &options("ps_5_0"), &mut NoIncludes).unwrap();
    let translated = hlslc::translate(&bytecode.bytes, &Options::for_bytecode().spirv(target));
    assert_eq!(
        Module::from(translated.unwrap()).members("type.C"),
        expected
    );
}

#[test]
fn a_specialisation_constant_has_its_default_and_is_in_no_buffer() {
    let source =
        "[[vk::constant_id(7)]] const int count = -2; float4 main() : SV_Target { return count; }";
    for profile in ["ps_5_0", "ps_6_0"] {
        let module = compile(profile, source, |_| {});
        assert_eq!(module.decoration("count", Decoration::SpecId), Some(7));
        let constant = module.all(Op::SpecConstant).next().unwrap();
        assert_eq!(constant[2].cast_signed(), -2);
        assert_eq!(module.slots(), []);
    }
}

#[test]
fn a_storage_image_has_the_format_of_its_attribute_or_its_type() {
    use ::spirv::ImageFormat;
    let format = |declaration: &str, is_unknown| {
        let source =
            format!("{declaration} image; [numthreads(1, 1, 1)] void main() {{ image[0] = 1; }}");
        let module = compile("cs_6_0", &source, |it| it.unknown_image_format = is_unknown);
        ImageFormat::from_u32(module.all(Op::TypeImage).next().unwrap()[7]).unwrap()
    };
    assert_eq!(format("RWBuffer<int2>", false), ImageFormat::Rg32i);
    assert_eq!(format("RWBuffer<float3>", false), ImageFormat::Unknown);
    assert_eq!(format("RWBuffer<int2>", true), ImageFormat::Unknown);
    let chosen = "[[vk::image_format(\"r11g11b10f\")]] RWBuffer<float3>";
    assert_eq!(format(chosen, true), ImageFormat::R11fG11fB10f);
}

#[test]
fn memory_is_reached_by_address() {
    let source = "struct Node; typedef vk::BufferPointer<Node, 16> Link;
        struct Node { float3 position; float2 size; Link next; };
        struct Pushed { Link first; }; [[vk::push_constant]] Pushed pushed;
        [numthreads(1, 1, 1)] void main() {
            Link second = pushed.first.Get().next;
            vk::RawBufferStore<uint64_t>((uint64_t)second, vk::ReadClock(vk::SubgroupScope), 8);
        }";
    let module = compile("cs_6_0", source, |_| {});
    assert_eq!(module.members("Node"), "position@0 size@16 next@24");
    assert!(
        module.needs(Capability::PhysicalStorageBufferAddresses) && module.has(Op::ReadClockKHR)
    );
    assert_eq!(
        module.all(Op::Store).next().unwrap()[2..],
        [::spirv::MemoryAccess::ALIGNED.bits(), 8]
    );
}

#[test]
fn a_store_by_address_may_change_any_other_number() {
    let source = "uint64_t a, b; RWBuffer<float> result;
        [numthreads(1, 1, 1)] void main() {
            vk::RawBufferStore<float2>(a, float2(1, 2));
            vk::RawBufferStore<uint>(b, 0);
            result[0] = vk::RawBufferLoad<float2>(a).y;
        }";
    let module = compile("cs_6_0", source, |_| {});
    let aligned = [::spirv::MemoryAccess::ALIGNED.bits(), 4];
    assert_eq!(
        module.all(Op::Load).filter(|it| it[3..] == aligned).count(),
        1
    );
}

#[test]
fn a_member_in_the_last_row_of_a_matrix_is_refused() {
    let source =
        "cbuffer C { row_major float2x3 r; float k; } float main() : SV_Target { return k; }";
    let with = |flags| {
        try_compile(source, options("ps_6_0").flags(flags), |it| {
            it.layout = Some(BufferLayout::DirectX)
        })
    };
    assert!(with(Flags::empty()).is_err());
    assert_eq!(
        with(Flags::SKIP_VALIDATION).unwrap().members("type.C"),
        "r@0 k@28"
    );
}

#[test]
fn bit_fields_of_different_types_share_no_word() {
    let source = "struct B { uint c : 20; int d : 12; }; ConstantBuffer<B> b; float main() : SV_Target { return b.d; }";
    let module = compile("ps_6_0", source, |_| {});
    assert_eq!(module.members("type.ConstantBuffer.B"), "c@0 d@4");
}

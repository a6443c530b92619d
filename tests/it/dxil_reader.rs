//! Reading DXIL: translation, reflection and comparison, and damaged containers.

use hlslc::diff::{Verdict, diff};
use hlslc::reflection::{Bank, TypeClass};
use hlslc::{Flags, NoIncludes, Options, Profile, Source};
use hlslc_dxbc::Container;

/// Has loops with several exits, a switch, arrays, and buffers of each kind.
const SHADER: &str = "
    struct Item { float3 place; uint flags; };
    cbuffer Settings : register(b1) { float gain; row_major float2x3 turn; int4 limits[2]; };
    StructuredBuffer<Item> items : register(t2);
    Texture2D<float4> image : register(t0);
    SamplerState smooth : register(s0);
    RWByteAddressBuffer result : register(u0);
    static const float weights[4] = { 0.5, 0.25, 2, 4 };

    float search(uint start) {
        float found[4] = { 0, 0, 0, 0 };
        [loop] for (uint i = 0; i < 6; i++) {
            [loop] for (uint j = 0; j < 3; j++) {
                Item item = items[(start + i + j) % 8];
                if (item.flags % 5 == 0) continue;
                if (item.flags % 7 == 1) return item.place.x + found[j];
                if (item.flags % 3 == 2) break;
                switch (item.flags & 3) {
                    case 0: found[j] += item.place.y; break;
                    case 1: case 2: found[i & 3] = weights[j] * gain; break;
                    default: found[0] -= turn[1].z; break;
                }
            }
        }
        return found[start & 3];
    }

    [numthreads(2, 1, 1)]
    void main(uint3 id : SV_DispatchThreadID) {
        float shade = image.SampleLevel(smooth, id.xy * 0.25, 0).y;
        result.Store2(id.x * 8, uint2(asuint(search(id.x) + shade), limits[id.x & 1].z >> 2));
    }";

fn compiled(profile: &str, flags: Flags, text: &str) -> Vec<u8> {
    let options = Options::new(Profile::parse(profile).unwrap()).flags(flags);
    let source = Source::new("a.hlsl", text.as_bytes());
    hlslc::compile(source, &options, &mut NoIncludes)
        .unwrap()
        .bytes
}

fn dxil(text: &str) -> Vec<u8> {
    compiled("cs_6_6", Flags::empty(), text)
}

#[test]
fn it_computes_what_dxbc_of_the_same_source_does() {
    let dxbc = compiled("cs_5_0", Flags::empty(), SHADER);
    for (profile, flags) in [
        ("cs_6_0", Flags::SKIP_OPTIMISATION),
        ("cs_6_6", Flags::empty()),
    ] {
        let report = diff(
            &dxbc,
            &compiled(profile, flags, SHADER),
            &Default::default(),
        );
        assert_eq!(report.verdict(), Verdict::Same, "{profile}: {report}");
    }
    let other = dxil(&SHADER.replace("== 2) break", "== 2) continue"));
    assert_eq!(
        diff(&dxbc, &other, &Default::default()).verdict(),
        Verdict::Different
    );
}

#[test]
fn reflection_has_the_names_and_the_layouts() {
    let reflection = hlslc::reflect(&dxil(SHADER)).unwrap();
    assert_eq!(reflection.thread_group, [2, 1, 1]);
    let named = |name| {
        reflection
            .resources
            .iter()
            .find(|it| it.name == name)
            .unwrap()
    };
    let settings = named("Settings");
    assert_eq!(
        (settings.bank, settings.register),
        (Bank::ConstantBuffer, Some(1))
    );
    let variables: Vec<_> = settings
        .constants
        .iter()
        .map(|it| (&*it.name, it.offset, it.size, it.ty.class))
        .collect();
    assert_eq!(
        variables,
        [
            ("gain", 0, 4, TypeClass::Scalar),
            ("turn", 16, 28, TypeClass::RowMajor),
            ("limits", 48, 32, TypeClass::Vector)
        ]
    );
    let members = &named("items").constants[0].ty.members;
    assert_eq!((&*members[1].name, members[1].offset), ("flags", 12));
}

#[test]
fn a_translation_has_the_default_bindings() {
    let text = "
        Texture2D image : register(t0); SamplerState smooth : register(s0);
        float4 main(float2 uv : UV, uint which : WHICH) : SV_Target {
            Texture2D other = ResourceDescriptorHeap[which];
            return image.Sample(smooth, uv) + other.Sample(smooth, uv);
        }";
    let dxil = compiled("ps_6_6", Flags::empty(), text);
    let output = hlslc::translate(&dxil, &Options::for_bytecode()).unwrap();
    let descriptors = output.spirv_interface.unwrap().descriptors;
    let mut bindings: Vec<u32> = descriptors.iter().map(|it| it.slot.binding).collect();
    bindings.sort_unstable();
    assert_eq!(bindings, [0, 128, 640]);
}

#[test]
fn damage_gives_an_error_or_a_module_and_no_internal_error() {
    let whole = dxil(SHADER);
    let container = Container::parse(&whole).unwrap();
    let code = container.find(hlslc_backend_dxil::parts::DXIL).unwrap();
    let mut dice = fastrand::Rng::with_seed(6);
    let mut refused = 0;
    for _ in 0..400 {
        let mut bytes = whole.clone();
        bytes[code.offset + dice.usize(..code.data.len())] ^= 1 << dice.u8(..8);
        if let Err(error) = hlslc::translate(&bytes, &Options::for_bytecode()) {
            assert!(!error.to_string().contains("internal error"), "{error}");
            refused += 1;
        }
    }
    assert!(refused > 100, "only {refused} were refused");
}

#[test]
fn the_shaders_of_a_library_keep_their_names() {
    let text = r#"
        struct Payload { float shade; };
        [shader("miss")] void sky(inout Payload it) { it.shade = 1; }
        [shader("miss")] void shadow(inout Payload it) { it.shade = 0; }"#;
    let dxil = compiled("lib_6_6", Flags::empty(), text);
    let mut spirv = hlslc::spirv::Options::default();
    spirv.vulkan = hlslc::spirv::Vulkan::V1_2;
    let options = Options::for_bytecode().spirv(spirv);
    let module = hlslc::translate(&dxil, &options).unwrap();
    for name in [&b"sky\0"[..], b"shadow\0"] {
        assert!(module.bytes.windows(name.len()).any(|it| it == name));
    }
    assert!(!module.bytes.windows(5).any(|it| it == b"main\0"));
}

#[test]
fn an_output_for_each_primitive_is_refused() {
    let text = r#"
        struct Vertex { float4 place : SV_Position; };
        struct Face { float shade : SHADE; };
        [numthreads(1, 1, 1)] [outputtopology("triangle")]
        void main(out vertices Vertex v[1], out indices uint3 i[1], out primitives Face f[1]) {
            SetMeshOutputCounts(1, 1);
            v[0].place = 1; i[0] = 0; f[0].shade = 1;
        }"#;
    let dxil = compiled("ms_6_5", Flags::empty(), text);
    let error = hlslc::translate(&dxil, &Options::for_bytecode()).unwrap_err();
    assert!(error.to_string().contains("for each primitive"), "{error}");
}

//! Reading DXIL: translation, reflection and comparison, and damaged containers.

use hlslc::diff::{Verdict, diff};
use hlslc::reflection::{Bank, TypeClass};
use hlslc::{Flags, NoIncludes, Options, Profile, Source, spirv};
use hlslc_backend_dxil::llvm::Linkage;
use hlslc_backend_dxil::{bitcode, parts};
use hlslc_dxbc::{Container, ContainerWriter};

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

/// The translation for Vulkan 1.3, and its listing.
fn translated(dxil: &[u8], edit: impl FnOnce(&mut spirv::Options)) -> (hlslc::Output, String) {
    let mut spirv = spirv::Options::default();
    spirv.vulkan = spirv::Vulkan::V1_3;
    edit(&mut spirv);
    let output = hlslc::translate(dxil, &Options::for_bytecode().spirv(spirv)).unwrap();
    let listing = hlslc::internal::list(&output.bytes).unwrap();
    (output, listing)
}

#[test]
fn an_output_for_each_primitive_follows_those_for_each_vertex() {
    let text = r#"
        struct Vertex { float4 place : SV_Position; float2 uv : UV; };
        struct Face { float shade : SHADE; };
        [numthreads(1, 1, 1)] [outputtopology("triangle")]
        void main(out vertices Vertex v[1], out indices uint3 i[1], out primitives Face f[1]) {
            SetMeshOutputCounts(1, 1);
            v[0] = (Vertex)1; i[0] = 0; f[0].shade = 1;
        }"#;
    let (mesh, listing) = translated(&compiled("ms_6_5", Flags::empty(), text), |_| {});
    assert_eq!(listing.matches("PerPrimitive").count(), 1, "{listing}");
    assert!(mesh.warnings[0].message.contains("SHADE0"));
    let mut outputs = mesh.spirv_interface.unwrap().outputs;
    let locations: Vec<_> = outputs.iter().map(|it| it.location).collect();
    assert_eq!(locations, [1, 2]);

    outputs[1].is_per_primitive = true;
    let text = "float main(nointerpolation float shade : SHADE) : SV_Target { return shade; }";
    let dxil = compiled("ps_6_5", Flags::empty(), text);
    let (pixel, listing) = translated(&dxil, |it| it.input_locations = outputs);
    assert_eq!(pixel.spirv_interface.unwrap().inputs[0].location, 2);
    assert_eq!(listing.matches("PerPrimitive").count(), 1, "{listing}");
}

#[test]
fn a_translation_asks_for_what_its_inputs_and_buffers_need() {
    #[rustfmt::skip]
    let rows = [
        ("half main(half a : A) : SV_Target { return a; }", "StorageInputOutput16"),
        ("float main(nointerpolation float a : A) : SV_Target { return GetAttributeAtVertex(a, 2); }", "PerVertex"),
        ("StructuredBuffer<half> b; float main() : SV_Target { return b[1]; }", "ArrayStride 2"),
        ("RWBuffer<uint64_t> b; void main() { InterlockedAdd(b[0], 1); }", "R64ui"),
    ];
    for (text, word) in rows {
        let dxil = compiled("ps_6_6", Flags::NATIVE_16_BIT_TYPES, text);
        let (_, listing) = translated(&dxil, |_| {});
        assert!(listing.contains(word), "{text}\n{listing}");
    }
}

const LIBRARY: &str = r#"
    RWBuffer<float> result : register(u0);
    struct Payload { float shade; };
    float imported(inout float2 pair, float2x2 turn);
    export float3 blend(float3 a, inout float2 b, bool flip) {
        return flip ? a * imported(b, float2x2(a, 1)) : a.zyx + 2;
    }
    [shader("miss")] void sky(inout Payload it) { it.shade += result[0]; }
    [shader("raygeneration")] void start() { result[1] = 3; }"#;

#[test]
fn the_shaders_of_a_library_share_a_descriptor() {
    let (output, _) = translated(&compiled("lib_6_6", Flags::empty(), LIBRARY), |_| {});
    assert_eq!(output.spirv_interface.unwrap().descriptors.len(), 1);
}

#[test]
fn libraries_are_compared_function_by_function() {
    let first = compiled("lib_6_3", Flags::SKIP_OPTIMISATION, LIBRARY);
    let differing = |old, new| {
        let second = compiled("lib_6_6", Flags::empty(), &LIBRARY.replace(old, new));
        let parts = diff(&first, &second, &Default::default()).parts;
        assert!(parts.iter().all(|it| it.verdict != Verdict::Incomparable));
        let differing = parts.into_iter().filter(|it| it.verdict != Verdict::Same);
        differing.map(|it| it.name).collect::<Vec<_>>()
    };
    assert_eq!(differing("+ 2", "+ 1 + 1"), [""; 0]);
    assert_eq!(differing("a.zyx", "a.zxy"), ["blend"]);
    assert_eq!(differing("float2x2(a, 1)", "float2x2(1, a)"), ["blend"]);
    assert_eq!(differing("+=", "-="), ["sky"]);
    assert_eq!(differing("start", "begin"), ["start", "begin"]);
}

#[test]
fn rounding_of_halves_and_doubles_is_no_difference() {
    for ty in ["half", "double"] {
        let shader = |value| {
            let text = format!(
                "RWStructuredBuffer<{ty}2> b; [numthreads(1, 1, 1)] void main() {{
                    {ty}2 x = b[0], y = b[1], z = b[2];
                    precise {ty}2 r = {value};
                    b[3] = r;
                }}"
            );
            compiled("cs_6_6", Flags::NATIVE_16_BIT_TYPES, &text)
        };
        let verdict = |value| diff(&shader("x * y * z"), &shader(value), &Default::default());
        assert_eq!(verdict("x * (y * z)").verdict(), Verdict::Same, "{ty}");
        let wrong = verdict("x * y.yy * z");
        assert_eq!(wrong.verdict(), Verdict::Different, "{ty}");
    }
}

/// DXC's code has such calls for `noinline`. Here the definition of an import is put into its module.
#[test]
fn a_call_of_a_function_that_the_module_defines_is_inlined() {
    let text = r#"
        RWBuffer<float> b : register(u0);
        float search(float limit, inout float2 sums) BODY
        export float twin(float limit, inout float2 sums) CODE
        [shader("raygeneration")] void start() {
            float2 sums = 0;
            [loop] for (int i = 0; i < 3; i++) if (search(b[i], sums) > 1) break;
            b[8] = sums.x; b[9] = sums.y;
        }"#;
    let code = "{ [loop] for (int i = 0; i < 4; i++) { if (b[i] > limit) return i; sums += b[i]; }
        sums.y *= 2; return -1; }";
    let library = |body| {
        let text = text.replace("BODY", body).replace("CODE", code);
        compiled("lib_6_3", Flags::empty(), &text)
    };
    let calling = library(";");
    let part = Container::parse(&calling)
        .unwrap()
        .find(parts::DXIL)
        .unwrap();
    let (mut module, interface) = parts::read_program(part).unwrap();
    let named = |name| module.functions.iter().find(|it| it.1.name.contains(name));
    let [search, twin] = ["?search@", "?twin@"].map(|name| named(name).unwrap().0);
    module.functions[search].body = module.functions[twin].body.clone();
    module.functions[search].linkage = Linkage::Internal;
    let mut writer = ContainerWriter::new(1);
    let bitcode = bitcode::write(&module);
    writer.add_with(parts::DXIL, |out| {
        parts::write_program(&interface, &bitcode, out)
    });
    let report = diff(&library(code), &writer.finish(), &Default::default());
    assert_eq!(report.verdict(), Verdict::Same, "{report}");
    assert_eq!(report.parts.len(), 2);
}

#[test]
fn load_takes_a_bare_matrix_row_by_row() {
    let shader = |value: &str| {
        dxil(&format!(
            "struct Wrapped {{ uint2x3 m; }}; ByteAddressBuffer raw; StructuredBuffer<uint2x3> all;
            RWBuffer<uint> result;
            [numthreads(1, 1, 1)] void main() {{ result[0] = {value}; }}"
        ))
    };
    for (value, same) in [
        ("raw.Load<uint2x3>(0)[0][1]", "raw.Load(4)"),
        ("raw.Load<Wrapped>(0).m[0][1]", "raw.Load(8)"),
        ("all.Load(1)[1][0]", "all[1][1][1]"),
    ] {
        let report = diff(&shader(value), &shader(same), &Default::default());
        assert_eq!(report.verdict(), Verdict::Same, "{value}: {report}");
    }
}

#[test]
fn reflection_leaves_out_namespaces() {
    let text = "namespace N { cbuffer B { float gain; } RWBuffer<float> result; }
        [numthreads(1, 1, 1)] void main() { N::result[0] = N::gain; }";
    let resources = hlslc::reflect(&dxil(text)).unwrap().resources;
    let names: Vec<_> = resources.iter().map(|it| &*it.name).collect();
    assert_eq!(names, ["B", "result"]);
    assert_eq!(resources[0].constants[0].name, "gain");
}

#[test]
fn each_buffer_of_an_array_holds_one_struct() {
    let text = "struct S { float x; }; ConstantBuffer<S> all[4]; RWBuffer<float> result;
        [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) { result[i] = all[i].x; }";
    let resources = hlslc::reflect(&dxil(text)).unwrap().resources;
    let variable = &resources[0].constants[0];
    assert_eq!((variable.ty.elements, variable.used), (0, true));
}

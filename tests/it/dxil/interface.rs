//! Signatures, bindings, flags, and the parts that state them.

use hlslc::{Flags, Strip};
use hlslc_backend_dxil::interface::{INPUTS, ShaderFlags};
use hlslc_backend_dxil::parts::{self, PSV0};
use hlslc_dxbc::{Container, Tag};

use super::{Shader, options};

const TESSELLATION: &str = "
    struct V { float4 p : SV_Position; float3 n : N; };
    struct P { float e[3] : SV_TessFactor; float i : SV_InsideTessFactor; float2 x : X; };
    P pc(InputPatch<V, 3> ip, OutputPatch<V, 4> op, uint id : SV_PrimitiveID) {
        P p;
        p.e[0] = p.e[1] = p.e[2] = ip[1].n.x;
        p.i = op[id].n.y;
        p.x = 1;
        return p;
    }
    [domain(\"tri\")] [partitioning(\"integer\")] [outputtopology(\"triangle_cw\")]
    [outputcontrolpoints(4)] [patchconstantfunc(\"pc\")]
    V hs(InputPatch<V, 3> ip, uint i : SV_OutputControlPointID) { return ip[i]; }

    [domain(\"tri\")]
    V ds(P p, OutputPatch<V, 4> op, float3 l : SV_DomainLocation, uint v : SV_ViewID) {
        V r = op[1];
        r.n *= l * p.x.y;
        r.p.x = v;
        return r;
    }";

#[test]
fn a_hull_shader_has_the_patch_signature_and_dependences_of_dxc() {
    let shader = Shader::with_options(&options("hs_6_0").entry("hs"), TESSELLATION);
    assert_eq!(
        shader.words(Tag::PSG1),
        "5 8 0 a8 0 d 3 0 708 0 0 ca 0 0 3 0 c03 0 0 a8 1 d 3 1 708 0 0 a8 2 d 3 2 708 0 \
         0 b6 0 e 3 3 e01 0 545f5653 46737365 6f746361 56530072 736e495f 54656469 46737365 \
         6f746361 580072"
    );
    // Each output has its own input. The edge factors have n.x, and the inside one n.y.
    let dependences = [
        7, 7, 1, 2, 4, 8, 16, 32, 64, 13, 0, 0, 0, 0, 0x888, 0x1000, 0,
    ];
    assert_eq!(shader.interface.dependences, dependences);
}

#[test]
fn a_domain_shader_that_reads_the_view_has_the_pipeline_state_of_dxc() {
    let shader = Shader::with_options(&options("ds_6_1").entry("ds"), TESSELLATION);
    assert_eq!(
        shader.words(PSV0),
        "34 4 1 2 0 0 ffffffff 40104 2030202 2 0 0 0 7 0 c 4e004e00 64005800 73 4 0 0 1 2 10 \
         0 0 3440001 403 1 0 430101 203 0 0 3440001 403 3 0 430101 203 0 1 19710003 3 \
         0 0 1a410301 3 5 0 420001 3 1 0 2 4 8 10 20 40 0 0 70 0 0 0 0 0 0 0 0 0 0 0 0 0 0"
    );
}

#[test]
fn an_output_depends_on_the_branch_that_chooses_it() {
    let text = "Buffer<float> data; void main(float2 c : C, out float2 o : SV_Target) {
        o = c.x;
        [branch] if (c.y > 0) o.y = data[0]; else o.y = data[1];
    }";
    let [inputs, outputs, of_x, of_y] = Shader::new("ps_6_0", text).interface.dependences[..]
    else {
        panic!("two inputs have a set each");
    };
    assert_eq!([inputs, outputs, of_x, of_y], [2, 2, 0b01, 0b10]);
}

/// The first row and column of each input.
fn places(flags: Flags, parameters: &str) -> Vec<Option<(u32, u8)>> {
    let shader = Shader::with_flags("ps_6_0", flags, &format!("void main({parameters}) {{}}"));
    let inputs = &shader.interface.entries[0].signatures[INPUTS];
    inputs.iter().map(|it| it.start).collect()
}

#[test]
fn inputs_share_rows_by_interpolation_and_class() {
    let parameters = "float4 p : SV_Position, float2 uv[2] : TEX1, uint i : I, \
        bool front : SV_IsFrontFace, float clip : SV_ClipDistance, float last : L, \
        uint sample : SV_SampleIndex";
    let expected = [(0, 0), (1, 0), (3, 0), (3, 1), (4, 0), (1, 2)].map(Some);
    assert_eq!(
        places(Flags::empty(), parameters),
        [&expected[..], &[None]].concat()
    );
}

#[test]
fn tight_packing_places_the_largest_first() {
    let parameters = "float a : A, float b[2] : B, float4 c : C";
    assert_eq!(
        places(Flags::empty(), parameters),
        [(0, 0), (0, 1), (2, 0)].map(Some)
    );
    assert_eq!(
        places(Flags::PACK_TIGHTLY, parameters),
        [(1, 1), (1, 0), (0, 0)].map(Some)
    );
}

#[test]
fn only_resources_in_use_hold_registers_unless_told_otherwise() {
    let text = "Texture2D unused : register(t0); Texture2D a; Texture2D rest[]; Texture2D b[2];
        float4 main() : SV_Target { return a.Load(0) + rest[5].Load(0) + b[1].Load(0); }";
    let registers = |flags| {
        let bindings = Shader::with_flags("ps_6_0", flags, text).interface.bindings;
        bindings.iter().map(|it| it.first).collect::<Vec<_>>()
    };
    assert_eq!(registers(Flags::empty()), [0, 3, 1]);
    assert_eq!(registers(Flags::RESERVE_UNUSED_REGISTERS), [1, 4, 2]);
}

#[test]
fn flags_follow_the_code() {
    let flags_of = |declaration: &str, value: &str| {
        let text =
            format!("{declaration} float4 main(int i : I) : SV_Target {{ return {value}; }}");
        Shader::new("ps_6_6", &text).interface.entries[0].flags
    };
    assert_eq!(flags_of("", "i"), ShaderFlags::empty());
    assert_eq!(flags_of("double d;", "d * d"), ShaderFlags::DOUBLES);
    assert_eq!(
        flags_of("double d;", "d * i"),
        ShaderFlags::DOUBLES | ShaderFlags::DOUBLE_EXTENSIONS
    );
    assert_eq!(
        flags_of("min16float h;", "h * h"),
        ShaderFlags::LOW_PRECISION
    );
    assert_eq!(flags_of("", "WaveActiveSum(i)"), ShaderFlags::WAVES);
    assert_eq!(
        flags_of("RWBuffer<float> one;", "one[i]"),
        ShaderFlags::empty()
    );
    assert_eq!(
        flags_of("RWBuffer<float2> two;", "two[i].y"),
        ShaderFlags::TYPED_UAV_LOADS
    );
    assert_eq!(
        flags_of("RWBuffer<float> nine[9];", "nine[i][0]"),
        ShaderFlags::UAVS_64
    );
}

#[test]
fn names_are_only_in_the_reflection_which_can_be_left_out() {
    let text = "Texture2D picture; float4 main() : SV_Target { return picture.Load(0); }";
    assert!(Shader::new("ps_6_0", text).listing().contains("picture "));
    let stripped = Shader::with_options(&options("ps_6_0").strip(Strip::REFLECTION), text);
    assert_eq!(stripped.part(Tag::STAT), None);
    assert!(!stripped.listing().contains("picture"));
}

#[test]
fn a_macro_gives_the_root_signature() {
    let text = "#define ROOT \"RootFlags(CBV_SRV_UAV_HEAP_DIRECTLY_INDEXED)\"\nvoid main() {}";
    let options = options("ps_6_6").define("__HLSLC_ROOT_SIGNATURE", "ROOT");
    assert_eq!(
        Shader::with_options(&options, text).words(Tag::RTS0),
        "2 0 18 0 18 400"
    );
    assert_eq!(Shader::new("ps_6_6", text).part(Tag::RTS0), None);
}

#[test]
fn bit_fields_are_annotated_inside_their_integer() {
    let text = "struct S { uint a : 3; int b : 5; }; ConstantBuffer<S> s;
        float main() : SV_Target { return s.b; }";
    let shader = Shader::new("ps_6_0", text);
    let container = Container::parse(&shader.bytes).unwrap();
    let (module, _) = parts::read_program(container.find(Tag::STAT).unwrap()).unwrap();
    let nodes = module.metadata.iter().map(|(id, _)| module.node(Some(id)));
    let mut named_b = nodes.filter(|it| {
        it.len() > 1
            && module
                .metadata_string(it[1])
                .is_some_and(|name| name == "b")
    });
    let numbers = named_b.next().unwrap()[2..]
        .iter()
        .map(|&it| module.number(module.metadata_value(it)?));
    // Its offset, its type and its width, each after a tag.
    assert_eq!(
        numbers.collect::<Option<Vec<_>>>().unwrap(),
        [3, 3, 7, 4, 12, 5]
    );
}

#[test]
fn members_of_constant_buffers_have_the_offsets_of_dxc() {
    #[rustfmt::skip]
    let cases: &[(&str, &[u32])] = &[
        ("int a; min16int b; min10float c; int d;", &[0, 16, 20, 32]),
        ("struct { int x; min16int y; int z; } a; int b;", &[0, 12]),
        ("struct { min16float x; } a; min16float b;", &[0, 16]),
        ("float a; struct { Texture2D t; } objects; Texture2D list[2]; float b;", &[0, 4]),
        ("float a : packoffset(c2); float b : packoffset(c1); float c;", &[32, 16, 36]),
    ];
    for &(members, expected) in cases {
        let text = format!("cbuffer C {{ {members} }} float main() : SV_Target {{ return b; }}");
        let bytes = super::compile(&options("ps_6_0"), &text).unwrap();
        let reflection = hlslc::reflect(&bytes).unwrap();
        let constants = reflection.resources[0].constants.iter();
        let offsets: Vec<u32> = constants.map(|it| it.offset).collect();
        assert_eq!(offsets, expected, "{members}");
    }
}

#[test]
fn objects_in_structs_and_then_those_in_buffers_are_bound_last() {
    let text = "cbuffer C { Texture2D a; } struct { Texture2D t; } b; Texture2D c;
        float4 main() : SV_Target { return a.Load(0) + b.t.Load(0) + c.Load(0); }";
    let bytes = super::compile(&options("ps_6_0"), text).unwrap();
    let resources = hlslc::reflect(&bytes).unwrap().resources;
    let register = |name| {
        resources
            .iter()
            .find(|it| it.name == name)
            .unwrap()
            .register
    };
    assert_eq!(["c", "b.t", "a"].map(register), [0, 1, 2].map(Some));
}

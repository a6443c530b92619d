//! Libraries: their symbols, their functions' types, and the part RDAT.

use hlslc_backend_dxil::interface::{Stage, UNBOUNDED};
use hlslc_backend_dxil::parts::RDAT;

use super::Shader;

#[test]
fn symbols_are_those_of_dxc() {
    let text = "
        namespace N { struct S { float a; }; export float f(S s, S t, out S u) { u = s; return t.a; } }
        export float2x3 d(float2x3 m, out float2x3 o, bool2 q) { o = m * q.x; return m; }
        export float b(float x[3], float y[2][17], inout float z[2]) { return 1; }
        export bool e(uint4 a, uint4 b, inout uint4 c, int64_t d, int64_t e) { return d < e; }
        export void none() {}";
    let shader = Shader::new("lib_6_3", text);
    let defined = shader
        .module
        .functions
        .iter()
        .filter(|(_, it)| it.body.is_some());
    let symbols: Vec<_> = defined.map(|(_, it)| &it.name[1..]).collect();
    assert_eq!(
        symbols,
        [
            "?f@N@@YAMUS@1@0U21@@Z",
            "?d@@YA?AV?$matrix@M$01$02@@V1@AIAV1@V?$vector@_N$01@@@Z",
            "?b@@YAMY02MY11BB@MY01$$CAM@Z",
            "?e@@YA_NV?$vector@I$03@@0AIAV1@_J2@Z",
            "?none@@YAXXZ",
        ]
    );
}

#[test]
fn values_pass_by_value_and_outputs_by_address() {
    let text = "
        struct S { float a; bool b; };
        S imported(float2 v, out int n);
        export float2 f(bool b) { int n; if (b) return 1; return imported(2, n).a + n; }";
    let listing = Shader::new("lib_6_3", text).listing();
    assert!(
        listing.contains("%struct.S = type { float, i32 }"),
        "{listing}"
    );
    assert!(
        listing.contains("(%struct.S*, <2 x float>, i32*)"),
        "{listing}"
    );
    assert!(
        listing.contains("define <2 x float> @\"\\01?f@@YA?AV?$vector@M$01@@_N@Z\"(i1 %arg0)"),
        "{listing}"
    );
    assert_eq!(listing.matches("  ret <2 x float>").count(), 1, "{listing}");
}

const RAYS: &str = "
    struct Pay { float3 a; uint b; };
    RaytracingAccelerationStructure acc : register(t1);
    RWTexture2D<float4> o[2];
    TriangleHitGroup hg = { \"\", \"ch\" };
    RaytracingShaderConfig sc = { 16, 8 };
    [shader(\"raygeneration\")] void rg() {
        Pay p = (Pay)0;
        TraceRay(acc, 0, 255, 0, 1, 0, (RayDesc)0, p);
        o[1][DispatchRaysIndex().xy] = p.a.xyzz;
    }
    [shader(\"closesthit\")] void ch(inout Pay p, BuiltInTriangleIntersectionAttributes a) {
        p.a.x = a.barycentrics.y;
    }";

#[test]
fn shaders_of_ray_tracing_state_their_sizes_and_leave_registers_to_the_linker() {
    let interface = Shader::new("lib_6_3", RAYS).interface;
    let entries = interface
        .entries
        .iter()
        .map(|it| (it.stage, it.payload_bytes, it.attribute_bytes));
    assert_eq!(
        entries.collect::<Vec<_>>(),
        [
            (Stage::Library, 0, 0),
            (Stage::RayGeneration, 0, 0),
            (Stage::ClosestHit, 16, 8)
        ]
    );
    let registers: Vec<_> = interface.bindings.iter().map(|it| it.first).collect();
    assert_eq!(registers, [1, UNBOUNDED]);
}

#[test]
fn the_runtime_data_has_each_function_and_subobject() {
    let words = Shader::new("lib_6_3", RAYS).words(RDAT);
    // After its names, resources and imports a function has its stage, its two sizes, its features,
    // the stages that can run it, and its least model.
    for record in [
        " 7 0 0 0 0 80 70063 0 ffffffff",
        " a 10 8 0 0 400 a0063 0 ffffffff",
    ] {
        assert!(words.contains(record), "{words}");
    }
    // The last record is the configuration, with its two sizes.
    assert!(words.ends_with(" 10 8 0 0"), "{words}");
}

#[test]
fn a_fixed_element_of_an_unbounded_array_has_a_constant_address() {
    let text = "Buffer<float> all[]; export float f() { return all[1][0]; }";
    for profile in ["lib_6_3", "lib_6_6"] {
        let shader = Shader::new(profile, text);
        assert_eq!(shader.count("getelementptr"), 1);
        assert_eq!(shader.count("= getelementptr"), 0);
    }
}

#[test]
fn a_matrix_goes_by_rows_as_a_value_and_by_its_majority_in_memory() {
    for (modifier, place) in [
        ("", "i32 0, i32 0, i32 1"),
        ("inout", "i32 0, i32 1, i32 1"),
    ] {
        let text = format!("export float f({modifier} float3x2 m) {{ return m._12; }}");
        let listing = Shader::new("lib_6_3", &text).listing();
        assert!(listing.contains(&format!("i32 0, {place}")), "{listing}");
    }
}

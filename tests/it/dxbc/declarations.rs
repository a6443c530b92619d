//! Each expected line, chunk and count here is one that FXC gives for the same source.

use hlslc::Flags;
use hlslc_dxbc::{Container, Features, Statistics, Tag};

use super::shaders::*;
use super::{assert_lists, compile_with, compiled, listing, tags};

fn features(bytes: &[u8]) -> Features {
    Features::read(Container::parse(bytes).unwrap().find(Tag::SFI0).unwrap()).unwrap()
}

fn statistics(bytes: &[u8]) -> Statistics {
    Statistics::read(Container::parse(bytes).unwrap().find(Tag::STAT).unwrap()).unwrap()
}

#[test]
fn pixel_shader() {
    let bytes = compiled("ps_5_0", PIXEL);
    assert_lists(
        &bytes,
        "dcl_globalFlags refactoringAllowed | enableDoublePrecisionFloatOps | forceEarlyDepthStencil | enable11_1DoubleExtensions
        dcl_constantbuffer CB3[4], dynamicIndexed
        dcl_constantbuffer CB1[1], immediateIndexed
        dcl_sampler s0, mode_comparison
        dcl_resource_texturecubearray (float,float,float,float) t0
        dcl_resource_texture2dms(4) (uint,uint,uint,uint) t5
        dcl_uav_structured_opc u2, 12
        dcl_uav_typed_texture2d_glc (unorm,unorm,unorm,unorm) u9
        dcl_input_ps_siv linear noperspective v0.xy, position
        dcl_input_ps linear centroid v1.xyzw
        dcl_input_ps_sgv constant v2.x, sampleIndex
        dcl_output o0.xyzw
        dcl_output oMask
        dcl_indexableTemp x0[4], 4",
    );
    assert_eq!(
        tags(&bytes),
        [
            Tag::RDEF,
            Tag::ISGN,
            Tag::OSGN,
            Tag::SHEX,
            Tag::SFI0,
            Tag::STAT
        ]
    );
    assert_eq!(
        features(&bytes),
        Features::DOUBLES | Features::UAVS_64 | Features::DOUBLE_EXTENSIONS
    );
    let Statistics {
        sample_frequency,
        atomics,
        stores,
        ..
    } = statistics(&bytes);
    assert_eq!([sample_frequency, atomics, stores], [1, 1, 2]);
}

#[test]
fn ranges_of_model_5_1() {
    let bytes = compiled("ps_5_1", RANGES);
    assert_lists(
        &bytes,
        "dcl_constantbuffer CB0[2:5][1], dynamicIndexed, space=0
        dcl_sampler S0[1:1], mode_default, space=1
        dcl_resource_texture2d (float,float,float,float) T0[3:10], space=2",
    );
    assert_eq!(features(&bytes), Features::TILED_RESOURCES);
    let listing = listing(&bytes);
    let sample = listing
        .lines()
        .find(|line| line.starts_with("sample_cl_s_aoffimmi(1,-2,0)"))
        .unwrap();
    assert!(
        sample.contains(" + 3].xyzw { nonuniform }, S0[1], l(0.000000)"),
        "{sample}"
    );
}

#[test]
fn geometry_shader() {
    let bytes = compiled("gs_5_0", GEOMETRY);
    assert_lists(
        &bytes,
        "dcl_input_siv v[4][0].xyzw, position
        dcl_input v[4][1].xy
        dcl_input vGSInstanceID
        dcl_input vPrim
        dcl_gsinstances 4
        dcl_inputprimitive lineadj
        dcl_stream m0
        dcl_outputtopology pointlist
        dcl_output_siv o0.xyzw, position
        dcl_output o1.xy
        dcl_stream m1
        dcl_output_siv o0.x, rendertarget_array_index
        dcl_maxout 5
        emit_stream m0
        emit_stream m1
        cut_stream m1",
    );
    assert_eq!(
        tags(&bytes),
        [Tag::RDEF, Tag::ISGN, Tag::OSG5, Tag::SHEX, Tag::STAT]
    );
    let Statistics {
        input_primitive,
        output_topology,
        max_output_vertices,
        geometry_instances,
        ..
    } = statistics(&bytes);
    assert_eq!(
        [
            input_primitive,
            output_topology,
            max_output_vertices,
            geometry_instances
        ],
        [6, 1, 5, 4]
    );
}

#[test]
fn tessellation() {
    let hull = compiled("hs_5_0", HULL);
    assert_lists(
        &hull,
        "hs_decls
        dcl_input_control_point_count 3
        dcl_output_control_point_count 2
        dcl_tessellator_domain domain_isoline
        dcl_tessellator_partitioning partitioning_pow2
        dcl_tessellator_output_primitive output_line
        dcl_hs_max_tessfactor l(8.000000)
        hs_control_point_phase
        dcl_input vOutputControlPointID
        dcl_input v[3][0].xyz
        dcl_output o0.xyz
        hs_fork_phase
        dcl_input vocp[2][0].y
        dcl_output_siv o0.x, finalLineDensityTessFactor
        dcl_output_siv o1.x, finalLineDetailTessFactor",
    );
    assert_eq!(
        tags(&hull),
        [
            Tag::RDEF,
            Tag::ISGN,
            Tag::OSGN,
            Tag::PCSG,
            Tag::SHEX,
            Tag::STAT
        ]
    );
    let Statistics {
        input_primitive,
        control_points,
        tessellator_output,
        partitioning,
        domain,
        ..
    } = statistics(&hull);
    assert_eq!(
        [
            input_primitive,
            control_points,
            tessellator_output,
            partitioning,
            domain
        ],
        [10, 2, 2, 2, 1]
    );

    let domain = compiled("ds_5_0", DOMAIN);
    assert_lists(
        &domain,
        "dcl_input_control_point_count 4
        dcl_tessellator_domain domain_quad
        dcl_input_siv vpc1.x, finalQuadVeq0EdgeTessFactor
        dcl_input vDomain.y
        dcl_input vicp[4][0].xyzw",
    );
    assert_eq!(
        tags(&domain),
        [
            Tag::RDEF,
            Tag::ISGN,
            Tag::PCSG,
            Tag::OSGN,
            Tag::SHEX,
            Tag::STAT
        ]
    );
}

#[test]
fn compute_shader_of_model_4() {
    let bytes = compiled("cs_4_0", COMPUTE);
    assert_lists(
        &bytes,
        "dcl_globalFlags refactoringAllowed
        dcl_uav_raw u0
        dcl_input vThreadIDInGroupFlattened
        dcl_input vThreadID.xy
        dcl_tgsm_structured g0, 8, 16
        dcl_thread_group 8, 2, 1
        sync_g_t",
    );
    assert_eq!(
        tags(&bytes),
        [Tag::RDEF, Tag::ISGN, Tag::OSGN, Tag::SHEX, Tag::STAT]
    );
}

#[test]
fn global_flags_follow_the_switches() {
    let text = "float4 main(float4 a : A) : SV_Target { return a * a + 1; }";
    let flags_of = |profile, flags| {
        let listing = listing(&compile_with(profile, flags, text).unwrap());
        listing
            .lines()
            .find_map(|line| line.strip_prefix("dcl_globalFlags "))
            .map(str::to_owned)
    };
    assert_eq!(flags_of("ps_4_0", Flags::SKIP_OPTIMISATION), None);
    assert_eq!(
        flags_of("ps_4_1", Flags::SKIP_OPTIMISATION).unwrap(),
        "refactoringAllowed | skipOptimization"
    );
    assert_eq!(
        flags_of("ps_5_1", Flags::ALL_RESOURCES_BOUND).unwrap(),
        "refactoringAllowed | allResourcesBound"
    );
}

#[test]
fn a_texture_buffer_of_a_struct_is_defined_under_another_name() {
    let text =
        "struct S { float4 x; }; TextureBuffer<S> e; float4 main() : SV_Target { return e.x; }";
    assert_lists(
        &compiled("ps_5_1", text),
        "// tbuffer $$e\n// e tbuffer NA NA T0 t0 1",
    );
}

#[test]
fn a_typed_store_takes_a_narrow_texel() {
    let text = "Texture2D<min16float4> from; RWTexture2D<min16float4> to;
        [numthreads(1, 1, 1)] void main(uint2 at : SV_DispatchThreadID) { to[at] = from[at]; }";
    let listing = listing(&compiled("cs_5_0", text));
    assert!(
        listing
            .lines()
            .any(|line| line.starts_with("store_uav_typed") && line.ends_with("{min16f}")),
        "{listing}"
    );
}

#[test]
fn masks_and_recast_bits_are_never_narrow() {
    let text = "RWByteAddressBuffer bytes : register(u1);
        min16float4 main(min16float4 a : A) : SV_Target {
            min16float4 square = a * a;
            bytes.Store(0, asuint((float)a.x) ^ asuint((float)(a.y + a.z)));
            return (square.x > 1 && square.y < 2) ? square : sqrt(a);
        }";
    let bytes = compiled("ps_5_0", text);
    assert_eq!(
        tags(&bytes),
        [
            Tag::RDEF,
            Tag::ISG1,
            Tag::OSG1,
            Tag::SHEX,
            Tag::SFI0,
            Tag::STAT
        ]
    );
    let listing = listing(&bytes);
    let lines_of = |opcode: &'static str| {
        let lines: Vec<_> = listing
            .lines()
            .filter(|line| line.starts_with(opcode))
            .collect();
        assert!(!lines.is_empty(), "no {opcode} in\n{listing}");
        lines.into_iter()
    };
    let is_narrow = |line: &str| line.split(',').next().unwrap().contains("min16");
    assert!(
        lines_of("mul ").chain(lines_of("sqrt ")).all(is_narrow),
        "{listing}"
    );
    assert!(!lines_of("lt ").any(is_narrow), "{listing}");
    assert!(
        ["and ", "xor ", "store_raw "]
            .into_iter()
            .flat_map(lines_of)
            .all(|line| !line.contains("min16")),
        "{listing}"
    );
}

#[test]
fn a_texture_buffer_that_only_the_patch_function_reads_is_defined_last() {
    let text = r#"tbuffer Patch { float factor; }; cbuffer Points { float height; };
        struct Point { float4 p : P; };
        void constants(out float edges[2] : SV_TessFactor) { edges[0] = factor; edges[1] = 1; }
        [domain("isoline")] [partitioning("integer")] [outputtopology("point")]
        [outputcontrolpoints(3)] [patchconstantfunc("constants")]
        Point main() { return (Point)height; }"#;
    assert_lists(
        &compiled("hs_5_0", text),
        "// cbuffer Points\n// tbuffer Patch",
    );
}

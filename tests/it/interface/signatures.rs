//! The elements of signatures, and their registers.

use hlslc::reflection::{Port, SystemValue};

use super::{interface, listing};

/// Each element of a signature as `NAME0@register.components`.
#[track_caller]
fn signature(target: &str, port: Port, text: &str) -> String {
    let describe = |element: &hlslc::reflection::Element| {
        let components = &"xyzw"[element.first_component.into()..][..element.lanes.into()];
        let place = element.register.map_or(String::new(), |register| {
            format!("@{register}.{components}")
        });
        format!("{}{}{place}", element.semantic, element.index)
    };
    let elements = interface(target, text).elements;
    elements
        .iter()
        .filter(|element| element.port == port)
        .map(describe)
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn pixel_inputs(parameters: &str) -> String {
    signature(
        "ps_5_0",
        Port::Input,
        &format!("struct Pair {{ float a; float2 b; }}; void main({parameters}) {{}}"),
    )
}

#[test]
fn a_vertex_input_has_a_register_to_itself() {
    let text = "void main(float a : A, float b : B, float2x3 m : M3) {}";
    assert_eq!(
        signature("vs_4_0", Port::Input, text),
        "A0@0.x B0@1.x M3@2.xy M4@3.xy M5@4.xy"
    );
}

#[test]
fn a_value_joins_the_emptiest_register_that_interpolates_alike() {
    assert_eq!(
        pixel_inputs("float2 a : A, float3 b : B, float c : C"),
        "A0@0.xy C0@0.z B0@1.xyz"
    );
    assert_eq!(
        pixel_inputs("float3 a : A, float2 b : B, float c : C"),
        "A0@0.xyz B0@1.xy C0@1.z"
    );
    assert_eq!(
        pixel_inputs("float a : A, centroid float b : B, int c : C"),
        "A0@0.x B0@1.x C0@2.x"
    );
    assert_eq!(
        pixel_inputs("nointerpolation float a : A, uint b : B"),
        "A0@0.x B0@0.y"
    );
}

#[test]
fn arrays_start_registers_and_matrices_need_not() {
    assert_eq!(
        pixel_inputs("float a : A, float b[2] : B, float c : C"),
        "A0@0.x C0@0.y B0@1.x B1@2.x"
    );
    assert_eq!(
        pixel_inputs("float a[2] : A, float2x2 m : M"),
        "A0@0.x M0@0.yz A1@1.x M1@1.yz"
    );
    assert_eq!(
        pixel_inputs("float x : X, Pair p : T3"),
        "X0@0.x T4@0.yz T3@1.x"
    );
}

#[test]
fn every_struct_starts_a_register() {
    let text = "struct Haze { float amount : FOG; }; struct In { float2 uv : UV; Haze haze; float last : LAST; };
        void main(In input) {}";
    assert_eq!(
        signature("ps_5_0", Port::Input, text),
        "UV0@0.xy FOG0@1.x LAST0@1.y"
    );
    let empty = "struct Nothing {}; void main(float a : A, Nothing nothing, float b : B) {}";
    assert_eq!(signature("ps_5_0", Port::Input, empty), "A0@0.x B0@1.x");
}

#[test]
fn fields_of_one_semantic_that_share_a_register_are_one_element() {
    assert_eq!(pixel_inputs("Pair p : T"), "T0@0.xyz");
    assert_eq!(pixel_inputs("Pair p[2] : T"), "T0@0.xyz T2@1.xyz");
    assert_eq!(pixel_inputs("Pair p : T, float2 same : T1"), "T0@0.xyz");
    assert_eq!(
        pixel_inputs("float a : T0, float2 b : T1"),
        "T0@0.x T1@0.yz"
    );
}

#[test]
fn fields_of_two_types_pass_their_bits_through_one_element() {
    let output = "struct Mixed { nointerpolation float f; int i; }; Mixed main() : T { Mixed m = { 1.5, 7 }; return m; }";
    let listing = listing("vs_5_0", output);
    assert!(
        listing.contains("mov o0.xy, l(1.500000,7,0,0)"),
        "{listing}"
    );
}

#[test]
fn a_bool_keeps_its_word_only_if_a_shader_wrote_it() {
    let from_shader = listing(
        "ps_5_0",
        "bool main(bool flag : FLAG) : SV_Target { return flag; }",
    );
    assert!(from_shader.contains("mov o0.x, v0.x"), "{from_shader}");
    let from_application = listing(
        "vs_5_0",
        "bool main(bool flag : FLAG) : FLAG { return flag; }",
    );
    assert!(
        from_application.contains("ine o0.x, v0.x, l(0)"),
        "{from_application}"
    );
}

#[test]
fn parameters_may_take_different_parts_of_a_thread_id() {
    let text = "RWBuffer<uint> u;
        [numthreads(4, 4, 1)] void main(uint2 a : SV_DispatchThreadID, int b : SV_DispatchThreadID) { u[a.y] = b; }";
    assert!(listing("cs_5_0", text).contains("dcl_input vThreadID.xy\n"));
}

#[test]
fn the_centroid_suffix_has_no_say_in_packing() {
    assert_eq!(
        pixel_inputs("float a : A_centroid, float b : B"),
        "A0@0.x B0@0.y"
    );
}

#[test]
fn the_semantic_of_a_primitive_serves_fields_without_one() {
    let text = "struct V { float4 a; float4 b : OWN; float4 c; }; [maxvertexcount(1)] void main(point V v[1] : ANY) {}";
    assert_eq!(
        signature("gs_5_0", Port::Input, text),
        "ANY0@0.xyzw OWN0@1.xyzw ANY1@2.xyzw"
    );
}

#[test]
fn plain_values_never_follow_system_values() {
    let parameters = "uint i : SV_InstanceID, uint u : U, uint r : SV_RenderTargetArrayIndex";
    assert_eq!(
        pixel_inputs(parameters),
        "SV_InstanceID0@0.x SV_RenderTargetArrayIndex0@0.y U0@1.x"
    );
    assert_eq!(
        pixel_inputs("uint u : U, bool f : SV_IsFrontFace"),
        "U0@0.x SV_IsFrontFace0@1.x"
    );
    assert_eq!(
        pixel_inputs("float c : SV_ClipDistance, float a : A"),
        "SV_ClipDistance0@0.x A0@1.x"
    );
}

#[test]
fn inputs_of_one_semantic_are_one_element() {
    assert_eq!(pixel_inputs("uint2 a : A, int2 b : a0"), "A0@0.xy");
}

#[test]
fn outputs_without_registers_come_last() {
    let text = "float4 main(out float d : SV_Depth, out uint c : SV_Coverage) : SV_Target2 { d = c = 1; return 0; }";
    assert_eq!(
        signature("ps_5_0", Port::Output, text),
        "SV_Target2@2.xyzw SV_Coverage0 SV_Depth0"
    );
}

#[test]
fn old_semantics_get_new_names() {
    let text = "float4 main(float4 p : VPOS, float f : VFACE) : COLOR1 { return p * f; }";
    assert_eq!(
        signature("ps_4_0 /Gec", Port::Input, text),
        "SV_Position0@0.xyzw SV_IsFrontFace0@1.x"
    );
    assert_eq!(
        signature("ps_4_0 /Gec", Port::Output, text),
        "SV_Target1@1.xyzw"
    );
    let domain =
        r#"[domain("isoline")] float4 main(float e[2] : SV_TessFactor) : POSITION { return 1; }"#;
    assert_eq!(
        signature("ds_5_0 /Gec", Port::Output, domain),
        "SV_Position0@0.xyzw"
    );
}

#[test]
fn a_register_holds_one_tessellation_factor() {
    let text = r#"[domain("tri")] void main(float e[3] : SV_TessFactor, float i : SV_InsideTessFactor, float3 x : X) {}"#;
    let expected = "SV_TessFactor0@0.x X0@0.yzw SV_TessFactor1@1.x SV_TessFactor2@2.x SV_InsideTessFactor0@3.x";
    assert_eq!(signature("ds_5_0", Port::PatchConstant, text), expected);
}

#[test]
fn a_stream_has_outputs_only_if_it_is_used() {
    let text = "struct V { float4 p : SV_Position; };
        [maxvertexcount(1)] void main(point V v[1], inout PointStream<V> unused, inout PointStream<V> used) { used.Append(v[0]); }";
    let elements = interface("gs_5_0", text).elements;
    let outputs = elements
        .iter()
        .filter(|element| element.port == Port::Output);
    assert_eq!(
        outputs
            .map(|it| (it.stream, it.system_value))
            .collect::<Vec<_>>(),
        [(1, SystemValue::Position)]
    );
}

#[test]
fn a_stream_that_is_only_cut_has_no_outputs() {
    let text = "struct V { float4 p : P; };
        [maxvertexcount(1)] void main(point V v[1], inout LineStream<V> lines) { lines.RestartStrip(); }";
    assert_eq!(signature("gs_5_0", Port::Output, text), "");
}

#[test]
fn an_unread_sample_index_does_not_shade_by_sample() {
    let declares_it = |result: &str| {
        let text =
            format!("float4 main(uint index : SV_SampleIndex) : SV_Target {{ return {result}; }}");
        listing("ps_5_0", &text).contains("sampleIndex")
    };
    assert!(declares_it("index"));
    assert!(!declares_it("index * 0"));
}

/// A hull shader with the control point function `main`, which makes `points`.
fn hull(points: u32, main: &str) -> String {
    format!(
        r#"struct V {{ float4 p : P; }}; struct F {{ float e[2] : SV_TessFactor; }}; F factors() {{ return (F)1; }}
        [domain("isoline")] [partitioning("integer")] [outputtopology("line")] [outputcontrolpoints({points})]
        [patchconstantfunc("factors")] {main}"#
    )
}

#[test]
fn a_hull_shader_that_returns_nothing_passes_on_as_many_points_as_it_asks_for() {
    assert_eq!(
        signature(
            "hs_5_0",
            Port::Output,
            &hull(2, "void main(InputPatch<V, 2> v) {}")
        ),
        "P0@0.xyzw"
    );
    assert_eq!(
        signature(
            "hs_5_0",
            Port::Output,
            &hull(0, "void main(InputPatch<V, 2> v) {}")
        ),
        ""
    );
}

#[test]
fn an_input_that_the_stage_lacks_may_go_unread() {
    let text = |result: &str| {
        hull(
            1,
            &format!("float4 main(float4 p : SV_Position) : P {{ return {result}; }}"),
        )
    };
    assert_eq!(signature("hs_5_0", Port::Input, &text("1")), "");
    assert!(
        super::compile("hs_5_0", &text("p"))
            .unwrap_err()
            .to_string()
            .contains("X4502")
    );
}

#[test]
fn clip_planes_become_distances() {
    let text =
        "float4 a, b; [clipplanes(a, b)] float4 main(float4 p : P) : SV_Position { return p; }";
    assert_eq!(
        signature("vs_5_0", Port::Output, text),
        "SV_Position0@0.xyzw SV_ClipDistance0@1.xy"
    );
}

#[test]
fn a_hull_shader_that_only_copies_has_no_control_point_phase() {
    let has_phase = |body: &str| {
        let text = format!(
            r#"struct V {{ float4 p : P; }}; struct F {{ float e[2] : SV_TessFactor; }};
            F factors(OutputPatch<V, 2> made) {{ return (F)made[1].p.x; }}
            [domain("isoline")] [partitioning("integer")] [outputtopology("line")] [outputcontrolpoints(2)]
            [patchconstantfunc("factors")] V main(InputPatch<V, 2> v, uint i : SV_OutputControlPointID) {{ {body} }}"#
        );
        hlslc::internal::read(&super::compile("hs_5_0", &text).unwrap())
            .unwrap()
            .entry
            .is_some()
    };
    assert!(!has_phase("return v[i];"));
    assert!(has_phase("return v[1 - i];"));
}

#[test]
fn only_the_first_vector_of_a_matrix_can_repeat_an_input() {
    assert_eq!(
        pixel_inputs("float2 a : T1, float4x2 m : T0"),
        "T1@0.xy T0@1.xyzw T1@2.xyzw"
    );
    assert_eq!(
        pixel_inputs("float4x2 m : T, float4x2 same : T"),
        "T0@0.xyzw T1@1.xyzw"
    );
}

#[test]
fn a_value_with_both_sample_and_centroid_keeps_apart() {
    let text = "struct S { centroid float x : X; float y : Y; }; void main(sample S s) {}";
    assert_eq!(signature("ps_5_0", Port::Input, text), "X0@0.x Y0@1.x");
}

#[test]
fn a_control_point_may_name_the_id_of_the_output() {
    let main = "float4 main(InputPatch<Numbered, 2> v) : P { return v[1].id; }";
    let point = "struct Numbered { float4 p : P; uint id : SV_OutputControlPointID; };";
    let text = format!("{point} {}", hull(2, main));
    assert_eq!(signature("hs_5_0", Port::Input, &text), "P0@0.xyzw");
}

#[test]
fn a_field_of_minimum_precision_needs_the_feature_inside_any_element() {
    let text = "struct S { float2 a; min16float2 b; }; S main() : T { return (S)0; }";
    assert!(listing("vs_5_0", text).contains("Minimum-precision data types"));
}

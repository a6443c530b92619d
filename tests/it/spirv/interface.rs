//! The inputs and outputs of a module.

use super::*;

#[test]
fn a_patch_constant_has_one_location_however_much_a_domain_shader_reads() {
    let source = r#"struct Whole { float4 p : P; float4 q : Q; }; struct Part { float4 p : P; };
        struct Patch { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; float4 x : X; };
        Patch constants() { return (Patch)1; }
        [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")] [outputcontrolpoints(3)]
        [patchconstantfunc("constants")]
        Whole hull(InputPatch<Whole, 3> points, uint i : SV_OutputControlPointID) { return points[i]; }
        [domain("tri")]
        float4 domain(Patch patch, const OutputPatch<Part, 3> points) : SV_Position { return points[0].p + patch.x; }"#;
    let hull = try_compile(source, options("hs_5_0").entry("hull"), |_| {})
        .unwrap()
        .interface;
    let domain = try_compile(source, options("ds_5_0").entry("domain"), |_| {})
        .unwrap()
        .interface;
    let location = |varyings: &[Varying]| {
        varyings
            .iter()
            .find(|it| it.semantic == "X")
            .unwrap()
            .location
    };
    // X is in register 4, after the factors.
    assert_eq!(
        [location(&hull.outputs), location(&domain.inputs)],
        [29 - 4; 2]
    );
}

#[test]
fn a_vertex_shader_sets_the_layer_without_geometry_shaders() {
    let source = "void main(inout float4 p : SV_Position, out uint layer : SV_RenderTargetArrayIndex) { layer = 1; }";
    let module = compile("vs_5_0", source, |_| {});
    assert!(
        module.needs(Capability::ShaderViewportIndexLayerEXT)
            && !module.needs(Capability::Geometry)
    );
}

#[test]
fn a_vertex_shader_writes_exactly_what_the_next_stage_reads() {
    let source = "void main(inout float4 p : POSITION, out float3 n : NORMAL, out float t : TANGENT) { n = p.xyz; t = 1; }";
    for profile in ["vs_3_0", "vs_6_0"] {
        let wanted = vec![Varying::new("normal", 0, 5), Varying::new("binormal", 1, 6)];
        let module = compile(profile, source, |it| it.next_stage = Some(wanted));
        let outputs = module.interface.outputs.iter();
        let written: Vec<_> = outputs
            .map(|it| (it.semantic.to_lowercase(), it.location))
            .collect();
        assert_eq!(
            written,
            [("normal".to_owned(), 5), ("binormal".to_owned(), 6)],
            "{profile}"
        );
    }
}

#[test]
fn stream_output_lays_parts_of_outputs_end_to_end() {
    let source = "void main(inout float4 p : SV_Position, inout uint3 id : ID) {}";
    let mut captures = vec![
        Capture::new("id", 0, 2, 1),
        Capture::new("", 0, 1, 1),
        Capture::new("SV_Position", 0, 4, 1),
    ];
    captures[0].component = 1;
    let with = |captures: &[Capture]| {
        try_compile(source, options("vs_4_0"), |it| {
            it.captures = captures.into()
        })
    };
    let module = with(&captures).unwrap();
    let layout = |name| {
        let decorations = [
            Decoration::Location,
            Decoration::XfbBuffer,
            Decoration::XfbStride,
            Decoration::Offset,
        ];
        decorations.map(|which| module.decoration(name, which).unwrap())
    };
    assert_eq!(
        [layout("captured_id0"), layout("captured_SV_Position0")],
        [[2, 1, 28, 0], [3, 1, 28, 12]]
    );
    assert_eq!(
        module.all(Op::Store).count(),
        with(&[]).unwrap().all(Op::Store).count() + 2
    );
    captures[0].component = 2;
    assert!(
        with(&captures)
            .unwrap_err()
            .to_string()
            .contains("no output id0 with the components")
    );
}

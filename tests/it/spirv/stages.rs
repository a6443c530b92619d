//! The stages of shader model 6. The expected variables and locations are those that DXC declares.
//! What the shaders compute is checked on a device, by `xtask/offload/stages`.

use ::spirv::{BuiltIn, StorageClass};
use hlslc::{Export, Linking};

use super::*;

impl Module {
    /// The execution model and the name of each entry point.
    fn entry_points(&self) -> Vec<(ExecutionModel, String)> {
        let describe = |it: &[u32]| (ExecutionModel::from_u32(it[0]).unwrap(), text(&it[2..]));
        self.all(Op::EntryPoint).map(describe).collect()
    }

    /// The names of the variables that have locations, in the order of those.
    fn located(&self, prefix: &str) -> Vec<(u32, String)> {
        let mut found = Vec::new();
        for name in self.names() {
            if let Some(semantic) = name.strip_prefix(prefix) {
                let location = self.decoration(&name, Decoration::Location).unwrap();
                found.push((location, semantic.to_owned()));
            }
        }
        found.sort();
        found
    }

    fn is_marked(&self, name: &str, wanted: Decoration) -> bool {
        let named = self.all(Op::Name).find(|it| text(&it[1..]) == name);
        let id = named.unwrap()[0];
        self.all(Op::Decorate).any(|it| it == [id, wanted as u32])
    }

    fn has_built_in(&self, wanted: BuiltIn) -> bool {
        self.all(Op::Decorate)
            .any(|it| it[1..] == [Decoration::BuiltIn as u32, wanted as u32])
    }

    fn has_execution_mode(&self, wanted: ExecutionMode, operands: &[u32]) -> bool {
        self.all(Op::ExecutionMode)
            .any(|it| it[1] == wanted as u32 && it[2..] == *operands)
    }

    fn variables_in(&self, class: StorageClass) -> usize {
        let variables = self.all(Op::Variable);
        variables.filter(|it| it[2] == class as u32).count()
    }
}

fn latest(options: &mut SpirvOptions) {
    options.vulkan = Vulkan::V1_3;
}

fn places(wanted: &[(u32, &str)]) -> Vec<(u32, String)> {
    wanted.iter().map(|&(at, name)| (at, name.into())).collect()
}

#[track_caller]
fn assert_refused(profile: &str, source: &str, wanted: &str) {
    let error = try_compile(source, options(profile), latest).unwrap_err();
    assert!(error.to_string().contains(wanted), "{source}: {error}");
}

#[test]
fn each_varying_is_one_variable_and_unused_inputs_keep_their_locations() {
    let source = "struct Out { float4 p : SV_Position; float3x2 m : M; uint ids[2] : IDS; uint id : ID; };
        Out main(float unused : U, float4 p : P, float3x2 m : M) { Out o = (Out)0; o.p = p; o.m = m; return o; }";
    let module = compile("vs_6_0", source, |_| {});
    assert_eq!(module.located("in.var."), places(&[(1, "P"), (2, "M")]));
    assert_eq!(
        module.located("out.var."),
        places(&[(0, "M"), (3, "IDS"), (5, "ID")])
    );
    assert!(module.is_marked("out.var.ID", Decoration::Flat));
    assert!(!module.is_marked("out.var.IDS", Decoration::Flat));
    assert!(!module.has_built_in(BuiltIn::PointSize));
}

#[test]
fn options_and_attributes_choose_locations() {
    let source = "float4 main(float2 z : Z, float2 a : A) : SV_Target { return float4(z, a); }";
    let sorted = compile("ps_6_0", source, |it| {
        it.io_order = hlslc::spirv::IoOrder::Alphabetical
    });
    assert_eq!(sorted.located("in.var."), places(&[(0, "A"), (1, "Z")]));
    let packed = compile("ps_6_0", source, |it| it.pack_signatures = true);
    assert_eq!(packed.located("in.var."), places(&[(0, "A"), (0, "Z")]));
    assert_eq!(
        packed.decoration("in.var.A", Decoration::Component),
        Some(2)
    );

    let source =
        "void main([[vk::location(5)]] float4 c : C, [[vk::location(0)]] out float4 a : SV_Target0,
        [[vk::location(0), vk::index(1)]] out float4 b : SV_Target1) { a = b = c; }";
    let module = compile("ps_6_0", source, |_| {});
    assert_eq!(module.located("in.var."), places(&[(5, "C")]));
    assert_eq!(
        module.decoration("out.var.SV_Target1", Decoration::Index),
        Some(1)
    );
    let older = compile("ps_5_0", source, |_| {});
    assert_eq!(older.decoration("c", Decoration::Location), Some(5));
    assert_eq!(older.decoration("b", Decoration::Index), Some(1));
}

#[test]
fn a_hull_shader_has_its_own_name_and_sorted_outputs() {
    let source = r#"struct Point { float4 z : Z; float2 a : A; };
        struct Patch { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; float m : M; };
        Patch constants() { return (Patch)1; }
        [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")]
        [outputcontrolpoints(3)] [patchconstantfunc("constants")]
        Point hull(InputPatch<Point, 3> points, uint i : SV_OutputControlPointID) { return points[i]; }"#;
    let module = try_compile(source, options("hs_6_0").entry("hull"), |_| {}).unwrap();
    assert_eq!(
        module.entry_points(),
        [(ExecutionModel::TessellationControl, "hull".into())]
    );
    assert_eq!(module.located("in.var."), places(&[(0, "Z"), (1, "A")]));
    assert_eq!(
        module.located("out.var."),
        places(&[(0, "A"), (1, "M"), (2, "Z")])
    );
    assert!(module.is_marked("out.var.M", Decoration::Patch));
    assert_eq!(module.variables_in(StorageClass::Output), 5);
}

#[test]
fn a_patch_function_finds_control_points_by_their_semantics() {
    let source = r#"struct Point { float a : A; float b : B; }; struct Part { float b : SEMANTIC; };
        float constants(OutputPatch<Part, 2> made) : M { return made[1].b + made.Length; }
        [outputtopology("point")] [outputcontrolpoints(2)] [patchconstantfunc("constants")]
        Point main() { return (Point)1; }"#;
    let module = compile("hs_6_0", &source.replace("SEMANTIC", "B"), |_| {});
    assert_eq!(
        module.located("out.var."),
        places(&[(0, "A"), (1, "B"), (2, "M")])
    );
    assert_refused("hs_6_0", source, "the OutputPatch has to have");
}

#[test]
fn a_hull_shader_may_give_its_control_point_through_a_parameter() {
    let source = r#"struct Point { float a : A; };
        float constants(OutputPatch<Point, 2> made) : M { return made[1].a; }
        [outputtopology("point")] [outputcontrolpoints(2)] [patchconstantfunc("constants")]
        void main(out Point made) { made.a = 1; }"#;
    let module = compile("hs_6_0", source, |_| {});
    assert_eq!(module.located("out.var."), places(&[(0, "A"), (1, "M")]));
}

#[test]
fn the_interpolation_of_a_field_replaces_that_of_its_struct() {
    let source = "struct In { float a : A; centroid float b : B; };
        float main(nointerpolation In given) : SV_Target { return given.a + given.b; }";
    let module = compile("ps_6_0", source, |_| {});
    assert!(module.is_marked("in.var.A", Decoration::Flat));
    assert!(module.is_marked("in.var.B", Decoration::Centroid));
}

#[test]
fn a_matrix_that_shares_locations_is_split_into_vectors() {
    let source = "float main(float a[2] : A, float2x2 m : M) : SV_Target { return m[1].x; }";
    let module = compile("ps_6_0", source, |it| it.pack_signatures = true);
    assert_eq!(module.variables_in(StorageClass::Input), 2);
    assert!(!module.has(Op::TypeMatrix));
}

#[test]
fn packing_leaves_vertex_attributes_alone_and_splits_a_matrix_that_comes_first() {
    let source = "void main(float3 p : P, float w : W, out float3x3 m : M, out float f : F) { m = p.x; f = w; }";
    let module = compile("vs_6_0", source, |it| it.pack_signatures = true);
    assert_eq!(module.located("in.var."), places(&[(0, "P"), (1, "W")]));
    assert!(!module.has(Op::TypeMatrix));
}

#[test]
fn old_semantics_are_system_values_only_on_request() {
    let source = "float4 main(float4 p : VPOS) : COLOR1 { return p; }";
    let module = try_compile(
        source,
        options("ps_6_0").flags(Flags::BACKWARDS_COMPATIBLE),
        |_| {},
    )
    .unwrap();
    assert!(module.has_built_in(BuiltIn::FragCoord));
    assert_eq!(module.located("out.var."), places(&[(1, "COLOR1")]));
    assert_refused("ps_6_0", source, "no output 'COLOR'");
}

#[test]
fn system_values_are_as_vulkan_has_them_unless_an_option_says_otherwise() {
    let vertex = "float4 main(uint v : SV_VertexID, float4 p : P) : SV_Position { return p + v; }";
    let plain = compile("vs_6_0", vertex, |_| {});
    assert!(!plain.has_built_in(BuiltIn::BaseVertex) && !plain.has(Op::FNegate));
    let converted = compile("vs_6_0", vertex, |it| {
        it.nonzero_base_vertex = true;
        it.invert_y = true;
    });
    assert!(converted.has_built_in(BuiltIn::BaseVertex) && converted.has(Op::FNegate));

    let pixel = "float main(float4 p : SV_Position) : SV_Target { return p.w; }";
    assert!(!compile("ps_6_0", pixel, |_| {}).has(Op::FDiv));
    assert!(compile("ps_6_0", pixel, |it| it.dx_position_w = true).has(Op::FDiv));
}

#[test]
fn the_new_system_values_are_built_in() {
    let source = "[[vk::early_and_late_tests]] [[vk::depth_unchanged]]
        float main(nointerpolation float c : C, noperspective float3 weights : SV_Barycentrics,
            uint view : SV_ViewID, uint rate : SV_ShadingRate) : SV_Target {
            return GetAttributeAtVertex(c, 2) * weights.z + view + rate; }";
    let module = compile("ps_6_4", source, latest);
    for built_in in [
        BuiltIn::BaryCoordNoPerspKHR,
        BuiltIn::ViewIndex,
        BuiltIn::ShadingRateKHR,
    ] {
        assert!(module.has_built_in(built_in), "{built_in:?}");
    }
    assert!(module.is_marked("in.var.C", Decoration::PerVertexKHR));
    assert!(module.has_execution_mode(ExecutionMode::EarlyAndLateFragmentTestsAMD, &[]));
    assert!(module.has_execution_mode(ExecutionMode::DepthUnchanged, &[]));
}

const MESH: &str = r#"struct Task { float4 p; };
    struct Vertex { float4 p : SV_Position; float2 uv : UV; };
    struct Primitive { uint id : ID; };
    groupshared Task task;
    [numthreads(1, 1, 1)] void amplify() { task.p = 1; DispatchMesh(1, 2, 3, task); }
    [outputtopology("line")] [numthreads(4, 1, 1)]
    void main(uint t : SV_GroupIndex, in payload Task given, out vertices Vertex v[4],
        out primitives Primitive p[6], out indices uint2 lines[6]) {
        SetMeshOutputCounts(4, 4); v[t].p = given.p; v[t].uv = 0; p[t].id = t; lines[t] = uint2(0, t); }"#;

#[test]
fn meshes_use_the_extension_that_the_version_allows() {
    let mesh = compile("ms_6_5", MESH, latest);
    assert_eq!(
        mesh.entry_points(),
        [(ExecutionModel::MeshEXT, "main".into())]
    );
    assert!(mesh.has_execution_mode(ExecutionMode::OutputVertices, &[4]));
    assert!(mesh.has_execution_mode(ExecutionMode::OutputPrimitivesEXT, &[6]));
    assert!(mesh.has_built_in(BuiltIn::PrimitiveLineIndicesEXT));
    assert_eq!(mesh.located("out.var."), places(&[(0, "UV"), (1, "ID")]));
    assert!(mesh.is_marked("out.var.ID", Decoration::PerPrimitiveEXT));
    let task = try_compile(MESH, options("as_6_5").entry("amplify"), latest).unwrap();
    assert!(task.has(Op::EmitMeshTasksEXT));
    assert_eq!(task.variables_in(StorageClass::TaskPayloadWorkgroupEXT), 1);

    let older = compile("ms_6_5", MESH, |_| {});
    assert_eq!(
        older.entry_points(),
        [(ExecutionModel::MeshNV, "main".into())]
    );
    assert!(older.has_built_in(BuiltIn::PrimitiveIndicesNV));
}

const LIBRARY: &str = r#"struct [raypayload] Hit { float t : read(caller) : write(closesthit, miss); };
    RaytracingAccelerationStructure scene; RWBuffer<float> depths;
    RaytracingShaderConfig config = { 4, 8 };
    TriangleHitGroup group = { "", "shade" };
    float trace(float x) { Hit hit; RayDesc ray = { x, 0, 0, 0, 0, 0, 1, 9 };
        TraceRay(scene, RAY_FLAG_NONE, 255, 0, 0, 0, ray, hit); return hit.t; }
    [shader("raygeneration")] void cast() { depths[DispatchRaysIndex().x] = trace(0) + trace(1); }
    [shader("closesthit")] void shade(inout Hit hit, BuiltInTriangleIntersectionAttributes at) {
        hit.t = at.barycentrics.x + depths[0]; }
    [shader("compute")] [numthreads(8, 1, 1)] void clear(uint i : SV_GroupIndex) { depths[i] = 0; }"#;

#[test]
fn the_shaders_of_a_library_share_its_descriptors() {
    let module = compile("lib_6_7", LIBRARY, latest);
    let wanted = [
        (ExecutionModel::RayGenerationKHR, "cast".into()),
        (ExecutionModel::ClosestHitKHR, "shade".into()),
        (ExecutionModel::GLCompute, "clear".into()),
    ];
    assert_eq!(module.entry_points(), wanted);
    assert_eq!(module.slots(), [("depths", 0, 1), ("scene", 0, 0)]);
    assert_eq!(module.variables_in(StorageClass::RayPayloadKHR), 1);
    let depths = module.all(Op::Name).find(|it| text(&it[1..]) == "depths");
    for entry in module.all(Op::EntryPoint) {
        assert!(entry[3..].contains(&depths.unwrap()[0]));
    }
}

#[test]
fn a_list_of_exports_chooses_and_renames() {
    let mut linking = Linking::default();
    linking.exports = Export::parse_list("wipe=clear").unwrap();
    let module = try_compile(LIBRARY, options("lib_6_7").linking(linking), latest).unwrap();
    assert_eq!(
        module.entry_points(),
        [(ExecutionModel::GLCompute, "wipe".into())]
    );

    let source = "export float twice(float x, out int sign) { sign = x < 0; return 2 * x; }";
    let module = compile("lib_6_3", source, |it| it.exports_functions = true);
    assert!(module.needs(Capability::Linkage) && !module.has(Op::EntryPoint));
    assert_refused("lib_6_3", source, "universal1.5");
}

#[test]
fn misuse_of_a_stage_is_refused() {
    let hit = "struct Hit { float t; };";
    for (profile, source, wanted) in [
        (
            "vs_6_0",
            "float4 main(float d : SV_Depth) : SV_Position { return d; }",
            "no input 'SV_Depth'",
        ),
        (
            "ps_6_0",
            "float4 main(uint v : SV_ViewID) : SV_Target { return v; }",
            "no input 'SV_ViewID'",
        ),
        (
            "ps_6_0",
            "float4 main(float a : A, float b : A) : SV_Target { return a + b; }",
            "more than once",
        ),
        (
            "ps_6_0",
            "float4 main([[vk::location(0)]] float a : A, float b : B) : SV_Target { return a + b; }",
            "'B' needs a vk::location",
        ),
        (
            "ps_6_0",
            "float4 main([[vk::location(0)]] float2x2 a : A, [[vk::location(1)]] float b : B) : SV_Target { return b; }",
            "share a location",
        ),
        (
            "ps_6_1",
            "float3 main(float3 a : SV_Barycentrics0, centroid float3 b : SV_Barycentrics1) : SV_Target { return a + b; }",
            "just one has to be noperspective",
        ),
        (
            "gs_6_0",
            "[maxvertexcount(1)] void main(point float4 p[1] : P) {}",
            "needs a stream",
        ),
        (
            "cs_6_5",
            "[numthreads(1, 1, 1)] void main() { SetMeshOutputCounts(1, 1); }",
            "cs_6_5 does not have",
        ),
        (
            "ms_6_5",
            r#"[outputtopology("triangle")] [numthreads(1, 1, 1)] void main(out indices uint2 i[1]) {}"#,
            "each of the 3 vertices",
        ),
        (
            "lib_6_3",
            r#"[shader("miss")] void sky(Hit hit) {}"#,
            "an inout payload",
        ),
        (
            "lib_6_3",
            r#"[shader("miss")] void sky(inout Hit hit) { IgnoreHit(); }"#,
            "does not have",
        ),
        (
            "lib_6_3",
            r#"[shader("paint")] void main() {}"#,
            "the name of a stage",
        ),
        (
            "lib_6_8",
            r#"[shader("node")] [numthreads(1, 1, 1)] void main() {}"#,
            "not supported",
        ),
    ] {
        assert_refused(profile, &format!("{hit} {source}"), wanted);
    }
}

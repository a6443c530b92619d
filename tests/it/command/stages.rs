//! Libraries, meshes and ray queries in the workbench: as VSIR text, and under the interpreter.

use super::Project;

const SOURCE: &str = r#"
struct Hit { float t[2]; bool found; };
struct Vertex { float4 p : SV_Position; };
RaytracingAccelerationStructure scene;
RWStructuredBuffer<float> results;
RaytracingShaderConfig config = { 12, 8 };
groupshared Hit handed;

RayDesc ray(float x) { RayDesc made = { x, 0, 0, 0, 0, 0, 1, 9 }; return made; }
void start(inout RayQuery<RAY_FLAG_NONE> query, RaytracingAccelerationStructure within, float x) {
    query.TraceRayInline(within, RAY_FLAG_CULL_OPAQUE, 255, ray(x));
}

[shader("raygeneration")] void cast() {
    Hit hit = (Hit)0;
    for (uint i = 0; i < 2; ++i)
        TraceRay(scene, 0, 255, 0, 0, 0, ray(hit.t[i]), hit);
    results[DispatchRaysIndex().x] = hit.found ? hit.t[1] : -1;
}
[shader("anyhit")] void filter(inout Hit hit, BuiltInTriangleIntersectionAttributes at) {
    hit.t[PrimitiveIndex() & 1] = RayTCurrent();
    if (at.barycentrics.x > 0.5)
        IgnoreHit();
    hit.found = true;
}
[shader("compute")] [numthreads(2, 1, 1)] void search(uint i : SV_GroupIndex) {
    RayQuery<RAY_FLAG_NONE> queries[2];
    start(queries[i], scene, i);
    RayQuery<RAY_FLAG_NONE> query = queries[i];
    while (query.Proceed())
        if (query.CandidateTriangleBarycentrics().x < 0.5)
            query.CommitNonOpaqueTriangleHit();
    results[i] = query.CommittedStatus() ? query.CommittedRayT() : -1;
}
[shader("amplification")] [numthreads(2, 1, 1)] void amplify(uint i : SV_GroupIndex) {
    handed.t[i] = results[i];
    handed.found = true;
    DispatchMesh(1, 1, 1, handed);
}
[shader("mesh")] [outputtopology("line")] [numthreads(2, 1, 1)]
void draw(uint i : SV_GroupIndex, in payload Hit given, out vertices Vertex v[2], out indices uint2 lines[1]) {
    SetMeshOutputCounts(2, 1);
    v[i].p = given.t[i];
    lines[0] = uint2(0, 1);
}"#;

const TARGETS: [&str; 4] = [
    "lib_6_6",
    "cs_6_6 -E search",
    "as_6_6 -E amplify",
    "ms_6_6 -E draw",
];

const VULKAN: &str = "-spirv -fspv-target-env=vulkan1.3";

#[test]
fn every_pass_keeps_what_the_stages_hand_over() {
    let project = Project::new(&[("a.hlsl", SOURCE)]);
    for target in TARGETS {
        project.succeed(&format!(
            "-T {target} {VULKAN} a.hlsl --check-passes -Fo out"
        ));
    }
}

#[test]
fn their_text_parses_back() {
    let project = Project::new(&[("a.hlsl", SOURCE)]);
    for target in TARGETS {
        let text = project.succeed(&format!("-T {target} {VULKAN} a.hlsl --emit lowered"));
        project.write("a.vsir", &text.stdout);
        let again = project.succeed(&format!("{VULKAN} a.vsir --emit lowered"));
        assert_eq!(again.stdout, text.stdout, "{target}");
    }
}

#[test]
fn exported_functions_share_a_static_and_initialise_it_once() {
    let source = "uint seed; static uint state[2] = { seed, 1 };
        export uint next(uint i) { return state[i] = state[i] * 3 + 1; }
        export uint last() { return state[0]; }";
    let project = Project::new(&[("a.hlsl", source)]);
    let target = "-T lib_6_3 a.hlsl -spirv -fspv-target-env=universal1.5";
    project.succeed(&format!("{target} --check-passes -Fo out"));
    let text = project.succeed(&format!("{target} --emit vsir")).stdout;
    let records: Vec<_> = text
        .lines()
        .filter(|it| it.contains("role=static"))
        .collect();
    assert!(records.len() == 2 && records[0] == records[1], "{text}");
    assert_eq!(text.matches(" then ").count(), 2, "{text}");
    project.succeed("-T lib_6_3 a.hlsl -Fo out");
}

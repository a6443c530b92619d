//! What Microsoft's validator would refuse is an error, since the container is signed.

use super::{compile, options};

const PRELUDE: &str = "
    Texture2D t; SamplerState s; RWStructuredBuffer<uint> u;
    struct V { float4 p : SV_Position; };
    #define PIXEL float4 main(float4 c : C, nointerpolation int4 i : I) : SV_Target
    #define COMPUTE(n) [numthreads(n, 1, 1)] void main(uint i : SV_GroupIndex)
    #define MESH [numthreads(1, 1, 1)] [outputtopology(\"line\")] \\
        void main(uint i : SV_GroupIndex, out vertices V v[2], out indices uint2 x[1])
";

#[rustfmt::skip]
const CASES: &[(&str, &str, &str)] = &[
    ("ps_6_4", "PIXEL { return WaveMatch(c.x); }", "needs shader model 6.5"),
    ("ps_6_6", "PIXEL { return t.Sample(s, c.xy, i.xy); }", "needs shader model 6.7"),
    ("ps_6_1", "PIXEL { return GetAttributeAtVertex(i, i.x); }", "0, 1 or 2"),
    ("cs_6_0", "COMPUTE(4) { u[i] = ddx(float(i)); }", "needs shader model 6.6"),
    ("cs_6_6", "COMPUTE(3) { u[i] = ddx(float(i)); }", "multiple of 4"),
    ("cs_6_0", "COMPUTE(1) { for (;;) u[i] += 1; }", "never ends"),
    ("cs_6_0", "COMPUTE(1) { u.IncrementCounter(); u.DecrementCounter(); }", "not both"),
    ("cs_6_0", "globallycoherent AppendStructuredBuffer<uint> q; COMPUTE(1) { q.Append(i); }", "cannot be globallycoherent"),
    ("cs_6_0", "groupshared uint g[8193]; COMPUTE(2) { g[u[i]] = i; u[i] = g[u[1]]; }", "limit is 32768"),
    ("ms_6_5", "MESH { if (i) SetMeshOutputCounts(2, 1); v[i].p = 1; }", "every path"),
    ("ms_6_5", "MESH { SetMeshOutputCounts(2, 1); v[i].p.x = 1; }", "has to be written"),
    ("as_6_5", "COMPUTE(1) {}", "call DispatchMesh"),
    ("vs_6_0", "RasterizerOrderedBuffer<uint> r; void main() { r[0] = 1; }", "only a pixel shader"),
    ("ps_6_0", "float main(V v) : SV_DepthLessEqual { return v.p.z; }", "centroid"),
    ("ps_6_0", "void main(float4 a[33] : A) {}", "no room"),
    ("ps_6_0", "[RootSignature(\"SRV(t0)\")] PIXEL { return t.Load(0); }", "descriptor table"),
    ("ps_6_0", "Texture2D a[2] : register(t0); Texture2D b : register(t1);
        PIXEL { return a[i.x].Load(0) + b.Load(0); }", "overlap"),
    ("gs_6_0", "[maxvertexcount(257)] void main(point V p[1], inout PointStream<V> o) { o.Append(p[0]); }",
        "limit is 1024"),
    ("cs_6_0", "RWStructuredBuffer<uint> a[2]; COMPUTE(1) { a[0].IncrementCounter(); a[1].DecrementCounter(); }", "not both"),
    ("ps_6_0", "void main(float a : A123456789_123456789_123456789_123456789_123456789_123456789_123A) {}", "64 characters"),
    ("ps_6_1", "float main(float4 a[32] : A, uint v : SV_ViewID) : SV_Target { return v; }", "free for SV_ViewID"),
    ("ps_6_1", "void main(nointerpolation float3 b : SV_Barycentrics) {}", "cannot be 'nointerpolation'"),
    ("gs_6_0", "[maxvertexcount(3)] void main(line V p[2], uint n : SV_PrimitiveID, inout LineStream<V> o) {
        [unroll] for (uint i = 0; i < 3; i++) if (i < n) o.Append(p[i]); }", "there are only 2"),
    ("as_6_5", "struct P {}; COMPUTE(1) { P p; DispatchMesh(1, 1, 1, p); }", "cannot be empty"),
    ("ms_6_5", "struct W { float4 a[9] : A; }; [numthreads(1, 1, 1)] [outputtopology(\"line\")]
        void main(out vertices W v[225], out indices uint2 x[1]) {}", "take 36864 bytes"),
    ("ms_6_5", "struct W { float4 a[17] : A; }; struct F { float4 b[16] : B; }; [numthreads(1, 1, 1)] [outputtopology(\"line\")]
        void main(out vertices W v[2], out primitives F f[1], out indices uint2 x[1]) {}", "take 33 registers"),
    ("lib_6_3", "export void f() { discard; }", "discard"),
];

#[test]
fn each_broken_rule_is_named() {
    let mut wrong = Vec::new();
    for &(profile, text, expected) in CASES {
        let outcome = compile(&options(profile), &format!("{PRELUDE}{text}"));
        let message = outcome.map_or_else(|error| error.to_string(), |_| "it compiles".into());
        if !message.contains(expected) {
            wrong.push(format!("{text}: {message}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

//! Shaders that between them have every kind of declaration.

pub const PIXEL: &str = "
    cbuffer Late : register(b3) { float4 rows[4]; }
    cbuffer Early : register(b1) { double scale; }
    Texture2DMS<uint2, 4> counts : register(t5);
    TextureCubeArray<float> depths;
    SamplerComparisonState compare;
    globallycoherent RWTexture2D<unorm float4> image : register(u9);
    RWStructuredBuffer<float3> list : register(u2);
    static const int table[3] = { 4, 5, 7 };
    [earlydepthstencil]
    float4 main(float4 at : SV_Position, centroid float4 uv : UV, uint which : SV_SampleIndex, out uint mask : SV_Coverage) : SV_Target {
        float scratch[4] = { uv };
        scratch[which] = table[which];
        list[list.IncrementCounter()] = uv.xyz;
        image[at.xy] = rows[which];
        mask = counts.Load(at.xy, which).y;
        switch (mask) { case 1: uv = sin(uv); break; case 4: discard; break; default: break; }
        [loop] for (uint i = 0; i < mask; ++i) uv *= scratch[i];
        return depths.SampleCmpLevelZero(compare, uv, (float)(scale / at.x));
    }";

pub const RANGES: &str = "
    struct Material { float4 tint; };
    ConstantBuffer<Material> materials[4] : register(b2);
    Texture2D maps[8] : register(t3, space2);
    SamplerState point_sampler : register(s1, space1);
    float4 main(float2 uv : UV, uint i : INDEX) : SV_Target {
        uint status;
        float4 texel = maps[NonUniformResourceIndex(i)].Sample(point_sampler, uv, int2(1, -2), 0, status);
        return CheckAccessFullyMapped(status) ? texel : materials[i].tint;
    }";

pub const GEOMETRY: &str = "
    struct Vertex { float4 at : SV_Position; float2 uv : UV; };
    struct Mark { uint layer : SV_RenderTargetArrayIndex; };
    [instance(4)] [maxvertexcount(5)]
    void main(lineadj Vertex points[4], uint id : SV_PrimitiveID, uint n : SV_GSInstanceID,
            inout PointStream<Vertex> vertices, inout PointStream<Mark> marks) {
        vertices.Append(points[n]);
        marks.Append((Mark)id);
        marks.RestartStrip();
    }";

pub const HULL: &str = r#"
    struct Factors { float edges[2] : SV_TessFactor; };
    struct Point { float3 at : AT; };
    Factors factors(OutputPatch<Point, 2> points) { return (Factors)points[1].at.y; }
    [domain("isoline")] [partitioning("pow2")] [outputtopology("line")] [outputcontrolpoints(2)]
    [patchconstantfunc("factors")] [maxtessfactor(8.0)]
    Point main(InputPatch<Point, 3> points, uint n : SV_OutputControlPointID) {
    return points[n]; }"#;

pub const DOMAIN: &str = r#"
    struct Point { float4 at : AT; };
    [domain("quad")]
    float4 main(float edges[4] : SV_TessFactor, float inside[2] : SV_InsideTessFactor, float2 uv : SV_DomainLocation,
            OutputPatch<Point, 4> points) : SV_Position {
            return points[2].at * uv.y + edges[1]; }"#;

pub const COMPUTE: &str = "
    RWByteAddressBuffer bytes;
    groupshared uint2 pairs[16];
    [numthreads(8, 2, 1)]
    void main(uint3 id : SV_DispatchThreadID, uint index : SV_GroupIndex) {
        pairs[index] = id.xy;
        GroupMemoryBarrierWithGroupSync();
        bytes.Store2(id.x * 8, pairs[15 - index]);
    }";

pub const CLASSES: &str = "
    interface Light { float4 shine(float2 uv, inout float count); };
    class Flat : Light { float4 colour; float4 shine(float2 uv, inout float count) { count += 1;
    return colour; } };
    class Mapped : Light {
        float gain;
        Texture2D map;
        float4 shine(float2 uv, inout float count) { count += 10;
        return gain * map.Load(int3(uv, 0)); }
    };
    class Dark : Light { float4 shine(float2 uv, inout float count) { return -1; } };
    Light spare, lights[2], key;
    uint chosen;
    Flat red, green;
    cbuffer Maps : register(b4) { float4 before; Mapped wood; }
    float4 twice(Light light, float2 uv, inout float count) { return 2 * light.shine(uv, count); }
    float4 main(float2 uv : UV) : SV_Target {
        float count = 0;
        float4 sum = key.shine(uv, count);
        sum += twice(lights[chosen], uv, count);
        return float4(sum.xyz, count);
    }";

pub const ALL: [(&str, &str); 8] = [
    ("ps_5_0", PIXEL),
    ("ps_5_1", RANGES),
    ("gs_5_0", GEOMETRY),
    ("hs_5_0", HULL),
    ("ds_5_0", DOMAIN),
    ("cs_4_0", COMPUTE),
    ("cs_5_1", COMPUTE),
    ("ps_5_0", CLASSES),
];

// One of each thing that the reflection of shader model 6 describes.

struct Light
{
    float3 direction;
    row_major float2x3 basis;
    uint64_t id;
};

cbuffer Scene : register(b1, space2)
{
    Light lights[2];
    float4x3 world;
    float16_t2 small;
    bool flags[3];
    double unread;
};

struct Material { float4 colour; int layers[2]; };
ConstantBuffer<Material> material;
tbuffer Table { float3 row; };
float scale;

Texture2D<float3> textures[] : register(t0, space1);
Texture2DMS<uint2, 4> samples;
SamplerComparisonState shadow;
Texture2D<float> depths;
StructuredBuffer<Light> list[2];
RWStructuredBuffer<float2> counted;
AppendStructuredBuffer<uint> appended;
RWByteAddressBuffer raw;
RWTexture3D<unorm float4> volume;

float4 shade(uint index)
{
    counted[counted.IncrementCounter()] = small;
    appended.Append(raw.Load(0));
    volume[uint3(0, 0, index)] = material.colour;
    float3 sum = lights[index].basis[1] + world[0] + flags[2] + row * scale + list[1][index].direction;
    return float4(sum + textures[index][uint2(0, 0)], samples.Load(0, 1).x + depths.SampleCmpLevelZero(shadow, 0, 1));
}

[shader("pixel")]
float4 main(float4 position : SV_Position, nointerpolation uint index : Index, sample float2 uv[2] : UV,
            out float depth : SV_Depth) : SV_Target1
{
    depth = uv[1].y;
    return shade(index);
}

[shader("compute")]
[numthreads(2, 3, 4)]
void fill(uint index : SV_GroupIndex)
{
    raw.Store(index, scale);
}

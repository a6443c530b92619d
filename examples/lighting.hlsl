// A textured surface under a few point lights.

struct Light
{
    float3 position;
    float range;
    float3 colour;
};

cbuffer Scene : register(b0)
{
    float3 eye;
    uint lightCount;
    Light lights[8];
};

Texture2D albedo : register(t0);
SamplerState trilinear : register(s0);

float3 shade(Light light, float3 position, float3 normal, float3 toEye)
{
    float3 toLight = light.position - position;
    float falloff = saturate(1 - length(toLight) / light.range);
    toLight = normalize(toLight);
    float diffuse = saturate(dot(normal, toLight));
    float specular = pow(saturate(dot(normal, normalize(toLight + toEye))), 32);
    return light.colour * falloff * (diffuse + specular);
}

float4 main(float3 position : POSITION, float3 normal : NORMAL, float2 uv : TEXCOORD) : SV_Target
{
    float4 surface = albedo.Sample(trilinear, uv);
    float3 toEye = normalize(eye - position);
    float3 light = 0.05;
    for (uint i = 0; i < lightCount; i++)
        light += shade(lights[i], position, normalize(normal), toEye);
    return float4(surface.rgb * light, surface.a);
}

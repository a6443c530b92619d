// A forward-lit material. LIGHTS, FOG, SHADOWS and NORMAL_MAP choose its features, and GLOSS its highlight.
#include "lighting.hlsli"

#ifndef GLOSS
#define GLOSS 32
#endif

Texture2D albedoMap : register(t0);
Texture2D normalMap : register(t1);
SamplerState surfaceSampler : register(s0);

struct Surface
{
    float4 clip : SV_Position;
    float3 position : POSITION;
    float3 normal : NORMAL;
    float3 tangent : TANGENT;
    float2 uv : TEXCOORD;
};

Surface Vertex(float3 position : POSITION, float3 normal : NORMAL, float3 tangent : TANGENT, float2 uv : TEXCOORD)
{
    Surface surface = { mul(float4(position, 1), worldToClip), position, normal, tangent, uv };
    return surface;
}

float4 Pixel(Surface surface) : SV_Target
{
    float4 albedo = albedoMap.Sample(surfaceSampler, surface.uv);
    float3 normal = normalize(surface.normal);
#if NORMAL_MAP
    float3 bump = normalMap.Sample(surfaceSampler, surface.uv).xyz * 2 - 1;
    normal = normalize(mul(bump, float3x3(surface.tangent, cross(normal, surface.tangent), normal)));
#endif

    float3 colour = albedo.rgb * 0.05;
    [unroll] for (int index = 0; index < LIGHTS; ++index)
    {
        float3 lit = Shade(lights[index], surface.position, normal, albedo.rgb, GLOSS);
#if SHADOWS
        if (index == 0)
            lit *= Shadow(surface.position, lights[0].shadowBias);
#endif
        colour += lit;
    }

#if FOG
    colour = lerp(fogColour, colour, exp(-fogDensity * distance(eye, surface.position)));
#endif
    return float4(colour, albedo.a);
}

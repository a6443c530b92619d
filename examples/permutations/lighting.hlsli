#pragma once

struct Light
{
    float3 position;
    float range;
    float3 colour;
    float cone;
    float3 direction;
    float shadowBias;
};

cbuffer Scene : register(b0)
{
    float4x4 worldToClip;
    float4x4 worldToShadow;
    float3 eye;
    float fogDensity;
    float3 fogColour;
    Light lights[4];
};

Texture2D shadowMap : register(t2);
SamplerComparisonState shadowSampler : register(s1);

float Shadow(float3 position, float bias)
{
    float4 projected = mul(float4(position, 1), worldToShadow);
    projected.xyz /= projected.w;
    float sum = 0;
    [unroll] for (int tap = 0; tap < 4; ++tap)
        sum += shadowMap.SampleCmpLevelZero(shadowSampler, projected.xy, projected.z - bias, int2(tap & 1, tap >> 1));
    return sum / 4;
}

float3 Shade(Light light, float3 position, float3 normal, float3 albedo, float gloss)
{
    float3 toLight = light.position - position;
    float falloff = saturate(1 - length(toLight) / light.range);
    toLight = normalize(toLight);
    falloff *= smoothstep(light.cone, 1, dot(-toLight, light.direction));
    float3 halfway = normalize(toLight + normalize(eye - position));
    float highlight = pow(saturate(dot(normal, halfway)), gloss);
    return light.colour * falloff * (albedo * saturate(dot(normal, toLight)) + highlight);
}

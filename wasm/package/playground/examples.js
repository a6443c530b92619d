// What the playground's menus offer.

/** @import { Job } from "./worker.js" */

/** The commonest profiles. Any other can be typed. */
export const PROFILES = Object.entries({
  "6_6": "vs ps cs ms lib",
  "6_0": "vs ps cs",
  "5_1": "vs ps cs",
  "5_0": "vs ps cs gs hs ds fx",
  "4_0": "vs ps gs fx",
  "4_0_level_9_1": "vs ps",
  "3_0": "vs ps",
  "2_0": "vs ps fx",
  "1_1": "vs ps",
}).flatMap(([model, stages]) => stages.split(" ").map((stage) => `${stage}_${model}`));

/** @type {Record<string, Partial<Job>>} */
export const EXAMPLES = {
  "Lit surface": {
    profile: "ps_5_0",
    source: `struct Light
{
    float3 direction;
    float3 colour;
};

cbuffer Scene : register(b0)
{
    Light lights[2];
    float3 ambient;
};

Texture2D albedo;
SamplerState trilinear;

float3 diffuse(Light light, float3 normal)
{
    return light.colour * saturate(dot(normal, -light.direction));
}

float4 main(float3 normal : NORMAL, float2 uv : TEXCOORD) : SV_Target
{
    float3 light = ambient;
    // The optimiser unrolls this loop. The Passes tab shows where.
    for (int i = 0; i < 2; i++)
        light += diffuse(lights[i], normalize(normal));
    return albedo.Sample(trilinear, uv) * float4(light, 1);
}
`,
  },
  "Direct3D 9 skinning": {
    profile: "vs_3_0",
    source: `float4x4 viewProjection;
float4x3 bones[32];

float4 main(float4 position : POSITION, int2 joints : BLENDINDICES,
            float weight : BLENDWEIGHT) : POSITION
{
    float3 first = mul(position, bones[joints.x]);
    float3 second = mul(position, bones[joints.y]);
    return mul(float4(lerp(first, second, weight), 1), viewProjection);
}
`,
  },
  "Wave sum for Vulkan": {
    profile: "cs_6_0",
    spirv: true,
    args: "-fspv-target-env=vulkan1.1",
    source: `StructuredBuffer<uint> values;
RWStructuredBuffer<uint> total;

[numthreads(64, 1, 1)]
void main(uint index : SV_DispatchThreadID)
{
    uint sum = WaveActiveSum(values[index]);
    if (WaveIsFirstLane())
        InterlockedAdd(total[0], sum);
}
`,
  },
  "Effect with a preshader": {
    profile: "fx_2_0",
    source: `float time;
sampler2D scene;

float4 pulse(float2 uv : TEXCOORD) : COLOR
{
    return tex2D(scene, uv) * (0.75 + 0.25 * sin(time));
}

technique Pulse
{
    pass { PixelShader = compile ps_2_0 pulse(); }
}
`,
  },
};

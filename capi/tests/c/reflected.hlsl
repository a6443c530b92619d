struct Light { float3 colour; row_major int2x3 cells[2]; };
interface IShade { float4 shade(); };
class Plain : IShade { float4 base; float4 shade() { return base; } };
class Glossy : Plain { float gloss; };

cbuffer Frame : register(b2) { float4 tint : packoffset(c1) = 2; bool unread : packoffset(c0.y); }
tbuffer Lights { Light lights[3]; Light spare; }
Glossy glossy;
IShade shades[2];
StructuredBuffer<Light> more;
Texture2DMS<uint2, 4> samples : register(t7);

float4 main(float2 uv : TEXCOORD1, uint index : SV_SampleIndex, out float depth : SV_Depth) : SV_Target
{
    depth = lights[1].colour.y + more[index].colour.x + samples.Load(0, index).y;
    return shades[1].shade() * tint * uv.x * glossy.gloss;
}

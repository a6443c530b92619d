// A texture shader: D3DXFillTextureTX calls it once for each texel.

float4 Marble(float2 position : POSITION) : COLOR
{
    float vein = abs(sin(20 * position.x + 6 * noise(8 * position)));
    return float4(lerp(float3(0.3, 0.3, 0.35), float3(0.95, 0.93, 0.9), sqrt(vein)), 1);
}

// An effect for Direct3D 9, XNA and FNA: hlslc -T fx_2_0 sprite.fx -Fo sprite.fxb

float4x4 World : WORLD;
shared float4x4 ViewProjection;
float3 Tint <string UIName = "Tint"; float2 Range = { 0, 4 };> = { 1, 0.5, 0.25 };
float Exposure = 1;
int Style;
int ShaderOfStyle[3] = { 0, 1, 1 };

texture Image <string ResourceName = "sprite.dds";>;
sampler ImageSampler = sampler_state { Texture = <Image>; Filter = Linear; AddressU = Clamp; };

void Place(inout float4 position : POSITION, inout float2 uv : TEXCOORD0)
{
    position = mul(position, mul(World, ViewProjection));
}

float4 Shade(float2 uv : TEXCOORD0, uniform bool grey) : COLOR
{
    float4 texel = tex2D(ImageSampler, uv);
    if (grey)
        texel.rgb = dot(texel.rgb, float3(0.25, 0.625, 0.125));
    return texel * float4(Tint * exp2(Exposure), 1);
}

PixelShader Shaders[2] = { compile ps_2_0 Shade(false), compile ps_2_0 Shade(true) };

technique Sprite
{
    pass
    {
        VertexShader = compile vs_2_0 Place();
        PixelShader = (Shaders[ShaderOfStyle[Style]]);
        AlphaBlendEnable = (Style > 0);
        ColorWriteEnable = Red | Green | Blue;
    }
}

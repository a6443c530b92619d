// An effect for Direct3D 10 and 11: hlslc -T fx_5_0 particles.fx -Fo particles.fxo

shared cbuffer Frame : register(b1)
{
    float4x4 ViewProjection;
    float Step <string Unit = "s";> = 0.25;
}

struct Look { float3 colour; float fade[2]; };
Look Looks[2];
uint Layer;

Texture2D Image;
SamplerState Smooth { Filter = MIN_MAG_MIP_LINEAR; AddressU = Clamp; };
BlendState Blends[2] { { }, { BlendEnable[0] = true; SrcBlend = SRC_ALPHA; DestBlend = ONE; } };

struct Particle { float4 position : SV_Position; float3 velocity : VELOCITY; };

Particle Move(Particle particle, uniform float speed)
{
    particle.position.xyz += particle.velocity * Step * speed;
    return particle;
}

float4 Shade(Particle particle) : SV_Target
{
    return Image.Sample(Smooth, particle.velocity.xy) * float4(Looks[1].colour, Looks[1].fade[Layer]);
}

VertexShader Mover = CompileShader(vs_4_0, Move(2));

technique10 Simulate
{
    pass
    {
        SetVertexShader(Mover);
        SetGeometryShader(ConstructGSWithSO(Mover, "SV_Position; VELOCITY"));
        SetPixelShader(NULL);
    }
}

technique10 Draw <int Order = 2;>
{
    pass Glow
    {
        SetVertexShader(CompileShader(vs_4_0, Move(0)));
        SetPixelShader(CompileShader(ps_4_0, Shade()));
        SetBlendState(Blends[Layer % 2], float4(0, 0, 0, 0), 0xffffffff);
    }
}

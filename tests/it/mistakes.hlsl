// One source after each line that starts with a comment and a dash.

//- ambiguous
float f(int a, float b) { return a; }
float f(float a, int b) { return b; }
float4 main() : SV_Target { return f(true, true); }

//- bounds: ps_5_0
float w[3];
float get(int i) { return w[i]; }
float4 main() : SV_Target { return get(3); }

//- brace
float4 main() : SV_Target { if (true) { return 1;
}


//- const store
float4 tint;
float4 main() : SV_Target { tint = 1; return tint; }

//- constructor
float4 main(float3 c : C) : SV_Target { return float4(c, 1, 1); }

//- glsl name
float4 main(float4 c : C) : SV_Target { vec3 a = mix(c.xyz, c.zyx, 0.5); return a.xyzz; }

//- gradient loop: ps_5_0
Texture2D t; SamplerState s;
float4 main(float2 uv : UV) : SV_Target { float4 c = 0;
 while (c.x < 1) c += t.Sample(s, c.xy + uv); return c; }

//- in include
#include "fog.h"
float4 main() : SV_Target { return 1; }

//- in macro
#define SCALE(x) (x * gain)
float4 main() : SV_Target { return SCALE(2); }

//- intrinsic arguments
float4 main(float4 c : C) : SV_Target { return lerp(c, c); }

//- method arguments
Texture2D t; SamplerState s;
float4 main(float2 uv : UV) : SV_Target { return t.Sample(uv); }

//- misspelt field
struct Light { float4 colour; };
Light light;
float4 main() : SV_Target { return light.color; }

//- misspelt function
float4 shade(float4 c) { return c; }
float4 main() : SV_Target { return shadee(1); }

//- misspelt intrinsic
float4 main(float3 n : N) : SV_Target { return normalise(n).xyzz; }

//- misspelt method
Texture2D t; SamplerState s;
float4 main(float2 uv : UV) : SV_Target { return t.Smaple(s, uv); }

//- misspelt type
struct Light { float4 c; };
Ligth light;
float4 main() : SV_Target { return light.c; }

//- misspelt variable
float4 tint;
float4 main() : SV_Target { return tnit; }

//- no entry
float4 helper() { return 1; }
float4 PSMain() : SV_Target { return helper(); }

//- no include
#include "lights.hlsli"
float4 main() : SV_Target { return 1; }

//- no overload
float f(float3 a) { return a.x; }
float f(float2 a, float b) { return b; }
float4 main(float2 uv : UV) : SV_Target { return f(uv); }

//- no return
float4 main(float a : A) : SV_Target { if (a > 0) return 1; }

//- no semantic
float4 main(float2 c) : SV_Target { return c.xyxy; }

//- pow: ps_5_0
float4 main(float4 c : C) : SV_Target { return pow(c, 2.2); }

//- recursion
float f(float x) { return x > 0 ? f(x - 1) : 0; }
float4 main() : SV_Target { return f(2); }

//- redefined
float4 tint;
float3 tint;
float4 main() : SV_Target { return 1; }

//- redefined function
float f() { return 1; }
float f() { return 2; }
float4 main() : SV_Target { return f(); }

//- redefined local
float4 main() : SV_Target { float a = 1;
 float a = 2; return a; }

//- redefined macro
#define N 1
#define N 2
float4 main() : SV_Target { return N; }

//- register clash
Texture2D a : register(t0);
Texture2D b : register(t0);
float4 main() : SV_Target { return a[int2(0,0)] + b[int2(0,0)]; }

//- semicolon
float4 main() : SV_Target { float a = 1
 return a; }

//- slots: ps_2_0
float4 wave(float4 x) { return sin(x) * cos(x * 3) + atan(x); }
float4 main(float4 c : TEXCOORD0) : COLOR { return wave(c) + wave(c.wzyx * 2); }

//- struct semicolon
struct A { float a; }
float4 main() : SV_Target { return 1; }

//- swizzle
float4 main(float2 c : C) : SV_Target { return c.xyzw; }

//- uninitialised: ps_5_0
float4 main() : SV_Target { float4 c; c.xyz = 1; return c; }

//- unroll: ps_5_0
Texture2D t; SamplerState s; int n;
float4 tap(float2 uv, int i) { return t.SampleLevel(s, uv, 0, int2(i, 0)); }
float4 main(float2 uv : UV) : SV_Target { float4 c = 0;
 for (int i = 0; i < n; i++) c += tap(uv, i); return c; }

//- widening
float4 main(float3 c : C) : SV_Target { return c; }

//- bounds in a call: ps_5_0
float w[3];
float get(int i) { if (i < 0) return 0; return w[i]; }
float sum(int i) { return get(0) + get(i); }
float4 main() : SV_Target { return sum(1) +
 sum(3); }

//- signs: ps_5_0
int x; uint width;
float4 main() : SV_Target { return x < width; }

//- constant range: ps_5_0
float4 main() : SV_Target { uint none = -1.0; int all = 1e10; return none + all * log(-2.0); }

//- needless isnan: ps_5_0
float4 main(float4 c : C) : SV_Target { return isnan(saturate(c)); }

//- hidden semantic: ps_5_0
struct Targets { float4 colour : SV_Target1; };
Targets main() : SV_Target { return (Targets)1; }

//- counting race: cs_5_0
RWStructuredBuffer<uint> count;
[numthreads(8, 1, 1)] void main() { count[0] += 1; }

//- shared memory: cs_5_0 cs_6_0
groupshared float4 tile[2000];
groupshared float depth[1000]; RWBuffer<float4> result;
[numthreads(8, 1, 1)] void main(uint i : SV_GroupIndex) {
 tile[i] = i; depth[i] = i; GroupMemoryBarrierWithGroupSync(); result[i] = tile[7 - i] + depth[7 - i]; }

//- specular: ps_5_0
float3 light; float power;
float4 main(float3 n : N, float3 v : V) : SV_Target { return pow(dot(normalize(n), normalize(light + v)), power); }

//- loop that never runs: ps_5_0
float4 main(float4 c : C) : SV_Target { for (int i = 4; i < 0; i--) c *= c; return c; }

//- output left out: vs_5_0
struct Varyings { float4 position : SV_Position; float2 uv : UV; };
Varyings main(float4 p : P) { Varyings v; v.position = p; return v; }

//- wrong stage in a call: vs_5_0 vs_6_0
Texture2D t; SamplerState s;
float4 fetch(float2 uv) { return t.Sample(s, uv); }
float4 main(float2 uv : UV) : SV_Position { return fetch(uv); }

//- unwritten argument in a call: ps_5_0
void shade(float x, out float4 c) { if (x < 0) return; }
float4 pick(float x) { if (x > 1) return 0; float4 c; shade(x, c); return c; }
float4 main(float x : X) : SV_Target { return pick(x); }

//- constants: ps_2_0
float4 weights[24]; float4 offsets[12];
float4 main() : COLOR { return weights[23] + offsets[11]; }

//- semicolon before a declaration
float4 main(float2 uv : UV) : SV_Target {
    float a = uv.x
    float b = a * 2;
    return b;
}

//- brace before a function: ps_6_0
float f(float x) { if (x > 0) { x = 1; return x; }
float4 main(float x : X) : SV_Target { return f(x); }

//- system value
float4 main() : SV_Traget { return 1; }

//- store to a texture
Texture2D<float4> t;
float4 main() : SV_Target { t[uint2(0, 0)] = 1; return 0; }

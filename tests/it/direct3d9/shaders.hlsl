// Each entry point follows a line that names its profiles. The tests compare every build with shader model 3's, and
// `cargo xtask direct3d9` gives every build to other programs.

sampler2D first, second;
samplerCUBE sky;
sampler2D layers[2];
float4 tint, fog, rows[8];
float4x4 transform;
float4x3 bones[4];
float time;
int count;
bool lit_up;

struct Varyings {
    float4 diffuse : COLOR0;
    float4 specular : COLOR1;
    float4 uv0 : TEXCOORD0;
    float4 uv1 : TEXCOORD1;
    float4 uv2 : TEXCOORD2;
    float4 uv3 : TEXCOORD3;
};

// profiles: ps_1_1 ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 flat() : COLOR { return float4(1, 0.5, 0.25, 1); }

// profiles: ps_1_0 ps_1_1 ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 modulate(Varyings v) : COLOR { return tex2D(first, v.uv0.xy) * v.diffuse + v.specular; }

// profiles: ps_1_1 ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 light_map(Varyings v) : COLOR {
    float4 colour = tex2D(first, v.uv0.xy) * tex2D(second, v.uv1.xy);
    return float4(saturate(colour.rgb * 2), colour.a * tint.a);
}

// profiles: ps_1_1 ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 decal(Varyings v) : COLOR {
    float4 base = tex2D(layers[0], v.uv0.xy), over = tex2D(layers[1], v.uv1.xy);
    return lerp(lerp(base, over, over.a), fog, 1 - v.specular.a);
}

// profiles: ps_1_1 ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 bumpy(Varyings v) : COLOR {
    float light = saturate(dot(2 * tex2D(first, v.uv0.xy).xyz - 1, 2 * (v.diffuse.xyz - 0.5)));
    return light * tex2D(second, v.uv1.xy) + fog;
}

// profiles: ps_1_1 ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 grey(Varyings v) : COLOR {
    float4 colour = tex2D(first, v.uv0.xy);
    return float4(dot(colour.rgb, float3(0.3, 0.59, 0.11)) * float3(1, 0.8, 0.5), colour.g);
}

// profiles: ps_1_1 ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 threshold(Varyings v) : COLOR {
    float4 colour = tex2D(first, v.uv0.xy);
    return colour.a > 0.5 ? colour * tint : v.diffuse - fog;
}

// profiles: ps_1_1 ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 swapped(Varyings v) : COLOR { return tex2D(first, v.uv0.xy).bgra; }

// profiles: ps_1_1 ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 cut_away(Varyings v) : COLOR {
    clip(v.uv1.xyz);
    return float4(v.uv0.xyz * 3, v.diffuse.b) * tint;
}

// profiles: ps_1_1 ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 palette(Varyings v) : COLOR { return tex2D(second, tex2D(first, v.uv0.xy).ar); }

// profiles: ps_1_1 ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 mirror(Varyings v) : COLOR {
    float3 normal = 2 * tex2D(first, v.uv0.xy).xyz - 1;
    return texCUBE(sky, float3(dot(v.uv1.xyz, normal), dot(v.uv2.xyz, normal), dot(v.uv3.xyz, normal)));
}

// profiles: ps_1_2 ps_1_3 ps_1_4 ps_2_0
float4 toon(Varyings v) : COLOR { return texCUBE(sky, tex2D(first, v.uv0.xy).xyz) * v.diffuse; }

// profiles: ps_1_4 ps_2_0
float4 ripple(Varyings v) : COLOR {
    float4 offset = tex2D(first, v.uv0.xy);
    clip(offset.x - 0.25);
    return max(tex2D(second, v.uv1.xy + offset.xy * 0.125), offset) * tex2Dproj(layers[0], v.uv2);
}

// profiles: ps_2_0 ps_2_a ps_2_b ps_2_sw
float4 shuffles(Varyings v) : COLOR {
    float4 a = tex2D(first, v.uv0.zw), b = tex2Dbias(second, a.wyxz * v.uv1.yxwz);
    b.xzy = normalize(b.zxy + v.uv2.wwx) * a.xxz + tint.wxy * fog.zzy;
    return float4(b.w, pow(a.y, tint.x), dot(b.wy, v.uv3.zx), sin(a.z) + cos(a.z)) + b.yzzx;
}

// profiles: ps_2_0 ps_2_b
float4 blur(Varyings v) : COLOR {
    float2 centre = tex2D(second, v.uv0.xy).xy;
    float4 sum = 0;
    for (int i = 0; i < 16; i++) sum += tex2D(first, centre + rows[i / 2].xy * (i % 2 ? 1 : -1)) / 16;
    return sum;
}

// profiles: ps_2_0 ps_2_a
float4 whole_numbers(Varyings v, out float depth : DEPTH) : COLOR {
    int a = v.uv0.x * 50, b = int(abs(v.uv0.y) * 7) + 1;
    if (a == 3) discard;
    depth = v.uv1.z;
    return float4(a / b, a % b, sign(v.uv0.z), a > b && lit_up);
}

// profiles: ps_2_a ps_3_sw
float4 slopes(Varyings v) : COLOR { return tex2Dgrad(first, v.uv0.xy, ddx(v.uv1.zw), tint.yx) + fwidth(v.uv2); }

// profiles: ps_3_sw
float4 march(Varyings v, float2 pixel : VPOS, float face : VFACE) : COLOR {
    float4 a = v.uv0, b = v.uv1;
    for (int i = 0; i < count; i++) {
        float4 t = a;
        a = b.yzwx + tex2Dlod(first, t);
        b = t;
        if (a.x > 1.5) break;
        if (a.y > 1) continue;
        b.z += i;
    }
    [branch] if (face > 0) a += pixel.xyxy;
    return a - b;
}

// profiles: vs_1_0 vs_1_1 vs_2_0 vs_2_a vs_2_sw vs_3_sw
float4 skin(float3 position : POSITION, float2 weights : BLENDWEIGHT, float2 indices : BLENDINDICES,
            out float4 colour : COLOR, out float size : PSIZE, out float haze : FOG) : POSITION {
    int2 bone = saturate(indices) * 3;
    float3 moved = mul(float4(position, 1), bones[bone.x]) * weights.x + mul(float4(position, 1), bones[bone.y]) * weights.y;
    colour = float4(frac(moved), pow(saturate(moved.x), 20));
    size = abs(moved.y);
    haze = saturate(moved.z);
    return mul(float4(moved, 1), transform);
}

// profiles: vs_1_1 vs_2_0 vs_2_a
float4 lights(float4 position : POSITION, out float4 colour : COLOR) : POSITION {
    static const float4 steps[3] = { float4(1, 2, 3, 4), float4(-1, 0, 1, 0), float4(9, 8, 7, 6) };
    colour = steps[int(saturate(position.w) * 2)];
    for (int i = 0; i < 4 && i < count; i++) colour += rows[i] * max(0, dot(position, rows[i + 4]));
    colour += lit(position.x, position.y, time);
    return position + i;
}

// profiles: vs_2_0 vs_2_a
float4 repeats(float4 position : POSITION) : POSITION {
    for (int i = 0; i < count; i++) position = position.yzwx * 0.5 + tint;
    [loop] for (int j = 0; j < 8; j++) position += rows[j];
    [branch] if (!lit_up) position *= time;
    return position;
}

// profiles: ps_2_0 ps_2_a
float4 cut_twice(Varyings v) : COLOR {
    float4 colour = tex2D(first, min(v.uv0.xy, v.uv1.xy));
    clip(colour.a - 0.1);
    colour *= tex2D(second, float2(v.diffuse.x, time)) + tex2D(layers[0], float2(v.diffuse.y, 0.5));
    clip(colour.a - 0.2);
    return any(colour.rgb) ? abs(tint.x) * colour + tint.y : fog;
}

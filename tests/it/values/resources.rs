//! Textures, buffers and atomics. A texel holds its column, row, layer and level; a texture is 16 by 8 by 4.

use super::{floats, integers, shader};

#[test]
fn loads_and_sizes() {
    floats(
        5,
        &[(
            "Texture2DMS<float4, 4> t; @ t.Load(j.xy, 3)",
            &[2.0, 5.0, 0.0, 3.0],
        )],
    );
    #[rustfmt::skip]
    floats(4, &[
        ("Texture2D t; @ t.Load(int3(i.x, j.y, 1))", &[7.0, 5.0, 0.0, 1.0]),
        ("Texture2D t; @ t.Load(int3(i.x, j.y, 0), int2(-2, 1))", &[5.0, 6.0, 0.0, 0.0]),
        ("Texture2DArray<int4> t; @ t.mips[2][uint3(three, 1, 4)]", &[3.0, 1.0, 4.0, 2.0]),
        ("Texture3D<float3> t; @ t[uint3(i.x, j.y, three)]", &[7.0, 5.0, 3.0]),
        ("Texture1DArray t; @ t.Load(int3(i.x, three, 1))", &[7.0, 0.0, 3.0, 1.0]),
        ("Buffer<uint> t; @ t[i.w] + t.Load(three)", &[15.0]),
        ("Texture2D t; @ float3 r; t.GetDimensions(1, r.x, r.y, r.z); return r;", &[8.0, 4.0, 3.0]),
        ("Texture2DArray t; @ uint3 r; t.GetDimensions(r.x, r.y, r.z); return r;", &[16.0, 8.0, 5.0]),
        ("Texture3D t; @ uint4 r; t.GetDimensions(u.x, r.x, r.y, r.z, r.w); return r;", &[8.0, 4.0, 2.0, 3.0]),
    ]);
    #[rustfmt::skip]
    integers(5, &[
        ("ByteAddressBuffer t; @ t.Load3(i.w)", &[12, 16, 20]),
        ("struct S { float3 x; int y[3]; }; StructuredBuffer<S> t; @ int3(t[three].x.z, t[1].y[j.x], t.Load(2).y[0])", &[308, 120, 212]),
        ("StructuredBuffer<float2x2> t; @ t[u.x][0]", &[100, 108]),
        ("StructuredBuffer<float3> t; @ uint2 r; t.GetDimensions(r.x, r.y); return r;", &[16, 12]),
    ]);
}

#[test]
fn samples_at_a_given_level() {
    #[rustfmt::skip]
    floats(3, &[
        ("Texture2D t; SamplerState s; @ t.SampleLevel(s, float2(a.x, b.y), 0)", &[7.5, 1.5, 0.0, 0.0]),
        ("Texture3D t; SamplerState s; @ t.SampleLevel(s, a.x, b.x - 1)", &[3.5, 1.5, 0.5, 1.0]),
    ]);
    #[rustfmt::skip]
    floats(4, &[
        ("Texture2DArray t; SamplerState s; @ t.SampleLevel(s, a.xxz, 0, int2(3, -1))", &[10.5, 2.5, 2.0, 0.0]),
        ("Texture2D t; SamplerState s; @ t.SampleGrad(s, a.x, float2(b.y, 0), 0)", &[1.5, 0.5, 0.0, 2.0]),
        ("TextureCube t; SamplerState s; @ t.SampleLevel(s, float3(0, a.y, 0), 0).z", &[3.0]),
        ("Texture2D t; SamplerComparisonState s; @ t.SampleCmpLevelZero(s, a.x, i.x + 0.5)", &[0.5]),
    ]);
    #[rustfmt::skip]
    floats(5, &[
        ("Texture2D t; SamplerState s; @ t.Gather(s, a.x)", &[7.0, 8.0, 8.0, 7.0]),
        ("Texture2D t; SamplerState s; @ t.GatherGreen(s, a.x, j.zx)", &[6.0, 6.0, 5.0, 5.0]),
        ("Texture2D t; SamplerState s; @ t.GatherRed(s, a.x, int2(0, 0), int2(1, 0), int2(2, 0), int2(3, 0))", &[7.0, 9.0, 10.0, 10.0]),
        ("Texture2D t; SamplerComparisonState s; @ t.GatherCmp(s, a.x, i.x + 0.5)", &[0.0, 1.0, 1.0, 0.0]),
    ]);
}

/// The coordinates are 1/4 and 1/2, and grow by 1/16 to the right and 1/8 downwards: by about two texels a pixel.
#[test]
fn samples_that_take_derivatives() {
    let level = (4.0f64 + 1.0).log2() / 2.0;
    let text = |globals: &str, call: &str| {
        format!(
            "{globals} float4 main(float4 v : TEXCOORD) : SV_Target {{ float2 uv = v.xy / 4; return {call}; }}"
        )
    };
    let modern = "Texture2D t; SamplerState s;";
    shader(
        &["ps_4_0", "ps_2_0", "ps_4_0_level_9_1"],
        &text(modern, "t.Sample(s, uv)"),
        &[("SV_TARGET0.w", level)],
    );
    shader(
        &["ps_4_0", "ps_3_0"],
        &text(modern, "t.SampleBias(s, uv, a.x)"),
        &[("SV_TARGET0.w", level + 0.5)],
    );
    shader(
        &["ps_4_1"],
        &text(modern, "t.CalculateLevelOfDetailUnclamped(s, uv * 4)"),
        &[("SV_TARGET0.x", level + 2.0)],
    );
    let projected = [("SV_TARGET0.x", 1.75), ("SV_TARGET0.w", 0.0)];
    shader(
        &["ps_3_0", "ps_2_0"],
        &text("sampler2D s;", "tex2Dproj(s, float4(0.28125, b.y, 0, a.z))"),
        &projected,
    );
}

#[test]
fn stores_and_counters() {
    let text = "struct S { float2 x; int y; };
        RWStructuredBuffer<S> items; RWByteAddressBuffer bytes; RWTexture2D<float2> image; AppendStructuredBuffer<int> queue;
        [numthreads(1, 1, 1)] void main() {
            items[three].x.y = a.x;
            items[1] = items[three];
            items[items.IncrementCounter()].y += 1;
            bytes.Store2(i.w, bytes.Load2(0).yx + i.xy);
            image[j.xy] = a.zw;
            queue.Append(i.y);
            queue.Append(i.x);
        }";
    #[rustfmt::skip]
    shader(&["cs_5_0", "cs_5_1"], text, &[
        ("items[1] at byte 0", 300.0), ("items[1] at byte 4", 0.5), ("items[1] at byte 8", 308.0),
        ("items[3] at byte 0", f64::NAN), ("items[16] at byte 8", 1609.0), ("the counter of items", 1.0),
        ("bytes[0] at byte 12", 11.0), ("bytes[0] at byte 16", -3.0), ("image[2, 5, 0].y", 3.75),
        ("queue[16] at byte 0", -3.0), ("queue[17] at byte 0", 7.0), ("the counter of queue", 2.0),
    ]);
}

#[test]
fn atomics() {
    let text = "RWStructuredBuffer<int> s; RWBuffer<uint> typed; RWByteAddressBuffer bytes;
        [numthreads(1, 1, 1)] void main() {
            int old;
            InterlockedAdd(s[1], i.y, old);
            InterlockedMin(s[2], i.y);
            InterlockedMax(typed[4], (uint)i.y);
            InterlockedXor(typed[5], old);
            InterlockedCompareExchange(s[3], 300, i.x, old);
            InterlockedCompareStore(s[4], old, 1);
            InterlockedExchange(s[5], old, old);
            bytes.InterlockedOr(8, old);
        }";
    #[rustfmt::skip]
    shader(&["cs_5_0"], text, &[
        ("s[1] at byte 0", 97.0), ("s[2] at byte 0", -3.0), ("typed[4, 0, 0].x", -3.0), ("typed[5, 0, 0].x", 97.0),
        ("s[3] at byte 0", 7.0), ("s[4] at byte 0", 400.0), ("s[5] at byte 0", 300.0), ("bytes[0] at byte 8", 508.0),
    ]);
}

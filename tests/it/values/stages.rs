//! Each kind of shader. An input holds 100 for each vertex, 10 for each semantic index, and its lane from 1.

use super::shader;

#[test]
fn vertex() {
    let text = "struct Out { float4 position : SV_Position; float2 uv[2] : TEXCOORD; float fade : TEXCOORD2; };
        Out main(float3 position : POSITION, row_major float2x2 basis : TEXCOORD3) {
            Out o = { mul(position, m), 1, basis[1], basis[0].yx, position.z * a.x };
            return o;
        }";
    #[rustfmt::skip]
    shader(&["vs_5_0", "vs_4_0", "vs_3_0", "vs_2_0", "vs_1_1"], text, &[
        ("SV_POSITION0.x", 16.0), ("SV_POSITION0.y", 22.0), ("SV_POSITION0.z", 11.0), ("SV_POSITION0.w", 1.0),
        ("TEXCOORD0.x", 41.0), ("TEXCOORD0.y", 42.0), ("TEXCOORD1.x", 32.0), ("TEXCOORD1.y", 31.0), ("TEXCOORD2.x", 1.5),
    ]);
}

#[test]
fn pixel() {
    let text =
        "float4 main(float2 v : TEXCOORD, out float4 second : SV_Target1, out float depth : SV_Depth) : SV_Target {
        clip(v - 1);
        second = v.yxyx;
        depth = v.y / 8;
        return float4(ddx(v.x), ddy(v.x * v.y), fwidth(-v.y), ddx(a.x));
    }";
    #[rustfmt::skip]
    shader(&["ps_5_0", "ps_4_0", "ps_3_0", "ps_2_a"], text, &[
        ("whether the pixel is discarded", 0.0), ("SV_DEPTH0.x", 0.25), ("SV_TARGET1.x", 2.0), ("SV_TARGET1.w", 1.0),
        ("SV_TARGET0.x", 0.25), ("SV_TARGET0.y", 1.75), ("SV_TARGET0.z", 0.75), ("SV_TARGET0.w", 0.0),
    ]);
}

#[test]
fn discards() {
    for (statement, is_discarded) in [
        ("clip(a)", 1.0),
        ("clip(a.xzw)", 0.0),
        ("if (i.y < 0) discard", 1.0),
        ("if (i.z) clip(-1)", 0.0),
    ] {
        let text = format!("float4 main() : SV_Target {{ {statement}; return 1; }}");
        let profiles = ["ps_5_0", "ps_3_0", "ps_2_0", "ps_4_0_level_9_1"];
        shader(
            &profiles,
            &text,
            &[("whether the pixel is discarded", is_discarded)],
        );
    }
}

#[test]
fn geometry() {
    let text = "struct V { float2 x : A1; };
        [maxvertexcount(6)] void main(triangle V corners[3], inout LineStream<V> lines) {
            for (int k = 0; k < three; k++) {
                if (k == 1) continue;
                V v = corners[k];
                lines.Append(v);
                v.x.y = corners[(k + 1) % 3].x.x;
                lines.Append(v);
                lines.RestartStrip();
            }
        }";
    #[rustfmt::skip]
    shader(&["gs_5_0", "gs_4_0"], text, &[
        ("the number of vertices in stream 0", 4.0), ("A1.y", 12.0),
        ("A1.x of vertex 1 in stream 0", 11.0), ("A1.y of vertex 1 in stream 0", 111.0), ("A1.y of vertex 3 in stream 0", 11.0),
        ("whether vertex 1 of stream 0 starts a strip", 0.0), ("whether vertex 2 of stream 0 starts a strip", 1.0),
    ]);
}

#[test]
fn geometry_instances_and_streams() {
    let text = "struct V { float x : A; }; struct W { int y : B; };
        [instance(2)] [maxvertexcount(2)]
        void main(point V p[1], uint id : SV_GSInstanceID, inout PointStream<V> first, inout PointStream<W> second) {
            if (id == 1) first.Append(p[0]);
            W w = { id + i.x };
            second.Append(w);
        }";
    #[rustfmt::skip]
    shader(&["gs_5_0"], text, &[
        ("the number of vertices in stream 0", 1.0), ("A0.x", 1.0),
        ("B0.x of vertex 0 in stream 1", 7.0), ("B0.x of vertex 1 in stream 1", 8.0),
    ]);
}

const PATCH: &str = "struct V { float2 x : A; };
    struct Constants { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; float2 extra : B2; };";

#[test]
fn hull() {
    let text = r#"Constants constants(InputPatch<V, 2> before, OutputPatch<V, 3> after) {
            Constants c;
            for (int k = 0; k < 3; k++) c.edges[k] = after[k].x.y;
            c.inside = c.edges[0] + c.edges[2];
            c.extra = before[1].x.yx;
            return c;
        }
        [domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")] [outputcontrolpoints(3)]
        [patchconstantfunc("constants")] V main(InputPatch<V, 2> before, uint id : SV_OutputControlPointID) {
            V v = { before[id / 2].x * (id + 1) };
            return v;
        }"#;
    #[rustfmt::skip]
    shader(&["hs_5_0"], &(PATCH.to_owned() + text), &[
        ("A0.x", 1.0), ("A0.x of vertex 2 in stream 0", 303.0), ("B2.x", 102.0), ("B2.y", 101.0),
        ("SV_TRIANGLEEDGEFACTOR1.x", 4.0), ("SV_TRIANGLEEDGEFACTOR2.x", 306.0), ("SV_TRIANGLEINSIDEFACTOR0.x", 308.0),
    ]);
}

#[test]
fn domain() {
    let text = r#"[domain("tri")] float4 main(Constants c, float3 at : SV_DomainLocation, OutputPatch<V, 3> p) : SV_Position {
        return float4(p[0].x * at.x + p[1].x * at.y + p[2].x * at.z, c.edges[j.x], c.extra.y);
    }"#;
    let expected = [
        ("SV_POSITION0.x", 806.0),
        ("SV_POSITION0.y", 812.0),
        ("SV_POSITION0.z", 21.0),
        ("SV_POSITION0.w", 22.0),
    ];
    shader(&["ds_5_0"], &(PATCH.to_owned() + text), &expected);
}

/// The group is number 1, 2, 3.
#[test]
fn compute() {
    let text = "RWStructuredBuffer<uint2> results; groupshared uint sums[8];
        [numthreads(4, 2, 1)] void main(uint index : SV_GroupIndex, uint3 id : SV_DispatchThreadID, uint2 local : SV_GroupThreadID) {
            sums[index] = id.x * id.y;
            for (uint step = 4; step > 0; step /= 2) {
                GroupMemoryBarrierWithGroupSync();
                if (index < step) sums[index] += sums[index + step];
            }
            GroupMemoryBarrierWithGroupSync();
            results[index] = uint2(sums[0], local.x * 10 + local.y);
        }";
    let total = f64::from((4 + 5 + 6 + 7) * (4 + 5));
    shader(
        &["cs_5_0", "cs_4_0"],
        text,
        &[
            ("results[0] at byte 0", total),
            ("results[6] at byte 0", total),
            ("results[6] at byte 4", 21.0),
        ],
    );
}

#[test]
fn no_instruction_writes_both_clip_and_cull_distances() {
    let source =
        b"void main(float4 p : P, out float2 a : SV_ClipDistance, out float2 b : SV_CullDistance) { a = 1; b = 2; }";
    let options = hlslc::Options::new(hlslc::Profile::parse("vs_4_0").unwrap());
    let code = hlslc::compile(
        hlslc::Source::new("a.hlsl", source),
        &options,
        &mut hlslc::NoIncludes,
    )
    .unwrap()
    .bytes;
    let listing = hlslc::disassemble(&code, Default::default()).unwrap();
    assert!(
        listing.contains("mov o0.xy,") && listing.contains("mov o0.zw,"),
        "{listing}"
    );
}

#[test]
fn a_patch_converts_as_an_array_of_its_points() {
    let text = r#"struct V { float2 x : A1; }; struct Pair { float4 first; float2 rest; };
        struct Factors { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };
        float last(float numbers[6]) { return numbers[5]; }
        [domain("tri")] float4 main(Factors factors, const OutputPatch<V, 3> patch) : SV_Position {
            V copy[3] = patch;
            Pair listed = { patch };
            return float4(last(patch), copy[1].x.y, listed.first.z, (float)patch);
        }"#;
    #[rustfmt::skip]
    shader(&["ds_5_0"], text, &[
        ("SV_POSITION0.x", 212.0), ("SV_POSITION0.y", 112.0), ("SV_POSITION0.z", 111.0), ("SV_POSITION0.w", 11.0),
    ]);
}

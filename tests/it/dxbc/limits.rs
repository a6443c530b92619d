//! What a profile lacks is refused with the code that FXC gives.

use super::{compiled, refusal};

const OBJECTS: &str =
    "Texture2D map; Texture2D<int4> whole; TextureCubeArray cubes; Texture2DMS<float4> any_count;
    Texture2DMS<float4, 4> four; SamplerState s; SamplerComparisonState compare;";

/// Each row has the error code, a profile that refuses the shader, one that accepts it if there is
/// one, and the shader's part: its body, after its globals and an `@` if it has any.
#[track_caller]
fn check(rows: &[(u16, &str, Option<&str>, &str)], shader: impl Fn(&str, &str) -> String) {
    for &(code, refusing, accepting, part) in rows {
        let (globals, body) = part.split_once('@').unwrap_or(("", part));
        let text = |profile: &str| {
            shader(globals, body).replace(
                "RESULT",
                if profile.starts_with('p') {
                    "SV_Target"
                } else {
                    "A"
                },
            )
        };
        assert_eq!(
            refusal(refusing, &text(refusing)),
            code,
            "{refusing}: {part}"
        );
        if let Some(profile) = accepting {
            compiled(profile, &text(profile));
        }
    }
}

#[test]
fn of_textures_and_registers() {
    let rows = [
        (
            4532,
            "ps_4_0",
            Some("ps_4_1"),
            "return map.Gather(s, p.xy);",
        ),
        (
            4532,
            "ps_4_1",
            Some("ps_5_0"),
            "return map.GatherCmpRed(compare, p.xy, p.w, i.xy);",
        ),
        (
            4532,
            "vs_5_0",
            Some("ps_5_0"),
            "return map.Sample(s, p.xy);",
        ),
        (4532, "vs_5_0", Some("ps_5_0"), "return ddx(p);"),
        (4539, "ps_4_0", Some("ps_4_1"), "return cubes.Gather(s, p);"),
        (
            4539,
            "ps_4_0",
            Some("ps_4_1"),
            "return any_count.Load(i.xy, 0);",
        ),
        (
            4566,
            "ps_4_0",
            Some("ps_4_1"),
            "return four.Load(i.xy, i.z);",
        ),
        (
            4566,
            "ps_4_1",
            Some("ps_5_0"),
            "return map.Gather(s, p.xy, int2(20, 0));",
        ),
        (
            4566,
            "ps_5_0",
            None,
            "return map.Sample(s, p.xy, int2(8, 0));",
        ),
        (
            3672,
            "ps_4_1",
            Some("ps_5_0"),
            "return EvaluateAttributeCentroid(p);",
        ),
        (4582, "ps_5_0", None, "return whole.Sample(s, p.xy);"),
        (
            4585,
            "vs_4_0",
            Some("vs_5_0"),
            "RWBuffer<uint> u; @ u[i.x] = 1; return 0;",
        ),
        (
            4505,
            "ps_5_0",
            None,
            "float4 a[4097]; a[i.x] = p; a[i.z] = 1; return a[i.y];",
        ),
    ];
    check(&rows, |globals, body| {
        format!(
            "{OBJECTS}{globals}
            float4 main(float4 p : P, nointerpolation int4 i : I) : RESULT {{ {body} }}"
        )
    });
}

#[test]
fn a_count_of_cubes_may_be_converted_to_a_float() {
    let body = "uint3 size; cubes.GetDimensions(size.x, size.y, size.z); return size.z;";
    compiled(
        "ps_5_0",
        &format!("{OBJECTS} float4 main() : SV_Target {{ {body} }}"),
    );
}

#[test]
fn of_compute_shaders() {
    let sync = "GroupMemoryBarrierWithGroupSync(); o[x] = m[7 - x].x;";
    let shared = |declaration, store| format!("groupshared {declaration}; @ {store}; {sync}");
    let rows = [
        (
            3668,
            "cs_4_0",
            Some("cs_5_0"),
            &*shared("uint m[16]", "m[id.x] = x"),
        ),
        (
            4588,
            "cs_4_0",
            Some("cs_5_0"),
            &*shared("uint m[8]", "m[x] = id.x"),
        ),
        (
            4586,
            "cs_5_0",
            None,
            &*shared("float4 m[2049]", "m[x] = id.x"),
        ),
        (
            3666,
            "cs_4_0",
            Some("cs_5_0"),
            "RWBuffer<uint> typed; @ typed[x] = 1;",
        ),
        (
            4595,
            "cs_5_0",
            None,
            "o[o.IncrementCounter()] = o.DecrementCounter();",
        ),
        (
            4599,
            "cs_5_0",
            None,
            "struct Big { float4 v[129]; }; StructuredBuffer<Big> big; @ o[x] = big[x].v[3];",
        ),
    ];
    check(&rows, |globals, body| {
        format!(
            "RWStructuredBuffer<uint4> o; {globals}
            [numthreads(8, 2, 1)] void main(uint3 id : SV_GroupThreadID, uint x : SV_GroupIndex) {{ {body} }}"
        )
    });
}

#[test]
fn of_geometry_output() {
    let shader = |count| {
        format!(
            "struct V {{ float4 p : SV_Position; }};
            [maxvertexcount({count})] void main(point V v[1], inout PointStream<V> s) {{
            s.Append(v[0]); }}"
        )
    };
    compiled("gs_4_0", &shader(256));
    assert_eq!(refusal("gs_4_0", &shader(257)), 8000);
}

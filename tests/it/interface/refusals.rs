//! What the compiler refuses, and with which of FXC's codes.

use super::{compile, returning};

/// Each row has the code of the first error, a profile and a source.
#[track_caller]
fn refused(rows: &[(u16, &str, impl AsRef<str>)]) {
    let fault = |(code, target, text): &(u16, &str, _)| {
        let text: &str = AsRef::as_ref(text);
        let found = compile(target, text)
            .err()
            .map_or("accepted".into(), |error| error.to_string());
        let first = found.lines().find(|line| line.contains("error"));
        (!first.is_some_and(|line| line.contains(&format!("error X{code}:"))))
            .then(|| format!("{text}\n    X{code} is due: {found}"))
    };
    let faults: Vec<_> = rows.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn semantics() {
    refused(&[
        (3501, "ps_5_0", "void other() {}"),
        (3502, "ps_5_0", "void main(float a) {}"),
        (3503, "ps_5_0", "float4 main() { return 0; }"),
        (4502, "ps_5_0", "float4 main() : COLOR { return 0; }"),
        (4502, "ps_5_0", "float4 main() : SV_Target8 { return 0; }"),
        (4502, "vs_5_0", "void main(uint a : SV_PrimitiveID) {}"),
        (4502, "ps_4_0", "void main(uint a : SV_SampleIndex) {}"),
        (
            4503,
            "vs_5_0",
            "float main(out float a : a0) : A { return a = 1; }",
        ),
        (3536, "vs_5_0", "void main(float4 a : A, float2 b : A) {}"),
        (
            3677,
            "ps_5_0",
            "float main(out float a : SV_DepthLessEqual) : SV_Depth { return a = 1; }",
        ),
        (3687, "vs_5_0", "void main(double a : A) {}"),
        (
            3536,
            "vs_5_0",
            "float4 a; [clipplanes(a)] float4 main(out float c : SV_ClipDistance1) : SV_Position { return c = 1; }",
        ),
        (4555, "vs_5_0", "void main(float a : SV_VertexID) {}"),
        (4577, "vs_5_0", "float3 main() : SV_Position { return 0; }"),
        (
            4580,
            "vs_5_0",
            "void main(out float4 p : SV_Position) { p.x = 1; }",
        ),
        (
            4576,
            "ps_5_0",
            "void main(bool f : SV_IsFrontFace, float a : A) {}",
        ),
        (4576, "ps_5_0", "void main(centroid int a : A) {}"),
        (
            4555,
            "ps_5_0",
            "void main(bool a : SV_ViewportArrayIndex) {}",
        ),
        (
            4502,
            "vs_5_0",
            "float main() : SV_ClipDistance2 { return 0; }",
        ),
        (
            4502,
            "ps_4_1",
            "float main(uint a : SV_Coverage) : SV_Target { return a; }",
        ),
        (
            3720,
            "ps_5_0",
            "void main(uint a : SV_Coverage, uint b : SV_InnerCoverage) {}",
        ),
        (
            8000,
            "ps_5_0",
            "float main(float4 p : SV_Position) : SV_DepthGreaterEqual { return p.z; }",
        ),
        (
            8000,
            "ps_5_0",
            "float main(float a : A_centroid, float b : B) : SV_Target { return a + b; }",
        ),
        (
            8000,
            "vs_5_0",
            "uint main(out uint a : SV_InstanceID) : SV_ViewportArrayIndex { return a = 1; }",
        ),
        (4506, "vs_4_0", "void main(float4 a[17] : A) {}"),
    ]);
}

#[test]
fn stages() {
    let hull = |attributes: &str, parameters: &str| {
        format!(
            r#"struct F {{ float e[2] : SV_TessFactor; }}; F f() {{ return (F)1; }}
            [partitioning("integer")] [outputcontrolpoints(2)] [patchconstantfunc("f")] {attributes}
            float4 main({parameters}) : P {{ return 0; }}"#
        )
    };
    refused(&[
        (3084, "hs_5_0", hull(r#"[domain("isoline")]"#, "")),
        (
            3657,
            "hs_5_0",
            hull(r#"[domain("tri")] [outputtopology("line")]"#, ""),
        ),
        (
            3502,
            "hs_5_0",
            hull(r#"[domain("quad")] [outputtopology("point")]"#, ""),
        ),
        (
            3685,
            "hs_5_0",
            hull(r#"[domain("isoline")] [outputtopology("line")]"#, "").replace(
                "e[2] : SV_TessFactor",
                "b : SV_TessFactor1, a : SV_TessFactor0",
            ),
        ),
        (
            3658,
            "hs_5_0",
            hull(
                r#"[domain("isoline")] [outputtopology("line")]"#,
                "OutputPatch<float, 2> p : P",
            ),
        ),
    ]);
    refused(&[
        (3084, "cs_5_0", "void main() {}"),
        (3084, "cs_5_0", "[numthreads(-1, 1, 1)] void main() {}"),
        (3655, "cs_5_0", "[numthreads(64, 64, 1)] void main() {}"),
        (3507, "cs_5_0", "[numthreads(1, 1, 1)] float main() : A { return 0; }"),
        (3513, "gs_5_0", "[maxvertexcount(1)] void main(line float a[3] : A) {}"),
        (
            4574,
            "gs_5_0",
            "struct A { float4 p : SV_Position; }; struct B { float x : X; float4 p : SV_Position; };
            [maxvertexcount(2)] void main(point A v[1], inout PointStream<A> a, inout PointStream<B> b)
            { a.Append(v[0]); b.Append((B)0); }",
        ),
        (3514, "gs_5_0", "[maxvertexcount(1)] void main() {}"),
        (3664, "ps_5_0", "void main() { GroupMemoryBarrier(); }"),
    ]);
}

#[test]
fn registers_and_offsets() {
    refused(&[
        (
            4500,
            "ps_5_0",
            returning(
                "Texture2D a : register(t0), b : register(t0);",
                "a.Load(0) + b.Load(0)",
            ),
        ),
        (
            4610,
            "ps_5_1",
            returning(
                "Texture2D a[2] : register(t0), b : register(t1);",
                "a[0].Load(0) + b.Load(0)",
            ),
        ),
        (
            4578,
            "ps_5_0",
            returning(
                "cbuffer A : register(b1) { float a; } cbuffer B : register(b1) { float b; }",
                "a + b",
            ),
        ),
        (
            4509,
            "ps_5_0",
            returning("Texture2D a : register(t128);", "a.Load(0)"),
        ),
        (
            4509,
            "ps_5_0",
            returning("RWBuffer<float> a : register(u0);", "a[0]"),
        ),
        (
            4567,
            "ps_5_0",
            returning("cbuffer A : register(b14) { float a; }", "0"),
        ),
        (
            3530,
            "ps_5_0",
            returning("Texture2D a : register(u1);", "0"),
        ),
        (
            3515,
            "ps_5_0",
            returning("cbuffer A : register(ps, b1) { float a; }", "a"),
        ),
        (
            3530,
            "ps_3_0",
            returning("cbuffer A { float a : register(c2); float b; }", "0"),
        ),
        (
            3721,
            "ps_5_0",
            returning("Texture2D a : register(t1, space1);", "a.Load(0)"),
        ),
        (
            4017,
            "ps_5_0",
            returning("Texture2D a : register(ps, t1) : register(t3);", "0"),
        ),
        (3596, "ps_5_1", returning("Texture2D a[];", "a[1].Load(0)")),
        (
            3530,
            "ps_5_0",
            returning("cbuffer A { float a : packoffset(c2); float b; }", "0"),
        ),
        (
            3530,
            "ps_5_0",
            returning("cbuffer A { float2 a : packoffset(c2.w); }", "0"),
        ),
        (
            4019,
            "ps_5_0",
            returning(
                "cbuffer A { float2 a : packoffset(c2); float b : packoffset(c2.y); }",
                "b",
            ),
        ),
        (
            4601,
            "ps_5_0",
            returning("cbuffer A { float4 a[4097]; }", "0"),
        ),
        (8000, "ps_5_0", returning("float4 a[4096], b;", "b")),
        (
            4019,
            "ps_5_1",
            returning("float4 a : register(c2), b : register(c0), c[2];", "a"),
        ),
        (
            4565,
            "ps_5_0",
            returning("Texture2D a[129];", "a[0].Load(0)"),
        ),
        (
            4609,
            "ps_5_1",
            returning("Texture2D a[4] : register(t4294967293);", "a[0].Load(0)"),
        ),
        (
            4539,
            "ps_3_0",
            returning("sampler s;", "tex2D(s, 0) + tex3D(s, 0)"),
        ),
    ]);
}

#[test]
fn functions() {
    refused(&[
        (
            3500,
            "ps_5_0",
            returning(
                "float f(bool again) { float r = 1; if (again) r = f(false); return r; }",
                "f(true)",
            ),
        ),
        (
            3507,
            "ps_5_0",
            returning(
                "float a; float f(float x) { if (x > 0) return 1; }",
                "f(2 * a)",
            ),
        ),
        (
            3508,
            "ps_5_0",
            returning(
                "float f(out float2 x) { x.x = 1; return 0; } static float2 s;",
                "f(s)",
            ),
        ),
        (
            3508,
            "ps_5_0",
            returning(
                "float a; float f(out float x) { if (a) return 1; return 0; } static float s;",
                "f(s)",
            ),
        ),
        (
            3504,
            "ps_5_0",
            returning("float a[4]; float f(int i) { return a[i]; }", "f(4)"),
        ),
        (
            3538,
            "ps_5_0",
            returning("Texture2D t; static SamplerState s;", "t.Sample(s, 0)"),
        ),
        (
            3651,
            "ps_4_0",
            returning(
                "float a; double f(double x) { return x * x; }",
                "(float)f(a)",
            ),
        ),
    ]);
}

#[track_caller]
fn accepted(target: &str, text: &str) {
    if let Err(error) = compile(target, text) {
        panic!("{text}\n{error}");
    }
}

#[test]
fn only_a_single_object_needs_a_register_of_its_own_letter() {
    let array = returning("Texture2D a[2] : register(u1);", "a[0].Load(0)");
    accepted("ps_5_0", &array);
    refused(&[(3591, "ps_5_1", array)]);
}

#[test]
fn an_object_beside_numbers_needs_a_literal_index() {
    let with = |fields: &str, body: &str| {
        format!(
            "struct S {{ {fields} Texture2D t; }}; Texture2D all[2]; uint n;
            float4 main() : SV_Target {{ S s[2]; s[0].t = all[0]; s[1].t = all[1]; {body} }}"
        )
    };
    let computed = "return s[n].t.Load(0);";
    let unrolled = "float4 sum = 0; for (int k = 0; k < 2; k++) sum += s[k].t.Load(0); return sum;";
    refused(&[(3512, "ps_5_1", with("float4 p;", computed))]);
    accepted("ps_5_1", &with("", computed));
    accepted("ps_5_1", &with("float4 p;", unrolled));
}

#[test]
fn inputs_that_are_refused_even_if_unread() {
    let pixel = |parameters| format!("float4 main({parameters}) : SV_Target {{ return 1; }}");
    let domain =
        r#"[domain("isoline")] void main(float e[2] : SV_TessFactor, float4 p : POSITION) {}"#;
    refused(&[
        (3536, "ps_5_0", pixel("float3 a : T, float3x3 m : T")),
        (4555, "ps_3_0", pixel("float2 face : VFACE")),
        (4568, "ps_4_0_level_9_1", pixel("noperspective float a : A")),
        (4568, "ps_4_0_level_9_3", pixel("int a : A")),
        (
            4574,
            "ps_5_0 /Gec",
            pixel("float4 a : VPOS, float4 b : SV_Position"),
        ),
        (4502, "ds_5_0 /Gec", domain.into()),
    ]);
}

#[test]
fn the_position_has_to_be_interpolated_only_where_it_is_read() {
    let pixel = |result| {
        format!(
            "float4 main(nointerpolation float4 p : SV_Position) : SV_Target {{ return {result}; }}"
        )
    };
    refused(&[(4568, "ps_5_0", pixel("p"))]);
    accepted("ps_5_0", &pixel("1"));
    accepted(
        "vs_5_0",
        "void main(out nointerpolation float4 p : SV_Position) { p = 1; }",
    );
}

#[test]
fn outputs_that_are_not_written() {
    refused(&[
        (
            4000,
            "vs_5_0",
            "void main(out float a[2] : A) { a[0] = 1; }",
        ),
        (4580, "ps_5_0", "void main(out float depth : SV_Depth) {}"),
    ]);
    accepted(
        "ps_5_0",
        "void main(out float depth : SV_DepthGreaterEqual) {}",
    );
    accepted(
        "vs_5_0",
        "void main(float c : C, out float4 p : SV_Position) { [branch] if (c) return; p = 1; }",
    );
}

#[test]
fn the_places_of_a_geometry_shaders_outputs() {
    let streams = |first: &str, second: &str| {
        format!(
            "struct A {{ {first} }}; struct B {{ {second} }}; [maxvertexcount(2)]
            void main(point float v[1] : V, inout PointStream<A> a, inout PointStream<B> b)
            {{ a.Append((A)0); b.Append((B)0); }}"
        )
    };
    let late_id = "bool face : SV_IsFrontFace; uint id : SV_PrimitiveID;";
    let two_more = "float4 z : Z; float4 a : SV_CullDistance; float4 b : SV_ClipDistance;";
    refused(&[
        (4555, "gs_5_0", streams(late_id, "float x : X;")),
        (
            4576,
            "gs_5_0",
            streams("float4 a : SV_ClipDistance1;", two_more),
        ),
    ]);
}

#[test]
fn what_direct3d_9_cannot_read() {
    let centroid = "float4 main(centroid float4 c : COLOR) : COLOR { return c; }";
    let gap = "void main(out float4 a : COLOR0, out float4 b : COLOR2) { a = b = 1; }";
    let texture_buffer = "tbuffer T { float4 v; };";
    refused(&[
        (5280, "ps_2_0", centroid.to_owned()),
        (4538, "ps_3_0", gap.to_owned()),
        (4509, "ps_3_0", returning("float4 v : register(s4);", "v")),
        (3530, "ps_3_0", returning("float4 v : register(v4);", "1")),
        (3546, "ps_3_0", returning(texture_buffer, "v")),
        (3546, "ps_4_0_level_9_1", returning(texture_buffer, "v")),
    ]);
    accepted("ps_3_0", centroid);
    accepted("ps_3_0", &returning("float4 v : register(s4);", "1"));
    accepted("ps_3_0", &returning(texture_buffer, "1"));
}

#[test]
fn some_path_has_to_write_each_field_of_a_vertex() {
    let shader = |body: &str| {
        format!(
            "struct V {{ float4 p : SV_Position; float2 uv : TEXCOORD; }};
            [maxvertexcount(2)] void main(point float4 p[1] : P, inout PointStream<V> s) {{
                V v; v.p = p[0]; {body}
            }}"
        )
    };
    refused(&[
        (4000, "gs_4_0", shader("s.Append(v);")),
        (4000, "gs_5_0", shader("v.uv.x = 1; s.Append(v);")),
    ]);
    accepted("gs_5_0", &shader("if (p[0].x) v.uv = 1; s.Append(v);"));
    let carried = "for (int i = 0; i < 2; i++) { s.Append(v); v.uv = 1; }";
    accepted("gs_5_0", &shader(carried));
}

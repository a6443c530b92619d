//! Shaders whose most obvious code Direct3D would refuse. Every compile in this folder is also
//! validated.

use hlslc::Flags;
use hlslc_dxbc::{Container, Features, Tag};

use super::{assert_lists, compile_with, compiled, listing, refusal};

/// The instructions and declarations of a listing that start with `prefix`.
fn lines_of(bytes: &[u8], prefix: &str) -> Vec<String> {
    listing(bytes)
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with(prefix))
        .map(String::from)
        .collect()
}

fn features(profile: &str, text: &str) -> Features {
    let bytes = compiled(profile, text);
    let chunk = Container::parse(&bytes).unwrap().find(Tag::SFI0);
    chunk.map_or(Features::empty(), |chunk| Features::read(chunk).unwrap())
}

#[test]
fn only_model_5_shifts_by_several_counts_at_once() {
    let shifts = "uint4 main(uint4 c : C) : SV_Target { return c >> uint4(1, 8, 16, 24); }";
    assert_eq!(lines_of(&compiled("ps_5_0", shifts), "ushr").len(), 1);
    assert_eq!(lines_of(&compiled("ps_4_0", shifts), "ushr").len(), 4);
    let by_one = "uint4 main(uint4 c : C, uint n : N) : SV_Target { return c << n; }";
    assert_lists(&compiled("ps_4_0", by_one), "ishl o0.xyzw, v0.xyzw, v1.x");
    let products = "uint4 main(uint4 c : C) : SV_Target { return c * uint4(2, 4, 8, 16); }";
    assert_lists(
        &compiled("ps_4_0", products),
        "imul null, o0.xyzw, v0.xyzw, l(2, 4, 8, 16)",
    );
}

#[test]
fn an_integer_comparison_negates_in_an_instruction_of_its_own() {
    let bytes = compiled(
        "ps_5_0",
        "float main(int2 a : A) : SV_Target { return a.x < -a.y; }",
    );
    assert_lists(&bytes, "ineg r0.x, v0.y \n ilt r0.x, v0.x, r0.x");
}

#[test]
fn function_bodies_follow_the_last_phase_of_a_hull_shader() {
    let text = r#"
        interface Scale { float of(float x); };
        class Twice : Scale { float of(float x) { return 2 * x; } };
        class Square : Scale { float of(float x) { return x * x; } };
        Scale scale;
        struct Point { float p : P; };
        struct Factors { float edges[2] : SV_TessFactor; };
        Factors constants(InputPatch<Point, 2> patch) { return (Factors)scale.of(patch[0].p); }
        [domain("isoline")] [partitioning("integer")] [outputtopology("line")] [outputcontrolpoints(2)]
        [patchconstantfunc("constants")]
        Point main(InputPatch<Point, 2> patch, uint i : SV_OutputControlPointID) {
        return (Point)scale.of(patch[i].p); }"#;
    assert_lists(
        &compiled("hs_5_0", text),
        "hs_control_point_phase \n hs_fork_phase \n label fb0 \n label fb3",
    );
}

#[test]
fn a_literal_bias_is_clamped_with_a_warning() {
    let biased = |bias| {
        format!(
            "Texture2D t; SamplerState s; float4 main() : SV_Target {{
            return t.SampleBias(s, 0.5, {bias}); }}"
        )
    };
    assert!(lines_of(&compiled("ps_4_0", &biased("40")), "sample_b")[0].ends_with("l(15.990000)"));
    assert!(
        lines_of(&compiled("ps_4_0", &biased("-17")), "sample_b")[0].ends_with("l(-16.000000)")
    );
    assert!(compile_with("ps_4_0", Flags::WARNINGS_ARE_ERRORS, &biased("-16")).is_ok());
    let error = compile_with("ps_4_0", Flags::WARNINGS_ARE_ERRORS, &biased("16")).unwrap_err();
    assert!(
        error
            .diagnostics
            .iter()
            .any(|diagnostic| diagnostic.code == 4713)
    );
}

#[test]
fn model_4_limits_the_shared_memory_of_each_thread() {
    let shader = |threads: u32, floats: u32| {
        format!(
            "RWStructuredBuffer<float> o; struct S {{ float a[{floats}]; }};
            groupshared S g[{threads}];
            [numthreads({threads}, 1, 1)] void main(uint i : SV_GroupIndex) {{
                g[i].a[0] = o[i]; GroupMemoryBarrierWithGroupSync(); o[i] = g[i / 2].a[0];
            }}"
        )
    };
    for (threads, floats) in [(8, 64), (65, 60), (257, 12), (768, 4)] {
        compiled("cs_4_0", &shader(threads, floats));
        assert_eq!(refusal("cs_4_0", &shader(threads, floats + 1)), 4590);
    }
}

#[test]
fn in_model_4_0_only_pixel_shaders_read_samples() {
    let text =
        "Texture2DMS<float4, 4> t; float4 main(int2 p : P) : SV_Position { return t.Load(p, 1); }";
    assert_eq!(refusal("vs_4_0", text), 4532);
    compiled("vs_4_1", text);
}

#[test]
fn the_streams_of_a_geometry_shader_count_together() {
    // Each stream has five components, but together they fill two registers.
    let shader = |vertices| {
        format!(
            "struct A {{ float4 a : A; float b : B; }}; struct B {{ float a : A; uint4 b : B; }};
            [maxvertexcount({vertices})]
            void main(point A v[1], inout PointStream<A> p, inout PointStream<B> q) {{
                p.Append(v[0]); q.Append((B)1);
            }}"
        )
    };
    compiled("gs_5_0", &shader(128));
    assert_eq!(refusal("gs_5_0", &shader(129)), 8000);
}

#[test]
fn a_hull_shader_writes_at_most_3968_components() {
    let shader = |registers| {
        format!(
            r#"struct Point {{ float4 p[{registers}] : P; }}; struct Factors {{
                float edges[2] : SV_TessFactor; }};
            Factors constants() {{ return (Factors)1; }}
            [domain("isoline")] [partitioning("integer")] [outputtopology("line")] [outputcontrolpoints(32)]
            [patchconstantfunc("constants")] Point main(uint i : SV_OutputControlPointID) {{ return (Point)i; }}"#
        )
    };
    compiled("hs_5_0", &shader(31));
    assert_eq!(refusal("hs_5_0", &shader(32)), 8000);
}

#[test]
fn an_indexed_call_counts_for_each_element() {
    let shader = |calls| {
        format!(
            "interface I {{ float f(); }}; class A : I {{ float f() {{ return 1; }} }};
            class B : I {{ float f() {{ return 2; }} }};
            I objects[200]; int n;
            float main() : SV_Target {{ float r = 0; [unroll] for (int k = 0; k < {calls};
            k++) r += objects[n + k].f(); return r; }}"
        )
    };
    compiled("ps_5_0", &shader(20));
    assert_eq!(refusal("ps_5_0", &shader(21)), 8000);
}

#[test]
fn a_sure_race_is_refused() {
    let shader = |statement| {
        format!(
            "RWBuffer<uint> b; groupshared uint g; uint n;
            [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex, uint group : SV_GroupID) {{
                {statement} GroupMemoryBarrierWithGroupSync(); b[8 + i] = g;
            }}"
        )
    };
    assert_eq!(refusal("cs_5_0", &shader("g = i;")), 3695);
    assert_eq!(
        refusal("cs_5_0", &shader("g = n; if (n) b[group] = i;")),
        3694
    );
    for statement in [
        "g = n + group;",
        "if (i == 0) g = b[i];",
        "g = 1; b[i & 1] = i;",
    ] {
        compiled("cs_5_0", &shader(statement));
    }
}

#[test]
fn narrow_tables_share_rows() {
    let text = "
        static const float single[3] = { 7, 9, 8 };
        static const float2 pairs[2] = { 1, 2, 4, 3 };
        static const float twin[3] = { 7, 9, 8 };
        float2 main(int3 i : I) : SV_Target { return pairs[i.x] * single[i.y] * twin[i.z]; }";
    let rows = "
        dcl_immediateConstantBuffer { { 1.000000, 2.000000, 7.000000, 0},
        { 4.000000, 3.000000, 9.000000, 0},
        { 0, 0, 8.000000, 0} }";
    assert_lists(&compiled("ps_5_0", text), rows);
}

#[test]
fn an_array_of_inputs_is_indexed_where_it_is() {
    let shader = |value| {
        format!("float4 main(float4 a[3] : A, uint i : I) : SV_Target {{ return {value}; }}")
    };
    assert_lists(
        &compiled("ps_4_0", &shader("a[i]")),
        "dcl_indexrange v0.xyzw 3 \n mov o0.xyzw, v[r0.x + 0].xyzw",
    );
    assert_lists(
        &compiled("ps_5_0", &shader("EvaluateAttributeCentroid(a[i])")),
        "eval_centroid o0.xyzw, v[r0.x + 0].xyzw",
    );
    // One that the shader changes is a copy.
    assert_lists(
        &compiled("ps_5_0", &shader("a[1].x = 0, a[i]")),
        "dcl_indexableTemp x0[3], 4",
    );
}

#[test]
fn arithmetic_keeps_its_precision_whatever_the_output_has() {
    let narrow =
        "float main(float c : C) : SV_Target { min16float small = c; return small * small; }";
    let product = "mul r0.x {min16f}, v0.x {def32 as min16f}, v0.x {def32 as min16f} \n mov o0.x, r0.x {min16f as def32}";
    assert_lists(&compiled("ps_5_0", narrow), product);
    let wide = "min16float main(float2 c : C) : SV_Target { return c.x / c.y; }";
    assert_lists(
        &compiled("ps_5_0", wide),
        "div r0.x, v0.x, v0.y \n mov o0.x {min16f}, r0.x {def32 as min16f}",
    );
}

#[test]
fn a_loop_variable_is_narrow_unless_it_starts_with_more_than_fits() {
    let sum = |start| {
        let text = format!(
            "int n; float main(min16float c : C) : SV_Target {{
                float sum = {start};
                [loop] for (int i = 0; i < n; i++) sum = (min16float)sum + c;
                return sum;
            }}"
        );
        lines_of(&compiled("ps_5_0", &text), "add").remove(0)
    };
    let is_narrow = |line: String| line.split(',').next().unwrap().ends_with("{min16f}");
    assert!(is_narrow(sum("0.5")));
    assert!(!is_narrow(sum("100000")));
}

#[test]
fn moving_a_number_asks_for_the_feature_of_its_type() {
    let shader = |statement| {
        format!(
            "struct S {{ double d; float f; min16float h; }}; RWStructuredBuffer<S> b; S k[2];
            min16float4 small;
            groupshared min16float g[2]; RWBuffer<float4> o; [numthreads(1, 1, 1)]
            void main() {{ {statement} }}"
        )
    };
    assert_eq!(
        features("cs_5_0", &shader("b[0].f = b[1].f + k[1].f;")),
        Features::empty()
    );
    assert_eq!(
        features("cs_5_0", &shader("b[0].d = 1.5;")),
        Features::empty()
    );
    assert_eq!(
        features("cs_5_0", &shader("b[0].d = k[1].d;")),
        Features::DOUBLES
    );
    assert_eq!(
        features("cs_5_0", &shader("b[0].f = b[1].h;")),
        Features::MINIMUM_PRECISION
    );
    assert_eq!(
        features("cs_5_0", &shader("g[b[0].f] = 1; o[0] = g[b[1].f];")),
        Features::MINIMUM_PRECISION
    );
    assert_eq!(
        features("cs_5_0", &shader("o[0] = small;")),
        Features::MINIMUM_PRECISION
    );
}

#[test]
fn other_features_are_asked_for_as_by_fxc() {
    let passing = "
        struct Vertex { float4 position : SV_Position; uint layer : SV_RenderTargetArrayIndex; };
        [maxvertexcount(1)] void main(point Vertex v[1], inout PointStream<Vertex> s) {
        s.Append(v[0]); }";
    assert_eq!(
        features("gs_4_0", passing),
        Features::ARRAY_INDEX_FROM_ANY_STAGE
    );
    let clamped = |level| {
        format!(
            "Texture2D t; SamplerState s; float4 main() : SV_Target {{
            return t.Sample(s, 0.5, 0, {level}); }}"
        )
    };
    assert_eq!(features("ps_5_0", &clamped("0")), Features::empty());
    assert_eq!(features("ps_5_0", &clamped("1")), Features::TILED_RESOURCES);
    let nine_views = "RWBuffer<uint> a, b, c, d, e, f, g, h, i;
        [numthreads(1, 1, 1)] void main() {
        a[0] = b[0] + c[0] + d[0] + e[0] + f[0] + g[0] + h[0] + i[0]; }";
    assert_eq!(features("cs_5_1", nine_views), Features::UAVS_64);
}

#[test]
fn a_shader_for_the_debugging_device_has_a_checksum_of_its_own() {
    let bytes = compiled(
        "ps_4_0",
        "float4 main(float4 c : C) : SV_Target { abort(); return c; }",
    );
    let mut container = Container::parse(&bytes).unwrap();
    container.strip(hlslc::Strip::REFLECTION);
    // With this checksum, FXC's disassembler says that the shader needs the debug layer.
    assert_eq!(
        container.to_bytes()[4..20],
        0x7b42e135_40e062a9_bc01ffd8_5bf2d2b0_u128.to_be_bytes()
    );
}

#[test]
fn messages_and_aborts_are_kept() {
    let text = r#"double d; float4 main(float4 c : C, int i : I) : SV_Target {
        printf("%f and %d\n", c.y, i);
        if (i) errorf("bad %f %d", d, 7);
        abort();
        return c;
    }"#;
    let bytes = compiled("ps_5_0", text);
    let code = r#"
        // Note: SHADER WILL ONLY WORK WITH THE DEBUG SDK LAYER ENABLED.
        printf "%f and %d\n", v0.y, v1.x
        if_nz v1.x
        errorf "bad %f %d", cb0[0].xyxy, l(7)
        endif
        abort"#;
    assert_lists(&bytes, code);
    let read_back = hlslc::internal::read(&bytes).unwrap();
    let formats: Vec<_> = read_back
        .messages
        .iter()
        .map(|(_, it)| (it.is_error, &it.format[..]))
        .collect();
    assert_eq!(
        formats,
        [(false, &b"%f and %d\n"[..]), (true, b"bad %f %d")]
    );

    let shader =
        |statement| format!("float4 main(float4 c : COLOR) : COLOR {{ {statement} return c; }}");
    assert_eq!(refusal("ps_3_0", &shader(r#"printf("%f", c.x);"#)), 3693);
    assert_eq!(refusal("ps_3_0", &shader("abort();")), 3692);
    assert_eq!(refusal("vs_4_0", &shader(r#"printf("%f", c);"#)), 3013);
}

#[test]
fn a_float_that_passes_through_a_double_needs_no_doubles() {
    let text =
        "static double kept; float main(float x : X) : SV_Target { kept = x; return (float)kept; }";
    let listing = listing(&compiled("ps_5_0", text));
    assert!(
        listing.contains("mov o0.x, v0.x") && !listing.contains("Double-precision"),
        "{listing}"
    );
}

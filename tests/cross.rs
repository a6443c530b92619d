//! GLSL and Metal. glslang compiles and links the GLSL; `cargo xtask conformance --glsl` runs it.
//! No Metal compiler is at hand, so those tests only read the text.

use std::process::Command;

use hlslc::cross::{Glsl, Language, Metal};
use hlslc::internal::vkd3d::{Request, SourceType, TargetType};
use hlslc::{Error, NoIncludes, Options, Output, Profile, Source};

/// Both stages pack two varyings into one register, and the pixel shader reads only the first.
const SCENE: &str = "cbuffer Frame : register(b2) { float4x4 view; float3 tint; float fade; };
    Texture2D image : register(t3); SamplerState state : register(s1);
    struct Varyings { float4 position : SV_Position; uint id : ID; float2 uv : UV; float2 more : MORE; };
    Varyings vs(float4 p : POSITION, uint id : SV_VertexID) { Varyings v = { mul(view, p), id, p }; return v; }
    float4 ps(float4 position : SV_Position, uint id : ID, float2 uv : UV) : SV_Target {
        clip(uv.x); return image.Sample(state, uv) * float4(tint, fade) + id + position.y; }";

fn try_write(source: &str, profile: &str, language: Language) -> Result<Output, Error> {
    let options = Options::new(Profile::parse(profile).unwrap())
        .entry(&profile[..2])
        .language(language);
    hlslc::compile(
        Source::new("a.hlsl", source.as_bytes()),
        &options,
        &mut NoIncludes,
    )
}

fn glsl(source: &str, profile: &str, version: &str) -> String {
    let language = Language::Glsl(Glsl::parse(version).unwrap());
    String::from_utf8(try_write(source, profile, language).unwrap().bytes).unwrap()
}

/// Links the shaders, each of which has its file's name.
#[track_caller]
fn assert_links(shaders: &[(&str, &str)]) {
    let folder = tempfile::tempdir().unwrap();
    let mut glslang = Command::new("glslangValidator");
    glslang.current_dir(&folder).arg("-l");
    for (name, text) in shaders {
        std::fs::write(folder.path().join(name), text).unwrap();
        glslang.arg(name);
    }
    let result = glslang.output().expect("glslangValidator is not installed");
    let messages = String::from_utf8_lossy(&result.stdout);
    assert!(result.status.success(), "{messages}\n{shaders:#?}");
}

#[test]
fn two_stages_link_in_every_version() {
    for version in ["330", "410", "450", "460", "300es", "310es", "320es"] {
        let vertex = glsl(SCENE, "vs_5_0", version);
        let pixel = glsl(SCENE, "ps_5_0", version);
        assert_links(&[("a.vert", &vertex), ("a.frag", &pixel)]);
    }
}

#[test]
fn uniforms_keep_their_names_and_registers() {
    let text = glsl(SCENE, "ps_5_0", "450");
    for wanted in [
        "layout(binding = 2, std140) uniform Frame",
        "vec3 tint;",
        "layout(binding = 3) uniform sampler2D image;",
        "layout(origin_upper_left) in vec4 gl_FragCoord;",
    ] {
        assert!(text.contains(wanted), "{wanted}\n{text}");
    }
}

#[test]
fn a_buffer_that_glsl_cannot_lay_out_is_an_array_of_rows() {
    let source = "cbuffer Odd { float first; float3 rest; }; float3 ps() : SV_Target { return rest + first; }";
    let text = glsl(source, "ps_5_0", "330");
    assert!(
        text.contains("uniform Odd") && !text.contains("vec3 rest"),
        "{text}"
    );
    assert_links(&[("a.frag", &text)]);
}

#[test]
fn opengl_tells_the_sample_count() {
    let source = "float ps(float uv : UV) : SV_Target { return EvaluateAttributeAtSample(uv, GetRenderTargetSampleCount() - 1); }";
    let text = glsl(source, "ps_5_0", "450");
    assert!(text.contains("gl_NumSamples"), "{text}");
    assert_links(&[("a.frag", &text)]);
}

#[test]
fn metal_has_a_table_for_each_kind_of_resource() {
    let source = "cbuffer Frame : register(b0) { uint at; }; Texture2D<uint> image : register(t0);
        RWByteAddressBuffer list : register(u0); RWTexture2D<uint> target : register(u1);
        [numthreads(1, 1, 1)] void cs() { list.Store(0, image[at.xx]); target[at.xx] = 1; }";
    let output = try_write(source, "cs_5_0", Language::Metal(Metal::default())).unwrap();
    let text = String::from_utf8(output.bytes).unwrap();
    let descriptors = output.spirv_interface.unwrap().descriptors;
    for (name, table, index) in [
        ("Frame", "buffer", 0),
        ("list", "buffer", 1),
        ("image", "texture", 0),
        ("target", "texture", 1),
    ] {
        assert!(text.contains(&format!(" [[{table}({index})]]")), "{text}");
        let descriptor = descriptors.iter().find(|it| it.name == name).unwrap();
        assert_eq!(descriptor.slot.binding, index, "{name}");
    }
}

#[test]
fn what_metal_lacks_is_an_error() {
    let refusal = |source, profile| {
        let result = try_write(source, profile, Language::Metal(Metal::default()));
        result.unwrap_err().to_string()
    };
    let geometry = "struct V { float4 p : SV_Position; };
        [maxvertexcount(1)] void gs(point V v[1], inout PointStream<V> s) { s.Append(v[0]); }";
    assert!(refusal(geometry, "gs_5_0").contains("no geometry shaders"));
    assert!(
        refusal(
            "double d; float ps() : SV_Target { return d * d; }",
            "ps_5_0"
        )
        .contains("no doubles")
    );
}

/// What only shader model 6 has, in a compute shader.
const WAVES: &str = "template <typename T> T twice(T x) { return x + x; }
    cbuffer Frame { uint scale; uint64_t bias; }; RWStructuredBuffer<uint> sums;
    [numthreads(32, 1, 1)] void cs(uint i : SV_GroupIndex) {
        sums[i] = WaveActiveSum(twice(i) * scale) + uint((bias + i) >> 32); }";

const MESH: &str = r#"struct V { float4 p : SV_Position; };
    [outputtopology("triangle")] [numthreads(3, 1, 1)]
    void ms(uint i : SV_GroupIndex, out vertices V v[3], out indices uint3 t[1]) {
        SetMeshOutputCounts(3, 1); v[i].p = i; t[0] = uint3(0, 1, 2); }"#;

#[test]
fn model_6_has_its_waves_and_meshes() {
    let compiles_for_vulkan = |name: &str, text: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
        let mut glslang = Command::new("glslangValidator");
        glslang
            .current_dir(&folder)
            .args(["--target-env", "vulkan1.2", name]);
        let result = glslang.output().unwrap();
        let messages = String::from_utf8_lossy(&result.stdout);
        assert!(result.status.success(), "{messages}\n{text}");
    };
    compiles_for_vulkan("a.comp", &glsl(WAVES, "cs_6_0", "vulkan"));
    compiles_for_vulkan("a.mesh", &glsl(MESH, "ms_6_5", "vulkan"));
    assert_links(&[("a.comp", &glsl(WAVES, "cs_6_0", "460"))]);
    let [vertex, pixel] = ["vs_6_0", "ps_6_0"].map(|it| glsl(SCENE, it, "450"));
    assert_links(&[("a.vert", &vertex), ("a.frag", &pixel)]);

    for (source, profile, wanted) in [(WAVES, "cs_6_0", "simd_sum("), (MESH, "ms_6_5", "[[mesh]]")]
    {
        let output = try_write(source, profile, Language::Metal(Metal::default())).unwrap();
        let text = String::from_utf8(output.bytes).unwrap();
        assert!(text.contains(wanted), "{text}");
    }
}

#[test]
fn what_would_be_invalid_glsl_is_an_error() {
    let shadow = "Texture1D t; SamplerComparisonState s;
        float ps(float x : X) : SV_Target { return t.SampleCmp(s, x, 0.5); }";
    for (source, profile, wanted) in [
        (MESH, "ms_6_5", "no mesh shaders"),
        (shadow, "ps_5_0", "Texture1D"),
    ] {
        let error = try_write(source, profile, Language::Glsl(Glsl::default())).unwrap_err();
        assert!(error.to_string().contains(wanted), "{error}");
    }
}

#[test]
fn the_command_prints_the_text() {
    let run = |options: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hlslc"));
        let command = command.args(["-T", "ps_5_0", "examples/lighting.hlsl"]);
        let output = command.args(options).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert!(run(&["-glsl", "300es"]).starts_with("#version 300 es"));
    assert!(run(&["-msl", "3.1"]).contains("#include <metal_stdlib>"));
    assert!(run(&["-glsl", "120"]).contains("300es"));
}

#[test]
fn es_takes_the_invocation_as_a_number() {
    let hull = r#"struct V { float3 p : POS; }; struct K { float e[2] : SV_TessFactor; };
        K constants() { K k = { 1, 1 }; return k; }
        [domain("isoline")] [partitioning("integer")] [outputtopology("line")]
        [outputcontrolpoints(2)] [patchconstantfunc("constants")]
        V hs(InputPatch<V, 2> p, uint i : SV_OutputControlPointID) { return p[i ^ 1]; }"#;
    let geometry = "struct V { float4 p : SV_Position; }; [instance(2)] [maxvertexcount(1)]
        void gs(point V v[1], uint i : SV_GSInstanceID, inout PointStream<V> s) { if (i == 1) s.Append(v[0]); }";
    for version in ["320es", "450"] {
        for model in ["5_0", "6_0"] {
            assert_links(&[("a.tesc", &glsl(hull, &format!("hs_{model}"), version))]);
            assert_links(&[("a.geom", &glsl(geometry, &format!("gs_{model}"), version))]);
        }
    }
}

#[test]
fn only_a_shader_that_reads_the_levels_asks_for_them() {
    let source = |result| {
        format!(
            "Texture2D t; float ps() : SV_Target {{ uint w, h, n; t.GetDimensions(0, w, h, n); return {result}; }}"
        )
    };
    assert_links(&[("a.frag", &glsl(&source("w + h"), "ps_4_0", "300es"))]);
    assert!(glsl(&source("n"), "ps_4_0", "450").contains("textureQueryLevels"));
}

#[test]
fn a_compute_shader_needs_a_version_that_has_them() {
    let source = "RWTexture2D<uint> t; [numthreads(1, 1, 1)] void cs() { t[uint2(0, 0)] = 1; }";
    for version in ["330", "400", "410", "300es"] {
        let language = Language::Glsl(Glsl::parse(version).unwrap());
        let error = try_write(source, "cs_5_0", language).unwrap_err();
        assert!(error.to_string().contains("no compute shaders"), "{error}");
    }
    for version in ["420", "430", "310es"] {
        assert_links(&[("a.comp", &glsl(source, "cs_5_0", version))]);
    }
}

#[test]
fn metal_has_no_keyword_for_a_name() {
    let source = "float and, and0, typeid; Texture2D<float> nullptr;
        float ps() : SV_Target { return and + and0 + typeid + nullptr.Load(0); }";
    let output = try_write(source, "ps_5_0", Language::Metal(Metal::default())).unwrap();
    let text = String::from_utf8(output.bytes).unwrap();
    for wanted in ["float typeid0;", " nullptr0 [[", "float and0;"] {
        assert_eq!(text.matches(wanted).count(), 1, "{wanted}\n{text}");
    }
    assert!(!text.contains("float and;"), "{text}");
}

/// What vkd3d-shader's interface gives a caller that has no map of bindings.
fn with_default_bindings(source: &str, profile: &str, target: TargetType) -> String {
    let mut request = Request::new("a.hlsl", source.as_bytes(), SourceType::Hlsl, target);
    request.profile = Some(profile);
    request.options = request.options.entry("main");
    let code = request.bytecode(&mut NoIncludes).unwrap();
    String::from_utf8(request.finish(code).unwrap().bytes).unwrap()
}

/// The numbers that follow `start` in `text`, sorted.
fn numbers_after(text: &str, start: &str) -> Vec<u32> {
    let number = |rest: &str| rest.split([',', ')']).next().unwrap().parse().unwrap();
    let mut numbers: Vec<u32> = text.split(start).skip(1).map(number).collect();
    numbers.sort_unstable();
    numbers
}

#[test]
fn by_default_each_element_of_an_array_has_a_binding() {
    let source = "Texture2D a[2] : register(t0), b : register(t2); SamplerState s, t;
        float4 main() : SV_Target { return a[1].Sample(s, 0) + a[1].Sample(t, 0) + b.Sample(s, 0) + b.Sample(t, 0); }";
    let text = with_default_bindings(source, "ps_5_1", TargetType::Glsl);
    assert_eq!(numbers_after(&text, "binding = "), [2, 4, 5, 7], "{text}");
    let text = with_default_bindings(source, "ps_5_1", TargetType::Msl);
    assert_eq!(numbers_after(&text, "[[texture("), [2, 4], "{text}");
}

#[test]
fn by_default_a_counter_follows_its_uav() {
    let source = "AppendStructuredBuffer<uint> a; RWBuffer<uint> b;
        [numthreads(1, 1, 1)] void main() { a.Append(1); b[0] = 2; }";
    let text = with_default_bindings(source, "cs_5_0", TargetType::Glsl);
    for (name, binding) in [("atomic_uint", 1), ("cs_b;", 2)] {
        let line = text.lines().find(|it| it.contains(name)).expect(&text);
        assert_eq!(numbers_after(line, "binding = "), [binding], "{text}");
    }
}

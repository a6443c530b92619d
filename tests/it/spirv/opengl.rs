//! Modules for OpenGL: texture units, and the bindings of each kind.

use hlslc::spirv::OpenGl;

use super::*;

fn for_opengl(source: &str) -> Result<Module, Error> {
    try_compile(source, options("ps_5_1"), |it| {
        it.opengl = Some(OpenGl::default())
    })
}

/// Each descriptor's name and binding, in the order of their first uses.
fn bindings(source: &str) -> String {
    let descriptors = for_opengl(source).unwrap().interface.descriptors;
    let spelt = descriptors
        .iter()
        .map(|it| format!("{}={}", it.name, it.slot.binding));
    spelt.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_further_sampler_takes_a_unit_that_no_texture_has() {
    let source = "Texture2D a : register(t0), b : register(t1); SamplerState s, r;
        float4 main(float2 uv : UV) : SV_Target {
            uv = a.Sample(s, uv).xy; uv = a.Sample(r, uv).xy; return b.Sample(s, uv); }";
    assert_eq!(bindings(source), "a=0 s=0 a_r=2 r=2 b=1 s=1");
}

#[test]
fn loads_share_a_unit_unless_its_sampler_compares() {
    let source = "Texture2D a : register(t2); SamplerState s; SamplerComparisonState c;
        float4 main(float2 uv : UV) : SV_Target { uv = FIRST; return SECOND; }";
    let of = |first, second| bindings(&source.replace("FIRST", first).replace("SECOND", second));
    let load = "a.Load(uv.xyy).x";
    let sample = "a.Sample(s, uv).x";
    assert_eq!(of(load, sample), "a=2 s=2");
    assert_eq!(of(sample, load), "a=2 s=2");
    assert_eq!(of("a.SampleCmp(c, uv, 1)", load), "a=2 c=2 a_loaded=0");
}

#[test]
fn each_kind_of_binding_is_numbered_by_itself() {
    let source = "ByteAddressBuffer view : register(t1); RWStructuredBuffer<uint> list : register(u1);
        RWTexture2D<uint> image : register(u2); cbuffer Frame : register(b1) { uint at; };
        void main() { uint word = view.Load(at); list[0] = word; image[word.xx] = list.IncrementCounter(); }";
    assert_eq!(
        bindings(source),
        "view=0 Frame=1 list=1 list_counter=2 image=2"
    );
}

#[test]
fn a_sampler_cannot_be_chosen_as_the_shader_runs() {
    let source = "Texture2D a; SamplerState s[2]; uint i;
        float4 main(float2 uv : UV) : SV_Target { return a.Sample(s[i], uv); }";
    let error = for_opengl(source).unwrap_err().to_string();
    assert!(
        error.contains("the index of 's' must be a literal"),
        "{error}"
    );
}

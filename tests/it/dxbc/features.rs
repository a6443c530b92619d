//! The optional features that a shader asks for. Each expectation is what FXC's shader asks for,
//! unless the test says otherwise.

use hlslc::Flags;
use hlslc_dxbc::{Container, Features, Tag};

use super::compile_with;

fn features(flags: Flags, text: &str) -> Features {
    let bytes = compile_with("ps_5_0", flags, text).unwrap();
    let container = Container::parse(&bytes).unwrap();
    container
        .read_or_default(Tag::SFI0, Features::read)
        .unwrap()
}

fn store(element: &str, value: &str) -> String {
    format!("float2 f; int i; RWStructuredBuffer<{element}> u; void main() {{ u[3] = {value}; }}")
}

#[test]
fn a_narrow_literal_asks_for_minimum_precision_beside_computed_words_too() {
    for (element, value) in [
        ("min16float2", "float2(f.x, 1)"),
        ("min16int2", "int2(i, 1)"),
    ] {
        let asked = features(Flags::empty(), &store(element, value));
        assert_eq!(asked, Features::MINIMUM_PRECISION, "{value}");
    }
    let without_literal = store("min16float2", "f");
    assert_eq!(
        features(Flags::empty(), &without_literal),
        Features::empty()
    );
}

#[test]
fn without_optimisation_every_store_asks_for_the_feature_of_its_type() {
    for (element, value, feature) in [
        ("min16float2", "f + 8", Features::MINIMUM_PRECISION),
        ("min16int", "i", Features::MINIMUM_PRECISION),
        ("double", "1.5", Features::DOUBLES),
    ] {
        let text = store(element, value);
        assert_eq!(features(Flags::SKIP_OPTIMISATION, &text), feature, "{text}");
        assert_eq!(features(Flags::empty(), &text), Features::empty(), "{text}");
    }
}

#[test]
fn a_gather_of_narrow_texels_is_narrow_unless_it_compares() {
    let gather = |call: &str| {
        let text = format!(
            "Texture2D<min16float4> t; SamplerState s; SamplerComparisonState c; int2 offset;
            float4 main() : SV_Target {{ return t.{call}; }}"
        );
        features(Flags::empty(), &text)
    };
    assert_eq!(gather("Gather(s, 1)"), Features::MINIMUM_PRECISION);
    assert_eq!(gather("GatherCmp(c, 1, 0.5)"), Features::empty());
    assert_eq!(
        gather("GatherCmpGreen(c, 1, 0.5, offset)"),
        Features::empty()
    );
}

/// FXC drops the ordering of a buffer whose counter is used, which the language does not allow.
#[test]
fn a_buffer_with_a_counter_stays_rasterizer_ordered() {
    let text = "RasterizerOrderedStructuredBuffer<float> u;
        void main() { u[u.IncrementCounter()] = 1; }";
    assert_eq!(
        features(Flags::empty(), text),
        Features::RASTERIZER_ORDERED_VIEWS
    );
}

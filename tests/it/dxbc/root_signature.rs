//! Root signatures that are compiled alone, or attached to a shader.

use hlslc::{NoIncludes, Options, Profile, Source};
use hlslc_dxbc::root_signature::{RootSignature, Version};
use hlslc_dxbc::{Container, Tag};

use super::{compiled, refusal, tags};

fn shader(signature: &str) -> String {
    format!(
        r#"float4 tint; Texture2D maps[4]; SamplerState unused;
        [RootSignature("{signature}")] float4 main() : SV_Target {{ return tint * maps[2].Load(0); }}"#
    )
}

#[test]
fn the_attribute_and_the_profile_give_the_same_chunk() {
    let text = "CBV(b0), DescriptorTable(SRV(t0, numDescriptors = 4))";
    let attached = compiled("ps_5_1", &shader(text));
    assert_eq!(
        tags(&attached),
        [
            Tag::RDEF,
            Tag::ISGN,
            Tag::OSGN,
            Tag::SHEX,
            Tag::STAT,
            Tag::RTS0
        ]
    );
    let alone = |profile| {
        let options = Options::new(Profile::parse(profile).unwrap()).entry("ALL");
        let source = format!(
            "#define FIRST \"{}\"\n#define ALL FIRST \"{}\"",
            &text[..5],
            &text[5..]
        );
        hlslc::compile(
            Source::new("a.hlsl", source.as_bytes()),
            &options,
            &mut NoIncludes,
        )
        .unwrap()
        .bytes
    };
    let chunk = |bytes: &[u8]| {
        Container::parse(bytes)
            .unwrap()
            .find(Tag::RTS0)
            .unwrap()
            .data
            .to_vec()
    };
    assert_eq!(chunk(&attached), chunk(&alone("rootsig_1_1")));
    assert_eq!(
        RootSignature::from_container(&alone("rootsig_1_0"))
            .unwrap()
            .version,
        Version::V1_0
    );
}

#[test]
fn it_must_bind_what_the_shader_declares() {
    // Shader model 5.0 declares the element in use, and 5.1 the whole array.
    let one_element = shader("CBV(b0), DescriptorTable(SRV(t2))");
    compiled("ps_5_0", &one_element);
    assert_eq!(refusal("ps_5_1", &one_element), 4614);
    assert_eq!(refusal("ps_5_0", &shader("CBV(b0), SRV(t2)")), 4614);
    assert_eq!(
        refusal("ps_5_0", &shader("CBV(b1), DescriptorTable(SRV(t2))")),
        4614
    );
    assert_eq!(refusal("ps_5_0", &shader("nonsense")), 4612);
    assert_eq!(refusal("ps_4_1", &one_element), 4615);
}

#[test]
fn a_finished_shader_is_held_against_another() {
    let bytes = compiled("ps_5_0", &shader("CBV(b0), DescriptorTable(SRV(t2))"));
    let refusals = |text| {
        let signature = RootSignature::parse(text, Version::V1_1).unwrap();
        hlslc_backend_tpf::verify_root_signature(&bytes, &signature).unwrap()
    };
    assert_eq!(
        refusals(
            "RootConstants(b0, num32BitConstants = 4), DescriptorTable(SRV(t1, numDescriptors = 2))"
        ),
        []
    );
    assert!(matches!(&refusals("CBV(b0)")[..], [only] if only.message.ends_with("t2")));
}

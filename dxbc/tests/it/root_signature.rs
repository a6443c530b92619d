//! The words and the error codes here are those that FXC gives for the same text.

use hlslc_common::ShaderKind;
use hlslc_dxbc::Tag;
use hlslc_dxbc::root_signature::{
    Binding, DescriptorKind, ParameterKind, RootSignature, UNBOUNDED, Version,
};

use super::{chunk, survives_damage, words, written};

fn parsed(text: &str) -> RootSignature {
    RootSignature::parse(text, Version::V1_1).unwrap()
}

#[track_caller]
fn check(text: &str, version: Version, hex_words: &str) {
    let signature = RootSignature::parse(text, version).unwrap();
    let data = written(|out| signature.write(out));
    let expected: Vec<_> = hex_words
        .split_whitespace()
        .map(|word| u32::from_str_radix(word, 16).unwrap())
        .collect();
    assert_eq!(words(&data), expected);
    assert_eq!(RootSignature::read(chunk(Tag::RTS0, &data)), Ok(signature));
    survives_damage(&data, |data| {
        RootSignature::read(chunk(Tag::RTS0, data)).map(|read| read.validate())
    });
}

#[test]
fn parameters_of_both_versions() {
    let text = "DescriptorTable(SRV(t0), CBV(b1, numDescriptors = 3, space = 2), UAV(u0, offset = 20)), \
        DescriptorTable(Sampler(s0)), CBV(b9)";
    let new = "2 3 18 0 b8 0  0 0 3c  0 0 8c  2 0 ac  3 44  0 1 0 0 0 ffffffff  2 3 1 2 0 ffffffff  1 1 0 0 0 14 \
        1 94  3 1 0 0 0 ffffffff  9 0 0";
    check(text, Version::V1_1, new);
    let old = "1 3 18 0 a4 0  0 0 3c  0 0 80  2 0 9c  3 44  0 1 0 0 ffffffff  2 3 1 2 ffffffff  1 1 0 0 14 \
        1 88  3 1 0 0 ffffffff  9 0";
    check(text, Version::V1_0, old);
    let constants = "RootConstants(b1, num32BitConstants = 1000, space = 2, visibility = SHADER_VISIBILITY_DOMAIN)";
    check(constants, Version::V1_1, "2 1 18 0 30 0  1 3 24  1 2 3e8");
}

#[test]
fn flags_in_any_letter_case() {
    check(
        "rootflags(allow_stream_output | DENY_PIXEL_SHADER_ROOT_ACCESS),",
        Version::V1_1,
        "2 0 18 0 18 60",
    );
    check(
        "CBV(b0, flags = DATA_STATIC)",
        Version::V1_1,
        "2 1 18 0 30 0  2 0 24  0 0 8",
    );
    let range = "DescriptorTable(SRV(t5, numDescriptors = unbounded, flags = DESCRIPTORS_VOLATILE | DATA_VOLATILE))";
    check(
        range,
        Version::V1_1,
        "2 1 18 0 44 0  0 0 24  1 2c  0 ffffffff 5 0 3 ffffffff",
    );
}

#[test]
fn static_samplers() {
    check(
        "StaticSampler(s0)",
        Version::V1_1,
        "2 0 18 1 18 0  55 1 1 1 0 10 4 2 0 7f7fffff 0 0 0",
    );
    let all = "StaticSampler(s0, filter = FILTER_COMPARISON_MIN_LINEAR_MAG_POINT_MIP_LINEAR, \
        addressU = TEXTURE_ADDRESS_MIRROR, addressV = TEXTURE_ADDRESS_BORDER, addressW = TEXTURE_ADDRESS_MIRROR_ONCE, \
        mipLODBias = -1.5f, maxAnisotropy = 3, comparisonFunc = COMPARISON_NOT_EQUAL, \
        borderColor = STATIC_BORDER_COLOR_OPAQUE_BLACK, minLOD = .5, maxLOD = 1e2)";
    check(
        all,
        Version::V1_1,
        "2 0 18 1 18 0  91 2 4 5 bfc00000 3 6 1 3f000000 42c80000 0 0 0",
    );
}

#[test]
fn refusals_have_fxc_s_codes() {
    let rows = [
        (4612, "CBV(b0) CBV(b1)"),
        (4612, "CBV(b0, space = 1, space = 2)"),
        (4612, "CBV(b4294967296)"),
        (4612, "CBV(b0, flags = DESCRIPTORS_VOLATILE)"),
        (4612, "RootFlags(0 | ALLOW_STREAM_OUTPUT)"),
        (4612, "StaticSampler(t1)"),
        (4612, "Sampler(s0)"),
        (4612, "CBV(b0"),
        (4612, "CBV(é)"),
        (4613, "RootFlags(0), RootFlags(0)"),
        (
            4614,
            "CBV(b0, visibility = SHADER_VISIBILITY_PIXEL), CBV(b0)",
        ),
        (
            4614,
            "DescriptorTable(SRV(t0, numDescriptors = 4), SRV(t3))",
        ),
        (4614, "StaticSampler(s0), DescriptorTable(Sampler(s0))"),
        (4614, "DescriptorTable(SRV(t0), Sampler(s0))"),
        (4614, "DescriptorTable(SRV(t0, numDescriptors = 0))"),
        (
            4614,
            "DescriptorTable(SRV(t0, numDescriptors = unbounded), UAV(u0))",
        ),
        (
            4614,
            "DescriptorTable(SRV(t4294967295, numDescriptors = 2))",
        ),
        (
            4614,
            "DescriptorTable(SRV(t0, flags = DESCRIPTORS_VOLATILE | DATA_STATIC))",
        ),
        (4614, "DescriptorTable(Sampler(s0, flags = DATA_STATIC))"),
        (4614, "CBV(b0, flags = DATA_STATIC | DATA_VOLATILE)"),
        (4614, "CBV(b0, space = 4294967280)"),
        (4614, "StaticSampler(s0, mipLODBias = 16)"),
        (4614, "StaticSampler(s0, maxAnisotropy = 17)"),
        (4616, "RootConstants(b0)"),
        (4616, "CBV(space = 1)"),
        (4617, "DescriptorTable(SRV(u1))"),
    ];
    let code = |text, version| {
        RootSignature::parse(text, version)
            .map(drop)
            .map_err(|refusal| refusal.kind.code().unwrap())
    };
    for (expected, text) in rows {
        assert_eq!(code(text, Version::V1_1), Err(expected), "{text}");
    }
    assert_eq!(code("CBV(b0, flags = 0)", Version::V1_0), Err(4619));
    assert_eq!(
        code("DescriptorTable(SRV(t0, flags = 0))", Version::V1_0),
        Err(4620)
    );
    let apart = "CBV(b0, visibility = SHADER_VISIBILITY_PIXEL), CBV(b0, visibility = SHADER_VISIBILITY_HULL)";
    assert_eq!(code(apart, Version::V1_1), Ok(()));
}

#[test]
fn every_prefix_of_a_clause_is_refused() {
    let text = "DescriptorTable(SRV(t0, numDescriptors = 2, flags = DATA_STATIC), visibility = SHADER_VISIBILITY_ALL)";
    assert!(
        (1..text.len()).all(|length| RootSignature::parse(&text[..length], Version::V1_1).is_err())
    );
}

#[test]
fn a_model_is_held_to_the_rules_that_text_cannot_break() {
    let edits: [fn(&mut RootSignature); 5] = [
        |it| it.flags = 1 << 20,
        |it| it.parameters[0].visibility = 9,
        |it| it.version = Version::V1_0,
        |it| it.static_samplers[0].filter = 3,
        |it| {
            it.parameters[0].kind = ParameterKind::Descriptor {
                kind: DescriptorKind::Sampler,
                register: 1,
                space: 0,
                flags: 0,
            }
        },
    ];
    for edit in edits {
        let mut signature = parsed("CBV(b0, flags = DATA_STATIC), StaticSampler(s0)");
        edit(&mut signature);
        assert!(signature.validate().is_err(), "{signature:?}");
    }
}

#[test]
fn a_binding_needs_one_visible_range_that_holds_it() {
    let serves = |text, stage, (first, last), needs_table| {
        let binding = Binding {
            kind: DescriptorKind::Srv,
            space: 0,
            first,
            last,
            needs_table,
        };
        parsed(text).check_binding(stage, &binding).is_ok()
    };
    let pixel = ShaderKind::Pixel;
    let table = "DescriptorTable(SRV(t0, numDescriptors = 2), SRV(t2, numDescriptors = 2))";
    assert!(serves(table, pixel, (2, 3), true) && serves(table, pixel, (1, UNBOUNDED), true));
    assert!(!serves(table, pixel, (1, 2), true) && !serves(table, pixel, (4, 4), true));
    assert!(serves("SRV(t0)", pixel, (0, 0), false) && !serves("SRV(t0)", pixel, (0, 0), true));
    assert!(
        !serves("SRV(t0, space = 1)", pixel, (0, 0), false)
            && !serves("UAV(u0)", pixel, (0, 0), false)
    );
    let visible = "SRV(t0, visibility = SHADER_VISIBILITY_PIXEL)";
    assert!(
        serves(visible, pixel, (0, 0), false)
            && !serves(visible, ShaderKind::Compute, (0, 0), false)
    );
    let denied = "SRV(t0), RootFlags(DENY_PIXEL_SHADER_ROOT_ACCESS)";
    assert!(
        serves(denied, ShaderKind::Vertex, (0, 0), false) && !serves(denied, pixel, (0, 0), false)
    );
}

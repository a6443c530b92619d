//! Reading, editing and signing containers.

use hlslc_dxbc::root_signature::{RootSignature, Version};
use hlslc_dxbc::{Container, Strip, Tag};

use super::{survives_damage, words};

/// The checksums are FXC's for the same root signatures. The last block is laid out in one of two
/// ways, by the length.
#[test]
fn checksums_are_those_of_fxc() {
    let checksum = |text| {
        words(
            &RootSignature::parse(text, Version::V1_1)
                .unwrap()
                .to_container()[4..20],
        )
    };
    assert_eq!(
        checksum(""),
        [0x7918_82cb, 0x83c1_db39, 0x327e_dc93, 0x3163_085b]
    );
    assert_eq!(
        checksum("CBV(b0), CBV(b1), CBV(b2)"),
        [0xa864_fc06, 0x2cbb_83de, 0x5d8e_7865, 0x4d5f_458e]
    );
}

#[test]
fn chunks_come_back_as_they_were_written() {
    let mut rng = fastrand::Rng::with_seed(1);
    for length in 0..200 {
        let data: Vec<u8> = std::iter::repeat_with(|| rng.u8(..)).take(length).collect();
        let mut container = Container::default();
        container.set(Tag::PRIV, &data);
        container.set(Tag::SHEX, b"code");
        let bytes = container.to_bytes();
        let read = Container::parse(&bytes).unwrap();
        let chunks: Vec<_> = read
            .chunks
            .iter()
            .map(|chunk| (chunk.tag, chunk.data))
            .collect();
        assert_eq!(chunks, [(Tag::PRIV, &data[..]), (Tag::SHEX, b"code")]);
    }
}

fn sample() -> Vec<u8> {
    let mut container = Container::default();
    for tag in [
        Tag::RDEF,
        Tag::SHEX,
        Tag::STAT,
        Tag::HLIN,
        Tag::RTS0,
        Tag::PRIV,
    ] {
        container.set(tag, b"12345678");
    }
    container.to_bytes()
}

#[test]
fn any_changed_bit_is_noticed() {
    let bytes = sample();
    for bit in 0..bytes.len() * 8 {
        let mut copy = bytes.clone();
        copy[bit / 8] ^= 1 << (bit % 8);
        assert!(Container::parse(&copy).is_err(), "bit {bit}");
    }
    survives_damage(&bytes, |bytes| Container::parse_unchecked(bytes).map(drop));
}

#[test]
fn stripping_removes_only_what_is_named() {
    let bytes = sample();
    let left = |what| {
        let mut container = Container::parse(&bytes).unwrap();
        container.strip(what);
        container
            .chunks
            .iter()
            .map(|chunk| chunk.tag)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        left(Strip::REFLECTION | Strip::PRIVATE),
        [Tag::SHEX, Tag::HLIN, Tag::RTS0]
    );
    assert_eq!(
        left(Strip::DEBUG | Strip::ROOT_SIGNATURE),
        [Tag::RDEF, Tag::SHEX, Tag::STAT, Tag::PRIV]
    );
}

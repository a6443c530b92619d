//! What a listing shows.

use hlslc::{Flags, ListingOptions};
use hlslc_dxbc::{Container, Strip};

use super::{assert_lists, compile_with, compiled, listing};

fn code_with(set: impl FnOnce(&mut ListingOptions)) -> String {
    let mut options = ListingOptions::default();
    set(&mut options);
    let bytes = compiled(
        "ps_4_0",
        "float4 main() : SV_Target { return float4(1, 0, 2, 0); }",
    );
    let listing = hlslc::disassemble(&bytes, options).unwrap();
    listing
        .split_inclusive('\n')
        .filter(|line| !line.starts_with("//"))
        .collect()
}

#[test]
fn switches() {
    let mov = "mov o0.xyzw, l(1.000000,0,2.000000,0)";
    let numbered = format!("      ps_4_0\n      dcl_output o0.xyzw\n   0: {mov}\n   1: ret \n");
    assert_eq!(code_with(|it| it.instruction_numbers = true), numbered);
    let placed = format!(
        "0x00000000: ps_4_0\n0x00000008: dcl_output o0.xyzw\n0x00000014: {mov}\n0x00000034: ret \n"
    );
    assert_eq!(code_with(|it| it.byte_offsets = true), placed);
    assert!(
        code_with(|it| it.hex_literals = true)
            .contains("l(0x3f800000,0x00000000,0x40000000,0x00000000)")
    );
    let words = code_with(|it| it.words = true);
    assert!(
        words.contains("dcl_output o0.xyzw  // 03000065 001020f2 00000000\n")
            && words.ends_with("// 0100003e\n")
    );
}

#[test]
fn source_lines_are_listed_until_they_are_stripped() {
    let text = "#line 20 \"wave.h\"
        float wave(float x) { return sin(x); }
        #line 3 \"a.hlsl\"
        float main(float x : X) : SV_Target {
            float height = wave(x);
            return sqrt(height);
        }";
    let bytes = compile_with("ps_5_0", Flags::DEBUG, text).unwrap();
    assert_lists(
        &bytes,
        "#line 20 \"wave.h\"\nsincos r0.x, null, v0.x // r0.x <- height\n#line 5 \"a.hlsl\"\nsqrt o0.x, r0.x",
    );
    let mut container = Container::parse(&bytes).unwrap();
    container.strip(Strip::DEBUG);
    assert_eq!(
        listing(&container.to_bytes()),
        listing(&compiled("ps_5_0", text))
    );
}

#[test]
fn a_name_cannot_end_its_comment() {
    let bytes = compiled(
        "ps_4_0",
        "float4 aXret; float4 main() : SV_Target { return aXret; }",
    );
    let mut changed = bytes.clone();
    changed[bytes.windows(5).position(|name| name == b"aXret").unwrap() + 1] = b'\n';
    let listing = listing(&Container::parse_unchecked(&changed).unwrap().to_bytes());
    assert!(listing.contains(r"float4 a\nret;"), "{listing}");
}

#[test]
fn the_status_of_a_wide_element_covers_its_last_word() {
    let source = "StructuredBuffer<float4x4> b;
        uint main(uint i : I) : SV_Target { uint status; b.Load(i, status);
        return CheckAccessFullyMapped(status); }";
    let text = super::listing(&super::compiled("ps_5_0", source));
    let loads: Vec<&str> = text
        .lines()
        .filter(|line| line.starts_with("ld_structured_s"))
        .collect();
    assert!(
        matches!(*loads, [first, last] if first.contains("l(0)") && last.contains("l(60)")),
        "{text}"
    );
}

//! Text, tokens and the constant table.

use hlslc_backend_d3dbc::{ConstantTable, RegisterSet, Shader, TableEntry, assemble, disassemble};
use hlslc_common::reflection::{BaseType, Member, TypeClass, TypeInfo};

fn tokens(text: &str) -> Vec<u32> {
    let bytes = assemble(text).unwrap().encode();
    bytes
        .as_chunks()
        .0
        .iter()
        .map(|&token| u32::from_le_bytes(token))
        .collect()
}

#[test]
fn old_spellings_assemble() {
    let pixel =
        tokens("ps.1.1 ; comment\n MUL_x2_sat r0.rgb, 1-t0, t1_bx2 +add_d2 r0.a, -t0_bias, v0.b");
    let wanted = [
        0xffff0101, 5, 0x81170000, 0xb6e40000, 0xb4e40001, 0x40000002, 0x8f080000, 0xb3e40000,
        0x90aa0000,
    ];
    assert_eq!(pixel[..9], wanted);
    assert_eq!(
        tokens("vs_1_1 sub r0, v0.xy, c[a0.x + 3]"),
        [0xfffe0101, 2, 0x800f0000, 0x90540000, 0xa1e42003, 0xffff]
    );
    assert_eq!(
        tokens("vs_2_sw mov oPos, c3000"),
        [0xfffe02ff, 0x02000001, 0xc00f0000, 0xb0e40bb8, 0xffff]
    );
}

const EVERY_FORM: &str = "    vs_3_0
    defi i0, 1, 2, -3, 0
    defb b0, true
    def c0, 1.00000002e+020, 9.99999994e-009, -0, 0.5
    dcl_position v0
    dcl_texcoord3 o2.xy
    dcl_cube s0
    setp_gt p0.xy, v0, c0
    (!p0.x) mov_sat r0, -v0_abs
    loop aL, i0
      mov o2[aL], c2[a0.y].wzyx
      break_le r0.x, r0.y
    endloop
    texldl r0, v0, s0

// approximately 13 instruction slots used (2 texture, 11 arithmetic)
";

#[test]
fn a_listing_survives_a_round_trip() {
    assert_eq!(
        disassemble(&assemble(EVERY_FORM).unwrap().encode(), Default::default()).unwrap(),
        EVERY_FORM
    );
}

#[test]
fn bad_assembly_names_its_line() {
    let error = |text| {
        assemble(text)
            .map(|_| ())
            .map_err(|error| (error.line, error.kind.code().unwrap()))
    };
    assert_eq!(error("ps_2_0\n\nfrobnicate r0"), Err((3, 2000)));
    assert_eq!(error("ps_2_0\nmov q0, r0"), Err((2, 2005)));
    assert_eq!(error("ps_2_0\nslt r0, r0, r0"), Err((2, 2023)));
    assert_eq!(error("ps_4_0"), Err((1, 2001)));
}

fn table() -> ConstantTable {
    let vector = TypeInfo {
        class: TypeClass::Vector,
        base: BaseType::FLOAT,
        rows: 1,
        columns: 3,
        ..TypeInfo::default()
    };
    let members = vec![Member {
        name: "colour".into(),
        offset: 0,
        ty: vector,
    }];
    let ty = TypeInfo {
        class: TypeClass::Struct,
        rows: 1,
        columns: 3,
        elements: 2,
        members,
        ..TypeInfo::default()
    };
    let default = Some((0..32).collect());
    let entry = TableEntry {
        name: "lights".into(),
        set: RegisterSet::Float,
        register: 5,
        count: 1,
        ty,
        default,
    };
    ConstantTable {
        creator: "test".into(),
        target: "vs_3_0".into(),
        version: 0xfffe0300,
        flags: 0,
        entries: vec![entry],
    }
}

#[test]
fn a_constant_table_survives_a_round_trip() {
    assert_eq!(ConstantTable::decode(&table().encode().data), Ok(table()));
    let listing = table().listing();
    assert!(
        listing.contains("//   struct\n//   {\n//       float3 colour;\n//\n//   } lights[2];\n"),
        "{listing}"
    );
    assert!(
        listing.contains("//   lights       c5       1\n"),
        "{listing}"
    );
}

#[test]
fn damage_is_an_error_with_an_offset_inside_the_binary() {
    let mut shader = assemble(EVERY_FORM).unwrap();
    shader.comments.push(table().encode());
    let bytes = shader.encode();
    for length in 0..bytes.len() {
        assert!(Shader::decode(&bytes[..length]).unwrap_err().offset <= length);
    }
    let refused = (0..bytes.len() * 8).filter(|bit| {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        disassemble(&damaged, Default::default()).is_err()
    });
    assert!(refused.count() > bytes.len());
}

#[test]
fn a_listing_can_show_slots_offsets_and_bits() {
    let bytes = assemble("vs_2_0 def c0, 2.5, 0, 0, 0 nrm r0, c0 mov oPos, r0")
        .unwrap()
        .encode();
    let mut options = hlslc_common::ListingOptions::default();
    options.instruction_numbers = true;
    options.byte_offsets = true;
    options.hex_literals = true;
    options.instructions_only = true;
    let wanted = "    vs_2_0
      0x00000004:     def c0, 0x40200000, 0x00000000, 0x00000000, 0x00000000
   0  0x0000001C:     nrm r0, c0
   3  0x00000028:     mov oPos, r0
";
    assert_eq!(disassemble(&bytes, options).unwrap(), wanted);
}

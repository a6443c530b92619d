//! The encoder and the decoder, against each other and against the format.

use fastrand::Rng;
use hlslc_common::signature::Precision;
use hlslc_common::{Profile, ShaderKind};
use hlslc_dxbc::{Chunk, Tag};

use super::*;

fn operand(rng: &mut Rng, depth: u32) -> Operand {
    let file = std::iter::repeat_with(|| File::from_number(rng.u32(..64)))
        .flatten()
        .next()
        .unwrap();
    let selection = match rng.u8(..5) {
        0 => Selection::None,
        1 => Selection::Scalar,
        2 => Selection::Mask(rng.u8(..16)),
        3 => Selection::Swizzle([(); 4].map(|()| rng.u8(..4))),
        _ => Selection::Select(rng.u8(..4)),
    };
    let precision = [Precision::Full, Precision::Min16Float, Precision::Min16Uint][rng.usize(..3)];
    let negate = rng.bool();
    let absolute = rng.bool();
    let non_uniform = rng.bool();
    let mut operand = Operand {
        negate,
        absolute,
        non_uniform,
        precision,
        ..Operand::new(file, &[], selection)
    };
    for position in 0..operand.literal_words() {
        operand.values[position] = rng.u32(..);
    }
    for dimension in 0..if file.is_immediate() { 0 } else { rng.u32(..4) } {
        let relative =
            (depth > 0 && dimension == 1 && rng.bool()).then(|| self::operand(rng, depth - 1));
        operand.push_index(rng.u32(..3), relative);
    }
    operand
}

fn instruction(rng: &mut Rng, opcode: Opcode) -> Instruction {
    let info = opcode.info();
    let mut instruction = Instruction::new(opcode).controls(rng.u32(..1 << 13));
    instruction
        .operands
        .extend((0..info.destinations + info.sources).map(|_| operand(rng, 1)));
    // A function table may be too long for the length in its first token.
    let more = if matches!(opcode, Opcode::DclFunctionTable | Opcode::CustomData) {
        rng.u8(..250)
    } else {
        0
    };
    instruction
        .words
        .extend((0..info.words + more).map(|_| rng.u32(..)));
    if opcode.runs() {
        instruction.texel_offset = rng.bool().then(|| [(); 3].map(|()| rng.i8(-8..8)));
    }
    if opcode.runs() && rng.bool() {
        instruction.resource_type = ResourceType {
            dimension: Some(rng.u8(..13)),
            stride: rng.u16(..4096),
            returns: Some(rng.u16(..)),
        };
    }
    instruction
}

/// The data of a code chunk.
pub(crate) fn encoded(profile: Profile, instructions: &[Instruction]) -> Vec<u8> {
    let mut tokens = vec![version_token(profile), 0];
    for instruction in instructions {
        instruction.encode(&mut tokens);
    }
    tokens[1] = tokens.len() as u32;
    tokens
        .iter()
        .flat_map(|token| token.to_le_bytes())
        .collect()
}

#[test]
fn every_opcode_decodes_to_what_was_encoded() {
    let profile = Profile::new(ShaderKind::Hull, 5, 1);
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let instructions: Vec<_> = (0..256)
            .filter_map(Opcode::from_number)
            .map(|opcode| instruction(rng, opcode))
            .collect();
        let code = decode(Chunk {
            tag: Tag::SHEX,
            offset: 0,
            data: &encoded(profile, &instructions),
        })
        .unwrap();
        assert_eq!(
            (code.profile, code.instructions.len()),
            (profile, instructions.len())
        );
        for (decoded, instruction) in code.instructions.into_iter().zip(instructions) {
            assert_eq!(
                Instruction {
                    offset: 0,
                    ..decoded
                },
                instruction,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn tokens_are_those_of_the_format() {
    let mut source = Operand {
        negate: true,
        ..Operand::new(File::ConstantBuffer, &[1], Selection::Swizzle([1, 0, 3, 3]))
    };
    source.push_index(
        2,
        Some(Operand::new(File::Temp, &[4], Selection::Select(2))),
    );
    let destination = Operand::new(File::Output, &[3], Selection::Mask(0b0101));
    let mut tokens = Vec::new();
    // mov_sat o3.xz, -cb1[r4.z + 2].yxww
    Instruction::new(Opcode::Mov)
        .controls(codes::SATURATE)
        .operand(destination)
        .operand(source)
        .encode(&mut tokens);
    assert_eq!(
        tokens,
        [
            0x0900_2036,
            0x0010_2052,
            3,
            0x8620_8f16,
            0x41,
            1,
            2,
            0x0010_002a,
            4
        ]
    );
}

#[test]
fn damage_is_reported_where_it_is() {
    let mut data = encoded(
        Profile::new(ShaderKind::Pixel, 5, 0),
        &[Instruction::new(Opcode::Nop), Instruction::new(Opcode::Ret)],
    );
    data[12] = 107;
    let damage = decode(Chunk {
        tag: Tag::SHEX,
        offset: 0x100,
        data: &data,
    })
    .unwrap_err();
    assert_eq!(damage.to_string(), "unknown opcode 107 at offset 0x10c");
}

//! The instructions of a listing.

use hlslc_common::reflection::Shape;
use hlslc_dxbc::Damage;

use super::margins::Margins;
use super::operand::{self, Style};
use super::{declaration, put, put_suffixes};
use crate::token::{Category, Code, Instruction, Message, Opcode, codes};

/// Deeper nesting is not indented further, so that a listing grows in proportion to its code.
const DEEPEST_INDENT: usize = 128;

pub(super) fn list(out: &mut String, code: &Code, mut margins: Margins<'_>) -> Result<(), Damage> {
    margins.before_version(out);
    put!(out, "{}\n", code.profile);
    let mut depth = 0usize;
    for (position, instruction) in code.instructions.iter().enumerate() {
        margins.before(out, instruction);
        let opcode = instruction.opcode;
        if matches!(
            opcode,
            Opcode::Else | Opcode::EndIf | Opcode::EndLoop | Opcode::EndSwitch
        ) {
            depth = depth.saturating_sub(1);
        }
        out.extend(std::iter::repeat_n("  ", depth.min(DEEPEST_INDENT)));
        if matches!(
            opcode,
            Opcode::If | Opcode::Else | Opcode::Loop | Opcode::Switch
        ) {
            depth += 1;
        }

        let literals = opcode.info().literals;
        let style = Style {
            literals,
            is_hex: margins.options.hex_literals,
            has_ranges: code.profile.at_least(5, 1),
            converts_to: None,
        };
        match opcode {
            Opcode::CustomData => custom_data(out, instruction, style)?,
            Opcode::Sync => sync(out, instruction),
            Opcode::Fcall => {
                out.push_str("fcall ");
                operand::register(out, &instruction.operands[0], style);
                put!(out, "[{}]", instruction.words[0]);
            }
            _ if opcode.is_declaration() => declaration::write(out, instruction, style),
            _ => operation(out, instruction, style),
        }
        margins.after(out, instruction, code.instructions.get(position + 1));
    }
    Ok(())
}

fn operation(out: &mut String, instruction: &Instruction, style: Style) {
    let info = instruction.opcode.info();
    mnemonic(out, instruction);
    out.push(' ');
    match instruction.controls >> codes::PRECISE_SHIFT & 0xf {
        0 => {}
        0xf => out.push_str("[precise] "),
        mask => {
            let letters: String = (0..4)
                .filter(|component| mask >> component & 1 != 0)
                .map(operand::letter)
                .collect();
            put!(out, "[precise({letters})] ");
        }
    }

    let destinations = &instruction.operands[..usize::from(info.destinations)];
    // Arithmetic converts its sources to the precision of its destination, and a listing says so.
    let converts = matches!(
        info.category,
        Category::Float
            | Category::Rounding
            | Category::Int
            | Category::Uint
            | Category::Move
            | Category::Select
    );
    let converts = converts && !instruction.opcode.compares();
    let converts_to = destinations
        .first()
        .filter(|_| converts)
        .map(|destination| destination.precision);
    for (position, source) in instruction.operands.iter().enumerate() {
        out.push_str(if position == 0 { "" } else { ", " });
        let is_unconverted = matches!(
            (instruction.opcode, position),
            (Opcode::Ishl | Opcode::Ishr | Opcode::Ushr, 2) | (Opcode::Movc, 1)
        );
        let converts_to = converts_to.filter(|_| position >= destinations.len() && !is_unconverted);
        let style = Style {
            converts_to,
            ..style
        };
        operand::write(out, source, style);
    }
}

fn mnemonic(out: &mut String, instruction: &Instruction) {
    let opcode = instruction.opcode;
    let resource = instruction.resource_type;
    out.push_str(opcode.info().name);
    if opcode.is_conditional() {
        out.push_str(if instruction.has(codes::TEST_NONZERO) {
            "_nz"
        } else {
            "_z"
        });
    }
    if instruction.texel_offset.is_some() {
        out.push_str("_aoffimmi");
    }
    if resource.dimension.is_some() {
        out.push_str("_indexable");
    }
    if let Some([u, v, w]) = instruction.texel_offset {
        put!(out, "({u},{v},{w})");
    }
    match resource
        .dimension
        .map(|dimension| declaration::dimension(dimension.into()))
    {
        Some((Shape::Structured, name)) => put!(out, "({name}, stride={})", resource.stride),
        Some((_, name)) => put!(out, "({name})"),
        None => {}
    }
    if let Some(returns) = resource.returns {
        declaration::return_types(out, returns.into());
    }
    out.push_str(match (opcode, instruction.controls & 3) {
        (Opcode::ResInfo, codes::RESINFO_RECIPROCAL) => "_rcpfloat",
        (Opcode::ResInfo, codes::RESINFO_UINT) | (Opcode::SampleInfo, codes::SAMPLEINFO_UINT) => {
            "_uint"
        }
        _ => "",
    });
    if instruction.has(codes::SATURATE) {
        out.push_str("_sat");
    }
}

fn sync(out: &mut String, instruction: &Instruction) {
    let scopes = [
        (codes::SYNC_UAV_GLOBAL, "_uglobal"),
        (codes::SYNC_UAV_GROUP, "_ugroup"),
        (codes::SYNC_SHARED, "_g"),
        (codes::SYNC_THREADS, "_t"),
    ];
    out.push_str("sync");
    put_suffixes(out, instruction, &scopes);
}

fn custom_data(out: &mut String, instruction: &Instruction, style: Style) -> Result<(), Damage> {
    match instruction.controls {
        codes::CUSTOM_IMMEDIATE_BUFFER => {
            out.push_str("dcl_immediateConstantBuffer {");
            for (position, row) in instruction.words.chunks(4).enumerate() {
                if position != 0 {
                    put!(out, ",\n{:29}", "");
                }
                for (position, &bits) in row.iter().enumerate() {
                    out.push_str(if position == 0 { " { " } else { ", " });
                    operand::number(out, bits, style);
                }
                out.push('}');
            }
            out.push_str(" }");
        }
        codes::CUSTOM_MESSAGE => {
            let message = Message::decode(instruction)?;
            let name = if message.is_error { "errorf" } else { "printf" };
            put!(out, "{name} \"{}\"", message.format.escape_ascii());
            for argument in &message.arguments {
                out.push_str(", ");
                operand::write(out, argument, style);
            }
        }
        codes::CUSTOM_COMMENT => {
            let bytes: Vec<_> = instruction
                .words
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .collect();
            let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
            put!(out, "// COMMENT: {}", text.escape_ascii());
        }
        _ => out.push_str("undecipherable custom data"),
    }
    Ok(())
}

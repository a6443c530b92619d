//! Instructions, one a line.

use std::fmt::{self, Formatter, Write};

use hlslc_common::ListingOptions;
use hlslc_common::abilities::USAGES;

use super::debug::DebugNotes;
use super::number::float;
use crate::debug_table::DebugTable;
use crate::instruction::{
    Destination, File, Index, Instruction, MASK_XYZW, Modifier, Register, Source, Swizzle,
    TEXTURE_KINDS, places, register_name,
};
use crate::opcode::{BIAS, Comparison, Form, Opcode, PROJECT};
use crate::{Shader, Version};

const COMPONENTS: [char; 4] = ['x', 'y', 'z', 'w'];
const PRECISIONS: [&str; 4] = ["", " {min16f}", " {min2_8f}", ""];
const DEEPEST_INDENT: usize = 32;

pub(super) fn write(
    out: &mut Formatter<'_>,
    shader: &Shader,
    debug: &DebugTable,
    options: ListingOptions,
) -> fmt::Result {
    use Opcode::*;
    writeln!(out, "    {}", shader.version)?;
    let mut depth = 0usize;
    let mut slot = 0;
    let mut notes = DebugNotes::new(debug);
    for (index, instruction) in shader.instructions.iter().enumerate() {
        notes.before(out, index)?;
        if matches!(instruction.opcode, Else | EndIf | EndLoop | EndRep) {
            depth = depth.saturating_sub(1);
        }
        let slots = if instruction.coissue {
            0
        } else {
            instruction.opcode.slots(shader.version)
        };
        match (options.instruction_numbers, slots) {
            (false, _) => {}
            (true, 0) => out.write_str("      ")?,
            (true, _) => write!(
                out,
                "{slot:4}{} ",
                if options.byte_offsets { ' ' } else { ':' }
            )?,
        }
        slot += slots;
        if options.byte_offsets {
            write!(out, "0x{:08X}: ", instruction.position)?;
        }
        let indent = 2 * depth.min(DEEPEST_INDENT);
        write!(
            out,
            "{}{:indent$}",
            if instruction.coissue { "  + " } else { "    " },
            ""
        )?;
        line(out, instruction, shader.version, options)?;
        notes.after(out, index)?;
        out.write_char('\n')?;
        depth += usize::from(matches!(
            instruction.opcode,
            If | IfCompare | Else | Loop | Rep
        ));
    }
    if options.instructions_only {
        return Ok(());
    }
    slot_count(out, shader)
}

fn slot_count(out: &mut Formatter<'_>, shader: &Shader) -> fmt::Result {
    let (texture, arithmetic) = shader.slots();
    let total = texture + arithmetic;
    write!(
        out,
        "\n// approximately {total} instruction slot{} used",
        if total == 1 { "" } else { "s" }
    )?;
    if texture != 0 {
        write!(out, " ({texture} texture, {arithmetic} arithmetic)")?;
    }
    out.write_char('\n')
}

fn line(
    out: &mut Formatter<'_>,
    instruction: &Instruction,
    version: Version,
    options: ListingOptions,
) -> fmt::Result {
    if let Some(predicate) = instruction.predicate {
        write!(
            out,
            "({}) ",
            fmt::from_fn(|out| source(out, predicate, version))
        )?;
    }
    mnemonic(out, instruction, version)?;
    let mut separator = " ";
    if let Some(to) = instruction.destination {
        destination(out, to, version)?;
        separator = ", ";
    }
    for &from in &instruction.sources {
        out.write_str(std::mem::replace(&mut separator, ", "))?;
        source(out, from, version)?;
    }
    if let Form::Definition(words) = instruction.opcode.row().form {
        for &bits in &instruction.literal[..words] {
            match instruction.opcode {
                Opcode::DefI => write!(out, ", {}", bits as i32)?,
                Opcode::DefB => write!(out, ", {}", bits != 0)?,
                _ if options.hex_literals => write!(out, ", 0x{bits:08x}")?,
                _ => write!(out, ", {}", float(bits))?,
            }
        }
    }
    Ok(())
}

fn mnemonic(out: &mut Formatter<'_>, instruction: &Instruction, version: Version) -> fmt::Result {
    out.write_str(instruction.opcode.name(version))?;
    let file = instruction.destination.map(|to| to.register.file);
    match (instruction.opcode, instruction.control) {
        (Opcode::Tex, PROJECT) => out.write_char('p'),
        (Opcode::Tex, BIAS) => out.write_char('b'),
        (Opcode::Dcl, _) if file == Some(File::Sampler) => {
            write!(
                out,
                "_{}",
                TEXTURE_KINDS
                    .get(instruction.texture_kind())
                    .unwrap_or(&"unknown")
            )
        }
        (Opcode::Dcl, _)
            if version.is_pixel && (version.major < 3 || file == Some(File::Miscellaneous)) =>
        {
            Ok(())
        }
        (Opcode::Dcl, _) => {
            let (usage, index) = instruction.usage();
            write!(out, "_{}", USAGES.get(usage).unwrap_or(&"unknown"))?;
            if index == 0 {
                Ok(())
            } else {
                write!(out, "{index}")
            }
        }
        (opcode, control) => match Comparison::from_repr(control).filter(|_| opcode.compares()) {
            Some(comparison) => write!(out, "_{}", <&str>::from(comparison)),
            None => Ok(()),
        },
    }
}

fn destination(out: &mut Formatter<'_>, to: Destination, version: Version) -> fmt::Result {
    if to.shift != 0 {
        write!(
            out,
            "_{}{}",
            if to.shift > 0 { 'x' } else { 'd' },
            1 << to.shift.unsigned_abs()
        )?;
    }
    for (present, suffix) in [
        (to.saturate, "_sat"),
        (to.partial_precision, "_pp"),
        (to.centroid, "_centroid"),
    ] {
        if present {
            out.write_str(suffix)?;
        }
    }
    out.write_char(' ')?;
    register(out, to.register, "", version)?;
    if to.mask != MASK_XYZW {
        out.write_char('.')?;
        for place in places(to.mask) {
            out.write_char(COMPONENTS[place])?;
        }
    }
    out.write_str(PRECISIONS[usize::from(to.precision)])
}

fn source(out: &mut Formatter<'_>, from: Source, version: Version) -> fmt::Result {
    let (prefix, suffix) = Modifier::SPELLINGS[from.modifier as usize];
    out.write_str(prefix)?;
    register(out, from.register, suffix, version)?;
    swizzle(out, from.swizzle)?;
    out.write_str(PRECISIONS[usize::from(from.precision)])
}

fn swizzle(out: &mut impl Write, swizzle: Swizzle) -> fmt::Result {
    if swizzle != Swizzle::IDENTITY {
        out.write_char('.')?;
        let shown = if swizzle.is_replicate() { 1 } else { 4 };
        for place in 0..shown {
            out.write_char(COMPONENTS[usize::from(swizzle.get(place))])?;
        }
    }
    Ok(())
}

fn register(
    out: &mut Formatter<'_>,
    register: Register,
    suffix: &str,
    version: Version,
) -> fmt::Result {
    match register_name(register.file, register.number, version) {
        (prefix, true) => write!(out, "{prefix}{}{suffix}", register.number)?,
        (name, false) => write!(out, "{name}{suffix}")?,
    }
    match register.index {
        None => Ok(()),
        Some(Index::LoopCounter) => out.write_str("[aL]"),
        Some(Index::Address(components)) => {
            out.write_str("[a0")?;
            swizzle(out, components)?;
            out.write_char(']')
        }
    }
}

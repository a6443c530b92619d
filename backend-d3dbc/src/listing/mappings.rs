//! The register mappings of a `level_9` shader.

use std::fmt::{self, Formatter};

use crate::level9::{CLIP_PLANES, Mappings};

pub(super) fn write(out: &mut Formatter<'_>, mappings: &Mappings) -> fmt::Result {
    if !(mappings.rows.is_empty() && mappings.loops.is_empty() && mappings.booleans.is_empty()) {
        out.write_str("//\n// Constant buffer to DX9 shader constant mappings:\n//\n")?;
    }
    for (prefix, list) in [('b', &mappings.booleans), ('i', &mappings.loops)] {
        if !list.is_empty() {
            out.write_str("// Target Reg Buffer  Source Reg Component\n// ---------- ------- ---------- ---------\n")?;
            for it in list {
                writeln!(
                    out,
                    "// {prefix}{:<9} cb{:<5} {:>10} {:>9}",
                    it.target, it.buffer, it.row, it.component
                )?;
            }
            out.write_str("//\n")?;
        }
    }
    if !mappings.rows.is_empty() {
        out.write_str("// Target Reg Buffer  Start Reg # of Regs        Data Conversion\n")?;
        out.write_str("// ---------- ------- --------- --------- ----------------------\n")?;
        for it in &mappings.rows {
            match it.target.checked_sub(CLIP_PLANES) {
                Some(plane) => write!(out, "// clip{plane:<6}")?,
                None => write!(out, "// c{:<9}", it.target)?,
            }
            let [x, y, z, w] = it
                .conversions
                .map(|conversion| [" FLT", "BOOL", " INT", "UINT"][conversion as usize]);
            writeln!(
                out,
                " cb{:<5} {:>9} {:>9}  ({x},{y},{z},{w})",
                it.buffer, it.first_row, it.rows
            )?;
        }
        out.write_str("//\n")?;
    }
    if !mappings.samplers.is_empty() {
        out.write_str("//\n// Sampler/Resource to DX9 shader sampler mappings:\n//\n")?;
        out.write_str("// Target Sampler Source Sampler  Source Resource\n")?;
        out.write_str("// -------------- --------------- ----------------\n")?;
        for it in &mappings.samplers {
            writeln!(
                out,
                "// s{:<13} s{:<14} t{:<16}",
                it.target, it.sampler, it.texture
            )?;
        }
        out.write_str("//\n")?;
    }
    if let Some(target) = mappings.position_offset {
        out.write_str("//\n// Runtime generated constant mappings:\n//\n")?;
        out.write_str("// Target Reg                               Constant Description\n")?;
        out.write_str("// ---------- --------------------------------------------------\n")?;
        writeln!(
            out,
            "// c{target:<9} {:>50}\n//",
            "Vertex Shader position offset"
        )?;
    }
    Ok(())
}

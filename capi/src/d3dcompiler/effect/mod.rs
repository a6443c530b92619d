//! `D3DDisassemble10Effect`: the listing of an effect that Direct3D 10's runtime has loaded.
//!
//! The runtime does not give the binary back, so the listing is made from what `ID3D10Effect` and
//! its objects tell: the declarations, the techniques and the code of each pass. `D3DDisassemble`
//! on the binary also lists values, annotations and states.

mod runtime;

use self::runtime::{Effect, Pass, Stage, Variable};
use super::blob::{BlobOut, answer};
use super::disassemble::Style;
use super::{INVALID_CALL, Status};
use crate::abi::{apply, export};

/// The column at which a member's offset is noted.
const COMMENT_COLUMN: usize = 40;

/// The comment that opens a part of the listing.
fn heading(count: usize, what: &str) -> String {
    format!("//\n// {count} {what}(s)\n//\n")
}

/// A variable's type, name and semantic.
fn declaration(variable: &Variable) -> String {
    let mut text = format!("{:<7} {}", variable.type_name, variable.name);
    if variable.elements != 0 {
        text += &format!("[{}]", variable.elements);
    }
    if !variable.semantic.is_empty() {
        text += &format!(" : {}", variable.semantic);
    }
    text + ";"
}

fn list_buffers(effect: &Effect, out: &mut String) -> Result<(), Status> {
    let buffers = effect.buffers()?;
    if !buffers.is_empty() {
        *out += &heading(buffers.len(), "local buffer");
    }
    for (buffer, members) in buffers {
        *out += &format!("{} {}\n{{\n", buffer.type_name, buffer.name);
        for member in members {
            let code = format!("    {}", declaration(&member));
            let Variable { offset, size, .. } = member;
            *out += &format!("{code:COMMENT_COLUMN$}// Offset: {offset:4}, size: {size:4}\n");
        }
        *out += "}\n\n";
    }
    Ok(())
}

fn list_objects(effect: &Effect, out: &mut String) -> Result<(), Status> {
    let mut objects = effect.variables()?;
    objects.retain(|variable| variable.is_object);
    if !objects.is_empty() {
        *out += &heading(objects.len(), "local object");
        for object in objects {
            *out += &format!("{}\n", declaration(&object));
        }
        out.push('\n');
    }
    Ok(())
}

fn list_pass(pass: &Pass, style: &Style, out: &mut String) -> Result<(), Status> {
    *out += &format!("    pass {}\n    {{\n", pass.name);
    for Stage { name, code } in &pass.stages {
        if code.is_empty() {
            *out += &format!("        {name} = NULL;\n");
            continue;
        }
        *out += &format!("        {name} = asm {{\n");
        for line in style.list(code)?.lines() {
            *out += &format!("            {line}\n");
        }
        *out += "        };\n";
    }
    *out += "    }\n\n";
    Ok(())
}

fn list(effect: &Effect, style: &Style) -> Result<String, Status> {
    let mut out = format!(
        "//\n// FX Version: fx_4_0\n// Child effect (requires effect pool): {}\n",
        effect.is_child()?
    );
    list_buffers(effect, &mut out)?;
    list_objects(effect, &mut out)?;
    let techniques = effect.techniques()?;
    out += &heading(techniques.len(), "technique");
    for technique in techniques {
        out += &format!("technique10 {}\n{{\n", technique.name);
        for pass in &technique.passes {
            list_pass(pass, style, &mut out)?;
        }
        out += "}\n\n";
    }
    Ok(out)
}

#[apply(export)]
pub fn D3DDisassemble10Effect(effect: Effect, flags: u32, out: BlobOut<'_>) -> Status {
    answer(out, || {
        if effect.is_null() {
            return Err(INVALID_CALL);
        }
        let style = Style::new(flags)?;
        Ok(style.finish(list(&effect, &style)?, None))
    })
}

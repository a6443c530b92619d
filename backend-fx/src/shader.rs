//! Code for the CPU that comes from a whole shader: its preshader, or all of a texture shader.

use hlslc_backend_d3dbc::{Comment, Shader};
use hlslc_common::signature::{Element, Port};
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_dxbc::Damage;
use hlslc_vsir::{ElementId, Program};

use crate::expression::{Code, Purpose, Results, select};

/// The `tx_1_0` binary of a generic program that has no control flow left.
pub fn texture_shader(
    program: &Program,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<u8>, Reported> {
    let mut has_output = false;
    for (_, element) in program.elements.iter() {
        if !suits_texture_shader(element) {
            let message = format!(
                "a texture shader reads POSITION and PSIZE and writes COLOR; it has no {}{} here",
                element.semantic, element.index
            );
            return Err(diagnostics.error(element.span, Diag::InvalidSemantic, message));
        }
        has_output |= element.port == Port::Output;
    }
    if !has_output {
        let message = "a texture shader must write COLOR";
        return Err(diagnostics.error(Span::default(), Diag::Effect, message));
    }
    let results = Results {
        destination: &|_, lane| lane..lane + 1,
        conversion: None,
    };
    let code = select(program, Purpose::Texture, &results, diagnostics)?;
    Ok(code.to_bytes())
}

fn suits_texture_shader(element: &Element) -> bool {
    let is = |semantic| element.index == 0 && element.semantic.eq_ignore_ascii_case(semantic);
    match element.port {
        Port::Input => is("POSITION") || is("PSIZE"),
        _ => is("COLOR"),
    }
}

/// The bytecode of `shader`, which was written from `program`, with the preshader if there is one.
///
/// Each output of the preshader has the name of the resource that receives it.
pub fn attach_preshader(
    mut shader: Shader,
    program: &Program,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<u8>, Reported> {
    let Some(preshader) = program
        .preshader
        .as_deref()
        .filter(|preshader| preshader.entry.is_some())
    else {
        return Ok(shader.encode());
    };
    let destination = |element: ElementId, lane: u32| {
        let Some(register) = register_of(program, &preshader.elements[element].name) else {
            return 0..0;
        };
        let offset = register * 4 + lane;
        offset..offset + 1
    };
    let results = Results {
        destination: &destination,
        conversion: None,
    };
    let data = select(preshader, Purpose::Preshader, &results, diagnostics)?.to_bytes();
    if data.len() > Comment::CAPACITY {
        let message = format!(
            "the preshader takes {} bytes, and {} fit",
            data.len(),
            Comment::CAPACITY
        );
        return Err(diagnostics.error(Span::default(), Diag::LimitExceeded, message));
    }
    shader.comments.push(Comment {
        tag: Code::TAG,
        data,
    });
    Ok(shader.encode())
}

/// The register of the resource called `name`. One that the shader no longer reads has none.
fn register_of(program: &Program, name: &str) -> Option<u32> {
    let (_, resource) = program.resources.iter().find(|(_, it)| it.name == name)?;
    resource.register
}

/// The preshader that a Direct3D 9 shader carries, if it carries one.
pub fn preshader(bytecode: &[u8]) -> Result<Option<Code>, Damage> {
    Shader::decode(bytecode)?
        .comment(&Code::TAG)
        .map(Code::read)
        .transpose()
}

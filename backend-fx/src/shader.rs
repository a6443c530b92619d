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
    let has_no_place = |element: &&Element| {
        let names: &[&str] = if element.port == Port::Input {
            &["POSITION", "PSIZE"]
        } else {
            &["COLOR"]
        };
        element.index != 0
            || !names
                .iter()
                .any(|name| element.semantic.eq_ignore_ascii_case(name))
    };
    let elements = || program.elements.iter().map(|(_, element)| element);
    if let Some(Element {
        semantic,
        index,
        span,
        ..
    }) = elements().find(has_no_place)
    {
        let message = format!(
            "a texture shader reads POSITION and PSIZE and writes COLOR; it has no {semantic}{index} here"
        );
        return Err(diagnostics.error(*span, Diag::InvalidSemantic, message));
    }
    if !elements().any(|element| element.port == Port::Output) {
        return Err(diagnostics.error(
            Span::default(),
            Diag::Effect,
            "a texture shader must write COLOR",
        ));
    }
    let results = Results {
        place: &|_, lane| lane..lane + 1,
        conversion: None,
    };
    select(program, Purpose::Texture, &results, diagnostics).map(|code| code.to_bytes())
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
    let place = |element: ElementId, lane: u32| {
        let name = &preshader.elements[element].name;
        let resource = program
            .resources
            .iter()
            .find(|(_, resource)| resource.name == *name);
        let offset = resource
            .and_then(|(_, resource)| resource.register)
            .map(|register| register * 4 + lane);
        offset.map_or(0..0, |offset| offset..offset + 1)
    };
    let data = select(
        preshader,
        Purpose::Preshader,
        &Results {
            place: &place,
            conversion: None,
        },
        diagnostics,
    )?
    .to_bytes();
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

/// The preshader that a Direct3D 9 shader carries, if it carries one.
pub fn preshader(bytecode: &[u8]) -> Result<Option<Code>, Damage> {
    Shader::decode(bytecode)?
        .comment(&Code::TAG)
        .map(Code::read)
        .transpose()
}

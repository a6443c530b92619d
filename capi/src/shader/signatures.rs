//! Signatures, and the linking of one to the next.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;

use hlslc::ShaderKind;
use hlslc::internal::vkd3d::{Fault, signature_of};
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_dxbc::signature;

use super::chain::List;
use super::interface::VaryingRow;
use super::{LOG_WARNINGS, allocate, answer, refuse};
use crate::ffi::{Out, put};
use crate::includes::Memory;

/// `struct vkd3d_shader_signature_element`
#[repr(C)]
pub struct Row {
    semantic: *const c_char,
    index: u32,
    stream: u32,
    system_value: u32,
    component_type: u32,
    register: u32,
    mask: u32,
    used: u32,
    precision: u32,
}

pub type Signature = List<Row>;

/// One block: the rows, then their names.
pub fn hand_over<'a>(elements: impl Iterator<Item = &'a Element>) -> Signature {
    let elements: Vec<_> = elements.collect();
    let mut offset = elements.len() * size_of::<Row>();
    let block = allocate(
        offset
            + elements
                .iter()
                .map(|element| element.semantic.len() + 1)
                .sum::<usize>(),
    );
    for (position, element) in elements.iter().enumerate() {
        let system_value = match element.system_value {
            SystemValue::LegacyPosition => SystemValue::Position,
            SystemValue::LegacyFace => SystemValue::IsFrontFace,
            known if known as u32 <= SystemValue::StencilRef as u32 => known,
            _ => SystemValue::None,
        };
        let name = element.semantic.as_bytes();
        unsafe {
            block
                .add(offset)
                .copy_from_nonoverlapping(name.as_ptr(), name.len());
            block.add(offset + name.len()).write(0);
            block.cast::<Row>().add(position).write(Row {
                semantic: block.add(offset).cast(),
                index: element.index,
                stream: element.stream.into(),
                system_value: system_value as u32,
                component_type: element.component_type as u32,
                register: element.register.unwrap_or(u32::MAX),
                mask: signature::mask(element).into(),
                used: u32::from(element.used) << element.first_component,
                precision: element.precision as u32 & 7,
            });
        }
        offset += name.len() + 1;
    }
    List {
        first: block.cast(),
        count: elements.len() as u32,
    }
}

unsafe fn position(
    signature: &Signature,
    semantic: *const c_char,
    index: u32,
    stream: u32,
) -> Option<usize> {
    let name =
        |text: *const c_char| (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes());
    let wanted = name(semantic)?;
    unsafe { signature.items() }.iter().position(|row| {
        (row.index, row.stream) == (index, stream)
            && name(row.semantic).is_some_and(|own| own.eq_ignore_ascii_case(wanted))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_parse_input_signature(
    code: Option<&Memory>,
    out: Out<'_, Signature>,
    messages: Out<'_, *mut c_char>,
) -> c_int {
    let mut out = out.map(|out| out.write(List::EMPTY));
    answer(messages, LOG_WARNINGS, || {
        let bytes = code.map_or(&[][..], |code| unsafe { code.bytes() });
        let elements = signature_of(bytes, Port::Input, ShaderKind::Vertex)
            .or_else(|why| refuse(Fault::InvalidArgument, why))?;
        out.iter_mut()
            .for_each(|out| **out = hand_over(elements.iter()));
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_find_signature_element(
    signature: &Signature,
    semantic: *const c_char,
    index: u32,
    stream: u32,
) -> *mut Row {
    unsafe {
        position(signature, semantic, index, stream)
            .map_or(ptr::null_mut(), |found| signature.first.add(found))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_shader_signature(signature: Option<&mut Signature>) {
    signature
        .into_iter()
        .for_each(|signature| unsafe { signature.free() });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_build_varying_map(
    outputs: &Signature,
    inputs: &Signature,
    count: Out<'_, u32>,
    rows: *mut VaryingRow,
) {
    let mut written = 0;
    for input in unsafe { inputs.items() }
        .iter()
        .filter(|input| input.system_value == 0)
    {
        let output = unsafe { position(outputs, input.semantic, input.index, 0) }
            .map_or(outputs.count, |found| found as u32);
        unsafe {
            rows.add(written).write(VaryingRow {
                output,
                register: input.register,
                mask: input.mask,
            })
        };
        written += 1;
    }
    put(count, written as u32);
}

//! Signatures, and the linking of one to the next.

use std::ffi::c_int;
use std::ptr;

use hlslc::ShaderKind;
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_dxbc::{Container, signature};

use super::heap::{self, List};
use super::interface::VaryingRow;
use super::{LOG_WARNINGS, Messages, answer, invalid};
use crate::ffi::{Memory, Out, Text, c_string, put};

/// The bits of a minimum precision that the interface has names for.
const PRECISION_BITS: u32 = 7;

/// `struct vkd3d_shader_signature_element`
#[repr(C)]
pub struct Row {
    semantic: Text,
    index: u32,
    stream: u32,
    system_value: u32,
    component_type: u32,
    register: u32,
    mask: u32,
    used: u32,
    precision: u32,
}

/// `struct vkd3d_shader_signature`
pub type Signature = List<Row>;

fn row(element: &Element, semantic: Text) -> Row {
    let system_value = match element.system_value {
        SystemValue::LegacyPosition => SystemValue::Position,
        SystemValue::LegacyFace => SystemValue::IsFrontFace,
        known if known as u32 <= SystemValue::StencilRef as u32 => known,
        _ => SystemValue::None,
    };
    Row {
        semantic,
        index: element.index,
        stream: element.stream.into(),
        system_value: system_value as u32,
        component_type: element.component_type as u32,
        register: element.register.unwrap_or(u32::MAX),
        mask: signature::mask(element).into(),
        used: u32::from(element.used) << element.first_component,
        precision: element.precision as u32 & PRECISION_BITS,
    }
}

/// One block, so that one `free` releases it: the rows, and then their names.
pub fn hand_over<'a>(elements: impl Iterator<Item = &'a Element>) -> Signature {
    let named: Vec<_> = elements
        .map(|element| (element, c_string(&element.semantic).into_bytes_with_nul()))
        .collect();
    let mut offset = named.len() * size_of::<Row>();
    let names_size: usize = named.iter().map(|(_, name)| name.len()).sum();
    let block = heap::allocate(offset + names_size);
    let rows = block.cast::<Row>();
    for (position, (element, name)) in named.iter().enumerate() {
        // SAFETY: The block was sized for every row and name, and is aligned for the rows. The name
        // has its NUL, and is freed only with the row that points to it.
        unsafe {
            let copy = block.add(offset);
            copy.copy_from_nonoverlapping(name.as_ptr(), name.len());
            rows.add(position)
                .write(row(element, Text::new(copy.cast())));
        }
        offset += name.len();
    }
    // SAFETY: Each row has been written.
    unsafe { List::new(rows, named.len()) }
}

fn position(signature: &Signature, semantic: &Text, index: u32, stream: u32) -> Option<usize> {
    let wanted = semantic.as_c_str()?.to_bytes();
    signature.items().iter().position(|row| {
        let name = row.semantic.as_c_str();
        row.index == index
            && row.stream == stream
            && name.is_some_and(|name| name.to_bytes().eq_ignore_ascii_case(wanted))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_parse_input_signature(
    code: Option<&Memory>,
    out: Out<'_, Signature>,
    messages: Messages<'_>,
) -> c_int {
    // The caller may free the signature even after a failure.
    let out = out.map(|out| out.write(List::EMPTY));
    answer(messages, LOG_WARNINGS, || {
        let bytes = code.map(Memory::bytes).unwrap_or_default();
        let container = Container::parse(bytes).map_err(invalid)?;
        // Inputs are read alike in every stage.
        let elements = signature::read(&container, Port::Input, ShaderKind::Vertex);
        let elements = elements.map_err(invalid)?.unwrap_or_default();
        if let Some(out) = out {
            *out = hand_over(elements.iter());
        }
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_find_signature_element(
    signature: &Signature,
    semantic: Text,
    index: u32,
    stream: u32,
) -> *mut Row {
    let found = position(signature, &semantic, index, stream);
    found.map_or(ptr::null_mut(), |found| signature.address_of(found))
}

/// # Safety
/// The signature came from this library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_shader_signature(signature: Option<&mut Signature>) {
    if let Some(signature) = signature {
        // SAFETY: This is the function's contract.
        unsafe { signature.free() };
    }
}

/// # Safety
/// `rows` has room for each input that is not a system value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_build_varying_map(
    outputs: &Signature,
    inputs: &Signature,
    count: Out<'_, u32>,
    rows: *mut VaryingRow,
) {
    let is_plain = |input: &&Row| input.system_value == SystemValue::None as u32;
    let mut written = 0;
    for input in inputs.items().iter().filter(is_plain) {
        let output = position(outputs, &input.semantic, input.index, 0);
        let row = VaryingRow {
            output: output.unwrap_or(outputs.items().len()) as u32,
            register: input.register,
            mask: input.mask,
        };
        // SAFETY: This is the function's contract.
        unsafe { rows.add(written).write(row) };
        written += 1;
    }
    put(count, written as u32);
}

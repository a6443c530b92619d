//! DXBC containers as lists of sections.

use std::ffi::c_int;

use hlslc_dxbc::{Chunk, Container, Tag};

use super::{LOG_WARNINGS, Messages, answer, give_code, heap, invalid};
use crate::ffi::{Memory, Out, items};

const IGNORE_CHECKSUM: u32 = 1;

/// The words of a container's header before its size: the tag, the checksum and the version.
const HEADER_WORDS: usize = 6;

/// `struct vkd3d_shader_dxbc_section_desc`
#[repr(C)]
pub struct Section {
    tag: u32,
    data: Memory,
}

/// `struct vkd3d_shader_dxbc_desc`
#[repr(C)]
pub struct Description {
    header: [u32; HEADER_WORDS],
    size: usize,
    count: usize,
    sections: *mut Section,
}

fn describe(container: &Container<'_>, bytes: &[u8]) -> Description {
    let section = |chunk: &Chunk<'_>| Section {
        tag: u32::from_le_bytes(chunk.tag.0),
        // SAFETY: The header says that sections point into the caller's own bytes.
        data: unsafe { Memory::new(chunk.data.as_ptr(), chunk.data.len()) },
    };
    let word = |position: usize| u32::from_le_bytes(bytes.as_chunks().0[position]);
    Description {
        header: std::array::from_fn(word),
        size: word(HEADER_WORDS) as usize,
        count: container.chunks.len(),
        sections: heap::hand_over(container.chunks.iter().map(section).collect()),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_parse_dxbc(
    code: Option<&Memory>,
    flags: u32,
    out: Out<'_, Description>,
    messages: Messages<'_>,
) -> c_int {
    answer(messages, LOG_WARNINGS, || {
        let bytes = code.map(Memory::bytes).unwrap_or_default();
        let container = if flags & IGNORE_CHECKSUM == 0 {
            Container::parse(bytes)
        } else {
            Container::parse_unchecked(bytes)
        };
        let container = container.map_err(invalid)?;
        if let Some(out) = out {
            out.write(describe(&container, bytes));
        }
        Ok(Vec::new())
    })
}

/// # Safety
/// The description came from [`vkd3d_shader_parse_dxbc`], and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_dxbc(description: Option<&Description>) {
    if let Some(description) = description {
        // SAFETY: This is the function's contract.
        unsafe { heap::free(description.sections) };
    }
}

/// # Safety
/// `sections` is null, or leads to `count` sections.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_serialize_dxbc(
    count: usize,
    sections: *const Section,
    out: Out<'_, Memory>,
    messages: Messages<'_>,
) -> c_int {
    // SAFETY: This is the function's contract.
    let sections = unsafe { items(sections, count) };
    answer(messages, LOG_WARNINGS, || {
        let chunks = sections.iter().map(|section| Chunk {
            tag: Tag(section.tag.to_le_bytes()),
            offset: 0,
            data: section.data.bytes(),
        });
        let chunks = chunks.collect();
        give_code(out, Container { chunks }.to_bytes());
        Ok(Vec::new())
    })
}

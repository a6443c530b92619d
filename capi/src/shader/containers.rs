//! DXBC containers as lists of sections.

use std::ffi::{c_char, c_int};

use hlslc::internal::vkd3d::Fault;
use hlslc_dxbc::{Chunk, Container, Tag};

use super::{LOG_WARNINGS, answer, free, hand_over, hand_over_code, refuse};
use crate::ffi::{Out, items, put};
use crate::includes::Memory;

const IGNORE_CHECKSUM: u32 = 1;

/// `struct vkd3d_shader_dxbc_section_desc`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Section {
    tag: u32,
    data: Memory,
}

/// `struct vkd3d_shader_dxbc_desc`
#[repr(C)]
pub struct Description {
    /// The tag, the checksum and the version.
    header: [u32; 6],
    size: usize,
    count: usize,
    sections: *mut Section,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_parse_dxbc(
    code: Option<&Memory>,
    flags: u32,
    out: Out<'_, Description>,
    messages: Out<'_, *mut c_char>,
) -> c_int {
    answer(messages, LOG_WARNINGS, || {
        let bytes = code.map_or(&[][..], |code| unsafe { code.bytes() });
        let parse = if flags & IGNORE_CHECKSUM == 0 {
            Container::parse
        } else {
            Container::parse_unchecked
        };
        let container = parse(bytes).or_else(|damage| refuse(Fault::InvalidArgument, damage))?;
        let section = |chunk: &Chunk<'_>| Section {
            tag: u32::from_le_bytes(chunk.tag.0),
            data: Memory {
                data: chunk.data.as_ptr(),
                size: chunk.data.len(),
            },
        };
        let sections: Vec<_> = container.chunks.iter().map(section).collect();
        let word = |position: usize| u32::from_le_bytes(bytes.as_chunks().0[position]);
        if let Some(out) = out {
            let (header, size) = (std::array::from_fn(word), word(6) as usize);
            out.write(Description {
                header,
                size,
                count: sections.len(),
                sections: hand_over(&sections),
            });
        }
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_dxbc(description: Option<&Description>) {
    description
        .into_iter()
        .for_each(|description| unsafe { free(description.sections.cast()) });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_serialize_dxbc(
    count: usize,
    sections: *const Section,
    out: Out<'_, Memory>,
    messages: Out<'_, *mut c_char>,
) -> c_int {
    answer(messages, LOG_WARNINGS, || {
        let chunk = |section: &Section| Chunk {
            tag: Tag(section.tag.to_le_bytes()),
            offset: 0,
            data: unsafe { section.data.bytes() },
        };
        let container = Container {
            chunks: unsafe { items(sections, count) }
                .iter()
                .map(chunk)
                .collect(),
        };
        if out.is_some() {
            put(out, hand_over_code(container.to_bytes()));
        }
        Ok(Vec::new())
    })
}

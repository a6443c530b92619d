//! What stands around the text of each instruction: source lines, numbers, offsets and tokens.

use hlslc_common::ListingOptions;
use hlslc_dxbc::{Chunk, Container, Damage, Tag};

use super::debug::DebugNotes;
use super::put;
use crate::token::{Instruction, Opcode};

pub(super) struct Margins<'a> {
    pub options: ListingOptions,
    code: Chunk<'a>,
    debug: DebugNotes,
    /// The number of the next instruction.
    number: u32,
}

impl<'a> Margins<'a> {
    pub fn new(container: &Container<'a>, options: ListingOptions) -> Result<Self, Damage> {
        Ok(Self {
            options,
            code: crate::code_chunk(container)?,
            debug: match options.without_debug_data {
                true => DebugNotes::default(),
                false => container.read_or_default(Tag::SPDB, DebugNotes::read)?,
            },
            number: 0,
        })
    }

    pub fn before_version(&self, out: &mut String) {
        self.position(out, None, 0);
    }

    pub fn before(&mut self, out: &mut String, instruction: &Instruction) {
        let offset = instruction.offset - self.code.offset;
        if instruction.runs() {
            self.debug.before(out, offset);
            self.position(out, Some(self.number), offset);
            // Numbers go by the count in the statistics, which leaves `abort` out.
            if instruction.opcode != Opcode::Abort {
                self.number += 1;
            }
        } else {
            self.position(out, None, offset);
        }
    }

    /// Ends the line of `instruction`.
    pub fn after(&self, out: &mut String, instruction: &Instruction, next: Option<&Instruction>) {
        if self.options.words {
            let end = next.map_or(self.code.data.len(), |next| next.offset - self.code.offset);
            out.push_str("  //");
            for &word in self.code.data[instruction.offset - self.code.offset..end]
                .as_chunks::<4>()
                .0
            {
                put!(out, " {:08x}", u32::from_le_bytes(word));
            }
        }
        if let Some(next) = next.filter(|_| instruction.runs()) {
            self.debug
                .after(out, instruction.opcode, next.offset - self.code.offset);
        }
        out.push('\n');
    }

    fn position(&self, out: &mut String, number: Option<u32>, offset: usize) {
        match number {
            _ if !self.options.instruction_numbers => {}
            Some(number) => put!(
                out,
                "{number:4}{} ",
                if self.options.byte_offsets { ' ' } else { ':' }
            ),
            None => out.push_str("      "),
        }
        if self.options.byte_offsets {
            put!(out, "0x{offset:08X}: ");
        }
    }
}

//! What stands around the text of each instruction: source lines, numbers, offsets and tokens.

use hlslc_common::ListingOptions;
use hlslc_dxbc::lines::SourceLines;
use hlslc_dxbc::{Chunk, Container, Damage, Tag};

use super::{Escaped, put};
use crate::token::{Instruction, Opcode};

pub(super) struct Margins<'a> {
    pub options: ListingOptions,
    code: Chunk<'a>,
    lines: SourceLines,
    /// How many of their runs have been shown.
    shown: usize,
    /// The number of the next instruction.
    number: u32,
}

impl<'a> Margins<'a> {
    pub fn new(container: &Container<'a>, options: ListingOptions) -> Result<Self, Damage> {
        let lines = container.read_or_default(Tag::HLIN, SourceLines::read)?;
        Ok(Self {
            options,
            code: crate::code_chunk(container)?,
            lines,
            shown: 0,
            number: 0,
        })
    }

    pub fn before_version(&self, out: &mut String) {
        self.position(out, None, 0);
    }

    pub fn before(&mut self, out: &mut String, instruction: &Instruction) {
        let offset = instruction.offset - self.code.offset;
        if instruction.runs() {
            self.source_line(out);
            self.position(out, Some(self.number), offset);
            // Source lines go by the count in the statistics, which leaves `abort` out.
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
        out.push('\n');
    }

    fn source_line(&mut self, out: &mut String) {
        let Some(run) = self
            .lines
            .runs
            .get(self.shown)
            .filter(|run| run.first <= self.number)
        else {
            return;
        };
        let before = self.lines.runs[..self.shown].last();
        if before.is_some() {
            out.push('\n');
        }
        put!(out, "#line {}", run.line);
        if before.is_none_or(|before| before.file != run.file) {
            put!(
                out,
                " \"{}\"",
                Escaped(&self.lines.files[run.file as usize])
            );
        }
        out.push('\n');
        self.shown += 1;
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

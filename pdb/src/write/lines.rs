//! Lines: a table for the entry point, and binary annotations for each inlined call.
//!
//! As in FXC, all code has two ranges of the source: its statement, and its expression.

use hlslc_common::extent::Extent;

use super::types::LONGEST_RECORD;
use crate::bytes::Append;
use crate::codeview::{IS_STATEMENT, LINE_BITS, annotation::*};
use crate::{Function, Line, Pdb};

const LAST_LINE: u32 = (1 << LINE_BITS) - 1;
const MOST_FURTHER_LINES: u32 = 0x7f;

fn first_line(extent: Extent) -> u32 {
    extent.first.line.min(LAST_LINE)
}

fn further_lines(extent: Extent) -> u32 {
    let count = extent.last.line.saturating_sub(extent.first.line);
    count.min(MOST_FURTHER_LINES)
}

/// The subsection of the entry point's lines. `files` has the offset of each file's checksum.
pub fn table(pdb: &Pdb, lines: &[Line], files: &[u32]) -> Vec<u8> {
    const HAS_COLUMNS: u16 = 1;
    const BLOCK_HEADER_BYTES: u32 = 12;
    const ENTRY_BYTES: u32 = 12;
    let mut out = Vec::new();
    out.word(0).halves(&[super::SECTION, HAS_COLUMNS]);
    out.word(pdb.code.end);
    for block in lines.chunk_by(|a, b| a.file == b.file) {
        let count = 2 * block.len() as u32;
        let size = BLOCK_HEADER_BYTES + count * ENTRY_BYTES;
        out.words(&[files[block[0].file], count, size]);
        let mut columns = Vec::new();
        for Line { code, extents, .. } in block {
            for (extent, kind) in [(extents.statement, IS_STATEMENT), (extents.expression, 0)] {
                let lines = first_line(extent) | further_lines(extent) << LINE_BITS;
                out.words(&[code.start, lines | kind]);
                columns.halves(&[extent.first.column, extent.last.column]);
            }
        }
        out.extend(columns);
    }
    out
}

/// The state of the machine that runs annotations.
struct Annotator<'a> {
    out: Vec<u8>,
    files: &'a [u32],
    offset: u32,
    file: usize,
    line: u32,
    further_lines: Option<u32>,
    columns: [Option<u16>; 2],
}

impl Annotator<'_> {
    /// A number takes one, two or four bytes, the highest first.
    fn operand(&mut self, value: u32) {
        match value {
            ..0x80 => self.out.push(value as u8),
            0x80..0x4000 => self.out.extend((value as u16 | 0x8000).to_be_bytes()),
            _ => self.out.extend((value | 0xc000_0000).to_be_bytes()),
        }
    }

    fn emit(&mut self, opcode: u8, value: u32) {
        self.out.push(opcode);
        self.operand(value);
    }

    fn move_to(&mut self, file: usize, extent: Extent) {
        if std::mem::replace(&mut self.file, file) != file {
            self.emit(CHANGE_FILE, self.files[file]);
        }
        let further = further_lines(extent);
        if self.further_lines.replace(further) != Some(further) {
            self.emit(CHANGE_LINE_END_DELTA, further);
        }
        let columns = [extent.first.column, extent.last.column];
        for (end, opcode) in [CHANGE_COLUMN_START, CHANGE_COLUMN_END]
            .into_iter()
            .enumerate()
        {
            if self.columns[end].replace(columns[end]) != Some(columns[end]) {
                self.emit(opcode, columns[end].into());
            }
        }
        let line = first_line(extent);
        let before = std::mem::replace(&mut self.line, line);
        if line != before {
            // The sign is the lowest bit.
            let change = line.abs_diff(before) << 1 | u32::from(line < before);
            self.emit(CHANGE_LINE_OFFSET, change);
        }
    }

    /// Adds one range for each line, as long as the annotations stay within `room` bytes.
    fn add_ranges(&mut self, lines: &[Line], extent_of: fn(&Line) -> Extent, room: usize) {
        let continues = |a: &Line, b: &Line| a.code.end == b.code.start;
        for run in lines.chunk_by(continues) {
            // Readers differ on where the offset stands after a length, so each run sets it.
            self.offset = run[0].code.start;
            self.emit(CODE_OFFSET, self.offset);
            let is_alike = |a: &Line, b: &Line| (a.file, extent_of(a)) == (b.file, extent_of(b));
            let mut ranges = run.chunk_by(is_alike).peekable();
            while let Some(range) = ranges.next() {
                let start = range[0].code.start;
                let step = start - std::mem::replace(&mut self.offset, start);
                self.move_to(range[0].file, extent_of(&range[0]));
                let is_full = self.out.len() > room;
                if ranges.peek().is_some() && !is_full {
                    self.emit(CHANGE_CODE_OFFSET, step);
                    continue;
                }
                let length = range[range.len() - 1].code.end - start;
                self.emit(CHANGE_CODE_LENGTH_AND_CODE_OFFSET, length);
                self.operand(step);
                if is_full {
                    return;
                }
            }
        }
    }
}

/// The annotations that give `lines` to a call of `function`. Lines that its record has no room
/// for are left out, so their code shows at the call.
pub fn annotations(function: &Function, lines: &[Line], files: &[u32]) -> Vec<u8> {
    const EXPRESSIONS: u32 = 0;
    /// For the other fields of the record, and for the ranges that pass the limit.
    const MARGIN: usize = 128;
    let mut annotator = Annotator {
        out: Vec::new(),
        files,
        offset: 0,
        file: function.file,
        line: base_line(function),
        further_lines: None,
        columns: [None; 2],
    };
    let room = LONGEST_RECORD - MARGIN;
    annotator.add_ranges(lines, |line| line.extents.statement, room);
    annotator.emit(CHANGE_RANGE_KIND, EXPRESSIONS);
    annotator.add_ranges(lines, |line| line.extents.expression, room);
    annotator.out
}

/// The line that the annotations of a function count from.
pub fn base_line(function: &Function) -> u32 {
    function.line.min(LAST_LINE)
}

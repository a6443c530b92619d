//! Reads lines: the table of the entry point, and the annotations of inlined calls.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::Malformed;
use crate::bytes::Cursor;
use crate::codeview::{IS_STATEMENT, LINE_BITS, annotation::*};

/// A line, and the offset of its file's checksum.
#[derive(Clone, Copy)]
pub struct Position {
    pub file: u32,
    pub line: u32,
}

/// Adds the statements of a table, by the offsets of their code.
pub fn read_table(
    mut table: Cursor<'_>,
    lines: &mut BTreeMap<u32, Position>,
) -> Result<(), Malformed> {
    const BLOCK_HEADER_BYTES: usize = 12;
    let [base, _, _] = table.words()?;
    while !table.is_empty() {
        let [file, count, size] = table.words()?;
        let mut block = Cursor(table.take((size as usize).saturating_sub(BLOCK_HEADER_BYTES))?);
        for _ in 0..count {
            let [offset, word] = block.words()?;
            if word & IS_STATEMENT != 0 {
                let line = word & ((1 << LINE_BITS) - 1);
                lines.insert(base.wrapping_add(offset), Position { file, line });
            }
        }
    }
    Ok(())
}

fn operand(code: &mut Cursor<'_>) -> Result<u32, Malformed> {
    let first = code.byte()?;
    let (high, more) = match first {
        ..0x80 => (first, 0),
        0x80..0xc0 => (first & 0x3f, 1),
        _ => (first & 0x1f, 3),
    };
    let rest = code.take(more)?.iter();
    Ok(rest.fold(high.into(), |value, &byte| value << 8 | u32::from(byte)))
}

fn moved(line: u32, change: u32) -> u32 {
    match change & 1 {
        0 => line.wrapping_add(change >> 1),
        _ => line.wrapping_sub(change >> 1),
    }
}

/// Runs annotations from `offset` and `position`, and gives the code of each statement.
pub fn run_annotations(
    mut code: Cursor<'_>,
    mut offset: u32,
    mut position: Position,
) -> Result<Vec<(Range<u32>, Position)>, Malformed> {
    const STATEMENTS: u32 = 1;
    let mut ranges: Vec<(Range<u32>, Position)> = Vec::new();
    let mut base = 0u32;
    let mut is_statement = true;
    while let Ok(opcode) = code.byte()
        && opcode != END
    {
        let value = operand(&mut code)?;
        let mut length = 0;
        let mut step = None;
        match opcode {
            CODE_OFFSET => offset = value,
            CHANGE_CODE_OFFSET_BASE => base = value,
            CHANGE_CODE_OFFSET => step = Some(value),
            CHANGE_CODE_LENGTH => {
                if let Some((last, _)) = ranges.last_mut().filter(|_| is_statement) {
                    last.end = last.start.saturating_add(value);
                }
                offset = offset.wrapping_add(value);
            }
            CHANGE_FILE => position.file = value,
            CHANGE_LINE_OFFSET => position.line = moved(position.line, value),
            CHANGE_RANGE_KIND => is_statement = value == STATEMENTS,
            CHANGE_CODE_OFFSET_AND_LINE_OFFSET => {
                position.line = moved(position.line, value >> 4);
                step = Some(value & 0xf);
            }
            CHANGE_CODE_LENGTH_AND_CODE_OFFSET => {
                length = value;
                step = Some(operand(&mut code)?);
            }
            _ => {}
        }
        offset = offset.wrapping_add(step.unwrap_or(0));
        if step.is_some() && is_statement {
            let start = base.wrapping_add(offset);
            // A range that has no length reaches to the next.
            if let Some((last, _)) = ranges.last_mut().filter(|(last, _)| last.is_empty()) {
                last.end = start;
            }
            ranges.push((start..start.saturating_add(length), position));
        }
    }
    Ok(ranges)
}

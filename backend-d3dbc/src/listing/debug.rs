//! What the debug comment adds to a listing: `#line` marks, and the variables that each instruction
//! writes.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

use crate::debug_table::{DebugTable, DebugVariable, SourceLine, Write};

/// FXC writes no mark for a line that is this near to the one before, and this near to the last mark.
const NEAR_LINE: u32 = 2;
const NEAR_MARK: u32 = 10;

pub(super) struct DebugNotes<'a> {
    table: &'a DebugTable,
    /// By instruction. As in FXC, the last variable that it writes is shown.
    writes: BTreeMap<u32, (&'a DebugVariable, &'a Write)>,
    last: Option<SourceLine>,
    marked: u32,
}

/// A name from the binary, which must not end its line.
fn escaped(name: &str) -> String {
    match name.contains(char::is_control) {
        true => name.escape_debug().to_string(),
        false => name.into(),
    }
}

impl<'a> DebugNotes<'a> {
    pub fn new(table: &'a DebugTable) -> Self {
        let mut writes = BTreeMap::new();
        for variable in &table.variables {
            for write in &variable.writes {
                writes.insert(write.instruction, (variable, write));
            }
        }
        Self {
            table,
            writes,
            last: None,
            marked: 0,
        }
    }

    pub fn before(&mut self, out: &mut Formatter<'_>, index: usize) -> fmt::Result {
        let Some(&Some(now)) = self.table.lines.get(index) else {
            return Ok(());
        };
        let before = self.last.replace(now).filter(|last| last.file == now.file);
        let is_near = |last: SourceLine| {
            now.line.abs_diff(last.line) <= NEAR_LINE && now.line.abs_diff(self.marked) <= NEAR_MARK
        };
        if before.is_some_and(is_near) {
            return Ok(());
        }
        self.marked = now.line;
        write!(out, "\n#line {}", now.line)?;
        if before.is_none() {
            let name = escaped(&self.table.files[usize::from(now.file)]);
            write!(out, " \"{name}\"")?;
        }
        writeln!(out)
    }

    pub fn after(&self, out: &mut Formatter<'_>, index: usize) -> fmt::Result {
        let Some((variable, write)) = self.writes.get(&(index as u32)) else {
            return Ok(());
        };
        out.write_str("  // ")?;
        if variable.scope.as_ref() != Some(&self.table.entry) {
            let scope = variable.scope.as_deref().unwrap_or("");
            write!(out, "{}::", escaped(scope))?;
        }
        let components = write.components.iter().flatten().map(u16::to_string);
        let components = components.collect::<Vec<_>>().join(",");
        write!(out, "{}<{components}>", escaped(&variable.name))
    }
}

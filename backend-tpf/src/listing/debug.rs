//! What a PDB adds to a listing: `#line` marks, and comments that say which variable a register has
//! come to hold.

use std::collections::BTreeMap;

use hlslc_dxbc::{Chunk, Damage};
use hlslc_pdb::{Annotations, Located, Register};

use super::{Escaped, operand, put};
use crate::token::{File, Opcode};

#[derive(Default)]
pub(super) struct DebugNotes {
    annotations: Annotations,
    /// The variables, by the offset at which they come to be in their registers.
    arrivals: BTreeMap<u32, Vec<usize>>,
    /// The file and the line of the last mark.
    shown: Option<(usize, u32)>,
    has_begun: bool,
}

impl DebugNotes {
    pub fn read(chunk: Chunk<'_>) -> Result<Self, Damage> {
        let annotations = hlslc_pdb::read(chunk.data).map_err(|why| chunk.damage(0, why))?;
        let mut arrivals = BTreeMap::<_, Vec<_>>::new();
        for (index, variable) in annotations.variables.iter().enumerate() {
            if !variable.opens_scope {
                arrivals.entry(variable.code.start).or_default().push(index);
            }
        }
        Ok(Self {
            annotations,
            arrivals,
            ..Self::default()
        })
    }

    fn arriving(&self, offset: usize) -> impl Iterator<Item = &Located> {
        let indices = self.arrivals.get(&(offset as u32)).into_iter().flatten();
        indices.map(|&index| &self.annotations.variables[index])
    }

    /// Writes the lines that precede the instruction at `offset`, which is one that runs.
    pub fn before(&mut self, out: &mut String, offset: usize) {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let follows_comment = is_first && self.initial_locations(out, offset);
        let Some(line) = self.annotations.lines.get(&(offset as u32)) else {
            return;
        };
        let before = self.shown.replace((line.file, line.line));
        if before == self.shown {
            return;
        }
        if !follows_comment {
            out.push('\n');
        }
        put!(out, "#line {}", line.line);
        if before.is_none_or(|(file, _)| file != line.file) {
            let name = &self.annotations.files[line.file].name;
            put!(out, " \"{}\"", Escaped(name));
        }
        out.push('\n');
    }

    /// One line for each register, and one for all arrays. Returns whether there are any.
    fn initial_locations(&self, out: &mut String, offset: usize) -> bool {
        let row = |Located { register, .. }: &Located| {
            let is_array = register.file == File::IndexableTemp as u16;
            let number = register.number.filter(|_| !is_array);
            (
                register.vertex,
                register.number.is_some(),
                register.file,
                number,
            )
        };
        let mut variables: Vec<_> = self.arriving(offset).collect();
        if variables.is_empty() {
            return false;
        }
        variables.sort_by_key(|it| row(it));
        out.push_str("//\n// Initial variable locations:\n");
        let rows = variables.chunk_by(|a, b| row(a) == row(b));
        let rows: Vec<_> = rows.map(|row| describe(row.iter().copied())).collect();
        put!(out, "//   {}\n//\n", rows.join("; \n//   "));
        true
    }

    /// Writes the comment of the instruction that ends at `offset`.
    pub fn after(&self, out: &mut String, opcode: Opcode, offset: usize) {
        let comment = describe(self.arriving(offset));
        if !comment.is_empty() {
            // An `else` brings back what the first arm had changed.
            let lead = if opcode == Opcode::Else {
                "Prior locations: "
            } else {
                ""
            };
            put!(out, "  // {lead}{comment}");
        }
    }
}

fn describe<'a>(variables: impl Iterator<Item = &'a Located>) -> String {
    let one = |it: &Located| format!("{} <- {}", name_of(it.register), Escaped(&it.name));
    variables.map(one).collect::<Vec<_>>().join("; ")
}

fn name_of(register: Register) -> String {
    let file = File::from_number(register.file.into());
    let mut name = file.map_or("?", File::name).to_owned();
    let out = &mut name;
    match (register.vertex, register.number) {
        (Some(vertex), Some(number)) => put!(out, "[{vertex}][{number}]"),
        (_, Some(number)) => put!(out, "{number}"),
        (_, None) => {}
    }
    if file != Some(File::IndexableTemp) {
        put!(out, ".{}", operand::letter(register.component));
    }
    name
}

//! Lays constant tables out in the immediate constant buffer. Narrow tables share rows, side by
//! side.
//!
//! This is strip packing with the bottom-left rule: the widest tables go first, each into the
//! columns where it starts lowest. Equal tables are stored once.

use std::cmp::Reverse;

use hlslc_vsir::{Op, Program, Variable, VariableId};

/// Where lane 0 of a table's row 0 is.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    pub row: u32,
    pub component: u8,
}

/// The immediate constant buffer.
#[derive(Default)]
pub(super) struct Tables {
    /// By variable.
    origins: Vec<Origin>,
    pub rows: Vec<[u32; 4]>,
}

impl Tables {
    pub fn new(program: &Program) -> Self {
        let mut tables = Self {
            origins: vec![Origin::default(); program.variables.len()],
            rows: Vec::new(),
        };
        let mut read = tables_read(program);
        read.sort_by_key(|&(id, width)| (Reverse(width), Reverse(program.variables[id].rows)));
        // By column: the first free row.
        let mut heights = [0; 4];
        for (position, &(id, width)) in read.iter().enumerate() {
            let variable = &program.variables[id];
            let is_twin = |(other, _): &&(VariableId, _)| {
                let other = &program.variables[*other];
                other.rows == variable.rows && other.initial == variable.initial
            };
            tables.origins[id.index()] = match read[..position].iter().find(is_twin) {
                Some(&(twin, _)) => tables.origin(twin),
                None => tables.place(variable, width, &mut heights),
            };
        }
        tables
    }

    pub fn origin(&self, table: VariableId) -> Origin {
        self.origins[table.index()]
    }

    fn place(&mut self, table: &Variable, width: usize, heights: &mut [usize; 4]) -> Origin {
        let first_row = |column: usize| {
            heights[column..column + width]
                .iter()
                .copied()
                .max()
                .unwrap_or(0)
        };
        // Two lanes may be a double, which has to be in `xy` or `zw`.
        let column = (0..=4 - width)
            .step_by(width)
            .min_by_key(|&column| first_row(column))
            .unwrap_or(0);
        let start = first_row(column);
        let end = start + table.rows as usize;
        heights[column..column + width].fill(end);
        self.rows.resize(self.rows.len().max(end), [0; 4]);
        for (row, lanes) in self.rows[start..end].iter_mut().zip(&table.initial) {
            row[column..column + width].copy_from_slice(&lanes[..width]);
        }
        Origin {
            row: start as u32,
            component: column as u8,
        }
    }
}

/// The tables that the code reads, each with the number of lanes up to the last that is read.
fn tables_read(program: &Program) -> Vec<(VariableId, usize)> {
    if program.variables.len() == 0 {
        return Vec::new();
    }
    let mut widths = vec![0; program.variables.len()];
    for function in program.roots().map(|id| &program.functions[id]) {
        for value in function.uses() {
            if let Op::Table { variable, .. } = function.op(value) {
                widths[variable.index()] = widths[variable.index()].max(value.lane() + 1);
            }
        }
    }
    program
        .variables
        .iter()
        .map(|(id, _)| id)
        .zip(widths)
        .filter(|&(_, width)| width != 0)
        .collect()
}

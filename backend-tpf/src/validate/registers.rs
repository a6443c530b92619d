//! Checks each register that code names against its declaration.

use super::{Checked, Rule, Scope, require};
use crate::token::{File, Operand, Selection};

/// A computed index is one component of a temporary or of a temporary array, with no modifier.
fn can_index(index: &Operand) -> bool {
    let is_temporary = matches!(index.file, File::Temp | File::IndexableTemp);
    is_temporary
        && matches!(index.selection, Selection::Select(_))
        && !index.negate
        && !index.absolute
}

impl Scope<'_> {
    /// `components` are those that the instruction reads or writes.
    pub fn check_register(self, operand: &Operand, components: u8) -> Checked {
        let file = operand.file;
        let name = operand.file.name();
        for (_, index) in &operand.relative {
            require(can_index(index), Rule::Index(name))?;
            self.check_register(index, index.selection.mask())?;
        }
        let is_fixed = |dimension| operand.relative(dimension).is_none();
        let has_indices = |count: u8| require(operand.dimensions == count, Rule::Index(name));
        let declared = |is_declared| require(is_declared, Rule::Undeclared(name));
        let inside = |dimension: usize, count| {
            require(
                !is_fixed(dimension) || operand.values[dimension] < count,
                Rule::OutOfRange(name),
            )
        };
        match file {
            File::Immediate32 | File::Immediate64 | File::Null | File::Rasterizer => has_indices(0),
            File::Temp => {
                has_indices(1)?;
                require(is_fixed(0), Rule::Index(name))?;
                declared(operand.values[0] < self.locals.temps)
            }
            File::IndexableTemp => {
                has_indices(2)?;
                require(is_fixed(0), Rule::Index(name))?;
                let array = self
                    .locals
                    .arrays
                    .get(&operand.values[0])
                    .ok_or(Rule::Undeclared(name))?;
                declared(components >> array.components == 0)?;
                inside(1, array.rows)
            }
            File::ImmediateBuffer => {
                has_indices(1)?;
                inside(
                    0,
                    self.globals.immediate_rows.ok_or(Rule::Undeclared(name))?,
                )
            }
            File::Stream => {
                has_indices(1)?;
                declared(
                    operand.values[0] < 4 && self.globals.streams >> operand.values[0] & 1 != 0,
                )
            }
            File::Interface => {
                has_indices(2)?;
                let interface = self
                    .globals
                    .interfaces
                    .get(&operand.values[0])
                    .ok_or(Rule::Undeclared(name))?;
                require(is_fixed(1) || interface.is_indexed, Rule::Index(name))?;
                inside(1, interface.slots)
            }
            File::This => declared(!self.globals.interfaces.is_empty()),
            // `Layout::called_from` finds labels.
            File::Label => has_indices(1),
            File::ConstantBuffer
            | File::Resource
            | File::Unordered
            | File::Sampler
            | File::Shared => self.check_bound(operand),
            _ => self
                .locals
                .ports
                .check_use(self.profile, operand, components),
        }
    }

    fn check_bound(self, operand: &Operand) -> Checked {
        let name = operand.file.name();
        let has_range = self.profile.at_least(5, 1) && operand.file != File::Shared;
        let has_rows = operand.file == File::ConstantBuffer;
        let dimensions = 1 + usize::from(has_range) + usize::from(has_rows);
        require(operand.indices().len() == dimensions, Rule::Index(name))?;
        if operand.relative(0).is_some() {
            // The `this` register of a class instance says where its resources are (7.11).
            return require(
                !self.globals.interfaces.is_empty() && operand.file != File::Shared,
                Rule::Index(name),
            );
        }
        let binding = self
            .globals
            .binding(operand)
            .ok_or(Rule::Undeclared(name))?;
        if has_range && operand.relative(1).is_none() {
            require(
                (binding.first..=binding.last).contains(&operand.values[1]),
                Rule::OutOfRange(name),
            )?;
        }
        match (has_rows, operand.relative(dimensions - 1)) {
            (false, _) => Ok(()),
            (true, Some(_)) => require(binding.is_indexed, Rule::Mismatch(name)),
            // A size of zero stands for an unknown one (22.3.3).
            (true, None) => require(
                binding.rows == 0 || operand.values[dimensions - 1] < binding.rows,
                Rule::OutOfRange(name),
            ),
        }
    }
}

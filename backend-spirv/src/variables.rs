//! Arrays that belong to one invocation. The pass `guard-indices` has kept their indices in bounds.

use hlslc_vsir::{InstId, Value, Variable, VariableId};
use spirv::{Op, StorageClass};

use crate::encoder::{Id, Scalar};
use crate::values::scalar_of;
use crate::writer::Writer;

const PRIVATE: StorageClass = StorageClass::Private;
/// The most rows that one constant has room for.
const MOST_INITIAL_ROWS: u32 = 65532;

/// The declaration of a [`Variable`].
#[derive(Clone, Copy)]
pub struct LocalArray {
    variable: Id,
    /// The constant that it starts as.
    initial: Option<Id>,
}

/// The type of a row's components, and their number.
fn row_type(variable: &Variable) -> (Scalar, usize) {
    (scalar_of(variable.ty), variable.lanes.clamp(1, 4).into())
}

impl Writer<'_> {
    /// The variable of an array, which is declared at its first use.
    fn local_array(&mut self, id: VariableId) -> Id {
        if let Some(known) = self.arrays[id.index()] {
            return known.variable;
        }
        let declared = &self.program.variables[id];
        let (scalar, lanes) = row_type(declared);
        let row = self.out.vector(scalar, lanes);
        let ty = self.out.array(row, declared.rows.max(1));
        let initial = self.initial_value(id, ty);
        let variable = self.out.variable(PRIVATE, ty, initial);
        self.out.name(variable, &declared.name);
        self.describe_array(id, variable);
        self.arrays[id.index()] = Some(LocalArray { variable, initial });
        variable
    }

    fn initial_value(&mut self, id: VariableId, ty: Id) -> Option<Id> {
        let variable = &self.program.variables[id];
        if variable.initial.is_empty() {
            // An array that is never written reads as zeros.
            let is_written = self.survey.written[id.index()];
            return (!is_written).then(|| self.out.global(Op::ConstantNull, ty, &[]));
        }
        if variable.rows > MOST_INITIAL_ROWS {
            self.refuse(format!(
                "SPIR-V allows at most {MOST_INITIAL_ROWS} rows in an initialised array"
            ));
            return None;
        }
        let (scalar, lanes) = row_type(variable);
        let mut rows = Vec::with_capacity(variable.rows as usize);
        for index in 0..variable.rows.max(1) as usize {
            let row = variable.initial.get(index).unwrap_or(&[0; 4]);
            rows.push(self.out.constant_vector(scalar, &row[..lanes]));
        }
        Some(self.out.global(Op::ConstantComposite, ty, &rows))
    }

    /// Gives the arrays that code writes their initial values again.
    pub fn reset_arrays(&mut self) {
        for (array, &is_written) in self.arrays.iter().zip(&self.survey.written) {
            if is_written
                && let Some(LocalArray {
                    variable,
                    initial: Some(initial),
                }) = *array
            {
                self.out.effect(Op::Store, &[variable, initial]);
            }
        }
    }

    /// The path to row `row + index`. There is none to a fixed row out of bounds, which would make
    /// the module invalid.
    fn row_path(&mut self, variable: VariableId, row: u32, index: Value) -> Option<[Id; 2]> {
        if let Some(fixed) = self.constant_or_zero(index)
            && row.wrapping_add(fixed) >= self.program.variables[variable].rows
        {
            return None;
        }
        let array = self.local_array(variable);
        let index = self.optional(index);
        Some([array, self.out.offset(index, row)])
    }

    pub fn load_row(&mut self, id: InstId, variable: VariableId, row: u32, index: Value) {
        let (scalar, lanes) = row_type(&self.program.variables[variable]);
        let Some(path) = self.row_path(variable, row, index) else {
            return self.set_lanes(id, scalar, |_, _| None);
        };
        let ty = self.out.vector(scalar, lanes);
        let loaded = self.out.load(PRIVATE, ty, &path);
        self.set_vector(id, loaded, scalar, lanes);
    }

    pub fn store_row(&mut self, variable: VariableId, row: u32, args: &[Value]) {
        let (scalar, lanes) = row_type(&self.program.variables[variable]);
        if let Some(path) = self.row_path(variable, row, args[0]) {
            self.store_lanes(PRIVATE, &path, scalar, &args[1..][..lanes]);
        }
    }
}

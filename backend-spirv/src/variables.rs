//! Arrays that belong to one invocation.
//!
//! Each has one row more than it declares. An index out of bounds is sent there, so it reads zero and harms nothing.

use hlslc_vsir::{InstId, Value, VariableId};
use spirv::{GlslStd450Op, Op, StorageClass};

use crate::encoder::{Id, Scalar};
use crate::writer::{Writer, scalar_of};

const PRIVATE: StorageClass = StorageClass::Private;
/// The most rows that one constant has room for.
const MOST_INITIAL_ROWS: u32 = 65531;

impl Writer<'_> {
    fn row_shape(&self, variable: VariableId) -> (Scalar, usize) {
        let variable = &self.program.variables[variable];
        (scalar_of(variable.ty), variable.lanes.clamp(1, 4).into())
    }

    fn private_array(&mut self, id: VariableId) -> Id {
        if self.variables[id.index()].0 == 0 {
            let (variable, (scalar, lanes)) = (&self.program.variables[id], self.row_shape(id));
            let row = self.out.vector(scalar, lanes);
            let array = self.out.array(row, variable.rows.saturating_add(1));
            let initial = if variable.initial.is_empty() {
                (!self.survey.written[id.index()])
                    .then(|| self.out.global(Op::ConstantNull, array, &[]))
            } else if variable.rows > MOST_INITIAL_ROWS {
                self.refuse(format!(
                    "SPIR-V allows at most {MOST_INITIAL_ROWS} rows in an initialised array"
                ));
                None
            } else {
                let rows = variable
                    .initial
                    .iter()
                    .take(variable.rows as usize)
                    .chain(std::iter::repeat(&[0; 4]));
                let rows = rows.take(variable.rows as usize + 1);
                let rows: Vec<Id> = rows
                    .map(|row| self.out.constant_vector(scalar, &row[..lanes]))
                    .collect();
                Some(self.out.global(Op::ConstantComposite, array, &rows))
            };
            let declared = self.out.variable(PRIVATE, array, initial);
            self.out.name(declared, &variable.name);
            self.variables[id.index()] = (declared, initial.unwrap_or(0));
        }
        self.variables[id.index()].0
    }

    /// Gives the arrays that code has changed their initial values again.
    pub fn reset_variables(&mut self) {
        for (&(variable, initial), &written) in self.variables.iter().zip(&self.survey.written) {
            if written && initial != 0 {
                self.out.effect(Op::Store, &[variable, initial]);
            }
        }
    }

    fn row_index(&mut self, variable: VariableId, row: u32, index: Value) -> Id {
        let spare = self.program.variables[variable].rows;
        let Some(index) = self.optional(index) else {
            return self.out.uint(row.min(spare));
        };
        let operands = [self.out.offset(Some(index), row), self.out.uint(spare)];
        self.out.glsl(GlslStd450Op::UMin, Scalar::Uint, &operands)
    }

    pub fn load_row(&mut self, id: InstId, variable: VariableId, row: u32, index: Value) {
        let ((scalar, lanes), rows) = (
            self.row_shape(variable),
            self.program.variables[variable].rows,
        );
        let path = [
            self.private_array(variable),
            self.row_index(variable, row, index),
        ];
        let ty = self.out.vector(scalar, lanes);
        let loaded = self.out.load(PRIVATE, ty, &path);
        if !self.survey.written[variable.index()] || (index.is_none() && row < rows) {
            return self.split(id, loaded, scalar, lanes);
        }
        let (spare, zero) = (self.out.uint(rows), self.out.constant(scalar, 0));
        let is_outside = self.out.op(Op::IEqual, Scalar::Bool, &[path[1], spare]);
        self.set_lanes(id, scalar, |this, lane| {
            let component =
                (lane < lanes).then(|| this.out.extract(scalar, loaded, lanes, lane))?;
            Some(this.out.select(scalar, is_outside, zero, component))
        });
    }

    pub fn store_row(&mut self, variable: VariableId, row: u32, args: &[Value]) {
        let (scalar, lanes) = self.row_shape(variable);
        let path = [
            self.private_array(variable),
            self.row_index(variable, row, args[0]),
        ];
        self.store_lanes(PRIVATE, &path, scalar, &args[1..][..lanes]);
    }

    /// Writes the values that are present to the vector that `path` leads to, which has a component for each value.
    pub fn store_lanes(
        &mut self,
        class: StorageClass,
        path: &[Id],
        scalar: Scalar,
        values: &[Value],
    ) {
        if values.iter().all(|value| value.is_some()) {
            let (vector, ty) = (
                self.vector(values, scalar),
                self.out.vector(scalar, values.len()),
            );
            return self.out.store(class, ty, path, vector);
        }
        for (lane, &value) in (0..).zip(values).filter(|(_, value)| value.is_some()) {
            let (value, ty) = (self.value_as(value, scalar), self.out.scalar(scalar));
            let path: smallvec::SmallVec<[Id; 4]> =
                path.iter().copied().chain([self.out.uint(lane)]).collect();
            self.out.store(class, ty, &path, value);
        }
    }
}

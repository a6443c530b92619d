//! Compiles the expression of a state into code for the loader.

use hlslc_common::{Diag, Reported};
use hlslc_hir::{ExprId, Module, TypeId};
use hlslc_vsir::ElementId;

use super::Builder;
use super::values::{first_unresolved, stored_scalar};
use crate::expression::{Code, Conversion, Purpose, Results, select};
use crate::number::Scalar;

impl Builder<'_> {
    /// The code for a state of `fx_2_0`. Each vector, and each column of a matrix, goes to a
    /// register of its own.
    pub(super) fn legacy_code(&mut self, id: ExprId) -> Result<Code, Reported> {
        let offsets = register_offsets(self.module, self.module[id].ty);
        let destination = |element, lane| match offsets.get(component(element, lane) as usize) {
            Some(&offset) => offset..offset + 1,
            None => 0..0,
        };
        let results = Results {
            destination: &destination,
            conversion: None,
        };
        self.code(id, Purpose::State, &results)
    }

    /// The code for a state of a later effect, which takes `count` numbers of the type `wanted`. A
    /// scalar is repeated, and a longer vector is cut short.
    pub(super) fn typed_code(
        &mut self,
        id: ExprId,
        wanted: Scalar,
        count: u32,
    ) -> Result<Code, Reported> {
        let numeric = self.module[id].ty.numeric();
        let is_scalar = numeric.is_some_and(|numeric| numeric.components() == 1);
        let destination = |element, lane| {
            if is_scalar {
                return 0..count;
            }
            let position = component(element, lane);
            position..count.min(position + 1)
        };
        let given = numeric.and_then(|numeric| stored_scalar(numeric.scalar));
        let results = Results {
            destination: &destination,
            conversion: given.map(|from| Conversion { from, to: wanted }),
        };
        self.code(id, Purpose::TypedState, &results)
    }

    fn code(
        &mut self,
        id: ExprId,
        purpose: Purpose,
        results: &Results<'_>,
    ) -> Result<Code, Reported> {
        if let Some((name, span)) = first_unresolved(self.module, id) {
            let message = format!("'{name}' is not declared");
            return Err(self.diagnostics.error(span, Diag::Undeclared, message));
        }
        let program = self.host.expression(id, self.diagnostics)?;
        select(&program, purpose, results, self.diagnostics)
    }
}

/// Which component of the expression a lane of an output of [`super::Host::expression`] holds.
fn component(element: ElementId, lane: u32) -> u32 {
    element.index() as u32 * 4 + lane
}

/// For each component of `ty`, with matrices row by row: its lane among the result's registers.
fn register_offsets(module: &Module, ty: TypeId) -> Vec<u32> {
    let mut offsets = Vec::new();
    let mut first = 0;
    module.for_each_leaf(ty, &mut |leaf| {
        let Some(numeric) = leaf.numeric() else {
            return;
        };
        let columns = u32::from(numeric.columns);
        let column_stride = if numeric.is_matrix() { 4 } else { 1 };
        for position in 0..numeric.components() {
            let row = position / columns;
            let column = position % columns;
            offsets.push(first + column * column_stride + row);
        }
        first += (columns * column_stride).next_multiple_of(4);
    });
    offsets
}

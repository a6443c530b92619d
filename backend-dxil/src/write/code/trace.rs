//! Notes where the variables of the source take their values. None of this emits anything.

use hlslc_vsir::debug::{Binding, Held};
use rustc_hash::FxHashMap;

use super::Emitter;
use crate::llvm::Value;
use crate::write::debug::Assignment;

impl Emitter<'_, '_> {
    pub(super) fn trace_binding(&mut self, binding: Binding) {
        let graph = &mut self.b.graph;
        if let Some(trace) = &mut graph.trace {
            trace.assignments.push(Assignment {
                binding,
                node: self.b.node,
                before: graph.body.insts.next_id(),
                value: None,
            });
        }
    }

    /// Completes the trace. It has to wait for the whole function, since an input or a uniform is
    /// only read when code first needs it.
    pub(super) fn find_assigned_values(&mut self) {
        let Some(trace) = &mut self.b.graph.trace else {
            return;
        };
        let function = self.function;
        let mut selected = FxHashMap::default();
        for (id, inst) in function.insts.iter() {
            for lane in id.lanes().into_iter().take(inst.lanes()) {
                let value = self.values[lane.index()];
                selected.extend(value.map(|value| (Held::of(function, lane), value)));
            }
        }
        selected.remove(&Held::Nothing);
        for assignment in &mut trace.assignments {
            let held = &mut assignment.binding.held;
            match selected.get(held) {
                Some(&Value::Inst(id)) => assignment.value = Some(id),
                Some(&value) if let Some(bits) = self.b.module.number(value) => {
                    *held = Held::Constant(bits);
                }
                _ => {}
            }
        }
        for (&(variable, lane), &array) in &self.variables {
            if let Value::Inst(id) = array {
                trace.arrays.push((variable, lane, id));
            }
        }
        trace.arrays.sort_unstable();
    }
}

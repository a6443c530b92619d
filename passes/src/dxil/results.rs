//! Makes an exported function write a scalar or vector result once, just before its one return.
//! DXIL returns such a result by value, and lowering stores it wherever the source returns.

use std::ops::Range;

use hlslc_common::data_type::{DataType, FieldAccess};
use hlslc_vsir::{Builder, Inst, Op, Program, Record, RecordId, RecordRole, Slot, Type, Value};

use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "sink-results",
    "Makes an exported function write its result once, where it returns.",
    run,
)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let found = program
        .records
        .iter()
        .find(|(_, it)| it.role == RecordRole::Parameters);
    let Some((record, Record { ty, .. })) = found else {
        return Ok(false);
    };
    let is_by_value =
        |it: &DataType| !it.is_struct() && !it.is_matrix() && it.dimensions.is_empty();
    let Some(result) = ty
        .fields
        .last()
        .filter(|it| it.access.contains(FieldAccess::RESULT) && is_by_value(&it.ty))
    else {
        return Ok(false);
    };
    let components = ty.components() - result.ty.components()..ty.components();
    let ty = result.ty.scalar.into();
    let Some(entry) = program
        .entry
        .filter(|&id| program.functions[id].blocks.len() > 1)
    else {
        return Ok(false);
    };
    let mut sinker = Sinker {
        record,
        components,
        ty,
        slots: Vec::new(),
    };
    program.functions[entry] = rebuild(&program.functions[entry], Folding::Exact, &mut sinker);
    Ok(true)
}

struct Sinker {
    record: RecordId,
    /// Those of the result, each of which has a slot.
    components: Range<u32>,
    ty: Type,
    slots: Vec<Slot>,
}

impl Rewrite<'_> for Sinker {
    fn begin(&mut self, builder: &mut Builder) {
        self.slots = self
            .components
            .clone()
            .map(|_| builder.new_internal_slot(self.ty))
            .collect();
    }

    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let (Op::LoadRecord { record, component } | Op::StoreRecord { record, component }) =
            inst.op
        else {
            return None;
        };
        let position = component
            .checked_sub(self.components.start)
            .filter(|_| record == self.record)?;
        let slot = *self.slots.get(position as usize)?;
        if let Some(&value) = args.get(Record::MOST_INDICES) {
            builder.set(slot, value);
        }
        Some([builder.get(slot); 4])
    }

    fn merges_returns(&self) -> bool {
        true
    }

    fn end(&mut self, builder: &mut Builder) {
        for (component, &slot) in self.components.clone().zip(&self.slots) {
            let mut args = [Value::NONE; Record::MOST_INDICES + 1];
            args[Record::MOST_INDICES] = builder.get(slot);
            builder.effect(
                Op::StoreRecord {
                    record: self.record,
                    component,
                },
                &args,
            );
        }
    }
}

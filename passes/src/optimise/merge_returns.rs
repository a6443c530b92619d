//! Gives an entry point one return, with all outputs written just before it, for Direct3D 9, which has no other kind.

use hlslc_vsir::{Builder, Inst, Op, Program, Slot, Terminator, Type, Value};
use indexmap::IndexMap;

use super::rebuild::{Rewrite, rebuild};
use super::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "merge-returns",
    "Turns early returns into flags on targets that cannot return early.",
    run,
)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    if !program.profile.is_d3d9() && !program.profile.is_level9() {
        return Ok(false);
    }
    Ok(replace_functions(program, |_, function| {
        function
            .blocks
            .iter()
            .rev()
            .skip(1)
            .find(|(_, block)| matches!(block.terminator, Terminator::Return(_)))?;
        let mut outputs = IndexMap::new();
        for id in function
            .placed()
            .filter(|&id| matches!(function[id].op, Op::Output(_)))
        {
            let (lanes, _) = outputs
                .entry(function[id].op)
                .or_insert(([None; 4], function[id].span));
            for (lane, &value) in lanes
                .iter_mut()
                .zip(function.args(id))
                .filter(|(_, value)| value.is_some())
            {
                *lane = Some(function.ty(value));
            }
        }
        Some(rebuild(
            function,
            true,
            &mut Outputs {
                types: outputs,
                slots: None,
            },
        ))
    }))
}

struct Outputs {
    /// For each output operation, the types of the lanes that it ever writes, and its first place in the source.
    types: IndexMap<Op, ([Option<Type>; 4], hlslc_common::Span)>,
    /// The first of four slots an output.
    slots: Option<Slot>,
}

impl Rewrite<'_> for Outputs {
    fn begin(&mut self, builder: &mut Builder) {
        self.slots = Some(builder.next_slot());
        for ty in self.types.values().flat_map(|(lanes, _)| lanes) {
            builder.new_slot(ty.unwrap_or_default());
        }
    }

    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let first = self.slots?.offset(4 * self.types.get_index_of(&inst.op)?);
        for (lane, &value) in args.iter().enumerate().filter(|(_, value)| value.is_some()) {
            builder.set(first.offset(lane), value);
        }
        Some([Value::NONE; 4])
    }

    fn merges_returns(&self) -> bool {
        true
    }

    fn end(&mut self, builder: &mut Builder) {
        let Some(slots) = self.slots else { return };
        for (position, (&op, &(lanes, span))) in self.types.iter().enumerate() {
            let values = [0, 1, 2, 3].map(|lane| {
                lanes[lane].map_or(Value::NONE, |_| {
                    builder.get(slots.offset(4 * position + lane))
                })
            });
            builder.span = span;
            builder.effect(op, &values);
        }
    }
}

//! Gives an entry point one return, with all outputs written just before it, for a target that
//! cannot return early. Until then the outputs are held in slots.

use hlslc_common::Span;
use hlslc_vsir::{Builder, Function, Inst, Op, Program, Slot, Terminator, Type, Value};
use indexmap::IndexMap;

use super::rebuild::{Folding, Rewrite, rebuild};
use super::replace_functions;
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "merge-returns",
    "Turns early returns into flags on targets that cannot return early.",
    run,
)
.required();

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    if Target::of(program.profile).early_returns {
        return Ok(false);
    }
    Ok(replace_functions(program, |_, function| {
        let all_but_last = function.blocks.iter().rev().skip(1);
        let early_returns = all_but_last
            .filter(|(_, block)| matches!(block.terminator, Terminator::Return(_)))
            .count();
        if early_returns == 0 {
            return None;
        }
        context.count("returns-merged", early_returns);
        let mut outputs = DeferredOutputs::find(function);
        Some(rebuild(function, Folding::Relaxed, &mut outputs))
    }))
}

/// One output element.
struct Output {
    /// By lane, for those that are ever written.
    types: [Option<Type>; 4],
    /// Of the first write.
    span: Span,
    /// The first of four, once the builder is there.
    slots: Option<Slot>,
}

/// By the operation that writes them.
struct DeferredOutputs(IndexMap<Op, Output>);

impl DeferredOutputs {
    fn find(function: &Function) -> Self {
        let mut outputs = IndexMap::new();
        for id in function.placed() {
            let Inst { op, span, .. } = function[id];
            if !matches!(op, Op::Output(_)) {
                continue;
            }
            let output = outputs.entry(op).or_insert(Output {
                types: [None; 4],
                span,
                slots: None,
            });
            for (ty, &value) in output.types.iter_mut().zip(function.args(id)) {
                if value.is_some() {
                    *ty = Some(function.ty(value));
                }
            }
        }
        Self(outputs)
    }
}

impl Rewrite<'_> for DeferredOutputs {
    fn begin(&mut self, builder: &mut Builder) {
        for output in self.0.values_mut() {
            output.slots = Some(builder.next_slot());
            for ty in output.types {
                builder.new_slot(ty.unwrap_or_default());
            }
        }
    }

    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let slots = self.0.get(&inst.op)?.slots?;
        for (lane, &value) in args.iter().enumerate() {
            if value.is_some() {
                builder.set(slots.offset(lane), value);
            }
        }
        Some([Value::NONE; 4])
    }

    fn merges_returns(&self) -> bool {
        true
    }

    fn end(&mut self, builder: &mut Builder) {
        for (&op, output) in &self.0 {
            let slots = output.slots.expect("`begin` has made them");
            let values = [0, 1, 2, 3].map(|lane| match output.types[lane] {
                Some(_) => builder.get(slots.offset(lane)),
                None => Value::NONE,
            });
            builder.span = output.span;
            builder.effect(op, &values);
        }
    }
}

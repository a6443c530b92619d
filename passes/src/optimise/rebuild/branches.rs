//! Carries out the plans for `if`s and switches.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Builder, Case, Hint, Op, Terminator, Value, Values};

use super::Plan;
use super::copier::{Copier, Frame};
use super::exits::{Escape, Level};

impl<'a> Copier<'a, '_> {
    /// Copies the `if` that `head` opens. `condition` is a copy already.
    pub fn copy_if(
        &mut self,
        frame: &mut Frame<'a>,
        head: BlockId,
        condition: Value,
        plan: Plan<'a>,
    ) -> Escape {
        let source = frame.source;
        let Terminator::If {
            then,
            otherwise,
            merge,
            hint,
            ..
        } = source[head].terminator
        else {
            unreachable!("the caller has matched it");
        };
        match plan {
            // With a constant condition the plain copy is better, as it drops one arm.
            Plan::Flatten if !self.is_constant(condition) => {
                self.flatten(frame, condition, [then, otherwise], merge);
                return Escape::NONE;
            }
            Plan::Unnest(speculated) => {
                return self.unnest(frame, condition, [then, otherwise], speculated, hint);
            }
            _ => {}
        }

        // `if (c) { rest; continue; } else break;` becomes `if (!c) break; rest;`, which is the
        // form that the analyses of loops know. It needs a real `break`: an escape falls through.
        if let Some([exit, rest]) = source.conditional_break(head)
            && let Some(target) = source[exit].terminator.receiver()
            && frame.landings[target.index()].level.is_none()
        {
            let mut leaves = condition;
            if exit != then {
                leaves = self.builder.alu(Alu::Not, &[condition]);
            }
            self.builder.begin_if(leaves, hint);
            self.copy_region(frame, exit);
            self.builder.end_if();
            return self.copy_region(frame, rest);
        }

        self.builder.begin_if(condition, hint);
        let from_then = self.copy_region(frame, then);
        self.builder.begin_else();
        let from_otherwise = self.copy_region(frame, otherwise);
        self.builder.end_if();
        from_then.or(from_otherwise)
    }

    /// If-conversion. An arm that should not have run does no harm: arithmetic and loads cannot
    /// fail, its writes are predicated, and the selects drop its results.
    fn flatten(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Value,
        arms: [BlockId; 2],
        merge: BlockId,
    ) {
        let outer_predicate = self.predicate;
        let span = self.builder.span;
        let slots = frame.landings[merge.index()].slots;
        let result_count = frame.source[merge].params.len();
        let conditions = [condition, self.builder.alu(Alu::Not, &[condition])];

        let mut results = [Values::new(), Values::new()];
        for side in 0..2 {
            self.predicate = Some(self.conjoin(outer_predicate, conditions[side]));
            let mark = self.builder.debug_mark();
            self.copy_region(frame, arms[side]);
            self.builder.end_bindings_since(mark);
            // Both arms write the same slots, so they are read before the next arm is copied.
            for position in 0..result_count {
                results[side].push(self.builder.get(slots.offset(position)));
            }
        }
        self.predicate = outer_predicate;
        self.builder.span = span;

        for (position, (&then, &otherwise)) in results[0].iter().zip(&results[1]).enumerate() {
            let chosen = self.builder.alu(Alu::Select, &[condition, then, otherwise]);
            self.builder.set(slots.offset(position), chosen);
        }
    }

    /// See [`Plan::Unnest`].
    fn unnest(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Value,
        arms: [BlockId; 2],
        speculated: Option<BlockId>,
        hint: Hint,
    ) -> Escape {
        let outer_predicate = self.predicate;
        let conditions = [condition, self.builder.alu(Alu::Not, &[condition])];
        let conditions = conditions.map(|own| self.conjoin(outer_predicate, own));

        // The arms exclude each other, so their order is free. The speculated one comes first and
        // sets the results on all paths. The other overwrites them where it runs, with no selects.
        let order = if speculated == Some(arms[1]) {
            [1, 0]
        } else {
            [0, 1]
        };
        let mut escape = Escape::NONE;
        for side in order {
            if speculated == Some(arms[side]) {
                self.predicate = Some(conditions[side]);
                let mark = self.builder.debug_mark();
                escape = escape.or(self.copy_region(frame, arms[side]));
                self.builder.end_bindings_since(mark);
            } else {
                // The `if` tests the outer predicate too, so inside it none is needed.
                self.predicate = None;
                self.builder.begin_if(conditions[side], hint);
                escape = escape.or(self.copy_region(frame, arms[side]));
                self.builder.end_if();
            }
        }
        self.predicate = outer_predicate;
        escape
    }

    /// Copies the switch that `head` opens. `selector` is a copy already.
    pub fn copy_switch(
        &mut self,
        frame: &mut Frame<'a>,
        head: BlockId,
        selector: Value,
        plan: Plan<'a>,
    ) -> Escape {
        let source = frame.source;
        let Terminator::Switch {
            ref cases,
            merge,
            hint,
            ..
        } = source[head].terminator
        else {
            unreachable!("the caller has matched it");
        };
        // The builder folds `if`s but not switches, so a chain is how a constant picks its case.
        if matches!(plan, Plan::Chain) || self.is_constant(selector) {
            return self.chain(frame, selector, cases, merge, hint);
        }

        self.builder.begin_switch(selector, hint);
        self.levels.push(Level::Breakable);
        let mut escape = Escape::NONE;
        for case in cases {
            if case.is_default {
                self.builder.begin_default(&case.labels);
            } else if case.labels.is_empty() {
                // A pass has found that nothing chooses the case.
                continue;
            } else {
                self.builder.begin_case(&case.labels);
            }
            escape = escape.or(self.copy_region(frame, case.block));
        }
        self.builder.end_switch();
        self.close_level(escape)
    }

    /// Tests the cases one after another, not nested, so that any number of them fits. Labels are
    /// distinct and no case falls through, so exactly one runs.
    fn chain(
        &mut self,
        frame: &mut Frame<'a>,
        selector: Value,
        cases: &[Case],
        merge: BlockId,
        hint: Hint,
    ) -> Escape {
        let hint = match hint {
            Hint::IfChain => Hint::Keep,
            other => other,
        };
        let labelled = cases.iter().filter(|case| !case.is_default);
        let default = cases.iter().filter(|case| case.is_default);
        let mut escape = Escape::NONE;
        let mut is_any_chosen = self.builder.boolean(false);
        let span = self.builder.span;
        for case in labelled.chain(default) {
            let is_chosen = if case.is_default {
                self.builder.alu(Alu::Not, &[is_any_chosen])
            } else {
                self.equals_any(selector, &case.labels)
            };
            is_any_chosen = self.builder.alu(Alu::Or, &[is_any_chosen, is_chosen]);

            self.builder.begin_if(is_chosen, hint);
            // A `break` now has to skip the rest of its case.
            frame.landings[merge.index()].level = Some(self.open_dissolved_level());
            let from_case = self.copy_region(frame, case.block);
            escape = escape.or(self.close_level(from_case));
            // A debugger should show what lies between the cases at the switch, and not in a case
            // that did not run.
            if frame.source.keeps_variables {
                self.builder.span = span;
            }
            self.builder.end_if();
        }
        escape
    }

    fn equals_any(&mut self, selector: Value, labels: &[u32]) -> Value {
        let mut any = self.builder.boolean(false);
        for &label in labels {
            let label = self.builder.int(label);
            let is_equal = self.builder.alu(Alu::IEq, &[selector, label]);
            any = self.builder.alu(Alu::Or, &[any, is_equal]);
        }
        any
    }

    fn conjoin(&mut self, predicate: Option<Value>, condition: Value) -> Value {
        match predicate {
            Some(predicate) => self.builder.alu(Alu::And, &[predicate, condition]),
            None => condition,
        }
    }

    fn is_constant(&self, copy: Value) -> bool {
        self.builder.function().constant(copy).is_some()
    }
}

/// Changes the operands of a discard or a store, so that it does nothing unless `predicate` holds.
pub(super) fn predicate_write(builder: &mut Builder, op: Op, args: &mut [Value], predicate: Value) {
    match op {
        Op::Discard => args[0] = builder.alu(Alu::And, &[predicate, args[0]]),
        // A variable belongs to one invocation, so storing what it holds already is harmless.
        Op::Store { variable, row } => {
            let index = args[0];
            let stored = &mut args[1..];
            let Some(last) = stored.iter().rposition(|lane| lane.is_some()) else {
                return;
            };
            let ty = builder.function().ty(stored[last]);
            let held = builder.emit(Op::Load { variable, row }, ty, last + 1, &[index]);
            for (new, old) in stored.iter_mut().zip(held) {
                if new.is_some() {
                    *new = builder.alu(Alu::Select, &[predicate, *new, old]);
                }
            }
        }
        _ => {}
    }
}

//! Carries out each [`Plan`].

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{
    BlockId, Builder, Case, Function, Hint, JumpKind, Op, Slot, Terminator, Value, Values,
};

use super::exits::{Level, Pending};
use super::{Copier, Frame, Landing, Plan, Site};
use crate::analysis::Exit;

impl<'a> Copier<'a, '_> {
    /// Copies the construct that `head` opens with the operands `args`, and the parameters of its merge block.
    pub(super) fn construct(
        &mut self,
        frame: &mut Frame<'a>,
        head: BlockId,
        args: &[Value],
    ) -> Pending {
        let source = frame.source;
        let Some(merge) = source[head].terminator.merge() else {
            return Pending::NONE;
        };
        let plan = self.rewrite.plan(&Site {
            source,
            head,
            builder: &self.builder,
            copies: &frame.copies,
        });
        let slots = self.slots_for(source, merge);
        frame.landings[merge.index()] = Landing::at(slots);
        let decided = args
            .first()
            .is_some_and(|&arg| self.builder.function().constant(arg).is_some());
        let pending = match (&source[head].terminator, plan) {
            (_, Plan::Remove) => Pending::NONE,
            (
                &Terminator::If {
                    then, otherwise, ..
                },
                Plan::Flatten,
            ) if !decided => self.flatten(frame, args[0], [then, otherwise], merge),
            (
                &Terminator::If {
                    then,
                    otherwise,
                    hint,
                    ..
                },
                Plan::Unnest(speculated),
            ) => self.unnest_if(frame, args[0], [then, otherwise], speculated, hint),
            // A test with the rest of the body in one arm becomes the form that the analyses of loops know.
            (&Terminator::If { then, hint, .. }, _)
                if let Some([exit, rest]) = source.conditional_break(head)
                    && source[exit]
                        .terminator
                        .receiver()
                        .is_some_and(|to| frame.landings[to.index()].level.is_none()) =>
            {
                let leaves = if exit == then {
                    args[0]
                } else {
                    self.builder.alu(Alu::Not, &[args[0]])
                };
                self.builder.begin_if(leaves, hint);
                self.region(frame, exit);
                self.builder.end_if();
                self.region(frame, rest)
            }
            (
                &Terminator::If {
                    then,
                    otherwise,
                    hint,
                    ..
                },
                _,
            ) => {
                self.builder.begin_if(args[0], hint);
                let pending = self.region(frame, then);
                self.builder.begin_else();
                let pending = pending.or(self.region(frame, otherwise));
                self.builder.end_if();
                pending
            }
            (
                &Terminator::Loop { header, .. },
                Plan::Unroll {
                    copies,
                    forced_exit,
                },
            ) => self.unroll(frame, [header, merge], args, copies, forced_exit),
            (&Terminator::Loop { header, hint, .. }, Plan::Guarded)
                if let Some(predicate) = self.predicate =>
            {
                self.builder.begin_if(predicate, Hint::Keep);
                let pending = self.copy_loop(frame, header, args, hint, false);
                self.builder.end_if();
                pending
            }
            (&Terminator::Loop { header, hint, .. }, _) => self.copy_loop(
                frame,
                header,
                args,
                hint,
                matches!(plan, Plan::SingleContinue),
            ),
            (Terminator::Switch { cases, hint, .. }, _)
                if decided || matches!(plan, Plan::Chain) =>
            {
                self.chain(frame, args[0], cases, merge, *hint)
            }
            (Terminator::Switch { cases, hint, .. }, _) => {
                self.copy_switch(frame, args[0], cases, *hint)
            }
            (&Terminator::Call { function, .. }, _) => {
                let results = if let Plan::Inline(callee) = plan {
                    self.inline(callee, args)
                } else {
                    let types: Vec<_> = source[merge]
                        .params
                        .iter()
                        .map(|&param| source[param].ty)
                        .collect();
                    self.builder.call(function, args, &types)
                };
                for (param, result) in source[merge].params.iter().zip(results) {
                    frame.copies[param.lane(0).index()] = result;
                }
                return Pending::NONE;
            }
            _ => Pending::NONE,
        };
        self.land(frame, merge, slots);
        pending
    }

    /// Copies the body of `callee`, and returns its results.
    pub(super) fn inline(&mut self, callee: &'a Function, args: &[Value]) -> Values {
        let mut frame = self.frame(callee, args);
        let slots = self.builder.next_slot();
        for &ty in &callee.results {
            self.builder.new_internal_slot(ty);
        }
        frame.returns = Some(Landing {
            slots,
            level: Some(self.dissolve()),
            done: None,
        });
        let pending = self.region(&mut frame, Function::ENTRY);
        self.close_level(pending);
        (0..callee.results.len())
            .map(|position| self.builder.get(slots.offset(position)))
            .collect()
    }

    fn enter(&mut self, frame: &Frame<'a>, header: BlockId, args: &[Value]) -> Slot {
        let slots = self.slots_for(frame.source, header);
        for (position, &arg) in args.iter().enumerate() {
            self.builder.set(slots.offset(position), arg);
        }
        slots
    }

    fn copy_loop(
        &mut self,
        frame: &mut Frame<'a>,
        header: BlockId,
        args: &[Value],
        hint: Hint,
        merges_continues: bool,
    ) -> Pending {
        let slots = self.enter(frame, header, args);
        frame.landings[header.index()] = Landing::at(slots);
        self.builder.begin_loop(hint);
        self.levels.push(Level::Real);
        self.land(frame, header, slots);
        frame.landings[header.index()].level = merges_continues.then(|| self.dissolve());
        let mut pending = self.region(frame, header);
        if merges_continues {
            pending = self.close_level(pending);
            self.step_counters(frame, header, slots);
        }
        self.builder.end_loop();
        self.close_level(pending)
    }

    /// Where every `continue` adds one constant to a parameter, adds it once, so that it still looks like a counter.
    fn step_counters(&mut self, frame: &mut Frame<'a>, header: BlockId, slots: Slot) {
        let source = frame.source;
        let ends = source
            .blocks
            .iter()
            .skip(header.index())
            .map(|(_, block)| &block.terminator);
        let continues: Vec<&[Value]> = ends
            .filter(|end| end.receiver() == Some(header))
            .map(Terminator::args)
            .collect();
        for (position, param) in source[header].params.iter().enumerate() {
            let step = |args: &&[Value]| match (
                source.op(args[position]),
                source.args(args[position].inst()),
            ) {
                (Op::Alu(op @ (Alu::IAdd | Alu::FAdd)), &[old, step]) if old == param.lane(0) => {
                    Some((op, source.constant_bits(step)?))
                }
                _ => None,
            };
            if let Some((op, bits)) = continues.first().and_then(step)
                && continues.iter().all(|args| step(args) == Some((op, bits)))
                && self.builder.is_reachable()
            {
                let args = [
                    self.value(frame, param.lane(0)),
                    self.builder.constant_bits(source[*param].ty, bits),
                ];
                let next = self.builder.alu(op, &args);
                self.builder.set(slots.offset(position), next);
            }
        }
    }

    fn unroll(
        &mut self,
        frame: &mut Frame<'a>,
        [header, merge]: [BlockId; 2],
        args: &[Value],
        copies: u32,
        forced_exit: Option<Exit>,
    ) -> Pending {
        let mut slots = self.enter(frame, header, args);
        let (done, outer_exit) = (self.new_flag(), frame.forced_exit);
        self.unrolled_loops += 1;
        for copy in 1..=copies {
            // Fresh slots are undefined on the paths that broke, so a counter stays a constant where paths meet.
            let (next, repeats) = (self.slots_for(frame.source, header), self.new_flag());
            self.begin_unless(done);
            if !self.builder.is_reachable() {
                self.builder.end_if();
                break;
            }
            self.land(frame, header, slots);
            let level = Some(self.dissolve());
            frame.landings[header.index()] = Landing {
                slots: next,
                level,
                done: Some(repeats),
            };
            frame.landings[merge.index()] = Landing {
                level,
                done: Some(done),
                ..frame.landings[merge.index()]
            };
            frame.forced_exit = forced_exit
                .filter(|exit| copy == copies || copy <= exit.passed)
                .map(|exit| Exit {
                    truth: exit.truth == (copy == copies),
                    ..exit
                });
            let pending = self.region(frame, header);
            self.close_level(pending);
            self.builder.end_if();
            slots = next;
            // Where every path has broken or returned, a further copy would only read undefined values.
            let repeats = self.builder.get(repeats);
            if self.builder.function().constant(repeats) == Some(0) {
                break;
            }
        }
        self.unrolled_loops -= 1;
        frame.forced_exit = outer_exit;
        Pending::NONE
    }

    fn copy_switch(
        &mut self,
        frame: &mut Frame<'a>,
        selector: Value,
        cases: &[Case],
        hint: Hint,
    ) -> Pending {
        self.builder.begin_switch(selector, hint);
        self.levels.push(Level::Real);
        let mut pending = Pending::NONE;
        for case in cases
            .iter()
            .filter(|case| case.is_default || !case.labels.is_empty())
        {
            if case.is_default {
                self.builder.begin_default(&case.labels);
            } else {
                self.builder.begin_case(&case.labels);
            }
            pending = pending.or(self.region(frame, case.block));
        }
        self.builder.end_switch();
        self.close_level(pending)
    }

    /// Tests the cases one after another, not nested, so that any number of them fits.
    fn chain(
        &mut self,
        frame: &mut Frame<'a>,
        selector: Value,
        cases: &[Case],
        merge: BlockId,
        hint: Hint,
    ) -> Pending {
        let hint = if hint == Hint::IfChain {
            Hint::Keep
        } else {
            hint
        };
        let (mut pending, mut any) = (Pending::NONE, self.builder.boolean(false));
        for case in cases
            .iter()
            .filter(|case| !case.is_default)
            .chain(cases.iter().filter(|case| case.is_default))
        {
            let mut chosen = if case.is_default {
                self.builder.alu(Alu::Not, &[any])
            } else {
                self.builder.boolean(false)
            };
            for &label in case.labels.iter().filter(|_| !case.is_default) {
                let label = self.builder.int(label);
                let equal = self.builder.alu(Alu::IEq, &[selector, label]);
                chosen = self.builder.alu(Alu::Or, &[chosen, equal]);
            }
            any = self.builder.alu(Alu::Or, &[any, chosen]);
            self.builder.begin_if(chosen, hint);
            frame.landings[merge.index()].level = Some(self.dissolve());
            let left = self.region(frame, case.block);
            pending = pending.or(self.close_level(left));
            self.builder.end_if();
        }
        pending
    }

    /// The arms exclude each other, so their order is free. The speculated one comes first and sets the merge block's
    /// parameters on all paths. The other then overwrites them where it runs, which takes no selects.
    fn unnest_if(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Value,
        arms: [BlockId; 2],
        speculated: Option<BlockId>,
        hint: Hint,
    ) -> Pending {
        let outer = self.predicate;
        let conditions = [condition, self.builder.alu(Alu::Not, &[condition])];
        let conditions = conditions
            .map(|own| outer.map_or(own, |outer| self.builder.alu(Alu::And, &[outer, own])));
        let mut pending = Pending::NONE;
        for arm in if speculated == Some(arms[1]) {
            [1, 0]
        } else {
            [0, 1]
        } {
            if speculated == Some(arms[arm]) {
                self.predicate = Some(conditions[arm]);
                pending = pending.or(self.region(frame, arms[arm]));
            } else {
                self.predicate = None;
                self.builder.begin_if(conditions[arm], hint);
                pending = pending.or(self.region(frame, arms[arm]));
                self.builder.end_if();
            }
        }
        self.predicate = outer;
        pending
    }

    fn flatten(
        &mut self,
        frame: &mut Frame<'a>,
        condition: Value,
        arms: [BlockId; 2],
        merge: BlockId,
    ) -> Pending {
        let (outer, span) = (self.predicate, self.builder.span);
        let (slots, count) = (
            frame.landings[merge.index()].slots,
            frame.source[merge].params.len(),
        );
        let conditions = [condition, self.builder.alu(Alu::Not, &[condition])];
        let results = [0, 1].map(|arm| {
            self.predicate = Some(outer.map_or(conditions[arm], |outer| {
                self.builder.alu(Alu::And, &[outer, conditions[arm]])
            }));
            self.region(frame, arms[arm]);
            (0..count)
                .map(|position| self.builder.get(slots.offset(position)))
                .collect::<Values>()
        });
        (self.predicate, self.builder.span) = (outer, span);
        for (position, (&then, &otherwise)) in results[0].iter().zip(&results[1]).enumerate() {
            let chosen = self.builder.alu(Alu::Select, &[condition, then, otherwise]);
            self.builder.set(slots.offset(position), chosen);
        }
        Pending::NONE
    }
}

/// Changes the operands of a discard or store so that it does nothing unless `predicate` holds.
pub(super) fn predicate_write(builder: &mut Builder, op: Op, args: &mut [Value], predicate: Value) {
    match op {
        Op::Discard => args[0] = builder.alu(Alu::And, &[predicate, args[0]]),
        Op::Store { variable, row } => {
            let (index, lanes) = (
                args[0],
                args.iter().rposition(|arg| arg.is_some()).unwrap_or(0),
            );
            let old = builder.emit(
                Op::Load { variable, row },
                builder.function().ty(args[lanes]),
                lanes,
                &[index],
            );
            for (new, old) in args[1..]
                .iter_mut()
                .zip(old)
                .filter(|(new, _)| new.is_some())
            {
                *new = builder.alu(Alu::Select, &[predicate, *new, old]);
            }
        }
        _ => {}
    }
}

/// For each header parameter that every iteration passes on unchanged, the value with which it enters the loop.
pub(super) fn invariant_params(function: &Function) -> Vec<Value> {
    let mut initials = Vec::new();
    for (_, block) in function.blocks.iter() {
        match &block.terminator {
            Terminator::Loop { header, args, .. } => {
                initials.resize(function.insts.len(), Value::NONE);
                for (param, &arg) in function[*header].params.iter().zip(args) {
                    initials[param.index()] = arg;
                }
            }
            Terminator::Jump {
                kind: JumpKind::Continue,
                target,
                args,
            } => {
                for (param, &arg) in function[*target].params.iter().zip(args) {
                    if arg != param.lane(0) && arg != initials[param.index()] {
                        initials[param.index()] = Value::NONE;
                    }
                }
            }
            _ => {}
        }
    }
    initials
}

//! Carries out the plans for loops.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, Hint, JumpKind, Op, Slot, Terminator, Value};

use super::copier::{Copier, Frame, Landing};
use super::exits::{Escape, Level};
use super::{Plan, Unrolling};
use crate::analysis::Exit;

impl<'a> Copier<'a, '_> {
    /// Copies the loop that `head` opens. Its initial values `args` are copies already.
    pub fn copy_loop(
        &mut self,
        frame: &mut Frame<'a>,
        head: BlockId,
        args: &[Value],
        plan: Plan<'a>,
    ) -> Escape {
        let Terminator::Loop {
            header,
            merge,
            hint,
            ..
        } = frame.source[head].terminator
        else {
            unreachable!("the caller has matched it");
        };
        if let Plan::Unroll(unrolling) = plan {
            self.unroll(frame, header, merge, args, unrolling);
            return Escape::NONE;
        }

        let guard = self.predicate.filter(|_| matches!(plan, Plan::Guarded));
        if let Some(predicate) = guard {
            self.builder.begin_if(predicate, Hint::Keep);
        }
        let slots = self.pass_initial_values(frame.source, header, args);
        frame.landings[header.index()] = Landing::at(slots);
        self.builder.begin_loop(hint);
        self.levels.push(Level::Breakable);
        self.read_params(frame, header, slots);
        let escape = if matches!(plan, Plan::SingleContinue) {
            self.copy_body_with_one_continue(frame, header, slots)
        } else {
            self.copy_region(frame, header)
        };
        self.builder.end_loop();
        if guard.is_some() {
            self.builder.end_if();
        }
        self.close_level(escape)
    }

    /// Makes the slots of a header's parameters, and gives them `args`.
    fn pass_initial_values(&mut self, source: &Function, header: BlockId, args: &[Value]) -> Slot {
        let slots = self.new_slots(source, header);
        for (position, &arg) in args.iter().enumerate() {
            self.builder.set(slots.offset(position), arg);
        }
        slots
    }

    /// Each `continue` becomes an escape to the end of the body, where the loop continues anyway.
    fn copy_body_with_one_continue(
        &mut self,
        frame: &mut Frame<'a>,
        header: BlockId,
        slots: Slot,
    ) -> Escape {
        frame.landings[header.index()].level = Some(self.open_dissolved_level());
        let from_body = self.copy_region(frame, header);
        let escape = self.close_level(from_body);
        if !self.builder.is_reachable() {
            return escape;
        }
        // Where every `continue` adds the same constant, the slot now holds a merge of equal sums.
        // Adding it once here gives the same value, in the form that is known as a counter.
        let source = frame.source;
        for (position, &param) in source[header].params.iter().enumerate() {
            if let Some((add, bits)) = common_step(source, header, position) {
                let counter = self.copy_value(frame, param.lane(0));
                let step = self.builder.constant_bits(source[param].ty, bits);
                let next = self.builder.alu(add, &[counter, step]);
                self.builder.set(slots.offset(position), next);
            }
        }
        escape
    }

    /// Emits `if (!has_left) { body }` once for each copy. The copies follow one another and do not
    /// nest. Where the exits fold, so do the `if`s, and straight code is left.
    fn unroll(
        &mut self,
        frame: &mut Frame<'a>,
        header: BlockId,
        merge: BlockId,
        args: &[Value],
        unrolling: Unrolling,
    ) {
        let mut slots = self.pass_initial_values(frame.source, header, args);
        let has_left = self.new_flag();
        let outer_forced_exit = frame.forced_exit;
        self.unrolled_loops += 1;
        for copy in 1..=unrolling.copies {
            // Each iteration passes its values on in fresh slots. Those are undefined on the paths
            // that broke, so where the paths meet a counter is still a constant.
            let next_slots = self.new_slots(frame.source, header);
            let has_continued = self.new_flag();
            self.begin_unless(has_left);
            if !self.builder.is_reachable() {
                self.builder.end_if();
                break;
            }
            self.read_params(frame, header, slots);

            // Both `continue` and `break` end this iteration. Their flags tell them apart.
            let level = Some(self.open_dissolved_level());
            frame.landings[header.index()] = Landing {
                slots: next_slots,
                level,
                flag: Some(has_continued),
            };
            frame.landings[merge.index()].level = level;
            frame.landings[merge.index()].flag = Some(has_left);
            frame.forced_exit = unrolling.outcome_in(copy);
            let escape = self.copy_region(frame, header);
            self.close_level(escape);
            self.builder.end_if();
            slots = next_slots;

            // If every path has broken or returned, another copy would only read undefined values.
            let has_continued = self.builder.get(has_continued);
            if self.builder.function().constant(has_continued) == Some(0) {
                break;
            }
        }
        self.unrolled_loops -= 1;
        frame.forced_exit = outer_forced_exit;
    }
}

impl Unrolling {
    /// The forced exit with the truth that its condition has in one copy, if that is known. Copies
    /// count from 1.
    fn outcome_in(self, copy: u32) -> Option<Exit> {
        let exit = self.forced_exit?;
        if copy == self.copies {
            Some(exit)
        } else if copy <= exit.passed {
            let truth = !exit.truth;
            Some(Exit { truth, ..exit })
        } else {
            None
        }
    }
}

/// The addition, and the bits of its constant, by which every `continue` steps one parameter.
fn common_step(function: &Function, header: BlockId, position: usize) -> Option<(Alu, u64)> {
    let counter = function[header].params[position].lane(0);
    let step_to = |next: Value| match (function.op(next), function.args(next.inst())) {
        (Op::Alu(add @ (Alu::IAdd | Alu::FAdd)), &[old, step]) if old == counter => {
            Some((add, function.constant_bits(step)?))
        }
        _ => None,
    };
    let later_blocks = function.blocks.iter().skip(header.index());
    let mut steps = later_blocks
        .filter(|(_, block)| block.terminator.receiver() == Some(header))
        .map(|(_, block)| step_to(block.terminator.args()[position]));
    let first = steps.next()??;
    steps.all(|step| step == Some(first)).then_some(first)
}

/// By instruction: for a loop's parameter that every iteration passes on unchanged, the value with
/// which it enters the loop. The copy uses that value and drops the parameter. With no loops the
/// table is empty.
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

//! Closes a construct: makes its merge block, and gives every jump to it, and to a loop's header,
//! its target and its arguments. `slots.rs` describes the algorithm and its invariants.
//!
//! For example, the builder is given the code on the left, and makes that on the right.
//!
//! ```text
//! i = 0; found = false;          loop header(0) merge after
//! loop {                         header(%i):
//!     if (test(i)) {               if test(%i)
//!         found = true; break;       break after(true)     // changes: found
//!     }
//!     if (i == 9) break;           if %i == 9
//!     i += 1;                        break after(false)    // changes: none
//! }                                continue header(%i + 1) // changes: i
//!                                after(%found):
//! ```
//!
//! This leaves out two parameters that the builder makes as well. `i` has changed, so `after` has
//! one for it, which `dce` removes if nothing reads it. And the second `break` in fact passes a
//! parameter of the header for `found`. That one never changes, so `simplify` replaces it by
//! `false`.

use hlslc_common::arithmetic::Alu;

use super::flow::{Carried, Edge, Kind, Loop};
use super::{Builder, Slot};
use crate::{Block, BlockId, InstFlags, Op, Terminator, Type, Value, Values};

/// What a slot holds once the paths through a construct have met.
#[derive(Clone, Copy)]
enum Merged {
    Value(Value),
    /// The inverse of a condition. Its `not` can only be emitted once the merge block is current.
    Not(Value),
}

impl Builder {
    /// Closes the innermost construct, whose last arm has ended.
    ///
    /// At this point all its jumps are known, no block is current, and the slots are as they were
    /// when it began. Afterwards the merge block is current if anything jumps to it, and each slot
    /// holds a value that is visible there and is right for every path that arrives. The
    /// exception is when [`Self::argument_budget`] runs out: then no slot is merged, and the caller
    /// must throw the function away.
    pub(super) fn close(&mut self) {
        let construct = self.constructs.last_mut().expect("a construct is open");
        let head = construct.head;
        let exits = std::mem::take(&mut construct.exits);

        // Blocks are numbered in source order. All those inside the construct exist by now, so the
        // merge block comes after them.
        let merge = self.function.blocks.alloc(Block::default());
        self.set_merge_block(head, merge);
        self.set_targets(&exits, merge);
        self.can_fold_more |= self.function.conditional_break(head).is_some();

        // A slot that no path has written holds what it held before, and needs nothing. The others
        // are merged while the construct is still on the stack, because `incoming_values` reads
        // slots as they are at the start of a loop's iteration.
        let changed = self.changed_slots(&exits);
        let mut merged = Vec::with_capacity(changed.len());
        let mut incoming = Values::new();
        for slot in changed {
            self.incoming_values(slot, &exits, &mut incoming);
            let value = self
                .without_param(head, &incoming)
                .unwrap_or_else(|| self.pass_to_new_param(merge, slot, &exits, &incoming));
            merged.push((slot, value));
        }

        // Those reads may have added parameters to a loop's header. None can be added from here on,
        // so only now can the header's predecessors get one argument for each.
        if let Some(Kind::Loop(state)) = self.constructs.pop().map(|construct| construct.kind) {
            self.slots.open_loops.pop();
            self.complete_header(head, &state);
        }

        // If every path has returned or jumped further out, the merge block stays `unreachable`.
        self.current = (!exits.is_empty()).then_some(merge);

        // To the code around it, the whole construct is one write of each slot that it changed.
        // `set` logs that write, so the constructs further out will merge the slot in their turn.
        for (slot, merged) in merged {
            let value = match merged {
                Merged::Value(value) => value,
                Merged::Not(condition) => self.alu(Alu::Not, &[condition]),
            };
            self.set(slot, value);
        }
        self.mark_merges(merge);
    }

    /// The slots that may hold something else at the innermost construct's `exits` than they did
    /// before it, in order. The arguments that they may take are charged to
    /// [`Self::argument_budget`].
    fn changed_slots(&mut self, exits: &[Edge]) -> Vec<Slot> {
        // What one iteration writes before it continues is still there when a later one breaks. So
        // the back edges count too, though they do not lead to the merge block.
        let (continues, header_params) = match self.constructs.last().map(|it| &it.kind) {
            Some(Kind::Loop(state)) => (&state.continues[..], state.carried.len()),
            _ => (&[][..], 0),
        };
        let changes = exits.iter().chain(continues).flat_map(|edge| &edge.changes);
        let mut changed: Vec<Slot> = changes.map(|change| change.slot).collect();
        changed.sort_unstable();
        changed.dedup();

        let on_back_edges = header_params.saturating_mul(continues.len());
        self.spend_arguments(on_back_edges);
        self.spend_arguments(changed.len().saturating_mul(exits.len()));
        if exits.is_empty() || self.is_over_budget() {
            changed.clear();
        }
        changed
    }

    /// Puts the value that each of `exits` brings for `slot` into `incoming`.
    fn incoming_values(&mut self, slot: Slot, exits: &[Edge], incoming: &mut Values) {
        incoming.clear();
        for edge in exits {
            // If this path has not written the slot, it holds what it did when the arm began. The
            // arms have been undone, so a plain read gives that: the value from before an `if` or a
            // switch, or the parameter of a loop's header.
            incoming.push(edge.written(slot).unwrap_or_else(|| self.get(slot)));
        }
    }

    /// Adds a parameter to `merge`, and to each of `exits` its value among `incoming`. As both are
    /// always added together, a parameter and its arguments have the same position.
    fn pass_to_new_param(
        &mut self,
        merge: BlockId,
        slot: Slot,
        exits: &[Edge],
        incoming: &[Value],
    ) -> Merged {
        for (edge, &value) in exits.iter().zip(incoming) {
            self.add_arg(edge.from, value);
        }
        Merged::Value(self.add_param(merge, self.slots.ty(slot), self.scope))
    }

    /// What can stand for `incoming` after the construct at `head`, if that needs no parameter.
    fn without_param(&self, head: BlockId, incoming: &[Value]) -> Option<Merged> {
        if let Some(common) = self.common_value(head, incoming) {
            // One from inside the construct has to leave through a parameter all the same.
            return self.is_visible(common).then_some(Merged::Value(common));
        }
        // `if (c) b = true; else b = false;` is `b = c`. Two exits of an `if` are its two arms in
        // order, and two constant booleans that are not the same are true and false.
        let (&Terminator::If { condition, .. }, &[then, otherwise]) =
            (&self.function[head].terminator, incoming)
        else {
            return None;
        };
        if !self.folds || self.function.ty(then) != Type::Bool {
            return None;
        }
        match (
            self.function.constant(then)?,
            self.function.constant(otherwise)?,
        ) {
            (0, _) => Some(Merged::Not(condition)),
            _ => Some(Merged::Value(condition)),
        }
    }

    /// The one value that all paths bring, if they agree.
    fn common_value(&self, head: BlockId, incoming: &[Value]) -> Option<Value> {
        // An undefined value may be anything, so it may be what the other paths bring. Not so after
        // a loop: `zero-undefined` will make it zero there, as FXC does.
        let is_loop = matches!(self.function[head].terminator, Terminator::Loop { .. });
        let mut defined = incoming
            .iter()
            .copied()
            .filter(|&value| is_loop || self.function.op(value) != Op::Undef);
        if let Some(first) = defined.next() {
            return defined.all(|value| value == first).then_some(first);
        }
        // All are undefined. Prefer one that comes from an uninitialised variable of the source to
        // one that a pass made (`UNREAD`), so that a use of it is still reported.
        let is_from_source = |value: &Value| {
            !self.function[value.inst()]
                .flags
                .contains(InstFlags::UNREAD)
        };
        let from_source = incoming.iter().copied().find(is_from_source);
        Some(from_source.unwrap_or(incoming[0]))
    }

    /// Gives the parameters of a loop's header their arguments: on entry, from the terminator of
    /// `head`, and on each back edge.
    fn complete_header(&mut self, head: BlockId, state: &Loop) {
        self.set_targets(&state.continues, state.header);
        if self.is_over_budget() {
            return;
        }
        for &Carried {
            slot,
            param,
            initial,
        } in &state.carried
        {
            self.add_arg(head, initial);
            let mut varies = false;
            for edge in &state.continues {
                // An iteration that has not written the slot passes on what it was given.
                let next = edge.written(slot).unwrap_or(param);
                varies |= next != param && next != initial;
                self.add_arg(edge.from, next);
            }
            // If it does not vary, the parameter always equals `initial`. But the body has been
            // built with it, and there are no use lists by which to replace it. Building the
            // function again leaves it out.
            self.can_fold_more |= !varies;
        }
    }

    fn set_merge_block(&mut self, head: BlockId, block: BlockId) {
        if let Terminator::If { merge, .. }
        | Terminator::Loop { merge, .. }
        | Terminator::Switch { merge, .. } = &mut self.function[head].terminator
        {
            *merge = block;
        }
    }

    fn set_targets(&mut self, edges: &[Edge], block: BlockId) {
        for edge in edges {
            if let Terminator::Jump { target, .. } = &mut self.function[edge.from].terminator {
                *target = block;
            }
        }
    }
}

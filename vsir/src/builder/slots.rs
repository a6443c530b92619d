//! Slots, and how they become SSA values.
//!
//! A slot is a mutable variable of one lane. It exists only while the function is built: reading it
//! gives the SSA value that it holds at that point, and emits nothing.
//!
//! # The algorithm
//! This is single-pass SSA construction for structured code (Brandis and Mössenböck, "Single-pass
//! generation of static single-assignment form for structured languages", 1994). The parameters of
//! loop headers are made on demand, like the incomplete phis of Braun et al. ("Simple and efficient
//! construction of static single assignment form", 2013). It needs no dominance frontiers, because
//! paths meet in only two kinds of block: the merge block of a construct, and a loop's header.
//!
//! 1. One table holds each slot's value on the path that is being built.
//! 2. Inside a construct, each write adds the state that it overwrites to an *undo log*. A
//!    construct starts by taking a [`Mark`] of the log's length.
//! 3. A jump records its *changes*: the slots in the log since the mark of the construct that it
//!    leaves or continues, with their present values. Its target and its arguments stay open.
//! 4. When an arm ends, the log is undone to the mark. So the next arm starts as the first did.
//! 5. When a construct closes (`merge.rs`), all jumps to its blocks are known. A slot to which
//!    they bring different values gets a parameter of the merge block, and each jump an argument.
//! 6. A loop's header is built before its back edges are known. So a read, inside a loop, of a slot
//!    that was last written before the loop makes a parameter of the header, in case a later part of
//!    the body writes the slot. Closing the loop gives these parameters their arguments.
//!
//! The work at a merge is proportional to the slots that the construct writes, not to all slots.
//!
//! # Invariants
//! - After an arm has ended, the table is as it was when the construct began.
//! - The table holds only visible values. A value from inside a construct leaves the table when its
//!   arm is undone, and what [`Builder::close`] writes in its place is visible outside.
//! - A slot that is not among a jump's changes has not been written since the construct began or,
//!   in a loop, since the present iteration began.

use super::Builder;
use crate::{Type, Value};

/// One mutable lane. It may be used from its making to the end of the construct in which it was
/// made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);

impl Slot {
    /// The slot that was made `count` slots after this one.
    #[inline]
    pub const fn offset(self, count: usize) -> Self {
        Self(self.0 + count as u32)
    }

    #[inline]
    pub(super) const fn index(self) -> usize {
        self.0 as usize
    }
}

/// What was last written to a slot.
#[derive(Clone, Copy)]
struct State {
    /// Absent while the slot is uninitialised.
    value: Value,
    /// How many loops were open at the write. A loop that has opened since may bring another value
    /// along its back edge.
    loop_depth: u32,
}

#[derive(Clone, Copy)]
struct Declaration {
    ty: Type,
    /// It is from [`Builder::new_internal_slot`].
    is_internal: bool,
}

/// The value of a slot at a jump.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub slot: Slot,
    pub value: Value,
}

/// Where a construct began.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    log_len: usize,
    /// The slots from this one on were made inside the construct, and end with it.
    first_inner_slot: Slot,
}

#[derive(Default)]
pub(super) struct Slots {
    /// By slot, on the path that is being built.
    states: Vec<State>,
    /// By slot.
    declarations: Vec<Declaration>,
    /// The states that writes have replaced, oldest first.
    undo_log: Vec<(Slot, State)>,
    /// The positions of the open loops among the builder's constructs, outermost first.
    pub(super) open_loops: Vec<usize>,
}

impl Slots {
    pub(super) fn mark(&self) -> Mark {
        Mark {
            log_len: self.undo_log.len(),
            first_inner_slot: self.next(),
        }
    }

    /// Takes back the writes since `mark`, newest first.
    pub(super) fn undo(&mut self, mark: Mark) {
        for (slot, state) in self.undo_log.drain(mark.log_len..).rev() {
            self.states[slot.index()] = state;
        }
    }

    pub(super) fn ty(&self, slot: Slot) -> Type {
        self.declarations[slot.index()].ty
    }

    #[inline]
    fn next(&self) -> Slot {
        Slot(self.states.len() as u32)
    }

    #[inline]
    fn holding(&self, value: Value) -> State {
        State {
            value,
            loop_depth: self.open_loops.len() as u32,
        }
    }

    #[inline]
    fn add(&mut self, declaration: Declaration) -> Slot {
        let slot = self.next();
        self.states.push(self.holding(Value::NONE));
        self.declarations.push(declaration);
        slot
    }
}

impl Builder {
    /// Makes an uninitialised slot. Slots made in a row are reached by [`Slot::offset`].
    #[inline]
    pub fn new_slot(&mut self, ty: Type) -> Slot {
        self.slots.add(Declaration {
            ty,
            is_internal: false,
        })
    }

    /// Makes a slot for a pass's own use, which is written on every path that really reads it. On
    /// other paths it gives [`Self::unread`], so that the source is not blamed for the read.
    #[inline]
    pub fn new_internal_slot(&mut self, ty: Type) -> Slot {
        self.slots.add(Declaration {
            ty,
            is_internal: true,
        })
    }

    /// The slot that [`Self::new_slot`] will give next.
    #[inline]
    pub fn next_slot(&self) -> Slot {
        self.slots.next()
    }

    /// Writes a value of the slot's type.
    #[inline]
    pub fn set(&mut self, slot: Slot, value: Value) {
        debug_assert_eq!(
            self.function.ty(value),
            self.slots.ty(slot),
            "a slot keeps its type"
        );
        if !self.is_reachable() {
            return;
        }
        if let Some(part) = self.bindings.part_of(slot) {
            self.bind(part, value);
        }
        let new = self.slots.holding(value);
        let old = std::mem::replace(&mut self.slots.states[slot.index()], new);
        // Outside all constructs nothing is ever undone.
        if !self.constructs.is_empty() {
            self.slots.undo_log.push((slot, old));
        }
    }

    /// Reads a slot.
    #[inline]
    pub fn get(&mut self, slot: Slot) -> Value {
        let state = self.slots.states[slot.index()];
        let mut value = state.value;
        if value.is_none() {
            let Declaration { ty, is_internal } = self.slots.declarations[slot.index()];
            value = if is_internal {
                self.unread(ty)
            } else {
                self.undef(ty)
            };
        }
        // The value reaches this point through the header of each loop that has opened since the
        // write. From the outermost inwards, each header's parameter is what enters the next loop.
        for depth in state.loop_depth as usize..self.slots.open_loops.len() {
            value = self.header_param(self.slots.open_loops[depth], slot, value);
        }
        value
    }

    /// The slots from before `mark` that have been written since, with their values, sorted by
    /// slot.
    pub(super) fn changes_since(&mut self, mark: Mark) -> Vec<Change> {
        let mut changes: Vec<Change> = self.slots.undo_log[mark.log_len..]
            .iter()
            .filter(|&&(slot, _)| slot < mark.first_inner_slot)
            .map(|&(slot, _)| Change {
                slot,
                value: Value::NONE,
            })
            .collect();
        changes.sort_unstable_by_key(|change| change.slot);
        changes.dedup_by_key(|change| change.slot);
        for change in &mut changes {
            change.value = self.get(change.slot);
        }
        changes
    }
}

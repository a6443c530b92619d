//! Mutable state during building. A log of changes lets a merge look only at the slots that its paths wrote.

use super::Builder;
use crate::{Type, Value};

/// One mutable lane. It may be used from its making to the end of the construct in which it was made.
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

#[derive(Clone, Copy)]
struct State {
    /// Absent while the slot is uninitialised.
    value: Value,
    /// How many loops were open when it was written. A loop opened since may bring another value round.
    loops: u32,
}

/// The slots' values, by the path that leads to a jump; sorted by slot.
pub(super) type Changes = Vec<(Slot, Value)>;

/// The state of the slots when a construct began.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    log: usize,
    slots: Slot,
}

#[derive(Default)]
pub(super) struct Slots {
    states: Vec<State>,
    /// Each with whether it is from [`Builder::new_internal_slot`].
    types: Vec<(Type, bool)>,
    /// Earlier states, oldest first.
    log: Vec<(Slot, State)>,
    /// The positions of the open loops among the constructs.
    pub(super) loops: Vec<usize>,
}

impl Slots {
    pub(super) fn mark(&self) -> Mark {
        Mark {
            log: self.log.len(),
            slots: Slot(self.states.len() as u32),
        }
    }

    pub(super) fn undo(&mut self, mark: Mark) {
        for (slot, state) in self.log.drain(mark.log..).rev() {
            self.states[slot.index()] = state;
        }
    }

    pub(super) fn ty(&self, slot: Slot) -> Type {
        self.types[slot.index()].0
    }
}

impl Builder {
    /// Makes an uninitialised slot. Slots made in a row are reached by [`Slot::offset`].
    #[inline]
    pub fn new_slot(&mut self, ty: Type) -> Slot {
        let slot = self.next_slot();
        self.slots.states.push(State {
            value: Value::NONE,
            loops: self.slots.loops.len() as u32,
        });
        self.slots.types.push((ty, false));
        slot
    }

    /// Makes a slot that is written on every path that really reads it. On other paths it gives [`Self::unread`].
    #[inline]
    pub fn new_internal_slot(&mut self, ty: Type) -> Slot {
        let slot = self.new_slot(ty);
        self.slots.types[slot.index()].1 = true;
        slot
    }

    /// The slot that [`Self::new_slot`] will give next.
    #[inline]
    pub fn next_slot(&self) -> Slot {
        Slot(self.slots.states.len() as u32)
    }

    /// Writes a value of the slot's type.
    #[inline]
    pub fn set(&mut self, slot: Slot, value: Value) {
        debug_assert_eq!(
            self.function.ty(value),
            self.slots.ty(slot),
            "a slot keeps its type"
        );
        if self.current.is_none() {
            return;
        }
        let state = State {
            value,
            loops: self.slots.loops.len() as u32,
        };
        let old = std::mem::replace(&mut self.slots.states[slot.index()], state);
        if !self.constructs.is_empty() {
            self.slots.log.push((slot, old));
        }
    }

    /// Reads a slot.
    #[inline]
    pub fn get(&mut self, slot: Slot) -> Value {
        let State { mut value, loops } = self.slots.states[slot.index()];
        if value.is_none() {
            let (ty, is_relay) = self.slots.types[slot.index()];
            value = if is_relay {
                self.unread(ty)
            } else {
                self.undef(ty)
            };
        }
        for depth in loops as usize..self.slots.loops.len() {
            value = self.carried(self.slots.loops[depth], slot, value);
        }
        value
    }

    /// The slots from before `mark` that have been written since, with their values.
    pub(super) fn changes_since(&mut self, mark: Mark) -> Changes {
        let written = self.slots.log[mark.log..]
            .iter()
            .map(|&(slot, _)| slot)
            .filter(|&slot| slot < mark.slots);
        let mut changes: Changes = written.map(|slot| (slot, Value::NONE)).collect();
        changes.sort_unstable();
        changes.dedup();
        for (slot, value) in &mut changes {
            *value = self.get(*slot);
        }
        changes
    }
}

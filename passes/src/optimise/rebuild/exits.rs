//! Jumps out of constructs that no longer exist: inlined functions, unrolled loops and dissolved switches.
//!
//! Such a jump sets a flag. Inside a real loop or switch it then breaks; elsewhere the code that it skips is put under
//! an `if` on the flag. The builder folds flags that are known, so an exit at the very end costs nothing.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Builder, Hint, Slot, Type, Value};

use super::{Copier, Frame};

/// Something open that a jump may have to cross.
#[derive(Clone, Copy)]
pub(super) enum Level {
    /// A loop or switch of the copy.
    Real,
    /// A construct that is gone, with the flag that says control has left it.
    Dissolved(Slot),
}

/// The outermost level that a stretch of code may have left.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Pending(usize);

impl Pending {
    pub(super) const NONE: Self = Self(usize::MAX);

    pub(super) fn or(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }
}

/// The `if`s that skip the rest of one region.
#[derive(Default)]
pub(super) struct Guards {
    open: usize,
    /// The blocks of the region that were copied under them.
    blocks: Vec<BlockId>,
}

/// Targets limit nesting, so after this many guards they are closed and one new one is opened.
const MOST_NESTED: usize = 4;

impl Guards {
    pub(super) fn note(&mut self, block: BlockId) {
        if self.open > 0 {
            self.blocks.push(block);
        }
    }

    pub(super) fn close(self, builder: &mut Builder) {
        for _ in 0..self.open {
            builder.end_if();
        }
    }
}

impl<'a> Copier<'a, '_> {
    /// Opens a dissolved construct, and returns its level.
    pub(super) fn dissolve(&mut self) -> usize {
        let flag = self.new_flag();
        self.levels.push(Level::Dissolved(flag));
        self.levels.len() - 1
    }

    pub(super) fn new_flag(&mut self) -> Slot {
        let (flag, no) = (
            self.builder.new_slot(Type::Bool),
            self.builder.boolean(false),
        );
        self.builder.set(flag, no);
        flag
    }

    /// Closes the innermost level, and returns what of `pending` reaches beyond it.
    pub(super) fn close_level(&mut self, pending: Pending) -> Pending {
        self.levels.pop();
        if pending.0 < self.levels.len() {
            pending
        } else {
            Pending::NONE
        }
    }

    /// Jumps out of `level`.
    pub(super) fn exit(&mut self, level: usize) -> Pending {
        let yes = self.builder.boolean(true);
        for &crossed in &self.levels[level..] {
            if let Level::Dissolved(flag) = crossed {
                self.builder.set(flag, yes);
            }
        }
        if let Some(Level::Real) = self.levels.last() {
            self.builder.break_out();
        }
        Pending(level)
    }

    /// Keeps the rest of a region, from `merge` on, from running after a jump.
    pub(super) fn skip_if_left(
        &mut self,
        frame: &mut Frame<'a>,
        guards: &mut Guards,
        merge: BlockId,
    ) {
        let flag_of = |level: &Level| {
            if let Level::Dissolved(flag) = *level {
                Some(flag)
            } else {
                None
            }
        };
        let Some(flag) = self.levels.iter().rev().find_map(flag_of) else {
            return;
        };
        if let Some(Level::Real) = self.levels.last() {
            let left = self.builder.get(flag);
            self.builder.begin_if(left, Hint::None);
            self.builder.break_out();
            self.builder.end_if();
            return;
        }
        if guards.open == MOST_NESTED {
            self.unnest(frame, std::mem::take(guards), merge);
        }
        self.begin_unless(flag);
        guards.open += 1;
    }

    /// Opens an `if` whose arm runs when `flag` is clear, and knows that it is.
    pub(super) fn begin_unless(&mut self, flag: Slot) {
        let is_set = self.builder.get(flag);
        let (is_clear, no) = (
            self.builder.alu(Alu::Not, &[is_set]),
            self.builder.boolean(false),
        );
        self.builder.begin_if(is_clear, Hint::None);
        self.builder.set(flag, no);
    }

    /// Closes `guards` while their region goes on, keeping what was computed under them visible.
    fn unnest(&mut self, frame: &mut Frame<'a>, guards: Guards, merge: BlockId) {
        let source = frame.source;
        let made = guards
            .blocks
            .iter()
            .flat_map(|&block| source[block].params.iter().chain(&source[block].insts));
        let lanes = made
            .chain(&source[merge].params)
            .flat_map(|&id| (0..source[id].lanes()).map(move |lane| id.lane(lane)));
        let originals: Vec<Value> = lanes.collect();
        let mut copies: Vec<Value> = originals
            .iter()
            .map(|value| frame.copies[value.index()])
            .collect();
        for _ in 0..guards.open {
            self.builder.end_if_keeping(&mut copies);
        }
        for (original, copy) in originals.into_iter().zip(copies) {
            frame.copies[original.index()] = copy;
        }
    }
}

//! Jumps out of *dissolved* constructs, which the copy no longer has: inlined functions, the
//! iterations of unrolled loops, and the cases of a switch that becomes `if`s.
//!
//! Structured control flow has no `goto`, so such a jump *escapes*: it sets a flag, and the code
//! that it would have skipped tests the flag. Inside a loop or switch of the copy, that test is a
//! `break`. Elsewhere the skipped code goes under an `if`, a *guard*. The builder folds flags that
//! are known, so an escape at the very end of a construct costs nothing.

use hlslc_common::Span;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Builder, Hint, Slot, Terminator, Type, Value};
use smallvec::SmallVec;

use super::copier::{Copier, Frame};

/// Targets limit nesting, so after this many guards they are closed and one new one is opened.
const MOST_NESTED_GUARDS: usize = 4;

/// An open construct that a jump may have to cross.
#[derive(Clone, Copy)]
pub(super) enum Level {
    /// A loop or switch of the copy, which `break` leaves.
    Breakable,
    /// A dissolved construct, with the flag that says control has left it.
    Dissolved(Slot),
}

/// The jumps by which a stretch of code may have escaped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Escape {
    /// The outermost level that one leaves.
    level: usize,
    /// That of the jump, if all are copies of one.
    span: Option<Span>,
}

impl Escape {
    /// No jump has escaped.
    pub const NONE: Self = Self {
        level: usize::MAX,
        span: None,
    };

    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::NONE, only) | (only, Self::NONE) => only,
            _ => Self {
                level: self.level.min(other.level),
                span: self.span.filter(|_| self.span == other.span),
            },
        }
    }
}

/// The open guards of one region.
#[derive(Default)]
pub(super) struct Guards {
    /// For each, outermost first: the span of what made control skip its code.
    open: SmallVec<[Span; MOST_NESTED_GUARDS]>,
    /// The blocks of the region that were copied under them.
    covered: Vec<BlockId>,
}

impl Guards {
    /// Notes that `block` is copied next.
    pub fn cover(&mut self, block: BlockId) {
        if !self.open.is_empty() {
            self.covered.push(block);
        }
    }

    pub fn close(self, builder: &mut Builder) {
        let span = builder.span;
        for &escape in self.open.iter().rev() {
            // The empty arm passes on what the escape has set, such as a result. The copies that
            // do so belong to the escape's line, and not to the last line that it has skipped.
            builder.begin_else();
            builder.span = escape;
            builder.end_if();
            builder.span = span;
        }
    }
}

impl<'a> Copier<'a, '_> {
    /// Opens a dissolved construct, and returns its level.
    pub fn open_dissolved_level(&mut self) -> usize {
        let flag = self.new_flag();
        self.levels.push(Level::Dissolved(flag));
        self.levels.len() - 1
    }

    /// A boolean slot that starts as false.
    pub fn new_flag(&mut self) -> Slot {
        let flag = self.builder.new_slot(Type::Bool);
        let no = self.builder.boolean(false);
        self.builder.set(flag, no);
        flag
    }

    /// Closes the innermost level, and returns `escape` if it goes further out.
    pub fn close_level(&mut self, escape: Escape) -> Escape {
        self.levels.pop();
        if escape.level < self.levels.len() {
            escape
        } else {
            Escape::NONE
        }
    }

    /// Jumps out of the dissolved construct at `level`.
    pub fn escape_from(&mut self, level: usize) -> Escape {
        // Every level on the way is marked as left. So skipped code need only test the innermost.
        let yes = self.builder.boolean(true);
        for &crossed in &self.levels[level..] {
            if let Level::Dissolved(flag) = crossed {
                self.builder.set(flag, yes);
            }
        }
        if self.can_break() {
            self.builder.break_out();
        }
        Escape {
            level,
            span: Some(self.builder.span),
        }
    }

    /// Keeps the rest of a region, from `merge` on, from running after an escape out of the
    /// construct before it, which `head` opens.
    pub fn skip_rest_after_escape(
        &mut self,
        frame: &mut Frame<'a>,
        guards: &mut Guards,
        escape: Escape,
        [head, merge]: [BlockId; 2],
    ) {
        if frame.source[merge].terminator == Terminator::Unreachable {
            // No path of the source comes here, so every path of the copy that does has escaped.
            if self.can_break() {
                self.builder.break_out();
            }
            return;
        }
        let innermost_flag = self.levels.iter().rev().find_map(|level| match *level {
            Level::Dissolved(flag) => Some(flag),
            Level::Breakable => None,
        });
        let Some(flag) = innermost_flag else {
            return;
        };
        if self.can_break() {
            let has_escaped = self.builder.get(flag);
            self.builder.begin_if(has_escaped, Hint::None);
            self.builder.break_out();
            self.builder.end_if();
            return;
        }
        // The flag stays set after any of the earlier escapes, so one guard can replace them all.
        let mut only_jump = escape.span;
        if guards.open.len() == MOST_NESTED_GUARDS {
            only_jump = None;
            self.close_guards_early(frame, std::mem::take(guards), merge);
        }
        self.begin_unless(flag);
        let construct = || self.copy_span(frame, frame.source[head].span);
        guards.open.push(only_jump.unwrap_or_else(construct));
    }

    /// Opens an `if` whose arm runs when `flag` is clear.
    pub fn begin_unless(&mut self, flag: Slot) {
        let is_set = self.builder.get(flag);
        let is_clear = self.builder.alu(Alu::Not, &[is_set]);
        let no = self.builder.boolean(false);
        self.builder.begin_if(is_clear, Hint::None);
        // This changes nothing at run time, but lets later tests of the flag fold.
        self.builder.set(flag, no);
    }

    fn can_break(&self) -> bool {
        matches!(self.levels.last(), Some(Level::Breakable))
    }

    /// Closes `guards` while their region goes on at `merge`.
    ///
    /// The rest of the region may use any value that was made under them, so all are passed out.
    /// They are undefined where a guard was not entered, but there the next guard skips their uses.
    fn close_guards_early(&mut self, frame: &mut Frame<'a>, guards: Guards, merge: BlockId) {
        let source = frame.source;
        let covered = guards.covered.iter().map(|&block| &source[block]);
        let insts = covered.flat_map(|block| block.params.iter().chain(&block.insts));
        let mut originals = Vec::new();
        for &id in insts.chain(&source[merge].params) {
            originals.extend_from_slice(&id.lanes()[..source[id].lanes()]);
        }

        let copy_of = |original: &Value| frame.copies[original.index()];
        let mut copies: Vec<Value> = originals.iter().map(copy_of).collect();
        for _ in guards.open {
            self.builder.end_if_keeping(&mut copies);
        }
        for (original, copy) in originals.into_iter().zip(copies) {
            frame.copies[original.index()] = copy;
        }
    }
}

//! Records [bindings](crate::debug::Binding) and inlined calls while a function is built.
//!
//! A slot that is *described* stands for a part of a source variable. Each write of it is a binding,
//! and so is each block parameter that it gets. Nothing here adds an instruction or reads a slot.

use std::collections::BTreeSet;

use hlslc_common::{InlinedAt, Span};

use super::{Builder, Slot};
use crate::debug::{Binding, Held, Part};
use crate::{BlockId, Inst, InstId, Value};

/// A function that would have more bindings has none.
const MOST_BINDINGS: usize = 1 << 22;

#[derive(Default)]
pub(super) struct Bindings {
    /// By slot. It ends with the last one that is described.
    parts: Vec<Option<Part>>,
    count: usize,
}

impl Bindings {
    #[inline]
    pub(super) fn part_of(&self, slot: Slot) -> Option<Part> {
        *self.parts.get(slot.index())?
    }
}

/// A point of the code that is being built.
#[derive(Clone, Copy)]
pub struct DebugMark {
    insts: usize,
    block: usize,
    /// How many bindings that block had.
    bindings: usize,
}

impl Builder {
    /// Says that `slot` stands for `part`.
    pub fn describe_slot(&mut self, slot: Slot, part: Part) {
        let parts = &mut self.bindings.parts;
        parts.resize(parts.len().max(slot.index() + 1), None);
        parts[slot.index()] = Some(part);
    }

    /// Says that `part` holds `value` from here on. The value may be absent.
    #[cold]
    pub fn bind(&mut self, part: Part, value: Value) {
        let is_known = value.is_some() && self.is_visible(value);
        let value = if is_known { value } else { Value::NONE };
        self.bind_held(part, Held::of(&self.function, value), self.span);
    }

    /// The same for anything that a part can hold.
    pub fn bind_held(&mut self, part: Part, held: Held, span: Span) {
        self.copy_binding(Binding {
            part,
            held,
            span,
            is_merge: false,
            before: InstId::new(0),
            after: None,
        });
    }

    /// Adds a binding at this point, wherever it stood before.
    pub fn copy_binding(&mut self, mut binding: Binding) {
        if let Some(block) = self.current {
            binding.before = self.function.insts.next_id();
            binding.after = None;
            self.add_binding(block, binding);
        }
    }

    /// Adds an instruction that only bindings will name. It stands in no block, and nothing is merged
    /// with it.
    pub fn add_removed(&mut self, inst: Inst, args: &[Value]) -> Value {
        self.add_in_scope(inst, args, self.scope).lane(0)
    }

    /// Marks the bindings of a merge block that has just been closed.
    #[inline]
    pub(super) fn mark_merges(&mut self, merge: BlockId) {
        for binding in &mut self.function[merge].bindings {
            binding.is_merge = true;
        }
    }

    /// Says that `part` holds `param` from the start of the loop's `header`.
    #[cold]
    pub(super) fn bind_in_header(&mut self, header: BlockId, part: Part, param: Value) {
        let binding = Binding {
            part,
            held: Held::Value(param),
            span: self.span,
            is_merge: true,
            before: InstId::new(0),
            after: None,
        };
        self.add_binding(header, binding);
    }

    fn add_binding(&mut self, block: BlockId, binding: Binding) {
        self.bindings.count += 1;
        if self.bindings.count <= MOST_BINDINGS {
            self.function[block].bindings.push(binding);
        }
    }

    /// Puts the bindings of headers first, where they belong.
    #[inline]
    pub(super) fn finish_bindings(&mut self) {
        self.function.built = self.function.insts.len();
        if self.bindings.count == 0 {
            return;
        }
        // Some bindings without the rest would show values that are out of date.
        self.function.has_bindings = self.bindings.count <= MOST_BINDINGS;
        let kept = if self.function.has_bindings {
            usize::MAX
        } else {
            0
        };
        for (_, block) in self.function.blocks.iter_mut() {
            block.bindings.truncate(kept);
            block.bindings.sort_by_key(|binding| binding.before);
        }
    }

    /// The present point.
    #[inline]
    pub fn debug_mark(&self) -> DebugMark {
        let function = &self.function;
        DebugMark {
            insts: function.insts.len(),
            block: self.current.map_or(function.blocks.len(), BlockId::index),
            bindings: self.current.map_or(0, |id| function[id].bindings.len()),
        }
    }

    fn for_each_binding_since(&mut self, mark: DebugMark, mut visit: impl FnMut(&mut Binding)) {
        for index in mark.block..self.function.blocks.len() {
            let first = if index == mark.block {
                mark.bindings
            } else {
                0
            };
            let bindings = &mut self.function[BlockId::new(index)].bindings;
            bindings[first..].iter_mut().for_each(&mut visit);
        }
    }

    /// Says that all since `mark` was inlined by `call`, but for what inner calls have claimed.
    /// `site` is where the call stands, and `callee` where its function is declared.
    pub fn mark_inlined(&mut self, mark: DebugMark, call: InlinedAt, site: Span, callee: Span) {
        // Code with the span of the call passes the arguments, and so is the caller's.
        let claim = |span: &mut Span| {
            if span.inlined_at == InlinedAt::NONE && *span != site {
                span.inlined_at = call;
            }
        };
        for index in mark.insts..self.function.insts.len() {
            claim(&mut self.function[InstId::new(index)].span);
        }
        // The current block has no terminator yet, and gets its span with that.
        for index in mark.block..self.function.blocks.len() {
            claim(&mut self.function[BlockId::new(index)].span);
        }
        self.for_each_binding_since(mark, |binding| {
            if binding.span == site && binding.span.inlined_at == InlinedAt::NONE {
                binding.span = callee;
            }
            claim(&mut binding.span);
        });
    }

    /// Ends the bindings since `mark`. That is for code which runs even where the source would not,
    /// and whose assignments therefore need not have happened.
    #[inline]
    pub fn end_bindings_since(&mut self, mark: DebugMark) {
        if self.bindings.count == 0 {
            return;
        }
        let mut seen = BTreeSet::new();
        let mut ended = Vec::new();
        self.for_each_binding_since(mark, |binding| {
            if binding.held != Held::Nothing && seen.insert((binding.part, binding.span.inlined_at))
            {
                ended.push(*binding);
            }
        });
        for binding in ended {
            self.bind_held(binding.part, Held::Nothing, binding.span);
        }
    }
}

//! Copies debug data: bindings, and the calls that spans were inlined through.

use hlslc_common::{InlinedAt, Span};
use hlslc_vsir::debug::{Binding, Held, InlinedCall};
use hlslc_vsir::{BlockId, Function};

use super::copier::{Copier, Frame};

impl<'a> Copier<'a, '_> {
    /// The copy of a span.
    #[inline]
    pub(super) fn copy_span(&mut self, frame: &Frame<'a>, mut span: Span) -> Span {
        if frame.call != InlinedAt::NONE
            && let Some(debug) = self.rewrite.debug_info()
        {
            span.inlined_at = debug.nest(span.inlined_at, frame.call);
        }
        span
    }

    /// Records that `callee` is inlined at the builder's span.
    pub(super) fn record_call(&mut self, callee: &Function) -> InlinedAt {
        let span = self.builder.span;
        match (self.rewrite.debug_info(), callee.source) {
            (Some(debug), Some(callee)) => debug.add_call(InlinedCall { callee, span }),
            _ => InlinedAt::NONE,
        }
    }

    /// Copies the instructions of a block, and its bindings between them.
    #[cold]
    pub(super) fn copy_with_bindings(&mut self, frame: &mut Frame<'a>, block: BlockId) {
        let source = frame.source;
        let mut bindings = source.bindings_in(block).into_iter().peekable();
        for (position, &id) in source[block].insts.iter().enumerate() {
            while let Some((_, binding)) = bindings.next_if(|&(at, _)| at == position) {
                self.copy_binding(frame, binding);
            }
            self.copy_inst(frame, id);
        }
        for (_, binding) in bindings {
            self.copy_binding(frame, binding);
        }
    }

    fn copy_binding(&mut self, frame: &Frame<'a>, mut binding: Binding) {
        let mut held = binding.held;
        // An edit in place may have made a leaf of the value, which has no copy until it is used.
        if let Held::Value(value) = held {
            held = Held::of(frame.source, value);
        }
        if let Held::Value(value) = held {
            // One that has been removed has no copy.
            let copy = frame.copies[value.index()];
            held = if copy.is_some() && self.builder.is_visible(copy) {
                Held::of(self.builder.function(), copy)
            } else {
                Held::Nothing
            };
        }
        binding.held = held;
        binding.span = self.copy_span(frame, binding.span);
        self.builder.copy_binding(binding);
    }
}

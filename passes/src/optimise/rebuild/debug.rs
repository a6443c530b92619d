//! Copies debug data: bindings, and the calls that spans were inlined through.

use hlslc_common::{InlinedAt, Span};
use hlslc_vsir::debug::{Binding, DEEPEST_RECOMPUTATION, Held, InlinedCall};
use hlslc_vsir::{BlockId, Function, Value, Values};
use rustc_hash::FxHashMap;

use super::copier::{Copier, Frame};

/// The copies that one block has made of values which were removed.
type Removed = FxHashMap<Value, Option<Value>>;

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
        let mut removed = Removed::default();
        let mut bindings = source.bindings_in(block).into_iter().peekable();
        for (position, &id) in source[block].insts.iter().enumerate() {
            while let Some((_, binding)) = bindings.next_if(|&(at, _)| at == position) {
                self.copy_binding(frame, binding, &mut removed);
            }
            self.copy_inst(frame, id);
        }
        for (_, binding) in bindings {
            self.copy_binding(frame, binding, &mut removed);
        }
    }

    fn copy_binding(&mut self, frame: &Frame<'a>, mut binding: Binding, removed: &mut Removed) {
        // An edit in place may have made a leaf of the value, which has no copy until it is used.
        if let Held::Value(value) = binding.held {
            binding.held = Held::of(frame.source, value);
        }
        if let Held::Value(value) = binding.held {
            let copy = self.copy_unused(frame, value, DEEPEST_RECOMPUTATION, removed);
            binding.held = Held::of(self.builder.function(), copy.unwrap_or_default());
        }
        binding.span = self.copy_span(frame, binding.span);
        self.builder.copy_binding(binding);
    }

    /// The copy of a value for what is no use of it. One that has been removed has none, unless the
    /// function keeps its variables.
    fn copy_unused(
        &mut self,
        frame: &Frame<'a>,
        value: Value,
        depth: u32,
        removed: &mut Removed,
    ) -> Option<Value> {
        let source = frame.source;
        let copy = frame.copies[value.index()];
        if copy.is_some() {
            return self.builder.is_visible(copy).then_some(copy);
        }
        let id = value.inst();
        let is_leaf = !matches!(Held::of(source, value), Held::Value(_) | Held::Nothing);
        if !source.keeps_variables || depth == 0 || !(is_leaf || source.can_recompute(id)) {
            return None;
        }
        if let Some(&known) = removed.get(&value) {
            return known;
        }
        let operand = |&arg: &Value| match arg.is_some() {
            true => self.copy_unused(frame, arg, depth - 1, removed),
            false => Some(arg),
        };
        let args: Option<Values> = source.args(id).iter().map(operand).collect();
        let inst = source[id];
        let copy = args.map(|args| {
            self.builder
                .add_removed(inst, &args)
                .inst()
                .lane(value.lane())
        });
        removed.insert(value, copy);
        copy
    }
}

//! The walk: copies values, instructions, regions, jumps and calls.

use hlslc_common::InlinedAt;
use hlslc_vsir::{
    BlockId, Builder, DeferredWarning, Function, FunctionId, InstFlags, InstId, JumpKind, Op, Slot,
    Terminator, Value, Values,
};
use smallvec::SmallVec;

use super::exits::{Escape, Guards, Level};
use super::{Plan, Rewrite, Site, branches, loops};
use crate::analysis::Exit;

/// The most warnings that a copy takes over from its sources.
const MOST_WARNINGS: usize = 64;

/// Where the copies of the jumps to one block of the source go.
#[derive(Clone, Copy)]
pub(super) struct Landing {
    /// The first of the slots that stand for the block's parameters.
    pub slots: Slot,
    /// If the copy no longer has the construct: the dissolved level that a jump leaves.
    pub level: Option<usize>,
    /// A flag that a jump sets, by which an unrolled loop knows how an iteration ended.
    pub flag: Option<Slot>,
}

impl Landing {
    /// In a construct that the copy still has.
    pub fn at(slots: Slot) -> Self {
        Self {
            slots,
            level: None,
            flag: None,
        }
    }
}

/// The state of copying one function, or one inlined call of it.
pub(super) struct Frame<'a> {
    pub source: &'a Function,
    /// By [`Value::index`]: the latest copy.
    pub copies: Vec<Value>,
    /// By block.
    pub landings: Vec<Landing>,
    /// Where returns go, if they are not to stay returns.
    returns: Option<Landing>,
    /// By instruction: see [`loops::invariant_params`].
    invariants: Vec<Value>,
    /// The test whose outcome is given in this copy of an unrolled loop's body.
    pub forced_exit: Option<Exit>,
    /// With debug data: the call that is being inlined.
    pub call: InlinedAt,
}

impl Frame<'_> {
    /// The value that a loop's parameter has in every iteration, if it never changes.
    fn invariant(&self, param: InstId) -> Option<Value> {
        debug_assert_eq!(self.source[param].op, Op::Param);
        let initial = *self.invariants.get(param.index())?;
        initial.is_some().then_some(initial)
    }
}

/// The state of one [`rebuild`](super::rebuild), across inlined calls.
pub(super) struct Copier<'a, 'r> {
    pub builder: Builder,
    pub rewrite: &'r mut dyn Rewrite<'a>,
    /// The open constructs that a jump can leave, outermost first.
    pub levels: Vec<Level>,
    /// In a flattened arm: the condition under which the source would have run this code.
    pub predicate: Option<Value>,
    deferred_warnings: Vec<DeferredWarning>,
    /// How many loops around this point are being unrolled.
    pub unrolled_loops: usize,
}

impl<'a, 'r> Copier<'a, 'r> {
    pub fn new(builder: Builder, rewrite: &'r mut dyn Rewrite<'a>) -> Self {
        Self {
            builder,
            rewrite,
            levels: Vec::new(),
            predicate: None,
            deferred_warnings: Vec::new(),
            unrolled_loops: 0,
        }
    }

    pub fn copy_function(mut self, source: &'a Function) -> Function {
        let params = source[Function::ENTRY].params.iter();
        let args: Values = params
            .map(|&param| self.builder.parameter(source[param].ty))
            .collect();
        if self.rewrite.merges_returns() {
            // Inlining turns returns into jumps to the end, which is just what is wanted.
            let results = self.inline(source, &args, InlinedAt::NONE);
            self.rewrite.end(&mut self.builder);
            self.builder.return_values(&results);
        } else {
            let mut frame = self.new_frame(source, &args);
            self.copy_region(&mut frame, Function::ENTRY);
        }
        let mut copy = self.builder.finish(source.results.clone());
        copy.source = source.source;
        copy.keeps_variables = source.keeps_variables;
        copy.deferred_warnings.append(&mut self.deferred_warnings);
        copy
    }

    fn new_frame(&mut self, source: &'a Function, args: &[Value]) -> Frame<'a> {
        let mut copies = vec![Value::NONE; source.value_count()];
        for (param, &arg) in source[Function::ENTRY].params.iter().zip(args) {
            copies[param.lane(0).index()] = arg;
        }
        for warning in &source.deferred_warnings {
            let kept = &mut self.deferred_warnings;
            if kept.len() < MOST_WARNINGS && !kept.contains(warning) {
                kept.push(*warning);
            }
        }
        // Each landing is set before it is read, so any will do here. One block needs none.
        let mut landings = Vec::new();
        if source.blocks.len() > 1 {
            landings = vec![Landing::at(self.builder.next_slot()); source.blocks.len()];
        }
        Frame {
            source,
            copies,
            landings,
            returns: None,
            invariants: loops::invariant_params(source),
            forced_exit: None,
            call: InlinedAt::NONE,
        }
    }

    /// The copy of a value.
    #[inline]
    pub fn copy_value(&mut self, frame: &mut Frame<'a>, value: Value) -> Value {
        if value.is_none() {
            return value;
        }
        // A leaf stands in no block, so it is copied at its first use. A rewrite may have made real
        // code of it, in a construct that has ended since. Then it is copied again.
        let copy = frame.copies[value.index()];
        if copy.is_none() || (!self.builder.is_visible(copy) && frame.source.is_leaf(value.inst()))
        {
            self.copy_inst(frame, value.inst());
        }
        frame.copies[value.index()]
    }

    pub fn copy_inst(&mut self, frame: &mut Frame<'a>, id: InstId) {
        let inst = &frame.source[id];
        let mut args = SmallVec::<[Value; 18]>::new();
        for &arg in frame.source.args(id) {
            args.push(self.copy_value(frame, arg));
        }
        self.builder.span = self.copy_span(frame, inst.span);
        self.builder.flags = inst.flags - InstFlags::UNREAD;
        self.builder.precision = inst.precision;
        if let Some(predicate) = self.predicate {
            branches::predicate_write(&mut self.builder, inst.op, &mut args, predicate);
        }
        self.rewrite.enter(id);
        let results = match self.rewrite.inst(&mut self.builder, inst, &args) {
            Some(replacement) => replacement,
            None if inst.op == Op::Undef && inst.flags.contains(InstFlags::UNREAD) => {
                [self.builder.unread(inst.ty); 4]
            }
            None => self.builder.emit(inst.op, inst.ty, inst.lanes(), &args),
        };
        frame.copies[id.lane(0).index()..][..4].copy_from_slice(&results);
    }

    fn copy_index_checks(&mut self, frame: &mut Frame<'a>, block: BlockId) {
        let source = frame.source;
        // The checks in an unrolled loop were judged while it was a loop. In a copy an index may be
        // past the end though that iteration is not sure to get there, which is no error.
        if source.index_checks.is_empty() || self.unrolled_loops > 0 {
            return;
        }
        for check in source.index_checks_in(block.index()..block.index() + 1) {
            // A check keeps nothing alive, so its index may have been removed as dead.
            let is_dead = frame.copies[check.index.index()].is_none()
                && source.constant(check.index).is_none();
            if !is_dead {
                let index = self.copy_value(frame, check.index);
                self.builder.span = self.copy_span(frame, check.span);
                self.builder.check_index(index, check.length);
            }
        }
    }

    /// Copies a region: `first`, and the blocks that follow it at the same depth.
    pub fn copy_region(&mut self, frame: &mut Frame<'a>, first: BlockId) -> Escape {
        let source = frame.source;
        let mut block = first;
        let mut escape = Escape::NONE;
        let mut guards = Guards::default();
        // Folding may decide a branch so that the rest cannot run. It is then left out.
        while self.builder.is_reachable() {
            guards.cover(block);
            if source[block].bindings.is_empty() {
                for &id in &source[block].insts {
                    self.copy_inst(frame, id);
                }
            } else {
                self.copy_with_bindings(frame, block);
            }
            self.copy_index_checks(frame, block);

            let terminator = &source[block].terminator;
            let args = self.copy_terminator_args(frame, block);
            let Some(merge) = terminator.merge() else {
                escape = escape.or(self.copy_jump(frame, terminator, &args));
                break;
            };
            let inner_escape = self.copy_construct(frame, block, merge, &args);
            if inner_escape != Escape::NONE {
                self.skip_rest_after_escape(frame, &mut guards, inner_escape, [block, merge]);
            }
            escape = escape.or(inner_escape);
            block = merge;
        }
        guards.close(&mut self.builder);
        escape
    }

    /// Also gives the builder the terminator's span, for what the plans emit.
    fn copy_terminator_args(&mut self, frame: &mut Frame<'a>, block: BlockId) -> Values {
        let source = frame.source;
        let mut args = Values::new();
        for &arg in source[block].terminator.args() {
            args.push(self.copy_value(frame, arg));
        }
        if let Some(exit) = frame.forced_exit
            && exit.block == block
        {
            args[0] = self.builder.boolean(exit.truth);
        }
        self.builder.span = self.copy_span(frame, source[block].span);
        self.builder.flags = InstFlags::empty();
        self.builder.precision = Default::default();
        args
    }

    /// Copies the construct that `head` opens with the operands `args`, and gives the parameters of
    /// its merge block their copies.
    fn copy_construct(
        &mut self,
        frame: &mut Frame<'a>,
        head: BlockId,
        merge: BlockId,
        args: &[Value],
    ) -> Escape {
        let source = frame.source;
        let plan = self.rewrite.plan(&Site {
            source,
            head,
            builder: &self.builder,
            copies: &frame.copies,
        });
        let slots = self.new_slots(source, merge);
        frame.landings[merge.index()] = Landing::at(slots);
        let escape = match source[head].terminator {
            // Nothing writes the slots, so the results are undefined.
            _ if matches!(plan, Plan::Remove) => Escape::NONE,
            Terminator::If { .. } => self.copy_if(frame, head, args[0], plan),
            Terminator::Switch { .. } => self.copy_switch(frame, head, args[0], plan),
            Terminator::Loop { .. } => self.copy_loop(frame, head, args, plan),
            Terminator::Call { function, .. } => {
                self.copy_call(frame, function, args, merge, plan);
                return Escape::NONE;
            }
            _ => unreachable!("only a construct has a merge block"),
        };
        self.read_params(frame, merge, slots);
        escape
    }

    fn copy_call(
        &mut self,
        frame: &mut Frame<'a>,
        callee: FunctionId,
        args: &[Value],
        merge: BlockId,
        plan: Plan<'a>,
    ) {
        let source = frame.source;
        let params = &source[merge].params;
        let results = if let Plan::Inline(body) = plan {
            let call = self.record_call(body);
            self.inline(body, args, call)
        } else {
            let types: Vec<_> = params.iter().map(|&param| source[param].ty).collect();
            self.builder.call(callee, args, &types)
        };
        for (param, result) in params.iter().zip(results) {
            frame.copies[param.lane(0).index()] = result;
        }
    }

    /// Copies the body of `callee`, and returns its results.
    fn inline(&mut self, callee: &'a Function, args: &[Value], call: InlinedAt) -> Values {
        let mut frame = self.new_frame(callee, args);
        frame.call = call;
        let slots = self.builder.next_slot();
        for &ty in &callee.results {
            self.builder.new_internal_slot(ty);
        }
        frame.returns = Some(Landing {
            slots,
            level: Some(self.open_dissolved_level()),
            flag: None,
        });
        // No jump goes further than a return, so nothing escapes from this level.
        let escape = self.copy_region(&mut frame, Function::ENTRY);
        self.close_level(escape);
        (0..callee.results.len())
            .map(|position| self.builder.get(slots.offset(position)))
            .collect()
    }

    /// Copies a terminator that opens no construct.
    fn copy_jump(&mut self, frame: &Frame<'a>, terminator: &Terminator, args: &[Value]) -> Escape {
        let (landing, kind) = match (terminator, frame.returns) {
            (&Terminator::Jump { kind, target, .. }, _) => (frame.landings[target.index()], kind),
            (Terminator::Return(_), Some(landing)) => (landing, JumpKind::Break),
            (Terminator::Return(_), None) => {
                self.builder.return_values(args);
                return Escape::NONE;
            }
            _ => return Escape::NONE,
        };
        let target = terminator.receiver();
        for (position, &arg) in args.iter().enumerate() {
            let is_invariant = target.is_some_and(|target| {
                let param = frame.source[target].params[position];
                frame.invariant(param).is_some()
            });
            if !is_invariant {
                self.builder.set(landing.slots.offset(position), arg);
            }
        }
        if let Some(flag) = landing.flag {
            let yes = self.builder.boolean(true);
            self.builder.set(flag, yes);
        }
        if let Some(level) = landing.level {
            return self.escape_from(level);
        }
        match kind {
            // The builder ends an arm with this jump by itself.
            JumpKind::Merge => {}
            JumpKind::Break => self.builder.break_out(),
            JumpKind::Continue => self.builder.continue_loop(),
        }
        Escape::NONE
    }

    /// Makes a slot for each parameter of `block`, and returns the first.
    pub fn new_slots(&mut self, source: &Function, block: BlockId) -> Slot {
        let first = self.builder.next_slot();
        for &param in &source[block].params {
            self.builder.new_internal_slot(source[param].ty);
        }
        first
    }

    /// Takes the copies of the parameters of `block` from `slots`.
    pub fn read_params(&mut self, frame: &mut Frame<'a>, block: BlockId, slots: Slot) {
        for (position, &param) in frame.source[block].params.iter().enumerate() {
            frame.copies[param.lane(0).index()] = match frame.invariant(param) {
                Some(initial) => self.copy_value(frame, initial),
                None => self.builder.get(slots.offset(position)),
            };
        }
    }
}

//! Copies a function through a [`Builder`], so that everything is folded and numbered again.
//!
//! This is how passes restructure code: a [`Rewrite`] may replace any instruction, and chooses a [`Plan`] for each
//! `if`, loop, switch and call.

mod constructs;
mod exits;
mod plans;

use hlslc_vsir::{
    BlockId, Builder, Function, Inst, InstFlags, InstId, JumpKind, Op, Slot, Terminator, Value,
    Values,
};
use smallvec::SmallVec;

use self::exits::{Guards, Level, Pending};
pub(crate) use self::plans::Plans;
use crate::analysis::Exit;

/// What becomes of a construct.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Plan<'a> {
    Copy,
    /// Copies an `if`, even where the one around it is flattened.
    Stay,
    /// Leaves it out. Its results become undefined.
    Remove,
    /// Runs both arms of an `if`, and selects. No jump leaves them, and they write only by discards and stores to variables.
    Flatten,
    /// Takes one level of nesting from an `if`. This arm, if any, is copied as for [`Self::Flatten`], but may hold `if`s
    /// with this plan. The others follow it, each under an `if` of its own.
    Unnest(Option<BlockId>),
    /// Makes a switch a chain of `if`s.
    Chain,
    /// Copies a loop's body `copies` times. The last copy takes `forced_exit`, if any, whatever its condition.
    Unroll {
        copies: u32,
        forced_exit: Option<Exit>,
    },
    /// Copies a loop so that it only continues at the end of its body.
    SingleContinue,
    /// Puts a loop in a flattened arm under an `if`, so that it runs only where the arm would have.
    Guarded,
    /// Copies the callee in place of a call.
    Inline(&'a Function),
}

/// A construct that is about to be copied.
pub struct Site<'a> {
    pub source: &'a Function,
    /// The block whose end opens it.
    pub head: BlockId,
    pub builder: &'a Builder,
    copies: &'a [Value],
}

impl Site<'_> {
    /// The bits of a value from before the construct, if its copy is a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        self.source.constant_bits(value).or_else(|| {
            self.builder
                .function()
                .constant_bits(self.copies[value.index()])
        })
    }
}

/// The choices of one pass. The defaults copy everything.
pub trait Rewrite<'a> {
    /// Runs before anything is copied.
    fn begin(&mut self, _builder: &mut Builder) {}

    /// Names the instruction of the source that [`Self::inst`] gets next.
    fn enter(&mut self, _id: InstId) {}

    /// Emits the replacement of an instruction whose operands have been copied, or returns `None` to copy it.
    /// The builder has the instruction's span, flags and precision.
    fn inst(
        &mut self,
        _builder: &mut Builder,
        _inst: &Inst,
        _args: &[Value],
    ) -> Option<[Value; 4]> {
        None
    }

    fn plan(&mut self, _site: &Site<'_>) -> Plan<'a> {
        Plan::Copy
    }

    /// Whether all returns should become one, at the end.
    fn merges_returns(&self) -> bool {
        false
    }

    /// Runs before the single return of [`Self::merges_returns`].
    fn end(&mut self, _builder: &mut Builder) {}
}

impl Rewrite<'_> for () {}

/// Copies `source`, a function in the generic stage, allowing the builder's relaxed rules if `relaxed`.
pub fn rebuild<'a>(source: &'a Function, relaxed: bool, rewrite: &mut dyn Rewrite<'a>) -> Function {
    let mut builder = Builder::new(source.name.clone(), source.insts.len());
    builder.relaxed = relaxed;
    rewrite.begin(&mut builder);
    let args: Values = source[Function::ENTRY]
        .params
        .iter()
        .map(|&param| builder.parameter(source[param].ty))
        .collect();
    let mut copier = Copier {
        builder,
        rewrite,
        levels: Vec::new(),
        predicate: None,
        deferred_warnings: Vec::new(),
        unrolled_loops: 0,
    };
    if copier.rewrite.merges_returns() {
        let results = copier.inline(source, &args);
        copier.rewrite.end(&mut copier.builder);
        copier.builder.return_values(&results);
    } else {
        let mut frame = copier.frame(source, &args);
        copier.region(&mut frame, Function::ENTRY);
    }
    let mut function = copier.builder.finish(source.results.clone());
    function
        .deferred_warnings
        .append(&mut copier.deferred_warnings);
    function
}

/// Where the jumps to one block of the source go.
#[derive(Clone, Copy)]
struct Landing {
    /// The first of the slots that stand for the block's parameters.
    slots: Slot,
    /// If the construct is not being copied as such: the level that a jump leaves.
    level: Option<usize>,
    /// Set when an unrolled loop is left for good.
    done: Option<Slot>,
}

impl Landing {
    fn at(slots: Slot) -> Self {
        Self {
            slots,
            level: None,
            done: None,
        }
    }
}

/// The copying of one function, or of one call of it.
struct Frame<'a> {
    source: &'a Function,
    /// By [`Value::index`].
    copies: Vec<Value>,
    /// By block.
    landings: Vec<Landing>,
    /// Where returns go, if they are not to stay returns.
    returns: Option<Landing>,
    /// For a loop's header parameter that never changes, its value on entry. By instruction; empty with no loops.
    invariants: Vec<Value>,
    /// The test of a loop whose outcome is settled in the copy being made.
    forced_exit: Option<Exit>,
}

struct Copier<'a, 'r> {
    builder: Builder,
    rewrite: &'r mut dyn Rewrite<'a>,
    levels: Vec<Level>,
    /// The condition under which the flattened code being copied would have run.
    predicate: Option<Value>,
    deferred_warnings: Vec<hlslc_vsir::DeferredWarning>,
    /// How many loops around this point are being unrolled.
    unrolled_loops: usize,
}

impl<'a> Copier<'a, '_> {
    fn frame(&mut self, source: &'a Function, args: &[Value]) -> Frame<'a> {
        let mut copies = vec![Value::NONE; source.value_count()];
        for (param, &arg) in source[Function::ENTRY].params.iter().zip(args) {
            copies[param.lane(0).index()] = arg;
        }
        for note in &source.deferred_warnings {
            if self.deferred_warnings.len() < 64 && !self.deferred_warnings.contains(note) {
                self.deferred_warnings.push(*note);
            }
        }
        let landings = vec![
            Landing::at(self.builder.next_slot());
            if source.blocks.len() > 1 {
                source.blocks.len()
            } else {
                0
            }
        ];
        Frame {
            source,
            copies,
            landings,
            returns: None,
            forced_exit: None,
            invariants: constructs::invariant_params(source),
        }
    }

    /// The copy of a value. Leaves are copied at their first use, and again if a rewrite has made code of one in
    /// a construct that has ended since.
    #[inline]
    fn value(&mut self, frame: &mut Frame<'a>, value: Value) -> Value {
        if value.is_none() {
            return value;
        }
        let copy = frame.copies[value.index()];
        if copy.is_none() || (!self.builder.is_visible(copy) && frame.source.is_leaf(value.inst()))
        {
            self.inst(frame, value.inst());
        }
        frame.copies[value.index()]
    }

    fn values(&mut self, frame: &mut Frame<'a>, values: &[Value]) -> Values {
        values
            .iter()
            .map(|&value| self.value(frame, value))
            .collect()
    }

    fn inst(&mut self, frame: &mut Frame<'a>, id: InstId) {
        let inst = &frame.source[id];
        let mut args: SmallVec<[Value; 18]> = SmallVec::new();
        for &arg in frame.source.args(id) {
            args.push(self.value(frame, arg));
        }
        let flags = inst.flags - InstFlags::UNREAD;
        (
            self.builder.span,
            self.builder.flags,
            self.builder.precision,
        ) = (inst.span, flags, inst.precision);
        if let Some(predicate) = self.predicate {
            constructs::predicate_write(&mut self.builder, inst.op, &mut args, predicate);
        }
        self.rewrite.enter(id);
        let results = self.rewrite.inst(&mut self.builder, inst, &args);
        let results = results.unwrap_or_else(|| match inst.op {
            Op::Undef if inst.flags.contains(InstFlags::UNREAD) => {
                [self.builder.unread(inst.ty); 4]
            }
            op => self.builder.emit(op, inst.ty, inst.lanes(), &args),
        });
        frame.copies[id.lane(0).index()..][..4].copy_from_slice(&results);
    }

    /// Those of an unrolled loop are dropped. They were judged while it was a loop, where an index may pass the end
    /// in an iteration that is not sure to reach it.
    fn copy_index_checks(&mut self, frame: &mut Frame<'a>, block: BlockId) {
        let source = frame.source;
        if source.index_checks.is_empty() || self.unrolled_loops > 0 {
            return;
        }
        for check in source.index_checks_in(block.index()..block.index() + 1) {
            let is_dead = frame.copies[check.index.index()].is_none()
                && source.constant(check.index).is_none();
            if !is_dead {
                let index = self.value(frame, check.index);
                self.builder.span = check.span;
                self.builder.check_index(index, check.length);
            }
        }
    }

    /// Copies `first` and the blocks that follow it at the same depth.
    fn region(&mut self, frame: &mut Frame<'a>, first: BlockId) -> Pending {
        let (source, mut block) = (frame.source, first);
        let (mut pending, mut guards) = (Pending::NONE, Guards::default());
        while self.builder.is_reachable() {
            guards.note(block);
            for &id in &source[block].insts {
                self.inst(frame, id);
            }
            self.copy_index_checks(frame, block);
            let end = &source[block].terminator;
            let mut args = self.values(frame, end.args());
            if let Some(exit) = frame.forced_exit.filter(|exit| exit.block == block) {
                args[0] = self.builder.boolean(exit.truth);
            }
            (self.builder.span, self.builder.flags) = (source[block].span, InstFlags::empty());
            self.builder.precision = Default::default();
            let Some(merge) = end.merge() else {
                pending = pending.or(self.leave(frame, end, &args));
                break;
            };
            let left = self.construct(frame, block, &args);
            pending = pending.or(left);
            if left != Pending::NONE && source[merge].terminator != Terminator::Unreachable {
                self.skip_if_left(frame, &mut guards, merge);
            } else if left != Pending::NONE && matches!(self.levels.last(), Some(Level::Real)) {
                // Every path that comes here has left.
                self.builder.break_out();
            }
            block = merge;
        }
        guards.close(&mut self.builder);
        pending
    }

    /// Copies a jump or return.
    fn leave(&mut self, frame: &Frame<'a>, end: &Terminator, args: &[Value]) -> Pending {
        let (landing, kind) = match (end, frame.returns) {
            (&Terminator::Jump { kind, target, .. }, _) => (frame.landings[target.index()], kind),
            (Terminator::Return(_), Some(landing)) => (landing, JumpKind::Break),
            (Terminator::Return(_), None) => {
                self.builder.return_values(args);
                return Pending::NONE;
            }
            _ => return Pending::NONE,
        };
        for (position, &arg) in args.iter().enumerate() {
            let param = end
                .receiver()
                .map(|block| frame.source[block].params[position]);
            if param.is_none_or(|param| frame.invariant(param).is_none()) {
                self.builder.set(landing.slots.offset(position), arg);
            }
        }
        if let Some(done) = landing.done {
            let yes = self.builder.boolean(true);
            self.builder.set(done, yes);
        }
        match (landing.level, kind) {
            (Some(level), _) => return self.exit(level),
            (None, JumpKind::Merge) => {}
            (None, JumpKind::Break) => self.builder.break_out(),
            (None, JumpKind::Continue) => self.builder.continue_loop(),
        }
        Pending::NONE
    }

    /// Makes a slot for each parameter of `block`.
    fn slots_for(&mut self, source: &Function, block: BlockId) -> Slot {
        let first = self.builder.next_slot();
        for &param in &source[block].params {
            self.builder.new_internal_slot(source[param].ty);
        }
        first
    }

    /// Takes the parameters of `block` from `slots`.
    fn land(&mut self, frame: &mut Frame<'a>, block: BlockId, slots: Slot) {
        for (position, &param) in frame.source[block].params.iter().enumerate() {
            frame.copies[param.lane(0).index()] = match frame.invariant(param) {
                Some(initial) => self.value(frame, initial),
                None => self.builder.get(slots.offset(position)),
            };
        }
    }
}

impl Frame<'_> {
    fn invariant(&self, param: InstId) -> Option<Value> {
        debug_assert_eq!(self.source[param].op, Op::Param);
        self.invariants
            .get(param.index())
            .copied()
            .filter(|value| value.is_some())
    }
}

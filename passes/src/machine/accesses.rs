//! Joins loads, and stores, of neighbouring words of one buffer into accesses of up to four words.
//!
//! It works inside a block. A load joins an earlier load, and so moves up. A store joins a later
//! store, and so moves down. Neither passes an access that may touch the same words, unless both
//! only read, and neither passes a barrier or an atomic.

use hlslc_common::Flags;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Effect, Function, InstId, Op, Program, Stage, Type, Value};
use smallvec::SmallVec;

use super::{COMPONENTS, substitute};
use crate::analysis::Uses;
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "join-accesses",
    "Joins loads and stores of neighbouring words of a buffer.",
    run,
)
.stages(Stage::Legal, Stage::Legal);

/// How many earlier accesses are searched.
const WINDOW: usize = 16;
const WORD_BYTES: u32 = 4;
const MOST_WORDS: u32 = COMPONENTS as u32;

// The positions of the operands of `load_buffer` and `store_buffer`.
const HANDLE: usize = 0;
const ELEMENT: usize = 1;
const OFFSET: usize = 2;
const FIRST_WORD: usize = 3;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let views_may_alias = program.flags.contains(Flags::RESOURCES_MAY_ALIAS);
    let mut changed = false;
    for (id, function) in program.functions.iter_mut() {
        if !has_candidates(function) {
            continue;
        }
        let mut joiner = Joiner {
            uses: context.analyses.of(id).uses(function),
            renamed: vec![Value::NONE; function.value_count()],
            function,
            open_loads: Vec::new(),
            open_stores: Vec::new(),
            all_stores: Vec::new(),
            views_may_alias,
            loads_joined: 0,
            stores_joined: 0,
        };
        changed |= joiner.join_all();
        context.count("loads-joined", joiner.loads_joined);
        context.count("stores-joined", joiner.stores_joined);
    }
    Ok(changed)
}

/// A function with a status or a double is left alone: a status belongs to one access, and a double
/// has to keep its pair of lanes.
fn has_candidates(function: &Function) -> bool {
    let mut accesses = 0;
    for id in function.placed() {
        match function[id].op {
            Op::LoadBuffer { .. } | Op::StoreBuffer => accesses += 1,
            Op::Residency | Op::Double(_) => return false,
            _ => {}
        }
    }
    accesses >= 2
}

/// An operand, compared by its bits if it is a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Term {
    Constant(u32),
    Computed(Value),
}

impl Term {
    const ABSENT: Self = Self::Computed(Value::NONE);

    fn of(function: &Function, value: Value) -> Self {
        match function.constant(value) {
            Some(bits) => Self::Constant(bits),
            None => Self::Computed(value),
        }
    }
}

/// The part of an address that is not a constant offset: `index * scale` bytes into an element.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Base {
    handle: Term,
    element: Term,
    index: Term,
    scale: Term,
}

/// An instruction that touches the words from `start` up to `end`, counted from `base`.
#[derive(Clone, Copy)]
struct Access {
    id: InstId,
    base: Base,
    start: u32,
    end: u32,
}

impl Access {
    /// Gives `None` if the constant part of the offset is no whole number of words.
    fn of(function: &Function, id: InstId, words: usize) -> Option<Self> {
        let args = function.args(id);
        let (index, scale, bytes) = split_offset(function, args[OFFSET]);
        let base = Base {
            handle: Term::of(function, args[HANDLE]),
            element: Term::of(function, args[ELEMENT]),
            index: Term::of(function, index),
            scale,
        };
        let start = bytes / WORD_BYTES;
        let end = start + words as u32;
        (bytes % WORD_BYTES == 0).then_some(Self {
            id,
            base,
            start,
            end,
        })
    }

    fn has_constant_offset(&self) -> bool {
        self.base.index == Term::ABSENT
    }

    /// Whether the two surely touch different words of one buffer. Different fields do so in any
    /// two elements.
    fn misses(&self, other: &Self) -> bool {
        let are_fields = self.base.handle == other.base.handle
            && self.has_constant_offset()
            && other.has_constant_offset();
        (self.base == other.base || are_fields)
            && (self.end <= other.start || other.end <= self.start)
    }

    /// Whether one access can cover both, and any words between them.
    fn fits_with(&self, other: &Self) -> bool {
        self.base == other.base
            && self.end.max(other.end) - self.start.min(other.start) <= MOST_WORDS
    }

    fn adjoins(&self, other: &Self) -> bool {
        (self.end == other.start || other.end == self.start) && self.fits_with(other)
    }
}

/// Sees an offset as `index * scale + bytes`, and returns those three. The index may be absent.
fn split_offset(function: &Function, offset: Value) -> (Value, Term, u32) {
    let mut rest = offset;
    let mut bytes = 0;
    if let (Op::Alu(Alu::IAdd), &[sum, added]) = (function.op(rest), function.args(rest.inst()))
        && let Some(added) = function.constant(added)
        && !sum.has_modifiers()
    {
        rest = sum;
        bytes = added;
    }
    let unscaled = (rest, Term::Constant(1), bytes);
    match (function.op(rest), function.args(rest.inst())) {
        (Op::Const(more), _) => (
            Value::NONE,
            Term::Constant(1),
            bytes.wrapping_add(more.word()),
        ),
        (Op::Alu(Alu::IMul), &[index, scale]) => (index, Term::of(function, scale), bytes),
        (Op::Alu(Alu::IMad), &[index, scale, more]) => match function.constant(more) {
            Some(more) => (index, Term::of(function, scale), bytes.wrapping_add(more)),
            None => unscaled,
        },
        (Op::Alu(Alu::Shl), &[index, count]) => match function.constant(count) {
            Some(count) => (index, Term::Constant(1u32.wrapping_shl(count)), bytes),
            None => unscaled,
        },
        _ => unscaled,
    }
}

/// A load that later ones may join.
struct OpenLoad {
    access: Access,
    /// The values that its lanes stand for: its own old lanes, and those of the loads in it.
    values: SmallVec<[Value; COMPONENTS]>,
    /// How many of [`Joiner::all_stores`] precede it.
    stores_before: usize,
}

struct Joiner<'a> {
    function: &'a mut Function,
    uses: &'a Uses,
    /// By value: the lane that loads it now.
    renamed: Vec<Value>,
    open_loads: Vec<OpenLoad>,
    /// The stores that could move down as far as here.
    open_stores: Vec<Access>,
    all_stores: Vec<Access>,
    views_may_alias: bool,
    loads_joined: usize,
    stores_joined: usize,
}

impl Joiner<'_> {
    /// Returns whether any accesses were joined.
    fn join_all(&mut self) -> bool {
        for block in self.function.block_ids() {
            self.open_loads.clear();
            self.open_stores.clear();
            for position in 0..self.function[block].insts.len() {
                self.visit(self.function[block].insts[position]);
            }
        }
        if self.loads_joined + self.stores_joined == 0 {
            return false;
        }
        let function = &mut *self.function;
        substitute(function, &self.renamed);
        // A store that has joined another has no operands left, and such a load has no uses.
        for block in function.block_ids() {
            let mut insts = std::mem::take(&mut function[block].insts);
            insts.retain(|&id| {
                function[id].op != Op::StoreBuffer || function.args(id)[FIRST_WORD].is_some()
            });
            function[block].insts = insts;
        }
        remove_dead_code(function);
        true
    }

    fn visit(&mut self, id: InstId) {
        let op = self.function[id].op;
        match op {
            // These touch no buffer.
            Op::Load { .. } | Op::Store { .. } | Op::Output(_) => return,
            Op::LoadBuffer { .. } => {
                if let Some(last) = self.uses.lanes(id).last()
                    && let Some(access) = Access::of(self.function, id, last.lane() + 1)
                {
                    return self.load(access);
                }
            }
            Op::StoreBuffer => {
                if let Some(access) = Access::of(self.function, id, self.stored_words(id).count()) {
                    return self.store(access);
                }
            }
            _ => {}
        }
        // Anything else may touch any word.
        if op.effect() == Effect::Writes {
            let function = &*self.function;
            self.open_loads
                .retain(|load| is_read_only(function, load.access));
        }
        if op.effect() >= Effect::Reads {
            self.open_stores.clear();
        }
    }

    fn load(&mut self, new: Access) {
        if !is_read_only(self.function, new) {
            self.open_stores.retain(|store| store.misses(&new));
        }
        let values: SmallVec<[Value; COMPONENTS]> = self.uses.lanes(new.id).collect();
        let mut open = self.open_loads.iter();
        if let Some(found) = open.rposition(|old| self.can_join_load(old, new)) {
            return self.join_load(found, new, &values);
        }
        for &value in &values {
            self.renamed[value.index()] = value;
        }
        let too_old = self.open_loads.len().saturating_sub(WINDOW);
        self.open_loads.drain(..too_old);
        self.open_loads.push(OpenLoad {
            access: new,
            values,
            stores_before: self.all_stores.len(),
        });
    }

    fn can_join_load(&self, old: &OpenLoad, new: Access) -> bool {
        let passed = &self.all_stores[old.stores_before..];
        let misses_stores = || passed.len() <= WINDOW && passed.iter().all(|it| it.misses(&new));
        // The joint load stands where the old one does, and a computed offset may not exist yet
        // there. So it can only start earlier at a constant.
        old.access.fits_with(&new)
            && (new.has_constant_offset() || old.access.start <= new.start)
            && self.function[old.access.id].precision == self.function[new.id].precision
            && (is_read_only(self.function, new) || misses_stores())
    }

    fn join_load(&mut self, position: usize, new: Access, values: &[Value]) {
        let open = &mut self.open_loads[position];
        let joint = &mut open.access;
        if new.start < joint.start {
            let shift = (joint.start - new.start) as usize;
            for value in &open.values {
                let renamed = &mut self.renamed[value.index()];
                *renamed = joint.id.lane(renamed.lane() + shift);
            }
            joint.start = new.start;
            let offset = self
                .function
                .add_constant(Type::Int, WORD_BYTES * new.start);
            self.function.args_mut(joint.id)[OFFSET] = offset;
        }
        joint.end = joint.end.max(new.end);
        self.function[joint.id].set_lanes((joint.end - joint.start) as usize);
        let shift = (new.start - joint.start) as usize;
        for &value in values {
            self.renamed[value.index()] = joint.id.lane(value.lane() + shift);
        }
        open.values.extend_from_slice(values);
        self.loads_joined += 1;
    }

    fn stored_words(&self, store: InstId) -> impl Iterator<Item = Value> {
        let words = self.function.args(store)[FIRST_WORD..].iter();
        words.copied().filter(|word| word.is_some())
    }

    fn store(&mut self, mut new: Access) {
        // Only a store that surely misses this one may move past it.
        let view = |access: &Access| self.function.op(self.function.args(access.id)[HANDLE]);
        self.open_stores
            .retain(|old| old.misses(&new) || (!self.views_may_alias && view(old) != view(&new)));

        while let Some(found) = self.open_stores.iter().position(|old| old.adjoins(&new)) {
            let old = self.open_stores.remove(found);
            let (low, high) = if old.start < new.start {
                (old, new)
            } else {
                (new, old)
            };
            let address = &self.function.args(low.id)[..FIRST_WORD];
            let mut args = SmallVec::<[Value; FIRST_WORD + COMPONENTS]>::from_slice(address);
            args.extend(self.stored_words(low.id));
            args.extend(self.stored_words(high.id));
            args.resize(FIRST_WORD + COMPONENTS, Value::NONE);
            self.function.args_mut(new.id).copy_from_slice(&args);
            self.function.args_mut(old.id).fill(Value::NONE);
            new.start = low.start;
            new.end = high.end;
            self.stores_joined += 1;
        }
        let too_old = self.open_stores.len().saturating_sub(WINDOW);
        self.open_stores.drain(..too_old);
        self.open_stores.push(new);
        self.all_stores.push(new);
    }
}

/// Whether a load is of a buffer that the shader cannot write.
fn is_read_only(function: &Function, load: Access) -> bool {
    function[load.id].op.effect() == Effect::Pure
}

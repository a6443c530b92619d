//! Joins loads, and stores, of neighbouring words of one buffer.

use hlslc_common::Flags;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Effect, Function, InstId, Op, Program, Stage, Value};
use smallvec::SmallVec;

use super::{block_ids, constant, substitute};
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

/// An operand, compared by value if it is a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Term {
    Fixed(u32),
    Computed(Value),
}

/// Words from `start` up to `end`, counted from `index * scale` bytes into an element.
#[derive(Clone, Copy)]
struct Access {
    id: InstId,
    /// The handle, the element, the index and the scale.
    base: [Term; 4],
    start: u32,
    end: u32,
}

impl Access {
    fn is_fixed(&self) -> bool {
        self.base[2] == Term::Computed(Value::NONE)
    }

    /// Whether the two surely touch different words of one buffer. Different fields do so in any two elements.
    fn misses(&self, other: &Self) -> bool {
        let shares_origin = self.base == other.base
            || (self.base[0] == other.base[0] && self.is_fixed() && other.is_fixed());
        shares_origin && (self.end <= other.start || other.end <= self.start)
    }
}

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let may_alias = program.flags.contains(Flags::RESOURCES_MAY_ALIAS);
    Ok(program
        .functions
        .iter_mut()
        .fold(false, |changed, (_, function)| {
            join(function, may_alias) | changed
        }))
}

fn describe(function: &Function, id: InstId, words: usize) -> Option<Access> {
    let term = |value| {
        function
            .constant(value)
            .map_or(Term::Computed(value), Term::Fixed)
    };
    let (args, one) = (function.args(id), Term::Fixed(1));
    let fixed = |value| function.constant(value);
    let (offset, bytes) = match (function.op(args[2]), function.args(args[2].inst())) {
        (Op::Alu(Alu::IAdd), &[rest, bytes]) if fixed(bytes).is_some() && !rest.has_modifiers() => {
            (rest, fixed(bytes)?)
        }
        _ => (args[2], 0),
    };
    let (index, scale, more) = match (function.op(offset), function.args(offset.inst())) {
        (Op::Const(bytes), _) => (Value::NONE, one, bytes.word()),
        (Op::Alu(Alu::IMad), &[index, scale, bytes]) if fixed(bytes).is_some() => {
            (index, term(scale), fixed(bytes)?)
        }
        (Op::Alu(Alu::IMul), &[index, scale]) => (index, term(scale), 0),
        (Op::Alu(Alu::Shl), &[index, count]) if fixed(count).is_some() => {
            (index, Term::Fixed(1u32.wrapping_shl(fixed(count)?)), 0)
        }
        _ => (offset, one, 0),
    };
    let bytes = bytes.wrapping_add(more);
    let base = [term(args[0]), term(args[1]), term(index), scale];
    (bytes % 4 == 0).then_some(Access {
        id,
        base,
        start: bytes / 4,
        end: bytes / 4 + words as u32,
    })
}

fn join(function: &mut Function, may_alias: bool) -> bool {
    let accesses = function
        .placed()
        .filter(|&id| matches!(function[id].op, Op::LoadBuffer { .. } | Op::StoreBuffer))
        .count();
    // A status belongs to one access, and a double has to keep its pair of lanes.
    if accesses < 2
        || function
            .placed()
            .any(|id| matches!(function[id].op, Op::Residency | Op::Double(_)))
    {
        return false;
    }
    let mut joiner = Joiner {
        uses: Uses::new(function),
        moved: vec![Value::NONE; function.value_count()],
        function,
        loads: Vec::new(),
        stores: Vec::new(),
        written: Vec::new(),
        may_alias,
        changed: false,
    };
    for block in block_ids(joiner.function) {
        joiner.loads.clear();
        joiner.stores.clear();
        for position in 0..joiner.function[block].insts.len() {
            joiner.visit(joiner.function[block].insts[position]);
        }
    }
    let Joiner { moved, changed, .. } = joiner;
    if changed {
        substitute(function, &moved);
        for block in block_ids(function) {
            let mut insts = std::mem::take(&mut function[block].insts);
            insts
                .retain(|&id| function[id].op != Op::StoreBuffer || function.args(id)[3].is_some());
            function[block].insts = insts;
        }
        remove_dead_code(function);
    }
    changed
}

struct Load {
    access: Access,
    /// What its lanes stand for.
    values: SmallVec<[Value; 4]>,
    /// How many stores precede it.
    stores_before: usize,
}

struct Joiner<'a> {
    function: &'a mut Function,
    uses: Uses,
    /// By value.
    moved: Vec<Value>,
    /// The loads that a later one could be part of.
    loads: Vec<Load>,
    /// The stores that could wait until a later one.
    stores: Vec<Access>,
    /// Every store so far.
    written: Vec<Access>,
    may_alias: bool,
    changed: bool,
}

impl Joiner<'_> {
    fn visit(&mut self, id: InstId) {
        let op = self.function[id].op;
        let is_understood = match op {
            Op::Load { .. } | Op::Store { .. } | Op::Output(_) => true,
            Op::LoadBuffer { .. } => self.load(id).is_some(),
            Op::StoreBuffer => self.store(id).is_some(),
            _ => false,
        };
        if !is_understood && op.effect() == Effect::Writes {
            self.loads
                .retain(|load| self.function[load.access.id].op.effect() == Effect::Pure);
        }
        if !is_understood && op.effect() >= Effect::Reads {
            self.stores.clear();
        }
    }

    /// Gives `None` if it cannot tell which words are read.
    fn load(&mut self, id: InstId) -> Option<()> {
        let read: SmallVec<[Value; 4]> = self.uses.lanes(id).collect();
        let new = describe(self.function, id, read.last()?.lane() + 1)?;
        let is_constant = self.function[id].op.effect() == Effect::Pure;
        self.stores
            .retain(|store| is_constant || store.misses(&new));
        let fits = |&Load {
                        access: old,
                        stores_before,
                        ..
                    }: &Load| {
            let since = &self.written[stores_before..];
            old.base == new.base
                && old.end.max(new.end) - old.start.min(new.start) <= 4
                // The joint load stands where the first did, so it can only start earlier at a constant.
                && (new.is_fixed() || old.start <= new.start)
                && self.function[old.id].precision == self.function[id].precision
                && (is_constant || (since.len() <= WINDOW && since.iter().all(|store| store.misses(&new))))
        };
        let Some(found) = self.loads.iter().rposition(fits) else {
            self.loads.drain(..self.loads.len().saturating_sub(WINDOW));
            read.iter()
                .for_each(|&value| self.moved[value.index()] = value);
            self.loads.push(Load {
                access: new,
                values: read,
                stores_before: self.written.len(),
            });
            return Some(());
        };
        let Load {
            access: old,
            values,
            ..
        } = &mut self.loads[found];
        if new.start < old.start {
            for value in values.iter() {
                let moved = &mut self.moved[value.index()];
                *moved = old.id.lane(moved.lane() + (old.start - new.start) as usize);
            }
            old.start = new.start;
            self.function.args_mut(old.id)[2] =
                constant(self.function, hlslc_vsir::Type::Int, 4 * new.start);
        }
        old.end = old.end.max(new.end);
        self.function[old.id].set_lanes((old.end - old.start) as usize);
        for &value in &read {
            self.moved[value.index()] =
                old.id.lane(value.lane() + (new.start - old.start) as usize);
        }
        values.extend(read);
        self.changed = true;
        Some(())
    }

    /// Gives `None` if it cannot tell which words are written.
    fn store(&mut self, id: InstId) -> Option<()> {
        let words = |function: &Function, id| -> SmallVec<[Value; 4]> {
            function.args(id)[3..]
                .iter()
                .copied()
                .filter(|value: &Value| value.is_some())
                .collect()
        };
        let mut new = describe(self.function, id, words(self.function, id).len())?;
        // Only a store that surely misses this one may pass it.
        let resource = |id| self.function.op(self.function.args(id)[0]);
        self.stores.retain(|old| {
            old.misses(&new) || (!self.may_alias && resource(old.id) != resource(id))
        });
        let touches = |old: &Access, new: &Access| {
            old.base == new.base
                && (old.end == new.start || new.end == old.start)
                && old.end - old.start + new.end - new.start <= 4
        };
        while let Some(found) = self.stores.iter().position(|old| touches(old, &new)) {
            let old = self.stores.remove(found);
            let (low, high) = if old.start < new.start {
                (old, new)
            } else {
                (new, old)
            };
            let mut args: SmallVec<[Value; 7]> = self.function.args(low.id)[..3].into();
            args.extend(
                words(self.function, low.id)
                    .into_iter()
                    .chain(words(self.function, high.id)),
            );
            args.resize(7, Value::NONE);
            self.function.args_mut(id).copy_from_slice(&args);
            self.function.args_mut(old.id).fill(Value::NONE);
            (new.start, new.end, self.changed) = (low.start, high.end, true);
        }
        self.stores
            .drain(..self.stores.len().saturating_sub(WINDOW));
        self.stores.push(new);
        self.written.push(new);
        Some(())
    }
}

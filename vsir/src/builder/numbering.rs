//! Value numbering: an instruction that equals an earlier one gives way to it.
//!
//! The usual algorithm scopes its hash table by the dominator tree. Here a value whose scope is
//! still open dominates the current point, so one table serves the whole function, and an entry
//! whose scope has closed is overwritten when its instruction comes again.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use hlslc_common::signature::Precision;
use rustc_hash::FxBuildHasher;

use super::{Builder, OUTERMOST};
use crate::{Effect, Inst, InstFlags, InstId, Op, Traits, Type, Value};

#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    inst: InstId,
}

pub(super) struct Numbering {
    /// The latest instruction of each class of equal ones.
    table: HashTable<Entry>,
    /// The instructions before this one may have been followed by a write to a variable.
    variables_unwritten_since: InstId,
    /// The same for all other writes.
    resources_unwritten_since: InstId,
    /// The arithmetic that was asked for last, if it was found in the table.
    last_found: Option<InstId>,
}

impl Numbering {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self {
            table: HashTable::with_capacity(capacity),
            variables_unwritten_since: InstId::default(),
            resources_unwritten_since: InstId::default(),
            last_found: None,
        }
    }

    /// The oldest instruction that has seen the present contents of the memory that `op` accesses.
    #[inline]
    fn unwritten_since(&mut self, op: Op) -> &mut InstId {
        if op.has(Traits::ACCESSES_VARIABLE) {
            &mut self.variables_unwritten_since
        } else {
            &mut self.resources_unwritten_since
        }
    }
}

impl Builder {
    /// Appends an instruction without folding it, unless an equal one can stand for it.
    pub(crate) fn place(&mut self, mut inst: Inst, args: &[Value]) -> InstId {
        let is_leaf = self.function.would_be_leaf(inst.op, args);
        if is_leaf {
            // A leaf is shared by all its users, whatever their flags and precision.
            inst.flags &= InstFlags::UNREAD;
            inst.precision = Precision::Full;
        } else {
            self.numbering.last_found = None;
            if !self.is_reachable() || inst.flags.contains(InstFlags::DISTINCT) {
                return self.append(inst, args);
            }
        }
        let oldest = match inst.op.effect() {
            Effect::Writes => {
                *self.numbering.unwritten_since(inst.op) = self.function.insts.next_id();
                return self.append(inst, args);
            }
            // Other invocations may be active here than at an equal instruction.
            Effect::Wave => return self.append(inst, args),
            _ if !self.folds && !is_leaf => return self.append(inst, args),
            Effect::Reads => *self.numbering.unwritten_since(inst.op),
            Effect::Pure | Effect::Convergent => InstId::new(0),
        };
        match self.find_or_enter(&inst, args, oldest) {
            Some(known) => {
                if matches!(inst.op, Op::Alu(_)) {
                    self.numbering.last_found = Some(known);
                }
                known
            }
            None if is_leaf => self.add_in_scope(inst, args, OUTERMOST),
            None => self.append(inst, args),
        }
    }

    /// A visible instruction from `oldest` on that equals `inst`. If there is none, the table takes
    /// the next instruction of the arena for `inst`, so the caller has to add it at once.
    #[inline]
    fn find_or_enter(&mut self, inst: &Inst, args: &[Value], oldest: InstId) -> Option<InstId> {
        let commutes = matches!(inst.op, Op::Alu(op) if op.info().commutes);
        let hash = match *args {
            [a, b, ..] if commutes => FxBuildHasher.hash_one((inst.op, a.min(b), a.max(b))),
            _ => FxBuildHasher.hash_one((inst.op, inst.ty, args)),
        } as u32;
        let function = &self.function;
        let has_same_args = |other: &[Value]| {
            other == args
                || (commutes && [other[1], other[0]] == args[..2] && other[2..] == args[2..])
        };
        let is_equal = |entry: &Entry| {
            entry.hash == hash
                && differ_only_in_args(&function[entry.inst], inst)
                && has_same_args(function.args(entry.inst))
        };
        let next = function.insts.next_id();
        let entry = (self.numbering.table)
            .entry(spread(hash), is_equal, |entry| spread(entry.hash))
            .or_insert(Entry { hash, inst: next })
            .into_mut();
        let known = entry.inst;
        if known != next && known >= oldest && self.is_open[self.scopes[known.index()] as usize] {
            return Some(known);
        }
        entry.inst = next;
        None
    }

    /// Adds an instruction to the current block or, where code cannot run, to the arena alone.
    fn append(&mut self, inst: Inst, args: &[Value]) -> InstId {
        let id = self.add_in_scope(inst, args, self.scope);
        if let Some(block) = self.current {
            self.function[block].insts.push(id);
        }
        id
    }

    /// Whether `value` is the arithmetic that was asked for last, and had been computed before.
    pub(crate) fn was_just_repeated(&self, value: Value) -> bool {
        self.numbering.last_found == Some(value.inst())
    }

    /// Keeps earlier loads from standing for later ones, where code that has not been seen yet may
    /// write in between: in a later part of a loop, or in a callee.
    pub(super) fn forget_memory(&mut self) {
        let next = self.function.insts.next_id();
        self.numbering.variables_unwritten_since = next;
        self.numbering.resources_unwritten_since = next;
    }

    /// The [`Op::Residency`] of `read`. Value numbering may have found that read far back, so the
    /// status goes into the read's block, directly behind it. A later copy of the function then
    /// never passes the read's result through a block parameter on its way to the status.
    pub(crate) fn status_of(&mut self, read: InstId) -> Value {
        let found = self.function.blocks.iter().rev().find_map(|(id, block)| {
            let position = block.insts.iter().rposition(|&inst| inst == read)?;
            Some((id, position + 1))
        });
        // Only code that cannot run is in no block.
        let Some((block, behind)) = found else {
            return self.unread(Type::Int);
        };
        if let Some(&known) = self.function[block].insts.get(behind)
            && self.function[known].op == Op::Residency
            && self.function.args(known)[0].inst() == read
        {
            return known.lane(0);
        }
        let status = Inst::new(Op::Residency, Type::Int, 1, self.span);
        let status = self.add_in_scope(status, &[read.lane(0)], self.scopes[read.index()]);
        self.function[block].insts.insert(behind, status);
        status.lane(0)
    }
}

#[inline]
fn differ_only_in_args(a: &Inst, b: &Inst) -> bool {
    a.op == b.op
        && a.ty == b.ty
        && a.lanes() == b.lanes()
        && a.flags == b.flags
        && a.precision == b.precision
}

/// hashbrown reads both the top and the bottom bits of a hash.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

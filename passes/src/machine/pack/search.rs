//! Which instructions are tried together, and in what order.

use hlslc_vsir::{InstId, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Operands, Packer};
use crate::machine::{COMPONENTS, have_same_origin, is_temporary};

/// With how many earlier instructions a leftover one is tried.
const LEFTOVERS_TRIED: usize = 3;

/// What becomes of the lanes of a vector that do not end up in one pack.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unpacked {
    /// They are one machine operand, so they are meant to share a register anyway.
    ShareRegister,
    /// Each can be written to its destination by itself.
    StayApart,
}

/// What two instructions must have in common to be worth trying.
#[derive(PartialEq, Eq, Hash)]
struct Signature {
    op: Op,
    /// See [`Packer::operand_key`].
    operands: [u32; 3],
}

impl Packer<'_> {
    /// Packs what is read as a vector. The last reader goes first, so that each value is laid out
    /// as the outputs want it.
    pub(super) fn pack_from_seeds(&mut self) {
        // The blocks keep their old lists until the packs are written.
        for block in self.function.block_ids().rev() {
            for position in (0..self.function[block].insts.len()).rev() {
                let id = self.function[block].insts[position];
                if !self.function[id].op.is_lanewise() && self.function.args(id).len() > 1 {
                    self.pack_operands_of(id);
                }
            }
        }
        // Block parameters that nothing reads as a vector may still be computed as one.
        for block in self.function.block_ids().rev() {
            if self.function[block].terminator.receiver().is_none() {
                continue;
            }
            for position in 1..self.function[block].terminator.args().len() {
                let args = self.function[block].terminator.args();
                let pair = [args[position - 1], args[position]];
                if have_same_origin(self.function, pair[0].inst(), pair[1].inst()) {
                    self.pack_lanes(&pair, Unpacked::StayApart);
                    self.follow_worklist();
                }
            }
        }
    }

    fn pack_operands_of(&mut self, seed: InstId) {
        let unpacked = match self.function[seed].op {
            Op::Output(_) => Unpacked::StayApart,
            _ => Unpacked::ShareRegister,
        };
        for group in self.function.operand_groups(seed) {
            if group.positions().len() > 1 {
                let lanes = group.values(self.function.args(seed));
                self.pack_lanes(&lanes, unpacked);
                self.follow_worklist();
            }
        }
    }

    /// Packs the operands of the latest merges, depth first. This ends, because only a merge of
    /// packs or of groups adds to the list, and there can be only so many.
    fn follow_worklist(&mut self) {
        while let Some(lanes) = self.worklist.pop() {
            self.pack_lanes(&lanes, Unpacked::ShareRegister);
        }
    }

    /// Tries every pair of the instructions that make `lanes`.
    fn pack_lanes(&mut self, lanes: &[Value], unpacked: Unpacked) {
        let mut makers = [InstId::new(0); COMPONENTS];
        let mut count = 0;
        for &lane in lanes {
            if is_temporary(self.function, lane) {
                makers[count] = lane.inst();
                count += 1;
            }
        }
        let makers = &makers[..count];
        let is_with_first = |&id: &InstId| self.packs.leader(id) == self.packs.leader(makers[0]);
        if makers.iter().all(is_with_first) {
            return;
        }
        for later in 1..count {
            for earlier in 0..later {
                // A pair that does not merge stays as it is, whatever the reason.
                self.try_merge(makers[earlier], makers[later], Operands::MayComeTogether)
                    .ok();
            }
        }
        if unpacked == Unpacked::StayApart {
            return;
        }
        for later in 1..count {
            for earlier in 0..later {
                if self.unite(makers[earlier], makers[later]) {
                    break;
                }
            }
        }
    }

    /// Packs what was one vector operation in the source. Its instructions stand in a row, and each
    /// is tried with the latest of them that has the same operation.
    pub(super) fn pack_source_vectors(&mut self) {
        let mut latest: SmallVec<[InstId; 8]> = SmallVec::new();
        for block in self.function.block_ids() {
            for position in 0..self.function[block].insts.len() {
                let id = self.function[block].insts[position];
                if !self.is_packable(id) {
                    continue;
                }
                let function = &*self.function;
                if let Some(&last) = latest.last()
                    && !have_same_origin(function, last, id)
                {
                    latest.clear();
                }
                let mut others = latest.iter_mut();
                let Some(like) = others.find(|other| function[**other].op == function[id].op)
                else {
                    latest.push(id);
                    continue;
                };
                let earlier = std::mem::replace(like, id);
                if let Err(obstacle) = self.try_merge(earlier, id, Operands::MayComeTogether) {
                    self.note_missed(earlier, id, obstacle);
                }
                self.follow_worklist();
            }
        }
    }

    /// Tries each pack that is not full with the latest ones that have the same [`Signature`].
    pub(super) fn pack_leftovers(&mut self, operands: Operands) {
        const LIKELY_SIGNATURES: usize = 64;
        let mut latest = FxHashMap::<Signature, SmallVec<[InstId; LEFTOVERS_TRIED]>>::default();
        let mut leftovers = Vec::new();
        for block in self.function.block_ids() {
            let has_room =
                |&id: &InstId| self.packs.members(id).len() < COMPONENTS && self.is_packable(id);
            leftovers.extend(self.packs.leaders(block).filter(has_room));
            latest.clear();
            latest.reserve(leftovers.len().min(LIKELY_SIGNATURES));
            for id in leftovers.drain(..) {
                // It may have been merged since the list was made.
                if self.packs.leader(id) != id {
                    continue;
                }
                let earlier = latest.entry(self.signature(id, operands)).or_default();
                let mut nearest_first = earlier.iter().rev();
                if nearest_first.any(|&other| self.try_merge(other, id, operands).is_ok()) {
                    self.follow_worklist();
                    continue;
                }
                if earlier.len() == LEFTOVERS_TRIED {
                    earlier.remove(0);
                }
                earlier.push(id);
            }
        }
    }

    fn signature(&mut self, id: InstId, operands: Operands) -> Signature {
        let op = self.function[id].op;
        let mut keys = [0; 3];
        let count = self.function.args(id).len();
        for (position, key) in keys.iter_mut().enumerate().take(count) {
            *key = self.operand_key(self.function.args(id)[position], operands);
        }
        if matches!(op, Op::Alu(op) if op.info().commutes) && keys[0] < keys[1] {
            keys.swap(0, 1);
        }
        Signature { op, operands: keys }
    }

    /// A hash that operands share if they can be read as one. A collision only costs a try.
    fn operand_key(&mut self, value: Value, operands: Operands) -> u32 {
        const LITERAL: u32 = 0;
        const ANY_TEMPORARY: u32 = 1;
        const FIRST_INSTRUCTION: u32 = 2;
        const UNIFORM: u32 = 1 << 28;
        let register = match self.function.op(value) {
            Op::Const(_) | Op::Undef => LITERAL,
            Op::Uniform { resource, row } => UNIFORM | ((resource.index() as u32) << 16 ^ row),
            op if op.is_machine_operand() => FIRST_INSTRUCTION + value.inst().index() as u32,
            _ if operands == Operands::MayComeTogether => ANY_TEMPORARY,
            _ => FIRST_INSTRUCTION + self.affinities.find(value.inst()).index() as u32,
        };
        register << 2 | u32::from(value.is_negated()) << 1 | u32::from(value.is_absolute())
    }
}

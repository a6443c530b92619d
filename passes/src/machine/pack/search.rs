//! Which instructions are tried together, and in what order.

use hlslc_vsir::{InstId, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Packer, Sharing};
use crate::machine::{block_ids, is_temporary};

impl Packer<'_> {
    /// Packs the sources of vector operands, from the last reader back.
    pub(super) fn follow_demand(&mut self) {
        let is_seed =
            |&id: &InstId| !self.function[id].op.is_lanewise() && self.function.args(id).len() > 1;
        let mut seeds = Vec::with_capacity(self.function.insts.len());
        self.function
            .placed()
            .filter(is_seed)
            .for_each(|id| seeds.push(id));
        for id in seeds.into_iter().rev() {
            let is_output = matches!(self.function[id].op, Op::Output(_));
            for group in self
                .function
                .operand_groups(id)
                .into_iter()
                .filter(|group| group.positions().len() > 1)
            {
                let values = group.values(self.function.args(id));
                self.satisfy(&values, !is_output);
                self.drain();
            }
        }
        // Parameters that nothing reads as a vector may still be computed as one.
        let mut pairs = Vec::new();
        for block in block_ids(self.function).rev() {
            let (function, end) = (&*self.function, &self.function[block].terminator);
            let neighbours = end
                .receiver()
                .map_or(&[][..], |_| end.args())
                .array_windows();
            pairs.extend(
                neighbours
                    .filter(|[a, b]: &&[Value; 2]| {
                        function[a.inst()].span == function[b.inst()].span
                    })
                    .copied(),
            );
            for pair in pairs.drain(..) {
                self.satisfy(&pair, false);
                self.drain();
            }
        }
    }

    /// Packs what was one vector operation in the source.
    pub(super) fn follow_source(&mut self) {
        let mut recent: SmallVec<[InstId; 8]> = SmallVec::new();
        let mut packable = Vec::with_capacity(self.function.insts.len());
        self.function
            .placed()
            .filter(|&id| self.is_packable(id))
            .for_each(|id| packable.push(id));
        for id in packable {
            let inst = self.function[id];
            if recent
                .last()
                .is_some_and(|&last| self.function[last].span != inst.span)
            {
                recent.clear();
            }
            match recent
                .iter_mut()
                .find(|other| self.function[**other].op == inst.op)
            {
                Some(other) => {
                    self.try_pack(std::mem::replace(other, id), id, Sharing::New);
                    self.drain();
                }
                None => recent.push(id),
            }
        }
    }

    fn drain(&mut self) {
        while let Some(values) = self.wanted.pop() {
            self.satisfy(&values, true);
        }
    }

    /// Packs what can be packed of `values`, and if `together`, puts the rest into one class too.
    fn satisfy(&mut self, values: &[Value], together: bool) {
        let (mut makers, mut count) = ([InstId::new(0); 4], 0);
        for value in values
            .iter()
            .filter(|&&value| is_temporary(self.function, value))
        {
            (makers[count], count) = (value.inst(), count + 1);
        }
        let makers = &makers[..count];
        if makers
            .iter()
            .all(|&maker| self.order.leader(maker) == self.order.leader(makers[0]))
        {
            return;
        }
        for later in 1..makers.len() {
            for earlier in 0..later {
                self.try_pack(makers[earlier], makers[later], Sharing::New);
            }
        }
        for later in (1..makers.len()).filter(|_| together) {
            (0..later).any(|earlier| self.unite(makers[earlier], makers[later]));
        }
    }

    /// Packs each instruction with the last one before it that does the same to the same registers, or with
    /// [`Sharing::New`] to any registers.
    pub(super) fn take_chances(&mut self, sharing: Sharing) {
        let mut last: FxHashMap<(Op, [u32; 3]), SmallVec<[InstId; 2]>> = FxHashMap::default();
        let mut candidates = Vec::new();
        for block in block_ids(self.function) {
            last.clear();
            candidates.extend(
                self.order
                    .leaders(block)
                    .filter(|&id| self.order.members(id).len() < 4 && self.is_packable(id)),
            );
            last.reserve(candidates.len().min(64));
            for id in candidates.drain(..) {
                if self.order.leader(id) != id {
                    continue;
                }
                let mut sources = [0; 3];
                for (position, source) in sources
                    .iter_mut()
                    .enumerate()
                    .take(self.function.args(id).len())
                {
                    *source = self.source_key(self.function.args(id)[position], sharing);
                }
                if matches!(self.function[id].op, Op::Alu(op) if op.info().commutes)
                    && sources[0] < sources[1]
                {
                    sources.swap(0, 1);
                }
                let earlier = last.entry((self.function[id].op, sources)).or_default();
                if earlier
                    .iter()
                    .rev()
                    .any(|&other| self.try_pack(other, id, sharing))
                {
                    self.drain();
                } else {
                    if earlier.len() == 3 {
                        earlier.remove(0);
                    }
                    earlier.push(id);
                }
            }
        }
    }

    /// A number that operands share if they can be read as one.
    fn source_key(&mut self, value: Value, sharing: Sharing) -> u32 {
        let place = match self.function.op(value) {
            Op::Const(_) | Op::Undef => 0,
            Op::Uniform { resource, row } => 1 << 28 | (resource.index() as u32) << 16 ^ row,
            op if op.is_machine_operand() => 2 + value.inst().index() as u32,
            _ if sharing == Sharing::New => 1,
            _ => 2 + self.classes.find(value.inst()).index() as u32,
        };
        place << 2 | u32::from(value.is_negated()) << 1 | u32::from(value.is_absolute())
    }
}

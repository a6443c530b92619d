//! Makes one pack of two, if that costs no copy.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{InstId, Op, Type, Value};
use smallvec::SmallVec;

use super::affine::{self, Affine, Term, affine};
use super::destinations::Destination;
use super::{Packer, Sharing};
use crate::machine::{constant, is_temporary};

type Lanes = SmallVec<[Value; 4]>;

impl Packer<'_> {
    fn can_share(&mut self, a: Value, b: Value, sharing: Sharing) -> bool {
        let function = &*self.function;
        match (function.op(a), function.op(b)) {
            (Op::Const(_), Op::Const(_)) => true,
            _ if a.plain().modified_like(b) != a => false,
            (first, second) if first.is_machine_operand() || second.is_machine_operand() => {
                function.are_in_one_row(a, b)
            }
            _ if sharing == Sharing::New => self.classes.fit(a.inst(), b.inst()),
            _ => self.classes.find(a.inst()) == self.classes.find(b.inst()),
        }
    }

    #[inline]
    pub(super) fn try_pack(&mut self, a: InstId, b: InstId, sharing: Sharing) -> bool {
        let (a, b) = (self.order.leader(a), self.order.leader(b));
        a != b && self.pack_leaders(a, b, sharing)
    }

    fn pack_leaders(&mut self, a: InstId, b: InstId, sharing: Sharing) -> bool {
        let (first, second) = (&self.function[a], &self.function[b]);
        if (first.flags, first.precision) != (second.flags, second.precision)
            || !self.is_packable(a)
            || !self.is_packable(b)
            || self.order.members(a).len() + self.order.members(b).len() > 4
        {
            return false;
        }
        if self.order.block_of(a) != self.order.block_of(b)
            || !self.classes.fit(a, b)
            || self.would_displace(a, b)
        {
            return false;
        }
        let Some(leader) = self
            .merge_alike(a, b, sharing)
            .or_else(|| self.merge_affine(a, b))
        else {
            return false;
        };
        self.unite(a, b);
        match (self.destinations[a.index()], self.destinations[b.index()]) {
            (Destination::Param(first), Destination::Param(second)) => {
                self.unite(first, second);
            }
            (Destination::Anywhere | Destination::Output(_), other) | (other, _) => {
                self.destinations[leader.index()] = other
            }
        }
        for position in (0..self.function.args(a).len()).rev() {
            let (from_a, from_b) = (
                self.function.args(a)[position],
                self.function.args(b)[position],
            );
            if is_temporary(self.function, from_a) {
                self.unite(from_a.inst(), from_b.inst());
                let mut lanes = [Value::NONE; 4];
                for (lane, &member) in lanes.iter_mut().zip(self.order.members(leader)) {
                    *lane = self.function.args(member)[position];
                }
                self.wanted.push(lanes);
            }
        }
        true
    }

    fn merge_alike(&mut self, a: InstId, b: InstId, sharing: Sharing) -> Option<InstId> {
        let swapped = (self.function[a].op == self.function[b].op)
            .then(|| self.match_operands(a, b, sharing))??;
        let turned: SmallVec<[InstId; 4]> = if swapped {
            self.order.members(b).into()
        } else {
            SmallVec::new()
        };
        let leader = self.order.merge(self.function, a, b)?;
        turned
            .into_iter()
            .for_each(|member| self.function.args_mut(member).swap(0, 1));
        Some(leader)
    }

    /// Packs float operations that differ, if all their computed operands are side by side already.
    fn merge_affine(&mut self, a: InstId, b: InstId) -> Option<InstId> {
        let turns = |id| [false, true].map(|turned| affine(self.function, id, turned));
        let (of_a, of_b) = (turns(a), turns(b));
        let mut fit = |&(turn_a, turn_b): &(bool, bool)| {
            let forms = of_a[usize::from(turn_a)].zip(of_b[usize::from(turn_b)]);
            forms.is_some_and(|(left, right)| {
                left.into_iter().zip(right).all(|pair| match pair {
                    (Term::Value(x), Term::Value(y)) => {
                        self.can_share(x, y, Sharing::New) && self.likeness(x, y) > 0
                    }
                    pair => matches!(pair, (Term::Constant(_), Term::Constant(_))),
                })
            })
        };
        let (turn_a, turn_b) = [(false, false), (true, true), (false, true), (true, false)]
            .into_iter()
            .find(&mut fit)?;
        let members: SmallVec<[InstId; 4]> = self
            .order
            .members(a)
            .iter()
            .chain(self.order.members(b))
            .copied()
            .collect();
        let form_of = |&member| {
            affine(
                self.function,
                member,
                if self.order.leader(member) == a {
                    turn_a
                } else {
                    turn_b
                },
            )
        };
        let forms: SmallVec<[Affine; 4]> = members.iter().map(form_of).collect::<Option<_>>()?;
        let leader = self.order.merge(self.function, a, b)?;
        let (op, taken) = affine::operation(&forms);
        for (member, form) in members.into_iter().zip(forms) {
            let args: Lanes = taken.iter().map(|&at| self.operand(form[at])).collect();
            self.function.rewrite(member, Op::Alu(op), &args);
        }
        Some(leader)
    }

    fn operand(&mut self, term: Term) -> Value {
        match term {
            Term::Value(value) => value,
            Term::Constant(float) => {
                let value = constant(self.function, Type::Float, float.to_bits());
                self.order.grow(value.inst());
                self.classes.grow();
                value
            }
        }
    }

    /// Whether the operands of `a` and `b` can be read together, and if so, whether the first two of `b` must swap.
    fn match_operands(&mut self, a: InstId, b: InstId, sharing: Sharing) -> Option<bool> {
        let (left, right) = (
            Lanes::from_slice(self.function.args(a)),
            Lanes::from_slice(self.function.args(b)),
        );
        if !left
            .iter()
            .zip(&right)
            .skip(2)
            .all(|(&x, &y)| self.can_share(x, y, sharing))
        {
            return None;
        }
        if !self.has_vector_shifts
            && matches!(
                self.function[a].op,
                Op::Alu(Alu::Shl | Alu::IShr | Alu::UShr)
            )
        {
            let counts =
                [left[1], right[1]].map(|count| self.function.constant(count).ok_or(count));
            if counts[0] != counts[1] {
                return None;
            }
        }
        let commutes = matches!(self.function[a].op, Op::Alu(op) if op.info().commutes);
        let mut is_shared = |right: [Value; 2]| {
            left.iter()
                .zip(right)
                .all(|(&x, y)| self.can_share(x, y, sharing))
        };
        let straight = [right[0], right.get(1).copied().unwrap_or_default()];
        let crossed = [straight[1], straight[0]];
        match (is_shared(straight), commutes && is_shared(crossed)) {
            (true, true) => {
                let mut likeness = |right: [Value; 2]| {
                    self.likeness(left[0], right[0]) + self.likeness(left[1], right[1])
                };
                Some(likeness(crossed) > likeness(straight))
            }
            (straight, crossed) => (straight || crossed).then_some(crossed),
        }
    }

    /// How naturally two operands stand side by side.
    fn likeness(&mut self, a: Value, b: Value) -> u32 {
        let is_together = self.classes.find(a.inst()) == self.classes.find(b.inst());
        2 * u32::from(is_together) + u32::from(self.function.op(a) == self.function.op(b))
    }
}

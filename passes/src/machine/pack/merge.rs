//! Merges two packs, if that is expected to cost no copy.
//!
//! The members of a pack agree on their operation, flags and modifiers, and each of their operands
//! is one row or one affinity group. So comparing the two leaders compares the packs.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{InstId, Op, Type, Value};
use smallvec::SmallVec;

use super::affine::{Affine, OperandOrder, Term, common_operation};
use super::remarks::Obstacle;
use super::{Operands, Packer};
use crate::machine::{COMPONENTS, is_temporary};

type Args = SmallVec<[Value; 4]>;
type Members = SmallVec<[InstId; COMPONENTS]>;

impl Packer<'_> {
    /// Merges the packs of `a` and `b`. Their operands go on the worklist, to be packed in turn.
    #[inline]
    pub(super) fn try_merge(
        &mut self,
        a: InstId,
        b: InstId,
        operands: Operands,
    ) -> Result<(), Obstacle> {
        let (a, b) = (self.packs.leader(a), self.packs.leader(b));
        if a == b {
            return Err(Obstacle::AlreadyPacked);
        }
        self.merge_leaders(a, b, operands)
    }

    fn merge_leaders(&mut self, a: InstId, b: InstId, operands: Operands) -> Result<(), Obstacle> {
        self.check_results(a, b)?;
        let leader = match self.merge_alike(a, b, operands) {
            Ok(leader) => leader,
            Err(obstacle) => self.merge_affine(a, b).ok_or(obstacle)?,
        };
        // The vector has one destination, and each of its operands is one register.
        self.unite(a, b);
        self.merge_destinations(a, b, leader);
        for position in (0..self.function.args(a).len()).rev() {
            let of_a = self.function.args(a)[position];
            let of_b = self.function.args(b)[position];
            if is_temporary(self.function, of_a) {
                self.unite(of_a.inst(), of_b.inst());
                let mut lanes = [Value::NONE; COMPONENTS];
                for (lane, &member) in lanes.iter_mut().zip(self.packs.members(leader)) {
                    *lane = self.function.args(member)[position];
                }
                self.worklist.push(lanes);
            }
        }
        Ok(())
    }

    /// The conditions that do not depend on the operands.
    fn check_results(&mut self, a: InstId, b: InstId) -> Result<(), Obstacle> {
        let (first, second) = (&self.function[a], &self.function[b]);
        if first.flags != second.flags || first.precision != second.precision {
            return Err(Obstacle::DifferentFlags);
        }
        if !self.is_packable(a) || !self.is_packable(b) {
            return Err(Obstacle::NoVectorForm);
        }
        if self.packs.members(a).len() + self.packs.members(b).len() > COMPONENTS {
            return Err(Obstacle::TooManyLanes);
        }
        if self.packs.block_of(a) != self.packs.block_of(b) {
            return Err(Obstacle::DifferentBlocks);
        }
        if !self.affinities.fit(a, b) {
            return Err(Obstacle::ResultsDoNotFit);
        }
        if !self.can_share_destination(a, b) {
            return Err(Obstacle::DifferentDestinations);
        }
        Ok(())
    }

    /// Merges packs that have the same operation.
    fn merge_alike(
        &mut self,
        a: InstId,
        b: InstId,
        operands: Operands,
    ) -> Result<InstId, Obstacle> {
        if self.function[a].op != self.function[b].op {
            return Err(Obstacle::NoVectorForm);
        }
        let to_swap = match self.match_operands(a, b, operands)? {
            OperandOrder::Kept => Members::new(),
            OperandOrder::Swapped => Members::from_slice(self.packs.members(b)),
        };
        let leader = self.packs.merge(self.function, a, b)?;
        for member in to_swap {
            self.function.args_mut(member).swap(0, 1);
        }
        Ok(leader)
    }

    /// The order of the operands of `b` in which each can be read together with that of `a`.
    fn match_operands(
        &mut self,
        a: InstId,
        b: InstId,
        operands: Operands,
    ) -> Result<OperandOrder, Obstacle> {
        let op = self.function[a].op;
        let left = Args::from_slice(self.function.args(a));
        let right = Args::from_slice(self.function.args(b));
        if matches!(op, Op::Alu(Alu::Shl | Alu::IShr | Alu::UShr))
            && !self.machine.has_vector_shifts
            && !self.are_equal(left[1], right[1])
        {
            return Err(Obstacle::DifferentShiftCounts);
        }
        let fits_kept = self.can_read_together(&left, &right, operands);
        if matches!(op, Op::Alu(op) if op.info().commutes) {
            let mut swapped = right.clone();
            swapped.swap(0, 1);
            if self.can_read_together(&left, &swapped, operands)
                && (!fits_kept || self.likeness(&left, &swapped) > self.likeness(&left, &right))
            {
                return Ok(OperandOrder::Swapped);
            }
        }
        if !fits_kept {
            return Err(Obstacle::ScatteredOperands);
        }
        Ok(OperandOrder::Kept)
    }

    fn are_equal(&self, a: Value, b: Value) -> bool {
        let bits = self.function.constant(a);
        a == b || (bits.is_some() && bits == self.function.constant(b))
    }

    fn can_read_together(&mut self, left: &[Value], right: &[Value], operands: Operands) -> bool {
        let mut pairs = left.iter().zip(right);
        pairs.all(|(&a, &b)| self.can_be_one_operand(a, b, operands))
    }

    fn can_be_one_operand(&mut self, a: Value, b: Value, operands: Operands) -> bool {
        let function = &*self.function;
        match (function.op(a), function.op(b)) {
            (Op::Const(_), Op::Const(_)) => true,
            // They have different modifiers.
            _ if a.plain().modified_like(b) != a => false,
            (first, second) if first.is_machine_operand() || second.is_machine_operand() => {
                function.are_in_one_row(a, b)
            }
            _ => match operands {
                Operands::AlreadyTogether => self.affinities.are_together(a.inst(), b.inst()),
                Operands::MayComeTogether => self.affinities.fit(a.inst(), b.inst()),
            },
        }
    }

    /// How well operands suit each other. Those in one group count most, and then those that the
    /// same operation makes, which may pack in turn.
    fn likeness(&mut self, left: &[Value], right: &[Value]) -> u32 {
        let mut likeness = 0;
        for (&a, &b) in left.iter().zip(right) {
            if self.affinities.are_together(a.inst(), b.inst()) {
                likeness += 2;
            }
            if self.function.op(a) == self.function.op(b) {
                likeness += 1;
            }
        }
        likeness
    }

    /// Merges packs of float operations that differ, by way of their [`Affine`] forms.
    fn merge_affine(&mut self, a: InstId, b: InstId) -> Option<InstId> {
        let orders = self.match_affine_forms(a, b)?;
        let mut members = Members::new();
        let mut forms = SmallVec::<[Affine; COMPONENTS]>::new();
        for (leader, order) in [a, b].into_iter().zip(orders) {
            for &member in self.packs.members(leader) {
                members.push(member);
                forms.push(Affine::of(self.function, member, order)?);
            }
        }
        // Nothing is rewritten until the merge is certain.
        let leader = self.packs.merge(self.function, a, b).ok()?;
        let op = common_operation(&forms);
        for (member, form) in members.into_iter().zip(forms) {
            let args: Args = form.operands(op).map(|term| self.operand(term)).collect();
            self.function.rewrite(member, Op::Alu(op), &args);
        }
        Some(leader)
    }

    /// The orders in which the forms of `a` and `b` match. A rewrite needs more evidence than a
    /// plain merge, so their computed operands must also have some likeness.
    fn match_affine_forms(&mut self, a: InstId, b: InstId) -> Option<[OperandOrder; 2]> {
        use OperandOrder::{Kept, Swapped};
        let forms_of = |id| [Kept, Swapped].map(|order| Affine::of(self.function, id, order));
        let (forms_of_a, forms_of_b) = (forms_of(a), forms_of(b));
        let choices = [
            [Kept, Kept],
            [Swapped, Swapped],
            [Kept, Swapped],
            [Swapped, Kept],
        ];
        choices.into_iter().find(|&[order_of_a, order_of_b]| {
            let Some(left) = forms_of_a[order_of_a as usize] else {
                return false;
            };
            let Some(right) = forms_of_b[order_of_b as usize] else {
                return false;
            };
            let mut pairs = left.operands(Alu::FMad).zip(right.operands(Alu::FMad));
            pairs.all(|pair| match pair {
                (Term::Constant(_), Term::Constant(_)) => true,
                (Term::Value(x), Term::Value(y)) => {
                    self.can_be_one_operand(x, y, Operands::MayComeTogether)
                        && self.likeness(&[x], &[y]) > 0
                }
                _ => false,
            })
        })
    }

    fn operand(&mut self, term: Term) -> Value {
        match term {
            Term::Value(value) => value,
            Term::Constant(float) => {
                let value = self.function.add_constant(Type::Float, float.to_bits());
                self.packs.grow(value.inst());
                self.affinities.grow();
                value
            }
        }
    }
}

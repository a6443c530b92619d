//! Adds instructions, and vectorises them greedily.
//!
//! Operations come one lane at a time. Each widens an earlier instruction if that has the same
//! opcode, and its operands end just before the new ones begin. That moves the operation up, which
//! is sound because each lane of a temporary register is written once, and the search stops at the
//! last instruction that computes one of the sources.

use super::Selector;
use crate::expression::{File, Instruction, Op, Operand};

/// How many instructions back a lane looks for one to widen.
const WINDOW: usize = 64;

impl Selector<'_> {
    fn new_temp(&mut self) -> Operand {
        self.ready_at.extend([0; 4]);
        Operand::new(File::Temp, self.ready_at.len() as u32 - 4)
    }

    /// One lane of `op`, in a temporary register. An equal operation is not done twice.
    pub(super) fn emit(&mut self, op: Op, sources: &[Operand]) -> Operand {
        if let Some(&known) = self.known.get(&(op, sources.into())) {
            return known;
        }
        let result = self.emit_to(op, sources, None);
        self.known.insert((op, sources.into()), result);
        result
    }

    /// One lane of `op`, in `target` or else in a temporary register.
    pub(super) fn emit_to(
        &mut self,
        op: Op,
        sources: &[Operand],
        target: Option<Operand>,
    ) -> Operand {
        let end = self.code.instructions.len();
        let mut earliest = end.saturating_sub(WINDOW);
        for lane in sources.iter().flat_map(|source| source.lanes()) {
            if lane.file == File::Temp {
                earliest = earliest.max(self.ready_at[lane.offset as usize]);
            }
        }
        for position in (earliest..end).rev() {
            if let Some(result) = widen(&mut self.code.instructions[position], op, sources, target)
            {
                self.note_write(result, position);
                return result;
            }
        }
        let target = target.unwrap_or_else(|| self.new_temp());
        self.push(Instruction {
            op,
            width: 1,
            broadcasts: false,
            sources: sources.into(),
            target,
        })
    }

    fn push(&mut self, instruction: Instruction) -> Operand {
        let target = instruction.target;
        self.code.instructions.push(instruction);
        self.note_write(target, self.code.instructions.len() - 1);
        target
    }

    fn note_write(&mut self, target: Operand, position: usize) {
        if target.lane.file == File::Temp {
            self.ready_at[target.lane.offset as usize] = position + 1;
        }
    }

    pub(super) fn dot(&mut self, operands: &[Operand]) -> Operand {
        let (left, right) = operands.split_at(operands.len() / 2);
        if is_vector(left) && is_vector(right) {
            return self.reduce(Op::Dot, left.len(), &[left[0], right[0]]);
        }
        let mut sum = self.emit(Op::Mul, &[left[0], right[0]]);
        for (&a, &b) in left.iter().zip(right).skip(1) {
            let product = self.emit(Op::Mul, &[a, b]);
            sum = self.emit(Op::Add, &[sum, product]);
        }
        sum
    }

    pub(super) fn noise(&mut self, lanes: &[Operand]) -> Operand {
        let mut vector = lanes[0];
        if !is_vector(lanes) {
            vector = self.new_temp();
            for (position, &lane) in (0..).zip(lanes) {
                self.emit_to(Op::Mov, &[lane], Some(vector.advanced(position)));
            }
        }
        self.reduce(Op::Noise, lanes.len(), &[vector])
    }

    /// The result has a register to itself, because MojoShader writes it to as many lanes as the
    /// operands have.
    fn reduce(&mut self, op: Op, width: usize, vectors: &[Operand]) -> Operand {
        let target = self.new_temp();
        self.push(Instruction {
            op,
            width: width as u32,
            broadcasts: false,
            sources: vectors.into(),
            target,
        })
    }
}

/// Whether the lanes are neighbours in one register.
fn is_vector(lanes: &[Operand]) -> bool {
    let first = lanes[0];
    let is_in_line = |(position, &lane)| lane == first.advanced(position);
    first.lane.component() as usize + lanes.len() <= 4 && (0..).zip(lanes).all(is_in_line)
}

/// Whether `next` is the lane after the `width` lanes from `first` on, in the same register.
fn continues(first: Operand, width: u32, next: Operand) -> bool {
    first.lane.component() + width < 4 && first.advanced(width) == next
}

/// Widens `earlier` by one lane to compute `op` as well, if it can, and returns that lane.
fn widen(
    earlier: &mut Instruction,
    op: Op,
    sources: &[Operand],
    target: Option<Operand>,
) -> Option<Operand> {
    let width = earlier.width;
    // With no target the result takes the next lane of the earlier one's register. That lane is
    // free in a temporary register, unless copies are gathering a vector there.
    let has_room = target.is_some() || (earlier.target.lane.file == File::Temp && op != Op::Mov);
    let result = target.unwrap_or(earlier.target.advanced(width));
    if earlier.op != op || !has_room || !continues(earlier.target, width, result) {
        return None;
    }
    let mut pairs = earlier.sources.iter().zip(sources);
    let all_continue = pairs.all(|(&first, &next)| continues(first, width, next));
    if earlier.broadcasts || !all_continue {
        let order = broadcast_order(earlier, sources)?;
        earlier.sources = order[..].into();
        earlier.broadcasts = true;
    }
    earlier.width += 1;
    Some(result)
}

/// The two sources with which `earlier` also covers `sources`, if it can by using one lane of the
/// first for all.
fn broadcast_order(earlier: &Instruction, sources: &[Operand]) -> Option<[Operand; 2]> {
    let (&[left, right], &[new_left, new_right]) = (&earlier.sources[..], sources) else {
        return None;
    };
    let width = earlier.width;
    if width > 1 && !earlier.broadcasts {
        return None;
    }
    let commutes = matches!(earlier.op, Op::Add | Op::Mul | Op::Min | Op::Max);
    let keeps_order = left == new_left && continues(right, width, new_right);
    let swaps_new = commutes && left == new_right && continues(right, width, new_left);
    if keeps_order || swaps_new {
        return Some([left, right]);
    }
    let swaps_both =
        commutes && width == 1 && right == new_right && continues(left, width, new_left);
    swaps_both.then_some([right, left])
}

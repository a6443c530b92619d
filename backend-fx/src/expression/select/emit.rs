//! Adds instructions. Lanes come one at a time, and each joins an earlier instruction whose operands lie beside its own.

use super::Selector;
use crate::expression::{File, Instruction, Op, Operand};

/// How many instructions back a lane looks for one to join.
const WINDOW: usize = 64;

impl Selector<'_> {
    fn new_temp(&mut self) -> Operand {
        self.ready.extend([0; 4]);
        Operand::new(File::Temp, self.ready.len() as u32 - 4)
    }

    pub(super) fn emit(&mut self, op: Op, sources: &[Operand]) -> Operand {
        if let Some(&known) = self.known.get(&(op, sources.into())) {
            return known;
        }
        let result = self.emit_to(op, sources, None);
        self.known.insert((op, sources.into()), result);
        result
    }

    pub(super) fn emit_to(
        &mut self,
        op: Op,
        sources: &[Operand],
        target: Option<Operand>,
    ) -> Operand {
        let lanes = sources
            .iter()
            .flat_map(|source| source.index.into_iter().chain([source.lane]));
        let ready = lanes
            .filter(|lane| lane.file == File::Temp)
            .map(|lane| self.ready[lane.offset as usize])
            .max();
        let end = self.code.instructions.len();
        for position in (ready.unwrap_or(0).max(end.saturating_sub(WINDOW))..end).rev() {
            if let Some(joined) = join(&mut self.code.instructions[position], op, sources, target) {
                return self.written(joined, position);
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
        self.written(target, self.code.instructions.len() - 1)
    }

    fn written(&mut self, target: Operand, position: usize) -> Operand {
        if target.lane.file == File::Temp {
            self.ready[target.lane.offset as usize] = position + 1;
        }
        target
    }

    pub(super) fn dot(&mut self, operands: &[Operand]) -> Operand {
        let (left, right) = operands.split_at(operands.len() / 2);
        if is_vector(left) && is_vector(right) {
            return self.reduce(Op::Dot, left.len(), &[left[0], right[0]]);
        }
        let first = self.emit(Op::Mul, &[left[0], right[0]]);
        left.iter().zip(right).skip(1).fold(first, |sum, (&a, &b)| {
            let product = self.emit(Op::Mul, &[a, b]);
            self.emit(Op::Add, &[sum, product])
        })
    }

    pub(super) fn noise(&mut self, lanes: &[Operand]) -> Operand {
        let mut vector = lanes[0];
        if !is_vector(lanes) {
            vector = self.new_temp();
            (0..).zip(lanes).for_each(|(k, &lane)| {
                _ = self.emit_to(Op::Mov, &[lane], Some(vector.advanced(k)))
            });
        }
        self.reduce(Op::Noise, lanes.len(), &[vector])
    }

    /// The result has a register to itself, because MojoShader writes it to as many lanes as the operands have.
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
    lanes[0].lane.offset as usize % 4 + lanes.len() <= 4
        && (0..)
            .zip(lanes)
            .all(|(k, &lane)| lane == lanes[0].advanced(k))
}

/// Widens `earlier` by one lane to compute `op` as well, if it can, and gives that lane.
fn join(
    earlier: &mut Instruction,
    op: Op,
    sources: &[Operand],
    target: Option<Operand>,
) -> Option<Operand> {
    let width = earlier.width;
    let follows = |first: Operand, next: Operand| {
        first.lane.offset % 4 + width < 4 && first.advanced(width) == next
    };
    let result = target.unwrap_or(earlier.target.advanced(width));
    let is_fresh = target.is_some() || (earlier.target.lane.file == File::Temp && op != Op::Mov);
    if earlier.op != op || !is_fresh || !follows(earlier.target, result) {
        return None;
    }
    let all_follow = |from: usize| {
        earlier
            .sources
            .iter()
            .zip(sources)
            .skip(from)
            .all(|(&first, &next)| follows(first, next))
    };
    if let (&[a, b], &[c, d]) = (&earlier.sources[..], sources)
        && (earlier.broadcasts || (width == 1 && !all_follow(0)))
    {
        let commutes = matches!(op, Op::Add | Op::Mul | Op::Min | Op::Max);
        let orders = [
            ([a, b], [c, d], true),
            ([a, b], [d, c], commutes),
            ([b, a], [d, c], commutes && width == 1),
        ];
        let (order, ..) = orders
            .into_iter()
            .find(|&([a, b], [c, d], allowed)| allowed && a == c && follows(b, d))?;
        (earlier.sources, earlier.broadcasts) = (order[..].into(), true);
    } else if !all_follow(0) {
        return None;
    }
    earlier.width += 1;
    Some(result)
}

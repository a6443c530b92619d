//! Which of an instruction's values make up each operand of a register machine's instruction.

use smallvec::{SmallVec, smallvec};

use super::{Op, Operands, Role, TextureOp, TextureOperands};
use crate::{Function, InstId, Value};

type Groups = SmallVec<[OperandGroup; 6]>;

/// The positions, among an instruction's values, of the lanes that one register supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandGroup {
    positions: [u8; 4],
    len: u8,
}

impl OperandGroup {
    /// `len` consecutive positions.
    #[inline]
    pub const fn run(first: usize, len: usize) -> Self {
        let first = first as u8;
        Self {
            positions: [first, first + 1, first + 2, first + 3],
            len: len as u8,
        }
    }

    /// The positions, lane by lane.
    #[inline]
    pub fn positions(self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.positions
            .into_iter()
            .take(self.len.into())
            .map(usize::from)
    }

    /// The group's lanes among `args`, padded with [`Value::NONE`].
    #[inline]
    pub fn values(self, args: &[Value]) -> [Value; 4] {
        std::array::from_fn(|lane| {
            if lane < self.len.into() {
                args[usize::from(self.positions[lane])]
            } else {
                Value::NONE
            }
        })
    }
}

impl Function {
    /// The operands of an instruction as a register machine has them, handles and indices included.
    /// Some may be wholly absent.
    pub fn operand_groups(&self, id: InstId) -> Groups {
        let inst = &self[id];
        let args = self.args(id);
        let equal_runs = |len: usize| {
            (0..args.len())
                .step_by(len)
                .map(|first| OperandGroup::run(first, len))
                .collect()
        };
        if let Op::Texture(op) = inst.op {
            return texture_groups(op, args);
        }
        match inst.op.info().operands {
            Operands::Lanewise => equal_runs(inst.lanes()),
            Operands::TwoVectors => equal_runs(args.len() / 2),
            Operands::Fixed(operands) => {
                let mut groups = Groups::new();
                let mut first = 0;
                for operand in operands {
                    if operand.role != Role::Instruction {
                        groups.push(OperandGroup::run(first, operand.lanes));
                    }
                    first += operand.lanes;
                }
                groups
            }
        }
    }

    /// Whether two values are lanes of one row of a buffer or table, or of one element.
    #[inline]
    pub fn are_in_one_row(&self, a: Value, b: Value) -> bool {
        let [a, b] = [a.inst(), b.inst()];
        self[a].op.is_machine_operand()
            && (a == b || (self[a].op == self[b].op && self.args(a) == self.args(b)))
    }
}

/// The level of a fetch shares a register with the coordinates, as their fourth lane. So does every
/// level, bias and divisor in Direct3D 9, which is known by the texture being absent.
fn texture_groups(op: TextureOp, args: &[Value]) -> Groups {
    let mut coordinates = OperandGroup::run(TextureOperands::COORDINATES, 4);
    let is_level_in_w = op == TextureOp::Fetch || args[0].is_none();
    if is_level_in_w {
        coordinates.positions[3] = TextureOperands::LEVEL as u8;
    }
    let mut groups = smallvec![
        OperandGroup::run(0, 1),
        OperandGroup::run(1, 1),
        coordinates
    ];
    let mut first = 0;
    for operand in Op::Texture(op).info().operands.fixed() {
        let is_shared = is_level_in_w && first == TextureOperands::LEVEL;
        if operand.is_labelled && args[first].is_some() && !is_shared {
            Groups::push(&mut groups, OperandGroup::run(first, operand.lanes));
        }
        first += operand.lanes;
    }
    groups
}

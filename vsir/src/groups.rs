//! Which of an instruction's operands make up one operand of a register machine.

use smallvec::{SmallVec, smallvec};

use crate::{Function, InstId, Op, TextureOp, TextureOperands, Value};

/// The positions, among an instruction's operands, of the lanes of one machine operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandGroup {
    positions: [u8; 4],
    len: u8,
}

impl OperandGroup {
    /// `len` operands in a row.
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
    /// The machine operands of an instruction, handles and indices included; some may be wholly absent.
    ///
    /// The level of a fetch shares a group with the coordinates, as their fourth lane. In Direct3D 9, which is known
    /// by an access having no texture, so does every level, bias and divisor.
    pub fn operand_groups(&self, id: InstId) -> SmallVec<[OperandGroup; 6]> {
        let (inst, args) = (&self[id], self.args(id));
        let runs = |lengths: &[usize]| {
            let starts = lengths.iter().scan(0, |next, &len| {
                Some(OperandGroup::run(std::mem::replace(next, *next + len), len))
            });
            starts.collect()
        };
        let equal_runs = |len: usize| {
            (0..args.len())
                .step_by(len)
                .map(|first| OperandGroup::run(first, len))
                .collect()
        };
        match inst.op {
            Op::Alu(_) | Op::Derivative(_) => equal_runs(inst.lanes()),
            Op::Dot => equal_runs(args.len() / 2),
            Op::Double(_) => equal_runs(args.len().min(2)),
            Op::Legacy(op) => op.groups(),
            Op::Interpolate(..) => runs(&[2]),
            Op::IndexedInterpolate { .. } => runs(&[1, 2]),
            Op::Message(_) => equal_runs(2),
            Op::Output(_) => runs(&[4]),
            Op::Store { .. } => runs(&[1, 4]),
            Op::StoreBuffer => runs(&[1, 1, 1, 4]),
            Op::LoadTexel => runs(&[1, 3]),
            Op::StoreTexel => runs(&[1, 3, 4]),
            Op::Atomic(_) => runs(&[1, 3, 1, 1]),
            Op::Texture(op) => texture_groups(op, args),
            Op::Residency => SmallVec::new(),
            _ => equal_runs(1),
        }
    }

    /// Whether two values are lanes of one row of a buffer or table, or of one element.
    #[inline]
    pub fn are_in_one_row(&self, a: Value, b: Value) -> bool {
        let (a, b) = (a.inst(), b.inst());
        self[a].op.is_machine_operand()
            && (a == b || (self[a].op == self[b].op && self.args(a) == self.args(b)))
    }
}

fn texture_groups(op: TextureOp, args: &[Value]) -> SmallVec<[OperandGroup; 6]> {
    let mut coordinates = OperandGroup::run(TextureOperands::COORDINATES, 4);
    let level_in_w = op == TextureOp::Fetch || args[0].is_none();
    if level_in_w {
        coordinates.positions[3] = TextureOperands::LEVEL as u8;
    }
    let mut groups = smallvec![
        OperandGroup::run(0, 1),
        OperandGroup::run(1, 1),
        coordinates
    ];
    let rest = [
        (TextureOperands::OFFSET, 3),
        (TextureOperands::LEVEL, 1),
        (TextureOperands::COMPARE, 1),
        (TextureOperands::CLAMP, 1),
        (TextureOperands::DDX, 3),
        (TextureOperands::DDY, 3),
    ];
    let present = rest.into_iter().filter(|&(first, _)| {
        args[first].is_some() && !(level_in_w && first == TextureOperands::LEVEL)
    });
    SmallVec::extend(
        &mut groups,
        present.map(|(first, len)| OperandGroup::run(first, len)),
    );
    groups
}

//! Runs code, as an effect's loader would.

use hlslc_common::arithmetic::Alu;

use super::{Code, File, Instruction, Lane, Op, Operand, Purpose};

/// A lane that code wrote to one of the output files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Written {
    pub file: File,
    pub register: u32,
    pub component: usize,
    /// A float's bits, except in [`Purpose::TypedState`], where the state decides.
    pub bits: u32,
}

/// The files by number. A lane holds what [`Code::literals`] does.
struct Machine {
    files: [Vec<u64>; 8],
    typed: bool,
}

impl Code {
    /// Runs the code on the `c` registers that [`Self::inputs`] describes, and for a texture shader on its position and
    /// texel size. They hold floats, except in [`Purpose::TypedState`], where each parameter keeps its type.
    ///
    /// Gives `None` if the code uses `noise`, whose values only Microsoft's library defines.
    pub fn run(&self, parameters: &[[u32; 4]], varyings: &[[u32; 4]]) -> Option<Vec<Written>> {
        let typed = self.purpose == Purpose::TypedState;
        let widen = |&bits: &u32| {
            if typed {
                bits.into()
            } else {
                f64::from(f32::from_bits(bits)).to_bits()
            }
        };
        let mut machine = Machine {
            files: Default::default(),
            typed,
        };
        machine.files[File::Literal as usize] = self.literals.clone();
        machine.files[File::Parameter as usize] =
            parameters.as_flattened().iter().map(widen).collect();
        machine.files[File::Varying as usize] = varyings.as_flattened().iter().map(widen).collect();
        let mut written = Vec::new();
        for instruction in &self.instructions {
            for (offset, bits) in
                (instruction.target.lane.offset..).zip(machine.compute(instruction)?)
            {
                let file = instruction.target.lane.file;
                let lanes = &mut machine.files[file as usize];
                lanes.resize(lanes.len().max(offset as usize + 1), 0);
                lanes[offset as usize] = bits;
                if matches!(file, File::Output | File::BoolOutput | File::IntOutput) {
                    let bits = if typed {
                        bits as u32
                    } else {
                        (f64::from_bits(bits) as f32).to_bits()
                    };
                    written.push(Written {
                        file,
                        register: offset / 4,
                        component: offset as usize % 4,
                        bits,
                    });
                }
            }
        }
        Some(written)
    }
}

impl Machine {
    fn lane(&self, Lane { file, offset }: Lane, displacement: i64) -> u64 {
        let offset = usize::try_from(i64::from(offset) + displacement).ok();
        offset
            .and_then(|offset| self.files[file as usize].get(offset))
            .copied()
            .unwrap_or(0)
    }

    fn read(&self, operand: Operand) -> u64 {
        let index = operand.index.map(|index| self.lane(index, 0));
        let rows = index.map_or(0, |bits| {
            if self.typed {
                bits as i32
            } else {
                self.number(bits).round() as i32
            }
        });
        self.lane(operand.lane, i64::from(rows) * 4)
    }

    fn number(&self, bits: u64) -> f64 {
        if self.typed {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits)
        }
    }

    fn bits(&self, number: f64) -> u64 {
        if self.typed {
            (number as f32).to_bits().into()
        } else {
            number.to_bits()
        }
    }

    fn compute(&self, instruction: &Instruction) -> Option<Vec<u64>> {
        let source = |position: usize, lane: u32| {
            let operand = instruction.sources.get(position);
            operand.map_or(0, |operand| {
                self.read(operand.advanced(lane.min(instruction.source_width(position) - 1)))
            })
        };
        let product = |left, right| self.number(left) * self.number(right);
        let (lanes, half) = (0..instruction.width, instruction.sources.len() / 2);
        match instruction.op {
            Op::Dot => Some(vec![
                self.bits(
                    lanes
                        .map(|lane| product(source(0, lane), source(1, lane)))
                        .sum(),
                ),
            ]),
            Op::DotOfLanes => Some(vec![
                self.bits(
                    (0..half)
                        .map(|k| product(source(k, 0), source(k + half, 0)))
                        .sum(),
                ),
            ]),
            op => lanes
                .map(|lane| self.lanewise(op, [0, 1, 2].map(|position| source(position, lane))))
                .collect(),
        }
    }

    fn lanewise(&self, op: Op, sources: [u64; 3]) -> Option<u64> {
        let [a, b, _] = sources.map(|bits| self.number(bits));
        let number = match op {
            Op::Mov => return Some(sources[0]),
            Op::Cmp => return Some(sources[if a >= 0.0 { 1 } else { 2 }]),
            Op::Movc => return Some(sources[if sources[0] != 0 { 1 } else { 2 }]),
            Op::FToB => return Some(if sources[0] != 0 { u32::MAX.into() } else { 0 }),
            Op::Neg => -a,
            Op::Rcp => 1.0 / a,
            Op::Frc => a - a.floor(),
            Op::Exp => libm::exp2(a),
            Op::Log => libm::log2(a.abs()),
            Op::Rsq => 1.0 / a.abs().sqrt(),
            Op::Sin => libm::sin(a),
            Op::Cos => libm::cos(a),
            Op::Asin => libm::asin(a),
            Op::Acos => libm::acos(a),
            Op::Atan => libm::atan(a),
            Op::Sqrt => a.sqrt(),
            Op::Round => a.round_ties_even(),
            Op::Floor => a.floor(),
            Op::Ceil => a.ceil(),
            Op::Min => a.min(b),
            Op::Max => a.max(b),
            Op::Lt => (a < b).into(),
            Op::Ge => (a >= b).into(),
            Op::Add => a + b,
            Op::Mul => a * b,
            Op::Atan2 => libm::atan2(a, b),
            Op::Div => a / b,
            _ => {
                let &(_, alu) = INTEGER_OPERATIONS.iter().find(|row| row.0 == op)?;
                return Some(alu.evaluate(&sources.map(|bits| bits as u32)).into());
            }
        };
        Some(self.bits(number))
    }
}

/// The operations on words that the shader machine has too.
#[rustfmt::skip]
pub(super) const INTEGER_OPERATIONS: &[(Op, Alu)] = &[
    (Op::INeg, Alu::INeg), (Op::Not, Alu::Not), (Op::IToF, Alu::IToF), (Op::UToF, Alu::UToF), (Op::FToI, Alu::FToI),
    (Op::FToU, Alu::FToU), (Op::BILt, Alu::ILt), (Op::BIGe, Alu::IGe), (Op::BIEq, Alu::IEq), (Op::BINe, Alu::INe),
    (Op::BUGe, Alu::UGe), (Op::BULt, Alu::ULt), (Op::IAdd, Alu::IAdd), (Op::IMul, Alu::IMul), (Op::UDiv, Alu::UDiv),
    (Op::UMod, Alu::URem), (Op::IMin, Alu::IMin), (Op::IMax, Alu::IMax), (Op::UMin, Alu::UMin), (Op::UMax, Alu::UMax),
    (Op::And, Alu::And), (Op::Or, Alu::Or), (Op::Xor, Alu::Xor), (Op::IShl, Alu::Shl), (Op::IShr, Alu::IShr),
    (Op::UShr, Alu::UShr),
];

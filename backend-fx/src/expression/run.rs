//! Runs code, as an effect's loader would.

use hlslc_common::arithmetic::Alu;

use super::{Code, File, Instruction, Lane, Op, Operand};

/// A lane that code wrote to one of the output files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Written {
    pub file: File,
    pub register: u32,
    pub component: usize,
    /// A float's bits, except in the typed dialect, where the state decides.
    pub bits: u32,
}

struct Machine {
    /// By [`File`]. A lane holds what a literal does: the bits of a double, or a word.
    files: [Vec<u64>; File::Temp as usize + 1],
    is_typed: bool,
}

impl Code {
    /// Runs the code on the `c` registers that [`Self::inputs`] describes, and for a texture shader
    /// on its position and texel size. They hold floats, except in the typed dialect, where each
    /// parameter keeps its type.
    ///
    /// Gives `None` if the code uses `noise`, whose values only Microsoft's library defines.
    pub fn run(&self, parameters: &[[u32; 4]], varyings: &[[u32; 4]]) -> Option<Vec<Written>> {
        let mut machine = Machine {
            files: Default::default(),
            is_typed: self.purpose.is_typed(),
        };
        machine.files[File::Literal as usize] = self.literals.clone();
        machine.load(File::Parameter, parameters);
        machine.load(File::Varying, varyings);
        let mut written = Vec::new();
        for instruction in &self.instructions {
            for (step, bits) in (0..).zip(machine.compute(instruction)?) {
                let lane = instruction.target.advanced(step).lane;
                machine.write(lane, bits);
                if matches!(lane.file, File::Output | File::BoolOutput | File::IntOutput) {
                    written.push(Written {
                        file: lane.file,
                        register: lane.register(),
                        component: lane.component() as usize,
                        bits: machine.word_of(bits),
                    });
                }
            }
        }
        Some(written)
    }
}

impl Machine {
    fn load(&mut self, file: File, registers: &[[u32; 4]]) {
        let words = registers.as_flattened().iter();
        self.files[file as usize] = words.map(|&word| self.lane_of(word)).collect();
    }

    /// A word of the application's, as the machine holds it.
    fn lane_of(&self, word: u32) -> u64 {
        if self.is_typed {
            word.into()
        } else {
            f64::from(f32::from_bits(word)).to_bits()
        }
    }

    /// The reverse of [`Self::lane_of`].
    fn word_of(&self, bits: u64) -> u32 {
        if self.is_typed {
            bits as u32
        } else {
            (f64::from_bits(bits) as f32).to_bits()
        }
    }

    fn write(&mut self, lane: Lane, bits: u64) {
        let file = &mut self.files[lane.file as usize];
        let offset = lane.offset as usize;
        file.resize(file.len().max(offset + 1), 0);
        file[offset] = bits;
    }

    /// The lane that is `rows` registers after `lane`. Outside its file it is zero.
    fn read_lane(&self, lane: Lane, rows: i32) -> u64 {
        let offset = i64::from(lane.offset) + 4 * i64::from(rows);
        let file = &self.files[lane.file as usize];
        let found = usize::try_from(offset).ok().and_then(|at| file.get(at));
        found.copied().unwrap_or(0)
    }

    fn read(&self, operand: Operand) -> u64 {
        let rows = match operand.index.map(|index| self.read_lane(index, 0)) {
            None => 0,
            Some(bits) if self.is_typed => bits as i32,
            Some(bits) => self.number(bits).round() as i32,
        };
        self.read_lane(operand.lane, rows)
    }

    /// A lane as a float.
    fn number(&self, bits: u64) -> f64 {
        if self.is_typed {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits)
        }
    }

    /// The reverse of [`Self::number`].
    fn bits(&self, number: f64) -> u64 {
        if self.is_typed {
            (number as f32).to_bits().into()
        } else {
            number.to_bits()
        }
    }

    /// The lanes of the result; `None` for `noise`.
    fn compute(&self, instruction: &Instruction) -> Option<Vec<u64>> {
        let source = |position: usize, lane: u32| {
            let Some(operand) = instruction.sources.get(position) else {
                return 0;
            };
            let last_lane = instruction.source_width(position) - 1;
            self.read(operand.advanced(lane.min(last_lane)))
        };
        let product = |left, right| self.number(left) * self.number(right);
        let lanes = 0..instruction.width;
        let sum = match instruction.op {
            Op::Dot => lanes
                .map(|lane| product(source(0, lane), source(1, lane)))
                .sum(),
            Op::DotOfLanes => {
                let pairs = instruction.sources.len() / 2;
                (0..pairs)
                    .map(|left| product(source(left, 0), source(left + pairs, 0)))
                    .sum()
            }
            op => {
                let sources = |lane| [0, 1, 2].map(|position| source(position, lane));
                return lanes.map(|lane| self.lanewise(op, sources(lane))).collect();
            }
        };
        Some(vec![self.bits(sum)])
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
                let &(_, alu) = INTEGER_OPERATIONS.iter().find(|&&(known, _)| known == op)?;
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

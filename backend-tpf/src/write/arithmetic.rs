//! Arithmetic instructions.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Derivative, DoubleOp, ElementId, InstId, InterpolateAt, Op, Value};

use super::code::Emitter;
use super::operands::swizzle;
use crate::operations::{DERIVATIVES, alu_opcode, double_opcode};
use crate::token::{File, Instruction, Opcode, Operand, codes};

impl Emitter<'_> {
    /// One destination, and one source for each run of operands.
    pub fn lanewise(&mut self, id: InstId, opcode: Opcode) -> Instruction {
        let (destination, placement) = self.destination(id);
        let mut instruction = Instruction::new(opcode).operand(destination);
        for values in self
            .function
            .args(id)
            .chunks(self.function[id].lanes().max(1))
        {
            instruction.operands.push(self.placed(values, placement));
        }
        instruction
    }

    pub fn alu(&mut self, id: InstId, op: Alu) -> Instruction {
        let is_model_4 = self.program.profile.major < 5;
        // The opcode, and if it has two destinations, the position of the one that is not wanted.
        let (opcode, unwanted) = match op {
            Alu::Mov | Alu::FNeg | Alu::FAbs | Alu::Saturate => (Opcode::Mov, None),
            Alu::Select => (Opcode::Movc, None),
            Alu::Rcp if is_model_4 => (Opcode::Div, None),
            Alu::Sin => (Opcode::SinCos, Some(1)),
            Alu::Cos => (Opcode::SinCos, Some(0)),
            Alu::IMul => (Opcode::Imul, Some(0)),
            Alu::IMulHigh => (Opcode::Imul, Some(1)),
            Alu::UMulHigh => (Opcode::Umul, Some(1)),
            Alu::UDiv => (Opcode::Udiv, Some(1)),
            Alu::URem => (Opcode::Udiv, Some(0)),
            _ => (alu_opcode(op).unwrap_or(Opcode::Nop), None),
        };
        if opcode == Opcode::Nop {
            self.not_legal(op.info().name);
        }
        let mut instruction = self.lanewise(id, opcode);
        let operands = &mut instruction.operands;
        match op {
            Alu::FNeg => operands[1].flip_sign(),
            Alu::FAbs => operands[1].take_magnitude(),
            Alu::Saturate => instruction.controls |= codes::SATURATE,
            // `movc` cannot invert its condition, so the choices change places.
            Alu::Select if operands[1].negate => {
                operands[1].negate = false;
                operands.swap(2, 3);
            }
            Alu::Rcp if is_model_4 => operands.insert(1, Operand::vector([1f32.to_bits(); 4])),
            Alu::Shl | Alu::IShr | Alu::UShr if is_model_4 => operands[2] = self.single_count(id),
            _ => {}
        }
        if let Some(position) = unwanted {
            operands.insert(position, Operand::null());
        }
        instruction
    }

    /// Before shader model 5, a shift has one count for all its lanes.
    fn single_count(&mut self, id: InstId) -> Operand {
        let function = self.function;
        let counts = &function.args(id)[function[id].lanes()..];
        let source = |count: Value| function.constant(count).ok_or(count);
        if counts
            .iter()
            .any(|&count| source(count) != source(counts[0]))
        {
            self.not_legal("a shift by several counts");
        }
        self.scalar(counts[0])
    }

    pub fn dot(&mut self, id: InstId) -> Instruction {
        let args = self.function.args(id);
        let (left, right) = args.split_at(args.len() / 2);
        let opcode = match left.len() {
            2 => Opcode::Dp2,
            3 => Opcode::Dp3,
            _ => Opcode::Dp4,
        };
        Instruction::new(opcode)
            .operand(self.destination(id).0)
            .operand(self.source(left))
            .operand(self.source(right))
    }

    /// An instruction whose two lanes go to two destinations.
    pub fn pair(&mut self, id: InstId, opcode: Opcode) -> Instruction {
        let mut instruction = Instruction::new(opcode);
        for lane in 0..2 {
            let (destination, _) = self.destination_of(id, lane..lane + 1);
            instruction.operands.push(destination);
        }
        for &value in self.function.args(id) {
            instruction.operands.push(self.scalar(value));
        }
        instruction
    }

    pub fn double(&mut self, id: InstId, op: DoubleOp) -> Instruction {
        let mut instruction = Instruction::new(double_opcode(op).unwrap_or(Opcode::Dmov))
            .operand(self.destination(id).0);
        for words in self.function.args(id).chunks(2) {
            let operand = match *words {
                [low, high] => self.double_source(low, high),
                _ => self.scalar(words[0]),
            };
            instruction.operands.push(operand);
        }
        let first = &mut instruction.operands[1];
        match op {
            DoubleOp::Neg => first.flip_sign(),
            DoubleOp::Abs => first.take_magnitude(),
            DoubleOp::Saturate => instruction.controls |= codes::SATURATE,
            _ => {}
        }
        instruction
    }

    pub fn double_source(&mut self, low: Value, high: Value) -> Operand {
        let mut operand = self.vector([low, high, low, high]);
        if operand.file == File::Immediate32 {
            operand.file = File::Immediate64;
        }
        operand
    }

    pub fn derivative(&mut self, id: InstId, kind: Derivative) -> Instruction {
        self.require_pixel_shader(Diag::CannotExpress, "a derivative");
        let kind = match (kind, self.program.profile.major >= 5) {
            (Derivative::X, true) => Derivative::CoarseX,
            (Derivative::Y, true) => Derivative::CoarseY,
            _ => kind,
        };
        self.lanewise(id, DERIVATIVES[kind as usize].1)
    }

    pub fn interpolate(
        &mut self,
        id: InstId,
        element: ElementId,
        at: InterpolateAt,
    ) -> Instruction {
        self.require_pixel_shader(Diag::EvaluationNotInProfile, "evaluating an attribute");
        if self.program.profile.major < 5 {
            self.error(
                Diag::EvaluationNotInProfile,
                "evaluating an attribute needs shader model 5",
            );
        }
        let (destination, placement) = self.destination(id);
        let (mut input, args) = match (self.function[id].op, self.function.args(id)) {
            (Op::IndexedInterpolate { count, .. }, [index, args @ ..]) => {
                (self.indexed_input(element, count, *index), args)
            }
            (_, args) => (self.input(element, Value::NONE), args),
        };
        input.selection =
            swizzle(placement.map(|lane| lane.map(|lane| self.read_lane(element, lane))));
        let (opcode, position) = match at {
            InterpolateAt::Centroid => (Opcode::EvalCentroid, None),
            InterpolateAt::Sample => (Opcode::EvalSampleIndex, Some(self.scalar(args[0]))),
            InterpolateAt::Snapped => (Opcode::EvalSnapped, Some(self.source(args))),
            InterpolateAt::Vertex => unreachable!("`write` refuses what DXBC does not have"),
        };
        let mut instruction = Instruction::new(opcode).operand(destination).operand(input);
        instruction.operands.extend(position);
        instruction
    }
}

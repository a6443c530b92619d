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
        // The opcode, and for one with two destinations, the one that is not wanted.
        let (opcode, unwanted) = match op {
            Alu::Mov | Alu::FNeg | Alu::FAbs | Alu::Saturate => (Opcode::Mov, None),
            Alu::Select => (Opcode::Movc, None),
            Alu::Rcp if self.program.profile.major < 5 => (Opcode::Div, None),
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
        if matches!(op, Alu::Shl | Alu::IShr | Alu::UShr) && self.program.profile.major < 5 {
            instruction.operands[2] = self.single_count(id);
        }
        let first = &mut instruction.operands[1];
        match op {
            Alu::FNeg => first.negate = !first.negate,
            Alu::FAbs => (first.negate, first.absolute) = (false, true),
            Alu::Saturate => instruction.controls |= codes::SATURATE,
            Alu::Select if first.negate => {
                first.negate = false;
                instruction.operands.swap(2, 3);
            }
            Alu::Rcp if opcode == Opcode::Div => instruction
                .operands
                .insert(1, Operand::vector([1f32.to_bits(); 4])),
            _ => {}
        }
        if let Some(position) = unwanted {
            instruction.operands.insert(position, Operand::null());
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

    /// Writes one `mov` for each precision that the constants of `id` get.
    pub fn load_constants(&mut self, id: InstId) {
        let constants = self.function.args(id);
        let precisions = id
            .lanes()
            .map(|lane| self.phase.temporaries.precision(lane));
        for first in
            (0..constants.len()).filter(|&lane| !precisions[..lane].contains(&precisions[lane]))
        {
            let alike =
                (first..constants.len()).filter(|&lane| precisions[lane] == precisions[first]);
            let (destination, placement) = self.destination_of(id, alike);
            if destination.file != File::Null {
                let source = self.placed(constants, placement);
                self.push(
                    &Instruction::new(Opcode::Mov)
                        .operand(destination)
                        .operand(source),
                );
            }
        }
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
        instruction
            .operands
            .extend([0, 1].map(|lane| self.destination_of(id, lane..lane + 1).0));
        instruction.operands.extend(
            self.function
                .args(id)
                .iter()
                .map(|&value| self.scalar(value)),
        );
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
            DoubleOp::Neg => first.negate = !first.negate,
            DoubleOp::Abs => (first.negate, first.absolute) = (false, true),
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
        let (opcode, place) = match at {
            InterpolateAt::Centroid => (Opcode::EvalCentroid, None),
            InterpolateAt::Sample => (Opcode::EvalSampleIndex, Some(self.scalar(args[0]))),
            InterpolateAt::Snapped => (Opcode::EvalSnapped, Some(self.source(args))),
        };
        let mut instruction = Instruction::new(opcode).operand(destination).operand(input);
        instruction.operands.extend(place);
        instruction
    }
}

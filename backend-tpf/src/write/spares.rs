//! Copies an operand through a spare register where an instruction cannot have it as it is.

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::Precision;
use hlslc_vsir::{InstId, Op};
use smallvec::SmallVec;

use super::code::Emitter;
use super::operands::swizzle;
use super::precision;
use crate::token::{File, Instruction, Opcode, Operand, Selection};

impl Emitter<'_> {
    /// Writes the instruction for `id`, with copies of the inputs, constants and outputs that do not suit it.
    pub fn push_through_spares(&mut self, id: InstId, mut instruction: Instruction) {
        let op = self.function[id].op;
        let computed_in = self.phase.temporaries.precision(id.lane(0));
        let destinations = usize::from(instruction.opcode.info().destinations);
        let mut copies_out = SmallVec::<[Instruction; 0]>::new();
        let mut spares = 0;
        // FXC gives the results of these only to temporaries.
        let has_status = instruction.opcode.without_status().is_some();
        for (position, operand) in instruction
            .operands
            .iter_mut()
            .enumerate()
            .filter(|(_, it)| it.file != File::Temp)
        {
            let is_destination = position < destinations;
            let fits = if is_destination {
                can_write(op, computed_in, operand) && (!has_status || operand.file == File::Null)
            } else {
                precision::can_read(op, operand.precision)
            };
            if fits {
                continue;
            }
            let register = self.spare_register(spares);
            spares += 1;
            let precision = if is_destination {
                computed_in
            } else {
                Precision::Full
            };
            let spare = |selection| Operand {
                precision,
                ..Operand::new(File::Temp, &[register], selection)
            };
            let mask = operand.selection.mask();
            let copy = Instruction::new(Opcode::Mov);
            if is_destination {
                let output = std::mem::replace(operand, spare(Selection::Mask(mask)));
                copies_out.push(copy.operand(output).operand(spare(in_place(mask))));
            } else {
                let read = Operand {
                    negate: operand.negate,
                    absolute: operand.absolute,
                    ..spare(operand.selection)
                };
                let input = std::mem::replace(operand, read);
                let input = Operand {
                    negate: false,
                    absolute: false,
                    selection: in_place(mask),
                    ..input
                };
                self.push(&copy.operand(spare(Selection::Mask(mask))).operand(input));
            }
        }
        self.push(&instruction);
        copies_out.iter().for_each(|copy| self.push(copy));
    }

    /// A register past those that were allocated, which holds a value only around one instruction.
    pub fn spare_register(&mut self, number: u32) -> u32 {
        let register = self.phase.temporaries.count + number;
        self.phase.temps = self.phase.temps.max(register + 1);
        register
    }
}

/// Whether `op`, which is to be computed in `precision`, can have `destination`, which is no temporary.
fn can_write(op: Op, precision: Precision, destination: &Operand) -> bool {
    match destination.file {
        // FXC writes depth and coverage only with arithmetic, so drivers may not expect anything else.
        file if file.is_special_output() && !matches!(op, Op::Alu(_) | Op::Dot) => false,
        // An instruction computes in the precision of its destination. Only a copy is meant to convert.
        file if file == File::Output || file.is_special_output() => {
            op == Op::Alu(Alu::Mov) || destination.precision == precision
        }
        _ => true,
    }
}

/// The selection that gives the components of `mask` where they are.
fn in_place(mask: u8) -> Selection {
    if mask.is_power_of_two() {
        return Selection::Select(mask.ilog2() as u8);
    }
    swizzle([0, 1, 2, 3].map(|component| (mask >> component & 1 != 0).then_some(component)))
}

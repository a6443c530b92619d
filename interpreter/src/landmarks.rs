//! Finds the constants that programs compare with, since inputs at and around them reach both sides of a branch.

use std::collections::BTreeSet;

use hlslc_common::arithmetic::{Alu, OperandType};

use super::seeded::Landmarks;
use hlslc_vsir::{Function, Op, Program, Terminator, Value};

/// Direct3D 9 compares by subtracting: the number at which such a difference is zero.
fn root(function: &Function, value: Value) -> Option<u32> {
    match (function.op(value), function.args(value.inst())) {
        (Op::Alu(Alu::FNeg | Alu::FAbs), &[inner]) => root(function, inner),
        (Op::Alu(Alu::FAdd), &[term, addend]) => {
            let bits = function.constant(addend)?;
            Some(if function.op(term) == Op::Alu(Alu::FNeg) {
                bits
            } else {
                Alu::FNeg.evaluate(&[bits])
            })
        }
        _ => None,
    }
}

pub(super) fn landmarks(programs: [&Program; 2]) -> Landmarks {
    let (mut floats, mut integers) = (BTreeSet::from([0]), BTreeSet::new());
    for program in programs {
        for function in hlslc_vsir::verify::reachable_functions(program)
            .into_iter()
            .map(|id| &program.functions[id])
        {
            for id in function.placed() {
                let Op::Alu(op) = function[id].op else {
                    continue;
                };
                let constants = function
                    .args(id)
                    .iter()
                    .filter_map(|&arg| function.constant(arg));
                if matches!(op, Alu::Cmp | Alu::FLt | Alu::FGe) {
                    floats.extend(root(function, function.args(id)[0]));
                }
                match (op.info().result, op.info().operands[0]) {
                    (OperandType::Bool, OperandType::Int) => {
                        integers.extend(constants.flat_map(|bits| [bits, bits.wrapping_sub(1)]))
                    }
                    (OperandType::Bool, OperandType::Float) => floats.extend(constants),
                    _ if matches!(op, Alu::Slt | Alu::Sge) => floats.extend(constants),
                    _ => {}
                }
            }
            for (_, block) in function.blocks.iter() {
                if let Terminator::Switch { cases, .. } = &block.terminator {
                    integers.extend(cases.iter().flat_map(|case| &case.labels));
                }
            }
        }
    }
    // Huge counts would only run into the step limit, and huge floats overflow.
    let floats = floats
        .into_iter()
        .filter(|&bits| f32::from_bits(bits).abs() < 1e6)
        .collect();
    Landmarks {
        floats,
        integers: integers
            .into_iter()
            .filter(|&bits| (bits as i32).unsigned_abs() <= 1024)
            .collect(),
    }
}

//! The constants that programs compare with. Inputs at and around them reach both sides of a
//! branch.

use std::collections::BTreeSet;

use hlslc_common::arithmetic::{Alu, OperandType};
use hlslc_vsir::verify::reachable_functions;
use hlslc_vsir::{Function, InstId, Op, Program, Terminator, Value};

/// Larger floats would overflow in arithmetic.
const LARGEST_FLOAT: f32 = 1e6;
/// Larger integers, taken for counts, would only run into the step limit.
const LARGEST_INTEGER: u32 = 1024;

/// The bits of the constants in comparisons and `case` labels, sorted.
#[derive(Default)]
pub(super) struct Landmarks {
    pub floats: Vec<u32>,
    pub integers: Vec<u32>,
}

pub(super) fn landmarks(programs: [&Program; 2]) -> Landmarks {
    let mut found = Found::default();
    found.floats.insert(0);
    for program in programs {
        for id in reachable_functions(program) {
            found.add_function(&program.functions[id]);
        }
    }
    found
        .floats
        .retain(|&bits| f32::from_bits(bits).abs() < LARGEST_FLOAT);
    found
        .integers
        .retain(|bits| bits.cast_signed().unsigned_abs() <= LARGEST_INTEGER);
    Landmarks {
        floats: found.floats.into_iter().collect(),
        integers: found.integers.into_iter().collect(),
    }
}

#[derive(Default)]
struct Found {
    floats: BTreeSet<u32>,
    integers: BTreeSet<u32>,
}

impl Found {
    fn add_function(&mut self, function: &Function) {
        for id in function.placed() {
            if let Op::Alu(op) = function[id].op {
                self.add_arithmetic(function, id, op);
            }
        }
        for (_, block) in function.blocks.iter() {
            if let Terminator::Switch { cases, .. } = &block.terminator {
                self.integers
                    .extend(cases.iter().flat_map(|case| &case.labels));
            }
        }
    }

    fn add_arithmetic(&mut self, function: &Function, id: InstId, op: Alu) {
        let args = function.args(id);
        if matches!(op, Alu::Cmp | Alu::FLt | Alu::FGe) {
            self.floats.extend(root(function, args[0]));
        }
        let constants = args.iter().filter_map(|&arg| function.constant(arg));
        match (op.info().result, op.info().operands[0]) {
            // Floats just below a landmark are drawn when the inputs are.
            (OperandType::Bool, OperandType::Float) => self.floats.extend(constants),
            (OperandType::Bool, OperandType::Int) => {
                self.integers
                    .extend(constants.flat_map(|bits| [bits, bits.wrapping_sub(1)]));
            }
            _ if matches!(op, Alu::Slt | Alu::Sge) => self.floats.extend(constants),
            _ => {}
        }
    }
}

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

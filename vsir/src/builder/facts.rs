//! What the open `if`s and switches say about a condition. FXC knows as much, which shows in the resources it binds.

use hlslc_common::arithmetic::Alu;

use super::Builder;
use super::flow::{Construct, Kind};
use crate::{InstFlags, Op, Terminator, Value};

/// How many of the innermost constructs are asked.
const MOST_ASKED: usize = 8;

/// The comparison of an integer with a constant.
#[derive(Clone, Copy)]
struct Equality {
    value: Value,
    constant: u32,
    /// The comparison's result when the two are equal.
    truth: bool,
}

impl Builder {
    /// `condition`, or a constant if a construct close around this point has decided it.
    pub(crate) fn given(&mut self, condition: Value) -> Value {
        let mut around = self.constructs.iter().rev().take(MOST_ASKED);
        let truth = around.find_map(|construct| self.decided_by(construct, condition));
        truth.map_or(condition, |truth| self.boolean(truth))
    }

    fn decided_by(&self, construct: &Construct, condition: Value) -> Option<bool> {
        match (&construct.kind, &self.function[construct.head].terminator) {
            (
                &Kind::If { in_else },
                &Terminator::If {
                    condition: tested, ..
                },
            ) => {
                let is_inverse = self.inverse(tested) == Some(condition)
                    || self.inverse(condition) == Some(tested);
                if tested == condition || is_inverse {
                    return Some(in_else == is_inverse);
                }
                let known = self
                    .equality(tested)
                    .filter(|known| known.truth != in_else)?;
                self.compare(condition, known.value, known.constant)
            }
            (
                Kind::Switch { .. },
                Terminator::Switch {
                    selector, cases, ..
                },
            ) => {
                let case = cases
                    .last()
                    .filter(|case| !case.is_default && case.labels.len() == 1)?;
                self.compare(condition, *selector, case.labels[0])
            }
            _ => None,
        }
    }

    /// The truth of `condition`, if it compares `value` with a constant and `value` is `known`.
    fn compare(&self, condition: Value, value: Value, known: u32) -> Option<bool> {
        let asked = self
            .equality(condition)
            .filter(|asked| asked.value == value)?;
        Some((asked.constant == known) == asked.truth)
    }

    fn inverse(&self, condition: Value) -> Option<Value> {
        (self.function.op(condition) == Op::Alu(Alu::Not))
            .then(|| self.function.args(condition.inst())[0])
    }

    fn equality(&self, condition: Value) -> Option<Equality> {
        let inst = &self.function[condition.inst()];
        let (Op::Alu(op @ (Alu::IEq | Alu::INe)), &[value, constant]) =
            (inst.op, self.function.args(condition.inst()))
        else {
            return None;
        };
        let constant = self
            .function
            .constant(constant)
            .filter(|_| !inst.flags.contains(InstFlags::DISTINCT))?;
        Some(Equality {
            value,
            constant,
            truth: op == Alu::IEq,
        })
    }
}

//! What the open `if`s and switches say about a condition.
//!
//! Inside `if (c)`, `c` is true, and inside `if (i == 2)` or `case 2:`, `i == 3` is false. FXC
//! knows as much of an `if`, and binds no resource that is used only under a condition that cannot
//! hold. Of a case it knows nothing, so that waits for [`Builder::knows_cases`].

use hlslc_common::arithmetic::Alu;

use super::Builder;
use super::flow::{Arm, Construct, Kind};
use crate::{InstFlags, Op, Terminator, Value};

/// How many of the innermost constructs are asked.
const MOST_ASKED: usize = 8;

/// The comparison of an integer with a constant.
#[derive(Clone, Copy)]
struct Equality {
    value: Value,
    constant: u32,
    /// The comparison's result when the two are equal.
    result_if_equal: bool,
}

impl Builder {
    /// `condition`, or a constant if a construct close around this point has decided it.
    pub(crate) fn given(&mut self, condition: Value) -> Value {
        if !self.folds {
            return condition;
        }
        let mut around = self.constructs.iter().rev().take(MOST_ASKED);
        let truth = around.find_map(|construct| self.decided_by(construct, condition));
        truth.map_or(condition, |truth| self.boolean(truth))
    }

    /// The truth of `condition` in the arm of `construct` that is being built, if that decides it.
    fn decided_by(&self, construct: &Construct, condition: Value) -> Option<bool> {
        match (&construct.kind, &self.function[construct.head].terminator) {
            (
                &Kind::If(arm),
                &Terminator::If {
                    condition: test, ..
                },
            ) => {
                let test_holds = arm == Arm::Then;
                if test == condition {
                    return Some(test_holds);
                }
                if self.is_inverse(test, condition) || self.is_inverse(condition, test) {
                    return Some(!test_holds);
                }
                let known = self.equality(test)?;
                if known.result_if_equal != test_holds {
                    return None;
                }
                self.truth_if_equal(condition, known.value, known.constant)
            }
            (
                Kind::Switch { .. },
                Terminator::Switch {
                    selector, cases, ..
                },
            ) if self.knows_cases => {
                let case = cases.last()?;
                match case.labels[..] {
                    [label] if !case.is_default => self.truth_if_equal(condition, *selector, label),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The truth of `condition` where `value` equals `known`, if it compares that with a constant.
    fn truth_if_equal(&self, condition: Value, value: Value, known: u32) -> Option<bool> {
        let asked = self.equality(condition)?;
        (asked.value == value).then_some((asked.constant == known) == asked.result_if_equal)
    }

    /// Whether `inverse` is the `not` of `condition`.
    fn is_inverse(&self, inverse: Value, condition: Value) -> bool {
        self.function.alu_args(inverse, Alu::Not) == Some(&[condition])
    }

    fn equality(&self, condition: Value) -> Option<Equality> {
        let inst = &self.function[condition.inst()];
        let (Op::Alu(op @ (Alu::IEq | Alu::INe)), &[value, constant]) =
            (inst.op, self.function.args(condition.inst()))
        else {
            return None;
        };
        if inst.flags.contains(InstFlags::DISTINCT) {
            return None;
        }
        Some(Equality {
            value,
            constant: self.function.constant(constant)?,
            result_if_equal: op == Alu::IEq,
        })
    }
}

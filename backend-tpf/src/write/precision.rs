//! The precision with which each temporary is written and read.

use hlslc_common::signature::Precision;
use hlslc_vsir::{Function, Home, InstId, Op, Value};

/// By instruction; empty if all is at full precision.
///
/// A register must be read at the precision it was written with. Values that meet in one operand or one block
/// parameter therefore share a precision, and where they disagree, all get the full one, which is always allowed.
pub(super) fn of_temporaries(function: &Function) -> Vec<Precision> {
    let is_minimum = |precision| !matches!(precision, Precision::Full | Precision::Partial);
    if !function.insts.iter().any(|(_, inst)| is_minimum(inst.precision)) {
        return Vec::new();
    }
    let stated = function.insts.iter().map(|(_, inst)| match inst.op {
        Op::Double(_) | Op::Atomic(_) | Op::IncrementCounter | Op::DecrementCounter | Op::Residency => Precision::Full,
        _ if is_minimum(inst.precision) => inst.precision,
        _ => Precision::Full,
    });
    let mut classes = Classes { parents: (0..function.insts.len()).collect(), precisions: stated.collect() };

    let in_temporary = |value: &Value| value.is_some() && matches!(function.home(*value), Home::Temp { .. });
    for id in function.placed() {
        for group in function.operand_groups(id) {
            let mut lanes = group.values(function.args(id)).into_iter().filter(in_temporary);
            if let Some(first) = lanes.next() {
                lanes.for_each(|lane| classes.join(first.inst(), lane.inst()));
            }
        }
    }
    for (_, block) in function.blocks.iter() {
        let params = block.end.receiver().map_or(&[][..], |receiver| &function[receiver].params);
        for (&param, arg) in params.iter().zip(block.end.args()).filter(|(_, arg)| in_temporary(arg)) {
            classes.join(param, arg.inst());
        }
    }
    let roots: Vec<_> = (0..function.insts.len()).map(|index| classes.root(index)).collect();
    roots.into_iter().map(|root| classes.precisions[root]).collect()
}

struct Classes {
    parents: Vec<usize>,
    precisions: Vec<Precision>,
}

impl Classes {
    fn root(&mut self, mut index: usize) -> usize {
        while self.parents[index] != index {
            self.parents[index] = self.parents[self.parents[index]];
            index = self.parents[index];
        }
        index
    }

    fn join(&mut self, a: InstId, b: InstId) {
        let (a, b) = (self.root(a.index()), self.root(b.index()));
        self.parents[b] = a;
        if self.precisions[a] != self.precisions[b] {
            self.precisions[a] = Precision::Full;
        }
    }
}

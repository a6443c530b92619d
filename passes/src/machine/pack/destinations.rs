//! Where each result is wanted. Packing must not keep it from being computed there.

use hlslc_vsir::{ElementId, Function, InstId, Op};

use super::Packer;
use crate::analysis::Uses;
use crate::machine::is_temporary;

/// Where a value would best be computed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Destination {
    Anywhere,
    /// Its only use is to be written to this output register.
    Output(u32),
    /// It is written to this output register and has other uses, so a copy will take it there.
    Copied(u32),
    /// A jump passes it to this parameter.
    Param(InstId),
}

/// By instruction.
pub(super) fn destinations(
    function: &Function,
    uses: &Uses,
    register_of: impl Fn(ElementId) -> u32,
) -> Vec<Destination> {
    let mut destinations = vec![Destination::Anywhere; function.insts.len()];
    for (_, block) in function.blocks.iter() {
        for &inst in &block.insts {
            let (Op::Output(element), args) = (function[inst].op, function.args(inst)) else {
                continue;
            };
            for &value in args.iter().filter(|value| value.is_some()) {
                let is_all =
                    uses.of(value) as usize == args.iter().filter(|&&other| other == value).count();
                destinations[value.inst().index()] = if is_all {
                    Destination::Output
                } else {
                    Destination::Copied
                }(register_of(element));
            }
        }
        if let Some(target) = block.terminator.receiver() {
            for (arg, &param) in block.terminator.args().iter().zip(&function[target].params) {
                destinations[arg.inst().index()] = Destination::Param(param);
            }
        }
    }
    destinations
}

impl Packer<'_> {
    /// Without swizzles the coordinates of each texture read need a register to themselves, as an output does.
    pub(super) fn keep_coordinates_apart(&mut self, uses: &Uses) {
        let function = &*self.function;
        for id in function
            .placed()
            .filter(|&id| matches!(function[id].op, Op::Texture(_)))
        {
            for &value in function
                .args(id)
                .iter()
                .filter(|&&value| is_temporary(function, value) && uses.of(value) == 1)
            {
                self.destinations[value.inst().index()] =
                    Destination::Output(u32::MAX - id.index() as u32);
            }
        }
    }

    /// Whether packing would keep results from being computed where they are needed.
    pub(super) fn would_displace(&mut self, a: InstId, b: InstId) -> bool {
        let freed = |id: InstId| match self.destinations[id.index()] {
            Destination::Copied(_) => Destination::Anywhere,
            other => other,
        };
        if let (Destination::Output(first), Destination::Copied(second))
        | (Destination::Copied(first), Destination::Output(second)) =
            (self.destinations[a.index()], self.destinations[b.index()])
        {
            return first != second;
        }
        match (freed(a), freed(b)) {
            (Destination::Param(first), Destination::Param(second)) => {
                !self.classes.fit(first, second)
            }
            (Destination::Param(param), Destination::Anywhere) => {
                self.classes.size(param) + self.order.members(b).len() > 4
                    && self.classes.find(a) != self.classes.find(b)
            }
            (Destination::Anywhere, Destination::Param(_)) => self.would_displace(b, a),
            (first, second) => first != second,
        }
    }
}

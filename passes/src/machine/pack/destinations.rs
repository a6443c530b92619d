//! Where each result is wanted. A vector instruction has one destination, so packing results that
//! are wanted in different places would cost a copy.

use hlslc_common::id_arena::Arena;
use hlslc_common::signature::Element;
use hlslc_vsir::{ElementId, Function, InstId, Op};

use super::Packer;
use crate::analysis::Uses;
use crate::machine::{COMPONENTS, Machine, is_temporary};

/// A register that holds only what is meant for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dedicated {
    /// The output register of this number.
    Register(u32),
    /// An output that shares its register with no other.
    Element(ElementId),
    /// The coordinates of this texture read, on a machine that cannot swizzle them.
    Coordinates(InstId),
}

/// Where a value would best be computed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Destination {
    Anywhere,
    /// Its only use is to be written there.
    Direct(Dedicated),
    /// It is written there and has other uses too, so a copy will take it there.
    Copied(Dedicated),
    /// A jump passes it to this parameter.
    Param(InstId),
}

/// By instruction. A pack's destination is that of its leader.
pub(super) struct Destinations(Vec<Destination>);

impl Destinations {
    pub(super) fn new(
        function: &Function,
        uses: &Uses,
        elements: &Arena<Element, ElementId>,
        machine: Machine,
    ) -> Self {
        let mut destinations = Self(vec![Destination::Anywhere; function.insts.len()]);
        for (_, block) in function.blocks.iter() {
            for &id in &block.insts {
                if let Op::Output(element) = function[id].op {
                    let register = match elements[element].register {
                        Some(number) if machine.outputs_share_registers => {
                            Dedicated::Register(number)
                        }
                        _ => Dedicated::Element(element),
                    };
                    destinations.add_output(function, uses, id, register);
                }
            }
            if let Some(target) = block.terminator.receiver() {
                for (arg, &param) in block.terminator.args().iter().zip(&function[target].params) {
                    destinations.set(arg.inst(), Destination::Param(param));
                }
            }
        }
        if !machine.has_any_swizzle {
            destinations.add_coordinates(function, uses);
        }
        destinations
    }

    fn add_output(&mut self, function: &Function, uses: &Uses, id: InstId, register: Dedicated) {
        let args = function.args(id);
        for &value in args.iter().filter(|value| value.is_some()) {
            let uses_here = args.iter().filter(|&&other| other == value).count();
            let destination = if uses_here == uses.of(value) as usize {
                Destination::Direct(register)
            } else {
                Destination::Copied(register)
            };
            self.set(value.inst(), destination);
        }
    }

    fn add_coordinates(&mut self, function: &Function, uses: &Uses) {
        for id in function.placed() {
            if !matches!(function[id].op, Op::Texture(_)) {
                continue;
            }
            let destination = Destination::Direct(Dedicated::Coordinates(id));
            for &value in function.args(id) {
                if is_temporary(function, value) && uses.of(value) == 1 {
                    self.set(value.inst(), destination);
                }
            }
        }
    }

    fn of(&self, id: InstId) -> Destination {
        self.0[id.index()]
    }

    fn set(&mut self, id: InstId, destination: Destination) {
        self.0[id.index()] = destination;
    }
}

impl Packer<'_> {
    /// Whether the packs of two leaders could be computed into one register with no extra copy.
    pub(super) fn can_share_destination(&mut self, a: InstId, b: InstId) -> bool {
        use Destination::{Anywhere, Copied, Direct, Param};
        match (self.destinations.of(a), self.destinations.of(b)) {
            // The copy that one of them needs anyway takes the other along.
            (Direct(first), Direct(second) | Copied(second)) | (Copied(first), Direct(second)) => {
                first == second
            }
            (Direct(_), _) | (_, Direct(_)) => false,
            (Param(first), Param(second)) => self.affinities.fit(first, second),
            (Param(param), Anywhere | Copied(_)) => self.has_room_beside(param, a, b),
            (Anywhere | Copied(_), Param(param)) => self.has_room_beside(param, b, a),
            (Anywhere | Copied(_), Anywhere | Copied(_)) => true,
        }
    }

    /// Whether the register of `param`, into which `argument` is computed, can take `other` too.
    fn has_room_beside(&mut self, param: InstId, argument: InstId, other: InstId) -> bool {
        self.affinities.width(param) + self.packs.members(other).len() <= COMPONENTS
            || self.affinities.are_together(argument, other)
    }

    /// Gives the merged pack of `a` and `b` its destination.
    pub(super) fn merge_destinations(&mut self, a: InstId, b: InstId, leader: InstId) {
        use Destination::{Anywhere, Direct, Param};
        match (self.destinations.of(a), self.destinations.of(b)) {
            (Param(first), Param(second)) => {
                self.unite(first, second);
            }
            (Anywhere | Direct(_), kept) | (kept, _) => self.destinations.set(leader, kept),
        }
    }
}

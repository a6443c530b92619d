//! Gives each virtual register, when its first member is written, the lowest real register that has
//! room for it.
//!
//! `ps_2_0` limits chains of dependent texture reads, and its validator counts them by register and
//! not by value. A register's *order* never falls, arithmetic passes it on, and a texture
//! instruction raises it by one if its source or its destination has been written before. So
//! reusing a register can lengthen a chain, and such a register is passed over.

use hlslc_common::abilities::{Abilities, Can};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Allocation, Function, InstId, Op, Value};
use smallvec::SmallVec;

use super::constraints::{Virtual, Virtuals, fit_into};
use crate::d3d9::operands::is_texture_instruction;
use crate::machine::is_temporary;
use crate::machine::registers::{ComponentMap, IDENTITY, Occupancy, tick};

/// Past this many registers, which no profile has, only the newest are tried.
const MOST_TRIED: usize = 64;

#[derive(Default)]
struct Register {
    taken: Occupancy,
    /// `None` until it is written.
    order: Option<u8>,
    /// One for each virtual register in it.
    limits: Vec<OrderLimit>,
}

/// A value that starts a chain of texture reads must be read at an order low enough for the chain.
struct OrderLimit {
    /// The tick of the last read.
    until: u32,
    highest: u8,
}

/// What is needed to keep the orders within the limit.
struct Chains {
    /// By value: the longest chain of texture instructions that starts from it.
    heights: Vec<u8>,
    /// A lane of the operand of each `texkill`.
    killed: Vec<Value>,
}

impl Chains {
    /// Gives `None` if no assignment can pass the limit.
    fn find(abilities: &Abilities, function: &Function) -> Option<Self> {
        let reads = function
            .placed()
            .filter(|&id| is_texture_instruction(function[id].op));
        if abilities.can(Can::DEPENDENT_READS) || reads.count() <= Abilities::READ_DEPTH.into() {
            return None;
        }
        let mut heights = vec![0u8; function.value_count()];
        let mut killed = Vec::new();
        // These profiles have no loops, so every reader comes after what it reads.
        for id in function.placed().rev() {
            let op = function[id].op;
            let of_results = id.lanes().map(|result| heights[result.index()]);
            let highest = of_results.into_iter().fold(0, u8::max);
            let height = highest.saturating_add(is_texture_instruction(op).into());
            for &arg in function.args(id) {
                if is_temporary(function, arg) {
                    heights[arg.index()] = heights[arg.index()].max(height);
                }
            }
            if op == Op::Legacy(LegacyOp::Kill) {
                killed.push(function.args(id)[0]);
            }
        }
        Some(Self { heights, killed })
    }

    /// The highest order at which the members of `incoming` may be read.
    fn highest_order(&self, incoming: &Virtual) -> u8 {
        let heights = incoming
            .members
            .iter()
            .map(|member| self.heights[member.index()]);
        Abilities::READ_DEPTH.saturating_sub(heights.max().unwrap_or(0))
    }
}

pub(super) fn assign(abilities: &Abilities, function: &mut Function, virtuals: &Virtuals) {
    let allocations = std::mem::take(&mut function.allocations);
    let mut assigner = Assigner {
        function,
        virtuals,
        chains: Chains::find(abilities, function),
        allocations,
        registers: Vec::new(),
    };
    for (_, block) in function.blocks.iter() {
        for &id in block.params.iter().chain(&block.insts) {
            assigner.visit(id);
        }
    }
    let Assigner {
        allocations,
        registers,
        ..
    } = assigner;
    function.allocations = allocations;
    function.temps = registers.len() as u32;
}

struct Assigner<'a> {
    function: &'a Function,
    virtuals: &'a Virtuals,
    chains: Option<Chains>,
    allocations: Vec<Allocation>,
    registers: Vec<Register>,
}

impl Assigner<'_> {
    fn register_of(&self, value: Value) -> Option<usize> {
        match *self.allocations.get(value.index())? {
            Allocation::Temp { register, .. } => Some(register as usize),
            _ => None,
        }
    }

    /// The order of a register once `id` has written it.
    fn order_after(&self, id: InstId, before: Option<u8>) -> u8 {
        let order_of = |&arg: &Value| self.registers[self.register_of(arg)?].order;
        let orders = self.function.args(id).iter().filter_map(order_of);
        match orders.chain(before).max() {
            Some(order) => {
                order.saturating_add(is_texture_instruction(self.function[id].op).into())
            }
            None => 0,
        }
    }

    fn visit(&mut self, id: InstId) {
        // `texkill` names its operand as a destination.
        if matches!(self.function[id].op, Op::Legacy(LegacyOp::Kill))
            && let Some(number) = self.register_of(self.function.args(id)[0])
        {
            self.registers[number].order = Some(self.order_after(id, None));
        }
        // All results of an instruction are in one virtual register.
        let virtuals = self.virtuals;
        let mut results = id.lanes().into_iter();
        let Some((result, register)) = results.find_map(|it| Some((it, virtuals.containing(it)?)))
        else {
            return;
        };
        let number = match self.register_of(result) {
            Some(number) => number,
            None => self.assign_register(id, &virtuals[register]),
        };
        if self.chains.is_some() {
            let order = self.order_after(id, self.registers[number].order);
            self.registers[number].order = Some(order);
        }
    }

    /// Finds a register for `incoming`, which `id` is the first to write.
    fn assign_register(&mut self, id: InstId, incoming: &Virtual) -> usize {
        let mut tried = self.registers.len().saturating_sub(MOST_TRIED)..self.registers.len();
        let found = tried.find_map(|number| Some((number, self.fit(id, incoming, number)?)));
        let (number, map) = found.unwrap_or_else(|| {
            self.registers.push(Register::default());
            let map = fit_into(&Occupancy::default(), incoming);
            (self.registers.len() - 1, map.unwrap_or(IDENTITY))
        });

        // Virtual registers come in the order of their starts, so what is over cannot interfere
        // with any later one. The margin of one step is for a copy, which starts within its
        // reader's.
        let start = incoming.occupancy.start().unwrap_or(0);
        let register = &mut self.registers[number];
        register
            .taken
            .forget_until(start.saturating_sub(tick::STEP));
        register.taken.merge(&incoming.occupancy, map);
        if let Some(chains) = &self.chains {
            register.limits.push(OrderLimit {
                until: incoming.occupancy.end().unwrap_or(0),
                highest: chains.highest_order(incoming),
            });
        }
        self.virtuals
            .write_allocations(incoming, number, map, &mut self.allocations);
        number
    }

    /// The components that `incoming` would get in the register `number`, if it may go there.
    fn fit(&self, id: InstId, incoming: &Virtual, number: usize) -> Option<ComponentMap> {
        // Of two values that must stay apart, the later to be assigned avoids the earlier.
        let apart_from = &incoming.constraints.apart_from;
        if apart_from
            .iter()
            .any(|&value| self.register_of(value) == Some(number))
        {
            return None;
        }
        let register = &self.registers[number];
        let map = fit_into(&register.taken, incoming)?;
        match &self.chains {
            Some(chains) if !self.keeps_orders(chains, id, incoming, register) => None,
            _ => Some(map),
        }
    }

    /// Whether the chains that start from `incoming`, and those that start from what is still live
    /// in `register`, stay within the limit if the two share it.
    fn keeps_orders(
        &self,
        chains: &Chains,
        id: InstId,
        incoming: &Virtual,
        register: &Register,
    ) -> bool {
        let writers = incoming.members.iter().map(|member| member.inst());
        let mut later_writers: SmallVec<[InstId; 4]> = writers.filter(|&it| it != id).collect();
        later_writers.sort_unstable();
        later_writers.dedup();
        let mut order = self.order_after(id, register.order);
        for &writer in &later_writers {
            order = self.order_after(writer, Some(order));
        }
        let highest = chains.highest_order(incoming);
        if order > highest {
            return false;
        }
        // A later writer may bring in the order of a register that is not known yet.
        let mut may_reach = if later_writers.is_empty() {
            order
        } else {
            highest
        };
        if incoming
            .members
            .iter()
            .any(|member| chains.killed.contains(member))
        {
            may_reach += 1;
        }
        let start = incoming.occupancy.start().unwrap_or(0);
        let is_kept =
            |limit: &OrderLimit| limit.until + tick::COPY <= start || may_reach <= limit.highest;
        register.limits.iter().all(is_kept)
    }
}

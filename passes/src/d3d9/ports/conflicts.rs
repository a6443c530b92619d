//! Copies the operands of an instruction that reads more through one port than the port can give.
//!
//! An instruction has at most three operands, so every subset of them is tried. The cheapest subset
//! whose removal lets the rest fit is copied.

use hlslc_common::abilities::Can;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{InstId, Op, OperandGroup, Value, Values};
use smallvec::SmallVec;

use super::{Copier, Lanes, Port};
use crate::d3d9::operands::takes_no_swizzle;
use crate::machine::COMPONENTS;

/// The most operands of an instruction that can be constants or inputs.
const MOST_OPERANDS: usize = 3;

/// An operand that is read through a port.
#[derive(Clone)]
struct Read {
    group: OperandGroup,
    /// Those that are present.
    lanes: Values,
}

type Reads = SmallVec<[Read; MOST_OPERANDS]>;

/// What copying some operands costs. The fields are compared in order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    new_instructions: usize,
    /// The negative of the number of later conflicts that the copies would resolve too.
    later_conflicts: i32,
    lanes: usize,
}

/// A recent copy that can serve an operand.
struct Reuse {
    position: usize,
    /// The lanes that it has to take on first.
    missing: Values,
}

/// The reads whose bits are set in `subset`.
fn members(reads: &[Read], subset: u8) -> impl Iterator<Item = &Read> {
    let positions = (0..reads.len()).filter(move |position| subset >> position & 1 != 0);
    positions.map(|position| &reads[position])
}

impl Copier<'_> {
    /// Adds `change` to the count of each operand of `id` that is in a conflict. Returns whether
    /// there is any.
    pub(super) fn count_conflicts(&mut self, id: InstId, change: i32) -> bool {
        let mut has_conflict = false;
        for port in self.shared_ports(id) {
            let reads = self.reads(id, port);
            if !self.fit_one_port(id, &reads) {
                has_conflict = true;
                for read in reads {
                    let identity = self.identity(read.lanes[0]);
                    *self.later_conflicts.entry(identity).or_default() += change;
                }
            }
        }
        has_conflict
    }

    pub(super) fn resolve_conflicts(&mut self, id: InstId) {
        for port in self.shared_ports(id) {
            let reads = self.reads(id, port);
            if self.fit_one_port(id, &reads) {
                continue;
            }
            let is_enough = |&copied: &u8| {
                let rest: Reads = members(&reads, !copied).cloned().collect();
                self.fit_one_port(id, &rest)
            };
            let subsets = (1..1 << reads.len()).filter(is_enough);
            let cheapest = subsets.min_by_key(|&copied| self.cost(&reads, copied));
            for read in members(&reads, cheapest.unwrap_or(u8::MAX)) {
                self.copy_operand(id, read);
            }
        }
    }

    /// The ports that more than one operand of `id` may read. This is a quick test, which spares
    /// most instructions the exact one.
    fn shared_ports(&self, id: InstId) -> impl Iterator<Item = Port> + use<> {
        const ONE_OPERAND: usize = usize::MAX;
        let inst = &self.function[id];
        let args = self.function.args(id);
        // An operand's port is that of its first lane.
        let operand_length = match inst.op {
            Op::Output(_) | Op::Alu(Alu::Mov) => ONE_OPERAND,
            Op::Legacy(op) if op.counts() => ONE_OPERAND,
            Op::Alu(_) => inst.lanes(),
            Op::Dot => args.len() / 2,
            _ => 1,
        };
        let mut readers = [0; 2];
        for &first_lane in args.iter().step_by(operand_length) {
            if let Some(port) = self.port(first_lane) {
                readers[port as usize] += 1;
            }
        }
        let ports = [Port::Constant, Port::Input].into_iter();
        ports.filter(move |&port| readers[port as usize] > 1)
    }

    fn reads(&self, id: InstId, port: Port) -> Reads {
        let mut reads = Reads::new();
        for group in self.function.operand_groups(id) {
            let values = group.values(self.function.args(id));
            let lanes: Values = values.into_iter().filter(|value| value.is_some()).collect();
            if lanes.first().and_then(|&first| self.port(first)) == Some(port) {
                reads.push(Read { group, lanes });
            }
        }
        reads
    }

    /// Whether one port serves all of `reads`, which are operands of `id`.
    fn fit_one_port(&self, id: InstId, reads: &[Read]) -> bool {
        let [first, _, ..] = reads else { return true };
        let first = first.lanes[0];
        let mut firsts = reads.iter().map(|read| read.lanes[0]);
        if self.port(first) == Some(Port::Input) {
            return reads.len() <= MOST_OPERANDS && firsts.all(|it| self.is_same_input(first, it));
        }
        let most = if self.abilities.can(Can::READ_CONSTANT_THRICE) {
            3
        } else {
            2
        };
        // The port itself takes the magnitude, so either all operands have it or none.
        let shares_port = |other: Value| {
            self.fit_one_operand(first, other) && other.is_absolute() == first.is_absolute()
        };
        reads.len() <= most
            && firsts.all(shares_port)
            && (!self.is_literal(first) || self.literals_fit_one_register(id, reads))
    }

    /// At level 9, several elements may share an input register.
    fn is_same_input(&self, a: Value, b: Value) -> bool {
        let register = |value| match self.function.op(value) {
            Op::Input(element) if self.program.profile.is_level9() => {
                self.program.elements[element].register
            }
            _ => None,
        };
        self.fit_one_operand(a, b) || (register(a).is_some() && register(a) == register(b))
    }

    /// The writer relies on this when it lays out the literals.
    fn literals_fit_one_register(&self, id: InstId, reads: &[Read]) -> bool {
        let bits = |read: &Read| -> SmallVec<[u32; COMPONENTS]> {
            let lanes = read.lanes.iter();
            lanes
                .filter_map(|&lane| self.function.constant(lane))
                .collect()
        };
        let mut words: SmallVec<[u32; 12]> = reads.iter().flat_map(bits).collect();
        words.sort_unstable();
        words.dedup();
        let is_unswizzled = takes_no_swizzle(self.program, &self.abilities, self.function[id].op);
        if self.abilities.can(Can::SWIZZLE) && !is_unswizzled {
            return words.len() <= COMPONENTS;
        }
        // Without swizzles a vector lies as its reader's components do, with its repeats. So there
        // is room for only one, and for scalars beside it.
        let is_vector =
            |lanes: &SmallVec<_>| is_unswizzled || lanes.iter().any(|&it| it != lanes[0]);
        let mut vectors = reads.iter().map(bits).filter(is_vector);
        let vector = vectors.next().unwrap_or_default();
        let scalars = words.iter().filter(|word| !vector.contains(word)).count();
        vectors.next().is_none() && vector.len() + scalars <= COMPONENTS
    }

    fn cost(&self, reads: &[Read], copied: u8) -> Cost {
        let copied = || members(reads, copied);
        let all_lanes: SmallVec<[Value; 12]> =
            copied().flat_map(|read| &read.lanes).copied().collect();
        let lanes = self.missing(&[], &all_lanes).len();
        let mut new_instructions = copied()
            .filter(|it| self.find_reuse(&it.lanes).is_none())
            .count();
        let is_one_register = all_lanes
            .iter()
            .all(|&lane| self.fit_one_operand(all_lanes[0], lane));
        if is_one_register && lanes <= COMPONENTS {
            new_instructions = new_instructions.min(1);
        }
        let later =
            copied().filter_map(|read| self.later_conflicts.get(&self.identity(read.lanes[0])));
        Cost {
            new_instructions,
            later_conflicts: -later.min().unwrap_or(&0),
            lanes,
        }
    }

    /// The latest copy that holds all of `lanes`, or else the one that has to grow the least.
    fn find_reuse(&self, lanes: &[Value]) -> Option<Reuse> {
        let mut best: Option<Reuse> = None;
        for (position, copy) in self.recent.iter().enumerate().rev() {
            let held = self.function.args(copy.inst);
            let can_grow = copy.lanes == Lanes::Growing
                && held.len() < COMPONENTS
                && self.fit_one_operand(held[0], lanes[0]);
            if !can_grow && !held.iter().any(|&other| self.is_same(other, lanes[0])) {
                continue;
            }
            let missing = self.missing(held, lanes);
            if missing.is_empty() {
                return Some(Reuse { position, missing });
            }
            let is_better = best
                .as_ref()
                .is_none_or(|best| missing.len() < best.missing.len());
            if can_grow && is_better && held.len() + missing.len() <= COMPONENTS {
                best = Some(Reuse { position, missing });
            }
        }
        best
    }

    /// The different values among `lanes` that are not `held`, without modifiers.
    fn missing(&self, held: &[Value], lanes: &[Value]) -> Values {
        let mut missing = Values::new();
        for &lane in lanes {
            if !held
                .iter()
                .chain(&missing)
                .any(|&other| self.is_same(other, lane))
            {
                missing.push(lane.plain());
            }
        }
        missing
    }

    fn copy_operand(&mut self, id: InstId, read: &Read) {
        let different = self.missing(&[], &read.lanes);
        // Without swizzles, a vector that repeats a lane needs it twice.
        let keeps_repeats = !self.abilities.can(Can::SWIZZLE)
            && 1 < different.len()
            && different.len() < read.lanes.len();
        let position = if keeps_repeats {
            let sources: Values = read.lanes.iter().map(|lane| lane.plain()).collect();
            self.add_copy(id, &sources, Lanes::Fixed)
        } else if let Some(reuse) = self.find_reuse(&read.lanes) {
            self.grow(&reuse);
            reuse.position
        } else {
            self.add_copy(id, &different, Lanes::Growing)
        };
        let copy = self.read_copy(position);
        for (own_lane, position) in read.group.positions().enumerate() {
            let value = self.function.args(id)[position];
            if value.is_none() {
                continue;
            }
            let mut held = self.function.args(copy).iter();
            let lane = match held.position(|&other| self.is_same(other, value)) {
                Some(lane) if !keeps_repeats => lane,
                _ => own_lane,
            };
            self.function.args_mut(id)[position] = copy.lane(lane).modified_like(value);
        }
    }

    /// The new lanes are in the register that the copy reads already, so they are there to be read
    /// where it stands.
    fn grow(&mut self, reuse: &Reuse) {
        let copy = self.recent[reuse.position].inst;
        let mut sources = Values::from_slice(self.function.args(copy));
        sources.extend_from_slice(&reuse.missing);
        self.function.rewrite(copy, Op::Alu(Alu::Mov), &sources);
        self.function[copy].set_lanes(sources.len());
    }
}

//! Packs scalar arithmetic into vector instructions.
//!
//! Two instructions are packed only when that costs no copy: each pair of operands must be able to share a register.
//! The values that are meant to share one form a *class* of at most four lanes. Packing first follows demand, from the
//! vector operands of outputs, samples and dot products back to their sources; then it takes what else happens to fit.

mod affine;
mod classes;
mod destinations;
mod merge;
mod order;
mod pad;
mod search;

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, ElementId, Function, InstId, Op, Program, Stage, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::classes::Classes;
use self::destinations::{Destination, destinations};
use self::order::Order;
use super::{block_ids, substitute};
use crate::analysis::Uses;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "pack",
    "Packs like operations on single lanes into vector instructions.",
    run,
)
.stages(Stage::Legal, Stage::Legal);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let (is_d3d9, elements) = (program.profile.is_d3d9(), &program.elements);
    let has_any_swizzle =
        !is_d3d9 || program.profile.kind == ShaderKind::Vertex || program.profile.major >= 3;
    let has_vector_shifts = program.profile.major >= 5;
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let register_of = |element: ElementId| {
            elements[element]
                .register
                .filter(|_| !is_d3d9)
                .unwrap_or(1024 + element.index() as u32)
        };
        let mut uses = Uses::new(function);
        if pad::pad(function, &uses) {
            (uses, changed) = (Uses::new(function), true);
        }
        let mut packer = Packer::new(function, &uses, is_d3d9, register_of);
        packer.has_vector_shifts = has_vector_shifts;
        if !has_any_swizzle {
            packer.keep_coordinates_apart(&uses);
        }
        packer.follow_demand();
        packer.follow_source();
        packer.take_chances(Sharing::Existing);
        if has_any_swizzle {
            packer.take_chances(Sharing::New);
        }
        changed |= packer.finish();
    }
    Ok(changed)
}

/// Whether packing may ask operands to share a register that they were not meant to share yet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sharing {
    Existing,
    New,
}

struct Packer<'a> {
    function: &'a mut Function,
    is_d3d9: bool,
    /// Before shader model 5, all lanes of a shift have one count.
    has_vector_shifts: bool,
    order: Order,
    classes: Classes,
    /// By instruction.
    destinations: Vec<Destination>,
    /// The blocks that pass arguments to each block.
    senders: FxHashMap<BlockId, SmallVec<[BlockId; 2]>>,
    /// Groups of values that should share a register.
    wanted: Vec<[Value; 4]>,
}

impl<'a> Packer<'a> {
    fn new(
        function: &'a mut Function,
        uses: &Uses,
        is_d3d9: bool,
        register_of: impl Fn(ElementId) -> u32,
    ) -> Self {
        let destinations = destinations(function, uses, register_of);
        let mut senders: FxHashMap<_, SmallVec<_>> = FxHashMap::default();
        for (id, block) in function
            .blocks
            .iter()
            .filter(|(_, block)| !block.terminator.args().is_empty())
        {
            if let Some(target) = block.terminator.receiver() {
                senders.entry(target).or_default().push(id);
            }
        }
        let (order, classes) = (Order::new(function), Classes::new(function, uses));
        Self {
            function,
            is_d3d9,
            has_vector_shifts: false,
            order,
            classes,
            destinations,
            senders,
            wanted: Vec::with_capacity(16),
        }
    }

    /// Joins two classes if they fit. Parameters that come to share a register want their arguments to share one.
    fn unite(&mut self, a: InstId, b: InstId) -> bool {
        if self.classes.find(a) == self.classes.find(b) {
            return true;
        }
        let Some(params) = self.classes.unite(a, b) else {
            return false;
        };
        for (later, &param) in params.iter().enumerate() {
            let block = self.order.block_of(param);
            let mates: SmallVec<[_; 4]> = params
                .iter()
                .filter(|&&other| self.order.block_of(other) == block)
                .collect();
            if mates.len() > 1 && *mates[0] == params[later] {
                for &sender in self.senders.get(&block).into_iter().flatten() {
                    let args = self.function[sender].terminator.args();
                    self.wanted.push([0, 1, 2, 3].map(|lane| {
                        mates
                            .get(lane)
                            .map_or(Value::NONE, |&&mate| args[self.order.position(mate)])
                    }));
                }
            }
        }
        true
    }

    fn is_packable(&self, id: InstId) -> bool {
        use Alu::*;
        let inst = &self.function[id];
        let is_scalar = self.is_d3d9
            && matches!(
                inst.op,
                Op::Alu(Rcp | Rsq | Sqrt | Exp2 | Log2 | Pow | Sin | Cos)
            );
        inst.op.is_lanewise() && inst.lanes() == 1 && !is_scalar
    }

    /// Writes the packs into the function.
    fn finish(self) -> bool {
        let Self {
            function, order, ..
        } = self;
        let mut moved = Vec::new();
        for block in block_ids(function) {
            let mut leaders = std::mem::take(&mut function[block].insts);
            leaders.clear();
            leaders.extend(order.leaders(block));
            for &leader in leaders
                .iter()
                .filter(|&&leader| order.members(leader).len() > 1)
            {
                let mut members: SmallVec<[InstId; 4]> = order.members(leader).into();
                members.sort_unstable();
                let mut args = [Value::NONE; 16];
                for (lane, &member) in members.iter().enumerate() {
                    for (position, &arg) in function.args(member).iter().enumerate() {
                        args[position * members.len() + lane] = arg;
                    }
                }
                let args = &args[..function.args(leader).len() * members.len()];
                function.rewrite(leader, function[leader].op, args);
                function[leader].set_lanes(members.len());
                moved.resize(function.value_count(), Value::NONE);
                for (lane, member) in members.into_iter().enumerate() {
                    moved[member.lane(0).index()] = leader.lane(lane);
                }
            }
            function[block].insts = leaders;
        }
        if !moved.is_empty() {
            substitute(function, &moved);
        }
        !moved.is_empty()
    }
}

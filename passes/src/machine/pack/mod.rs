//! Packs scalar arithmetic into vector instructions: greedy SLP vectorisation (Larsen and
//! Amarasinghe, "Exploiting Superword Level Parallelism with Multimedia Instruction Sets", 2000).
//!
//! A *pack* is up to four like instructions of one block that will be one instruction. Each starts
//! as a pack of its own, and packs are merged two at a time. A merge is never undone.
//!
//! A vector instruction reads each operand from one register, and a copy to gather one costs what
//! packing saved. So there is no cost model. Two packs merge only if no copy is expected, which
//! [`affinity`] predicts by keeping groups of the values that are meant to share a register.
//!
//! # The search
//! The best evidence goes first, since each merge uses up room in a register. See [`search`].
//! 1. The seeds are the vector operands of outputs, samples and dot products. Their lanes are
//!    packed, then the operands of those packs, and so on back along the use-def chains.
//! 2. What was one vector operation in the source is packed again.
//! 3. Whatever else happens to fit is packed.
//!
//! # Invariants
//! - No member of a pack depends on another, and each pack stands after all that it reads
//!   ([`packs`]). That alone makes the result correct.
//! - The members have one operation and the same flags, and their operands at each position have
//!   the same modifiers ([`merge`]).
//! - An affinity group needs at most four components. This is only a prediction: where it is wrong,
//!   the register allocator adds a copy.

mod affine;
mod affinity;
mod destinations;
mod merge;
mod packs;
mod pad;
mod remarks;
mod search;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, InstId, Op, Program, Stage, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::affinity::Affinities;
use self::destinations::Destinations;
use self::packs::Packs;
use self::remarks::Missed;
use super::{COMPONENTS, Machine, substitute};
use crate::analysis::Preserved;
use crate::{Context, Log, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "pack",
    "Packs like operations on single lanes into vector instructions.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.preserves(Preserved::CFG);

/// The lanes of a vector operand. Those at the end may be absent.
type Lanes = [Value; COMPONENTS];

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let machine = Machine::of(program.profile);
    let log = context.log;
    let mut changed = false;
    for (id, function) in program.functions.iter_mut() {
        let analyses = context.analyses.of_mut(id);
        let padded = pad::pad(function, analyses.uses(function));
        if padded > 0 {
            analyses.invalidate(Preserved::CFG);
            changed = true;
        }
        log.count("lanes-padded", padded);

        let uses = analyses.uses(function);
        let mut packer = Packer {
            machine,
            log,
            packs: Packs::new(function),
            affinities: Affinities::new(function, uses),
            destinations: Destinations::new(function, uses, &program.elements, machine),
            senders: find_senders(function),
            worklist: Vec::with_capacity(16),
            missed: Vec::new(),
            function,
        };
        packer.pack_from_seeds();
        packer.pack_source_vectors();
        packer.pack_leftovers(Operands::AlreadyTogether);
        // Without swizzles, a group that nothing asked for is likely to end in a copy.
        if machine.has_any_swizzle {
            packer.pack_leftovers(Operands::MayComeTogether);
        }
        packer.remark_on_missed();
        changed |= packer.write_packs();
    }
    Ok(changed)
}

/// What a merge asks of each pair of computed operands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Operands {
    /// They are in one affinity group.
    AlreadyTogether,
    /// Their groups have room for each other.
    MayComeTogether,
}

/// By block: the blocks that pass it arguments.
type Senders = FxHashMap<BlockId, SmallVec<[BlockId; 2]>>;

fn find_senders(function: &Function) -> Senders {
    let mut senders = Senders::default();
    for (id, block) in function.blocks.iter() {
        if let Some(target) = block.terminator.receiver()
            && !block.terminator.args().is_empty()
        {
            senders.entry(target).or_default().push(id);
        }
    }
    senders
}

struct Packer<'a> {
    function: &'a mut Function,
    machine: Machine,
    log: Log<'a>,
    packs: Packs,
    affinities: Affinities,
    destinations: Destinations,
    senders: Senders,
    /// The vector operands that merges have made, whose lanes are still to be packed.
    worklist: Vec<Lanes>,
    /// Kept only if remarks are wanted.
    missed: Vec<Missed>,
}

impl Packer<'_> {
    fn is_packable(&self, id: InstId) -> bool {
        use Alu::*;
        let inst = &self.function[id];
        let is_scalar_only = !self.machine.has_vector_transcendentals
            && matches!(
                inst.op,
                Op::Alu(Rcp | Rsq | Sqrt | Exp2 | Log2 | Pow | Sin | Cos)
            );
        inst.op.is_lanewise() && inst.lanes() == 1 && !is_scalar_only
    }

    /// Brings `a` and `b` into one affinity group if there is room, and returns whether they are in
    /// one.
    fn unite(&mut self, a: InstId, b: InstId) -> bool {
        if self.affinities.are_together(a, b) {
            return true;
        }
        let Some(params) = self.affinities.unite(a, b) else {
            return false;
        };
        self.want_arguments_together(&params);
        true
    }

    /// Parameters of one block that share a register are a vector, which each jump there reads.
    fn want_arguments_together(&mut self, params: &[InstId]) {
        for &param in params {
            let block = self.packs.block_of(param);
            let of_block = params
                .iter()
                .filter(|&&it| self.packs.block_of(it) == block);
            let vector: SmallVec<[InstId; COMPONENTS]> = of_block.copied().collect();
            // Each block is handled once, at its first parameter.
            if vector.len() < 2 || vector[0] != param {
                continue;
            }
            for &sender in self.senders.get(&block).into_iter().flatten() {
                let args = self.function[sender].terminator.args();
                let mut lanes = [Value::NONE; COMPONENTS];
                for (lane, &param) in lanes.iter_mut().zip(&vector) {
                    *lane = args[self.packs.position(param)];
                }
                self.worklist.push(lanes);
            }
        }
    }

    /// Makes each pack's leader the vector instruction. Returns whether there are any.
    fn write_packs(self) -> bool {
        let function = self.function;
        let mut renamed = Vec::new();
        for block in function.block_ids() {
            let mut insts = std::mem::take(&mut function[block].insts);
            insts.clear();
            insts.extend(self.packs.leaders(block));
            for &leader in &insts {
                let members = self.packs.members(leader);
                if members.len() > 1 {
                    renamed.resize(function.value_count(), Value::NONE);
                    write_pack(function, leader, members, &mut renamed);
                    remarks::packed(self.log, &function[leader]);
                }
            }
            function[block].insts = insts;
        }
        if renamed.is_empty() {
            return false;
        }
        substitute(function, &renamed);
        true
    }
}

fn write_pack(function: &mut Function, leader: InstId, members: &[InstId], renamed: &mut [Value]) {
    /// Four operands of four lanes.
    const MOST_ARGS: usize = 4 * COMPONENTS;
    // In the order in which they were made, the lanes come out as in the source.
    let mut members = SmallVec::<[InstId; COMPONENTS]>::from_slice(members);
    members.sort_unstable();
    let lanes = members.len();
    let mut args = [Value::NONE; MOST_ARGS];
    for (lane, &member) in members.iter().enumerate() {
        for (position, &arg) in function.args(member).iter().enumerate() {
            args[position * lanes + lane] = arg;
        }
        renamed[member.lane(0).index()] = leader.lane(lane);
    }
    let args = &args[..function.args(leader).len() * lanes];
    function.rewrite(leader, function[leader].op, args);
    function[leader].set_lanes(lanes);
}

//! Copies into temporaries the constants and inputs that an instruction cannot read where they are.
//!
//! There are two reasons for a copy:
//! - `gather.rs`: an operand is one register, and some instructions take no swizzle or only some
//!   register files.
//! - `conflicts.rs`: the constants and the inputs have one *read port* each. So an instruction reads
//!   at most one `c` register, which also holds its literals, and one input register.
//!
//! Each block is walked once. A copy also serves the readers that follow it closely, and takes on
//! other lanes of its register for them. That sharing is the optional part of the pass.

mod conflicts;
mod gather;

use hlslc_common::abilities::Abilities;
use hlslc_vsir::{BlockId, Function, InstId, Op, Program, Stage, Value};
use rustc_hash::FxHashMap;

use super::operands::add_copy;
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "limit-read-ports",
    "Copies the constants and inputs that an instruction cannot read in place.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.partly_required()
.preserves(Preserved::CFG);

/// For how many instructions after its last reader a copy may get another. A longer wait would hold
/// a register for too long.
const REUSE_DISTANCE: usize = 24;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let function = std::mem::take(&mut program.functions[entry]);
    let before = function.insts.len();
    let mut copier = Copier {
        program,
        function,
        abilities: Abilities::of(program.profile),
        shares_copies: !context.only_required(),
        insts: Vec::new(),
        recent: Vec::new(),
        later_conflicts: FxHashMap::default(),
    };
    for block in copier.function.block_ids() {
        copier.copy_in_block(block);
    }
    let copies = copier.function.insts.len() - before;
    program.functions[entry] = copier.function;
    context.count("copies-added", copies);
    Ok(copies > 0)
}

/// A register file that has one read port.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Port {
    Constant,
    Input,
}

/// What a value reads through a port. Leaves need not be shared in the legal stage, so two values
/// may have one identity.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity {
    op: Op,
    lane: usize,
    index: Value,
}

/// Whether a copy may take on further lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lanes {
    Growing,
    /// It was made for one operand, whose lanes must stay in their order.
    Fixed,
}

/// A copy that later instructions may read too.
struct RecentCopy {
    inst: InstId,
    /// The position in the block of its last reader.
    last_read: usize,
    lanes: Lanes,
}

struct Copier<'a> {
    program: &'a Program,
    function: Function,
    abilities: Abilities,
    shares_copies: bool,
    /// The current block so far.
    insts: Vec<InstId>,
    recent: Vec<RecentCopy>,
    /// How many of the block's later instructions read this, and too much else through its port.
    later_conflicts: FxHashMap<Identity, i32>,
}

impl Copier<'_> {
    fn copy_in_block(&mut self, block: BlockId) {
        let insts = std::mem::take(&mut self.function[block].insts);
        self.insts.reserve(insts.len() + insts.len() / 4);
        let conflicts: Vec<bool> = insts
            .iter()
            .map(|&id| self.count_conflicts(id, 1))
            .collect();
        for (id, has_conflict) in insts.into_iter().zip(conflicts) {
            let now = self.insts.len();
            self.recent
                .retain(|copy| self.shares_copies && copy.last_read + REUSE_DISTANCE >= now);
            if has_conflict {
                self.count_conflicts(id, -1);
            }
            self.gather_operands(id);
            if has_conflict {
                self.resolve_conflicts(id);
            }
            self.insts.push(id);
        }
        self.recent.clear();
        self.function[block].insts = std::mem::take(&mut self.insts);
    }

    /// Copies `sources` just before `reader`. Returns the copy's position among the recent ones.
    fn add_copy(&mut self, reader: InstId, sources: &[Value], lanes: Lanes) -> usize {
        let inst = add_copy(&mut self.function, reader, sources);
        self.insts.push(inst);
        let last_read = self.insts.len();
        self.recent.push(RecentCopy {
            inst,
            last_read,
            lanes,
        });
        self.recent.len() - 1
    }

    /// Notes that the current instruction reads the recent copy at `position`, and gives that.
    fn read_copy(&mut self, position: usize) -> InstId {
        self.recent[position].last_read = self.insts.len();
        self.recent[position].inst
    }

    fn identity(&self, value: Value) -> Identity {
        let args = self.function.args(value.inst());
        Identity {
            op: self.function.op(value),
            lane: value.lane(),
            index: args.first().copied().unwrap_or_default(),
        }
    }

    /// Whether two values have one identity.
    fn is_same(&self, a: Value, b: Value) -> bool {
        a.lane() == b.lane() && (a.inst() == b.inst() || self.identity(a) == self.identity(b))
    }

    fn is_literal(&self, value: Value) -> bool {
        self.function.constant(value).is_some()
    }

    /// Gives `None` for a temporary, and for an absent value.
    fn port(&self, value: Value) -> Option<Port> {
        if value.is_none() {
            return None;
        }
        match self.function.op(value) {
            Op::Const(_) | Op::Uniform { .. } | Op::Table { .. } => Some(Port::Constant),
            Op::Input(_) => Some(Port::Input),
            _ => None,
        }
    }

    /// Whether two values can be lanes of one operand.
    fn fit_one_operand(&self, a: Value, b: Value) -> bool {
        (self.is_literal(a) && self.is_literal(b)) || self.function.are_in_one_row(a, b)
    }
}

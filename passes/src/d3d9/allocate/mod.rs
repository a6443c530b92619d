//! Register allocation for Direct3D 9 from model 2 on, and for `vs_1_1`.
//!
//! # Algorithm
//! Aggressive coalescing of lanes into virtual registers, followed by first-fit assignment in the
//! order of the code, as in a linear scan over live ranges with holes. The virtual registers, the
//! tests of interference and the sequencing of moves are those of DXBC's allocator, in
//! [`crate::machine::registers`]. What is added here are the machine's constraints:
//!
//! - `ps_2_0` has few swizzles, and its texture instructions none. Other instructions put their
//!   results in fixed components. So a component of a virtual register can be *pinned*: it is then
//!   pre-coloured, and never renamed.
//! - A macro instruction must not write the register of some of its operands (*early clobber*).
//! - `ps_2_0` limits chains of dependent texture reads, and counts them by register.
//!
//! The steps:
//! 1. `outputs.rs` lets instructions write outputs themselves.
//! 2. `constraints.rs` gives each instruction's results a virtual register, with its constraints.
//! 3. `coalesce.rs` joins the lanes that are read together. `gather.rs` copies what still does not
//!    suit an instruction that cannot be split, and `swizzles.rs` pins components for the others.
//! 4. `assign.rs` gives each virtual register a real one.
//! 5. `split.rs` splits each lanewise instruction whose lanes have ended up apart, and makes copies
//!    of outputs and of the arguments of jumps.
//!
//! There is no memory to spill to. Code that needs more registers than the profile has is
//! rearranged, by `reorder.rs` and `sink.rs`, and allocated again. If it still does not fit, the
//! writer reports how many it needs.
//!
//! # Invariants
//! 1. Two values in one component of one register, virtual or real, are never live together.
//! 2. A pinned component never moves. So an operand that suits its reader goes on suiting it,
//!    whatever is coalesced later.
//! 3. Coalescing may always fail. Step 3 then copies or step 5 splits, so failure costs only
//!    instructions.
//! 4. Steps 2 to 4 share one numbering of ticks. Step 3's copies live in ticks that
//!    [`tick`](crate::machine::registers::tick) keeps free for them, so no live range is found twice.

mod assign;
mod coalesce;
mod constraints;
mod gather;
mod outputs;
mod reorder;
mod sink;
mod split;
mod swizzles;

use std::cmp::min_by_key;

use hlslc_common::abilities::{Abilities, Can};
use hlslc_common::{Flags, Span};
use hlslc_vsir::{Allocation, Function, Program, Stage};

use self::coalesce::Precedence;
use self::sink::Loops;
use crate::analysis::{FunctionAnalyses, Preserved};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "place-registers",
    "Gives each lane a register and a component that Direct3D 9's swizzles can reach.",
    run,
)
.stages(Stage::Legal, Stage::Allocated)
.after(&["limit-read-ports"])
.partly_required()
.preserves(Preserved::CFG);

/// The ways to need fewer registers, the least harmful first. Each sinks as it says and then
/// reorders, starting from what the one before it left.
const REMEDIES: [Option<Loops>; 3] = [None, Some(Loops::Avoid), Some(Loops::Enter)];

/// A second allocation is tried if the first adds more than one instruction for this many.
const INSTRUCTIONS_PER_ADDED: usize = 12;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let mut source = std::mem::take(&mut program.functions[entry]);
    let allocator = Allocator {
        program,
        abilities: Abilities::of(program.profile),
        saves_instructions: !context.only_required(),
    };
    let analyses = context.analyses.of_mut(entry);
    let mut best = allocator.shortest_allocation(&source, analyses);
    for remedy in REMEDIES {
        if best.temps <= allocator.abilities.temps {
            break;
        }
        let needed = best.temps;
        context.log.remark(
            Span::default(),
            format_args!("code rearranged: it needs {needed} registers"),
        );
        if let Some(loops) = remedy {
            sink::sink(&mut source, analyses, loops);
        }
        reorder::reorder(&mut source, analyses);
        let attempt = allocator.shortest_allocation(&source, analyses);
        best = min_by_key(best, attempt, |function| function.temps);
    }
    context.count("registers", best.temps as usize);
    program.functions[entry] = best;
    Ok(true)
}

/// What all steps need to know.
struct Allocator<'a> {
    program: &'a Program,
    abilities: Abilities,
    /// Whether to do what only makes the code shorter.
    saves_instructions: bool,
}

impl Allocator<'_> {
    fn has_any_swizzle(&self) -> bool {
        self.abilities.can(Can::SWIZZLE)
    }

    /// Whether a copy may become a `mad`, which does not keep infinities and the sign of zero.
    fn may_copy_by_arithmetic(&self) -> bool {
        self.saves_instructions && !self.program.flags.contains(Flags::IEEE_STRICT)
    }

    /// Without swizzles, one awkward reader can split a whole chain of vector instructions. If much
    /// was split, the other [`Precedence`] is tried too.
    fn shortest_allocation(&self, source: &Function, analyses: &mut FunctionAnalyses) -> Function {
        let length = |function: &Function| function.placed().count();
        let first = self.allocate(source.clone(), analyses, Precedence::Readers);
        if self.has_any_swizzle() || !self.saves_instructions {
            return first;
        }
        let before = length(source);
        if length(&first) <= before + before / INSTRUCTIONS_PER_ADDED + 1 {
            return first;
        }
        let second = self.allocate(source.clone(), analyses, Precedence::Operands);
        min_by_key(first, second, |function| {
            let excess = function.temps.saturating_sub(self.abilities.temps);
            (excess, length(function))
        })
    }

    /// Afterwards `analyses` holds only the CFG, which all attempts have in common.
    fn allocate(
        &self,
        mut function: Function,
        analyses: &mut FunctionAnalyses,
        precedence: Precedence,
    ) -> Function {
        let mut direct_outputs = Vec::new();
        analyses.invalidate(Preserved::CFG);
        if self.saves_instructions {
            self.widen_repeated(&mut function);
            direct_outputs = self.write_outputs_directly(&mut function, analyses);
        }
        // What is written directly now has no readers, so it gets no virtual register.
        let liveness = analyses.liveness(&function);
        let mut virtuals = constraints::initial_registers(&self.abilities, &function, liveness);
        analyses.invalidate(Preserved::CFG);

        self.coalesce(&mut function, &mut virtuals, precedence);
        function.allocations = vec![Allocation::None; function.value_count()];
        assign::assign(&self.abilities, &mut function, &virtuals);
        for (value, output) in direct_outputs {
            function.allocations[value.index()] = output;
        }
        self.split(&mut function);
        function
    }
}

//! Decides which lanes share a virtual register, and in which components.
//!
//! Each choice limits the later ones, so they are made in the order of what a failure would cost:
//! 1. The results of a counted loop. The machine leaves such a loop by itself, so there is no place
//!    for a copy.
//! 2. The parameters of blocks, whose copies would run in every iteration.
//! 3. The operands of *rigid* instructions, which cannot be split, so that an operand must be copied
//!    if it does not suit them.
//! 4. The operands of lanewise instructions, from the last to the first, so that each result is
//!    computed where its readers want it.

use hlslc_vsir::{BlockId, Function, InstId, Op, OperandGroup, Terminator, Value};
use rustc_hash::FxHashMap;

use super::Allocator;
use super::constraints::Virtuals;
use super::gather::{Gathered, OperandKey};
use crate::d3d9::flow::exhausted_exit;
use crate::d3d9::operands::takes_no_swizzle;
use crate::machine::registers::{Sharing, tick};
use crate::machine::{COMPONENTS, insert_before};

/// The lanes of one operand, without modifiers. Those that it lacks are absent.
pub(super) type Lanes = [Value; COMPONENTS];

/// For each lane, its component if it has one.
pub(super) type Components = [Option<u8>; COMPONENTS];

/// An operand whose lanes have to be, or would best be, in one register.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub reader: InstId,
    pub block: BlockId,
    pub group: OperandGroup,
    /// The first tick of the reader.
    pub now: u32,
}

/// In the order of the code.
#[derive(Default)]
struct Demands {
    rigid: Vec<Demand>,
    lanewise: Vec<Demand>,
}

/// Who chooses the components of a wide result, where a profile lacks swizzles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Precedence {
    /// Its readers, so that they need no copy.
    Readers,
    /// Its operands if they cannot move, so that it stays one instruction.
    Operands,
}

/// The state of coalescing one function.
pub(super) struct Coalescer<'a> {
    pub allocator: &'a Allocator<'a>,
    pub function: &'a mut Function,
    pub virtuals: &'a mut Virtuals,
    /// By value: the component in which it can be computed with no swizzle, if its operands have a
    /// say. Empty if the profile has every swizzle.
    pub natural_components: Vec<Option<u8>>,
    /// Each reader with a copy that must precede it, in the order of the code.
    pub copies: Vec<(InstId, InstId)>,
    /// The latest copies of each operand that needed any.
    pub gathered: FxHashMap<OperandKey, Gathered>,
}

impl Allocator<'_> {
    /// Afterwards every rigid instruction can read its operands, once the virtual registers have
    /// real ones.
    pub(super) fn coalesce(
        &self,
        function: &mut Function,
        virtuals: &mut Virtuals,
        precedence: Precedence,
    ) {
        let Demands { rigid, lanewise } = self.find_demands(function, virtuals);
        let mut coalescer = Coalescer {
            allocator: self,
            function,
            virtuals,
            natural_components: Vec::new(),
            copies: Vec::new(),
            gathered: FxHashMap::default(),
        };
        if !self.has_any_swizzle() {
            coalescer.find_natural_components();
        }
        if coalescer.function.blocks.len() > 1 {
            coalescer.coalesce_loop_results();
            // Vectors are formed first, so that a vector of parameters meets its arguments whole.
            // They share no component yet, which could keep a parameter from its argument's.
            for demand in rigid.iter().chain(&lanewise) {
                let lanes = coalescer.lanes(demand);
                coalescer.virtuals.coalesce_operand(lanes, Sharing::Never);
            }
            coalescer.virtuals.coalesce_params(coalescer.function);
        }
        if precedence == Precedence::Operands {
            for demand in &lanewise {
                coalescer.follow_fixed_operand(demand);
            }
        }
        for demand in &rigid {
            coalescer.gather(demand);
        }
        for of_reader in lanewise.chunk_by(|a, b| a.reader == b.reader).rev() {
            coalescer.arrange_lanewise(of_reader);
        }
        insert_before(coalescer.function, coalescer.copies);
    }

    fn find_demands(&self, function: &Function, virtuals: &Virtuals) -> Demands {
        let mut demands = Demands::default();
        let mut next_tick = 0;
        for (block, contents) in function.blocks.iter() {
            for &reader in &contents.insts {
                let now = next_tick;
                next_tick += tick::STEP;
                let op = function[reader].op;
                // A single lane can be read from any component.
                if op.is_machine_operand() || (op.is_lanewise() && function[reader].lanes() == 1) {
                    continue;
                }
                // An output becomes a copy, which is lanewise unless it has to be a single `mov`.
                let is_lanewise = op.is_lanewise()
                    || (matches!(op, Op::Output(_))
                        && !takes_no_swizzle(self.program, &self.abilities, op));
                // Without swizzles, even a constant operand has a say in where the results go.
                let all_operands_matter = is_lanewise && !self.has_any_swizzle();
                let list = if is_lanewise {
                    &mut demands.lanewise
                } else {
                    &mut demands.rigid
                };
                let is_in_register =
                    |at: usize| virtuals.containing(function.args(reader)[at]).is_some();
                for group in function.operand_groups(reader) {
                    if all_operands_matter || group.positions().any(is_in_register) {
                        list.push(Demand {
                            reader,
                            block,
                            group,
                            now,
                        });
                    }
                }
            }
            next_tick += tick::STEP;
        }
        demands
    }
}

impl Coalescer<'_> {
    pub fn lanes(&self, demand: &Demand) -> Lanes {
        let args = self.function.args(demand.reader);
        demand.group.values(args).map(Value::plain)
    }

    /// This cannot fail. `select-legacy-flow` has made each result a parameter of its own, which is
    /// live only inside the loop, and nothing has been coalesced or pinned with either side yet.
    fn coalesce_loop_results(&mut self) {
        let function = &*self.function;
        for exit in function
            .block_ids()
            .filter_map(|header| exhausted_exit(function, header))
        {
            let Terminator::Jump { target, args, .. } = &function[exit].terminator else {
                continue;
            };
            for (param, &arg) in function[*target].params.iter().zip(args) {
                let result = param.lane(0);
                self.virtuals
                    .coalesce(result, arg, &[(result, arg)], Sharing::OverTime);
            }
        }
    }
}

/// Whether an operand has different lanes, and so needs more than a replicating swizzle.
pub(super) fn is_vector(lanes: Lanes) -> bool {
    lanes
        .iter()
        .any(|&value| value.is_some() && value != lanes[0])
}

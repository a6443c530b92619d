//! Each value is made once, and used only where its definition dominates and its construct is still
//! open.

use super::structure::Regions;
use super::{Checked, Fault, Subject, Violation, require};
use crate::{BlockId, Cfg, Function, InstId, Op, Terminator, Value};

/// The dominator tree in preorder. A block's subtree is a run of numbers, so a query takes constant
/// time.
struct Dominance {
    /// By block: its number, or `None` if it cannot be reached.
    numbers: Vec<Option<usize>>,
    /// By block: the blocks of its subtree.
    sizes: Vec<usize>,
}

impl Dominance {
    /// Relies on source order, in which a block comes after its dominators.
    fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let parents = if count > 1 {
            Cfg::new(function).immediate_dominators()
        } else {
            vec![None]
        };
        let edges = (0..count).filter_map(|block| Some((parents[block]?.index(), block)));
        let mut sizes = vec![1; count];
        for (parent, block) in edges.clone().rev() {
            sizes[parent] += sizes[block];
        }
        let mut numbers = vec![None; count];
        numbers[Function::ENTRY.index()] = Some(0);
        // By block: the number of its next child.
        let mut next_child = vec![1; count];
        for (parent, block) in edges {
            numbers[block] = Some(next_child[parent]);
            next_child[block] = next_child[parent] + 1;
            next_child[parent] += sizes[block];
        }
        Self { numbers, sizes }
    }

    fn is_reachable(&self, block: BlockId) -> bool {
        self.numbers[block.index()].is_some()
    }

    /// Every block dominates one that cannot be reached.
    fn dominates(&self, maker: BlockId, user: BlockId) -> bool {
        match (self.numbers[maker.index()], self.numbers[user.index()]) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(first), Some(user)) => (first..first + self.sizes[maker.index()]).contains(&user),
        }
    }
}

struct Walk<'a> {
    function: &'a Function,
    regions: &'a Regions,
    dominance: Dominance,
    /// By instruction: its block, once the walk has passed it.
    made_in: Vec<Option<BlockId>>,
}

pub(super) fn check(subject: Subject<'_>, regions: &Regions) -> Result<(), Fault> {
    let function = subject.function;
    let mut walk = Walk {
        function,
        regions,
        dominance: Dominance::new(function),
        made_in: vec![None; function.insts.len()],
    };
    for (id, block) in function.blocks.iter() {
        for (position, &inst) in block.params.iter().chain(&block.insts).enumerate() {
            let Some(found) = function.insts.get(inst) else {
                return subject.at(id, None, Err(Violation::Undeclared("instruction")));
            };
            let stands_in_head = position < block.params.len();
            if (found.op == Op::Param) != stands_in_head {
                return subject.at(id, Some(inst), Err(Violation::MisplacedParameter));
            }
            subject.at(id, Some(inst), walk.define(inst, id))?;
        }
        subject.at(id, None, walk.terminator(id))?;
    }
    Ok(())
}

impl Walk<'_> {
    fn define(&mut self, id: InstId, block: BlockId) -> Checked {
        for &arg in self.function.args(id).iter().filter(|arg| arg.is_some()) {
            self.read(arg, block)?;
        }
        let earlier = self.made_in[id.index()].replace(block);
        require!(earlier.is_none(), Violation::DefinedTwice);
        Ok(())
    }

    fn terminator(&self, block: BlockId) -> Checked {
        let terminator = &self.function[block].terminator;
        require!(
            *terminator != Terminator::Unreachable || !self.dominance.is_reachable(block),
            Violation::ReachableUnreachable
        );
        terminator
            .args()
            .iter()
            .try_for_each(|&arg| self.read(arg, block))
    }

    fn read(&self, value: Value, user: BlockId) -> Checked {
        let id = value.inst();
        let inst = (self.function.insts.get(id)).ok_or(Violation::MissingOperand)?;
        let (lane, lanes) = (value.lane(), inst.lanes());
        require!(lane < lanes, Violation::NoSuchLane { lane, lanes });
        if self.function.is_leaf(id) {
            return Ok(());
        }
        let maker = self.made_in[id.index()].ok_or(Violation::UsedBeforeDefinition)?;
        require!(
            self.dominance.dominates(maker, user),
            Violation::NotDominated(maker)
        );
        require!(
            self.regions.sees(user, maker),
            Violation::UsedOutsideConstruct(maker)
        );
        Ok(())
    }
}

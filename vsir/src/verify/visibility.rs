//! Each value is made once, and used only where its definition dominates and its construct is still open.

use super::structure::Regions;
use super::{Checked, Fault, Subject, require};
use crate::{BlockId, Cfg, Function, InstId, Op, Terminator, Value};

/// The dominator tree as nested intervals, so that a query takes constant time.
struct Dominance {
    /// `None` for a block that cannot be reached.
    first: Vec<Option<usize>>,
    size: Vec<usize>,
}

impl Dominance {
    /// Relies on source order, in which a block comes after its dominators.
    fn new(function: &Function) -> Self {
        let parents = if function.blocks.len() > 1 {
            Cfg::new(function).immediate_dominators()
        } else {
            vec![None]
        };
        let children = || {
            parents
                .iter()
                .enumerate()
                .filter_map(|(block, parent)| Some((block, parent.as_ref()?.index())))
        };
        let mut size = vec![1; parents.len()];
        for (block, parent) in children().rev() {
            size[parent] += size[block];
        }
        let (mut first, mut next_free) = (vec![None; parents.len()], vec![1; parents.len()]);
        first[0] = Some(0);
        for (block, parent) in children() {
            first[block] = Some(next_free[parent]);
            next_free[block] = next_free[parent] + 1;
            next_free[parent] += size[block];
        }
        Self { first, size }
    }

    fn dominates(&self, maker: BlockId, user: BlockId) -> bool {
        let Some(user) = self.first[user.index()] else {
            return true;
        };
        self.first[maker.index()]
            .is_some_and(|first| (first..first + self.size[maker.index()]).contains(&user))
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
    let made_in = vec![None; function.insts.len()];
    let mut walk = Walk {
        function,
        regions,
        dominance: Dominance::new(function),
        made_in,
    };
    for (id, block) in function.blocks.iter() {
        let members = block
            .params
            .iter()
            .map(|&inst| (inst, true))
            .chain(block.insts.iter().map(|&inst| (inst, false)));
        for (inst, is_param) in members {
            subject.at(
                id,
                function.insts.get(inst).map(|_| inst),
                walk.define(inst, id, is_param),
            )?;
        }
        subject.at(id, None, walk.end(id))?;
    }
    Ok(())
}

impl Walk<'_> {
    fn define(&mut self, id: InstId, block: BlockId, is_param: bool) -> Checked {
        let inst = self
            .function
            .insts
            .get(id)
            .ok_or("the block lists an instruction that does not exist")?;
        require!(
            (inst.op == Op::Param) == is_param,
            "parameters, and only they, stand in a block's head"
        );
        self.function
            .args(id)
            .iter()
            .filter(|arg| arg.is_some())
            .try_for_each(|&arg| self.read(arg, block))?;
        require!(
            self.made_in[id.index()].replace(block).is_none(),
            "the instruction stands in two places"
        );
        Ok(())
    }

    fn end(&self, block: BlockId) -> Checked {
        let end = &self.function[block].terminator;
        let is_reached = self.dominance.first[block.index()].is_some();
        require!(
            !is_reached || *end != Terminator::Unreachable,
            "control can reach a block that is marked unreachable"
        );
        end.args().iter().try_for_each(|&arg| self.read(arg, block))
    }

    fn read(&self, value: Value, user: BlockId) -> Checked {
        let inst = self
            .function
            .insts
            .get(value.inst())
            .ok_or("an operand is missing")?;
        require!(
            value.lane() < inst.lanes(),
            "an operand reads lane {} of {} lanes",
            value.lane(),
            inst.lanes()
        );
        if self.function.is_leaf(value.inst()) {
            return Ok(());
        }
        let maker =
            self.made_in[value.inst().index()].ok_or("an operand is not defined above its use")?;
        require!(
            self.dominance.dominates(maker, user),
            "the operand from b{} does not dominate its use",
            maker.index()
        );
        require!(
            self.regions.sees(user, maker),
            "the operand from b{} is used outside its construct",
            maker.index()
        );
        Ok(())
    }
}

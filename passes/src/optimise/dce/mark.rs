//! Finds what the writes and returns of a function need, with a work list.
//!
//! | This, once needed | needs |
//! |---|---|
//! | An instruction | Its operands, and the construct around it |
//! | A parameter | Its arguments, and the construct that chooses among them |
//! | A lane of a load from a variable | Every store to that lane of the variable |
//! | A read of shared memory | Every write to that resource |
//! | A construct | Its condition, the construct around it, and those around its jumps |

use hlslc_vsir::{
    BlockId, Cfg, Effect, Function, InstId, JumpKind, Op, ResourceId, Terminator, Traits, Value,
    VariableId,
};
use rustc_hash::FxHashMap;

use super::Removable;
use crate::analysis::{FunctionAnalyses, Nesting};

/// What is needed.
pub(super) struct Marks {
    /// By instruction.
    insts: Vec<bool>,
    /// By head.
    pub constructs: Vec<bool>,
    /// A bit for each lane.
    pub read_lanes: FxHashMap<VariableId, u8>,
}

impl Marks {
    pub fn is_live(&self, id: InstId) -> bool {
        self.insts[id.index()]
    }
}

pub(super) fn mark(
    function: &Function,
    analyses: &FunctionAnalyses,
    removable: Removable<'_>,
) -> Marks {
    let shared_memory = removable.shared_memory.iter();
    let mut marker = Marker {
        function,
        nesting: analyses.nesting(function),
        cfg: analyses.cfg(function),
        marks: Marks {
            insts: vec![false; function.insts.len()],
            constructs: vec![false; function.blocks.len()],
            read_lanes: FxHashMap::default(),
        },
        positions: vec![0; function.insts.len()],
        stores: FxHashMap::default(),
        shared_writes: shared_memory.map(|&id| (id, Vec::new())).collect(),
        work: Vec::with_capacity(64),
    };
    for block in function.block_ids() {
        marker.find_roots(block, removable);
    }
    for &param in &function[Function::ENTRY].params {
        marker.need_inst(param);
    }
    // Only now are all stores known, which a load among these operands needs.
    for (_, block) in function.blocks.iter() {
        if let Terminator::Return(args) | Terminator::Call { args, .. } = &block.terminator {
            for &arg in args {
                marker.need(arg);
            }
        }
    }
    while let Some(work) = marker.work.pop() {
        match work {
            Work::Inst(id) => marker.visit_inst(id),
            Work::Construct(head) => marker.visit_construct(head),
        }
    }
    marker.marks
}

/// Something that has been marked, while what it needs has not.
enum Work {
    Inst(InstId),
    Construct(BlockId),
}

struct Marker<'a> {
    function: &'a Function,
    nesting: &'a Nesting,
    cfg: &'a Cfg,
    marks: Marks,
    /// By instruction: a parameter's position in its block.
    positions: Vec<u32>,
    /// The stores that are only needed for a load.
    stores: FxHashMap<VariableId, Vec<InstId>>,
    /// The writes to shared memory, until a read of it is needed.
    shared_writes: FxHashMap<ResourceId, Vec<InstId>>,
    work: Vec<Work>,
}

impl Marker<'_> {
    /// Marks what a block needs in any case, and lists the writes that wait for a read.
    fn find_roots(&mut self, id: BlockId, removable: Removable<'_>) {
        let function = self.function;
        let block = &function[id];
        for (position, param) in (0..).zip(&block.params) {
            self.positions[param.index()] = position;
        }
        for &inst in &block.insts {
            match function[inst].op {
                Op::Store { variable, .. } if removable.stores => {
                    self.stores.entry(variable).or_default().push(inst);
                }
                op if op.has(Traits::WRITES_RESOURCE)
                    && let Op::Resource(resource) = function.op(function.args(inst)[0])
                    && let Some(writes) = self.shared_writes.get_mut(&resource) =>
                {
                    writes.push(inst);
                }
                op if op.effect() == Effect::Writes => self.need_inst(inst),
                _ => {}
            }
        }
        match block.terminator {
            Terminator::Return(_) => self.need_around(id),
            Terminator::Call { merge, .. } => {
                self.need_construct(id);
                for &result in &function[merge].params {
                    self.need_inst(result);
                }
            }
            _ => {}
        }
        // A construct that control never comes out of decides what follows it.
        if let Some(merge) = block.terminator.merge()
            && (!removable.constructs || function[merge].terminator == Terminator::Unreachable)
        {
            self.need_construct(id);
        }
    }

    #[inline]
    fn need(&mut self, value: Value) {
        if value.is_none() {
            return;
        }
        if let Op::Load { variable, .. } = self.function.op(value) {
            self.need_lane(variable, value.lane());
        }
        self.need_inst(value.inst());
    }

    fn need_lane(&mut self, variable: VariableId, lane: usize) {
        let read = self.marks.read_lanes.entry(variable).or_default();
        if *read >> lane & 1 != 0 {
            return;
        }
        *read |= 1 << lane;
        for &store in self.stores.get(&variable).into_iter().flatten() {
            // A store that is marked already is visited again, for the operand of this lane.
            if self.function.args(store)[1 + lane].is_some() {
                self.marks.insts[store.index()] = true;
                self.work.push(Work::Inst(store));
            }
        }
    }

    fn need_inst(&mut self, id: InstId) {
        if !std::mem::replace(&mut self.marks.insts[id.index()], true) {
            self.work.push(Work::Inst(id));
        }
    }

    fn need_construct(&mut self, head: BlockId) {
        if !std::mem::replace(&mut self.marks.constructs[head.index()], true) {
            self.work.push(Work::Construct(head));
        }
    }

    fn need_around(&mut self, block: BlockId) {
        if let Some(head) = self.nesting.parent(block) {
            self.need_construct(head);
        }
    }

    fn visit_inst(&mut self, id: InstId) {
        let function = self.function;
        let Some(block) = self.nesting.block_of(id) else {
            return;
        };
        self.need_around(block);
        let args = function.args(id);
        match function[id].op {
            Op::Param => return self.visit_param(block, id),
            Op::Store { variable, .. } if self.stores.contains_key(&variable) => {
                let read = self.marks.read_lanes[&variable];
                self.need(args[0]);
                for (lane, &value) in args[1..].iter().enumerate() {
                    if read >> lane & 1 != 0 {
                        self.need(value);
                    }
                }
                return;
            }
            op if op.has(Traits::READS_RESOURCE)
                && let Op::Resource(resource) = function.op(args[0]) =>
            {
                for write in self.shared_writes.remove(&resource).unwrap_or_default() {
                    self.need_inst(write);
                }
            }
            _ => {}
        }
        for &arg in args {
            self.need(arg);
        }
    }

    fn visit_param(&mut self, block: BlockId, param: InstId) {
        let Some(head) = self.nesting.owner(block) else {
            return;
        };
        self.need_construct(head);
        let position = self.positions[param.index()] as usize;
        for from in self.cfg.predecessors(block) {
            // A call is a predecessor too, but its operands are not the results.
            let terminator = &self.function[from].terminator;
            if terminator.receiver().is_some() {
                self.need(terminator.args()[position]);
            }
        }
    }

    fn visit_construct(&mut self, head: BlockId) {
        self.need_around(head);
        match self.function[head].terminator {
            Terminator::If { condition, .. } => self.need(condition),
            Terminator::Switch {
                selector, merge, ..
            } => {
                self.need(selector);
                self.need_jumps_to(merge);
            }
            Terminator::Loop { header, merge, .. } => {
                self.need_jumps_to(header);
                self.need_jumps_to(merge);
            }
            _ => {}
        }
    }

    /// The conditions of its breaks and continues decide what a loop or a switch does.
    fn need_jumps_to(&mut self, target: BlockId) {
        for from in self.cfg.predecessors(target) {
            let kind = self.function[from].terminator.jump_kind();
            if let Some(JumpKind::Break | JumpKind::Continue) = kind {
                self.need_around(from);
            }
        }
    }
}

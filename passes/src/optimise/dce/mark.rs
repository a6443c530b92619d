//! Finds what the writes and returns of a function need.

use hlslc_vsir::{
    BlockId, Cfg, Effect, Function, InstId, JumpKind, Op, ResourceId, Terminator, Traits, Value,
    VariableId,
};
use rustc_hash::FxHashMap;

use crate::analysis::Nesting;

enum Work {
    Inst(InstId),
    Construct(BlockId),
}

/// What is needed.
pub(super) struct Marks {
    /// By instruction.
    pub insts: Vec<bool>,
    /// By head.
    pub constructs: Vec<bool>,
    pub read_lanes: FxHashMap<VariableId, u8>,
}

/// Stores and atomics on `shared` memory are needed only if something that is needed reads it. Unless `restructures`, every construct is needed.
pub(super) fn mark(
    function: &Function,
    shared: &[ResourceId],
    keeps_stores: bool,
    restructures: bool,
) -> Marks {
    let mut marker = Marker::new(function);
    marker.shared_stores.extend(
        shared
            .iter()
            .map(|&resource| (Op::Resource(resource), Vec::new())),
    );
    marker.mark_roots(keeps_stores, restructures);
    marker.propagate();
    Marks {
        insts: marker.insts,
        constructs: marker.constructs,
        read_lanes: marker.read_lanes,
    }
}

struct Marker<'a> {
    function: &'a Function,
    nesting: Nesting,
    cfg: Cfg,
    insts: Vec<bool>,
    /// By head.
    constructs: Vec<bool>,
    /// A parameter's position in its block, by instruction.
    positions: Vec<u32>,
    stores: FxHashMap<VariableId, Vec<InstId>>,
    read_lanes: FxHashMap<VariableId, u8>,
    /// By handle, until a read of that memory is needed.
    shared_stores: FxHashMap<Op, Vec<InstId>>,
    work: Vec<Work>,
}

impl<'a> Marker<'a> {
    fn new(function: &'a Function) -> Self {
        Self {
            function,
            nesting: Nesting::new(function),
            cfg: Cfg::new(function),
            insts: vec![false; function.insts.len()],
            constructs: vec![false; function.blocks.len()],
            positions: vec![0; function.insts.len()],
            stores: FxHashMap::default(),
            read_lanes: FxHashMap::default(),
            shared_stores: FxHashMap::default(),
            work: Vec::with_capacity(64),
        }
    }

    fn mark_roots(&mut self, keeps_stores: bool, restructures: bool) {
        let function = self.function;
        let mut needed = Vec::new();
        for (id, block) in function.blocks.iter() {
            for (position, param) in block.params.iter().enumerate() {
                self.positions[param.index()] = position as u32;
            }
            for &inst in &block.insts {
                match function[inst].op {
                    Op::Store { variable, .. } if !keeps_stores => {
                        self.stores.entry(variable).or_default().push(inst)
                    }
                    op if op.has(Traits::WRITES_RESOURCE)
                        && let Some(stores) = self
                            .shared_stores
                            .get_mut(&function.op(function.args(inst)[0])) =>
                    {
                        stores.push(inst)
                    }
                    op if op.effect() == Effect::Writes => self.need_inst(inst),
                    _ => {}
                }
            }
            match block.terminator {
                Terminator::Return(_) => self.need_around(id),
                Terminator::Call { merge, .. } => function[merge]
                    .params
                    .iter()
                    .for_each(|&result| self.need_inst(result)),
                _ => {}
            }
            if let Terminator::Return(args) | Terminator::Call { args, .. } = &block.terminator {
                needed.extend_from_slice(args);
            }
            // A construct that control never comes out of decides what follows it.
            if let Some(merge) = block.terminator.merge()
                && (!restructures
                    || matches!(block.terminator, Terminator::Call { .. })
                    || function[merge].terminator == Terminator::Unreachable)
            {
                self.need_construct(id);
            }
        }
        function[Function::ENTRY]
            .params
            .iter()
            .for_each(|&param| self.need_inst(param));
        needed.into_iter().for_each(|value| self.need(value));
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
        let read = self.read_lanes.entry(variable).or_default();
        if std::mem::replace(read, *read | 1 << lane) >> lane & 1 == 0 {
            for &store in self.stores.get(&variable).into_iter().flatten() {
                if self.function.args(store)[1 + lane].is_some() {
                    self.insts[store.index()] = true;
                    self.work.push(Work::Inst(store));
                }
            }
        }
    }

    fn need_inst(&mut self, id: InstId) {
        if !std::mem::replace(&mut self.insts[id.index()], true) {
            self.work.push(Work::Inst(id));
        }
    }

    fn need_construct(&mut self, head: BlockId) {
        if !std::mem::replace(&mut self.constructs[head.index()], true) {
            self.work.push(Work::Construct(head));
        }
    }

    fn need_around(&mut self, block: BlockId) {
        if let Some(head) = self.nesting.parent(block) {
            self.need_construct(head);
        }
    }

    fn predecessors(&self, block: BlockId) -> smallvec::SmallVec<[BlockId; 4]> {
        self.cfg.predecessors(block).collect()
    }

    fn propagate(&mut self) {
        while let Some(work) = self.work.pop() {
            match work {
                Work::Inst(id) => self.visit_inst(id),
                Work::Construct(head) => self.visit_construct(head),
            }
        }
    }

    fn visit_inst(&mut self, id: InstId) {
        let function = self.function;
        let Some(block) = self.nesting.block_of(id) else {
            return;
        };
        self.need_around(block);
        if function[id].op.has(Traits::READS_RESOURCE) {
            let stores = self
                .shared_stores
                .remove(&function.op(function.args(id)[0]));
            stores
                .into_iter()
                .flatten()
                .for_each(|store| self.need_inst(store));
        }
        let read = match function[id].op {
            Op::Store { variable, .. } if self.stores.contains_key(&variable) => {
                u32::from(self.read_lanes[&variable]) << 1 | 1
            }
            _ => u32::MAX,
        };
        for (_, &arg) in function
            .args(id)
            .iter()
            .enumerate()
            .filter(|(position, _)| read >> position & 1 != 0)
        {
            self.need(arg);
        }
        if let (Op::Param, Some(head)) = (function[id].op, self.nesting.owner(block)) {
            self.need_construct(head);
            for from in self
                .predecessors(block)
                .into_iter()
                .filter(|&from| function[from].terminator.receiver().is_some())
            {
                self.need(function[from].terminator.args()[self.positions[id.index()] as usize]);
            }
        }
    }

    fn visit_construct(&mut self, head: BlockId) {
        let function = self.function;
        self.need_around(head);
        let targets = match function[head].terminator {
            Terminator::If { condition, .. } => return self.need(condition),
            Terminator::Switch {
                selector, merge, ..
            } => {
                self.need(selector);
                [merge, merge]
            }
            Terminator::Loop { header, merge, .. } => [header, merge],
            _ => return,
        };
        for target in targets {
            for from in self.predecessors(target) {
                if matches!(
                    function[from].terminator,
                    Terminator::Jump {
                        kind: JumpKind::Break | JumpKind::Continue,
                        ..
                    }
                ) {
                    self.need_around(from);
                }
            }
        }
    }
}

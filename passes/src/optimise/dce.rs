//! Dead code and dead lanes. Everything is taken for dead until a write or a return needs it, so values that only feed
//! each other round a loop go, and so do constructs that compute nothing.

use hlslc_common::reflection::{Bank, Resource};
use hlslc_vsir::{
    BlockId, Cfg, Effect, End, Function, InstId, JumpKind, Op, Program, ResourceId, Stage, Value, VariableId,
};
use rustc_hash::FxHashMap;

use super::rebuild::{Plan, Rewrite, Site, rebuild};
use crate::analysis::Nesting;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("dce", "Removes instructions, lanes, parameters, stores and control flow that no result needs.", run)
        .required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    // With calls left, another function may read what this one stores.
    let keeps_stores = program.functions.len() > program.roots().count();
    let restructures = program.stage == Stage::Generic;
    let is_shared =
        |(id, resource): (ResourceId, &Resource)| (resource.bank == Bank::Shared && !keeps_stores).then_some(id);
    let shared: Vec<ResourceId> = program.resources.iter().filter_map(is_shared).collect();
    Ok(program
        .functions
        .iter_mut()
        .fold(false, |changed, (_, function)| sweep(function, &shared, keeps_stores, restructures) | changed))
}

/// Removes the unused instructions and parameters of a function with no calls, in any stage before allocation, and
/// leaves its control flow as it is. Returns whether there were any.
pub fn remove_dead_code(function: &mut Function) -> bool {
    sweep(function, &[], false, false)
}

/// Stores to `shared` memory are kept only if something that is needed reads it.
fn sweep(function: &mut Function, shared: &[ResourceId], keeps_stores: bool, restructures: bool) -> bool {
    let has_memory = || function.placed().any(|id| matches!(function[id].op, Op::Store { .. }));
    if function.blocks.len() == 1 && shared.is_empty() && !has_memory() {
        return sweep_straight_code(function);
    }
    let mut marker = Marker::new(function);
    marker.shared_stores.extend(shared.iter().map(|&resource| (Op::Resource(resource), Vec::new())));
    marker.mark_roots(keeps_stores, restructures);
    marker.propagate();
    let Marker { insts: live, constructs, read_lanes, .. } = marker;

    let (settled, mut changed) = (function.settled, false);
    for id in (0..function.blocks.len()).map(BlockId::new) {
        if let Some(target) = function[id].end.receiver() {
            let mut is_live =
                function[target].params.iter().map(|param| live[param.index()]).collect::<Vec<_>>().into_iter();
            if let End::Jump { args, .. } | End::Loop { args, .. } = &mut function[id].end {
                args.retain(|_| is_live.next() == Some(true));
            }
        }
    }
    for (_, block) in function.blocks.iter_mut() {
        let before = block.insts.len() + block.params.len();
        block.insts.retain(|id| live[id.index()]);
        block.params.retain(|id| live[id.index()]);
        changed |= block.insts.len() + block.params.len() < before;
    }
    if !keeps_stores {
        drop_unread_lanes(function, &read_lanes);
    }
    function.settled = settled;
    if function.blocks.iter().any(|(id, block)| block.end.merge().is_some() && !constructs[id.index()]) {
        *function = rebuild_without(function, &constructs);
        changed = true;
    }
    changed
}

fn sweep_straight_code(function: &mut Function) -> bool {
    let mut live = vec![false; function.insts.len()];
    let mut insts = std::mem::take(&mut function[Function::ENTRY].insts);
    let need = |live: &mut [bool], values: &[Value]| {
        values.iter().filter(|value| value.is_some()).for_each(|value| live[value.inst().index()] = true)
    };
    need(&mut live, function[Function::ENTRY].end.args());
    for &id in insts.iter().rev() {
        if live[id.index()] || function[id].op.effect() == Effect::Writes {
            live[id.index()] = true;
            need(&mut live, function.args(id));
        }
    }
    let before = insts.len();
    insts.retain(|id| live[id.index()]);
    let changed = insts.len() < before;
    function[Function::ENTRY].insts = insts;
    changed
}

fn drop_unread_lanes(function: &mut Function, read_lanes: &FxHashMap<VariableId, u8>) {
    let stores: Vec<InstId> = function.placed().filter(|&id| matches!(function[id].op, Op::Store { .. })).collect();
    for id in stores {
        let Op::Store { variable, .. } = function[id].op else { continue };
        let read = read_lanes.get(&variable).copied().unwrap_or(0);
        for (_, value) in function.args_mut(id)[1..].iter_mut().enumerate().filter(|(lane, _)| read >> lane & 1 == 0) {
            *value = Value::NONE;
        }
    }
}

fn rebuild_without(function: &mut Function, is_live: &[bool]) -> Function {
    struct Remover<'a>(&'a [bool]);
    impl<'a> Rewrite<'a> for Remover<'_> {
        fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
            if self.0[site.head.index()] { Plan::Copy } else { Plan::Remove }
        }
    }
    for (id, block) in function.blocks.iter_mut() {
        if let (false, End::If { condition: value, .. } | End::Switch { selector: value, .. }) =
            (is_live[id.index()], &mut block.end)
        {
            *value = Value::NONE;
        }
    }
    let mut smaller = rebuild(function, function.settled, &mut Remover(is_live));
    remove_dead_code(&mut smaller);
    smaller
}

enum Work {
    Inst(InstId),
    Construct(BlockId),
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
            work: Vec::new(),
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
                    Op::Store { variable, .. } if !keeps_stores => self.stores.entry(variable).or_default().push(inst),
                    Op::StoreBuffer
                        if let Some(stores) = self.shared_stores.get_mut(&function.op(function.args(inst)[0])) =>
                    {
                        stores.push(inst)
                    }
                    op if op.effect() == Effect::Writes => self.need_inst(inst),
                    _ => {}
                }
            }
            match block.end {
                End::Return(_) => self.need_around(id),
                End::Call { merge, .. } => function[merge].params.iter().for_each(|&result| self.need_inst(result)),
                _ => {}
            }
            if let End::Return(args) | End::Call { args, .. } = &block.end {
                needed.extend_from_slice(args);
            }
            // A construct that control never comes out of decides what follows it.
            if let Some(merge) = block.end.merge()
                && (!restructures || matches!(block.end, End::Call { .. }) || function[merge].end == End::Unreachable)
            {
                self.need_construct(id);
            }
        }
        function[Function::ENTRY].params.iter().for_each(|&param| self.need_inst(param));
        needed.into_iter().for_each(|value| self.need(value));
    }

    fn need(&mut self, value: Value) {
        if value.is_none() {
            return;
        }
        if let Op::Load { variable, .. } = self.function.op(value) {
            let read = self.read_lanes.entry(variable).or_default();
            if std::mem::replace(read, *read | 1 << value.lane()) >> value.lane() & 1 == 0 {
                for &store in self.stores.get(&variable).into_iter().flatten() {
                    if self.function.args(store)[1 + value.lane()].is_some() {
                        self.insts[store.index()] = true;
                        self.work.push(Work::Inst(store));
                    }
                }
            }
        }
        self.need_inst(value.inst());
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
        let Some(block) = self.nesting.block_of(id) else { return };
        self.need_around(block);
        if let Op::LoadBuffer { .. } | Op::Atomic(_) = function[id].op {
            let stores = self.shared_stores.remove(&function.op(function.args(id)[0]));
            stores.into_iter().flatten().for_each(|store| self.need_inst(store));
        }
        let read = match function[id].op {
            Op::Store { variable, .. } if self.stores.contains_key(&variable) => {
                u32::from(self.read_lanes[&variable]) << 1 | 1
            }
            _ => u32::MAX,
        };
        for (_, &arg) in function.args(id).iter().enumerate().filter(|(position, _)| read >> position & 1 != 0) {
            self.need(arg);
        }
        if let (Op::Param, Some(head)) = (function[id].op, self.nesting.owner(block)) {
            self.need_construct(head);
            for from in self.predecessors(block).into_iter().filter(|&from| function[from].end.receiver().is_some()) {
                self.need(function[from].end.args()[self.positions[id.index()] as usize]);
            }
        }
    }

    fn visit_construct(&mut self, head: BlockId) {
        let function = self.function;
        self.need_around(head);
        let targets = match function[head].end {
            End::If { condition, .. } => return self.need(condition),
            End::Switch { selector, merge, .. } => {
                self.need(selector);
                [merge, merge]
            }
            End::Loop { header, merge, .. } => [header, merge],
            _ => return,
        };
        for target in targets {
            for from in self.predecessors(target) {
                if matches!(function[from].end, End::Jump { kind: JumpKind::Break | JumpKind::Continue, .. }) {
                    self.need_around(from);
                }
            }
        }
    }
}

//! The control flow of a function while it is written, and its layout as LLVM's blocks.
//!
//! As in VSIR, an edge carries the arguments of its target. Only [`Graph::finish`] turns them into
//! the operands of phis, so until then an edge can be redirected without touching its target.

use hlslc_common::Span;
use smallvec::{SmallVec, smallvec};

use super::debug::Trace;
use crate::llvm::{
    Block, BlockId, Body, InstId, Instruction, MetadataId, Module, Operands, Operation, TypeId,
    Value,
};
use crate::operations::{Effect, Opcode};

pub(super) type NodeId = usize;

#[derive(Clone, PartialEq)]
pub(super) struct Edge {
    pub target: NodeId,
    pub args: Vec<Value>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum ExitKind {
    #[default]
    Unreachable,
    Return,
    Jump,
    Branch,
    Switch,
}

/// How a block ends. Operands and edges are in the order of LLVM's instruction.
#[derive(Clone, Default)]
pub(super) struct Exit {
    pub kind: ExitKind,
    pub operands: Operands,
    pub edges: SmallVec<[Edge; 2]>,
    pub attachment: Option<(u32, MetadataId)>,
}

impl Exit {
    pub fn jump(edge: Edge) -> Self {
        Self {
            kind: ExitKind::Jump,
            edges: smallvec![edge],
            ..Self::default()
        }
    }

    fn values(&self) -> impl Iterator<Item = Value> {
        let args = self.edges.iter().flat_map(|edge| &edge.args);
        self.operands.iter().chain(args).copied()
    }
}

#[derive(Default)]
pub(super) struct Node {
    pub phis: Vec<InstId>,
    pub insts: Vec<InstId>,
    pub exit: Exit,
    /// Where the exit comes from.
    pub span: Span,
    /// It stays even if it is empty, because invocations reconverge there.
    pub is_pinned: bool,
    /// Blocks are laid out by this.
    pub rank: usize,
}

#[derive(Default)]
pub(super) struct Graph {
    /// It has the instructions, but no blocks yet.
    pub body: Body,
    pub nodes: Vec<Node>,
    /// Kept if the program has debug data, and then `span` is where new instructions come from.
    pub trace: Option<Trace>,
    pub span: Span,
}

impl Graph {
    pub const ENTRY: NodeId = 0;

    pub fn add_node(&mut self) -> NodeId {
        self.nodes.push(Node::default());
        self.nodes.len() - 1
    }

    pub fn append(&mut self, node: NodeId, inst: Instruction) -> InstId {
        let id = self.body.insts.alloc(inst);
        self.nodes[node].insts.push(id);
        self.locate(id, self.span);
        id
    }

    /// `id` is the latest instruction.
    fn locate(&mut self, id: InstId, span: Span) {
        if let Some(trace) = &mut self.trace {
            trace.spans.resize(id.index(), Span::default());
            trace.spans.push(span);
        }
    }

    pub fn add_phi(&mut self, node: NodeId, ty: TypeId) -> Value {
        let id = self.body.insts.alloc(Instruction::new(
            Operation::Phi(Vec::new()),
            ty,
            smallvec![],
        ));
        self.nodes[node].phis.push(id);
        Value::Inst(id)
    }

    pub fn finish(mut self, module: &Module, void: TypeId) -> (Body, Option<Trace>) {
        let uses = self.sweep(module);
        self.bypass_empty_nodes(&uses);
        self.lay_out(void)
    }

    /// Drops the instructions that nothing reads, and gives the number of uses of each. Selection
    /// leaves such instructions: lanes that are not read, and what another instruction absorbed.
    fn sweep(&mut self, module: &Module) -> Vec<u32> {
        let mut uses = vec![0; self.body.insts.len()];
        let count = |uses: &mut [u32], value| {
            if let Value::Inst(id) = value {
                uses[id.index()] += 1;
            }
        };
        self.nodes
            .iter()
            .flat_map(|node| node.exit.values())
            .for_each(|it| count(&mut uses, it));
        // Phis have no operands yet, so every operand is older than its user.
        let mut is_live = vec![false; uses.len()];
        for (id, inst) in self.body.insts.iter().rev() {
            if uses[id.index()] != 0 || has_effect(module, inst) {
                is_live[id.index()] = true;
                inst.operands.iter().for_each(|&it| count(&mut uses, it));
            }
        }
        for node in &mut self.nodes {
            node.insts.retain(|id| is_live[id.index()]);
        }
        uses
    }

    /// Jump threading: an edge to a block that only jumps goes straight to that jump's target.
    /// VSIR has such a block for each absent `else`, each `break` and each nested merge.
    fn bypass_empty_nodes(&mut self, uses: &[u32]) {
        let mut sources = vec![Vec::new(); self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            node.exit
                .edges
                .iter()
                .for_each(|edge| sources[edge.target].push(id));
        }
        for id in 1..self.nodes.len() {
            let node = &self.nodes[id];
            let [onward] = &node.exit.edges[..] else {
                continue;
            };
            // The block's phis vanish with it, so only its jump may read them.
            let is_passed_on = |&phi: &InstId| {
                let passed = onward.args.iter().filter(|&&arg| arg == Value::Inst(phi));
                passed.count() == uses[phi.index()] as usize
            };
            let is_plain_jump = node.exit.kind == ExitKind::Jump && node.exit.attachment.is_none();
            if !is_plain_jump
                || !node.insts.is_empty()
                || node.is_pinned
                || !node.phis.iter().all(is_passed_on)
            {
                continue;
            }
            // Passing over it would give a loop several back edges, or several ways in.
            if self.nodes[onward.target].is_pinned && sources[id].len() > 1 {
                continue;
            }
            let onward = onward.clone();
            let mut own_sources = std::mem::take(&mut sources[id]);
            own_sources.dedup();
            for source in own_sources {
                if self.redirect(source, id, &onward) {
                    sources[onward.target].push(source);
                }
            }
        }
    }

    /// Makes the edges from `source` to `middle` go where `onward` does, if that is possible.
    fn redirect(&mut self, source: NodeId, middle: NodeId, onward: &Edge) -> bool {
        let edges = &self.nodes[source].exit.edges;
        let Some(old) = edges.iter().find(|edge| edge.target == middle) else {
            return false;
        };
        let phis = &self.nodes[middle].phis;
        let args = onward.args.iter().map(|&arg| {
            let position = phis.iter().position(|&phi| arg == Value::Inst(phi));
            position.map_or(arg, |position| old.args[position])
        });
        let new = Edge {
            target: onward.target,
            args: args.collect(),
        };
        // A phi has one value for each predecessor, however many edges come from that.
        if edges
            .iter()
            .any(|edge| edge.target == new.target && *edge != new)
        {
            return false;
        }
        for edge in self.nodes[source]
            .exit
            .edges
            .iter_mut()
            .filter(|edge| edge.target == middle)
        {
            edge.clone_from(&new);
        }
        true
    }

    fn lay_out(mut self, void: TypeId) -> (Body, Option<Trace>) {
        let mut order = vec![Self::ENTRY];
        let mut blocks = vec![None; self.nodes.len()];
        let mut is_reached = vec![false; self.nodes.len()];
        let mut next = 0;
        while let Some(&id) = order.get(next) {
            let targets = self.nodes[id].exit.edges.iter().map(|edge| edge.target);
            order.extend(targets.filter(|&it| !std::mem::replace(&mut is_reached[it], true)));
            next += 1;
        }
        order.sort_by_key(|&id| self.nodes[id].rank);
        for (position, &id) in order.iter().enumerate() {
            blocks[id] = Some(BlockId::new(position));
        }

        for &id in &order {
            let exit = std::mem::take(&mut self.nodes[id].exit);
            for edge in &exit.edges {
                for (&phi, &arg) in self.nodes[edge.target].phis.iter().zip(&edge.args) {
                    let phi = &mut self.body.insts[phi];
                    phi.operands.push(arg);
                    if let Operation::Phi(sources) = &mut phi.operation {
                        sources.extend(blocks[id]);
                    }
                }
            }
            let targets: Vec<_> = exit
                .edges
                .iter()
                .filter_map(|edge| blocks[edge.target])
                .collect();
            let operation = match exit.kind {
                ExitKind::Unreachable => Operation::Unreachable,
                ExitKind::Return => Operation::Return,
                ExitKind::Jump => Operation::Jump(targets[0]),
                ExitKind::Branch => Operation::Branch([targets[0], targets[1]]),
                ExitKind::Switch => Operation::Switch(targets),
            };
            let mut last = Instruction::new(operation, void, exit.operands);
            last.attachments.extend(exit.attachment);
            let last = self.body.insts.alloc(last);
            self.locate(last, self.nodes[id].span);
            let node = &self.nodes[id];
            let insts = [&node.phis[..], &node.insts, &[last]].concat();
            self.body.blocks.alloc(Block { insts });
        }
        if let Some(trace) = &mut self.trace {
            trace.blocks = blocks;
        }
        (self.body, self.trace)
    }
}

fn has_effect(module: &Module, inst: &Instruction) -> bool {
    match inst.operation {
        Operation::Store { .. } | Operation::Atomic(_) | Operation::CompareExchange => true,
        Operation::Call(_) => !Opcode::of(module, inst).is_some_and(|(opcode, _)| {
            matches!(opcode.class().effect, Effect::Pure | Effect::Reads)
        }),
        _ => false,
    }
}

//! Control flow. VSIR's blocks keep their order, and their parameters become phis.
//!
//! DXIL states no constructs, so a driver finds them again as natural loops and post-dominators.
//! Waves depend on what it finds, so each loop has one back edge: a driver may take several for
//! nested loops, and then invocations that continue early would not wait for the others.

use hlslc_vsir::{self as vsir, BlockId, Cfg, Hint, InstId, JumpKind, Op, Terminator};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::Emitter;
use super::exits::guarded_breaks;
use crate::interface::Nodes;
use crate::llvm::{Metadata, MetadataId, Value};
use crate::write::graph::{Edge, Exit, ExitKind, Graph, NodeId};

/// What is known of the blocks before any is written.
struct Plan {
    /// By block, the edges that come to it from blocks that can run.
    arrivals: Vec<u32>,
    /// By its header, the node that ends each iteration of a loop.
    latches: FxHashMap<BlockId, NodeId>,
    /// See [`guarded_breaks`].
    guarded: FxHashMap<BlockId, BlockId>,
}

impl Emitter<'_, '_> {
    pub(super) fn blocks(&mut self) {
        let function = self.function;
        let mut plan = Plan {
            arrivals: vec![0; function.blocks.len()],
            latches: FxHashMap::default(),
            guarded: guarded_breaks(function),
        };
        plan.arrivals[0] = 1;
        // Only a back edge goes to an earlier block, so one sweep finds all that can run.
        for (id, block) in function.blocks.iter() {
            if plan.arrivals[id.index()] != 0 {
                block
                    .terminator
                    .successors()
                    .iter()
                    .for_each(|it| plan.arrivals[it.index()] += 1);
            }
        }
        // A guarded `break` needs a latch to go to, and cannot run on into its target.
        plan.guarded.retain(|id, header| {
            plan.arrivals[id.index()] != 0 && plan.arrivals[header.index()] > 1
        });
        for (&id, &header) in &plan.guarded {
            let targets = function[id]
                .terminator
                .receiver()
                .into_iter()
                .chain([header]);
            targets.for_each(|it| plan.arrivals[it.index()] += 1);
        }
        self.find_homes(&plan.arrivals);
        self.nodes[0] = Some(Graph::ENTRY);
        for (id, block) in function.blocks.iter() {
            let Some(node) = self.nodes[id.index()] else {
                continue;
            };
            self.b.node = node;
            let mut bindings = function.bindings_in(id).into_iter().peekable();
            for (position, &inst) in block.insts.iter().enumerate() {
                while let Some((_, binding)) = bindings.next_if(|&(at, _)| at <= position) {
                    self.trace_binding(binding);
                }
                self.instruction(inst);
            }
            bindings.for_each(|(_, binding)| self.trace_binding(binding));
            self.span = block.span;
            self.b.graph.span = block.span;
            self.b.graph.nodes[node].span = block.span;
            if let Some(exit) = self.terminator(id, &mut plan) {
                self.b.graph.nodes[node].exit = exit;
            }
        }
    }

    /// Finds, for each instruction, the nearest block that dominates all its readers.
    fn find_homes(&mut self, arrivals: &[u32]) {
        let function = self.function;
        self.homes = vec![None; function.insts.len()];
        if function.blocks.len() == 1 {
            return;
        }
        let dominators = Cfg::new(function).immediate_dominators();
        for (id, block) in function
            .blocks
            .iter()
            .filter(|(id, _)| arrivals[id.index()] != 0)
        {
            let operands = block.insts.iter().flat_map(|&inst| function.args(inst));
            for value in operands
                .chain(block.terminator.args())
                .filter(|it| it.is_some())
            {
                if matches!(function.op(*value), Op::Const(_)) || !function.is_leaf(value.inst()) {
                    continue;
                }
                // A dominator comes before the blocks that it dominates, so the later one climbs.
                let home = self.homes[value.inst().index()].get_or_insert(id);
                let mut other = id;
                while *home != other {
                    let later = if *home > other {
                        &mut *home
                    } else {
                        &mut other
                    };
                    *later = dominators[later.index()].unwrap_or_default();
                }
            }
        }
    }

    /// A new node with a phi for each parameter of `block`. It is laid out at `rank`.
    fn node_like(&mut self, block: BlockId, rank: usize) -> (NodeId, Vec<Value>) {
        let node = self.b.graph.add_node();
        self.b.graph.nodes[node].rank = rank;
        let params = self.function[block].params.iter();
        let phis = params.map(|param| self.b.graph.add_phi(node, self.ty(param.lane(0))));
        (node, phis.collect())
    }

    fn node_of(&mut self, block: BlockId) -> NodeId {
        if let Some(node) = self.nodes[block.index()] {
            return node;
        }
        // The odd ranks are for latches.
        let (node, phis) = self.node_like(block, 2 * block.index());
        self.bind(&self.function[block].params, phis);
        self.nodes[block.index()] = Some(node);
        node
    }

    fn bind(&mut self, params: &[InstId], values: Vec<Value>) {
        for (param, value) in params.iter().zip(values) {
            self.values[param.lane(0).index()] = Some(value);
        }
    }

    fn edge(&mut self, target: NodeId, args: &[vsir::Value]) -> Edge {
        let args = args.iter().map(|&arg| {
            let ty = self.ty(arg);
            if self.function.op(arg) == Op::Undef {
                return self.b.undef(ty);
            }
            let value = self.value(arg);
            if self.b.type_of(value) != ty {
                self.refuse("a choice between resources that are not elements of one array");
                return self.b.undef(ty);
            }
            value
        });
        Edge {
            target,
            args: args.collect(),
        }
    }

    fn arm(&mut self, block: BlockId) -> Edge {
        Edge {
            target: self.node_of(block),
            args: Vec::new(),
        }
    }

    /// `None` if the present node goes on with the target, which nothing else leads to.
    fn jump(&mut self, target: BlockId, args: &[vsir::Value], plan: &Plan) -> Option<Exit> {
        if plan.arrivals[target.index()] > 1 {
            let node = self.node_of(target);
            return Some(Exit::jump(self.edge(node, args)));
        }
        let values = args.iter().map(|&arg| self.value(arg)).collect();
        self.bind(&self.function[target].params, values);
        self.nodes[target.index()] = Some(self.b.node);
        // A lone `break` is laid out where the code after its loop belongs.
        let node = &mut self.b.graph.nodes[self.b.node];
        if self.b.node != Graph::ENTRY && !node.is_pinned {
            node.rank = 2 * target.index();
        }
        None
    }

    fn terminator(&mut self, id: BlockId, plan: &mut Plan) -> Option<Exit> {
        let function = self.function;
        Some(match function[id].terminator {
            Terminator::If {
                condition,
                then,
                otherwise,
                hint,
                ..
            } => {
                let (condition, is_inverted) = self.condition(condition);
                let mut edges = smallvec![self.arm(then), self.arm(otherwise)];
                if is_inverted {
                    <[Edge]>::reverse(&mut edges);
                }
                Exit {
                    kind: ExitKind::Branch,
                    operands: smallvec![condition],
                    edges,
                    attachment: self.branch_hint(hint),
                }
            }
            Terminator::Switch {
                selector,
                ref cases,
                hint,
                ..
            } => {
                let mut exit = Exit {
                    kind: ExitKind::Switch,
                    operands: smallvec![self.value(selector)],
                    edges: smallvec![],
                    attachment: self.branch_hint(hint),
                };
                for case in cases {
                    let edge = self.arm(case.block);
                    if case.is_default {
                        exit.edges.insert(0, edge);
                        continue;
                    }
                    for &label in &case.labels {
                        exit.operands
                            .push(self.b.number(self.ty(selector), label.into()));
                        exit.edges.push(edge.clone());
                    }
                }
                exit
            }
            Terminator::Loop {
                header,
                ref args,
                merge,
                hint,
            } => {
                let exit = self.jump(header, args, plan)?;
                let header_node = exit.edges[0].target;
                self.b.graph.nodes[header_node].is_pinned = true;
                // A lone `continue` takes the latch's exit for its own.
                let mut back = Exit::jump(Edge {
                    target: header_node,
                    args: Vec::new(),
                });
                back.attachment = self.loop_hint(hint);
                let latch = if plan.arrivals[header.index()] > 2 {
                    let (latch, phis) = self.node_like(header, 2 * merge.index() - 1);
                    back.edges[0].args = phis;
                    latch
                } else {
                    self.b.graph.add_node()
                };
                self.b.graph.nodes[latch].is_pinned = true;
                self.b.graph.nodes[latch].exit = back;
                plan.latches.insert(header, latch);
                exit
            }
            Terminator::Jump {
                kind: JumpKind::Continue,
                target,
                ref args,
            } => {
                let latch = plan.latches[&target];
                if plan.arrivals[target.index()] > 2 {
                    return Some(Exit::jump(self.edge(latch, args)));
                }
                let mut back = std::mem::take(&mut self.b.graph.nodes[latch].exit);
                back.edges[0] = self.edge(back.edges[0].target, args);

                back
            }
            Terminator::Jump {
                target, ref args, ..
            } if let Some(header) = plan.guarded.get(&id) => {
                let node = self.node_of(target);
                let unread = function[*header]
                    .params
                    .iter()
                    .map(|it| self.b.undef(self.ty(it.lane(0))));
                let back = Edge {
                    target: plan.latches[header],
                    args: unread.collect(),
                };
                Exit {
                    kind: ExitKind::Branch,
                    operands: smallvec![self.opaque_truth()],
                    edges: smallvec![self.edge(node, args), back],
                    attachment: None,
                }
            }
            Terminator::Jump {
                target, ref args, ..
            } => return self.jump(target, args, plan),
            Terminator::Return(_) => Exit {
                kind: ExitKind::Return,
                operands: self.returned_value().into_iter().collect(),
                ..Exit::default()
            },
            Terminator::Unreachable => Exit::default(),
            Terminator::Call { .. } => {
                self.refuse("a call that is not inlined");
                Exit::default()
            }
        })
    }

    /// A node that names itself first, so that it stays apart from its equals.
    fn distinct(
        &mut self,
        kind: &'static str,
        operands: &[Option<MetadataId>],
    ) -> (u32, MetadataId) {
        let own = |id| Metadata::Distinct([&[Some(id)], operands].concat());
        let node = self.b.module.metadata.alloc_with_id(own);
        self.attachment(kind, node)
    }

    fn branch_hint(&mut self, hint: Hint) -> Option<(u32, MetadataId)> {
        const KIND: &str = "dx.controlflow.hints";
        let number = match hint {
            Hint::Keep | Hint::IfChain => 1,
            Hint::Flatten => 2,
            _ => return None,
        };
        let mut nodes = Nodes(&mut self.b.module);
        let operands = [nodes.string(KIND), nodes.word(number)];
        Some(self.distinct(KIND, &operands))
    }

    fn loop_hint(&mut self, hint: Hint) -> Option<(u32, MetadataId)> {
        if hint != Hint::Keep {
            return None;
        }
        let mut nodes = Nodes(&mut self.b.module);
        let name = nodes.string("llvm.loop.unroll.disable");
        let operands = [nodes.node([name])];
        Some(self.distinct("llvm.loop", &operands))
    }
}

//! A function's control flow graph, with its dominators.

use petgraph::Direction;
use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::{BlockId, Function};

/// The graph of a function's blocks; a block's node has the block's index. Make a new one when the
/// blocks change.
#[derive(Clone, Debug)]
pub struct Cfg {
    graph: DiGraph<(), ()>,
}

impl Cfg {
    /// The graph of `function`, whose terminators must name blocks that exist.
    pub fn new(function: &Function) -> Self {
        let mut graph = DiGraph::with_capacity(function.blocks.len(), 2 * function.blocks.len());
        for _ in 0..function.blocks.len() {
            graph.add_node(());
        }
        for (id, block) in function.blocks.iter() {
            for successor in block.terminator.successors() {
                graph.add_edge(node(id), node(successor), ());
            }
        }
        Self { graph }
    }

    /// The blocks that may run just before `block`.
    pub fn predecessors(&self, block: BlockId) -> impl Iterator<Item = BlockId> + '_ {
        self.graph
            .neighbors_directed(node(block), Direction::Incoming)
            .map(block_of)
    }

    /// The blocks that may run just after `block`.
    pub fn successors(&self, block: BlockId) -> impl Iterator<Item = BlockId> + '_ {
        self.graph.neighbors(node(block)).map(block_of)
    }

    /// Each block's immediate dominator; `None` for the entry and for unreachable blocks.
    pub fn immediate_dominators(&self) -> Vec<Option<BlockId>> {
        let found = dominators::simple_fast(&self.graph, node(Function::ENTRY));
        let parents = self
            .graph
            .node_indices()
            .map(|node| found.immediate_dominator(node));
        parents.map(|parent| parent.map(block_of)).collect()
    }
}

fn node(block: BlockId) -> NodeIndex {
    NodeIndex::new(block.index())
}

fn block_of(node: NodeIndex) -> BlockId {
    BlockId::new(node.index())
}

//! The order, dominators and natural loops of a function's CFG.

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;

use super::{Node, Unstructured};

/// What structuring needs to know of a CFG. Blocks that cannot run are in none of it.
pub struct Loops {
    /// The blocks in reverse post-order, in which every edge but a back edge goes forwards.
    pub order: Vec<Node>,
    /// By block: its position in [`Self::order`].
    rank: Vec<usize>,
    /// By block: its immediate dominator.
    pub dominator: Vec<Option<Node>>,
    /// By block: how many blocks have an edge to it that is not a back edge.
    pub entries: Vec<usize>,
    /// By block: the header of the innermost loop around it. A header is in its own loop.
    pub innermost: Vec<Option<Node>>,
    /// By header: that of the next loop outwards.
    pub parent: Vec<Option<Node>>,
}

impl Loops {
    /// `successors` lists those of each block. The first block is the entry.
    pub fn new(successors: &[Vec<Node>]) -> Result<Self, Unstructured> {
        let count = successors.len();
        let mut graph = DiGraph::<(), ()>::with_capacity(count, count * 2);
        for _ in 0..count {
            graph.add_node(());
        }
        for (from, targets) in successors.iter().enumerate() {
            let mut targets = targets.clone();
            targets.sort_unstable();
            targets.dedup();
            graph.extend_with_edges(targets.iter().map(|&to| (from as u32, to as u32)));
        }
        let entry = NodeIndex::new(0);
        let mut walk = DfsPostOrder::new(&graph, entry);
        let mut order: Vec<Node> = std::iter::from_fn(|| walk.next(&graph))
            .map(NodeIndex::index)
            .collect();
        order.reverse();
        let mut rank = vec![usize::MAX; count];
        for (position, &block) in order.iter().enumerate() {
            rank[block] = position;
        }
        let dominators = dominators::simple_fast(&graph, entry);
        let dominator_of = |block| dominators.immediate_dominator(NodeIndex::new(block));
        let mut loops = Self {
            dominator: (0..count)
                .map(|it| dominator_of(it).map(NodeIndex::index))
                .collect(),
            order,
            rank,
            entries: vec![0; count],
            innermost: vec![None; count],
            parent: vec![None; count],
        };
        loops.find_loops(&graph)?;
        Ok(loops)
    }

    /// Whether the edge goes back to the header of a loop.
    pub fn is_back_edge(&self, from: Node, to: Node) -> bool {
        self.rank[to] <= self.rank[from]
    }

    /// Whether `block` is in the loop of `header`, or in one inside that.
    pub fn contains(&self, header: Node, block: Node) -> bool {
        std::iter::successors(self.innermost[block], |&it| self.parent[it]).any(|it| it == header)
    }

    /// Walks backwards from the back edges of each header, inner loops first. What the walk meets
    /// before the header is its loop. An inner loop is passed over from its own header on, so each
    /// block is visited once.
    fn find_loops(&mut self, graph: &DiGraph<(), ()>) -> Result<(), Unstructured> {
        let rank = &self.rank;
        let predecessors = |block: Node| {
            let all = graph.neighbors_directed(NodeIndex::new(block), petgraph::Incoming);
            all.map(NodeIndex::index)
                .filter(|&it| rank[it] != usize::MAX)
        };
        // By header: how many loops deep its loop goes.
        let mut heights = vec![1; rank.len()];
        for &header in self.order.iter().rev() {
            let is_latch = |&from: &Node| rank[header] <= rank[from];
            self.entries[header] = predecessors(header).filter(|it| !is_latch(it)).count();
            let mut pending: Vec<Node> = predecessors(header).filter(is_latch).collect();
            if !pending.is_empty() {
                self.innermost[header] = Some(header);
            }
            while let Some(block) = pending.pop() {
                // All that a header dominates comes after it. So the walk has got around the header,
                // and the loop has a second entry.
                if rank[block] < rank[header] {
                    return Err(Unstructured::Irreducible);
                }
                let around = std::iter::successors(self.innermost[block], |&it| self.parent[it]);
                match around.last() {
                    Some(outermost) if outermost == header => {}
                    Some(inner) => {
                        self.parent[inner] = Some(header);
                        heights[header] = heights[header].max(heights[inner] + 1);
                        pending.extend(predecessors(inner));
                    }
                    None => {
                        self.innermost[block] = Some(header);
                        pending.extend(predecessors(block));
                    }
                }
            }
            if heights[header] > super::DEEPEST_NESTING {
                return Err(Unstructured::TooDeep);
            }
        }
        Ok(())
    }
}

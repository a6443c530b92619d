//! Orders a block for the fewest registers, whatever that does to the order of the source.
//!
//! The block is a graph of expressions. Its results are computed one after another, depth first,
//! and of an instruction's operands the one that needs the most registers comes first (Sethi and
//! Ullman's order). That is best for a tree, but leaves a shared value waiting for its other
//! readers. So after each instruction, any reader of what it touched goes next if that, with the
//! few instructions that it still lacks, leaves no more lanes live than before.
//!
//! An instruction is only ever placed after all its sources, so any order found is a valid one.

use std::cmp::Reverse;

use hlslc_vsir::{BlockId, Effect, Function};
use smallvec::SmallVec;

use crate::analysis::{FunctionAnalyses, Uses};

/// The most instructions that are brought forward for one reader.
const MOST_BROUGHT: usize = 8;
/// A value with more readers to come than this is not about to die, so they are not tried.
const MOST_READERS: u32 = 4;

type Positions = SmallVec<[usize; 4]>;

/// An instruction, which is named by its position in the block.
#[derive(Default)]
struct Node {
    /// What must come before it, the most demanding first.
    sources: Positions,
    readers: Positions,
    /// Its readers that are not placed yet. Whatever reads it after the block counts as one that
    /// never is.
    waiting: u32,
    /// The lanes of its result.
    width: u32,
    /// The lanes that computing it takes, were it a tree.
    need: u32,
    /// It has a side effect, or a reader after the block, or no reader.
    is_root: bool,
    is_placed: bool,
}

pub(super) fn reorder(function: &mut Function, analyses: &FunctionAnalyses) {
    let uses = analyses.uses(function);
    let mut positions = vec![None; function.insts.len()];
    for block in function.block_ids() {
        let scheduler = Scheduler {
            nodes: dependence_graph(function, uses, block, &mut positions),
            order: Vec::new(),
        };
        let insts = &mut function[block].insts;
        *insts = scheduler
            .run()
            .into_iter()
            .map(|position| insts[position])
            .collect();
    }
}

/// `positions` is a buffer for the position of each instruction. It holds none before and after.
fn dependence_graph(
    function: &Function,
    uses: &Uses,
    block: BlockId,
    positions: &mut [Option<usize>],
) -> Vec<Node> {
    let insts = &function[block].insts;
    let mut nodes: Vec<Node> = Vec::with_capacity(insts.len());
    // By position: the operands in this block that read it.
    let mut reads = vec![0; insts.len()];
    let mut last_write = None;
    for (position, &id) in insts.iter().enumerate() {
        let mut sources = Positions::new();
        for arg in function.args(id) {
            if let Some(&Some(source)) = positions.get(arg.inst().index()) {
                reads[source] += 1;
                sources.push(source);
            }
        }
        // Outputs and `texkill` keep their order. Nothing else reads what they change.
        let writes = function[id].op.effect() == Effect::Writes;
        if writes {
            sources.extend(last_write.replace(position));
        }
        // A source's result is held while the later ones are computed. So the first should be the
        // one that needs the most beyond its result.
        sources.sort_unstable_by_key(|&source| {
            (Reverse(nodes[source].need - nodes[source].width), source)
        });
        sources.dedup();
        let width = uses.lanes(id).count() as u32;
        let mut need = width;
        let mut held = 0;
        for &source in &sources {
            need = need.max(held + nodes[source].need);
            held += nodes[source].width;
            nodes[source].readers.push(position);
            nodes[source].waiting += 1;
        }
        nodes.push(Node {
            sources,
            width,
            need,
            is_root: writes,
            ..Node::default()
        });
        positions[id.index()] = Some(position);
    }
    for ((node, &id), reads) in nodes.iter_mut().zip(insts).zip(reads) {
        let escapes = id.lanes().iter().map(|&value| uses.of(value)).sum::<u32>() > reads;
        node.is_root |= escapes || node.readers.is_empty();
        node.waiting += u32::from(escapes);
        positions[id.index()] = None;
    }
    nodes
}

struct Scheduler {
    nodes: Vec<Node>,
    order: Vec<usize>,
}

impl Scheduler {
    fn run(mut self) -> Vec<usize> {
        let mut stack: Vec<usize> = (0..self.nodes.len())
            .rev()
            .filter(|&at| self.nodes[at].is_root)
            .collect();
        while let Some(&top) = stack.last() {
            if self.nodes[top].is_placed {
                stack.pop();
            } else if let Some(source) = self.first_unplaced_source(top) {
                stack.push(source);
            } else {
                self.place_with_followers(top);
            }
        }
        self.order
    }

    fn first_unplaced_source(&self, position: usize) -> Option<usize> {
        self.nodes[position]
            .sources
            .iter()
            .copied()
            .find(|&source| !self.nodes[source].is_placed)
    }

    /// Places `first`, and then each reader of what has been touched that costs no lanes.
    fn place_with_followers(&mut self, first: usize) {
        let mut touched = Vec::new();
        self.place(first, &mut touched);
        while let Some(node) = touched.pop() {
            if self.nodes[node].waiting > MOST_READERS {
                continue;
            }
            for reader in self.nodes[node].readers.clone() {
                for position in self.free_group(reader).unwrap_or_default() {
                    self.place(position, &mut touched);
                }
            }
        }
    }

    fn place(&mut self, position: usize, touched: &mut Vec<usize>) {
        self.order.push(position);
        self.nodes[position].is_placed = true;
        touched.push(position);
        for source in self.nodes[position].sources.clone() {
            self.nodes[source].waiting -= 1;
            touched.push(source);
        }
    }

    /// `reader` and what it lacks, in order, if they are few and free as many lanes as they leave
    /// live.
    fn free_group(&self, reader: usize) -> Option<SmallVec<[usize; MOST_BROUGHT]>> {
        let mut group: SmallVec<[usize; MOST_BROUGHT]> = SmallVec::new();
        let mut work: Positions = smallvec::smallvec![reader];
        while let Some(position) = work.pop() {
            if !self.nodes[position].is_placed && !group.contains(&position) {
                if group.len() == MOST_BROUGHT {
                    return None;
                }
                group.push(position);
                work.extend_from_slice(&self.nodes[position].sources);
            }
        }
        // The old order is one in which each comes after its sources.
        group.sort_unstable();
        let mut reads: SmallVec<[usize; 24]> = group
            .iter()
            .flat_map(|&at| &self.nodes[at].sources)
            .copied()
            .collect();
        reads.sort_unstable();
        let mut freed = 0;
        for of_source in reads.chunk_by(|a, b| a == b) {
            let source = &self.nodes[of_source[0]];
            if source.waiting == of_source.len() as u32 {
                freed += source.width;
            }
        }
        let made: u32 = group.iter().map(|&at| self.nodes[at].width).sum();
        (made <= freed).then_some(group)
    }
}

//! Puts the instructions of one phase into slots: the texture instructions first, and then the
//! arithmetic in its order, each with a later instruction for the other pipe if one is ready.

use std::ops::Range;

use hlslc_vsir::Op;
use hlslc_vsir::ps1::Pipe;
use smallvec::{SmallVec, smallvec};

use super::{Graph, NodeId, Read};
use crate::d3d9::ps1::is_ps_1_4;

/// The nodes that run at once, colour first.
pub(super) type Slot = SmallVec<[NodeId; 2]>;

/// The most constant registers that the two instructions of a slot may read together.
const CONSTANTS_IN_A_PAIR: usize = 3;

/// Which instructions may be brought forward to share a slot.
#[derive(Clone, Copy)]
pub(super) enum Pairing {
    Any,
    /// Only the next one, which lengthens no live range.
    Adjacent,
}

impl Graph {
    pub(super) fn schedule(&self, phase: Range<NodeId>, pairing: Pairing) -> Vec<Slot> {
        let (mut textures, mut waiting): (Vec<NodeId>, Vec<NodeId>) =
            phase.partition(|&id| self.nodes[id].pipe == Pipe::Texture);
        // Stages run in their order. But in `ps_1_4`, what reads a register goes before what may
        // overwrite it.
        textures.sort_by_key(|&id| {
            let node = &self.nodes[id];
            let can_wait = is_ps_1_4(self.profile) && node.sources().next().is_none();
            (can_wait, node.register)
        });
        let mut slots: Vec<Slot> = textures.into_iter().map(|id| smallvec![id]).collect();

        // The first that waits is always ready, since nodes come after those that they read.
        while let [first, later @ ..] = &waiting[..] {
            let candidates = match pairing {
                Pairing::Any => later,
                Pairing::Adjacent => &later[..later.len().min(1)],
            };
            let mut slot: Slot = smallvec![*first];
            slot.extend(
                candidates
                    .iter()
                    .copied()
                    .find(|&id| self.can_pair(*first, id) && self.is_ready(id, &waiting)),
            );
            slot.sort_by_key(|&id| self.nodes[id].pipe == Pipe::Alpha);
            waiting.retain(|id| !slot.contains(id));
            slots.push(slot);
        }
        slots
    }

    /// Whether `id` may run before, or together with, all that is `waiting`.
    fn is_ready(&self, id: NodeId, waiting: &[NodeId]) -> bool {
        let node = &self.nodes[id];
        // An alpha that is pre-coloured goes to `r0`, where an earlier `cnd` has its condition.
        let overwrites_condition = node.pipe == Pipe::Alpha
            && node.register.is_some()
            && waiting
                .iter()
                .any(|&other| other < id && self.nodes[other].is_cnd());
        !overwrites_condition && !node.sources().any(|source| waiting.contains(&source))
    }

    fn can_pair(&self, first: NodeId, second: NodeId) -> bool {
        let pair = [first, second].map(|id| &self.nodes[id]);
        // A `cnd` always gets a slot to itself.
        if pair[0].pipe == pair[1].pipe || pair.iter().any(|node| node.is_cnd()) {
            return false;
        }
        let reads = pair.iter().flat_map(|node| &node.reads).copied();
        let mut fixed: Vec<Read> = reads
            .filter(|read| !matches!(read, Read::Node(..)))
            .collect();
        fixed.dedup();
        let constants = fixed
            .iter()
            .filter(|read| !matches!(read, Read::Leaf(Op::Input(_))));
        constants.count() <= CONSTANTS_IN_A_PAIR
    }
}

//! Finds a register for each node by backtracking, within the limits on what one slot may read.

use std::ops::Range;

use hlslc_vsir::Op;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::ps1::{Pipe, REGISTERS};

use super::schedule::Slot;
use super::{Graph, Half, NodeId, Read};
use crate::d3d9::ps1::texture_read_ports;

/// How many choices of a register are tried in all.
const MOST_TRIES: u32 = 100_000;

/// The most `r` registers that one slot may read, and the most `t` registers.
const READ_PORTS: u32 = 3;

/// By [`Half`]: from the slot that writes it to the last that reads it, which may write it anew.
type LiveRanges = [Option<Range<usize>>; 2];

impl Graph {
    /// By node.
    pub(super) fn find_registers(&self, slots: &[Slot]) -> Option<Vec<u32>> {
        let mut search = Search {
            graph: self,
            slots,
            live_ranges: self.live_ranges(slots),
            registers: self.nodes.iter().map(|node| node.register).collect(),
            r_registers: self.r_registers(),
            tries: 0,
        };
        if !search.assign_from(0) {
            return None;
        }
        search.registers.into_iter().collect()
    }

    /// By node.
    fn live_ranges(&self, slots: &[Slot]) -> Vec<LiveRanges> {
        let mut ranges = vec![LiveRanges::default(); self.nodes.len()];
        for (now, slot) in slots.iter().enumerate() {
            // No texture instruction may write the register of another in its run, nor one that a
            // `texkill` there tests. So those registers are live until the run ends.
            let later_textures = slots[now + 1..]
                .iter()
                .take_while(|it| self.is_texture_slot(it));
            let end_of_textures = now + 1 + later_textures.count();
            for &id in slot {
                let node = &self.nodes[id];
                let is_kill = node.op == Op::Legacy(LegacyOp::Kill);
                ranges[id] = match node.pipe {
                    Pipe::Colour => [Some(now..now + 1), None],
                    Pipe::Alpha => [None, Some(now..now + 1)],
                    Pipe::Texture if is_kill => [None, None],
                    Pipe::Texture => [Some(now..end_of_textures), Some(now..end_of_textures)],
                };
                let read_until = if is_kill { end_of_textures } else { now };
                for &read in &node.reads {
                    if let Read::Node(source, half) = read
                        && let Some(range) = &mut ranges[source][half as usize]
                    {
                        range.end = range.end.max(read_until);
                    }
                }
            }
        }
        for &result in &self.results {
            for range in ranges[result].iter_mut().flatten() {
                range.end = usize::MAX;
            }
        }
        ranges
    }
}

struct Search<'a> {
    graph: &'a Graph,
    slots: &'a [Slot],
    live_ranges: Vec<LiveRanges>,
    /// By node: the choices so far, and the pre-coloured registers.
    registers: Vec<Option<u32>>,
    r_registers: u32,
    tries: u32,
}

impl Search<'_> {
    /// Finds registers for the nodes from `id` on. If it fails, it leaves their choices undone.
    fn assign_from(&mut self, id: NodeId) -> bool {
        let Some(&fixed) = self.registers.get(id) else {
            return true;
        };
        for choice in (0..REGISTERS).filter(|&choice| fixed.is_none_or(|only| only == choice)) {
            self.registers[id] = Some(choice);
            self.tries += 1;
            if self.tries < MOST_TRIES
                && self.is_free(id)
                && self.has_ports()
                && self.assign_from(id + 1)
            {
                return true;
            }
        }
        self.registers[id] = fixed;
        false
    }

    /// Whether `id` interferes with no other node in its register.
    fn is_free(&self, id: NodeId) -> bool {
        let interferes_in = |other: NodeId, half: Half| match (
            &self.live_ranges[id][half as usize],
            &self.live_ranges[other][half as usize],
        ) {
            (Some(a), Some(b)) => a.start < b.end && b.start < a.end,
            _ => false,
        };
        let mut neighbours = (0..self.registers.len())
            .filter(|&other| other != id && self.registers[other] == self.registers[id]);
        !neighbours
            .any(|other| interferes_in(other, Half::Colour) || interferes_in(other, Half::Alpha))
    }

    /// The mask of the registers that `id` reads, as far as they are chosen.
    fn registers_read(&self, id: NodeId) -> u32 {
        let chosen = self.graph.nodes[id]
            .sources()
            .filter_map(|source| self.registers[source]);
        chosen.fold(0, |mask, register| mask | 1u32.unbounded_shl(register))
    }

    /// Whether no slot and no instruction reads more registers of one file than it can.
    fn has_ports(&self) -> bool {
        let t_registers = |mask: u32| (mask >> self.r_registers).count_ones();
        self.slots.iter().all(|slot| {
            let mut of_slot = 0;
            for &id in slot {
                let mask = self.registers_read(id);
                if t_registers(mask) > texture_read_ports(self.graph.profile) {
                    return false;
                }
                of_slot |= mask;
            }
            let r_registers = of_slot.count_ones() - t_registers(of_slot);
            r_registers <= READ_PORTS && t_registers(of_slot) <= READ_PORTS
        })
    }
}

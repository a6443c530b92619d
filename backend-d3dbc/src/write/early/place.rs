//! Pairs colour and alpha instructions into slots, in a way for which there are enough slots and registers.

use hlslc_common::Diag;
use hlslc_common::abilities::Abilities;
use smallvec::SmallVec;

use super::{Pipe, Place, Result, Selector};
use crate::instruction::{File, Instruction};
use crate::opcode::Opcode;

/// The nodes that run at once, colour first.
pub(super) type Slot = SmallVec<[usize; 2]>;

impl Selector<'_> {
    pub(super) fn place(&self, results: [usize; 2]) -> Result<Vec<Instruction>> {
        let split = self.second_phase.unwrap_or(0);
        let attempt = |is_eager| -> Result<_> {
            let phases = [
                self.schedule(0..split, is_eager),
                self.schedule(split..self.nodes.len(), is_eager),
            ];
            phases
                .iter()
                .try_for_each(|phase| self.check_length(phase))?;
            let slots = phases.concat();
            let registers = self.registers(&slots, results)?;
            Ok((slots, phases[0].len(), registers))
        };
        // Running alpha instructions early saves slots, but may take too many registers.
        let (slots, second_phase, registers) =
            attempt(true).or_else(|refusal| attempt(false).or(Err(refusal)))?;
        self.write(&slots, second_phase, &registers)
    }

    fn check_length(&self, phase: &[Slot]) -> Result<()> {
        let texture = phase
            .iter()
            .filter(|slot| self.nodes[slot[0]].pipe == Pipe::Texture)
            .count();
        let (arithmetic, stages) = (
            phase.len() - texture,
            Abilities::of(self.program.profile).samplers as usize,
        );
        match (texture > stages, arithmetic > 8) {
            (true, _) => self.refuse(
                Diag::TooManyTextureInstructions,
                &format!("has {stages} texture instruction slots, but the shader needs {texture}"),
            ),
            (_, true) => self.refuse(
                Diag::TooManyArithmeticInstructions,
                &format!("has 8 arithmetic instruction slots, but the shader needs {arithmetic}"),
            ),
            _ => Ok(()),
        }
    }

    fn schedule(&self, phase: std::ops::Range<usize>, is_eager: bool) -> Vec<Slot> {
        let nodes = &self.nodes;
        let (mut textures, mut waiting): (Vec<usize>, Vec<usize>) =
            phase.partition(|&id| nodes[id].pipe == Pipe::Texture);
        // In `ps_1_4`, what reads a register goes before what may overwrite it.
        let reads_node = |id: usize| {
            nodes[id]
                .operands
                .iter()
                .any(|it| matches!(it.place, Place::Node(_)))
        };
        textures.sort_by_key(|&id| (self.is_ps_1_4() && !reads_node(id), nodes[id].register));
        let mut slots: Vec<Slot> = textures
            .into_iter()
            .map(|id| smallvec::smallvec![id])
            .collect();
        while let Some(&first) = waiting.first() {
            let is_ready = |id: usize| {
                let overwrites_condition =
                    nodes[id].pipe == Pipe::Alpha && nodes[id].register.is_some();
                let blocks = |&other: &usize| {
                    nodes[id]
                        .operands
                        .iter()
                        .any(|it| it.place == Place::Node(other))
                        || (overwrites_condition
                            && other < id
                            && nodes[other].opcode == Opcode::Cnd)
                };
                !waiting.iter().any(blocks)
            };
            let can_pair = |&id: &usize| {
                let constants = [first, id]
                    .into_iter()
                    .flat_map(|it| &nodes[it].operands)
                    .filter(|it| !matches!(it.place, Place::Node(_)));
                let has_cnd = nodes[id].opcode == Opcode::Cnd || nodes[first].opcode == Opcode::Cnd;
                let mut places: Vec<Place> = constants.map(|it| it.place).collect();
                places.dedup();
                let is_file = |file| move |place: &&Place| matches!(place, Place::Fixed(it) if it.file == file);
                nodes[id].pipe != nodes[first].pipe
                    && !has_cnd
                    && is_ready(id)
                    && places.len() - places.iter().filter(is_file(File::Input)).count() <= 3
            };
            let partner = waiting
                .iter()
                .skip(1)
                .take(if is_eager { usize::MAX } else { 1 })
                .copied()
                .find(can_pair);
            let mut slot: Slot = [first].into_iter().chain(partner).collect();
            slot.sort_by_key(|&id| nodes[id].pipe == Pipe::Alpha);
            waiting.retain(|id| !slot.contains(id));
            slots.push(slot);
        }
        slots
    }
}

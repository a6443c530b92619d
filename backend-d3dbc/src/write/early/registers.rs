//! Finds a register for each node by search, within the limits on what one slot may read.

use hlslc_common::Diag;
use hlslc_common::abilities::Abilities;

use super::place::Slot;
use super::{Node, Pipe, Place, Result, Selector};
use crate::instruction::{File, Register};
use crate::opcode::Opcode;

/// How many choices of a register are tried in all.
const MOST_TRIES: u32 = 100_000;

impl Selector<'_> {
    /// By node. The `results` live to the end.
    pub(super) fn registers(&self, slots: &[Slot], results: [usize; 2]) -> Result<Vec<Register>> {
        // By node and half: the slot that writes it, and the last that reads it.
        let mut lives = vec![[None; 2]; self.nodes.len()];
        for (now, slot) in slots.iter().enumerate() {
            for &id in slot {
                let Node {
                    pipe,
                    opcode,
                    ref operands,
                    ..
                } = self.nodes[id];
                // No texture instruction may have the register of another, or of one that only tests.
                let until = (now..slots.len())
                    .take_while(|&it| it == now || self.nodes[slots[it][0]].pipe == Pipe::Texture)
                    .count();
                let life = Some((now, now + if pipe == Pipe::Texture { until } else { 1 }));
                let writes = opcode != Opcode::TexKill || operands.is_empty();
                lives[id] = [
                    life.filter(|_| writes && pipe != Pipe::Alpha),
                    life.filter(|_| writes && pipe != Pipe::Colour),
                ];
                for operand in operands {
                    if let Place::Node(source) = operand.place
                        && let Some((_, end)) =
                            &mut lives[source][usize::from(operand.component == Some(3))]
                    {
                        *end = (*end).max(if opcode == Opcode::TexKill {
                            now + until
                        } else {
                            now
                        });
                    }
                }
            }
        }
        results.iter().for_each(|&id| {
            lives[id]
                .iter_mut()
                .flatten()
                .for_each(|life| life.1 = usize::MAX)
        });
        let temps = (0..Abilities::of(self.program.profile).temps as u16)
            .map(|number| Register::new(File::Temp, number));
        let choices = temps.chain(
            (0..if self.is_ps_1_4() { 0 } else { 4 })
                .map(|number| Register::new(File::Texture, number)),
        );
        let mut search = Search {
            selector: self,
            slots,
            lives,
            choices: choices.collect(),
            registers: self.nodes.iter().map(|node| node.register).collect(),
            tries: 0,
        };
        if !search.assign_from(0) {
            return self.refuse(
                Diag::TooManyTemporaries,
                "has too few temporary registers for this shader",
            );
        }
        Ok(search.registers.into_iter().flatten().collect())
    }
}

struct Search<'a> {
    selector: &'a Selector<'a>,
    slots: &'a [Slot],
    lives: Vec<[Option<(usize, usize)>; 2]>,
    choices: Vec<Register>,
    /// By node.
    registers: Vec<Option<Register>>,
    tries: u32,
}

impl Search<'_> {
    /// Finds registers for the nodes from `id` on.
    fn assign_from(&mut self, id: usize) -> bool {
        let Some(&fixed) = self.registers.get(id) else {
            return true;
        };
        for choice in 0..if fixed.is_some() {
            1
        } else {
            self.choices.len()
        } {
            self.registers[id] = fixed.or(Some(self.choices[choice]));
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

    fn is_free(&self, id: usize) -> bool {
        let meets = |other: usize| {
            let mut halves = self.lives[id]
                .iter()
                .zip(self.lives[other])
                .filter_map(|(a, b)| a.zip(b));
            halves.any(|(a, b)| a.0 < b.1 && b.0 < a.1)
        };
        !(0..self.lives.len())
            .any(|other| other != id && self.registers[other] == self.registers[id] && meets(other))
    }

    /// Whether no slot reads more registers of one file than it can, as far as they are chosen.
    fn has_ports(&self) -> bool {
        let count = |ids: &[usize], file: File| {
            let operands = ids.iter().flat_map(|&id| &self.selector.nodes[id].operands);
            let read = operands.filter_map(|it| {
                if let Place::Node(id) = it.place {
                    self.registers[id]
                } else {
                    None
                }
            });
            read.filter(|it| it.file == file)
                .fold(0u8, |mask, it| mask | 1 << it.number)
                .count_ones()
        };
        let texels = if self.selector.version.minor < 2 {
            2
        } else {
            3
        };
        self.slots.iter().all(|slot| {
            count(slot, File::Temp) <= 3
                && count(slot, File::Texture) <= 3
                && slot.iter().all(|&id| count(&[id], File::Texture) <= texels)
        })
    }
}

//! Pairs colour and alpha instructions into slots, finds their registers by search, and writes them.

use hlslc_common::abilities::Abilities;
use hlslc_common::reflection::{Bank, ResourceFlags};
use smallvec::SmallVec;

use super::{Node, Operand, Pipe, Place, Result, Selector};
use crate::opcode::Opcode;
use crate::shader::{Destination, File, Instruction, Modifier, Register, Source, Swizzle};

/// The nodes that run at once, colour first.
type Slot = SmallVec<[usize; 2]>;

/// How many choices of a register are tried in all.
const MOST_TRIES: u32 = 100_000;

impl Selector<'_> {
    pub(super) fn place(&self, results: [usize; 2]) -> Result<Vec<Instruction>> {
        let split = self.second_phase.unwrap_or(0);
        // Running alpha instructions early saves slots, but may take too many registers.
        let mut refusal = None;
        for is_eager in [true, false] {
            let phases = [self.schedule(0..split, is_eager), self.schedule(split..self.nodes.len(), is_eager)];
            let slots = phases.concat();
            let placed = phases
                .iter()
                .try_for_each(|phase| self.check_length(phase))
                .and_then(|()| self.registers(&slots, results));
            match placed {
                Ok(registers) => return self.write(&slots, phases[0].len(), &registers),
                Err(new) => refusal = refusal.or(Some(new)),
            }
        }
        refusal.map_or(Ok(Vec::new()), Err)
    }

    fn check_length(&self, phase: &[Slot]) -> Result<()> {
        let texture = phase.iter().filter(|slot| self.nodes[slot[0]].pipe == Pipe::Texture).count();
        let (arithmetic, stages) = (phase.len() - texture, Abilities::of(self.program.profile).samplers as usize);
        match (texture > stages, arithmetic > 8) {
            (true, _) => {
                self.refuse(5233, &format!("has {stages} texture instruction slots, but the shader needs {texture}"))
            }
            (_, true) => {
                self.refuse(5608, &format!("has 8 arithmetic instruction slots, but the shader needs {arithmetic}"))
            }
            _ => Ok(()),
        }
    }

    fn schedule(&self, phase: std::ops::Range<usize>, is_eager: bool) -> Vec<Slot> {
        let nodes = &self.nodes;
        let (mut textures, mut waiting): (Vec<usize>, Vec<usize>) =
            phase.partition(|&id| nodes[id].pipe == Pipe::Texture);
        // In `ps_1_4`, what reads a register goes before what may overwrite it.
        let reads_node = |id: usize| nodes[id].operands.iter().any(|it| matches!(it.place, Place::Node(_)));
        textures.sort_by_key(|&id| (self.is_latest() && !reads_node(id), nodes[id].register));
        let mut slots: Vec<Slot> = textures.into_iter().map(|id| smallvec::smallvec![id]).collect();
        while let Some(&first) = waiting.first() {
            let is_ready = |id: usize| {
                let overwrites_condition = nodes[id].pipe == Pipe::Alpha && nodes[id].register.is_some();
                let blocks = |&other: &usize| {
                    nodes[id].operands.iter().any(|it| it.place == Place::Node(other))
                        || (overwrites_condition && other < id && nodes[other].opcode == Opcode::Cnd)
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
            let partner = waiting.iter().skip(1).take(if is_eager { usize::MAX } else { 1 }).copied().find(can_pair);
            let mut slot: Slot = [first].into_iter().chain(partner).collect();
            slot.sort_by_key(|&id| nodes[id].pipe == Pipe::Alpha);
            waiting.retain(|id| !slot.contains(id));
            slots.push(slot);
        }
        slots
    }

    fn registers(&self, slots: &[Slot], results: [usize; 2]) -> Result<Vec<Register>> {
        // By node and half: the slot that writes it, and the last that reads it.
        let mut lives = vec![[None; 2]; self.nodes.len()];
        for (now, slot) in slots.iter().enumerate() {
            for &id in slot {
                let Node { pipe, opcode, ref operands, .. } = self.nodes[id];
                // No texture instruction may have the register of another, or of one that only tests.
                let until = (now..slots.len())
                    .take_while(|&it| it == now || self.nodes[slots[it][0]].pipe == Pipe::Texture)
                    .count();
                let life = Some((now, now + if pipe == Pipe::Texture { until } else { 1 }));
                let writes = opcode != Opcode::TexKill || operands.is_empty();
                lives[id] =
                    [life.filter(|_| writes && pipe != Pipe::Alpha), life.filter(|_| writes && pipe != Pipe::Colour)];
                for operand in operands {
                    if let Place::Node(source) = operand.place
                        && let Some((_, end)) = &mut lives[source][usize::from(operand.component == Some(3))]
                    {
                        *end = (*end).max(if opcode == Opcode::TexKill { now + until } else { now });
                    }
                }
            }
        }
        results.iter().for_each(|&id| lives[id].iter_mut().flatten().for_each(|life| life.1 = usize::MAX));
        let temps =
            (0..Abilities::of(self.program.profile).temps as u16).map(|number| Register::new(File::Temp, number));
        let choices =
            temps.chain((0..if self.is_latest() { 0 } else { 4 }).map(|number| Register::new(File::Texture, number)));
        let mut search = Search {
            selector: self,
            slots,
            lives,
            choices: choices.collect(),
            registers: self.nodes.iter().map(|node| node.register).collect(),
            tries: 0,
        };
        if !search.from(0) {
            return self.refuse(4505, "has too few temporary registers for this shader");
        }
        Ok(search.registers.into_iter().flatten().collect())
    }

    fn write(&self, slots: &[Slot], second_phase: usize, registers: &[Register]) -> Result<Vec<Instruction>> {
        let (mut code, mut literals) = (Vec::new(), Literals { selector: self, registers: Vec::new() });
        for (now, slot) in slots.iter().enumerate() {
            code.extend((now > 0 && now == second_phase).then(|| Instruction::new(Opcode::Phase, None, &[])));
            for (half, &id) in slot.iter().enumerate() {
                let node = &self.nodes[id];
                let sources: Result<SmallVec<[Source; 3]>> =
                    node.operands.iter().map(|&it| literals.source(it, registers)).collect();
                let mask = match (node.pipe, node.opcode) {
                    (Pipe::Alpha, _) => 8,
                    (Pipe::Colour, _) => 7,
                    (_, Opcode::TexCoord) if self.is_latest() => 7,
                    _ => 15,
                };
                let to =
                    Destination { saturate: node.saturate, shift: node.shift, ..Destination::new(registers[id], mask) };
                let instruction = match (node.opcode, &sources?[..]) {
                    (Opcode::TexKill, [tested]) => {
                        Instruction::new(node.opcode, Some(Destination::new(tested.register, 15)), &[])
                    }
                    (opcode, sources) => {
                        Instruction { coissue: half == 1, ..Instruction::new(opcode, Some(to), sources) }
                    }
                };
                match code.last_mut().filter(|colour| half == 1 && is_other_half(colour, &instruction)) {
                    Some(Instruction { destination: Some(to), .. }) => to.mask = 15,
                    _ => code.push(instruction),
                }
            }
        }
        let define = |(number, words): (u16, [Option<f32>; 4])| Instruction {
            literal: words.map(|word| word.unwrap_or(0.0).to_bits()),
            ..Instruction::new(Opcode::Def, Some(Destination::new(Register::new(File::Constant, number), 15)), &[])
        };
        Ok(literals.registers.into_iter().map(define).chain(code).collect())
    }
}

/// Whether `alpha` is what `colour` would do with a whole mask.
fn is_other_half(colour: &Instruction, alpha: &Instruction) -> bool {
    let on_alpha = |source: &Source| Source { swizzle: Swizzle::replicate(source.swizzle.get(3)), ..*source };
    colour.opcode == alpha.opcode
        && colour.destination.map(|to| Destination { mask: 8, ..to }) == alpha.destination
        && colour.sources.iter().map(on_alpha).eq(alpha.sources.iter().copied())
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
    fn from(&mut self, id: usize) -> bool {
        let Some(&fixed) = self.registers.get(id) else { return true };
        for choice in 0..if fixed.is_some() { 1 } else { self.choices.len() } {
            self.registers[id] = fixed.or(Some(self.choices[choice]));
            self.tries += 1;
            if self.tries < MOST_TRIES && self.is_free(id) && self.has_ports() && self.from(id + 1) {
                return true;
            }
        }
        self.registers[id] = fixed;
        false
    }

    fn is_free(&self, id: usize) -> bool {
        let meets = |other: usize| {
            let mut halves = self.lives[id].iter().zip(self.lives[other]).filter_map(|(a, b)| a.zip(b));
            halves.any(|(a, b)| a.0 < b.1 && b.0 < a.1)
        };
        !(0..self.lives.len()).any(|other| other != id && self.registers[other] == self.registers[id] && meets(other))
    }

    /// Whether no slot reads more registers of one file than it can, as far as they are chosen.
    fn has_ports(&self) -> bool {
        let count = |ids: &[usize], file: File| {
            let operands = ids.iter().flat_map(|&id| &self.selector.nodes[id].operands);
            let read = operands.filter_map(|it| if let Place::Node(id) = it.place { self.registers[id] } else { None });
            read.filter(|it| it.file == file).fold(0u8, |mask, it| mask | 1 << it.number).count_ones()
        };
        let texels = if self.selector.version.minor < 2 { 2 } else { 3 };
        self.slots.iter().all(|slot| {
            count(slot, File::Temp) <= 3
                && count(slot, File::Texture) <= 3
                && slot.iter().all(|&id| count(&[id], File::Texture) <= texels)
        })
    }
}

struct Literals<'a> {
    selector: &'a Selector<'a>,
    registers: Vec<(u16, [Option<f32>; 4])>,
}

impl Literals<'_> {
    fn source(&mut self, operand: Operand, registers: &[Register]) -> Result<Source> {
        let register = match operand.place {
            Place::Node(id) => registers[id],
            Place::Fixed(register) => register,
            Place::Literal([x, ..]) if operand.component.is_some() => self.define([None, None, None, Some(x)])?,
            Place::Literal([x, y, z]) => self.define([Some(x), Some(y), Some(z), None])?,
        };
        let whole =
            if operand.modifier == Modifier::DivideByW { Swizzle::new([0, 1, 3, 3]) } else { Swizzle::IDENTITY };
        Ok(Source {
            swizzle: operand.component.map_or(whole, Swizzle::replicate),
            modifier: operand.modifier,
            ..register.into()
        })
    }

    fn define(&mut self, words: [Option<f32>; 4]) -> Result<Register> {
        let holds = |held: &[Option<f32>; 4], may_add: bool| {
            held.iter().zip(words).all(|(&held, word)| word.is_none() || held == word || (may_add && held.is_none()))
        };
        let found =
            [false, true].into_iter().find_map(|may_add| self.registers.iter().position(|it| holds(&it.1, may_add)));
        if found.is_none() {
            let program = self.selector.program;
            let is_bound = |number: u32| {
                let mut used =
                    program.resources.iter().map(|(_, it)| it).filter(|it| !it.flags.contains(ResourceFlags::UNUSED));
                used.any(|it| {
                    it.bank == Bank::LegacyFloat
                        && it.register.is_some_and(|first| (first..first + it.count).contains(&number))
                })
            };
            let mut numbers =
                self.registers.last().map_or(0, |last| u32::from(last.0) + 1)..Abilities::of(program.profile).constants;
            let Some(number) = numbers.find(|&number| !is_bound(number)) else {
                return self.selector.refuse(5589, "has 8 `c` registers, and the shader needs more");
            };
            self.registers.push((number as u16, [None; 4]));
        }
        let position = found.unwrap_or(self.registers.len() - 1);
        let (number, held) = &mut self.registers[position];
        held.iter_mut().zip(words).for_each(|(held, word)| *held = held.or(word));
        Ok(Register::new(File::Constant, *number))
    }
}

//! Writes the slots as instructions, and defines the literals that they read.

use hlslc_common::Diag;
use hlslc_common::abilities::Abilities;
use smallvec::SmallVec;

use super::place::Slot;
use super::{Operand, Pipe, Place, Result, Selector};
use crate::instruction::{Destination, File, Instruction, Modifier, Register, Source, Swizzle};
use crate::opcode::Opcode;
use crate::write::filled_constants;

impl Selector<'_> {
    pub(super) fn write(
        &self,
        slots: &[Slot],
        second_phase: usize,
        registers: &[Register],
    ) -> Result<Vec<Instruction>> {
        let (mut code, mut literals) = (
            Vec::new(),
            Literals {
                selector: self,
                registers: Vec::new(),
            },
        );
        for (now, slot) in slots.iter().enumerate() {
            code.extend(
                (now > 0 && now == second_phase)
                    .then(|| Instruction::new(Opcode::Phase, None, &[])),
            );
            for (half, &id) in slot.iter().enumerate() {
                let node = &self.nodes[id];
                let sources: Result<SmallVec<[Source; 3]>> = node
                    .operands
                    .iter()
                    .map(|&it| literals.source(it, registers))
                    .collect();
                let mask = match (node.pipe, node.opcode) {
                    (Pipe::Alpha, _) => 8,
                    (Pipe::Colour, _) => 7,
                    (_, Opcode::TexCoord) if self.is_ps_1_4() => 7,
                    _ => 15,
                };
                let to = Destination {
                    saturate: node.saturate,
                    shift: node.shift,
                    ..Destination::new(registers[id], mask)
                };
                let instruction = match (node.opcode, &sources?[..]) {
                    (Opcode::TexKill, [tested]) => Instruction::new(
                        node.opcode,
                        Some(Destination::new(tested.register, 15)),
                        &[],
                    ),
                    (opcode, sources) => Instruction {
                        coissue: half == 1,
                        ..Instruction::new(opcode, Some(to), sources)
                    },
                };
                match code
                    .last_mut()
                    .filter(|colour| half == 1 && is_other_half(colour, &instruction))
                {
                    Some(Instruction {
                        destination: Some(to),
                        ..
                    }) => to.mask = 15,
                    _ => code.push(instruction),
                }
            }
        }
        let define = |(number, words): (u16, [Option<f32>; 4])| {
            let literal = words.map(|word| word.unwrap_or(0.0).to_bits());
            Instruction::define(Opcode::Def, Register::new(File::Constant, number), literal)
        };
        Ok(literals
            .registers
            .into_iter()
            .map(define)
            .chain(code)
            .collect())
    }
}

/// Whether `alpha` is what `colour` would do with a whole mask.
fn is_other_half(colour: &Instruction, alpha: &Instruction) -> bool {
    let on_alpha = |source: &Source| Source {
        swizzle: Swizzle::replicate(source.swizzle.get(3)),
        ..*source
    };
    colour.opcode == alpha.opcode
        && colour.destination.map(|to| Destination { mask: 8, ..to }) == alpha.destination
        && colour
            .sources
            .iter()
            .map(on_alpha)
            .eq(alpha.sources.iter().copied())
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
            Place::Literal([x, ..]) if operand.component.is_some() => {
                self.define([None, None, None, Some(x)])?
            }
            Place::Literal([x, y, z]) => self.define([Some(x), Some(y), Some(z), None])?,
        };
        let whole = if operand.modifier == Modifier::DivideByW {
            Swizzle::new([0, 1, 3, 3])
        } else {
            Swizzle::IDENTITY
        };
        Ok(Source {
            swizzle: operand.component.map_or(whole, Swizzle::replicate),
            modifier: operand.modifier,
            ..register.into()
        })
    }

    fn define(&mut self, words: [Option<f32>; 4]) -> Result<Register> {
        let holds = |held: &[Option<f32>; 4], may_add: bool| {
            held.iter()
                .zip(words)
                .all(|(&held, word)| word.is_none() || held == word || (may_add && held.is_none()))
        };
        let found = [false, true]
            .into_iter()
            .find_map(|may_add| self.registers.iter().position(|it| holds(&it.1, may_add)));
        if found.is_none() {
            let program = self.selector.program;
            let is_bound = |number: u32| filled_constants(program).any(|it| it.contains(&number));
            let mut numbers = self
                .registers
                .last()
                .map_or(0, |last| u32::from(last.0) + 1)
                ..Abilities::of(program.profile).constants;
            let Some(number) = numbers.find(|&number| !is_bound(number)) else {
                return self.selector.refuse(
                    Diag::TooManyPixelConstants,
                    "has 8 `c` registers, and the shader needs more",
                );
            };
            self.registers.push((number as u16, [None; 4]));
        }
        let position = found.unwrap_or(self.registers.len() - 1);
        let (number, held) = &mut self.registers[position];
        held.iter_mut()
            .zip(words)
            .for_each(|(held, word)| *held = held.or(word));
        Ok(Register::new(File::Constant, *number))
    }
}

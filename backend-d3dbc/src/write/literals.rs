//! Packs literals and constant arrays into the `c` registers that no uniform has.
//!
//! The literals of one instruction share a register. Swizzles and negation let instructions share them too.
//! Numbers that `#pragma def` promises need no definition.

use std::cmp::Reverse;
use std::ops::Range;

use hlslc_common::abilities::{Abilities, Can, SWIZZLES};
use hlslc_common::reflection::RegisterClass;
use hlslc_vsir::VariableId;
use smallvec::SmallVec;

use super::{Fault, Writer, filled_constants, preset_constants, uniform_registers};
use crate::instruction::{File, Instruction, Modifier, Register, Swizzle};
use crate::opcode::Opcode;

/// The bits at each place of an operand, or in each component of a register.
type Words = [Option<u32>; 4];

const SIGN: u32 = 1 << 31;
/// Only the newest registers are searched for room, which keeps packing linear.
const MOST_SEARCHED: usize = 256;

struct Request {
    instruction: usize,
    /// Each literal source with its position, those with the most different values first.
    operands: SmallVec<[(usize, Words); 3]>,
    /// They take no swizzle or modifier.
    is_exact: bool,
}

#[derive(Default)]
pub(super) struct Literals {
    requests: Vec<Request>,
    /// Each constant array with its registers.
    tables: Vec<(VariableId, Range<u32>)>,
}

fn variety(words: &Words) -> usize {
    (0..4)
        .filter(|&place| words[place].is_some() && !words[..place].contains(&words[place]))
        .count()
}

impl Literals {
    pub fn request(&mut self, instruction: usize, operands: &[(usize, Words)], is_exact: bool) {
        let mut operands: SmallVec<[_; 3]> = operands.into();
        operands.sort_by_key(|operand| Reverse(variety(&operand.1)));
        self.requests.push(Request {
            instruction,
            operands,
            is_exact,
        });
    }
}

/// A register's contents, and how each operand of a request reads them.
type Fit = (Words, SmallVec<[(Swizzle, Modifier); 3]>);

/// Finds or makes room for `words` in `held`, and gives the component of each place.
fn seat(
    abilities: &Abilities,
    held: Words,
    words: Words,
    is_exact: bool,
) -> Option<(Words, Swizzle)> {
    let through = |swizzle: [u8; 4]| {
        let mut held = held;
        let mut pairs = words
            .iter()
            .zip(swizzle)
            .filter_map(|(&word, component)| Some((word?, usize::from(component))));
        pairs
            .all(|(word, component)| *held[component].get_or_insert(word) == word)
            .then(|| (held, Swizzle::new(swizzle)))
    };
    if is_exact {
        return through(SWIZZLES[0]);
    }
    if !abilities.can(Can::SWIZZLE) && variety(&words) > 1 {
        return SWIZZLES
            .into_iter()
            .filter_map(through)
            .min_by_key(|fit| fit.0.iter().flatten().count());
    }
    let (mut held, mut wanted) = (held, [None; 4]);
    for (place, word) in words
        .into_iter()
        .enumerate()
        .filter(|(_, word)| word.is_some())
    {
        let component = held
            .iter()
            .position(|&it| it == word)
            .or_else(|| held.iter().position(Option::is_none))?;
        (held[component], wanted[place]) = (word, Some(component as u8));
    }
    Some((held, Swizzle::new(abilities.swizzle(wanted)?)))
}

fn fit(abilities: &Abilities, mut held: Words, request: &Request, is_signed: bool) -> Option<Fit> {
    let mut reads = SmallVec::new();
    for &(_, words) in &request.operands {
        let signs = [(0, Modifier::None), (SIGN, Modifier::Negate)]
            .into_iter()
            .take(1 + usize::from(is_signed));
        let seats = signs.filter_map(|(sign, modifier)| {
            Some((
                seat(
                    abilities,
                    held,
                    words.map(|word| Some(word? ^ sign)),
                    request.is_exact,
                )?,
                modifier,
            ))
        });
        let ((contents, swizzle), modifier) =
            seats.min_by_key(|it| it.0.0.iter().flatten().count())?;
        held = contents;
        reads.push((swizzle, modifier));
    }
    Some((held, reads))
}

impl Writer<'_> {
    /// The `c` registers that uniforms and constant arrays have, in order.
    fn taken(&self) -> Vec<Range<u32>> {
        let uniforms = filled_constants(self.program);
        let mut taken: Vec<_> = uniforms
            .chain(self.literals.tables.iter().map(|table| table.1.clone()))
            .collect();
        taken.sort_by_key(|range| range.start);
        taken
    }

    /// The registers whose numbers `#pragma def` gives. Like FXC, this relies only on those in a row from `c0` on.
    fn presets(&self) -> Vec<(u32, Words)> {
        let preset = |number: u32| {
            let (_, words) = preset_constants(self.program)
                .filter(|preset| preset.0 == number)
                .last()?;
            let is_uniform = uniform_registers(self.program, RegisterClass::LegacyFloat)
                .any(|it| it.contains(&number));
            (!is_uniform).then_some((number, words.map(Some)))
        };
        (0..).map_while(preset).collect()
    }

    /// The first register of a constant array.
    pub(super) fn table(&mut self, variable: VariableId) -> u32 {
        let known = self
            .literals
            .tables
            .iter()
            .find(|table| table.0 == variable)
            .map(|table| table.1.start);
        known.unwrap_or_else(|| {
            let rows = self.program.variables[variable].rows;
            let first = first_gap(&self.taken(), 0, rows);
            self.literals.tables.push((variable, first..first + rows));
            first
        })
    }

    /// Completes the sources that are literals, and gives the definitions.
    pub(super) fn define_literals(&mut self) -> Result<Vec<Instruction>, Fault> {
        let (taken, mut requests) = (self.taken(), std::mem::take(&mut self.literals.requests));
        let mut registers = self.presets();
        let preset_count = registers.len();
        requests.sort_by_key(|it| {
            Reverse((
                it.is_exact,
                it.operands.iter().map(|it| variety(&it.1)).sum::<usize>(),
            ))
        });
        for mut request in requests {
            let instruction = &mut self.code[request.instruction];
            let to = instruction.destination.map(|to| to.register.file);
            let is_bare = matches!(to, Some(File::Colour | File::Depth))
                && !self.abilities.can(Can::WRITE_OUTPUTS);
            request.is_exact |= is_bare && to == Some(File::Colour);
            let is_signed = !(request.is_exact
                || is_bare
                || matches!(
                    instruction.opcode,
                    Opcode::Tex | Opcode::TexLdl | Opcode::TexLdd | Opcode::Dsx | Opcode::Dsy
                ));
            let fits = registers
                .iter()
                .enumerate()
                .rev()
                .take(MOST_SEARCHED)
                .filter_map(|(position, &(_, held))| {
                    let fit = fit(&self.abilities, held, &request, is_signed)?;
                    Some((
                        fit.0.iter().flatten().count() - held.iter().flatten().count(),
                        position,
                        fit,
                    ))
                });
            let (position, (held, reads)) = match fits.min_by_key(|it| (it.0, it.1)) {
                Some((_, position, fit)) => (position, fit),
                None => {
                    registers.push((
                        first_gap(&taken, registers.last().map_or(0, |last| last.0 + 1), 1),
                        [None; 4],
                    ));
                    let fit = fit(&self.abilities, [None; 4], &request, false);
                    (
                        registers.len() - 1,
                        fit.ok_or("the literals of an instruction do not fit one register")?,
                    )
                }
            };
            registers[position].1 = held;
            for (&(source, _), (swizzle, modifier)) in request.operands.iter().zip(reads) {
                let source = &mut instruction.sources[source];
                source.register.number = u16::try_from(registers[position].0).unwrap_or(u16::MAX);
                (source.swizzle, source.modifier) = (swizzle, modifier);
            }
        }
        let rows = self.literals.tables.iter().flat_map(|(variable, numbers)| {
            numbers
                .clone()
                .zip(self.program.variables[*variable].initial.iter().copied())
        });
        let definitions = rows.chain(
            registers
                .into_iter()
                .skip(preset_count)
                .map(|(number, held)| (number, held.map(Option::unwrap_or_default))),
        );
        let define = |(number, literal): (u32, [u32; 4])| {
            let register = Register::new(File::Constant, u16::try_from(number).unwrap_or(u16::MAX));
            Instruction::define(Opcode::Def, register, literal)
        };
        Ok(definitions.map(define).collect())
    }
}

/// The first of `count` registers in a row, from `from` on, that are in none of the sorted ranges `taken`.
fn first_gap(taken: &[Range<u32>], from: u32, count: u32) -> u32 {
    taken.iter().fold(from, |first, range| {
        if range.start < first + count {
            first.max(range.end)
        } else {
            first
        }
    })
}

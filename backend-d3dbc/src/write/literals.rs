//! Lays out the constant pool: the `def` registers for literals and constant arrays, among the `c`
//! registers that no uniform has. No instruction is added or moved for it.
//!
//! An instruction can read one `c` register, so its literals must share one, and `limit-read-ports`
//! has made sure that they can. Swizzles and negation let instructions share registers too. This is
//! bin packing, by best fit, with the most constrained instructions first. Numbers that
//! `#pragma def` promises need no definition.

use std::cmp::Reverse;
use std::ops::Range;

use hlslc_common::abilities::{Abilities, Can, SWIZZLES};
use hlslc_common::reflection::RegisterClass;
use hlslc_vsir::VariableId;
use smallvec::SmallVec;

use super::operands::Swizzling;
use super::{Fault, Preset, Writer, filled_constants, uniform_registers};
use crate::instruction::{File, Instruction, Modifier, Register, Swizzle};
use crate::opcode::Opcode;

/// The bits in each component of a register, or those that an operand wants there.
type Words = [Option<u32>; 4];

const SIGN: u32 = 1 << 31;

/// Only the newest registers are searched for room, which keeps packing linear.
const MOST_SEARCHED: usize = 256;

/// A source of an instruction that is a literal.
#[derive(Clone, Copy)]
pub(super) struct LiteralSource {
    pub position: usize,
    pub words: Words,
}

/// The literals that have to share one register.
struct Request {
    /// The position of their instruction in the code.
    instruction: usize,
    /// Those with the most different values first.
    sources: SmallVec<[LiteralSource; 3]>,
    swizzling: Swizzling,
    can_negate: bool,
}

struct Table {
    variable: VariableId,
    registers: Range<u32>,
}

/// What the code has asked for so far.
#[derive(Default)]
pub(super) struct Literals {
    requests: Vec<Request>,
    tables: Vec<Table>,
}

impl Literals {
    pub fn request(
        &mut self,
        instruction: usize,
        mut sources: SmallVec<[LiteralSource; 3]>,
        swizzling: Swizzling,
    ) {
        sources.sort_by_key(|source| Reverse(count_different(&source.words)));
        let can_negate = swizzling == Swizzling::Allowed;
        self.requests.push(Request {
            instruction,
            sources,
            swizzling,
            can_negate,
        });
    }
}

fn count_different(words: &Words) -> usize {
    let is_new = |&at: &usize| words[at].is_some() && !words[..at].contains(&words[at]);
    (0..4).filter(is_new).count()
}

fn count_used(words: &Words) -> usize {
    words.iter().flatten().count()
}

/// How a source reads its words from a register.
#[derive(Clone, Copy)]
struct Reading {
    /// What the register then holds.
    contents: Words,
    swizzle: Swizzle,
    modifier: Modifier,
}

/// How the sources of a request read one register.
struct Fit {
    contents: Words,
    readings: SmallVec<[Reading; 3]>,
}

/// Puts `words` where `swizzle` reads them, unless other words are there.
fn read_through(mut contents: Words, words: Words, swizzle: [u8; 4]) -> Option<Reading> {
    for (word, component) in words.into_iter().zip(swizzle) {
        if let Some(word) = word
            && *contents[usize::from(component)].get_or_insert(word) != word
        {
            return None;
        }
    }
    Some(Reading {
        contents,
        swizzle: Swizzle::new(swizzle),
        modifier: Modifier::None,
    })
}

/// Finds `words` among `contents`, or makes room for them.
fn find_room(
    abilities: &Abilities,
    mut contents: Words,
    words: Words,
    swizzling: Swizzling,
) -> Option<Reading> {
    if swizzling == Swizzling::Forbidden {
        return read_through(contents, words, SWIZZLES[0]);
    }
    if !abilities.can(Can::SWIZZLE) && count_different(&words) > 1 {
        let readings = SWIZZLES
            .into_iter()
            .filter_map(|it| read_through(contents, words, it));
        return readings.min_by_key(|reading| count_used(&reading.contents));
    }
    let mut wanted = [None; 4];
    for (wanted, word) in wanted
        .iter_mut()
        .zip(words)
        .filter(|(_, word)| word.is_some())
    {
        let known = contents.iter().position(|&held| held == word);
        let component = known.or_else(|| contents.iter().position(Option::is_none))?;
        contents[component] = word;
        *wanted = Some(component as u8);
    }
    let swizzle = Swizzle::new(abilities.swizzle(wanted)?);
    Some(Reading {
        contents,
        swizzle,
        modifier: Modifier::None,
    })
}

impl Request {
    /// Adds the limits of the instruction, now that it is known.
    fn constrain(&mut self, instruction: &Instruction, abilities: &Abilities) {
        use Opcode::{Dsx, Dsy, Tex, TexLdd, TexLdl};
        if matches!(instruction.opcode, Tex | TexLdl | TexLdd | Dsx | Dsy) {
            self.can_negate = false;
        }
        // Here only a plain `mov` writes an output.
        if !abilities.can(Can::WRITE_OUTPUTS)
            && let Some(file @ (File::Colour | File::Depth)) =
                instruction.destination.map(|to| to.register.file)
        {
            self.can_negate = false;
            if file == File::Colour {
                self.swizzling = Swizzling::Forbidden;
            }
        }
    }

    /// Each source in turn takes the sign that adds the fewest words to the register.
    fn fit(&self, abilities: &Abilities, contents: Words) -> Option<Fit> {
        let mut fit = Fit {
            contents,
            readings: SmallVec::new(),
        };
        for source in &self.sources {
            let mut best = find_room(abilities, fit.contents, source.words, self.swizzling);
            if self.can_negate
                && let opposite = source.words.map(|word| word.map(|word| word ^ SIGN))
                && let Some(negated) = find_room(abilities, fit.contents, opposite, self.swizzling)
                && best
                    .is_none_or(|plain| count_used(&negated.contents) < count_used(&plain.contents))
            {
                best = Some(Reading {
                    modifier: Modifier::Negate,
                    ..negated
                });
            }
            let best = best?;
            fit.contents = best.contents;
            fit.readings.push(best);
        }
        Some(fit)
    }
}

/// A register that literals are read from.
struct PoolRegister {
    number: u32,
    contents: Words,
}

impl Writer<'_> {
    /// The `c` registers that uniforms and constant arrays have, in order.
    fn taken(&self) -> Vec<Range<u32>> {
        let tables = self
            .literals
            .tables
            .iter()
            .map(|table| table.registers.clone());
        let mut taken: Vec<_> = filled_constants(self.program).chain(tables).collect();
        taken.sort_by_key(|range| range.start);
        taken
    }

    /// The registers whose numbers `#pragma def` gives. Like FXC, this relies only on those in a
    /// row from `c0` on.
    fn presets(&self) -> Vec<PoolRegister> {
        let preset = |number: u32| {
            let latest = Preset::all(self.program)
                .filter(|it| it.register == number)
                .last()?;
            let mut uniforms = uniform_registers(self.program, RegisterClass::LegacyFloat);
            let is_uniform = uniforms.any(|registers| registers.contains(&number));
            (!is_uniform).then(|| PoolRegister {
                number,
                contents: latest.words.map(Some),
            })
        };
        (0..).map_while(preset).collect()
    }

    /// The first register of a constant array.
    pub(super) fn table(&mut self, variable: VariableId) -> u32 {
        if let Some(known) = self
            .literals
            .tables
            .iter()
            .find(|table| table.variable == variable)
        {
            return known.registers.start;
        }
        let rows = self.program.variables[variable].rows;
        let first = first_gap(&self.taken(), 0, rows);
        self.literals.tables.push(Table {
            variable,
            registers: first..first + rows,
        });
        first
    }

    /// Completes the sources that are literals, and gives the definitions.
    pub(super) fn define_literals(&mut self) -> Result<Vec<Instruction>, Fault> {
        let taken = self.taken();
        let mut pool = self.presets();
        let presets = pool.len();
        let mut requests = std::mem::take(&mut self.literals.requests);
        requests.sort_by_key(|request| {
            let words = request
                .sources
                .iter()
                .map(|source| count_different(&source.words));
            Reverse((request.swizzling, words.sum::<usize>()))
        });
        for request in requests {
            self.place(request, &mut pool, &taken)?;
        }

        let define = |number: u32, words: [u32; 4]| {
            Instruction::define(
                Opcode::Def,
                Register::numbered(File::Constant, number),
                words,
            )
        };
        let mut definitions = Vec::new();
        for table in &self.literals.tables {
            let rows = table
                .registers
                .clone()
                .zip(&self.program.variables[table.variable].initial);
            definitions.extend(rows.map(|(number, &words)| define(number, words)));
        }
        for register in &pool[presets..] {
            definitions.push(define(
                register.number,
                register.contents.map(Option::unwrap_or_default),
            ));
        }
        Ok(definitions)
    }

    /// Puts a request's literals into the register of `pool` that they add the least to, or into a
    /// new one.
    fn place(
        &mut self,
        mut request: Request,
        pool: &mut Vec<PoolRegister>,
        taken: &[Range<u32>],
    ) -> Result<(), Fault> {
        let instruction = &mut self.code[request.instruction];
        request.constrain(instruction, &self.abilities);
        let searched = pool.len().saturating_sub(MOST_SEARCHED)..pool.len();
        let fits =
            searched.filter_map(|at| Some((at, request.fit(&self.abilities, pool[at].contents)?)));
        let best = fits
            .min_by_key(|(at, fit)| count_used(&fit.contents) - count_used(&pool[*at].contents));
        let (position, fit) = match best {
            Some(best) => best,
            None => {
                let after = pool.last().map_or(0, |last| last.number + 1);
                let contents = Words::default();
                pool.push(PoolRegister {
                    number: first_gap(taken, after, 1),
                    contents,
                });
                request.can_negate = false;
                let fit = request
                    .fit(&self.abilities, contents)
                    .ok_or(Fault::TooManyLiterals)?;
                (pool.len() - 1, fit)
            }
        };
        pool[position].contents = fit.contents;
        for (literal, reading) in request.sources.iter().zip(fit.readings) {
            let source = &mut instruction.sources[literal.position];
            source.register = Register::numbered(File::Constant, pool[position].number);
            source.swizzle = reading.swizzle;
            source.modifier = reading.modifier;
        }
        Ok(())
    }
}

/// The first of `count` registers in a row, from `from` on, that are in none of the sorted ranges
/// `taken`.
fn first_gap(taken: &[Range<u32>], from: u32, count: u32) -> u32 {
    let mut first = from;
    for range in taken {
        if range.start < first + count {
            first = first.max(range.end);
        }
    }
    first
}

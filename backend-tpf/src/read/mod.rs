//! Reads a container into generic VSIR that says what the code says, for the pipeline `dxbc-read`
//! to normalise.
//!
//! - Temporary registers are rows of a variable, which a block loads as it needs them and
//!   stores at its end.
//! - Each input and output register is an element of its own, beside those of the signatures.
//! - Subroutines are functions, and code that cannot run is kept.
//!
//! Registers are untyped, so each lane keeps the type of what was last written to it, and its bits
//! are recast where an instruction wants another. The line of each span is the instruction's
//! position in the code, from 1, declarations aside.

mod arithmetic;
mod bindings;
mod blocks;
mod classes;
mod emitter;
mod flow;
mod interface;
mod memory;
mod operands;
mod ports;
mod registers;
mod system_values;
#[cfg(test)]
mod tests;
mod textures;

use std::ops::Range;

use hlslc_common::{Flags, Name};
use hlslc_dxbc::classes::Classes;
use hlslc_dxbc::{Container, Damage, Tag};
use hlslc_vsir::{PatchPhase, Program, VariableId};
use rustc_hash::FxHashMap;

use self::emitter::Emitter;
use self::interface::Interface;
use self::registers::Registers;
use crate::token::{Encoded, File, Instruction, Opcode, Stream};

type Result<T = ()> = std::result::Result<T, Damage>;

/// The most instructions that a shader may have once its subroutines are inlined.
const MOST_INSTRUCTIONS: usize = 1 << 20;

/// Reads a shader of model 4 to 5.1. Resources have names and layouts if the container has
/// reflection data.
pub fn read(bytes: &[u8]) -> Result<Program> {
    let container = Container::parse(bytes)?;
    let chunk = crate::code_chunk(&container)?;
    let (profile, stream) = Stream::new(chunk)?;
    let classes = container.read_or_default(Tag::IFCE, Classes::read)?;
    let source = Source::new(stream, classes)?;
    let mut interface = Interface::new(&container, Program::new(profile, Flags::empty()))?;
    let mut budget = MOST_INSTRUCTIONS;
    let mut start = 0;
    for section in source
        .statements
        .chunk_by(|_, next| !starts_phase(next.encoded.opcode))
    {
        // The subroutines of a phase follow its own code, and are read when they are called.
        let length = section
            .iter()
            .position(|found| found.encoded.opcode == Opcode::Label)
            .unwrap_or(section.len());
        read_phase(&source, start..start + length, &mut interface, &mut budget)?;
        start += section.len();
    }
    interface.finish(chunk.offset)
}

fn starts_phase(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::HsControlPointPhase | Opcode::HsForkPhase | Opcode::HsJoinPhase
    )
}

/// Reads the declarations in `range`, and then its code, if it has any, as one function.
fn read_phase(
    source: &Source<'_>,
    range: Range<usize>,
    interface: &mut Interface,
    budget: &mut usize,
) -> Result {
    let statements = &source.statements[range.clone()];
    let Some(Statement { encoded: first, .. }) = statements.first() else {
        return Ok(());
    };
    let is_patch_phase = matches!(first.opcode, Opcode::HsForkPhase | Opcode::HsJoinPhase);
    let name = match first.opcode {
        Opcode::HsForkPhase => Name::from(format!("fork{}", interface.program.patch_phases.len())),
        Opcode::HsJoinPhase => Name::from(format!("join{}", interface.program.patch_phases.len())),
        _ => Name::new_static("main"),
    };
    let mut reader = Reader {
        source,
        interface,
        out: Emitter::new(name, statements.len() * 6),
        registers: Registers::default(),
        arrays: FxHashMap::default(),
        subroutines: FxHashMap::default(),
        is_patch_phase,
        instances: 1,
        frame: flow::Frame::default(),
        offset: first.offset(),
        budget,
    };
    reader.declare_temporaries(0);
    let mut declaration = Instruction::new(Opcode::Nop);
    for statement in statements.iter().filter(|statement| !statement.runs) {
        statement.encoded.decode(&mut declaration)?;
        reader.declare(&declaration)?;
    }
    if !statements.iter().any(|statement| statement.runs) {
        return Ok(());
    }
    reader.body(range)?;
    let Reader { out, instances, .. } = reader;
    let program = &mut interface.program;
    let function = program.functions.alloc(out.finish());
    if is_patch_phase {
        program.patch_phases.push(PatchPhase {
            function,
            joins: first.opcode == Opcode::HsJoinPhase,
            instances,
        });
    } else if program.entry.replace(function).is_some() {
        return Err(Damage::new(first.offset(), "a second control point phase"));
    }
    Ok(())
}

/// An instruction or a declaration. It is decoded only when its turn comes, since decoded ones are
/// large.
struct Statement<'a> {
    encoded: Encoded<'a>,
    /// It is an instruction, and no declaration.
    runs: bool,
    /// How many instructions there are up to here.
    line: u32,
}

/// The code, and where its subroutines are.
struct Source<'a> {
    statements: Vec<Statement<'a>>,
    /// The statements after each label, by its file and number.
    labels: FxHashMap<(File, u32), Range<usize>>,
    classes: Classes,
}

impl<'a> Source<'a> {
    fn new(stream: Stream<'a>, classes: Classes) -> Result<Self> {
        let mut statements = Vec::with_capacity(stream.likely_count());
        let mut line = 0;
        for encoded in stream {
            let encoded = encoded?;
            let runs = encoded.runs();
            line += u32::from(runs);
            statements.push(Statement {
                encoded,
                runs,
                line,
            });
        }
        let mut labels = FxHashMap::default();
        let mut end = statements.len();
        for (position, Statement { encoded, .. }) in statements.iter().enumerate().rev() {
            if encoded.opcode == Opcode::Label {
                let mut label = Instruction::new(Opcode::Label);
                encoded.decode(&mut label)?;
                labels.insert(
                    (label.operands[0].file, label.operands[0].values[0]),
                    position + 1..end,
                );
            }
            if encoded.opcode == Opcode::Label || starts_phase(encoded.opcode) {
                end = position;
            }
        }
        Ok(Self {
            statements,
            labels,
            classes,
        })
    }
}

/// The state of reading one phase.
struct Reader<'a> {
    source: &'a Source<'a>,
    interface: &'a mut Interface,
    out: Emitter,
    registers: Registers,
    /// Indexable temporaries, by number.
    arrays: FxHashMap<u32, VariableId>,
    /// By the label's file and number, and the object.
    subroutines: FxHashMap<(File, u32, Option<classes::This>), flow::Subroutine>,
    is_patch_phase: bool,
    instances: u32,
    frame: flow::Frame,
    /// Where the instruction being read is in the file.
    offset: usize,
    /// How many more instructions may be read.
    budget: &'a mut usize,
}

impl Reader<'_> {
    #[cold]
    fn damage(&self, message: impl Into<String>) -> Damage {
        Damage::new(self.offset, message)
    }

    /// Counts work against the budget, since a few tokens can stand for many instructions.
    fn spend(&mut self, instructions: usize) -> Result {
        let left = self.budget.checked_sub(instructions);
        *self.budget = left.ok_or_else(|| {
            self.damage(format!(
                "the shader grows past {MOST_INSTRUCTIONS} instructions"
            ))
        })?;
        Ok(())
    }
}

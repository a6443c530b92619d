//! Reads a container into generic VSIR.
//!
//! Registers are untyped, so each lane keeps the type of what was last written to it, and its bits are recast where an
//! instruction wants another. Lanes that cross control flow do so as integers; a later pass gives them their types back.
//! Subroutines are inlined. The line of each span is the instruction's position in the code, from 1, declarations aside.

mod arithmetic;
mod bindings;
mod classes;
mod flow;
mod interface;
mod memory;
mod operands;
mod ports;
mod registers;
#[cfg(test)]
mod tests;
mod textures;

use hlslc_common::{Flags, Name};
use hlslc_dxbc::classes::Classes;
use hlslc_dxbc::{Container, Damage, Tag};
use hlslc_vsir::{Builder, PatchPhase, Program, VariableId};
use rustc_hash::FxHashMap;

use self::interface::Interface;
use self::registers::Registers;
use crate::token::{Instruction, Opcode};

type Result<T = ()> = std::result::Result<T, Damage>;

/// The most instructions that a shader may have once its subroutines are inlined.
const MOST_INSTRUCTIONS: usize = 1 << 20;

/// Reads a shader of model 4 to 5.1. Resources have names and layouts if the container has reflection data.
pub fn read(bytes: &[u8]) -> Result<Program> {
    let container = Container::parse(bytes)?;
    let code = crate::decode_container(&container)?;
    let classes = container.find(Tag::IFCE).map(Classes::read).transpose()?.unwrap_or_default();
    let mut interface = Interface::new(&container, Program::new(code.profile, Flags::empty()))?;

    let mut line = 0;
    let count_line = |instruction: &Instruction| {
        line += u32::from(instruction.opcode.runs());
        line
    };
    let lines: Vec<u32> = code.instructions.iter().map(count_line).collect();
    let source = Source::new(&code.instructions, &lines, &classes);

    let mut budget = MOST_INSTRUCTIONS;
    let mut start = 0;
    for section in code.instructions.chunk_by(|_, next| !starts_phase(next.opcode)) {
        let range =
            start..start + section.iter().position(|found| found.opcode == Opcode::Label).unwrap_or(section.len());
        start += section.len();
        read_phase(&source, range, &mut interface, &mut budget)?;
    }
    interface.finish(container.code().map_or(0, |chunk| chunk.offset))
}

fn starts_phase(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::HsControlPointPhase | Opcode::HsForkPhase | Opcode::HsJoinPhase)
}

fn read_phase(
    source: &Source<'_>,
    range: std::ops::Range<usize>,
    interface: &mut Interface,
    budget: &mut usize,
) -> Result {
    let instructions = &source.instructions[range.clone()];
    let Some(first) = instructions.first() else { return Ok(()) };
    let is_patch_phase = matches!(first.opcode, Opcode::HsForkPhase | Opcode::HsJoinPhase);
    let name = match first.opcode {
        Opcode::HsForkPhase => Name::from(format!("fork{}", interface.program.patch_phases.len())),
        Opcode::HsJoinPhase => Name::from(format!("join{}", interface.program.patch_phases.len())),
        _ => Name::new_static("main"),
    };
    let mut reader = Reader {
        source,
        interface,
        builder: Builder::new(name, instructions.len() * 5),
        registers: Registers::default(),
        arrays: FxHashMap::default(),
        is_patch_phase,
        instances: 1,
        open: Vec::new(),
        frame: flow::Frame::default(),
        offset: first.offset,
        budget,
    };
    for instruction in instructions.iter().filter(|instruction| !instruction.opcode.runs()) {
        reader.declare(instruction)?;
    }
    if !instructions.iter().any(|instruction| instruction.opcode.runs()) {
        return Ok(());
    }
    reader.body(range)?;

    let Reader { builder, instances, .. } = reader;
    let program = &mut interface.program;
    let function = program.functions.alloc(builder.finish(Vec::new()));
    if is_patch_phase {
        program.patch_phases.push(PatchPhase { function, joins: first.opcode == Opcode::HsJoinPhase, instances });
    } else if program.entry.replace(function).is_some() {
        return Err(Damage::new(first.offset, "a second control point phase"));
    }
    Ok(())
}

/// The decoded code, and where its subroutines are.
struct Source<'a> {
    instructions: &'a [Instruction],
    /// By instruction.
    lines: &'a [u32],
    /// The instructions after each label, by its file and number.
    labels: FxHashMap<(crate::token::File, u32), std::ops::Range<usize>>,
    classes: &'a Classes,
}

impl<'a> Source<'a> {
    fn new(instructions: &'a [Instruction], lines: &'a [u32], classes: &'a Classes) -> Self {
        let (mut labels, mut end) = (FxHashMap::default(), instructions.len());
        for (position, instruction) in instructions.iter().enumerate().rev() {
            if instruction.opcode == Opcode::Label {
                let label = &instruction.operands[0];
                labels.insert((label.file, label.values[0]), position + 1..end);
            }
            if instruction.opcode == Opcode::Label || starts_phase(instruction.opcode) {
                end = position;
            }
        }
        Self { instructions, lines, labels, classes }
    }
}

/// The state of reading one phase.
struct Reader<'a> {
    source: &'a Source<'a>,
    interface: &'a mut Interface,
    builder: Builder,
    registers: Registers,
    /// Indexable temporaries, by number.
    arrays: FxHashMap<u32, VariableId>,
    is_patch_phase: bool,
    instances: u32,
    /// The constructs that are still open, outermost first.
    open: Vec<flow::Open>,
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
        *self.budget =
            left.ok_or_else(|| self.damage(format!("the shader grows past {MOST_INSTRUCTIONS} instructions")))?;
        Ok(())
    }
}

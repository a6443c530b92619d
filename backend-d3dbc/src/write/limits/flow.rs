//! Measures control flow as Microsoft's validator does.

use crate::Shader;
use crate::instruction::{File, Instruction};
use crate::opcode::Opcode;

/// What the limits on control flow are about.
#[derive(Default)]
pub(super) struct FlowUse {
    /// The instructions that count as static: each `rep`, `loop` and `if` on a `b` register, and
    /// the `else` of those.
    pub static_instructions: u32,
    pub loop_depth: u32,
    pub static_if_depth: u32,
    /// A `break` with a comparison is one level too.
    pub dynamic_if_depth: u32,
    /// Whether derivatives of a temporary are taken where the pixels of a quad may have parted.
    pub has_divergent_derivative: bool,
}

/// A construct that has begun and not ended.
struct Construct {
    opcode: Opcode,
    /// It is an `if` with a comparison, or a loop with a `break` that depends on one.
    diverges: bool,
    /// It holds a derivative of a temporary.
    derives: bool,
}

impl Construct {
    fn is_loop(&self) -> bool {
        matches!(self.opcode, Opcode::Rep | Opcode::Loop)
    }
}

fn derives_from_temporary(instruction: &Instruction) -> bool {
    matches!(instruction.opcode, Opcode::Tex | Opcode::Dsx | Opcode::Dsy)
        && instruction
            .sources
            .first()
            .is_some_and(|source| source.register.file == File::Temp)
}

impl FlowUse {
    pub fn of(shader: &Shader) -> Self {
        let mut found = Self::default();
        let mut open: Vec<Construct> = Vec::new();
        for instruction in &shader.instructions {
            let opcode = instruction.opcode;
            match opcode {
                Opcode::Rep | Opcode::Loop | Opcode::If | Opcode::IfCompare => {
                    let diverges = opcode == Opcode::IfCompare;
                    found.static_instructions += u32::from(!diverges);
                    open.push(Construct {
                        opcode,
                        diverges,
                        derives: false,
                    });
                    found.measure_depths(&open, 0);
                }
                Opcode::Else => {
                    found.static_instructions +=
                        u32::from(open.last().is_some_and(|it| !it.diverges))
                }
                Opcode::Break | Opcode::BreakCompare => {
                    let compares = opcode == Opcode::BreakCompare;
                    found.measure_depths(&open, compares.into());
                    if let Some(left) = open.iter().rposition(Construct::is_loop) {
                        open[left].diverges |=
                            compares || open[left..].iter().any(|it| it.diverges);
                    }
                }
                Opcode::EndRep | Opcode::EndLoop | Opcode::EndIf => {
                    found.has_divergent_derivative |=
                        open.pop().is_some_and(|it| it.diverges && it.derives);
                }
                _ if derives_from_temporary(instruction) => {
                    for construct in &mut open {
                        construct.derives = true;
                    }
                }
                _ => {}
            }
        }
        found
    }

    /// `breaks` is the level that a `break` with a comparison adds.
    fn measure_depths(&mut self, open: &[Construct], breaks: u32) {
        let depth = |opcode| open.iter().filter(|it| it.opcode == opcode).count() as u32;
        self.loop_depth = self
            .loop_depth
            .max(depth(Opcode::Rep) + depth(Opcode::Loop));
        self.static_if_depth = self.static_if_depth.max(depth(Opcode::If));
        self.dynamic_if_depth = self.dynamic_if_depth.max(depth(Opcode::IfCompare) + breaks);
    }
}
